use super::*;

/// One round a block.
fn points(values: &[f64]) -> impl Iterator<Item = Point> {
    (0..).zip(values).map(|(round, value)| Point { block: round, round, value: *value })
}

fn costs(values: &[f64]) -> Series {
    Series::of_cost(points(values))
}

/// `count` values that wobble by 1% around `value`, with every `period`th one `stall` times as large.
fn stalling(value: f64, count: usize, period: usize, stall: f64) -> Vec<f64> {
    let factor = |place: usize| if place % period == period - 1 { stall } else { 1.0 };
    (0..count).map(|place| value * factor(place) * (1.0 + 0.01 * (place as f64 * value).sin())).collect()
}

fn ratio(a: &[f64], b: &[f64]) -> Quotient {
    Confidence::for_pairs(1).ratio(&costs(a), &costs(b)).unwrap()
}

#[test]
fn the_interval_matches_the_published_t_table() {
    // The logarithms have a standard deviation of 0.1, and t(0.975, 6) is 2.447.
    let logs = [0.0, -0.1, 0.1, -0.1, 0.1, -0.1, 0.1];
    let a = logs.map(|log: f64| 2.0 * (log / 2.0).exp());
    let b = logs.map(|log: f64| (-log / 2.0).exp());
    let found = Confidence::with_risk(0.05).ratio(&costs(&a), &costs(&b)).unwrap();
    let reach = (2.447 * 0.1 / 7f64.sqrt()).exp();
    assert!((found.estimate - 2.0).abs() < 1e-9 && (found.interval.unwrap().high - 2.0 * reach).abs() < 1e-4);
}

#[test]
fn more_rounds_in_the_same_blocks_do_not_narrow_an_interval() {
    let levels = [1.0, 1.1, 0.9, 1.05, 0.95, 1.02];
    let interval = |rounds: u32| {
        let point = |round: u32| Point { block: round / rounds, round, value: levels[(round / rounds) as usize] };
        Confidence::for_pairs(1).typical(&Series::of_cost((0..6 * rounds).map(point))).unwrap().interval.unwrap()
    };
    assert!(interval(50).half_width() > 0.9 * interval(1).half_width());
}

#[test]
fn blocks_of_many_rounds_are_taken_to_share_a_drift_that_outlasts_the_run() {
    let half_width = |rounds: u32| {
        let series = |wobble: f64| {
            let value = |block: u32| if block.is_multiple_of(2) { wobble.exp() } else { (-wobble).exp() };
            Series::plain((0..16 * rounds).map(|round| Point {
                block: round / rounds,
                round,
                value: value(round / rounds),
            }))
        };
        Confidence::for_pairs(1).ratio(&series(0.01), &series(-0.01)).unwrap().interval.unwrap().high.ln()
    };
    assert!((half_width(10) / half_width(1) - (1.0f64 + 16.0 * 0.1 * 0.9).sqrt()).abs() < 1e-9);
}

/// 16 blocks that all have the median 1, and whose samples lie `scatter` to either side of it.
fn scattered(scatter: f64) -> Series {
    let value = |round: u32| (scatter * [-1.0, 0.0, 1.0][round as usize % 3]).exp();
    Series::of_cost((0..144).map(|round| Point { block: round / 9, round, value: value(round) }))
}

#[test]
fn a_scattered_case_may_drift_between_runs_though_its_blocks_agree() {
    let width = |scatter| Confidence::for_pairs(1).typical(&scattered(scatter)).unwrap().interval.unwrap().half_width();
    assert!(width(0.001) < 0.005 && width(0.05) > 0.1);
}

#[test]
fn drift_leaves_the_ratio_of_two_scattered_cases_and_moves_that_to_a_steady_one() {
    let against = |scatter| Confidence::for_pairs(1).ratio(&scattered(0.05), &scattered(scatter)).unwrap().side(0.03);
    assert_eq!((against(0.05), against(0.001)), (Side::Same, Side::Inconclusive));
}

#[test]
fn a_difference_shows_through_two_cpus_that_the_cases_take_in_turn() {
    // Each round one case gets the CPU that is 15% slower. Of a block's seven rounds, that is three or four for each.
    let series = |value: f64, turn: u32| {
        let value = move |round: u32| if round % 2 == turn { 1.15 * value } else { value };
        Series::of_cost((0..112).map(|round| Point { block: round / 7, round, value: value(round) }))
    };
    assert_eq!(Confidence::for_pairs(1).ratio(&series(1.1, 0), &series(1.0, 1)).unwrap().side(0.03), Side::Higher);
}

#[test]
fn the_same_blocks_give_a_wider_interval_when_they_drift() {
    let width =
        |values: &[f64]| Confidence::for_pairs(1).typical(&costs(values)).unwrap().interval.unwrap().half_width();
    assert!(width(&[[1.0; 8], [1.1; 8]].concat()) > 1.08 * width(&[1.0, 1.1].repeat(8)));
}

#[test]
fn five_blocks_give_no_verdict_and_only_shared_rounds_are_paired() {
    assert_eq!(ratio(&[9.0; 5], &[1.0; 5]).side(0.03), Side::Inconclusive);
    assert_eq!(ratio(&[9.0; 6], &[1.0; 6]).side(0.03), Side::Higher);
    let gappy = Series::plain(points(&[2.0, 0.0, 4.0, 1.0]).filter(|point| point.round != 1));
    let found = Confidence::for_pairs(1).ratio(&Series::plain(points(&[4.0, 900.0, 8.0])), &gappy).unwrap();
    assert!((found.estimate - 2.0).abs() < 1e-9);
}

#[test]
fn a_verdict_needs_the_whole_interval_and_the_medians() {
    let verdict = |low, high, of_medians| Quotient::new(1.0, Some(Interval { low, high }), of_medians).verdict(0.03);
    assert_eq!(verdict(1.04, 1.2, 1.1), Verdict::Faster);
    assert_eq!(verdict(1.04, 1.2, 0.99), Verdict::Inconclusive);
    assert_eq!(verdict(1.02, 1.2, 1.1), Verdict::Inconclusive);
    assert_eq!(verdict(0.8, 0.96, 0.9), Verdict::Slower);
    assert_eq!(verdict(0.98, 1.02, 1.0), Verdict::Same);
}

#[test]
fn stalls_on_both_sides_are_counted_and_do_not_hide_a_difference() {
    let (a, b) = (stalling(125.0, 16, 5, 6.0), stalling(106.0, 16, 7, 3.0));
    assert_eq!(ratio(&a, &b).side(0.03), Side::Higher);
    assert_eq!(costs(&a).stalled_share(), Some(3.0 / 16.0));
    let rates = Vec::from_iter(a.iter().map(|time| time.recip()));
    assert_eq!(Series::of_rate(points(&rates)).stalled_share(), Some(3.0 / 16.0));
}

#[test]
fn two_stalls_in_six_rounds_widen_the_interval_and_leave_the_estimate_alone() {
    let found = ratio(&[0.95, 4.0, 0.95, 0.95, 3.0, 0.95], &[1.0; 6]);
    assert!((found.estimate - 0.95).abs() < 1e-9 && found.interval.unwrap().high > 2.0);
}

#[test]
fn a_widely_scattered_case_has_no_stalls() {
    assert_eq!(costs(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 14.0]).stalled_share(), Some(0.0));
}

#[test]
fn a_case_that_is_usually_faster_and_slower_on_average_does_not_win() {
    let (jumpy, steady) = (stalling(10.0, 30, 5, 10.0), stalling(20.0, 30, 5, 1.0));
    let found = ratio(&jumpy, &steady);
    assert!(found.estimate < 0.55 && found.of_means() > 1.35);
    assert!(found.side(0.03) == Side::Inconclusive && found.means_disagree(0.03));
    assert!(found.inverse().means_disagree(0.03));
    let rates = |times: &[f64]| Series::of_rate(points(&Vec::from_iter(times.iter().map(|time| time.recip()))));
    assert!(Confidence::for_pairs(1).ratio(&rates(&jumpy), &rates(&steady)).unwrap().means_disagree(0.03));
    // Milder stalls leave the means on its side.
    assert_eq!(ratio(&stalling(10.0, 30, 5, 3.0), &steady).side(0.03), Side::Lower);
}

#[test]
fn a_case_that_stalls_often_is_not_the_same_as_one_that_never_does() {
    assert!(ratio(&stalling(10.0, 50, 5, 10.0), &stalling(10.0, 50, 5, 1.0)).means_disagree(0.03));
    assert!(ratio(&stalling(10.0, 40, 10, 10.0), &stalling(10.0, 40, 5, 1.0)).means_disagree(0.03));
}

#[test]
fn zeros_and_constants_get_verdicts_and_negative_values_no_ratio() {
    let judged = |a: f64, b: f64| (ratio(&[a; 8], &[b; 8]).estimate, ratio(&[a; 8], &[b; 8]).side(0.03));
    assert_eq!(judged(0.0, 0.0), (1.0, Side::Same));
    assert_eq!(judged(0.0, 3.0), (0.0, Side::Lower));
    assert_eq!(judged(3.0, 0.0), (f64::INFINITY, Side::Higher));
    let confidence = Confidence::for_pairs(1);
    assert!(confidence.ratio(&costs(&[-1.0; 8]), &costs(&[1.0; 8])).is_none());
    for value in [-0.3, 0.0, 0.3] {
        let interval = Some(Interval { low: value, high: value });
        assert_eq!(confidence.typical(&costs(&[value; 8])), Some(Typical { value, interval }));
    }
    assert_eq!(confidence.typical(&costs(&[0.0, 0.0, 1.0, 0.0, 0.0, 2.0])).unwrap().interval.unwrap().low, 0.0);
}

#[test]
fn pairs_with_clear_winners_leave_their_share_of_the_risk_to_the_others() {
    let contrast = |value| Contrast::of(&costs(&stalling(value, 12, 1, 1.0)), &costs(&[1.0; 12])).unwrap();
    let pairs = [vec![contrast(2.0); 80], vec![contrast(1.0); 20]].concat();
    assert_eq!(Confidence::stepping_down(&pairs, 0.03).level(), Confidence::for_pairs(20).level());
    assert!(Confidence::for_pairs(20).level() < Confidence::for_pairs(100).level());
}

#[test]
fn half_a_million_pairs_still_have_finite_intervals() {
    let found = Confidence::for_pairs(500_000).ratio(&costs(&stalling(9.0, 6, 1, 1.0)), &costs(&[1.0; 6])).unwrap();
    assert_eq!(found.side(0.03), Side::Higher);
}
