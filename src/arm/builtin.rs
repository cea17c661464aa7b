//! One sample of a built-in arm: a method and a work, on one thread or several.
//!
//! Threads split a single file into equal parts, and take the files of a tree one at a time. For a work that needs its
//! bytes in order, the first thread alone fetches them, and the others only help with each piece.

use super::input::{Input, InputFile};
use super::job::{BuiltInJob, Unsupported};
use super::meter::Meter;
use super::method::{self, Mover, Part, Sink};
use super::output::OutputFile;
use super::route::Route;
use super::usage::Stopwatch;
use super::work::{self, Tally};
use super::{buffer, direct};
use crate::model::{Kind, Measured, Method, Pattern, Work};
use crate::units::Bytes;
use anyhow::{Result, bail};
use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering};

thread_local! {
    /// Made on the thread that will use it, before the timer starts.
    static LANE: RefCell<Option<(Box<dyn Mover>, Sink)>> = const { RefCell::new(None) };
}

struct Sampling<'a> {
    arm: &'a BuiltInJob,
    files: Vec<InputFile>,
    next_file: AtomicUsize,
    lanes: usize,
    /// 1, unless the I/O is direct.
    alignment: u64,
}

pub fn sample(arm: &BuiltInJob, kind: Kind, wait_for_go: impl FnOnce() -> Result<()>) -> Result<Measured> {
    let workload = &arm.workload;
    // Should memory run out after all, this process is the one to go.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    buffer::ensure_supported(workload.how.buffer)?;
    let files = match &arm.input {
        Some(input) => input.files()?,
        None => vec![InputFile { path: Default::default(), size: 0 }],
    };
    let threads = workload.how.threads as usize;
    let lanes = if workload.work.is_ordered() { 1 } else { threads };
    let sampling =
        Sampling { alignment: alignment(arm, &files[0])?, arm, files, next_file: AtomicUsize::new(0), lanes };
    // Were this thread only to wake the others, its core would look busy just then, and two of them could share one.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread();
    let pool = (threads > 1).then(|| pool.build()).transpose()?;
    on_each_lane(pool.as_ref(), |_| {
        work::rehearse(workload.work);
        let sink = Sink { worker: work::worker(workload.work), output: None, meter: Meter::new(kind) };
        LANE.set(Some((method::mover(workload, sampling.alignment, arm.seed)?, sink)));
        Ok(())
    })?;

    wait_for_go()?;
    let stopwatch = Stopwatch::start(kind)?;
    let results = on_each_lane(pool.as_ref(), |lane| sampling.run_lane(lane))?;
    let (tally, meter) = results
        .into_iter()
        .reduce(|(a, first), (b, second)| (a.merge(b), first.merge(second)))
        .expect("there is a lane");
    let measured = stopwatch.stop()?;

    Ok(Measured {
        bytes: Some(Bytes(meter.bytes)),
        answer: tally.answer(),
        anon_bytes: meter.anon,
        // std::fs::read makes its calls out of sight, and the kernel counts plain reads and writes exactly.
        io_calls: if workload.how.method == Method::ReadAll { measured.io_calls } else { Some(meter.calls) },
        operations: (workload.how.pattern == Pattern::Random).then_some(meter.steps),
        fell_back: meter.fell_back,
        latency: meter.latency(),
        ..measured
    })
}

fn on_each_lane<T: Send>(pool: Option<&rayon::ThreadPool>, task: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    pool.map_or_else(|| vec![task(0)], |pool| pool.broadcast(|context| task(context.index()))).into_iter().collect()
}

fn alignment(arm: &BuiltInJob, first: &InputFile) -> Result<u64> {
    let workload = &arm.workload;
    if !workload.direct {
        return Ok(1);
    }
    let mut needed = if workload.work == Work::Write { 1 } else { direct::alignment(&first.path)? };
    if workload.work.has_output() {
        let trial = tempfile::NamedTempFile::new_in(arm.output.parent().unwrap_or(&arm.output))?;
        needed = needed.max(direct::alignment(trial.path())?);
    }
    if [workload.how.chunk.unwrap_or_default(), workload.offset].iter().any(|size| size.0 % needed != 0) {
        bail!(Unsupported(format!("direct I/O here needs `chunk` and `offset` to be multiples of {}", Bytes(needed))));
    }
    Ok(needed)
}

impl Sampling<'_> {
    fn run_lane(&self, lane: usize) -> Result<(Tally, Meter)> {
        if lane >= self.lanes {
            return Ok((Tally::Nothing, Meter::default()));
        }
        let (mut mover, mut sink) = LANE.take().expect("each lane was readied");
        if let Some(Input::Tree { .. }) = self.arm.input {
            while let Some(file) = self.files.get(self.next_file.fetch_add(1, Ordering::Relaxed)) {
                self.run_part(file, (0, 1), &mut *mover, &mut sink)?;
                sink.worker.next_file();
            }
        } else {
            self.run_part(&self.files[0], (lane, self.lanes), &mut *mover, &mut sink)?;
        }
        sink.meter.at_peak();
        drop(mover);
        Ok((sink.worker.finish(), sink.meter))
    }

    fn run_part(
        &self,
        file: &InputFile,
        (lane, lanes): (usize, usize),
        mover: &mut dyn Mover,
        sink: &mut Sink,
    ) -> Result<()> {
        let BuiltInJob { workload, input, output, seed } = self.arm;
        let size = workload.length.filter(|_| workload.work == Work::Write).map_or(file.size, |length| length.0);
        let route = Route::new(workload, size, *seed)?.share(lane, lanes);
        if route.steps() == 0 && lane > 0 {
            return Ok(());
        }
        if workload.work.has_output() {
            let path = input.as_ref().map_or_else(|| output.clone(), |input| input.copy_of(&file.path, output));
            sink.output = Some(OutputFile::create(&path, route.range.clone(), workload, self.alignment)?);
        }
        sink.meter.steps += route.steps();
        mover.run(&Part { path: &file.path, size, route, workload, alignment: self.alignment }, sink)?;
        sink.output.take().map_or(Ok(()), OutputFile::finish)
    }
}
