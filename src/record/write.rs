//! Creates a run folder and appends to it. All text passes the scrubber here, on its way to the disk.

use super::{
    ENDINGS_FILE, Folder, HEADER_FILE, Header, LAB_DIR, LabFiles, REVISION_DIR, REVISION_FILE, Revision, SAMPLES_FILE,
    Scrubber, Version, slug,
};
use crate::model::{Ending, Measured, Sample};
use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::Value;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

pub struct Recorder {
    folder: Folder,
    samples: File,
    endings: File,
    pub scrubber: Scrubber,
    /// Those imported since it was opened.
    packages: Vec<Version>,
}

impl Recorder {
    /// Makes `evidence/LAB/DATE-HOST` with `extra` files beside the record. It appears whole or not at all, and never replaces another.
    pub fn create(
        evidence: &Path,
        header: &Header,
        lab_files: &LabFiles,
        extra: &LabFiles,
        scrubber: Scrubber,
    ) -> Result<Recorder> {
        let parent = evidence.join(slug(&header.plan.name));
        let cannot = || format!("cannot create a run in {}: choose another place with --evidence", parent.display());
        fs::create_dir_all(&parent).with_context(cannot)?;
        let draft = tempfile::Builder::new().prefix(".labrun-draft-").tempdir_in(&parent).with_context(cannot)?;
        let folder = Folder::new(draft.path());
        for (name, bytes) in lab_files {
            folder.write_durably(&format!("{LAB_DIR}/{name}"), bytes)?;
        }
        for (name, bytes) in extra {
            folder.write(name, bytes)?;
        }
        folder.write(SAMPLES_FILE, b"")?;
        folder.write(ENDINGS_FILE, b"")?;
        write_header(&folder, header, &scrubber)?;
        let name = format!("{}-{}", header.started.strftime("%Y-%m-%dT%H%M%SZ"), slug(&header.host.label));
        let mut path = parent.join(&name);
        // A rename replaces an empty folder at most, and a run is never empty.
        for attempt in 2.. {
            match fs::rename(draft.path(), &path) {
                Err(error) if matches!(error.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::AlreadyExists) => {
                    path = parent.join(format!("{name}-{attempt}"))
                }
                other => {
                    other.with_context(cannot)?;
                    break;
                }
            }
        }
        Recorder::reopen(Folder::new(path), scrubber)
    }

    /// Goes on with a run. A last line that a kill or a full disk cut short is dropped.
    pub fn reopen(folder: Folder, scrubber: Scrubber) -> Result<Recorder> {
        let open = |name| -> Result<File> {
            let mut file = folder.open(name, File::options().append(true).create(true))?;
            let bytes = folder.read(name)?;
            let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1);
            match serde_json::from_slice::<Value>(&bytes[whole..]) {
                Ok(_) => file.write_all(b"\n")?,
                Err(_) => file.set_len(whole as u64)?,
            }
            Ok(file)
        };
        Ok(Recorder {
            samples: open(SAMPLES_FILE)?,
            endings: open(ENDINGS_FILE)?,
            folder,
            scrubber,
            packages: Vec::new(),
        })
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    pub fn update_header(&self, header: &Header) -> Result<()> {
        write_header(&self.folder, header, &self.scrubber)
    }

    /// Adds to the header's versions. The arms of one run may import a package in several versions, but a resumed
    /// run must find those that it began with.
    pub fn add_packages(&mut self, mut imported: Vec<Version>) -> Result<()> {
        imported.retain(|package| !self.packages.contains(package));
        if imported.is_empty() {
            return Ok(());
        }
        let mut header: Value = serde_json::from_slice(&self.folder.read(HEADER_FILE)?)?;
        let mut versions: Vec<Version> = serde_json::from_value(header["versions"].take())?;
        for package in &imported {
            let package: Version = serde_json::from_value(self.scrubber.json(package)?)?;
            let is_from_before =
                |known: &&Version| known.imported && known.command == package.command && !self.packages.contains(known);
            if versions.contains(&package) {
                continue;
            } else if let Some(Version { command, output, .. }) = versions.iter().find(is_from_before) {
                bail!("the package {command} has changed since the run began, from {output} to {}", package.output);
            }
            versions.push(package);
        }
        self.packages.extend(imported);
        header["versions"] = serde_json::to_value(versions)?;
        write_json(&self.folder, HEADER_FILE, &header)
    }

    pub fn append(&mut self, sample: &Sample) -> Result<()> {
        let mut sample = sample.clone();
        let answer = sample.measured.as_mut().and_then(|measured| measured.answer.as_mut());
        for text in sample.reason.iter_mut().chain(&mut sample.stderr).chain(&mut sample.answer).chain(answer) {
            *text = self.scrubber.captured(text);
        }
        if let Some(Measured { metrics, .. }) = &mut sample.measured {
            *metrics = metrics
                .iter()
                .map(|(name, value)| (self.scrubber.without_places(&self.scrubber.inherited.hide(name)), *value))
                .collect();
        }
        append_line(&mut self.samples, &sample)
            .with_context(|| format!("cannot add a sample to {}", self.folder.path().display()))
    }

    /// Syncs here rather than after each sample, where it would disturb the next.
    pub fn end_scenario(&mut self, ending: &Ending) -> Result<()> {
        let written = self.samples.sync_data().and_then(|()| append_line(&mut self.endings, ending));
        written.with_context(|| format!("cannot finish a scenario in {}", self.folder.path().display()))
    }
}

fn append_line(file: &mut File, value: &impl Serialize) -> std::io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    file.write_all(&line)
}

fn write_header(folder: &Folder, header: &Header, scrubber: &Scrubber) -> Result<()> {
    write_json(folder, HEADER_FILE, &scrubber.header(header)?)
}

fn write_json(folder: &Folder, name: &str, scrubbed: &Value) -> Result<()> {
    let mut json = serde_json::to_vec_pretty(scrubbed)?;
    json.push(b'\n');
    folder.write_durably(name, &json)
}

impl Scrubber {
    /// `header` as evidence would store it.
    pub fn header(&self, header: &Header) -> Result<Value> {
        let mut header = header.clone();
        for version in &mut header.versions {
            version.output = self.captured(&version.output);
        }
        self.json(&header)
    }

    /// `value` as evidence would store it.
    pub fn json(&self, value: &impl Serialize) -> Result<Value> {
        fn scrub(value: Value, scrubber: &Scrubber) -> Value {
            match value {
                Value::String(text) if text.contains('/') => scrubber.written(&text).into(),
                Value::Array(items) => items.into_iter().map(|item| scrub(item, scrubber)).collect(),
                Value::Object(fields) => {
                    fields.into_iter().map(|(key, field)| (scrubber.written(&key), scrub(field, scrubber))).collect()
                }
                other => other,
            }
        }
        Ok(scrub(serde_json::to_value(value)?, self))
    }
}

/// Stores edited words and claims, and the files that they came from, beside the original lab.
pub fn revise(folder: &Folder, revision: &Revision, files: &LabFiles) -> Result<()> {
    let earlier = folder.read(REVISION_FILE).ok().and_then(|bytes| serde_json::from_slice::<Revision>(&bytes).ok());
    let json = serde_json::to_string_pretty(&Scrubber::for_this_user().json(revision)?)? + "\n";
    let placed: Vec<(String, &[u8])> =
        files.iter().map(|(name, bytes)| (format!("{REVISION_DIR}/{name}"), bytes.as_slice())).collect();
    let placed = placed.iter().map(|(name, bytes)| (name.as_str(), *bytes));
    folder.write_together(placed.chain([(REVISION_FILE, json.as_bytes())]))?;
    for name in earlier.iter().flat_map(|earlier| &earlier.files).filter(|name| !files.contains_key(*name)) {
        let name = format!("{REVISION_DIR}/{name}");
        if folder.inside(&name).is_ok_and(|path| path.is_file()) {
            folder.remove_with_empty_parents(&name)?;
        }
    }
    Ok(())
}
