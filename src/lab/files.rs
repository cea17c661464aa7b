//! Gathers the files that go into the evidence with a lab: its prose, the source that it runs, and what it includes.

mod functions;
mod imports;
mod scripts;
mod syntax;

pub use syntax::means_the_same;

use super::keys::{Keyed, lab};
use super::problem::{At, Checked};
use super::sweep::{Axis, Choice};
use crate::model::Plan;
use crate::model::command::{as_text, fill, possible_names};
use crate::record::LabFiles;
use crate::units::{Bytes, MIB};
use imports::Role;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

const MAX_TOTAL: u64 = 16 * MIB;
/// A longer command is a program in itself, and a copy for each case of a sweep would fill the memory.
const MAX_FILLED_BYTES: usize = 4096;

pub struct Gathered {
    pub files: LabFiles,
    /// Where each file from beyond the lab's folder really is.
    pub origins: BTreeMap<String, PathBuf>,
}

struct Gatherer<'a> {
    dir: &'a Path,
    files: LabFiles,
    /// Where each came from.
    sources: HashMap<String, PathBuf>,
    room: u64,
    /// The name of each function that the lab calls.
    called: HashSet<String>,
}

/// Also rewrites the plan's `notes` and `intro` to the names that they are kept under.
pub fn gather(dir: &Path, keyed: &Keyed, groups: &[Vec<Axis>], plan: &mut Plan) -> Checked<Gathered> {
    let choices: Vec<&Choice> = groups.iter().flatten().flatten().collect();
    let called =
        choices.iter().filter_map(|choice| Some(choice.param.written.rsplit_once(':')?.1.trim().to_owned())).collect();
    let mut gatherer = Gatherer { dir, files: LabFiles::new(), sources: HashMap::new(), room: MAX_TOTAL, called };
    for (prose, key) in [(&mut plan.words.notes, lab::NOTES), (&mut plan.words.intro, lab::INTRO)] {
        if let Some((path, entry)) = prose.as_mut().zip(keyed.entry(key)) {
            *path = gatherer.keep(Path::new(path), entry.node.at)?;
        }
    }
    for item in keyed.entry(lab::INCLUDE).map_or(&[][..], |include| include.node.items()) {
        gatherer.include(item.text("include")?.trim(), item.at)?;
    }
    functions::keep_and_check(&mut gatherer, &choices, plan)?;
    let commands = commands(plan);
    let built = plan.experiment.build.iter().flat_map(|build| scripts::built_by(build, commands.iter(), dir));
    for script in commands.iter().flat_map(|command| scripts::run_by(command, dir)).chain(built) {
        if is_inside(&script) {
            gatherer.keep_program(&script, At::default(), true)?;
        }
    }
    let is_elsewhere = |(name, source): &(String, PathBuf)| dir.join(name).canonicalize().ok().as_ref() != Some(source);
    Ok(Gathered { files: gatherer.files, origins: gatherer.sources.into_iter().filter(is_elsewhere).collect() })
}

/// Each command and step. A parameter is filled in only where it could name a script.
fn commands(plan: &Plan) -> BTreeSet<String> {
    let mut commands = BTreeSet::from_iter(plan.experiment.commands());
    for settings in plan.experiment.cases().map(|case| &case.settings) {
        let Some(own) = settings.own_code() else { continue };
        let texts = own.params.iter().filter(|(_, value)| value.is_string());
        let values = texts.map(|(name, value)| (name.clone(), as_text(value))).collect();
        for template in own.steps().chain(settings.command().map(|arm| &arm.command)) {
            if own.params.values().any(serde_json::Value::is_string) && template.len() <= MAX_FILLED_BYTES {
                commands.insert(fill(template, &values));
            }
        }
    }
    commands
}

impl super::Lab {
    /// Source files that a command names without running them, which a rerun might miss.
    pub fn named_but_not_kept(&self) -> BTreeSet<String> {
        let commands = self.plan.experiment.commands();
        let names: BTreeSet<&str> = commands.iter().flat_map(|command| possible_names(command)).collect();
        let is_left = |name: &&str| {
            let path = Path::new(name);
            is_inside(path) && !self.files.contains_key(&kept_name(path)) && scripts::is_source(&self.dir.join(path))
        };
        names.into_iter().filter(is_left).map(|name| kept_name(Path::new(name))).collect()
    }
}

impl Gatherer<'_> {
    /// Returns the name that the file is kept under.
    fn keep(&mut self, path: &Path, at: At) -> Checked<String> {
        let name = kept_name(path);
        let source = self.dir.join(path).canonicalize().unwrap_or_else(|_| path.to_owned());
        if *self.sources.entry(name.clone()).or_insert(source.clone()) != source {
            return at.refuse(
                format!("{} and another file would both be kept as {name}", path.display()),
                "rename one of them, or move it into the lab's folder",
            );
        }
        if !self.files.contains_key(&name) {
            let bytes = super::read_at_most(&self.dir.join(path), self.room).map_err(|error| {
                at.problem(
                    format!("cannot keep {} with the evidence: {error}", path.display()),
                    format!("paths are relative to the lab file, and all its files may take {}", Bytes(MAX_TOTAL)),
                )
            })?;
            self.room -= bytes.len() as u64;
            self.files.insert(name.clone(), bytes);
        }
        Ok(name)
    }

    fn include(&mut self, pattern: &str, at: At) -> Checked<()> {
        let literal = self.dir.join(pattern);
        let full_pattern = Path::new(&glob::Pattern::escape(&self.dir.to_string_lossy())).join(pattern);
        let matches: Vec<PathBuf> = if literal.exists() {
            vec![literal]
        } else {
            glob::glob(&full_pattern.to_string_lossy()).into_iter().flatten().flatten().collect()
        };
        if matches.is_empty() {
            return at.refuse(format!("there is no file `{pattern}` to include"), "paths are relative to the lab file");
        }
        for root in matches {
            let visible = |entry: &walkdir::DirEntry| {
                entry.depth() == 0
                    || !entry.file_name().as_encoded_bytes().starts_with(b".") && entry.file_name() != "__pycache__"
            };
            for entry in walkdir::WalkDir::new(root)
                .into_iter()
                .filter_entry(visible)
                .flatten()
                .filter(|entry| entry.path().is_file())
            {
                self.keep(entry.path().strip_prefix(self.dir).unwrap_or(entry.path()), at)?;
            }
        }
        Ok(())
    }

    /// Keeps the file of a function, and those that it draws in. Returns all their source.
    fn keep_source(&mut self, script: &Path, at: At) -> Checked<String> {
        self.keep_program(script, at, false)
    }

    fn keep_program(&mut self, script: &Path, at: At, is_main: bool) -> Checked<String> {
        let (mut all, mut waiting, mut seen) = (String::new(), vec![script.to_owned()], vec![script.to_owned()]);
        while let Some(path) = waiting.pop() {
            let name = self.keep(&path, at)?;
            let source = String::from_utf8_lossy(&self.files[&name]).into_owned();
            let role = match (path == script, is_main) {
                (true, true) => Role::Main,
                (true, false) => Role::Entry(&self.called),
                (false, _) => Role::Module,
            };
            for drawn in imports::candidates(&path, &source, script, role) {
                let drawn = without_detours(&drawn);
                let is_near = is_inside(&drawn)
                    || script.parent().is_some_and(|folder| !is_inside(script) && drawn.starts_with(folder));
                if is_near && self.dir.join(&drawn).is_file() && !seen.contains(&drawn) {
                    seen.push(drawn.clone());
                    waiting.push(drawn);
                }
            }
            all += &source;
        }
        Ok(all)
    }
}

/// `a/../b` as `b`.
fn without_detours(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part == Component::ParentDir && plain.file_name().is_some() {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

/// A file from beyond the lab's folder is kept in `outside/`. The folders of an absolute path may be private, and go.
pub fn kept_name(path: &Path) -> String {
    let plain: PathBuf = path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
    let plain = if path.is_absolute() { path.file_name().unwrap_or_default().into() } else { plain };
    let name = if is_inside(path) { plain } else { Path::new("outside").join(plain) };
    name.to_string_lossy().into_owned()
}

pub fn is_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}
