//! What limits a comparison: runs that disagree for no recorded reason, cases that some lack, and their own caveats.

use super::findings::{by_value, safe};
use super::view::Words;
use crate::analysis::compare::{Discrepancy, FigureKind, Outcome, RUNS_NEEDED, ScenarioRow, distinct};
use crate::analysis::{CaseStatus, CaveatKind, ClaimVerdict};
use crate::report::{text, wording};
use crate::stats::Verdict;
use minijinja::{Value, context};
use std::collections::BTreeMap;

const MOST_REASON_CHARS: usize = 300;

pub struct Limit {
    pub sentence: String,
    /// `None` for a folder that was left out.
    kind: Option<CaveatKind>,
    /// Every run has it.
    pub is_shared: bool,
}

impl Limit {
    pub fn is_as_grave_as(&self, other: CaveatKind) -> bool {
        self.kind.is_none_or(|kind| kind <= other)
    }
}

impl Words<'_> {
    /// Where runs of one setup disagree, which nothing recorded can explain.
    pub fn warnings(&self) -> Vec<String> {
        let widest = self.comparison.discrepancies.first().and_then(|widest| self.discrepancy(widest));
        self.contradiction().into_iter().chain(widest).collect()
    }

    fn discrepancy(&self, widest: &Discrepancy) -> Option<String> {
        let row = &self.comparison.scenarios[widest.rows[0]];
        let case = &row.cases[widest.rows[1]];
        let figure = |run: usize| match widest.figure {
            FigureKind::Speedup => {
                let ratio = self.as_shown(case.runs[run].as_ref()?.speedup?);
                super::figures::factor(ratio.estimate, ratio.interval())
            }
            FigureKind::Value => {
                let figure = self.scene.result(case, run)?.measures.get(&case.measure).ok()?;
                let (low, high) = wording::ends(&case.measure, figure)?;
                Some(format!("{} [{low}, {high}]", wording::figure(&case.measure, figure)))
            }
        };
        let setup = &self.comparison.setups[self.comparison.runs[widest.runs[0]].setup];
        let values = context! {
            count => self.comparison.discrepancies.len(),
            case => self.case_name(case),
            noun => wording::noun(&self.language, &case.measure),
            baseline => (widest.figure == FigureKind::Speedup).then(|| self.case_name(&row.cases[row.baseline_row])),
            scenario => self.scene.scenario_label(row),
            figures => [figure(widest.runs[0])?, figure(widest.runs[1])?].to_vec(),
            runs => widest.runs.map(|run| self.scene.run_name(run)).to_vec(),
            has_across => setup.runs.len() >= RUNS_NEEDED,
            needed => RUNS_NEEDED,
        };
        Some(self.say("discrepancy", values))
    }

    fn contradiction(&self) -> Option<String> {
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

    /// The folders that were left out, then the runs' own caveats, gravest first.
    pub fn limits(&self) -> Vec<Limit> {
        let left_out = self.comparison.left_out.iter().map(|folder| {
            let values = context! { id => &folder.id, reason => text::shorten(&folder.reason, MOST_REASON_CHARS) };
            Limit { sentence: self.say("left-out", values), kind: None, is_shared: false }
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
                said.push(Limit {
                    sentence: self.say("limit", values),
                    kind: Some(kind),
                    is_shared: concerned.len() == views.len(),
                });
            }
        }
        said
    }
}
