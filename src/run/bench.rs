//! The life of a sample: start a fresh process, set the cache state, time the work, check it, and tidy up.

use super::checks::{Checker, References, Wrong};
use super::inputs::{Condition, Inputs, Prepared};
use super::limits::Limits;
use super::process::{Launch, Worker};
use super::programs::{Files, Programs};
use super::schedule::{Outlook, Sampler};
use super::state::{self, CacheKeeper};
use super::{Observer, Places, Scratch, memory, output};
use crate::arm::{self, BuiltInJob, Job, ProgramFailed, Reply, Task, Unsupported};
use crate::cache;
use crate::interrupt::{self, Interrupted};
use crate::lab::Lab;
use crate::model::{
    Arm, CacheProof, CacheState, Check, Ending, Kind, Measured, Sample, Scenario, Settings, Source, Status,
};
use crate::record::Recorder;
use anyhow::{Context, Result, anyhow, bail};
use std::fs;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Marks an error as one that ends the run rather than the case.
#[derive(Debug)]
struct Fatal(String);

impl std::fmt::Display for Fatal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Fatal {}

struct Taken {
    measured: Measured,
    proof: Option<CacheProof>,
    check: Check,
    /// Why the cache state did not hold.
    broken: Option<String>,
}

pub struct Bench<'a> {
    lab: &'a Lab,
    places: &'a Places,
    inputs: Inputs,
    programs: Programs,
    recorder: &'a mut Recorder,
    observer: &'a mut dyn Observer,
    references: References,
    limits: Limits,
    scenario: usize,
    entered: Instant,
    keeper: CacheKeeper,
    memory: memory::Budget,
}

impl<'a> Bench<'a> {
    pub fn new(
        lab: &'a Lab,
        places: &'a Places,
        inputs: Inputs,
        programs: Programs,
        recorder: &'a mut Recorder,
        observer: &'a mut dyn Observer,
    ) -> Self {
        let (references, limits, keeper, memory) = Default::default();
        Bench {
            lab,
            places,
            inputs,
            programs,
            recorder,
            observer,
            references,
            limits,
            scenario: 0,
            entered: Instant::now(),
            keeper,
            memory,
        }
    }

    fn plan(&self) -> &'a Scenario {
        &self.lab.plan.experiment.scenarios[self.scenario]
    }

    fn fixture(&self) -> Option<&Prepared> {
        self.plan().fixture.map(|index| &self.inputs.0[index])
    }

    fn timeout(&self) -> Duration {
        self.lab.plan.experiment.rules.timeout.into()
    }

    fn inspect_fixture(&mut self) -> Result<Condition> {
        let experiment = &self.lab.plan.experiment;
        let Some(index) = self.plan().fixture else { return Ok(Condition::Intact) };
        let condition =
            self.inputs.0[index].inspect(&experiment.fixtures[index], experiment.rules.seed, &self.programs)?;
        if condition != Condition::Intact {
            self.keeper.forget();
        }
        Ok(condition)
    }

    /// The path of the scenario's fixture, if that is the user's own.
    fn users_file(&self) -> Option<&'a str> {
        match &self.lab.plan.experiment.fixtures[self.plan().fixture?].source {
            Source::Path { path } => Some(path),
            _ => None,
        }
    }

    fn output_place(&self, settings: &Settings) -> &'a Scratch {
        settings.output_dir.as_ref().map_or(&self.places.scratch, |dir| &self.places.outputs[dir])
    }

    /// After `mv {file} {out}`, the output is all that is left of the user's file, and is kept.
    fn clear_output(&mut self, settings: &Settings, out: &Path) -> Result<()> {
        let at_risk = self.users_file().filter(|_| settings.is_own_code() && !output::is_empty(out));
        let cleared = match at_risk {
            Some(path) if matches!(self.inspect_fixture(), Ok(Condition::Lost) | Err(_)) => {
                output::rescue(out, self.output_place(settings).parent()).map(|shelter| {
                    let shelter = shelter.display();
                    self.observer
                        .notice(&format!("an arm changed or removed {path}, so its output is kept in {shelter}"))
                })
            }
            _ => output::clear(out),
        };
        Ok(cleared.map_err(|error| Fatal(format!("cannot remove a sample's output: {error}")))?)
    }

    /// `{out}`, alone in a folder that is emptied after each sample.
    fn out(&self, settings: &Settings) -> PathBuf {
        let extension = self
            .fixture()
            .filter(|fixture| !fixture.survey.is_tree())
            .and_then(|fixture| fixture.survey.root.extension());
        self.output_place(settings).path().join("output/out").with_extension(extension.unwrap_or_default())
    }

    fn attempt(&mut self, case: usize, kind: Kind, out: &Path) -> Result<Taken> {
        let (experiment, scenario) = (&self.lab.plan.experiment, self.plan());
        let settings = &scenario.cases[case].settings;
        let fixture = scenario.fixture.map(|index| &self.inputs.0[index]);
        self.memory.ensure_fits(settings, fixture)?;
        let (reference, has_read) = self.references.of(experiment, scenario, settings, fixture)?;
        if has_read {
            self.keeper.forget();
        }
        if let Some(fixture) = fixture.filter(|_| settings.cache == Some(CacheState::Steady))
            && self.keeper.needs_pass(case, fixture)?
        {
            self.perform(settings, Kind::Timed, out)?;
            self.clear_output(settings, out)?;
        }
        let (mut measured, mut proof) = self.perform(settings, kind, out)?;
        let fixture = scenario.fixture.map(|index| &self.inputs.0[index]);
        if let Some((proof, fixture)) = proof.as_mut().zip(fixture).filter(|_| kind == Kind::Warmup) {
            proof.map_after = state::map(fixture);
        }
        let check = Checker {
            settings,
            expect: scenario.expect.as_deref(),
            reference,
            fixture,
            out,
            seed: experiment.rules.seed,
        }
        .check(&mut measured)?;
        let broken = fixture
            .zip(proof.as_ref())
            .and_then(|(fixture, proof)| self.keeper.judge(case, fixture, settings, proof, &measured));
        if check == Check::Source && settings.cache == Some(CacheState::Steady) {
            // Comparing the copy has read the fixture.
            self.keeper.forget();
        }
        Ok(Taken { measured, proof, check, broken })
    }

    /// Runs the case once, in its cache state.
    fn perform(&mut self, settings: &Settings, kind: Kind, out: &Path) -> Result<(Measured, Option<CacheProof>)> {
        let (timeout, log) = (self.timeout(), self.places.scratch.path().join("trace.log"));
        let fixture = self.plan().fixture.map(|index| &self.inputs.0[index]);
        let files =
            Files { fixture: fixture.map(|fixture| (fixture.survey.root.as_path(), fixture.facts.bytes.0)), out };
        let group = settings.memory_limit.map(|limit| self.limits.group(limit)).transpose()?;
        if settings.has_output() || settings.is_own_code() {
            output::prepare(out).map_err(|error| Fatal(format!("cannot make a folder for the output: {error}")))?;
        }
        if let Some(script) = settings.own_code().and_then(|own| own.prepare.as_ref()) {
            outcome(self.programs.prepare(script, settings, &files, timeout)?).context("`prepare` failed")?;
        }
        let task = match &settings.arm {
            Arm::Command(arm) => self.programs.command_task(arm, settings, &files)?,
            Arm::Function(arm) => self.programs.function_task(arm, settings, &files)?,
            Arm::BuiltIn(_) => {
                let input = fixture.map(|fixture| fixture.input.clone());
                Task::BuiltIn(Box::new(BuiltInJob {
                    workload: settings.workload().unwrap_or_default(),
                    input,
                    output: out.to_owned(),
                    seed: self.lab.plan.experiment.rules.seed,
                }))
            }
        };
        let mut wrapper = Vec::new();
        if kind == Kind::Trace {
            wrapper.push(which::which("strace").map_err(|_| Unsupported("strace is not installed".into()))?.into());
            wrapper.extend(arm::strace_arguments(&log));
        }
        let mut places = Vec::from_iter(fixture.map(|fixture| fixture.survey.root.clone()));
        if settings.has_output() || settings.is_own_code() {
            places.extend(out.parent().map(Path::to_owned));
        }
        let start = |task, kind, wrapper, timeout| {
            let started = Worker::start(
                &Job { task, kind, cpus: settings.cpus.clone(), places: places.clone() },
                Launch { wrapper, group, timeout },
            );
            started.map_err(|error| Fatal(format!("{error:#}")))
        };
        let mut proof = None;
        let reply = start(task, kind, wrapper, Some(timeout))?.finish(|| {
            let Some(fixture) = fixture else { return Ok(()) };
            let load = || {
                Ok(outcome(
                    start(Task::Load(fixture.input.clone(), settings.warm_by), Kind::Timed, Vec::new(), None)?
                        .finish(|| Ok(()))?,
                )?
                .elapsed_ns)
            };
            let set = proof.insert(self.keeper.set(fixture, settings, load)?);
            set.map_before = (kind == Kind::Warmup).then(|| state::map(fixture)).flatten();
            Ok(())
        })?;
        let mut measured = outcome(reply)?;
        if kind == Kind::Trace {
            measured.syscalls = Some(arm::count_calls(BufReader::new(fs::File::open(&log)?))?);
            fs::remove_file(&log)?;
        }
        Ok((measured, proof))
    }
}

fn outcome(reply: Reply) -> Result<Measured> {
    match reply {
        Reply::Done(measured) => Ok(*measured),
        Reply::Unsupported(cause) => bail!(Unsupported(cause)),
        Reply::Failed { reason, stderr } => bail!(ProgramFailed { reason, stderr }),
        Reply::DiskFull(cause) => bail!(Fatal(cause)),
        Reply::Ready => bail!("it gave no result"),
    }
}

impl Sampler for Bench<'_> {
    fn writing_time(&self, _: usize) -> Option<Duration> {
        None
    }

    fn enter(&mut self, scenario: usize, _: bool) -> Result<()> {
        self.scenario = scenario;
        self.keeper = CacheKeeper::default();
        self.memory = memory::Budget::now();
        Ok(())
    }

    /// Evicts the fixture, so that it takes no memory from the next scenario.
    fn leave(&mut self) -> Result<()> {
        let _ = self.fixture().map(|fixture| cache::evict(&fixture.survey.files));
        Ok(())
    }

    fn end(&mut self, ending: &Ending) -> Result<()> {
        self.recorder.end_scenario(ending)
    }

    fn take(&mut self, case: usize, kind: Kind, round: u32) -> Result<Sample> {
        interrupt::check()?;
        let settings = &self.plan().cases[case].settings;
        let (is_users, out) = (settings.is_own_code(), self.out(settings));
        let mut sample = Sample::blank(self.scenario, case, kind, round);
        // The user's code is blamed for a change only if there was none before it ran.
        let was_lost =
            is_users && self.inspect_fixture()? == Condition::Lost || self.fixture().is_some_and(Prepared::is_lost);
        let attempt = if was_lost { Err(anyhow!("the fixture has changed")) } else { self.attempt(case, kind, &out) };
        let cleared = self.clear_output(settings, &out);
        let attempt = match attempt {
            Err(error) if error.is::<Interrupted>() || error.is::<Fatal>() => return Err(error),
            other => other,
        };
        cleared?;
        if attempt.is_err() {
            self.keeper.forget();
        }
        (sample.status, sample.reason) = match (self.inspect_fixture()?, attempt) {
            (Condition::Restored | Condition::Lost, _) if is_users && !was_lost => {
                let is_gone = self.fixture().is_some_and(|fixture| !fixture.survey.root.exists());
                let deed = if is_gone { "removed" } else { "changed" };
                let path = self.users_file().map(|path| format!(", your own {path}")).unwrap_or_default();
                (Status::Failed, Some(format!("it {deed} its fixture{path}, which an arm may only read")))
            }
            (Condition::Lost, _) => {
                (Status::Failed, Some("the fixture was changed during the run, and cannot be made again".into()))
            }
            (Condition::Restored, _) => (Status::Discarded, Some("another process changed the fixture".into())),
            (_, Ok(Taken { measured, proof, check, broken })) => {
                (sample.cache, sample.check, sample.measured) =
                    (proof, Some(check), broken.is_none().then_some(measured));
                (if broken.is_some() { Status::Discarded } else { Status::Ok }, broken)
            }
            (_, Err(error)) => {
                sample.stderr = error.downcast_ref::<ProgramFailed>().and_then(|failed| failed.stderr.clone());
                let status = if error.is::<Unsupported>() {
                    Status::Unsupported
                } else if error.is::<Wrong>() {
                    Status::WrongAnswer
                } else {
                    Status::Failed
                };
                (status, Some(format!("{error:#}")))
            }
        };
        if let Some(answer) =
            sample.measured.as_mut().and_then(|measured| measured.answer.as_mut()).filter(|_| is_users)
        {
            // An answer may name the scratch folder, which differs when a run is resumed.
            *answer = self.recorder.scrubber.without_places(answer);
        }
        Ok(sample)
    }

    fn record(&mut self, sample: &Sample) -> Result<()> {
        self.recorder.append(sample)
    }

    fn elapsed(&self) -> Duration {
        self.entered.elapsed()
    }

    fn progress(&mut self, outlook: Outlook) {
        self.observer.sampling(self.scenario, outlook);
    }
}
