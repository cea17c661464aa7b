//! Finds and loads the runs to compare.

use crate::analysis::compare::{LeftOut, Run};
use crate::record::{Folder, HEADER_FILE, Record, SAMPLES_FILE, find_runs, slug};
use crate::report::compare::{COMPARISON_FILE, Outline, Scene};
use crate::report::language::Language;
use crate::report::templates::Templates;
use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use std::path::{Path, PathBuf};

/// Each is otherwise that of the comparison that is named first, or else that of the first run.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub language: Option<&'a str>,
    pub measure: Option<&'a str>,
}

/// Compares the runs at `paths`, each a run, a lab's folder of runs, or a comparison. Gives each run's folder too.
pub fn load(paths: &[PathBuf], options: Options, templates: &Templates) -> Result<(Scene, Vec<Folder>)> {
    let Gathered { runs, folders, left_out } = gather(paths)?;
    let earlier = Outline::read(&Folder::new(&paths[0])).ok();
    let own = earlier.as_ref().map_or(&runs[0].record.words().language, |outline| &outline.language);
    // The run's own language may have come from templates that are not at hand.
    let code = options.language.map(str::to_owned).or(templates.languages().take(own)).unwrap_or_default();
    // The first run's own measure needs no naming, and may be one that no case yielded.
    let is_own = |name: &&str| runs[0].experiment().rules.measure.as_ref().is_some_and(|own| own.name() == *name);
    let measure = options.measure.or(earlier.as_ref().and_then(|outline| outline.measure.as_deref()));
    let measure = measure.filter(|name| !is_own(name));
    Ok((Scene::new(runs, left_out, measure, Language::load(&code, templates)?)?, folders))
}

#[derive(Default)]
struct Gathered {
    runs: Vec<Run>,
    folders: Vec<Folder>,
    left_out: Vec<LeftOut>,
}

/// It fails with fewer than two runs.
fn gather(paths: &[PathBuf]) -> Result<Gathered> {
    let mut gathered = Gathered::default();
    let mut found = Vec::new();
    for path in paths {
        found.extend(runs_at(path, &mut gathered.left_out)?);
    }
    // A whole path is one that an error's text can be rid of.
    let found: Vec<PathBuf> = found.into_iter().map(|path| path.canonicalize().unwrap_or(path)).collect();
    let load = |path: &PathBuf| Ok(Run::new(name_of(path), Record::load(&Folder::new(path))?));
    let loaded: Vec<Result<Run>> = found.par_iter().map(load).collect();
    for (path, run) in found.iter().zip(loaded) {
        let (id, reason) = match run.map(|run| (gathered.original_of(&run), run)) {
            Ok((None, run)) => {
                gathered.add(run, path);
                continue;
            }
            Ok((Some(original), run)) => (run.id, format!("it is the same run as {original}")),
            Err(error) => (name_of(path), format!("{error:#}")),
        };
        gathered.left_out.push(LeftOut { reason: reason.replace(&*path.to_string_lossy(), &id), id });
    }
    if let Some(count) = ["none", "only one"].get(gathered.runs.len()) {
        let faults = gathered.left_out.iter().map(|folder| format!("\n  left out {}: {}", folder.id, folder.reason));
        bail!("a comparison takes two runs or more, and there is {count}{}", String::from_iter(faults));
    }
    Ok(gathered)
}

impl Gathered {
    /// A run counted twice would agree with itself, and pass for a second witness.
    fn original_of(&self, run: &Run) -> Option<String> {
        let is_same = |other: &&Run| {
            let (a, b) = (&other.record, &run.record);
            (a.header.started, &a.header.host) == (b.header.started, &b.header.host)
                && a.header.plan.name == b.header.plan.name
                && a.samples == b.samples
        };
        self.runs.iter().find(is_same).map(|original| original.id.clone())
    }

    fn add(&mut self, mut run: Run, path: &Path) {
        let stem = run.id.clone();
        for attempt in 2.. {
            if self.runs.iter().all(|other| other.id != run.id) {
                break;
            }
            run.id = slug(&format!("{}-{attempt}", &stem[..stem.floor_char_boundary(90)]));
        }
        self.runs.push(run);
        self.folders.push(Folder::new(path));
    }
}

fn name_of(path: &Path) -> String {
    slug(&path.file_name().unwrap_or_default().to_string_lossy())
}

fn runs_at(path: &Path, left_out: &mut Vec<LeftOut>) -> Result<Vec<PathBuf>> {
    let (folder, place) = (Folder::new(path), path.display());
    let entries = path.read_dir().with_context(|| format!("cannot open {place} as a folder of evidence"))?;
    if folder.has(HEADER_FILE) || folder.has(SAMPLES_FILE) {
        return Ok(vec![path.to_owned()]);
    }
    if folder.has(COMPARISON_FILE) {
        let outline = Outline::read(&folder)?;
        left_out.extend_from_slice(&outline.left_out);
        return outline.copies().map(|copy| folder.inside(&copy)).collect();
    }
    let folders = entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut folders: Vec<PathBuf> =
        folders.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")).map(|e| e.path()).collect();
    folders.sort();
    // A folder with samples and no header is a run that was copied halfway, and is named as such when it is loaded.
    let mut runs = find_runs(path);
    runs.extend(
        folders.iter().filter(|f| !runs.contains(f) && Folder::new(f).has(SAMPLES_FILE)).cloned().collect::<Vec<_>>(),
    );
    match folders.iter().find(|lab| runs.is_empty() && !find_runs(lab).is_empty()) {
        Some(lab) => bail!("{place} holds labs, not runs: name one of them, such as {}", lab.display()),
        None if runs.is_empty() => {
            bail!("{place} is not a run, and holds none. A run is a folder such as evidence/LAB/DATE-HOST")
        }
        None => Ok(runs),
    }
}
