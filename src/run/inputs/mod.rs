//! The fixtures of a run: made or found, watched for changes, and made again when an arm has spoiled one.

mod make;
mod prepared;
mod protect;

pub use make::make;
pub use prepared::Prepared;
pub use protect::try_view;

use super::programs::Programs;
use super::{Observer, Places, Scratch, kept, scratch};
use crate::fixture::{self, Survey};
use crate::lab::Lab;
use crate::model::{Case, Scenario, Source};
use crate::record::FixtureFacts;
use crate::{cache, interrupt};
use anyhow::Result;
use protect::Protection;
use std::fs;
use std::ops::{Index, IndexMut};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, PartialEq)]
pub enum Condition {
    Intact,
    Restored,
    /// It changed, and cannot be had again.
    Lost,
}

pub struct Inputs<'a> {
    lab: &'a Lab,
    places: &'a Places,
    all: Vec<Slot>,
    /// Beside a file of the user's on another file system, for its copy.
    shelters: Vec<Scratch>,
}

struct Slot {
    /// An index into the plan's fixtures.
    fixture: usize,
    origin: Origin,
    prepared: Prepared,
    is_on_disk: bool,
    /// How long it took to make.
    took: Duration,
}

/// How its bytes can be had again.
#[derive(PartialEq)]
enum Origin {
    /// From its recipe, as often as is wanted.
    Generated,
    /// By the user's generator, or for `--keep`: only to mend it.
    Made,
    CopyOf(PathBuf),
    /// They cannot: it is the user's own file.
    User,
}

impl Index<usize> for Inputs<'_> {
    type Output = Prepared;

    fn index(&self, index: usize) -> &Prepared {
        &self.all[index].prepared
    }
}

impl IndexMut<usize> for Inputs<'_> {
    fn index_mut(&mut self, index: usize) -> &mut Prepared {
        &mut self.all[index].prepared
    }
}

impl<'a> Inputs<'a> {
    /// Also tells `programs` which files its code may only read.
    pub fn prepare(
        lab: &'a Lab,
        places: &'a Places,
        programs: &mut Programs,
        observer: &mut dyn Observer,
    ) -> Result<Inputs<'a>> {
        let mut inputs = Inputs { lab, places, all: Vec::new(), shelters: Vec::new() };
        for (index, fixture) in lab.plan.experiment.fixtures.iter().enumerate() {
            observer.stage(&format!("preparing fixture {}", fixture.id));
            match &fixture.source {
                Source::Path { path } => inputs.add_users(index, path, programs, observer)?,
                Source::Generated(_) | Source::Command { .. } => inputs.add_made(index, programs)?,
            }
        }
        Ok(inputs)
    }

    fn add_made(&mut self, index: usize, programs: &Programs) -> Result<()> {
        let experiment = &self.lab.plan.experiment;
        let is_generated = matches!(experiment.fixtures[index].source, Source::Generated(_));
        let scratch = &self.places.scratch;
        if is_generated && self.places.keep {
            let root = kept::path(experiment, index, &scratch.kept());
            let hash = kept::reuse_or(&root, || self.make(index, &root, programs))?;
            return self.add(index, Origin::Made, &root, hash);
        }
        if is_generated {
            self.make_room_for(index)?;
        }
        let root = scratch.path().join("fixtures").join(fixture::file_name(&experiment.fixtures, index));
        let began = Instant::now();
        let hash = self.make(index, &root, programs)?;
        self.add(index, if is_generated { Origin::Generated } else { Origin::Made }, &root, hash)?;
        self.all.last_mut().expect("it was just added").took = began.elapsed();
        Ok(())
    }

    fn add_users(
        &mut self,
        index: usize,
        path: &str,
        programs: &mut Programs,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let original = self.lab.place(path);
        let protection = protect::choose(self.lab, &original)?;
        if let Protection::Copy(why) = protection {
            observer.notice(&format!("your code gets a copy of {path}, since {why}"));
            let shelter = protect::shelter(&original, &self.places.scratch, observer);
            let folder = shelter.as_ref().unwrap_or(&self.places.scratch).path().join(format!("copy-{index}"));
            self.shelters.extend(shelter);
            let root = folder.join(original.file_name().unwrap_or("tree".as_ref()));
            let hash = protect::copy(&original, &root)?;
            return self.add(index, Origin::CopyOf(original), &root, hash);
        }
        observer.notice(&format!("{path} is only read, but will be evicted from the page cache"));
        if let Protection::View(paths) = protection {
            programs.keep_read_only(paths);
        }
        let survey = Survey::of(&original)?;
        let hash = survey.hash()?;
        self.add_surveyed(index, Origin::User, survey, hash)
    }

    fn add(&mut self, fixture: usize, origin: Origin, root: &Path, hash: String) -> Result<()> {
        self.add_surveyed(fixture, origin, Survey::of(root)?, hash)
    }

    fn add_surveyed(&mut self, fixture: usize, origin: Origin, survey: Survey, hash: String) -> Result<()> {
        let list = self.places.scratch.path().join(format!("{}.list", self.all.len()));
        let mut prepared = Prepared::new(survey, hash, list)?;
        prepared.is_read_only = origin == Origin::User;
        if !matches!(self.lab.plan.experiment.fixtures[fixture].source, Source::Generated(_)) {
            prepared.look_for_holes()?;
        }
        self.all.push(Slot { fixture, origin, prepared, is_on_disk: true, took: Duration::ZERO });
        Ok(())
    }

    fn make(&self, fixture: usize, root: &Path, programs: &Programs) -> Result<String> {
        fs::create_dir_all(root.parent().unwrap_or(root))?;
        let experiment = &self.lab.plan.experiment;
        make(&experiment.fixtures[fixture], experiment.rules.seed, root, programs)
    }

    /// Where the generated fixtures do not fit on the disk together, removes all the others.
    fn make_room_for(&mut self, fixture: usize) -> Result<()> {
        for slot in self.all.iter_mut().filter(|_| self.places.one_fixture_at_a_time) {
            if slot.origin == Origin::Generated && slot.fixture != fixture && slot.is_on_disk {
                let root = &slot.prepared.survey.root;
                scratch::remove(root)?;
                // Some file systems free the blocks only when they next commit.
                nix::unistd::syncfs(fs::File::open(root.parent().unwrap_or(root))?)?;
                slot.is_on_disk = false;
            }
        }
        Ok(())
    }

    /// In the order of the plan's fixtures.
    pub fn facts(&self) -> Vec<FixtureFacts> {
        self.all.iter().map(|slot| slot.prepared.facts.clone()).collect()
    }

    /// `None` for a fixture that is not written again for a new visit.
    pub fn writing_time(&self, fixture: usize) -> Option<Duration> {
        let slots = self.all.iter().filter(|slot| slot.fixture == fixture && slot.origin == Origin::Generated);
        slots.map(|slot| slot.took).reduce(|all, one| all + one)
    }

    /// The folders that it works in, besides the run's own.
    pub fn shelters(&self) -> impl Iterator<Item = &Path> {
        self.shelters.iter().map(Scratch::path)
    }

    /// The one that a case reads.
    pub fn of_case(&self, scenario: &Scenario, _case: &Case) -> Option<usize> {
        scenario.fixture
    }

    fn of_scenario(&self, scenario: usize) -> std::collections::BTreeSet<usize> {
        let scenario = &self.lab.plan.experiment.scenarios[scenario];
        scenario.cases.iter().filter_map(|case| self.of_case(scenario, case)).collect()
    }

    /// Sets a scenario's fixtures up afresh. With `rewrite`, the generated ones get new blocks on the disk.
    pub fn enter(&mut self, scenario: usize, rewrite: bool, programs: &Programs) -> Result<()> {
        for index in self.of_scenario(scenario) {
            self[index].cache.forget();
            let slot = &self.all[index];
            if slot.origin == Origin::Generated && (rewrite || !slot.is_on_disk) {
                self.make_again(index, programs)?;
            }
        }
        Ok(())
    }

    pub fn leave(&mut self, scenario: usize) {
        for index in self.of_scenario(scenario) {
            let _ = cache::evict(&self[index].survey.files);
        }
    }

    /// Checks that a fixture still has its bytes. If it does not, and is labrun's own, it is made again.
    pub fn inspect(&mut self, index: usize, programs: &Programs) -> Result<Condition> {
        if self[index].why_lost.is_some() {
            return Ok(Condition::Lost);
        }
        if self[index].has_its_bytes()? {
            return Ok(Condition::Intact);
        }
        interrupt::check()?;
        self.make_again(index, programs)?;
        Ok(if self[index].why_lost.is_some() { Condition::Lost } else { Condition::Restored })
    }

    fn make_again(&mut self, index: usize, programs: &Programs) -> Result<()> {
        let (fixture, root) = (self.all[index].fixture, self[index].survey.root.clone());
        if self.all[index].origin == Origin::Generated {
            self.make_room_for(fixture)?;
        }
        let hash = match &self.all[index].origin {
            Origin::User => None,
            Origin::CopyOf(original) => {
                scratch::remove(&root)?;
                Some(protect::copy(original, &root)?)
            }
            Origin::Generated | Origin::Made => {
                scratch::remove(&root)?;
                Some(self.make(fixture, &root, programs)?)
            }
        };
        self.all[index].is_on_disk = true;
        if hash.as_ref() == Some(&self[index].facts.blake3) {
            self[index].survey = Survey::of(&root)?;
            return Ok(());
        }
        self[index].why_lost = Some(match &self.lab.plan.experiment.fixtures[fixture].source {
            Source::Path { path } => format!(
                "{path} is changing: another process wrote to it during the run. Measure a copy of it, or stop what \
                 writes to it"
            ),
            _ => "the fixture was changed during the run, and its generator now gives other bytes".into(),
        });
        Ok(())
    }
}
