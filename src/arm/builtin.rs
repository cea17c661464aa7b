//! One sample of a built-in arm: a method and a work, on one thread or several.
//!
//! Threads split a single file into equal parts, and take the files of a tree one at a time.

use super::job::BuiltInJob;
use super::layout::Layout;
use super::ledger::Ledger;
use super::metadata::Tree;
use super::meter::Meter;
use super::method::{self, Mover, Part, Sink, Writer};
use super::output::{self, OutputFile};
use super::pace::{Clock, Timetable};
use super::route::Route;
use super::usage::Stopwatch;
use super::work::{self, Tally};
use super::{buffer, direct, target};
use crate::fault::{Fault, Result, ensure};
use crate::model::{Carrier, Effort, Kind, Measured, SyncCall, Work};
use crate::units::{Bytes, Nanos};
use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

thread_local! {
    // Both are made on the thread that will use them, before the timer starts. The mover is freed after it stops.
    static MOVER: RefCell<Option<Box<dyn Mover>>> = const { RefCell::new(None) };
    static SINK: RefCell<Option<Sink>> = const { RefCell::new(None) };
}

struct Sampling<'a> {
    layout: &'a Layout<'a>,
    /// For a metadata work.
    tree: Option<Tree<'a>>,
    next_file: AtomicUsize,
    /// 1, unless the I/O is direct.
    alignment: u64,
    /// A file is not durable until the folders that lead to it are.
    folders_to_sync: Vec<PathBuf>,
}

pub fn sample(job: &BuiltInJob, kind: Kind, wait_for_go: impl FnOnce() -> Result<()>) -> Result<Measured> {
    let (workload, how) = (&job.workload, &job.workload.how);
    // Should memory run out after all, this process is the one to go.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    buffer::ensure_supported(how.buffer)?;
    let layout = Layout::of(job)?;
    let sampling = Sampling::prepare(&layout)?;
    // Were this thread only to wake the others, its core would look busy just then, and two of them could share one.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(how.threads as usize).use_current_thread();
    let pool = (how.threads > 1).then(|| pool.build()).transpose().map_err(Fault::failed)?;
    let effort = Effort { watch_memory: job.effort.watch_memory || kind == Kind::Warmup, ..job.effort };
    on_each_thread(pool.as_ref(), |lane| sampling.ready_lane(lane, effort))?;

    wait_for_go()?;
    let stopwatch = Stopwatch::start(kind)?;
    let clock = Clock(Instant::now());
    let mut results = on_each_thread(pool.as_ref(), |lane| sampling.run_lane(lane, clock))?;
    results.truncate(layout.lanes);
    sampling.conclude(&mut results)?;
    let measured = stopwatch.stop()?;

    let steps = results.iter().map(|(_, meter)| meter.steps).collect();
    let merge = |(tally, meter): (Tally, Meter), (more, other)| (tally.merge(more), meter.merge(other));
    let (tally, mut meter) = results.into_iter().reduce(merge).expect("there is a lane");
    meter.at_peak();
    let head_start = meter.head_start.unwrap_or_default();
    Ok(Measured {
        elapsed_ns: Nanos(measured.elapsed_ns.0.saturating_sub(head_start.until)),
        bytes: workload.work.moves_bytes().then_some(Bytes(meter.bytes - head_start.bytes)),
        answer: tally.answer(),
        anon_bytes: meter.anon,
        // std::fs::read makes its calls out of sight, and the kernel counts plain reads and writes exactly.
        io_calls: if how.method.carrier() == Carrier::WholeFile { measured.io_calls } else { Some(meter.calls) },
        operations: Some(meter.operations - head_start.operations),
        steps: if how.duration.is_some() { steps } else { Vec::new() },
        fell_back: meter.fell_back,
        call_times: meter.call_times(&workload.calls_timed()),
        progress: meter.progress(),
        ..measured
    })
}

fn on_each_thread<T: Send>(
    pool: Option<&rayon::ThreadPool>,
    task: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    pool.map_or_else(|| vec![task(0)], |pool| pool.broadcast(|context| task(context.index()))).into_iter().collect()
}

fn alignment(layout: &Layout) -> Result<u64> {
    let BuiltInJob { workload, output, .. } = layout.job;
    if !workload.direct {
        return Ok(1);
    }
    let reads_fixture = workload.work.traits().reads && !workload.work.runs_on_copy();
    let mut needed = match layout.files.first().filter(|_| reads_fixture) {
        Some(file) => direct::alignment(&file.path)?,
        None => 1,
    };
    if workload.work.has_output() {
        let trial = tempfile::NamedTempFile::new_in(output.parent().unwrap_or(output))?;
        needed = needed.max(direct::alignment(trial.path())?);
    }
    ensure!(
        [workload.how.chunk.unwrap_or_default(), workload.offset].iter().all(|size| size.0 % needed == 0),
        Fault::Unsupported(format!("direct I/O here needs `chunk` and `offset` to be multiples of {}", Bytes(needed)))
    );
    Ok(needed)
}

impl<'a> Sampling<'a> {
    fn prepare(layout: &'a Layout) -> Result<Sampling<'a>> {
        let BuiltInJob { workload, output, .. } = layout.job;
        // Of the user's own fixture, the lab does not say which of the two it is.
        if let Some(misfit) = workload.misfit(layout.root().is_some()) {
            return Err(Fault::Unsupported(misfit));
        }
        let alignment = alignment(layout)?;
        target::make(layout)?;
        let tree = workload.work.is_metadata().then(|| Tree::open(layout)).transpose()?;
        let mut folders_to_sync = Vec::new();
        let is_durable = workload.sync_call().is_some_and(|call| call != SyncCall::SyncFileRange);
        if is_durable && layout.root().is_some() && !layout.files.is_empty() && !Tree::syncs_each_folder(workload) {
            folders_to_sync.extend(layout.folders().into_iter().rev().map(|folder| output.join(folder)));
            folders_to_sync.extend(output.parent().filter(|_| tree.is_none()).map(PathBuf::from));
        }
        Ok(Sampling { layout, tree, next_file: AtomicUsize::new(0), alignment, folders_to_sync })
    }

    fn ready_lane(&self, lane: usize, effort: Effort) -> Result<()> {
        let (layout, workload) = (self.layout, &self.layout.job.workload);
        work::rehearse(workload.work);
        let timetable = workload.how.rate.map(|rate| Timetable::new(rate, lane, layout.lanes));
        if timetable.is_some() {
            // By default the kernel may add 50 µs to a sleep.
            nix::sys::prctl::set_timerslack(1)?;
        }
        let meter = Meter::new(workload, effort, timetable);
        SINK.set(Some(Sink { worker: work::worker(workload.work), output: None, meter }));
        if self.tree.is_some() {
            return Ok(());
        }
        let ledger = match workload.work {
            Work::Mixed => Ledger::new(&layout.files[0].path, &layout.route(0)?.share(lane, layout.lanes))?,
            _ => Ledger::default(),
        };
        let writer = workload.work.writes_filler().then(|| Writer { filler: layout.filler(), ledger });
        MOVER.set(Some(method::mover(workload, writer)?));
        Ok(())
    }

    fn run_lane(&self, lane: usize, clock: Clock) -> Result<(Tally, Meter)> {
        let (layout, mut sink) = (self.layout, SINK.take().expect("each thread was readied"));
        sink.meter.clock = clock;
        if lane >= layout.lanes {
            return Ok((Tally::Nothing, sink.meter));
        }
        if let Some(tree) = &self.tree {
            return Ok((tree.run(lane, &mut sink.meter)?, sink.meter));
        }
        if layout.root().is_some() {
            let next_file = || Some(self.next_file.fetch_add(1, Ordering::Relaxed));
            for file in std::iter::from_fn(next_file).take_while(|file| *file < layout.files.len()) {
                self.run_part(file, layout.route(file)?, &mut sink)?;
                sink.worker.next_file();
            }
        } else {
            let route = layout.route(0)?.share(lane, layout.lanes);
            if lane == 0 || !route.is_empty() {
                self.run_part(0, route, &mut sink)?;
            }
        }
        Ok((sink.worker.finish(), sink.meter))
    }

    fn run_part(&self, index: usize, route: Route, sink: &mut Sink) -> Result<()> {
        let (file, workload, alignment) = (&self.layout.files[index], &self.layout.job.workload, self.alignment);
        if workload.work.has_output() {
            sink.output =
                Some(OutputFile::open(&self.layout.output_of(index), route.range.clone(), workload, alignment)?);
        }
        let part = Part { path: &file.path, size: file.size, route, workload, alignment };
        MOVER.with_borrow_mut(|mover| mover.as_mut().expect("each thread was readied").run(&part, sink))?;
        sink.meter.enter_backlog();
        sink.output.take().map_or(Ok(()), |output| output.finish(&mut sink.meter))
    }

    /// What is left of the timed work when every thread has ended.
    fn conclude(&self, results: &mut [(Tally, Meter)]) -> Result<()> {
        let steps: u64 = results.iter().map(|(_, meter)| meter.steps).sum();
        let (how, meter) = (&self.layout.job.workload.how, &mut results[0].1);
        for folder in &self.folders_to_sync {
            output::sync_folder(nix::fcntl::AT_FDCWD, folder, meter)?;
        }
        if let Some(rate) = how.rate {
            // The last operation has its whole interval, like the others. Else a rate would seem higher than it was.
            let next_due = Timetable::new(rate, 0, 1).due(steps);
            meter.clock.wait_until(next_due.max(how.duration.unwrap_or_default().0));
        }
        Ok(())
    }
}
