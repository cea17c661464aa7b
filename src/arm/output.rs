//! The file that a copy or a write makes, as one thread sees it, and when it is synced.

use super::buffer;
use super::meter::Meter;
use super::transfer::{self, Flags};
use crate::fault::{Context, Result, ensure};
use crate::model::{Buffer, CallKind, SyncCall, SyncMode, Workload};
use crate::sys;
use nix::fcntl::{OFlag, openat};
use nix::sys::stat::Mode;
use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub struct OutputFile {
    pub file: File,
    /// The part of the source that it is to hold.
    range: Range<u64>,
    /// The descriptor's own position.
    cursor: u64,
    alignment: u64,
    flags: Flags,
    sync: SyncMode,
    sync_call: Option<SyncCall>,
    /// Writes since the last sync.
    unsynced: u64,
    /// A direct write of the last chunk has run past the end.
    is_padded: bool,
}

/// The flags of `open` that a workload's output needs.
pub fn open_flags(workload: &Workload) -> i32 {
    let syncing = match workload.sync_call() {
        Some(SyncCall::OSync) => libc::O_SYNC,
        Some(SyncCall::ODsync) => libc::O_DSYNC,
        _ => 0,
    };
    syncing | if workload.direct { libc::O_DIRECT } else { 0 }
}

/// Syncs a file, unless its writes have done so themselves.
pub fn sync(file: &File, call: SyncCall, meter: &mut Meter) -> Result<()> {
    let synced = match call {
        SyncCall::OSync | SyncCall::ODsync => return Ok(()),
        SyncCall::Fsync => file.sync_all(),
        SyncCall::Fdatasync => file.sync_data(),
        SyncCall::SyncFileRange => sys::write_back(file).map_err(io::Error::from),
    };
    meter.end_call(CallKind::Sync);
    synced.context("cannot sync the output")
}

/// Makes the names in a folder durable.
pub fn sync_folder(root: impl AsFd, folder: &Path, meter: &mut Meter) -> Result<()> {
    let opened = openat(root, folder, OFlag::O_DIRECTORY | OFlag::O_CLOEXEC, Mode::empty());
    let folder = File::from(opened.context("cannot open a folder of the output")?);
    meter.start_call();
    sync(&folder, SyncCall::Fsync, meter)
}

impl OutputFile {
    pub fn open(path: &Path, range: Range<u64>, workload: &Workload, alignment: u64) -> Result<OutputFile> {
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false).custom_flags(open_flags(workload));
        let opened = match options.open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                std::fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| options.open(path))
            }
            opened => opened,
        };
        Ok(OutputFile {
            file: opened.context("cannot create the output")?,
            range,
            cursor: 0,
            alignment,
            flags: Flags::of(workload),
            sync: workload.how.sync,
            sync_call: workload.sync_call(),
            unsynced: 0,
            is_padded: false,
        })
    }

    pub fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// Where the source's byte at `offset` goes.
    pub fn place(&self, offset: u64) -> u64 {
        offset - self.range.start
    }

    /// Moves the descriptor to where the source's `offset` goes, for a call that writes at its position.
    pub fn seek(&mut self, offset: u64) -> io::Result<()> {
        if self.cursor != self.place(offset) {
            self.cursor = self.file.seek(SeekFrom::Start(self.place(offset)))?;
        }
        Ok(())
    }

    /// Notes that a call wrote `count` bytes at the descriptor's position.
    pub fn advance(&mut self, count: usize) {
        self.cursor += count as u64;
    }

    /// Writes one chunk, and syncs if it is the last of its group.
    #[inline]
    pub fn write(&mut self, offset: u64, bytes: &[u8], meter: &mut Meter) -> Result<()> {
        let padded = transfer::in_whole_blocks(bytes.len(), self.alignment);
        if padded == bytes.len() {
            self.write_all(self.place(offset), bytes, meter)?;
        } else {
            let mut tail = buffer::allocate(padded, Buffer::Fresh)?;
            tail[..bytes.len()].copy_from_slice(bytes);
            self.write_all(self.place(offset), &tail, meter)?;
        }
        meter.end_call(CallKind::Write);
        self.count_write(bytes.len());
        self.sync_if_due(meter)
    }

    #[inline]
    fn write_all(&mut self, mut place: u64, mut bytes: &[u8], meter: &mut Meter) -> Result<()> {
        while !bytes.is_empty() {
            let count = if place == self.cursor && self.flags.is_empty() {
                let count = meter.call(|| (&self.file).write(bytes)).context("cannot write the output")?;
                self.advance(count);
                count
            } else {
                self.flags.write_at(&self.file, bytes, place, meter)?
            };
            ensure!(count > 0, "a write moved no bytes");
            (place, bytes) = (place + count as u64, &bytes[count..]);
        }
        Ok(())
    }

    /// Notes a write of `len` bytes, which a direct one rounds up to whole blocks.
    #[inline]
    pub fn count_write(&mut self, len: usize) {
        self.unsynced += 1;
        self.is_padded |= transfer::in_whole_blocks(len, self.alignment) != len;
    }

    /// The writes since the last sync make a whole group, and a call must sync them.
    #[inline]
    pub fn is_sync_due(&self) -> bool {
        self.sync.group().is_some_and(|group| self.unsynced >= group)
            && self.sync_call.is_some_and(|call| !call.is_open_flag())
    }

    #[inline]
    pub fn sync_if_due(&mut self, meter: &mut Meter) -> Result<()> {
        if self.is_sync_due() { self.sync_now(meter) } else { Ok(()) }
    }

    /// Notes a sync that was made some other way.
    pub fn count_sync(&mut self) {
        self.unsynced = 0;
    }

    fn sync_now(&mut self, meter: &mut Meter) -> Result<()> {
        self.count_sync();
        self.sync_call.map_or(Ok(()), |call| sync(&self.file, call, meter))
    }

    /// Cuts any padding off, and syncs what is still owed.
    pub fn finish(mut self, meter: &mut Meter) -> Result<()> {
        if self.is_padded {
            self.file.set_len(self.len())?;
            // No open flag syncs a change of length.
            self.sync_call = self.sync_call.map(|call| if call.is_open_flag() { SyncCall::Fsync } else { call });
        }
        if self.sync == SyncMode::End || self.unsynced > 0 || self.is_padded || self.len() == 0 {
            meter.start_call();
            self.sync_now(meter)?;
        }
        Ok(())
    }
}
