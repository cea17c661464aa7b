//! Keeps `depth` requests in flight, with io_uring or native AIO. Completions come short and out of order.
//!
//! The kernel keeps no order among requests. So one that shares its chunk with an earlier one waits for it, if either
//! writes, and a sync waits for all the writes that it is to cover.

use super::{Mover, Part, Sink, Writer};
use crate::arm::buffer::{self, Memory};
use crate::arm::meter::Turn;
use crate::arm::pace::Moment;
use crate::arm::route::{Step, Steps};
use crate::arm::transfer::{Flags, ended_early, in_whole_blocks};
use crate::fault::{Fault, Result, ensure};
use crate::model::{Buffer, CallKind, Method, Workload};
use crate::sys::{Completion, Direction, Interface, Queue, Request};
use std::collections::VecDeque;
use std::fs::File;
use std::iter::Peekable;

/// The kernel holds back the requests of one call until it has prepared them all, and an emptied device waits meanwhile.
/// So direct I/O refills its queue in this many parts. The page cache has no queue to keep full, and takes one call.
const BATCHES: usize = 16;

#[derive(Clone, Default)]
struct Operation {
    step: Step,
    began: Moment,
    /// The present request is a write. A copy's operation has a read first.
    is_writing: bool,
    request_began: Moment,
    /// How much of the present request is done.
    done: usize,
}

impl Operation {
    fn len(&self) -> usize {
        (self.step.span.end - self.step.span.start) as usize
    }
}

/// A step that is in flight or waiting, as far as others must give way to it.
#[derive(Clone, Copy)]
struct Claim {
    number: u64,
    place: u64,
    writes: bool,
}

pub struct Queued {
    /// Its buffers are the filler's windows, and then those to read into.
    queue: Queue,
    depth: usize,
    /// The most new requests that one call submits.
    batch: usize,
    writer: Option<Writer>,
    /// By buffer.
    operations: Vec<Operation>,
    /// To read into. The last to be freed is the first to be used again, while it is still in the CPU's cache.
    free: Vec<usize>,
    /// For a work that needs its bytes in order: the buffers in use, as they were started.
    in_order: VecDeque<usize>,
    /// Kept only where steps may meet.
    claims: Vec<Claim>,
    waiting: VecDeque<Operation>,
    /// Taken from the queue, and yet to be handled.
    completions: VecDeque<Completion>,
}

fn open_queue(method: Method, depth: usize, memory: Memory, buffer_len: usize) -> Result<Queue> {
    let (interface, name, suspect) = match method {
        Method::Aio => (Interface::Aio, "native AIO", "a sandbox can deny it, and fs.aio-max-nr limits it"),
        _ => (Interface::IoUring, "io_uring", "a container's seccomp profile or kernel.io_uring_disabled can deny it"),
    };
    let queue = Queue::new(interface, depth, memory.mapping, memory.usable, buffer_len);
    queue.map_err(|error| match error.raw_os_error() {
        Some(libc::ENOSYS) if interface == Interface::IoUring => {
            Fault::Unsupported(format!("{name} is not available: it needs Linux 5.6, and {suspect}"))
        }
        Some(_) => Fault::Unsupported(format!("{name} is not available ({error}); {suspect}")),
        None => Fault::Unsupported(format!("{name} is not available: {error}")),
    })
}

/// Whether this host has a method's queue.
pub fn try_queue(method: Method) -> Result<()> {
    open_queue(method, 1, buffer::allocate(1, Buffer::Fresh)?, 1).map(drop)
}

impl Queued {
    pub fn new(workload: &Workload, writer: Option<Writer>) -> Result<Queued> {
        let how = &workload.how;
        let depth = how.depth.unwrap_or(1) as usize;
        let buffer_len = (how.chunk.unwrap_or_default().0 as usize).next_multiple_of(64);
        let windows = writer.as_ref().map_or(0, |writer| writer.filler.windows);
        let buffers = windows + if workload.work.traits().reads { depth } else { 0 };
        let mut memory = buffer::allocate(buffers * buffer_len, how.buffer)?;
        let (pool, to_read_into) = memory.split_at_mut(windows * buffer_len);
        if let Some(writer) = &writer {
            writer.filler.fill(pool);
        }
        buffer::ready_for_reads(to_read_into, workload);
        Ok(Queued {
            queue: open_queue(how.method, depth, memory, buffer_len)?,
            depth,
            batch: if workload.direct { depth.div_ceil(BATCHES) } else { depth },
            writer,
            operations: vec![Operation::default(); buffers],
            free: (windows..buffers).rev().collect(),
            in_order: VecDeque::with_capacity(depth),
            claims: Vec::with_capacity(depth),
            waiting: VecDeque::with_capacity(depth),
            completions: VecDeque::with_capacity(depth),
        })
    }
}

impl Mover for Queued {
    fn run(&mut self, part: &Part, sink: &mut Sink) -> Result<()> {
        let source = match (&self.writer, &sink.output) {
            (Some(_), Some(output)) => part.advise_output(output).map(|()| None)?,
            _ => Some(part.open_advised()?),
        };
        let is_call = part.workload.sync_call().is_some_and(|call| !call.is_open_flag());
        Flight {
            steps: part.route.steps().peekable(),
            steps_may_meet: self.writer.is_some() && !part.workload.how.visits_each_once(),
            group: part.workload.how.sync.group().filter(|_| is_call).unwrap_or(u64::MAX),
            flags: Flags::of(part.workload),
            state: self,
            part,
            sink,
            source,
            unfinished: 0,
            writes_in_group: 0,
        }
        .run()
    }
}

/// One part on its way through the queue.
struct Flight<'a> {
    state: &'a mut Queued,
    part: &'a Part<'a>,
    sink: &'a mut Sink,
    steps: Peekable<Steps<'a>>,
    /// `None` where the work reads its own output, or nothing.
    source: Option<File>,
    flags: Flags,
    steps_may_meet: bool,
    /// How many writes share a sync.
    group: u64,
    /// Operations that have begun.
    unfinished: usize,
    writes_in_group: u64,
}

impl Flight<'_> {
    fn run(&mut self) -> Result<()> {
        loop {
            let next_due = self.refill()?;
            let clock = self.sink.meter.clock;
            if self.unfinished == 0 {
                let Some(due) = next_due else { return Ok(()) };
                clock.wait_until(due);
                continue;
            }
            let calls = self.state.queue.wait(next_due.map(|due| clock.sleep_before(due)));
            self.sink.meter.calls += calls.map_err(|error| self.flags.explain(error, "cannot wait for requests"))?;
            self.sink.meter.tick();
            self.take_completions()?;
            for _ in 0..self.state.waiting.len() {
                let operation = self.state.waiting.pop_front().expect("it was counted");
                self.sink.meter.start_call();
                self.start_or_hold(operation);
            }
        }
    }

    /// A device may finish its whole queue at once. It gets new requests as room comes free, not after all are handled.
    fn take_completions(&mut self) -> Result<()> {
        let ended = self.sink.meter.latest();
        while let Some(completion) = self.state.queue.completed() {
            self.state.completions.push_back(completion);
        }
        while let Some(completion) = self.state.completions.pop_front() {
            self.sink.meter.rewind(ended);
            self.complete(completion)?;
            if self.part.workload.direct && self.state.waiting.is_empty() && !self.state.completions.is_empty() {
                self.refill()?;
                self.submit_a_full_batch()?;
            }
        }
        Ok(())
    }

    fn submit_a_full_batch(&mut self) -> Result<()> {
        if self.state.queue.unsubmitted() >= self.state.batch {
            let calls = self.state.queue.submit();
            self.sink.meter.calls += calls.map_err(|error| self.flags.explain(error, "cannot submit requests"))?;
        }
        Ok(())
    }

    /// Begins operations while there is room. Returns when the next is due, if only time holds it back.
    fn refill(&mut self) -> Result<Option<Moment>> {
        while self.unfinished < self.state.depth && self.writes_in_group < self.group && self.steps.peek().is_some() {
            self.submit_a_full_batch()?;
            let began = match self.sink.meter.turn() {
                Turn::Now(began) => began,
                Turn::At(due) => return Ok(Some(due)),
                Turn::Over => break,
            };
            let step = self.steps.next().expect("it was peeked at");
            if let Some(source) = &self.source {
                self.part.keep_cold(source, &step)?;
            }
            let is_copy = self.source.is_some() && self.sink.output.is_some();
            self.unfinished += 1;
            self.writes_in_group += u64::from(step.writes || is_copy);
            if self.steps_may_meet {
                self.state.claims.push(Claim { number: step.number, place: step.place, writes: step.writes });
            }
            self.start_or_hold(Operation { is_writing: step.writes, step, began, ..Operation::default() });
        }
        Ok(None)
    }

    fn start_or_hold(&mut self, operation: Operation) {
        let (state, step) = (&mut *self.state, &operation.step);
        let is_in_the_way =
            |other: &Claim| other.place == step.place && other.number < step.number && (other.writes || step.writes);
        let window = state.writer.as_ref().filter(|_| step.writes).map(|writer| writer.filler.window(step.number));
        let is_in_use = |window| state.queue.is_lent(window) || state.completions.iter().any(|it| it.buffer == window);
        if state.claims.iter().any(is_in_the_way) || window.is_some_and(is_in_use) {
            return state.waiting.push_back(operation);
        }
        let buffer = window.or_else(|| state.free.pop()).expect("there are `depth` buffers to read into");
        if let Some(Writer { filler, ledger }) = state.writer.as_mut().filter(|_| step.writes) {
            filler.stamp(state.queue.buffer_mut(buffer), step);
            ledger.enter_write(step);
        }
        if self.part.workload.work.is_ordered() {
            state.in_order.push_back(buffer);
        }
        state.operations[buffer] = Operation { request_began: self.sink.meter.latest(), ..operation };
        self.request(buffer);
    }

    /// Asks for the rest of an operation's present request.
    fn request(&mut self, buffer: usize) {
        let operation = &self.state.operations[buffer];
        let offset = operation.step.span.start + operation.done as u64;
        let (file, offset) = match (&self.source, &self.sink.output) {
            (Some(source), _) if !operation.is_writing => (source, offset),
            (_, Some(output)) => (&output.file, output.place(offset)),
            _ => unreachable!("a work has a source or an output"),
        };
        let direction = if operation.is_writing { Direction::Write } else { Direction::Read };
        let part = operation.done..in_whole_blocks(operation.len(), self.part.alignment);
        self.state.queue.push(Request { direction, buffer, part, file, offset, flags: self.flags.0 });
    }

    fn complete(&mut self, Completion { buffer, moved }: Completion) -> Result<()> {
        let moved = moved.map_err(|error| self.flags.explain(error, "a request failed"))?;
        let operation = &mut self.state.operations[buffer];
        ensure!(moved > 0, ended_early(operation.step.span.start + operation.done as u64));
        operation.done += moved;
        if operation.done < operation.len() {
            self.request(buffer);
            return Ok(());
        }
        let kind = if operation.is_writing { CallKind::Write } else { CallKind::Read };
        self.sink.meter.record(kind, operation.request_began);
        match &mut self.sink.output {
            Some(output) if operation.is_writing => output.count_write(operation.len()),
            Some(_) if self.source.is_some() => {
                (operation.is_writing, operation.done) = (true, 0);
                operation.request_began = self.sink.meter.latest();
                self.request(buffer);
                return Ok(());
            }
            _ => {}
        }
        if self.state.in_order.is_empty() {
            return self.finish(buffer);
        }
        while let Some(first) = self.state.in_order.pop_front_if(|first| {
            let operation = &self.state.operations[*first];
            operation.done >= operation.len()
        }) {
            self.finish(first)?;
        }
        Ok(())
    }

    fn finish(&mut self, buffer: usize) -> Result<()> {
        let Queued { queue, operations, writer, free, claims, .. } = &mut *self.state;
        let (operation, Sink { worker, output, meter }) = (&operations[buffer], &mut *self.sink);
        let (step, bytes) = (&operation.step, &queue.buffer(buffer)[..operation.len()]);
        if !step.writes {
            free.push(buffer);
            match writer {
                Some(Writer { filler, ledger }) => {
                    ledger.check_read(step, bytes, filler, |window| queue.buffer(window))?
                }
                None => worker.take(step.span.start, bytes),
            }
        }
        if let Some(index) = claims.iter().position(|claim| claim.number == step.number) {
            claims.swap_remove(index);
        }
        self.unfinished -= 1;
        if let Some(output) = output.as_mut().filter(|output| self.unfinished == 0 && output.is_sync_due()) {
            meter.start_call();
            output.sync_if_due(meter)?;
            self.writes_in_group = 0;
        }
        meter.end_operation(operation.began, bytes.len() as u64);
        Ok(())
    }
}
