//! The notes of the shipped labs, on any hardware and with any part of a lab left out.

use crate::scripted::*;
use labrun::lab::{Lab, Overrides, shipped};
use labrun::model::{Case, Scenario, Status};
use labrun::record::Record;
use std::collections::BTreeSet;
use std::path::Path;

fn load(name: &str, overrides: Overrides) -> Lab {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("labs/{name}.toml"));
    Lab::load(&path, &overrides, (&host()).into()).unwrap_or_else(|error| panic!("{name}: {error:#}"))
}

/// Each case takes `step` times as long as the one before it.
fn run(lab: Lab, step: f64, rounds: u32, noise: f64) -> Record {
    let place = |scenario: &Scenario, case: &Case| scenario.cases.iter().position(|other| other == case).unwrap();
    Script { rounds, noise, ..script("") }
        .record_of(lab, |scenario, case| 50.0 * step.powi(place(scenario, case) as i32))
}

/// The rendered notes, on one line. They must not trail off into a figure that is missing.
fn notes(record: &Record) -> String {
    let body = rendered(record).body;
    let notes = body.split("## How to read this").nth(1).unwrap().split("\n## ").next().unwrap().replace('\n', " ");
    assert!(!notes.contains("not measured") && !notes.contains("could not be compared"), "{notes}");
    notes
}

#[test]
fn every_lab_has_a_question_claims_and_notes_that_follow_the_verdicts() {
    for name in shipped::names() {
        let lab = load(name, Overrides::default());
        assert!(lab.plan.words.question.is_some() && !lab.plan.claims.is_empty(), "{name}");
        labrun::report::check_notes(&lab.plan, &lab.notes(), None).unwrap();
        let outcomes = [(1.5, 20, 0.01), (0.6, 20, 0.01), (1.0, 20, 0.01), (1.0, 20, 0.5), (1.5, 2, 0.01)];
        let texts = outcomes.map(|(step, rounds, noise)| notes(&run(lab.clone(), step, rounds, noise)));
        assert_eq!(BTreeSet::from(texts).len(), outcomes.len(), "{name}");
    }
}

#[test]
fn notes_pass_over_an_arm_that_is_unsupported_or_left_out() {
    for name in shipped::names() {
        let whole = run(load(name, Overrides::default()), 1.5, 12, 0.01);
        let scenarios = &whole.header.plan.experiment.scenarios;
        for arm in BTreeSet::from_iter(scenarios[0].cases.iter().map(|case| &case.arm)) {
            let mut record = whole.clone();
            for (scenario, plan) in scenarios.iter().enumerate() {
                for case in (0..plan.cases.len()).filter(|case| plan.cases[*case].arm == *arm) {
                    end_case(&mut record, scenario, case, Status::Unsupported, "no");
                }
            }
            notes(&record);
            notes(&run(load(name, Overrides { only: vec![arm.clone()], set: Vec::new() }), 1.5, 12, 0.01));
        }
    }
}

#[test]
fn a_published_direction_holds_only_where_the_run_shows_it() {
    let says = |step, noise| notes(&run(load("cold-vs-warm", Overrides::default()), step, 20, noise));
    assert_says(&says(0.5, 0.01), "The direction holds here, by a smaller factor: `warm` is 2.00×");
    assert_says(&says(0.05, 0.01), "The direction holds here, by a larger factor");
    assert_says(&says(2.0, 0.01), "Here it is the other way round");
    assert_says(&says(1.0, 0.5), "This run does not confirm that");
}

#[test]
fn the_notes_on_sizes_relative_to_ram_give_a_command_that_works() {
    let text = load("parallel-f64-sum", Overrides::default()).notes();
    let command = shell_words::split(text.lines().find(|line| line.starts_with("labrun ")).unwrap()).unwrap();
    let lab = load("parallel-f64-sum", Overrides { set: vec![command[3].clone()], only: Vec::new() });
    let mut record =
        script("").record_of(lab, |scenario, _| if scenario.id.contains("1.25") { 10_000.0 } else { 200.0 });
    assert_says(&notes(&record), "cannot test that fall");
    let largest = record.samples.iter_mut().filter(|sample| sample.scenario == 2);
    largest.filter_map(|sample| sample.measured.as_mut()).for_each(|sample| sample.storage_read_bytes = sample.bytes);
    assert_says(&notes(&record), "The direction holds, with 2.00 GiB/s against 20.0 GiB/s");
}

#[test]
fn a_claim_that_set_leaves_nothing_to_compare_is_inconclusive() {
    let with = |set: &str| Overrides { set: vec![set.into()], only: Vec::new() };
    for (set, verdicts) in [("arms.chunked.chunk=8KiB", ["holds", "inconclusive"]), ("cache=cold", ["inconclusive"; 2])]
    {
        let record = run(load("81-mmap-vs-read", with(set)), 0.4, 20, 0.01);
        let claims = &json(&record)["claims"];
        assert_eq!([&claims[0]["verdict"], &claims[1]["verdict"]], verdicts);
        assert_says(&rendered(&record).body, "This run left out a case or a scenario");
        notes(&record);
    }
    // A claim that is wrong as written, or as given on the command line, is still an error.
    let parse = |text: &str, set| Lab::parse(Path::new("scan.toml"), text, &with(set), (&host()).into());
    assert!(parse(SCAN, "cache=cold").is_ok());
    assert!(parse(&SCAN.replace("faster = \"mmap", "faster = \"mamp"), "cache=cold").is_err());
    assert!(parse(SCAN, "claims=[{ faster = 'mamp', than = 'mmap' }]").is_err());
}
