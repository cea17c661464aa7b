//! The templates: those in the binary, under any from the user's folder, and the engine that runs them.

use super::text;
use crate::record::Folder;
use anyhow::{Result, ensure};
use include_dir::{Dir, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior};
use std::collections::BTreeSet;
use std::path::Path;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// Bounds the time of a template, and its memory at about 64 bytes for each.
pub const FUEL: u64 = 2_000_000;
const MOST_NESTED: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Templates {
    own: Option<Folder>,
}

impl Templates {
    pub fn new(own: Option<&Path>) -> Result<Self> {
        if let Some(own) = own {
            ensure!(own.is_dir(), "{} is not a folder of templates", own.display());
        }
        Ok(Templates { own: own.map(Folder::new) })
    }

    pub fn built_in(name: &str) -> Option<&'static str> {
        BUILT_IN.get_file(name)?.contents_utf8()
    }

    /// `lang`, and the folder of each topic in it.
    pub fn language_folders() -> impl Iterator<Item = &'static Path> {
        BUILT_IN.get_dir("lang").into_iter().flat_map(|top| [top].into_iter().chain(top.dirs())).map(Dir::path)
    }

    /// The user's file of this name. No name or link leads out of their folder.
    pub fn own(&self, name: &str) -> Result<Option<String>> {
        let Some(folder) = &self.own else { return Ok(None) };
        if !folder.inside(name)?.exists() {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&folder.read(name)?).trim_start_matches('\u{feff}').to_owned()))
    }

    /// The codes of the languages that have a file.
    pub fn languages(&self) -> BTreeSet<String> {
        let built_in = BUILT_IN.get_dir("lang").into_iter().flat_map(Dir::files).map(|file| file.path().to_owned());
        let own = self.own.iter().flat_map(|folder| folder.path().join("lang").read_dir()).flatten().flatten();
        let files = built_in.chain(own.map(|entry| entry.path()));
        files.filter_map(|path| Some(path.file_name()?.to_str()?.strip_suffix(".toml")?.to_owned())).collect()
    }

    /// An engine that finds these templates and no other file.
    pub fn engine(&self) -> Environment<'static> {
        let (mut engine, templates) = (bare_engine(), self.clone());
        engine.set_loader(move |name| match templates.own(name) {
            Ok(own) => Ok(own.or_else(|| Templates::built_in(name).map(String::from))),
            Err(error) => Err(Error::new(ErrorKind::InvalidOperation, format!("{error:#}"))),
        });
        engine
    }
}

pub fn syntax() -> SyntaxConfig {
    SyntaxConfig::builder().keep_trailing_newline(true).build().unwrap_or_default()
}

/// Strict, bounded, and escaping by a template's name: `.html` for HTML, `.txt` for a terminal, else for Markdown.
pub fn bare_engine() -> Environment<'static> {
    let mut engine = Environment::new();
    engine.set_syntax(syntax());
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.set_fuel(Some(FUEL));
    engine.set_recursion_limit(MOST_NESTED);
    engine.set_debug(true);
    engine.set_auto_escape_callback(|name| match name.rsplit('.').next() {
        Some("html" | "css") => AutoEscape::Html,
        Some("txt") => AutoEscape::None,
        _ => AutoEscape::Custom("markdown".into()),
    });
    engine.set_formatter(|out, state, value| {
        let shown = match state.auto_escape() {
            AutoEscape::Html => return minijinja::escape_formatter(out, state, value),
            _ if value.is_safe() || value.is_number() => value.to_string(),
            AutoEscape::None => text::line(&value.to_string()),
            _ => match value.downcast_object_ref::<super::fields::Fields>() {
                Some(fields) => fields.markdown().to_owned(),
                None => text::markdown_in_sentence(&value.to_string()),
            },
        };
        Ok(out.write_str(&shown)?)
    });
    engine
}

/// The innermost cause, with the template, the line's number and the line itself.
pub fn explain(error: Error) -> anyhow::Error {
    let mut cause = &error;
    while let Some(inner) = std::error::Error::source(cause).and_then(|source| source.downcast_ref::<Error>()) {
        cause = inner;
    }
    let what = match (cause.kind(), cause.detail()) {
        (ErrorKind::OutOfFuel, _) => "the template does too much work: look for a runaway loop".to_owned(),
        (ErrorKind::InvalidOperation, Some(detail)) => detail.to_owned(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    };
    match cause.name().zip(cause.line()) {
        Some((name, number)) => located(&what, name, cause.template_source().unwrap_or_default(), number),
        None => anyhow::anyhow!(what),
    }
}

pub fn located(what: &str, name: &str, source: &str, number: usize) -> anyhow::Error {
    let line = source.lines().nth(number.saturating_sub(1)).unwrap_or_default();
    anyhow::anyhow!("{what}\n  --> {name}:{number}\n   | {}", text::shorten(line.trim(), 200))
}
