//! From a record to its summary: figures, verdicts, claims and caveats. Pure, and free of any wording.

pub mod compare;

mod case;
mod caveats;
mod claims;
mod ranking;
mod summary;

pub use caveats::{Caveat, CaveatKind};
pub use claims::{ClaimSummary, ClaimVerdict, PairSummary};
pub use summary::*;

use crate::model::{Param, Scenario};
use crate::record::{FORMAT, Record, Rounds};
use crate::stats::Confidence;

pub fn summarize(record: &Record) -> Summary {
    let experiment = &record.header.plan.experiment;
    let rounds = record.rounds();
    let mut confidence = Confidence::for_pairs(experiment.pairs());
    let scenarios: Vec<ScenarioSummary> = (experiment.scenarios.iter().zip(&rounds))
        .map(|(scenario, rounds)| summarize_scenario(record, scenario, rounds, &mut confidence))
        .collect();
    let mut summary = Summary {
        format: FORMAT,
        complete: rounds.iter().all(|rounds| rounds.ending.is_some()),
        margin: experiment.rules.margin,
        interval_level: confidence.level(),
        rounds_needed: confidence.rounds_needed(),
        scenarios,
        claims: Vec::new(),
        caveats: Vec::new(),
        damage: record.damage.clone(),
        confidence,
    };
    summary.claims = record.claims().iter().map(|claim| claims::judge(claim, &summary)).collect();
    summary.caveats = caveats::find(record, &rounds, &summary);
    summary
}

fn summarize_scenario(
    record: &Record,
    scenario: &Scenario,
    rounds: &Rounds,
    confidence: &mut Confidence,
) -> ScenarioSummary {
    let experiment = &record.header.plan.experiment;
    let margin = experiment.rules.margin;
    let mut cases = case::summarize_all(scenario, rounds, &record.header.host, confidence);
    let baseline = cases[scenario.baseline].series.clone();
    for (_, case) in cases.iter_mut().enumerate().filter(|(index, _)| *index != scenario.baseline) {
        case.speedup = confidence.speedup(&baseline, &case.series).map(|speedup| Ratio::new(speedup, margin));
    }
    let ranking = ranking::by_median(&cases);
    let field = ranking::Field::new(&cases, &ranking, confidence, margin);
    let unbeaten = field.unbeaten();
    let all_same = unbeaten.len() == ranking.len() && field.all_same();
    ScenarioSummary {
        id: scenario.id.clone(),
        fixture: scenario.fixture.map(|index| experiment.fixtures[index].name.clone()),
        params: values(&scenario.params),
        baseline: scenario.cases[scenario.baseline].id.clone(),
        best: unbeaten.iter().map(|case| cases[*case].id.clone()).collect(),
        stopped_by: rounds.ending.map(|ending| ending.stopped_by),
        rounds: rounds.whole,
        cases,
        ranking,
        unbeaten,
        all_same,
    }
}

fn values(params: &[Param]) -> serde_json::Map<String, serde_json::Value> {
    params.iter().map(|param| (param.key.clone(), param.value.clone())).collect()
}
