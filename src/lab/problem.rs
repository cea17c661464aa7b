//! What is wrong with a lab: what was seen, where, and the next step.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::ops::Range;

/// A stretch of the lab file (source 0) or of one override.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct At {
    pub source: usize,
    pub start: usize,
    pub end: usize,
}

impl At {
    pub fn new(source: usize, span: Range<usize>) -> At {
        At { source, start: span.start, end: span.end }
    }

    pub fn problem(self, seen: impl Into<String>, next_step: impl Into<String>) -> Problem {
        Problem { at: self, seen: seen.into(), next_step: next_step.into() }
    }

    pub fn refuse<T>(self, seen: impl Into<String>, next_step: impl Into<String>) -> Checked<T> {
        Err(self.problem(seen, next_step))
    }
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub at: At,
    seen: String,
    next_step: String,
}

pub type Checked<T> = Result<T, Problem>;

impl Problem {
    pub fn render(&self, source_name: &str, text: &str) -> anyhow::Error {
        let span = text.floor_char_boundary(self.at.start)..text.ceil_char_boundary(self.at.end);
        let snippet = Snippet::source(text)
            .path(source_name)
            .annotation(AnnotationKind::Primary.span(span).label(&self.next_step));
        let rendered =
            Renderer::plain().term_width(240).render(&[Level::ERROR.primary_title(&self.seen).element(snippet)]);
        anyhow::anyhow!("{}", rendered.trim_start_matches("error: "))
    }
}

/// Offers the nearest of `known`, or else lists them.
pub fn suggest<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let typed: String = typed.to_lowercase().chars().take(64).collect();
    let likeness = |name: &String| {
        let shares_a_word = typed.split(['_', '-', ' ']).any(|word| word == name);
        strsim::jaro_winkler(&typed, &name.to_lowercase()).max(if shares_a_word { 0.9 } else { 0.0 })
    };
    match known.iter().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) >= 0.8 => format!("did you mean `{nearest}`?"),
        Some(_) => format!("expected one of: {}", known[..known.len().min(50)].join(", ")),
        None => "there are none".into(),
    }
}
