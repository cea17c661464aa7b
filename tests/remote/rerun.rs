//! `labrun rerun`.

use crate::hosts::{LAB, hashes, is_complete, json, run_of};
use crate::workspace::{Ran, Workspace};
use std::fs;

/// A new workspace with nothing but the evidence of the first one's run, as the folder `theirs`.
fn handed_over(author: &Workspace) -> Workspace {
    let reader = Workspace::new();
    reader.shell(&format!("cp -r '{}' theirs", author.only_run().display())).exits(0);
    reader
}

fn run_and_hand_over(lab: &str, files: &[(&str, &str)], flags: &[&str]) -> Workspace {
    let author = Workspace::new();
    author.write("labs/lab.toml", lab);
    files.iter().for_each(|(name, text)| author.write(name, text));
    author.labrun(&[&["labs/lab.toml"], flags].concat()).exits(0);
    handed_over(&author)
}

fn summary(space: &Workspace) -> Ran {
    space.shell(&format!("cat '{}/summary.json'", space.only_run().display()))
}

#[test]
fn the_evidence_alone_gives_the_same_experiment_and_a_comparison() {
    let lab = format!("{LAB}wide = {{ threads = 'cores' }}\nleft-out = {{ method = 'read-all' }}");
    let flags = ["--set", "seed=7", "--set", "fixtures.data.content=text", "--rounds", "3", "--only", "wide"];
    let reader = run_and_hand_over(&lab, &[], &flags);
    reader.shell("cp -r theirs before").exits(0);
    assert!(reader.labrun(&["rerun", "theirs", "--json"]).exits(0).json()["changed"].is_boolean());
    let (theirs, ours) = (reader.path("theirs"), reader.only_run());
    assert_eq!(json(ours.join("run.json"))["plan"], json(theirs.join("run.json"))["plan"]);
    assert_eq!(hashes(&ours), hashes(&theirs));
    assert_eq!(reader.shell("diff -r theirs before; ls -A").exits(0).stdout, "before\nevidence\ntheirs\n");
}

#[test]
fn commands_are_shown_and_need_consent_and_run_in_a_copy() {
    let lab = "rounds = 1\nbuild = 'echo built > made; touch $WITNESS'\n[arms]\n\
               own = { command = './say.sh {word}', params = { word = 'hi' }, env = { MOOD = 'good' }, answer = 'stdout' }";
    let author = Workspace::with_lab(lab);
    author.write("say.sh", "#!/bin/sh\necho $1 $MOOD $(cat made)");
    author.shell("chmod +x say.sh; WITNESS=seen $LABRUN lab.toml").exits(0);
    let reader = handed_over(&author);
    // What counts is the lab that would run, whatever run.json says of it.
    reader.shell("sed -i 's/echo built >/echo rebuilt >/' theirs/lab/lab.toml; chmod -x theirs/lab/say.sh").exits(0);
    let refused = reader.shell("echo y | WITNESS=$PWD/seen $LABRUN rerun theirs").exits(2).says("add --yes");
    refused
        .says("  echo rebuilt > made")
        .says("  ./say.sh {word}")
        .says("word = hi")
        .says("MOOD=good")
        .says("  say.sh");
    assert_eq!(reader.shell("ls -A").stdout, "theirs\n");
    reader.shell("WITNESS=$PWD/seen $LABRUN rerun theirs --yes").exits(0);
    assert_eq!(summary(&reader).ok("own")["answer"], "hi good rebuilt");
    assert!(reader.path("seen").exists() && !reader.path("theirs/lab/made").exists());
}

#[test]
#[ignore = "needs script, from bsdutils"]
fn on_a_terminal_only_a_yes_runs_the_commands() {
    let reader = run_and_hand_over("rounds = 1\n[arms]\nown = { command = 'true' }", &[], &[]);
    for (answer, code, runs) in [("", 2, 0), ("no", 2, 0), ("Y", 0, 1)] {
        let ran =
            reader.shell(&format!("echo {answer} | script -qec '\"$LABRUN\" rerun theirs' /dev/null")).exits(code);
        assert!(ran.stdout.contains("Run them? [y/N]") && reader.runs().len() == runs);
    }
}

#[test]
fn outside_places_must_be_given_again_and_start_at_the_current_folder() {
    let lab = "rounds = 1\n[fixtures]\nlog = { path = 'log' }\n[arms]\ncopy = { work = 'copy' }";
    let reader = run_and_hand_over(lab, &[("labs/log", "theirs")], &["--set", "arms.copy.output-dir=out"]);
    reader.write("log", "our own log");
    let rerun = |sets: &[&str]| reader.labrun(&[&["rerun", "theirs", "--yes"], sets].concat());
    rerun(&[]).exits(2).says("--set 'fixtures.log.path=log'").says("--set 'arms.copy.output-dir=out'");
    rerun(&["--set", "fixtures.log.path=log"]).exits(2).says("arms.copy.output-dir");
    assert!(reader.runs().is_empty());
    rerun(&["--set", "fixtures.log.path=log", "--set", "arms.copy.output_dir=."]).exits(0);
    assert_eq!(summary(&reader).ok("copy")["bytes"], 11);
    // Nor does the new run's record of them stand in for the next reader's word.
    reader.labrun(&["rerun", reader.only_run().to_str().unwrap()]).exits(2).says("fixtures.log.path");
}

#[test]
fn a_fixture_that_the_lab_includes_or_builds_needs_no_place() {
    let lab = "rounds = 1\ninclude = 'data'\nbuild = 'seq 5 > made'\nwork = 'count-lines'\n\
               [fixtures]\nkept = { path = './data' }\nbuilt = { path = 'made' }\n[arms]\nread = {}";
    let reader = run_and_hand_over(lab, &[("labs/data/a", "1\n2\n")], &[]);
    reader.write("made", "not this one\n");
    reader.labrun(&["rerun", "theirs", "--yes"]).exits(0);
    assert_eq!(hashes(&reader.only_run()), hashes(&reader.path("theirs")));
}

#[test]
fn sizes_relative_to_ram_are_this_hosts_under_the_same_id() {
    let reader = run_and_hand_over(&LAB.replace("'64KiB'", "['0.0001 x ram', '4KiB']"), &[], &["--rounds", "1"]);
    let mut header = json(reader.path("theirs/run.json"));
    let size = "/plan/experiment/fixtures/0/source/size";
    let here = std::mem::replace(header.pointer_mut(size).unwrap(), 123.into());
    header["host"]["ram_bytes"] = (1u64 << 44).into();
    reader.write("theirs/run.json", header.to_string());
    reader.labrun(&["rerun", "theirs"]).exits(0);
    let ours = json(reader.only_run().join("run.json"));
    assert_eq!(ours.pointer(size), Some(&here));
    assert_eq!(ours["plan"]["experiment"]["scenarios"][0]["id"], "data size=0.0001xram");
}

#[test]
#[ignore = "needs python3"]
fn notes_and_scripts_from_beyond_the_labs_folder_come_from_the_evidence() {
    let lab = "rounds = 1\nnotes = '../notes.md'\n[arms]\npy = { python = '../lib/arm.py:go' }";
    let files =
        [("notes.md", "From above."), ("lib/arm.py", "import part\ndef go(): return part.N"), ("lib/part.py", "N = 7")];
    let reader = run_and_hand_over(lab, &files, &[]);
    reader.labrun(&["rerun", "theirs", "--yes"]).exits(0);
    assert_eq!(summary(&reader).ok("py")["answer"], "7");
    assert!(fs::read_to_string(reader.only_run().join("report.md")).unwrap().contains("From above."));
}

#[test]
#[ignore = "needs python3"]
fn scripts_of_one_name_in_two_folders_stay_two_scripts() {
    let lab = "rounds = 1\nanswers = 'differ'\n[arms]\nold = { python = '../old/a.py:go' }\nnew = { python = '../new/a.py:go' }";
    let reader = run_and_hand_over(lab, &[("old/a.py", "def go(): return 1"), ("new/a.py", "def go(): return 2")], &[]);
    reader.labrun(&["rerun", "theirs", "--yes"]).exits(0);
    assert_eq!(["old", "new"].map(|arm| summary(&reader).ok(arm)["answer"].clone()), ["1", "2"]);
    reader.shell("mkdir -p labs/outside; echo 1 > a; echo 2 > labs/outside/a").exits(0);
    reader.write("labs/lab.toml", format!("include = ['../a', 'outside']\n{LAB}"));
    reader.labrun(&["check", "labs/lab.toml"]).exits(2).says("would both be kept as outside/a");
}

#[test]
fn claims_that_were_edited_after_the_run_are_the_ones_checked_again() {
    let author = Workspace::with_lab(LAB);
    author.labrun(&["lab.toml"]).exits(0);
    author.write("edited.toml", format!("{LAB}[[claims]]\ntext = 'second thoughts'\nfaster = 'mmap'\nthan = 'read'"));
    author.labrun(&["report", author.only_run().to_str().unwrap(), "--lab", "edited.toml"]).exits(0);
    let reader = handed_over(&author);
    reader.labrun(&["rerun", "theirs", "--require-claims"]).exits(3);
    assert_eq!(summary(&reader).json()["claims"][0]["text"], "second thoughts");
}

#[test]
fn from_inside_a_run_the_new_one_goes_beside_it_and_other_hosts_can_take_it() {
    let space = Workspace::with_lab(LAB);
    space.labrun(&["lab.toml", "--host-label", "first"]).exits(0);
    let ran = space.shell("cd evidence/lab/*-first; $LABRUN rerun . --via env --host-label second; ls -A").exits(0);
    assert!(is_complete(&run_of(&space, "second")) && ran.stdout.contains("comparisons/"));
    assert!(!ran.stdout.lines().any(|line| line == "evidence" || line == ".labrun"), "{}", ran.stdout);
}

#[test]
#[ignore = "needs QEMU, busybox and .ci/guest"]
fn a_rerun_on_linux_6_1_has_the_same_fixtures_and_is_compared_with_this_hosts_run() {
    let space = Workspace::with_lab(&LAB.replace("'64KiB'", "'300kB', content = ['random', 'csv']"));
    space.labrun(&["lab.toml", "--host-label", "host"]).exits(0);
    // The guest has only busybox, so this also sends labrun through another sh, and past a noexec /tmp.
    space.write("script", "mount -t tmpfs -o noexec none /tmp\nlabrun rerun evidence/lab/*-host --via env --host-label guest --evidence theirs");
    let project = env!("CARGO_MANIFEST_DIR");
    space.shell(&format!("'{project}/tests/runs/guest.sh' $LABRUN '{project}/target/guest/vmlinuz' . 512M")).exits(0);
    space.shell("cp -r after/theirs/lab/*-guest evidence/lab").exits(0);
    let [host, guest] = ["host", "guest"].map(|label| run_of(&space, label));
    let kernel = json(guest.join("run.json"))["host"]["kernel"].as_str().unwrap().to_owned();
    assert!(kernel.starts_with("6.1.") && is_complete(&guest), "{kernel}");
    assert_eq!(hashes(&guest), hashes(&host));
    let compared = space.labrun(&["compare", "evidence/lab"]).exits(0);
    assert!(compared.stdout.contains(&kernel), "{}", compared.stdout);
}
