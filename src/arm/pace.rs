//! When one thread's operations are due, and when its sample is over.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A sleep can end about this late, which would count as latency. So the last stretch of a wait is spent awake.
const WAKING: Duration = Duration::from_micros(150);
/// The longest that a wait goes without noticing `stop_early`.
const LONGEST_SLEEP: Duration = Duration::from_millis(20);

static STOPPED: AtomicBool = AtomicBool::new(false);
static AHEAD: AtomicBool = AtomicBool::new(false);

/// A background job is ahead until the sample that it accompanies begins. What it does by then is not counted.
pub(super) fn set_ahead(is_ahead: bool) {
    AHEAD.store(is_ahead, Ordering::Relaxed);
}

pub(super) fn is_ahead() -> bool {
    AHEAD.load(Ordering::Relaxed)
}

/// Ends this process's `duration` sample after the operations in hand. Any thread may call it.
pub fn stop_early() {
    STOPPED.store(true, Ordering::Relaxed);
}

pub(super) fn is_stopped() -> bool {
    STOPPED.load(Ordering::Relaxed)
}

/// Nanoseconds since the sample began.
pub type Moment = u64;

#[derive(Clone, Copy)]
pub struct Clock(pub Instant);

impl Clock {
    #[inline]
    pub fn now(self) -> Moment {
        self.0.elapsed().as_nanos() as u64
    }

    /// How long a thread that must be awake at `due` may sleep.
    pub fn sleep_before(self, due: Moment) -> Duration {
        Duration::from_nanos(due.saturating_sub(self.now())).saturating_sub(WAKING).min(LONGEST_SLEEP)
    }

    pub fn wait_until(self, due: Moment) {
        while self.now() < due && !is_stopped() {
            match self.sleep_before(due) {
                Duration::ZERO => std::hint::spin_loop(),
                time => std::thread::sleep(time),
            }
        }
    }
}

/// A timetable that is fixed in advance: an operation that is late makes no later one less due.
#[derive(Clone, Copy)]
pub struct Timetable {
    /// Nanoseconds between one thread's operations.
    interval: f64,
    /// Threads take turns, so each starts a little after the last.
    first: f64,
}

impl Timetable {
    pub fn new(rate: f64, lane: usize, lanes: usize) -> Timetable {
        Timetable { interval: 1e9 * lanes as f64 / rate, first: 1e9 * lane as f64 / rate }
    }

    #[inline]
    pub fn due(self, operation: u64) -> Moment {
        (self.first + operation as f64 * self.interval) as Moment
    }

    /// How many operations are due before `moment`.
    pub fn due_before(self, moment: Moment) -> u64 {
        ((moment as f64 - self.first) / self.interval).ceil() as u64
    }
}
