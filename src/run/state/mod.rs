//! Puts a fixture's cache in the state that a case asks for, and measures it. [`judge`] says whether it held.

mod judge;
mod trial;

pub use judge::{Taken, judge};

use super::inputs::Prepared;
use super::notes::Loaded;
use super::process::{Launch, Worker};
use crate::arm::{Job, Task};
use crate::cache::{self, Residency};
use crate::fault::{Fault, Result, bail};
use crate::model::{CacheProof, CacheState, Check, Kind, Measured, Settings, WarmBy, Work};
use crate::random::Stream;
use crate::sys::pagecache::page_size;
use crate::units::{Bytes, Nanos};
use std::path::Path;

const MAP_SLICES: usize = 64;
/// How far the cached share of a fixture may be from the one that was asked for.
const SHARE_TOLERANCE: f64 = 0.01;

pub struct Wanted<'a> {
    pub settings: &'a Settings,
    /// The control group of its `memory_limit`.
    pub group: Option<&'a Path>,
    pub kind: Kind,
    pub seed: u64,
    pub round: u32,
}

/// The cache around one sample.
#[derive(Clone)]
pub struct Observed {
    pub proof: CacheProof,
    /// Taken where it tells who read the fixture.
    after: Residency,
}

/// Whether a steady case must make a pass before its sample. If so the fixture is evicted, so that the pass alone
/// decides the state.
pub fn begin_pass(fixture: &mut Prepared, case: usize) -> Result<bool> {
    let needs_pass = fixture.cache.loaded != Loaded::PassOf(case);
    if needs_pass {
        cache::evict(&fixture.survey.files)?;
        fixture.cache.loaded = Loaded::PassOf(case);
    }
    Ok(needs_pass)
}

pub fn set(fixture: &mut Prepared, wanted: &Wanted) -> Result<Observed> {
    let settings = wanted.settings;
    if settings.direct && settings.work != Some(Work::Write) {
        trial::ensure_direct(fixture)?;
    }
    let found = |residency: Residency| CacheProof { resident_before: residency.fraction(), ..CacheProof::default() };
    let mut proof = match settings.cache {
        Some(CacheState::Warm) => make_warm(fixture, wanted)?,
        Some(CacheState::Cold) => found(make_cold(fixture)?),
        Some(CacheState::Share(share)) => found(load_share(fixture, share.into(), wanted)?),
        Some(CacheState::Steady) | None => found(cache::residency(&fixture.survey.files)?),
    };
    if wanted.kind == Kind::Warmup {
        proof.map_before = match proof.resident_before {
            Some(1.0) => Some(vec![100; slices_of(fixture)]),
            Some(0.0) => Some(vec![0; slices_of(fixture)]),
            _ => map(fixture),
        };
    }
    Ok(Observed { proof, after: Residency::Unknown })
}

/// Sets a state, reads the whole of a one-file fixture in it, and judges that read as it would a sample.
pub fn rehearse(fixture: &mut Prepared, settings: &Settings) -> Result<()> {
    let observed = set(fixture, &Wanted { settings, group: None, kind: Kind::Timed, seed: 0, round: 0 })?;
    let fetched = cache::fetched_by_reading(&fixture.survey.root, settings.direct)?;
    let measured =
        Measured { bytes: Some(fixture.facts.bytes), storage_read_bytes: fetched.map(Bytes), ..Measured::default() };
    judge(fixture, &Taken { settings, observed: &observed, measured: &measured, check: Check::ByteCount })
}

/// Just after the arm, before any check reads the fixture.
pub fn look_after(
    fixture: &Prepared,
    settings: &Settings,
    measured: &Measured,
    kind: Kind,
    observed: &mut Observed,
) -> Result<()> {
    if kind == Kind::Warmup {
        observed.proof.map_after = map(fixture);
    }
    if settings.is_own_code() && settings.cache == Some(CacheState::Cold) && measured.storage_read_bytes.is_some() {
        // An arm may remove its own copy.
        observed.after = cache::residency(&fixture.survey.files).unwrap_or(Residency::Unknown);
    }
    Ok(())
}

fn slices_of(fixture: &Prepared) -> usize {
    let pages: u64 = fixture.survey.sizes.iter().map(|size| size.div_ceil(page_size())).sum();
    MAP_SLICES.min(pages as usize)
}

fn map(fixture: &Prepared) -> Option<Vec<u8>> {
    cache::map(&fixture.survey.files, &fixture.survey.sizes, MAP_SLICES).ok().flatten()
}

fn make_warm(fixture: &mut Prepared, wanted: &Wanted) -> Result<CacheProof> {
    let (warm_by, limit) = (wanted.settings.warm_by, wanted.settings.memory_limit);
    if let Loaded::Recipe { as_found, .. } = fixture.cache.loaded
        && fixture.cache.loaded == (Loaded::Recipe { warm_by, limit, as_found })
    {
        let resident_before = cache::residency(&fixture.survey.files)?.fraction();
        if resident_before.is_none_or(|fraction| fraction == 1.0) {
            return Ok(CacheProof { resident_before, as_found, ..CacheProof::default() });
        }
    }
    fixture.cache.forget();
    trial::ensure_warm(fixture)?;
    let stuck = cache::evict(&fixture.survey.files)?.cause;
    if let Some(cause) = stuck.as_ref().filter(|_| warm_by != WarmBy::Read || limit.is_some()) {
        let how = if limit.is_some() { "inside `memory_limit`".into() } else { format!("by `{warm_by}`") };
        bail!(Fault::Unsupported(format!(
            "the fixture cannot be loaded {how}, since it cannot be evicted first: {cause}"
        )));
    }
    let task = || Task::Load(fixture.input.clone(), warm_by);
    let warming_ns = Some(load(task(), wanted)?);
    let mut resident_before = cache::residency(&fixture.survey.files)?.fraction();
    // A kernel that reclaims ahead of need may have taken a few pages again. Many gone means that they do not fit.
    if resident_before.is_some_and(|share| (0.75..1.0).contains(&share)) {
        load(task(), wanted)?;
        resident_before = cache::residency(&fixture.survey.files)?.fraction();
    }
    let as_found = stuck.is_some();
    fixture.cache.loaded = Loaded::Recipe { warm_by, limit, as_found };
    Ok(CacheProof { resident_before, warming_ns, as_found, ..CacheProof::default() })
}

/// In a process of its own, since page cache is charged to the control group that loads it.
fn load(task: Task, wanted: &Wanted) -> Result<Nanos> {
    let job = Job { cpus: wanted.settings.cpus.clone(), ..Job::new(task) };
    let worker = Worker::start(&job, Launch { group: wanted.group, ..Launch::default() })?;
    Ok(worker.finish(|_| Ok(()))?.elapsed_ns)
}

fn make_cold(fixture: &mut Prepared) -> Result<Residency> {
    fixture.cache.forget();
    let trial = trial::ensure_cold(fixture);
    // Pages that stay are the plainer cause, so they are named first.
    let eviction = cache::evict(&fixture.survey.files)?;
    if let Some(cause) = eviction.cause {
        bail!(Fault::Unsupported(format!("the fixture cannot be made cold: {cause}")));
    }
    trial.map(|()| eviction.left)
}

/// Each sample changes what is cached, so each gets its share afresh. The cases of a round get the same pieces.
fn load_share(fixture: &mut Prepared, share: f64, wanted: &Wanted) -> Result<Residency> {
    make_cold(fixture)?;
    let seed = Stream::new(wanted.seed, "share").at(wanted.round.into());
    load(Task::LoadShare { input: fixture.input.clone(), share, seed }, wanted)?;
    let residency = cache::residency(&fixture.survey.files)?;
    let Residency::Known { resident, total } = residency else {
        bail!(Fault::Unsupported(
            "the kernel hides how much of this file is cached from all but those who may write it".into()
        ));
    };
    let missed_by = (resident as f64 - share * total as f64).abs();
    if missed_by > SHARE_TOLERANCE * total as f64 + cache::piece_pages(total) as f64 {
        let found = 100.0 * resident as f64 / total as f64;
        bail!(Fault::Discarded(format!(
            "{found:.1}% of the fixture was cached after loading {:.1}% of it",
            100.0 * share
        )));
    }
    Ok(residency)
}
