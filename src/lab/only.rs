//! `--only`: narrows a plan to some arms and the baseline.

use super::problem::suggest;
use crate::model::{ClaimPair, Plan};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;

pub fn narrow(mut plan: Plan, only: &[String]) -> Result<Plan> {
    if only.is_empty() {
        return Ok(plan);
    }
    for name in only {
        let arms: BTreeSet<&String> = plan.experiment.cases().map(|case| &case.arm).collect();
        ensure!(
            plan.experiment.cases().any(|case| case.is_called(name)),
            "--only: the lab has no arm `{name}`: {}",
            suggest(name, arms)
        );
    }
    let mut kept_by_scenario = Vec::new();
    for scenario in &mut plan.experiment.scenarios {
        let stays = |index: &usize| {
            *index == scenario.baseline || only.iter().any(|name| scenario.cases[*index].is_called(name))
        };
        let kept: Vec<usize> = (0..scenario.cases.len()).filter(stays).collect();
        scenario.baseline = kept.partition_point(|index| *index < scenario.baseline);
        scenario.cases = kept.iter().map(|index| scenario.cases[*index].clone()).collect();
        kept_by_scenario.push(kept);
    }
    for claim in &mut plan.claims {
        let renumbered = claim.pairs.iter().map(|pair| {
            let place = |old| kept_by_scenario[pair.scenario].binary_search(&old).ok();
            let second = match pair.second {
                Some(second) => Some(place(second)?),
                None => None,
            };
            Some(ClaimPair { scenario: pair.scenario, first: place(pair.first)?, second })
        });
        // A claim with only some of its pairs could hold for the wrong reason.
        claim.pairs = renumbered.collect::<Option<_>>().unwrap_or_default();
    }
    Ok(plan)
}
