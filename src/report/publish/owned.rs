//! Remembers which files each post wrote, and for which lab, so that publishing again touches those and no others.

use super::Edition;
use crate::record::{Folder, Record};
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Site generators skip a name that starts with a dot.
const LEDGER_FILE: &str = ".labrun-published.json";

/// By format and slug.
type Ledger = BTreeMap<String, Entry>;
/// The hash of each file.
type Hashes = BTreeMap<String, String>;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Entry {
    /// labrun 0.1 did not note it.
    #[serde(rename = "/lab", default, skip_serializing_if = "Option::is_none")]
    owner: Option<Owner>,
    /// Files that were being put in place when publishing was killed. No path starts with a slash.
    #[serde(rename = "/unfinished", default, skip_serializing_if = "BTreeMap::is_empty")]
    unfinished: Hashes,
    #[serde(flatten)]
    files: Hashes,
}

/// Enough of a lab to know it again after an edit, and to tell it from another of the same name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Owner {
    name: String,
    title: Option<String>,
    arms: BTreeSet<String>,
}

impl Owner {
    pub fn of(name: &str, record: &Record) -> Owner {
        let arms = record.header.plan.experiment.cases().map(|case| case.arm.clone()).collect();
        Owner { name: name.to_owned(), title: record.words().title.clone(), arms }
    }

    /// An author may change the title or the arms. Where both differ, it is another lab.
    fn is(&self, other: &Owner) -> bool {
        let is_alike = match (&self.title, &other.title) {
            (Some(title), Some(other_title)) => title == other_title || self.arms == other.arms,
            (None, None) => !self.arms.is_disjoint(&other.arms),
            _ => true,
        };
        self.name == other.name && is_alike
    }
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_string()
}

/// Leaves the old post or the new one: every file is written aside before the first takes its place.
pub fn replace(edition: &Edition, post: &str, owner: &Owner, force: bool) -> Result<()> {
    let root = Folder::new(&edition.root);
    let mut ledger: Ledger = match root.has(LEDGER_FILE) {
        true => serde_json::from_slice(&root.read(LEDGER_FILE)?)
            .with_context(|| format!("{} is damaged: remove it", edition.root.join(LEDGER_FILE).display()))?,
        false => Ledger::new(),
    };
    let earlier = ledger.remove(post).unwrap_or_default();
    ensure_same_lab(&root, edition, &earlier, owner)?;
    let hashes: Hashes = edition.files.iter().map(|(name, bytes)| (name.clone(), hash(bytes))).collect();
    let mut changed = to_write(&root, &hashes, &earlier, force)?;
    // The page goes last, so that it never links to a file that is not there yet.
    changed.sort_by_key(|name| **name == edition.page);

    let with = |entry: Entry| -> Result<Vec<u8>> {
        let mut ledger = ledger.clone();
        ledger.insert(post.to_owned(), entry);
        Ok((serde_json::to_string_pretty(&ledger)? + "\n").into_bytes())
    };
    let during = with(Entry { unfinished: hashes.clone(), ..earlier.clone() })?;
    let after = with(Entry { owner: Some(owner.clone()), unfinished: Hashes::new(), files: hashes.clone() })?;
    let files = changed.iter().map(|name| (name.as_str(), edition.files[*name].as_slice()));
    root.write_together([(LEDGER_FILE, &during[..])].into_iter().chain(files).chain([(LEDGER_FILE, &after[..])]))?;

    // A file that the post no longer has goes, unless someone has edited it or another post has it too.
    let is_shared = |name: &String| ledger.values().any(|entry| entry.files.contains_key(name));
    for (name, written) in earlier.files.iter().chain(&earlier.unfinished) {
        let is_untouched = || root.read(name).is_ok_and(|bytes| hash(&bytes) == *written);
        if !hashes.contains_key(name) && !is_shared(name) && is_untouched() {
            root.remove_with_empty_parents(name)?;
        }
    }
    Ok(())
}

/// The slug is free again once the other lab's page has been removed.
fn ensure_same_lab(root: &Folder, edition: &Edition, earlier: &Entry, owner: &Owner) -> Result<()> {
    let other = match &earlier.owner {
        Some(other) if !other.is(owner) => other.title.as_ref().unwrap_or(&other.name),
        Some(_) => return Ok(()),
        None => {
            let labs = || earlier.files.keys().filter(|name| name.contains("/lab/") && name.ends_with(".toml"));
            match labs().next() {
                Some(lab) if !labs().any(|name| edition.files.contains_key(name)) => lab,
                _ => return Ok(()),
            }
        }
    };
    // A Jekyll page's name changes with its date, but not its folder.
    let is_page = |name: &&String| {
        let (name, page) = (Path::new(name), Path::new(&edition.page));
        name.parent() == page.parent() && name.extension() == page.extension()
    };
    if let Some(page) = earlier.files.keys().filter(is_page).find(|name| root.has(name)) {
        bail!(
            "{} is the post of another lab, “{other}”: choose another --slug, or remove that page to replace it",
            root.path().join(page).display()
        );
    }
    Ok(())
}

/// The files that differ from what is there. It refuses if one of them is not labrun's to replace.
fn to_write<'a>(root: &Folder, hashes: &'a Hashes, earlier: &Entry, force: bool) -> Result<Vec<&'a String>> {
    let mut changed = Vec::new();
    for (name, new) in hashes {
        let path = root.inside(name)?;
        if path.exists() {
            let present = hash(&root.read(name)?);
            if present == *new {
                continue;
            }
            let written: Vec<&String> =
                earlier.files.get(name).into_iter().chain(earlier.unfinished.get(name)).collect();
            ensure!(
                !written.is_empty(),
                "{} is in the way, and is no file of this post: move it, or choose another --slug or --to",
                path.display()
            );
            ensure!(
                force || written.contains(&&present),
                "{} was edited after labrun wrote it: put the edit in the lab's notes, or give --force to lose it",
                path.display()
            );
        }
        changed.push(name);
    }
    Ok(changed)
}
