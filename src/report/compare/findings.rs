//! What the terminal and the report both open with: the answer, the runs, and what differs between them.

use super::view::{MOST_ACROSS, Words};
use crate::analysis::CaseStatus;
use crate::analysis::compare::Difference;
use crate::report::table::Grid;
use crate::report::text;
use minijinja::value::Serde;
use minijinja::{Value, context};

const MOST_VALUE_CHARS: usize = 48;
const MOST_VALUES: usize = 6;

/// The indexes of the items that are `Some`, by their values, in order of first appearance.
pub fn by_value<T: PartialEq>(items: impl IntoIterator<Item = Option<T>>) -> Vec<(T, Vec<usize>)> {
    let mut groups: Vec<(T, Vec<usize>)> = Vec::new();
    for (index, item) in items.into_iter().enumerate().filter_map(|(index, item)| Some((index, item?))) {
        match groups.iter_mut().find(|(value, _)| *value == item) {
            Some((_, indexes)) => indexes.push(index),
            None => groups.push((item, vec![index])),
        }
    }
    groups
}

pub fn safe(text: String) -> Value {
    Value::from_safe_string(text)
}

impl Words<'_> {
    pub fn title(&self) -> String {
        let setups = self.comparison.setups.len();
        let names: Vec<String> = (0..setups.min(MOST_ACROSS)).map(|setup| self.scene.setup_name(setup)).collect();
        self.say("title", context! { lab => self.scene.views[0].title(), names, setups, runs => self.scene.runs.len() })
    }

    /// Whether anything changed, then what became of the claims and of the rankings.
    pub fn answer(&self) -> Vec<String> {
        let tallies = [("claims", self.comparison.claim_tally), ("rankings", self.comparison.ranking_tally)];
        let changed: usize = tallies.iter().map(|(_, tally)| tally.changed).sum();
        let key = match changed {
            0 if tallies.iter().all(|(_, tally)| tally.survived == 0) => "answer.nothing",
            0 => "answer.unchanged",
            _ => "answer.changed",
        };
        let told = tallies.iter().filter(|(_, tally)| tally.compared() > 0).map(|(what, tally)| {
            let claims = self.comparison.claims.iter().filter(|_| *what == "claims");
            let refuted = claims.filter(|claim| claim.is_still_refuted()).count();
            let counts = self.say("answer.tally", context! { refuted, ..Value::from(Serde(tally)) });
            self.say(&format!("answer.{what}"), context! { counts => safe(counts) })
        });
        let mut cases = self.scene.runs.iter().flat_map(|run| run.summary.cases());
        let failed = cases.any(|case| matches!(case.status, CaseStatus::Failed | CaseStatus::WrongAnswer));
        [self.say(key, context! { count => changed })]
            .into_iter()
            .chain(failed.then(|| self.word("answer.failures")))
            .chain(told)
            .collect()
    }

    /// The first `most` runs.
    pub fn runs(&self, most: usize) -> Grid {
        let titles = ["column.started", "column.folder"].map(|key| self.word(key));
        let mut grid = Grid::headed(self.word("column.run"), titles);
        for (index, run) in self.comparison.runs.iter().enumerate().take(most) {
            let started = run.started.strftime("%Y-%m-%d %H:%M").to_string();
            grid.push(self.language.text(&self.scene.run_name(index)), [started, self.language.text(&run.id)]);
        }
        grid
    }

    /// A column for each of a few setups, or else one that lists the values.
    pub fn differences(&self, most: usize) -> Option<Grid> {
        let (groups, setups) = (self.scene.setup_groups(), &self.comparison.setups);
        let is_wide = (2..=MOST_ACROSS).contains(&groups.len());
        let names = groups.iter().map(|group| self.language.text(&group.name));
        let titles = if is_wide { names.collect() } else { vec![self.word("column.values")] };
        let mut grid = Grid::headed(self.word("column.fact"), titles);
        for difference in self.comparison.differences.iter().take(most) {
            let cells = match is_wide {
                true => setups.iter().map(|setup| self.value(difference, setup.value(difference))).collect(),
                false => vec![self.listed(difference)],
            };
            let of = difference.of.as_ref().map(|of| self.language.name(&text::shorten(of, MOST_VALUE_CHARS)));
            grid.push(self.say(&format!("fact.{}", difference.fact), context! { of }), cells);
        }
        grid.says_anything().then_some(grid)
    }

    /// A long value loses the start that it shares with the others, so that what is shown differs.
    fn value(&self, difference: &Difference, value: Option<&String>) -> String {
        let Some(value) = value else { return self.word("unknown") };
        if value.is_empty() {
            return self.word(if difference.fact == "key" { "default" } else { "none" });
        }
        let agreeing = |other: &String| value.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
        let shared = difference.values.iter().flatten().map(agreeing).min().unwrap_or(0);
        let shown = match shared.checked_sub(MOST_VALUE_CHARS * 3 / 4) {
            Some(_) => ['…'].into_iter().chain(value.chars().skip(shared - MOST_VALUE_CHARS / 4)).collect(),
            None => value.clone(),
        };
        self.language.text(&text::shorten(&shown, MOST_VALUE_CHARS))
    }

    fn listed(&self, difference: &Difference) -> String {
        let values = by_value(difference.values.iter().map(Option::as_ref));
        let item = |(value, runs): &(&String, Vec<usize>)| {
            let runs = if let [only] = runs[..] { format!("#{}", only + 1) } else { self.scene.run_names(runs) };
            self.say("value-in", context! { value => safe(self.value(difference, Some(value))), runs })
        };
        let items: Vec<Value> = values.iter().take(MOST_VALUES).map(item).map(safe).collect();
        self.say("items", context! { more => values.len() - items.len(), items })
    }

    /// What is the same in every run.
    pub fn sameness(&self) -> Option<String> {
        let subjects: Vec<Value> =
            self.comparison.same.iter().map(|s| safe(self.word(&format!("subject.{s}")))).collect();
        let all = self.comparison.differences.is_empty();
        (!subjects.is_empty()).then(|| self.say("same", context! { subjects, all }))
    }
}
