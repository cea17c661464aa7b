//! What is said of a claim, and when a stored run passes a gate.

use crate::scripted::*;
use labrun::analysis::summarize;
use labrun::record::Record;
use labrun::units::Nanos;

const BUILDS: &str = "[arms]\nold = { command = './old' }\nnew = { command = './new' }\n[[claims]]\nthan = 'old'\n";

fn builds(claim: &str, new: f64) -> Record {
    let lab = format!("{BUILDS}{claim}");
    Script { noise: 0.0, ..script(&lab) }.timed(|_, case| if case.arm == "new" { new } else { 10.0 })
}

fn terminal(record: &Record) -> String {
    let text = labrun::report::terminal(record, &summarize(record), false);
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
fn a_claim_that_the_means_leave_open_says_so() {
    let mut record = builds("faster = 'new'\nby = 0.8", 10.0);
    assert!(json(&record)["claims"][0]["pairs"][0]["means"].is_null());
    for sample in record.samples.iter_mut().filter(|sample| sample.case == 1 && sample.round % 4 == 0) {
        sample.measured.as_mut().unwrap().elapsed_ns = Nanos(50_000_000);
    }
    let claim = &json(&record)["claims"][0];
    assert_eq!(claim["verdict"], "inconclusive");
    assert!((claim["pairs"][0]["means"].as_f64().unwrap() - 2.0).abs() < 1e-9);
    assert_says(&terminal(&record), "over all samples, the time of new is 2.00× that of old.");
}

#[test]
fn a_formula_states_the_strict_bound_that_is_judged() {
    let text = |claim| json(&builds(claim, 10.0))["claims"][0]["text"].clone();
    assert_eq!(text("faster = 'new'\nby = '0.5%'"), "new > 1.005× old");
    assert_eq!(text("lower = 'new'\nby = 1"), "time: new < 1× old");
}

#[test]
fn a_bound_inside_the_margin_is_told_with_the_figure_that_broke_it() {
    let text = terminal(&builds("lower = 'new'\nby = 0.999", 10.2));
    assert_says(&text, "new has 1.02× the time of old");
    assert_says(&text, "needs less than 1.001×");
}

#[test]
fn an_unfinished_run_passes_no_gate() {
    let mut record = builds("faster = 'new'\nby = 0.8", 10.0);
    for status in [0, 1] {
        let evidence = tempfile::tempdir().unwrap();
        let run = store(&record, evidence.path());
        labrun().arg("report").arg(run.path()).assert().success();
        labrun().arg("report").arg(run.path()).arg("--require-claims").assert().code(status);
        record.endings.clear();
    }
}
