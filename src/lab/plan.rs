//! Reads the whole tree of a lab into a plan.

mod expect;

use super::code::{ENDS_WITH_ITS_STEP, leaves_a_job};
use super::keys::{Keyed, lab};
use super::measures::Measures;
use super::node::Node;
use super::problem::Checked;
use super::select::Selector;
use super::sweep::Axis;
use super::value::Machine;
use super::{claims, fixtures, scenarios, words};
use crate::model::command::Shell;
use crate::model::{Answers, Claim, Experiment, Key, Plan, Rules, Words};
use crate::units::Nanos;

const DEFAULT_SEED: u64 = 81;
const SECOND: u64 = 1_000_000_000;

/// The plan, and each group of settings as written: the top of the lab, then the arms.
pub fn read(name: &str, keyed: &Keyed, machine: Machine, as_written: &[Claim]) -> Checked<(Plan, Vec<Vec<Axis>>)> {
    let rules = rules(keyed, machine)?;
    let variants = keyed
        .entry(lab::FIXTURES)
        .map(|table| fixtures::read(table, rules.seed, machine))
        .transpose()?
        .unwrap_or_default();
    let top = scenarios::setting_axes(keyed, machine)?;
    let arms = scenarios::read_arms(keyed.entry(lab::ARMS), &top, machine)?;
    let mut experiment = Experiment {
        rules,
        build: script(keyed, lab::BUILD, machine)?,
        cleanup: script(keyed, lab::CLEANUP, machine)?,
        versions: keyed.texts(lab::VERSIONS)?,
        syscalls: keyed.value(lab::SYSCALLS, machine)?.unwrap_or(false),
        profile: keyed.value(lab::PROFILE, machine)?.unwrap_or(false),
        scenarios: scenarios::build(&top, &variants, &arms)?,
        fixtures: variants.into_iter().map(|variant| variant.fixture).collect(),
    };
    if let Some(baseline) = keyed.entry(lab::BASELINE) {
        set_baselines(&mut experiment, &baseline.node, machine)?;
    }
    for expectation in keyed.entry(lab::EXPECT).map_or(&[][..], |expect| expect.node.items()) {
        expect::set(&mut experiment, expectation, machine)?;
    }
    let measures = Measures::read(keyed, machine)?;
    experiment.rules.measure = measures.ranking(keyed, &experiment)?;
    let claims = claims::read(
        keyed.entry(lab::CLAIMS).map_or(&[], |claims| claims.node.items()),
        &Selector { experiment: &experiment, machine },
        &measures,
        as_written,
    )?;
    let words = words::read(keyed, &Selector { experiment: &experiment, machine })?;
    let words = Words { show: measures.shown(keyed, &experiment)?, metrics: measures.metrics, ..words };
    let groups = std::iter::once(top).chain(arms.into_iter().map(|arm| arm.axes)).collect();
    Ok((Plan { name: name.into(), words, claims, experiment }, groups))
}

fn script(keyed: &Keyed, key: &Key, machine: Machine) -> Checked<Option<String>> {
    let script: Option<String> = keyed.value(key, machine)?;
    match keyed.entry(key).filter(|_| script.as_ref().is_some_and(|script| Shell::Sh(true).leaves_a_job(script))) {
        Some(entry) => entry.node.at.refuse(leaves_a_job(key), ENDS_WITH_ITS_STEP),
        None => Ok(script),
    }
}

fn rules(keyed: &Keyed, machine: Machine) -> Checked<Rules> {
    let margin = keyed.value(lab::MARGIN, machine)?.unwrap_or(0.03);
    let timeout = keyed.value(lab::TIMEOUT, machine)?.unwrap_or(Nanos(600 * SECOND));
    if let Some(entry) = keyed.entry(lab::TIMEOUT).filter(|_| timeout.0 == 0) {
        return entry.node.at.refuse("no sample can finish in no time", "give a longer `timeout`");
    }
    Ok(Rules {
        rounds: keyed.value(lab::ROUNDS, machine)?,
        warmup: keyed.value(lab::WARMUP, machine)?.unwrap_or(1),
        margin,
        precision: keyed.value(lab::PRECISION, machine)?.unwrap_or(margin / 2.0),
        budget: keyed.value(lab::BUDGET, machine)?.unwrap_or(Nanos(3 * SECOND)),
        timeout,
        seed: keyed.value(lab::SEED, machine)?.unwrap_or(DEFAULT_SEED),
        answers: keyed.value(lab::ANSWERS, machine)?.unwrap_or(Answers::Agree),
        measure: None,
    })
}

fn set_baselines(experiment: &mut Experiment, side: &Node, machine: Machine) -> Checked<()> {
    let selector = Selector { experiment, machine };
    let ids = selector.cases(side)?;
    let first_named = experiment.scenarios.iter().map(|scenario| {
        let found = scenario.cases.iter().position(|case| ids.contains(case.id.as_str()));
        found.ok_or_else(|| {
            side.at.problem(
                format!("scenario `{}` has no such case", scenario.id),
                "choose a baseline that every scenario has",
            )
        })
    });
    let baselines = first_named.collect::<Checked<Vec<usize>>>()?;
    experiment.scenarios.iter_mut().zip(baselines).for_each(|(scenario, baseline)| scenario.baseline = baseline);
    Ok(())
}
