//! The schedule against scripted samples and a scripted clock.

use super::*;
use crate::lab::{Lab, Machine, Overrides};
use crate::model::{Check, Measured};
use crate::stats::{Speedup, Verdict};
use crate::units::{Bytes, GIB, Nanos};

/// What starting a process costs a sample, beside its work.
const OVERHEAD: Duration = Duration::from_millis(1);

struct Script<F> {
    /// Given the case and the time so far, it shapes the sample, which starts as a good one of 1 ms.
    shape: F,
    clock: Duration,
    lines: Vec<Sample>,
}

impl<F: FnMut(&mut Sample, Duration)> Sampler for Script<F> {
    fn take(&mut self, case: usize, kind: Kind, round: u32) -> Result<Sample> {
        let measured = Some(Measured { elapsed_ns: Nanos(1_000_000), ..Measured::default() });
        let mut sample = Sample { measured, ..Sample::blank(0, case, kind, round) };
        (self.shape)(&mut sample, self.clock);
        self.clock += OVERHEAD + sample.measured.as_ref().map_or(Duration::ZERO, |measured| measured.elapsed_ns.into());
        Ok(sample)
    }

    fn record(&mut self, sample: &Sample) -> Result<()> {
        self.lines.push(sample.clone());
        Ok(())
    }

    fn elapsed(&self) -> Duration {
        self.clock
    }

    fn progress(&mut self, _: Outlook) {}
}

fn experiment(top: &str, arms: usize) -> Experiment {
    let arms: String = (0..arms).map(|arm| format!("a{arm} = {{ command = 'true' }}\n")).collect();
    let lab = Lab::parse(
        "lab.toml".as_ref(),
        &format!("{top}\n[arms]\n{arms}"),
        &Overrides::default(),
        Machine { ram: Bytes(GIB), cores: 2 },
    );
    lab.unwrap().plan.experiment
}

fn play(
    experiment: &Experiment,
    earlier: &[Sample],
    shape: impl FnMut(&mut Sample, Duration),
) -> (StoppedBy, Vec<Sample>) {
    let mut script = Script { shape, clock: Duration::ZERO, lines: earlier.to_vec() };
    let earlier = Earlier::from(&rounds(experiment, earlier));
    let (stopped_by, whole) =
        run(experiment, 0, earlier, &mut Confidence::for_pairs(experiment.pairs()), &mut script).unwrap();
    assert!(stopped_by == StoppedBy::NoCases || whole == rounds(experiment, &script.lines).whole);
    (stopped_by, script.lines)
}

fn rounds<'a>(experiment: &Experiment, lines: &'a [Sample]) -> Rounds<'a> {
    Rounds::new(experiment.scenarios[0].cases.len(), lines.iter().collect(), None)
}

fn set_seconds(sample: &mut Sample, seconds: f64) {
    sample.measured.as_mut().unwrap().elapsed_ns = Nanos((seconds * 1e9) as u64);
}

fn end(sample: &mut Sample, status: Status) {
    (sample.status, sample.reason, sample.measured) = (status, Some("scripted".into()), None);
}

fn answer(sample: &mut Sample, text: &str) {
    sample.check = Some(Check::Itself);
    sample.measured.as_mut().unwrap().answer = Some(text.into());
}

#[test]
fn each_round_has_every_case_once_and_the_order_varies() {
    let (stopped_by, lines) = play(&experiment("rounds = 30\nwarmup = 2", 3), &[], |_, _| {});
    assert_eq!((stopped_by, lines.len()), (StoppedBy::Rounds, 96));
    assert!(lines[..6].iter().all(|line| line.kind == Kind::Warmup));
    let orders: std::collections::BTreeSet<Vec<usize>> =
        lines[6..].chunks(3).map(|round| round.iter().map(|line| line.case).collect()).collect();
    assert!(orders.len() == 6 && orders.iter().all(|order| (0..3).all(|case| order.contains(&case))));
}

#[test]
fn steady_arms_stop_at_twenty_rounds_and_slow_ones_at_the_fewest_for_a_verdict() {
    let lab = experiment("", 2);
    let whole = |seconds| rounds(&lab, &play(&lab, &[], |sample, _| set_seconds(sample, seconds)).1).whole;
    assert_eq!([whole(0.001), whole(1.0), whole(3.0)], [20, 20, 6]);
}

#[test]
fn a_clear_winner_does_not_stop_a_noisy_scenario_early() {
    let mut noise = Noise::new(1);
    let (stopped_by, lines) =
        play(&experiment("", 2), &[], |sample, _| set_seconds(sample, [0.01, 0.001][sample.case] * noise.factor(0.5)));
    assert!(stopped_by == StoppedBy::Budget && lines.len() > 200);
}

#[test]
fn a_failure_costs_its_own_case_all_its_timing_and_no_other_any() {
    let lab = experiment("rounds = 8", 3);
    let (_, lines) = play(&lab, &[], |sample, _| {
        if (sample.case, sample.kind, sample.round) == (0, Kind::Timed, 3) {
            end(sample, Status::Failed);
        }
    });
    assert_eq!(rounds(&lab, &lines).timed.iter().map(Vec::len).collect::<Vec<_>>(), [0, 8, 8]);
}

#[test]
fn a_sample_whose_state_did_not_hold_is_taken_again_but_not_for_ever() {
    let (lab, mut taken) = (experiment("rounds = 4\nwarmup = 0", 2), 0);
    let (_, lines) = play(&lab, &[], |sample, _| {
        taken += 1;
        if sample.case == 1 || taken % 2 == 0 {
            end(sample, Status::Discarded);
        }
    });
    let rounds = rounds(&lab, &lines);
    assert_eq!((rounds.timed[0].len(), rounds.ended[1].unwrap().status), (4, Status::Unsupported));
}

#[test]
fn the_majority_decides_and_without_one_no_arm_is_believed() {
    let wrong = |top: &str, answers: &[&str]| {
        let lab = experiment(top, answers.len());
        let (_, lines) = play(&lab, &[], |sample, _| answer(sample, answers[sample.case]));
        rounds(&lab, &lines).ended.iter().map(Option::is_some).collect::<Vec<_>>()
    };
    assert_eq!(wrong("", &["7", "8", "8"]), [true, false, false]);
    assert_eq!(wrong("", &["7", "8"]), [true, true]);
    assert_eq!(wrong("answers = 'differ'", &["7", "8"]), [false, false]);
}

#[test]
fn an_arm_that_changes_its_answer_is_wrong_even_where_arms_may_differ() {
    let (stopped_by, lines) = play(&experiment("answers = 'differ'", 1), &[], |sample, _| {
        answer(sample, if sample.round < 5 { "a" } else { "b" })
    });
    assert_eq!((stopped_by, lines.last().unwrap().status), (StoppedBy::NoCases, Status::WrongAnswer));
}

#[test]
fn resuming_warms_up_again_and_leaves_the_torn_round_unpaired() {
    let lab = experiment("rounds = 5", 3);
    let (_, whole_run) = play(&lab, &[], |_, _| {});
    let (_, lines) = play(&lab, &whole_run[..3 + 2 * 3 + 1], |_, _| {});
    assert_eq!(lines.iter().filter(|line| line.kind == Kind::Warmup).count(), 6);
    assert_eq!(rounds(&lab, &lines).series(1).iter().map(|(round, _)| *round).collect::<Vec<_>>(), [0, 1, 3, 4, 5]);
}

struct Noise(Stream, u64);

impl Noise {
    fn new(seed: u64) -> Noise {
        Noise(Stream::new(seed, "noise"), 0)
    }

    fn uniform(&mut self) -> f64 {
        self.1 += 1;
        ((self.0.at(self.1) >> 11) as f64 + 0.5) / (1u64 << 53) as f64
    }

    /// Log-normal, by Box and Muller.
    fn factor(&mut self, deviation: f64) -> f64 {
        (deviation * (-2.0 * self.uniform().ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()).exp()
    }
}

const RUNS: u64 = 200;

/// The share of seeded runs, with default stopping, whose speedups between every two arms pass `test`.
fn share_of_runs(
    arms: usize,
    seconds: impl Fn(usize, f64, &mut Noise) -> f64,
    test: impl Fn(&[Speedup]) -> bool,
) -> f64 {
    let passes = |seed: &u64| {
        let (lab, mut noise) = (experiment(&format!("seed = {seed}"), arms), Noise::new(*seed));
        let (_, lines) =
            play(&lab, &[], |sample, clock| set_seconds(sample, seconds(sample.case, clock.as_secs_f64(), &mut noise)));
        let (rounds, mut confidence) = (rounds(&lab, &lines), Confidence::for_pairs(lab.pairs()));
        let pairs = (0..arms).flat_map(|a| (a + 1..arms).map(move |b| (a, b)));
        test(&pairs.map(|(a, b)| confidence.speedup(&rounds.series(a), &rounds.series(b)).unwrap()).collect::<Vec<_>>())
    };
    let share = (0..RUNS).filter(passes).count() as f64 / RUNS as f64;
    println!("{:.1}% of {RUNS} runs", share * 100.0);
    share
}

#[test]
fn identical_arms_under_drift_and_outliers_have_a_false_winner_in_at_most_5_percent_of_runs() {
    let seconds = |_, clock: f64, noise: &mut Noise| {
        let (drift, outlier) =
            (1.0 + 0.1 * clock + 0.3 * (3.0 * clock).sin().abs(), if noise.uniform() < 0.05 { 3.0 } else { 1.0 });
        0.02 * drift * outlier * noise.factor(0.1)
    };
    let has_winner = |speedups: &[Speedup]| {
        speedups.iter().any(|speedup| matches!(speedup.verdict(0.03), Verdict::Faster | Verdict::Slower))
    };
    assert!(share_of_runs(4, seconds, has_winner) <= 0.05);
}

#[test]
fn a_10_percent_difference_at_5_percent_noise_is_found_in_95_percent_of_runs() {
    assert!(
        share_of_runs(
            2,
            |case, _, noise| [0.011, 0.01][case] * noise.factor(0.05),
            |speedups| speedups[0].verdict(0.03) == Verdict::Faster
        ) >= 0.95
    );
}

#[test]
fn identical_arms_at_1_percent_noise_are_called_the_same_in_90_percent_of_runs() {
    assert!(
        share_of_runs(
            2,
            |_, _, noise| 0.01 * noise.factor(0.01),
            |speedups| speedups[0].verdict(0.03) == Verdict::Same
        ) >= 0.9
    );
}

#[test]
fn the_interval_covers_the_truth_in_92_percent_of_runs() {
    let covers = |speedups: &[Speedup]| {
        speedups[0].interval.is_some_and(|interval| (interval.low..=interval.high).contains(&1.1))
    };
    assert!(share_of_runs(2, |case, _, noise| [0.011, 0.01][case] * noise.factor(0.05), covers) >= 0.92);
}
