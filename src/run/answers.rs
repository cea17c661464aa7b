//! Holds an arm's answer to its own first one, and to those of the other arms.

pub use crate::arm::answer::{quoted, same};
use crate::model::{Answers, Case, Check, Sample, Status};
use std::collections::HashMap;

/// Shares of a vote do not add up exactly.
const ROUNDING: f64 = 1e-9;

/// Judges the user's own arms where nothing says what the right answer is.
pub struct Consensus<'a> {
    rule: Answers,
    cases: &'a [Case],
    /// Each case's first answer. The inner `None` is an arm that gave none.
    first: Vec<Option<Option<String>>>,
    agreed: bool,
}

impl<'a> Consensus<'a> {
    pub fn new(rule: Answers, cases: &'a [Case], first: Vec<Option<Option<String>>>) -> Self {
        Consensus { rule, cases, first, agreed: false }
    }

    /// Whether a sample is one that only consensus can judge, and if so its answer.
    pub fn unbound_answer(sample: &Sample) -> Option<Option<String>> {
        let unbound = matches!(sample.check?, Check::Verified | Check::Itself | Check::Agreement | Check::Unchecked);
        sample
            .measured
            .as_ref()
            .filter(|_| unbound && sample.status == Status::Ok)
            .map(|measured| measured.answer.clone())
    }

    /// Holds a sample to its case's first answer.
    pub fn judge(&mut self, sample: &mut Sample) {
        let Some(answer) = Consensus::unbound_answer(sample) else { return };
        match (self.first[sample.case].get_or_insert(answer.clone()).as_deref(), answer.as_deref()) {
            // Printing nothing can contradict another arm, but proves no work.
            (None, None) | (Some(""), Some("")) => {}
            (Some(first), Some(now)) if same(now, first, None) => {
                sample.check = sample.check.min(Some(if self.agreed { Check::Agreement } else { Check::Itself }))
            }
            (first, now) => {
                sample.answer = answer.clone();
                let [first, now] = [first, now].map(|answer| quoted(answer.unwrap_or_default()));
                (sample.status, sample.measured) = (Status::WrongAnswer, None);
                sample.reason = Some(format!("it answered {now}, and earlier {first}"));
            }
        }
    }

    pub fn first_answer(&self, case: usize) -> Option<String> {
        self.first[case].clone().flatten()
    }

    /// After a round: the cases that the majority contradicts, each with the reason. With no majority, all of them.
    pub fn dissenters(&mut self, alive: &[usize]) -> Vec<(usize, String)> {
        let answers: Vec<(usize, &str)> =
            alive.iter().filter_map(|case| Some((*case, self.first[*case].as_ref()?.as_deref()?))).collect();
        if self.rule == Answers::Differ || self.agreed || answers.len() < 2 {
            return Vec::new();
        }
        self.agreed = true;
        // An arm has one vote, which its cases share.
        let mut voters: HashMap<&str, f64> = HashMap::new();
        answers.iter().for_each(|(case, _)| *voters.entry(&self.cases[*case].arm).or_default() += 1.0);
        let support = |answer: &str| -> f64 {
            let agreeing = answers.iter().filter(|(_, other)| same(other, answer, None));
            agreeing.map(|(case, _)| voters[self.cases[*case].arm.as_str()].recip()).sum()
        };
        let more_than_half = voters.len() as f64 / 2.0 + ROUNDING;
        let majority = answers.iter().map(|(_, answer)| *answer).find(|answer| support(answer) > more_than_half);
        let reason = |own: &str| match majority {
            Some(most) if same(own, most, None) => None,
            Some(most) => Some(format!("it answered {}, and most arms {}", quoted(own), quoted(most))),
            None => {
                let other =
                    answers.iter().map(|(_, other)| *other).find(|other| !same(other, own, None)).unwrap_or_default();
                Some(format!(
                    "it answered {}, and another arm {}: give `expect`, or answers = \"differ\" if both are right",
                    quoted(own),
                    quoted(other)
                ))
            }
        };
        answers.iter().filter_map(|(case, own)| Some((*case, reason(own)?))).collect()
    }
}
