//! Runs of one lab side by side: what differs between them, and which conclusions survive.
//!
//! Samples of different runs are never paired or pooled. Every list with one item a run is in the order of `runs`.

mod across;
mod align;
mod conclusions;
mod differences;
mod discrepancies;
mod measure;
mod scenarios;
mod setups;

pub use across::{Across, Change, RUNS_NEEDED, across, typical};
pub use conclusions::{ClaimRow, Outcome, Ranking, Tally};
pub use differences::{Difference, Subject};
pub use discrepancies::{Discrepancy, FigureKind};
pub use scenarios::{CaseRow, Measurement, ScenarioRow};
pub use setups::Setup;

use super::{Caveat, Summary, summarize};
use crate::model::{Experiment, Host, Measure};
use crate::record::{FORMAT, Record};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize, Serializer};

pub struct Run {
    /// The name of its folder, and unlike that of any other run here.
    pub id: String,
    pub record: Record,
    pub summary: Summary,
    /// What its summary is ranked by. `None` is speed.
    measure: Option<Measure>,
}

impl Run {
    pub fn new(id: String, record: Record) -> Run {
        let measure = record.header.plan.experiment.rules.measure.clone();
        Run { id, summary: summarize(&record), record, measure }
    }

    /// False where no case of the scenario has the measure that is asked for, so that speed ranks them instead.
    fn is_ranked(&self, scenario: usize) -> bool {
        self.measure.as_ref().is_none_or(|measure| self.summary.scenarios[scenario].measure == *measure)
    }

    pub fn experiment(&self) -> &Experiment {
        &self.record.header.plan.experiment
    }
}

/// A folder that was meant to be compared, and why it was not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeftOut {
    pub id: String,
    pub reason: String,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub format: u32,
    pub lab: String,
    /// What the cases are ranked and compared by. `None` is speed. A `speedup` is how many times better a case is by it.
    #[serde(serialize_with = "name_or_null")]
    pub measure: Option<Measure>,
    /// Any claim or ranking changed.
    pub changed: bool,
    pub claim_tally: Tally,
    /// Counts pairs of cases.
    pub ranking_tally: Tally,
    /// The widest of the runs' margins. Verdicts under different margins could not contradict each other.
    pub margin: f64,
    pub runs: Vec<RunFacts>,
    pub left_out: Vec<LeftOut>,
    pub setups: Vec<Setup>,
    pub differences: Vec<Difference>,
    /// What is known to be the same in every run.
    pub same: Vec<Subject>,
    pub claims: Vec<ClaimRow>,
    pub scenarios: Vec<ScenarioRow>,
    /// Where runs of one setup differ by more than their own intervals allow, the widest gap first.
    pub discrepancies: Vec<Discrepancy>,
}

fn name_or_null<S: Serializer>(measure: &Option<Measure>, serializer: S) -> Result<S::Ok, S::Error> {
    measure.as_ref().map(Measure::name).serialize(serializer)
}

#[derive(Debug, Serialize)]
pub struct RunFacts {
    pub id: String,
    pub started: jiff::Timestamp,
    /// An index into `setups`.
    pub setup: usize,
    pub complete: bool,
    pub damage: Vec<String>,
    pub caveats: Vec<Caveat>,
    pub host: Host,
}

/// The first run is the reference. A run of another lab is an error that gives the reason.
pub fn compare(runs: &mut [Run], left_out: Vec<LeftOut>, measure: Option<&str>) -> Result<Comparison> {
    ensure!(runs.len() > 1, "a comparison takes two runs or more");
    let measure = measure::rank_alike(runs, measure)?;
    let runs = &*runs;
    let aligned = align::scenarios(runs);
    (1..runs.len()).try_for_each(|run| align::check_related(runs, &aligned, run))?;
    let differences = differences::find(runs, &aligned);
    let setups = setups::group(runs, &differences);
    let margin = runs.iter().map(|run| run.summary.margin).fold(0.0, f64::max);
    let claims = conclusions::claims(runs, &aligned);
    let scenarios = scenarios::rows(runs, &aligned, &setups, margin);
    let claim_tally: Tally = claims.iter().map(|claim| Tally::of(claim.outcome)).sum();
    let ranking_tally: Tally = scenarios.iter().map(|scenario| scenario.ranking_tally).sum();
    let facts = |(index, run): (usize, &Run)| RunFacts {
        id: run.id.clone(),
        started: run.record.header.started,
        setup: setups.iter().position(|setup| setup.runs.contains(&index)).unwrap_or(0),
        complete: run.summary.complete,
        damage: run.summary.damage.clone(),
        caveats: run.summary.caveats.clone(),
        host: run.record.header.host.clone(),
    };
    Ok(Comparison {
        format: FORMAT,
        lab: runs[0].record.header.plan.name.clone(),
        measure,
        discrepancies: discrepancies::find(&scenarios, &setups),
        changed: claim_tally.changed + ranking_tally.changed > 0,
        claim_tally,
        ranking_tally,
        margin,
        runs: runs.iter().enumerate().map(facts).collect(),
        left_out,
        same: differences::same(runs, &differences),
        setups,
        differences,
        claims,
        scenarios,
    })
}

/// The items in their order, each once.
pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}
