//! The untimed passes that give a case its profile. Each is a sample like any other, in its proper cache state.

use super::Bench;
use super::life::Counted;
use crate::arm::Task;
use crate::fault::{self, Context};
use crate::model::{Check, Kind, Measured, Profile, Region, Sample, Status};
use crate::profile::{self, Access, Pace, Recording};
use crate::run::schedule::Sampler;
use crate::stats::median;
use anyhow::Result;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};

/// With this many stacks, a function's share is known to about two points.
const ENOUGH_STACKS: f64 = 800.0;
/// After each time, so many stacks will do.
const PATIENCE: [(Duration, f64); 2] = [(Duration::from_millis(600), 200.0), (Duration::from_secs(2), 0.0)];
/// Taking a stack costs some microseconds, which a shorter period would show as the arm's.
const SHORTEST_PERIOD: Duration = Duration::from_micros(200);
const MOST_WAITS_A_PASS: u64 = 2000;
/// The time that sampling itself may add to a pass.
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
    costs: HashMap<(usize, usize), Vec<Cost>>,
}

/// Of one call.
struct Cost {
    seconds: f64,
    cpu_seconds: f64,
}

impl Cost {
    fn of(measured: &Measured) -> Cost {
        Cost { seconds: measured.counted_seconds(), cpu_seconds: measured.cpu_seconds() }
    }
}

impl Profiler {
    /// Learns how often to take a stack of this case, so that a long pass gives enough, and not far more.
    pub fn note(&mut self, sample: &Sample) {
        let Some(measured) = sample.measured.as_ref().filter(|_| sample.kind == Kind::Timed) else { return };
        self.costs.entry((sample.scenario, sample.case)).or_default().push(Cost::of(measured));
        let cpu_time = Duration::from_secs_f64(total_cpu(measured) / ENOUGH_STACKS / 1.5).max(SHORTEST_PERIOD);
        let switches = measured.switches.map_or(0, |switches| switches.voluntary + switches.involuntary);
        // An odd number, since a thread often waits for two things in turn.
        let switches = (switches / MOST_WAITS_A_PASS) | 1;
        self.paces.insert((sample.scenario, sample.case), Pace { cpu_time, switches });
    }

    /// A profile's shares are applied to a typical sample, so a pass that stalled would give it a stall's causes.
    fn discard_if_stalled(&self, pass: &mut Sample) {
        if self.exceeds(pass, |cost| cost.cpu_seconds) {
            pass.status = Status::Discarded;
            pass.reason = Some("its passes took over twice the CPU time of a typical sample".into());
            pass.measured = None;
        }
    }

    fn has_waited(&self, pass: &Sample) -> bool {
        self.exceeds(pass, |cost| cost.seconds)
    }

    /// Whether the pass cost over twice as much as a typical sample.
    fn exceeds(&self, pass: &Sample, part: fn(&Cost) -> f64) -> bool {
        let typical = self.costs.get(&(pass.scenario, pass.case)).and_then(|all| median(all.iter().map(part)));
        let Some((measured, typical)) = pass.measured.as_ref().zip(typical) else { return false };
        // A function's figures are of one call, and a pass makes more calls than a timed sample.
        (part(&Cost::of(measured)) - 2.0 * typical) * measured.calls() > SAMPLING_SECONDS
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

/// The passes whose stacks are sound. A prompt one did not stall by waiting either.
#[derive(Default)]
struct Taken {
    regions: Vec<Region>,
    stacks: f64,
    prompt_regions: Vec<Region>,
    prompt_stacks: f64,
}

impl Taken {
    fn add(&mut self, region: Option<Region>, stacks: f64, has_waited: bool) {
        self.regions.extend(region);
        self.stacks += stacks;
        if !has_waited {
            self.prompt_regions.extend(region);
            self.prompt_stacks += stacks;
        }
    }

    /// The regions of the profile, and whether their waits are typical. With too few prompt passes, the stacks of all
    /// are worth more than the waits.
    fn usable(&self) -> (&[Region], bool) {
        let has_enough = !self.prompt_regions.is_empty() && 2.0 * self.prompt_stacks >= self.stacks;
        (if has_enough { &self.prompt_regions } else { &self.regions }, has_enough)
    }
}

enum Passes {
    Taken(Taken),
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
        let taken = match passes? {
            Passes::Taken(taken) => taken,
            Passes::Ended(pass) => return Ok(*pass),
        };
        let (regions, keeps_waits) = taken.usable();
        let room = BYTES_A_RUN / self.lab.plan.experiment.cases().count();
        let profile = recording.context("perf was not started").and_then(|it| profile::finish(it, regions, room));
        let profile = profile.map(|all| if keeps_waits { all } else { Profile { waits: BTreeMap::new(), ..all } });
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
        let (started, mut taken) = (Instant::now(), Taken::default());
        for round in 0.. {
            let mut pass = self.take(case, Kind::Profile, round)?;
            self.profiler.discard_if_stalled(&mut pass);
            if let Some(measured) = &pass.measured {
                let stacks = total_cpu(measured) / pace.cpu_time.as_secs_f64();
                taken.add(
                    measured.counters.and_then(|counters| counters.region),
                    stacks,
                    self.profiler.has_waited(&pass),
                );
            } else if pass.status != Status::Discarded {
                return Ok(Passes::Ended(Box::new(pass)));
            } else if taken.regions.is_empty() && round + 1 >= ATTEMPTS {
                return Ok(Passes::Ended(Box::new(Sample { status: Status::Unsupported, ..pass })));
            } else if taken.regions.is_empty() {
                continue;
            }
            let will_do = |(time, least): &(Duration, f64)| started.elapsed() >= *time && taken.stacks >= *least;
            if taken.stacks >= ENOUGH_STACKS || PATIENCE.iter().any(will_do) {
                break;
            }
        }
        Ok(Passes::Taken(taken))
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
    fn a_pass_that_stalled_by_waiting_is_no_part_of_the_waits() {
        let lasting = |kind, milliseconds: u64| {
            let mut sample = taking(kind, 10);
            sample.measured.as_mut().unwrap().elapsed_ns = Nanos(milliseconds * 1_000_000);
            sample
        };
        let mut profiler = Profiler::default();
        profiler.note(&lasting(Kind::Timed, 100));
        let mut taken = Taken::default();
        let mut add = |milliseconds| {
            let (began_ns, ended_ns) = (Nanos(0), Nanos(milliseconds));
            let region = Region { began_ns, ended_ns, worker: 1, scope: crate::model::Scope::Worker };
            taken.add(Some(region), 100.0, profiler.has_waited(&lasting(Kind::Profile, milliseconds)));
            let (regions, keeps_waits) = taken.usable();
            (regions.len(), keeps_waits)
        };
        assert_eq!([130, 700, 800].map(&mut add), [(1, true), (1, true), (3, false)]);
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
