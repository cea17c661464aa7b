//! The right answer, from one untimed pass of plain code that shares no loop with the arms.

use super::Input;
use super::route::Route;
use super::work::{Compensated, Hash, PAGE, Worker};
use crate::interrupt;
use crate::model::{Work, Workload};
use crate::units::Bytes;
use anyhow::{Result, ensure};
use std::fs::File;
use std::os::unix::fs::FileExt;

/// A multiple of 8, so that no number is cut.
const PIECE: usize = 256 << 10;

#[derive(Clone, Debug)]
pub struct Reference {
    /// How many bytes the case must handle.
    pub bytes: Bytes,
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

    pub fn take(&mut self, offset: u64, bytes: &[u8]) {
        let values = bytes.iter().map(|byte| u64::from(*byte));
        match self.work {
            Work::ByteSum => self.count += values.sum::<u64>(),
            Work::Xor => self.count = values.fold(self.count, |all, value| all ^ value),
            Work::CountLines => self.count += memchr::memchr_iter(b'\n', bytes).count() as u64,
            Work::Touch => {
                self.count += values.zip(offset..).filter(|(_, at)| at % PAGE == 0).map(|(value, _)| value).sum::<u64>()
            }
            Work::F64Sum => {
                for number in bytes.as_chunks().0.iter().map(|bytes| f64::from_le_bytes(*bytes)) {
                    self.sum.add(number);
                    self.magnitude += number.abs();
                }
            }
            Work::Xxh3 | Work::Sha256 | Work::Blake3 => self.hash.take(offset, bytes),
            Work::None | Work::Copy | Work::Write => {}
        }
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

/// With `needs_answer` false, only the bytes are counted and nothing is read.
pub fn reference(input: Option<&Input>, workload: &Workload, seed: u64, needs_answer: bool) -> Result<Reference> {
    let work = workload.work;
    let files = input.map(Input::files).transpose()?.unwrap_or_default();
    if let Some(length) = workload.length.filter(|_| work == Work::Write) {
        return Ok(Reference { bytes: Bytes(length.0 * files.len().max(1) as u64), answer: None, magnitude: 0.0 });
    }
    // Unless `reads` picks some chunks, neither their size nor their order matters.
    let whole = Workload { offset: workload.offset, length: workload.length, ..Workload::default() };
    let (mut plain, mut bytes, mut buffer) = (Plain::new(work), 0, vec![0; PIECE]);
    for file in files {
        let route = Route::new(if workload.how.reads.is_some() { workload } else { &whole }, file.size, seed)?;
        bytes += route.spans().map(|span| span.end - span.start).sum::<u64>();
        if !needs_answer || !work.has_answer() {
            continue;
        }
        let source = File::open(&file.path)?;
        for span in route.spans() {
            for offset in span.clone().step_by(PIECE) {
                interrupt::check()?;
                let piece = &mut buffer[..PIECE.min((span.end - offset) as usize)];
                source.read_exact_at(piece, offset)?;
                plain.take(offset, piece);
            }
        }
    }
    let magnitude = plain.magnitude;
    ensure!(
        magnitude.is_finite(),
        "the fixture holds values that are not finite 64-bit floats, so no sum of it could be checked"
    );
    Ok(Reference { bytes: Bytes(bytes), answer: plain.answer().filter(|_| needs_answer), magnitude })
}
