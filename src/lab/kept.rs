//! A lab away from its folder: read from the files that were kept with it, and from nothing else.

use super::files::{Gathered, is_inside, kept_name};
use super::node::{self, Entry, Node, Value, normal};
use super::{Lab, Machine, Overrides, overrides};
use crate::model::{Arm, Plan, Source};
use crate::record::{LabFiles, variables_in};
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::path::Path;

/// A fixture's `path`, a `dir` or an `output_dir`: something that a lab names and does not carry.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub written: String,
    /// Its key, as `--set` takes it.
    pub key: String,
    /// The index of the last `--set` that gives it, if any does.
    pub set_by: Option<usize>,
    /// A fixture inside the lab's folder, which its `build` might make.
    pub may_be_built: bool,
}

impl Lab {
    /// Its `dir` means nothing until the files have been written somewhere.
    pub fn from_kept(file: &str, files: &LabFiles, overrides: &Overrides, machine: Machine) -> Result<Lab> {
        let text = str::from_utf8(files.get(file).with_context(|| format!("the lab file, {file}, is missing"))?)
            .with_context(|| format!("{file} is not UTF-8 text"))?;
        Lab::read(Path::new(file), text, overrides, machine, |_, _, _, plan| {
            point_at_kept_files(plan, files);
            Ok(Gathered { files: files.clone(), origins: Default::default() })
        })
    }

    /// Each place that the plan uses, once. A fixture that is among the lab's files is not one.
    pub fn places(&self) -> Vec<Place> {
        let experiment = &self.plan.experiment;
        let paths = experiment.fixtures.iter().filter_map(|fixture| match &fixture.source {
            Source::Path { path } if !self.carries(path) => Some((path, experiment.build.is_some() && is_local(path))),
            _ => None,
        });
        let outputs = experiment.cases().flat_map(|case| case.settings.places()).map(|dir| (dir, false));
        let mentions = self.mentions();
        let mut places: Vec<Place> = Vec::new();
        for (written, may_be_built) in outputs.chain(paths) {
            if places.iter().all(|place| place.written != *written) {
                let last = mentions.iter().filter(|found| found.written == *written).max_by_key(|found| found.set_by);
                let (key, set_by) = last.map_or_default(|found| (found.key.clone(), found.set_by));
                places.push(Place { written: written.clone(), key, set_by, may_be_built });
            }
        }
        places
    }

    fn carries(&self, path: &str) -> bool {
        let name = kept_name(Path::new(path));
        is_local(path) && !name.is_empty() && self.files.keys().any(|file| Path::new(file).starts_with(&name))
    }

    /// The lab's text with its `--set`, which are known to be sound.
    fn tree(&self) -> Vec<Entry> {
        let mut tree = node::parse(&String::from_utf8_lossy(&self.files[&self.file])).unwrap_or_default();
        for (text, source) in self.overrides.set.iter().zip(1..) {
            let _ = overrides::apply(&mut tree, source, text);
        }
        tree
    }

    /// Every `path` and `output_dir`.
    fn mentions(&self) -> Vec<Place> {
        let mut found = Vec::new();
        collect(&self.tree(), "", &mut found);
        found
    }

    /// The variables that it takes from labrun's environment, as `{$NAME}`.
    pub fn variables(&self) -> BTreeSet<String> {
        let is_prose = |entry: &Entry| ["title", "question", "claims", "front_matter"].contains(&entry.name.as_str());
        let mut waiting: Vec<Node> =
            self.tree().into_iter().filter(|entry| !is_prose(entry)).map(|entry| entry.node).collect();
        let mut found = BTreeSet::new();
        while let Some(node) = waiting.pop() {
            match node.value {
                Value::Text(text) => found.extend(variables_in(&text).map(str::to_owned)),
                Value::List(items) => waiting.extend(items),
                Value::Table(entries) => waiting.extend(entries.into_iter().map(|entry| entry.node)),
                Value::Integer(_) | Value::Float(_) | Value::Flag(_) => {}
            }
        }
        found
    }
}

fn is_local(path: &str) -> bool {
    is_inside(Path::new(path)) && !path.starts_with("~/")
}

fn collect(table: &[Entry], above: &str, found: &mut Vec<Place>) {
    for Entry { name, node, .. } in table {
        let key = if name.contains('.') { format!("{above}\"{name}\"") } else { format!("{above}{name}") };
        match (&node.value, normal(name, "_").as_str()) {
            (Value::Table(_), "params" | "env" | "where" | "lead" | "front_matter")
                if !["arms.", "fixtures."].contains(&above) => {}
            (Value::Table(inner), _) => collect(inner, &format!("{key}."), found),
            (Value::List(jobs), "background") => {
                for job in jobs {
                    collect(job.table("", "").unwrap_or_default(), &format!("{key}."), found);
                }
            }
            (_, "path" | "dir" | "output_dir") => found.extend(node.items().iter().filter_map(|item| {
                let (written, set_by) = (item.text(name).ok()?.trim().to_owned(), item.at.source.checked_sub(1));
                Some(Place { written, key: key.clone(), set_by, may_be_built: false })
            })),
            _ => {}
        }
    }
}

fn point_at_kept_files(plan: &mut Plan, files: &LabFiles) {
    for prose in [&mut plan.words.notes, &mut plan.words.intro] {
        *prose = prose.take().map(|path| kept_name(Path::new(&path))).filter(|name| files.contains_key(name));
    }
    for case in plan.experiment.scenarios.iter_mut().flat_map(|scenario| &mut scenario.cases) {
        let Arm::Function(function) = &mut case.settings.arm else { continue };
        for entry in function.entries_mut().filter(|entry| !is_inside(Path::new(&entry.source))) {
            entry.source = kept_name(Path::new(&entry.source));
        }
    }
}
