//! Refuses a case that cannot fit in memory, before the kernel would kill it.

use super::inputs::Prepared;
use crate::fault::{Fault, Result, bail};
use crate::host;
use crate::model::{CacheState, Method, Settings};
use crate::units::{Bytes, MIB};

/// For the process itself, its page tables and readahead.
const RESERVE: u64 = 8 * MIB;

#[derive(Default)]
pub struct Budget {
    available: Option<Bytes>,
}

impl Budget {
    pub fn now() -> Budget {
        Budget { available: host::available_memory() }
    }

    pub fn ensure_fits(&self, settings: &Settings, fixture: Option<&Prepared>) -> Result<()> {
        let Some(room) = self.available.into_iter().chain(settings.memory_limit).min() else { return Ok(()) };
        // A fixture on tmpfs has been paid for already.
        let cached = fixture
            .filter(|fixture| settings.cache == Some(CacheState::Warm) && !fixture.facts.storage.is_memory())
            .map_or(0, |fixture| fixture.facts.bytes.0);
        let buffers = buffer_bytes(settings, fixture);
        let fits = |bytes: u64| bytes.saturating_add(RESERVE) <= room.0 / 20 * 19;
        let (what, needed, remedy) = match settings.method() {
            _ if fits(cached.saturating_add(buffers)) => return Ok(()),
            _ if !fits(cached) => {
                ("a warm cache", cached, "cache = \"steady\" is the state for a file larger than memory")
            }
            Some(Method::ReadAll) => ("`read-all`", cached + buffers, "a method that streams needs no such room"),
            _ => ("this arm", cached.saturating_add(buffers), "lower `chunk`, `depth` or `threads`"),
        };
        let limit = if Some(room) == settings.memory_limit { "`memory_limit` is" } else { "this host has" };
        bail!(Fault::Unsupported(format!(
            "{what} needs {} of memory with some to spare, and {limit} {}: {remedy}",
            Bytes(needed).rounded(),
            room.rounded()
        )))
    }
}

fn buffer_bytes(settings: &Settings, fixture: Option<&Prepared>) -> u64 {
    let Some(workload) = settings.workload().filter(|_| !settings.is_own_code()) else { return 0 };
    let largest_file = fixture.and_then(|fixture| fixture.survey.sizes.iter().max().copied());
    workload.memory(largest_file.unwrap_or(0), fixture.is_some_and(|fixture| fixture.survey.is_tree()))
}
