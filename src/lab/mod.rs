//! Turns a TOML lab into a validated plan. It reads files and runs nothing.

mod claims;
mod code;
mod files;
pub mod fio;
mod fixtures;
mod kept;
mod keys;
mod measures;
mod node;
mod only;
mod overrides;
mod plan;
mod problem;
mod revision;
mod scenarios;
mod schema;
mod select;
mod sense;
mod settings;
pub mod shipped;
mod sweep;
mod value;
mod words;

pub use code::matching_pattern;
pub use kept::Place;
pub use keys::{MAX_CASES, MAX_ROUNDS};
pub use problem::suggest;
pub use revision::revision;
pub use schema::schema;
pub use value::Machine;

use crate::model::Plan;
use crate::record::LabFiles;
use crate::units::Bytes;
use anyhow::{Context, Result};
use keys::Keyed;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// What the command line changes in a lab.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// `key=value`, applied in order.
    pub set: Vec<String>,
    pub only: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Lab {
    pub plan: Plan,
    /// The plan before `--only`, which is what the notes speak of.
    pub whole_plan: Plan,
    /// Absolute. Paths are relative to it, and commands run in it.
    pub dir: PathBuf,
    /// The lab file's name among `files`.
    pub file: String,
    pub files: LabFiles,
    /// Where each of `files` that came from beyond the lab's folder really is.
    pub origins: BTreeMap<String, PathBuf>,
    pub overrides: Overrides,
    /// Where each `path` and `output_dir` leads, when `dir` is only a copy of the lab's folder.
    pub elsewhere: BTreeMap<String, PathBuf>,
    machine: Machine,
}

impl Lab {
    pub fn load(path: &Path, overrides: &Overrides, machine: Machine) -> Result<Lab> {
        let bytes = read_at_most(path, keys::MAX_LAB_BYTES)
            .with_context(|| format!("cannot read the lab {}", path.display()))?;
        let text = String::from_utf8(bytes)
            .with_context(|| format!("{} is not UTF-8 text: save it as UTF-8", path.display()))?;
        Lab::parse(path, &text, overrides, machine)
    }

    /// The lab that `path` would be if it held `text`.
    pub fn parse(path: &Path, text: &str, overrides: &Overrides, machine: Machine) -> Result<Lab> {
        let whole = std::path::absolute(path)?;
        if let Some(folder) = whole.ancestors().skip(1).filter(|folder| folder.to_str().is_none()).last() {
            anyhow::bail!("the name of the folder {folder:?} is not UTF-8, and labrun cannot work in it: rename it");
        }
        Lab::read(path, text, overrides, machine, |dir, keyed, groups, plan| {
            code::refuse_patterns(dir, groups, &plan.experiment)?;
            files::gather(dir, keyed, groups, plan)
        })
    }

    fn read(
        path: &Path,
        text: &str,
        overrides: &Overrides,
        machine: Machine,
        gather: impl Fn(&Path, &Keyed, &[Vec<sweep::Axis>], &mut Plan) -> problem::Checked<files::Gathered>,
    ) -> Result<Lab> {
        let dir = std::path::absolute(path)?.parent().map_or_default(Path::to_owned);
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let read = || {
            let mut tree = node::parse(text)?;
            let unchanged = |tree: &[node::Entry]| {
                plan::read(&name, &Keyed::new(tree, &[keys::lab::ALL, keys::settings()])?, machine, &[])
            };
            let as_written = (!overrides.set.is_empty()).then(|| unchanged(&tree).ok()).flatten();
            let is_sound = as_written.is_some();
            let claims = as_written.map_or_default(|(plan, _)| plan.claims);
            for (text, source) in overrides.set.iter().zip(1..) {
                overrides::apply(&mut tree, source, text)?;
            }
            // `--set` may take away the scenario that was to lead.
            let is_written_lead = |entry: &node::Entry| entry.name == keys::lab::LEAD.name && entry.node.at.source == 0;
            if is_sound && tree.iter().any(is_written_lead) && unchanged(&tree).is_err() {
                tree.retain(|entry| !is_written_lead(entry));
            }
            let keyed = Keyed::new(&tree, &[keys::lab::ALL, keys::settings()])?;
            let (mut plan, groups) = plan::read(&name, &keyed, machine, &claims)?;
            let files = gather(&dir, &keyed, &groups, &mut plan)?;
            Ok((plan, files))
        };
        let (whole_plan, files::Gathered { mut files, origins }) =
            read().map_err(|problem: problem::Problem| match problem.at.source {
                0 => problem.render(&path.to_string_lossy(), text),
                source => problem.render("--set", &overrides.set[source - 1]),
            })?;
        let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        files.insert(file.clone(), text.into());
        let plan = only::narrow(whole_plan.clone(), &overrides.only)?;
        Ok(Lab {
            plan,
            whole_plan,
            dir,
            file,
            files,
            origins,
            overrides: overrides.clone(),
            elsewhere: BTreeMap::new(),
            machine,
        })
    }

    /// Where a fixture's `path`, or an `output_dir`, leads.
    pub fn place(&self, written: &str) -> PathBuf {
        self.elsewhere.get(written).cloned().unwrap_or_else(|| place(&self.dir, written))
    }

    /// This lab without what the command line did to its experiment.
    pub fn as_written(&self) -> Result<Lab> {
        let text = String::from_utf8_lossy(&self.files[&self.file]);
        let mut written = Lab::parse(&self.dir.join(&self.file), &text, &Overrides::default(), self.machine)?;
        (written.whole_plan.words, written.plan.words, written.files) =
            (self.plan.words.clone(), self.plan.words.clone(), self.files.clone());
        Ok(written)
    }

    pub fn notes(&self) -> String {
        let notes = self.plan.words.notes.as_ref().and_then(|name| self.files.get(name));
        notes.map_or_default(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }
}

fn read_at_most(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        Err(io::Error::other(format!("it is larger than the limit of {}", Bytes(limit))))
    } else {
        Ok(bytes)
    }
}

/// Where a path from a lab leads: `~/` is the home directory, and a relative path starts at the lab's folder.
pub fn place(dir: &Path, written: &str) -> PathBuf {
    let written = &crate::model::command::fill(written, &BTreeMap::new());
    match written.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => dir.join(written),
    }
}
