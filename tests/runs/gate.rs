//! Ways in which a gate on two builds could pass, or wait, for the wrong reason.

use crate::workspace::Workspace;
use std::time::Instant;

#[test]
fn a_limit_or_a_key_that_could_mean_something_else_is_refused() {
    let check = |claim: &str| {
        let arms = "timer = 'self'\n[arms]\nold = { command = 'true' }\nnew = { command = 'true' }";
        let metrics = "[metrics]\nfreed = { unit = 'MiB' }\nheap = { unit = 'bytes' }";
        Workspace::with_lab(&format!("{arms}\n{metrics}\n[[claims]]\n{claim}")).labrun(&["check", "lab.toml"])
    };
    check("measure = 'freed'\ncase = 'new'\nabove = 500").exits(2).says("`freed` is a size");
    check("measure = 'freed'\ncase = 'new'\nabove = '500MiB'").exits(0);
    check("measure = 'heap'\ncase = 'new'\nbelow = 500").exits(0);
    check("slower = 'new'\nthan = 'old'").exits(2).says("name the other side as `faster`");
}

#[test]
fn a_listed_status_is_doubted_where_only_one_build_gives_it() {
    let warns = |old: &str| {
        let arms = format!("[arms]\nold = {{ command = '{old}' }}\nnew = {{ command = 'false' }}");
        let ran = Workspace::with_lab(&format!("rounds = 2\nexit_codes = [0, 1]\n{arms}")).labrun(&["lab.toml"]);
        ran.exits(0).stdout.contains("exited with an error status")
    };
    assert_eq!([warns("true"), warns("false")], [true, false]);
}

#[test]
fn a_command_that_never_gets_its_cue_is_not_waited_for() {
    let arms = "[arms]\ncat = { command = 'head -c {n} {file}', params = { n = [1, 2, 3, 4, 5, 6, 7, 8] } }";
    let space = Workspace::with_lab(&format!("cache = 'cold'\n[fixtures]\ndata = {{ size = '4KiB' }}\n{arms}"));
    let memory = tempfile::tempdir_in("/dev/shm").unwrap();
    let started = Instant::now();
    let ran = space.labrun(&["lab.toml", "--json", "--scratch", memory.path().to_str().unwrap()]).exits(1);
    ran.ended("cat n=8", "unsupported", "cannot be made cold");
    // Each of the eight would otherwise use up its five seconds of grace.
    assert!(started.elapsed().as_secs() < 35);
}

#[test]
fn a_summary_or_an_export_that_cannot_be_written_is_refused_before_the_run() {
    let space = Workspace::with_lab("[arms]\nmark = { command = 'touch ran' }");
    space.labrun(&["lab.toml", "--summary", "/proc/summary.md"]).exits(2).says("cannot be written");
    space.labrun(&["time", "touch ran", "--export-csv", "/proc/times.csv"]).exits(2).says("cannot export to");
    space.labrun(&["missing.toml", "--summary", "summary.md"]).exits(2);
    assert!(!space.path("ran").exists() && !space.path("summary.md").exists());
}

#[test]
fn a_link_is_no_small_output_and_what_is_about_speed_says_so() {
    let space = Workspace::with_lab(
        "rounds = 6\nmeasure = 'output'\n[arms]\nold = { command = 'cp lab.toml {out}' }\n\
         new = { command = 'ln -s /bin/sh {out}' }\n\
         [[claims]]\nlower = 'new'\nthan = 'old'\n[[claims]]\nsame = ['new', 'old']",
    );
    let summary = space.labrun(&["lab.toml", "--json"]).exits(0).json();
    assert_eq!(summary["claims"][0]["verdict"], "inconclusive");
    assert_eq!(summary["claims"][1]["text"], "speed: new ≈ old (±3%)");
    let report = std::fs::read_to_string(space.only_run().join("report.md")).unwrap();
    assert!(report.contains("time stalled.") || report.contains("ratios of time leave them out"), "{report}");
}

#[test]
fn an_export_never_gives_the_memory_of_one_stage_for_that_of_the_pipe() {
    // Each `dd` keeps its full buffer while it waits for the pipe.
    let stage = "dd if=/dev/zero bs=32M count=1";
    let command = format!("{{ {stage} & {stage}; wait; }} | {{ sleep 0.5; wc -c; }}");
    let peak = |show: &str| {
        let ran = Workspace::new().labrun(&["time", "-r", "1", "-S", &command, "--export-json", "-", "--set", show]);
        ran.exits(0).json()["results"][0]["summary"]["memory_peak_resident"]["median"].as_f64()
    };
    assert_eq!(peak("show=cpu"), None);
    assert!(peak("show=memory") > Some(60e6));
}

#[test]
fn sizes_that_round_to_their_bound_are_given_in_bytes() {
    let space = Workspace::with_lab(
        "rounds = 6\nmeasure = 'output'\n[arms]\nold = { command = 'truncate -s 100000 {out}' }\n\
         new = { command = 'truncate -s 100200 {out}' }\n\
         [[claims]]\nlower = 'new'\nthan = 'old'\nby = 0.999\n\
         [[claims]]\ncase = 'new'\nbelow = 100199\n[[claims]]\ncase = 'new'\nbelow = 50000",
    );
    let said = space.labrun(&["lab.toml", "--require-claims"]).exits(3).stdout;
    assert!(said.contains("100,200 against 100,000") && said.contains("100,200 against 100,199"), "{said}");
    assert!(!said.contains("against 50,000"), "{said}");
}
