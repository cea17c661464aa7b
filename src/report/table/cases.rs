//! The tables that have a row for each case of a scenario.

use super::{Grid, tagged, verdict};
use crate::analysis::{CaseStatus, CaseSummary};
use crate::model::{Latency, Timer};
use crate::report::figures::{self, Unit};
use crate::report::text;
use crate::report::view::View;
use crate::units::{Bytes, MIB, Nanos};
use minijinja::context;
use std::collections::BTreeSet;

const MOST_SYSCALLS: usize = 6;
const MOST_METRICS: usize = 6;

pub struct Rows<'a> {
    view: &'a View,
    scenario: usize,
    shown: Vec<usize>,
    pub grid: Grid,
}

impl<'a> Rows<'a> {
    pub fn new(view: &'a View, scenario: usize, shown: Vec<usize>) -> Self {
        let name =
            |case: &usize| tagged(&view.markdown, text::code(&view.label(scenario, *case)), view.case(scenario, *case));
        let mut grid = Grid::default();
        grid.words(view.markdown.word("column.case"), shown.iter().map(name));
        Rows { view, scenario, shown, grid }
    }

    fn cases(&self) -> impl Iterator<Item = &'a CaseSummary> + '_ {
        self.shown.iter().map(|case| self.view.case(self.scenario, *case))
    }

    fn title(&self, column: &str, unit: &str) -> String {
        self.view.markdown.say(&format!("column.{column}"), context! { unit })
    }

    /// Adds a column, unless no case has its figure. `why` gives the reason of a timed case that lacks it.
    fn column(&mut self, title: String, cell: impl Fn(&CaseSummary) -> Option<String>, why: fn(&CaseSummary) -> &str) {
        if self.cases().all(|case| cell(case).is_none()) {
            return;
        }
        let reason = |case: &CaseSummary| match case.status {
            CaseStatus::Ok => self.view.markdown.word(why(case)),
            status => self.view.markdown.word(&format!("status.{status}")),
        };
        let cells: Vec<String> = self.cases().map(|case| cell(case).unwrap_or_else(|| reason(case))).collect();
        self.grid.numbers(title, cells);
    }

    fn counts(&mut self, column: &str, count: fn(&CaseSummary) -> Option<u64>) {
        self.column(self.title(column, ""), |case| count(case).map(figures::count), unmeasured);
    }

    fn sizes(&mut self, column: &str, size: fn(&CaseSummary) -> Option<Bytes>) {
        let bytes = |case: &CaseSummary| size(case).map(|size| size.0 as f64);
        let unit = Unit::of_sizes(self.cases().filter_map(bytes).reduce(f64::max).map(|most| most.min(MIB as f64)));
        // To three figures, a whole file of 1,024 MiB would seem to lack four.
        let cell = |bytes: f64| match bytes / unit.size {
            whole @ 1000.0.. => figures::count(whole.round() as u64),
            _ => unit.number(bytes),
        };
        self.column(self.title(column, unit.name), |case| bytes(case).map(cell), unmeasured);
    }

    /// Adds a column of words, unless it would say one thing throughout.
    fn distinction(&mut self, column: &str, cell: impl Fn(&CaseSummary) -> String) {
        let cells: Vec<String> = self.cases().map(cell).collect();
        if cells.windows(2).any(|pair| pair[0] != pair[1]) {
            self.grid.words(self.title(column, ""), cells);
        }
    }
}

fn unmeasured(_: &CaseSummary) -> &str {
    "missing.unmeasured"
}

fn no_throughput(case: &CaseSummary) -> &str {
    match case.bytes {
        _ if case.cloned => "missing.cloned",
        Some(Bytes(1..)) => "missing.unproven",
        _ => "missing.no-bytes",
    }
}

pub fn results(rows: &mut Rows) {
    let (view, scenario, language) = (rows.view, rows.scenario, &rows.view.markdown);
    let time = Unit::of_times(rows.cases().filter_map(|case| Some(case.seconds?.p50)));
    rows.column(rows.title("time", time.name), |case| Some(time.number(case.seconds?.p50)), unmeasured);
    let rate = Unit::of_rates(rows.cases().filter_map(|case| case.bytes_per_second));
    let spanned = rows.cases().filter(|case| case.bytes_per_second.is_some()).all(|case| case.spanned);
    let throughput = |case: &CaseSummary| {
        let figure = rate.number(case.bytes_per_second?);
        Some(if case.spanned && !spanned { format!("{figure} ({})", language.word("tag.spanned")) } else { figure })
    };
    rows.column(rows.title(if spanned { "spanned" } else { "throughput" }, rate.name), throughput, no_throughput);
    rows.column(rows.title("iops", ""), |case| case.operations_per_second.map(figures::number), unmeasured);
    let baseline = view.scenarios()[scenario].baseline;
    if rows.cases().any(|case| case.speedup.is_some()) {
        let title = language.say("column.speedup", context! { baseline => view.name(language, scenario, baseline) });
        let ratio =
            |case: &CaseSummary| case.seconds.map(|_| case.speedup.as_ref().map_or("1×".into(), figures::ratio));
        rows.column(title, ratio, unmeasured);
    }
    if rows.shown.len() > 1 {
        let verdicts: Vec<String> = rows.shown.iter().map(|case| verdict(view, language, scenario, *case)).collect();
        rows.grid.words(rows.title("verdict", ""), verdicts);
    }
    rows.distinction("timer", |case| language.word(&format!("timer.{}", case.timer)));
}

pub fn costs(rows: &mut Rows) {
    rows.sizes("peak-memory", |case| case.peak_rss_bytes);
    rows.sizes("anonymous-memory", |case| case.anon_bytes);
    rows.counts("io-calls", |case| case.io_calls);
    rows.counts("page-faults", |case| case.page_faults);
    // A warm sample may show a stray read or two.
    if rows.cases().any(|case| case.fetched_per_byte.is_some_and(|ratio| ratio > 0.5)) {
        rows.sizes("storage-read", |case| case.storage_read_bytes);
    }
    if rows.cases().any(|case| case.fetched_per_byte.is_some_and(|ratio| ratio > 1.1) && case.timer != Timer::Process) {
        rows.column(rows.title("fetched", ""), |case| case.fetched_per_byte.map(figures::number), no_throughput);
    }
}

pub fn syscalls(rows: &mut Rows) {
    rows.counts("syscalls", CaseSummary::syscall_total);
    let language = &rows.view.markdown;
    let by_name = |case: &CaseSummary| {
        let mut calls = Vec::from_iter(case.syscalls.as_ref()?);
        calls.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let rest =
            calls.split_off(calls.len().min(MOST_SYSCALLS)).iter().fold(0, |sum, call| call.1.saturating_add(sum));
        let named = calls.iter().map(|(name, count)| format!("{} {}", text::code(name), figures::count(**count)));
        let others = (rest > 0).then(|| language.say("other-calls", context! { count => figures::count(rest) }));
        Some(named.chain(others).collect::<Vec<_>>().join(", ")).filter(|cell| !cell.is_empty())
    };
    if rows.grid.says_anything() {
        let cells: Vec<String> =
            rows.cases().map(|case| by_name(case).unwrap_or_else(|| language.word("missing.no-calls"))).collect();
        rows.grid.words(rows.title("by-name", ""), cells);
    }
}

pub fn latency(rows: &mut Rows) {
    type Percentile = fn(Latency) -> Nanos;
    let unit = Unit::of_times(rows.cases().filter_map(|case| Some(case.latency?.p50_ns.seconds())).reduce(f64::min));
    let percentiles: [(&str, Percentile); 5] = [
        ("p50", |latency| latency.p50_ns),
        ("p90", |latency| latency.p90_ns),
        ("p99", |latency| latency.p99_ns),
        ("p99.9", |latency| latency.p999_ns),
        ("max", |latency| latency.max_ns),
    ];
    rows.counts("calls-timed", |case| Some(case.latency?.calls));
    for (name, percentile) in percentiles {
        let cell = |case: &CaseSummary| Some(unit.number(percentile(case.latency?).seconds()));
        rows.column(format!("{name} ({})", unit.name), cell, unmeasured);
    }
}

pub fn metrics(rows: &mut Rows) {
    let names: BTreeSet<&String> = rows.cases().flat_map(|case| case.metrics.keys()).collect();
    for name in names.into_iter().take(MOST_METRICS) {
        let exact = |value: f64| {
            if value.fract() == 0.0 && value >= 0.0 { figures::count(value as u64) } else { figures::number(value) }
        };
        rows.column(text::markdown(name), |case| Some(exact(case.metrics.get(name)?.p50)), unmeasured);
        let rate = |case: &CaseSummary| Some(figures::number(case.metrics.get(name)?.per_second));
        rows.column(text::markdown(&format!("{name}/s")), rate, unmeasured);
    }
}
