//! An io_uring that owns its buffers, so that none can be touched or freed while the kernel has it.

use io_uring::{IoUring, opcode, types};
use memmap2::{MmapMut, MmapRaw};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;

/// The most that one request moves.
const LARGEST_REQUEST: usize = 0x7fff_f000;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Read,
    Write,
}

pub struct Ring {
    ring: IoUring,
    /// `None` only while being dropped.
    memory: Option<MmapRaw>,
    slot_len: usize,
    busy: Vec<bool>,
}

impl Ring {
    /// Divides `memory` into `slots` equal buffers.
    pub fn new(memory: MmapMut, slots: usize, slot_len: usize) -> io::Result<Ring> {
        assert!(slots.checked_mul(slot_len).is_some_and(|needed| needed <= memory.len()));
        // Both flags only spare the kernel work, and kernels before 6.1 refuse them.
        let ring = match IoUring::builder().setup_single_issuer().setup_defer_taskrun().build(slots as u32) {
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) => IoUring::new(slots as u32),
            built => built,
        }?;
        Ok(Ring { ring, memory: Some(memory.into()), slot_len, busy: vec![false; slots] })
    }

    /// The buffer of a slot that has no request in flight.
    pub fn buffer(&mut self, slot: usize) -> &mut [u8] {
        assert!(!self.busy[slot]);
        let base = self.memory.as_ref().expect("the ring is alive").as_mut_ptr();
        // SAFETY: the slot lies inside the mapping, the kernel is not using it, and `&mut self` keeps it so.
        unsafe { std::slice::from_raw_parts_mut(base.add(slot * self.slot_len), self.slot_len) }
    }

    pub fn queue(&mut self, direction: Direction, slot: usize, part: Range<usize>, file: &File, offset: u64) {
        let bytes = &mut self.buffer(slot)[part];
        let (fd, start, len) =
            (types::Fd(file.as_raw_fd()), bytes.as_mut_ptr(), bytes.len().min(LARGEST_REQUEST) as u32);
        let request = match direction {
            Direction::Read => opcode::Read::new(fd, start, len).offset(offset).build(),
            Direction::Write => opcode::Write::new(fd, start, len).offset(offset).build(),
        };
        self.busy[slot] = true;
        // SAFETY: the buffer stays mapped, and is not lent out, until its completion clears `busy`.
        unsafe { self.ring.submission().push(&request.user_data(slot as u64)) }
            .expect("the queue has an entry for each slot");
    }

    /// Requests that have yet to be submitted.
    pub fn queued(&mut self) -> usize {
        self.ring.submission().len()
    }

    /// Submits what is queued, and waits for that many completions.
    pub fn enter(&mut self, completions: usize) -> io::Result<()> {
        match self.ring.submit_and_wait(completions) {
            Err(error) if error.kind() != io::ErrorKind::Interrupted => Err(error),
            _ => Ok(()),
        }
    }

    /// A finished request's slot, and the bytes that it moved.
    pub fn completed(&mut self) -> Option<(usize, io::Result<usize>)> {
        let entry = self.ring.completion().next()?;
        let slot = entry.user_data() as usize;
        self.busy[slot] = false;
        Some((slot, usize::try_from(entry.result()).map_err(|_| io::Error::from_raw_os_error(-entry.result()))))
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        if self.busy.contains(&true) {
            // The kernel may still write to it.
            std::mem::forget(self.memory.take());
        }
    }
}
