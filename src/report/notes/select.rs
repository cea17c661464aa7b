//! Finds the scenario and the case that a template names.

use crate::model::{Case, Param};
use crate::report::fields::unknown;
use crate::report::view::View;
use minijinja::value::Kwargs;
use minijinja::{Error, Value};

/// The keyword arguments of a call, sorted into those about the scenario and those about the case.
pub struct Selection {
    pub scenario: usize,
    /// Every scenario that the arguments allow.
    pub allowed: Vec<usize>,
    of_case: Vec<(String, String)>,
}

impl Selection {
    /// What the arguments leave open is as in the scenario `default`, as far as possible.
    /// The keys in `besides` select nothing.
    pub fn new(view: &View, default: usize, arguments: &Kwargs, besides: &[&str]) -> Result<Selection, Error> {
        let plans = view.scenarios();
        let mut scenarios: Vec<usize> = (0..plans.len()).collect();
        let scenario_params = || plans.iter().flat_map(|plan| &plan.params);
        let case_params = || view.header.plan.experiment.cases().flat_map(|case| &case.params);
        let mut of_case = Vec::new();
        for key in arguments.args().filter(|key| !besides.contains(key)) {
            let value = arguments.get::<Value>(key)?;
            let wanted = if value.kind() == minijinja::value::ValueKind::Bool {
                value.is_true().to_string()
            } else {
                value.to_string()
            };
            let fixture = |index: usize| view.summary.scenarios[index].fixture.clone().unwrap_or_default();
            let known: Vec<String> = match key {
                "scenario" => scenarios.iter().map(|index| plans[*index].id.clone()).collect(),
                "fixture" => scenarios.iter().map(|index| fixture(*index)).collect(),
                _ if scenario_params().any(|param| param.key == key) => {
                    let params = scenarios.iter().flat_map(|index| &plans[*index].params);
                    params.filter(|param| param.key == key).map(|param| param.written.clone()).collect()
                }
                _ if case_params().any(|param| param.key == key) => {
                    of_case.push((key.to_owned(), wanted));
                    continue;
                }
                _ => {
                    let keys = scenario_params().chain(case_params()).map(|param| param.key.as_str());
                    return Err(unknown("parameter", key, keys.chain(["fixture", "scenario"])));
                }
            };
            scenarios.retain(|index| match key {
                "scenario" => plans[*index].id == wanted,
                "fixture" => fixture(*index) == wanted,
                _ => Param::any_has(&plans[*index].params, key, &wanted),
            });
            if scenarios.is_empty() {
                return Err(unknown(key, &wanted, known));
            }
        }
        let scenario =
            scenarios.iter().copied().min_by_key(|index| (view.distance(default, *index), *index != default));
        Ok(Selection {
            scenario: scenario.ok_or_else(|| unknown("scenario", "", [""; 0]))?,
            allowed: scenarios,
            of_case,
        })
    }

    /// `name` is an arm, with any of its own parameters as `key=value`. Without one, every arm will do.
    pub fn cases(&self, view: &View, name: Option<&str>) -> Result<Vec<usize>, Error> {
        let cases = &view.scenarios()[self.scenario].cases;
        let agrees = |case: &Case| {
            let takes = |key: &str| case.params.iter().any(|param| param.key == key);
            self.of_case.iter().all(|(key, value)| !takes(key) || Param::any_has(&case.params, key, value))
        };
        let fits = |index: &usize| name.is_none_or(|name| cases[*index].is_called(name)) && agrees(&cases[*index]);
        let found: Vec<usize> = (0..cases.len()).filter(fits).collect();
        if found.is_empty() {
            let pairs = self.of_case.iter().map(|(key, value)| format!("{key}={value}"));
            let wanted = Vec::from_iter(name.map(String::from).into_iter().chain(pairs)).join(" ");
            return Err(unknown("case", &wanted, cases.iter().map(|case| &case.id)));
        }
        Ok(found)
    }

    /// Of several cases that `name` fits, the best ranked.
    pub fn case(&self, view: &View, name: &str) -> Result<usize, Error> {
        let found = self.cases(view, Some(name))?;
        let mut ranking = view.summary.scenarios[self.scenario].ranking.iter().copied();
        Ok(ranking.find(|case| found.binary_search(case).is_ok()).unwrap_or(found[0]))
    }
}
