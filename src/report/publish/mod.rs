//! Turns a post into the files that a blog engine takes. A format is one file here, and one line of [`publish`].

mod devto;
mod html;
mod html_table;
mod hugo;
mod hugo_site;
mod jekyll;
mod markdown;
mod owned;
mod png;
mod post;
mod screen;

pub use post::Post;
pub use screen::screen;

use super::templates::Templates;
use super::{links, text};
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use strum::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    /// A page bundle, in a site's content/posts or in any other folder
    Hugo,
    /// A post in a site's _posts, with its files under assets/labrun
    Jekyll,
    /// Markdown for dev.to, with PNG charts
    Devto,
    /// Plain Markdown beside a folder of its files
    Markdown,
    /// One page that needs no other file
    Html,
}

pub struct Target<'a> {
    pub format: Format,
    pub to: &'a Path,
    /// The address at which `to` will be served.
    pub base_url: Option<&'a str>,
    pub templates: Option<&'a Path>,
    /// Replace files that labrun wrote and someone has edited since.
    pub force: bool,
}

/// A post in one format.
struct Edition {
    root: PathBuf,
    /// The file to open, among `files`.
    page: String,
    /// By their paths under `root`.
    files: BTreeMap<String, Vec<u8>>,
}

/// Writes the post, and gives the path of its page. Nothing is written unless all of it may be.
pub fn publish(post: &Post, target: &Target) -> Result<PathBuf> {
    let edition = match target.format {
        Format::Hugo => hugo::edition(post, target.to)?,
        Format::Jekyll => jekyll::edition(post, target.to),
        Format::Devto => devto::edition(post, target)?,
        Format::Markdown => markdown::edition(post, target),
        Format::Html => html::edition(post, target.to, &Templates::new(target.templates)?)?,
    };
    owned::replace(&edition, &format!("{}/{}", target.format, post.slug), &post.owner, target.force)?;
    Ok(edition.root.join(edition.page))
}

/// A post's charts and files on their way to one folder.
#[derive(Default)]
struct Assets {
    /// By their paths in the post: the name under the folder, and the contents.
    placed: BTreeMap<String, (String, Vec<u8>)>,
}

impl Assets {
    /// `rename` gives a file's name in the folder, or leaves it out.
    fn new(post: &Post, rename: impl Fn(&str, &[u8]) -> Option<String>) -> Assets {
        let place = |(path, bytes): (&str, &[u8])| Some((path.to_owned(), (rename(path, bytes)?, bytes.to_vec())));
        Assets { placed: post.assets().filter_map(place).collect() }
    }

    /// Points the links to the post's files at `address` of their new names.
    fn link(&self, post: &Post, markdown: &str, address: impl Fn(&str) -> String) -> String {
        links::retarget(markdown, |target| Some(address(&text::url(&self.placed.get(post.asset(target)?.0)?.0))))
    }

    fn into_edition(self, root: &Path, folder: &str, page: String, text: String) -> Edition {
        let assets = self.placed.into_values().map(|(name, bytes)| (format!("{folder}/{name}"), bytes));
        Edition { root: root.to_owned(), files: assets.chain([(page.clone(), text.into_bytes())]).collect(), page }
    }
}

/// A name under which a site generator copies a file, rather than skipping it as hidden or building it as a page.
fn inert_name(path: &str) -> String {
    let pages =
        ["md", "markdown", "mdown", "mkd", "html", "htm", "adoc", "asciidoc", "ad", "rst", "org", "pandoc", "pdc"];
    let visible =
        |part: &str| if part.starts_with(['.', '_', '#', '~']) { format!("-{part}") } else { part.to_owned() };
    let name = path.split('/').map(visible).collect::<Vec<_>>().join("/");
    let is_page = name.rsplit_once('.').is_some_and(|(_, ending)| pages.contains(&ending.to_lowercase().as_str()));
    if is_page || name.ends_with('~') { name + ".txt" } else { name }
}

/// YAML front matter: the format's `fields`, under the author's. JSON is YAML, and quotes whatever a value holds.
fn front_matter(post: &Post, fields: serde_json::Value) -> String {
    let mut fields = fields.as_object().cloned().unwrap_or_default();
    for (key, value) in &post.front_matter {
        // Hugo takes no notice of case.
        let known = fields.keys().find(|known| known.eq_ignore_ascii_case(key));
        fields.insert(known.unwrap_or(key).clone(), value.clone());
    }
    let line = |(key, value): (&String, &serde_json::Value)| {
        let is_plain =
            key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        let key = if is_plain { key.clone() } else { serde_json::Value::from(key.as_str()).to_string() };
        text::line(&format!("{key}: {value}")) + "\n"
    };
    format!("---\n{}---\n\n", String::from_iter(fields.iter().map(line)))
}

/// Takes up no room, and keeps the characters on either side from being read as one sign.
const WORD_JOINER: char = '\u{2060}';
