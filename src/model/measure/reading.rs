//! How samples yield a measure. A value always comes with its origin, and the lack of one with its reason.

use super::{Definition, Measure, Metric};
use crate::model::{
    CacheState, CallKind, Case, Check, Distribution, Latency, Measured, Percentile, Rank, Sample, Timer, Work,
};
use crate::units::Bytes;
use serde::Serialize;
use strum::{Display, VariantArray};

/// In bytes a second.
const FASTER_THAN_MEMORY: f64 = 5e11;

/// A sum of eight-byte numbers has no use for a last few bytes.
const UNUSED_TAIL: u64 = 7;

/// Why a figure may be believed, the firmest ground first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Origin {
    /// By labrun's clock, a built-in arm or the kernel.
    Counted,
    /// The user's code gave a result that takes all those bytes.
    Checked,
    /// The user's code says so.
    Reported,
    /// The lab says so.
    Declared,
}

/// Why a case has no figure for a measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Missing {
    Unmeasured,
    /// Nothing shows that the user's code went through its fixture.
    Unproven,
    Cloned,
    NoBytes,
    NoOutput,
    Unreported,
    /// The device did more than the case accounts for.
    SharedDevice,
    /// Fewer than ten calls lie beyond the percentile.
    TooFewCalls,
}

/// One sample's value of a measure. Only this module makes one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    value: f64,
    origin: Origin,
}

impl Reading {
    pub fn value(self) -> f64 {
        self.value
    }

    pub fn origin(self) -> Origin {
        self.origin
    }
}

/// Bytes that a sample is known to have gone through. Only this module makes one, and no throughput comes without.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moved {
    bytes: Bytes,
    origin: Origin,
}

impl Moved {
    pub fn of(case: &Case, sample: &Sample) -> Result<Moved, Missing> {
        Taken::new(case, sample)?.moved()
    }

    pub fn bytes(self) -> Bytes {
        self.bytes
    }

    pub fn origin(self) -> Origin {
        self.origin
    }
}

/// A good sample, with the case that it is of.
pub(super) struct Taken<'a> {
    case: &'a Case,
    check: Option<Check>,
    pub measured: &'a Measured,
}

impl<'a> Taken<'a> {
    fn new(case: &'a Case, sample: &'a Sample) -> Result<Self, Missing> {
        Ok(Taken { case, check: sample.check, measured: sample.measured.as_ref().ok_or(Missing::Unmeasured)? })
    }

    pub fn seconds(&self) -> f64 {
        self.measured.seconds()
    }

    pub fn clock(&self) -> Origin {
        if self.case.settings.timer() == Timer::Own { Origin::Reported } else { Origin::Counted }
    }

    pub fn moved(&self) -> Result<Moved, Missing> {
        if self.measured.cloned {
            return Err(Missing::Cloned);
        }
        let reported = self.measured.metrics.get(Metric::BYTES).map(|bytes| Bytes(bytes.round() as u64));
        let bytes = reported.or(self.measured.bytes).filter(|bytes| bytes.0 > 0).ok_or(Missing::NoBytes)?;
        if self.case.settings.function().is_some() && self.reuses_its_result(bytes) {
            return Err(Missing::Unproven);
        }
        let origin = if reported.is_some() { Origin::Reported } else { self.ground_for(bytes)? };
        Ok(Moved { bytes, origin })
    }

    /// A right answer may be one that an earlier call, or `setup`, worked out. Any one sign of that has innocent causes.
    fn reuses_its_result(&self, bytes: Bytes) -> bool {
        let measured = self.measured;
        let is_of_the_fixture = !measured.metrics.contains_key(Metric::BYTES);
        let signs = [
            is_of_the_fixture && measured.io_calls == Some(0) && measured.minor_faults + measured.major_faults == 0,
            measured.first_call_factor().is_some_and(|factor| factor >= Measured::SLOW_FIRST_CALL),
            bytes.0 as f64 / self.seconds() > FASTER_THAN_MEMORY,
        ];
        signs.into_iter().filter(|is_seen| *is_seen).count() >= 2
    }

    /// A right answer proves the work only if the counters have room for it. Format 1 did not record them.
    fn can_have_seen(&self, bytes: Bytes) -> bool {
        self.measured.reach.is_none_or(|reach| {
            let through_cache = reach.read_bytes.0 + reach.faulted_bytes.0 + reach.mapped_bytes.0;
            let from_storage = self.measured.storage_read_bytes.unwrap_or_default().0;
            through_cache.max(from_storage) + UNUSED_TAIL >= bytes.0
        })
    }

    /// The user's code is only given a fixture. Agreeing with other arms does not show that it read all of it.
    fn ground_for(&self, bytes: Bytes) -> Result<Origin, Missing> {
        let settings = &self.case.settings;
        let fetched_little = self.measured.storage_read_bytes.is_some_and(|fetched| fetched.0 < bytes.0 / 2);
        match self.check {
            _ if !settings.is_own_code() => Ok(Origin::Counted),
            Some(Check::Source) => Ok(Origin::Checked),
            Some(Check::Reference) if self.can_have_seen(bytes) => Ok(Origin::Checked),
            // A counter outweighs the lab's word.
            _ if settings.cache == Some(CacheState::Cold) && fetched_little => Err(Missing::Unproven),
            Some(Check::Expected) if settings.work.is_some_and(Work::has_answer) && self.can_have_seen(bytes) => {
                Ok(Origin::Checked)
            }
            _ if settings.own_code().is_some_and(|own| own.throughput) => Ok(Origin::Declared),
            _ => Err(Missing::Unproven),
        }
    }
}

impl Measure {
    /// How far a sample's counter may be off in either direction, where that is known. More samples do not lessen it.
    pub fn counter_error(&self, sample: &Sample) -> Option<Bytes> {
        let error = sample.measured.as_ref()?.memory_error?;
        match self {
            Measure::Memory => Some(error.peak_bytes),
            Measure::AnonymousMemory => error.anon_bytes,
            _ => None,
        }
    }

    /// The value of one sample alone.
    pub fn read(&self, case: &Case, sample: &Sample) -> Result<Reading, Missing> {
        let taken = Taken::new(case, sample)?;
        let (value, origin) = match self.declaration() {
            Definition::Declared(declared) => (declared.read)(&taken)?,
            Definition::Percentile(percentile) => (percentile_of(percentile, sample, taken.measured)?, Origin::Counted),
            Definition::Own(metric) => metric.read(&taken)?,
        };
        if value.is_finite() { Ok(Reading { value, origin }) } else { Err(Missing::Unmeasured) }
    }
}

fn percentile_of(percentile: Percentile, sample: &Sample, measured: &Measured) -> Result<f64, Missing> {
    let seconds = match measured.latency.filter(|_| percentile.of == CallKind::Operation) {
        Some(stored) => stored.percentile(percentile.rank),
        None => Distribution::of(percentile.of, &[sample]).ok_or(Missing::Unmeasured)?.percentile(percentile.rank),
    };
    seconds.ok_or(Missing::TooFewCalls)
}

impl Measured {
    /// A first call that takes this many times as long as the later ones did other work than they do.
    pub const SLOW_FIRST_CALL: f64 = 10.0;

    pub fn first_call_factor(&self) -> Option<f64> {
        Some(self.first_call_ns?.seconds() / self.seconds())
    }
}

impl Latency {
    /// In seconds. `None` with fewer than ten calls beyond it.
    pub fn percentile(self, rank: Rank) -> Option<f64> {
        let nanos = match rank {
            Rank::P50 => self.p50_ns,
            Rank::P90 => self.p90_ns,
            Rank::P99 => self.p99_ns,
            Rank::P999 => self.p999_ns,
        };
        (self.calls >= rank.calls_needed()).then(|| nanos.seconds())
    }
}
