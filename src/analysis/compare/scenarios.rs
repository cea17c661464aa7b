//! Each scenario and case, with what every run measured of it.

use super::align::{self, Aligned};
use super::conclusions::{self, Ranking, Tally};
use super::speed::{self, Change};
use super::{Run, Setup, distinct};
use crate::analysis::{CaseStatus, CaseSummary, Ratio, Seconds};
use crate::stats::FALSE_WINNER_RISK;
use crate::units::Bytes;
use serde::Serialize;
use serde_json::{Map, Value};

#[derive(Debug, Serialize)]
pub struct ScenarioRow {
    pub id: String,
    /// That of the first run with this scenario. Every run's speedups here are against it.
    pub baseline: String,
    /// For each run, the cases that no other beats. `None` where it lacks the scenario.
    pub best: Vec<Option<Vec<String>>>,
    pub ranking_tally: Tally,
    pub changed_rankings: Vec<Ranking>,
    pub cases: Vec<CaseRow>,
    /// For each run, the scenario's index in its plan.
    #[serde(skip)]
    pub places: Vec<Option<usize>>,
    #[serde(skip)]
    pub baseline_row: usize,
}

#[derive(Debug, Serialize)]
pub struct CaseRow {
    pub id: String,
    pub arm: String,
    /// `None` where a run lacks the case.
    pub runs: Vec<Option<Measurement>>,
    /// For each setup, its speed over that of the first setup.
    pub changes: Vec<Option<Change>>,
}

#[derive(Debug, Serialize)]
pub struct Measurement {
    pub status: CaseStatus,
    pub reason: Option<String>,
    /// Those of the scenario and the case, as this host resolved them.
    pub params: Map<String, Value>,
    pub samples: usize,
    pub bytes: Option<Bytes>,
    pub seconds: Option<Seconds>,
    pub bytes_per_second: Option<f64>,
    pub operations_per_second: Option<f64>,
    pub cloned: bool,
    pub fell_back: bool,
    pub speedup: Option<Ratio>,
    /// Its speed over that in the first run. Samples of two runs are not paired, so this has no interval.
    pub relative_speed: Option<f64>,
    /// The indexes of the scenario and the case in the run's plan.
    #[serde(skip)]
    pub place: (usize, usize),
}

pub fn rows(runs: &[Run], aligned: &[Aligned], setups: &[Setup], margin: f64) -> Vec<ScenarioRow> {
    let changes = aligned.iter().map(|row| row.cases.len()).sum::<usize>() * (setups.len() - 1);
    let judge = Judge { runs, setups, margin, level: 1.0 - FALSE_WINNER_RISK / changes.max(1) as f64 };
    aligned.iter().map(|row| judge.scenario(row)).collect()
}

struct Judge<'a> {
    runs: &'a [Run],
    setups: &'a [Setup],
    margin: f64,
    /// The confidence of each change's interval, so that all of them hold together.
    level: f64,
}

impl Judge<'_> {
    fn scenario(&self, row: &Aligned) -> ScenarioRow {
        let (first, index) = align::first(&row.scenario);
        let plan = &self.runs[first].experiment().scenarios[index];
        // The first run's cases take the first rows, in their own order.
        let baseline_row = plan.baseline;
        let cases: Vec<CaseRow> = (0..row.cases.len()).map(|case| self.case(row, case, baseline_row)).collect();
        let ids: Vec<String> = cases.iter().map(|case| case.id.clone()).collect();
        let (ranking_tally, changed_rankings) = conclusions::rankings(self.runs, row, &ids, self.margin);
        let best = |run: usize| {
            let unbeaten = &self.runs[run].summary.scenarios[row.scenario[run]?].unbeaten;
            let is_best = |case: &usize| row.cases[*case][run].is_some_and(|index| unbeaten.contains(&index));
            Some((0..ids.len()).filter(is_best).map(|case| ids[case].clone()).collect())
        };
        ScenarioRow {
            id: plan.id.clone(),
            baseline: ids[baseline_row].clone(),
            best: (0..self.runs.len()).map(best).collect(),
            ranking_tally,
            changed_rankings,
            cases,
            places: row.scenario.clone(),
            baseline_row,
        }
    }

    fn case(&self, row: &Aligned, case: usize, baseline: usize) -> CaseRow {
        let place = |run: usize| row.scenario[run].zip(row.cases[case][run]);
        let found = |run: usize| place(run).map(|at| &self.runs[run].summary.scenarios[at.0].cases[at.1]);
        let results: Vec<Option<&CaseSummary>> = (0..self.runs.len()).map(found).collect();
        let speeds = speeds(&results);
        let measurement = |run: usize| {
            let (result, place) = (results[run]?, place(run)?);
            let shared = &self.runs[run].summary.scenarios[place.0].params;
            let speedup = || conclusions::speedup(self.runs, row, [case, baseline], run, self.margin);
            Some(Measurement {
                status: result.status,
                reason: result.reason.clone(),
                params: shared.clone().into_iter().chain(result.params.clone()).collect(),
                samples: result.samples,
                bytes: result.bytes,
                seconds: result.seconds,
                bytes_per_second: result.bytes_per_second,
                operations_per_second: result.operations_per_second,
                cloned: result.cloned,
                fell_back: result.fell_back,
                speedup: (case != baseline).then(speedup).flatten(),
                relative_speed: speeds[run].zip(speeds[0]).map(|(speed, first)| speed / first),
                place,
            })
        };
        let of_setup = |setup: &Setup| Vec::from_iter(setup.runs.iter().filter_map(|run| speeds[*run]));
        let change = |setup| speed::change(&of_setup(&self.setups[0]), &of_setup(setup), self.level, self.margin);
        let first = results.iter().flatten().next().expect("a row is made for a run that has it");
        CaseRow {
            id: first.id.clone(),
            arm: first.arm.clone(),
            runs: (0..self.runs.len()).map(measurement).collect(),
            changes: [None].into_iter().chain(self.setups[1..].iter().map(change)).collect(),
        }
    }
}

/// A figure for each run that rises with speed. Times compare only over equal bytes; otherwise it takes a throughput.
fn speeds(results: &[Option<&CaseSummary>]) -> Vec<Option<f64>> {
    let timed = results.iter().flatten().filter(|result| result.seconds.is_some());
    let same_bytes = distinct(timed.map(|result| result.bytes)).len() == 1;
    let speed =
        |result: &CaseSummary| if same_bytes { Some(result.seconds?.p50.recip()) } else { result.bytes_per_second };
    results.iter().map(|result| result.and_then(speed)).collect()
}
