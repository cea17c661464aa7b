//! The order of samples, and when they stop.

use super::script::{Noise, Played, plan, play, set_seconds};
use crate::model::{Check, Kind, Sample, Status, StoppedBy};
use crate::run::stopping::expected_time;
use std::collections::BTreeSet;
use std::time::Duration;

const FOUR_SCENARIOS: &str = "cache = ['warm', 'cold']\n[fixtures]\ndata = { size = ['1MiB', '2MiB'] }";

fn end(sample: &mut Sample, status: Status) {
    (sample.status, sample.reason, sample.measured) = (status, Some("scripted".into()), None);
}

fn answer(sample: &mut Sample, text: &str) {
    sample.check = Some(Check::Itself);
    sample.measured.as_mut().unwrap().answer = Some(text.into());
}

/// Arms that take these seconds, give or take `deviation`.
fn race(top: &str, seconds: &[f64], deviation: f64, bottom: &str) -> (Played, Vec<usize>) {
    let (lab, mut noise) = (plan(top, seconds.len(), bottom), Noise::new(1));
    let played = play(&lab, &[], |sample, _| set_seconds(sample, seconds[sample.case] * noise.factor(deviation)));
    let counts = played.rounds(&lab, 0).timed.iter().map(Vec::len).collect();
    (played, counts)
}

#[test]
fn each_of_a_fixed_number_of_rounds_has_every_case_once_and_the_order_varies() {
    let lab = plan("rounds = 30\nwarmup = 2", 3, "");
    let played = play(&lab, &[], |_, _| {});
    assert_eq!((played.endings[0].stopped_by, played.lines.len()), (StoppedBy::Rounds, 96));
    assert!(played.lines[..6].iter().all(|line| line.kind == Kind::Warmup));
    let orders: BTreeSet<Vec<usize>> =
        played.lines[6..].chunks(3).map(|round| round.iter().map(|line| line.case).collect()).collect();
    assert!(orders.len() == 6 && orders.iter().all(|order| (0..3).all(|case| order.contains(&case))));
    assert_eq!(played.rounds(&lab, 0).blocks, 16);
}

#[test]
fn a_block_visits_every_scenario_once_in_a_fresh_order_and_writes_only_cheap_fixtures_again() {
    let lab = plan(&format!("rounds = 160\n{FOUR_SCENARIOS}"), 2, "");
    let played = play(&lab, &[], |_, _| {});
    let fixture = |scenario: usize| lab.experiment.scenarios[scenario].fixture.unwrap();
    let mut orders = BTreeSet::new();
    for (block, visits) in played.visits.chunks(4).enumerate() {
        let order: Vec<usize> = visits.iter().map(|visit| visit.0).collect();
        assert_eq!(BTreeSet::from_iter(&order).len(), 4);
        assert!(block == 0 || fixture(order[0]) == fixture(order[1]));
        let written: Vec<usize> = visits.iter().filter(|visit| visit.1).map(|visit| fixture(visit.0)).collect();
        assert_eq!(written, if block == 0 { vec![] } else { vec![0] });
        orders.insert(order);
    }
    assert!(played.visits.len() == 64 && orders.len() > 4);
    assert!(played.lines.is_sorted_by_key(|line| line.block.unwrap()));
}

#[test]
fn steady_arms_stop_on_precision_after_six_blocks() {
    let (played, counts) = race("", &[0.3, 0.4], 0.001, "");
    assert_eq!((played.endings[0].stopped_by, counts), (StoppedBy::Precision, vec![6, 6]));
    assert!(played.clock < Duration::from_secs(5));
}

#[test]
fn slow_samples_take_only_the_rounds_that_a_verdict_needs_as_check_expects() {
    let (played, counts) = race("", &[10.0, 10.0], 0.05, "");
    assert_eq!(counts, [6, 6]);
    let expected = expected_time(&plan("", 2, "").experiment.rules, Duration::from_secs(20));
    assert_eq!((expected.usual, expected.longest), (Duration::from_secs(140), Duration::from_secs(140)));
    assert!(played.clock.abs_diff(expected.usual) < Duration::from_secs(7));
}

#[test]
fn a_clear_winner_does_not_stop_a_noisy_scenario_before_its_budget() {
    let (played, _) = race("", &[0.01, 0.001], 0.5, "");
    assert_eq!(played.endings[0].stopped_by, StoppedBy::Budget);
    assert!((3.0..3.3).contains(&played.clock.as_secs_f64()));
}

#[test]
fn a_slow_baseline_leaves_its_time_to_a_close_pair() {
    let (played, counts) = race("", &[1.0, 0.01, 0.0103], 0.1, "");
    assert!(counts[0] == 6 && counts[1] > 60 && counts[1] == counts[2], "{counts:?}");
    assert!(played.clock < Duration::from_secs(13));
}

#[test]
fn no_case_sits_out_of_quick_rounds() {
    let (_, counts) = race("", &[0.01, 0.001, 0.00103], 0.1, "");
    assert!(counts[0] == counts[1] && counts[1] == counts[2], "{counts:?}");
}

#[test]
fn an_open_claim_gets_more_rounds_than_the_other_cases() {
    let claim = "[[claims]]\nsame = ['a0', 'a1']\nwithin = '1%'";
    let (played, counts) = race("", &[0.3; 4], 0.05, claim);
    assert!(counts[0] == 20 && counts[1] == 20 && counts[2] < 10, "{counts:?}");
    assert!(played.clock < Duration::from_secs(21));
}

#[test]
fn the_time_left_is_that_of_the_whole_run() {
    let (played, _) = race(FOUR_SCENARIOS, &[0.01, 0.02], 0.1, "");
    for outlook in &played.outlooks[played.outlooks.len() / 20..] {
        assert!((outlook.elapsed + outlook.left).abs_diff(played.clock) < Duration::from_secs(1), "{outlook:?}");
    }
}

#[test]
fn a_failure_costs_its_own_case_all_its_timing_and_no_other_any() {
    let lab = plan("rounds = 8", 3, "");
    let played = play(&lab, &[], |sample, _| {
        if (sample.case, sample.kind, sample.round) == (0, Kind::Timed, 3) {
            end(sample, Status::Failed);
        }
    });
    assert_eq!(played.rounds(&lab, 0).timed.iter().map(Vec::len).collect::<Vec<_>>(), [0, 8, 8]);
}

#[test]
fn the_failure_of_a_close_pair_in_overtime_leaves_the_baseline_whole() {
    let (lab, mut noise) = (plan("", 3, ""), Noise::new(1));
    let played = play(&lab, &[], |sample, _| match sample.round {
        20.. if sample.case > 0 => end(sample, Status::Failed),
        _ => set_seconds(sample, [1.0, 0.01, 0.01][sample.case] * noise.factor(0.1)),
    });
    let rounds = played.rounds(&lab, 0);
    assert!(rounds.timed[0].len() >= 6 && rounds.ended[1..].iter().all(Option::is_some));
}

#[test]
fn a_sample_whose_state_did_not_hold_is_taken_again_but_not_for_ever() {
    let (lab, mut taken) = (plan("rounds = 4\nwarmup = 0", 2, ""), 0);
    let played = play(&lab, &[], |sample, _| {
        taken += 1;
        if sample.case == 1 || taken % 2 == 0 {
            end(sample, Status::Discarded);
        }
    });
    let rounds = played.rounds(&lab, 0);
    assert_eq!((rounds.timed[0].len(), rounds.ended[1].unwrap().status), (4, Status::Unsupported));
}

#[test]
fn the_majority_decides_and_without_one_no_arm_is_believed() {
    let wrong = |top: &str, answers: &[&str]| {
        let lab = plan(top, answers.len(), "");
        let played = play(&lab, &[], |sample, _| answer(sample, answers[sample.case]));
        played.rounds(&lab, 0).ended.iter().map(Option::is_some).collect::<Vec<_>>()
    };
    assert_eq!(wrong("", &["7", "8", "8"]), [true, false, false]);
    assert_eq!(wrong("", &["7", "8"]), [true, true]);
    assert_eq!(wrong("answers = 'differ'", &["7", "8"]), [false, false]);
}

#[test]
fn an_arm_that_changes_its_answer_is_wrong_even_where_arms_may_differ() {
    let lab = plan("answers = 'differ'", 1, "");
    let played = play(&lab, &[], |sample, _| answer(sample, if sample.round < 5 { "a" } else { "b" }));
    assert_eq!(played.endings[0].stopped_by, StoppedBy::NoCases);
    assert_eq!(played.lines.last().unwrap().status, Status::WrongAnswer);
}

#[test]
fn resuming_warms_up_again_in_a_new_block_and_leaves_the_torn_round_unpaired() {
    let lab = plan("rounds = 5", 3, "");
    let whole_run = play(&lab, &[], |_, _| {});
    let played = play(&lab, &whole_run.lines[..3 + 2 * 3 + 1], |_, _| {});
    assert_eq!(played.lines.iter().filter(|line| line.kind == Kind::Warmup).count(), 6);
    let places: Vec<_> = played.rounds(&lab, 0).timed[1].iter().map(|line| (line.block(), line.round)).collect();
    assert_eq!(places, [0, 1, 3, 4, 5].map(|number| (number, number)));
}

#[test]
fn a_run_that_is_resumed_anywhere_ends_whole_and_does_not_spend_its_budgets_again() {
    let (lab, mut noise) = (plan(FOUR_SCENARIOS, 3, ""), Noise::new(1));
    let mut shape = |sample: &mut Sample, _| set_seconds(sample, [0.04, 0.01, 0.01][sample.case] * noise.factor(0.2));
    let whole_run = play(&lab, &[], &mut shape);
    for tenths in 1..10 {
        let played = play(&lab, &whole_run.lines[..whole_run.lines.len() * tenths / 10], &mut shape);
        assert_eq!(played.endings.len(), 4);
        assert!(played.clock < whole_run.clock.mul_f64(1.25 - tenths as f64 / 10.0));
    }
}
