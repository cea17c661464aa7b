//! The tables of a scenario: speedups and absolute figures, for each group of runs.

use super::view::{Group, MOST_ACROSS, Words};
use crate::analysis::compare::{CaseRow, Change, RUNS_NEEDED, ScenarioRow, across, distinct, typical};
use crate::analysis::{CaseStatus, CaseSummary, Ratio};
use crate::model::{Better, Measure};
use crate::report::gauge::Gauge;
use crate::report::table::Grid;
use crate::report::{figures, table, wording};
use crate::stats::{Interval, Verdict};
use minijinja::context;

/// Single runs, and a setup that they share.
const MOST_COLUMNS: usize = MOST_ACROSS + 1;

impl Words<'_> {
    /// `None` where no run has a speedup.
    pub fn speedups(&self, row: &ScenarioRow, groups: &[Group]) -> Option<Grid> {
        self.scene.shown(row).flat_map(|(_, case)| case.runs.iter().flatten()).find(|found| found.speedup.is_some())?;
        let baseline = self.case_name(&row.cases[row.baseline_row]);
        let corner = match self.other_measure() {
            Some(_) => self.say("column.ratio", context! { baseline }),
            None => self.language.say("column.speedup", context! { baseline }),
        };
        let cases = self.scene.shown(row).filter(|(index, _)| *index != row.baseline_row).map(|(_, case)| case);
        Some(self.grid(corner, cases, groups, |case, group| {
            let ratios = self.ratios(case, group);
            let figure = match ratios[..] {
                [] => return self.lack(case, group),
                [ratio] => match factor(ratio.estimate, ratio.interval()) {
                    Some(factor) => format!("{factor}{}", sign(ratio.verdict)),
                    None => self.verdict(ratio.verdict),
                },
                _ => of_group(&Vec::from_iter(ratios.iter().map(|ratio| ratio.estimate)), "×", group),
            };
            self.counted(&figure, ratios.len(), group)
        }))
    }

    /// `None` where no run has a timing.
    pub fn absolutes(&self, row: &ScenarioRow, groups: &[Group]) -> Option<Grid> {
        let measure = &self.scene.measure(row)?;
        let corner = match measure.measure {
            Measure::Throughput if self.is_spanned(row) => {
                self.language.say("column.spanned", context! { unit => measure.unit.name })
            }
            _ => measure.title(&self.language),
        };
        Some(self.grid(corner, self.scene.shown(row).map(|(_, case)| case), groups, |case, group| {
            let values = self.values(case, group, measure);
            if values.is_empty() {
                return self.lack(case, group);
            }
            if let Some(most) = self.bound(case, group, measure) {
                return self.counted(&format!("< {}", figures::at_most(most)), values.len(), group);
            }
            let figure = self.counted(&of_group(&values, "", group), values.len(), group);
            match self.change(case, group, measure) {
                Some(change) => format!("{figure}  {change}"),
                None => figure,
            }
        }))
    }

    /// The median of each run in the group that has one.
    pub fn values(&self, case: &CaseRow, group: &Group, measure: &Gauge) -> Vec<f64> {
        group.runs.iter().filter_map(|run| measure.value(self.scene.result(case, *run)?)).collect()
    }

    /// The most that a figure can be in the group, where the counter of some run cannot tell it from zero.
    fn bound(&self, case: &CaseRow, group: &Group, measure: &Gauge) -> Option<f64> {
        let results = group.runs.iter().filter_map(|run| self.scene.result(case, *run));
        let observed =
            Vec::from_iter(results.filter_map(|result| Some(result.measures.get(&measure.measure).ok()?.observed())));
        let most = observed.iter().map(|it| (it.value() + it.error()) / measure.unit.size).reduce(f64::max);
        most.filter(|_| observed.iter().any(|it| it.is_unresolved()))
    }

    /// A column for each of a few groups, or a row for each of many. `figure` is asked only where there is a timing.
    fn grid<'a>(
        &self,
        corner: String,
        cases: impl Iterator<Item = &'a CaseRow>,
        groups: &[Group],
        figure: impl Fn(&CaseRow, &Group) -> String,
    ) -> Grid {
        let mut grid = Grid::headed(corner, groups.iter().map(|group| self.language.text(&group.name)));
        for case in cases {
            let cell = |group: &Group| {
                let mut results = group.runs.iter().filter_map(|run| self.scene.result(case, *run));
                let is_untimed = results.all(|result| result.seconds.is_none());
                match self.unusual(case, group) {
                    _ if is_untimed => self.lack(case, group),
                    Some(unusual) => table::tagged(&self.language, figure(case, group), unusual),
                    None => figure(case, group),
                }
            };
            grid.push(self.case_name(case).to_string(), groups.iter().map(cell));
        }
        if groups.len() > MOST_COLUMNS { grid.transposed().of_numbers() } else { grid.of_numbers() }
    }

    /// A result in the group where the case did not do what its name suggests.
    pub fn unusual(&self, case: &CaseRow, group: &Group) -> Option<&CaseSummary> {
        group
            .runs
            .iter()
            .filter_map(|run| self.scene.result(case, *run))
            .find(|result| result.cloned || result.fell_back)
    }

    /// Every case looks at one byte a page, so that its throughput is of the bytes that it spans.
    pub fn is_spanned(&self, row: &ScenarioRow) -> bool {
        let results = |case| (0..self.scene.runs.len()).filter_map(move |run| self.scene.result(case, run));
        row.cases.iter().flat_map(results).all(|result| result.spanned)
    }

    /// Why a group has no figure for a case.
    pub fn lack(&self, case: &CaseRow, group: &Group) -> String {
        let why = |run: &usize| match case.runs[*run].as_ref().map(|found| found.status) {
            None => self.word("absent"),
            Some(CaseStatus::Ok) => match self.scene.result(case, *run).map(|it| it.measures.get(&case.measure)) {
                Some(Err(missing)) if self.comparison.measure.is_some() => wording::missing(&self.language, missing),
                _ => self.language.word("verdict.no-baseline"),
            },
            Some(status) => self.language.word(&format!("status.{status}")),
        };
        distinct(group.runs.iter().map(why)).join(" / ")
    }

    /// Says so where a figure comes from only some of the group's runs.
    fn counted(&self, figure: &str, count: usize, group: &Group) -> String {
        self.say("from-some", context! { figure, count, all => count == group.runs.len() })
    }

    /// How the figure differs from that of the first group, with the verdict where there are runs enough for one.
    fn change(&self, case: &CaseRow, group: &Group, measure: &Gauge) -> Option<String> {
        // Times of different amounts do not compare.
        if measure.measure == Measure::Time && case.measure != Measure::Time {
            return None;
        }
        let mut results = (0..self.scene.runs.len()).filter_map(|run| self.scene.result(case, run));
        if results.any(|result| wording::is_unresolved(&measure.measure, result)) {
            return None;
        }
        let change = match (group.setup, &group.runs[..]) {
            (Some(setup), _) => case.changes[setup]?,
            (None, &[run]) if run > 0 => {
                Change { estimate: case.runs[run].as_ref()?.relative_speed?, low: None, high: None, verdict: None }
            }
            _ => return None,
        };
        let factor =
            if measure.measure.better() == Some(Better::Lower) { change.estimate.recip() } else { change.estimate };
        let turned =
            |verdict| self.as_shown(Ratio { estimate: 1.0, low: None, high: None, verdict, means: None }).verdict;
        let verdict = change.verdict.map(|verdict| self.verdict(turned(verdict)));
        Some(Vec::from_iter([self.language.text(&percent(factor))].into_iter().chain(verdict)).join(" "))
    }

    /// An advantage as readers see it: a speedup, or for another measure the one case's value over the other's.
    pub fn as_shown(&self, advantage: Ratio) -> Ratio {
        let is_cost = self.other_measure().is_some_and(|measure| measure.better() == Some(Better::Lower));
        if is_cost { advantage.inverse() } else { advantage }
    }

    /// Against the baseline, as shown, in each run of the group that has one.
    pub fn ratios(&self, case: &CaseRow, group: &Group) -> Vec<Ratio> {
        group.runs.iter().filter_map(|run| Some(self.as_shown(case.runs[*run].as_ref()?.speedup?))).collect()
    }

    /// Of a ratio as it is shown.
    pub fn verdict(&self, verdict: Verdict) -> String {
        match (self.other_measure(), verdict) {
            (Some(_), Verdict::Faster) => self.language.word("gauge.higher"),
            (Some(_), Verdict::Slower) => self.language.word("gauge.lower"),
            _ => self.language.word(&format!("verdict.{verdict}")),
        }
    }

    /// How to read the tables of speedups, and those of absolute figures.
    pub fn legends(&self, groups: &[Group]) -> [String; 2] {
        let changes = self.comparison.scenarios.iter().flat_map(|row| &row.cases).flat_map(|case| &case.changes);
        let values = context! {
            margin => self.margin(),
            single => groups.iter().any(|group| group.runs.len() == 1),
            several => groups.iter().any(|group| group.runs.len() > 1),
            across => groups.iter().any(|group| group.setup.is_some() && group.runs.len() >= RUNS_NEEDED),
            first => (groups.len() > 1).then(|| &groups[0].name),
            judged => groups[0].setup.is_some() && changes.flatten().any(|change| change.verdict.is_some()),
            needed => RUNS_NEEDED,
        };
        ["about.speedups", "about.absolutes"].map(|key| self.say(key, values.clone()))
    }

    pub fn margin(&self) -> String {
        format!("{}%", figures::chosen(self.comparison.margin * 100.0))
    }
}

/// `2.31× [2.20, 2.44]`. `None` against zero, where there is no factor to give.
pub fn factor(estimate: f64, interval: Option<Interval>) -> Option<String> {
    if interval.is_some_and(|interval| interval.low == 0.0 && interval.high == estimate && estimate > 0.0) {
        return Some(figures::bound(estimate));
    }
    let has_factor = estimate.is_normal() && interval.is_none_or(|interval| interval.high.is_finite());
    has_factor.then(|| bracketed(estimate, "×", interval))
}

fn bracketed(value: f64, suffix: &str, interval: Option<Interval>) -> String {
    let ends = interval.map(figures::outward).map(|(low, high)| format!(" [{low}, {high}]"));
    format!("{}{suffix}{}", figures::number(value), ends.unwrap_or_default())
}

/// With the interval across its runs, if they are of one setup and enough. Otherwise with their range.
fn of_group(values: &[f64], suffix: &str, group: &Group) -> String {
    match across(values).filter(|_| group.setup.is_some()) {
        Some(found) => bracketed(found.estimate, suffix, Some(found.interval)),
        None => spread(values, suffix),
    }
}

fn sign(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Faster | Verdict::Slower => "",
        Verdict::Same => " ≈",
        Verdict::Inconclusive => " ?",
    }
}

/// One run's figure, or the typical one of several and their range.
pub fn spread(values: &[f64], suffix: &str) -> String {
    if let [only] = values {
        return format!("{}{suffix}", figures::number(*only));
    }
    let (low, high) =
        values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), v| (low.min(*v), high.max(*v)));
    if !high.is_finite() {
        return if low.is_finite() { format!("≥ {}{suffix}", figures::number(low)) } else { "∞".into() };
    }
    let (low, high) = figures::outward(Interval { low, high });
    format!("{}{suffix} ({low}–{high})", figures::number(typical(values)))
}

/// A factor as a change. Nearly all is not printed as all.
fn percent(factor: f64) -> String {
    match (factor - 1.0) * 100.0 {
        change if change.abs() < 0.05 => "±0.0%".into(),
        change if change.abs() < 9.95 => format!("{change:+.1}%"),
        change if (-99.0..999.5).contains(&change) => format!("{change:+.0}%"),
        _ => format!("×{}", figures::number(factor)),
    }
}
