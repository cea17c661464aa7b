//! Plain Markdown: `SLUG.md` beside a folder `SLUG`.

use super::{Assets, Edition, Post, Target, front_matter};
use crate::report::text;

pub fn edition(post: &Post, target: &Target) -> Edition {
    let assets = Assets::new(post, |path, _| Some(path.to_owned()));
    let body = assets.link(post, &post.markdown, |name| address(post, target, name));
    let head = match post.front_matter.is_empty() {
        true => String::new(),
        false => front_matter(post, serde_json::json!({ "title": post.title })),
    };
    let page = format!("{head}# {}\n\n{body}", text::markdown(&post.title));
    assets.into_edition(target.to, &post.slug, format!("{}.md", post.slug), page)
}

/// Where the page finds a file of its folder.
pub fn address(post: &Post, target: &Target, name: &str) -> String {
    let base = target.base_url.map_or_default(|url| format!("{}/", url.trim_end_matches('/')));
    let base = base.replace('(', "%28").replace(')', "%29");
    format!("{base}{}/{name}", text::url(&post.slug))
}
