//! Gathers the files that go into the evidence with a lab: its notes, its arms' source and what it includes.

use super::keys::{Keyed, lab};
use super::problem::{At, Checked};
use super::sweep::{Axis, Choice};
use crate::model::command::{mentions, possible_names};
use crate::model::{EntryPoint, Function, OwnCode, Plan};
use crate::record::LabFiles;
use crate::units::{Bytes, MIB};
use std::collections::HashMap;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

const MAX_TOTAL: u64 = 16 * MIB;
/// A file that a command names is kept when it is source code. Anything else might be data or a secret.
const SOURCE_EXTENSIONS: [&str; 20] = [
    "awk", "bash", "c", "cc", "cpp", "go", "h", "java", "jl", "jq", "js", "lua", "php", "pl", "py", "rb", "rs", "sed",
    "sh", "ts",
];

struct Gatherer<'a> {
    dir: &'a Path,
    files: LabFiles,
    /// Where each came from.
    sources: HashMap<String, PathBuf>,
    room: u64,
}

/// Also rewrites the plan's `notes` to the name that they are kept under.
pub fn gather(dir: &Path, keyed: &Keyed, groups: &[Vec<Axis>], plan: &mut Plan) -> Checked<LabFiles> {
    let mut gatherer = Gatherer { dir, files: LabFiles::new(), sources: HashMap::new(), room: MAX_TOTAL };
    if let Some((notes, entry)) = plan.words.notes.as_mut().zip(keyed.entry(lab::NOTES)) {
        *notes = gatherer.keep(Path::new(notes), entry.node.at)?;
    }
    for item in keyed.entry(lab::INCLUDE).map_or(&[][..], |include| include.node.items()) {
        gatherer.include(item.text("include")?.trim(), item.at)?;
    }
    let choices = || groups.iter().flatten().flatten();
    let mut scripts = String::new();
    for choice in choices().filter(|choice| choice.is(Function::python)) {
        let EntryPoint { source: script, function } = &super::value::typed(&choice.param);
        let source = gatherer.keep_python(Path::new(script), choice.at)?;
        if !has_word(&source, function) && !source.contains("import *") {
            return choice.at.refuse(
                format!("{script} has no function `{function}`"),
                super::problem::suggest(function, defined_names(&source)),
            );
        }
        scripts += &source;
    }
    let commands = plan.experiment.commands();
    if let Some(unused) =
        choices().find(|choice| choice.is(OwnCode::params) && !could_be_used(choice, &scripts, choices()))
    {
        return unused.key_at.refuse(
            format!("nothing uses `{}` here", unused.param.key),
            "no Python function names it: remove it, or add it to the function",
        );
    }
    for word in commands.iter().flat_map(|command| possible_names(command)) {
        if is_inside(Path::new(word)) && is_source(&dir.join(word)) {
            gatherer.keep(Path::new(word), At::default())?;
        }
    }
    Ok(gatherer.files)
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

    /// Keeps a script and the modules beside it that it imports. Returns all their source.
    fn keep_python(&mut self, script: &Path, at: At) -> Checked<String> {
        let (mut all, mut waiting, mut seen) = (String::new(), vec![script.to_owned()], vec![script.to_owned()]);
        while let Some(path) = waiting.pop() {
            let name = self.keep(&path, at)?;
            let source = String::from_utf8_lossy(&self.files[&name]).into_owned();
            let imports = source
                .lines()
                .map(str::trim_start)
                .filter(|line| line.starts_with("import ") || line.starts_with("from "));
            for module in imports.flat_map(words).map(|module| script.with_file_name(format!("{module}.py"))) {
                if self.dir.join(&module).is_file() && !seen.contains(&module) {
                    seen.push(module.clone());
                    waiting.push(module);
                }
            }
            all += &source;
        }
        Ok(all)
    }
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

fn is_source(path: &Path) -> bool {
    let mut start = [0; 2];
    let has_shebang = |start: &mut [u8; 2]| {
        std::fs::File::open(path).and_then(|mut file| file.read_exact(start)).is_ok() && start == b"#!"
    };
    path.is_file()
        && (path.extension().is_some_and(|extension| SOURCE_EXTENSIONS.iter().any(|known| extension == *known))
            || has_shebang(&mut start))
}

fn words(source: &str) -> impl Iterator<Item = &str> {
    source.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn has_word(source: &str, word: &str) -> bool {
    words(source).any(|found| found == word)
}

fn defined_names(source: &str) -> impl Iterator<Item = &str> {
    source.lines().filter_map(|line| words(line.strip_prefix("def ")?).next())
}

/// A first look, which runs nothing. The harness checks each function's real signature.
fn could_be_used<'a>(param: &Choice, scripts: &str, mut all: impl Iterator<Item = &'a Choice>) -> bool {
    let name = &param.param.key;
    scripts.contains("**") || has_word(scripts, name) || all.any(|choice| mentions(&choice.param.written, name))
}
