//! Storage workloads: targets, syncs, durations, rates, patterns, mixed load and metadata.

use crate::arms::run_once;
use crate::workspace::{Workspace, samples};
use serde_json::{Value, json};

pub const METADATA: &str = "
[fixtures]
tree = { size = [0, 5000], files = 9 }
[arms]
once   = { work = ['create', 'stat', 'list', 'unlink', 'replace'], threads = 2 }
synced = { work = ['create', 'unlink', 'replace'], sync = 'end', pattern = 'random' }
round  = { work = ['stat', 'list', 'replace'], duration = '5ms', pattern = 'zipf' }";

/// Writes and mixed load that come back to the same chunks, by each of `methods`.
pub fn overwrites(methods: &str, direct: bool) -> String {
    let (chunk, threads) = (if direct { 8192 } else { 5000 }, "threads = 3");
    format!(
        "method = {methods}\ndirect = {direct}\nchunk = {chunk}\n[fixtures]\ndata = {{ size = 200001 }}\n[arms]\n\
        round = {{ work = 'write', duration = '10ms', target = ['new', 'reserved', 'written'], {threads} }}\n\
        some  = {{ work = 'write', pattern = ['random', 'zipf'], reads = [7, 150], target = ['new', 'written'] }}\n\
        mixed = {{ work = 'mixed', pattern = ['uniform', 'zipf'], reads = 400, read_share = '50%', threads = [1, 3] }}\n\
        part  = {{ work = 'mixed', duration = '10ms', offset = '8KiB', length = 50001, sync = 16 }}"
    )
}

/// Runs a lab, and gives what its timed samples measured.
fn timed(lab: &str) -> Vec<Value> {
    let space = Workspace::with_lab(lab);
    crate::arms::assert_all_right(space.labrun(&["lab.toml", "--json"]));
    samples(&space.only_run())
        .into_iter()
        .filter(|sample| sample["kind"] == "timed" && sample["status"] == "ok")
        .collect()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn sum(list: &Value) -> f64 {
    list.as_array().unwrap().iter().map(number).filter(|count| *count > 0.0).sum()
}

#[test]
fn overwrites_and_mixed_load_read_back() {
    let ran = run_once(&overwrites("['write', 'mmap']", false));
    assert!(ran.cases().iter().all(|case| case["check"] == "read-back"));
}

#[test]
#[ignore = "needs io_uring, native AIO and direct I/O"]
fn so_do_they_with_requests_in_flight_that_meet_on_one_chunk() {
    run_once(&overwrites("['io-uring', 'aio']", false));
    run_once(&overwrites("['write', 'io-uring', 'aio']", true));
}

#[test]
fn every_metadata_work_is_checked_and_counts_its_files() {
    for sample in timed(&format!("rounds = 1\nwarmup = 0\n{METADATA}")) {
        assert!(["read-back", "reference"].contains(&sample["check"].as_str().unwrap()), "{sample}");
        // A listing also meets the one folder.
        let (case, measured) = (sample["case"].as_u64().unwrap(), &sample["measured"]);
        assert!(case >= 8 || measured["operations"] == 9 + u64::from(case == 2), "{sample}");
        assert_eq!(measured["bytes"].is_null(), ![0, 4, 5, 7, 10].contains(&case), "{sample}");
    }
}

#[test]
fn no_work_writes_to_the_users_file_or_tree() {
    let space = Workspace::new();
    space.write("mine", vec![b'x'; 50_000]);
    space.write("tree/inner/a", "one");
    space.write("tree/b", "two");
    space.write(
        "lab.toml",
        "chunk = '4KiB'\n[fixtures]\nfile = { path = 'mine' }\ntree = { path = 'tree' }\n\
        [arms]\na = { work = ['mixed', 'write', 'create', 'unlink', 'replace'] }",
    );
    let ran = space.run();
    let statuses: Vec<_> = ran.cases().iter().map(|case| case["status"] == "ok").collect();
    assert_eq!(statuses, [true, true, false, false, false, false, true, true, true, true], "{}", ran.stdout);
    ran.ended("a work=create", "unsupported", "needs a tree");
    let read = |name| std::fs::read(space.path(name)).unwrap();
    assert!(read("mine") == [b'x'; 50_000] && read("tree/inner/a") == b"one" && read("tree/b") == b"two");
}

#[test]
fn reads_makes_as_many_as_it_says_at_new_offsets_each_round_and_the_same_for_all_cases() {
    let timed = timed(
        "rounds = 3\nchunk = 512\npattern = ['random', 'uniform', 'zipf']\nreads = [10, 1000]\n\
        [fixtures]\ndata = { size = '32KiB' }\n[arms]\na = { method = ['read', 'mmap'] }\nthree = { threads = 3 }",
    );
    let mut answers = std::collections::BTreeSet::new();
    for sample in &timed {
        let reads = if sample["scenario"].as_u64().unwrap() % 2 == 0 { 10 } else { 1000 };
        assert!(sample["measured"]["operations"] == reads && sample["measured"]["bytes"] == reads * 512, "{sample}");
        assert_eq!(sample["check"], "reference");
        answers.insert(sample["measured"]["answer"].to_string());
    }
    assert_eq!((timed.len(), answers.len()), (6 * 3 * 3, 6 * 3));
}

#[test]
fn a_steady_cache_is_that_of_a_long_run_and_not_of_the_same_few_reads() {
    let lab = "rounds = 2\ncache = 'steady'\npattern = ['random', 'zipf']\nchunk = '4KiB'\nreads = 5\n\
        [fixtures]\ndata = { size = '2MiB' }\n[arms]\na = { advice = 'random' }";
    for sample in timed(lab) {
        assert!(number(&sample["cache"]["resident_before"]) > 0.9, "{sample}");
    }
}

#[test]
fn a_duration_goes_round_and_records_its_rate_over_time_in_a_short_line() {
    let lab = "rounds = 1\nduration = '80ms'\nchunk = 512\nlatency = true\n[fixtures]\ndata = { size = 2048 }\n\
        [arms]\nread = { threads = [1, 2] }\nmapped = { method = 'mmap' }\nmixed = { work = 'mixed', sync = 500 }";
    for sample in timed(lab) {
        let (measured, operations) = (&sample["measured"], number(&sample["measured"]["operations"]));
        assert!(number(&measured["elapsed_ns"]) >= 80e6 && operations > 4.0, "{sample}");
        // The last operation of each thread ends after the time is up.
        assert!((0.0..=2.0).contains(&(operations - sum(&measured["progress"]["operations"]))), "{sample}");
        assert!(measured["steps"].is_null() && sample.to_string().len() < 4096);
    }
}

#[test]
#[ignore = "needs a file system with a cold state, and io_uring"]
fn a_cold_reader_that_goes_round_stays_cold_or_gets_no_timing() {
    let space = Workspace::with_lab(
        "rounds = 1\nwarmup = 0\ncache = 'cold'\nwork = 'none'\nchunk = '256KiB'\n[fixtures]\ndata = { size = '16MiB' }\n[arms]\n\
        sweep = { duration = '200ms', threads = [1, 2] }\nlaps = { pattern = 'random', reads = 200, threads = [1, 2] }\n\
        queued = { pattern = 'random', reads = 200, method = 'io-uring', depth = 2 }\n\
        mapped = { pattern = 'random', reads = 200, method = 'mmap' }",
    );
    let ran = space.labrun(&["lab.toml", "--json"]).exits(0);
    ran.ended("mapped", "unsupported", "cannot be made cold again");
    for case in ran.cases().iter().filter(|case| case["arm"] != "mapped") {
        assert!(number(&case["storage_read_bytes"]) >= 0.9 * number(&case["bytes"]), "{case}");
    }
}

#[test]
fn each_kind_of_call_is_timed_in_the_timed_samples() {
    let lab = "rounds = 2\nlatency = true\nwork = 'mixed'\nchunk = 512\nsync = 10\n[fixtures]\ndata = { size = '50KiB' }\n[arms]\na = {}";
    for sample in timed(lab) {
        let calls = |kind: &str| sum(&sample["measured"]["call_times"][kind]["counts"]);
        assert_eq!([calls("operation"), calls("read") + calls("write")], [100.0; 2], "{sample}");
        assert_eq!(calls("sync"), (calls("write") / 10.0).ceil());
    }
}

#[test]
fn a_paced_arm_is_never_faster_than_its_rate() {
    let lab = "rounds = 1\nwarmup = 0\nrate = 400\nchunk = 512\n[fixtures]\ndata = { size = '10KiB' }\n\
        [arms]\nonce = { work = ['xor', 'write'], threads = [1, 3] }\nround = { duration = '50ms' }";
    for sample in timed(lab) {
        let measured = &sample["measured"];
        assert!(number(&measured["operations"]) <= 20.0 && number(&measured["elapsed_ns"]) >= 50e6, "{sample}");
        assert!(measured["call_times"]["operation"].is_object());
    }
}

#[test]
fn paced_cases_are_ranked_by_latency_and_only_one_that_falls_short_is_said_to() {
    let space = Workspace::with_lab(
        "rounds = 5\nwarmup = 0\nwork = 'write'\nlength = '1MiB'\nchunk = '4KiB'\nduration = '150ms'\n\
        [arms]\nslow = { rate = [27, 35] }\nrushed = { rate = 1e9 }",
    );
    let ran = space.labrun(&["lab.toml", "--json"]).exits(0);
    for rate in [27, 35] {
        assert!(number(&ran.ok(&format!("slow rate={rate}"))["operations_per_second"]) <= f64::from(rate));
    }
    let summary = ran.json();
    assert_eq!(summary["scenarios"][0]["measure"], "p50");
    let caveat =
        summary["caveats"].as_array().unwrap().iter().find(|caveat| caveat["kind"] == "rate-not-held").unwrap();
    let (_, share) = caveat["detail"].as_str().unwrap().rsplit_once("rushed: ").unwrap();
    let percent: f64 = share.trim_end_matches('%').parse().unwrap();
    assert!(percent > 0.0 && percent < 1.0, "{caveat}");
}

/// The calls of the timed region, by name.
fn calls(lab: &str) -> impl Fn(&str, &[&str]) -> Value + use<> {
    let ran = run_once(&format!("syscalls = true\n{lab}"));
    move |case, names| names.iter().map(|name| ran.ok(case)["syscalls"][name].as_u64().unwrap_or(0)).collect()
}

#[test]
#[ignore = "needs strace and native AIO"]
fn each_sync_makes_the_calls_that_it_names() {
    let calls = calls(
        "work = 'write'\nlength = '40KiB'\nchunk = '4KiB'\n[arms]\nwhen = { sync = ['none', 'end', 'each', 4, 5] }\n\
        how = { sync_call = ['fsync', 'fdatasync', 'o-sync', 'o-dsync', 'sync-file-range'] }\n\
        last = { sync = 'end', sync_call = 'fdatasync' }\nmapped = { method = 'mmap', sync = 5 }\n\
        queued = { method = 'aio', depth = 4, sync = 4, sync_call = 'fsync' }",
    );
    for (case, expected) in [
        ("when sync=none", [10, 0, 0, 0, 0]),
        ("when sync=end", [10, 1, 0, 0, 0]),
        ("when sync=each", [10, 0, 10, 0, 0]),
        ("when sync=4", [10, 0, 3, 0, 0]),
        ("when sync=5", [10, 0, 2, 0, 0]),
        ("how sync_call=fsync", [10, 10, 0, 0, 0]),
        ("how sync_call=fdatasync", [10, 0, 10, 0, 0]),
        ("how sync_call=o-sync", [10, 0, 0, 0, 0]),
        ("how sync_call=o-dsync", [10, 0, 0, 0, 0]),
        ("how sync_call=sync-file-range", [10, 0, 0, 10, 0]),
        ("last", [10, 0, 1, 0, 0]),
        ("mapped", [0, 0, 0, 0, 2]),
        ("queued", [0, 3, 0, 0, 0]),
    ] {
        assert_eq!(
            calls(case, &["write", "fsync", "fdatasync", "sync_file_range", "msync"]),
            json!(expected),
            "{case}"
        );
    }
    assert_eq!(calls("queued", &["io_submit", "io_destroy"]), json!([3, 0]));
}

#[test]
#[ignore = "needs strace"]
fn a_synced_tree_syncs_its_folders_and_each_metadata_work_makes_its_own_calls() {
    let calls = calls(
        "[fixtures]\ntree = { size = 100, files = 6 }\n[arms]\ncopy = { work = 'copy', sync = ['none', 'end'] }\n\
        a = { work = ['create', 'stat', 'unlink', 'replace'] }\nb = { work = ['create', 'unlink'], sync = ['end', 'each'] }",
    );
    // The files lie in one folder under the root. A copy makes the root too, so its parent is synced as well.
    for (case, expected) in [
        ("copy sync=none", [6, 0, 0, 0]),
        ("copy sync=end", [6, 6 + 3, 0, 0]),
        ("a work=create", [6, 0, 0, 0]),
        ("a work=unlink", [0, 0, 6, 0]),
        ("a work=replace", [6, 12, 0, 6]),
        ("b work=create sync=end", [6, 6 + 2, 0, 0]),
        ("b work=create sync=each", [6, 12, 0, 0]),
        ("b work=unlink sync=each", [0, 6, 6, 0]),
    ] {
        assert_eq!(calls(case, &["write", "fsync", "unlinkat", "renameat"]), json!(expected), "{case}");
    }
    assert_eq!(calls("a work=stat", &["newfstatat", "openat"]), json!([6, 0]));
}

/// The calls that a run with one arm makes on its output.
fn calls_on_output(arm: &str) -> Vec<String> {
    let lab =
        format!("rounds = 1\nwarmup = 0\nwork = 'write'\nlength = '8KiB'\nchunk = '4KiB'\n[arms]\na = {{ {arm} }}");
    let space = Workspace::with_lab(&lab);
    let traced = "openat,fallocate,write,pwrite64,pwritev2,fsync";
    space.shell(&format!("strace -f -y -s 0 -X raw -o calls -e trace={traced} \"$LABRUN\" lab.toml --json")).exits(0);
    let log = std::fs::read_to_string(space.path("calls")).unwrap();
    let on_output = log.lines().filter(|line| line.contains("output/out>") || line.contains("output/out\""));
    on_output.map(|line| line.split_once(' ').unwrap().1.trim().to_owned()).collect()
}

#[test]
#[ignore = "needs strace"]
fn each_target_is_made_and_synced_before_the_timed_writes() {
    for (target, expected) in [
        ("new", &["write", "write"][..]),
        ("reserved", &["fallocate", "fsync", "write", "write"]),
        ("written", &["pwrite64", "fsync", "write", "write"]),
    ] {
        let calls = calls_on_output(&format!("target = '{target}'"));
        let names: Vec<_> = calls.iter().filter_map(|call| call.split_once('(')).map(|(name, _)| name).collect();
        assert_eq!(Vec::from_iter(names.into_iter().filter(|name| *name != "openat")), expected, "{calls:?}");
    }
    let timed = calls("work = 'write'\nlength = '8KiB'\n[arms]\na = { target = ['reserved', 'written'] }");
    for case in ["a target=reserved", "a target=written"] {
        assert_eq!(timed(case, &["write", "pwrite64", "fallocate", "fsync", "ftruncate"]), json!([1, 0, 0, 0, 0]));
    }
}

#[test]
#[ignore = "needs strace"]
fn open_flags_and_dontcache_reach_the_kernel() {
    for (call, flags) in [("o-sync", libc::O_SYNC), ("o-dsync", libc::O_DSYNC), ("fsync", 0)] {
        let calls = calls_on_output(&format!("sync_call = '{call}'"));
        let opened = calls[0].split(", 0x").nth(1).unwrap().split([',', ')']).next().unwrap();
        assert_eq!(i32::from_str_radix(opened, 16).unwrap() & libc::O_SYNC, flags, "{}", calls[0]);
    }
    let space = Workspace::with_lab("rounds = 1\nwork = 'write'\nlength = 10\n[arms]\na = { advice = 'dontcache' }");
    let ran = space.shell("strace -f -X raw -o calls -e trace=pwritev2 \"$LABRUN\" lab.toml --json");
    let log = std::fs::read_to_string(space.path("calls")).unwrap();
    assert!(log.contains(", 0x80) = "), "{log}");
    // Whether the kernel takes the flag is its own affair. The case must say what the kernel did.
    let expected = if log.contains("EOPNOTSUPP") { "unsupported" } else { "ok" };
    assert_eq!(ran.case("a")["status"], expected);
}

#[test]
fn nonsense_is_refused_before_anything_is_timed() {
    let (file, tree) = ("size = '1MiB'", "size = 10, files = 3");
    for (fixture, arm, words) in [
        (file, "target = 'written'", "arms that copy or write"),
        (file, "work = 'mixed', target = 'new'", "arms that copy or write"),
        (file, "method = 'write', work = 'xor'", "`write` cannot do `xor`"),
        (file, "work = 'write', sync = 'fdatasync'", "sync_call = \"fdatasync\""),
        (file, "work = 'mixed', cache = 'steady'", "fresh copy"),
        (file, "work = 'write', sync = 0", "whole number from 1"),
        (file, "work = 'write', sync = 'none', sync_call = 'fsync'", "write and `sync`"),
        (file, "work = 'write', sync = 8, sync_call = 'o-dsync'", "syncs every write"),
        (file, "work = 'write', method = 'mmap', sync_call = 'o-sync'", "a mapping makes none"),
        (file, "work = 'write', method = 'aio', sync = 8", "depth = 8"),
        (file, "direct = true, chunk = 2300", "multiple of 512"),
        (file, "direct = true, advice = 'dontcache'", "caches nothing"),
        (file, "method = 'mmap', advice = 'dontcache'", "flag of reads and writes"),
        (file, "skew = 1.1", "zipf"),
        (file, "pattern = 'zipf', skew = 0", "above 0"),
        (file, "pattern = 'zipf', work = 'copy'", "every chunk once"),
        (file, "pattern = 'random', reads = 5, duration = '1s'", "both say when"),
        (file, "duration = '0s'", "at least"),
        (file, "duration = '1s', work = 'sha256'", "every chunk once"),
        (file, "duration = '1s', method = 'read-all'", "cannot go round"),
        ("size = 0", "duration = '1s'", "no bytes"),
        (file, "rate = 1, duration = '50ms'", "longer than the `duration`"),
        (tree, "work = 'unlink', pattern = 'zipf'", "pattern = \"random\""),
        (file, "rate = 0", "operations a second"),
        (file, "rate = 10, method = 'read-all'", "paces an arm"),
        (file, "read_share = '50%'", "mixed"),
        (file, "work = 'mixed', read_share = '101%'", "100%"),
        (file, "work = 'mixed', command = 'true {out}'", "does that work itself"),
        (file, "work = 'stat'", "needs a tree"),
        (tree, "work = 'mixed'", "needs one file"),
        (tree, "duration = '1s'", "goes round one file"),
        (tree, "work = 'stat', cache = 'cold'", "never cold"),
        (tree, "work = 'stat', method = 'io-uring'", "calls of its own"),
        (tree, "work = 'create', length = 5", "whole files"),
        (tree, "work = 'create', sync = 4", "in groups"),
        (tree, "work = 'unlink', duration = '1s'", "every file once"),
    ] {
        let space = Workspace::with_lab(&format!("[fixtures]\ndata = {{ {fixture} }}\n[arms]\na = {{ {arm} }}"));
        space.labrun(&["check", "lab.toml"]).exits(2).says(words);
    }
}

#[test]
fn check_says_how_long_a_lab_takes_and_how_much_it_writes() {
    let check = |lab: &str| Workspace::with_lab(lab).labrun(&["check", "lab.toml"]).exits(0).stdout;
    let fixed = check("rounds = 9\nwork = 'write'\nlength = '1MiB'\n[arms]\na = { target = ['new', 'written'] }");
    assert!(fixed.contains("writes: 3.00 MiB a round, so at least 30.0 MiB\n"), "{fixed}");
    // A minute a round: a warm-up, and only the six blocks that a verdict takes.
    let long = check(
        "work = 'write'\nlength = '1GiB'\nchunk = '1MiB'\nduration = '30s'\n[arms]\nfree = {}\npaced = { rate = 10 }",
    );
    assert!(long.contains("time: about 7.00 min") && long.contains("writes: 300 MiB a round"), "{long}");
    assert!(long.contains("as much as storage takes"), "{long}");
}

#[test]
fn the_report_names_the_target_and_says_what_a_workload_did_not_promise_or_hold() {
    let space = Workspace::with_lab(
        "rounds = 2\nchunk = '4KiB'\n[fixtures]\ntree = { size = '8KiB', files = 3 }\n[arms]\n\
        plain = { work = 'write' }\nranged = { work = 'write', target = 'written', sync_call = 'sync-file-range' }\n\
        again = { work = 'write', target = 'reserved', pattern = 'random', reads = 3 }\nrushed = { rate = 1e9 }\nnames = { work = 'stat' }",
    );
    let summary = space.labrun(&["lab.toml", "--json"]).exits(0).json();
    for (kind, arm) in
        [("not-durable", "ranged"), ("wrote-again", "again"), ("rate-not-held", "rushed"), ("names-cached", "names")]
    {
        let caveat = summary["caveats"].as_array().unwrap().iter().find(|caveat| caveat["kind"] == kind);
        assert_eq!(caveat.map(|caveat| &caveat["arms"]), Some(&json!([arm])), "{kind}");
    }
    let report = std::fs::read_to_string(space.only_run().join("report.md")).unwrap();
    let arms =
        Vec::from_iter(report.lines().filter(|line| line.starts_with('|') && line.contains("target"))).join("\n");
    assert!(["new", "reserved", "written"].iter().all(|target| arms.contains(target)), "{report}");
}
