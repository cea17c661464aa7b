//! Puts a fixture's cache in the state that a case asks for, measures it, and judges whether it held.

use super::inputs::Prepared;
use crate::arm::Unsupported;
use crate::cache::{self, Residency};
use crate::model::{CacheProof, CacheState, Measured, Settings, WarmBy, Work};
use crate::units::{Bytes, MIB, Nanos};
use anyhow::{Result, bail};
use std::io::Read;

const MAP_SLICES: usize = 64;
/// The kernel may take a few pages back at any time, even just after loading.
const WARM_ENOUGH: f64 = 0.999;
/// Metadata and the arm's own code can be read from storage in a sample that is truly warm.
const STRAY_READS: u64 = MIB;
/// Less than this may live in metadata, and be read without any I/O of its own.
const SMALLEST_PROOF: u64 = 64 << 10;

/// What last loaded the fixture. Resident is not enough: each way of loading leaves folios of its own size.
#[derive(Clone, Copy, Default, PartialEq)]
enum Loaded {
    #[default]
    Unknown,
    Recipe {
        warm_by: WarmBy,
        limit: Option<Bytes>,
        as_found: bool,
    },
    PassOf(usize),
}

/// For one scenario.
#[derive(Default)]
pub struct CacheKeeper {
    loaded: Loaded,
    cold_is_proven: bool,
}

impl CacheKeeper {
    /// Something other than a sample has read the fixture.
    pub fn forget(&mut self) {
        self.loaded = Loaded::Unknown;
    }

    /// Whether a steady case must make a pass before its sample. If so the fixture is evicted, so that the pass alone decides the state.
    pub fn needs_pass(&mut self, case: usize, fixture: &Prepared) -> Result<bool> {
        let needs = self.loaded != Loaded::PassOf(case);
        if needs {
            cache::evict(&fixture.survey.files)?;
        }
        Ok(needs)
    }

    /// `load` warms the fixture in a process of its own, and says how long that took.
    pub fn set(
        &mut self,
        fixture: &Prepared,
        settings: &Settings,
        load: impl FnOnce() -> Result<Nanos>,
    ) -> Result<CacheProof> {
        let files = &fixture.survey.files;
        match settings.cache {
            Some(CacheState::Warm) => self.warm(fixture, settings, load),
            Some(CacheState::Cold) => {
                Ok(CacheProof { resident_before: self.chill(fixture)?.fraction(), ..CacheProof::default() })
            }
            Some(CacheState::Steady) | None => {
                Ok(CacheProof { resident_before: cache::residency(files)?.fraction(), ..CacheProof::default() })
            }
        }
    }

    fn warm(
        &mut self,
        fixture: &Prepared,
        settings: &Settings,
        load: impl FnOnce() -> Result<Nanos>,
    ) -> Result<CacheProof> {
        let (files, warm_by, limit) = (&fixture.survey.files, settings.warm_by, settings.memory_limit);
        if let Loaded::Recipe { as_found, .. } = self.loaded
            && self.loaded == (Loaded::Recipe { warm_by, limit, as_found })
        {
            let resident_before = cache::residency(files)?.fraction();
            if resident_before.is_none_or(|fraction| fraction == 1.0) {
                return Ok(CacheProof { resident_before, as_found, ..CacheProof::default() });
            }
        }
        self.forget();
        let stuck = cache::evict(files)?.cause;
        if let Some(cause) = stuck.as_ref().filter(|_| warm_by != WarmBy::Read || limit.is_some()) {
            let wanted = if limit.is_some() { "inside `memory_limit`".into() } else { format!("by `{warm_by}`") };
            bail!(Unsupported(format!(
                "the fixture cannot be loaded {wanted}, since it cannot be evicted first: {cause}"
            )));
        }
        let (warming_ns, as_found) = (Some(load()?), stuck.is_some());
        self.loaded = Loaded::Recipe { warm_by, limit, as_found };
        Ok(CacheProof {
            resident_before: cache::residency(files)?.fraction(),
            warming_ns,
            as_found,
            ..CacheProof::default()
        })
    }

    fn chill(&mut self, fixture: &Prepared) -> Result<Residency> {
        self.forget();
        let evict = || match cache::evict(&fixture.survey.files)? {
            cache::Eviction { cause: Some(cause), .. } => {
                bail!(Unsupported(format!("the fixture cannot be made cold: {cause}")))
            }
            eviction => Ok(eviction.left),
        };
        if !self.cold_is_proven {
            evict()?;
            prove_cold(fixture)?;
            self.cold_is_proven = true;
        }
        evict()
    }

    /// Notes what a sample did to the cache. Returns why its state did not hold, if it did not.
    pub fn judge(
        &mut self,
        case: usize,
        fixture: &Prepared,
        settings: &Settings,
        proof: &CacheProof,
        measured: &Measured,
    ) -> Option<String> {
        let broken = match settings.cache? {
            CacheState::Warm => judge_warm(fixture, settings, proof, measured),
            CacheState::Cold => judge_cold(fixture, settings, proof, measured),
            CacheState::Steady => None,
        };
        let broken = broken.or_else(|| judge_direct(fixture, settings, measured));
        match settings.cache? {
            CacheState::Steady => self.loaded = Loaded::PassOf(case),
            CacheState::Warm if broken.is_none() => {}
            _ => self.forget(),
        }
        broken
    }
}

pub fn map(fixture: &Prepared) -> Option<Vec<u8>> {
    cache::map(&fixture.survey.files, MAP_SLICES).ok().flatten()
}

/// Some file systems have a cache of their own, which eviction does not reach and no probe sees. Only a read can tell.
fn prove_cold(fixture: &Prepared) -> Result<()> {
    let survey = &fixture.survey;
    let Some((path, size)) = survey.files.iter().zip(&survey.sizes).max_by_key(|(_, size)| **size) else {
        return Ok(());
    };
    let storage_reads = || Some(procfs::process::Process::myself().ok()?.io().ok()?.read_bytes);
    let before = storage_reads();
    std::io::copy(&mut std::fs::File::open(path)?.take(MIB), &mut std::io::sink())?;
    if *size >= 4096 && !fixture.facts.has_holes && before.is_some() && storage_reads() == before {
        let file_system = &fixture.facts.storage.file_system;
        bail!(Unsupported(format!(
            "the fixture cannot be shown to be cold: after eviction, reading it on {file_system} read nothing from storage"
        )));
    }
    Ok(())
}

/// The least that storage must deliver when a built-in arm really reads from it. Compression lowers it.
fn least_from_storage(fixture: &Prepared, settings: &Settings, measured: &Measured) -> u64 {
    let reads_data = !settings.is_own_code() && settings.work != Some(Work::Write) && !measured.cloned;
    let bytes = measured.bytes.filter(|_| reads_data && !fixture.facts.has_holes).map_or(0, |bytes| bytes.0);
    let storage = &fixture.facts.storage;
    let may_compress = ["zfs", "squashfs", "erofs"].contains(&storage.file_system.as_str())
        || storage.mount_options.iter().any(|option| option.starts_with("compress"));
    if bytes < SMALLEST_PROOF {
        0
    } else if may_compress {
        1
    } else {
        bytes / 10 * 9
    }
}

fn judge_warm(fixture: &Prepared, settings: &Settings, proof: &CacheProof, measured: &Measured) -> Option<String> {
    let size = fixture.facts.bytes.0;
    if let Some(fraction) = proof.resident_before.filter(|fraction| *fraction < WARM_ENOUGH) {
        return Some(format!(
            "the fixture would not stay warm: {:.1}% of it was cached after loading",
            (fraction * 1000.0).floor() / 10.0
        ));
    }
    let allowed = if proof.resident_before.is_some() { STRAY_READS + size / 1000 } else { STRAY_READS.min(size / 2) };
    match measured.storage_read_bytes {
        _ if settings.direct || size == 0 => None,
        None if proof.resident_before.is_none() => {
            Some("the kernel shows neither the fixture's residency nor reads from storage".into())
        }
        Some(read) if read.0 > allowed => {
            let hint =
                if settings.is_own_code() { " (if it bypasses the cache on purpose, say direct = true)" } else { "" };
            Some(format!("the cache was not warm: the sample read {} from storage{hint}", read.rounded()))
        }
        _ => None,
    }
}

fn judge_cold(fixture: &Prepared, settings: &Settings, proof: &CacheProof, measured: &Measured) -> Option<String> {
    let hidden = proof.resident_before.is_none() && fixture.facts.bytes.0 > 0;
    // How much the user's code reads is its own affair, unless its reads are the only proof there is.
    let least = if hidden && settings.is_own_code() {
        fixture.facts.bytes.0 / 2
    } else {
        least_from_storage(fixture, settings, measured).max(hidden.into())
    };
    match measured.storage_read_bytes {
        None if hidden => Some("the kernel shows neither the fixture's residency nor reads from storage".into()),
        Some(read) if read.0 < least => {
            Some(format!("the cache was not cold: only {} came from storage", read.rounded()))
        }
        _ => None,
    }
}

fn judge_direct(fixture: &Prepared, settings: &Settings, measured: &Measured) -> Option<String> {
    let read = measured
        .storage_read_bytes
        .filter(|read| settings.direct && read.0 < least_from_storage(fixture, settings, measured))?;
    Some(format!("direct I/O did not bypass the cache: only {} came from storage", read.rounded()))
}
