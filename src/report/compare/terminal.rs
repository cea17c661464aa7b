//! A comparison in a terminal.

use super::view::{Scene, Words};
use crate::analysis::CaveatKind;
use crate::analysis::compare::{Outcome, ScenarioRow};
use crate::report::screen::Screen;
use crate::report::table::Grid;
use crate::report::view::MOST_ROWS;
use console::Style;

/// Of setups, scenarios, or the items of any list.
const MOST_SHOWN: usize = 12;
const MOST_DIFFERENCES: usize = 30;

pub fn terminal(scene: &Scene, colour: bool) -> String {
    let (words, screen) = (&scene.plain(), &mut Screen::new(colour));
    let columns = scene.columns(MOST_SHOWN);
    screen.heading(&words.title());
    screen.table(&words.runs(MOST_ROWS));
    screen.indented(words.more(scene.runs.len().saturating_sub(MOST_ROWS)));
    differences(screen, words);
    claims(screen, words);
    rankings(screen, words);
    let [speedups, absolutes] = words.legends(&columns);
    figures(screen, words, "heading.speedups", &speedups, |row| words.speedups(row, &columns));
    figures(screen, words, "heading.absolutes", &absolutes, |row| words.absolutes(row, &columns));
    screen.gap();
    limits(screen, words);
    screen.bold(&words.answer().join(" "));
    screen.text()
}

fn differences(screen: &mut Screen, words: &Words) {
    screen.heading(&words.word("heading.differences"));
    if let Some(grid) = words.differences(MOST_DIFFERENCES) {
        screen.table(&grid);
    }
    screen.indented(words.more(words.comparison.differences.len().saturating_sub(MOST_DIFFERENCES)));
    screen.indented(words.sameness());
}

fn conclusion(screen: &mut Screen, words: &Words, outcome: Outcome, subject: &str) {
    let (sign, style) = match outcome {
        Outcome::Changed => ("✗", Style::new().red()),
        Outcome::Survived => ("✓", Style::new().green()),
        Outcome::Undecided => ("?", Style::new().yellow()),
        Outcome::NotCompared => ("-", Style::new().yellow()),
    };
    let mark = screen.paint(&format!("{sign} {}:", words.word(&format!("outcome.{outcome}"))), style);
    screen.indented([format!("{mark} {subject}")]);
}

fn claims(screen: &mut Screen, words: &Words) {
    if !words.comparison.claims.is_empty() {
        screen.heading(&words.language.word("heading.claims"));
    }
    for claim in &words.comparison.claims {
        if claim.is_still_refuted() {
            let mark = screen.paint(&format!("= {}:", words.claim_outcome(claim)), Style::new().red());
            screen.indented([format!("{mark} {}", words.claim_text(claim))]);
        } else {
            conclusion(screen, words, claim.outcome, &words.claim_text(claim));
        }
        screen.indented([format!("    {}", words.claim_verdicts(claim))]);
    }
}

fn rankings(screen: &mut Screen, words: &Words) {
    let Some(leaders) = words.leaders(MOST_SHOWN) else { return };
    screen.heading(&words.word("heading.rankings"));
    for [subject, verdicts] in words.changed_rankings(MOST_SHOWN) {
        conclusion(screen, words, Outcome::Changed, &subject);
        screen.indented([format!("    {verdicts}")]);
    }
    screen.indented(words.more(words.comparison.ranking_tally.changed.saturating_sub(MOST_SHOWN)));
    for pairs in words.undecided_rankings(MOST_SHOWN) {
        conclusion(screen, words, Outcome::Undecided, &pairs);
    }
    screen.table(&leaders);
}

fn figures(
    screen: &mut Screen,
    words: &Words,
    heading: &str,
    legend: &str,
    grid: impl Fn(&ScenarioRow) -> Option<Grid>,
) {
    let rows = words.scene.scenarios(MOST_SHOWN).into_iter();
    let grids: Vec<_> = rows.filter_map(|(_, row)| Some((row, grid(row)?))).collect();
    if grids.is_empty() {
        return;
    }
    screen.heading(&words.word(heading));
    for (row, grid) in grids {
        let label = words.language.text(&words.scene.scenario_label(row));
        screen.indented((!label.is_empty()).then(|| screen.paint(&label, Style::new().cyan())));
        screen.table(&grid);
        screen.indented(words.more(row.cases.len().saturating_sub(MOST_ROWS)));
        screen.gap();
    }
    screen.indented(words.more(words.comparison.scenarios.len().saturating_sub(MOST_SHOWN)));
    screen.indented([screen.paint(legend.trim_end(), Style::new().dim())]);
}

/// A mild caveat that every run has says nothing about their differences, and is left to the report.
fn limits(screen: &mut Screen, words: &Words) {
    let told = words.limits().into_iter().filter(|limit| !limit.is_shared || limit.is_as_grave_as(CaveatKind::Scatter));
    let warnings = words.warnings().into_iter().chain(told.map(|limit| limit.sentence));
    for (sign, lines) in [("-", words.gaps()), ("!", warnings.collect())] {
        lines.iter().take(MOST_SHOWN).for_each(|line| screen.mark(sign, Style::new().yellow(), line));
        screen.indented(words.more(lines.len().saturating_sub(MOST_SHOWN)));
    }
}
