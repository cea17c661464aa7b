//! The progress bar. It has no thread of its own, so it is drawn between samples and never during one.

use super::print;
use crate::model::Plan;
use crate::run::{Observer, Outlook};
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

const STEPS: u64 = 1000;
const LONGEST_NAME: usize = 24;
const REDRAW: Duration = Duration::from_millis(200);
const LOG_AGAIN: Duration = Duration::from_secs(30);

pub struct Progress {
    bar: ProgressBar,
    /// What starts each line of the log: empty, or another host's name.
    speaker: String,
    scenarios: Vec<String>,
    /// The scenarios that the log has named.
    named: BTreeSet<usize>,
    drawn: Instant,
}

impl Default for Progress {
    fn default() -> Self {
        let style = ProgressStyle::with_template("{prefix}{bar:24.cyan/blue} {wide_msg}")
            .expect("the template is constant")
            .progress_chars("━━─");
        let bar = ProgressBar::with_draw_target(Some(STEPS), ProgressDrawTarget::stderr()).with_style(style);
        Progress { bar, speaker: String::new(), scenarios: Vec::new(), named: BTreeSet::new(), drawn: Instant::now() }
    }
}

impl Progress {
    /// One of several bars, after a name that is padded to `width`.
    pub fn of_host(board: &MultiProgress, name: &str, width: usize) -> Progress {
        let mut progress = Progress::default();
        board.add(progress.bar.clone());
        let (name, left) = (print::tame(name), console::Alignment::Left);
        progress.bar.set_prefix(format!("{} ", console::pad_str(&name, width.min(LONGEST_NAME), left, Some("…"))));
        progress.speaker = format!("{name}: ");
        progress
    }

    pub fn hidden() -> Progress {
        let progress = Progress::default();
        progress.bar.set_draw_target(ProgressDrawTarget::hidden());
        progress
    }

    /// Shows how it went, while other bars go on.
    pub fn end(&mut self, result: &anyhow::Result<()>) {
        match result {
            Ok(()) => {
                self.bar.set_position(STEPS);
                self.stage("done");
            }
            Err(error) => self.stage(&format!("{error:#}").replace('\n', " ")),
        }
        self.bar.force_draw();
    }

    pub fn follow(&mut self, plan: &Plan) {
        let name = |id: &String| print::tame(if id.is_empty() { &plan.name } else { id });
        self.scenarios = plan.experiment.scenarios.iter().map(|scenario| name(&scenario.id)).collect();
    }
}

impl Observer for Progress {
    fn stage(&mut self, doing: &str) {
        self.bar.set_message(print::tame(doing));
    }

    fn sampling(&mut self, scenario: usize, outlook: Outlook) {
        let (name, count) = (&self.scenarios[scenario], self.scenarios.len());
        let is_new = self.named.insert(scenario);
        let (left, block) = (indicatif::HumanDuration(outlook.left), outlook.block + 1);
        if self.bar.is_hidden() {
            // A log gets a line when a scenario is first visited, and after that a sign of life now and then.
            if is_new {
                print::note(format_args!("{}[{}/{count}] {name}", self.speaker, scenario + 1));
                self.drawn = Instant::now();
            } else if self.drawn.elapsed() >= LOG_AGAIN {
                print::note(format_args!("{}block {block}, about {left} left", self.speaker));
                self.drawn = Instant::now();
            }
        } else if is_new || self.drawn.elapsed() >= REDRAW {
            let done = outlook.elapsed.div_duration_f64(outlook.elapsed + outlook.left);
            self.bar.set_position((STEPS as f64 * done) as u64);
            self.bar.set_message(format!("{left:#} left · block {block} · {}/{count} {name}", scenario + 1));
            self.drawn = Instant::now();
        }
    }

    fn notice(&mut self, text: &str) {
        self.bar.suspend(|| print::note(format_args!("{}{text}", self.speaker)));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
