//! The `--export-*` flags.

use super::hyperfine::{Export, Schema};
use crate::cli::print;
use crate::model::command::Values;
use crate::record::{Folder, Record};
use anyhow::{Context, Result, ensure};
use nix::unistd::dup2_stdout;
use std::collections::BTreeMap;
use std::io::{stderr, stdout};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[group(skip)]
pub struct Exports {
    /// Write a table of the times as Markdown; - is standard output
    #[arg(long, value_name = "FILE")]
    export_markdown: Option<PathBuf>,
    /// Write their statistics as CSV, with hyperfine's columns
    #[arg(long, value_name = "FILE")]
    export_csv: Option<PathBuf>,
    /// Write every sample as JSON, with hyperfine's fields
    #[arg(long, value_name = "FILE")]
    export_json: Option<PathBuf>,
    /// With 1, the CSV and the JSON are just as hyperfine 1.x writes them
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=2))]
    export_schema: u8,
}

fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-")
}

impl Exports {
    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.export_markdown, &self.export_csv, &self.export_json].into_iter().flatten()
    }

    /// Where an export goes to standard output, what `run` prints goes to standard error.
    pub fn keeping_standard_output<T>(&self, run: impl FnOnce() -> T) -> Result<T> {
        if !self.paths().any(|path| is_standard_output(path)) {
            return Ok(run());
        }
        let kept = stdout().as_fd().try_clone_to_owned()?;
        dup2_stdout(stderr())?;
        let result = run();
        dup2_stdout(kept)?;
        Ok(result)
    }

    /// A path that cannot work is better found before the run than after it.
    pub fn vet<'a>(&self, inputs: impl Iterator<Item = &'a String>) -> Result<()> {
        let mut taken: Vec<PathBuf> = inputs.filter_map(|input| Path::new(input).canonicalize().ok()).collect();
        for path in self.paths().filter(|path| !is_standard_output(path)) {
            let whole = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            let shown = path.display();
            ensure!(!whole.is_dir(), "cannot export to {shown}: it is a folder");
            ensure!(whole.parent().is_some_and(Path::is_dir), "cannot export to {shown}: its folder does not exist");
            ensure!(
                whole.starts_with("/dev") || !taken.iter().any(|other| whole.starts_with(other)),
                "cannot export to {shown}: that would write over an input, or over another export"
            );
            print::try_writing(path).with_context(|| format!("cannot export to {shown}"))?;
            taken.push(whole);
        }
        Ok(())
    }

    pub fn write(&self, runs: &[PathBuf], written_in: &BTreeMap<String, Values>) -> Result<()> {
        if self.paths().next().is_none() || runs.is_empty() {
            return Ok(());
        }
        let records: Vec<Record> = runs.iter().map(|run| Record::load(&Folder::new(run))).collect::<Result<_>>()?;
        let export = Export::of(&records, written_in);
        let schema = if self.export_schema == 1 { Schema::One } else { Schema::Two };
        let deliver = |path: &Option<PathBuf>, text: String| match path {
            Some(path) if is_standard_output(path) => print::out(text),
            Some(path) if print::is_job_summary(path) => print::to_file(path, &text),
            Some(path) => std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display())),
            None => Ok(()),
        };
        deliver(&self.export_markdown, export.markdown())?;
        deliver(&self.export_csv, export.csv(schema))?;
        deliver(&self.export_json, export.json(schema))
    }
}
