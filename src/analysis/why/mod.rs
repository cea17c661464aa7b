//! The largest measured difference between a faster case and a slower one.
//!
//! The gap in time is divided among the CPU and the kinds of waiting. A count is named only if it belongs to a part
//! that holds the gap, and is large enough to have filled it. Nothing here is a cause: it is what was measured.

mod counts;
mod functions;

pub use counts::Count;
pub use functions::{Difference, differences};

use super::{Activity, CaseSummary, CounterSummary, Profiled, TimeShares};
use crate::model::Wait;

/// Shares of time are too coarse to divide a smaller lead.
const SHARES_NEED_A_RATIO: f64 = 1.2;
/// A part is named on its own when it holds this much of the gap.
const MOST_OF_THE_GAP: f64 = 0.6;
/// A difference has to be this many standard deviations to count.
const DEVIATIONS: f64 = 3.0;

/// The same figure of the two cases.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Both {
    pub slower: f64,
    pub faster: f64,
}

impl Both {
    fn gap(self) -> f64 {
        self.slower - self.faster
    }

    fn ratio(self) -> f64 {
        self.slower / self.faster
    }
}

/// Where time is spent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    User,
    Kernel,
    Doing(Activity),
    Storage,
    Runnable,
    /// As the profile's passes found.
    Waiting(Wait),
    /// Neither for storage nor for a CPU.
    Blocked,
    /// Not for a CPU, and perhaps for storage, which has no counter.
    Asleep,
    /// For anything at all, since a counter is missing.
    OffCpu,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spent {
    pub place: Place,
    /// Of the slower case's time.
    pub share: f64,
    pub seconds: Both,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Explanation {
    pub count: Option<Count>,
    pub spent: Option<Spent>,
    pub function: Option<Difference<String>>,
}

/// Two cases, with the faster one's figures scaled to the amount of work that the slower one did.
pub struct Match<'a> {
    slower: Side<'a>,
    faster: Side<'a>,
}

struct Side<'a> {
    case: &'a CaseSummary,
    counters: CounterSummary,
    shares: TimeShares,
    scale: f64,
}

impl<'a> Side<'a> {
    fn new(case: &'a CaseSummary, scale: f64) -> Option<Self> {
        Some(Side { case, counters: case.counters?, shares: case.time_shares?, scale })
    }

    fn profile(&self) -> Option<&'a Profiled> {
        self.case.profiled.as_ref()
    }
}

impl<'a> Match<'a> {
    /// `scale` is the slower case's amount of work over the faster one's.
    pub fn new(slower: &'a CaseSummary, faster: &'a CaseSummary, scale: f64) -> Option<Self> {
        Some(Match { slower: Side::new(slower, 1.0)?, faster: Side::new(faster, scale)? })
    }

    /// Of a figure that grows with the amount of work.
    fn amounts(&self, read: impl Fn(&Side) -> Option<f64>) -> Option<Both> {
        Some(Both { slower: read(&self.slower)?, faster: read(&self.faster)? * self.faster.scale })
    }

    /// Of one that does not.
    fn levels(&self, read: impl Fn(&Side) -> Option<f64>) -> Option<Both> {
        Some(Both { slower: read(&self.slower)?, faster: read(&self.faster)? })
    }

    fn seconds(&self, share: impl Fn(&TimeShares) -> Option<f64>) -> Option<Both> {
        self.amounts(|side| Some(share(&side.shares)? * side.counters.seconds))
    }

    fn spent(&self, place: Place, seconds: Both) -> Spent {
        Spent { place, share: (seconds.slower / self.slower.counters.seconds).min(1.0), seconds }
    }

    /// `None` where nothing stands out.
    pub fn explain(&self) -> Option<Explanation> {
        let whole = self.seconds(|_| Some(1.0)).filter(|whole| whole.gap() > 0.0)?;
        let found = match self.cores(whole) {
            Some(cores) => Explanation { count: Some(cores), ..Explanation::default() },
            None => self.by_parts(whole)?,
        };
        let is_bare = found.count.is_none() && found.function.is_none();
        (!is_bare || found.spent.is_some() && whole.ratio() >= SHARES_NEED_A_RATIO).then_some(found)
    }

    fn by_parts(&self, whole: Both) -> Option<Explanation> {
        let (runnable, storage) = (self.seconds(|shares| shares.runnable), self.seconds(|shares| shares.storage));
        let cpu = self.seconds(|shares| Some(shares.cpu))?;
        let none = Both { slower: 0.0, faster: 0.0 };
        let queued = runnable.unwrap_or(none);
        let stored = storage.unwrap_or(none);
        // On a busy machine more work also queues for longer. Queueing is the story only if the work differs little.
        let work = Both { slower: cpu.slower + stored.slower, faster: cpu.faster + stored.faster };
        if work.ratio() < whole.ratio().sqrt() && queued.gap() >= MOST_OF_THE_GAP * whole.gap() {
            return Some(Explanation { spent: Some(self.spent(Place::Runnable, queued)), ..Explanation::default() });
        }
        let gap = Some(whole.gap() - queued.gap()).filter(|gap| *gap > 0.0)?;
        // A kind of waiting that only one of the two counted stays in the rest of both.
        let waiting = self.seconds(|shares| Some(shares.waiting))?;
        let rest = Both {
            slower: (waiting.slower - queued.slower - stored.slower).max(0.0),
            faster: (waiting.faster - queued.faster - stored.faster).max(0.0),
        };
        let holds = |part: Both| part.gap() >= MOST_OF_THE_GAP * gap;
        let device = (stored.gap() >= gap / 5.0).then(|| self.device_count()).flatten();
        // Fetching also takes the kernel's time, and where there is no device's counter it hides in the rest.
        let may_be_fetching = !self.is_in_user_code(cpu) && (storage.is_none() || !holds(rest));
        let count = device.or_else(|| self.fetched().filter(|_| may_be_fetching));
        if count.is_some() || holds(stored) {
            let spent = (stored.gap() >= gap / 5.0).then(|| self.spent(Place::Storage, stored));
            Some(Explanation { count, spent, function: None })
        } else if holds(rest) {
            let place = self.waiting_place(rest);
            let count = (runnable.is_none() && matches!(place, Place::OffCpu)).then(|| self.preemptions()).flatten();
            Some(Explanation { count, spent: Some(self.spent(place, rest)), function: None })
        } else {
            (cpu.gap() >= gap / 2.0).then(|| self.on_cpu(cpu))
        }
    }

    fn waiting_place(&self, rest: Both) -> Place {
        let (runnable, storage) = (self.seconds(|shares| shares.runnable), self.seconds(|shares| shares.storage));
        let unnamed = match (runnable, storage) {
            (Some(_), Some(_)) => Place::Blocked,
            (Some(_), None) => Place::Asleep,
            (None, _) => Place::OffCpu,
        };
        let Some(profile) = self.slower.profile() else { return unnamed };
        // Where the timed samples counted a kind of waiting, it is no part of the rest.
        let is_in_rest = |wait: &Wait| match wait {
            Wait::Child => false,
            Wait::Cpu => runnable.is_none(),
            Wait::Storage => storage.is_none(),
            _ => true,
        };
        let waits = || profile.waits.iter().filter(|(wait, _)| is_in_rest(wait));
        let all: f64 = waits().map(|(_, share)| share).sum();
        let least = (0.75 * all).max(rest.slower / self.slower.counters.seconds / 2.0);
        match waits().find(|(_, share)| **share >= least) {
            Some((Wait::Other, _)) | None => unnamed,
            Some((wait, _)) => Place::Waiting(*wait),
        }
    }

    fn on_cpu(&self, cpu: Both) -> Explanation {
        let activity = functions::activity(self);
        let spent = match &activity {
            Some(found) => Some(self.spent(Place::Doing(found.of), self.seconds_of(found, cpu))),
            None => self.side_of_cpu(cpu),
        };
        let count = if self.is_in_user_code(cpu) { None } else { self.kernel_count(activity.map(|found| found.of)) };
        Explanation { count, spent, function: functions::function(self) }
    }

    /// A profile's seconds are of all threads together, and a share of time is of one.
    fn seconds_of<T>(&self, found: &Difference<T>, cpu: Both) -> Both {
        Both { slower: found.shares.slower * cpu.slower, faster: found.shares.faster * cpu.faster }
    }

    /// User code or the kernel, if the ticks show that it holds the gap.
    fn side_of_cpu(&self, cpu: Both) -> Option<Spent> {
        let slower = &self.slower;
        let error = slower.shares.split_error()? * slower.counters.seconds;
        let error = error.hypot(self.faster.shares.split_error()? * self.faster.counters.seconds * self.faster.scale);
        let sides = [(Place::User, self.seconds(|s| s.user)?), (Place::Kernel, self.seconds(|s| s.kernel)?)];
        let holds = |seconds: &Both| seconds.gap() >= (MOST_OF_THE_GAP * cpu.gap()).max(DEVIATIONS * error);
        sides.into_iter().find(|(_, seconds)| holds(seconds)).map(|(place, seconds)| self.spent(place, seconds))
    }

    /// The slower case has too little kernel time for anything there to explain the gap.
    fn is_in_user_code(&self, cpu: Both) -> bool {
        let Side { shares, counters, .. } = &self.slower;
        let most = shares.kernel.zip(shares.split_error()).map(|(kernel, error)| (kernel + error) * counters.seconds);
        most.is_some_and(|kernel| kernel < cpu.gap() / 4.0)
    }
}
