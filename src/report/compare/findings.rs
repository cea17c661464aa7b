//! What the terminal and the report both say: the answer, what differs, what changed, and what limits it.

use super::figures::spread;
use super::sheet::Sheet;
use super::view::{Group, MOST_ACROSS, Words};
use crate::analysis::compare::{ClaimRow, Difference, Outcome, Ranking, ScenarioRow, distinct};
use crate::analysis::{CaseStatus, CaveatKind, ClaimVerdict, Ratio};
use crate::model::ClaimTest;
use crate::report::doubts::{Pair, doubts};
use crate::report::{figures, findings, text};
use crate::stats::Verdict;
use minijinja::value::Serde;
use minijinja::{Value, context};
use std::collections::BTreeMap;

const MOST_VALUE_CHARS: usize = 48;
const MOST_CLAIM_CHARS: usize = 200;
const MOST_REASON_CHARS: usize = 300;
const MOST_VALUES: usize = 6;
/// With more setups, leaders are listed with the runs that they lead.
const MOST_LEADING_SETUPS: usize = 12;

/// The indexes of the items that are `Some`, by their values, in order of first appearance.
fn by_value<T: PartialEq>(items: impl IntoIterator<Item = Option<T>>) -> Vec<(T, Vec<usize>)> {
    let mut groups: Vec<(T, Vec<usize>)> = Vec::new();
    for (index, item) in items.into_iter().enumerate().filter_map(|(index, item)| Some((index, item?))) {
        match groups.iter_mut().find(|(value, _)| *value == item) {
            Some((_, indexes)) => indexes.push(index),
            None => groups.push((item, vec![index])),
        }
    }
    groups
}

fn safe(text: String) -> Value {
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
            let counts = self.say("answer.tally", Value::from(Serde(tally)));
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
    pub fn runs(&self, most: usize) -> Sheet {
        let titles = ["column.started", "column.folder"].map(|key| self.word(key));
        let mut sheet = Sheet::new(self.word("column.run"), titles, false);
        for (index, run) in self.comparison.runs.iter().enumerate().take(most) {
            let started = run.started.strftime("%Y-%m-%d %H:%M").to_string();
            sheet.push(self.language.text(&self.scene.run_name(index)), [started, self.language.text(&run.id)]);
        }
        sheet
    }

    /// A column for each of a few setups, or else one that lists the values.
    pub fn differences(&self, most: usize) -> Option<Sheet> {
        let (groups, setups) = (self.scene.setup_groups(), &self.comparison.setups);
        let is_wide = (2..=MOST_ACROSS).contains(&groups.len());
        let names = groups.iter().map(|group| self.language.text(&group.name));
        let titles = if is_wide { names.collect() } else { vec![self.word("column.values")] };
        let mut sheet = Sheet::new(self.word("column.fact"), titles, false);
        for difference in self.comparison.differences.iter().take(most) {
            let cells = match is_wide {
                true => setups.iter().map(|setup| self.value(difference, setup.value(difference))).collect(),
                false => vec![self.listed(difference)],
            };
            let of = difference.of.as_ref().map(|of| self.language.name(&text::shorten(of, MOST_VALUE_CHARS)));
            sheet.push(self.say(&format!("fact.{}", difference.fact), context! { of }), cells);
        }
        (sheet.rows.len() > 1).then_some(sheet)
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

    /// A claim's text, and its test too where another has the same text.
    pub fn claim_text(&self, claim: &ClaimRow) -> String {
        let has_twin = self.comparison.claims.iter().filter(|other| other.text == claim.text).count() > 1;
        let test = match claim.test {
            _ if !has_twin => String::new(),
            ClaimTest::Faster { by } | ClaimTest::Lower { by } | ClaimTest::Higher { by } => {
                format!(" (> {}×)", figures::chosen(by))
            }
            ClaimTest::Below { limit } => format!(" (< {})", figures::chosen(limit)),
            ClaimTest::Above { limit } => format!(" (> {})", figures::chosen(limit)),
            ClaimTest::Same { within } => format!(" (±{}%)", figures::chosen(within * 100.0)),
        };
        self.language.text(&(text::shorten(&claim.text, MOST_CLAIM_CHARS) + &test))
    }

    /// `holds in #1 ext4: 2.31× [2.20, 2.44]; refuted in #2 xfs: 1.52× [1.41, 1.60]`, by each run's deciding pair.
    pub fn claim_verdicts(&self, claim: &ClaimRow) -> String {
        let deciding = |run: usize| {
            let pair = self.scene.runs[run].summary.claims[claim.places[run]?].deciding_pair()?;
            Some((pair.speedup?, (pair.place.scenario, [pair.place.first, pair.place.second?])))
        };
        let item = |(verdict, runs): (Option<ClaimVerdict>, Vec<usize>)| match verdict {
            Some(verdict) => self.verdict_in(self.language.word(&format!("claim.{verdict}")), &runs, &deciding),
            None => self.verdict_in(self.word("untested"), &runs, &|_| None),
        };
        Vec::from_iter(by_value(claim.verdicts.iter().copied().map(Some)).into_iter().map(item)).join("; ")
    }

    /// `found` gives a run's ratio, and the cases that it is between.
    fn verdict_in(&self, verdict: String, runs: &[usize], found: &dyn Fn(usize) -> Option<(Ratio, Pair)>) -> String {
        let (mut ratios, mut remarks) = (Vec::new(), Vec::new());
        for (run, (ratio, pair)) in runs.iter().filter_map(|run| Some((*run, found(*run)?))) {
            ratios.push(ratio);
            remarks.extend(doubts(&self.scene.views[run], &self.language, pair));
        }
        let figure = match ratios[..] {
            [] => None,
            [only] => Some(figures::ratio(&only)),
            _ if ratios.len() <= MOST_ACROSS => {
                Some(Vec::from_iter(ratios.iter().map(|ratio| figures::number(ratio.estimate) + "×")).join(", "))
            }
            _ => Some(spread(&Vec::from_iter(ratios.iter().map(|ratio| ratio.estimate)), "×")),
        };
        let doubts = safe(distinct(remarks).join("; "));
        self.say(
            "verdict-in",
            context! { verdict => safe(verdict), runs => self.scene.run_names(runs), figure, doubts },
        )
    }

    /// The `most` greatest changes of order, each as what was ranked and how each run ranks it.
    pub fn changed_rankings(&self, most: usize) -> Vec<[String; 2]> {
        let scenarios = self.comparison.scenarios.iter();
        let mut all: Vec<_> =
            scenarios.flat_map(|row| row.changed_rankings.iter().map(move |one| (row, one))).collect();
        all.sort_by(|a, b| b.1.spread().total_cmp(&a.1.spread()));
        let describe = |(row, ranking): (&ScenarioRow, &Ranking)| {
            let [case, other] = ranking.rows.map(|case| self.case_name(&row.cases[case]));
            let verdicts = by_value(ranking.speedups.iter().map(|ratio| ratio.map(|ratio| ratio.verdict)));
            let found = |run: usize| {
                let [first, second] = ranking.rows.map(|case| Some(row.cases[case].runs[run].as_ref()?.place.1));
                Some((ranking.speedups[run]?, (row.places[run]?, [first?, second?])))
            };
            let item = |(verdict, runs): (Verdict, Vec<usize>)| self.verdict_in(self.verdict(verdict), &runs, &found);
            let subject = self.say("ranking", context! { case, other, scenario => self.scene.scenario_label(row) });
            [subject, Vec::from_iter(verdicts.into_iter().map(item)).join("; ")]
        };
        all.into_iter().take(most).map(describe).collect()
    }

    /// A warning where runs of one setup contradict each other: nothing recorded can explain that.
    pub fn unexplained(&self) -> Option<String> {
        let splits = |runs: &[usize]| {
            let mut claims = self.comparison.claims.iter().filter(|claim| claim.outcome == Outcome::Changed);
            let mut rankings = self.comparison.scenarios.iter().flat_map(|row| &row.changed_rankings);
            claims.any(|claim| {
                let has = |verdict| runs.iter().any(|run| claim.verdicts[*run] == Some(verdict));
                has(ClaimVerdict::Holds) && has(ClaimVerdict::Refuted)
            }) || rankings.any(|ranking| {
                let verdicts = runs.iter().filter_map(|run| Some(ranking.speedups[*run]?.verdict));
                distinct(verdicts.filter(|verdict| *verdict != Verdict::Inconclusive)).len() > 1
            })
        };
        self.comparison.setups.iter().any(|setup| splits(&setup.runs)).then(|| self.word("unexplained"))
    }

    /// The cases that no other beats, in each scenario that has several.
    pub fn leaders(&self, most: usize) -> Option<Sheet> {
        let groups = self.scene.groups(MOST_LEADING_SETUPS);
        let corner = self.word("column.leaders");
        let mut sheet = Sheet::new(corner.clone(), groups.iter().map(|group| self.language.text(&group.name)), false);
        for (_, row) in self.scene.scenarios(most).into_iter().filter(|(_, row)| row.ranking_tally.compared() > 0) {
            let label = self.language.text(&self.scene.scenario_label(row));
            sheet.push(label, groups.iter().map(|group| self.leaders_of(row, group)));
        }
        (sheet.rows.len() > 1).then(|| if groups.len() > MOST_ACROSS { sheet.transposed(corner) } else { sheet })
    }

    fn leaders_of(&self, row: &ScenarioRow, group: &Group) -> String {
        let said = |run: &usize| {
            let Some(best) = &row.best[*run] else { return self.word("absent") };
            let timed = row.cases.iter().filter(|case| case.runs[*run].as_ref().is_some_and(|r| r.seconds.is_some()));
            let names = row.cases.iter().filter(|case| best.contains(&case.id)).map(|case| self.case_name(case));
            match timed.count() {
                0 => self.language.word("missing.unmeasured"),
                timed if timed == best.len() && timed > 1 => self.word("no-winner"),
                _ => self.language.list(names).to_string(),
            }
        };
        let mut found = by_value(group.runs.iter().map(said).map(Some));
        found.sort_by_key(|(_, runs)| std::cmp::Reverse(runs.len()));
        let item = |(names, places): &(String, Vec<usize>)| {
            let runs = self.scene.run_names(&Vec::from_iter(places.iter().map(|place| group.runs[*place])));
            let names = safe(names.clone());
            if found.len() == 1 { names } else { safe(self.say("value-in", context! { value => names, runs })) }
        };
        let items: Vec<Value> = found.iter().take(2).map(item).collect();
        self.say("items", context! { more => found.len() - items.len(), items })
    }

    /// The cases that some run lacks or could not time, grouped by the runs and the reason.
    pub fn gaps(&self) -> Vec<String> {
        let mut gaps: BTreeMap<_, (Vec<&ScenarioRow>, Vec<Value>)> = BTreeMap::new();
        for (row, case) in self.comparison.scenarios.iter().flat_map(|row| row.cases.iter().map(move |c| (row, c))) {
            let why = |run: usize| match &case.runs[run] {
                None if row.places[run].is_none() => Some((self.word("absent"), None, true)),
                None => Some((self.word("absent"), None, false)),
                Some(found) if found.status == CaseStatus::Ok => None,
                Some(found) => {
                    Some((self.language.word(&format!("status.{}", found.status)), found.reason.as_ref(), false))
                }
            };
            for (why, runs) in by_value((0..case.runs.len()).map(why)) {
                let (rows, names) = gaps.entry((runs, why)).or_default();
                rows.extend(rows.last().is_none_or(|last| !std::ptr::eq(*last, row)).then_some(row));
                names.push(self.case_name(case));
            }
        }
        let mut said = Vec::new();
        for ((runs, (status, reason, is_whole)), (rows, names)) in gaps {
            let label = |row: &&ScenarioRow| {
                self.language.phrase("scenario", context! { label => self.scene.scenario_label(row) })
            };
            let (cases, names) = (names.len(), distinct(names));
            let everywhere = rows.len() == self.comparison.scenarios.len() && cases == names.len() * rows.len();
            let values = context! {
                runs => self.scene.run_names(&runs),
                status => safe(status),
                reason => reason.map(|reason| text::shorten(reason.trim(), MOST_REASON_CHARS)),
                names => (!is_whole).then(|| self.language.list(names)),
                scenarios => (!everywhere).then(|| self.language.list(rows.iter().map(label))),
            };
            said.push(self.say("gap", values));
        }
        said
    }

    /// The folders that were left out, then the runs' own caveats, gravest first, each with whether all runs share it.
    pub fn limits(&self) -> Vec<(String, Option<CaveatKind>, bool)> {
        let left_out = self.comparison.left_out.iter().map(|folder| {
            let values = context! { id => &folder.id, reason => text::shorten(&folder.reason, MOST_REASON_CHARS) };
            (self.say("left-out", values), None, false)
        });
        let views = &self.scene.views;
        let mut kinds = distinct(views.iter().flat_map(|view| &view.summary.caveats).map(|caveat| caveat.kind));
        kinds.sort();
        let mut said: Vec<_> = left_out.collect();
        for kind in kinds {
            let found = |run: usize| views[run].summary.caveats.iter().find(|caveat| caveat.kind == kind);
            let sentence = |run: usize| Some(crate::report::limits::caveat(&views[run], &self.language, found(run)?));
            let mut sentences = by_value((0..views.len()).map(sentence));
            let concerned: Vec<usize> = (0..views.len()).filter(|run| found(*run).is_some()).collect();
            // Many runs give one caveat with as many figures: the worst stands for the rest.
            if sentences.len() > 2 && kind != CaveatKind::Damaged {
                let worst = |runs: &[usize]| found(runs[0]).and_then(|caveat| caveat.value).unwrap_or(0.0);
                sentences.sort_by(|a, b| worst(&b.1).total_cmp(&worst(&a.1)));
                sentences.truncate(1);
            }
            let is_told = |run: &usize| sentences.iter().any(|(_, runs)| runs.contains(run));
            let others: Vec<usize> = concerned.iter().copied().filter(|run| !is_told(run)).collect();
            for (sentence, runs) in &sentences {
                let values = context! {
                    runs => (runs.len() < views.len()).then(|| self.scene.run_names(runs)),
                    sentence => safe(sentence.clone()),
                    others => (!others.is_empty()).then(|| self.scene.run_names(&others)),
                };
                said.push((self.say("limit", values), Some(kind), concerned.len() == views.len()));
            }
        }
        said
    }
}
