//! Markdown for dev.to: `SLUG.md` to paste into its editor, and a folder `SLUG` to host somewhere.

use super::markdown::address;
use super::{Assets, Edition, Post, Target, WORD_JOINER, front_matter, links, png};
use crate::report::text;
use anyhow::Result;
use pulldown_cmark::{Event, Tag};
use serde_json::json;

const MOST_TAGS: usize = 4;
const MOST_TAG_CHARS: usize = 30;
const MOST_TITLE_CHARS: usize = 128;

pub fn edition(post: &Post, target: &Target) -> Result<Edition> {
    let mut assets = Assets::new(post, |path, _| Some(path.to_owned()));
    for (path, picture) in png::render_all(&post.charts)? {
        assets.placed.insert(path.to_owned(), (format!("{}.png", path.trim_end_matches(".svg")), picture));
    }
    let body = assets.link(post, &without_liquid(&unwrapped(&post.markdown)), |name| address(post, target, name));
    let fields = json!({
        "title": text::shorten(&post.title, MOST_TITLE_CHARS),
        "published": false,
        "description": post.description,
        "tags": tags(post).join(", "),
    });
    Ok(assets.into_edition(target.to, &post.slug, format!("{}.md", post.slug), front_matter(post, fields) + &body))
}

/// dev.to takes only letters and digits.
fn tags(post: &Post) -> Vec<String> {
    let mut tags = Vec::new();
    for tag in &post.tags {
        let tag: String = tag.to_lowercase().chars().filter(|c| c.is_alphanumeric()).take(MOST_TAG_CHARS).collect();
        if !tag.is_empty() && !tags.contains(&tag) && tags.len() < MOST_TAGS {
            tags.push(tag);
        }
    }
    tags
}

/// dev.to breaks a line wherever the source does.
fn unwrapped(markdown: &str) -> String {
    let breaks = links::events(markdown).filter(|(event, _)| *event == Event::SoftBreak);
    let edits = breaks.map(|(_, range)| {
        let continued = markdown[range.end..].trim_start_matches([' ', '\t', '>']);
        (range.start..markdown.len() - continued.len(), " ".to_owned())
    });
    links::edited(markdown, edits.collect())
}

/// dev.to runs Liquid on its HTML, where an entity may be a brace again. It spares code, up to an `endraw` in it.
fn without_liquid(markdown: &str) -> String {
    let is_code = |event: &Event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    let code =
        links::events(markdown).filter(|(event, range)| is_code(event) && !markdown[range.clone()].contains("endraw"));
    let mut edits: Vec<_> = code.map(|(_, range)| (range.clone(), markdown[range].to_owned())).collect();
    for brace in ["{", "&#123;"] {
        let ends = markdown.match_indices(brace).map(|(start, _)| start + brace.len());
        let live = ends.filter(|end| ["{", "%", "&#123;"].iter().any(|next| markdown[*end..].starts_with(next)));
        edits.extend(live.map(|end| (end..end, WORD_JOINER.to_string())));
    }
    links::edited(markdown, edits)
}
