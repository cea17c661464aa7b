//! A Jekyll post: `_posts/DATE-SLUG.md`, with its files under `assets/labrun/SLUG`.

use super::{Assets, Edition, Post, WORD_JOINER, front_matter, inert_name};
use crate::report::text;
use serde_json::json;
use std::path::Path;

/// `to` is a site, or its `_posts`.
pub fn edition(post: &Post, to: &Path) -> Edition {
    let site = to.parent().filter(|_| to.ends_with("_posts")).unwrap_or(to);
    let folder = format!("assets/labrun/{}", post.slug);
    // Jekyll runs Liquid in any file that opens with front matter. The archive has such a file as it is.
    let assets = Assets::new(post, |path, bytes| (!bytes.starts_with(b"---")).then(|| inert_name(path)));
    let address = |name: &str| format!(r#"{{{{ "/{}/{name}" | relative_url }}}}"#, text::url(&folder));
    let body = assets.link(post, &without_liquid(&post.markdown), address);
    let fields = json!({
        "layout": "post",
        "title": tagless(&post.title),
        "date": post.date.strftime("%Y-%m-%d %H:%M:%S +0000").to_string(),
        "description": tagless(&post.description),
        "tags": Vec::from_iter(post.tags.iter().map(|tag| tagless(tag))),
        "lang": post.language,
    });
    let page = format!("_posts/{}-{}.md", post.date.strftime("%Y-%m-%d"), post.slug);
    assets.into_edition(site, &folder, page, front_matter(post, fields) + &body)
}

/// Liquid runs in code too, and `raw` ends at the first `endraw` there. So each opening brace is printed by Liquid.
fn without_liquid(markdown: &str) -> String {
    let mut pieces = markdown.split_inclusive('{').peekable();
    let mut result = String::new();
    while let Some(piece) = pieces.next() {
        result += piece;
        if pieces.peek().is_some_and(|next| next.starts_with(['{', '%'])) {
            result += r#"{ "{" }}"#;
        }
    }
    result
}

/// Some themes escape a title and some do not. This reads the same in both, and opens no tag in either.
fn tagless(text: &str) -> String {
    text.replace('<', &format!("<{WORD_JOINER}"))
}
