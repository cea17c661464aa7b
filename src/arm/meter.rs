//! What a built-in arm counts and times about itself on each thread, and when it may start its next operation.
//!
//! The clock is read only where something needs it. One reading ends a call and starts the next of the same operation.

use super::pace::{self, Clock, Moment, Timetable};
use super::usage;
use crate::model::{CallKind, CallTimes, Effort, Progress, Workload};
use crate::units::{Bytes, Nanos};
use hdrhistogram::Histogram;
use std::io;
use std::time::Instant;
use strum::VariantArray;

const LONGEST_CALL: u64 = 3_600_000_000_000;
const PROGRESS_STEPS: u64 = 40;
/// The operations that an overloaded arm never reached are entered in at most this many groups.
const BACKLOG_GROUPS: u64 = 10_000;
/// Reading the clock is a twentieth of an operation in the page cache. Where only a deadline needs it, and two readings
/// were this close, so many are skipped.
const QUICK: u64 = 10_000;
const READINGS_SKIPPED: u32 = 7;

pub enum Turn {
    /// The operation may start. Its latency counts from this moment.
    Now(Moment),
    At(Moment),
    Over,
}

/// What a background job had done when it began its last operation ahead of the sample.
#[derive(Clone, Copy, Default)]
pub struct HeadStart {
    pub until: Moment,
    pub bytes: u64,
    pub operations: u64,
}

impl HeadStart {
    /// The earlier end is kept, so that all the work that counts lies within the time that counts.
    fn merge(self, other: HeadStart) -> HeadStart {
        HeadStart {
            until: self.until.min(other.until),
            bytes: self.bytes + other.bytes,
            operations: self.operations + other.operations,
        }
    }
}

#[derive(Clone)]
pub struct Meter {
    pub bytes: u64,
    pub calls: u64,
    pub operations: u64,
    /// The steps of its route that it has begun.
    pub steps: u64,
    pub head_start: Option<HeadStart>,
    pub fell_back: bool,
    pub anon: Option<Bytes>,
    pub clock: Clock,
    /// The clock's latest reading.
    latest: Moment,
    reads_clock: bool,
    may_skip_readings: bool,
    readings_to_skip: u32,
    watches_memory: bool,
    /// One for each `CallKind`, or none where calls are not timed.
    times: Vec<Histogram<u64>>,
    timetable: Option<Timetable>,
    /// When the first operation could start, from which the timetable counts.
    origin: Moment,
    deadline: Option<Moment>,
    progress: Option<Progress>,
}

impl Meter {
    pub fn new(workload: &Workload, effort: Effort, timetable: Option<Timetable>) -> Meter {
        let times_calls = effort.time_calls || timetable.is_some();
        // Two digits are as fine as a sample's line keeps, and leave the counts in the CPU's cache.
        let histogram = |_| Histogram::new_with_max(LONGEST_CALL, 2).expect("the bounds are constant");
        let deadline = workload.how.duration.map(|duration| duration.0);
        let steps = || vec![0; PROGRESS_STEPS as usize];
        Meter {
            bytes: 0,
            calls: 0,
            operations: 0,
            steps: 0,
            head_start: None,
            fell_back: false,
            anon: None,
            clock: Clock(Instant::now()),
            latest: 0,
            reads_clock: times_calls || deadline.is_some(),
            // A slow sync can follow a quick write.
            may_skip_readings: !times_calls && !workload.direct && workload.how.sync.group().is_none(),
            readings_to_skip: 0,
            watches_memory: effort.watch_memory,
            times: if times_calls { CallKind::VARIANTS.iter().map(histogram).collect() } else { Vec::new() },
            timetable,
            origin: 0,
            deadline,
            progress: deadline.map(|deadline| Progress {
                step_ns: Nanos(deadline.div_ceil(PROGRESS_STEPS)),
                bytes: steps(),
                operations: steps(),
            }),
        }
    }

    /// Whether the next operation may start. If so, it has, and so has its first call.
    #[inline]
    pub fn turn(&mut self) -> Turn {
        let mut began = self.start_call();
        if let Some(timetable) = self.timetable {
            if self.origin == 0 {
                self.origin = began;
            }
            began = self.origin + timetable.due(self.steps);
        }
        if self.deadline.is_some_and(|deadline| self.latest.max(began) >= deadline || pace::is_stopped()) {
            return Turn::Over;
        }
        if began > self.latest {
            return Turn::At(began);
        }
        if self.deadline.is_some() && pace::is_ahead() {
            self.head_start = Some(HeadStart { until: self.latest, bytes: self.bytes, operations: self.operations });
        }
        self.steps += 1;
        Turn::Now(began)
    }

    /// Waits for the next operation's turn. `None` when the sample is over.
    #[inline]
    pub fn start_operation(&mut self) -> Option<Moment> {
        loop {
            match self.turn() {
                Turn::Now(began) => return Some(began),
                Turn::At(due) => self.clock.wait_until(due),
                Turn::Over => return None,
            }
        }
    }

    /// An operation ends with its last call, or with a `tick`.
    #[inline]
    pub fn end_operation(&mut self, began: Moment, bytes: u64) {
        self.record(CallKind::Operation, began);
        self.count(1, bytes);
    }

    /// Counts work that has no latency of its own.
    #[inline]
    pub fn count(&mut self, operations: u64, bytes: u64) {
        self.operations += operations;
        self.bytes += bytes;
        if let Some(progress) = &mut self.progress {
            let step = (self.latest / progress.step_ns.0) as usize;
            if step < progress.operations.len() {
                progress.operations[step] += operations;
                progress.bytes[step] += bytes;
            }
        }
    }

    #[inline]
    pub fn tick(&mut self) {
        if self.readings_to_skip > 0 {
            self.readings_to_skip -= 1;
        } else if self.reads_clock {
            let now = self.clock.now();
            if self.may_skip_readings && now - self.latest < QUICK {
                self.readings_to_skip = READINGS_SKIPPED;
            }
            self.latest = now;
        }
    }

    /// Goes back to an earlier reading, for calls that had already ended by then.
    #[inline]
    pub fn rewind(&mut self, reading: Moment) {
        self.latest = reading;
    }

    /// Needed only where something has happened since the last call ended, or the operation started.
    #[inline]
    pub fn start_call(&mut self) -> Moment {
        if !self.times.is_empty() {
            self.latest = self.clock.now();
        }
        self.latest
    }

    #[inline]
    pub fn end_call(&mut self, kind: CallKind) {
        let began = self.latest;
        self.tick();
        self.record(kind, began);
    }

    /// The clock's latest reading.
    pub fn latest(&self) -> Moment {
        self.latest
    }

    /// Enters a call that had ended by the latest `tick`.
    #[inline]
    pub fn record(&mut self, kind: CallKind, began: Moment) {
        if let Some(times) = self.times.get_mut(kind as usize) {
            times.saturating_record(self.latest - began);
        }
    }

    /// Counts a system call that moves data, and repeats it when a signal cuts it off.
    #[inline]
    pub fn call<T, E: Into<io::Error>>(&mut self, mut call: impl FnMut() -> Result<T, E>) -> io::Result<T> {
        loop {
            self.calls += 1;
            match call().map_err(Into::into) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result,
            }
        }
    }

    /// Operations that were due and never began have waited too. Leaving them out would hide the stall that held them up.
    pub fn enter_backlog(&mut self) {
        let Some((timetable, deadline)) = self.timetable.zip(self.deadline).filter(|_| self.origin > 0) else { return };
        let due = timetable.due_before(deadline.min(self.latest).saturating_sub(self.origin));
        let group = due.saturating_sub(self.steps).div_ceil(BACKLOG_GROUPS).max(1);
        for first in (self.steps..due).step_by(group as usize) {
            let count = group.min(due - first);
            let waited = self.latest.saturating_sub(self.origin + timetable.due(first + count / 2));
            self.times[CallKind::Operation as usize].saturating_record_n(waited, count);
        }
    }

    /// To be called when an arm holds the most memory, just before it frees any.
    pub fn at_peak(&mut self) {
        if self.watches_memory {
            self.anon = self.anon.max(usage::memory("RssAnon"));
        }
    }

    pub fn merge(mut self, other: Meter) -> Meter {
        self.bytes += other.bytes;
        self.calls += other.calls;
        self.operations += other.operations;
        self.head_start = self.head_start.into_iter().chain(other.head_start).reduce(HeadStart::merge);
        self.fell_back |= other.fell_back;
        self.anon = self.anon.max(other.anon);
        for (all, more) in self.times.iter_mut().zip(other.times) {
            *all += more;
        }
        if let Some((all, more)) = self.progress.as_mut().zip(other.progress) {
            let add = |all: &mut [u64], more| all.iter_mut().zip(more).for_each(|(all, more): (_, u64)| *all += more);
            add(&mut all.bytes, more.bytes);
            add(&mut all.operations, more.operations);
        }
        self
    }

    /// Of those `kinds`.
    pub fn call_times(&self, kinds: &[CallKind]) -> CallTimes {
        let timed = kinds.iter().filter_map(|kind| Some((*kind, self.times.get(*kind as usize)?)));
        let mut timed: Vec<_> = timed.filter(|(_, times)| !times.is_empty()).collect();
        if matches!(timed[..], [(CallKind::Operation, whole), (_, only_call)] if whole == only_call) {
            timed.remove(0);
        }
        let counts = |times: &Histogram<u64>| {
            let buckets = times.iter_recorded();
            buckets
                .map(|bucket| (times.median_equivalent(bucket.value_iterated_to()), bucket.count_at_value()))
                .collect()
        };
        CallTimes::new(timed.into_iter().map(|(kind, times)| (kind, counts(times))))
    }

    /// `None` also for a sample that was stopped early, whose steps were laid out for a longer one.
    pub fn progress(&self) -> Option<Progress> {
        self.progress.clone().filter(|_| !pace::is_stopped())
    }
}

#[cfg(test)]
mod tests;
