//! A queue of reads and writes that owns their buffers, so that none can be changed or freed while the kernel has it.

mod aio;
mod uring;

use memmap2::{MmapMut, MmapRaw};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, RawFd};
use std::time::Duration;

/// The most that one request moves.
const LARGEST_REQUEST: usize = 0x7fff_f000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interface {
    IoUring,
    Aio,
}

/// A read into, or a write from, a part of one buffer.
pub struct Request<'a> {
    pub direction: Direction,
    pub buffer: usize,
    pub part: Range<usize>,
    pub file: &'a File,
    pub offset: u64,
    /// `RWF_*`.
    pub flags: u32,
}

pub struct Completion {
    pub buffer: usize,
    pub moved: io::Result<usize>,
}

/// A request as the kernel takes it.
struct RawRequest {
    direction: Direction,
    tag: u64,
    fd: RawFd,
    start: *mut u8,
    len: u32,
    offset: u64,
    flags: u32,
}

trait Driver {
    /// # Safety
    /// The request's memory must stay mapped and unchanged until its completion has been taken.
    unsafe fn push(&mut self, request: RawRequest);

    fn unsubmitted(&mut self) -> usize;

    /// Returns how many system calls it took, as `wait` does.
    fn submit(&mut self) -> io::Result<u64>;

    fn wait(&mut self, timeout: Option<Duration>) -> io::Result<u64>;

    /// A request's tag, and a count of bytes or a negated error number.
    fn pop(&mut self) -> Option<(u64, i64)>;
}

pub struct Queue {
    driver: Box<dyn Driver>,
    /// `None` only while being dropped.
    memory: Option<MmapRaw>,
    /// Where the first buffer starts in `memory`.
    start: usize,
    buffer_len: usize,
    /// What the kernel is doing with each buffer.
    lent: Vec<Option<Direction>>,
}

impl Queue {
    /// Divides the part `usable` of `memory` into buffers of `buffer_len` bytes. At most `depth` may be in flight.
    pub fn new(
        interface: Interface,
        depth: usize,
        memory: MmapMut,
        usable: Range<usize>,
        buffer_len: usize,
    ) -> io::Result<Queue> {
        assert!(usable.end <= memory.len());
        let driver: Box<dyn Driver> = match interface {
            Interface::IoUring => Box::new(uring::Uring::new(depth)?),
            Interface::Aio => Box::new(aio::Aio::new(depth)?),
        };
        let lent = vec![None; usable.len() / buffer_len];
        Ok(Queue { driver, memory: Some(memory.into()), start: usable.start, buffer_len, lent })
    }

    fn address(&self, buffer: usize) -> *mut u8 {
        assert!(buffer < self.lent.len());
        let base = self.memory.as_ref().expect("the queue is alive").as_mut_ptr();
        base.wrapping_add(self.start + buffer * self.buffer_len)
    }

    pub fn is_lent(&self, buffer: usize) -> bool {
        self.lent[buffer].is_some()
    }

    /// A buffer that is not being read into.
    pub fn buffer(&self, buffer: usize) -> &[u8] {
        assert!(self.lent[buffer] != Some(Direction::Read));
        // SAFETY: the buffer lies inside the mapping, and the kernel at most reads it.
        unsafe { std::slice::from_raw_parts(self.address(buffer), self.buffer_len) }
    }

    /// A buffer that has no request in flight.
    pub fn buffer_mut(&mut self, buffer: usize) -> &mut [u8] {
        assert!(!self.is_lent(buffer));
        // SAFETY: the buffer lies inside the mapping, the kernel is not using it, and `&mut self` keeps it so.
        unsafe { std::slice::from_raw_parts_mut(self.address(buffer), self.buffer_len) }
    }

    pub fn push(&mut self, Request { direction, buffer, part, file, offset, flags }: Request) {
        let bytes = &mut self.buffer_mut(buffer)[part];
        let (start, len) = (bytes.as_mut_ptr(), bytes.len().min(LARGEST_REQUEST) as u32);
        let request = RawRequest { direction, tag: buffer as u64, fd: file.as_raw_fd(), start, len, offset, flags };
        self.lent[buffer] = Some(direction);
        // SAFETY: the buffer stays mapped, and is not lent out again, until its completion clears `lent`.
        unsafe { self.driver.push(request) }
    }

    pub fn unsubmitted(&mut self) -> usize {
        self.driver.unsubmitted()
    }

    /// Hands the kernel what has been pushed. Returns how many system calls that took.
    pub fn submit(&mut self) -> io::Result<u64> {
        self.driver.submit()
    }

    /// Submits, and waits for a completion, a signal or the timeout. Returns how many system calls that took.
    pub fn wait(&mut self, timeout: Option<Duration>) -> io::Result<u64> {
        self.driver.wait(timeout)
    }

    pub fn completed(&mut self) -> Option<Completion> {
        let (tag, result) = self.driver.pop()?;
        let buffer = tag as usize;
        self.lent[buffer] = None;
        let moved = usize::try_from(result).map_err(|_| io::Error::from_raw_os_error(-result as i32));
        Some(Completion { buffer, moved })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.lent.iter().any(Option::is_some) {
            // The kernel may still write to it.
            std::mem::forget(self.memory.take());
        }
    }
}
