//! Which folders are read, which are written, and what becomes of damaged ones.

use crate::scripted::{assert_says, scan, tree};
use crate::shelf::*;
use serde_json::json;
use std::fs;
use std::os::unix::fs::symlink;

fn three() -> Shelf {
    Shelf::of([on("one", duel(30.0, 10.0)), on("two", duel(33.0, 10.0)), on("three", duel(36.0, 10.0))])
}

#[test]
fn runs_that_labrun_measured_are_compared_without_running_anything() {
    let shelf = Shelf::of([]);
    let lab = "[fixtures]\ndata = { size = '64KiB' }\n[arms]\ntouch = { command = 'touch -r {file} ran' }\nmmap = { method = 'mmap' }";
    fs::write(shelf.path("scan.toml"), lab).unwrap();
    for _ in 0..2 {
        shelf.labrun(&["scan.toml", "--rounds", "2"], 0);
    }
    fs::remove_file(shelf.path("ran")).unwrap();
    let before = tree(&shelf.path(""));
    let found = shelf.json();
    assert_eq!((&found["differences"], &found["changed"]), (&json!([]), &json!(false)));
    assert!(found["same"].as_array().unwrap().contains(&json!("fixtures")));
    assert_eq!(tree(&shelf.path("")), before);
    shelf.compare(&["--to", "evidence/scan/comparisons/twice"]);
    assert_says(&shelf.read("evidence/README.md"), "](scan/comparisons/twice/report.md). No conclusion changed");
    assert_eq!(shelf.json()["runs"].as_array().unwrap().len(), 2);
}

#[test]
fn what_is_not_two_runs_is_refused_with_the_next_step() {
    let shelf = three();
    fs::create_dir(shelf.path("empty")).unwrap();
    let refusals: [(&[&str], &str); 5] = [
        (&[shelf.run(0)], "two runs or more, and there is only one"),
        (&[shelf.run(0), shelf.run(0)], "it is the same run as"),
        (&[shelf.run(0), shelf.run(1), "missing"], "cannot open missing"),
        (&["empty"], "empty is not a run, and holds none"),
        (&["evidence"], "name one of them, such as evidence/scan"),
    ];
    for (runs, reason) in refusals {
        assert_says(&shelf.labrun(&[&["compare"], runs].concat(), 2).stderr, reason);
    }
}

#[test]
fn a_half_written_run_gives_its_whole_rounds_and_names_the_rest() {
    let shelf = Shelf::of([scan(), scan()]);
    let samples = shelf.runs[1].join("samples.jsonl");
    let text = fs::read_to_string(&samples).unwrap();
    let whole: usize = text.split_inclusive('\n').take(50).map(str::len).sum();
    fs::write(&samples, &text[..whole + 30]).unwrap();
    let cases = &shelf.json()["scenarios"][0]["cases"];
    assert_eq!(each(&cases[0]["runs"], "samples"), json!([20, 12]));
    let text = shelf.compare(&[]);
    assert_says(&text, "#2: Part of the record could not be read: line 51 of samples.jsonl is damaged.");
    assert_says(&text, "“64 MiB, cold cache”: not yet run in #2.");
    assert_says(&shelf.labrun(&["compare", "evidence/scan", "--csv"], 0).stderr, "line 51 of samples.jsonl");
}

#[test]
fn a_run_that_cannot_be_read_is_left_out_by_name_and_costs_no_other() {
    let shelf = Shelf::of((0..6).map(|_| duel(30.0, 10.0)));
    let header = |run: usize| shelf.runs[run].join("run.json");
    fs::write(header(0), "{\"format\": 1, \"lab").unwrap();
    fs::write(header(1), "{\"format\": 99}").unwrap();
    fs::remove_file(header(2)).unwrap();
    let endless = fs::read_to_string(header(5)).unwrap().replace("\"margin\": 0.03", "\"margin\": 1e300");
    fs::write(header(5), endless).unwrap();
    shelf.compare(&["--to", "out"]);
    let (found, report) = (shelf.json(), shelf.read("out/report.md"));
    assert_eq!([&found["runs"], &found["left_out"]].map(|list| list.as_array().unwrap().len()), [2, 4]);
    for reason in ["run.json is damaged", "upgrade labrun", "it has no run.json", "its margin"] {
        assert_says(&report, reason);
    }
    assert!(!report.contains("evidence/scan"), "a path of this machine is in:\n{report}");
    assert_says(&shelf.labrun(&["compare", shelf.run(1), shelf.run(3)], 2).stderr, "upgrade labrun");
}

#[test]
fn a_comparison_stands_alone_and_gives_the_same_bytes_again() {
    let shelf = three();
    shelf.labrun(&["compare", shelf.run(2), shelf.run(0), "--to", "out", "--language", "ko"], 0);
    fs::remove_dir_all(shelf.path("evidence")).unwrap();
    let first = tree(&shelf.path("out"));
    shelf.labrun(&["compare", "out", "--to", "again"], 0);
    shelf.labrun(&["compare", "out", "--to", "out"], 0);
    assert!(tree(&shelf.path("again")) == first && tree(&shelf.path("out")) == first);
}

#[test]
fn writing_replaces_only_an_earlier_comparison() {
    let shelf = three();
    let before = tree(&shelf.path("evidence"));
    for taken in [shelf.run(0), "evidence", "."] {
        assert_says(&shelf.labrun(&["compare", "evidence/scan", "--to", taken], 2).stderr, "is not a comparison");
    }
    assert!(tree(&shelf.path("evidence")) == before);
    shelf.compare(&["--to", "out"]);
    let copies = || Vec::from_iter(fs::read_dir(shelf.path("out/runs")).unwrap().map(|entry| entry.unwrap().path()));
    let kept = copies();
    let from_copies = ["compare", kept[0].to_str().unwrap(), kept[1].to_str().unwrap(), "--to", "out"];
    assert_says(&shelf.labrun(&from_copies, 2).stderr, "would drop runs");
    fs::write(shelf.path("out/mine.txt"), "kept").unwrap();
    shelf.labrun(&["compare", shelf.run(0), shelf.run(1), "--to", "out"], 0);
    assert_eq!((copies().len(), shelf.read("out/mine.txt")), (2, "kept".into()));
}

#[test]
fn no_link_or_name_leads_out_of_a_run_or_a_comparison() {
    let shelf = three();
    fs::create_dir(shelf.path("private")).unwrap();
    fs::write(shelf.path("private/note"), "not for readers").unwrap();
    let lab = shelf.runs[1].join("lab/scan.toml");
    fs::remove_file(&lab).unwrap();
    symlink(shelf.path("private/note"), lab).unwrap();
    assert_says(&shelf.compare(&["--to", "out"]), "lab/scan.toml is missing, unreadable or a link");
    assert!(tree(&shelf.path("out")).values().all(|bytes| bytes != b"not for readers"));

    let id = shelf.runs[0].file_name().unwrap().to_str().unwrap();
    fs::write(shelf.path("out/comparison.json"), shelf.read("out/comparison.json").replace(id, "../../private"))
        .unwrap();
    shelf.compare(&["--to", "out"]);
    for part in ["out/charts", "out/runs"] {
        fs::remove_dir_all(shelf.path(part)).unwrap();
        symlink(shelf.path("private"), shelf.path(part)).unwrap();
        assert_says(&shelf.labrun(&["compare", "evidence/scan", "--to", "out"], 2).stderr, "is a link");
    }
    assert_says(&shelf.labrun(&["publish", "out", "--format", "html", "--to", "site"], 2).stderr, "is a link");
    assert_eq!(Vec::from_iter(tree(&shelf.path("private")).into_keys()), ["note"]);
}
