//! Where a case's time went. Each part comes from a counter, pooled over the case's samples that did not stall.

use crate::model::{Host, Measured, Method, Settings};
use crate::stats::{Point, Series, median};
use serde::Serialize;
use strum::Display;

/// The kernel splits CPU time by what each timer tick interrupts, usually every 4 ms.
const SECONDS_A_TICK: f64 = 0.004;
const SPLIT_NEEDS_TICKS: f64 = 10.0;

/// Fractions of the time that a case's threads had.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct TimeShares {
    /// `user` and `kernel` are `None` where all samples together met too few timer ticks to tell them apart.
    pub user: Option<f64>,
    pub kernel: Option<f64>,
    /// How many ticks that split rests on.
    pub ticks: Option<u64>,
    pub cpu: f64,
    /// The sum of the next three.
    pub waiting: f64,
    /// Asleep while the device had requests in flight. `None` without a device to itself.
    pub storage: Option<f64>,
    /// Ready to run, and without a CPU. `None` where the busy threads ended unseen.
    pub runnable: Option<f64>,
    /// The rest of the waiting, which includes either of those where it is `None`.
    pub other: f64,
}

/// What took the largest share of a case's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Limit {
    UserCpu,
    Kernel,
    PageFaults,
    /// Neither user code nor the kernel is shown to take more of it.
    Cpu,
    Storage,
    Runnable,
    /// Off the CPU, for no cause that a counter shows.
    Waiting,
}

/// The values of a counter that most samples have.
pub(super) fn of_most<T>(samples: &[&Measured], read: impl Fn(&Measured) -> Option<T>) -> Option<Vec<T>> {
    let values: Vec<T> = samples.iter().filter_map(|sample| read(sample)).collect();
    (!values.is_empty() && 2 * values.len() >= samples.len()).then_some(values)
}

/// One long stall would outweigh all the typical samples in a sum.
fn without_stalls<'a>(samples: &[&'a Measured]) -> Vec<&'a Measured> {
    let point = |(round, sample): (u32, &&Measured)| Point { round, block: round, value: sample.counted_seconds() };
    let shortest_stall = Series::of_cost((0..).zip(samples).map(point)).stalls().fold(f64::INFINITY, f64::min);
    samples.iter().copied().filter(|sample| sample.counted_seconds() < shortest_stall).collect()
}

fn sums<const N: usize>(rows: Vec<[f64; N]>) -> [f64; N] {
    std::array::from_fn(|column| rows.iter().map(|row| row[column]).sum())
}

impl TimeShares {
    pub(super) fn of(samples: &[&Measured], settings: &Settings, host: &Host) -> Option<TimeShares> {
        let samples = &without_stalls(samples);
        let threads = (settings.threads() as usize).min(settings.cores(host.cores)).max(1) as f64;
        let [cpu, seconds] = sums(of_most(samples, |sample| Some([sample.cpu_seconds(), sample.counted_seconds()]))?);
        if cpu <= 0.0 {
            return None;
        }
        let cpu = (cpu / (seconds * threads)).min(1.0);
        let waiting = 1.0 - cpu;
        let runnable = of_most(samples, |sample| Some([sample.run_queue_seconds()?, sample.counted_seconds()]))
            .map(sums)
            .map(|[queued, seconds]| (queued / (seconds * threads)).min(waiting));
        let asleep = waiting - runnable.unwrap_or(0.0);
        let storage = device_busy(samples).map(|busy| busy.min(asleep));
        let split = ticks(samples).filter(|[user, kernel]| user + kernel >= SPLIT_NEEDS_TICKS);
        Some(TimeShares {
            user: split.map(|[user, kernel]| cpu * user / (user + kernel)),
            kernel: split.map(|[user, kernel]| cpu * kernel / (user + kernel)),
            ticks: split.map(|[user, kernel]| (user + kernel).round() as u64),
            cpu,
            waiting,
            storage,
            runnable,
            other: asleep - storage.unwrap_or(0.0),
        })
    }

    /// The standard deviation of `user`, and so of `kernel`.
    pub(super) fn split_error(&self) -> Option<f64> {
        let ticks = self.ticks? as f64;
        // Two ticks more of each kind, so that a share of nothing is not taken for certain.
        let share = (self.user? / self.cpu * ticks + 2.0) / (ticks + 4.0);
        Some(self.cpu * (share * (1.0 - share) / (ticks + 4.0)).sqrt())
    }

    pub(super) fn limit(&self, samples: &[&Measured], settings: &Settings, host: &Host) -> Limit {
        let split = self.user.zip(self.kernel).zip(self.split_error());
        let (on_cpu, share) = match split {
            Some(((user, kernel), error)) if user - kernel > 4.0 * error => (Limit::UserCpu, user),
            Some(((user, kernel), error)) if kernel - user > 4.0 * error => (Limit::Kernel, kernel),
            _ => (Limit::Cpu, self.cpu),
        };
        let waits =
            [(Limit::Storage, self.storage), (Limit::Runnable, self.runnable), (Limit::Waiting, Some(self.other))];
        let mut largest = (on_cpu, share);
        for (limit, share) in waits {
            if let Some(share) = share.filter(|share| *share > largest.1) {
                largest = (limit, share);
            }
        }
        match largest.0 {
            Limit::Kernel if fills_a_new_buffer(samples, settings, host) => Limit::PageFaults,
            limit => limit,
        }
    }
}

/// The share of the time in which the device had a request in flight.
fn device_busy(samples: &[&Measured]) -> Option<f64> {
    let [busy_ms, request_ms, seconds] = sums(of_most(samples, |sample| {
        let device = sample.device().ok()?;
        Some([device.busy_ms as f64, device.request_ms as f64, sample.counted_seconds() * sample.calls()])
    })?);
    // Some kernels call a device busy for a whole tick after one brief request.
    Some(busy_ms.min(request_ms) / 1e3 / seconds)
}

/// Those that found user code, and those that found the kernel.
fn ticks(samples: &[&Measured]) -> Option<[f64; 2]> {
    let counted = of_most(samples, |sample| sample.ticks().map(|ticks| [ticks.user, ticks.kernel].map(f64::from)));
    // `getrusage` calls a process that met no tick all user time, so it will do only where most meet a few.
    let scaled = |sample: &Measured| {
        let ticks = [sample.user_ns, sample.system_ns].map(|time| time.seconds() * sample.calls() / SECONDS_A_TICK);
        (ticks[0] + ticks[1] >= 1.0).then_some(ticks)
    };
    counted.or_else(|| of_most(samples, scaled)).map(sums)
}

/// One fault costs more than copying its page, so a fault for most pages outweighs the reads.
fn fills_a_new_buffer(samples: &[&Measured], settings: &Settings, host: &Host) -> bool {
    let page = host.page_bytes.0.max(4096) as f64;
    let faults_a_page = |sample: &&Measured| {
        Some(sample.minor_faults as f64 * page / sample.bytes.filter(|bytes| bytes.0 > 0)?.0 as f64)
    };
    let faults_most_pages = median(samples.iter().filter_map(faults_a_page)).is_some_and(|faults| faults >= 0.5);
    settings.method() == Some(Method::ReadAll) && !settings.has_output() && faults_most_pages
}
