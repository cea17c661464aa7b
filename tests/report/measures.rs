//! Measures other than time: ranked, claimed, worded, drawn and compared, and refused where a lab cannot have them.

use crate::scripted::*;
use labrun::analysis::summarize;
use labrun::lab::{Lab, Machine, Overrides};
use labrun::model::*;
use labrun::record::Record;
use labrun::report::{self, chart::canvas};
use labrun::units::{Bytes, KIB, MIB, Nanos};
use serde_json::{Value, json};
use std::path::Path;
use strum::VariantArray;

const DATA: &str = "[fixtures]\ndata = { size = '64MiB' }\n";
const FILES: [(&str, &str); 1] = [("own.py", "def run(file): pass\n")];

/// Between them, these kinds of arm can give every measure.
const KINDS_OF_ARM: [&str; 3] =
    ["work = 'copy', sync = 'each'", "background = { command = 'yes' }", "python = 'own.py:run'"];

/// Fills all that a measure may be read from. `level` is 1 or 2, and no two related fields grow alike with it.
fn fill(measured: &mut Measured, level: u64) {
    let calls = |kind: &CallKind| (*kind, vec![(1000 * level, 950), (9000 * level, 50)]);
    let device = Device {
        reads: 100 * level,
        writes: 100 * level,
        read_bytes: Bytes(MIB * level * level),
        written_bytes: Bytes(MIB * level * level),
        flushes: Some(10 * level),
        request_ms: 50 * level * level,
        ..Device::default()
    };
    let run_queue = Some(RunQueue { waited_ns: Nanos(5000 * level), seen_cpu_ns: None });
    measured.storage_read_bytes = Some(device.read_bytes);
    measured.storage_write_bytes = Some(device.written_bytes);
    measured.counters = Some(Counters { device: Some(device), run_queue, ..Counters::default() });
    measured.switches = Some(Switches { voluntary: 100 * level, involuntary: level });
    measured.peak_rss_bytes = Some(Bytes(8 * MIB * level));
    measured.anon_bytes = Some(Bytes(MIB * level));
    measured.output_bytes = Some(Bytes(MIB * level));
    measured.background =
        Some(BackgroundWork { elapsed_ns: Nanos(1_000_000), bytes: Bytes(MIB * level), operations: None });
    measured.minor_faults = 20 * level;
    measured.operations = Some(1000);
    measured.first_call_ns = Some(Nanos(70_000 * level));
    measured.call_times = CallTimes::new(CallKind::VARIANTS.iter().map(calls));
    measured.metrics.insert("heap".into(), level as f64);
}

/// Arms `a` and `b`, which take 10 ms for each of their `levels`.
fn filled(lab: &str, levels: [u64; 2]) -> Record {
    let level = |case: &Case| levels[usize::from(case.arm == "b")];
    let mut record = Script { files: &FILES, ..script(lab) }.timed(|_, case| 10.0 * level(case) as f64);
    for (case, level) in levels.into_iter().enumerate() {
        let has_job = record.header.plan.experiment.scenarios[0].cases[case].settings.background.is_some();
        amend(&mut record, case, |measured| {
            fill(measured, level);
            measured.background.take_if(|_| !has_job);
        });
    }
    record
}

fn two_arms(top: &str, arm: &str, rest: &str) -> String {
    format!("{top}\n{DATA}[arms]\na = {{ {arm} }}\nb = {{ {arm} }}\n{rest}")
}

/// A limit, as a lab writes it.
fn written(measure: &Measure, value: f64) -> String {
    match measure.unit() {
        Quantity::Seconds => format!("'{}ns'", (value * 1e9).round()),
        Quantity::Bytes => format!("'{}B'", value.round()),
        Quantity::BytesPerSecond => format!("'{}B/s'", value.round()),
        Quantity::PerSecond | Quantity::Number => format!("{value}"),
    }
}

#[test]
fn every_declared_measure_ranks_is_claimed_and_is_compared() {
    const METRICS: &str = "[metrics]\nheap = { unit = 'MiB', better = 'lower' }\n";
    let own = script(&format!("{METRICS}[arms]\na = {{ command = 'true' }}")).parsed().plan.words.metrics;
    for measure in Measure::built_in().chain(own.into_iter().map(Measure::Own)) {
        let can_give = |arm: &&&str| {
            let plan = Script { files: &FILES, ..script(&two_arms("", arm, "")) }.parsed().plan;
            plan.experiment.cases().all(|case| measure.obstacle(case).is_none())
        };
        let arm = KINDS_OF_ARM.iter().find(can_give).unwrap_or_else(|| panic!("no kind of arm gives {measure}"));
        let top = format!("measure = '{measure}'");
        let plain = summarize(&filled(&two_arms(&top, arm, METRICS), [1, 2]));
        let value = |case: usize| plain.scenarios[0].cases[case].measures.value(&measure);
        let (a, b) = value(0).zip(value(1)).unwrap_or_else(|| panic!("`fill` lacks what {measure} is read from"));
        let (low, high) = if a < b { ("a", "b") } else { ("b", "a") };
        let between = written(&measure, (a * b).sqrt());
        let claims = format!(
            "{METRICS}[[claims]]\nlower = '{low}'\nthan = '{high}'\n[[claims]]\nhigher = '{low}'\nthan = '{high}'\n\
             [[claims]]\ncase = '{low}'\nbelow = {between}\n[[claims]]\ncase = '{low}'\nabove = {between}\n\
             [[claims]]\nmeasure = '{measure}'\nsame = ['a', 'b']\n"
        );
        let lab = two_arms(&top, arm, &claims);
        let mut record = filled(&lab, [1, 2]);
        let summary = json(&record);
        let best = if measure.better() == Some(Better::Lower) { low } else { high };
        assert_eq!(summary["scenarios"][0]["best"], json!([best]), "{measure}");
        let figure = &summary["scenarios"][0]["cases"][1]["measures"][measure.to_string()];
        assert!(figure["low"].as_f64().unwrap() <= b && b <= figure["high"].as_f64().unwrap(), "{measure}: {figure}");
        assert_eq!(figure["ratio"]["verdict"], if a < b { "higher" } else { "lower" }, "{measure}");
        let verdicts: Vec<&Value> = summary["claims"].as_array().unwrap().iter().map(|it| &it["verdict"]).collect();
        assert_eq!(verdicts, ["holds", "refuted", "holds", "refuted", "refuted"], "{measure}");

        record.header.plan.words.language = "ko".into();
        assert!(!rendered(&record).answer.is_empty());
        record.header.plan.words.language = "en".into();
        let answer = rendered(&record).answer;
        assert_eq!(answer.contains("as fast"), measure.is_speed(), "{measure}: {answer}");

        let evidence = tempfile::tempdir().unwrap();
        let mut swapped = filled(&lab, [2, 1]);
        swapped.header.started += jiff::SignedDuration::from_mins(1);
        let runs = [record, swapped].map(|record| store(&record, evidence.path()).path().to_owned());
        let printed = labrun().args(["compare", "--json"]).args(&runs).output().unwrap().stdout;
        let comparison: Value = serde_json::from_slice(&printed).unwrap();
        assert_eq!(comparison["scenarios"][0]["changed_rankings"].as_array().unwrap().len(), 1, "{measure}");
        let table = labrun().args(["compare", "--csv"]).args(&runs).output().unwrap().stdout;
        assert_says(&String::from_utf8(table).unwrap(), &format!("\"measure_{measure}\""));
    }
}

#[test]
fn a_sentence_follows_its_measure() {
    let mut record = filled(&two_arms("measure = 'memory'", "", ""), [1, 2]);
    amend(&mut record, 1, |measured| measured.peak_rss_bytes = Some(Bytes(80 * MIB)));
    assert_says(&rendered(&record).answer, "a uses 10.0% of the memory of b (8.00 MiB against 80.0 MiB");
    let terminal = report::terminal(&record, &summarize(&record), false);
    assert!(terminal.contains("Peak memory (MiB)") && !terminal.contains("fast"), "{terminal}");
}

#[test]
fn a_winner_among_several_is_named_by_its_measure() {
    let mut record = filled(&two_arms("measure = 'cpu'", "", "c = { method = 'mmap' }"), [1, 2]);
    amend(&mut record, 2, |measured| measured.user_ns = Nanos(40_000_000));
    assert_says(&rendered(&record).answer, "a uses the least CPU time, ");
    record.header.plan.words.language = "ko".into();
    assert_says(&rendered(&record).answer, "CPU 시간 값이 가장 낮은 것은 a이며");
}

#[test]
fn none_against_some_has_a_verdict_and_no_factor() {
    let claim = "[[claims]]\nlower = 'a'\nthan = 'b'";
    let mut record = filled(&two_arms("measure = 'storage-read'", "", claim), [1, 2]);
    amend(&mut record, 0, |measured| measured.storage_read_bytes = Some(Bytes(0)));
    let report = rendered(&record);
    assert_says(&report.answer, "a comes to 0 B in volume read from storage, and b to 4.00 MiB");
    let all = report.charts.values().fold(report.body, |all, svg| all + svg);
    assert!(!all.contains("inf×") && !all.contains("NaN"), "{all}");
    assert_eq!(json(&record)["claims"][0]["verdict"], "holds");
}

#[test]
fn check_refuses_what_cannot_be_measured_and_says_why() {
    let claim = |keys: &str| format!("[[claims]]\n{}", keys.replace(", ", "\n"));
    let command = "command = 'wc {file}'";
    let refused = [
        (two_arms("measure = 'p98'", "", ""), "there is no measure `p98`"),
        (two_arms("show = ['iops']", "", ""), "did you mean `ops`?"),
        (two_arms("measure = 'p99'", command, ""), "single calls of built-in arms only"),
        (two_arms("measure = 'sync-p99'", "", ""), "it makes no sync calls"),
        (two_arms("measure = 'throughput'", command, ""), "throughput = true"),
        (two_arms("show = 'output'", command, ""), "no {out}"),
        (two_arms("measure = 'first-call'", "", ""), "it is not a function"),
        (two_arms("measure = 'rows'", "", "[metrics]\nrows = { rate = true }"), "a built-in arm reports no metrics"),
        (two_arms("measure = 'rows'", command, "[metrics]\nrows = {}"), "which way is better"),
        (two_arms("", command, "[metrics]\ncpu = {}"), "a measure of labrun's own"),
        (two_arms("", command, "[metrics]\nwait = { unit = 'ms', rate = true }"), "has no rate"),
        (two_arms("", "", &claim("measure = 'p99', case = 'a', below = '10MiB'")), "`p99` is a time"),
        (two_arms("", "", &claim("measure = 'p99', case = 'a', below = 10")), "\"10ms\""),
        (two_arms("", "", &claim("measure = 'memory', case = 'a', below = '10ms'")), "`memory` is a size"),
        (two_arms("", "", &claim("measure = 'throughput', case = 'a', above = '1GiB'")), "a size a second"),
        (two_arms("", "", &claim("measure = 'memory', faster = 'a', than = 'b'")), "write `lower` or `higher`"),
        (two_arms("", "", &claim("below = '1s'")), "also has `case`"),
        (two_arms("", "", &claim("case = 'a', below = '1s', by = 2")), "`by` does not go with this claim"),
        (two_arms("", "", &claim("lower = 'a', than = 'b', by = '100%'")), "`by` cannot be"),
    ];
    for (lab, reason) in refused {
        let parsed = Lab::parse(Path::new("lab.toml"), &lab, &Overrides::default(), Machine::from(&host()));
        assert_says(&format!("{:#}", parsed.expect_err(&lab)), reason);
    }
    assert_eq!(
        script(&two_arms("measure = 'P99.9'", "", "")).parsed().plan.experiment.rules.measure,
        Measure::named("p999")
    );
}

#[test]
fn lower_by_half_is_a_factor_of_two() {
    let claims = "[[claims]]\nlower = 'a'\nthan = 'b'\nby = '45%'\n[[claims]]\nlower = 'a'\nthan = 'b'\nby = '55%'";
    let summary = json(&filled(&two_arms("measure = 'memory'", "", claims), [1, 2]));
    assert_eq!([0, 1].map(|claim| &summary["claims"][claim]["verdict"]), ["holds", "refuted"]);
}

fn with_calls(record: &mut Record, case: usize, times: &[(u64, u64)]) {
    amend(record, case, |measured| measured.call_times = CallTimes::new([(CallKind::Read, times.to_vec())]));
}

#[test]
fn a_tail_that_leaves_the_median_alone_fails_a_p99_gate() {
    let gate = "[[claims]]\nmeasure = 'p99'\nlower = 'b'\nthan = 'a'\nby = 0.9\n[[claims]]\nmeasure = 'p50'\nsame = ['a', 'b']";
    let verdicts = |slow: u64| {
        let mut record = script(&two_arms("", "", gate)).timed(|_, _| 10.0);
        with_calls(&mut record, 0, &[(1000, 1000)]);
        with_calls(&mut record, 1, &[(1000, 980), (slow, 20)]);
        [0, 1].map(|claim| json(&record)["claims"][claim]["verdict"].clone())
    };
    assert_eq!(verdicts(5000), ["refuted", "holds"]);
    assert_eq!(verdicts(1000), ["holds", "holds"]);
}

#[test]
fn a_limit_does_not_hold_when_one_burst_puts_the_percentile_above_it() {
    let mut record =
        script(&two_arms("measure = 'p99'", "", "[[claims]]\ncase = 'a'\nbelow = '10us'")).timed(|_, _| 10.0);
    with_calls(&mut record, 0, &[(1000, 1000)]);
    with_calls(&mut record, 1, &[(1000, 1000)]);
    assert_eq!(json(&record)["claims"][0]["verdict"], "holds");
    let burst = CallTimes::new([(CallKind::Read, vec![(1000, 500), (50_000, 500)])]);
    record.samples[0].measured.as_mut().unwrap().call_times = burst;
    let summary = json(&record);
    assert!(summary["claims"][0]["pairs"][0]["value"].as_f64().unwrap() > 40e-6);
    assert_eq!(summary["claims"][0]["verdict"], "inconclusive");
}

#[test]
fn a_percentile_with_fewer_than_ten_calls_beyond_it_is_null_and_ranks_nothing() {
    let mut record = script(&two_arms("measure = 'p999'", "", "")).timed(|_, _| 10.0);
    with_calls(&mut record, 0, &[(1000, 64)]);
    with_calls(&mut record, 1, &[(2000, 64)]);
    let summary = json(&record);
    let case = &summary["scenarios"][0]["cases"][0];
    assert_eq!([case["measures"].get("p999"), case["latency"].get("p999_ns")], [Some(&Value::Null); 2]);
    assert_eq!(case["missing"]["p999"], "too-few-calls");
    assert!(case["measures"]["p99"]["value"].is_number());
    assert_eq!(summary["scenarios"][0]["measure"], "time");
    assert_says(&rendered(&record).body, "The lab ranks by p999");
}

fn throughput_of(arm: &str, check: Check, change: impl Fn(&mut Measured)) -> (Value, String) {
    let mut record = script(&two_arms("", arm, "")).timed(|_, _| 10.0);
    record.samples.iter_mut().for_each(|sample| sample.check = Some(check));
    amend(&mut record, 0, change);
    (json(&record)["scenarios"][0]["cases"][0]["measures"]["throughput"]["source"].clone(), rendered(&record).body)
}

#[test]
fn own_code_has_a_throughput_only_with_a_source() {
    let head = "command = 'head -n1 {file}', answer = 'stdout'";
    for check in [Check::Agreement, Check::Expected, Check::Itself, Check::Unchecked] {
        let (source, body) = throughput_of(head, check, |_| {});
        assert!(source.is_null() && !body.contains("iB/s"), "{check}: {body}");
    }
    let declared = format!("{head}, throughput = true");
    let (source, body) = throughput_of(&declared, Check::Agreement, |_| {});
    assert_eq!(source, "declared");
    assert_says(&body, "rests on the lab");
    assert_eq!(throughput_of(&format!("{head}, work = 'count-lines'"), Check::Reference, |_| {}).0, "checked");
    let reports = |measured: &mut Measured| _ = measured.metrics.insert("bytes".into(), 4096.0);
    let (source, body) = throughput_of("command = 'tool {file}', timer = 'self'", Check::Unchecked, reports);
    assert_eq!(source, "reported");
    assert_says(&body, "Throughput (KiB/s)");
    let fetched_little = |measured: &mut Measured| measured.storage_read_bytes = Some(Bytes(128 * KIB));
    assert!(throughput_of(&format!("{declared}, cache = 'cold'"), Check::Agreement, fetched_little).0.is_null());
}

#[test]
fn a_metric_is_a_rate_only_where_the_lab_asks_for_one() {
    let metrics = "[metrics]\nrows = { rate = true }\nwait = { unit = 'us' }";
    let mut record = Script { noise: 0.0, ..script(&two_arms("", "command = 'tool {file}', timer = 'self'", metrics)) }
        .timed(|_, _| 10.0);
    let reported = [("p99_us", 190.0), ("rows", 500.0), ("wait", 2500.0)].map(|(name, value)| (name.to_owned(), value));
    amend(&mut record, 0, |measured| measured.metrics = reported.clone().into());
    let body = rendered(&record).body;
    assert_says(&body, "| Case | rows/s | wait (ms) | p99_us |");
    assert_says(&body, "| `a` | 50,000 | 2.50 | 190 |");
    assert!(!body.contains("p99_us/s"), "{body}");
}

#[test]
fn arms_that_move_different_amounts_are_ranked_by_rate() {
    let lab = format!(
        "{DATA}[arms]\nwhole = {{}}\nquarter = {{ length = '16MiB' }}\n[[claims]]\nfaster = 'whole'\nthan = 'quarter'\nby = 1.5"
    );
    let record = script(&lab).timed(|_, case| if case.arm == "whole" { 10.0 } else { 5.0 });
    let summary = json(&record);
    let scenario = &summary["scenarios"][0];
    assert_eq!((&scenario["measure"], &scenario["best"]), (&json!("throughput"), &json!(["whole"])));
    assert_eq!(scenario["cases"][1]["speedup"]["verdict"], "slower");
    assert_eq!(summary["claims"][0]["verdict"], "holds");
    let body = rendered(&record).body;
    assert!(!body.contains("compares times") && !body.contains("as long as"), "{body}");
}

fn with_notes(lab: &str, notes: &str, milliseconds: impl Fn(&Scenario, &Case) -> f64) -> Record {
    Script { files: &[("notes.md", notes)], ..script(&format!("notes = 'notes.md'\n{lab}")) }.timed(milliseconds)
}

/// The value of `name` in each `tag` of an SVG.
fn attributes(svg: &str, tag: &str, name: &str) -> Vec<f64> {
    let value = |line: &str| line.split_once(&format!(" {name}=\""))?.1.split('"').next()?.parse().ok();
    svg.lines().filter(|line| line.starts_with(&format!("<{tag} "))).filter_map(value).collect()
}

const LEVELS: &str = "[arms]\nzip = { command = 'zip -{level} {out}', params = { level = [-1, 0, 3, 6] } }";

#[test]
fn level_zero_is_a_point_on_an_axis_that_suits_it() {
    let report = rendered(&with_notes(LEVELS, "{{ chart('sweep') }}", |_, _| 10.0));
    let svg = &report.charts["charts/sweep-1.svg"];
    let places = attributes(svg, "circle", "cx");
    let steps: Vec<f64> =
        places.windows(2).map(|pair| ((pair[1] - pair[0]) / (places[1] - places[0])).round()).collect();
    assert_eq!(steps, [1.0, 3.0, 3.0]);
    assert!(!svg.contains("log scale"), "{svg}");
    let doubling = LEVELS.replace("-1, 0, 3, 6", "1, 4, 16, 64");
    assert_says(
        &rendered(&with_notes(&doubling, "{{ chart('sweep') }}", |_, _| 10.0)).charts["charts/sweep-1.svg"],
        "log scale",
    );
}

#[test]
fn the_better_case_has_the_longer_bar_in_every_lab() {
    for (top, arm) in [("", ""), ("", "command = 'tool {file}'"), ("measure = 'memory'", "")] {
        let record = filled(&two_arms(top, arm, ""), [1, 2]);
        let terminal = report::terminal(&record, &summarize(&record), false);
        let bars: Vec<usize> =
            terminal.lines().map(|line| line.matches('█').count()).filter(|cells| *cells > 0).collect();
        assert!(bars[0] > bars[1], "{terminal}");
        let svg = &rendered(&record).charts["charts/ranking-1.svg"];
        let bars = &attributes(svg, "rect", "width")[1..];
        assert!(if top.is_empty() { bars[0] > bars[1] } else { bars.is_empty() }, "{svg}");
    }
}

#[test]
fn chart_text_has_eleven_pixels_on_a_phone() {
    for svg in rendered(&scan()).charts.values() {
        let least = attributes(svg, "text", "font-size").into_iter().fold(f64::MAX, f64::min);
        assert!((11.0..20.0).contains(&(least * 360.0 / f64::from(canvas::WIDTH))), "{least}");
    }
}

#[test]
fn notes_quote_compare_and_chart_any_measure() {
    let notes = "{{ case('zip level=6').measure('output') }} | {{ compare('zip level=6', 'zip level=0', measure='output') }} | \
                 {{ compare('zip level=6', 'zip level=0', measure='output').lower }}\n\
                 {{ chart('tradeoff', x='time', y='output') }}{{ table('results', measure='output') }}";
    let level = |case: &Case| case.params[0].value.as_f64().unwrap();
    let mut record = with_notes(LEVELS, notes, |_, case| 10.0 + level(case));
    for (case, size) in [900, 800, 850, 400].into_iter().enumerate() {
        amend(&mut record, case, |measured| measured.output_bytes = Some(Bytes(size * KIB)));
    }
    let report = rendered(&record);
    assert_says(&report.body, "400 KiB | `zip level=6` has 50.0% of the output size of `zip level=0`");
    assert_says(&report.body.to_lowercase(), ") | true");
    assert_says(&report.body, "| Case | Output size (KiB) |");
    let svg = &report.charts["charts/tradeoff-1.svg"];
    let frontier =
        svg.lines().find(|line| line.starts_with("<polyline") && line.contains("stroke-width=\"2\"")).unwrap();
    assert_eq!((attributes(svg, "circle", "cx").len(), frontier.matches(',').count()), (4, 3));
    for (notes, reason) in
        [("case('zip').measure('sise')", "no measure `sise`"), ("chart('ranking', measure='p99')", "`show`")]
    {
        let refusal =
            report::render(&with_notes(LEVELS, &format!("{{{{ {notes} }}}}"), |_, _| 1.0), &summarize(&record), None);
        assert_says(&format!("{:#}", refusal.err().unwrap()), reason);
    }
}

#[test]
fn latency_and_costs_get_a_table_in_each_scenario_where_they_differ() {
    let lab = two_arms("latency = true\ncache = ['warm', 'steady', 'cold']", "", "");
    let mut record = script(&lab).timed(|_, _| 10.0);
    for sample in &mut record.samples {
        let nanos = if sample.scenario == 2 { 90_000 } else { 2000 };
        sample.measured.as_mut().unwrap().call_times = CallTimes::new([(CallKind::Read, vec![(nanos, 1000)])]);
    }
    let report = rendered(&record);
    for head in ["| Calls timed |", "| Page faults |"] {
        assert_eq!(report.body.matches(head).count(), 2, "{}", report.body);
    }
    assert_says(&report.body, "**64 MiB, cold cache**");
    assert_says(&report.charts["charts/latency-1.svg"], "99.9%");
}

#[test]
fn a_lab_with_a_duration_is_ranked_by_rate_and_charts_it_over_time() {
    let mut record = script(&two_arms("duration = '1s'", "", "")).timed(|_, _| 1000.0);
    for (case, first) in [4, 2].into_iter().enumerate() {
        let bytes = vec![first * MIB, MIB, MIB, MIB];
        amend(&mut record, case, |measured| {
            measured.bytes = Some(Bytes(bytes.iter().sum()));
            measured.progress =
                Some(Progress { step_ns: Nanos(250_000_000), bytes: bytes.clone(), operations: vec![1; 4] });
        });
    }
    let scenario = &json(&record)["scenarios"][0];
    assert_eq!(scenario["best"], json!(["a"]));
    assert_eq!(scenario["cases"][0]["rate_over_time"]["bytes_per_second"][0], (16 * MIB) as f64);
    assert_says(&rendered(&record).charts["charts/rate-1.svg"], "MiB/s");
}
