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

/// Samples of 100 ms each, which made so many operations in each round.
fn of_equal_length(operations: impl Fn(u32) -> u64) -> Record {
    let lab = format!("{LOG}duration = '100ms'\n[arms]\nlog = {{ sync = 'each' }}");
    let mut record = Script { rounds: 20, noise: 0.0, ..script(&lab) }.timed(|_, _| 100.0);
    for sample in &mut record.samples {
        let (made, measured) = (operations(sample.round), sample.measured.as_mut().unwrap());
        (measured.operations, measured.bytes) = (Some(made), Some(Bytes(4096 * made)));
    }
    record
}

#[test]
fn with_a_duration_stalls_drift_and_scatter_show_in_the_operations_made() {
    let stalling = of_equal_length(|round| if round % 5 == 0 { 100 } else { 1000 });
    assert_says(&page(&stalling), "4 of 20 for `log` (10.0× its usual time)");
    assert_says(&page(&stalling), "Ratios of time are of typical samples");
    let noise = |record: &Record| {
        let found = caveats(&summarize(record));
        ["stalls", "drift", "scatter"].map(|kind| found.contains(&kind.into()))
    };
    assert_eq!(noise(&stalling), [true, false, false]);
    assert_eq!(noise(&of_equal_length(|round| if round < 10 { 1000 } else { 800 })), [false, true, false]);
    assert_eq!(noise(&of_equal_length(|round| [1000, 700, 500, 350][round as usize % 4])), [false, false, true]);
    assert_eq!(noise(&of_equal_length(|_| 1000)), [false; 3]);
}

#[test]
fn paced_operations_that_never_began_are_not_counted_as_calls() {
    let lab = format!("{LOG}duration = '100ms'\nlatency = true\n[arms]\nlog = {{ rate = 10000 }}");
    let mut record = Script { rounds: 10, ..script(&lab) }.timed(|_, _| 100.0);
    let times = CallTimes::new([(CallKind::Operation, vec![(50_000_000, 1000)])]);
    amend(&mut record, 0, |measured| (measured.call_times, measured.operations) = (times.clone(), Some(100)));
    let page = page(&record);
    assert_says(&page, "| 1,000, and 9,000 never begun |");
    assert_says(&page, "this share of the operations that were due: log: 10%");
}

#[test]
fn a_small_share_of_the_rate_is_not_shown_as_none() {
    let lab = format!("{LOG}duration = '100ms'\n[arms]\nlog = {{ rate = 10000 }}");
    let mut record = Script { rounds: 10, ..script(&lab) }.timed(|_, _| 100.0);
    amend(&mut record, 0, |measured| measured.operations = Some(5));
    assert_says(&page(&record), "that were due: log: 0.500%");
}

#[test]
fn the_pauses_of_a_paced_arm_are_not_a_wait_without_a_cause() {
    let lab = format!("{LOG}duration = '100ms'\n[arms]\npaced = {{ rate = 10000 }}\nbehind = {{ rate = 20000 }}");
    let mut record = Script { noise: 0.0, ..script(&lab) }.timed(|_, _| 100.0);
    for case in 0..2 {
        amend(&mut record, case, |measured| (measured.user_ns, measured.system_ns) = (Nanos(0), Nanos(1_000_000)));
    }
    let page = page(&record);
    assert_says(&page, "`behind` spends the largest share of its time waiting, for no cause that a counter shows.");
    assert_says(&page, "`paced` spends it waiting, which includes the pauses that the `rate` asks for.");
}

#[test]
fn a_device_that_was_seldom_busy_has_a_depth_above_zero() {
    let mut record = beside_a_light_job();
    amend(&mut record, 0, |measured| measured.elapsed_ns = Nanos(2_000_000_000));
    assert_says(&page(&record), "| 4 KiB | 0.0400 |");
}

#[test]
fn the_fewest_samples_of_any_case_are_of_all_scenarios() {
    let lab = "[fixtures]\ndata = { size = ['1MiB', '2MiB'] }\n[arms]\nread = {}\nmmap = { method = 'mmap' }";
    let mut record = Script { rounds: 20, ..script(lab) }.timed(|_, _| 1.0);
    record.samples.retain(|it| it.round < [[20, 14], [6, 6]][it.scenario][it.case]);
    record.samples.iter_mut().filter(|it| it.round >= 14).for_each(|alone| alone.among = Some(1));
    record.endings[1].rounds = 6;
    assert_says(&page(&record), "the fewest samples of any is 6.");
}
