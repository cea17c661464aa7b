//! The commands around `run`.

use crate::workspace::{Ran, Workspace};
use std::fs;

#[test]
fn a_new_lab_runs_at_once_and_is_never_overwritten() {
    let space = Workspace::new();
    space.labrun(&["new", "labs/mine"]).exits(0);
    let ran = space.labrun(&["labs/mine.toml", "--rounds", "2", "--set", "fixtures.data.size=100k"]).exits(0);
    assert!(ran.stdout.contains("report.md") && !ran.stdout.contains('\u{1b}'));
    space.labrun(&["new", "labs/mine.toml"]).exits(2).says("already there");
}

#[test]
fn every_shipped_lab_can_be_copied_and_is_valid_with_notes_and_claims_within_4_gib() {
    let space = Workspace::new();
    assert_eq!(labrun::lab::shipped::names().len(), 22);
    for name in labrun::lab::shipped::names() {
        space.labrun(&["new", &format!("my-{name}"), "--from", name]).exits(0);
        let plan = space.labrun(&["check", &format!("my-{name}.toml"), "--json"]).exits(0).json();
        assert!(
            plan["words"]["notes"] == format!("my-{name}.md")
                && plan["words"]["question"].is_string()
                && plan["claims"][0].is_object(),
            "{name}"
        );
        let bytes = |fixture: &serde_json::Value| {
            fixture["source"]["size"].as_u64().unwrap_or(0) * fixture["source"]["files"].as_u64().unwrap_or(1)
        };
        assert!(plan["experiment"]["fixtures"].as_array().unwrap().iter().map(bytes).sum::<u64>() <= 4 << 30);
    }
}

#[test]
fn check_prints_the_plan_and_the_disk_and_runs_nothing() {
    let space = Workspace::with_lab(
        "build = 'touch made'\nwork = 'copy'\n[fixtures]\nd = { size = ['1MiB', '3MiB'] }\n[arms]\na = { chunk = ['4k', '8k'] }",
    );
    let text = space.labrun(&["check", "lab.toml"]).exits(0).stdout;
    assert!(
        ["2 scenarios, 4 cases", "disk: 7 MiB", "runs: touch made", "a chunk=8KiB"]
            .iter()
            .all(|words| text.contains(words)),
        "{text}"
    );
    assert_eq!(fs::read_dir(space.path("")).unwrap().count(), 1);
}

#[test]
fn time_needs_no_lab_and_leaves_one_that_runs_again() {
    let space = Workspace::new();
    space.write("a file", "x\ny\n");
    let ran = space
        .labrun(&[
            "time",
            "wc -l {file}",
            "grep -c '' {file}",
            "wc -l {file}",
            "--file",
            "a file",
            "--answer",
            "first-word",
            "--rounds",
            "2",
            "--json",
        ])
        .exits(0);
    assert_eq!([&ran.ok("grep -c '' {file}")["answer"], &ran.ok("wc -l {file} (3)")["answer"]], ["2", "2"]);
    space.shell("cp evidence/time-*/*/lab/time-*.toml lab.toml").exits(0);
    assert_eq!(space.run().exits(0).cases().len(), 3);
    space.labrun(&["time", "ls | wc"]).exits(2).says("--shell");
}

#[test]
fn fixtures_have_the_same_bytes_in_every_version_and_replace_nothing() {
    let space = Workspace::with_lab(
        "[fixtures]\nd = { size = '2100kB', content = ['random', 'text', 'csv', 'zeros', 'f64'] }\ntree = { size = 10, files = 3 }\n[arms]\na = {}",
    );
    insta::assert_snapshot!(space.labrun(&["fixtures", "lab.toml", "out"]).exits(0).stdout);
    assert_eq!(fs::read_dir(space.path("out")).unwrap().count(), 6);
    space.labrun(&["fixtures", "lab.toml", "out"]).exits(1).says("already there");
}

#[test]
fn kept_fixtures_are_reused_only_while_their_hash_holds() {
    use std::os::unix::fs::MetadataExt;
    let space = Workspace::with_lab("rounds = 1\n[fixtures]\nd = { size = 5000 }\n[arms]\na = {}");
    let run = || space.labrun(&["lab.toml", "--keep", "--json"]).exits(0).ok("a")["answer"].clone();
    let answer = run();
    let kept = space.path(space.shell("find .labrun -name '*.bin'").stdout.trim());
    let written = || kept.metadata().map(|found| (found.mtime(), found.mtime_nsec())).unwrap();
    let first = written();
    assert_eq!((run(), written()), (answer.clone(), first));
    fs::write(&kept, [0; 5000]).unwrap();
    assert_eq!(run(), answer);
}

#[test]
fn labrun_describes_itself_to_shells_man_and_editors() {
    let space = Workspace::new();
    assert!(space.labrun(&["completions", "bash"]).exits(0).stdout.contains("--require-claims"));
    assert!(space.labrun(&["man"]).exits(0).stdout.contains("LABRUN RESUME"));
    assert!(space.labrun(&["schema"]).exits(0).json()["properties"]["method"].to_string().contains("copy-file-range"));
    space.labrun(&["chekc", "lab.toml"]).exits(2).says("check");
}

#[test]
#[ignore = "needs python3 with jsonschema"]
fn the_schema_accepts_every_shipped_lab_and_rejects_a_wrong_key() {
    let space = Workspace::with_lab("[arms]\na = { chunk_size = 1 }");
    space.write("schema.json", space.labrun(&["schema"]).stdout);
    let validate = "import json, jsonschema, sys, tomllib\nfor lab in sys.argv[1:]: jsonschema.validate(tomllib.load(open(lab, 'rb')), json.load(open('schema.json')))";
    space.shell(&format!("/usr/bin/python3 -c \"{validate}\" '{}'/labs/*.toml", env!("CARGO_MANIFEST_DIR"))).exits(0);
    space.shell(&format!("/usr/bin/python3 -c \"{validate}\" lab.toml")).exits(1).says("chunk_size");
}

#[test]
fn host_reports_the_running_kernel_and_leaves_nothing_behind() {
    let space = Workspace::new();
    let host = space.labrun(&["host", "--json"]).exits(0).json();
    assert_eq!(host["kernel"], space.shell("uname -r").stdout.trim());
    assert_eq!(fs::read_dir(space.path("")).unwrap().count(), 0);
    assert!(
        Ran::from(space.command(&["host", "--scratch", "/dev/shm"]).output().unwrap()).stdout.contains("✗ cold cache")
    );
}

#[test]
fn other_commands_to_time_are_another_lab_and_a_file_at_home_can_be_published() {
    let space = Workspace::new();
    space.write("home/data", "data");
    let time = |command: &str| format!("$LABRUN time '{command} {{file}}' --file \"$HOME/data\" --rounds 1");
    let publish = "for lab in evidence/time-wc-*; do $LABRUN publish $lab --format markdown --to posts; done";
    space.shell(&format!("export HOME=$PWD/home; {}; {}; {publish}", time("wc -l"), time("wc -c"))).exits(0);
    assert_eq!(space.shell("ls posts/*.md | wc -l").stdout.trim(), "2");
}

#[test]
fn labs_and_runs_can_be_named_as_people_name_them() {
    let space = Workspace::with_lab("rounds = 1\n[arms]\nown = { command = 'true' }");
    space.labrun(&["lab"]).exits(0);
    space.labrun(&["publish", "evidence/lab", "--format", "html", "--to", "post.html"]).exits(0);
    assert!(space.path("post.html").is_file());
    space.labrun(&["lab"]).exits(0);
    space.labrun(&["report", "lab"]).exits(0).says("the latest of 2 runs: evidence/lab/2");
    space.shell("set -- evidence/lab/*/report.md; $LABRUN report $1; $LABRUN compare $1 $2").exits(0);
    space.labrun(&["lab", "--set", "arms.own.command=false"]).exits(1);
    space.labrun(&["compare", "evidence/lab", "--require-unchanged"]).exits(1);
}
