//! `labrun new`.

use super::exit::{Exit, OrUsage, Outcome};
use super::print;
use crate::lab::{self, shipped};
use crate::record::Folder;
use anyhow::{Context, anyhow};
use std::path::{Path, PathBuf};

/// Write a lab that runs at once
#[derive(clap::Args)]
#[command(after_help = format!("Examples:\n  labrun new scan\n  labrun new labs/my-copy --from copy-file-range\n\nShipped labs: {}", shipped::names().join(", ")))]
pub struct Args {
    /// Its name or path; .toml is added
    name: PathBuf,
    /// Start from a shipped lab
    #[arg(long, value_name = "SHIPPED")]
    from: Option<String>,
}

pub fn run(args: Args) -> Outcome {
    let file_name = args.name.file_name().and_then(|name| name.to_str()).context("the lab needs a name").usage()?;
    let name = file_name.strip_suffix(".toml").unwrap_or(file_name);
    let files = match args.from.as_deref().map(|from| from.trim_start_matches("labs/").trim_end_matches(".toml")) {
        Some(from) => shipped::copy(from, name)
            .with_context(|| format!("there is no shipped lab `{from}`: {}", lab::suggest(from, shipped::names())))
            .usage()?,
        None => shipped::starter(name),
    };
    let dir = args.name.parent().unwrap_or(Path::new(""));
    let lab = dir.join(format!("{name}.toml"));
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
