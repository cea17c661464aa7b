//! Prints what the threads of a crawl have to say, as it comes.

use super::args::Args;
use super::report::Report;
use super::{json, text};
use crate::cache::tree::{FileStatus, Notice};
use crate::cli::exit::Exit;
use crate::cli::print;
use indicatif::{ProgressBar, ProgressDrawTarget};
use std::io::{IsTerminal, stdout};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Text held back to save writes.
const BUFFER: usize = 32 * 1024;
const JSON_START: &str = r#"{"entries":["#;

pub struct Output<'a> {
    args: &'a Args,
    /// Hidden until a load has taken a while.
    pub bar: ProgressBar,
    /// Warnings are printed.
    pub warns: bool,
    /// Text is held for [`Output::rest`], so that a screen can be replaced at once.
    pub holds: bool,
    started: Instant,
    errors: AtomicU64,
    is_path_missing: AtomicBool,
    is_terminal: bool,
    listing: Mutex<Listing>,
}

#[derive(Default)]
struct Listing {
    text: String,
    has_entries: bool,
    failure: Option<anyhow::Error>,
}

impl<'a> Output<'a> {
    pub fn new(args: &'a Args) -> Self {
        Output {
            args,
            bar: ProgressBar::with_draw_target(None, ProgressDrawTarget::hidden()),
            warns: !args.quiet,
            holds: false,
            started: Instant::now(),
            errors: AtomicU64::new(0),
            is_path_missing: AtomicBool::new(false),
            is_terminal: stdout().is_terminal(),
            listing: Mutex::default(),
        }
    }

    pub fn notice(&self, path: &Path, notice: Notice) {
        self.is_path_missing.fetch_or(matches!(notice, Notice::Missing(_)), Relaxed);
        let path = text::name(path);
        match notice {
            Notice::Skipped(why) if self.warns => {
                self.bar.suspend(|| print::note(format!("warning: skipped {path}: {why}")))
            }
            Notice::Skipped(_) => {}
            Notice::Missing(error) | Notice::Failed(error) => {
                self.errors.fetch_add(1, Relaxed);
                self.bar.suspend(|| print::error(format!("{path}: {error}")));
            }
        }
    }

    pub fn errors(&self) -> u64 {
        self.errors.load(Relaxed)
    }

    pub fn is_path_missing(&self) -> bool {
        self.is_path_missing.load(Relaxed)
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn file(&self, file: FileStatus) {
        self.list(&if self.args.json { json::file(&file).to_string() } else { text::file(&file) });
    }

    pub fn evicting(&self, path: &Path) {
        self.list(&match self.args.json {
            true => serde_json::json!({ "path": path.to_string_lossy() }).to_string(),
            false => format!("Evicting {}\n", text::name(path)),
        });
    }

    /// The JSON array is written piece by piece too, so that a long listing costs no memory.
    fn list(&self, entry: &str) {
        let listing = &mut *self.listing.lock().expect("no printer panicked");
        if self.args.json {
            listing.text += if listing.has_entries { "," } else { JSON_START };
        }
        listing.has_entries = true;
        listing.text += entry;
        if !self.holds && (self.is_terminal || listing.text.len() > BUFFER) {
            listing.failure = listing.failure.take().or(print::out(&listing.text).err());
            listing.text.clear();
        }
    }

    /// All that is left to print.
    pub fn rest(&self, report: &Report) -> anyhow::Result<String> {
        let listing = std::mem::take(&mut *self.listing.lock().expect("no printer panicked"));
        listing.failure.map_or(Ok(()), Err)?;
        let summary = match (self.args.json, self.args.verbose) {
            _ if self.args.quiet => String::new(),
            (false, false) => text::summary(report),
            (false, true) => format!("\n{}", text::summary(report)),
            (true, false) => format!("{}\n", json::summary(report)),
            (true, true) => {
                let start = if listing.has_entries { "" } else { JSON_START };
                format!("{start}],{}\n", &json::summary(report).to_string()[1..])
            }
        };
        Ok(listing.text + &summary)
    }

    pub fn finish(&self, report: &Report) -> anyhow::Result<Exit> {
        print::out(self.rest(report)?)?;
        let shortfalls = report.finding.shortfalls();
        shortfalls.iter().for_each(print::error);
        Ok(if shortfalls.is_empty() && report.errors == 0 { Exit::Done } else { Exit::Failed })
    }
}
