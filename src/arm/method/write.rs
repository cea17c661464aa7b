//! The works `write` and `mixed`, by plain calls or through a mapping.

use super::{Mover, Part, Sink, Writer, mmap};
use crate::arm::buffer::{self, Memory};
use crate::arm::route::Step;
use crate::arm::transfer::{Flags, in_whole_blocks};
use crate::fault::{Context, Result};
use crate::model::{Buffer, CallKind, Workload};
use crate::sys;
use memmap2::MmapOptions;

struct Pool {
    writer: Writer,
    memory: Memory,
}

impl Pool {
    fn new(writer: Writer, kind: Buffer) -> Result<Pool> {
        let mut memory = buffer::allocate(writer.filler.pool_len(), kind)?;
        writer.filler.fill(&mut memory);
        Ok(Pool { writer, memory })
    }

    /// The bytes for a step that is about to write them.
    #[inline]
    fn stamped(&mut self, step: &Step) -> &[u8] {
        let Writer { filler, ledger } = &mut self.writer;
        let window = &mut self.memory[filler.window(step.number) * filler.window_len..];
        filler.stamp(window, step);
        ledger.enter_write(step);
        &window[..(step.span.end - step.span.start) as usize]
    }

    #[inline]
    fn check_read(&self, step: &Step, found: &[u8]) -> Result<()> {
        let Writer { filler, ledger } = &self.writer;
        ledger.check_read(step, found, filler, |window| &self.memory[window * filler.window_len..])
    }
}

pub struct Calls {
    pool: Pool,
    to_read_into: Memory,
}

impl Calls {
    pub fn new(writer: Writer, workload: &Workload) -> Result<Calls> {
        let mut to_read_into = buffer::allocate(writer.filler.window_len, workload.how.buffer)?;
        buffer::ready_for_reads(&mut to_read_into, workload);
        Ok(Calls { to_read_into, pool: Pool::new(writer, workload.how.buffer)? })
    }
}

impl Mover for Calls {
    fn run(&mut self, part: &Part, sink: &mut Sink) -> Result<()> {
        let (output, meter) = (sink.output.as_mut().expect("a write has an output"), &mut sink.meter);
        let flags = Flags::of(part.workload);
        part.advise_output(output)?;
        for step in part.route.steps() {
            let Some(began) = meter.start_operation() else { break };
            let len = (step.span.end - step.span.start) as usize;
            if step.writes {
                output.write(step.span.start, self.pool.stamped(&step), meter)?;
            } else {
                let asked = &mut self.to_read_into[..in_whole_blocks(len, part.alignment)];
                flags.read_at(&output.file, asked, len, output.place(step.span.start), meter)?;
                meter.end_call(CallKind::Read);
                self.pool.check_read(&step, &asked[..len])?;
            }
            meter.end_operation(began, len as u64);
        }
        Ok(())
    }
}

pub struct Mapped(Pool);

impl Mapped {
    pub fn new(writer: Writer) -> Result<Mapped> {
        Pool::new(writer, Buffer::Fresh).map(Mapped)
    }
}

impl Mover for Mapped {
    fn run(&mut self, part: &Part, sink: &mut Sink) -> Result<()> {
        let (output, meter) = (sink.output.as_mut().expect("a write has an output"), &mut sink.meter);
        if output.len() == 0 {
            return Ok(());
        }
        if output.file.metadata()?.len() < output.len() {
            output.file.set_len(output.len())?;
        }
        let mut options = MmapOptions::new();
        if mmap::populates_at_once(part.workload) {
            options.populate();
        }
        let mut map = sys::map_file_mut(&output.file, options.len(output.len() as usize)).context("mmap failed")?;
        mmap::advise(part.workload, |advice| map.advise(advice))?;
        // The least range that holds every write since the last sync.
        let (mut dirty_start, mut dirty_end) = (usize::MAX, 0);
        for step in part.route.steps() {
            let Some(began) = meter.start_operation() else { break };
            let (start, end) = (output.place(step.span.start) as usize, output.place(step.span.end) as usize);
            if step.writes {
                map[start..end].copy_from_slice(self.0.stamped(&step));
                meter.end_call(CallKind::Write);
                output.count_write(end - start);
                (dirty_start, dirty_end) = (dirty_start.min(start), dirty_end.max(end));
            } else {
                // Checking it is what reads it.
                self.0.check_read(&step, &map[start..end])?;
                meter.end_call(CallKind::Read);
            }
            if output.is_sync_due() && part.workload.how.sync_call.is_none() {
                map.flush_range(dirty_start, dirty_end - dirty_start).context("msync failed")?;
                meter.end_call(CallKind::Sync);
                output.count_sync();
                (dirty_start, dirty_end) = (usize::MAX, 0);
            }
            output.sync_if_due(meter)?;
            meter.end_operation(began, (end - start) as u64);
        }
        Ok(())
    }
}
