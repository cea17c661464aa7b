//! The summary that a run ends with.

use super::evidence::evidence;
use super::language::Language;
use super::screen::Screen;
use super::view::View;
use super::why;
use super::{answer, findings, limits, story, table, text, workload};
use crate::analysis::{CaseStatus, ClaimVerdict, Summary};
use crate::model::Check;
use crate::record::Record;
use console::Style;
use minijinja::context;

const MOST_SCENARIOS: usize = 24;
const MOST_CASUALTIES: usize = 12;
const MOST_CAVEATS: usize = 3;
const STDERR_LINES: usize = 5;

pub fn terminal(record: &Record, summary: &Summary, colour: bool) -> String {
    let view = View::new(record, summary, Language::built_in(&record.words().language));
    let mut terminal = Terminal { view: &view, language: &view.plain, screen: Screen::new(colour) };
    let started = |index: &usize| summary.scenarios[*index].cases.iter().any(|case| case.status != CaseStatus::Pending);
    let scenarios: Vec<usize> = (0..summary.scenarios.len()).filter(started).collect();
    for scenario in scenarios.iter().take(MOST_SCENARIOS) {
        terminal.scenario(*scenario);
    }
    terminal.more(scenarios.len().saturating_sub(MOST_SCENARIOS));
    // Each claim has a line of its own below.
    for sentence in [answer::headline(&view, &view.plain), story::sentences(&view, &view.plain)].concat() {
        terminal.screen.bold(&sentence);
    }
    terminal.screen.lines(workload::targets(&view, &view.plain));
    terminal.screen.lines(why::reason(&view, &view.plain, view.lead));
    terminal.findings();
    terminal.screen.text()
}

struct Terminal<'a> {
    view: &'a View,
    language: &'a Language,
    screen: Screen,
}

impl Terminal<'_> {
    fn more(&mut self, count: usize) {
        if count > 0 {
            self.screen.indented([self.language.say("more", context! { count })]);
        }
    }

    fn scenario(&mut self, scenario: usize) {
        let (view, outcome) = (self.view, &self.view.summary.scenarios[scenario]);
        let values = context! {
            scenario => view.scenario_label(scenario, None).replace(", ", " · "),
            resident => findings::residency(outcome.cases.iter()).filter(|_| !view.is_direct(scenario)),
            rounds => outcome.rounds,
        };
        self.screen.bold(&self.language.say("terminal.scenario", values));
        table::screen::print(&mut self.screen, view, scenario);
        self.more(outcome.cases.len() - view.shown(scenario).len());
        self.screen.gap();
    }

    fn findings(&mut self) {
        let (view, language) = (self.view, self.language);
        let (good, bad, doubt) = (Style::new().green(), Style::new().red(), Style::new().yellow());
        for (_, sentence) in findings::answer_checks(view, language).iter().filter(|line| line.0 != Check::Unchecked) {
            self.screen.mark("✓", good.clone(), sentence);
        }
        let casualties = findings::untimed(view, language);
        for casualty in casualties.iter().take(MOST_CASUALTIES) {
            let (sign, style) = if casualty.status == CaseStatus::Unsupported { ("-", &doubt) } else { ("✗", &bad) };
            self.screen.mark(sign, style.clone(), &casualty.sentence);
            for line in findings::tail(casualty.stderr.as_deref().unwrap_or_default(), STDERR_LINES) {
                self.screen.mark("  │", Style::new().dim(), &text::shorten(&text::line(line), 200));
            }
        }
        self.more(casualties.len().saturating_sub(MOST_CASUALTIES));
        for claim in &view.summary.claims {
            let (sign, style) = match claim.verdict {
                ClaimVerdict::Holds => ("✓", &good),
                ClaimVerdict::Refuted => ("✗", &bad),
                ClaimVerdict::Inconclusive => ("?", &doubt),
            };
            let verdict = language.word(&format!("claim.{}", claim.verdict));
            self.screen.mark(
                sign,
                style.clone(),
                &language.say("terminal.claim", context! { verdict, text => &claim.text }),
            );
            if claim.verdict != ClaimVerdict::Holds {
                self.screen.indented([evidence(view, language, claim)]);
            }
        }
        if let count @ 1.. = findings::discarded(view) {
            self.screen.mark("!", doubt.clone(), &language.say("check.discarded", context! { count }));
        }
        let caveats = limits::all(view, language);
        for caveat in caveats.iter().take(MOST_CAVEATS) {
            self.screen.mark("!", doubt.clone(), caveat);
        }
        if let count @ 1.. = caveats.len().saturating_sub(MOST_CAVEATS) {
            self.screen.indented([language.say("opening.more-limits", context! { count })]);
        }
    }
}
