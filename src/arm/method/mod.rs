//! How bytes arrive. Each method is one file.

mod copy_file_range;
mod io_uring;
mod kernel_copy;
mod mmap;
mod read;
mod read_all;
mod reflink;
mod sendfile;
mod splice;
mod write;

use super::meter::Meter;
use super::output::OutputFile;
use super::route::Route;
use super::work::Worker;
use crate::model::{Advice, Method, Work, Workload};
use anyhow::{Context, Result, anyhow};
use kernel_copy::KernelCopy;
use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// A method, with the buffers that it keeps from one file to the next.
pub trait Mover {
    fn run(&mut self, part: &Part, sink: &mut Sink) -> Result<()>;
}

pub fn mover(workload: &Workload, alignment: u64, seed: u64) -> Result<Box<dyn Mover>> {
    let chunk = workload.how.chunk.unwrap_or_default().0.next_multiple_of(alignment) as usize;
    let writes = workload.work == Work::Write;
    Ok(match workload.how.method {
        Method::Read if writes => Box::new(write::Calls::new(chunk, workload.how.buffer, seed)?),
        Method::Mmap if writes => Box::new(write::Mapped::new(chunk, seed)?),
        Method::Read => Box::new(read::Read::new(chunk, workload.how.buffer)?),
        Method::ReadAll => Box::new(read_all::ReadAll),
        Method::Mmap => Box::new(mmap::Mmap),
        Method::IoUring => Box::new(io_uring::IoUring::new(workload, chunk, seed)?),
        Method::CopyFileRange => Box::new(KernelCopy(copy_file_range::CopyFileRange)),
        Method::Sendfile => Box::new(KernelCopy(sendfile::Sendfile)),
        Method::Splice => Box::new(KernelCopy(splice::Splice::new()?)),
        Method::Reflink => Box::new(KernelCopy(reflink::Reflink)),
    })
}

/// One thread's share of one file.
pub struct Part<'a> {
    pub path: &'a Path,
    /// Of the whole file.
    pub size: u64,
    pub route: Route,
    pub workload: &'a Workload,
    pub alignment: u64,
}

impl Part<'_> {
    fn open(&self) -> Result<File> {
        let flags = if self.workload.direct { libc::O_DIRECT } else { 0 };
        File::options()
            .read(true)
            .custom_flags(flags)
            .open(self.path)
            .with_context(|| format!("cannot open {}", self.path.display()))
    }

    /// For methods that read through the descriptor.
    fn open_advised(&self) -> Result<File> {
        let file = self.open()?;
        let advice = match self.workload.how.advice {
            Advice::Normal | Advice::Hugepage => return Ok(file),
            Advice::Sequential => PosixFadviseAdvice::POSIX_FADV_SEQUENTIAL,
            Advice::Random => PosixFadviseAdvice::POSIX_FADV_RANDOM,
            Advice::Willneed => PosixFadviseAdvice::POSIX_FADV_WILLNEED,
        };
        let extent = self.route.extent();
        posix_fadvise(&file, extent.start as i64, (extent.end - extent.start) as i64, advice)
            .context("posix_fadvise failed")?;
        Ok(file)
    }
}

/// Where bytes go when they have arrived: to the output if there is one, and else to the work.
pub struct Sink {
    pub worker: Box<dyn Worker>,
    pub output: Option<OutputFile>,
    pub meter: Meter,
}

impl Sink {
    #[inline]
    fn take(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.meter.bytes += bytes.len() as u64;
        match &mut self.output {
            Some(output) => output.write(offset, bytes, &mut self.meter)?,
            None => self.worker.take(offset, bytes),
        }
        Ok(())
    }
}

fn ended_early(offset: u64) -> anyhow::Error {
    anyhow!("the file ended early, at byte {offset}")
}
