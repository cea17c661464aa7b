//! The summary that a run ends with.

use super::evidence::evidence;
use super::language::Language;
use super::view::View;
use super::why;
use super::{answer, findings, limits, story, table, text, workload};
use crate::analysis::{CaseStatus, CaveatKind, ClaimVerdict, Summary};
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
    let mut screen = Screen { view: &view, language: &view.plain, colour, lines: Vec::new() };
    let started = |index: &usize| summary.scenarios[*index].cases.iter().any(|case| case.status != CaseStatus::Pending);
    let scenarios: Vec<usize> = (0..summary.scenarios.len()).filter(started).collect();
    for scenario in scenarios.iter().take(MOST_SCENARIOS) {
        screen.scenario(*scenario);
    }
    screen.more(scenarios.len().saturating_sub(MOST_SCENARIOS));
    // Each claim has a line of its own below.
    for sentence in [answer::headline(&view, &view.plain), story::sentences(&view, &view.plain)].concat() {
        screen.lines.push(screen.paint(&sentence, Style::new().bold()));
    }
    screen.lines.extend(workload::targets(&view, &view.plain));
    screen.lines.extend(why::reason(&view, &view.plain, view.lead));
    screen.findings();
    screen.lines.into_iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

struct Screen<'a> {
    view: &'a View,
    language: &'a Language,
    colour: bool,
    lines: Vec<String>,
}

impl Screen<'_> {
    fn paint(&self, text: &str, style: Style) -> String {
        style.force_styling(self.colour).apply_to(text).to_string()
    }

    fn mark(&mut self, sign: &str, style: Style, text: &str) {
        self.lines.push(format!("{} {text}", self.paint(sign, style)));
    }

    fn more(&mut self, count: usize) {
        if count > 0 {
            self.lines.push(format!("  {}", self.language.say("more", context! { count })));
        }
    }

    fn scenario(&mut self, scenario: usize) {
        let (view, outcome) = (self.view, &self.view.summary.scenarios[scenario]);
        let values = context! {
            scenario => view.scenario_label(scenario, None).replace(", ", " · "),
            resident => findings::residency(outcome.cases.iter()).filter(|_| !view.is_direct(scenario)),
            rounds => outcome.rounds,
        };
        self.lines.push(self.paint(&self.language.say("terminal.scenario", values), Style::new().bold()));
        self.lines.extend(table::screen::lines(view, scenario, self.colour));
        self.more(outcome.cases.len() - view.shown(scenario).len());
        self.lines.push(String::new());
    }

    fn findings(&mut self) {
        let (view, language) = (self.view, self.language);
        let (good, bad, doubt) = (Style::new().green(), Style::new().red(), Style::new().yellow());
        for (_, sentence) in findings::answer_checks(view, language).iter().filter(|line| line.0 != Check::Unchecked) {
            self.mark("✓", good.clone(), sentence);
        }
        let casualties = findings::untimed(view, language);
        for casualty in casualties.iter().take(MOST_CASUALTIES) {
            let (sign, style) = if casualty.status == CaseStatus::Unsupported { ("-", &doubt) } else { ("✗", &bad) };
            self.mark(sign, style.clone(), &casualty.sentence);
            for line in findings::tail(casualty.stderr.as_deref().unwrap_or_default(), STDERR_LINES) {
                self.mark("  │", Style::new().dim(), &text::shorten(&text::line(line), 200));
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
            self.mark(sign, style.clone(), &language.say("terminal.claim", context! { verdict, text => &claim.text }));
            if claim.verdict != ClaimVerdict::Holds {
                self.lines.push(format!("  {}", evidence(view, language, claim)));
            }
        }
        if let count @ 1.. = findings::discarded(view) {
            self.mark("!", doubt.clone(), &language.say("check.discarded", context! { count }));
        }
        // The terminal shows no count of calls to be wary of.
        let caveats = || view.summary.caveats.iter().filter(|caveat| caveat.kind != CaveatKind::KernelCallCount);
        for caveat in caveats().take(MOST_CAVEATS) {
            self.mark("!", doubt.clone(), &limits::caveat(view, language, caveat));
        }
        if let count @ 1.. = caveats().count().saturating_sub(MOST_CAVEATS) {
            self.lines.push(format!("  {}", language.say("opening.more-limits", context! { count })));
        }
    }
}
