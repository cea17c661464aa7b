//! Fixtures that are derived, written to, placed elsewhere, partly cached, or too many for the disk.

use crate::workspace::{Workspace, samples};

const DERIVED: &str = r#"
work = "count-lines"
[fixtures]
twice = { from = "gz", command = "gzip -c < {file} > {out}", suffix = "gz.gz" }
gz    = { from = "data", command = "gzip -c < {file} > {out}", suffix = ".gz" }
data  = { size = ["64KiB", "256KiB"], content = "text" }
[arms]
read  = {}
gz    = { fixture = "gz", command = "case {file} in *.gz) gzip -dc {file} | wc -l; esac", shell = true, answer = "stdout" }
twice = { fixture = "twice", command = "gzip -dc {file} | gzip -dc | wc -l", shell = true, answer = "stdout" }
raw   = { fixture = "gz" }
"#;

#[test]
fn one_data_set_in_several_encodings_is_one_scenario_and_each_is_hashed_and_checked() {
    let space = Workspace::with_lab(DERIVED);
    let ran = space.run().exits(0);
    let summary = ran.json();
    assert_eq!(summary["scenarios"].as_array().unwrap().len(), 2);
    for cases in ran.cases().chunks(4) {
        assert!(cases.iter().all(|case| case["status"] == "ok"), "{cases:?}");
        assert!(cases[1]["answer"] == cases[0]["answer"] && cases[2]["answer"] == cases[0]["answer"]);
        assert!(cases[3]["bytes"].as_u64() < cases[0]["bytes"].as_u64());
    }
    let header: serde_json::Value =
        serde_json::from_slice(&std::fs::read(space.only_run().join("run.json")).unwrap()).unwrap();
    let hashes: std::collections::BTreeSet<_> =
        header["fixtures"].as_array().unwrap().iter().map(|facts| facts["blake3"].as_str().unwrap()).collect();
    assert_eq!(hashes.len(), 6);
    space.shell("$LABRUN fixtures lab.toml made; gzip -dc made/gz-64*.gz | cmp - made/data-64*.txt").exits(0);
}

#[test]
fn senseless_fixtures_and_surroundings_are_refused_before_anything_runs() {
    let make = "command = 'cp {file} {out}'";
    let data = "data = { size = 9 }";
    let rows = [
        (format!("a = {{ from = 'b', {make} }}\nb = {{ from = 'a', {make} }}"), "", "a from b from a"),
        (format!("a = {{ from = 'a', {make} }}"), "", "cycle"),
        (format!("{data}\na = {{ from = 'dta', {make} }}"), "", "no fixture `dta`"),
        (format!("{data}\na = {{ from = 'data' }}"), "", "needs a `command`"),
        (format!("{data}\na = {{ from = 'data', command = 'seq 3 > {{out}}' }}"), "", "does not read {file}"),
        (format!("{data}\na = {{ from = 'data', {make}, suffix = '../x' }}"), "", "cannot end a file's name"),
        (format!("{data}\nother = {{ size = 9 }}"), "fixture = 'other'", "is not made from that"),
        (data.into(), "fixture = 'dat'", "no fixture `dat`"),
        (data.into(), "cache = '0%'", "between 0% and 100%"),
        (data.into(), "cache = '150%'", "between 0% and 100%"),
        (data.into(), "writable = true", "nothing uses `writable`"),
        (data.into(), "command = 'cat {file}', writable = true, cache = 'steady'", "fresh copy"),
        ("data = { path = 'lab.toml' }".into(), "dir = 'x'", "does not generate `data`"),
        (data.into(), "background = { python = 'a.py:f' }", "takes no `python`"),
        (data.into(), "background = { chunk = ['4KiB', '8KiB'] }", "list of tables"),
        (data.into(), "background = { work = 'sha256' }", "cannot go round"),
        (data.into(), "background = 'yes'", "must be a table"),
    ];
    for (fixtures, arm, cause) in rows {
        let space = Workspace::with_lab(&format!("[fixtures]\n{fixtures}\n[arms]\none = {{ {arm} }}"));
        space.labrun(&["check", "lab.toml"]).exits(2).says(cause);
    }
}

#[test]
fn a_writable_arm_gets_a_fresh_copy_each_time_and_the_fixture_stays() {
    let append =
        "command = 'echo more >> {file}; test ! -e {file}-wal; touch {file}-wal; wc -l < {file}', shell = true";
    let space = Workspace::with_lab(&format!(
        "answers = 'differ'\n[fixtures]\nown = {{ path = 'own.db' }}\n[arms]\n\
         append = {{ {append}, writable = true, answer = 'stdout', prepare = 'echo first >> {{file}}', verify = 'grep -q more {{file}}' }}\n\
         remove = {{ command = 'rm {{file}}', writable = true }}\ncount = {{ work = 'count-lines' }}"
    ));
    space.write("own.db", "row\n".repeat(5000));
    let ran = space.labrun(&["lab.toml", "--json", "--rounds", "3"]).exits(0);
    assert!(ran.ok("append")["answer"] == "5002" && ran.ok("count")["answer"] == "5000");
    assert_eq!(ran.ok("remove")["resident_before"], 1.0);
    assert_eq!(std::fs::read_to_string(space.path("own.db")).unwrap(), "row\n".repeat(5000));
}

#[test]
fn dir_puts_an_arms_fixture_and_output_on_another_file_system_in_the_same_rounds() {
    let memory = tempfile::tempdir_in("/dev/shm").unwrap();
    let space = Workspace::with_lab(&format!(
        "answers = 'differ'\n[fixtures]\ndata = {{ size = '64KiB' }}\n[arms]\n\
         at = {{ command = 'cp {{file}} {{out}}; stat -c %d {{file}} {{out}} | uniq', shell = true, answer = 'stdout', dir = ['here', '{}'] }}",
        memory.path().display()
    ));
    let answers: Vec<_> = space.run().exits(0).cases().iter().map(|case| case["answer"].clone()).collect();
    let device = |path: &std::path::Path| std::os::unix::fs::MetadataExt::dev(&path.metadata().unwrap()).to_string();
    assert_eq!(answers, [device(&space.path("")), device(memory.path())]);
    assert!(memory.path().read_dir().unwrap().next().is_none() && !space.path("here").exists());
}

#[test]
fn a_share_of_the_fixture_is_cached_scattered_and_measured_before_each_sample() {
    let space = Workspace::with_lab(
        "cache = ['25%', '50%']\n[fixtures]\ndata = { size = '8MiB' }\ntree = { size = '16KiB', files = 300 }\n[arms]\nread = { work = 'touch' }",
    );
    space.run().exits(0);
    let taken = samples(&space.only_run());
    for sample in taken.iter().filter(|sample| sample["status"] == "ok") {
        let share = if sample["scenario"].as_u64() < Some(2) { 0.25 } else { 0.5 };
        assert!((sample["cache"]["resident_before"].as_f64().unwrap() - share).abs() < 0.011, "{sample}");
        let fetched = sample["measured"]["storage_read_bytes"].as_f64().unwrap();
        let missing = sample["measured"]["bytes"].as_f64().unwrap() * (1.0 - share);
        assert!((0.95..1.1).contains(&(fetched / missing)), "{sample}");
        let slices = sample["cache"]["map_before"].as_array().into_iter().flatten();
        assert!(slices.map(|percent| percent.as_u64().unwrap()).all(|percent| percent < 100), "{sample}");
    }
}

#[test]
fn a_background_job_works_through_each_sample_or_the_case_ends() {
    let arm = |job: &str| format!("{{ command = 'sleep 0.05; cat {{file}}', shell = true, background = {job} }}");
    let looping = |body: &str| arm(&format!("{{ command = 'while {body}; do :; done', shell = true }}"));
    let space = Workspace::with_lab(&format!(
        "cache = 'cold'\n[fixtures]\ndata = {{ size = '1MiB' }}\n[arms]\nwriter = {}\nreader = {}\ncat = {}\nends = {}\nfails = {}\nidle = {}",
        arm("['none', { work = 'write', chunk = '4KiB', rate = 2000 }]"),
        arm("{ work = 'none' }"),
        looping("cat {file} > {out}"),
        arm("{ command = 'true' }"),
        arm("{ command = 'cat /no/such/file' }"),
        arm("{ command = 'sleep 600' }"),
    ));
    let ran = space.run().exits(1);
    ran.ended("ends", "failed", "ended before the sample did");
    ran.ended("fails", "failed", "the background job failed");
    assert!(ran.case("idle")["seconds"].is_null() && ran.case("idle")["reason"].as_str().unwrap().contains("idle"));
    let taken = samples(&space.only_run());
    for case in 0..4 {
        let counted: Vec<_> =
            taken.iter().filter(|sample| sample["case"] == case && sample["status"] == "ok").collect();
        assert_eq!(counted.len(), 3, "{case}");
        for sample in counted {
            assert_eq!(sample["measured"]["background"]["bytes"].as_u64() > Some(0), case > 0, "{sample}");
            assert!(sample["measured"]["storage_read_bytes"].as_u64() >= Some(1 << 20), "{sample}");
        }
    }
    assert_eq!(space.processes(), 0);
}

#[test]
fn a_sample_waits_out_the_start_up_of_a_background_command() {
    // The job is busy until its `timeout` ends, and only then writes. The arm fails if it runs before that.
    let space = Workspace::with_lab(
        "[arms.beside]\ncommand = 'rm writing'\n[arms.beside.background]\nshell = true\n\
         command = 'timeout 0.2 sh -c \"while :; do :; done\"; touch writing; \
         while head -c 2M /dev/zero > {out}; do :; done'",
    );
    space.run().exits(0);
}

#[test]
fn what_a_background_job_did_before_and_after_the_sample_is_not_counted() {
    let space = Workspace::with_lab(
        "rounds = 20\n[fixtures]\ndata = { size = '4KiB' }\n[arms]\n\
         read = { method = 'aio', background = { work = 'write', chunk = '4KiB', rate = 2000 } }",
    );
    space.labrun(&["lab.toml", "--json"]).exits(0);
    let taken = samples(&space.only_run());
    let least = |field: &str| taken.iter().filter_map(|it| it["measured"]["background"][field].as_u64()).min().unwrap();
    // The job is watched for at least 30 ms before each sample, and makes 60 writes in that time.
    // A process that has used AIO takes about as long again to exit.
    assert!(least("elapsed_ns") < 30_000_000, "{}", least("elapsed_ns"));
    assert!((1..50).contains(&least("operations")), "{}", least("operations"));
    assert_eq!(least("bytes"), least("operations") * 4096);
}

#[test]
#[ignore = "needs root and mkfs.ext4"]
fn fixtures_that_do_not_fit_on_the_disk_together_take_turns() {
    let space = Workspace::with_lab(
        "rounds = 3\nwork = 'touch'\n[fixtures]\ndata = { size = ['14MiB', '15MiB', '16MiB'] }\n[arms]\nread = {}",
    );
    let script = "truncate -s 32M image; mkfs.ext4 -q image; mkdir disk; mount -o loop image disk
        $LABRUN lab.toml --json --scratch disk";
    let ran = space.isolated(script).exits(0).says("do not fit on the disk together");
    assert!(ran.cases().len() == 3 && ran.cases().iter().all(|case| case["samples"] == 3));
}
