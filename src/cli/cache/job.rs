//! Carries out one action on the paths.

use super::args::Args;
use super::output::Output;
use super::report::{Finding, Report, lost};
use super::roots::Roots;
use crate::cache::tree::{Crawl, Locked, Seen, Selection, Status};
use crate::sys::pagecache::page_size;
use indicatif::{ProgressDrawTarget, ProgressStyle};
use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// How long a load runs before it gets a progress bar.
const PATIENCE: Duration = Duration::from_millis(400);
const RELOADS: usize = 3;

pub struct Job<'a> {
    pub args: &'a Args,
    pub selection: &'a Selection,
    pub roots: &'a Roots<'a>,
    pub output: Output<'a>,
}

impl Job<'_> {
    /// `before` is the resident pages at the previous look.
    pub fn status(&self, before: Option<u64>) -> anyhow::Result<Report> {
        let (seen, status) = self.aloud(|crawl| self.measure(crawl))?;
        self.report(seen, Finding::Status(status, before))
    }

    pub fn touch(&self) -> anyhow::Result<Report> {
        let (seen, read) = self.with_progress(|crawl, progress| crawl.touch(self.roots.iter(), progress))?;
        // A kernel that reclaims ahead of need takes a few pages at any time. Many gone means that they do not fit.
        let look = || self.again().status(self.roots.iter(), self.args.top.unwrap_or(0), None).map(|(_, now)| now);
        let mut after = look()?;
        for _ in 0..RELOADS {
            if self.output.errors() > 0 || !(1..=read / 4).contains(&lost(read, &after)) {
                break;
            }
            self.again().touch_missing(self.roots.iter())?;
            after = look()?;
        }
        if self.args.verbose {
            (_, after) = self.measure(&self.again())?;
        }
        self.report(seen, Finding::Touched(read, after))
    }

    pub fn evict(&self) -> anyhow::Result<Report> {
        let list = |path: &Path| self.output.evicting(path);
        let (seen, evicted) = self.aloud(|crawl| crawl.evict(self.roots.iter(), self.args.verbose.then_some(&list)))?;
        self.report(seen, Finding::Evicted(evicted))
    }

    pub fn lock(&self) -> anyhow::Result<(Report, Locked)> {
        let (seen, locked) = self.with_progress(|crawl, progress| crawl.lock(|| self.roots.iter(), progress))?;
        if self.args.verbose {
            self.measure(&self.again())?;
        }
        Ok((self.report(seen, Finding::Locked(locked.pages))?, locked))
    }

    fn aloud<T>(&self, act: impl FnOnce(&Crawl) -> T) -> T {
        act(&Crawl { selection: self.selection, notice: &|path, notice| self.output.notice(path, notice) })
    }

    fn again(&self) -> Crawl<'_> {
        Crawl::silent(self.selection)
    }

    fn measure(&self, crawl: &Crawl) -> io::Result<(Seen, Status)> {
        let list = |file| self.output.file(file);
        crawl.status(self.roots.iter(), self.args.top.unwrap_or(0), self.args.verbose.then_some(&list))
    }

    fn report(&self, seen: Seen, finding: Finding) -> anyhow::Result<Report> {
        self.roots.check()?;
        Ok(Report { seen, finding, errors: self.output.errors(), elapsed: self.output.elapsed() })
    }

    /// Only a load that turns out to be long pays for the crawl that tells the bar its length.
    fn with_progress<T>(&self, load: impl FnOnce(&Crawl, &(dyn Fn(u64) + Sync)) -> T) -> T {
        let bar = &self.output.bar;
        if self.args.quiet || self.args.daemon && !self.args.wait || !io::stderr().is_terminal() {
            return self.aloud(|crawl| load(crawl, &|_| {}));
        }
        let (running, ended) = mpsc::channel::<()>();
        let result = thread::scope(|scope| {
            scope.spawn(move || {
                if ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                    self.show_bar();
                }
            });
            let _running = running;
            self.aloud(|crawl| load(crawl, &|pages| bar.inc(pages * page_size())))
        });
        bar.finish_and_clear();
        result
    }

    fn show_bar(&self) {
        let style = |template| ProgressStyle::with_template(template).expect("the template is valid");
        let bar = &self.output.bar;
        bar.set_style(style("loading {binary_bytes}, {binary_bytes_per_sec}"));
        bar.set_draw_target(ProgressDrawTarget::stderr());
        if let Ok(extent) = self.again().extent(self.roots.iter()) {
            bar.set_length(extent.pages.saturating_mul(page_size()));
            bar.set_style(style(
                "loading {wide_bar} {binary_bytes}/{binary_total_bytes}, {binary_bytes_per_sec}, {eta} left",
            ));
            bar.tick();
        }
    }
}
