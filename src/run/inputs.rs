//! The fixtures of a run: made or found, watched for changes, and made again when an arm has spoiled one.

use super::preflight::{self, DiskNeeds};
use super::programs::Programs;
use super::{Observer, Places, scratch};
use crate::arm::Input;
use crate::fixture::{self, Survey};
use crate::lab::Lab;
use crate::model::{Experiment, Fixture, Source};
use crate::record::FixtureFacts;
use crate::{host, interrupt};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};

pub struct Prepared {
    pub survey: Survey,
    pub input: Input,
    pub facts: FixtureFacts,
    /// It changed, and cannot be had again.
    lost: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Condition {
    Intact,
    /// Its times or inode changed, and its bytes did not. Hashing it has disturbed the cache.
    Touched,
    Restored,
    Lost,
}

pub struct Inputs(pub Vec<Prepared>);

/// Where `--keep` has a generated fixture: in a folder named after all that decides its bytes.
pub(super) fn kept_path(experiment: &Experiment, index: usize, kept: &Path) -> PathBuf {
    let fixture = &experiment.fixtures[index];
    let recipe = serde_json::json!([env!("CARGO_PKG_VERSION"), experiment.rules.seed, fixture.name, fixture.source]);
    let folder = kept.join(&blake3::hash(recipe.to_string().as_bytes()).to_hex()[..16]);
    folder.join(fixture::file_name(&[Fixture { id: fixture.name.clone(), ..fixture.clone() }], 0))
}

/// Makes a fixture at `root` and returns its hash. The user's own is only hashed.
fn make(fixture: &Fixture, seed: u64, root: &Path, programs: &Programs) -> Result<String> {
    match &fixture.source {
        Source::Generated(recipe) => return fixture::generate(recipe, seed, &fixture.name, root),
        Source::Command { command } => {
            let values = [("out".to_owned(), root.to_string_lossy().into_owned())].into();
            programs.run_untimed(&format!("the generator of fixture `{}`", fixture.id), command, &values)?;
            let made = fs::File::open(root)
                .with_context(|| format!("the generator of fixture `{}` did not write {{out}}", fixture.id))?;
            rustix::fs::syncfs(made)?;
        }
        Source::Path { .. } => {}
    }
    Survey::of(root)?.hash()
}

fn make_or_reuse(fixture: &Fixture, seed: u64, root: &Path, programs: &Programs) -> Result<String> {
    let folder = root.parent().unwrap_or(root);
    let hash_file = folder.join(".blake3");
    if let Ok(hash) = fs::read_to_string(&hash_file)
        && Survey::of(root).and_then(|survey| survey.hash()).is_ok_and(|found| found == hash)
    {
        return Ok(hash);
    }
    interrupt::check()?;
    scratch::remove(folder)?;
    scratch::make_ignored(folder)?;
    let hash = make(fixture, seed, root, programs).inspect_err(|_| drop(scratch::remove(folder)))?;
    fs::write(hash_file, &hash)?;
    Ok(hash)
}

impl Inputs {
    pub fn prepare(lab: &Lab, places: &Places, programs: &Programs, observer: &mut dyn Observer) -> Result<Inputs> {
        let experiment = &lab.plan.experiment;
        let dir = places.scratch.path().join("fixtures");
        fs::create_dir(&dir)?;
        let mut prepared = Vec::new();
        for (index, fixture) in experiment.fixtures.iter().enumerate() {
            observer.stage(&format!("preparing fixture {}", fixture.id));
            let keeps = places.keep && matches!(fixture.source, Source::Generated(_));
            let root = match &fixture.source {
                Source::Path { path } => {
                    observer.notice(&match experiment.cases().any(|case| case.settings.is_own_code()) {
                        true => format!("{path} will be evicted from the page cache. Your code gets it, not a copy"),
                        false => format!("{path} is only read, but will be evicted from the page cache"),
                    });
                    lab.place(path)
                }
                _ if keeps => kept_path(experiment, index, &places.scratch.kept()),
                _ => dir.join(fixture::file_name(&experiment.fixtures, index)),
            };
            let blake3 = if keeps { make_or_reuse } else { make }(fixture, experiment.rules.seed, &root, programs)?;
            let survey = Survey::of(&root)?;
            let input = if survey.is_tree() {
                Input::tree(
                    &root,
                    survey.files.iter().zip(&survey.sizes),
                    places.scratch.path().join(format!("{index}.list")),
                )?
            } else {
                Input::File { path: root.clone(), size: survey.sizes[0] }
            };
            let has_holes = !matches!(fixture.source, Source::Generated(_)) && survey.has_holes();
            let facts = FixtureFacts {
                bytes: survey.bytes(),
                files: survey.files.len() as u64,
                blake3,
                has_holes,
                links: survey.links,
                storage: host::storage_under(&root),
            };
            prepared.push(Prepared { survey, input, facts, lost: false });
        }
        Ok(Inputs(prepared))
    }

    pub fn facts(&self) -> Vec<FixtureFacts> {
        self.0.iter().map(|prepared| prepared.facts.clone()).collect()
    }
}

impl Prepared {
    pub fn is_lost(&self) -> bool {
        self.lost
    }

    /// Checks that the fixture still has its bytes. If it does not, and is labrun's own, it is made again.
    pub fn inspect(&mut self, fixture: &Fixture, seed: u64, programs: &Programs) -> Result<Condition> {
        if !self.lost && self.survey.is_untouched() {
            return Ok(Condition::Intact);
        }
        let root = self.survey.root.clone();
        if !self.lost
            && let Ok(survey) = Survey::of(&root)
            && survey.hash().is_ok_and(|hash| hash == self.facts.blake3)
        {
            self.survey = survey;
            return Ok(Condition::Touched);
        }
        interrupt::check()?;
        if !self.lost && !matches!(fixture.source, Source::Path { .. }) {
            scratch::remove(&root)?;
            fs::create_dir_all(root.parent().unwrap_or(&root))?;
            if make(fixture, seed, &root, programs)? == self.facts.blake3 {
                self.survey = Survey::of(&root)?;
                return Ok(Condition::Restored);
            }
        }
        self.lost = true;
        Ok(Condition::Lost)
    }
}

/// `labrun fixtures`: makes a lab's fixtures in `dir`, replacing nothing. Returns each path with its hash.
pub fn generate_into(lab: &Lab, dir: &Path) -> Result<Vec<(PathBuf, String)>> {
    let experiment = &lab.plan.experiment;
    let wanted =
        experiment.fixtures.iter().enumerate().filter(|(_, fixture)| !matches!(fixture.source, Source::Path { .. }));
    let wanted: Vec<_> =
        wanted.map(|(index, fixture)| (fixture, fixture::file_name(&experiment.fixtures, index))).collect();
    for (_, name) in &wanted {
        ensure!(
            dir.join(name).symlink_metadata().is_err(),
            "{} is already there: remove it, or choose another folder",
            dir.join(name).display()
        );
    }
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    let (draft, programs) = (super::Scratch::claim(dir)?, Programs::new(&lab.dir));
    preflight::ensure_room(dir, DiskNeeds::of(lab, None).fixtures, "the DIR argument")?;
    if let Some(build) = experiment
        .build
        .as_ref()
        .filter(|_| wanted.iter().any(|(fixture, _)| matches!(fixture.source, Source::Command { .. })))
    {
        programs.run_untimed("`build`", build, &Default::default())?;
    }
    let finish = |(fixture, name): (&Fixture, String)| {
        let hash = make(fixture, experiment.rules.seed, &draft.path().join(&name), &programs)?;
        fs::rename(draft.path().join(&name), dir.join(&name))?;
        Ok((dir.join(name), hash))
    };
    wanted.into_iter().map(finish).collect()
}
