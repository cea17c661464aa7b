//! The bytes that labrun writes. They are made before the timer, and each write only stamps them.
//!
//! Writes take windows of a pool of random bytes in turn, so that storage cannot compress them. Each 4 KiB opens with a
//! stamp of its place and of the write's number, so that storage cannot share them, and a misplaced or stale one shows.

use super::route::Step;
use crate::model::{FILLER_PERIOD, Workload};
use crate::random::Stream;

/// The same on every host, unlike a page.
const STAMPED_EVERY: usize = 4096;
const STAMP: usize = 8;
/// A smaller chunk is all stamp, since a pool of so many windows would cost more than fresh bytes do.
const LEAST_POOLED: usize = 512;
const PERIOD: usize = FILLER_PERIOD as usize;
/// Even a tiny file's pool has several windows, so that two writes of one chunk differ throughout.
const LEAST_POOL: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub struct Filler {
    stream: Stream,
    pub chunk: u64,
    stamp_len: usize,
    pub window_len: usize,
    pub windows: usize,
}

impl Filler {
    /// `total` is the size of all the files that will be written.
    pub fn new(workload: &Workload, chunk: u64, total: u64, seed: u64) -> Filler {
        let window_len = (chunk as usize).next_multiple_of(64);
        let is_pooled = chunk as usize >= LEAST_POOLED;
        let pooled = if is_pooled { (total.clamp(LEAST_POOL, FILLER_PERIOD) as usize).div_ceil(window_len) } else { 0 };
        Filler {
            stream: Stream::new(seed, "write"),
            chunk,
            stamp_len: if is_pooled { STAMP } else { chunk as usize },
            window_len,
            windows: pooled.max(workload.least_write_buffers() as usize),
        }
    }

    pub fn pool_len(&self) -> usize {
        self.windows * self.window_len
    }

    pub fn fill(&self, pool: &mut [u8]) {
        for period in pool.chunks_mut(PERIOD) {
            self.stream.fill(period, |bits| bits);
        }
    }

    /// Which window the write with this number takes.
    #[inline]
    pub fn window(&self, number: u64) -> usize {
        (number % self.windows as u64) as usize
    }

    /// Readies a window for a step.
    #[inline]
    pub fn stamp(&self, window: &mut [u8], step: &Step) {
        let bytes = &mut window[..(step.span.end - step.span.start) as usize];
        for (block, offset) in bytes.chunks_mut(STAMPED_EVERY).zip((step.span.start..).step_by(STAMPED_EVERY)) {
            let len = self.stamp_len.min(block.len());
            self.write_stamp(&mut block[..len], step.number, offset);
        }
    }

    #[inline]
    fn write_stamp(&self, stamp: &mut [u8], number: u64, offset: u64) {
        let stream = self.stream.branch(number).branch(offset);
        match <&mut [u8; STAMP]>::try_from(&mut *stamp) {
            Ok(word) => *word = stream.at(0).to_le_bytes(),
            Err(_) => stream.fill(stamp, |bits| bits),
        }
    }

    /// Whether `found` is what write `number` put at `offset`. `window` is that write's, whatever stamps it has since had.
    #[inline]
    pub fn wrote(&self, found: &[u8], number: u64, offset: u64, window: &[u8]) -> bool {
        let mut stamp = [0; LEAST_POOLED];
        let blocks = found.chunks(STAMPED_EVERY).zip(window.chunks(STAMPED_EVERY));
        blocks.zip((offset..).step_by(STAMPED_EVERY)).all(|((found, pooled), offset)| {
            let len = self.stamp_len.min(found.len());
            self.write_stamp(&mut stamp[..len], number, offset);
            found[..len] == stamp[..len] && found[len..] == pooled[len..found.len()]
        })
    }
}

/// Makes again what writes left in a file, in the same small memory for any chunk and depth.
pub struct Renderer {
    filler: Filler,
    /// One period of the pool, and a little of the next.
    period: Vec<u8>,
}

impl Renderer {
    pub fn new(filler: Filler) -> Renderer {
        let mut period = vec![0; filler.pool_len().min(PERIOD + STAMPED_EVERY)];
        filler.fill(&mut period);
        Renderer { filler, period }
    }

    /// Overlays `out`, which stands at `offset`, with the write that `number_at` names for each chunk counted from `start`.
    pub fn render(&self, mut out: &mut [u8], mut offset: u64, start: u64, number_at: impl Fn(u64) -> Option<u64>) {
        while !out.is_empty() {
            let (place, skip) = ((offset - start) / self.filler.chunk, (offset - start) % self.filler.chunk);
            let (piece, rest) = out.split_at_mut(out.len().min((self.filler.chunk - skip) as usize));
            if let Some(number) = number_at(place) {
                self.render_write(piece, number, offset - skip, skip as usize);
            }
            offset += piece.len() as u64;
            out = rest;
        }
    }

    /// Fills `out` with what stands `skip` bytes into write `number`, which began at `offset`.
    fn render_write(&self, mut out: &mut [u8], number: u64, offset: u64, mut skip: usize) {
        let window = self.filler.window(number) * self.filler.window_len;
        let mut stamp = [0; LEAST_POOLED];
        let stamp = &mut stamp[..self.filler.stamp_len];
        while !out.is_empty() {
            let in_block = skip % STAMPED_EVERY;
            let (block, rest) = out.split_at_mut(out.len().min(STAMPED_EVERY - in_block));
            block.copy_from_slice(&self.period[(window + skip) % PERIOD..][..block.len()]);
            self.filler.write_stamp(stamp, number, offset + (skip - in_block) as u64);
            let stamped = stamp.len().saturating_sub(in_block).min(block.len());
            block[..stamped].copy_from_slice(&stamp[in_block.min(stamp.len())..][..stamped]);
            skip += block.len();
            out = rest;
        }
    }
}
