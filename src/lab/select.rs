//! Picks out scenarios by `where`, and cases by an arm's name or something narrower.

use super::keys;
use super::node::{Entry, Node, Value, normal};
use super::problem::{Checked, suggest};
use super::value::{self, Machine};
use crate::model::{Case, Experiment, Param};
use std::collections::BTreeSet;

pub struct Selector<'a> {
    pub experiment: &'a Experiment,
    pub machine: Machine,
}

impl Selector<'_> {
    /// The indices of the scenarios that `where` selects: all of them without one, and never none.
    pub fn scenarios(&self, filter: Option<&Entry>) -> Checked<Vec<usize>> {
        let scenarios = &self.experiment.scenarios;
        let mut selected: Vec<usize> = (0..scenarios.len()).collect();
        let Some(filter) = filter else { return Ok(selected) };
        for condition in filter.node.table("`where`", "where = { cache = \"warm\" }")? {
            let params = |index: &usize| {
                let fixture = scenarios[*index]
                    .fixture
                    .map(|fixture| name_param("fixture", &self.experiment.fixtures[fixture].name));
                scenarios[*index].params.iter().cloned().chain(fixture).collect()
            };
            selected = self.narrow(selected, condition, "scenario", params)?;
        }
        Ok(selected)
    }

    /// The ids of the cases that `side` names, in any scenario.
    pub fn cases(&self, side: &Node) -> Checked<BTreeSet<&str>> {
        let mut selected: Vec<&Case> = self.experiment.cases().collect();
        let Value::Table(conditions) = &side.value else {
            let name = side.text("arm")?;
            let named: BTreeSet<&str> =
                selected.iter().filter(|case| case.is_called(&name)).map(|case| case.id.as_str()).collect();
            let arms: BTreeSet<&String> = selected.iter().map(|case| &case.arm).collect();
            return if named.is_empty() {
                side.at.refuse(format!("there is no arm `{name}`"), suggest(&name, arms))
            } else {
                Ok(named)
            };
        };
        for condition in conditions {
            selected = self.narrow(selected, condition, "case", |case| {
                case.params.iter().cloned().chain([name_param("arm", &case.arm)]).collect()
            })?;
        }
        Ok(selected.iter().map(|case| case.id.as_str()).collect())
    }

    /// Keeps the items that have the condition's value, or one of its list.
    pub fn narrow<T>(
        &self,
        items: Vec<T>,
        condition: &Entry,
        noun: &str,
        params: impl Fn(&T) -> Vec<Param>,
    ) -> Checked<Vec<T>> {
        let name = &condition.name;
        let param = |item: &T| params(item).into_iter().find(|param| normal(&param.key, "_") == normal(name, "_"));
        let offered: BTreeSet<String> = items.iter().filter_map(&param).map(|param| param.written).collect();
        if offered.is_empty() {
            let keys: BTreeSet<String> = items.iter().flat_map(&params).map(|param| param.key).collect();
            return condition.at.refuse(format!("no {noun} here is told apart by `{name}`"), suggest(name, keys));
        }
        let mut wanted = BTreeSet::new();
        for node in condition.node.items() {
            let text = node.text(name)?;
            let read = keys::find(name, &[keys::fixture::ALL, keys::settings()])
                .and_then(|key| value::read(key, node, self.machine).ok());
            let spelling = [Some(text.clone()), read.map(|param| param.written)]
                .into_iter()
                .flatten()
                .find(|spelling| offered.contains(spelling));
            wanted.insert(spelling.ok_or_else(|| {
                node.at
                    .problem(format!("this selects nothing: no {noun} has {name} = {text}"), suggest(&text, &offered))
            })?);
        }
        if wanted.is_empty() {
            return condition.node.at.refuse("an empty list selects nothing", "give a value");
        }
        Ok(items.into_iter().filter(|item| param(item).is_some_and(|param| wanted.contains(&param.written))).collect())
    }
}

pub fn name_param(key: &str, name: &str) -> Param {
    Param { key: key.into(), value: name.into(), written: name.into(), shown: name.into(), swept: false }
}
