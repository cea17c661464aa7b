//! Looks through what is about to be published for what should stay private.

use crate::record::{Finding, HEADER_FILE, LabFiles, Record, SAMPLES_FILE, Scrubber, secrets};
use anyhow::{Result, bail};
use std::path::Path;

const MOST_NAMED: usize = 20;

/// Refuses a home path, or what looks like a secret. `allowed` has the `FILE:LINE` of each that the author vouches for.
pub fn screen(folder: &Path, record: &Record, stored: &LabFiles, allowed: &[String]) -> Result<()> {
    let scrubber = Scrubber::for_this_user();
    let files = record.authors_files();
    for (name, bytes) in &files {
        if let Some(line) = scrubber.home_path_line(&String::from_utf8_lossy(bytes))
            && !allowed.contains(&format!("{name}:{line}"))
        {
            bail!(
                "{}:{line} holds a path in a home directory, which would be published with the post. \
                 Make it relative to the lab, or start it with ~/, and run the lab again",
                folder.join(name).display()
            );
        }
    }
    let mut found = scrubber.inherited.search(&files);
    found.extend(in_overrides(&scrubber, stored, record));
    // The header repeats the lab, whose own lines are the ones to name.
    let repeats_lab = !found.is_empty();
    found.extend(
        in_output(&scrubber, stored, &files)
            .into_iter()
            .filter(|finding| !repeats_lab || finding.place.starts_with(SAMPLES_FILE)),
    );
    found.retain(|finding| !allowed.contains(&finding.place));
    let Some(first) = found.first() else { return Ok(()) };
    let lines = found
        .iter()
        .take(MOST_NAMED)
        .map(|finding| format!("\n  {}: {}", folder.join(&finding.place).display(), finding.what));
    bail!(
        "this looks like a secret, and would be published with the post:{}\n\
         Export it instead, write {{$NAME}} in its place in the lab, and run the lab again: labrun passes \
         the value on, and records only the name. If it is no secret, add --allow {}",
        lines.collect::<String>(),
        shell_words::quote(&first.place)
    )
}

/// `--set` is stored in the header alone.
fn in_overrides(scrubber: &Scrubber, stored: &LabFiles, record: &Record) -> Vec<Finding> {
    let header = String::from_utf8_lossy(stored.get(HEADER_FILE).map_or(&[], Vec::as_slice));
    let examine = |set: &String| {
        let what = secrets::in_line("--set", set).or_else(|| scrubber.inherited.found_in(set))?;
        let stored = serde_json::to_string(set).ok()?;
        let number = header.lines().position(|line| line.contains(&stored)).unwrap_or(0) + 1;
        Some(Finding { place: format!("{HEADER_FILE}:{number}"), what: format!("{what}, given with --set") })
    };
    record.header.overrides.iter().filter_map(examine).collect()
}

/// What the arms printed: the first line of each kind, since every round prints the same.
fn in_output(scrubber: &Scrubber, stored: &LabFiles, authors: &LabFiles) -> Vec<Finding> {
    let mut found: Vec<Finding> = Vec::new();
    for (name, bytes) in stored.iter().filter(|(name, _)| !authors.contains_key(*name)) {
        for (line, number) in String::from_utf8_lossy(bytes).lines().zip(1..) {
            let mut what = secrets::by_shape(line).map(str::to_owned).or_else(|| scrubber.inherited.found_in(line));
            if name == SAMPLES_FILE && what.is_none() && line.contains("\"stderr\":\"") {
                what = line.split("\\n").find_map(|printed| secrets::in_line("stderr.txt", printed));
            }
            if let Some(what) = what.filter(|what| found.iter().all(|earlier| earlier.what != *what)) {
                found.push(Finding { place: format!("{name}:{number}"), what });
            }
        }
    }
    found
}
