//! The fixtures of a run: made or found, watched for changes, and made again when an arm has spoiled one.

mod make;
mod prepared;
mod protect;

pub use make::make;
pub use prepared::Prepared;
pub use protect::{Protection, choose as choose_protection, copy as protective_copy, try_view};

use super::programs::Programs;
use super::{Observer, Places, Scratch, kept, scratch};
use crate::fixture::{self, Survey};
use crate::lab::Lab;
use crate::model::{Scenario, Settings, Source};
use crate::record::FixtureFacts;
use crate::{cache, interrupt};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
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
    /// Those of the scenario that was last entered.
    in_use: BTreeSet<usize>,
}

struct Slot {
    site: Site,
    origin: Origin,
    prepared: Prepared,
    /// A folder of labrun's on its file system, for copies of it.
    home: PathBuf,
    is_on_disk: bool,
    /// How long it took to make.
    took: Duration,
}

/// A fixture that has just been made or found.
struct Found {
    origin: Origin,
    survey: Survey,
    blake3: String,
    home: PathBuf,
}

/// One fixture in one place.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Site {
    /// An index into the plan's fixtures.
    fixture: usize,
    dir: Option<String>,
}

/// How its bytes can be had again.
#[derive(Clone, PartialEq)]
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
        let mut inputs = Inputs { lab, places, all: Vec::new(), shelters: Vec::new(), in_use: BTreeSet::new() };
        let experiment = &lab.plan.experiment;
        let mut sites = BTreeSet::new();
        for scenario in &experiment.scenarios {
            sites.extend(scenario.cases.iter().filter_map(|case| inputs.site_of(scenario, &case.settings)));
        }
        let used: BTreeSet<usize> = sites.iter().map(|site| site.fixture).collect();
        let unread = (0..experiment.fixtures.len()).filter(|fixture| !used.contains(fixture));
        sites.extend(unread.map(|fixture| Site { fixture, dir: None }));
        for site in sites {
            let fixture = &experiment.fixtures[site.fixture];
            observer.stage(&format!("preparing fixture {}", fixture.id));
            let began = Instant::now();
            let Found { origin, survey, blake3, home } = match &fixture.source {
                Source::Path { path } => inputs.find(site.fixture, path, programs, observer)?,
                Source::Generated(_) | Source::Command { .. } => inputs.create(&site, programs)?,
            };
            let list = places.scratch.path().join(format!("{}.list", inputs.all.len()));
            let mut prepared = Prepared::new(survey, blake3, list)?;
            prepared.is_read_only = origin == Origin::User;
            if !matches!(fixture.source, Source::Generated(_)) {
                prepared.look_for_holes()?;
            }
            inputs.all.push(Slot { site, origin, prepared, home, is_on_disk: true, took: began.elapsed() });
        }
        Ok(inputs)
    }

    fn create(&mut self, site: &Site, programs: &Programs) -> Result<Found> {
        let (experiment, index) = (&self.lab.plan.experiment, site.fixture);
        let is_generated = matches!(experiment.fixtures[index].source, Source::Generated(_));
        let scratch = self.places.in_dir(site.dir.as_ref());
        let home = scratch.path().to_owned();
        if is_generated && self.places.keep {
            let root = kept::path(experiment, index, &scratch.kept());
            let blake3 = kept::reuse_or(&root, || self.make(index, &root, programs))?;
            return Ok(Found { origin: Origin::Made, survey: Survey::of(&root)?, blake3, home });
        }
        if is_generated {
            self.make_room_for(index)?;
        }
        let root = home.join("fixtures").join(fixture::file_name(&experiment.fixtures, index));
        let blake3 = self.make(index, &root, programs)?;
        let origin = if is_generated { Origin::Generated } else { Origin::Made };
        Ok(Found { origin, survey: Survey::of(&root)?, blake3, home })
    }

    fn find(
        &mut self,
        index: usize,
        path: &str,
        programs: &mut Programs,
        observer: &mut dyn Observer,
    ) -> Result<Found> {
        let original = self.lab.place(path);
        let protection = protect::choose(self.lab, &original, &self.places.scratch)?;
        let copies = |settings: &Settings| settings.is_writable() || settings.background.is_some();
        let is_copied = matches!(protection, Protection::Copy(_))
            || self.lab.plan.experiment.cases().any(|case| copies(&case.settings));
        let shelter = if is_copied { protect::shelter(&original, &self.places.scratch, observer) } else { None };
        let home = shelter.as_ref().unwrap_or(&self.places.scratch).path().to_owned();
        self.shelters.extend(shelter);
        if let Protection::Copy(why) = protection {
            observer.notice(&format!("your code gets a copy of {path}, since {why}"));
            let root = home.join(format!("copy-{index}")).join(original.file_name().unwrap_or("tree".as_ref()));
            let blake3 = protect::copy(&original, &root)?;
            return Ok(Found { origin: Origin::CopyOf(original), survey: Survey::of(&root)?, blake3, home });
        }
        observer.notice(&format!("{path} is only read, but will be evicted from the page cache"));
        if let Protection::View(view) = protection {
            programs.keep_read_only(view);
        }
        let survey = Survey::of(&original)?;
        Ok(Found { origin: Origin::User, blake3: survey.hash()?, survey, home })
    }

    fn make(&mut self, index: usize, root: &Path, programs: &Programs) -> Result<String> {
        let experiment = &self.lab.plan.experiment;
        let fixture = &experiment.fixtures[index];
        let source = fixture.from.and_then(|from| self.first_of(from));
        if let Some(source) = source {
            self.bring_back(source, programs)?;
        }
        fs::create_dir_all(root.parent().unwrap_or(root))?;
        let from = source.map(|source| self[source].survey.root.as_path());
        let hash = make(fixture, experiment.rules.seed, from, root, programs)?;
        if let Some(source) = source {
            self[source].cache.forget();
            let is_intact = self[source].has_its_bytes()?;
            ensure!(
                is_intact,
                "{{file}} changed while the generator of fixture `{}` ran, which may only read it",
                fixture.id
            );
        }
        Ok(hash)
    }

    fn bring_back(&mut self, index: usize, programs: &Programs) -> Result<()> {
        if self.all[index].is_on_disk { Ok(()) } else { self.make_again(index, programs) }
    }

    /// Where the generated fixtures do not fit on the disk together, removes all the others.
    fn make_room_for(&mut self, fixture: usize) -> Result<()> {
        for slot in self.all.iter_mut().filter(|_| self.places.one_fixture_at_a_time) {
            if slot.origin == Origin::Generated && slot.site.fixture != fixture && slot.is_on_disk {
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
        let firsts = self.all.chunk_by(|one, next| one.site.fixture == next.site.fixture);
        firsts.map(|slots| slots[0].prepared.facts.clone()).collect()
    }

    /// `None` for a fixture that is not written again for a new visit.
    pub fn writing_time(&self, fixture: usize) -> Option<Duration> {
        let slots = self.all.iter().filter(|slot| slot.site.fixture == fixture && slot.origin == Origin::Generated);
        slots.map(|slot| slot.took).reduce(|all, one| all + one)
    }

    /// The folders that it works in, besides the run's own.
    pub fn shelters(&self) -> impl Iterator<Item = &Path> {
        self.shelters.iter().map(Scratch::path)
    }

    pub fn home(&self, index: usize) -> &Path {
        &self.all[index].home
    }

    fn site_of(&self, scenario: &Scenario, settings: &Settings) -> Option<Site> {
        Some(Site { fixture: self.lab.plan.experiment.fixture_of(scenario, settings)?, dir: settings.dir.clone() })
    }

    /// The one that a case reads.
    pub fn of_case(&self, scenario: &Scenario, settings: &Settings) -> Option<usize> {
        let site = self.site_of(scenario, settings)?;
        self.all.binary_search_by(|slot| slot.site.cmp(&site)).ok()
    }

    /// The one that a case's work is checked against. The user's code that reads a derived fixture does the work on the
    /// data that it encodes.
    pub fn for_checks(&self, scenario: &Scenario, settings: &Settings) -> Option<usize> {
        if settings.is_own_code() && settings.fixture.is_some() {
            self.first_of(scenario.fixture?)
        } else {
            self.of_case(scenario, settings)
        }
    }

    fn first_of(&self, fixture: usize) -> Option<usize> {
        self.all.iter().position(|slot| slot.site.fixture == fixture)
    }

    fn of_scenario(&self, scenario: usize) -> BTreeSet<usize> {
        let scenario = &self.lab.plan.experiment.scenarios[scenario];
        let of = |settings| [self.of_case(scenario, settings), self.for_checks(scenario, settings)];
        scenario.cases.iter().flat_map(|case| of(&case.settings)).flatten().collect()
    }

    /// Sets a scenario's fixtures up afresh. With `rewrite`, the generated ones get new blocks on the disk.
    pub fn enter(&mut self, scenario: usize, rewrite: bool, programs: &Programs) -> Result<()> {
        let wanted = self.of_scenario(scenario);
        for index in std::mem::replace(&mut self.in_use, wanted.clone()).difference(&wanted) {
            // It would take memory from this scenario.
            let _ = cache::evict(&self[*index].survey.files);
        }
        for index in wanted {
            self[index].cache.forget();
            let slot = &self.all[index];
            if slot.origin == Origin::Generated && (rewrite || !slot.is_on_disk) {
                self.make_again(index, programs)?;
            }
        }
        Ok(())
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
        let (fixture, root) = (self.all[index].site.fixture, self[index].survey.root.clone());
        if self.all[index].origin == Origin::Generated {
            self.make_room_for(fixture)?;
        }
        let hash = match self.all[index].origin.clone() {
            Origin::User => None,
            Origin::CopyOf(original) => {
                scratch::remove(&root)?;
                Some(protect::copy(&original, &root)?)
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
