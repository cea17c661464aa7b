//! `read` into one buffer, a chunk at a time. A random pattern uses `pread`.

use super::{Mover, Part, Sink, ended_early};
use crate::arm::buffer;
use crate::model::Buffer;
use anyhow::{Context, Result, ensure};
use memmap2::MmapMut;
use std::io::{Read as _, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

pub struct Read {
    buffer: MmapMut,
}

impl Read {
    pub fn new(chunk: usize, kind: Buffer) -> Result<Read> {
        Ok(Read { buffer: buffer::allocate(chunk, kind)? })
    }
}

impl Mover for Read {
    fn run(&mut self, part: &Part, sink: &mut Sink) -> Result<()> {
        let mut file = part.open_advised()?;
        let (sequential, extent) = (part.route.is_sequential(), part.route.extent());
        if sequential && extent.start > 0 {
            file.seek(SeekFrom::Start(extent.start))?;
        }
        for mut span in part.route.spans() {
            while !span.is_empty() {
                let wanted = (span.end - span.start) as usize;
                // A direct read of the tail asks for whole blocks, and comes back short.
                let asked =
                    if part.workload.direct { wanted.next_multiple_of(part.alignment as usize) } else { wanted }
                        .min(self.buffer.len());
                let into = &mut self.buffer[..asked];
                let began = sink.meter.begin();
                let count = sink
                    .meter
                    .call(|| if sequential { file.read(into) } else { file.read_at(into, span.start) })
                    .context("read failed")?
                    .min(wanted);
                sink.meter.end(began);
                ensure!(count > 0, ended_early(span.start));
                sink.take(span.start, &self.buffer[..count])?;
                span.start += count as u64;
            }
        }
        // A program that reads to the end learns of it from one more call.
        if sequential && part.workload.length.is_none() && extent.end == part.size && extent.end % part.alignment == 0 {
            ensure!(sink.meter.call(|| file.read(&mut self.buffer))? == 0, "the file is longer than it was");
        }
        Ok(())
    }
}
