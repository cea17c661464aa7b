//! Reads and writes at an offset, with the flags that `advice` may call for.

use super::meter::Meter;
use crate::fault::{Fault, Result, ensure};
use crate::model::{Advice, Workload};
use rustix::io::{ReadWriteFlags, preadv2, pwritev2};
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::os::unix::fs::FileExt;

const RWF_DONTCACHE: u32 = 0x80;

/// `RWF_*`.
#[derive(Clone, Copy)]
pub struct Flags(pub u32);

/// Direct I/O moves whole blocks: a read of the tail comes back short, and a write of it is cut off afterwards.
#[inline]
pub fn in_whole_blocks(len: usize, alignment: u64) -> usize {
    if alignment == 1 { len } else { len.next_multiple_of(alignment as usize) }
}

pub fn ended_early(offset: u64) -> Fault {
    Fault::failed(format!("the file ended early, at byte {offset}"))
}

impl Flags {
    pub fn of(workload: &Workload) -> Flags {
        Flags(if workload.how.advice == Advice::Dontcache { RWF_DONTCACHE } else { 0 })
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Reads at least `wanted` bytes into the start of `buffer`, which direct I/O may have made a little longer.
    #[inline]
    pub fn read_at(self, file: &File, buffer: &mut [u8], wanted: usize, offset: u64, meter: &mut Meter) -> Result<()> {
        let mut done = 0;
        while done < wanted {
            let (rest, offset) = (&mut buffer[done..], offset + done as u64);
            let count = match self.0 {
                0 => meter.call(|| file.read_at(rest, offset)),
                bits => meter.call(|| {
                    preadv2(file, &mut [IoSliceMut::new(rest)], offset, ReadWriteFlags::from_bits_retain(bits))
                }),
            };
            let count = count.map_err(|error| self.explain(error, "read failed"))?;
            ensure!(count > 0, ended_early(offset));
            done += count;
        }
        Ok(())
    }

    /// One call, which may be short.
    #[inline]
    pub fn write_at(self, file: &File, bytes: &[u8], offset: u64, meter: &mut Meter) -> Result<usize> {
        let count = match self.0 {
            0 => meter.call(|| file.write_at(bytes, offset)),
            bits => {
                meter.call(|| pwritev2(file, &[IoSlice::new(bytes)], offset, ReadWriteFlags::from_bits_retain(bits)))
            }
        };
        count.map_err(|error| self.explain(error, "cannot write the output"))
    }

    #[cold]
    pub fn explain(self, error: io::Error, what: &'static str) -> Fault {
        match error.raw_os_error() {
            Some(libc::EOPNOTSUPP) if !self.is_empty() => {
                let cause = "`dontcache` was refused: RWF_DONTCACHE needs Linux 6.14, and a file system that has it";
                Fault::Unsupported(cause.into())
            }
            None if error.kind() == io::ErrorKind::Unsupported => Fault::Unsupported(error.to_string()),
            _ => Fault::from(error).reword(|cause| format!("{what}: {cause}")),
        }
    }
}
