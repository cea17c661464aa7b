//! A comparison as people read it: in a terminal, as a report with charts, and as data.
//!
//! Its words are the `[between]` phrases of `templates/lang/between/`.

mod charts;
mod conclusions;
mod csv;
mod figures;
mod findings;
mod folder;
mod limits;
mod page;
mod terminal;
mod view;

pub use csv::csv;
pub use folder::{COMPARISON_FILE, Outline, copies, write};
pub use page::{brief, render};
pub use terminal::terminal;
pub use view::Scene;

use crate::analysis::CaveatKind;
use crate::analysis::compare::Comparison;
use serde::Serialize;

/// The very bytes of `comparison.json`.
pub fn json(scene: &Scene) -> String {
    #[derive(Serialize)]
    struct Document<'a> {
        title: String,
        answer: String,
        language: &'a str,
        #[serde(flatten)]
        comparison: &'a Comparison,
    }
    let words = scene.plain();
    let (title, answer) = (words.title(), words.answer().join(" "));
    let document = Document { title, answer, language: &scene.language.code, comparison: &scene.comparison };
    serde_json::to_string_pretty(&document).expect("a comparison has only text for keys") + "\n"
}

/// What is missing from the data, or makes it worthless: runs that were left out, damaged, unfinished or unoptimised.
pub fn faults(scene: &Scene) -> Vec<String> {
    let limits = scene.plain().limits().into_iter();
    limits.filter(|limit| limit.is_as_grave_as(CaveatKind::Incomplete)).map(|limit| limit.sentence).collect()
}
