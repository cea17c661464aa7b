//! What a Hugo site's configuration says about where a page goes, and what its address will be.

use anyhow::{Context, Result};
use serde_json::Value;
use std::path::{Path, PathBuf};

const NAMES: [&str; 2] = ["hugo", "config"];
const ENDINGS: [&str; 4] = ["toml", "yaml", "yml", "json"];

pub struct Site {
    pub root: PathBuf,
    /// Each value by its dotted key in lower case, in the order of the files. A list's items share its key.
    settings: Vec<(String, String)>,
}

impl Site {
    /// The site whose root is `dir`, if it is one.
    pub fn at(dir: &Path) -> Result<Option<Site>> {
        let mut site = Site { root: dir.to_owned(), settings: Vec::new() };
        let mut is_site = dir.join("content").is_dir();
        // Hugo reads the first of these that exists, and lays the folders over it.
        let main = NAMES.iter().flat_map(|name| ENDINGS.map(|ending| dir.join(format!("{name}.{ending}"))));
        let mut files: Vec<PathBuf> = main.filter(|file| file.is_file()).take(1).collect();
        for environment in ["_default", "production"] {
            let entries = dir.join("config").join(environment).read_dir().into_iter().flatten().flatten();
            files.extend(entries.map(|entry| entry.path()));
        }
        for file in files {
            is_site = true;
            site.read(&file).with_context(|| format!("cannot read the site's configuration, {}", file.display()))?;
        }
        Ok(is_site.then_some(site))
    }

    /// The site that `dir` lies somewhere inside. Its root has Hugo's own folders, since many tools have a `config.toml`.
    pub fn around(dir: &Path) -> Option<Site> {
        let has_folders =
            |root: &&Path| ["layouts", "themes", "archetypes", "content"].iter().any(|name| root.join(name).is_dir());
        let sites = dir.ancestors().skip(1).filter(has_folders).filter_map(|root| Site::at(root).ok().flatten());
        sites.into_iter().find(|site| !site.settings.is_empty())
    }

    fn read(&mut self, file: &Path) -> Result<()> {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let prefix = if NAMES.contains(&stem.as_str()) { "" } else { &stem };
        let text = || std::fs::read_to_string(file).map(|text| text.trim_start_matches('\u{feff}').to_owned());
        match file.extension().and_then(|ending| ending.to_str()) {
            Some("toml") => self.flatten(prefix, serde_json::to_value(text()?.parse::<toml::Table>()?)?),
            Some("json") => self.flatten(prefix, serde_json::from_str(&text()?)?),
            Some("yaml" | "yml") => self.read_yaml(prefix, &text()?),
            _ => {}
        }
        Ok(())
    }

    fn flatten(&mut self, key: &str, value: Value) {
        match value {
            Value::Object(fields) => {
                fields.into_iter().for_each(|(name, value)| self.flatten(&dotted(key, &name), value))
            }
            Value::Array(items) => items.into_iter().for_each(|item| self.flatten(key, item)),
            Value::String(text) => self.settings.push((key.to_owned(), text)),
            other => self.settings.push((key.to_owned(), other.to_string())),
        }
    }

    /// Block style, one `key: value` a line, which is how sites write the few settings that matter here.
    fn read_yaml(&mut self, prefix: &str, text: &str) {
        let mut open: Vec<(usize, String)> = Vec::new();
        for line in text.lines().map(|line| line.split(" #").next().unwrap_or_default()) {
            let entry = line.trim_start_matches([' ', '-']);
            let Some((name, value)) = entry.split_once(':').filter(|_| !entry.starts_with('#')) else { continue };
            let depth = line.len() - entry.len();
            open.retain(|(outer, _)| *outer < depth);
            let key = dotted(open.last().map_or(prefix, |(_, key)| key), name.trim_matches([' ', '"', '\'']));
            self.settings.push((key.clone(), value.trim().trim_matches(['"', '\'']).to_owned()));
            open.push((depth, key));
        }
    }

    fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.settings.iter().filter(move |(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// The folders that Hugo takes pages from, relative to the root. That of `language` comes first.
    pub fn content_dirs(&self, language: &str) -> Vec<String> {
        let default = self.all("defaultcontentlanguage").last().unwrap_or("en");
        let mut dirs: Vec<String> = Vec::new();
        for code in [language, default] {
            dirs.extend(self.all(&format!("languages.{}.contentdir", code.to_lowercase())).map(str::to_owned));
        }
        let mounts = self.all("module.mounts.source").zip(self.all("module.mounts.target"));
        dirs.extend(
            mounts.filter(|(_, target)| target.trim_matches('/') == "content").map(|(source, _)| source.into()),
        );
        if dirs.is_empty() {
            dirs.push(self.all("contentdir").last().unwrap_or("content").to_owned());
        }
        let of_languages = self.settings.iter().filter(|(key, _)| key.ends_with(".contentdir"));
        dirs.extend(of_languages.map(|(_, dir)| dir.clone()));
        dirs
    }

    /// A page of this section is `SLUG.html`, beside the folder of its files and not inside it.
    pub fn has_ugly_urls(&self, section: &str) -> bool {
        let of_section = format!("uglyurls.{}", section.to_lowercase());
        let mut said = self.settings.iter().filter(|(key, _)| key.ends_with("uglyurls") || *key == of_section);
        said.any(|(_, value)| value.to_lowercase().contains("true"))
    }
}

fn dotted(prefix: &str, name: &str) -> String {
    if prefix.is_empty() { name.to_lowercase() } else { format!("{prefix}.{}", name.to_lowercase()) }
}
