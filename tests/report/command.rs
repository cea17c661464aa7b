//! `labrun report`, and the index of an evidence folder.

use crate::scripted::*;
use labrun::record::list_labs;
use labrun::report::write_index;
use std::fs;

#[test]
fn reporting_again_gives_the_same_bytes() {
    let evidence = tempfile::tempdir().unwrap();
    let run = store(&scan(), evidence.path());
    labrun().arg("report").arg(run.path()).assert().success();
    let first = tree(evidence.path());
    run.remove("report.md").unwrap();
    let output = labrun().args(["report", "--json"]).arg(run.path()).assert().success();
    assert_eq!(output.get_output().stdout, run.read("summary.json").unwrap());
    assert!(first == tree(evidence.path()));
}

#[test]
fn an_edited_lab_gives_its_words_and_claims_but_never_another_experiment() {
    let (evidence, edits) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (run, lab) = (store(&scan(), evidence.path()), edits.path().join("scan.toml"));
    let report = |text: &str, notes: &str| {
        fs::write(&lab, format!("notes = 'n.md'\n{text}")).unwrap();
        fs::write(edits.path().join("n.md"), notes).unwrap();
        labrun().arg("report").arg(run.path()).arg("--lab").arg(&lab).arg("--require-claims").assert()
    };
    let untouched = tree(evidence.path());
    report(&SCAN.replace("64MiB", "32MiB"), "").code(2);
    report(SCAN, "{{ case('nobody') }}").code(2);
    assert!(untouched == tree(evidence.path()));

    report(&SCAN.replace("mmap vs read", "A new title").replace("2.0", "20.0"), "On {{ host.cores }} cores.").code(3);
    labrun().arg("report").arg(run.path()).assert().success();
    let page = String::from_utf8(run.read("report.md").unwrap()).unwrap();
    for part in ["# A new title", "On 4 cores.", "**refuted**", "claims were edited after"] {
        assert_says(&page, part);
    }
    assert_eq!(run.read("lab/scan.toml").unwrap(), SCAN.as_bytes());
}

#[test]
fn notes_that_cannot_render_cost_only_themselves() {
    let evidence = tempfile::tempdir().unwrap();
    let run = store(&scan_with_notes("{{ case('nobody') }}"), evidence.path());
    labrun().arg("report").arg(run.path()).assert().failure();
    assert!(run.has("summary.json") && run.has("report.md"));
}

#[test]
fn a_torn_record_gives_what_is_whole_and_names_what_is_not() {
    let evidence = tempfile::tempdir().unwrap();
    let run = store(&scan(), evidence.path());
    let samples = run.read("samples.jsonl").unwrap();
    run.write("samples.jsonl", &samples[..samples.len() - 40]).unwrap();
    labrun().arg("report").arg(run.path()).assert().success();
    let page = String::from_utf8(run.read("report.md").unwrap()).unwrap();
    for part in ["`mmap` is the fastest", "line 160 of samples.jsonl is damaged", "unfinished"] {
        assert_says(&page, part);
    }
}

#[test]
fn the_index_has_the_latest_finished_answer_and_every_host_and_passes_over_damage() {
    let evidence = tempfile::tempdir().unwrap();
    let runs =
        [("old", "2024-01-01", [40.0, 10.0]), ("new", "2024-02-01", [10.0, 30.0]), ("torn", "2024-03-01", [1.0, 9.0])];
    for (host, date, times) in runs {
        let mut record = race(&times, 20, 0.0);
        record.header.plan.words.question = Some("Which | one?".into());
        (record.header.host.label, record.header.started) = (host.into(), format!("{date}T00:00:00Z").parse().unwrap());
        record.endings.retain(|_| host != "torn");
        store(&record, evidence.path());
    }
    store(&scan(), evidence.path()).write("run.json", b"{").unwrap();
    write_index(evidence.path(), &list_labs(evidence.path()).unwrap()).unwrap();
    let index = fs::read_to_string(evidence.path().join("README.md")).unwrap();
    for part in ["*Which \\| one?*", "`a` is 3.00× as fast as `b`", "[old](scan/2024-01-01T000000Z-old/)", "[torn]"] {
        assert_says(&index, part);
    }
}

#[test]
fn a_readme_that_labrun_did_not_write_is_left_alone() {
    let evidence = tempfile::tempdir().unwrap();
    store(&scan(), evidence.path());
    fs::write(evidence.path().join("README.md"), "mine").unwrap();
    write_index(evidence.path(), &list_labs(evidence.path()).unwrap()).unwrap();
    assert_eq!(fs::read(evidence.path().join("README.md")).unwrap(), b"mine");
}
