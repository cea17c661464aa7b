//! Runs an arm once: its untimed steps, a fresh worker, and the cache state just before the timer.

use super::RoundStart;
use super::attempt::Attempt;
use super::witness::Witness;
use crate::arm::{self, BuiltInJob, Job, Seeds, Task};
use crate::fault::{Context, Fault, Result};
use crate::model::{Arm, Kind, Measure, Measured, Workload};
use crate::random::Stream;
use crate::run::background::Background;
use crate::run::functions::Occasion;
use crate::run::process::{Cue, Launch, Worker};
use crate::run::programs::Files;
use crate::run::{output, state};
use crate::units::Bytes;
use std::fs;
use std::io::BufReader;
use std::path::PathBuf;
use std::time::Duration;

impl Attempt<'_, '_> {
    pub(super) fn run_arm(&mut self) -> Result<Measured> {
        self.set_up()?;
        let mut measured = self.run_task(self.task()?, self.kind)?;
        if self.settings.function().is_some() && matches!(self.kind, Kind::Timed | Kind::Warmup) {
            self.bench.histories.entry((self.bench.scenario, self.case)).or_default().note(&measured);
        }
        if self.kind == Kind::Trace {
            let log = self.trace_log();
            measured.syscalls = Some(arm::count_calls(BufReader::new(fs::File::open(&log)?))?);
            fs::remove_file(&log)?;
        }
        Ok(measured)
    }

    /// Leaves the cache as this case leaves it, by an untimed pass. It is skipped if nothing else has read the fixture.
    pub(super) fn reach_steady_state(&mut self) -> Result<()> {
        let case = self.case;
        let Some(fixture) = self.cached_files() else { return Ok(()) };
        if !state::begin_pass(fixture, case)? {
            return Ok(());
        }
        let workload = self.settings.workload().filter(|_| !self.settings.is_own_code());
        let passes = match workload {
            Some(workload) => Vec::from_iter(workload.steady_passes().into_iter().map(Some)),
            None => vec![None],
        };
        for pass in passes {
            self.set_up()?;
            let task = match pass {
                Some(workload) => Task::BuiltIn(Box::new(self.job(workload, "steady"))),
                None => self.task()?,
            };
            self.run_task(task, Kind::Timed)?;
            self.run_after()?;
            output::clear(&self.out).map_err(Fault::own)?;
        }
        Ok(())
    }

    /// All that the arm finds before it: an empty folder for `{out}`, any copy of its own, and what `prepare` did.
    fn set_up(&mut self) -> Result<()> {
        if self.settings.has_output() || self.settings.is_own_code() {
            output::prepare(&self.out).context("cannot make a folder for the output").map_err(Fault::into_own)?;
        }
        self.make_writable_copy()?;
        if let Some(script) = self.settings.own_code().and_then(|own| own.prepare.as_ref()) {
            let prepared = self.bench.programs.step(script, self.settings, &self.files(), self.timeout());
            prepared.context("`prepare` failed")?;
        }
        self.is_set_up = true;
        Ok(())
    }

    pub(super) fn files(&self) -> Files<'_> {
        let given = self.copy.as_ref().or(self.fixture());
        Files { fixture: given.map(|files| (files.survey.root.as_path(), files.facts.bytes.0)), out: &self.out }
    }

    pub(super) fn timeout(&self) -> Duration {
        let duration = self.settings.built_in().and_then(|how| how.duration).unwrap_or_default();
        Duration::from(self.bench.lab.plan.experiment.rules.timeout) + duration.into()
    }

    fn trace_log(&self) -> PathBuf {
        self.bench.places.scratch.path().join("trace.log")
    }

    /// The cases of one round get the same random offsets, and no other round or `purpose` has them.
    pub(super) fn job(&self, workload: Workload, purpose: &str) -> BuiltInJob {
        let (plan, input) = (&self.bench.lab.plan, self.fixture().map(|fixture| fixture.input.clone()));
        let lab = plan.experiment.rules.seed;
        let seeds = Seeds { lab, round: Stream::new(lab, purpose).at(self.round.into()) };
        BuiltInJob { workload, input, output: self.out.clone(), seeds, effort: plan.effort() }
    }

    fn task(&self) -> Result<Task> {
        let programs = &self.bench.programs;
        Ok(match &self.settings.arm {
            Arm::Command(arm) => {
                let is_memory = |measure: &Measure| matches!(measure, Measure::Memory | Measure::AnonymousMemory);
                let watches_memory = self.bench.lab.plan.named_measures().any(is_memory);
                programs.command_task(arm, self.settings, &self.files(), watches_memory)?
            }
            Arm::Function(arm) => {
                let history = self.bench.histories.get(&(self.bench.scenario, self.case)).copied().unwrap_or_default();
                let watches_memory = self.bench.lab.plan.effort().watch_memory;
                let occasion = Occasion { kind: self.kind, history, watches_memory };
                self.bench.places.functions.task(arm, self.settings, &self.files(), occasion)?
            }
            Arm::BuiltIn(_) => {
                Task::BuiltIn(Box::new(self.job(self.settings.workload().unwrap_or_default(), &self.kind.to_string())))
            }
        })
    }

    fn run_task(&mut self, mut task: Task, kind: Kind) -> Result<Measured> {
        if kind == Kind::Profile {
            self.bench.profiler.equip(&mut task);
        }
        let settings = self.settings;
        let mut wrapper = Vec::new();
        if kind == Kind::Trace {
            let strace = which::which("strace").map_err(|_| Fault::Unsupported("strace is not installed".into()))?;
            wrapper.push(strace.into());
            wrapper.extend(arm::strace_arguments(&self.trace_log()));
        }
        let group = self.control_group()?;
        let mut places = Vec::from_iter(self.files().fixture.map(|(path, _)| path.to_owned()));
        if settings.has_output() || settings.is_own_code() {
            places.extend(self.out.parent().map(PathBuf::from));
        }
        let plain = if settings.is_own_code() { self.bench.programs.job(task) } else { Job::new(task) };
        let start_cpu = self.cpu_of_round();
        let job = Job { kind, cpus: settings.cpus.clone(), start_cpu, places, ..plain };
        let launch = Launch { wrapper, group: group.as_deref(), timeout: Some(self.timeout()) };
        let (mut witness, mut background) = (None, None);
        let mut measured = Worker::start(&job, launch)?.finish(|cue| match cue {
            Cue::Ready => {
                self.set_cache(kind)?;
                // A background job may use the same file.
                let watched = self.files().fixture.filter(|_| self.background.is_none());
                witness = watched.and_then(|(path, _)| Witness::of(path, settings));
                self.bench.profiler.resume(kind)
            }
            Cue::Reset => {
                self.background = None;
                self.run_after()?;
                output::clear(&self.out).map_err(Fault::own)?;
                self.set_up()
            }
            Cue::Done => {
                background = self.background.take().map(Background::stop).transpose()?;
                Ok(())
            }
        })?;
        self.bench.profiler.pause()?;
        if let Some(cpu) = measured.start_cpu.filter(|_| start_cpu.is_none() && self.follows_its_round()) {
            self.bench.round_start = Some(RoundStart { kind: self.kind, round: self.round, cpu });
        }
        if let Some(reach) = &mut measured.reach
            && witness.is_some_and(|witness| !witness.suggests_a_mapping())
        {
            reach.faulted_bytes = Bytes(0);
        }
        measured.background = background;
        if let Some(mut observed) = self.observed.take()
            && let Some(files) = self.cached_files()
        {
            state::look_after(files, settings, &measured, kind, &mut observed)?;
            self.observed = Some(observed);
        }
        Ok(measured)
    }

    /// A background job may hold any CPU, and `cpus` is the lab's own choice.
    fn follows_its_round(&self) -> bool {
        self.settings.background.is_none() && self.settings.cpus.is_empty()
    }

    fn cpu_of_round(&self) -> Option<usize> {
        let start = self.bench.round_start.filter(|start| start.kind == self.kind && start.round == self.round)?;
        self.follows_its_round().then_some(start.cpu)
    }

    fn control_group(&mut self) -> Result<Option<PathBuf>> {
        let Some(limit) = self.settings.memory_limit else { return Ok(None) };
        Ok(Some(self.bench.limits.group(limit)?.to_owned()))
    }

    fn set_cache(&mut self, kind: Kind) -> Result<()> {
        self.background = None;
        self.survey_copy()?;
        let background = self.ready_background()?;
        let group = self.control_group()?;
        let seed = self.bench.lab.plan.experiment.rules.seed;
        let wanted = state::Wanted { settings: self.settings, group: group.as_deref(), kind, seed, round: self.round };
        self.observed = self.cached_files().map(|files| state::set(files, &wanted)).transpose()?;
        self.background = background.map(Background::start).transpose()?;
        Ok(())
    }
}
