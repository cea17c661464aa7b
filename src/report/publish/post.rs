//! What is published, in no format yet.

use super::owned::Owner;
use crate::analysis::summarize;
use crate::record::{HEADER_FILE, LabFiles, Record, slug};
use crate::report::compare::{self, COMPARISON_FILE, Scene};
use crate::report::language::Language;
use crate::report::templates::Templates;
use crate::report::{Rendered, SUMMARY_FILE, render, summary_json, text};
use anyhow::Result;
use minijinja::{Value, context};
use std::collections::{BTreeMap, BTreeSet};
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
    /// The author's own fields.
    pub front_matter: serde_json::Map<String, serde_json::Value>,
    /// Without the title. It links to charts and files by their paths below, as [`text::url`] spells them.
    pub markdown: String,
    /// SVG, by relative path.
    pub charts: BTreeMap<String, String>,
    pub files: BTreeMap<String, Vec<u8>>,
    /// The names of the author's own files among those, or in the archive.
    pub authors_files: BTreeSet<String>,
    pub(super) owner: Owner,
}

impl Post {
    /// `name` as a slug that every engine accepts.
    pub fn slug_of(name: &str) -> String {
        slug(name.to_lowercase().trim_start_matches(|c: char| !c.is_alphanumeric()))
    }

    /// The report of a run, rendered afresh, with the `files` that its record came from.
    pub fn of_run(record: &Record, mut files: LabFiles, templates: Option<&Path>) -> Result<Post> {
        let summary = summarize(record);
        let report = render(record, &summary, templates)?;
        files.insert(SUMMARY_FILE.to_owned(), summary_json(&summary).into_bytes());
        let language = Language::load(&record.words().language, &Templates::new(templates)?)?;
        let post = Post::new(&record.header.plan.name, record.header.started, report, record, &language, files);
        post.with_archive(&language, HEADER_FILE, LabFiles::new())
    }

    /// A comparison, rendered afresh. Only the archive holds the `copies` of its runs.
    pub fn of_comparison(scene: &Scene, copies: LabFiles, templates: &Templates) -> Result<Post> {
        let report = compare::render(scene, templates)?;
        let files = LabFiles::from([(COMPARISON_FILE.to_owned(), compare::json(scene).into_bytes())]);
        let mut post = Post::new(&scene.name(), scene.date(), report, &scene.runs[0].record, &scene.language, files);
        // Those are the first run's own, and might give the comparison its address.
        post.front_matter.retain(|key, _| !["url", "slug", "permalink", "aliases", "title"].contains(&key.as_str()));
        post.authors_files.extend(scene.runs.iter().flat_map(|run| run.record.authors_files().into_keys()));
        post.with_archive(&scene.language, COMPARISON_FILE, copies)
    }

    fn new(
        name: &str,
        date: jiff::Timestamp,
        report: Rendered,
        record: &Record,
        language: &Language,
        files: LabFiles,
    ) -> Post {
        Post {
            slug: Post::slug_of(name),
            title: report.title,
            description: report.answer,
            date,
            tags: record.words().tags.iter().map(|tag| text::line(tag)).collect(),
            language: language.code.clone(),
            front_matter: record.words().front_matter.clone(),
            markdown: report.body,
            charts: report.charts,
            files,
            authors_files: record.authors_files().into_keys().collect(),
            owner: Owner::of(name, record),
        }
    }

    /// Adds an archive of the post's files and `more`, and a last line that links to it and to `header`.
    fn with_archive(mut self, language: &Language, header: &str, mut more: LabFiles) -> Result<Post> {
        let link = |path: &str| Value::from_safe_string(format!("[{}]({})", text::markdown(path), text::url(path)));
        let archive = format!("{}.tar", self.slug);
        let footer =
            language.markdown().say("download", context! { archive => link(&archive), header => link(header) });
        language.check()?;
        more.extend(self.files.clone());
        self.files.insert(archive, tar(&self.slug, &more, self.date)?);
        self.markdown += &format!("\n{footer}\n");
        Ok(self)
    }

    /// The chart or file that a link leads to.
    pub(super) fn asset(&self, target: &str) -> Option<(&str, &[u8])> {
        self.assets().find(|(path, _)| super::links::leads_to(target, path))
    }

    /// Every chart and file.
    pub(super) fn assets(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let charts = self.charts.iter().map(|(path, svg)| (path.as_str(), svg.as_bytes()));
        charts.chain(self.files.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice())))
    }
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
