//! Maps the file, and lets the work fault its pages in.

use super::{Mover, Part, Sink};
use crate::arm::transfer::ended_early;
use crate::fault::{Context, Fault, Result, ensure};
use crate::model::{Advice, Work, Workload};
use crate::sys;
use crate::sys::pagecache::page_size;
use memmap2::MmapOptions;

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
        let mut options = MmapOptions::new();
        options.offset(extent.start).len((extent.end - extent.start) as usize);
        if populates_at_once(part.workload) {
            options.populate();
        }
        let map = sys::map_file(&file, &options).context("mmap failed")?;
        advise(part.workload, |advice| map.advise(advice))?;
        let page = page_size() as usize;
        for step in part.route.steps() {
            let Some(began) = sink.meter.start_operation() else { break };
            part.keep_cold(&file, &step)?;
            let bytes = &map[(step.span.start - extent.start) as usize..(step.span.end - extent.start) as usize];
            if sink.output.is_some() {
                sink.take(step.span.start, bytes, began)?;
                continue;
            }
            if part.workload.work == Work::None {
                // No byte of a mapping arrives until its page is touched.
                std::hint::black_box(bytes.iter().step_by(page).chain(bytes.last()).fold(0, |seen, byte| seen ^ byte));
            }
            // The work is what faults the pages in, so the operation ends after it.
            sink.worker.take(step.span.start, bytes);
            sink.meter.tick();
            sink.meter.end_operation(began, bytes.len() as u64);
        }
        Ok(())
    }
}

/// `MAP_POPULATE` would load the pages before any advice could bear on them.
pub fn populates_at_once(workload: &Workload) -> bool {
    workload.how.populate && workload.how.advice == Advice::Normal
}

pub fn advise(workload: &Workload, madvise: impl Fn(memmap2::Advice) -> std::io::Result<()>) -> Result<()> {
    let advice = match workload.how.advice {
        Advice::Normal | Advice::Dontcache => return Ok(()),
        Advice::Sequential => memmap2::Advice::Sequential,
        Advice::Random => memmap2::Advice::Random,
        Advice::Willneed => memmap2::Advice::WillNeed,
        Advice::Hugepage => memmap2::Advice::HugePage,
    };
    for advice in [advice].into_iter().chain(workload.how.populate.then_some(memmap2::Advice::PopulateRead)) {
        madvise(advice).map_err(|error| Fault::Unsupported(format!("madvise refused {advice:?}: {error}")))?;
    }
    Ok(())
}
