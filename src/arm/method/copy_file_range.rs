//! `copy_file_range`. On XFS and btrfs it clones without saying so, which the check of the output finds.

use super::kernel_copy::Step;
use crate::arm::meter::Meter;
use crate::arm::output::OutputFile;
use std::fs::File;
use std::io;

pub struct CopyFileRange;

impl Step for CopyFileRange {
    fn step(
        &mut self,
        source: &File,
        offset: u64,
        len: usize,
        output: &mut OutputFile,
        meter: &mut Meter,
    ) -> io::Result<usize> {
        let (mut from, mut to) = (offset as i64, output.place(offset) as i64);
        meter.call(|| nix::fcntl::copy_file_range(source, Some(&mut from), &output.file, Some(&mut to), len))
    }
}
