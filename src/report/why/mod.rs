//! Why one case is slower than another: the sentence under the answer, the counters, and the profiles.

mod flame;
mod sentence;
mod tables;

pub use flame::chart as flame_graph;
pub use tables::{counters, counters_are_telling, functions};

use super::answer;
use super::language::Language;
use super::view::View;
use crate::analysis::CaseSummary;
use crate::analysis::why::{Match, Place};
use crate::model::{Measure, Quantity};
use crate::stats::Verdict;
use minijinja::{Value, context};

/// Two cases of a scenario, of which one is clearly the faster.
#[derive(Clone, Copy)]
pub struct Rivals {
    pub scenario: usize,
    pub faster: usize,
    pub slower: usize,
}

impl Rivals {
    /// In whichever order they are given. `None` unless their speeds clearly differ.
    pub fn new(view: &View, scenario: usize, [case, other]: [usize; 2]) -> Option<Rivals> {
        match view.summary.advantage(scenario, &view.summary.scenarios[scenario].speed, case, other)?.verdict {
            Verdict::Faster => Some(Rivals { scenario, faster: case, slower: other }),
            Verdict::Slower => Some(Rivals { scenario, faster: other, slower: case }),
            Verdict::Same | Verdict::Inconclusive => None,
        }
    }

    /// The two that the scenario's result compares. Where the time went says nothing of a win in memory or size.
    pub fn of_result(view: &View, scenario: usize) -> Option<Rivals> {
        let outcome = view.summary.scenarios.get(scenario).filter(|outcome| outcome.ranking.len() > 1)?;
        let (leader, beaten) = (outcome.ranking[0], answer::yardstick(view, scenario));
        let is_about_time = outcome.measure.is_speed() || outcome.measure.unit() == Quantity::Seconds;
        let leads = view.summary.ratio(scenario, leader, beaten)?.verdict == Verdict::Faster;
        Rivals::new(view, scenario, [leader, beaten]).filter(|rivals| rivals.faster == leader && leads && is_about_time)
    }

    fn cases(self, view: &View) -> [&CaseSummary; 2] {
        [self.slower, self.faster].map(|case| view.case(self.scenario, case))
    }

    /// The slower one's amount of work over the faster one's.
    fn scale(self, view: &View) -> Option<f64> {
        let amount = |case: &CaseSummary| match view.summary.scenarios[self.scenario].speed {
            Measure::Throughput => Some(case.bytes?.0 as f64),
            Measure::Ops => Some(case.operations? as f64),
            _ => Some(1.0),
        };
        let [slower, faster] = self.cases(view).map(amount);
        Some(slower? / faster?).filter(|scale| scale.is_normal())
    }

    fn matched(self, view: &View) -> Option<Match<'_>> {
        let [slower, faster] = self.cases(view);
        Match::new(slower, faster, self.scale(view)?)
    }

    /// What every phrase about them can use.
    fn values(self, view: &View, language: &Language) -> Value {
        let times_itself = |case: &&CaseSummary| case.counters.is_some_and(|counters| counters.whole_process);
        let other = view.name(language, self.scenario, self.faster);
        let scaled = self.scale(view) != Some(1.0);
        context! {
            name => view.name(language, self.scenario, self.slower),
            other => language.phrase("why.other", context! { other, scaled }),
            whole_process => self.cases(view).iter().any(times_itself),
        }
    }

    /// One or two sentences, or none where nothing stands out.
    pub fn sentences(self, view: &View, language: &Language) -> Vec<String> {
        // A case with a `rate` is as slow as the lab told it to be.
        let settings = &view.scenarios()[self.scenario].cases[self.slower].settings;
        if settings.built_in().is_some_and(|how| how.rate.is_some()) {
            return Vec::new();
        }
        let Some(mut found) = self.matched(view).and_then(|cases| cases.explain()) else { return Vec::new() };
        // That a function which only computes runs user code is no finding.
        found.spent = found.spent.filter(|spent| spent.place != Place::User || view.does_io(self.scenario));
        sentence::say(language, &found, &self.values(view, language))
    }
}

/// The largest measured difference behind a scenario's result.
pub fn reason(view: &View, language: &Language, scenario: usize) -> Option<String> {
    let sentences = Rivals::of_result(view, scenario)?.sentences(view, language);
    (!sentences.is_empty()).then(|| sentences.join(" "))
}
