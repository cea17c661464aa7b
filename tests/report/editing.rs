//! The words of a post, and changing them without measuring again.

use crate::publish::{Press, stderr};
use crate::scripted::*;
use labrun::lab::{Lab, Machine, Overrides};
use std::fs;

const WORDS: &str = "lead = { cache = 'cold' }\nintro = 'intro.md'\nhide = ['machine', 'Run it again', 'checks']\n\
                     baseline = 'mmap'\nfront_matter = { draft = true, series = ['I/O'], title = 'Mine' }\n";

fn refusal(lab: &str) -> String {
    let parsed = Lab::parse("scan.toml".as_ref(), lab, &Overrides::default(), Machine::from(&host()));
    format!("{:#}", parsed.unwrap_err())
}

#[test]
fn publish_takes_labels_a_lead_an_intro_front_matter_and_a_baseline_from_an_edited_lab() {
    let press = Press::new(&scan());
    let lab = press.root.path().join("scan.toml");
    let labelled = SCAN.replace("chunked = { ", "chunked = { label = 'read() in {chunk} pieces', ");
    fs::write(&lab, format!("{WORDS}{labelled}")).unwrap();
    fs::write(lab.with_file_name("intro.md"), "Cold, it takes {{ case('mmap').time }}.").unwrap();
    press.publish("hugo", &["--lab", lab.to_str().unwrap()]).success();
    let page = press.page("scan/index.md");
    let head = ["title: \"Mine\"", "draft: true", "series: [\"I/O\"]", "**64 MiB, cold cache: "];
    let places = head.into_iter().chain(["Cold, it takes 30.", "![", "`read() in 4 KiB pieces` |"]);
    let places: Vec<usize> = places.map(|part| page.find(part).unwrap_or_else(|| panic!("{part}: {page}"))).collect();
    assert!(places.is_sorted(), "{page}");
    assert!(page.lines().any(|line| line.starts_with("| `mmap` |") && line.ends_with("| baseline |")), "{page}");
    assert!(["## The machine", "## Run it again", "## What was checked"].iter().all(|part| !page.contains(part)));
    assert_says(&String::from_utf8(press.run.read("report.md").unwrap()).unwrap(), "Cold, it takes 30.");
    assert_eq!(press.run.read("lab/scan.toml").unwrap(), SCAN.as_bytes());
}

#[test]
fn words_that_would_mislead_or_name_nothing_are_refused() {
    let with_label = |label: &str| SCAN.replace("mmap = { ", &format!("mmap = {{ label = '{label}', "));
    for (lab, reason) in [
        (format!("hide = 'limits'\n{SCAN}"), "`limits` cannot be hidden"),
        (format!("hide = ['Cases without a timing']\n{SCAN}"), "cannot be hidden"),
        (format!("hide = 'machin'\n{SCAN}"), "did you mean `machine`?"),
        (format!("lead = {{ cache = 'steady' }}\n{SCAN}"), "this selects nothing"),
        (format!("intro = 'gone.md'\n{SCAN}"), "cannot keep gone.md"),
        (format!("label = 'x'\n{SCAN}"), "it belongs in an arm"),
        (with_label("at {level}"), "has no parameter `level`"),
        (with_label("read-all"), "would both be called"),
    ] {
        assert_says(&refusal(&lab), reason);
    }
}

#[test]
fn a_comment_in_a_script_needs_no_new_measurement_and_other_edits_are_named() {
    let lab = "[arms]\na = { python = 'a.py:run' }\nb = { command = 'true' }";
    let record = Script { files: &[("a.py", "def run():\n    return 1\n")], ..script(lab) }.timed(|_, _| 5.0);
    let press = Press::new(&record);
    let path = press.root.path().join("scan.toml");
    let publish = |lab: &str, source: &str| {
        fs::write(&path, lab).unwrap();
        fs::write(path.with_file_name("a.py"), source).unwrap();
        press.publish("markdown", &["--lab", path.to_str().unwrap()])
    };
    let commented = "# The whole job.\n\ndef run():\n    return 1  # Always.\n";
    publish(lab, commented).success();
    assert_says(&press.page("scan.md"), "return 1  # Always.");
    assert_says(&stderr(publish(lab, "def run():\n    return 2\n").code(2)), "a.py was edited");
    assert_says(&stderr(publish(&lab.replace("b =", "c ="), commented).code(2)), "`b` is now `c`");
}

#[test]
fn the_summary_has_the_answer_one_table_and_the_claims_and_needs_no_other_file() {
    let press = Press::new(&scan());
    let file = press.root.path().join("summary.md");
    let report = || {
        let mut command = labrun();
        command.arg("report").arg(press.run.path()).arg("--summary").arg(&file);
        command
    };
    fs::write(&file, "My notes.\n").unwrap();
    report().assert().code(2);
    assert_eq!(fs::read_to_string(&file).unwrap(), "My notes.\n");
    fs::remove_file(&file).unwrap();
    report().assert().success();
    report().assert().success();
    let summary = fs::read_to_string(&file).unwrap();
    assert!(summary.starts_with("### mmap vs read\n") && !summary.contains("]("), "{summary}");
    assert_eq!(summary.matches("\n| :-- |").count(), 1);
    assert_says(&summary, "`mmap` is the fastest");
    assert_says(&summary, "- ✓ **holds**: mmap is twice as fast");
    report().env("GITHUB_STEP_SUMMARY", &file).assert().success();
    assert_eq!(fs::read_to_string(&file).unwrap(), format!("{summary}\n{summary}"));
    labrun().args(["time", "true", "--summary", "/no/such/folder/summary.md"]).assert().code(2);
}
