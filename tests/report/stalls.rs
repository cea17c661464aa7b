//! One stalled sample must not decide a figure that is pooled over samples.

use crate::scripted::*;
use labrun::model::*;
use labrun::record::Record;
use labrun::units::{Bytes, MIB, Nanos};

/// A cold read of 100 ms: 65 waiting for storage, 25 in the kernel and 10 in user code.
fn waiting_for_storage() -> Record {
    let lab = "cache = 'cold'\n[fixtures]\ndata = { size = '64MiB' }\n[arms]\nread = { method = 'read' }";
    let mut record = Script { noise: 0.0, ..script(lab) }.timed(|_, _| 100.0);
    amend(&mut record, 0, |measured| {
        (measured.user_ns, measured.system_ns) = (Nanos(10_000_000), Nanos(25_000_000));
        measured.storage_write_bytes = Some(Bytes(0));
        let device =
            Device { reads: 128, read_bytes: Bytes(64 * MIB), busy_ms: 65, request_ms: 65, ..Device::default() };
        measured.counters = Some(Counters { device: Some(device), ..Counters::default() });
    });
    record
}

#[test]
fn a_stall_in_the_kernel_moves_no_figure_of_a_typical_sample() {
    let mut record = waiting_for_storage();
    let steady = json(&record)["scenarios"][0]["cases"][0].clone();
    let stalled = record.samples[7].measured.as_mut().unwrap();
    stalled.elapsed_ns.0 += 1_100_000_000;
    stalled.system_ns.0 += 1_100_000_000;
    stalled.minor_faults += 100_000;
    let case = &json(&record)["scenarios"][0]["cases"][0];
    assert_eq!(case["limited_by"], "storage");
    for (part, share) in [("storage", 0.65), ("kernel", 0.25), ("user", 0.10)] {
        let found = case["time_shares"][part].as_f64().unwrap();
        assert!((found - share).abs() < 1e-6, "{part} is {found}");
    }
    for figure in ["counters", "bytes_per_second", "page_faults", "fetched_per_byte"] {
        assert_eq!(case[figure], steady[figure], "{figure}");
    }
}
