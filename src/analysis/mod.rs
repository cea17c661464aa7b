//! From a record to its summary: figures, verdicts, claims and caveats. Pure, and free of any wording.

pub mod compare;
pub mod why;

mod calls;
mod case;
mod caveats;
mod claims;
mod counters;
mod figure;
mod profile;
mod ranking;
mod shares;
mod summary;

pub use crate::model::ClaimVerdict;
pub use calls::{LatencySummary, RateOverTime};
pub use caveats::{Caveat, CaveatKind, RATE_HELD};
pub use claims::{ClaimSummary, PairSummary};
pub use counters::CounterSummary;
pub use figure::{Figure, Figures, Relation};
pub use profile::{Activity, FunctionShare, Profiled};
pub use shares::{Limit, TimeShares};
pub use summary::*;

use crate::model::{Case, Measure, Param, Sample, Scenario};
use crate::record::{Record, Rounds};
use crate::stats::{BLOCKS_NEEDED, Series};
use figure::Wanted;

pub fn summarize(record: &Record) -> Summary {
    let experiment = &record.header.plan.experiment;
    let rounds = record.rounds();
    let both = || experiment.scenarios.iter().zip(&rounds);
    let series: Vec<Vec<Series>> = both().map(|(scenario, rounds)| ranked_series(record, scenario, rounds)).collect();
    let confidence = ranking::confidence(&series, experiment.rules.margin);
    let named_measures = named_measures(record);
    let wanted = Wanted { named: &named_measures, metrics: &record.words().metrics, confidence: &confidence };
    let scenarios = both().map(|(scenario, rounds)| summarize_scenario(record, scenario, rounds, &wanted)).collect();
    let mut summary = Summary {
        format: record.header.format,
        complete: rounds.iter().all(|rounds| rounds.ending.is_some()),
        margin: experiment.rules.margin,
        interval_level: confidence.level(),
        rounds_needed: BLOCKS_NEEDED,
        blocked: record.header.has_blocks(),
        scenarios,
        claims: Vec::new(),
        caveats: Vec::new(),
        damage: record.damage.clone(),
        named_measures,
        confidence,
    };
    summary.claims = record.claims().iter().map(|claim| claims::judge(claim, &summary)).collect();
    summary.caveats = caveats::find(record, &rounds, &summary);
    summary
}

/// Those that the lab ranks by, shows or makes a claim about, each once.
fn named_measures(record: &Record) -> Vec<Measure> {
    let claimed = record.claims().iter().filter_map(|claim| claim.measure.as_ref());
    let mut named = Vec::new();
    for measure in record.header.plan.experiment.rules.measure.iter().chain(&record.words().show).chain(claimed) {
        if !named.contains(measure) {
            named.push(measure.clone());
        }
    }
    named
}

fn timed_cases<'a>(scenario: &'a Scenario, rounds: &'a Rounds) -> Vec<(&'a Case, &'a [&'a Sample])> {
    scenario.cases.iter().zip(rounds.timed.iter().map(Vec::as_slice)).collect()
}

fn ranked_series(record: &Record, scenario: &Scenario, rounds: &Rounds) -> Vec<Series> {
    let cases = timed_cases(scenario, rounds);
    let measure = Measure::ranking(record.header.plan.experiment.rules.measure.as_ref(), &cases);
    let observed = cases.iter().filter_map(|(case, samples)| measure.observe(case, samples).ok());
    observed.map(|observed| observed.series().clone()).collect()
}

fn summarize_scenario(record: &Record, scenario: &Scenario, rounds: &Rounds, wanted: &Wanted) -> ScenarioSummary {
    let (experiment, confidence) = (&record.header.plan.experiment, wanted.confidence);
    let margin = experiment.rules.margin;
    let timed = timed_cases(scenario, rounds);
    let speed = Measure::speed(&timed);
    let measure = Measure::ranking(experiment.rules.measure.as_ref(), &timed);
    let mut cases = case::summarize_all(scenario, rounds, &record.header.host, wanted);
    let baseline = cases[scenario.baseline].measures.clone();
    for (_, case) in cases.iter_mut().enumerate().filter(|(index, _)| *index != scenario.baseline) {
        case.measures.relate_to(&baseline, confidence, margin);
        let speedup = case.measures.advantage(&speed, &baseline, confidence);
        case.speedup = speedup.map(|speedup| Ratio::new(speedup, margin));
    }
    let ranking = ranking::best_first(&cases, &measure);
    let field = ranking::Field { cases: &cases, measure: &measure, ranking: &ranking, confidence, margin };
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
        measure,
        speed,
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
