//! Batches of calls: each is timed, counted, held to the first answer, and checked for work left running.

use super::FunctionJob;
use super::counters::{self, Totals};
use super::harness::{Harness, Outcome, Usage};
use super::leftover::AtRest;
use super::memory::MemoryRise;
use crate::arm::answer::{quoted, same};
use crate::arm::job::Reply;
use crate::arm::watch::Watch;
use crate::arm::{usage, worker};
use crate::fault::{Fault, Result, bail};
use crate::model::{Batch, Calls, Kind, Measured, Reach, Scope, Switches};
use crate::units::{Bytes, Nanos};
use std::collections::BTreeMap;
use std::os::fd::AsFd;

pub struct Caller<'a> {
    job: &'a FunctionJob,
    kind: Kind,
    harness: Harness,
    at_rest: AtRest,
    first_answer: Option<String>,
    pub first_call_seconds: f64,
}

struct Called {
    measured: Measured,
    /// What was still going on when the last call had returned.
    left: Option<String>,
}

impl<'a> Caller<'a> {
    pub fn start(job: &'a FunctionJob, kind: Kind) -> Result<Caller<'a>> {
        let harness = Harness::start(job)?;
        Ok(Caller { job, kind, harness, at_rest: AtRest::default(), first_answer: None, first_call_seconds: 0.0 })
    }

    /// Says whether the function takes what `setup` returns.
    pub fn set_up(&mut self) -> Result<bool> {
        let takes_state = self.harness.set_up(true)?.takes_state;
        self.at_rest = AtRest::wait(&self.harness.process);
        Ok(takes_state)
    }

    /// Without a collection of garbage, which would push the function's code out of the CPU's caches.
    pub fn renew_state(&mut self) -> Result<()> {
        self.harness.set_up(false)?;
        self.at_rest = AtRest::wait(&self.harness.process);
        Ok(())
    }

    pub fn wait_for_cache(&mut self) -> Result<()> {
        self.wait_for_runner(&Reply::Ready)
    }

    pub fn reset(&mut self) -> Result<()> {
        self.harness.forget()?;
        self.wait_for_runner(&Reply::Reset)
    }

    fn wait_for_runner(&mut self, request: &Reply) -> Result<()> {
        worker::say(request)?;
        self.harness.idle_until(std::io::stdin().as_fd())?;
        worker::hear()?;
        Ok(())
    }

    /// What only the first call leaves running, such as a pool that is starting, costs no more than `first-call`.
    pub fn first_call(&mut self, is_the_sample: bool) -> Result<Measured> {
        let watches = !is_the_sample || self.job.watches_memory || self.kind == Kind::Warmup;
        let memory = (!self.job.has_slack).then(|| MemoryRise::begin(&self.harness.process, watches));
        let mut called = self.call(1, is_the_sample, memory)?;
        self.first_answer = called.measured.answer.clone();
        self.first_call_seconds = called.measured.seconds();
        if called.left.is_none() {
            called.measured.first_call_ns = Some(called.measured.elapsed_ns);
        }
        if is_the_sample { called.earned() } else { Ok(called.measured) }
    }

    /// A first call in a process of its own, whose free memory has been taken up. That slows the call, so only its
    /// memory counts. The runner then readies everything again.
    pub fn call_for_memory(job: &FunctionJob, kind: Kind) -> Result<Measured> {
        let mut caller = Caller::start(job, kind)?;
        caller.set_up()?;
        let mut measured = Measured::default();
        if caller.harness.take_up_slack()? {
            caller.wait_for_cache()?;
            let memory = MemoryRise::begin(&caller.harness.process, true);
            measured = caller.call(1, false, Some(memory))?.measured;
        }
        caller.end();
        worker::say(&Reply::Reset)?;
        worker::hear()?;
        Ok(measured)
    }

    pub fn time(&mut self, count: u64) -> Result<Measured> {
        let measured = self.call(count, true, None)?.earned()?;
        ensure_same(self.first_answer.as_deref(), measured.answer.as_deref())?;
        Ok(measured)
    }

    /// Returns the packages that the function imported, if they were asked for.
    pub fn finish(mut self) -> Result<BTreeMap<String, String>> {
        let packages = if self.job.reports_packages { self.harness.packages()? } else { BTreeMap::new() };
        self.end();
        Ok(packages)
    }

    fn end(self) {
        if !self.job.expects_daemon {
            self.harness.finish();
        }
    }

    fn call(&mut self, count: u64, may_count: bool, mut memory: Option<MemoryRise>) -> Result<Called> {
        let before = Totals::now(&self.harness.process);
        let peak = memory.as_mut().and_then(|memory| memory.peak.as_mut());
        let mut watch = Watch::begin(self.kind, Scope::Children);
        let reading = self.harness.call(count, may_count && self.kind == Kind::Trace, peak)?;
        watch.timer_started(Nanos(reading.began_ns));
        let counters = Some(watch.end_after(Nanos(reading.elapsed_ns)));
        let mut measured = Measured { counters, ..Measured::default() };
        let at_return = Totals::now(&self.harness.process);
        let mut left = None;
        if !self.job.expects_daemon {
            left = self.at_rest.left_by(&self.harness.process, &reading, &at_return);
        }
        if let Some(memory) = memory {
            memory.end(&self.harness.process, &mut measured);
        }
        let Outcome { answer, earlier, metrics, freeing } = self.harness.answer()?;
        if earlier.is_some() {
            ensure_same(earlier.as_deref(), answer.as_deref())?;
        }
        let mut spent = at_return.since(&before);
        let mut elapsed_ns = reading.elapsed_ns;
        spent.others.add(reading.usage, 1);
        if let Some(freeing) = freeing.filter(|_| self.job.calls != Calls::First) {
            elapsed_ns += freeing.elapsed_ns;
            spent.others.add(freeing.usage, 1);
        }
        let cpu_ns = Nanos((spent.others.user_ns + spent.others.system_ns).max(0) as u64);
        let batch = Batch { calls: count, elapsed_ns: Nanos(elapsed_ns.max(1)), cpu_ns };
        let mapped_bytes = self.job.fixture.as_deref().map_or_default(counters::mapped_of);
        fill_in(&mut measured, batch, spent, mapped_bytes);
        Ok(Called { measured: Measured { answer, metrics, ..measured }, left })
    }
}

impl Called {
    fn earned(self) -> Result<Measured> {
        match self.left {
            Some(what) => bail!(
                "it returned and left work running: {what}. Make it wait, or set daemon = true if that is no part of its work"
            ),
            None => Ok(self.measured),
        }
    }
}

fn ensure_same(earlier: Option<&str>, now: Option<&str>) -> Result<()> {
    if earlier == now || earlier.zip(now).is_some_and(|(earlier, now)| same(now, earlier, None)) {
        return Ok(());
    }
    let [earlier, now] = [earlier, now].map(|answer| quoted(answer.unwrap_or_default()));
    bail!(Fault::Wrong(format!(
        "its answer changed between calls, from {earlier} to {now}. If a call uses its input up, have `setup` make that \
         and pass it as `state`, or set calls = \"first\""
    )))
}

/// The figures are for one call, but for the switches, which are too few to round.
fn fill_in(measured: &mut Measured, batch: Batch, spent: Totals, mapped_bytes: Bytes) {
    let each = |total: u64| (total + batch.calls / 2) / batch.calls;
    let each_signed = |total: i64| each(total.max(0) as u64);
    let Usage { system_ns, minor_faults, major_faults, voluntary_switches, involuntary_switches, .. } = spent.others;
    // The kernel splits other processes' time in ticks, which can leave one of the two parts below zero.
    let cpu_ns = batch.cpu_ns.0 as i64;
    let system_ns = system_ns.clamp(0, cpu_ns);
    measured.batch = Some(batch);
    measured.elapsed_ns = Nanos(each(batch.elapsed_ns.0).max(1));
    measured.user_ns = Nanos(each_signed(cpu_ns - system_ns));
    measured.system_ns = Nanos(each_signed(system_ns));
    measured.minor_faults = each_signed(minor_faults);
    measured.major_faults = each_signed(major_faults);
    measured.switches =
        Some(Switches { voluntary: voluntary_switches.max(0) as u64, involuntary: involuntary_switches.max(0) as u64 });
    measured.storage_read_bytes = spent.io.map(|io| Bytes(each(io.read_bytes)));
    measured.storage_write_bytes = spent.io.map(|io| Bytes(each(io.write_bytes)));
    measured.io_calls = spent.io.map(|io| each(io.calls));
    let faulted_bytes = Bytes(each(usage::mapped_by((minor_faults + major_faults).max(0) as u64).0));
    measured.reach =
        spent.io.map(|io| Reach { read_bytes: Bytes(each(io.bytes_of_reads)), faulted_bytes, mapped_bytes });
}
