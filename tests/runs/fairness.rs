//! Comparisons that would mislead: the arm loses its timing, or the ratio is never quoted without the reason.

use crate::workspace::Workspace;
use std::fs;

const TEXT: &str = "[fixtures]\ndata = { size = '1MiB', content = 'text' }\n[arms]\n";

/// What the index, which quotes only the answer, says after a run of `lab`.
fn answer(lab: &str) -> String {
    let space = Workspace::with_lab(lab);
    space.labrun(&["lab.toml", "--rounds", "8"]).exits(0);
    fs::read_to_string(space.path("evidence/README.md")).unwrap()
}

#[track_caller]
fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

#[test]
fn a_ratio_between_unlike_jobs_says_how_they_differ() {
    let part = answer(&format!("{TEXT}all = {{}}\npart = {{ length = '4KiB' }}"));
    assert!(part.contains("for 4 KiB against 1 MiB") || part.contains("for 1 MiB against 4 KiB"), "{part}");
    let copies =
        answer(&format!("work = 'copy'\nsync = 'end'\n{TEXT}loop = {{}}\ncp = {{ command = 'cp {{file}} {{out}}' }}"));
    assert_says(&copies, "the lab's `sync` did not apply to `cp`; the time of `cp` includes its start-up");
    let fair = answer(&format!("chunk = '64KiB'\n{TEXT}read = {{}}\nmmap = {{ method = 'mmap' }}"));
    assert!(!fair.contains(';'), "{fair}");
}

#[test]
fn a_case_is_marked_only_in_the_scenarios_whose_setting_it_lacks() {
    let space =
        Workspace::with_lab(&format!("threads = [1, 2]\n{TEXT}read = {{}}\nwc = {{ command = 'wc -l {{file}}' }}"));
    let without: Vec<String> = space.run().exits(0).cases().iter().map(|case| case["without"].to_string()).collect();
    assert_eq!(without, ["[]", "[]", "[]", r#"["threads"]"#]);
    let report = fs::read_to_string(space.only_run().join("report.md")).unwrap();
    assert_says(&report, "`wc` (without threads)");
}

#[test]
fn no_claim_holds_on_an_arm_that_owes_an_answer() {
    let space = Workspace::with_lab(&format!(
        "work = 'count-lines'\ntimer = 'self'\nrounds = 8\nshell = true\n{TEXT}\
         old = {{ command = 'echo labrun: seconds=1e-5 answer=$(wc -l < {{file}})' }}\n\
         new = {{ command = 'echo labrun: seconds=1e-6' }}\n[[claims]]\nfaster = 'new'\nthan = 'old'"
    ));
    let ran = space.labrun(&["lab.toml", "--require-claims"]).exits(3);
    assert_says(&ran.stdout, "new is 10.0× as fast as old (interval 10.0 to 10.0; nothing checked the work of new)");
    let honest = "arms.new.command=echo labrun: seconds=1e-6 answer=$(wc -l < {file})";
    space.labrun(&["lab.toml", "--require-claims", "--set", honest]).exits(0);
}

#[test]
fn an_arm_has_one_vote_however_many_cases_it_has() {
    let space = Workspace::with_lab(
        "answer = 'first-word'\n[arms]\na = { command = 'echo 5' }\nb = { command = 'echo 5 too' }\n\
         mine = { command = 'echo 6 {n}', params = { n = [1, 2, 3] } }",
    );
    let ran = space.run().exits(1);
    ran.ended("mine n=1", "wrong-answer", "most arms `5`");
    assert_eq!(ran.ok("a")["check"], "agreement");
    let tie = space.labrun(&["lab.toml", "--json", "--rounds", "2", "--only", "mine"]).exits(1);
    tie.ended("a", "wrong-answer", "another arm `6`");
}

#[test]
fn printing_nothing_proves_no_work() {
    let space = Workspace::with_lab(&format!(
        "answer = 'stdout'\n{TEXT}cp = {{ command = 'cp {{file}} {{out}}' }}\ntouch = {{ command = 'touch {{out}}' }}"
    ));
    let touch = space.run().exits(0).ok("touch");
    assert!(touch["check"] == "unchecked" && touch["bytes_per_second"].is_null(), "{touch}");
    let ran = space.labrun(&["lab.toml", "--json", "--rounds", "2", "--set", "arms.cp.command=echo 5"]).exits(1);
    ran.ended("touch", "wrong-answer", "it answered nothing");
}

#[test]
fn a_cold_command_that_reads_nothing_has_no_timing_and_agreeing_with_it_earns_no_throughput() {
    let space = Workspace::with_lab(&format!(
        "answer = 'first-word'\ncache = 'cold'\n{TEXT}stat = {{ command = 'stat -c %s {{file}}' }}\n\
         cat = {{ command = 'cat {{file}} | wc -c', shell = true }}"
    ));
    let ran = space.run();
    ran.ended("stat", "unsupported", "it read nothing of its fixture");
    assert!(ran.ok("cat")["bytes_per_second"].is_null());
}

#[test]
fn links_in_a_tree_and_threads_beyond_the_given_cpus_are_caveats() {
    let space = Workspace::with_lab(
        "[fixtures]\ntree = { path = 'tree' }\n[arms]\ngrep = { command = 'grep -R x {file}' }\nread = { threads = 2, cpus = '0' }",
    );
    space.shell("mkdir tree; echo x > tree/a; echo x > far; ln -s ../far tree/b").exits(0);
    let caveats = space.run().exits(0).json()["caveats"].to_string();
    assert_says(&caveats, r#""kind":"links""#);
    assert_says(&caveats, r#""kind":"more-threads-than-cores""#);
}
