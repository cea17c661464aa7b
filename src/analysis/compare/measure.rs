//! The one measure by which all runs of a comparison are judged.

use super::{Run, distinct};
use crate::analysis::{CaseSummary, summarize};
use crate::model::Measure;
use anyhow::{Context, Result, ensure};

/// Ranks every run by the measure called `name`, or else as the first run's lab asks. `None` is speed.
pub fn rank_alike(runs: &mut [Run], name: Option<&str>) -> Result<Option<Measure>> {
    let measure = match name {
        Some(name) => Some(find(runs, name)?),
        None => runs[0].measure.clone(),
    };
    for run in runs.iter_mut().filter(|run| run.measure != measure) {
        // The record keeps the lab's own choice, which is among the things that may differ.
        let own = std::mem::replace(&mut run.record.header.plan.experiment.rules.measure, measure.clone());
        run.summary = summarize(&run.record);
        run.record.header.plan.experiment.rules.measure = own;
        run.measure = measure.clone();
    }
    Ok(measure)
}

fn find(runs: &[Run], name: &str) -> Result<Measure> {
    let cases = runs.iter().flat_map(|run| run.summary.cases());
    let known = distinct(cases.flat_map(|case| case.measures.measures()));
    let named = known.iter().find(|measure| measure.name() == name.trim()).with_context(|| {
        let names = distinct(known.iter().map(|measure| measure.name())).join(", ");
        format!("no run has a figure for `{name}`. They have: {names}")
    })?;
    ensure!(
        named.better().is_some(),
        "the lab does not say whether more `{name}` is better or worse: give it `better` under [metrics]"
    );
    Ok((*named).clone())
}

/// What shows the speed of one case in several runs. Times compare only over equal amounts; otherwise it takes a rate.
pub fn of_speed<'a>(in_scenario: &Measure, results: impl Iterator<Item = &'a CaseSummary> + Clone) -> Measure {
    let timed = results.filter(|result| result.seconds.is_some());
    if *in_scenario != Measure::Time {
        in_scenario.clone()
    } else if distinct(timed.clone().map(|result| result.bytes)).len() > 1 {
        Measure::Throughput
    } else if timed.clone().all(|result| result.bytes.is_none_or(|bytes| bytes.0 == 0))
        && distinct(timed.filter_map(|result| result.operations)).len() > 1
    {
        Measure::Ops
    } else {
        Measure::Time
    }
}
