//! Checks what a copy or a write left behind, outside the timer.

use super::route::Route;
use super::{Input, filler};
use crate::model::Workload;
use crate::{interrupt, sys};
use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use std::fs::File;
use std::io::{BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

const PIECE: usize = 256 << 10;
/// What one thread compares at a time.
const STRETCH: u64 = 64 << 20;

/// The files that a sample should have made.
pub struct Output {
    /// Each with its source, and the size of that.
    files: Vec<(PathBuf, PathBuf, u64)>,
}

impl Output {
    pub fn of(input: Option<&Input>, path: &Path) -> Result<Output> {
        let files = match input {
            Some(input) => {
                input.files()?.into_iter().map(|file| (input.copy_of(&file.path, path), file.path, file.size)).collect()
            }
            None => vec![(path.to_owned(), PathBuf::new(), 0)],
        };
        Ok(Output { files })
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.files.iter().map(|(path, ..)| path.clone()).collect()
    }
}

fn open(path: &Path, expected: u64) -> Result<File> {
    let found = std::fs::symlink_metadata(path).context("the output is missing")?;
    ensure!(found.is_file(), "the output is not a regular file");
    ensure!(found.len() == expected, "the output has {} bytes, and should have {expected}", found.len());
    Ok(File::open(path)?)
}

fn compare(found: &[u8], expected: &[u8], offset: u64, what: &str) -> Result<()> {
    interrupt::check()?;
    let first_difference = || found.iter().zip(expected).take_while(|(a, b)| a == b).count() as u64;
    ensure!(found == expected, "the output differs from {what} at byte {}", offset + first_difference());
    Ok(())
}

/// Returns whether the copy was a clone: it shares its blocks, or its very inode, with the source.
pub fn verify_copy(output: &Output, workload: &Workload) -> Result<bool> {
    use std::os::unix::fs::MetadataExt;
    let one = |(path, source, size): &(PathBuf, PathBuf, u64)| -> Result<bool> {
        let range = Route::new(workload, *size, 0)?.range;
        let len = range.end - range.start;
        let (copy, source) = (open(path, len)?, File::open(source)?);
        (0..len.div_ceil(STRETCH)).into_par_iter().try_for_each(|stretch| {
            let [mut found, mut expected] = [(); 2].map(|()| vec![0; PIECE.min(len as usize)]);
            (stretch * STRETCH..len.min((stretch + 1) * STRETCH)).step_by(PIECE).try_for_each(|offset| {
                let piece = PIECE.min((len - offset) as usize);
                copy.read_exact_at(&mut found[..piece], offset)?;
                source.read_exact_at(&mut expected[..piece], range.start + offset)?;
                compare(&found[..piece], &expected[..piece], offset, "its source")
            })
        })?;
        Ok(copy.metadata()?.nlink() > 1 || sys::shares_blocks(&copy))
    };
    output.files.par_iter().map(one).try_reduce(|| false, |a, b| Ok(a || b))
}

/// Reads a built-in arm's write back. Of the user's own code only the length is known.
pub fn verify_write(output: &Output, workload: &Workload, seed: u64) -> Result<()> {
    let [mut found, mut expected] = [(); 2].map(|()| vec![0; filler::PERIOD]);
    filler::fill(&mut expected, seed);
    for (path, _, size) in &output.files {
        let len = workload.length.map_or(*size, |length| length.0);
        let mut file = BufReader::new(open(path, len)?);
        let Some(chunk) = workload.how.chunk else { continue };
        for start in (0..len).step_by(chunk.0 as usize) {
            let end = len.min(start + chunk.0);
            for offset in (start..end).step_by(filler::PERIOD) {
                let piece = filler::PERIOD.min((end - offset) as usize);
                file.read_exact(&mut found[..piece])?;
                filler::stamp(&mut expected[..piece], offset);
                compare(&found[..piece], &expected[..piece], offset, "what was written")?;
            }
        }
    }
    Ok(())
}
