//! From a summary to what people read: the report, its charts, the index, the terminal's summary, and blog posts.
//!
//! Words live in `templates/`. The same record always gives the same bytes.

pub mod chart;
pub mod compare;
pub mod figures;
pub mod language;
pub mod publish;
pub mod table;
pub mod templates;
pub mod text;
pub mod view;

mod answer;
mod doubts;
mod evidence;
mod fields;
mod findings;
mod gauge;
mod index;
mod limits;
mod links;
mod machine;
mod notes;
mod page;
mod screen;
mod source;
mod story;
mod terminal;
mod why;
mod wording;
mod workload;

pub use index::{evidence_above, write_index};
pub use machine::describe_host;
pub use terminal::terminal;

use crate::analysis::{Summary, summarize};
use crate::model::{Host, Plan, Section};
use crate::record::{FORMAT, Folder, Header, LabFiles, Record};
use anyhow::Result;
use language::Language;
use notes::Writeup;
use page::Prose;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use templates::Templates;
use view::View;

pub const SUMMARY_FILE: &str = "summary.json";
pub const REPORT_FILE: &str = "report.md";
pub const CHARTS_DIR: &str = "charts";

/// A report that is not written anywhere yet.
pub struct Rendered {
    pub title: String,
    /// The answer, as plain text.
    pub answer: String,
    /// Markdown, without the title.
    pub body: String,
    /// SVG, by the paths that the body gives them.
    pub charts: BTreeMap<String, String>,
}

impl Rendered {
    /// Writes `report.md` and its charts, and removes those of its own charts that it no longer shows.
    pub fn write(&self, folder: &Folder) -> Result<()> {
        for (name, svg) in &self.charts {
            folder.write(name, signed(name, svg).as_bytes())?;
        }
        folder.write(REPORT_FILE, format!("# {}\n\n{}", text::markdown(&self.title), self.body).as_bytes())?;
        for entry in folder.inside(CHARTS_DIR)?.read_dir().into_iter().flatten().flatten() {
            let name = format!("{CHARTS_DIR}/{}", entry.file_name().display());
            let is_stale = name.ends_with(".svg") && !self.charts.contains_key(&name);
            if is_stale && folder.read(&name).is_ok_and(|bytes| is_signed(&name, &bytes)) {
                folder.remove(&name)?;
            }
        }
        Ok(())
    }
}

const SIGNATURE: &str = "<!-- labrun ";

/// The last line holds a hash of the name and the picture, so a copy or an edit of the user's does not pass for labrun's.
fn signed(name: &str, svg: &str) -> String {
    let hash = blake3::hash(format!("{name}\0{svg}").as_bytes()).to_hex();
    format!("{svg}{SIGNATURE}{} -->\n", &hash[..16])
}

fn is_signed(name: &str, bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    text.rsplit_once(SIGNATURE).is_some_and(|(svg, _)| signed(name, svg) == text)
}

/// Writes the derived files of a run. Notes that cannot be rendered are an error, but cost only themselves.
pub fn write(folder: &Folder, record: &Record, summary: &Summary, templates: Option<&Path>) -> Result<()> {
    folder.write(SUMMARY_FILE, summary_json(summary).as_bytes())?;
    match render(record, summary, templates) {
        Ok(report) => report.write(folder),
        Err(error) => {
            if let Ok(report) = render_with(record, summary, templates, false) {
                report.write(folder)?;
            }
            Err(error)
        }
    }
}

pub fn render(record: &Record, summary: &Summary, templates: Option<&Path>) -> Result<Rendered> {
    render_with(record, summary, templates, true)
}

fn render_with(record: &Record, summary: &Summary, templates: Option<&Path>, with_prose: bool) -> Result<Rendered> {
    let templates = Templates::new(templates)?;
    let words = record.words();
    let writeup = Writeup::new(View::new(record, summary, Language::load(&words.language, &templates)?));
    let prose = |name: &Option<String>| match name {
        Some(name) if with_prose => render_prose(record, &writeup, &templates, name),
        _ => Ok(String::new()),
    };
    let intro = prose(&words.intro)?;
    let notes = if words.hide.contains(&Section::Notes) { String::new() } else { prose(&words.notes)? };
    let body = page::render(&writeup, &templates, "report.md", &Prose { intro, notes })?;
    let charts = std::mem::take(&mut writeup.placed().charts);
    let answer = story::opening(&writeup.view, &writeup.view.plain).join(" ");
    Ok(Rendered { title: text::line(writeup.view.title()), answer, body, charts })
}

/// The answer, one table and the claims, as Markdown that needs no other file.
pub fn brief(record: &Record, summary: &Summary, templates: Option<&Path>) -> Result<String> {
    let templates = Templates::new(templates)?;
    let writeup = Writeup::new(View::new(record, summary, Language::load(&record.words().language, &templates)?));
    page::render(&writeup, &templates, "summary.md", &Prose::default())
}

/// Prose links to the files beside it, which a run keeps in a folder below its report.
fn render_prose(record: &Record, writeup: &Arc<Writeup>, templates: &Templates, name: &str) -> Result<String> {
    let (dir, files) = record.current_files();
    let source = String::from_utf8_lossy(files.get(name).map_or(&[], Vec::as_slice));
    let beside = Path::new(name).parent().unwrap_or(Path::new(""));
    Ok(links::retarget(&page::prose(writeup, templates, name, &source)?, |target| {
        let is_meant = |name: &&String| {
            Path::new(name).strip_prefix(beside).is_ok_and(|path| links::leads_to(target, &path.to_string_lossy()))
        };
        files.keys().find(is_meant).map(|name| text::url(&format!("{dir}/{name}")))
    }))
}

/// The very bytes of `summary.json`.
pub fn summary_json(summary: &Summary) -> String {
    serde_json::to_string_pretty(summary).expect("a summary has only text for keys") + "\n"
}

/// As [`check_prose`], for notes alone.
pub fn check_notes(plan: &Plan, notes: &str, templates: Option<&Path>) -> Result<()> {
    let mut plan = plan.clone();
    let name = plan.words.notes.get_or_insert("notes.md".into()).clone();
    check_prose(&plan, &[(name, notes.into())].into(), templates)
}

/// Refuses prose that names what the lab does not have, a language without a file, and templates that do not render.
pub fn check_prose(plan: &Plan, files: &LabFiles, templates: Option<&Path>) -> Result<()> {
    let header = Header {
        format: FORMAT,
        labrun: String::new(),
        debug_build: false,
        started: jiff::Timestamp::UNIX_EPOCH,
        lab_file: String::new(),
        lab_files: Vec::new(),
        overrides: Vec::new(),
        only: Vec::new(),
        host: Host::default(),
        fixtures: Vec::new(),
        outputs: BTreeMap::new(),
        versions: Vec::new(),
        programs: Default::default(),
        plan: plan.clone(),
    };
    let (samples, endings, damage) = Default::default();
    let unmeasured = Record { header, samples, endings, lab_files: files.clone(), revision: None, damage };
    render(&unmeasured, &summarize(&unmeasured), templates).map(drop)
}
