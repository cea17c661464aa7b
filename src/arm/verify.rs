//! Checks what a work left behind, outside the timer: every byte of it, whether the sample wrote there or not.

use super::filler::Renderer;
use super::job::BuiltInJob;
use super::layout::Layout;
use super::route::Route;
use super::transfer::in_whole_blocks;
use super::{buffer, direct};
use crate::fault::{Fault, Result, bail, ensure};
use crate::model::{Buffer, Carrier, Measured, Target, Work};
use crate::{interrupt, sys};
use rayon::prelude::*;
use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const PIECE: u64 = 256 << 10;
/// What one thread compares at a time.
const STRETCH: u64 = 16 << 20;

/// The files that a sample should have made.
pub struct Output<'a>(Layout<'a>);

impl<'a> Output<'a> {
    pub fn of(job: &'a BuiltInJob) -> Result<Output<'a>> {
        Layout::of(job).map(Output)
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.0.outputs()
    }

    fn each_file(&self, check: impl Fn(usize) -> Result<()> + Sync + Send) -> Result<()> {
        (0..self.0.files.len()).into_par_iter().try_for_each(check)
    }

    /// All that is known of a write by the user's own code.
    pub fn verify_lengths(&self) -> Result<()> {
        let layout = &self.0;
        self.each_file(|file| {
            ensure_length(&layout.output_of(file), layout.job.workload.part_of(layout.files[file].size))
        })
    }

    /// `steps` is how far each thread got under a `duration`.
    pub fn verify(&self, steps: &[u64]) -> Result<()> {
        let layout = &self.0;
        match layout.job.workload.work {
            Work::Copy => self.each_file(|file| self.verify_copy(file)),
            Work::Unlink => self.ensure_holds(0),
            Work::Create | Work::Replace => self.verify_made_files(steps),
            _ => {
                let renderer = Renderer::new(layout.filler());
                self.each_file(|file| self.read_back(file, steps, &renderer))
            }
        }
    }

    fn verify_copy(&self, file: usize) -> Result<()> {
        let (range, source) = (self.0.route(file)?.range, File::open(&self.0.files[file].path)?);
        let expect = |piece: &mut [u8], offset| Ok(source.read_exact_at(piece, range.start + offset)?);
        self.compare(file, range.end - range.start, "its source", expect)
    }

    fn read_back(&self, file: usize, steps: &[u64], renderer: &Renderer) -> Result<()> {
        let (layout, workload) = (&self.0, &self.0.job.workload);
        let (route, taken) = (layout.route(file)?, layout.routes_taken(file, steps)?);
        let (start, last_write) = (route.range.start, last_writes(&taken));
        let source = workload.work.runs_on_copy().then(|| File::open(&layout.files[file].path)).transpose()?;
        let grows = workload.how.target == Some(Target::New) && workload.how.method.carrier() != Carrier::Mapping;
        let end = match grows {
            true => route
                .places
                .clone()
                .rfind(|place| last_write(*place).is_some())
                .map_or(start, |last| route.span(last).end),
            false => route.range.end,
        };
        let number_before = |place| (workload.how.target == Some(Target::Written)).then(|| route.number_before(place));
        self.compare(file, end - start, "what was last written", |piece, offset| {
            match &source {
                Some(source) => source.read_exact_at(piece, start + offset)?,
                None => piece.fill(0),
            }
            renderer.render(piece, start + offset, start, |place| last_write(place).or_else(|| number_before(place)));
            Ok(())
        })
    }

    fn verify_made_files(&self, steps: &[u64]) -> Result<()> {
        let (layout, renderer) = (&self.0, Renderer::new(self.0.filler()));
        let taken = layout.names_taken(layout.files.len(), steps);
        let last_write = last_writes(&taken);
        self.each_file(|file| match last_write(file as u64) {
            None => self.verify_copy(file),
            Some(number) => self.compare(file, layout.files[file].size, "what was last written", |piece, offset| {
                renderer.render(piece, offset, 0, |place| Some(number + place));
                Ok(())
            }),
        })?;
        self.ensure_holds(layout.files.len())
    }

    fn ensure_holds(&self, files: usize) -> Result<()> {
        let mut found = 0;
        for entry in walkdir::WalkDir::new(&self.0.job.output) {
            found += usize::from(!entry.map_err(std::io::Error::from)?.file_type().is_dir());
        }
        ensure!(found == files, Fault::Wrong(format!("the tree holds {found} files, and should hold {files}")));
        Ok(())
    }

    /// `expect` fills a piece with what should stand at an offset.
    fn compare(
        &self,
        file: usize,
        len: u64,
        what: &str,
        expect: impl Fn(&mut [u8], u64) -> Result<()> + Sync,
    ) -> Result<()> {
        let path = self.0.output_of(file);
        ensure_length(&path, len)?;
        // What was written past the cache is read back past it, which is also faster.
        let alignment = self.0.job.workload.direct.then(|| direct::alignment(&path).ok()).flatten();
        let output = File::options().read(true).custom_flags(alignment.map_or(0, |_| libc::O_DIRECT)).open(&path)?;
        let in_blocks = |len| in_whole_blocks(len, alignment.unwrap_or(1));
        (0..len.div_ceil(STRETCH)).into_par_iter().try_for_each(|stretch| {
            let mut expected = vec![0; PIECE.min(len) as usize];
            let mut found = buffer::allocate(in_blocks(expected.len()), Buffer::Fresh)?;
            for offset in (stretch * STRETCH..len.min((stretch + 1) * STRETCH)).step_by(PIECE as usize) {
                interrupt::check()?;
                let expected = &mut expected[..PIECE.min(len - offset) as usize];
                let count = output.read_at(&mut found[..in_blocks(expected.len())], offset)?.min(expected.len());
                output.read_exact_at(&mut found[count..expected.len()], offset + count as u64)?;
                expect(expected, offset)?;
                if found[..expected.len()] != *expected {
                    let at = offset + found.iter().zip(&*expected).take_while(|(a, b)| a == b).count() as u64;
                    bail!(Fault::Wrong(format!("the output differs from {what} at byte {at}")));
                }
            }
            Ok(())
        })
    }

    /// Whether a copy shares its blocks, or its very inode, with the source.
    pub fn is_clone(&self, measured: &Measured) -> Result<bool> {
        let layout = &self.0;
        if layout.job.workload.how.method.carrier() == Carrier::Clone && !measured.fell_back {
            return Ok(true);
        }
        let shared = |file| -> Result<Option<bool>> {
            let copy = File::open(layout.output_of(file))?;
            Ok(if copy.metadata()?.nlink() > 1 { Some(true) } else { sys::shares_blocks(&copy) })
        };
        let answers: Vec<_> = (0..layout.files.len()).into_par_iter().map(shared).collect::<Result<_>>()?;
        if answers.contains(&Some(true)) || !answers.contains(&None) {
            return Ok(answers.contains(&Some(true)));
        }
        // ZFS and NFS do not show their blocks. There a copy is a clone if it dirtied few pages, and one can be made.
        let largest = (0..layout.files.len()).max_by_key(|file| layout.files[*file].size).unwrap_or(0);
        let (written, copied) = (measured.storage_write_bytes.unwrap_or_default(), measured.bytes.unwrap_or_default());
        let carrier = layout.job.workload.how.method.carrier();
        let moved_them_itself = measured.fell_back || measured.operations.is_some() && carrier != Carrier::Kernel;
        Ok(!moved_them_itself && written.0 < copied.0 / 2 && can_clone(&layout.files[largest].path, &layout.job.output))
    }
}

/// The number of the last write to each place, whichever thread had it.
fn last_writes(taken: &[Route]) -> impl Fn(u64) -> Option<u64> + Sync {
    let of_threads: Vec<_> = taken.iter().map(Route::last_writes).collect();
    move |place| of_threads[taken.partition_point(|route| route.places.end <= place)](place)
}

fn ensure_length(path: &Path, expected: u64) -> Result<()> {
    let wrong = match std::fs::symlink_metadata(path) {
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ENOTDIR)) => "is missing".into(),
        Err(error) => bail!(error),
        Ok(found) if !found.is_file() => "is not a regular file".into(),
        Ok(found) if found.len() != expected => format!("has {} bytes, and should have {expected}", found.len()),
        Ok(_) => return Ok(()),
    };
    Err(Fault::Wrong(format!("the output {wrong}")))
}

fn can_clone(source: &Path, output: &Path) -> bool {
    let trial = tempfile::tempfile_in(output.parent().unwrap_or(output));
    let files = File::open(source).ok().zip(trial.ok());
    files.is_some_and(|(source, trial)| sys::clone_range(&source, 0, &trial, 0, 0).is_ok())
}

#[cfg(test)]
mod tests;
