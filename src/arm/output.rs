//! The file that a copy or a write makes, as one thread sees it.

use super::buffer;
use super::meter::Meter;
use crate::model::{Buffer, SyncMode, Workload};
use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::io::{ErrorKind, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

pub struct OutputFile {
    pub file: File,
    /// The part of the source that it is to hold.
    range: Range<u64>,
    /// The descriptor's own position.
    cursor: u64,
    alignment: u64,
    sync: SyncMode,
}

impl OutputFile {
    pub fn create(path: &Path, range: Range<u64>, workload: &Workload, alignment: u64) -> Result<OutputFile> {
        let open = || {
            File::options()
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .custom_flags(if workload.direct { libc::O_DIRECT } else { 0 })
                .open(path)
        };
        let opened = match open() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                std::fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| open())
            }
            opened => opened,
        };
        Ok(OutputFile {
            file: opened.context("cannot create the output")?,
            range,
            cursor: 0,
            alignment,
            sync: workload.how.sync,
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
    pub fn seek(&mut self, offset: u64) -> std::io::Result<()> {
        if self.cursor != self.place(offset) {
            self.cursor = self.file.seek(SeekFrom::Start(self.place(offset)))?;
        }
        Ok(())
    }

    /// Notes that a call wrote `count` bytes at the descriptor's position.
    pub fn advance(&mut self, count: usize) {
        self.cursor += count as u64;
    }

    /// Writes one chunk, and syncs it if each is to be.
    pub fn write(&mut self, offset: u64, bytes: &[u8], meter: &mut Meter) -> Result<()> {
        let began = meter.begin();
        let padded = bytes.len().next_multiple_of(self.alignment as usize);
        if padded == bytes.len() {
            self.write_all(self.place(offset), bytes, meter)?;
        } else {
            // A direct write is whole blocks, and `finish` cuts the excess off.
            let mut tail = buffer::allocate(padded, Buffer::Fresh)?;
            tail[..bytes.len()].copy_from_slice(bytes);
            self.write_all(self.place(offset), &tail, meter)?;
        }
        self.chunk_done()?;
        meter.end(began);
        Ok(())
    }

    fn write_all(&mut self, mut place: u64, mut bytes: &[u8], meter: &mut Meter) -> Result<()> {
        while !bytes.is_empty() {
            let in_order = place == self.cursor;
            let count = meter
                .call(|| if in_order { (&self.file).write(bytes) } else { self.file.write_at(bytes, place) })
                .context("cannot write the output")?;
            ensure!(count > 0, "a write moved no bytes");
            self.advance(if in_order { count } else { 0 });
            (place, bytes) = (place + count as u64, &bytes[count..]);
        }
        Ok(())
    }

    pub fn chunk_done(&self) -> Result<()> {
        if self.sync == SyncMode::Each {
            self.file.sync_data().context("cannot sync the output")?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let padded = !self.len().is_multiple_of(self.alignment);
        if padded {
            self.file.set_len(self.len())?;
        }
        if self.sync == SyncMode::End || self.sync == SyncMode::Each && padded {
            self.file.sync_all().context("cannot sync the output")?;
        }
        Ok(())
    }
}
