//! One HTML page, `SLUG.html`, that holds its charts and data and fetches nothing.

use super::html_table::with_labelled_cells;
use super::{Edition, Post, links};
use crate::report::templates::{Templates, explain};
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use minijinja::{HtmlEscape, Value, context};
use pulldown_cmark::{Event, Tag, TagEnd};
use std::path::Path;

/// A larger file would make the page slow to open, so the page only names it.
const MOST_EMBEDDED_BYTES: usize = 4 << 20;

pub fn edition(post: &Post, to: &Path, templates: &Templates) -> Result<Edition> {
    let values = context! {
        title => &post.title,
        description => &post.description,
        language => &post.language,
        date => post.date.strftime("%Y-%m-%d").to_string(),
        tags => post.tags.clone(),
        body => Value::from_safe_string(body(post)),
    };
    let mut engine = templates.engine();
    // Printing the body costs fuel by its length, which is no sign of a runaway template.
    let length = values.get_attr("body").ok().and_then(|body| body.as_str().map(str::len)).unwrap_or(0);
    engine.set_fuel(engine.fuel().map(|fuel| fuel + length as u64 / 16));
    let html = engine.get_template("page.html").and_then(|template| template.render(values)).map_err(explain)?;
    let page = format!("{}.html", post.slug);
    Ok(Edition { root: to.to_owned(), files: [(page.clone(), html.into_bytes())].into(), page })
}

/// A run may come from a stranger, so HTML in its notes is shown as text, and a picture from elsewhere as a link.
fn body(post: &Post) -> String {
    let raw = |html: &str| Event::InlineHtml(html.to_owned().into());
    let mut closers: Vec<Event> = Vec::new();
    let mut in_comment = false;
    let events = links::events(&post.markdown).map(|(event, _)| match event {
        Event::Html(html) | Event::InlineHtml(html) if in_comment || html.trim_start().starts_with("<!--") => {
            in_comment = !html.contains("-->");
            raw("")
        }
        Event::Html(html) | Event::InlineHtml(html) => Event::Text(html),
        Event::Start(Tag::Image { link_type, dest_url, title, id }) => match picture(post, &dest_url) {
            Some(data) => {
                closers.push(Event::End(TagEnd::Image));
                Event::Start(Tag::Image { link_type, dest_url: data.into(), title, id })
            }
            None => {
                closers.push(raw("</a>"));
                raw(&anchor(post, &dest_url))
            }
        },
        Event::Start(Tag::Link { dest_url, .. }) => {
            closers.push(raw("</a>"));
            raw(&anchor(post, &dest_url))
        }
        Event::End(TagEnd::Image | TagEnd::Link) => closers.pop().unwrap_or_else(|| raw("")),
        other => other,
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, with_labelled_cells(events).into_iter());
    html
}

fn data(kind: &str, bytes: &[u8]) -> String {
    format!("data:{kind};base64,{}", BASE64_STANDARD.encode(bytes))
}

fn picture(post: &Post, target: &str) -> Option<String> {
    let (path, bytes) = post.asset(target)?;
    let kind = match path.rsplit_once('.')?.1.to_lowercase().as_str() {
        "svg" => "svg+xml".to_owned(),
        "jpg" | "jpeg" => "jpeg".to_owned(),
        ending @ ("png" | "gif" | "webp") => ending.to_owned(),
        _ => return None,
    };
    Some(data(&format!("image/{kind}"), bytes))
}

/// The opening tag of a link. It has no target where it would lead nowhere, or run something.
fn anchor(post: &Post, target: &str) -> String {
    match post.asset(target) {
        Some((path, bytes)) if bytes.len() <= MOST_EMBEDDED_BYTES => {
            let name = HtmlEscape(path.rsplit('/').next().unwrap_or(path));
            format!("<a download=\"{name}\" href=\"{}\">", data("application/octet-stream", bytes))
        }
        _ if ["https://", "http://", "mailto:", "#"].iter().any(|start| target.starts_with(start)) => {
            format!("<a href=\"{}\">", HtmlEscape(target))
        }
        _ => "<a>".to_owned(),
    }
}
