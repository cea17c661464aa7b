//! The terminal, the report, its post and the CSV.

use crate::scripted::{AWKWARD, SCAN, Script, amend, assert_says, awkward, scan, scan_times, script, tree};
use crate::shelf::*;
use labrun::report::text;
use pulldown_cmark::{Event, Options, Parser};
use std::fs;

/// On `xfs`, a warm mmap loses its lead.
fn two_file_systems() -> Shelf {
    let mut xfs = script(SCAN).timed(|scenario, case| match (scenario.id.contains("warm"), case.arm.as_str()) {
        (true, "mmap") => 25.0,
        _ => scan_times(scenario, case) * 1.1,
    });
    xfs.header.host.storage.file_system = "xfs".into();
    let mut runs = [scan(), xfs];
    runs.iter_mut().for_each(|run| amend(run, 0, |measured| measured.minor_faults = 20));
    Shelf::of(runs)
}

fn many(runs: usize, hosts: usize) -> Shelf {
    let run =
        |run: usize| on(&format!("node{}", run % hosts), duel(30.0 + run as f64, if run == 7 { 90.0 } else { 10.0 }));
    Shelf::of((0..runs).map(run))
}

#[test]
fn two_runs_read_as_they_should() {
    let shelf = two_file_systems();
    insta::assert_snapshot!("terminal", shelf.compare(&["--to", "out"]));
    insta::assert_snapshot!("report", shelf.read("out/report.md"));
    assert_eq!(shelf.read("out/comparison.json"), shelf.compare(&["--json"]));
}

#[test]
fn fifty_runs_stay_readable_and_the_odd_one_is_named() {
    for hosts in [1, 2, 10, 50] {
        let shelf = many(50, hosts);
        let text = shelf.compare(&["--to", "out"]);
        assert_says(&text, "holds in #1–#7, #9–#50 (49 runs) at");
        assert_says(&text, "refuted in #8");
        assert!(text.lines().count() < 120, "{text}");
        let report = shelf.read("out/report.md");
        let widest = report.lines().map(|line| line.matches(" | ").count()).max();
        assert!(widest <= Some(6), "{report}");
        assert!(hosts < 50 || report.contains("| #8 node7 | 0.412×"), "{report}");
    }
}

#[test]
fn a_clone_is_marked_and_gets_no_throughput() {
    let mut cloning = duel(30.0, 0.1);
    amend(&mut cloning, 1, |measured| measured.cloned = true);
    let text = squeezed(&Shelf::of([duel(30.0, 10.0), cloning]).compare(&[]));
    assert_says(&text, "Median time (ms)");
    assert_says(&text, "0.100 ×0.0100 (clone)");
    let claim = text.lines().find(|line| line.contains("holds in")).unwrap();
    assert!(claim.ends_with("(b made a clone)"), "{claim}");
}

#[test]
fn the_first_runs_language_is_spoken_unless_another_is_asked_for() {
    let korean =
        |a| script(&format!("language = 'ko'\n{DUEL}")).timed(|_, case| if case.arm == "a" { a } else { 10.0 });
    let shelf = Shelf::of([on("가", korean(30.0)), on("나", korean(5.0))]);
    assert_says(&shelf.compare(&["--to", "out"]), "결론 2개가 바뀌었습니다.");
    assert_says(&shelf.read("out/report.md"), "## 무엇이 다른가");
    assert_says(&shelf.read("out/charts/speedups-1.svg"), "a 대비 속도");
    assert_says(&shelf.compare(&["--language", "en"]), "2 conclusions changed.");
    assert_says(&shelf.labrun(&["compare", "evidence/scan", "--language", "xx"], 2).stderr, "no language `xx`");
    fs::create_dir_all(shelf.path("own/lang")).unwrap();
    fs::write(shelf.path("own/lang/de.toml"), "between.heading.differences = 'Unterschiede'").unwrap();
    assert_says(&shelf.compare(&["--language", "de", "--templates", "own"]), "Unterschiede");
}

#[test]
fn users_text_stays_text_in_the_terminal_the_report_and_the_charts() {
    for runs in [2, 6] {
        let shelf = Shelf::of((0..runs).map(|run| {
            let mut record = on(&format!("{run}{AWKWARD}"), awkward());
            amend(&mut record, 1, |measured| measured.elapsed_ns.0 *= 1 + run * 9);
            record
        }));
        assert!(!shelf.compare(&["--to", "out"]).contains('\u{1b}'));
        let (report, mut read) = (shelf.read("out/report.md"), String::new());
        for event in Parser::new_ext(&report, Options::ENABLE_TABLES) {
            match event {
                Event::Text(text) | Event::Code(text) => read += &text,
                Event::Html(html) | Event::InlineHtml(html) => panic!("{html} is live in:\n{report}"),
                _ => read.push('\n'),
            }
        }
        assert!(!report.contains("{{") && !report.contains("{%") && !read.contains("&#"), "{report}");
        assert_says(&read, &format!("\n{}\n", text::line(AWKWARD)));
        for svg in tree(&shelf.path("out/charts")).values() {
            resvg::usvg::Tree::from_data(svg, &Default::default(), &Default::default()).unwrap();
            assert!(!String::from_utf8_lossy(svg).contains("<script"));
        }
    }
}

#[test]
fn the_csv_has_the_samples_behind_the_medians_with_text_as_text() {
    let lab = "[fixtures]\ndata = { size = '1MiB' }\n[arms]\n\
               '=1+1' = { chunk = ['4KiB', '8KiB'] }\n007 = { method = 'mmap' }\n'a,\"b\"' = { method = 'read-all' }";
    let mut record = Script { rounds: 5, ..script(lab) }.timed(|_, _| 10.0);
    crate::scripted::extra(&mut record, 0, labrun::model::Kind::Warmup, |_| {});
    let shelf = Shelf::of([record.clone(), record]);
    let table = shelf.compare(&["--csv"]);
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 2 * 4 * 5);
    assert_eq!([0, 10, 15].map(|row| &rows[row]["arm"]), ["'=1+1", "007", "a,\"b\""]);
    assert_says(&table, ",\"007\",");
    assert_eq!([0, 5, 10].map(|row| &rows[row]["param_chunk"]), ["4096", "8192", ""]);
    let median = labrun::stats::median(rows[..5].iter().map(|row| row["elapsed_ns"].parse::<f64>().unwrap() / 1e9));
    assert_eq!(median, shelf.json()["scenarios"][0]["cases"][0]["runs"][0]["seconds"]["p50"].as_f64());
}

#[test]
fn a_comparison_is_published_from_its_records_and_not_from_its_derived_files() {
    let shelf = two_file_systems();
    shelf.compare(&["--to", "out"]);
    fs::write(shelf.path("out/report.md"), "edited by hand").unwrap();
    for format in ["hugo", "jekyll", "markdown", "html"] {
        let page = shelf.labrun(&["publish", "out", "--format", format, "--to", format], 0).stdout;
        let page = shelf.read(page.trim_start_matches("→ ").trim_end());
        assert_says(&page, "mmap vs read: ext4 vs xfs");
        assert_says(&page, "3 conclusions changed.");
    }
    let files = tree(&shelf.path("hugo"));
    assert!(files.keys().any(|name| name.ends_with("speedups-1.svg")), "{:?}", files.keys());
    let archive = &files["scan-ext4-vs-xfs/scan-ext4-vs-xfs.tar"];
    tar::Archive::new(&archive[..]).unpack(shelf.path("unpacked")).unwrap();
    let again = shelf.labrun(&["compare", "unpacked/scan-ext4-vs-xfs", "--json"], 0).stdout;
    assert_eq!(again, shelf.read("out/comparison.json"));
}

#[test]
fn a_home_path_in_any_runs_lab_stops_publishing() {
    let shelf = Shelf::of([duel(30.0, 10.0), script(&format!("# from /home/ada/x\n{DUEL}")).timed(|_, _| 10.0)]);
    shelf.compare(&["--to", "out"]);
    let refusal = shelf.labrun(&["publish", "out", "--format", "html", "--to", "site"], 2).stderr;
    assert_says(&refusal, "lab/scan.toml:1 holds a path in a home directory");
}

#[test]
fn the_figures_behind_a_verdict_are_not_averaged_over_setups() {
    for hosts in [1, 2] {
        let text = many(6, hosts).compare(&[]);
        let line = text.lines().find(|line| line.contains("holds in #1–#6 (6 runs) at")).unwrap();
        assert_eq!(line.contains("×–"), hosts > 1, "{line}");
    }
}
