//! How bytes arrive. Each way is one file.

mod copy_file_range;
mod kernel_copy;
mod mmap;
mod queue;
mod read;
mod read_all;
mod reflink;
mod sendfile;
mod splice;
mod write;

pub use queue::try_queue;

use super::filler::Filler;
use super::ledger::Ledger;
use super::meter::Meter;
use super::output::OutputFile;
use super::pace::Moment;
use super::route::{Route, Step};
use super::work::Worker;
use crate::fault::{Context, Fault, Result};
use crate::model::{Advice, Carrier, Method, Workload};
use kernel_copy::KernelCopy;
use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// A method, with the buffers that it keeps from one file to the next.
pub trait Mover {
    fn run(&mut self, part: &Part, sink: &mut Sink) -> Result<()>;
}

/// What a work needs in order to write bytes of its own.
pub struct Writer {
    pub filler: Filler,
    pub ledger: Ledger,
}

pub fn mover(workload: &Workload, writer: Option<Writer>) -> Result<Box<dyn Mover>> {
    let chunk = workload.how.chunk.unwrap_or_default().0 as usize;
    Ok(match (workload.how.method, writer) {
        (Method::Read | Method::Write, Some(writer)) => Box::new(write::Calls::new(writer, workload)?),
        (Method::Read | Method::Write, None) => Box::new(read::Read::new(chunk, workload)?),
        (Method::Mmap, Some(writer)) => Box::new(write::Mapped::new(writer)?),
        (Method::Mmap, None) => Box::new(mmap::Mmap),
        (Method::ReadAll, _) => Box::new(read_all::ReadAll::default()),
        (Method::IoUring | Method::Aio, writer) => Box::new(queue::Queued::new(workload, writer)?),
        (Method::CopyFileRange, _) => Box::new(KernelCopy(copy_file_range::CopyFileRange)),
        (Method::Sendfile, _) => Box::new(KernelCopy(sendfile::Sendfile)),
        (Method::Splice, _) => Box::new(KernelCopy(splice::Splice::new()?)),
        (Method::Reflink, _) => Box::new(KernelCopy(reflink::Reflink)),
    })
}

/// One thread's share of one file.
pub struct Part<'a> {
    pub path: &'a Path,
    /// Of the whole file.
    pub size: u64,
    pub route: Route,
    pub workload: &'a Workload,
    /// 1, unless the I/O is direct.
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
        self.advise(&file, self.route.extent())?;
        Ok(file)
    }

    /// To be called before each step. Whether the pages went shows in what the sample then fetches from storage.
    #[inline]
    fn keep_cold(&self, source: &File, step: &Step) -> Result<()> {
        if !step.starts_lap || !self.workload.evicts_each_lap() {
            return Ok(());
        }
        if self.workload.how.method.carrier() == Carrier::Mapping {
            let why = "it came round to the start of its part, and mapped pages cannot be made cold again";
            return Err(Fault::Unsupported(format!("{why}: use a larger fixture, or cache = \"steady\"")));
        }
        let extent = self.route.extent();
        // The last folio may reach beyond the end of the file, and a length of 0 takes all of it.
        let len = if extent.end == self.size { 0 } else { extent.end - extent.start };
        posix_fadvise(source, extent.start as i64, len as i64, PosixFadviseAdvice::POSIX_FADV_DONTNEED)
            .context("posix_fadvise failed")
    }

    /// For a mixed work, which reads its output.
    fn advise_output(&self, output: &OutputFile) -> Result<()> {
        let extent = self.route.extent();
        self.advise(&output.file, output.place(extent.start)..output.place(extent.end))
    }

    fn advise(&self, file: &File, range: Range<u64>) -> Result<()> {
        let advice = match self.workload.how.advice {
            Advice::Normal | Advice::Hugepage | Advice::Dontcache => return Ok(()),
            Advice::Sequential => PosixFadviseAdvice::POSIX_FADV_SEQUENTIAL,
            Advice::Random => PosixFadviseAdvice::POSIX_FADV_RANDOM,
            Advice::Willneed => PosixFadviseAdvice::POSIX_FADV_WILLNEED,
        };
        posix_fadvise(file, range.start as i64, (range.end - range.start) as i64, advice)
            .context("posix_fadvise failed")
    }
}

/// Where bytes go when they have arrived: to the output if there is one, and else to the work.
pub struct Sink {
    pub worker: Box<dyn Worker>,
    pub output: Option<OutputFile>,
    pub meter: Meter,
}

impl Sink {
    /// Ends the operation that fetched `bytes`. Its latency leaves the work out, and takes in a copy's write.
    #[inline]
    fn take(&mut self, offset: u64, bytes: &[u8], began: Moment) -> Result<()> {
        match &mut self.output {
            Some(output) => output.write(offset, bytes, &mut self.meter)?,
            None => self.worker.take(offset, bytes),
        }
        self.meter.end_operation(began, bytes.len() as u64);
        Ok(())
    }
}
