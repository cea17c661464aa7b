//! Maps the file, and lets the work fault its pages in.

use super::{Mover, Part, Sink, ended_early};
use crate::arm::job::Unsupported;
use crate::model::{Advice, Work};
use crate::sys;
use anyhow::{Context, Result, ensure};
use memmap2::MmapOptions;

const PAGE: usize = 4096;

pub struct Mmap;

impl Mover for Mmap {
    fn run(&mut self, part: &Part, sink: &mut Sink) -> Result<()> {
        let file = part.open()?;
        let (extent, size) = (part.route.extent(), file.metadata()?.len());
        ensure!(size >= extent.end, ended_early(size));
        // Mapping nothing is an error.
        if extent.is_empty() {
            return Ok(());
        }
        let (advice, populate) = (madvice(part.workload.how.advice), part.workload.how.populate);
        let mut options = MmapOptions::new();
        options.offset(extent.start).len((extent.end - extent.start) as usize);
        if populate && advice.is_none() {
            options.populate();
        }
        let map = sys::map_file(&file, &options).context("mmap failed")?;
        if let Some(advice) = advice {
            // MAP_POPULATE would have loaded the pages before the advice could bear on them.
            for advice in [advice].into_iter().chain(populate.then_some(memmap2::Advice::PopulateRead)) {
                map.advise(advice).map_err(|error| Unsupported(format!("madvise refused {advice:?}: {error}")))?;
            }
        }
        for span in part.route.spans() {
            let bytes = &map[(span.start - extent.start) as usize..(span.end - extent.start) as usize];
            // A copy's write times itself.
            let began = sink.meter.begin().filter(|_| sink.output.is_none());
            if part.workload.work == Work::None {
                // No byte of a mapping arrives until its page is touched.
                std::hint::black_box(bytes.iter().step_by(PAGE).chain(bytes.last()).fold(0, |seen, byte| seen ^ byte));
            }
            sink.take(span.start, bytes)?;
            sink.meter.end(began);
        }
        sink.meter.at_peak();
        Ok(())
    }
}

fn madvice(advice: Advice) -> Option<memmap2::Advice> {
    match advice {
        Advice::Normal => None,
        Advice::Sequential => Some(memmap2::Advice::Sequential),
        Advice::Random => Some(memmap2::Advice::Random),
        Advice::Willneed => Some(memmap2::Advice::WillNeed),
        Advice::Hugepage => Some(memmap2::Advice::HugePage),
    }
}
