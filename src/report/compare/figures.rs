//! The tables of a scenario: speedups and absolute figures, for each group of runs.

use super::sheet::Sheet;
use super::view::{Group, MOST_ACROSS, Words, shown};
use crate::analysis::compare::{CaseRow, Change, Measurement, RUNS_NEEDED, ScenarioRow, distinct, typical};
use crate::analysis::{CaseStatus, CaseSummary, Ratio};
use crate::model::Measure;
use crate::report::gauge::Gauge;
use crate::report::{figures, table};
use crate::stats::{Interval, Verdict};
use minijinja::context;

impl Words<'_> {
    /// `None` where no run has a speedup.
    pub fn speedups(&self, row: &ScenarioRow, groups: &[Group]) -> Option<Sheet> {
        shown(row).flat_map(|(_, case)| case.runs.iter().flatten()).find(|found| found.speedup.is_some())?;
        let corner =
            self.language.say("column.speedup", context! { baseline => self.case_name(&row.cases[row.baseline_row]) });
        let cases = shown(row).filter(|(index, _)| *index != row.baseline_row).map(|(_, case)| case);
        Some(self.sheet(corner, cases, groups, |case, group| {
            let ratios = speedups(case, group);
            let figure = match ratios[..] {
                [] => return self.language.word("verdict.no-baseline"),
                [ratio] => format!("{}{}", figures::ratio(&ratio), sign(ratio.verdict)),
                _ => spread(&Vec::from_iter(ratios.iter().map(|ratio| ratio.estimate)), "×"),
            };
            self.counted(&figure, ratios.len(), group)
        }))
    }

    /// `None` where no run has a timing.
    pub fn absolutes(&self, row: &ScenarioRow, groups: &[Group]) -> Option<Sheet> {
        let measure = &self.scene.measure(row)?;
        let key = match measure.measure {
            Measure::Throughput if self.is_spanned(row) => "column.spanned",
            Measure::Throughput => "column.throughput",
            Measure::Ops => "column.iops",
            _ => "column.time",
        };
        let corner = self.language.say(key, context! { unit => measure.unit.name });
        Some(self.sheet(corner, shown(row).map(|(_, case)| case), groups, |case, group| {
            let values = self.values(case, group, measure);
            let figure = self.counted(&spread(&values, ""), values.len(), group);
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

    /// A column for each of a few groups, or a row for each of many. `figure` is asked only where there is a timing.
    fn sheet<'a>(
        &self,
        corner: String,
        cases: impl Iterator<Item = &'a CaseRow>,
        groups: &[Group],
        figure: impl Fn(&CaseRow, &Group) -> String,
    ) -> Sheet {
        let mut sheet = Sheet::new(corner.clone(), groups.iter().map(|group| self.language.text(&group.name)), true);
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
            sheet.push(self.case_name(case).to_string(), groups.iter().map(cell));
        }
        if groups.len() > MOST_ACROSS { sheet.transposed(corner) } else { sheet }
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
            Some(CaseStatus::Ok) => self.language.word("verdict.no-baseline"),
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
        let is_time = measure.measure == Measure::Time;
        let timed = case.runs.iter().flatten().filter(|found| found.seconds.is_some());
        if is_time && distinct(timed.map(|found: &Measurement| found.bytes)).len() > 1 {
            return None;
        }
        let change = match (group.setup, &group.runs[..]) {
            (Some(setup), _) => case.changes[setup]?,
            (None, &[run]) if run > 0 => {
                Change { estimate: case.runs[run].as_ref()?.relative_speed?, low: None, high: None, verdict: None }
            }
            _ => return None,
        };
        let factor = if is_time { change.estimate.recip() } else { change.estimate };
        let verdict = change.verdict.map(|verdict| self.verdict(verdict));
        Some(Vec::from_iter([self.language.text(&percent(factor))].into_iter().chain(verdict)).join(" "))
    }

    pub fn verdict(&self, verdict: Verdict) -> String {
        self.language.word(&format!("verdict.{verdict}"))
    }

    /// How to read the tables of speedups, and those of absolute figures.
    pub fn legends(&self, groups: &[Group]) -> [String; 2] {
        let changes = self.comparison.scenarios.iter().flat_map(|row| &row.cases).flat_map(|case| &case.changes);
        let values = context! {
            margin => self.margin(),
            single => groups.iter().any(|group| group.runs.len() == 1),
            several => groups.iter().any(|group| group.runs.len() > 1),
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

pub fn speedups(case: &CaseRow, group: &Group) -> Vec<Ratio> {
    group.runs.iter().filter_map(|run| case.runs[*run].as_ref()?.speedup).collect()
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
    let (low, high) = values.iter().fold((f64::INFINITY, 0.0f64), |(low, high), v| (low.min(*v), high.max(*v)));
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
