//! Commands as arms.

use crate::workspace::{Workspace, samples};

#[test]
fn values_stay_one_argument_with_and_without_a_shell() {
    let space = Workspace::with_lab(
        r#"
        answer = "stdout"
        params = { v = "a  'b' \"c\" $(touch made) ; *" }
        expect = "[a  'b' \"c\" $(touch made) ; *]"
        [arms]
        plain = { command = "printf [%s] {v}" }
        shell = { command = "printf '[%s]' {v} | cat", shell = true }
        env   = { command = "printf '[%s]' \"$V\"", shell = true, env = { V = "{v}" } }
        awk   = { command = "awk 'BEGIN { printf \"[%s]\", ARGV[1] }' {v}" }
        "#,
    );
    assert!(space.run().exits(0).cases().iter().all(|case| case["timer"] == "process"));
    assert!(!space.path("made").exists());
}

#[test]
fn each_kind_of_failure_costs_only_its_own_case() {
    let space = Workspace::with_lab(
        r#"
        work = "count-lines"
        shell = true
        timeout = "2s"
        [fixtures]
        data = { size = "64KiB", content = "text" }
        [arms]
        good    = { command = "wc -l {file}", answer = "first-word" }
        native  = { method = "mmap" }
        missing = { command = "no-such-program {file}", shell = false }
        exits   = { command = "echo the-cause >&2; exit 3" }
        signal  = { command = "kill -SEGV $$" }
        hangs   = { command = "echo stuck-here >&2; setsid sleep 600 & sleep 600" }
        endless = { command = "yes", answer = "stdout" }
        wrong   = { command = "wc -c {file}", answer = "first-word" }
        silent  = { command = "true", timer = "self" }
        appends = { command = "echo >> {file}" }
        deletes = { command = "rm {file}" }
        unready = { command = "true", prepare = "false" }
        "#,
    );
    let ran = space.run().exits(1);
    let causes = [
        ("missing", "no-such-program"),
        ("exits", "status 3"),
        ("signal", "SIGSEGV"),
        ("hangs", "timed out"),
        ("endless", "too long"),
        ("silent", "labrun: seconds"),
        ("appends", "changed or removed its fixture"),
        ("deletes", "changed or removed its fixture"),
        ("unready", "`prepare` failed"),
    ];
    for (arm, cause) in causes {
        ran.ended(arm, "failed", cause);
    }
    ran.ended("wrong", "wrong-answer", "plain code gives");
    assert_eq!(ran.ok("good")["answer"], ran.ok("native")["answer"]);
    let report = std::fs::read_to_string(space.only_run().join("report.md")).unwrap();
    assert!(
        samples(&space.only_run()).iter().any(|sample| sample["stderr"] == "stuck-here")
            && report.contains("the-cause")
    );
    assert_eq!(space.processes(), 0);
}

#[test]
fn a_program_that_times_itself_gives_exact_ratios_and_metrics() {
    let space = Workspace::with_lab(
        "timer = 'self'\n[arms]\nold = { command = 'echo labrun: seconds=4e-5 answer=7 rows=100' }\nnew = { command = 'echo labrun: seconds=1e-5 answer=7 rows=100' }\n[[claims]]\nfaster = 'new'\nthan = 'old'\nby = 3",
    );
    let ran = space.labrun(&["lab.toml", "--json", "--require-claims"]).exits(0);
    let new = ran.ok("new");
    assert!(
        new["seconds"]["p50"] == 1e-5
            && (new["speedup"]["low"].as_f64().unwrap() - 4.0).abs() < 1e-9
            && ran.json()["scenarios"][0]["blocks"] == 6
    );
    assert_eq!(ran.json()["scenarios"][0]["best"], serde_json::json!(["new"]));
    assert_eq!(samples(&space.only_run())[0]["measured"]["metrics"]["rows"], 100.0);
    space
        .labrun(&["lab.toml", "--require-claims", "--set", "claims=[{ faster = 'new', than = 'old', by = 5 }]"])
        .exits(3);
}

#[test]
fn a_copy_is_compared_with_its_source_and_its_output_is_always_fresh() {
    let space = Workspace::with_lab(
        r#"
        work = "copy"
        shell = true
        [fixtures]
        data = { size = 5000 }
        [arms]
        fresh  = { command = "test ! -e {out} && cat {file} > {out}" }
        short  = { command = "head -c 4999 {file} > {out}" }
        other  = { command = "head -c 5000 /dev/zero > {out}" }
        link   = { command = "ln -s {file} {out}" }
        absent = { command = "true {out}" }
        "#,
    );
    let ran = space.run().exits(1);
    ran.ok("fresh");
    for (arm, cause) in [
        ("short", "4999 bytes"),
        ("other", "differs from its source"),
        ("link", "not a regular file"),
        ("absent", "missing"),
    ] {
        ran.ended(arm, "wrong-answer", cause);
    }
}

#[test]
fn peak_memory_is_each_arms_own_with_its_children() {
    let space = Workspace::with_lab(
        "[arms]\nlarge = { command = 'dd if=/dev/zero of=/dev/null bs=300M count=1; true', shell = true }\nsmall = { command = 'true' }",
    );
    let ran = space.run().exits(0);
    let mib = |arm| ran.ok(arm)["peak_rss_bytes"].as_u64().unwrap() >> 20;
    assert!(mib("large") >= 300 && mib("small") < 3, "{} {}", mib("large"), mib("small"));
}

#[test]
fn build_generators_versions_includes_and_expectations_work_together() {
    let space = Workspace::with_lab(
        r#"
        build = "cp count.sh built && chmod +x built"
        include = ["docs/*.txt"]
        versions = "echo tool 1.2 >&2"
        expect = [{ answer = 10, where = { size = 10 } }, { answer = 20, where = { size = 20 } }]
        [fixtures]
        lines = { command = "seq {size} > {out}", size = [10, 20] }
        [arms]
        built = { command = "./built {file}", answer = "stdout" }
        "#,
    );
    space.write("count.sh", "#!/bin/sh\nwc -l < \"$1\"\n");
    space.write("docs/a.txt", "kept");
    assert_eq!(space.run().exits(0).cases().len(), 2);
    let run = space.only_run();
    assert!(run.join("lab/count.sh").exists() && run.join("lab/docs/a.txt").exists());
    assert!(std::fs::read_to_string(run.join("run.json")).unwrap().contains("\"output\": \"tool 1.2\""));
    space.labrun(&["lab.toml", "--set", "build=echo broken >&2; false"]).exits(1).says("`build` failed").says("broken");
    space.labrun(&["lab.toml", "--set", "fixtures.lines.command=true {size} {out}"]).exits(1).says("did not write");
    assert_eq!(space.runs().len(), 1);
}
