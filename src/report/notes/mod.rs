//! What the author's notes and the report's template can call: live figures, charts, tables and source.

mod check;
mod live;
mod measure;
mod select;
mod why;

pub use check::check_names;

use super::fields::unknown;
use super::view::View;
use super::{chart, source, table, text};
use crate::model::Measure;
use minijinja::value::{Kwargs, Serde};
use minijinja::{Environment, Error, State, Value, context};
use select::Selection;
use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use strum::VariantArray;

/// What a call costs of a template's fuel, beyond its result, for each case and sample that it may go through.
const CASES_A_FUEL: usize = 4;
const FUEL_OF_A_FIGURE: u64 = 100;
const FUEL_OF_A_BLOCK: u64 = 2000;

/// A run being written up, and what has been placed in the text so far.
pub struct Writeup {
    pub view: View,
    /// `--only` or `--set` changed the lab, so a name that is missing may just have been left out.
    is_narrowed: bool,
    placed: Mutex<Placed>,
}

#[derive(Default)]
pub struct Placed {
    /// By their paths in the run.
    pub charts: BTreeMap<String, String>,
    tables: HashSet<(table::Kind, usize, Option<String>)>,
    sources: HashSet<String>,
    /// What a call means where its arguments leave the scenario open.
    default_scenario: usize,
}

impl Writeup {
    pub fn new(view: View) -> Arc<Writeup> {
        let is_narrowed = !view.header.only.is_empty() || view.changes().next().is_some();
        Arc::new(Writeup { view, is_narrowed, placed: Mutex::default() })
    }

    pub fn placed(&self) -> MutexGuard<'_, Placed> {
        self.placed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn found<T>(&self, result: Result<T, Error>) -> Result<Option<T>, Error> {
        result.map(Some).or_else(|error| if self.is_narrowed { Ok(None) } else { Err(error) })
    }

    fn select(&self, state: &State, arguments: &Kwargs, fuel: u64) -> Result<Option<Selection>, Error> {
        self.select_besides(state, arguments, &[], fuel)
    }

    /// Also takes `measure=`, unless the lab has a parameter of that name.
    fn select_measure(
        &self,
        state: &State,
        arguments: &Kwargs,
        fuel: u64,
    ) -> Result<(Option<Selection>, Option<Measure>), Error> {
        let scenarios = self.view.scenarios().iter();
        let mut params =
            scenarios.flat_map(|plan| plan.params.iter().chain(plan.cases.iter().flat_map(|case| &case.params)));
        if !arguments.has("measure") || params.any(|param| param.key == "measure") {
            return Ok((self.select(state, arguments, fuel)?, None));
        }
        let measure = measure::argument(&self.view, arguments, "measure")?;
        Ok((self.select_besides(state, arguments, &["measure"], fuel)?, measure))
    }

    fn select_besides(
        &self,
        state: &State,
        arguments: &Kwargs,
        besides: &[&str],
        fuel: u64,
    ) -> Result<Option<Selection>, Error> {
        let default = self.placed().default_scenario;
        let selection = self.found(Selection::new(&self.view, default, arguments, besides))?;
        let outcome = selection.as_ref().map(|selection| &self.view.summary.scenarios[selection.scenario]);
        let size = outcome.map_or(0, |outcome| outcome.cases.len() + outcome.rounds as usize);
        state.consume_fuel(fuel + ((size + self.view.scenarios().len()) / CASES_A_FUEL) as u64)?;
        Ok(selection)
    }

    fn named<'a>(&self, selection: Option<&Selection>, name: &'a str) -> Result<live::Named<'a>, Error> {
        let Some(selection) = selection else { return Ok(Err(name)) };
        Ok(self.found(selection.case(&self.view, name))?.map(|case| (selection.scenario, case)).ok_or(name))
    }

    /// With `optional`, only a chart that is telling and not yet placed.
    pub fn chart(&self, kind: chart::Kind, scenario: usize, choice: &chart::Choice, optional: bool) -> Option<String> {
        let chart =
            chart::chart_of(&self.view, kind, scenario, choice).filter(|chart| chart.is_telling || !optional)?;
        let charts = &mut self.placed().charts;
        let earlier = charts.iter().find(|(_, svg)| **svg == chart.svg).map(|(path, _)| path.clone());
        if optional && earlier.is_some() {
            return None;
        }
        let stem = format!("{}/{kind}-{}", super::CHARTS_DIR, scenario + 1);
        let mut paths = [format!("{stem}.svg")].into_iter().chain((2..).map(|number| format!("{stem}-{number}.svg")));
        let path = earlier.or_else(|| paths.find(|path| !charts.contains_key(path)))?;
        charts.insert(path.clone(), chart.svg);
        Some(format!("![{}]({path})", text::markdown(&chart.title)))
    }

    /// With `optional`, only a table that is not yet placed.
    fn table(&self, kind: table::Kind, scenario: usize, measure: Option<&Measure>, optional: bool) -> Option<String> {
        let is_new = self.placed().tables.insert((kind, scenario, measure.map(Measure::to_string)));
        (is_new || !optional).then(|| table::table(&self.view, kind, scenario, measure))?
    }

    /// With `optional`, only source that is not yet placed.
    pub fn source(&self, listing: source::Listing, optional: bool) -> Option<String> {
        let is_new = self.placed().sources.insert(listing.title.clone());
        (is_new || !optional).then(|| listing.markdown(&self.view))
    }

    /// A block stands apart from the lines around it. One that was asked for and cannot be made says so.
    fn block(&self, markdown: Option<String>, optional: bool) -> Value {
        let markdown = markdown.or_else(|| (!optional).then(|| self.view.markdown.word("missing.block")));
        Value::from_safe_string(markdown.map_or_default(|markdown| format!("\n\n{markdown}\n\n")))
    }

    /// Adds the names that notes can use.
    pub fn equip(self: &Arc<Self>, engine: &mut Environment<'static>, default_scenario: usize) {
        self.placed().default_scenario = default_scenario;
        let writeup = self.clone();
        engine.add_function("case", move |state: &State, name: &str, arguments: Kwargs| -> Result<Value, Error> {
            let selection = writeup.select(state, &arguments, FUEL_OF_A_FIGURE)?;
            Ok(live::case(&writeup.view, writeup.named(selection.as_ref(), name)?))
        });
        let writeup = self.clone();
        engine.add_function(
            "compare",
            move |state: &State, a: &str, b: &str, arguments: Kwargs| -> Result<Value, Error> {
                let (selection, measure) = writeup.select_measure(state, &arguments, FUEL_OF_A_FIGURE)?;
                Ok(live::comparison(
                    &writeup.view,
                    measure.as_ref(),
                    writeup.named(selection.as_ref(), a)?,
                    writeup.named(selection.as_ref(), b)?,
                ))
            },
        );
        let writeup = self.clone();
        engine.add_function("result", move |state: &State, arguments: Kwargs| -> Result<Value, Error> {
            let selection = writeup.select(state, &arguments, FUEL_OF_A_BLOCK)?;
            Ok(live::result(&writeup.view, selection.map(|selection| selection.scenario)))
        });
        let writeup = self.clone();
        engine.add_function("source", move |state: &State, name: &str| -> Result<Value, Error> {
            state.consume_fuel(FUEL_OF_A_BLOCK)?;
            let listing = writeup.found(source::named(&writeup.view, name))?.flatten();
            Ok(writeup.block(listing.and_then(|listing| writeup.source(listing, false)), false))
        });
        self.add_lists(engine);
        self.add_flame(engine);
        self.add_blocks(engine, "", false);
        engine.add_filter("number", super::figures::number);
        engine.add_global("host", live::host(&self.view));
        engine.add_global("margin", super::answer::margin(&self.view));
        let writeup = self.clone();
        engine.add_function("summary", move || Value::from(Serde(&writeup.view.summary)));
    }

    /// Adds what only the report's own template needs.
    pub fn equip_for_report(self: &Arc<Self>, engine: &mut Environment<'static>) {
        self.add_blocks(engine, "optional_", true);
        self.add_why_for_report(engine);
        let writeup = self.clone();
        engine.add_function("say", move |key: &str, values: Option<Value>| {
            writeup.view.markdown.phrase(key, values.unwrap_or_else(|| context! {}))
        });
    }

    fn add_lists(self: &Arc<Self>, engine: &mut Environment<'static>) {
        let writeup = self.clone();
        engine.add_function(
            "cases",
            move |state: &State, name: Option<&str>, arguments: Kwargs| -> Result<Value, Error> {
                let Some(selection) = writeup.select(state, &arguments, 0)? else {
                    return Ok(Vec::<Value>::new().into());
                };
                let cases = writeup.found(selection.cases(&writeup.view, name))?.unwrap_or_default();
                state.consume_fuel(FUEL_OF_A_FIGURE * cases.len() as u64)?;
                Ok(cases.into_iter().map(|case| live::case(&writeup.view, Ok((selection.scenario, case)))).collect())
            },
        );
        let writeup = self.clone();
        engine.add_function("scenarios", move |state: &State, arguments: Kwargs| -> Result<Value, Error> {
            let scenarios = writeup.select(state, &arguments, 0)?.map_or_default(|selection| selection.allowed);
            state.consume_fuel(FUEL_OF_A_FIGURE * scenarios.len() as u64)?;
            Ok(scenarios.into_iter().map(|scenario| live::result(&writeup.view, Some(scenario))).collect())
        });
    }

    fn add_blocks(self: &Arc<Self>, engine: &mut Environment<'static>, prefix: &str, optional: bool) {
        let writeup = self.clone();
        engine.add_function(
            format!("{prefix}chart"),
            move |state: &State, kind: &str, arguments: Kwargs| -> Result<Value, Error> {
                let kind = kind_of("chart", kind)?;
                let (selection, choice) = if kind == chart::Kind::Tradeoff {
                    let axis = |key| measure::argument(&writeup.view, &arguments, key);
                    let choice = chart::Choice { measure: None, x: axis("x")?, y: axis("y")? };
                    (writeup.select_besides(state, &arguments, &["x", "y"], FUEL_OF_A_BLOCK)?, choice)
                } else {
                    let (selection, measure) = writeup.select_measure(state, &arguments, FUEL_OF_A_BLOCK)?;
                    (selection, chart::Choice { measure, ..Default::default() })
                };
                let chart = selection.and_then(|selection| writeup.chart(kind, selection.scenario, &choice, optional));
                Ok(writeup.block(chart, optional))
            },
        );
        let writeup = self.clone();
        engine.add_function(
            format!("{prefix}table"),
            move |state: &State, kind: &str, arguments: Kwargs| -> Result<Value, Error> {
                let kind = kind_of("table", kind)?;
                let (selection, measure) = writeup.select_measure(state, &arguments, FUEL_OF_A_BLOCK)?;
                let table = selection.and_then(|found| writeup.table(kind, found.scenario, measure.as_ref(), optional));
                Ok(writeup.block(table, optional))
            },
        );
    }
}

fn kind_of<K: VariantArray + Display + Copy>(what: &str, name: &str) -> Result<K, Error> {
    K::VARIANTS.iter().copied().find(|kind| kind.to_string() == name).ok_or_else(|| unknown(what, name, K::VARIANTS))
}
