//! The copies of a fixture that a sample works on: a `writable` arm's, and a background job's.

use super::attempt::Attempt;
use crate::arm::{Job, Task};
use crate::fault::{Context, Fault, Result};
use crate::fixture::{self, Blocks, Survey};
use crate::model::{Settings, Work};
use crate::run::background::Background;
use crate::run::inputs::Prepared;
use crate::run::programs::Files;
use crate::run::{output, scratch};
use crate::{cache, model};
use std::fs;
use std::path::{Path, PathBuf};

const WRITABLE: &str = "writable";
const BACKGROUND: &str = "background";
/// A background job is stopped long before.
const A_YEAR: u64 = 365 * 86_400 * 1_000_000_000;

impl Attempt<'_, '_> {
    /// Alone in the folder `purpose`, on the fixture's file system and under its name.
    fn copy_fixture(&mut self, index: usize, purpose: &str) -> Result<Prepared> {
        let folder = self.bench.inputs.home(index).join(purpose);
        let fixture = &mut self.bench.inputs[index];
        fixture.cache.forget();
        let root = folder.join(fixture.survey.root.file_name().unwrap_or("tree".as_ref()));
        let copy = || -> Result<Survey> {
            scratch::remove(&folder)?;
            fs::create_dir_all(&folder)?;
            fixture::copy(&fixture.survey.root, &root, Blocks::Own)?;
            Survey::of(&root).map_err(Fault::own)
        };
        let survey = copy().context("cannot copy the fixture").map_err(Fault::into_own)?;
        fixture.with_survey(survey, folder.with_extension("list")).map_err(Fault::own)
    }

    pub(super) fn make_writable_copy(&mut self) -> Result<()> {
        if let Some(index) = self.fixture.filter(|_| self.settings.is_writable()) {
            self.copy = Some(self.copy_fixture(index, WRITABLE)?);
        }
        Ok(())
    }

    /// Finds the files that the arm is about to work on, as its untimed steps have left them.
    pub(super) fn survey_copy(&mut self) -> Result<()> {
        let root = match &self.copy {
            _ if self.settings.work.is_some_and(Work::runs_on_copy) => &self.out,
            Some(copy) => &copy.survey.root,
            None => return Ok(()),
        };
        let survey = Survey::of(root).map_err(Fault::failed)?;
        let list = self.bench.places.scratch.path().join("copy.list");
        let copy = match self.fixture().filter(|_| self.settings.is_writable()) {
            Some(fixture) => fixture.with_survey(survey, list),
            None => Prepared::new(survey, String::new(), list),
        };
        self.copy = Some(copy.map_err(Fault::own)?);
        Ok(())
    }

    /// A job that reads gets a copy of the fixture, so that it can neither warm nor change the arm's.
    pub(super) fn ready_background(&mut self) -> Result<Option<Background>> {
        let Some(model::Background { arm: settings, .. }) = &self.settings.background else { return Ok(None) };
        let out = self.background_out(settings);
        output::clear(&out).and_then(|()| output::prepare(&out)).map_err(Fault::own)?;
        if let Some(index) = self.fixture.filter(|_| settings.reads_its_fixture()) {
            let is_fresh = |(of, copy): &(usize, Prepared)| *of == index && copy.survey.is_untouched();
            let (_, copy) = match self.bench.background_copy.take().filter(is_fresh) {
                Some(fresh) => fresh,
                None => (index, self.copy_fixture(index, BACKGROUND)?),
            };
            cache::evict(&copy.survey.files)?;
            self.bench.background_copy = Some((index, copy));
        }
        let job = Job { cpus: settings.cpus.clone(), ..self.background_job(settings, &out)? };
        let names_a_file = settings.mentions("file") || settings.mentions("out");
        Background::ready(&job, names_a_file, self.timeout()).map(Some)
    }

    fn background_job(&self, settings: &Settings, out: &Path) -> Result<Job> {
        let copy = self.bench.background_copy.as_ref().filter(|_| settings.reads_its_fixture());
        let given = copy.map(|(_, copy)| copy).or(self.fixture());
        if let Some(arm) = settings.command() {
            let files = Files { fixture: given.map(|given| (given.survey.root.as_path(), u64::MAX)), out };
            return Ok(self.bench.programs.job(self.bench.programs.command_task(arm, settings, &files, false)?));
        }
        let mut job = self.job(settings.workload().unwrap_or_default(), BACKGROUND);
        job.workload.how.duration = Some(crate::units::Nanos(A_YEAR));
        job.input = given.map(|given| given.input.clone());
        job.output = out.to_owned();
        job.effort = model::Effort::default();
        Ok(Job::new(Task::Background(Box::new(job))))
    }

    /// Unless it says otherwise, it writes to the disk that the arm does.
    fn background_out(&self, settings: &Settings) -> PathBuf {
        let placed = if settings.output_dir.is_some() { settings } else { self.settings };
        self.bench.places.for_output(placed).path().join("background-output/out")
    }

    pub(super) fn remove_copies(&mut self) -> Result<()> {
        self.copy = None;
        self.background = None;
        if let Some(job) = &self.settings.background {
            output::clear(&self.background_out(&job.arm))?;
        }
        if let Some(index) = self.fixture.filter(|_| self.settings.is_writable()) {
            output::clear(&self.bench.inputs.home(index).join(WRITABLE).join("copy"))?;
        }
        Ok(())
    }
}
