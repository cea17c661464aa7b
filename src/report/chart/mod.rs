//! SVG charts. `canvas`, `axis`, `rows`, `lines` and `scatter` know nothing of runs; the other files each ask one kind
//! of question.

pub mod axis;
pub mod canvas;
pub mod lines;
pub mod rows;

mod calls;
mod costs;
mod ranking;
mod scatter;
mod tradeoff;
mod trend;

use super::gauge::Gauge;
use super::table::tagged;
use super::view::View;
use crate::analysis::CaseSummary;
use crate::model::Measure;
use canvas::Heading;
use minijinja::{Value, context};
use plotters::style::RGBColor;
use strum::{Display, VariantArray};

/// The most dots in one chart, which keeps it near 150 kB however many samples there are.
const MOST_DOTS: usize = 1500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    Ranking,
    Speedups,
    Sweep,
    Scaling,
    Time,
    Memory,
    Timeline,
    Residency,
    Latency,
    Tradeoff,
    Rate,
}

/// The measures that a chart is asked to show. What is left out follows the lab.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub measure: Option<Measure>,
    pub x: Option<Measure>,
    pub y: Option<Measure>,
}

pub struct Chart {
    pub title: String,
    pub svg: String,
    /// It shows a difference that a reader would want to see.
    pub is_telling: bool,
}

/// `None` where there is nothing to draw.
pub fn chart(view: &View, kind: Kind, scenario: usize) -> Option<Chart> {
    chart_of(view, kind, scenario, &Choice::default())
}

pub fn chart_of(view: &View, kind: Kind, scenario: usize, choice: &Choice) -> Option<Chart> {
    let subject = Subject { view, scenario, cases: view.timed(scenario), choice };
    match kind {
        Kind::Speedups => ranking::ratios(&subject),
        Kind::Scaling => trend::scaling(&subject),
        _ if subject.cases.is_empty() => None,
        Kind::Ranking => ranking::ranking(&subject),
        Kind::Sweep => trend::sweep(&subject),
        Kind::Timeline => trend::timeline(&subject),
        Kind::Time => costs::time(&subject),
        Kind::Memory => costs::memory(&subject),
        Kind::Residency => costs::residency(&subject),
        Kind::Latency => calls::latency(&subject),
        Kind::Rate => calls::rate(&subject),
        Kind::Tradeoff => tradeoff::tradeoff(&subject),
    }
}

/// The scenario that a chart is about, and those of its cases that have a place in it.
struct Subject<'a> {
    view: &'a View,
    scenario: usize,
    cases: Vec<usize>,
    choice: &'a Choice,
}

impl<'a> Subject<'a> {
    fn case(&self, case: usize) -> &'a CaseSummary {
        self.view.case(self.scenario, case)
    }

    fn summaries(&self) -> impl Iterator<Item = &'a CaseSummary> + '_ {
        self.cases.iter().map(|case| self.case(*case))
    }

    fn label(&self, case: usize) -> String {
        tagged(&self.view.plain, self.view.label(self.scenario, case), self.case(case))
    }

    fn colour(&self, case: usize) -> RGBColor {
        canvas::colour(self.view.arm_number(&self.case(case).arm))
    }

    fn word(&self, key: &str) -> String {
        self.view.plain.word(&format!("chart.{key}"))
    }

    /// The measure that was asked for, or else the one that ranks the scenario.
    fn measure(&self) -> &'a Measure {
        self.choice.measure.as_ref().unwrap_or(&self.view.summary.scenarios[self.scenario].measure)
    }

    /// The same, where a rate may stand for time.
    fn gauge(&self) -> Gauge {
        match &self.choice.measure {
            Some(measure) => Gauge::new(measure, self.summaries()),
            None => Gauge::of_ranking(self.view, self.scenario),
        }
    }

    /// From the phrases `chart.NAME.title` and `.note`. `values` may name another scenario, or none.
    fn heading(&self, name: impl std::fmt::Display, values: Value) -> Heading {
        let say = |part: &str| self.say(&format!("{name}.{part}"), values.clone());
        Heading { title: say("title"), note: say("note"), legend: Vec::new() }
    }

    fn say(&self, key: &str, values: Value) -> String {
        let scenario = context! { scenario => self.view.scenario_label(self.scenario, None) };
        self.view.plain.say(&format!("chart.{key}"), minijinja::value::merge_maps([scenario, values]))
    }

    fn axis_title<'c>(&self, gauge: &Gauge, mut cases: impl Iterator<Item = &'c CaseSummary>) -> String {
        let key = match gauge.measure {
            Measure::Throughput if cases.all(|case| case.spanned) => "axis.spanned",
            Measure::Throughput => "axis.throughput",
            Measure::Ops => "axis.operations",
            Measure::Time => "axis.time",
            _ => return gauge.axis(&self.view.plain),
        };
        self.say(key, context! { unit => gauge.unit.name })
    }
}

/// At most `most` of `items`, evenly spaced, with the first and the last.
fn thinned<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    match items.len() {
        all if all <= most => items.to_vec(),
        all => (0..most).map(|place| items[place * (all - 1) / (most - 1).max(1)]).collect(),
    }
}
