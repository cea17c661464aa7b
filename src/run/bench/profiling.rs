//! The untimed passes that give a case its profile. Each is a sample like any other, in its proper cache state.

use super::Bench;
use super::life::Counted;
use crate::arm::Task;
use crate::fault::{self, Context};
use crate::model::{Check, Kind, Measured, Region, Sample, Status};
use crate::profile::{self, Access, Pace, Recording};
use crate::run::schedule::Sampler;
use crate::stats::median;
use anyhow::Result;
use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

/// With this many stacks, a function's share is known to about two points.
const ENOUGH_STACKS: f64 = 800.0;
/// After each time, so many stacks will do.
const PATIENCE: [(Duration, f64); 2] = [(Duration::from_millis(600), 200.0), (Duration::from_secs(2), 0.0)];
/// Taking a stack costs some microseconds, which a shorter period would show as the arm's.
const SHORTEST_PERIOD: Duration = Duration::from_micros(200);
const MOST_WAITS_A_PASS: u64 = 2000;
/// The CPU time that sampling itself may add to a pass.
const SAMPLING_SECONDS: f64 = 0.03;
/// A case goes without a profile when none of its first so many passes counts.
const ATTEMPTS: u32 = 5;
/// What the profiles of a run may add to its record, together.
const BYTES_A_RUN: usize = 240_000;

#[derive(Default)]
pub struct Profiler {
    access: Option<fault::Result<Access>>,
    recording: Option<Recording>,
    /// By scenario and case, from its latest timed sample.
    paces: HashMap<(usize, usize), Pace>,
    /// By scenario and case, of each timed sample.
    cpu_seconds: HashMap<(usize, usize), Vec<f64>>,
}

impl Profiler {
    /// Learns how often to take a stack of this case, so that a long pass gives enough, and not far more.
    pub fn note(&mut self, sample: &Sample) {
        let Some(measured) = sample.measured.as_ref().filter(|_| sample.kind == Kind::Timed) else { return };
        self.cpu_seconds.entry((sample.scenario, sample.case)).or_default().push(measured.cpu_seconds());
        let cpu_time = Duration::from_secs_f64(total_cpu(measured) / ENOUGH_STACKS / 1.5).max(SHORTEST_PERIOD);
        let switches = measured.switches.map_or(0, |switches| switches.voluntary + switches.involuntary);
        // An odd number, since a thread often waits for two things in turn.
        let switches = (switches / MOST_WAITS_A_PASS) | 1;
        self.paces.insert((sample.scenario, sample.case), Pace { cpu_time, switches });
    }

    /// A profile's shares are applied to a typical sample, so a pass that stalled would give it a stall's causes.
    fn discard_if_stalled(&self, pass: &mut Sample) {
        let typical = self.cpu_seconds.get(&(pass.scenario, pass.case)).and_then(|all| median(all.iter().copied()));
        let Some((measured, typical)) = pass.measured.as_ref().zip(typical) else { return };
        // A function's figures are of one call, and a pass makes more calls than a timed sample.
        if total_cpu(measured) > 2.0 * typical * measured.calls() + SAMPLING_SECONDS {
            pass.status = Status::Discarded;
            pass.reason = Some("its passes took over twice the CPU time of a typical sample".into());
            pass.measured = None;
        }
    }

    /// Has the Python processes of `task` note their own stacks.
    pub fn equip(&self, task: &mut Task) {
        let invocation = match task {
            Task::Command(job) => &mut job.invocation,
            Task::Function(job) => &mut job.invocation,
            _ => return,
        };
        if let Some(recording) = &self.recording {
            let usual = invocation.env.remove("PYTHONPATH").or_else(|| std::env::var("PYTHONPATH").ok());
            invocation.env.insert("PYTHONPATH".into(), recording.python_path(usual));
        }
    }

    /// To be called once a worker is ready and its cache state is set. Other kinds of sample are left alone.
    pub fn resume(&mut self, kind: Kind) -> fault::Result<()> {
        self.recording.as_mut().filter(|_| kind == Kind::Profile).map_or(Ok(()), Recording::resume)
    }

    /// To be called when that worker has ended.
    pub fn pause(&mut self) -> fault::Result<()> {
        self.recording.as_mut().map_or(Ok(()), Recording::pause)
    }

    fn start(&mut self, pace: Pace, scratch: &Path) -> fault::Result<()> {
        let access = self.access.get_or_insert_with(Access::find).clone()?;
        self.recording = Some(Recording::start(access, pace, scratch)?);
        Ok(())
    }
}

fn total_cpu(measured: &Measured) -> f64 {
    measured.cpu_seconds() * measured.calls()
}

enum Passes {
    Taken(Vec<Region>),
    /// By this pass, which did not end well.
    Ended(Box<Sample>),
}

impl Bench<'_> {
    /// The one line that stands for all the passes of a case.
    pub(super) fn take_profile(&mut self, case: usize) -> Result<Sample> {
        let mut line = Sample::blank(self.scenario, case, Kind::Profile, 0);
        let pace = self.pace(case)?;
        if let Err(fault) = self.profiler.start(pace, self.places.scratch.path()) {
            return self.conclude(&mut line, Err(fault)).map(|()| line);
        }
        let passes = self.take_passes(case, pace);
        let recording = self.profiler.recording.take();
        let regions = match passes? {
            Passes::Taken(regions) => regions,
            Passes::Ended(pass) => return Ok(*pass),
        };
        let room = BYTES_A_RUN / self.lab.plan.experiment.cases().count();
        let profile = recording.context("perf was not started").and_then(|it| profile::finish(it, &regions, room));
        let measured = profile.map(|profile| Measured {
            elapsed_ns: Duration::from_secs_f64(profile.seconds).into(),
            profile: Some(Box::new(profile)),
            ..Measured::default()
        });
        self.conclude(&mut line, measured.map(|measured| Counted { measured, check: Check::Unchecked }))?;
        Ok(Sample { check: None, ..line })
    }

    fn pace(&mut self, case: usize) -> Result<Pace> {
        let key = (self.scenario, case);
        if !self.profiler.paces.contains_key(&key) {
            // The run was resumed after this case's last timed sample.
            let trial = self.take(case, Kind::Timed, 0)?;
            self.profiler.note(&trial);
        }
        Ok(self.profiler.paces.get(&key).copied().unwrap_or(Pace { cpu_time: SHORTEST_PERIOD, switches: 1 }))
    }

    fn take_passes(&mut self, case: usize, pace: Pace) -> Result<Passes> {
        let (started, mut regions, mut stacks) = (Instant::now(), Vec::new(), 0.0);
        for round in 0.. {
            let mut pass = self.take(case, Kind::Profile, round)?;
            self.profiler.discard_if_stalled(&mut pass);
            if let Some(measured) = &pass.measured {
                regions.extend(measured.counters.and_then(|counters| counters.region));
                stacks += total_cpu(measured) / pace.cpu_time.as_secs_f64();
            } else if pass.status != Status::Discarded {
                return Ok(Passes::Ended(Box::new(pass)));
            } else if regions.is_empty() && round + 1 >= ATTEMPTS {
                return Ok(Passes::Ended(Box::new(Sample { status: Status::Unsupported, ..pass })));
            } else if regions.is_empty() {
                continue;
            }
            let will_do = |(time, least): &(Duration, f64)| started.elapsed() >= *time && stacks >= *least;
            if stacks >= ENOUGH_STACKS || PATIENCE.iter().any(will_do) {
                break;
            }
        }
        Ok(Passes::Taken(regions))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::Nanos;

    fn taking(kind: Kind, milliseconds: u64) -> Sample {
        let measured = Measured { system_ns: Nanos(milliseconds * 1_000_000), ..Measured::default() };
        Sample { measured: Some(measured), ..Sample::blank(0, 0, kind, 0) }
    }

    #[test]
    fn a_pass_that_stalled_is_no_part_of_a_profile_even_if_the_last_timed_sample_stalled_too() {
        let mut profiler = Profiler::default();
        for milliseconds in [100, 110, 900] {
            profiler.note(&taking(Kind::Timed, milliseconds));
        }
        for (milliseconds, status) in [(130, Status::Ok), (700, Status::Discarded)] {
            let mut pass = taking(Kind::Profile, milliseconds);
            profiler.discard_if_stalled(&mut pass);
            assert_eq!((pass.status, pass.measured.is_some()), (status, status == Status::Ok));
        }
    }
}
