//! Remembers which files each post wrote, so that publishing again touches those and no others.

use super::Edition;
use crate::record::Folder;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::path::Path;

/// Site generators skip a name that starts with a dot.
const LEDGER_FILE: &str = ".labrun-published.json";

/// For each post, the hash of each of its files.
type Ledger = BTreeMap<String, BTreeMap<String, String>>;

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_string()
}

pub fn replace(edition: &Edition, post: &str, force: bool) -> Result<()> {
    let root = Folder::new(&edition.root);
    let mut ledger: Ledger = match root.has(LEDGER_FILE) {
        true => serde_json::from_slice(&root.read(LEDGER_FILE)?)
            .with_context(|| format!("{} is damaged: remove it", edition.root.join(LEDGER_FILE).display()))?,
        false => Ledger::new(),
    };
    let earlier = ledger.remove(post).unwrap_or_default();
    let hashes: BTreeMap<String, String> =
        edition.files.iter().map(|(name, bytes)| (name.clone(), hash(bytes))).collect();
    let mut changed = Vec::new();
    for (name, new) in &hashes {
        let present = root.inside(name)?.exists().then(|| root.read(name)).transpose()?.map(|bytes| hash(&bytes));
        if let Some(present) = present.as_ref().filter(|present| *present != new) {
            let path = edition.root.join(name);
            let written = earlier.get(name);
            ensure!(
                written.is_some(),
                "{} is in the way, and is no file of this post: move it, or choose another --slug or --to",
                path.display()
            );
            ensure!(
                force || written == Some(present),
                "{} was edited after labrun wrote it: put the edit in the lab's notes, or give --force to lose it",
                path.display()
            );
        }
        changed.extend((present.as_ref() != Some(new)).then_some(name));
    }
    changed.into_iter().try_for_each(|name| root.write(name, &edition.files[name]))?;
    // A file that the post no longer has goes, unless someone has edited it or another post has it too.
    let is_shared = |name: &String| ledger.values().any(|files| files.contains_key(name));
    for (name, written) in earlier.iter().filter(|(name, _)| !hashes.contains_key(*name) && !is_shared(name)) {
        if root.read(name).is_ok_and(|bytes| hash(&bytes) == *written) {
            root.remove(name)?;
            let parents = Path::new(name).ancestors().skip(1).filter(|parent| parent.parent().is_some());
            let _emptied = parents.into_iter().try_for_each(|parent| std::fs::remove_dir(edition.root.join(parent)));
        }
    }
    ledger.insert(post.to_owned(), hashes);
    root.write(LEDGER_FILE, (serde_json::to_string_pretty(&ledger)? + "\n").as_bytes())
}
