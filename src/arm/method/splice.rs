//! `splice` into a pipe and out of it again.

use super::kernel_copy::Step;
use crate::arm::meter::Meter;
use crate::arm::output::OutputFile;
use nix::fcntl::{FcntlArg, SpliceFFlags, fcntl, splice};
use std::fs::File;
use std::io;

/// The largest pipe that an ordinary user may have by default.
const PIPE_BYTES: i32 = 1 << 20;

pub struct Splice {
    reader: io::PipeReader,
    writer: io::PipeWriter,
}

impl Splice {
    pub fn new() -> io::Result<Splice> {
        let (reader, writer) = io::pipe()?;
        // A smaller pipe only takes more calls, and those are counted.
        let _ = fcntl(&writer, FcntlArg::F_SETPIPE_SZ(PIPE_BYTES));
        Ok(Splice { reader, writer })
    }
}

impl Step for Splice {
    fn step(
        &mut self,
        source: &File,
        offset: u64,
        len: usize,
        output: &mut OutputFile,
        meter: &mut Meter,
    ) -> io::Result<usize> {
        let filled = meter
            .call(|| splice(source, Some(&mut (offset as i64)), &self.writer, None, len, SpliceFFlags::empty()))?;
        let (mut to, mut left) = (output.place(offset) as i64, filled);
        while left > 0 {
            match meter.call(|| splice(&self.reader, None, &output.file, Some(&mut to), left, SpliceFFlags::empty()))? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => left -= count,
            }
        }
        Ok(filled)
    }
}
