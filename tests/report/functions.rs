//! Reports of functions: memory that a counter cannot resolve, and sections that say nothing of them.

use crate::scripted::*;
use labrun::analysis::summarize;
use labrun::model::*;
use labrun::record::Record;
use labrun::report;
use labrun::units::{Bytes, KIB, MIB, Nanos};

const NOTES: &str = "Peak {{ case('lazy').peak_memory }}, or {{ case('lazy').measure('memory') }}.\n\
    {{ compare('eager', 'lazy', measure='memory') }}: {{ compare('eager', 'lazy', measure='memory').ratio }}.\n\
    {{ chart('memory') }}{{ chart('speedups', measure='memory') }}";

/// Three functions that only compute, and whose memory rises by these `peaks`.
fn functions(keys: &str, peaks: [u64; 3]) -> Record {
    let arms = ["eager", "lazy", "packed"].map(|arm| format!("{arm} = {{ python = 'own.py:run' }}\n")).concat();
    let files = [
        ("own.py", "def run(): pass\n"),
        ("notes.md", NOTES),
        ("tradeoff.md", "{{ chart('tradeoff', x='time', y='memory') }}"),
    ];
    let mut record = Script { files: &files, ..script(&format!("{keys}\n[arms]\n{arms}")) }
        .timed(|_, case| if case.arm == "lazy" { 10.0 } else { 40.0 });
    for (case, peak) in peaks.into_iter().enumerate() {
        amend(&mut record, case, |measured| {
            (measured.user_ns, measured.system_ns) = (measured.elapsed_ns, Nanos(0));
            measured.io_calls = Some(0);
            measured.peak_rss_bytes = Some(Bytes(peak));
            measured.memory_error = Some(MemoryError { peak_bytes: Bytes(512 * KIB), anon_bytes: None });
        });
    }
    record
}

/// The report and its charts, as they read.
fn everything(record: &Record) -> String {
    let report = rendered(record);
    let charts: String = report.charts.into_values().collect();
    (report.body + &charts).replace("&lt;", "<").replace("\\<", "<")
}

#[test]
fn memory_below_its_resolution_is_a_bound_wherever_it_is_quoted() {
    let keys = "measure = 'memory'\nnotes = 'notes.md'\nclaims = [{ case = 'lazy', below = '1MiB' }]";
    let record = functions(keys, [16 * MIB + 512 * KIB, 0, 2 * MIB]);
    let text = everything(&record);
    assert_says(&text, "`lazy` uses the least memory, at most 3.13% of that of `eager` (< 512 KiB against 16.5 MiB).");
    assert_says(&text, "at most 33.4% of the memory of `packed` (< 512 KiB against 2.00 ± 0.5 MiB)");
    assert_says(&text, "Peak < 512 KiB, or < 512 KiB.");
    assert_says(&text, "`eager` uses at least 32.0× the memory of `lazy` (16.5 MiB against < 512 KiB): ≥ 32.0×.");
    assert_says(&text, "the memory of `lazy` is < 512 KiB (interval 0 KiB to 512 KiB)");
    assert_says(&text, "| `lazy` | < 0.5 | 10.0 | ≥ 32.0× lower | lower |");
    assert_says(&text, "≤ 0.0313×");
    assert_says(&text, "during its first call, read to within 512 KiB.");
    for text in [text, report::terminal(&record, &summarize(&record), false)] {
        assert!(!text.contains("0 B") && !text.contains('∞'), "{text}");
    }
    let korean = everything(&functions(&format!("language = 'ko'\n{keys}"), [16 * MIB + 512 * KIB, 0, 2 * MIB]));
    assert_says(&korean, "`eager`의 3.13% 이하입니다");
    assert_says(&korean, "`lazy`의 32.0배 이상입니다");
}

#[test]
fn a_trade_off_draws_memory_below_its_resolution_as_a_bound() {
    let chart = |peak: u64| {
        let charts = rendered(&functions("notes = 'tradeoff.md'", [8 * MIB, peak, 2 * MIB])).charts;
        charts.into_iter().find(|(name, _)| name.contains("tradeoff")).unwrap().1
    };
    assert!(chart(0).contains("ring") && !chart(MIB).contains("ring"));
}

#[test]
fn a_bound_is_not_rounded_down_and_has_a_unit_that_suits_it() {
    let text = everything(&functions("show = ['memory']", [0; 3]));
    assert_says(&text, "Peak memory (KiB)");
    assert_says(&text, "| < 512 |");
    assert_says(&everything(&functions("show = ['memory']", [100; 3])), "| < 513 |");
}

#[test]
fn functions_that_only_compute_get_nothing_about_io() {
    let mut record = functions("", [0; 3]);
    let parts = ["## Memory and calls", "I/O calls", "## Where the time went", "in user code", ", ext4 ·"];
    let text = everything(&record);
    assert!(parts.iter().all(|part| !text.contains(part)), "{text}");
    amend(&mut record, 0, |measured| measured.io_calls = Some(3));
    let text = everything(&record);
    parts.iter().for_each(|part| assert_says(&text, part));
}

#[test]
fn memory_that_no_other_table_shows_keeps_its_section() {
    assert_says(&everything(&functions("", [8 * MIB, 0, 0])), "## Memory and calls");
    assert!(!everything(&functions("show = ['memory']", [8 * MIB, 0, 0])).contains("## Memory and calls"));
}

#[test]
fn a_winner_that_may_skip_its_work_is_doubted_beside_the_answer() {
    let is_doubted = |case: usize| {
        let mut record = functions("", [0; 3]);
        amend(&mut record, case, |measured| measured.first_call_ns = Some(Nanos(measured.elapsed_ns.0 * 50)));
        everything(&record).contains("> The first call of")
    };
    assert!(is_doubted(1) && !is_doubted(0));
}

#[test]
fn a_busy_disk_is_no_limit_of_a_function_that_only_sleeps() {
    let is_named = |io_calls: u64| {
        let mut record = functions("", [0; 3]);
        amend(&mut record, 0, |measured| {
            let device = Device { writes: 500, written_bytes: Bytes(64 * MIB), ..Device::default() };
            measured.counters = Some(Counters { device: Some(device), ..Counters::default() });
            (measured.user_ns, measured.storage_write_bytes) = (Nanos(1000), Some(Bytes(0)));
            measured.io_calls = Some(io_calls);
        });
        caveats(&summarize(&record)).contains(&"shared-device".into())
    };
    assert!(is_named(3) && !is_named(0));
}

#[test]
fn a_case_that_sat_rounds_out_is_not_said_to_have_had_them_all() {
    let mut record = functions("", [0; 3]);
    assert!(!everything(&record).contains("not in every round"));
    record.samples.retain(|sample| sample.case != 1 || sample.round < 12);
    for sample in record.samples.iter_mut().filter(|sample| sample.round >= 12) {
        sample.among = Some(2);
    }
    assert_says(&everything(&record), "not in every round: the fewest samples of any is 12.");
}

#[test]
fn a_trend_draws_memory_below_its_resolution_as_a_bound() {
    let chart = |peak: u64| {
        let lab = "measure = 'memory'\n[arms]\nf = { python = 'own.py:run', params = { n = [1, 2, 3, 4, 5] } }";
        let mut record = Script { files: &[("own.py", "def run(n): pass\n")], ..script(lab) }.timed(|_, _| 10.0);
        for case in 0..5 {
            amend(&mut record, case, |measured| {
                measured.peak_rss_bytes = Some(Bytes(if case == 0 { peak } else { 4 * MIB }));
                measured.memory_error = Some(MemoryError { peak_bytes: Bytes(512 * KIB), anon_bytes: None });
            });
        }
        rendered(&record).charts.into_iter().find(|(name, _)| name.contains("sweep")).unwrap().1
    };
    assert!(chart(0).contains("ring") && !chart(MIB).contains("ring"));
}
