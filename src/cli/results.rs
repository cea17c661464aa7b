//! Writes a run's derived files and the index, and prints its summary.

use super::exit::{Exit, Outcome};
use super::flags::OutputFlags;
use super::print;
use crate::record::{Folder, Record, list_labs};
use crate::{analysis, report};
use std::path::{Path, PathBuf};

/// How much is said of a run.
#[derive(Clone, Copy)]
pub enum Detail<'a> {
    Full,
    /// Its name and its report's place: a comparison will say the rest.
    OneLine(&'a str),
}

pub fn show(folder: &Folder, detail: Detail, output: &OutputFlags) -> Outcome {
    show_loaded(folder, Record::load(folder)?, detail, output)
}

pub fn show_loaded(folder: &Folder, record: Record, detail: Detail, output: &OutputFlags) -> Outcome {
    let evidence = evidence_of(folder, &record);
    let (summary, labs) = rayon::join(|| analysis::summarize(&record), || evidence.as_deref().map(list_labs));
    let written = report::write(folder, &record, &summary, output.templates.as_deref())
        .and_then(|()| evidence.zip(labs).map_or(Ok(()), |(evidence, labs)| report::write_index(&evidence, &labs?)));
    let mut last_line = format!("→ {}", folder.path().join("report.md").display());
    match detail {
        Detail::Full if output.json => print::out(report::summary_json(&summary))?,
        Detail::Full => print::out(report::terminal(&record, &summary, console::colors_enabled()))?,
        Detail::OneLine(name) => {
            let remark = match () {
                () if !summary.complete => " (unfinished)",
                () if summary.has_failures() => " (with failures)",
                () if output.require_claims && !summary.claims_hold() => " (a claim does not hold)",
                () => "",
            };
            last_line = format!("{name}{remark} {last_line}");
        }
    }
    if let Some(file) = &output.summary {
        print::to_file(file, &report::brief(&record, &summary, output.templates.as_deref())?)?;
    }
    written?;
    if output.json {
        print::note(last_line);
    } else {
        print::out(print::tame(last_line) + "\n")?;
    }
    if output.require_claims && !summary.complete {
        print::note("an unfinished run cannot pass --require-claims");
        return Ok(Exit::Failed);
    }
    Ok(match () {
        () if summary.has_failures() => Exit::Failed,
        () if output.require_claims && !summary.claims_hold() => Exit::ClaimUnmet,
        () => Exit::Done,
    })
}

pub fn write_index(evidence: &Path) -> anyhow::Result<()> {
    report::write_index(evidence, &list_labs(evidence)?)
}

/// The evidence folder that a run lies in, unless it has been copied somewhere else.
pub fn evidence_of(folder: &Folder, record: &Record) -> Option<PathBuf> {
    let run = folder.path().canonicalize().ok()?;
    let lab_folder = run.parent().filter(|parent| parent.ends_with(crate::record::slug(&record.header.plan.name)))?;
    lab_folder.parent().map(Path::to_owned)
}
