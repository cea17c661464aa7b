//! Reads a fio job file into its jobs, each with the options of the `[global]` sections above it.

use anyhow::{Context, Result, anyhow, bail, ensure};
use std::path::Path;

const DEEPEST_INCLUDE: usize = 8;

/// One `name=value` line, or a bare name.
#[derive(Clone, Debug)]
pub struct Line {
    pub name: String,
    pub value: Option<String>,
    /// `jobs.fio:12`.
    pub place: String,
}

impl Line {
    pub fn refuse(&self, why: impl std::fmt::Display) -> anyhow::Error {
        let value = self.value.as_ref().map_or_default(|value| format!("={value}"));
        anyhow!("{}: `{}{value}`: {why}", self.place, self.name)
    }
}

pub struct Section {
    pub name: String,
    /// In order, so a later line overrides an earlier.
    pub lines: Vec<Line>,
}

pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

struct Reader<'a> {
    variables: Variables<'a>,
    global: Vec<Line>,
    jobs: Vec<Section>,
    /// `None` before the first section.
    is_in_global: Option<bool>,
}

pub fn jobs(path: &Path, variables: Variables) -> Result<Vec<Section>> {
    let mut reader = Reader { variables, global: Vec::new(), jobs: Vec::new(), is_in_global: None };
    reader.read(path, 0)?;
    ensure!(!reader.jobs.is_empty(), "{} has no job: a job is a [section] other than [global]", path.display());
    Ok(reader.jobs)
}

impl Reader<'_> {
    fn read(&mut self, path: &Path, depth: usize) -> Result<()> {
        let bytes = crate::lab::read_at_most(path, crate::lab::keys::MAX_LAB_BYTES)
            .with_context(|| format!("cannot read the fio job file {}", path.display()))?;
        let text = String::from_utf8(bytes)
            .with_context(|| format!("{} is not UTF-8 text: save it as UTF-8", path.display()))?;
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let place = format!("{}:{number}", path.display());
            // fio takes either sign as the start of a comment, wherever it stands.
            let line = line.split([';', '#']).next().unwrap_or_default().trim();
            let line = self.expand(line).with_context(|| place.clone())?;
            if let Some(name) = line.strip_prefix('[') {
                let name =
                    name.strip_suffix(']').with_context(|| format!("{place}: the section's `[` is not closed"))?;
                self.open_section(name.trim());
            } else if let Some(("include", file)) = line.split_once(char::is_whitespace) {
                ensure!(depth < DEEPEST_INCLUDE, "{place}: the files include each other without end");
                self.read(&path.with_file_name(file.trim()), depth + 1)?;
            } else if !line.is_empty() {
                self.add(&line, place)?;
            }
        }
        Ok(())
    }

    fn open_section(&mut self, name: &str) {
        self.is_in_global = Some(name == "global");
        if name != "global" {
            self.jobs.push(Section { name: name.to_owned(), lines: self.global.clone() });
        }
    }

    fn add(&mut self, text: &str, place: String) -> Result<()> {
        let (name, value) = match text.split_once('=') {
            Some((name, value)) => (name, Some(value.trim().to_owned())),
            None => (text, None),
        };
        let line = Line { name: name.trim().to_owned(), value, place };
        match (self.is_in_global, self.jobs.last_mut()) {
            (Some(true), _) => self.global.push(line),
            (Some(false), Some(job)) => job.lines.push(line),
            _ if text.starts_with("--") || text.starts_with("fio ") => bail!(line.refuse(
                "this is a command line. Start the file with `[job]`, and give each option a line, without its dashes"
            )),
            _ => bail!(line.refuse("it stands above the first [section]")),
        }
        Ok(())
    }

    /// fio reads an unset variable as nothing, which then means the option's default. Here it is an error.
    fn expand(&self, mut rest: &str) -> Result<String> {
        let mut expanded = String::new();
        while let Some((before, after)) = rest.split_once("${") {
            let (name, after) = after.split_once('}').context("a `${` is not closed")?;
            let value = (self.variables)(name)
                .with_context(|| format!("the variable {name} is not set: give it as in `{name}=... labrun new`"))?;
            expanded += before;
            expanded += &value;
            rest = after;
        }
        Ok(expanded + rest)
    }
}
