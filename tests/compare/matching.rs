//! What differs between runs, which of their cases belong together, and which runs do not.

use crate::scripted::{SCAN, Script, assert_says, host, scan, scan_times, script};
use crate::shelf::*;
use labrun::lab::Overrides;
use labrun::model::Host;
use labrun::units::{Bytes, GIB};
use serde_json::json;

#[test]
fn every_kind_of_difference_is_found_and_comes_before_any_result() {
    let mut other = with_set(SCAN, &["arms.mmap.populate=true"], scan_times);
    other.header.host.cpu = "Other CPU".into();
    other.header.host.kernel = "7.0.0".into();
    other.header.host.storage.file_system = "xfs".into();
    other.header.labrun = "0.2.0".into();
    other.header.fixtures[0].blake3 = "1".repeat(64);
    let shelf = Shelf::of([scan(), other]);
    let (found, text) = (shelf.json(), squeezed(&shelf.compare(&[])));
    let subjects = json!(["host", "kernel", "file-system", "labrun", "lab", "fixtures"]);
    assert_eq!((each(&found["differences"], "subject"), &found["same"]), (subjects, &json!([])));
    assert_eq!(each(&found["setups"], "name"), json!(["ext4", "xfs"]));
    assert_says(&text, "Setting populate (mmap) default true");
    let order =
        ["What differs", "\nClaims", "\nRankings", "\nSpeedups", "\nAbsolute figures"].map(|part| text.find(part));
    assert!(order[0].is_some() && order.is_sorted(), "{text}");
}

#[test]
fn an_edited_script_differs_and_an_edited_title_does_not() {
    let run = |title: &str, source| {
        let lab = format!("title = '{title}'\n[arms]\nmine = {{ python = 'own.py:run' }}");
        Script { files: &[("own.py", source)], ..script(&lab) }.timed(|_, _| 5.0)
    };
    let (first, second) = ("def run(): return 1", "def run(): return 2 - 1");
    let found = Shelf::of([run("One", first), run("Two", first), run("Two", second)]).json();
    assert_eq!(each(&found["differences"], "of"), json!(["own.py"]));
    assert_eq!(each(&found["setups"], "runs"), json!([[0, 1], [2]]));
}

#[test]
fn a_setup_is_named_by_what_was_chosen_and_no_further_than_it_takes() {
    let mut runs =
        ["chunk=4KiB", "chunk=8KiB", "chunk=8KiB"].map(|set| with_set(DUEL, &[&format!("arms.a.{set}")], |_, _| 1.0));
    runs[1].header.host.governor = Some("powersave".into());
    runs[2].header.host.kernel = "7.0.0".into();
    let names = json!(["Linux 6.1.0, chunk=4KiB", "Linux 6.1.0, chunk=8KiB", "Linux 7.0.0"]);
    assert_eq!(each(&Shelf::of(runs).json()["setups"], "name"), names);
}

#[test]
fn cores_and_shares_of_ram_match_as_written_and_compare_by_throughput() {
    let lab = "[fixtures]\ndata = { size = ['1GiB', '0.25 x ram'] }\n[arms]\nread = { threads = [1, 'cores'] }";
    let big = Host { label: "big".into(), cores: 32, ram_bytes: Bytes(64 * GIB), ..host() };
    // A second for each GiB on one thread, on both hosts.
    let run = |host| {
        resolved_on(host, lab, |scenario, case| {
            let gib = scenario.params[0].value.as_f64().unwrap() / GIB as f64;
            1000.0 * gib / f64::from(case.settings.threads())
        })
    };
    let shelf = Shelf::of([run(host()), run(big)]);
    let (found, text) = (shelf.json(), shelf.compare(&[]));
    assert_eq!(each(&found["scenarios"], "id"), json!(["data size=1GiB", "data size=0.25xram"]));
    let cases = &found["scenarios"][1]["cases"];
    assert_eq!(each(&each(&cases[1]["runs"], "params"), "threads"), json!([4, 32]));
    assert!((cases[0]["runs"][1]["relative_speed"].as_f64().unwrap() - 1.0).abs() < 1e-6);
    assert!(found["same"].as_array().unwrap().contains(&json!("lab")));
    assert_says(&text, "data, 0.25 × RAM, warm cache");
    assert_says(&text, "read threads=cores");
}

#[test]
fn cases_and_scenarios_that_one_run_lacks_are_shown_as_such() {
    let overrides = Overrides { set: vec!["cache=cold".into()], only: vec!["chunked".into()] };
    let narrow = Script { overrides, ..script(&SCAN.replace("where = { cache = \"warm\" }", "")) }.timed(|_, _| 30.0);
    let shelf = Shelf::of([scan(), narrow]);
    let (found, text) = (shelf.json(), squeezed(&shelf.compare(&[])));
    assert_eq!(each(&found["scenarios"], "id"), json!(["data cache=warm", "data cache=cold"]));
    assert_eq!(found["scenarios"][0]["best"][1], json!(null));
    assert_eq!(found["scenarios"][1]["cases"][1]["runs"][1], json!(null));
    assert_says(&text, "- mmap in “64 MiB, cold cache”: absent in #2");
    assert_says(&text, "- “64 MiB, warm cache”: absent in #2");
    assert_says(&text, "not tested in #2");
}

#[test]
fn a_sweep_that_was_narrowed_to_one_value_finds_its_case() {
    let found = Shelf::of([scan(), with_set(SCAN, &["arms.chunked.chunk=64KiB"], scan_times)]).json();
    let cases = found["scenarios"][0]["cases"].as_array().unwrap();
    let in_both = cases.iter().filter(|case| !case["runs"][1].is_null()).map(|case| &case["id"]);
    assert_eq!(Vec::from_iter(in_both), ["read-all", "mmap", "chunked chunk=64KiB"]);
}

#[test]
fn a_scenario_is_not_labelled_with_what_only_one_run_had() {
    let run = |set| with_set(DUEL, &[set], |_, _| 10.0);
    let text = squeezed(&Shelf::of([run("cache=warm"), run("cache=cold")]).compare(&[]));
    assert_says(&text, "Setting cache (a, b) warm cold");
    assert_says(&text, "\ndata, 64 MiB\n");
}

#[test]
fn unrelated_labs_are_refused_with_the_reason_and_a_renamed_lab_is_not() {
    let named = |name: &str, lab: &str| {
        let mut record = script(lab).timed(|_, _| 10.0);
        record.header.plan.name = name.into();
        record
    };
    let others = "[fixtures]\ndata = { size = '64MiB' }\n[arms]\nx = { method = 'read' }";
    let hashing = format!("work = 'sha256'\n{DUEL}");
    let shelf = Shelf::of([duel(1.0, 1.0), named("hash", &hashing), named("scan", others), named("renamed", DUEL)]);
    let against = |run, code| shelf.labrun(&["compare", shelf.run(0), shelf.run(run)], code);
    assert_says(&against(1, 2).stderr, "of `hash`, which measure different things");
    assert_says(&against(2, 2).stderr, "no case in common: one has `a`, `b` on `data`, and one has `x` on `data`");
    assert_says(&squeezed(&against(3, 0).stdout), "Lab scan renamed");
}

#[test]
fn a_run_that_did_not_find_its_program_is_not_of_the_setup_that_did() {
    let run = || script("[arms]\nnew = { command = './new --quick' }").timed(|_, _| 10.0);
    let mut built = run();
    built.header.programs.insert("./new".into(), "a".repeat(64));
    let found = Shelf::of([built, run()]).json();
    assert_eq!(found["differences"][0]["values"], json!(["aaaaaaaaaaaa", ""]));
    assert_eq!(each(&found["runs"], "setup"), json!([0, 1]));
}
