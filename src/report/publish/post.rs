//! What is published, in no format yet.

use crate::analysis::summarize;
use crate::record::{
    ENDINGS_FILE, Folder, HEADER_FILE, LAB_DIR, REVISION_DIR, REVISION_FILE, Record, SAMPLES_FILE, Scrubber, slug,
};
use crate::report::language::Language;
use crate::report::templates::Templates;
use crate::report::{SUMMARY_FILE, render, summary_json, text};
use anyhow::{Result, bail};
use minijinja::{Value, context};
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Clone, Debug)]
pub struct Post {
    /// Names its files. Publishing the same slug again replaces the post.
    pub slug: String,
    /// One line of plain text, as are the description and each tag.
    pub title: String,
    pub description: String,
    pub date: jiff::Timestamp,
    pub tags: Vec<String>,
    pub language: String,
    /// Without the title. It links to charts and files by their paths below, as [`text::url`] spells them.
    pub markdown: String,
    /// SVG, by relative path.
    pub charts: BTreeMap<String, String>,
    pub files: BTreeMap<String, Vec<u8>>,
}

impl Post {
    /// `name` as a slug that every engine accepts.
    pub fn slug_of(name: &str) -> String {
        slug(name.to_lowercase().trim_start_matches(|c: char| !c.is_alphanumeric()))
    }

    /// The report of a run, rendered afresh, with the record that it came from. Nothing else in the folder is taken.
    pub fn of_run(folder: &Folder, templates: Option<&Path>) -> Result<Post> {
        let record = Record::load(folder)?;
        let mut files = authors_files(&record);
        refuse_home_paths(folder, &files)?;
        let summary = summarize(&record);
        let report = render(&record, &summary, templates)?;
        let stored = [HEADER_FILE, SAMPLES_FILE, ENDINGS_FILE, REVISION_FILE];
        files.extend(stored.into_iter().filter_map(|name| Some((name.to_owned(), folder.read(name).ok()?))));
        files.insert(SUMMARY_FILE.to_owned(), summary_json(&summary).into_bytes());

        let (header, slug) = (&record.header, Post::slug_of(&record.header.plan.name));
        let language = Language::load(&record.words().language, &Templates::new(templates)?)?.markdown();
        let link = |path: &str| Value::from_safe_string(format!("[{}]({})", text::markdown(path), text::url(path)));
        let archive = format!("{slug}.tar");
        let footer = language.say("download", context! { archive => link(&archive), header => link(HEADER_FILE) });
        language.check()?;
        files.insert(archive, tar(&slug, &files, header.started)?);
        Ok(Post {
            slug,
            title: report.title,
            description: report.answer,
            date: header.started,
            tags: record.words().tags.iter().map(|tag| text::line(tag)).collect(),
            language: language.code,
            markdown: format!("{}\n{footer}\n", report.body),
            charts: report.charts,
            files,
        })
    }

    /// Every chart and file.
    pub(super) fn assets(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let charts = self.charts.iter().map(|(path, svg)| (path.as_str(), svg.as_bytes()));
        charts.chain(self.files.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice())))
    }
}

/// The files that are stored as their author wrote them, so that no scrubber has seen them.
fn authors_files(record: &Record) -> BTreeMap<String, Vec<u8>> {
    let revised = record.revision.iter().map(|(_, files)| (REVISION_DIR, files));
    let folders = [(LAB_DIR, &record.lab_files)].into_iter().chain(revised);
    folders
        .flat_map(|(dir, files)| files.iter().map(move |(name, bytes)| (format!("{dir}/{name}"), bytes.clone())))
        .collect()
}

fn refuse_home_paths(folder: &Folder, files: &BTreeMap<String, Vec<u8>>) -> Result<()> {
    let scrubber = Scrubber::for_this_user();
    for (name, bytes) in files {
        if let Some(line) = scrubber.home_path_line(&String::from_utf8_lossy(bytes)) {
            bail!(
                "{}:{line} holds a path in a home directory, which would be published with the post. \
                 Make it relative to the lab, or start it with ~/, and run the lab again",
                folder.path().join(name).display()
            );
        }
    }
    Ok(())
}

/// The files as they are, under one folder, whatever an engine does to the names of loose ones.
fn tar(folder: &str, files: &BTreeMap<String, Vec<u8>>, date: jiff::Timestamp) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut entry = tar::Header::new_gnu();
        entry.set_size(bytes.len() as u64);
        entry.set_mode(if bytes.starts_with(b"#!") { 0o755 } else { 0o644 });
        entry.set_mtime(date.as_second().try_into().unwrap_or(0));
        archive.append_data(&mut entry, format!("{folder}/{name}"), bytes.as_slice())?;
    }
    Ok(archive.into_inner()?)
}
