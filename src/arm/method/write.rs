//! `work = "write"`, by `write` calls or through a mapping.

use super::{Mover, Part, Sink};
use crate::arm::{buffer, filler};
use crate::model::{Buffer, SyncMode};
use crate::sys;
use anyhow::{Context, Result};
use memmap2::{MmapMut, MmapOptions};
use std::ops::Range;

struct Chunk(MmapMut);

impl Chunk {
    fn new(len: usize, kind: Buffer, seed: u64) -> Result<Chunk> {
        let mut memory = buffer::allocate(len, kind)?;
        filler::fill(&mut memory, seed);
        Ok(Chunk(memory))
    }

    fn stamped(&mut self, span: &Range<u64>) -> &[u8] {
        let bytes = &mut self.0[..(span.end - span.start) as usize];
        filler::stamp(bytes, span.start);
        bytes
    }
}

pub struct Calls(Chunk);

impl Calls {
    pub fn new(chunk: usize, kind: Buffer, seed: u64) -> Result<Self> {
        Chunk::new(chunk, kind, seed).map(Calls)
    }
}

impl Mover for Calls {
    fn run(&mut self, part: &Part, sink: &mut Sink) -> Result<()> {
        part.route.spans().try_for_each(|span| sink.take(span.start, self.0.stamped(&span)))
    }
}

pub struct Mapped(Chunk);

impl Mapped {
    pub fn new(chunk: usize, seed: u64) -> Result<Self> {
        Chunk::new(chunk, Buffer::Fresh, seed).map(Mapped)
    }
}

impl Mover for Mapped {
    fn run(&mut self, part: &Part, sink: &mut Sink) -> Result<()> {
        let output = sink.output.as_ref().expect("a write has an output");
        if output.len() == 0 {
            return Ok(());
        }
        output.file.set_len(output.len())?;
        let mut options = MmapOptions::new();
        if part.workload.how.populate {
            options.populate();
        }
        let mut map = sys::map_file_mut(&output.file, options.len(output.len() as usize)).context("mmap failed")?;
        for span in part.route.spans() {
            let (start, bytes) = (span.start as usize, self.0.stamped(&span));
            let began = sink.meter.begin();
            map[start..start + bytes.len()].copy_from_slice(bytes);
            if part.workload.how.sync == SyncMode::Each {
                map.flush_range(start, bytes.len()).context("msync failed")?;
            }
            sink.meter.end(began);
            sink.meter.bytes += bytes.len() as u64;
        }
        sink.meter.at_peak();
        Ok(())
    }
}
