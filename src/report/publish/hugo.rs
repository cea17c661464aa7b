//! A Hugo page bundle: `SLUG/index.md` beside its files.

use super::hugo_site::Site;
use super::{Assets, Edition, Post, front_matter, inert_name};
use crate::report::text;
use anyhow::{Result, bail, ensure};
use serde_json::json;
use std::path::{Component, Path, PathBuf};

const SECTION: &str = "posts";

/// Hugo expands shortcodes even in code, and can quote only those that are closed. So the first brace of each
/// comes out of the front matter, through a shortcode that every site has.
const BRACE: &str = r#"{{% param "labrun_brace" %}}"#;

/// Where a bundle goes.
struct Place {
    /// Under the folder that was named.
    folder: String,
    /// The address that puts the page among its files, where the site would put it beside them.
    url: Option<String>,
}

impl Place {
    fn find(post: &Post, to: &Path) -> Result<Place> {
        let slug = &post.slug;
        if let Some(site) = Site::at(to)? {
            let content = site.content_dirs(&post.language).remove(0);
            let content = content.trim_start_matches("./").trim_end_matches('/');
            ensure!(
                Path::new(content).components().all(|part| matches!(part, Component::Normal(_))),
                "this site keeps its pages outside its own folder, in {content}: give --to a section there"
            );
            let url = site.has_ugly_urls(SECTION).then(|| format!("{SECTION}/{slug}/"));
            return Ok(Place { folder: format!("{content}/{SECTION}/{slug}"), url });
        }
        let to = resolved(to)?;
        let Some(site) = Site::around(&to) else { return Ok(Place { folder: slug.clone(), url: None }) };
        let dirs = site.content_dirs(&post.language);
        let within = |dir: &String| Some(to.strip_prefix(resolved(&site.root.join(dir)).ok()?).ok()?.join(slug));
        let Some(path) = dirs.iter().find_map(within) else {
            bail!(
                "Hugo would not find a post in {}: the site's pages are in {}. Give --to the site, or a section there",
                to.display(),
                site.root.join(&dirs[0]).display()
            );
        };
        let path = path.to_string_lossy();
        let url = site.has_ugly_urls(path.split('/').next().unwrap_or_default()).then(|| format!("{path}/"));
        Ok(Place { folder: slug.clone(), url })
    }
}

/// Absolute, and without `..`. It need not exist yet.
fn resolved(path: &Path) -> Result<PathBuf> {
    let mut plain = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    Ok(plain)
}

/// `to` is a site, or any folder in its content.
pub fn edition(post: &Post, to: &Path) -> Result<Edition> {
    let Place { folder, url } = Place::find(post, to)?;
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
    if let Some(url) = url {
        fields["url"] = url.into();
    }
    Ok(assets.into_edition(to, &folder, format!("{folder}/index.md"), front_matter(post, fields) + &body))
}
