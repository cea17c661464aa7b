//! Linux native AIO, which libc does not wrap. A request that is not direct is carried out as it is submitted.

use super::{Direction, Driver, RawRequest};
use nix::errno::Errno;
use nix::sys::time::TimeSpec;
use std::io;
use std::time::Duration;

const READ: u16 = 0;
const WRITE: u16 = 1;

/// `struct iocb`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Control {
    tag: u64,
    /// `aio_key` in the low half and `aio_rw_flags` in the high, in either byte order.
    key_and_flags: u64,
    opcode: u16,
    priority: i16,
    fd: u32,
    start: u64,
    len: u64,
    offset: u64,
    unused: [u64; 2],
}

/// `struct io_event`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Event {
    tag: u64,
    control: u64,
    result: i64,
    second_result: i64,
}

pub struct Aio {
    context: libc::c_ulong,
    pushed: Vec<Control>,
    /// Room for the list of addresses that `io_submit` takes.
    addresses: Vec<*mut Control>,
    events: Vec<Event>,
    /// The part of `events` that has yet to be taken.
    fresh: std::ops::Range<usize>,
}

impl Aio {
    pub fn new(depth: usize) -> io::Result<Aio> {
        let mut context: libc::c_ulong = 0;
        // SAFETY: the kernel writes one word to `context`.
        Errno::result(unsafe { libc::syscall(libc::SYS_io_setup, depth, &raw mut context) })?;
        Ok(Aio {
            context,
            pushed: Vec::with_capacity(depth),
            addresses: Vec::with_capacity(depth),
            events: vec![Event::default(); depth],
            fresh: 0..0,
        })
    }
}

impl Driver for Aio {
    unsafe fn push(&mut self, RawRequest { direction, tag, fd, start, len, offset, flags }: RawRequest) {
        self.pushed.push(Control {
            tag,
            key_and_flags: u64::from(flags) << 32,
            opcode: if direction == Direction::Read { READ } else { WRITE },
            fd: fd as u32,
            start: start as u64,
            len: len.into(),
            offset,
            ..Control::default()
        });
    }

    fn unsubmitted(&mut self) -> usize {
        self.pushed.len()
    }

    fn submit(&mut self) -> io::Result<u64> {
        let mut calls = 0;
        while !self.pushed.is_empty() {
            self.addresses.clear();
            self.addresses.extend(self.pushed.iter_mut().map(std::ptr::from_mut));
            let (count, list) = (self.addresses.len(), self.addresses.as_mut_ptr());
            // SAFETY: the kernel copies the `count` controls during the call, and `push` has vouched for their memory.
            let taken = Errno::result(unsafe { libc::syscall(libc::SYS_io_submit, self.context, count, list) })?;
            self.pushed.drain(..taken as usize);
            calls += 1;
        }
        Ok(calls)
    }

    fn wait(&mut self, timeout: Option<Duration>) -> io::Result<u64> {
        let calls = self.submit()?;
        if !self.fresh.is_empty() {
            return Ok(calls);
        }
        let timeout = timeout.map(TimeSpec::from);
        let timeout: *const libc::timespec = timeout.as_ref().map_or(std::ptr::null(), |time| time.as_ref());
        let (least, room, events) = (1usize, self.events.len(), self.events.as_mut_ptr());
        // SAFETY: `events` has room for `room` events, and `timeout` is null or outlives the call.
        let count = unsafe { libc::syscall(libc::SYS_io_getevents, self.context, least, room, events, timeout) };
        self.fresh = match Errno::result(count) {
            Err(Errno::EINTR) => 0..0,
            count => 0..count? as usize,
        };
        Ok(calls + 1)
    }

    fn pop(&mut self) -> Option<(u64, i64)> {
        let event = self.events[self.fresh.next()?];
        Some((event.tag, event.result))
    }
}

impl Drop for Aio {
    /// Takes tens of milliseconds, so it belongs outside any timer.
    fn drop(&mut self) {
        // SAFETY: the context is this value's own, and is not used again.
        unsafe { libc::syscall(libc::SYS_io_destroy, self.context) };
    }
}
