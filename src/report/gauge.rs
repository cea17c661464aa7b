//! One measure, in the unit that suits some cases: what a column, an axis or the terminal shows.

use super::figures::{self, Unit};
use super::language::Language;
use super::view::View;
use super::wording;
use crate::analysis::CaseSummary;
use crate::model::{Better, Measure, Quantity};
use minijinja::context;

#[derive(Clone, Debug, PartialEq)]
pub struct Gauge {
    pub measure: Measure,
    pub unit: Unit,
}

impl Gauge {
    pub fn new<'a>(measure: &Measure, cases: impl IntoIterator<Item = &'a CaseSummary>) -> Gauge {
        let values = cases.into_iter().filter_map(|case| case.measures.get(measure).ok()).map(wording::magnitude);
        Gauge { measure: measure.clone(), unit: Unit::of(measure.unit(), values) }
    }

    /// What shows the ranking of a scenario. A rate stands for time where it puts the cases in the same order.
    pub fn of_ranking(view: &View, scenario: usize) -> Gauge {
        let cases: Vec<&CaseSummary> = view.timed(scenario).into_iter().map(|case| view.case(scenario, case)).collect();
        let measure = &view.summary.scenarios[scenario].measure;
        let is_chosen = view.header.plan.experiment.rules.measure.as_ref() == Some(measure);
        let same_amount = cases.windows(2).all(|pair| pair[0].bytes == pair[1].bytes);
        match measure {
            Measure::Time if same_amount && !is_chosen => Gauge::of_speed(&cases),
            Measure::Throughput if !is_chosen => Gauge::of_speed(&cases),
            _ => Gauge::new(measure, cases),
        }
    }

    /// A rate where every case has one, and otherwise time.
    pub fn of_speed(cases: &[&CaseSummary]) -> Gauge {
        let all_have = |measure| !cases.is_empty() && cases.iter().all(|case| case.measures.get(measure).is_ok());
        // Operations say as much as bytes only where they are all of one size.
        let size = |case: &CaseSummary| Some(case.bytes_per_second? / case.operations_per_second?);
        let same_job = cases.windows(2).all(|pair| match (size(pair[0]), size(pair[1])) {
            (Some(first), Some(second)) => (first / second - 1.0).abs() < 0.01,
            (first, second) => first == second,
        });
        let measure = if same_job && all_have(&Measure::Ops) && cases.iter().all(|case| case.is_about_operations) {
            Measure::Ops
        } else if all_have(&Measure::Throughput) {
            Measure::Throughput
        } else {
            Measure::Time
        };
        Gauge::new(&measure, cases.iter().copied())
    }

    /// In the gauge's unit.
    pub fn value(&self, case: &CaseSummary) -> Option<f64> {
        Some(case.measures.value(&self.measure)? / self.unit.size)
    }

    /// Where a chart puts the case: at its value, or at the most that it can be if that is all that is known.
    pub fn place(&self, case: &CaseSummary) -> Option<f64> {
        Some(wording::magnitude(case.measures.get(&self.measure).ok()?) / self.unit.size)
    }

    pub fn is_bound(&self, case: &CaseSummary) -> bool {
        wording::is_unresolved(&self.measure, case)
    }

    pub fn interval(&self, case: &CaseSummary) -> Option<(f64, f64)> {
        let interval = case.measures.get(&self.measure).ok()?.interval()?;
        Some((interval.low / self.unit.size, interval.high / self.unit.size))
    }

    /// Each sample's value, in the order taken.
    pub fn samples(&self, case: &CaseSummary) -> Vec<f64> {
        let figure = case.measures.get(&self.measure).ok();
        figure.into_iter().flat_map(|figure| figure.observed().series().values()).map(|v| v / self.unit.size).collect()
    }

    /// The number alone. A count is given in full, and so is a size that three figures would round to another.
    pub fn number(&self, case: &CaseSummary) -> Option<String> {
        let value = self.value(case)?;
        if let Some(coarse) = self.unit.coarse(case.measures.get(&self.measure).ok()?.observed()) {
            return Some(coarse);
        }
        Some(match self.measure.unit() {
            Quantity::Number => figures::exact(value),
            Quantity::Bytes if value >= 1000.0 || self.unit.size == 1.0 => figures::exact(value.round()),
            _ => figures::number(value),
        })
    }

    /// The length of a bar, as a share of the longest among `cases`. The better case always has the longer bar.
    pub fn merit<'a>(&self, case: &CaseSummary, cases: impl Iterator<Item = &'a CaseSummary>) -> Option<f64> {
        let magnitude = |case: &CaseSummary| case.measures.get(&self.measure).ok().map(wording::magnitude);
        let (value, values) = (magnitude(case)?, cases.filter_map(magnitude));
        let (part, whole) = match self.measure.better() {
            Some(Better::Lower) => (values.fold(value, f64::min), value),
            _ => (value, values.fold(value, f64::max)),
        };
        (part >= 0.0).then(|| if part == whole { 1.0 } else { part / whole })
    }

    /// The head of a column: `CPU time (ms)`.
    pub fn title(&self, language: &Language) -> String {
        let values = context! { unit => self.unit.name, ..wording::values(language, &self.measure) };
        language.say("gauge.title", values)
    }

    /// The same in little room. The unit of a speed says enough.
    pub fn brief(&self, language: &Language) -> String {
        match self.measure {
            Measure::Time | Measure::Throughput => self.unit.name.to_owned(),
            _ => self.title(language),
        }
    }

    /// `CPU time (ms), lower is better`.
    pub fn axis(&self, language: &Language) -> String {
        let better = self.measure.better().map(|better| better.to_string());
        language.say("gauge.axis", context! { title => self.title(language), better, speed => self.measure.is_speed() })
    }
}
