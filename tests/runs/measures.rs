//! Measures from real samples.

use crate::workspace::{Workspace, samples};

#[test]
fn percentiles_come_from_the_timed_samples_in_lines_that_stay_small() {
    let space = Workspace::with_lab(
        "measure = 'p99'\npattern = 'uniform'\nreads = 20000\nchunk = '4KiB'\nwork = 'none'\nrounds = 6\n\
         [fixtures]\ndata = { size = '1MiB' }\n[arms]\nread = {}\n\
         [[claims]]\nmeasure = 'read-p50'\ncase = 'read'\nbelow = '1s'",
    );
    let ran = space.labrun(&["lab.toml", "--json", "--require-claims"]).exits(0);
    let case = ran.ok("read");
    assert_eq!(case["latency"]["calls"], 6 * 20_000);
    let [p50, p99] = ["p50", "p99"].map(|name| case["measures"][name]["value"].as_f64().unwrap());
    // Half of the calls cannot each take more than twice their share of the longest sample.
    assert!(p50 <= p99 && p50 <= 2.0 * case["seconds"]["max"].as_f64().unwrap() / 20_000.0, "{case}");
    for sample in samples(&space.only_run()) {
        assert!(sample["kind"] != "latency" && sample.to_string().len() < 4096, "{sample}");
    }
}

#[test]
fn commands_that_agree_on_the_first_line_get_no_throughput() {
    let space = Workspace::with_lab(
        "answer = 'stdout'\n[fixtures]\ndata = { size = '1MiB', content = 'text' }\n[arms]\n\
         head = { command = 'head -n1 {file}' }\nsed = { command = 'sed 1q {file}' }\n\
         whole = { command = 'sed -n 1p {file}', throughput = true }",
    );
    let ran = space.run().exits(0);
    for case in [ran.ok("head"), ran.ok("sed")] {
        assert!(case["bytes_per_second"].is_null() && case["missing"]["throughput"] == "unproven", "{case}");
    }
    assert_eq!(ran.ok("whole")["measures"]["throughput"]["source"], "declared");
}

#[test]
fn the_output_and_memory_of_small_commands_get_verdicts() {
    let space = Workspace::with_lab(
        "measure = 'output'\nshow = 'memory'\nrounds = 6\nshell = true\n[arms]\n\
         long = { command = 'head -c 4000 /dev/zero > {out}' }\nshort = { command = 'head -c 1000 /dev/zero > {out}' }",
    );
    let ran = space.labrun(&["lab.toml", "--json"]).exits(0);
    assert_eq!(ran.json()["scenarios"][0]["best"], serde_json::json!(["short"]));
    let measures = &ran.ok("short")["measures"];
    assert_eq!(measures["output"]["value"], 1000.0);
    assert_eq!(measures["output"]["ratio"]["verdict"], "lower");
    assert!(measures["memory"]["low"].is_number(), "{measures}");
}

#[test]
fn the_table_has_the_size_of_a_derived_fixture() {
    let space = Workspace::with_lab(
        "[fixtures]\ndata = { size = '64KiB', content = 'text' }\n\
         part = { from = 'data', command = 'head -c 16384 {file} > {out}' }\n\
         [arms]\nwhole = { command = 'true {file}' }\npart = { command = 'true {file}', fixture = 'part' }",
    );
    space.run().exits(0);
    let report = std::fs::read_to_string(space.only_run().join("report.md")).unwrap();
    assert!(["| Input (KiB) |", "| 64.0 |", "| 16.0 |"].iter().all(|cell| report.contains(cell)), "{report}");
}

#[test]
fn a_command_that_remembers_its_answer_gets_no_throughput() {
    let space = Workspace::with_lab(
        "work = 'count-lines'\nanswer = 'stdout'\nshell = true\n[fixtures]\ndata = { size = '1MiB', content = 'text' }\n[arms]\n\
         counts = { command = 'wc -l < {file}' }\n\
         saved = { command = 'test -e memo || wc -l < {file} > memo; cat memo' }\n\
         peeks = { command = 'head -c64 {file} > /dev/null; test -e memo || wc -l < {file} > memo; cat memo' }",
    );
    let ran = space.run().exits(0);
    assert_eq!(ran.ok("counts")["measures"]["throughput"]["source"], "checked");
    for case in [ran.ok("saved"), ran.ok("peeks")] {
        assert!(case["bytes_per_second"].is_null() && case["missing"]["throughput"] == "unproven", "{case}");
    }
}
