//! What became of each claim, and of the order of the cases.

use super::figures::spread;
use super::findings::{by_value, safe};
use super::view::{Group, MOST_ACROSS, Words};
use crate::analysis::ClaimVerdict;
use crate::analysis::compare::{ClaimRow, Ranking, ScenarioRow, distinct};
use crate::model::ClaimTest;
use crate::report::doubts::{doubts, doubts_by};
use crate::report::table::Grid;
use crate::report::{figures, text, wording};
use crate::stats::{Interval, Verdict};
use minijinja::{Value, context};

const MOST_CLAIM_CHARS: usize = 200;
/// With more setups, leaders are listed with the runs that they lead.
const MOST_LEADING_SETUPS: usize = 12;
/// Of one scenario.
const MOST_UNDECIDED: usize = 6;

/// The figure behind one run's verdict.
struct Ground {
    value: f64,
    /// As it is printed beside those of other runs.
    brief: String,
    /// With its interval.
    full: String,
    is_ratio: bool,
    doubts: Vec<String>,
}

impl Ground {
    /// `None` against zero, where there is no factor to give.
    fn of_ratio(value: f64, interval: Option<Interval>, doubts: Vec<String>) -> Option<Ground> {
        let full = super::figures::factor(value, interval)?;
        let brief = full.split(" [").next()?.to_owned();
        Some(Ground { value, brief, full, is_ratio: true, doubts })
    }
}

impl Words<'_> {
    pub fn claim_outcome(&self, claim: &ClaimRow) -> String {
        if claim.is_still_refuted() {
            self.word("outcome.still-refuted")
        } else {
            self.word(&format!("outcome.{}", claim.outcome))
        }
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
        let deciding = |run: usize| self.claim_ground(claim, run);
        // Runs without a figure are listed apart, or they would seem to share those of the others.
        let verdicts = claim
            .verdicts
            .iter()
            .enumerate()
            .map(|(run, verdict)| Some((*verdict, verdict.is_some() && deciding(run).is_some())));
        let item = |((verdict, _), runs): ((Option<ClaimVerdict>, bool), Vec<usize>)| match verdict {
            Some(verdict) => self.verdict_in(self.language.word(&format!("claim.{verdict}")), &runs, &deciding),
            None => self.verdict_in(self.word("untested"), &runs, &|_| None),
        };
        Vec::from_iter(by_value(verdicts).into_iter().map(item)).join("; ")
    }

    fn claim_ground(&self, claim: &ClaimRow, run: usize) -> Option<Ground> {
        let view = &self.scene.views[run];
        let pair = view.summary.claims[claim.places[run]?].deciding_pair()?;
        let (place, measure) = (pair.place, &pair.measure);
        let Some(second) = place.second else {
            let figure = view.case(place.scenario, place.first).measures.get(measure).ok()?;
            let brief = wording::figure(measure, figure);
            let full = match wording::ends(measure, figure) {
                Some((low, high)) => format!("{brief} [{low}, {high}]"),
                None => brief.clone(),
            };
            return Some(Ground { value: figure.value, brief, full, is_ratio: false, doubts: Vec::new() });
        };
        let doubts = doubts_by(view, &self.language, measure, (place.scenario, [place.first, second]));
        match (claim.test, pair.speedup) {
            (ClaimTest::Faster { .. } | ClaimTest::Same { .. }, Some(speedup)) => {
                Ground::of_ratio(speedup.estimate, speedup.interval(), doubts)
            }
            _ => Ground::of_ratio(pair.ratio?.estimate, pair.ratio?.interval(), doubts),
        }
    }

    fn verdict_in(&self, verdict: String, runs: &[usize], ground: &dyn Fn(usize) -> Option<Ground>) -> String {
        let mut grounds: Vec<Ground> = runs.iter().filter_map(|run| ground(*run)).collect();
        let doubts = safe(distinct(grounds.iter().flat_map(|ground| ground.doubts.clone())).join("; "));
        let is_one_setup = distinct(runs.iter().map(|run| self.comparison.runs[*run].setup)).len() == 1;
        let figure = match &grounds[..] {
            [] => None,
            [only] => Some(only.full.clone()),
            few if few.len() <= MOST_ACROSS => Some(Vec::from_iter(few.iter().map(|it| it.brief.as_str())).join(", ")),
            // The mean of two setups is a figure that neither gave.
            many if many[0].is_ratio && is_one_setup => {
                Some(spread(&Vec::from_iter(many.iter().map(|it| it.value)), "×"))
            }
            _ => {
                grounds.sort_by(|a, b| a.value.total_cmp(&b.value));
                Some(format!("{}–{}", grounds[0].brief, grounds[grounds.len() - 1].brief))
            }
        };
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
            let verdicts =
                by_value(ranking.speedups.iter().map(|ratio| ratio.map(|ratio| self.as_shown(ratio).verdict)));
            let found = |run: usize| {
                let [first, second] = ranking.rows.map(|case| Some(row.cases[case].runs[run].as_ref()?.place.1));
                let doubts = doubts(&self.scene.views[run], &self.language, (row.places[run]?, [first?, second?]));
                let ratio = self.as_shown(ranking.speedups[run]?);
                Ground::of_ratio(ratio.estimate, ratio.interval(), doubts)
            };
            let item = |(verdict, runs): (Verdict, Vec<usize>)| self.verdict_in(self.verdict(verdict), &runs, &found);
            let subject = self.say("ranking", context! { case, other, scenario => self.scene.scenario_label(row) });
            [subject, Vec::from_iter(verdicts.into_iter().map(item)).join("; ")]
        };
        all.into_iter().take(most).map(describe).collect()
    }

    /// For each of `most` scenarios, the pairs of cases whose order some run could not tell.
    pub fn undecided_rankings(&self, most: usize) -> Vec<String> {
        let rows = self.comparison.scenarios.iter().filter(|row| row.ranking_tally.undecided > 0);
        let describe = |row: &ScenarioRow| {
            let pair = |ranking: &Ranking| {
                let [case, other] = ranking.rows.map(|case| self.case_name(&row.cases[case]));
                safe(self.say("ranking", context! { case, other, scenario => "" }))
            };
            let items: Vec<Value> = row.undecided_rankings.iter().take(MOST_UNDECIDED).map(pair).collect();
            let pairs = self.say("items", context! { more => row.ranking_tally.undecided - items.len(), items });
            self.say("undecided", context! { pairs => safe(pairs), scenario => self.scene.scenario_label(row) })
        };
        rows.take(most).map(describe).collect()
    }

    /// The cases that no other beats, in each scenario that has several.
    pub fn leaders(&self, most: usize) -> Option<Grid> {
        let groups = self.scene.groups(MOST_LEADING_SETUPS);
        let corner = self.word("column.leaders");
        let mut grid = Grid::headed(corner, groups.iter().map(|group| self.language.text(&group.name)));
        for (_, row) in self.scene.scenarios(most).into_iter().filter(|(_, row)| row.ranking_tally.compared() > 0) {
            let label = self.language.text(&self.scene.scenario_label(row));
            grid.push(label, groups.iter().map(|group| self.leaders_of(row, group)));
        }
        grid.says_anything().then(|| if groups.len() > MOST_ACROSS { grid.transposed() } else { grid })
    }

    fn leaders_of(&self, row: &ScenarioRow, group: &Group) -> String {
        let said = |run: &usize| {
            let Some(best) = &row.best[*run] else { return self.word("absent") };
            let timed = row.cases.iter().filter(|case| case.runs[*run].as_ref().is_some_and(|r| r.seconds.is_some()));
            let names = row.cases.iter().filter(|case| best.contains(&case.id)).map(|case| self.case_name(case));
            match timed.count() {
                _ if best.is_empty() => self.language.word("missing.unmeasured"),
                1 => self.word("outcome.not-compared"),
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
}
