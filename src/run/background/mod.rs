//! A `background` job: started before a sample, shown to work all through it, and ended after it.

mod activity;

use super::process::{Launch, Worker};
use crate::arm::{Job, Task};
use crate::fault::{Context, Fault, Result, bail};
use crate::interrupt;
use crate::model::BackgroundWork;
use crate::units::{Bytes, Nanos};
use activity::{Look, Monitor};
use std::time::{Duration, Instant};

/// A job is under way once it has worked in this many of the pauses between looks.
const SIGNS_OF_LIFE: u32 = 3;
const PAUSE: Duration = Duration::from_millis(10);
const LONGEST_START: Duration = Duration::from_secs(4);
/// A program such as fio is busy for a while before its first I/O. Loading it moves fewer bytes than this.
const FIRST_BYTES: u64 = 1 << 20;
/// A slow command, or one that maps its file, is not kept waiting for those bytes any longer.
const WAIT_FOR_BYTES: Duration = Duration::from_secs(1);
const FAILED: &str = "the background job failed";

pub struct Background {
    worker: Worker,
    is_built_in: bool,
    awaits_bytes: bool,
    monitor: Option<Monitor>,
}

impl Background {
    /// Lets it make its files, which may disturb the cache. It does no work until [`Background::start`].
    pub fn ready(job: &Job, names_a_file: bool, timeout: Duration) -> Result<Background> {
        let mut worker = Worker::start(job, Launch { timeout: Some(timeout), ..Launch::default() })?;
        worker.wait_until_ready().context(FAILED)?;
        let is_built_in = matches!(job.task, Task::Background(_));
        Ok(Background { worker, is_built_in, awaits_bytes: names_a_file && !is_built_in, monitor: None })
    }

    /// Returns once it is seen to work.
    pub fn start(mut self) -> Result<Background> {
        self.worker.go();
        let (began, pid) = (Instant::now(), self.worker.pid().as_raw());
        let (mut last, mut signs) = (Look::at(pid), 0);
        let is_starting =
            |look: &Look| self.awaits_bytes && look.bytes < FIRST_BYTES && began.elapsed() < WAIT_FOR_BYTES;
        while signs < SIGNS_OF_LIFE || is_starting(&last) {
            std::thread::sleep(PAUSE);
            interrupt::check()?;
            if self.worker.has_replied()? {
                return Err(self.why_it_ended());
            }
            if began.elapsed() > LONGEST_START {
                bail!("the background job does nothing: it was idle for {}", Nanos::from(LONGEST_START));
            }
            let now = Look::at(pid);
            signs += u32::from(now.has_worked_since(&last));
            last = now;
        }
        if self.is_built_in {
            // It counts its own work, from here on.
            self.worker.go();
        }
        self.monitor = Some(Monitor::start(pid).map_err(Fault::own)?);
        Ok(self)
    }

    pub fn stop(mut self) -> Result<BackgroundWork> {
        let seen = self.monitor.take().context("the background job was never started")?.stop();
        if self.worker.has_replied()? {
            return Err(self.why_it_ended());
        }
        if seen.longest_idle > seen.elapsed / 2 {
            bail!(Fault::Discarded("the background job was idle for most of the sample".into()));
        }
        if !self.is_built_in {
            return Ok(BackgroundWork { elapsed_ns: seen.elapsed.into(), bytes: Bytes(seen.bytes), operations: None });
        }
        self.worker.go();
        let done = self.worker.finish(|_| Ok(())).context(FAILED)?;
        Ok(BackgroundWork {
            elapsed_ns: done.elapsed_ns,
            bytes: done.bytes.unwrap_or_default(),
            operations: done.operations,
        })
    }

    fn why_it_ended(self) -> Fault {
        let ended = self.worker.finish(|_| Ok(())).context(FAILED).err();
        ended.unwrap_or_else(|| Fault::failed("the background job ended before the sample did: put it in a loop"))
    }
}
