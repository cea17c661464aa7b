//! `sendfile`, which writes at the output's own position.

use super::kernel_copy::Step;
use crate::arm::meter::Meter;
use crate::arm::output::OutputFile;
use std::fs::File;
use std::io;

pub struct Sendfile;

impl Step for Sendfile {
    fn step(
        &mut self,
        source: &File,
        offset: u64,
        len: usize,
        output: &mut OutputFile,
        meter: &mut Meter,
    ) -> io::Result<usize> {
        output.seek(offset)?;
        let count =
            meter.call(|| nix::sys::sendfile::sendfile(&output.file, source, Some(&mut (offset as i64)), len))?;
        output.advance(count);
        Ok(count)
    }
}
