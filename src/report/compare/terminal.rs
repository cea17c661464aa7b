//! A comparison in a terminal.

use super::sheet::Sheet;
use super::view::{Scene, Words};
use crate::analysis::CaveatKind;
use crate::analysis::compare::{Outcome, ScenarioRow};
use crate::report::view::MOST_ROWS;
use console::Style;

/// Of setups, scenarios, or the items of any list.
const MOST_SHOWN: usize = 12;
const MOST_DIFFERENCES: usize = 30;

pub fn terminal(scene: &Scene, colour: bool) -> String {
    let words = scene.plain();
    let groups = scene.groups(MOST_SHOWN);
    let mut screen = Screen { words: &words, colour, lines: Vec::new() };
    screen.heading(&words.title());
    screen.sheet(&words.runs(MOST_ROWS));
    screen.more(scene.runs.len().saturating_sub(MOST_ROWS));
    screen.differences();
    screen.conclusions();
    let [speedups, absolutes] = words.legends(&groups);
    screen.figures("heading.speedups", &speedups, |row| words.speedups(row, &groups));
    screen.figures("heading.absolutes", &absolutes, |row| words.absolutes(row, &groups));
    screen.lines.push(String::new());
    screen.limits();
    screen.lines.push(screen.paint(&words.answer().join(" "), Style::new().bold()));
    screen.lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

struct Screen<'a> {
    words: &'a Words<'a>,
    colour: bool,
    lines: Vec<String>,
}

impl Screen<'_> {
    fn paint(&self, text: &str, style: Style) -> String {
        style.force_styling(self.colour).apply_to(text.trim_end()).to_string()
    }

    fn heading(&mut self, text: &str) {
        self.lines.extend((!self.lines.is_empty()).then(String::new));
        self.lines.push(self.paint(text, Style::new().bold()));
    }

    fn indented(&mut self, text: impl IntoIterator<Item = String>) {
        self.lines.extend(text.into_iter().map(|text| format!("  {text}")));
    }

    fn more(&mut self, count: usize) {
        self.indented(self.words.more(count));
    }

    fn sheet(&mut self, sheet: &Sheet) {
        for (index, mut block) in sheet.blocks().into_iter().enumerate() {
            self.lines.extend((index > 0).then(String::new));
            block[0] = self.paint(&block[0], Style::new().dim());
            self.indented(block);
        }
    }

    fn differences(&mut self) {
        self.heading(&self.words.word("heading.differences"));
        self.words.differences(MOST_DIFFERENCES).inspect(|sheet| self.sheet(sheet));
        self.more(self.words.comparison.differences.len().saturating_sub(MOST_DIFFERENCES));
        self.indented(self.words.sameness());
    }

    fn conclusion(&mut self, outcome: Outcome, subject: &str, verdicts: &str) {
        let (sign, style) = match outcome {
            Outcome::Changed => ("✗", Style::new().red()),
            Outcome::Survived => ("✓", Style::new().green()),
            Outcome::Undecided => ("?", Style::new().yellow()),
            Outcome::NotCompared => ("-", Style::new().yellow()),
        };
        let mark = self.paint(&format!("{sign} {}:", self.words.word(&format!("outcome.{outcome}"))), style);
        self.indented([format!("{mark} {subject}"), format!("    {verdicts}")]);
    }

    fn conclusions(&mut self) {
        let (words, comparison) = (self.words, self.words.comparison);
        if !comparison.claims.is_empty() {
            self.heading(&words.language.word("heading.claims"));
        }
        for claim in &comparison.claims {
            self.conclusion(claim.outcome, &words.claim_text(claim), &words.claim_verdicts(claim));
        }
        let Some(leaders) = words.leaders(MOST_SHOWN) else { return };
        self.heading(&words.word("heading.rankings"));
        for [subject, verdicts] in words.changed_rankings(MOST_SHOWN) {
            self.conclusion(Outcome::Changed, &subject, &verdicts);
        }
        self.more(comparison.ranking_tally.changed.saturating_sub(MOST_SHOWN));
        self.sheet(&leaders);
    }

    fn figures(&mut self, heading: &str, legend: &str, sheet: impl Fn(&ScenarioRow) -> Option<Sheet>) {
        let scene = self.words.scene;
        let rows = scene.scenarios(MOST_SHOWN).into_iter();
        let sheets: Vec<_> = rows.filter_map(|(_, row)| Some((row, sheet(row)?))).collect();
        if sheets.is_empty() {
            return;
        }
        self.heading(&self.words.word(heading));
        for (row, sheet) in sheets {
            let label = self.words.language.text(&scene.scenario_label(row));
            self.indented((!label.is_empty()).then(|| self.paint(&label, Style::new().cyan())));
            self.sheet(&sheet);
            self.more(row.cases.len().saturating_sub(MOST_ROWS));
            self.lines.push(String::new());
        }
        self.more(scene.comparison.scenarios.len().saturating_sub(MOST_SHOWN));
        self.indented([self.paint(legend, Style::new().dim())]);
    }

    /// A mild caveat that every run has says nothing about their differences, and is left to the report.
    fn limits(&mut self) {
        let is_told = |kind: Option<CaveatKind>, shared: bool| !shared || kind <= Some(CaveatKind::Scatter);
        let limits = self.words.limits().into_iter().filter(|(_, kind, shared)| is_told(*kind, *shared));
        let limits = self.words.unexplained().into_iter().chain(limits.map(|limit| limit.0));
        for (sign, lines) in [("-", self.words.gaps()), ("!", limits.collect())] {
            let sign = self.paint(sign, Style::new().yellow());
            self.lines.extend(lines.iter().take(MOST_SHOWN).map(|line| format!("{sign} {line}")));
            self.more(lines.len().saturating_sub(MOST_SHOWN));
        }
    }
}
