//! What a report says of storage workloads: whose I/O a figure counts, and what a latency or a throughput leaves out.

use crate::scripted::*;
use labrun::analysis::summarize;
use labrun::model::*;
use labrun::record::Record;
use labrun::units::{Bytes, MIB, Nanos};

const LOG: &str = "work = 'write'\nlength = '4MiB'\nchunk = '4KiB'\n";

fn page(record: &Record) -> String {
    rendered(record).body
}

/// A log that took 100 ms alone, 80 of them in requests, and 200 ms beside a job that wrote as much again.
fn beside_a_light_job() -> Record {
    let arms = "[arms]\nalone = {}\nbeside = { background = { work = 'write', length = '4MiB', rate = 10 } }";
    let lab = format!("{LOG}sync = 'each'\n{arms}");
    let mut record = script(&lab).timed(|_, case| if case.arm == "alone" { 100.0 } else { 200.0 });
    for case in 0..2 {
        amend(&mut record, case, |measured| {
            let job_bytes = 4 * MIB * case as u64;
            let written_bytes = Bytes(4 * MIB + job_bytes);
            let device = Device { writes: 1024, written_bytes, request_ms: 80, busy_ms: 80, ..Device::default() };
            let run_queue = Some(RunQueue::default());
            measured.counters = Some(Counters { device: Some(device), run_queue, ..Counters::default() });
            measured.storage_write_bytes = Some(Bytes(4 * MIB));
            measured.switches = Some(Switches { voluntary: 1024, involuntary: 0 });
            (measured.user_ns, measured.system_ns) = (Nanos(0), Nanos(10_000_000));
            let job = BackgroundWork { elapsed_ns: measured.elapsed_ns, bytes: Bytes(job_bytes), operations: None };
            measured.background = (case == 1).then_some(job);
        });
    }
    record
}

#[test]
fn what_a_background_job_wrote_is_not_counted_as_the_arms_nor_blamed_on_a_stranger() {
    let summary = summarize(&beside_a_light_job());
    let written = |case: usize| summary.scenarios[0].cases[case].counters.unwrap().written_bytes;
    assert_eq!([written(0), written(1)], [Some((4 * MIB) as f64), None]);
    assert!(!caveats(&summary).contains(&"shared-device".into()));
}

#[test]
fn a_wait_for_storage_that_only_one_case_counted_is_in_the_waiting_of_both() {
    let page = page(&beside_a_light_job());
    let sentence = page.lines().find(|line| line.contains("asleep or blocked")).expect(&page);
    let against: f64 = sentence.split("against ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!((88.0..92.0).contains(&against), "{sentence}");
}

#[test]
fn syncs_have_a_row_of_their_own_when_the_longest_operation_was_all_sync() {
    let mut record = script(&format!("{LOG}latency = true\n[arms]\nlog = {{ sync = 'each' }}")).timed(|_, _| 100.0);
    let calls = |kind, usual| (kind, vec![(usual, 1023), (5_000_000, 1)]);
    let times = CallTimes::new([calls(CallKind::Operation, 100_000), calls(CallKind::Sync, 90_000)]);
    amend(&mut record, 0, |measured| measured.call_times = times.clone());
    assert_says(&page(&record), "| `log` | sync |");
}

#[test]
fn writes_that_the_cache_may_merge_and_latencies_that_leave_out_a_groups_sync_are_pointed_out() {
    let found = |arm: &str, written: u64, kind: &str| {
        let mut record = script(&format!("{LOG}show = ['p50']\n[arms]\nlog = {{ {arm} }}")).timed(|_, _| 100.0);
        amend(&mut record, 0, |measured| measured.bytes = Some(Bytes(written * MIB)));
        caveats(&summarize(&record)).contains(&kind.into())
    };
    let laps = "target = 'written', duration = '100ms'";
    assert!(found(&format!("{laps}, sync = 'end'"), 400, "merged-writes"));
    assert!(!found(&format!("{laps}, sync = 'end'"), 3, "merged-writes"));
    assert!(!found(&format!("{laps}, sync = 'end', direct = true"), 400, "merged-writes"));
    assert!(found("sync = 16", 4, "group-latency") && !found("sync = 'each'", 4, "group-latency"));
}

#[test]
fn an_arm_is_not_described_by_a_setting_that_only_some_of_its_cases_have() {
    let lab = "work = ['stat', 'replace']\n[fixtures]\ntree = { size = 1, files = 9 }\n[arms]\nfiles = {}";
    assert_says(&page(&script(lab).timed(|_, _| 1.0)), "| `files` | sync = each (in some cases) |");
}

#[test]
fn long_names_that_differ_at_their_ends_differ_in_the_terminal() {
    let job = |rate| format!("{{ work = 'write', length = '4MiB', chunk = '64KiB', rate = {rate} }}");
    let lab = format!("{LOG}[arms]\nlog = {{ background = [{}, {}] }}", job(10), job(500));
    let record = script(&lab).timed(|_, _| 100.0);
    let printed = labrun::report::terminal(&record, &summarize(&record), false);
    let rows: Vec<&str> = printed.lines().filter(|line| line.contains('█')).collect();
    assert!(rows[0].contains("rate:10)") && rows[1].contains("rate:500)"), "{printed}");
}
