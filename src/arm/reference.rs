//! The right answer, from an untimed pass of plain code that shares no loop with the arms.

use super::job::BuiltInJob;
use super::layout::Layout;
use super::route::Route;
use super::work::{Compensated, Hash, PAGE, Worker};
use crate::fault::{Result, ensure};
use crate::interrupt;
use crate::model::Work;
use crate::units::Bytes;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

/// A multiple of 8, so that no number is cut.
const PIECE: usize = 256 << 10;

#[derive(Clone, Debug, Default)]
pub struct Reference {
    /// How many bytes the case must handle.
    pub bytes: Bytes,
    /// Those that it read before it had read or written them, or since a lap evicted them. A cold cache cannot have held them.
    pub first_read: Bytes,
    pub answer: Option<String>,
    /// For `f64-sum`: the sum of the numbers' sizes, which is what rounding errors grow with.
    pub magnitude: f64,
}

pub(super) struct Plain {
    work: Work,
    count: u64,
    sum: Compensated,
    magnitude: f64,
    hash: Hash,
}

impl Plain {
    pub fn new(work: Work) -> Plain {
        Plain { work, count: 0, sum: Compensated::default(), magnitude: 0.0, hash: Hash::new(work) }
    }

    /// Bytes that an arm visited so many `times`.
    pub fn take(&mut self, offset: u64, bytes: &[u8], times: u64) {
        let values = bytes.iter().map(|byte| u64::from(*byte));
        match self.work {
            Work::ByteSum => self.count += times * values.sum::<u64>(),
            Work::Xor => self.count ^= times % 2 * values.fold(0, |all, value| all ^ value),
            Work::CountLines => self.count += times * memchr::memchr_iter(b'\n', bytes).count() as u64,
            Work::Touch => {
                let touched = values.zip(offset..).filter(|(_, at)| at % PAGE == 0);
                self.count += times * touched.map(|(value, _)| value).sum::<u64>()
            }
            Work::F64Sum => {
                for number in bytes.as_chunks().0.iter().map(|bytes| f64::from_le_bytes(*bytes) * times as f64) {
                    self.sum.add(number);
                    self.magnitude += number.abs();
                }
            }
            Work::Xxh3 | Work::Sha256 | Work::Blake3 => self.hash.take(offset, bytes),
            Work::None | Work::Copy | Work::Write | Work::Mixed => {}
            Work::Create | Work::Stat | Work::List | Work::Unlink | Work::Replace => {}
        }
    }

    fn read(&mut self, source: &File, span: Range<u64>, times: u64, buffer: &mut [u8]) -> Result<()> {
        for offset in span.clone().step_by(PIECE) {
            interrupt::check()?;
            let piece = &mut buffer[..PIECE.min((span.end - offset) as usize)];
            source.read_exact_at(piece, offset)?;
            self.take(offset, piece, times);
        }
        Ok(())
    }

    pub fn answer(self) -> Option<String> {
        match self.work {
            work if !work.has_answer() => None,
            work if work.is_ordered() => Box::new(self.hash).finish().answer(),
            Work::F64Sum => Some(self.sum.total().to_string()),
            _ => Some(self.count.to_string()),
        }
    }
}

/// `steps` is how far each thread got under a `duration`. With `needs_answer` false, nothing is read.
pub fn reference(job: &BuiltInJob, steps: &[u64], needs_answer: bool) -> Result<Reference> {
    let (layout, work) = (Layout::of(job)?, job.workload.work);
    if work.is_metadata() {
        return of_names(&layout, steps);
    }
    let needs_answer = needs_answer && work.has_answer();
    let (mut reference, mut plain, mut buffer) = (Reference::default(), Plain::new(work), vec![0; PIECE]);
    for (index, file) in layout.files.iter().enumerate() {
        let route = layout.route(index)?;
        let source = needs_answer.then(|| File::open(&file.path)).transpose()?;
        let mut read = |span, times| source.as_ref().map_or(Ok(()), |file| plain.read(file, span, times, &mut buffer));
        if job.workload.is_same_each_round() {
            // Neither the size of the chunks nor their order matters.
            let len = route.range.end - route.range.start;
            reference.bytes.0 += len;
            reference.first_read.0 += if work.traits().reads { len } else { 0 };
            read(route.range, 1)?;
            continue;
        }
        let visits = retrace(&route, &layout.routes_taken(index, steps)?, &mut reference);
        for (place, times) in (0..).zip(visits).filter(|(_, times)| needs_answer && *times > 0) {
            read(route.span(place), times)?;
        }
    }
    if job.workload.evicts_each_lap() && !job.workload.how.draws_with_replacement() {
        reference.first_read = reference.bytes;
    }
    ensure!(
        plain.magnitude.is_finite(),
        "the fixture holds values that are not finite 64-bit floats, so no sum of it could be checked"
    );
    Ok(Reference { magnitude: plain.magnitude, answer: plain.answer().filter(|_| needs_answer), ..reference })
}

/// Counts the bytes of the routes `taken`, and returns how often each chunk was visited.
fn retrace(whole: &Route, taken: &[Route], reference: &mut Reference) -> Vec<u64> {
    let mut visits = vec![0; whole.places.end as usize];
    for step in taken.iter().flat_map(Route::steps) {
        let (len, times) = (step.span.end - step.span.start, &mut visits[step.place as usize]);
        reference.bytes.0 += len;
        if *times == 0 && !step.writes {
            reference.first_read.0 += len;
        }
        *times += 1;
    }
    visits
}

/// `stat` answers with the sum of the sizes, and `list` with the number of names.
fn of_names(layout: &Layout, steps: &[u64]) -> Result<Reference> {
    let work = layout.job.workload.work;
    let mut amounts = Vec::new();
    match layout.root().filter(|_| work == Work::List) {
        Some(root) => {
            for folder in layout.folders() {
                amounts.push(std::fs::read_dir(root.join(folder))?.count() as u64);
            }
        }
        None => amounts.extend(layout.files.iter().map(|file| file.size)),
    }
    let taken = layout.names_taken(amounts.len(), steps);
    let total: u64 = taken.iter().flat_map(Route::steps).map(|step| amounts[step.place as usize]).sum();
    Ok(Reference {
        bytes: Bytes(if work.moves_bytes() { total } else { 0 }),
        answer: work.has_answer().then(|| total.to_string()),
        ..Reference::default()
    })
}
