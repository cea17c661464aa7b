//! Turns the user's commands into jobs, and runs those that are not timed.

use super::Observer;
use super::process::{Launch, Worker, nested_lock};
use crate::arm::{CommandJob, Job, Task, View};
use crate::fault::{self, Fault};
use crate::interrupt;
use crate::lab;
use crate::model::command::{self, Invocation, Values};
use crate::model::{AnswerFrom, Command, Experiment, Measured, Settings, Timer};
use crate::record::Version;
use crate::units::GIB;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A program may print this much, and this many times its fixture, before it is taken to be endless.
const OUTPUT_LIMIT: u64 = 32 * GIB;
const OUTPUT_PER_INPUT: u64 = 32;
const VERSION_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Programs {
    dir: PathBuf,
    view: Option<View>,
}

/// The files that one sample of the user's code is given.
pub struct Files<'a> {
    pub fixture: Option<(&'a Path, u64)>,
    pub out: &'a Path,
}

impl Files<'_> {
    pub fn arguments(&self, settings: &Settings) -> BTreeMap<String, serde_json::Value> {
        let paths = self.fixture.map(|(path, _)| ("file", path)).into_iter().chain([("out", self.out)]);
        settings
            .own_code()
            .into_iter()
            .flat_map(|own| own.params.clone())
            .chain(paths.map(|(name, path)| (name.to_owned(), path.to_string_lossy().into())))
            .collect()
    }

    pub fn output_limit(&self) -> u64 {
        OUTPUT_LIMIT.saturating_add(self.fixture.map_or(0, |(_, size)| size.saturating_mul(OUTPUT_PER_INPUT)))
    }

    pub fn values(&self, settings: &Settings) -> Values {
        self.arguments(settings).iter().map(|(name, value)| (name.clone(), command::as_text(value))).collect()
    }
}

pub fn with_env(mut invocation: Invocation, settings: Option<&Settings>, values: &Values) -> Invocation {
    let own = settings
        .and_then(Settings::own_code)
        .into_iter()
        .flat_map(|own| &own.env)
        .map(|(name, value)| (name.clone(), command::fill(value, values)));
    invocation.env.extend([nested_lock()].into_iter().chain(own));
    invocation
}

impl Programs {
    pub fn new(lab_dir: &Path) -> Programs {
        Programs { dir: lab_dir.to_owned(), view: None }
    }

    /// From now on the user's code cannot change the files in this view.
    pub fn keep_read_only(&mut self, view: View) {
        match &mut self.view {
            Some(earlier) => earlier.read_only.extend(view.read_only),
            None => self.view = Some(view),
        }
    }

    /// Every job that runs the user's code starts from this.
    pub fn job(&self, task: Task) -> Job {
        Job { view: self.view.clone(), ..Job::new(task) }
    }

    pub fn command_task(
        &self,
        arm: &Command,
        settings: &Settings,
        files: &Files,
        watches_memory: bool,
    ) -> fault::Result<Task> {
        let values = files.values(settings);
        let invocation = if arm.shell.is_none() {
            command::without_shell(&arm.command, &values).map_err(Fault::failed)?
        } else {
            arm.shell.invocation(&arm.command, &values)
        };
        Ok(Task::Command(CommandJob {
            invocation: with_env(invocation, Some(settings), &values),
            dir: self.dir.clone(),
            answer: arm.own.answer.printed(),
            self_timed: arm.timer == Timer::Own,
            stdin: arm.stdin.as_ref().map(|path| lab::place(&self.dir, &command::fill(path, &values))),
            exit_codes: arm.exit_codes.clone(),
            expects_daemon: arm.own.daemon,
            watches_memory,
            output_limit: files.output_limit(),
        }))
    }

    /// Runs a command that is not an arm. It may leave a daemon, as a build tool does, which is then ended.
    pub fn ask(
        &self,
        invocation: Invocation,
        answer: AnswerFrom,
        timeout: Option<Duration>,
    ) -> fault::Result<Measured> {
        self.untimed(CommandJob { invocation, answer, expects_daemon: true, ..CommandJob::default() }, timeout)
    }

    fn untimed(&self, job: CommandJob, timeout: Option<Duration>) -> fault::Result<Measured> {
        let task = Task::Command(CommandJob { dir: self.dir.clone(), output_limit: u64::MAX, ..job });
        Worker::start(&self.job(task), Launch { timeout, ..Launch::default() })?.finish(|_| Ok(()))
    }

    /// Runs `prepare`, `verify` or `after`, with the arm's shell, values and environment.
    pub fn step(&self, script: &str, settings: &Settings, files: &Files, timeout: Duration) -> fault::Result<Measured> {
        let values = files.values(settings);
        let shell = settings.command().map_or_default(|arm| arm.shell.clone());
        let job = CommandJob {
            invocation: with_env(shell.invocation(script, &values), Some(settings), &values),
            expects_daemon: settings.own_code().is_some_and(|own| own.daemon),
            ..CommandJob::default()
        };
        self.untimed(job, Some(timeout))
    }

    /// Runs a shell command that must succeed.
    pub fn run_untimed(&self, what: &str, script: &str, values: &Values) -> Result<()> {
        let invocation = with_env(command::with_shell(script, values), None, values);
        printed(self.ask(invocation, AnswerFrom::None, None)).map(drop).with_context(|| format!("{what} failed"))
    }

    /// What a quick question to a program prints.
    pub fn output_of(&self, invocation: Invocation) -> Result<String> {
        printed(self.ask(invocation, AnswerFrom::Stdout, Some(VERSION_TIMEOUT)))
    }

    /// Runs the lab's `versions`.
    pub fn versions(&self, experiment: &Experiment, observer: &mut dyn Observer) -> Result<Vec<Version>> {
        let mut versions = Vec::new();
        for script in &experiment.versions {
            // Many programs print their version to standard error.
            let invocation = command::with_shell(&format!("exec 2>&1\n{script}"), &Values::new());
            let output = self.output_of(invocation).unwrap_or_else(|error| {
                observer.notice(&format!("`{script}`, in `versions`, failed: {error}"));
                format!("(failed: {error})")
            });
            interrupt::check()?;
            versions.push(Version::of(script, output));
        }
        Ok(versions)
    }

    /// Of every program that the command of an arm names, by that name.
    pub fn hashes(&self, experiment: &Experiment) -> BTreeMap<String, String> {
        let mut named = BTreeMap::new();
        for settings in experiment.cases().map(|case| &case.settings) {
            let Some(Command { command, own, .. }) = settings.command() else { continue };
            let values = Files { fixture: None, out: Path::new("") }.values(settings);
            let own_path = own.env.get("PATH").map(|path| command::fill(path, &values).into());
            let search_path = own_path.or_else(|| std::env::var_os("PATH"));
            for name in command::possible_names(&command::fill(command, &values)) {
                named.entry(name.to_owned()).or_insert_with(|| search_path.clone());
            }
        }
        let hash = |(name, search_path): (String, Option<OsString>)| {
            let program = File::open(which::which_in(&name, search_path, &self.dir).ok()?).ok()?;
            Some((name, blake3::Hasher::new().update_reader(program).ok()?.finalize().to_string()))
        };
        named.into_iter().filter_map(hash).collect()
    }
}

fn printed(outcome: fault::Result<Measured>) -> Result<String> {
    Ok(outcome.map_err(Fault::into_error)?.answer.unwrap_or_default())
}
