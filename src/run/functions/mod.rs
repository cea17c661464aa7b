//! Readies a lab's functions before anything is timed, and turns each sample of one into a job.

mod native;
mod python;

use super::Observer;
use super::programs::{Files, Programs, with_env};
use crate::arm::{FunctionJob, Task};
use crate::fault::Fault;
use crate::interrupt;
use crate::lab::Lab;
use crate::model::command::Invocation;
use crate::model::{CacheState, Calls, Function, Kind, Language, Measured, Settings};
use crate::record::Version;
use anyhow::{Context, Result, ensure};
use native::Recipe;
use python::Interpreter;
pub use python::packages;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// A quicker function gets an untimed call in every sample, since that costs little.
const SLOW_SECONDS: f64 = 0.2;
/// How much longer than a later call the first may take, and still stand for it.
const FIRST_CALL_ALLOWANCE: f64 = 1.02;

/// What each function needs from this host, or why its cases cannot run.
#[derive(Default)]
pub struct Functions {
    lab_dir: PathBuf,
    python_harness: PathBuf,
    interpreters: HashMap<String, Result<Interpreter, Fault>>,
    programs: HashMap<Recipe, Result<PathBuf, Fault>>,
    /// Of the interpreters, and of the compilers with their flags.
    pub versions: Vec<Version>,
}

/// What the samples of one case have shown so far.
#[derive(Clone, Copy, Default)]
pub struct History {
    has_run: bool,
    /// Sums over the samples that made both kinds of call.
    samples: u32,
    first_seconds: f64,
    later_seconds: f64,
}

impl History {
    pub fn note(&mut self, measured: &Measured) {
        if let Some(first) = measured.first_call_ns.filter(|_| !self.first_call_is_steady()) {
            self.samples += 1;
            self.first_seconds += first.seconds();
            self.later_seconds += measured.seconds();
        }
        self.has_run = true;
    }

    fn first_call_is_steady(&self) -> bool {
        let is_slow = self.later_seconds > SLOW_SECONDS * f64::from(self.samples);
        is_slow && self.first_seconds <= self.later_seconds * FIRST_CALL_ALLOWANCE
    }
}

impl Functions {
    /// Code that does not compile, or lacks its function, is refused here.
    pub fn prepare(lab: &Lab, scratch: &Path, observer: &mut dyn Observer) -> Result<Functions> {
        let folder = scratch.join("functions");
        let mut functions = Functions { lab_dir: lab.dir.clone(), ..Functions::default() };
        let mut checked = HashSet::new();
        for arm in lab.plan.experiment.cases().filter_map(|case| case.settings.function()) {
            if arm.language() != Language::Python {
                functions.build(Recipe::of(arm), &folder, observer)?;
            } else if checked.insert((&arm.interpreter, arm.entry(), arm.digest())) {
                functions.ready_python(arm, &folder)?;
            }
            interrupt::check()?;
        }
        Ok(functions)
    }

    fn build(&mut self, recipe: Recipe, folder: &Path, observer: &mut dyn Observer) -> Result<()> {
        if self.programs.contains_key(&recipe) {
            return Ok(());
        }
        observer.stage(&format!("building {}", recipe.entry));
        let program = match recipe.version(&self.lab_dir) {
            Ok(version) => {
                self.record(version);
                self.record(recipe.flags());
                Ok(recipe.build(&self.lab_dir, &folder.join(self.programs.len().to_string()))?)
            }
            Err(missing) => Err(missing),
        };
        self.programs.insert(recipe, program);
        Ok(())
    }

    fn ready_python(&mut self, arm: &Function, folder: &Path) -> Result<()> {
        let programs = Programs::new(&self.lab_dir);
        self.python_harness = python::write_harness(folder).context("cannot write the harness for Python")?;
        let find = || Interpreter::find(&arm.interpreter, &self.lab_dir, &programs);
        let Ok(interpreter) = self.interpreters.entry(arm.interpreter.clone()).or_insert_with(find).clone() else {
            return Ok(());
        };
        for entry in arm.entries() {
            let lacks = python::lacks(entry, interpreter.running(&self.python_harness), &self.lab_dir, &programs);
            ensure!(!lacks, "{} has no function `{}`", entry.source, entry.function);
        }
        self.record(interpreter.version);
        Ok(())
    }

    /// A compiler has one entry for all its sets of flags.
    fn record(&mut self, version: Version) {
        match self.versions.iter_mut().find(|known| known.command == version.command) {
            Some(known) if known.output.split("; ").any(|part| part == version.output) => {}
            Some(known) => known.output += &format!("; {}", version.output),
            None => self.versions.push(version),
        }
    }

    pub fn task(&self, arm: &Function, settings: &Settings, files: &Files, sample: Occasion) -> Result<Task, Fault> {
        let values = files.values(settings);
        let (invocation, arguments) = if arm.language() == Language::Python {
            let interpreter = self.interpreters[&arm.interpreter].clone()?;
            (interpreter.running(&self.python_harness), vec![python::job(arm, settings, files, &self.lab_dir)])
        } else {
            let words = vec![self.programs[&Recipe::of(arm)].clone()?.to_string_lossy().into_owned()];
            let paths = ["file", "out"].map(|name| values.get(name).cloned().unwrap_or_default());
            (Invocation { words, ..Invocation::default() }, paths.into())
        };
        let may_skip = arm.calls == Calls::Auto && matches!(sample.kind, Kind::Timed | Kind::Warmup);
        Ok(Task::Function(FunctionJob {
            invocation: with_env(invocation, Some(settings), &values),
            arguments,
            dir: self.lab_dir.clone(),
            fixture: files.fixture.and_then(|(path, _)| path.canonicalize().ok()),
            output_dir: files.out.parent().unwrap_or(files.out).to_owned(),
            output_limit: files.output_limit(),
            calls: arm.calls,
            first_call_is_steady: may_skip && sample.history.first_call_is_steady(),
            is_cold: settings.cache == Some(CacheState::Cold),
            needs_reset: arm.own.writable || arm.own.prepare.is_some(),
            expects_daemon: arm.own.daemon,
            watches_memory: sample.watches_memory,
            has_slack: arm.language() == Language::Python,
            reports_packages: !sample.history.has_run,
        }))
    }
}

/// What tells one sample of a case from another.
#[derive(Clone, Copy)]
pub struct Occasion {
    pub kind: Kind,
    pub history: History,
    pub watches_memory: bool,
}
