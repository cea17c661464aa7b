//! Refuses a cache state that a trial has shown this file system not to have.

use crate::cache::{Glance, WholeRead};
use crate::fault::{Fault, Result};
use crate::run::inputs::Prepared;

/// A smaller file may live in its inode, and be read with no I/O of its own.
const SMALLEST_FILE: u64 = 4096;
/// Another process may read the file between an eviction and a trial.
const TRIES: usize = 3;

fn ensure(fixture: &mut Prepared, what: &str, obstacle: fn(&Glance) -> Option<&'static str>) -> Result<()> {
    let survey = &fixture.survey;
    let largest = survey.files.iter().zip(&survey.sizes).max_by_key(|(_, size)| **size);
    let Some((path, _)) = largest.filter(|(_, size)| **size >= SMALLEST_FILE) else { return Ok(()) };
    for _ in 0..TRIES {
        if fixture.cache.glance.as_ref().is_some_and(|glance| obstacle(glance).is_none()) {
            return Ok(());
        }
        fixture.cache.glance = Some(Glance::take(path)?);
    }
    let file_system = &fixture.facts.storage.file_system;
    match fixture.cache.glance.as_ref().and_then(obstacle) {
        Some(why) => Err(Fault::Unsupported(format!("{what} on {file_system}: {why}"))),
        None => Ok(()),
    }
}

pub fn ensure_warm(fixture: &mut Prepared) -> Result<()> {
    ensure(fixture, "the fixture cannot be kept warm", Glance::obstacle_to_warm)
}

pub fn ensure_cold(fixture: &mut Prepared) -> Result<()> {
    ensure(fixture, "the fixture cannot be shown to be cold", Glance::obstacle_to_cold)
}

pub fn ensure_direct(fixture: &mut Prepared) -> Result<()> {
    ensure(fixture, "direct I/O cannot be shown", Glance::obstacle_to_direct)?;
    if fixture.facts.bytes.0 / fixture.facts.files.max(1) >= SMALLEST_FILE && whole_read(fixture)?.was_buffered {
        let why = "the file system took O_DIRECT and read through the cache, as btrfs does for a compressed file";
        return Err(Fault::Unsupported(format!("direct I/O is not possible here: {why}")));
    }
    Ok(())
}

/// Made once for a fixture. It leaves the fixture evicted.
pub fn whole_read(fixture: &mut Prepared) -> Result<WholeRead> {
    if let Some(known) = fixture.cache.whole_read {
        return Ok(known);
    }
    fixture.cache.forget();
    Ok(*fixture.cache.whole_read.insert(WholeRead::take(&fixture.survey.files)?))
}
