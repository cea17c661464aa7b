//! `FICLONERANGE`: the output shares the source's blocks, and no data moves.

use super::kernel_copy::Step;
use crate::arm::meter::Meter;
use crate::arm::output::OutputFile;
use std::fs::File;
use std::io;

pub struct Reflink;

impl Step for Reflink {
    const LARGEST: u64 = u64::MAX;

    fn step(
        &mut self,
        source: &File,
        offset: u64,
        len: usize,
        output: &mut OutputFile,
        meter: &mut Meter,
    ) -> io::Result<usize> {
        meter.call(|| crate::sys::clone_range(source, offset, &output.file, output.place(offset), len as u64))?;
        Ok(len)
    }
}
