//! Each scenario and case, with what every run measured of it.

use super::across::{self, Across, Change};
use super::align::{self, Aligned};
use super::conclusions::{self, Ranking, Rankings, Tally};
use super::{Run, Setup, measure};
use crate::analysis::claims::by_name;
use crate::analysis::{CaseStatus, CaseSummary, Ratio, Seconds};
use crate::model::{Better, Measure};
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
    /// The first of them, where there are very many.
    pub undecided_rankings: Vec<Ranking>,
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
    /// What its absolute figures are of.
    #[serde(serialize_with = "by_name")]
    pub measure: Measure,
    /// `None` where a run lacks the case.
    pub runs: Vec<Option<Measurement>>,
    /// For each setup, its speed over that of the first setup.
    pub changes: Vec<Option<Change>>,
    /// For each setup.
    pub across_runs: Vec<AcrossRuns>,
}

/// Each is `None` unless three runs of the setup have it.
#[derive(Debug, Serialize)]
pub struct AcrossRuns {
    pub value: Option<Across>,
    pub speedup: Option<Across>,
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
    /// Its figure for the case's measure, and that figure's interval within the run.
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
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
        let Rankings { tally, changed, undecided } = conclusions::rankings(self.runs, row, &ids, self.margin);
        let best = |run: usize| {
            let scenario = row.scenario[run]?;
            let unbeaten = &self.runs[run].summary.scenarios[scenario].unbeaten;
            let unbeaten = if self.runs[run].is_ranked(scenario) { &unbeaten[..] } else { &[] };
            let is_best = |case: &usize| row.cases[*case][run].is_some_and(|index| unbeaten.contains(&index));
            Some((0..ids.len()).filter(is_best).map(|case| ids[case].clone()).collect())
        };
        ScenarioRow {
            id: plan.id.clone(),
            baseline: ids[baseline_row].clone(),
            best: (0..self.runs.len()).map(best).collect(),
            ranking_tally: tally,
            changed_rankings: changed,
            undecided_rankings: undecided,
            cases,
            places: row.scenario.clone(),
            baseline_row,
        }
    }

    fn case(&self, row: &Aligned, case: usize, baseline: usize) -> CaseRow {
        let place = |run: usize| row.scenario[run].zip(row.cases[case][run]);
        let found = |run: usize| place(run).map(|at| &self.runs[run].summary.scenarios[at.0].cases[at.1]);
        let results: Vec<Option<&CaseSummary>> = (0..self.runs.len()).map(found).collect();
        let measure = self.measure(row, &results);
        let figure = |run: usize| results[run]?.measures.get(&measure).ok();
        let is_cost = measure.better() == Some(Better::Lower);
        let merit = |run: usize| figure(run).map(|figure| if is_cost { figure.value.recip() } else { figure.value });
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
                value: figure(run).map(|figure| figure.value),
                low: figure(run).and_then(|figure| figure.low),
                high: figure(run).and_then(|figure| figure.high),
                bytes_per_second: result.bytes_per_second,
                operations_per_second: result.operations_per_second,
                cloned: result.cloned,
                fell_back: result.fell_back,
                speedup: (case != baseline).then(speedup).flatten(),
                relative_speed: merit(run).zip(merit(0)).map(|(own, first)| own / first).filter(|it| it.is_normal()),
                place,
            })
        };
        let of_setup = |setup: &Setup| Vec::from_iter(setup.runs.iter().filter_map(|run| merit(*run)));
        let change = |setup| across::change(&of_setup(&self.setups[0]), &of_setup(setup), self.level, self.margin);
        let runs: Vec<Option<Measurement>> = (0..self.runs.len()).map(measurement).collect();
        let first = results.iter().flatten().next().expect("a row is made for a run that has it");
        CaseRow {
            id: first.id.clone(),
            arm: first.arm.clone(),
            across_runs: self.setups.iter().map(|setup| across_runs(setup, &runs)).collect(),
            runs,
            changes: [None].into_iter().chain(self.setups[1..].iter().map(change)).collect(),
            measure,
        }
    }

    fn measure(&self, row: &Aligned, results: &[Option<&CaseSummary>]) -> Measure {
        let (run, scenario) = align::first(&row.scenario);
        let of_speed =
            || measure::of_speed(&self.runs[run].summary.scenarios[scenario].speed, results.iter().flatten().copied());
        self.runs[run].measure.clone().unwrap_or_else(of_speed)
    }
}

fn across_runs(setup: &Setup, runs: &[Option<Measurement>]) -> AcrossRuns {
    let of = |figure: fn(&Measurement) -> Option<f64>| {
        across::across(&Vec::from_iter(setup.runs.iter().filter_map(|run| figure(runs[*run].as_ref()?))))
    };
    AcrossRuns { value: of(|found| found.value), speedup: of(|found| Some(found.speedup?.estimate)) }
}
