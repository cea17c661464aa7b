//! Finds the runs of one setup that differ by more than their own intervals allow.

use super::{Measurement, ScenarioRow, Setup};
use crate::stats::Interval;
use serde::Serialize;
use strum::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FigureKind {
    Speedup,
    Value,
}

/// A figure whose intervals in two runs of one setup do not meet.
#[derive(Debug, Serialize)]
pub struct Discrepancy {
    pub scenario: String,
    pub case: String,
    pub figure: FigureKind,
    /// The run in which it is lowest, and that in which it is highest.
    pub runs: [usize; 2],
    /// The higher estimate over the lower.
    pub factor: f64,
    /// The rows of the scenario and the case.
    #[serde(skip)]
    pub rows: [usize; 2],
}

/// One run's figure.
struct Estimate {
    run: usize,
    value: f64,
    interval: Interval,
}

impl FigureKind {
    fn of(self, run: usize, found: &Measurement) -> Option<Estimate> {
        let (value, interval) = match self {
            FigureKind::Speedup => (found.speedup?.estimate, found.speedup?.interval()?),
            FigureKind::Value => (found.value?, Interval { low: found.low?, high: found.high? }),
        };
        Some(Estimate { run, value, interval })
    }
}

/// The widest gap first.
pub fn find(scenarios: &[ScenarioRow], setups: &[Setup]) -> Vec<Discrepancy> {
    let mut found = Vec::new();
    for (scenario_row, scenario) in scenarios.iter().enumerate() {
        for (case_row, case) in scenario.cases.iter().enumerate() {
            for (setup, figure) in setups.iter().flat_map(|it| [(it, FigureKind::Speedup), (it, FigureKind::Value)]) {
                let estimates = setup.runs.iter().filter_map(|run| figure.of(*run, case.runs[*run].as_ref()?));
                let Some((runs, factor)) = apart(&Vec::from_iter(estimates)) else { continue };
                let rows = [scenario_row, case_row];
                found.push(Discrepancy {
                    scenario: scenario.id.clone(),
                    case: case.id.clone(),
                    figure,
                    runs,
                    factor,
                    rows,
                });
            }
        }
    }
    found.sort_by(|a, b| b.factor.total_cmp(&a.factor));
    found
}

/// The two runs that are furthest apart and the factor between them, if their intervals do not meet.
fn apart(estimates: &[Estimate]) -> Option<([usize; 2], f64)> {
    let lowest = estimates.iter().min_by(|a, b| a.interval.high.total_cmp(&b.interval.high))?;
    let highest = estimates.iter().max_by(|a, b| a.interval.low.total_cmp(&b.interval.low))?;
    (lowest.interval.high < highest.interval.low).then_some(([lowest.run, highest.run], highest.value / lowest.value))
}
