//! A Hugo page bundle: `SLUG/index.md` beside its files.

use super::{Assets, Edition, Post, front_matter, inert_name};
use crate::report::text;
use serde_json::json;
use std::path::Path;

/// Hugo expands shortcodes even in code, and can quote only those that are closed. So the first brace of each
/// comes out of the front matter, through a shortcode that every site has.
const BRACE: &str = r#"{{% param "labrun_brace" %}}"#;

/// `to` is a site, or any folder in its content.
pub fn edition(post: &Post, to: &Path) -> Edition {
    let configured = ["hugo", "config"].iter().any(|name| {
        to.join(name).join("_default").is_dir()
            || ["toml", "yaml", "yml", "json"].iter().any(|ending| to.join(format!("{name}.{ending}")).is_file())
    });
    let is_site = configured || to.join("content").is_dir();
    let folder = if is_site { format!("content/posts/{}", post.slug) } else { post.slug.clone() };
    let assets = Assets::new(post, |path, _| Some(inert_name(path)));
    let linked = assets.link(post, &post.markdown, str::to_owned);
    let body = linked.replace("{{%", &format!("{BRACE}{{%")).replace("{{<", &format!("{BRACE}{{<"));
    // A tag becomes a folder of the site.
    let tags =
        post.tags.iter().filter(|tag| tag.contains(char::is_alphanumeric)).map(|tag| tag.replace(['/', '\\'], "-"));
    let mut fields = json!({
        "title": post.title,
        "date": post.date.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
        "description": post.description,
        "summary": text::markdown(&post.description),
        "tags": Vec::from_iter(tags),
    });
    if body != linked {
        fields["labrun_brace"] = "{".into();
    }
    assets.into_edition(to, &folder, format!("{folder}/index.md"), front_matter(fields) + &body)
}
