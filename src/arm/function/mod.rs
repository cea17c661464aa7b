//! One sample of a function: which calls are made, and which of them count.
//!
//! The function lives in a harness, which only makes calls and times them. All else is here, once for every language.

mod calls;
mod counters;
mod harness;
mod leftover;
mod memory;
mod pace;

use crate::fault::Result;
use crate::model::command::Invocation;
use crate::model::{Calls, Kind, Measured};
use calls::Caller;
use pace::Pace;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Long enough to span many timer ticks and collections of garbage, and short enough for many samples.
const BATCH: Duration = Duration::from_millis(20);
const PROFILED_BATCH: Duration = Duration::from_millis(200);
/// How many single calls a function with a `state` gets at most, each after a `setup` of its own.
const MOST_SINGLE_CALLS: usize = 31;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionJob {
    /// The harness, and its environment.
    pub invocation: Invocation,
    /// They follow the number of the harness's socket.
    pub arguments: Vec<String>,
    pub dir: PathBuf,
    /// With no link in its path.
    pub fixture: Option<PathBuf>,
    /// The folder that `{out}` is alone in.
    pub output_dir: PathBuf,
    pub output_limit: u64,
    pub calls: Calls,
    /// Earlier samples found the function slow, and its first call no slower than its second.
    pub first_call_is_steady: bool,
    pub is_cold: bool,
    /// Each call uses up something that only the runner can make again: what `prepare` made, or a writable copy.
    pub needs_reset: bool,
    pub expects_daemon: bool,
    pub watches_memory: bool,
    /// Its process keeps memory that imports and `setup` freed, which a call would reuse without a rise.
    pub has_slack: bool,
    pub reports_packages: bool,
}

pub fn sample(job: &FunctionJob, kind: Kind) -> Result<Measured> {
    let gives_memory = kind == if job.watches_memory { Kind::Timed } else { Kind::Warmup };
    let apart = (job.has_slack && gives_memory).then(|| Caller::call_for_memory(job, kind)).transpose()?;
    let mut caller = Caller::start(job, kind)?;
    let takes_state = caller.set_up()?;
    caller.wait_for_cache()?;
    let first_is_the_sample = job.calls == Calls::First || job.first_call_is_steady;
    let first = caller.first_call(first_is_the_sample)?;
    let mut measured =
        if first_is_the_sample { first.clone() } else { later_calls(&mut caller, job, kind, takes_state)? };
    measured.first_call_ns = first.first_call_ns;
    // Later calls reuse what the allocator kept from the first, and would seem to need no memory.
    let memory = apart.unwrap_or(first);
    measured.peak_rss_bytes = memory.peak_rss_bytes;
    measured.anon_bytes = memory.anon_bytes;
    measured.memory_error = memory.memory_error;
    measured.packages = caller.finish()?;
    Ok(measured)
}

fn later_calls(caller: &mut Caller, job: &FunctionJob, kind: Kind, takes_state: bool) -> Result<Measured> {
    let has_written = job.output_dir.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    let needs_reset = job.needs_reset || has_written;
    if needs_reset {
        caller.reset()?;
    }
    if needs_reset || takes_state {
        caller.set_up()?;
    }
    caller.wait_for_cache()?;
    match job.calls {
        _ if needs_reset || job.is_cold || kind == Kind::Trace => caller.time(1),
        _ if takes_state => single_calls(caller, job.calls),
        Calls::Count(count) => caller.time(count),
        Calls::Auto | Calls::First => steady_batch(caller, if kind == Kind::Profile { PROFILED_BATCH } else { BATCH }),
    }
}

fn steady_batch(caller: &mut Caller, length: Duration) -> Result<Measured> {
    let mut pace = Pace::new(length, caller.first_call_seconds);
    loop {
        let measured = caller.time(pace.next_batch())?;
        if pace.accepts(measured.seconds()) {
            return Ok(measured);
        }
    }
}

/// A call may use its state up, so each gets a new one. The middle one of them is the sample.
fn single_calls(caller: &mut Caller, calls: Calls) -> Result<Measured> {
    let started = Instant::now();
    let wants_more = |made: usize| match calls {
        Calls::Count(count) => (made as u64) < count,
        Calls::Auto | Calls::First => made < MOST_SINGLE_CALLS && started.elapsed() < BATCH,
    };
    let mut readings = vec![caller.time(1)?];
    while wants_more(readings.len()) {
        caller.renew_state()?;
        readings.push(caller.time(1)?);
    }
    readings.sort_by_key(|measured| measured.elapsed_ns);
    Ok(readings.swap_remove((readings.len() - 1) / 2))
}
