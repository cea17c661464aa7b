//! What a built-in arm counts about itself, on each thread.

use super::usage;
use crate::model::{Kind, Latency};
use crate::units::{Bytes, Nanos};
use hdrhistogram::Histogram;
use std::io;
use std::time::Instant;

#[derive(Default)]
pub struct Meter {
    pub bytes: u64,
    pub calls: u64,
    pub steps: u64,
    pub fell_back: bool,
    pub anon: Option<Bytes>,
    watches_memory: bool,
    latencies: Option<Histogram<u64>>,
}

impl Meter {
    pub fn new(kind: Kind) -> Meter {
        let hour = 3_600_000_000_000;
        let latencies =
            (kind == Kind::Latency).then(|| Histogram::new_with_max(hour, 3).expect("the bounds are constant"));
        Meter { watches_memory: kind == Kind::Warmup, latencies, ..Meter::default() }
    }

    /// Counts a system call that moves data, and repeats it when a signal cuts it off.
    #[inline]
    pub fn call<T, E: Into<io::Error>>(&mut self, mut call: impl FnMut() -> Result<T, E>) -> io::Result<T> {
        loop {
            self.calls += 1;
            match call().map_err(Into::into) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result,
            }
        }
    }

    /// The time now, in a latency sample. Other samples do not pay for the clock.
    #[inline]
    pub fn begin(&self) -> Option<Instant> {
        self.latencies.as_ref().map(|_| Instant::now())
    }

    #[inline]
    pub fn end(&mut self, began: Option<Instant>) {
        if let Some((latencies, began)) = self.latencies.as_mut().zip(began) {
            latencies.saturating_record(Nanos::from(began.elapsed()).0);
        }
    }

    /// To be called when an arm holds the most memory, just before it unmaps or frees.
    pub fn at_peak(&mut self) {
        if self.watches_memory {
            self.anon = self.anon.max(usage::memory("RssAnon"));
        }
    }

    pub fn merge(mut self, other: Meter) -> Meter {
        self.bytes += other.bytes;
        self.calls += other.calls;
        self.steps += other.steps;
        self.fell_back |= other.fell_back;
        self.anon = self.anon.max(other.anon);
        if let Some((all, more)) = self.latencies.as_mut().zip(other.latencies) {
            *all += more;
        }
        self
    }

    pub fn latency(&self) -> Option<Latency> {
        let all = self.latencies.as_ref().filter(|all| !all.is_empty())?;
        let at = |quantile| Nanos(all.value_at_quantile(quantile));
        Some(Latency {
            calls: all.len(),
            p50_ns: at(0.5),
            p90_ns: at(0.9),
            p99_ns: at(0.99),
            p999_ns: at(0.999),
            max_ns: Nanos(all.max()),
        })
    }
}
