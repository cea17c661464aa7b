//! What `summary.json` says of a record.

use crate::scripted::*;
use labrun::analysis::summarize;
use labrun::model::*;
use labrun::units::{Bytes, Nanos};
use serde_json::{Value::Null, json};

#[test]
fn a_summary_has_the_figures_of_its_samples() {
    let summary = json(&Script { noise: 0.0, ..script(SCAN) }.timed(scan_times));
    let scenario = &summary["scenarios"][0];
    assert_eq!(scenario["params"], json!({ "size": 67108864, "cache": "warm" }));
    assert_eq!([&scenario["fixture"], &scenario["baseline"], &scenario["stopped_by"]], ["data", "read-all", "rounds"]);
    assert_eq!(scenario["best"], json!(["mmap"]));
    assert_eq!(summary["scenarios"][1]["best"], json!(["mmap", "chunked chunk=64KiB"]));
    let case = &scenario["cases"][3];
    assert_eq!(
        (&case["params"], &case["samples"], &case["io_calls"]),
        (&json!({ "chunk": 65536 }), &json!(20), &json!(1025))
    );
    assert_eq!(case["seconds"]["p50"], 0.008);
    assert_eq!(case["bytes_per_second"], 67108864.0 / 0.008);
    assert!((case["speedup"]["estimate"].as_f64().unwrap() - 5.0).abs() < 1e-9);
    assert_eq!([&case["anon_bytes"], &case["syscalls"], &scenario["cases"][0]["speedup"]], [&Null; 3]);
    assert_eq!((&summary["complete"], &summary["claims"][0]["verdict"]), (&json!(true), &json!("holds")));
}

#[test]
fn a_case_that_ended_early_has_no_figure_and_decides_no_claim() {
    for (status, is_failure) in [(Status::WrongAnswer, true), (Status::Failed, true), (Status::Unsupported, false)] {
        let mut record = scan();
        end_case(&mut record, 0, 1, status, "because");
        let (summary, json) = (summarize(&record), json(&record));
        let case = &json["scenarios"][0]["cases"][1];
        assert_eq!([&case["status"], &case["reason"]], [&status.to_string(), "because"]);
        assert_eq!([&case["seconds"], &case["speedup"], &case["peak_rss_bytes"], &case["answer"]], [&Null; 4]);
        assert_eq!(json["scenarios"][0]["best"], json!(["chunked chunk=64KiB"]));
        assert_eq!(json["claims"][0]["verdict"], "inconclusive");
        assert_eq!((summary.has_failures(), summary.claims_hold()), (is_failure, false));
    }
}

#[test]
fn a_run_that_measured_nothing_has_failed_and_still_has_a_report() {
    let mut record = scan();
    (record.samples, record.endings, record.header.fixtures) = Default::default();
    assert!(summarize(&record).has_failures());
    assert_eq!(json(&record)["scenarios"][0]["cases"][0]["status"], "pending");
    assert_eq!(rendered(&record).answer, "Nothing was measured.");
}

#[test]
fn one_refuted_pair_refutes_a_claim() {
    let lab = SCAN.replace("by = 2.0\nwhere = { cache = \"warm\" }", "by = 3.0");
    let claim = &json(&script(&lab).timed(scan_times))["claims"][0];
    assert_eq!(
        [&claim["pairs"][0]["verdict"], &claim["pairs"][1]["verdict"], &claim["verdict"]],
        ["holds", "refuted", "refuted"]
    );
}

const OWN_CODE: &str =
    "[fixtures]\ndata = { size = '64MiB' }\n[arms]\nours = { method = 'read' }\ntheirs = { command = 'tool {file}' }";

#[test]
fn throughput_goes_only_to_work_that_is_proven() {
    let has_throughput = |check, cloned| {
        let mut record = script(OWN_CODE).timed(|_, _| 10.0);
        record.samples.iter_mut().for_each(|sample| sample.check = Some(check));
        amend(&mut record, 0, |measured| measured.cloned = cloned);
        summarize(&record).cases().map(|case| case.bytes_per_second.is_some()).collect::<Vec<_>>()
    };
    assert_eq!(has_throughput(Check::Reference, false), [true, true]);
    assert_eq!(has_throughput(Check::Agreement, false), [true, false]);
    assert_eq!(has_throughput(Check::Expected, false), [true, false]);
    assert_eq!(has_throughput(Check::Itself, false), [true, false]);
    assert_eq!(has_throughput(Check::Unchecked, false), [true, false]);
    assert_eq!(has_throughput(Check::Source, true), [false, true]);
}

#[test]
fn a_trace_replaces_the_kernels_count_of_calls_for_the_users_code_only() {
    let mut record = script(OWN_CODE).timed(|_, _| 10.0);
    assert_eq!(caveats(&summarize(&record)), ["mixed-timers", "kernel-call-count"]);
    let calls = [("copy_file_range", 2), ("splice", 3), ("openat", 40)].map(|(name, count)| (name.to_owned(), count));
    for case in [0, 1] {
        extra(&mut record, case, Kind::Trace, |line| {
            line.measured.as_mut().unwrap().syscalls = Some(calls.clone().into())
        });
    }
    let summary = summarize(&record);
    assert_eq!(summary.cases().map(|case| case.io_calls).collect::<Vec<_>>(), [Some(257), Some(5)]);
    assert_eq!(caveats(&summary), ["mixed-timers"]);
}

#[test]
fn cpu_time_is_split_only_where_samples_outlast_a_timer_tick() {
    let limits = |record| json(&record)["scenarios"][0]["cases"][0]["limited_by"].clone();
    assert_eq!([limits(race(&[1.0], 20, 0.0)), limits(race(&[20.0], 20, 0.0))], ["cpu", "kernel"]);
}

#[test]
fn the_ticks_of_brief_samples_are_pooled() {
    let mut record = race(&[1.0], 80, 0.0);
    for (place, measured) in record.samples.iter_mut().filter_map(|sample| sample.measured.as_mut()).enumerate() {
        let ticks = Ticks { user: f32::from(place % 40 == 1), kernel: f32::from(place % 4 == 0), seen_cpu_ns: None };
        measured.counters = Some(Counters { ticks: Some(ticks), ..Counters::default() });
    }
    let case = &json(&record)["scenarios"][0]["cases"][0];
    assert_eq!(case["limited_by"], "kernel");
    assert!(case["time_shares"]["kernel"].as_f64() > Some(0.85), "{}", case["time_shares"]);
}

#[test]
fn only_the_counter_of_a_device_that_served_the_case_blames_storage() {
    let limit = |device: Option<Device>| {
        let mut record = race(&[100.0], 20, 0.0);
        for measured in record.samples.iter_mut().filter_map(|sample| sample.measured.as_mut()) {
            (measured.user_ns, measured.system_ns) = (Nanos(0), Nanos(10_000_000));
            (measured.storage_read_bytes, measured.storage_write_bytes) = (Some(Bytes(1 << 20)), Some(Bytes(0)));
            measured.counters = Some(Counters { device, ..Counters::default() });
        }
        json(&record)["scenarios"][0]["cases"][0]["limited_by"].clone()
    };
    let device =
        |bytes, ms| Some(Device { read_bytes: Bytes(bytes), request_ms: ms, busy_ms: ms, ..Device::default() });
    assert_eq!(limit(device(1 << 20, 88)), "storage");
    assert_eq!([limit(None), limit(device(1 << 20, 2)), limit(device(1 << 30, 88))], ["waiting"; 3]);
}

#[test]
fn waiting_is_the_largest_share_when_it_exceeds_user_and_kernel_time_each() {
    let mut record = race(&[100.0], 20, 0.0);
    amend(&mut record, 0, |measured| (measured.user_ns, measured.system_ns) = (Nanos(25_000_000), Nanos(35_000_000)));
    assert_eq!(json(&record)["scenarios"][0]["cases"][0]["limited_by"], "waiting");
}

#[test]
fn a_caveat_appears_only_where_it_applies() {
    type Change = fn(&mut labrun::record::Record);
    fn load(other: u64, steal: u64) -> Option<Load> {
        Some(Load {
            wall_ns: Nanos(1_000_000_000),
            other_cpu_ns: Nanos(other * 1_000_000),
            steal_ns: Nanos(steal * 1_000_000),
        })
    }
    let changes: [(&str, Change); 18] = [
        ("", |record| record.endings[0].load = load(100, 10)),
        ("other-load", |record| record.endings[0].load = load(900, 0)),
        ("steal", |record| record.endings[0].load = load(0, 400)),
        ("debug-build", |record| record.header.debug_build = true),
        ("incomplete", |record| record.endings.clear()),
        ("damaged", |record| record.damage.push("line 3 is damaged".into())),
        ("holes", |record| record.header.fixtures[0].has_holes = true),
        ("virtual-machine", |record| record.header.host.virtual_machine = Some("kvm".into())),
        ("loop-device", |record| record.header.fixtures[0].storage.device = Some("loop3".into())),
        ("own-cache", |record| record.header.fixtures[0].storage.file_system = "nfs4".into()),
        ("cpu-cache", |record| record.header.host.cpu_caches[0].bytes = Bytes(1 << 30)),
        ("as-found", |record| record.samples[0].cache.as_mut().unwrap().as_found = true),
        ("hidden-residency", |record| record.samples[0].cache.as_mut().unwrap().resident_before = None),
        ("unchecked", |record| record.samples.iter_mut().for_each(|sample| sample.check = Some(Check::Unchecked))),
        ("fell-back", |record| amend(record, 1, |measured| measured.fell_back = true)),
        ("unequal-bytes", |record| amend(record, 1, |measured| measured.bytes = Some(Bytes(0)))),
        ("scatter", |record| {
            let odd = record.samples.iter_mut().filter(|sample| sample.case == 1 && sample.round % 2 == 1);
            odd.for_each(|sample| sample.measured.as_mut().unwrap().elapsed_ns.0 *= 2);
        }),
        ("drift", |record| {
            let late = record.samples.iter_mut().filter(|sample| sample.round >= 10);
            late.for_each(|sample| sample.measured.as_mut().unwrap().elapsed_ns.0 += 2_000_000);
        }),
    ];
    for (kind, change) in changes {
        let mut record = script(&SCAN.replace("method = \"read-all\"", "method = \"read\"")).timed(scan_times);
        change(&mut record);
        assert_eq!(caveats(&summarize(&record)).concat(), kind);
        for language in ["en", "ko"] {
            record.header.plan.words.language = language.into();
            assert!(!rendered(&record).body.contains("caveat."));
        }
    }
}
