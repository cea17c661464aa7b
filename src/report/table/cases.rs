//! The tables that have a row for each case of a scenario.

use super::{Grid, standing, tagged};
use crate::analysis::{CaseStatus, CaseSummary};
use crate::model::{Measure, Missing, Timer};
use crate::report::figures::{self, Unit};
use crate::report::gauge::Gauge;
use crate::report::view::View;
use crate::report::{text, wording};
use crate::units::{Bytes, MIB};
use minijinja::context;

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
        let mut grid = Grid::default();
        grid.words(view.markdown.word("column.case"), shown.iter().map(|case| name(view, scenario, *case)));
        Rows { view, scenario, shown, grid }
    }

    fn cases(&self) -> impl Iterator<Item = &'a CaseSummary> + '_ {
        self.shown.iter().map(|case| self.view.case(self.scenario, *case))
    }

    fn title(&self, column: &str, unit: &str) -> String {
        self.view.markdown.say(&format!("column.{column}"), context! { unit })
    }

    /// Adds a column, unless no case has its figure.
    fn column(&mut self, title: String, cell: impl Fn(&CaseSummary) -> Result<String, Missing>) {
        if self.cases().any(|case| cell(case).is_ok()) {
            self.column_with_gaps(title, cell);
        }
    }

    fn column_with_gaps(&mut self, title: String, cell: impl Fn(&CaseSummary) -> Result<String, Missing>) {
        let reason = |case: &CaseSummary, missing: Missing| match case.status {
            CaseStatus::Ok => wording::missing(&self.view.markdown, missing),
            status => self.view.markdown.word(&format!("status.{status}")),
        };
        let cells = self.cases().map(|case| cell(case).unwrap_or_else(|missing| reason(case, missing)));
        self.grid.numbers(title, Vec::from_iter(cells));
    }

    fn counts(&mut self, column: &str, count: fn(&CaseSummary) -> Option<u64>) {
        self.column(self.title(column, ""), |case| count(case).map(figures::count).ok_or(Missing::Unmeasured));
    }

    fn measure(&mut self, measure: &Measure) {
        let gauge = Gauge::new(measure, self.cases());
        self.column(gauge.title(&self.view.markdown), |case| cell(&gauge, case));
    }

    /// One that the lab asked for says why it is empty.
    fn named_measure(&mut self, measure: &Measure) {
        let gauge = Gauge::new(measure, self.cases());
        self.column_with_gaps(gauge.title(&self.view.markdown), |case| cell(&gauge, case));
    }

    /// In MiB at most, so that a buffer and a whole file can share a column.
    fn sizes(&mut self, measure: &Measure) {
        let most =
            self.cases().filter_map(|case| case.measures.get(measure).ok()).map(wording::magnitude).reduce(f64::max);
        let gauge = Gauge { measure: measure.clone(), unit: Unit::of_sizes(most.map(|most| most.min(MIB as f64))) };
        self.column(gauge.title(&self.view.markdown), |case| cell(&gauge, case));
    }

    /// Adds a column of words, unless it would say one thing throughout.
    fn distinction(&mut self, column: &str, cell: impl Fn(&CaseSummary) -> String) {
        let cells: Vec<String> = self.cases().map(cell).collect();
        if cells.windows(2).any(|pair| pair[0] != pair[1]) {
            self.grid.words(self.title(column, ""), cells);
        }
    }

    fn throughput(&mut self) {
        let (language, gauge) = (&self.view.markdown, Gauge::new(&Measure::Throughput, self.cases()));
        let spanned = self.cases().filter(|case| case.bytes_per_second.is_some()).all(|case| case.spanned);
        let marked = |case: &CaseSummary| {
            let figure = cell(&gauge, case)?;
            Ok(if case.spanned && !spanned { format!("{figure} ({})", language.word("tag.spanned")) } else { figure })
        };
        let title = if spanned { self.title("spanned", gauge.unit.name) } else { gauge.title(language) };
        self.column(title, marked);
    }

    /// The size of what each case reads, where any reads a derived fixture.
    fn inputs(&mut self) {
        let sizes: Vec<_> = self.shown.iter().map(|case| self.input_bytes(*case)).collect();
        if sizes.iter().any(|size| *size != self.view.fixture_bytes(self.scenario)) {
            let unit = Unit::of_sizes(sizes.iter().flatten().map(|bytes| bytes.0 as f64));
            let unknown = || wording::missing(&self.view.markdown, Missing::Unmeasured);
            let cells = sizes.iter().map(|size| size.map_or_else(unknown, |bytes| unit.number(bytes.0 as f64)));
            self.grid
                .numbers(self.view.markdown.say("gauge.input", context! { unit => unit.name }), Vec::from_iter(cells));
        }
    }

    fn input_bytes(&self, case: usize) -> Option<Bytes> {
        let (header, scenario) = (&self.view.header, &self.view.scenarios()[self.scenario]);
        match header.plan.experiment.fixture_of(scenario, &scenario.cases[case].settings) {
            own if own == scenario.fixture => self.view.fixture_bytes(self.scenario),
            derived => Some(header.fixtures.get(derived?)?.bytes),
        }
    }

    fn standings(&mut self, measure: &Measure) {
        let (view, language) = (self.view, &self.view.markdown);
        let standings =
            Vec::from_iter(self.shown.iter().map(|case| standing::of(view, language, self.scenario, *case, measure)));
        if standings.iter().any(|standing| standing.side.is_some()) {
            let baseline = view.name(language, self.scenario, view.scenarios()[self.scenario].baseline);
            let cells =
                standings.iter().map(|standing| standing.ratio.clone().unwrap_or_else(|| standing.verdict.clone()));
            self.grid.numbers(standing::title(language, measure, baseline), cells);
        }
        if self.shown.len() > 1 {
            self.grid.words(self.title("verdict", ""), standings.into_iter().map(|standing| standing.verdict));
        }
    }
}

pub fn name(view: &View, scenario: usize, case: usize) -> String {
    tagged(&view.markdown, text::code(&view.label(scenario, case)), view.case(scenario, case))
}

fn cell(gauge: &Gauge, case: &CaseSummary) -> Result<String, Missing> {
    case.measures.get(&gauge.measure)?;
    gauge.number(case).ok_or(Missing::Unmeasured)
}

/// Speed, the lab's `show`, and how each case stands to the baseline by `ranking`.
pub fn results(rows: &mut Rows, ranking: &Measure) {
    let view = rows.view;
    let outcome = &view.summary.scenarios[rows.scenario];
    let is_named = |measure: &Measure| measure == ranking || view.words.show.contains(measure);
    if !ranking.is_speed() {
        rows.named_measure(ranking);
    }
    if is_named(&Measure::Time) || rows.cases().any(|case| case.seconds.is_some() && case.rate_over_time.is_none()) {
        rows.measure(&Measure::Time);
    }
    rows.throughput();
    if is_named(&Measure::Ops) || outcome.speed == Measure::Ops || rows.cases().any(|case| case.is_about_operations) {
        rows.measure(&Measure::Ops);
    }
    rows.inputs();
    if !is_named(&Measure::Background) {
        rows.measure(&Measure::Background);
    }
    for measure in view.words.show.iter().filter(|measure| !measure.is_speed() && *measure != ranking) {
        rows.named_measure(measure);
    }
    rows.standings(ranking);
    rows.distinction("timer", |case| view.markdown.word(&format!("timer.{}", case.timer)));
}

pub fn costs(rows: &mut Rows) {
    rows.measure(&Measure::Cpu);
    rows.sizes(&Measure::Memory);
    rows.sizes(&Measure::AnonymousMemory);
    if rows.view.does_io(rows.scenario) {
        rows.counts("io-calls", |case| case.io_calls);
    }
    rows.counts("page-faults", |case| case.page_faults);
    // A warm sample may show a stray read or two.
    if rows.cases().any(CaseSummary::reads_from_storage) {
        rows.sizes(&Measure::StorageRead);
    }
    if rows.cases().any(|case| case.fetched_per_byte.is_some_and(|ratio| ratio > 1.1) && case.timer != Timer::Process) {
        let fetched = |case: &CaseSummary| {
            case.measures.get(&Measure::Throughput)?;
            case.fetched_per_byte.map(figures::number).ok_or(Missing::Unmeasured)
        };
        rows.column(rows.title("fetched", ""), fetched);
    }
    let differs = |case: &CaseSummary| {
        case.measures
            .value(&Measure::Output)
            .is_some_and(|output| case.bytes.is_none_or(|bytes| bytes.0 as f64 != output))
    };
    if rows.cases().any(differs) {
        rows.sizes(&Measure::Output);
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

/// The declared metrics, then some of the others.
pub fn metrics(rows: &mut Rows) {
    let mut metrics: Vec<&Measure> = Vec::new();
    for measure in rows.cases().flat_map(|case| case.measures.measures()) {
        if matches!(measure, Measure::Own(_)) && !metrics.contains(&measure) {
            metrics.push(measure);
        }
    }
    metrics.truncate(MOST_METRICS.max(rows.view.words.metrics.len()));
    for measure in metrics {
        rows.measure(measure);
    }
}
