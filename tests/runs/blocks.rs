//! Blocks, on real files: what is set up afresh, and what the summary says of stalls.

use crate::workspace::{Workspace, samples};
use std::collections::BTreeSet;

#[test]
fn every_block_loads_the_cache_again_and_takes_turns_between_the_scenarios() {
    let space = Workspace::with_lab(
        "rounds = 32\n[fixtures]\ndata = { size = ['64KiB', '128KiB'] }\n[arms]\nread = {}\nmmap = { method = 'mmap' }",
    );
    let summary = space.labrun(&["lab.toml", "--json"]).exits(0).json();
    assert!(summary["format"] == 2 && summary["blocked"] == true);
    let lines = samples(&space.only_run());
    assert!(lines.is_sorted_by_key(|line| line["block"].as_u64().unwrap()));
    for (index, scenario) in summary["scenarios"].as_array().unwrap().iter().enumerate() {
        assert!(scenario["blocks"] == 16 && scenario["rounds"] == 32 && scenario["cases"][0]["stalled"].is_f64());
        let loading = lines.iter().filter(|line| line["scenario"] == index && line["cache"]["warming_ns"].is_u64());
        assert_eq!(BTreeSet::from_iter(loading.map(|line| line["block"].as_u64())).len(), 16);
    }
}

#[test]
fn a_fixture_that_is_cheap_beside_the_samples_is_written_again_with_the_same_bytes() {
    // Each sample waits until it is sure to have taken far longer than writing the fixture did.
    let space = Workspace::with_lab(
        "rounds = 40\nwarmup = 0\nshell = true\nanswer = 'stdout'\n[fixtures]\ndata = { size = '4KiB' }\n[arms]\n\
         look = { command = 'stat -c %y {file} >> seen; [ $(sort -u seen | wc -l) -gt 1 ] || sleep 0.2; cksum < {file}' }",
    );
    space.run().exits(0).ok("look");
    let seen = std::fs::read_to_string(space.path("seen")).unwrap();
    assert!(BTreeSet::from_iter(seen.lines()).len() > 1, "{seen}");
}

#[test]
fn the_samples_of_a_round_start_on_one_cpu_and_are_free_to_use_all() {
    let space = Workspace::with_lab(
        "rounds = 20\nanswers = 'differ'\n[fixtures]\ndata = { size = '64KiB' }\n[arms]\n\
         read = { chunk = ['4KiB', '8KiB', '16KiB'] }\n\
         look = { command = 'grep Cpus_allowed_list /proc/self/status', answer = 'stdout' }",
    );
    let ran = space.labrun(&["lab.toml", "--json"]).exits(0);
    let allowed = ran.ok("look")["answer"].as_str().unwrap().to_owned();
    assert!(
        std::fs::read_to_string("/proc/thread-self/status").unwrap().lines().any(|line| line == allowed),
        "{allowed}"
    );
    let timed = samples(&space.only_run()).into_iter().filter(|line| line["kind"] == "timed");
    let starts = timed.map(|line| (line["round"].as_u64().unwrap(), line["measured"]["start_cpu"].as_u64().unwrap()));
    assert_eq!(BTreeSet::from_iter(starts).len(), 20);
}

#[test]
fn too_few_rounds_for_a_verdict_are_said_before_the_first_sample() {
    let space = Workspace::with_lab("rounds = 5\n[arms]\na = { command = 'true' }\nb = { command = 'true' }");
    let log = space.command(&["lab.toml"]).output().unwrap().stderr;
    assert!(log.starts_with(b"rounds = 5 will give no interval and no verdict: that takes 6\n[1/1]"));
    let log = space.command(&["lab.toml", "--rounds", "6"]).output().unwrap().stderr;
    assert!(log.starts_with(b"[1/1]"));
}

#[test]
fn an_arm_that_is_usually_faster_and_slower_on_average_is_no_winner_and_fails_its_claim() {
    let space = Workspace::with_lab(
        "rounds = 30\nwarmup = 0\ntimer = 'self'\n[arms]\nsteady = { command = 'echo labrun: seconds=2e-5' }\n\
         jumpy = { command = 'sh jumpy.sh' }\n[[claims]]\nfaster = 'jumpy'\nthan = 'steady'",
    );
    space.write("jumpy.sh", "echo >> count\necho labrun: seconds=1e-$(($(wc -l < count) % 5 == 0 ? 4 : 5))\n");
    let ran = space.labrun(&["lab.toml", "--json", "--require-claims"]).exits(3);
    let jumpy = ran.ok("jumpy");
    assert!(jumpy["stalled"] == 0.2 && jumpy["speedup"]["verdict"] == "inconclusive");
    let [typical, means] = ["estimate", "means"].map(|field| jumpy["speedup"][field].as_f64().unwrap());
    assert!((typical - 2.0).abs() < 1e-6 && (means - 20.0 / 28.0).abs() < 1e-6);
    assert_eq!(ran.json()["scenarios"][0]["best"].as_array().unwrap().len(), 2);
}
