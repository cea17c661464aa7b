//! What counts as a changed conclusion, and when an absolute change gets a verdict.

use crate::scripted::{SCAN, Script, assert_says, end_case, scan_times, script};
use crate::shelf::*;
use labrun::analysis::summarize;
use labrun::model::{Case, Status};
use labrun::stats::Verdict;
use serde_json::json;

#[test]
fn a_claim_and_a_ranking_change_when_decisive_verdicts_contradict_each_other() {
    let shelf = Shelf::of([on("old", duel(30.0, 10.0)), on("new", duel(10.0, 20.0))]);
    let found = shelf.json();
    assert_eq!(found["changed"], true);
    assert_eq!(found["claims"][0]["verdicts"], json!(["holds", "refuted"]));
    assert_eq!(found["claims"][0]["outcome"], "changed");
    let scenario = &found["scenarios"][0];
    assert_eq!(each(&scenario["changed_rankings"][0]["speedups"], "verdict"), json!(["faster", "slower"]));
    assert_eq!(scenario["best"], json!([["b"], ["a"]]));
    let text = shelf.labrun(&["compare", "evidence/scan", "--require-unchanged"], 3).stdout;
    assert_says(&text, "2 conclusions changed.");
    assert!(!text.contains("Runs of one setup"));
}

#[test]
fn a_host_that_is_slower_all_round_is_no_regression() {
    let shelf = Shelf::of([duel(30.0, 10.0), duel(60.0, 20.0)]);
    let (found, text) = (shelf.json(), shelf.compare(&["--require-unchanged"]));
    assert_eq!((&found["changed"], &found["differences"]), (&json!(false), &json!([])));
    let relative = found["scenarios"][0]["cases"][0]["runs"][1]["relative_speed"].as_f64().unwrap();
    assert!((relative - 0.5).abs() < 1e-6);
    assert_says(&text, "-50%");
    assert_says(&text, "No conclusion changed. Claims: 1 survived.");
    assert!(!text.contains("slower"), "{text}");
}

#[test]
fn an_inconclusive_run_contradicts_nothing_and_confirms_nothing() {
    let brief = Script { rounds: 3, ..script(DUEL) }.timed(|_, case| if case.arm == "a" { 10.0 } else { 30.0 });
    let found = Shelf::of([duel(30.0, 10.0), brief]).json();
    assert_eq!(found["claims"][0]["outcome"], "undecided");
    assert_eq!(found["ranking_tally"], json!({ "changed": 0, "survived": 0, "undecided": 1, "not_compared": 0 }));
    assert_says(found["answer"].as_str().unwrap(), "none is confirmed either");
}

#[test]
fn a_lead_that_becomes_a_tie_has_changed_and_runs_of_one_setup_get_a_warning() {
    let text = Shelf::of([duel(15.0, 10.0), duel(10.0, 10.0)]).compare(&[]);
    assert_says(&text, "faster in #1 at 1.50×");
    assert_says(&text, "same in #2 at 1.00×");
    assert_says(&text, "Runs of one setup contradict each other.");
}

#[test]
fn a_swap_between_two_cases_is_found_when_both_still_beat_the_baseline() {
    let lab = "[fixtures]\ndata = { size = '1MiB' }\n[arms]\nread = { chunk = ['4KiB', '8KiB', '16KiB'] }";
    let run = |times: [f64; 3]| {
        script(lab).timed(|_, case| times[(case.settings.built_in().unwrap().chunk.unwrap().0 / 8192) as usize])
    };
    let found = Shelf::of([run([40.0, 10.0, 20.0]), run([40.0, 20.0, 10.0])]).json();
    let changed = &found["scenarios"][0]["changed_rankings"];
    assert_eq!(
        (each(changed, "case"), each(changed, "other")),
        (json!(["read chunk=16KiB"]), json!(["read chunk=8KiB"]))
    );
}

#[test]
fn the_rankings_follow_each_runs_own_verdicts_on_a_crowded_and_noisy_field() {
    let lab = format!("[arms]\nrun = {{ command = 'true {{n}}', params = {{ n = {:?} }} }}", Vec::from_iter(0..24));
    let run = |stride: u64, noise| {
        let time = |case: &Case| 10.0 + (case.params[0].value.as_u64().unwrap() * stride % 24) as f64 / 16.0;
        Script { rounds: 40, noise, ..script(&lab) }.timed(|_, case| time(case))
    };
    let runs = [run(1, 0.02), run(5, 0.04)];
    let summaries = runs.each_ref().map(summarize);
    let (mut changed, mut survived, mut undecided) = (0, 0, 0);
    for (case, other) in (0..24).flat_map(|case| (0..case).map(move |other| (case, other))) {
        *match summaries.each_ref().map(|summary| summary.ratio(0, case, other).unwrap().verdict) {
            [Verdict::Inconclusive, _] | [_, Verdict::Inconclusive] => &mut undecided,
            [first, second] if first == second => &mut survived,
            _ => &mut changed,
        } += 1;
    }
    assert!(changed.min(survived).min(undecided) > 10);
    let expected = json!({ "changed": changed, "survived": survived, "undecided": undecided, "not_compared": 0 });
    assert_eq!(Shelf::of(runs).json()["ranking_tally"], expected);
}

#[test]
fn another_margin_or_baseline_changes_no_conclusion() {
    let run = |set: &[&str]| with_set(DUEL, set, |_, case| if case.arm == "a" { 10.8 } else { 10.0 });
    let found = Shelf::of([run(&[]), run(&["margin=20%"]), run(&["baseline=b"])]).json();
    assert_eq!((&found["changed"], &found["margin"]), (&json!(false), &json!(0.2)));
    let speedups = each(&found["scenarios"][0]["cases"][1]["runs"], "speedup");
    assert_eq!(speedups[0], speedups[2]);
    assert_eq!(speedups[2]["verdict"], "same");
}

#[test]
fn a_claim_is_matched_by_what_it_tests_rather_than_by_its_words() {
    let run = |lab: String| script(&lab).timed(|_, case| if case.arm == "a" { 30.0 } else { 10.0 });
    let shelf = Shelf::of([
        run(DUEL.into()),
        run(DUEL.replace("twice as fast", "quick")),
        run(DUEL.replace("by = 2", "by = 9")),
    ]);
    let found = shelf.json();
    assert_eq!(each(&found["claims"], "verdicts"), json!([["holds", "holds", null], [null, null, "refuted"]]));
    assert_eq!(found["changed"], false);
    assert_says(&shelf.compare(&[]), "not compared: b is twice as fast (> 9×)");
}

#[test]
fn a_claim_that_falls_only_where_the_other_run_did_not_look_has_not_changed() {
    let run = |sizes| {
        with_set(
            DUEL,
            &[sizes],
            |scenario, case| if case.arm == "a" || scenario.id.contains("1GiB") { 30.0 } else { 10.0 },
        )
    };
    let found = Shelf::of([run("fixtures.data.size=64MiB"), run("fixtures.data.size=['64MiB','1GiB']")]).json();
    assert_eq!(found["claims"][0]["verdicts"], json!(["holds", "refuted"]));
    assert_eq!((&found["claims"][0]["outcome"], &found["changed"]), (&json!("not-compared"), &json!(false)));
}

#[test]
fn a_case_that_went_wrong_has_no_figure_and_is_named_in_the_answer() {
    let mut broken = script(SCAN).timed(scan_times);
    end_case(&mut broken, 0, 1, Status::WrongAnswer, "it gave 7");
    let text = squeezed(&Shelf::of([script(SCAN).timed(scan_times), broken]).compare(&[]));
    assert_says(&text, "mmap 12.5 wrong answer");
    assert_says(&text, "mmap in “64 MiB, warm cache”: wrong answer in #2 (it gave 7).");
    assert_says(&text, "No conclusion changed. Some cases failed or answered wrongly");
}

fn sides(before: &[f64], after: &[f64]) -> Shelf {
    let side =
        |label, paces: &[f64]| Vec::from_iter(paces.iter().map(|pace| on(label, duel(30.0 * pace, 10.0 * pace))));
    Shelf::of([side("before", before), side("after", after)].concat())
}

#[test]
fn an_absolute_change_gets_a_verdict_only_from_several_runs_on_each_side() {
    let verdict = |shelf: &Shelf| shelf.json()["scenarios"][0]["cases"][0]["changes"][1]["verdict"].clone();
    let steady = sides(&[1.0, 1.01, 0.99], &[2.0, 2.02, 1.98]);
    assert_eq!(verdict(&steady), "slower");
    assert_says(&steady.compare(&[]), "-50% slower");
    assert_eq!(verdict(&sides(&[1.0, 1.4, 0.8], &[1.3, 1.6, 1.1])), "inconclusive");
    assert_eq!(verdict(&sides(&[1.0, 1.001, 0.999], &[1.0, 1.002, 0.999])), "same");
    assert_eq!(verdict(&sides(&[1.0, 1.01], &[2.0, 2.02, 1.98])), json!(null));
}

#[test]
fn a_run_whose_arm_failed_borrows_no_figure_and_has_no_leader() {
    let mut broken = duel(20.0, 10.0);
    end_case(&mut broken, 0, 1, Status::Failed, "it crashed");
    let text = squeezed(&Shelf::of([duel(20.0, 10.0), duel(30.0, 10.0), broken]).compare(&[]));
    assert_says(&text, "inconclusive in #1 at 2.00×");
    assert_says(&text, "; inconclusive in #3");
    assert_says(&text, "b b not compared");
}

#[test]
fn an_unfinished_run_does_not_pass_for_unchanged() {
    let mut unfinished = duel(30.0, 10.0);
    unfinished.endings.clear();
    Shelf::of([duel(30.0, 10.0), unfinished]).labrun(&["compare", "evidence/scan", "--require-unchanged"], 1);
}
