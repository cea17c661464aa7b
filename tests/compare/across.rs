//! What only several runs can show, what makes two runs different setups, and comparing by another measure.

use crate::scripted::{amend, assert_says, script};
use crate::shelf::{DUEL, Shelf, duel, each, on, squeezed};
use labrun::record::{Record, Version};
use labrun::units::{Bytes, MIB};
use serde_json::json;

#[test]
fn three_runs_of_a_setup_give_an_interval_across_them_and_two_do_not() {
    let shelf = Shelf::of([30.0, 33.0, 36.3].map(|a| duel(a, 10.0)));
    let across = &shelf.json()["scenarios"][0]["cases"][1]["across_runs"][0];
    // The logarithms are ln 1.1 apart, and t(0.975, 2) is 4.303.
    let reach = (4.303 * 1.1f64.ln() / 3f64.sqrt()).exp();
    let [estimate, high] = ["estimate", "high"].map(|field| across["speedup"][field].as_f64().unwrap());
    assert!((estimate - 3.3).abs() < 0.02 && (high / estimate - reach).abs() < 1e-3 && across["value"]["runs"] == 3);
    let text = squeezed(&shelf.compare(&[]));
    assert_says(&text, "#1 #2 #3 test-cpu (3 runs)");
    assert_says(&text, "3.31× [2.60, 4.20]");
    let two = Shelf::of([30.0, 33.0].map(|a| duel(a, 10.0))).json();
    assert!(two["scenarios"][0]["cases"][1]["across_runs"][0]["speedup"].is_null());
}

#[test]
fn runs_of_one_setup_that_differ_beyond_their_intervals_are_named() {
    let shelf = Shelf::of([duel(30.0, 10.0), duel(30.0, 11.0)]);
    let found = &shelf.json()["discrepancies"];
    assert_eq!(each(found, "case"), json!(["b", "b"]));
    assert_says(&shelf.compare(&[]), "differ by more than their own intervals allow, in 2 figures");
    assert_says(&shelf.compare(&["--language", "ko"]), "수치가 2개");
    for alike in [[duel(30.0, 10.0), duel(30.0, 10.02)], [duel(30.0, 10.0), on("other", duel(30.0, 11.0))]] {
        assert_eq!(Shelf::of(alike).json()["discrepancies"], json!([]));
    }
}

#[test]
fn undecided_pairs_are_named() {
    let shelf = Shelf::of([duel(20.0, 10.0), duel(10.3, 10.0)]);
    let pair = &shelf.json()["scenarios"][0]["undecided_rankings"][0];
    assert_eq!((&pair["case"], &pair["other"]), (&json!("b"), &json!("a")));
    assert_says(&shelf.compare(&["--to", "out"]), "? undecided: in “64 MiB, warm cache”, b against a");
    assert_says(&shelf.read("out/report.md"), "- in “64 MiB, warm cache”, `b` against `a`");
}

#[test]
fn a_claim_that_every_run_refutes_does_not_read_as_a_pass() {
    let shelf = Shelf::of([duel(15.0, 10.0), duel(15.0, 10.0)]);
    assert_says(&shelf.compare(&["--summary", "summary.md"]), "= still refuted: b is twice as fast");
    assert_says(&shelf.read("summary.md"), "Claims: 0 hold, 1 still refuted.");
    assert_says(&shelf.compare(&["--language", "ko"]), "성립 0개, 여전히 반증됨 1개");
}

#[test]
fn another_build_of_a_program_is_another_setup() {
    let built = |hash: &str| {
        let mut record = duel(30.0, 10.0);
        record.header.programs.insert("tool".into(), hash.repeat(64));
        record
    };
    let shelf = Shelf::of([built("a"), built("b"), built("a")]);
    assert_eq!(each(&shelf.json()["setups"], "runs"), json!([[0, 2], [1]]));
    assert_says(&squeezed(&shelf.compare(&[])), "Hash of the program tool aaaaaaaaaaaa bbbbbbbbbbbb");
}

#[test]
fn a_changed_compiler_and_a_changed_or_missing_package_are_named() {
    let lab = "[fixtures]\ndata = { size = '1MiB' }\n[arms]\na = { python = 'a.py:f' }";
    let with = |compiler: &str, numpy: Option<&str>| {
        let script = crate::scripted::Script { files: &[("a.py", "def f(file): pass")], ..script(lab) };
        let mut record = script.timed(|_, _| 10.0);
        record.header.versions.push(Version::of("cc --version", compiler));
        record.header.versions.extend(numpy.map(|version| Version { imported: true, ..Version::of("numpy", version) }));
        record
    };
    let text = Shelf::of([with("gcc 12", Some("2.1")), with("gcc 14", Some("2.2")), with("gcc 14", None)]).compare(&[]);
    assert_says(&squeezed(&text), "Version of numpy 2.1 2.2 none");
    assert_says(&squeezed(&text), "Output of cc --version gcc 12 gcc 14 gcc 14");
}

/// `b` is three times as fast as `a`, which takes 100 MiB.
fn with_memory_of_b(mib: u64) -> Record {
    let claim = "[[claims]]\ntext = 'b is small'\nmeasure = 'memory'\ncase = 'b'\nbelow = '64MiB'";
    let mut record = script(&format!("{DUEL}{claim}")).timed(|_, case| if case.arm == "a" { 30.0 } else { 10.0 });
    for (case, mib) in [(0, 100), (1, mib)] {
        amend(&mut record, case, |measured| measured.peak_rss_bytes = Some(Bytes(mib * MIB)));
    }
    record
}

#[test]
fn another_measure_gives_its_own_rankings_figures_and_words() {
    let shelf = Shelf::of([on("old", with_memory_of_b(50)), on("new", with_memory_of_b(200))]);
    assert_eq!(shelf.json()["ranking_tally"]["changed"], 0);
    let text = squeezed(&shelf.compare(&["--measure", "memory", "--to", "out"]));
    assert_says(&text, "Rankings by memory");
    assert_says(&text, "lower in #1 old at 0.500× [0.500, 0.500]; higher in #2 new at 2.00× [2.00, 2.00]");
    assert_says(&text, "holds in #1 old at 50.0 MiB");
    assert_says(&text, "b 50.0 200 +300%");
    // The folder remembers its measure.
    assert_says(&shelf.labrun(&["compare", "out"], 0).stdout, "Rankings by memory");
    assert_says(&shelf.compare(&["--measure", "memory", "--language", "ko"]), "메모리");
    assert_says(
        &shelf.labrun(&["compare", "evidence/scan", "--measure", "p99"], 2).stderr,
        "no run has a figure for `p99`",
    );
}

#[test]
fn a_change_in_another_measure_has_its_verdict_in_that_measures_words() {
    let runs = [50, 51, 52].map(|mib| [on("old", with_memory_of_b(mib)), on("new", with_memory_of_b(mib * 2))]);
    assert_says(&Shelf::of(runs.concat()).compare(&["--measure", "memory"]), "+100% higher");
}

#[test]
fn a_measure_that_is_zero_is_compared_without_a_factor() {
    let reading = |mib: u64| {
        let mut record = duel(30.0, 10.0);
        amend(&mut record, 1, |measured| measured.storage_read_bytes = Some(Bytes(mib * MIB)));
        record
    };
    for runs in [vec![0, 4], vec![0, 4, 4], vec![4, 4, 0, 0, 4]] {
        let shelf = Shelf::of(runs.into_iter().map(reading));
        let text = shelf.compare(&["--measure", "storage-read", "--to", "out"]) + &shelf.read("out/report.md");
        assert!(text.contains("1 conclusion changed") && !text.contains("inf") && !text.contains("NaN"), "{text}");
    }
}

#[test]
fn the_summary_for_a_pull_request_has_the_answer_one_table_and_the_claims() {
    let shelf = Shelf::of([on("main", duel(30.0, 10.0)), on("branch", duel(30.0, 20.0))]);
    shelf.compare(&["--summary", "summary.md"]);
    let summary = shelf.read("summary.md");
    assert!(summary.starts_with("### scan: main vs branch\n\n**1 conclusion changed.**"), "{summary}");
    assert_says(&summary, "| Throughput (GiB/s) | #1 main | #2 branch |");
    assert_says(&summary, "| b is twice as fast | **changed** |");
}
