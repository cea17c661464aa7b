//! `expect`: the right answer, of every case or of those that `where` selects.

use crate::lab::keys::{Keyed, expectation};
use crate::lab::node::{Entry, Node, Value};
use crate::lab::problem::Checked;
use crate::lab::select::{Selector, name_param};
use crate::lab::sweep::check_text;
use crate::lab::value::Machine;
use crate::model::command::as_text;
use crate::model::{Case, Experiment, Param};
use std::collections::BTreeSet;

const EXAMPLE: &str = "as in { answer = 42, where = { size = \"16MiB\" } }";

pub fn set(experiment: &mut Experiment, node: &Node, machine: Machine) -> Checked<()> {
    let (answer, filter): (&Node, Option<&Entry>) = match &node.value {
        Value::Table(entries) => {
            let keyed = Keyed::new(entries, &[expectation::ALL])?;
            let answer = keyed.entry(expectation::ANSWER).or(keyed.entry(expectation::VALUE));
            let answer = answer.ok_or_else(|| node.at.problem("an expectation needs its `answer`", EXAMPLE))?;
            (&answer.node, keyed.entry(expectation::WHERE))
        }
        _ => (node, None),
    };
    let text = answer.text("expect")?.trim().to_owned();
    let selected = select(&Selector { experiment, machine }, filter)?;
    check_text(text.len() * selected.len(), answer.at)?;
    for (index, scenario) in experiment.scenarios.iter_mut().enumerate() {
        let cases: Vec<usize> = selected.range((index, 0)..(index + 1, 0)).map(|(_, case)| *case).collect();
        if let Some(case) =
            cases.iter().map(|case| &scenario.cases[*case]).find(|case| scenario.expected(case).is_some())
        {
            let place = if scenario.id.is_empty() { String::new() } else { format!(" in scenario `{}`", scenario.id) };
            let seen = format!("`{}`{place} has two expected answers", case.id);
            return node.at.refuse(seen, format!("give each a `where`, {EXAMPLE}"));
        }
        if cases.len() == scenario.cases.len() {
            scenario.expect = Some(text.clone());
        } else {
            cases.into_iter().for_each(|case| scenario.cases[case].expect = Some(text.clone()));
        }
    }
    Ok(())
}

/// Each case that `where` selects, as the index of its scenario and its own. Never none.
fn select(selector: &Selector, filter: Option<&Entry>) -> Checked<BTreeSet<(usize, usize)>> {
    let experiment = selector.experiment;
    let scenarios = experiment.scenarios.iter().enumerate();
    let mut selected: Vec<(usize, usize)> =
        scenarios.flat_map(|(index, scenario)| (0..scenario.cases.len()).map(move |case| (index, case))).collect();
    let conditions = filter.map(|filter| filter.node.table("`where`", "where = { arm = \"md5\" }")).transpose()?;
    for condition in conditions.unwrap_or_default() {
        selected = selector.narrow(selected, condition, "case", |(scenario, case)| {
            let scenario = &experiment.scenarios[*scenario];
            let fixture = scenario.fixture.map(|fixture| name_param("fixture", &experiment.fixtures[fixture].name));
            scenario.params.iter().cloned().chain(fixture).chain(params_of(&scenario.cases[*case])).collect()
        })?;
    }
    Ok(selected.into_iter().collect())
}

/// Its arm, its sweeps, and the `params` that have only one value.
fn params_of(case: &Case) -> impl Iterator<Item = Param> {
    let fixed = case.settings.own_code().into_iter().flat_map(|own| &own.params);
    let fixed = fixed.map(|(name, value)| name_param(name, &as_text(value)));
    [name_param("arm", &case.arm)].into_iter().chain(case.params.iter().cloned()).chain(fixed)
}
