//! What can be known to be wrong before anything is written: missing files, and too little disk.

use super::kept;
use crate::fixture::{self, Survey};
use crate::host;
use crate::lab::Lab;
use crate::model::{Experiment, Settings, Source};
use crate::units::{Bytes, MIB};
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// For the file system's own bookkeeping.
const SPARE: u64 = MIB;

pub(super) fn output_dirs(experiment: &Experiment) -> BTreeSet<&String> {
    experiment.cases().flat_map(|case| case.settings.places()).collect()
}

/// The user's own fixtures must be there, unless `build` may yet make them, and labrun must not write inside them.
pub fn check_places(lab: &Lab, written_to: &[&Path]) -> Result<()> {
    let experiment = &lab.plan.experiment;
    let outputs: Vec<_> = output_dirs(experiment).into_iter().map(|dir| lab.place(dir)).collect();
    for fixture in &experiment.fixtures {
        let Source::Path { path } = &fixture.source else { continue };
        let root = match lab.place(path).canonicalize() {
            Err(_) if experiment.build.is_some() => continue,
            found => found.with_context(|| {
                format!(
                    "cannot find `{path}`, the path of fixture `{}` (paths are relative to the lab file)",
                    fixture.name
                )
            })?,
        };
        ensure!(
            root.is_file() || root.is_dir(),
            "`{path}`, the path of fixture `{}`, is neither a regular file nor a folder",
            fixture.name
        );
        for place in written_to.iter().copied().chain(outputs.iter().map(AsRef::as_ref)) {
            let existing =
                std::path::absolute(place)?.ancestors().find_map(|dir| dir.canonicalize().ok()).unwrap_or_default();
            ensure!(
                !existing.starts_with(&root),
                "labrun would write to {}, which is inside fixture `{}`: choose another place with --scratch, --evidence or `output_dir`",
                place.display(),
                fixture.name
            );
        }
    }
    Ok(())
}

#[derive(Debug)]
pub struct DiskNeeds {
    pub fixtures: Bytes,
    /// The most of that which has to be there at one time.
    at_once: Bytes,
    /// The most that lies at one time in each `dir` and `output_dir`. `None` is the scratch folder.
    pub outputs: BTreeMap<Option<String>, Bytes>,
}

impl DiskNeeds {
    /// What a generator of the user's will write is not known, and not counted.
    pub fn of(lab: &Lab, kept: Option<&Path>) -> DiskNeeds {
        let experiment = &lab.plan.experiment;
        let size_of = |index: usize| match &experiment.fixtures[index].source {
            Source::Generated(recipe) => fixture::disk_needed(recipe).0,
            Source::Path { path } => Survey::of(&lab.place(path)).map_or(0, |survey| survey.bytes().0),
            Source::Command { .. } => 0,
        };
        let is_generated = |index: &usize| matches!(experiment.fixtures[*index].source, Source::Generated(_));
        let mut outputs: BTreeMap<Option<String>, Bytes> = BTreeMap::new();
        let (mut elsewhere, mut in_scratch) = (BTreeSet::new(), BTreeSet::new());
        for scenario in &experiment.scenarios {
            let whole = std::cell::LazyCell::new(|| scenario.fixture.map_or(0, size_of));
            for settings in scenario.cases.iter().map(|case| &case.settings) {
                for (dir, bytes) in written_by(settings, || *whole) {
                    let largest = outputs.entry(dir.cloned()).or_default();
                    *largest = Bytes(bytes).max(*largest);
                }
                match (scenario.fixture, &settings.dir) {
                    (Some(index), Some(dir)) => elsewhere.extend([(dir, index)]),
                    (fixture, _) => in_scratch.extend(fixture),
                }
            }
        }
        for (dir, index) in elsewhere {
            let needed = outputs.entry(Some(dir.clone())).or_default();
            needed.0 = needed.0.saturating_add(size_of(index));
        }
        let is_kept = |index: &usize| kept.is_some_and(|kept| kept::path(experiment, *index, kept).exists());
        let sizes: Vec<u64> =
            in_scratch.into_iter().filter(|index| is_generated(index) && !is_kept(index)).map(size_of).collect();
        let fixtures = sizes.iter().copied().fold(0, u64::saturating_add);
        let at_once = if kept.is_some() { fixtures } else { sizes.into_iter().max().unwrap_or(0) };
        DiskNeeds { fixtures: Bytes(fixtures), at_once: Bytes(at_once), outputs }
    }

    pub fn in_scratch(&self) -> Bytes {
        Bytes(self.fixtures.0.saturating_add(self.outputs.get(&None).map_or(0, |bytes| bytes.0)))
    }

    /// Returns whether there is room for all the generated fixtures together, and not only for each in its turn.
    pub(super) fn ensure_room(&self, lab: &Lab, scratch: &Path) -> Result<bool> {
        self.ensure_room_with(self.at_once, lab, scratch)?;
        Ok(self.ensure_room_with(self.fixtures, lab, scratch).is_ok())
    }

    fn ensure_room_with(&self, fixtures: Bytes, lab: &Lab, scratch: &Path) -> Result<()> {
        let beside = self.outputs.get(&None).map_or(0, |bytes| bytes.0);
        ensure_room(scratch.parent().unwrap_or(scratch), Bytes(fixtures.0.saturating_add(beside)), "--scratch")?;
        for (dir, bytes) in self.outputs.iter().filter_map(|(dir, bytes)| Some((lab.place(dir.as_ref()?), bytes))) {
            let shares_disk = dir.metadata()?.dev() == scratch.metadata()?.dev();
            ensure_room(
                &dir,
                Bytes(bytes.0.saturating_add(if shares_disk { fixtures.0 } else { 0 })),
                "`dir` or `output_dir`",
            )?;
        }
        Ok(())
    }
}

/// What one sample keeps on each disk: outputs, and copies of its fixture, whose size is `whole`.
fn written_by(settings: &Settings, whole: impl Fn() -> u64) -> BTreeMap<Option<&String>, u64> {
    let mut parts = Vec::new();
    for job in settings.with_background().filter(|job| job.has_output()) {
        let place = job.output_place().or(settings.output_place());
        parts.push((place, job.length.map_or_else(&whole, |length| length.0)));
    }
    if settings.is_writable() {
        parts.push((settings.dir.as_ref(), whole()));
    }
    if settings.background.as_ref().is_some_and(|job| job.arm.reads_its_fixture()) {
        parts.push((settings.dir.as_ref(), whole()));
    }
    let mut written = BTreeMap::new();
    for (place, bytes) in parts {
        let sum: &mut u64 = written.entry(place).or_default();
        *sum = sum.saturating_add(bytes);
    }
    written
}

pub(super) fn ensure_room(dir: &Path, needed: Bytes, option: &str) -> Result<()> {
    let mut free = host::free_space(dir).with_context(|| format!("cannot tell the free space in {}", dir.display()))?;
    if host::storage_under(dir).is_memory() {
        free = host::available_memory().map_or(free, |memory| memory.min(free));
    }
    ensure!(
        needed.0 == 0 || needed.0.saturating_add(SPARE) <= free.0,
        "not enough disk space: the lab needs {} in {}, and {} is free. Free some, or choose another place with {option}",
        needed.rounded(),
        dir.display(),
        free.rounded()
    );
    Ok(())
}
