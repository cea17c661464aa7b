//! `read` into one buffer, a chunk at a time. A route that is not one sweep uses `pread`.

use super::{Mover, Part, Sink};
use crate::arm::buffer::{self, Memory};
use crate::arm::meter::Meter;
use crate::arm::transfer::{Flags, ended_early, in_whole_blocks};
use crate::fault::{Context, Result, ensure};
use crate::model::{CallKind, Workload};
use std::fs::File;
use std::io::{Read as _, Seek, SeekFrom};

pub struct Read {
    buffer: Memory,
}

impl Read {
    pub fn new(chunk: usize, workload: &Workload) -> Result<Read> {
        let mut buffer = buffer::allocate(chunk, workload.how.buffer)?;
        buffer::ready_for_reads(&mut buffer, workload);
        Ok(Read { buffer })
    }
}

impl Mover for Read {
    fn run(&mut self, part: &Part, sink: &mut Sink) -> Result<()> {
        let (mut file, buffer) = (part.open_advised()?, &mut *self.buffer);
        let (flags, extent) = (Flags::of(part.workload), part.route.extent());
        let by_position = part.route.is_one_sweep() && flags.is_empty();
        if by_position && extent.start > 0 {
            file.seek(SeekFrom::Start(extent.start))?;
        }
        for step in part.route.steps() {
            let Some(began) = sink.meter.start_operation() else { break };
            part.keep_cold(&file, &step)?;
            let (offset, wanted) = (step.span.start, (step.span.end - step.span.start) as usize);
            let asked = &mut buffer[..in_whole_blocks(wanted, part.alignment)];
            if by_position {
                read_on(&file, asked, wanted, offset, &mut sink.meter)?;
            } else {
                flags.read_at(&file, asked, wanted, offset, &mut sink.meter)?;
            }
            sink.meter.end_call(CallKind::Read);
            sink.take(offset, &buffer[..wanted], began)?;
        }
        // A program that reads to the end learns of it from one more call.
        if by_position && part.workload.length.is_none() && extent.end == part.size && extent.end % part.alignment == 0
        {
            ensure!(sink.meter.call(|| file.read(buffer))? == 0, "the file is longer than it was");
        }
        Ok(())
    }
}

/// Reads at least `wanted` bytes from the descriptor's position, which is `offset`.
#[inline]
fn read_on(mut file: &File, buffer: &mut [u8], wanted: usize, offset: u64, meter: &mut Meter) -> Result<()> {
    let mut done = 0;
    while done < wanted {
        let count = meter.call(|| file.read(&mut buffer[done..])).context("read failed")?;
        ensure!(count > 0, ended_early(offset + done as u64));
        done += count;
    }
    Ok(())
}
