//! Keeps `depth` requests in flight. Completions come short and out of order.
//!
//! Each slot takes one chunk through its stages: read, then the work or a write.

use super::{Mover, Part, Sink, ended_early};
use crate::arm::job::Unsupported;
use crate::arm::{buffer, filler};
use crate::model::{Work, Workload};
use crate::sys::{Direction, Ring};
use anyhow::{Context, Result, ensure};
use std::collections::VecDeque;
use std::fs::File;
use std::time::Instant;

/// The kernel holds back the requests of one call until it has prepared them all, and an emptied device waits meanwhile.
/// So direct I/O refills its queue in this many parts. The page cache has no queue to keep full, and takes one call.
const BATCHES: usize = 16;

#[derive(Clone)]
struct Slot {
    offset: u64,
    len: usize,
    /// How much of the present stage is done.
    done: usize,
    direction: Direction,
    began: Option<Instant>,
}

pub struct IoUring {
    ring: Ring,
    /// The most new requests that one call submits.
    batch: usize,
    slots: Vec<Slot>,
    /// The last to be freed is the first to be used again, while it is still in the CPU's cache.
    free: Vec<usize>,
    /// For a work that needs its bytes in order: the slots in use, as they were started.
    in_order: VecDeque<usize>,
}

impl IoUring {
    pub fn new(workload: &Workload, chunk: usize, seed: u64) -> Result<IoUring> {
        let (depth, slot_len) = (workload.how.depth.unwrap_or(1) as usize, chunk.next_multiple_of(64));
        let mut memory = buffer::allocate(depth * slot_len, workload.how.buffer)?;
        if workload.direct {
            // btrfs serves a direct request from the page cache when the buffer has yet to be faulted in.
            memory.fill(0);
        }
        let ring = Ring::new(memory, depth, slot_len);
        let mut ring = ring.map_err(|error| Unsupported(format!("io_uring is not available ({error}); a container's seccomp profile or kernel.io_uring_disabled can deny it")))?;
        if workload.work == Work::Write {
            (0..depth).for_each(|slot| filler::fill(ring.buffer(slot), seed));
        }
        let idle = Slot { offset: 0, len: 0, done: 0, direction: Direction::Read, began: None };
        Ok(IoUring {
            ring,
            batch: if workload.direct { depth.div_ceil(BATCHES) } else { depth },
            slots: vec![idle; depth],
            free: (0..depth).rev().collect(),
            in_order: VecDeque::with_capacity(depth),
        })
    }

    /// Asks for the rest of a slot's present stage.
    fn queue(&mut self, index: usize, part: &Part, source: Option<&File>, sink: &Sink) {
        let slot = &mut self.slots[index];
        let (rest, offset) =
            (slot.done..slot.len.next_multiple_of(part.alignment as usize), slot.offset + slot.done as u64);
        let (file, offset) = match (slot.direction, source, &sink.output) {
            (Direction::Read, Some(source), _) => (source, offset),
            (Direction::Write, _, Some(output)) => (&output.file, output.place(offset)),
            _ => unreachable!("a read has a source, and a write an output"),
        };
        slot.began = sink.meter.begin();
        self.ring.queue(slot.direction, index, rest, file, offset);
    }

    fn completed(
        &mut self,
        index: usize,
        count: usize,
        part: &Part,
        source: Option<&File>,
        sink: &mut Sink,
    ) -> Result<()> {
        let slot = &mut self.slots[index];
        ensure!(count > 0, ended_early(slot.offset + slot.done as u64));
        slot.done += count;
        let whole = slot.done >= slot.len;
        if let Some(output) = sink.output.as_ref().filter(|_| whole && slot.direction == Direction::Write) {
            output.chunk_done()?;
        }
        sink.meter.end(slot.began);
        match (whole, slot.direction) {
            (false, _) => self.queue(index, part, source, sink),
            (true, Direction::Write) => {
                sink.meter.bytes += slot.len as u64;
                self.free.push(index);
            }
            (true, Direction::Read) if sink.output.is_some() => {
                (slot.direction, slot.done) = (Direction::Write, 0);
                self.queue(index, part, source, sink);
            }
            (true, Direction::Read) if self.in_order.is_empty() => self.deliver(index, sink)?,
            (true, Direction::Read) => {
                while let Some(first) =
                    self.in_order.pop_front_if(|first| self.slots[*first].done >= self.slots[*first].len)
                {
                    self.deliver(first, sink)?;
                }
            }
        }
        Ok(())
    }

    fn deliver(&mut self, index: usize, sink: &mut Sink) -> Result<()> {
        self.free.push(index);
        sink.take(self.slots[index].offset, &self.ring.buffer(index)[..self.slots[index].len])
    }
}

impl Mover for IoUring {
    fn run(&mut self, part: &Part, sink: &mut Sink) -> Result<()> {
        let work = part.workload.work;
        let source = (work != Work::Write).then(|| part.open_advised()).transpose()?;
        let direction = if source.is_some() { Direction::Read } else { Direction::Write };
        let mut spans = part.route.spans();
        loop {
            while let Some(&index) = self.free.last() {
                let Some(span) = spans.next() else { break };
                if self.ring.queued() >= self.batch {
                    sink.meter.call(|| self.ring.enter(0)).context("io_uring_enter failed")?;
                }
                self.free.pop();
                let len = (span.end - span.start) as usize;
                self.slots[index] = Slot { offset: span.start, len, done: 0, direction, began: None };
                if direction == Direction::Write {
                    filler::stamp(&mut self.ring.buffer(index)[..len], span.start);
                }
                self.in_order.extend(work.is_ordered().then_some(index));
                self.queue(index, part, source.as_ref(), sink);
            }
            if self.free.len() == self.slots.len() {
                return Ok(());
            }
            sink.meter.call(|| self.ring.enter(1)).context("io_uring_enter failed")?;
            while let Some((index, moved)) = self.ring.completed() {
                self.completed(index, moved.context("an io_uring request failed")?, part, source.as_ref(), sink)?;
            }
        }
    }
}
