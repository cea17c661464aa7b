//! SVG charts. `canvas`, `axis`, `rows` and `lines` know nothing of runs; the other files each ask one kind of question.

pub mod axis;
pub mod canvas;
pub mod lines;
pub mod rows;

mod costs;
mod speed;
mod trend;

use super::table::tagged;
use super::view::{Measure, View};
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
}

pub struct Chart {
    pub title: String,
    pub svg: String,
    /// It shows a difference that a reader would want to see.
    pub is_telling: bool,
}

/// `None` where there is nothing to draw.
pub fn chart(view: &View, kind: Kind, scenario: usize) -> Option<Chart> {
    let subject = Subject { view, scenario, cases: view.timed(scenario) };
    match kind {
        Kind::Speedups => speed::speedups(&subject),
        Kind::Scaling => trend::scaling(&subject),
        _ if subject.cases.is_empty() => None,
        Kind::Ranking => speed::ranking(&subject),
        Kind::Sweep => trend::sweep(&subject),
        Kind::Timeline => trend::timeline(&subject),
        Kind::Time => costs::time(&subject),
        Kind::Memory => costs::memory(&subject),
        Kind::Residency => costs::residency(&subject),
        Kind::Latency => costs::latency(&subject),
    }
}

/// The scenario that a chart is about, and those of its cases that have a place in it.
struct Subject<'a> {
    view: &'a View,
    scenario: usize,
    cases: Vec<usize>,
}

impl Subject<'_> {
    fn case(&self, case: usize) -> &crate::analysis::CaseSummary {
        self.view.case(self.scenario, case)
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

    /// `values` may name another scenario, or none.
    fn heading(&self, kind: Kind, values: Value) -> Heading {
        let values = minijinja::value::merge_maps([
            context! { scenario => self.view.scenario_label(self.scenario, None) },
            values,
        ]);
        let say = |part: &str| self.view.plain.say(&format!("chart.{kind}.{part}"), values.clone());
        Heading { title: say("title"), note: say("note"), legend: Vec::new() }
    }

    fn axis_title(&self, measure: Measure, is_spanned: bool) -> String {
        let key = match measure {
            Measure::Throughput(_) if is_spanned => "spanned",
            Measure::Throughput(_) => "throughput",
            Measure::Operations => "operations",
            Measure::Time(_) => "time",
        };
        self.view.plain.say(&format!("chart.axis.{key}"), context! { unit => measure.unit() })
    }

    fn is_spanned(&self) -> bool {
        self.cases.iter().all(|case| self.case(*case).spanned)
    }
}

/// At most `most` of `items`, evenly spaced, with the first and the last.
fn thinned<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    match items.len() {
        all if all <= most => items.to_vec(),
        all => (0..most).map(|place| items[place * (all - 1) / (most - 1).max(1)]).collect(),
    }
}
