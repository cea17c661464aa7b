//! How the profiles of two cases differ. Sampling slows a pass, so a profile gives only shares: the time that they
//! are shares of comes from the timed samples.

use super::{Both, DEVIATIONS, Match, Side};
use crate::analysis::{Activity, Profiled};
use std::collections::{BTreeMap, BTreeSet};

const FUNCTION_NEEDS_OF_THE_GAP: f64 = 0.3;
const ACTIVITY_NEEDS_OF_THE_GAP: f64 = 0.4;

#[derive(Clone, Debug, PartialEq)]
pub struct Difference<T> {
    pub of: T,
    /// Of each case's stacks.
    pub shares: Both,
    /// CPU time in one sample.
    pub seconds: Both,
    /// It is more than the chance of sampling would give.
    is_clear: bool,
}

/// The CPU time that a case's stacks stand for.
fn sampled_seconds(side: &Side) -> Option<f64> {
    let profile = side.profile().filter(|profile| profile.stacks > 0)?;
    let share = if profile.kernel_hidden { side.shares.user? / side.shares.cpu } else { 1.0 };
    Some(side.counters.cpu_seconds * share)
}

/// The largest difference first, in either direction.
fn compare<T: Ord + Clone>(cases: &Match, shares: fn(&Profiled) -> &BTreeMap<T, f64>) -> Option<Vec<Difference<T>>> {
    let (slower, faster) = (cases.slower.profile()?, cases.faster.profile()?);
    let whole = cases.amounts(sampled_seconds)?;
    let names: BTreeSet<&T> = shares(slower).keys().chain(shares(faster).keys()).collect();
    let difference = |of: &T| {
        let share = |profile| shares(profile).get(of).copied().unwrap_or(0.0);
        let error =
            |profile: &Profiled, share: f64| (share.max(1.0 / profile.stacks as f64) / profile.stacks as f64).sqrt();
        let shares = Both { slower: share(slower), faster: share(faster) };
        let seconds = Both { slower: shares.slower * whole.slower, faster: shares.faster * whole.faster };
        let error = (error(slower, shares.slower) * whole.slower).hypot(error(faster, shares.faster) * whole.faster);
        Difference { of: of.clone(), shares, seconds, is_clear: seconds.gap().abs() > DEVIATIONS * error }
    };
    let mut all: Vec<Difference<T>> = names.into_iter().map(difference).collect();
    all.sort_by(|a, b| b.seconds.gap().abs().total_cmp(&a.seconds.gap().abs()));
    Some(all)
}

/// The functions whose time clearly differs.
pub fn differences(cases: &Match) -> Vec<Difference<String>> {
    let all = compare(cases, |profile| &profile.functions).unwrap_or_default();
    all.into_iter().filter(|found| found.is_clear).collect()
}

fn largest<T>(cases: &Match, all: Vec<Difference<T>>, needed: f64) -> Option<Difference<T>> {
    let gap = cases.amounts(|side| Some(side.counters.cpu_seconds))?.gap();
    let first = all.into_iter().find(|found| found.seconds.gap() > 0.0)?;
    (first.is_clear && first.seconds.gap() >= needed * gap).then_some(first)
}

/// A name in brackets only says which file the code is in.
pub(super) fn function(cases: &Match) -> Option<Difference<String>> {
    let all = compare(cases, |profile| &profile.functions)?;
    largest(cases, all, FUNCTION_NEEDS_OF_THE_GAP).filter(|found| !found.of.starts_with('['))
}

pub(super) fn activity(cases: &Match) -> Option<Difference<Activity>> {
    largest(cases, compare(cases, |profile| &profile.activities)?, ACTIVITY_NEEDS_OF_THE_GAP)
}
