//! What notes and the report's template can call to show why a case is slower.

use super::{FUEL_OF_A_BLOCK, Writeup};
use crate::report::why::{self, Rivals};
use crate::report::{CHARTS_DIR, table, text};
use minijinja::value::Kwargs;
use minijinja::{Environment, Error, State, Value, context};
use std::sync::Arc;

const MOST_GRAPHS: usize = 24;
/// Of the leading scenario. Further graphs are only linked to.
const MOST_GRAPHS_IN_THE_PAGE: usize = 6;

struct Graph {
    title: String,
    path: String,
    is_new: bool,
}

impl Graph {
    fn image(&self) -> String {
        format!("![{}]({})", text::markdown(&self.title), self.path)
    }
}

impl Writeup {
    pub(super) fn add_flame(self: &Arc<Self>, engine: &mut Environment<'static>) {
        let writeup = self.clone();
        engine.add_function("flame", move |state: &State, name: &str, arguments: Kwargs| -> Result<Value, Error> {
            let selection = writeup.select(state, &arguments, FUEL_OF_A_BLOCK)?;
            let case = writeup.named(selection.as_ref(), name)?.ok();
            let graph = case.and_then(|(scenario, case)| writeup.graph(scenario, case));
            Ok(writeup.block(graph.as_ref().map(Graph::image), false))
        });
    }

    /// Each of these is empty where there is nothing to show.
    pub(super) fn add_why_for_report(self: &Arc<Self>, engine: &mut Environment<'static>) {
        let writeup = self.clone();
        engine.add_function("reason", move || {
            let view = &writeup.view;
            Value::from_safe_string(why::reason(view, &view.markdown, view.lead).unwrap_or_default())
        });
        let writeup = self.clone();
        engine.add_function("telling_counters", move |state: &State, arguments: Kwargs| -> Result<Value, Error> {
            let selection = writeup.select(state, &arguments, FUEL_OF_A_BLOCK)?;
            Ok(writeup.block(selection.and_then(|selection| writeup.telling_counters(selection.scenario)), true))
        });
        let writeup = self.clone();
        engine.add_function("flame_graphs", move || {
            writeup.block(Some(writeup.flame_graphs().join("\n\n")).filter(|graphs| !graphs.is_empty()), true)
        });
    }

    fn telling_counters(&self, scenario: usize) -> Option<String> {
        let (view, cases) = (&self.view, &self.view.summary.scenarios[scenario].cases);
        if !cases.iter().any(why::counters_are_telling) {
            return None;
        }
        let table = self.table(table::Kind::Counters, scenario, None, true)?;
        let values = context! {
            scenario => (view.scenarios().len() > 1).then(|| view.scenario_label(scenario, None)),
            device => cases.iter().any(|case| case.counters.is_some_and(|counted| counted.depth.is_some())),
        };
        Some(format!("{}\n\n{table}", view.markdown.say("why.counters.about", values)))
    }

    fn graph(&self, scenario: usize, case: usize) -> Option<Graph> {
        let chart = why::flame_graph(&self.view, scenario, case)?;
        let path = format!("{CHARTS_DIR}/flame-{}-{}.svg", scenario + 1, case + 1);
        let is_new = self.placed().charts.insert(path.clone(), chart.svg).is_none();
        Some(Graph { title: chart.title, path, is_new })
    }

    /// A paragraph for each picture, and one of links for each scenario. The two cases of the answer come first.
    fn flame_graphs(&self) -> Vec<String> {
        let view = &self.view;
        let (mut paragraphs, mut made) = (Vec::new(), 0);
        let others = (0..view.scenarios().len()).filter(|scenario| *scenario != view.lead);
        for scenario in view.summary.has_timings().then_some(view.lead).into_iter().chain(others) {
            let mut cases = view.timed(scenario);
            cases.retain(|case| view.case(scenario, *case).profiled.is_some());
            if let Some(rivals) = cases.first().and_then(|_| Rivals::of_result(view, scenario)) {
                cases.sort_by_key(|case| (*case != rivals.slower, *case != rivals.faster));
            }
            let mut links = Vec::new();
            for case in cases.into_iter().take(MOST_GRAPHS - made) {
                let Some(graph) = self.graph(scenario, case).filter(|graph| graph.is_new) else { continue };
                made += 1;
                if scenario == view.lead && made <= MOST_GRAPHS_IN_THE_PAGE {
                    paragraphs.push(graph.image());
                } else {
                    let label = text::markdown(&view.label(scenario, case));
                    links.push(Value::from_safe_string(format!("[{label}]({})", graph.path)));
                }
            }
            if !links.is_empty() {
                let scenario = (view.scenarios().len() > 1).then(|| view.scenario_label(scenario, None));
                paragraphs.push(view.markdown.say("why.profiles.more", context! { scenario, links }));
            }
        }
        paragraphs
    }
}
