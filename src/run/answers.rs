//! Compares answers: with the right one, and with those of the other arms.

use crate::model::{Answers, Case, Check, Sample, Status};
use std::collections::HashMap;

/// How far two sums of floats may differ, as a fraction of the size of what was added.
const TOLERANCE: f64 = 1e-9;

/// Whole numbers and text must be equal, hex in either case. Fractions may differ by rounding.
/// `magnitude` is given for a sum of floats, which may be rounded even where it looks whole.
pub fn same(found: &str, right: &str, magnitude: Option<f64>) -> bool {
    let is_hex = |text: &str| text.len() >= 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if found == right || is_hex(right) && found.eq_ignore_ascii_case(right) {
        return true;
    }
    let (Ok(a), Ok(b)) = (found.parse::<f64>(), right.parse::<f64>()) else { return false };
    match (magnitude, found.parse::<i128>(), right.parse::<i128>()) {
        _ if !a.is_finite() || !b.is_finite() => false,
        (Some(magnitude), ..) => (a - b).abs() <= TOLERANCE * magnitude.max(b.abs()),
        (_, Ok(a), Ok(b)) => a == b,
        _ if a.fract() == 0.0 && b.fract() == 0.0 => a == b && (found.contains('.') || right.contains('.')),
        _ => (a - b).abs() <= TOLERANCE * b.abs(),
    }
}

pub fn quoted(answer: &str) -> String {
    if answer.is_empty() {
        return "nothing".into();
    }
    let end = answer.floor_char_boundary(80);
    format!("`{}{}`", &answer[..end], if end < answer.len() { "…" } else { "" })
}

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
        let unbound = matches!(sample.check?, Check::Itself | Check::Agreement | Check::Unchecked);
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
                sample.check = Some(if self.agreed { Check::Agreement } else { Check::Itself })
            }
            (first, now) => {
                let [first, now] = [first, now].map(|answer| quoted(answer.unwrap_or_default()));
                (sample.status, sample.measured) = (Status::WrongAnswer, None);
                sample.reason = Some(format!("it answered {now}, and earlier {first}"));
            }
        }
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
        let more_than_half = voters.len() as f64 / 2.0 + TOLERANCE;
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

#[cfg(test)]
mod tests {
    use super::same;

    #[test]
    fn a_count_that_is_off_by_one_is_wrong_however_large() {
        assert!(!same("8556380160001", "8556380160000", None) && !same("8556380160001.0", "8556380160000", None));
        assert!(same("8556380160000.0", "8556380160000", None));
    }

    #[test]
    fn sums_of_floats_may_differ_by_rounding_alone() {
        assert!(same("0.30000000000000004", "0.3", None) && same("4194303.9999999", "4194304", Some(4194304.0)));
        assert!(!same("4194303", "4194304", Some(4194304.0)) && !same("inf", "1e999", None));
    }

    #[test]
    fn hashes_match_in_either_case_and_are_never_read_as_numbers() {
        assert!(same("00ABCDEF", "00abcdef", None));
        assert!(!same("0000000e1", "0000000e2", None) && !same("Yes", "yes", None));
    }
}
