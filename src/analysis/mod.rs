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
use crate::stats::{BLOCKS_NEEDED, Confidence, Series};

pub fn summarize(record: &Record) -> Summary {
    let experiment = &record.header.plan.experiment;
    let rounds = record.rounds();
    let times = |rounds: &Rounds| (0..rounds.timed.len()).map(|case| rounds.times(case)).collect();
    let series: Vec<Vec<Series>> = rounds.iter().map(times).collect();
    let confidence = ranking::confidence(&series, experiment.rules.margin);
    let scenarios: Vec<ScenarioSummary> = (experiment.scenarios.iter().zip(&rounds))
        .map(|(scenario, rounds)| summarize_scenario(record, scenario, rounds, &confidence))
        .collect();
    let mut summary = Summary {
        format: FORMAT,
        complete: rounds.iter().all(|rounds| rounds.ending.is_some()),
        margin: experiment.rules.margin,
        interval_level: confidence.level(),
        rounds_needed: BLOCKS_NEEDED,
        blocked: record.header.has_blocks(),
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
    confidence: &Confidence,
) -> ScenarioSummary {
    let experiment = &record.header.plan.experiment;
    let margin = experiment.rules.margin;
    let mut cases = case::summarize_all(scenario, rounds, &record.header.host, confidence);
    let baseline = cases[scenario.baseline].series.clone();
    for (_, case) in cases.iter_mut().enumerate().filter(|(index, _)| *index != scenario.baseline) {
        case.speedup = confidence.ratio(&baseline, &case.series).map(|speedup| Ratio::new(speedup, margin));
    }
    let ranking = ranking::by_median(&cases);
    let field = ranking::Field { cases: &cases, ranking: &ranking, confidence, margin };
    let winner = field.winner();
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
        blocks: record.header.has_blocks().then_some(rounds.blocks),
        has_intervals: rounds.blocks >= BLOCKS_NEEDED,
        winner,
        cases,
        ranking,
        unbeaten,
        all_same,
    }
}

fn values(params: &[Param]) -> serde_json::Map<String, serde_json::Value> {
    params.iter().map(|param| (param.key.clone(), param.value.clone())).collect()
}
