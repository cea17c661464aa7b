//! The files that a source file draws in: by Python's `import`, C's `#include "x"`, or Rust's `mod x;`.

use super::syntax::Syntax;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// How a Python file comes to run.
#[derive(Clone, Copy)]
pub enum Role<'a> {
    Main,
    /// It is imported, and functions of these names are called.
    Entry(&'a HashSet<String>),
    /// It is imported, and any function might be called.
    Module,
}

/// Each place where a file that `text` draws in might be. `script` is the file that the program starts from.
pub fn candidates(file: &Path, text: &str, script: &Path, role: Role) -> Vec<PathBuf> {
    let Some(syntax) = Syntax::of(&file.to_string_lossy(), text) else { return Vec::new() };
    let code = syntax.bare(text.trim_start_matches('\u{feff}'));
    let (beside, root) = (folder(file), folder(script));
    match syntax {
        Syntax::Python => {
            python_modules(&code, role).iter().flat_map(|module| python_files(module, beside, root)).collect()
        }
        Syntax::C => code.lines().filter_map(included).map(|name| beside.join(name)).collect(),
        Syntax::Rust => {
            let owns_its_folder = file == script || file.ends_with("mod.rs");
            let below = if owns_its_folder { beside.to_owned() } else { file.with_extension("") };
            let modules = code.split([';', '{', '}', ']']).filter_map(declared_module);
            let files = modules.flat_map(|name| [below.join(format!("{name}.rs")), below.join(name).join("mod.rs")]);
            let spliced = ["include!(", "#[path"].into_iter().flat_map(|start| code.split(start).skip(1));
            files.chain(spliced.filter_map(quoted).map(|name| beside.join(name))).collect()
        }
        Syntax::Shell => Vec::new(),
    }
}

fn folder(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

/// The first quoted text in `code`.
fn quoted(code: &str) -> Option<&str> {
    code.split(['"', '\'']).nth(1)
}

fn included(line: &str) -> Option<&str> {
    quoted(line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?)
}

fn declared_module(item: &str) -> Option<&str> {
    let mut words = item.split_whitespace().rev();
    let name = words.next()?;
    (words.next()? == "mod").then_some(name)
}

/// The dotted names that are imported. In `from a import b`, `a.b` may be a module too.
fn python_modules(code: &str, role: Role) -> Vec<String> {
    let mut modules = Vec::new();
    let mut skipped_below: Option<usize> = None;
    let mut is_decorated = false;
    for line in logical_lines(code) {
        let statement = line.trim();
        let depth = line.len() - line.trim_start().len();
        if statement.is_empty() || skipped_below.is_some_and(|outer| depth > outer) {
            continue;
        }
        let is_dead =
            never_runs(statement, role) || depth == 0 && !is_decorated && is_never_called(statement, code, role);
        is_decorated = statement.starts_with('@');
        skipped_below = is_dead.then_some(depth);
        if skipped_below.is_none() {
            modules.extend(statement.split([';', ':']).flat_map(imported_by));
        }
    }
    modules
}

/// Joins the lines that a bracket or a backslash continues.
fn logical_lines(code: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for line in code.lines() {
        let is_open = |last: &&mut String| {
            last.ends_with('\\') || last.trim_start().starts_with("from ") && last.contains('(') && !last.contains(')')
        };
        match lines.last_mut().filter(is_open) {
            Some(last) => *last = format!("{} {line}", last.trim_end_matches('\\')),
            None => lines.push(line.to_owned()),
        }
    }
    lines
}

/// It defines a function that neither the lab nor the rest of the file names.
fn is_never_called(statement: &str, code: &str, role: Role) -> bool {
    let Role::Entry(called) = role else { return false };
    let Some((name, _)) = statement.strip_prefix("def ").and_then(|rest| rest.split_once('(')) else { return false };
    name != "setup" && !called.contains(name) && code.matches(name).count() == 1 && !code.contains("globals()")
}

fn never_runs(statement: &str, role: Role) -> bool {
    let Some((condition, _)) = statement.strip_prefix("if ").and_then(|rest| rest.split_once(':')) else {
        return false;
    };
    let condition = condition.replace([' ', '"', '\''], "");
    ["False", "0", "TYPE_CHECKING", "typing.TYPE_CHECKING"].contains(&condition.as_str())
        || condition == "__name__==__main__" && !matches!(role, Role::Main)
}

fn imported_by(statement: &str) -> Vec<String> {
    let names = |list: &str| -> Vec<String> {
        let items = list.split(',').map(|item| item.trim_matches([' ', '(', ')']));
        items.filter_map(|item| item.split_whitespace().next()).map(str::to_owned).collect()
    };
    let statement = statement.trim();
    if let Some(list) = statement.strip_prefix("import ") {
        return names(list);
    }
    if let Some((module, list)) = statement.strip_prefix("from ").and_then(|rest| rest.split_once(" import")) {
        let module = module.trim();
        let joint = if module.ends_with('.') { "" } else { "." };
        let members = names(list).into_iter().map(|name| format!("{module}{joint}{name}"));
        return members.chain([module.to_owned()]).collect();
    }
    let calls = ["import_module(", "__import__("].into_iter().flat_map(|call| statement.split(call).skip(1));
    calls.filter(|arguments| arguments.starts_with(['"', '\''])).filter_map(quoted).map(str::to_owned).collect()
}

/// Importing `a.b` runs `a/__init__.py`, and then `a/b.py` or `a/b/__init__.py`.
pub fn python_files(module: &str, beside: &Path, root: &Path) -> Vec<PathBuf> {
    let name = module.trim_start_matches('.');
    let mut place = match module.len() - name.len() {
        0 => root.to_owned(),
        dots => beside.ancestors().nth(dots - 1).unwrap_or(root).to_owned(),
    };
    let mut files = Vec::new();
    for part in name.split('.').take_while(|part| !part.is_empty() && !part.contains('/')) {
        place.push(part);
        files.extend([place.with_extension("py"), place.join("__init__.py")]);
    }
    files
}
