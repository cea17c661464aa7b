//! What each chunk of one thread's part must hold, so that a mixed work can check every read as it is made.

use super::filler::Filler;
use super::route::{Route, Step};
use crate::fault::{Fault, Result, bail};
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use twox_hash::XxHash3_64;

/// Set in an entry that is the number of the chunk's last write. The others are hashes of the fixture's bytes.
const WRITTEN: u64 = 1 << 63;

#[derive(Default)]
pub struct Ledger {
    first_place: u64,
    entries: Vec<u64>,
}

fn hash(bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot(bytes) & !WRITTEN
}

impl Ledger {
    /// Reads the route's part of the fixture, before the timer.
    pub fn new(fixture: &Path, route: &Route) -> Result<Ledger> {
        let mut source = BufReader::with_capacity(256 << 10, File::open(fixture)?);
        source.seek(SeekFrom::Start(route.span(route.places.start).start))?;
        let (mut entries, mut chunk) = (Vec::with_capacity(route.places.clone().count()), Vec::new());
        for span in route.places.clone().map(|place| route.span(place)) {
            chunk.resize((span.end - span.start) as usize, 0);
            source.read_exact(&mut chunk)?;
            entries.push(hash(&chunk));
        }
        Ok(Ledger { first_place: route.places.start, entries })
    }

    /// A work that only writes has an empty ledger, which keeps nothing.
    #[inline]
    pub fn enter_write(&mut self, step: &Step) {
        if let Some(entry) = self.entries.get_mut((step.place - self.first_place) as usize) {
            *entry = WRITTEN | step.number;
        }
    }

    /// `window` gives one of the filler's windows.
    #[inline]
    pub fn check_read<'a>(
        &self,
        step: &Step,
        found: &[u8],
        filler: &Filler,
        window: impl FnOnce(usize) -> &'a [u8],
    ) -> Result<()> {
        let (entry, offset) = (self.entries[(step.place - self.first_place) as usize], step.span.start);
        if entry & WRITTEN == 0 {
            if hash(found) != entry {
                bail!(Fault::Wrong(format!(
                    "a read at byte {offset} did not give the fixture's bytes, which nothing had replaced"
                )));
            }
        } else if !filler.wrote(found, entry & !WRITTEN, offset, window(filler.window(entry & !WRITTEN))) {
            bail!(Fault::Wrong(format!(
                "a read at byte {offset} was stale or torn: it did not give what was last written there"
            )));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arm::route::Seeds;
    use crate::model::{BuiltIn, Work, Workload};
    use crate::units::Bytes;

    #[test]
    fn only_the_last_write_passes_and_not_an_earlier_one_or_a_tear_at_any_byte() {
        for chunk in [100, 512, 9000] {
            let fixture = tempfile::NamedTempFile::new().unwrap();
            let original = vec![7; chunk];
            std::fs::write(&fixture, &original).unwrap();
            let how = BuiltIn { chunk: Some(Bytes(chunk as u64)), ..BuiltIn::default() };
            let workload = Workload { work: Work::Mixed, how, ..Workload::default() };
            let route = Route::new(&workload, chunk as u64, 0, Seeds::default()).unwrap();
            let filler = Filler::new(&workload, chunk as u64, chunk as u64, 1);
            let (mut ledger, mut pool) = (Ledger::new(fixture.path(), &route).unwrap(), vec![0; filler.pool_len()]);
            filler.fill(&mut pool);
            let step = |number| Step { number, place: 0, span: 0..chunk as u64, writes: true, starts_lap: false };
            let passes = |ledger: &Ledger, found: &[u8]| {
                ledger.check_read(&step(9), found, &filler, |window| &pool[window * filler.window_len..]).is_ok()
            };
            let [older, newer] = [0, 1].map(|number| {
                let mut bytes = pool[filler.window(number) * filler.window_len..][..chunk].to_vec();
                filler.stamp(&mut bytes, &step(number));
                bytes
            });
            assert!(passes(&ledger, &original) && !passes(&ledger, &older));
            ledger.enter_write(&step(0));
            ledger.enter_write(&step(1));
            assert!(passes(&ledger, &newer) && !passes(&ledger, &older) && !passes(&ledger, &original));
            for cut in (1..chunk - 4).step_by(7) {
                assert!(!passes(&ledger, &[&newer[..cut], &older[cut..]].concat()), "{chunk} torn at {cut}");
            }
        }
    }
}
