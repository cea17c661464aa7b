//! Whether a sample's cache state held, from what storage delivered to it.

use super::{Observed, trial};
use crate::cache::Residency;
use crate::fault::{Fault, Result, bail};
use crate::model::{CacheState, Check, Measured, Settings, Work};
use crate::run::inputs::Prepared;
use crate::sys::pagecache::page_size;
use crate::units::{Bytes, MIB};

/// The kernel may take a few pages back at any time, even just after loading.
const WARM_ENOUGH: f64 = 0.999;
/// Metadata and the arm's own code can be read from storage in a sample that is truly warm.
const STRAY_READS: u64 = MIB;
/// Less than this may live in metadata, and be read without any I/O of its own.
const SMALLEST_PROOF: u64 = 64 << 10;
const NOTHING_SHOWN: &str = "the kernel shows neither the fixture's residency nor reads from storage";

/// A sample whose work has passed its check.
pub struct Taken<'a> {
    pub settings: &'a Settings,
    pub observed: &'a Observed,
    pub measured: &'a Measured,
    pub check: Check,
}

pub fn judge(fixture: &mut Prepared, sample: &Taken) -> Result<()> {
    match sample.settings.cache {
        Some(CacheState::Warm) => judge_warm(fixture, sample)?,
        Some(CacheState::Cold) => judge_cold(fixture, sample)?,
        Some(CacheState::Steady | CacheState::Share(_)) | None => {}
    }
    if sample.settings.direct
        && let Some(fetched) = shortfall(fixture, sample, sample.known_to_read())?
    {
        bail!(Fault::Discarded(format!("direct I/O did not bypass the cache: only {fetched} came from storage")));
    }
    Ok(())
}

impl Taken<'_> {
    fn needs_no_data(&self) -> bool {
        self.settings.work == Some(Work::Write) || self.measured.cloned
    }

    /// The bytes of the fixture that it counted, or that its checked work needs.
    fn known_to_read(&self) -> u64 {
        // The work of an arm that reads a derived fixture is checked against the source of that.
        let is_checked = matches!(self.check, Check::Reference | Check::Source) && self.settings.fixture.is_none();
        let is_known = !self.settings.is_own_code() || is_checked;
        if is_known && !self.needs_no_data() {
            self.measured.first_read_bytes.or(self.measured.bytes).unwrap_or_default().0
        } else {
            0
        }
    }
}

/// What storage delivered, if that is too little for a sample that read `bytes` from it.
fn shortfall(fixture: &mut Prepared, sample: &Taken, bytes: u64) -> Result<Option<String>> {
    let Some(fetched) = sample.measured.storage_read_bytes else { return Ok(None) };
    let is_enough_for = |bytes: u64| bytes < SMALLEST_PROOF || fetched.0 >= bytes / 10 * 9;
    if is_enough_for(bytes) {
        return Ok(None);
    }
    // At best, all that holes and compression save lay in the part that it read.
    let saved = trial::whole_read(fixture)?.saved;
    let is_enough = is_enough_for(bytes.saturating_sub(saved)) && (fetched.0 > 0 || fixture.facts.has_holes);
    Ok((!is_enough).then(|| fetched.rounded()))
}

fn judge_warm(fixture: &Prepared, sample: &Taken) -> Result<()> {
    let (size, resident) = (fixture.facts.bytes.0, sample.observed.proof.resident_before);
    if let Some(fraction) = resident.filter(|fraction| *fraction < WARM_ENOUGH) {
        let percent = (fraction * 1000.0).floor() / 10.0;
        bail!(Fault::Discarded(format!(
            "the fixture would not stay warm: {percent:.1}% of it was cached after loading"
        )));
    }
    let allowed = if resident.is_some() { STRAY_READS + size / 1000 } else { STRAY_READS.min(size / 2) };
    match sample.measured.storage_read_bytes {
        _ if sample.settings.direct || size == 0 => Ok(()),
        None if resident.is_none() => Err(Fault::Discarded(NOTHING_SHOWN.into())),
        Some(read) if read.0 > allowed => Err(Fault::Discarded(format!(
            "the cache was not warm: the sample read {} from storage{}",
            read.rounded(),
            direct_hint(sample.settings)
        ))),
        _ => Ok(()),
    }
}

fn direct_hint(settings: &Settings) -> &'static str {
    if settings.is_own_code() && !settings.direct {
        " (if it bypasses the cache on purpose, say direct = true)"
    } else {
        ""
    }
}

fn judge_cold(fixture: &mut Prepared, sample: &Taken) -> Result<()> {
    let size = fixture.facts.bytes.0;
    if size == 0 || sample.needs_no_data() {
        return Ok(());
    }
    let is_hidden = sample.observed.proof.resident_before.is_none();
    let fetched = match sample.measured.storage_read_bytes {
        None if is_hidden => bail!(Fault::Discarded(NOTHING_SHOWN.into())),
        None => return Ok(()),
        Some(Bytes(fetched)) => fetched,
    };
    let is_own_code = sample.settings.is_own_code();
    // Whatever is in the cache now, and was not fetched by the arm, was fetched by someone else.
    let arrived = match sample.observed.after {
        Residency::Known { resident, .. } => Some((resident * page_size()).min(size)),
        Residency::Unknown => None,
    };
    let bypassed = if sample.settings.direct { fetched > 0 } else { fetched >= size / 2 };
    if is_own_code && arrived == Some(0) && !bypassed {
        let hint = if fetched > 0 { direct_hint(sample.settings) } else { "" };
        bail!(Fault::Unsupported(format!("it read nothing of its fixture, so it has no cold timing{hint}")));
    }
    // Where the kernel hides residency, the arm's own reads are the only proof there is.
    let written = if sample.settings.is_writable() { sample.measured.storage_write_bytes } else { None };
    let arrived = arrived.unwrap_or(0).saturating_sub(written.unwrap_or_default().0);
    let needed = if is_hidden && is_own_code { size / 2 } else { arrived };
    let mut short = shortfall(fixture, sample, needed.max(sample.known_to_read()))?;
    if is_hidden && fetched == 0 {
        short = Some(Bytes(0).rounded());
    }
    match short {
        Some(fetched) => Err(Fault::Discarded(format!("the cache was not cold: only {fetched} came from storage"))),
        None => Ok(()),
    }
}
