//! Seeded runs on a simulated host, through the real schedule, the real stopping and the real verdicts.

use super::script::{Noise, plan, play, set_seconds};
use crate::stats::{Confidence, Contrast, Series, Side};
use rayon::prelude::*;

const RUNS: u64 = 300;

/// Each deviation is that of a logarithm.
#[derive(Clone, Copy)]
struct Host {
    of_samples: f64,
    /// Each set-up moves each case by its own amount, for as long as it lasts.
    of_set_ups: f64,
    /// The share of samples that take 2 to 8 times as long.
    stalls: f64,
    /// The whole host slows down over a run, and sways.
    drifts: bool,
}

const CALM: Host = Host { of_samples: 0.05, of_set_ups: 0.0, stalls: 0.0, drifts: false };
const ROUGH: Host = Host { of_samples: 0.05, of_set_ups: 0.04, stalls: 0.1, drifts: true };

struct Simulated {
    series: Vec<Series>,
    /// Of every two arms.
    pairs: Vec<Contrast>,
}

impl Simulated {
    /// With default stopping.
    fn new(host: Host, seconds: &[f64], margin: f64, seed: u64) -> Simulated {
        let lab = plan(&format!("seed = {seed}\nmargin = '{}%'", margin * 100.0), seconds.len(), "");
        let mut noise = Noise::new(seed);
        let played = play(&lab, &[], |sample, moment| {
            let clock = moment.clock.as_secs_f64();
            let drift = if host.drifts { 1.0 + 0.03 * clock + 0.3 * (3.0 * clock).sin().abs() } else { 1.0 };
            let set_up = noise.of(moment.set_ups).of(sample.case).factor(host.of_set_ups);
            let stall = if noise.uniform() < host.stalls { 2.0 + 6.0 * noise.uniform() } else { 1.0 };
            set_seconds(sample, seconds[sample.case] * drift * set_up * stall * noise.factor(host.of_samples));
        });
        let rounds = played.rounds(&lab, 0);
        let series: Vec<Series> = (0..seconds.len()).map(|case| rounds.times(case)).collect();
        let later = |(place, a): (usize, &Series)| {
            Vec::from_iter(series[place + 1..].iter().map(|b| Contrast::of(a, b).unwrap()))
        };
        Simulated { pairs: series.iter().enumerate().flat_map(later).collect(), series }
    }

    fn sides(&self, margin: f64) -> Vec<Side> {
        self.sides_at(&Confidence::stepping_down(&self.pairs, margin), margin)
    }

    fn sides_at(&self, confidence: &Confidence, margin: f64) -> Vec<Side> {
        self.pairs.iter().map(|pair| pair.at(confidence).side(margin)).collect()
    }
}

fn share_of_runs(host: Host, seconds: &[f64], margin: f64, test: impl Fn(&Simulated) -> bool + Sync) -> f64 {
    let passing = (0..RUNS).into_par_iter().filter(|seed| test(&Simulated::new(host, seconds, margin, *seed))).count();
    println!("{passing} of {RUNS} runs: {} arms, the first of {} s, margin {margin}", seconds.len(), seconds[0]);
    passing as f64 / RUNS as f64
}

fn has_winner(sides: Vec<Side>) -> bool {
    sides.iter().any(|side| matches!(side, Side::Lower | Side::Higher))
}

#[test]
fn identical_arms_have_a_false_winner_in_under_5_percent_of_runs_with_drift_block_effects_and_stalls() {
    // Many rounds a block; one a block, in overtime; and the fewest blocks that give a verdict.
    for (seconds, margin) in [(0.015, 0.03), (0.015, 0.0), (0.1, 0.0), (2.0, 0.0)] {
        assert!(share_of_runs(ROUGH, &[seconds; 4], margin, |run| has_winner(run.sides(margin))) < 0.05);
    }
}

#[test]
fn many_identical_arms_have_few_false_winners_thanks_to_the_correction_for_their_pairs() {
    let share = |test: fn(&Simulated) -> bool| share_of_runs(ROUGH, &[0.02; 14], 0.0, test);
    assert!(share(|run| has_winner(run.sides(0.0))) < 0.05);
    assert!(share(|run| has_winner(run.sides_at(&Confidence::for_pairs(1), 0.0))) > 0.1);
}

#[test]
fn true_winners_beside_identical_arms_do_not_let_false_ones_in() {
    let seconds = [0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.02, 0.04, 0.08];
    let is_false = |run: &Simulated| {
        let truths = (0..seconds.len()).flat_map(|a| (a + 1..seconds.len()).map(move |b| seconds[a] < seconds[b]));
        let mut judged = run.sides(0.0).into_iter().zip(truths);
        judged.any(|(side, is_lower)| side == Side::Higher || side == Side::Lower && !is_lower)
    };
    assert!(share_of_runs(ROUGH, &seconds, 0.0, is_false) < 0.05);
}

#[test]
fn a_15_percent_difference_is_found_in_90_percent_of_runs_with_a_fifth_of_the_samples_stalled() {
    for seconds in [0.01, 0.1] {
        let host = Host { stalls: 0.2, of_samples: 0.03, of_set_ups: 0.02, drifts: false };
        assert!(share_of_runs(host, &[seconds * 1.15, seconds], 0.03, |run| run.sides(0.03) == [Side::Higher]) >= 0.9);
    }
}

#[test]
fn a_10_percent_difference_at_5_percent_noise_is_found_in_95_percent_of_runs() {
    assert!(share_of_runs(CALM, &[0.011, 0.01], 0.03, |run| run.sides(0.03) == [Side::Higher]) >= 0.95);
}

#[test]
fn identical_arms_at_1_percent_noise_are_called_the_same_in_90_percent_of_runs() {
    let host = Host { of_samples: 0.01, ..CALM };
    assert!(share_of_runs(host, &[0.01; 2], 0.03, |run| run.sides(0.03) == [Side::Same]) >= 0.9);
}

#[test]
fn the_intervals_of_a_ratio_and_of_a_time_both_hold_the_truth_in_95_percent_of_runs() {
    let covers = |run: &Simulated| {
        let confidence = Confidence::stepping_down(&run.pairs, 0.03);
        let ratio = run.pairs[0].at(&confidence).interval.unwrap();
        let time = confidence.typical(&run.series[1]).unwrap().interval.unwrap();
        (ratio.low..=ratio.high).contains(&1.1) && (time.low..=time.high).contains(&0.01)
    };
    assert!(share_of_runs(Host { drifts: false, ..ROUGH }, &[0.011, 0.01], 0.03, covers) >= 0.95);
}
