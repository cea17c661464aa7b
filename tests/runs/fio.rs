//! `labrun new --from JOB.fio`.

use crate::workspace::{Ran, Workspace};
use serde_json::{Value, json};

fn import(job: &str) -> (Workspace, Ran) {
    let space = Workspace::new();
    space.write("jobs/job.fio", job);
    let ran = space.labrun(&["new", "lab", "--from", "jobs/job.fio"]);
    (space, ran)
}

/// Each arm's settings, as a run would have them.
fn arms(space: &Workspace) -> Value {
    let plan = space.labrun(&["check", "lab.toml", "--json"]).exits(0).json();
    let cases = plan["experiment"]["scenarios"][0]["cases"].as_array().unwrap();
    cases.iter().map(|case| (case["arm"].as_str().unwrap(), case["settings"].clone())).collect()
}

#[track_caller]
fn assert_has(settings: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&settings[key], value, "{key} in {settings}");
    }
}

#[test]
fn a_job_gets_the_defaults_of_fio_and_not_those_of_labrun() {
    let (space, ran) =
        import("[global]\nsize=1m\nstonewall\n[scan]\n[log]\nrw=write\n[ring]\nioengine=io_uring\nrw=randread\n");
    assert!(!ran.exits(0).stderr.contains("Unlike fio"));
    let arms = arms(&space);
    assert_has(&arms["scan"], json!({ "work": "none", "chunk": 4096, "cache": "cold", "advice": "sequential" }));
    assert_has(&arms["log"], json!({ "work": "write", "target": "reserved", "length": 1 << 20, "sync": null }));
    assert_has(&arms["ring"], json!({ "method": "io-uring", "depth": 1, "pattern": "random", "advice": "random" }));
}

#[test]
fn every_known_option_becomes_its_setting_and_the_lab_runs() {
    let (space, ran) = import(
        "[global]\nsize=256k\nstonewall\ngroup_reporting\npercentile_list=50:99\n
         [wal]\nrw=write\nioengine=sync\nbs=2300\nfdatasync=1\nfallocate=none
         [group]\nreadwrite=randwrite\nioengine=libaio\niodepth=8\nbuffered=0\nfsync=16\noverwrite=1
         [flag]\nrw=write\nblocksize=4k,64KB\nsync=dsync
         [last]\nrw=write\nend_fsync=1
         [mix]\nrw=randrw\nrwmixwrite=30\nfsync=32\nnumjobs=2\nnorandommap\ntime_based\nruntime=50ms\nramp_time=1
         [hot]\nrw=randread\nrandom_distribution=zipf:1.2\nrate_iops=2k\ninvalidate=0",
    );
    ran.exits(0).says("mix: fio would call fsync after some reads too");
    let arms = arms(&space);
    assert_has(&arms["wal"], json!({ "chunk": 2300, "sync": "each", "sync_call": "fdatasync", "length": 262144 }));
    assert_has(
        &arms["group"],
        json!({ "method": "aio", "depth": 8, "direct": true, "sync": 16, "sync_call": "fsync", "target": "written" }),
    );
    assert_has(&arms["flag"], json!({ "chunk": 65536, "sync_call": "o-dsync" }));
    assert_has(&arms["last"], json!({ "sync": "end" }));
    assert_has(&arms["mix"], json!({ "work": "mixed", "threads": 2, "pattern": "uniform", "duration": 50_000_000 }));
    assert_has(&arms["hot"], json!({ "pattern": "zipf", "skew": 1.2, "rate": 2048.0, "cache": "steady" }));
    let ran = space.labrun(&["lab.toml", "--json", "--rounds", "1", "--set", "warmup=0"]).exits(0);
    for (arm, bytes) in [("wal", 262144), ("flag", 262144), ("last", 262144), ("hot", 262144)] {
        assert_eq!(ran.ok(arm)["bytes"], bytes, "{arm}");
    }
    ran.ok("mix");
}

#[test]
fn a_job_that_syncs_shows_the_latency_of_its_syncs_and_a_command_line_is_recognised() {
    let (space, _) = import("[etcd]\nrw=write\nfdatasync=1\nsize=22m\nbs=2300\n");
    assert!(std::fs::read_to_string(space.path("lab.toml")).unwrap().contains("sync-p99"));
    import("fio --rw=write --fdatasync=1 --size=22m --name=etcd\n").1.exits(2).says("this is a command line");
}

#[test]
fn includes_variables_comments_and_windows_line_ends_are_understood() {
    let space = Workspace::new();
    space.write("jobs/shared.inc", "bs=${BLOCK} ; set by the caller\r\n");
    space.write(
        "jobs/job.fio",
        "\u{feff}# one job\r\n[global]\r\ninclude shared.inc\r\n[a \"b\"]\r\n size = 1M # of it\r\n",
    );
    let new = ["new", "lab", "--from", "jobs/job.fio"];
    Ran::from(space.command(&new).env_remove("BLOCK").output().unwrap()).exits(2).says("BLOCK is not set");
    Ran::from(space.command(&new).env("BLOCK", "16k").output().unwrap()).exits(0);
    assert_has(&arms(&space)["a \"b\""], json!({ "chunk": 16384 }));
}

#[test]
fn where_the_lab_differs_from_the_job_it_says_so_in_a_comment_and_on_the_terminal() {
    let (space, ran) =
        import("[global]\nsize=1m\nfilename=precious\n[a]\nruntime=9\n[b]\niodepth=32\n[c]\nstonewall\nrw=write\n");
    let lab = std::fs::read_to_string(space.path("lab.toml")).unwrap();
    for words in ["would run a, b at once", "would stop after 9", "`iodepth=32` is left out", "does not touch precious"]
    {
        assert!(lab.contains(words) && ran.stderr.contains(words), "{words}:\n{lab}\n{}", ran.stderr);
    }
    assert_has(&arms(&space)["c"], json!({ "target": "written" }));
}

#[test]
fn an_option_that_would_change_the_job_is_refused_by_name_and_no_lab_is_written() {
    let refused = [
        ("size=1m\nthinktime=100", "job.fio:3: `thinktime=100`"),
        ("size=1m\nloops=3", "`loops=3`"),
        ("size=1m\nrw=randtrim", "`rw=randtrim`"),
        ("size=1m\nioengine=posixaio", "`ioengine=posixaio`"),
        ("size=1m\nfilename=/dev/sdz", "never opens a device"),
        ("size=50%", "give bytes"),
        ("rw=read", "no `size`"),
        ("size=1m\nrw=write\nfsync=1\nsync=1", "more than one"),
        ("size=1m\ndirect=1\nbs=1000", "multiple of"),
        ("include job.fio", "without end"),
    ];
    for (options, cause) in refused {
        let (space, ran) = import(&format!("[job]\n{options}\n"));
        ran.exits(2).says(cause);
        assert!(!space.path("lab.toml").exists());
    }
}
