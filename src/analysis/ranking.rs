//! Which cases of a scenario lead.

use super::CaseSummary;
use crate::stats::{Confidence, Verdict};
use rayon::prelude::*;

/// The measured cases, lowest median time first.
pub fn by_median(cases: &[CaseSummary]) -> Vec<usize> {
    let mut medians: Vec<(usize, f64)> =
        cases.iter().enumerate().filter_map(|(index, case)| Some((index, case.seconds?.p50))).collect();
    medians.sort_by(|a, b| a.1.total_cmp(&b.1));
    medians.into_iter().map(|(index, _)| index).collect()
}

/// The cases that no other beats. A verdict needs the medians on its side, so only a case ranked earlier can.
pub fn unbeaten(cases: &[CaseSummary], ranking: &[usize], confidence: &Confidence, margin: f64) -> Vec<usize> {
    let survives = |place: &usize| {
        let (mut confidence, series) = (confidence.clone(), &cases[ranking[*place]].series);
        !ranking[..*place].iter().any(|rival| {
            let speedup = confidence.speedup(series, &cases[*rival].series);
            speedup.is_some_and(|speedup| speedup.verdict(margin) == Verdict::Faster)
        })
    };
    (0..ranking.len()).into_par_iter().filter(survives).map(|place| ranking[place]).collect()
}
