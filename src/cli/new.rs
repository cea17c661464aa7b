//! `labrun new`.

use super::exit::{Exit, OrUsage, Outcome};
use super::print;
use crate::host;
use crate::lab::{self, Lab, Machine, Overrides, fio, shipped};
use crate::record::{Folder, LabFiles};
use anyhow::{Context, Result, anyhow};
use std::path::{Path, PathBuf};

/// Write a lab that runs at once
#[derive(clap::Args)]
#[command(after_help = format!("Examples:\n  labrun new scan\n  labrun new labs/my-copy --from copy-file-range\n  labrun new disk --from job.fio\n\nShipped labs: {}", shipped::names().join(", ")))]
pub struct Args {
    /// Its name or path; .toml is added
    name: PathBuf,
    /// Start from a shipped lab, or from a fio job file
    #[arg(long, value_name = "SHIPPED|JOB.fio")]
    from: Option<String>,
}

pub fn run(args: Args) -> Outcome {
    let file_name = args.name.file_name().and_then(|name| name.to_str()).context("the lab needs a name").usage()?;
    let name = file_name.trim_suffix(".toml");
    let dir = args.name.parent().unwrap_or(Path::new(""));
    let lab = dir.join(format!("{name}.toml"));
    let files = match &args.from {
        Some(from) if is_job_file(from) => from_fio(Path::new(from), &lab).usage()?,
        Some(from) => from_shipped(from, name).usage()?,
        None => shipped::starter(name),
    };
    // A script that is already there, unchanged, can be shared.
    let clash = files.iter().map(|(file, bytes)| (dir.join(file), bytes)).find(|(path, bytes)| {
        path.symlink_metadata().is_ok() && (*path == lab || std::fs::read(path).ok().as_ref() != Some(bytes))
    });
    if let Some((path, _)) = clash {
        return Err(anyhow!("{} is already there: choose another name, or remove it", path.display())).usage();
    }
    for (file, bytes) in &files {
        Folder::new(Path::new(".").join(dir)).write(file, bytes)?;
        print::out(format_args!("wrote {}\n", print::tame(dir.join(file).display())))?;
    }
    print::note(format_args!("run it with: labrun {}", shell_words::quote(&lab.to_string_lossy())));
    Ok(Exit::Done)
}

fn is_job_file(from: &str) -> bool {
    let is_shipped = shipped::names().contains(&shipped_name(from));
    from.ends_with(".fio") || !is_shipped && !from.ends_with(".toml") && Path::new(from).is_file()
}

fn shipped_name(from: &str) -> &str {
    from.trim_start_matches("labs/").trim_end_matches(".toml")
}

fn from_shipped(from: &str, name: &str) -> Result<LabFiles> {
    let from = shipped_name(from);
    shipped::copy(from, name)
        .with_context(|| format!("there is no shipped lab `{from}`: {}", lab::suggest(from, shipped::names())))
}

fn from_fio(job: &Path, lab: &Path) -> Result<LabFiles> {
    let imported = fio::import(job, &|name| std::env::var(name).ok())?;
    let machine = Machine::from(&host::describe(Path::new("."), None)?);
    Lab::parse(lab, &imported.lab, &Overrides::default(), machine)
        .with_context(|| format!("{} asks for something that a lab cannot do", job.display()))?;
    for difference in &imported.differences {
        print::note(format_args!("Unlike fio: {difference}"));
    }
    let file = lab.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok([(file, imported.lab.into_bytes())].into())
}
