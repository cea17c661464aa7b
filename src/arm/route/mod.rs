//! Which bytes of a file an arm visits, in which pieces and in what order.
//!
//! Each step is a function of its number and the seeds, so the code that checks an arm can retrace its route.

mod shuffle;
mod zipf;

use crate::fault::{Result, ensure};
use crate::model::{Pattern, Work, Workload};
use crate::random::Stream;
use crate::sys::pagecache::page_size;
use crate::units::Bytes;
use serde::{Deserialize, Serialize};
use shuffle::Shuffle;
use std::ops::Range;
use zipf::Zipf;

/// More steps than any `duration` has time for, even when shared among the most threads.
const ENDLESS: u64 = 1 << 56;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Seeds {
    /// Decides what is written, and which chunks are hot.
    pub lab: u64,
    /// Decides the order. The cases of one round share it.
    pub round: u64,
}

#[derive(Clone, Debug)]
pub struct Route {
    /// The part of the file that the case covers.
    pub range: Range<u64>,
    pub chunk: u64,
    /// The chunks that it may visit, counted from the start of `range`.
    pub places: Range<u64>,
    steps: Range<u64>,
    /// Added to each step's number, so that files and threads do not write the same bytes.
    first_number: u64,
    pattern: Pattern,
    skew: f64,
    /// The chance that a step writes.
    write_share: f64,
    /// Each thread keeps to its own part of the file. Otherwise they share out the steps of one route.
    splits_file: bool,
    seeds: Seeds,
}

#[derive(Clone, Debug, Default)]
pub struct Step {
    /// Tells this visit from any other to the same chunk.
    pub number: u64,
    pub place: u64,
    pub span: Range<u64>,
    /// It writes labrun's own bytes. A copy's steps do not.
    pub writes: bool,
    /// The route has made as many steps as it has places, once more.
    pub starts_lap: bool,
}

impl Route {
    /// Through the file that is `index`th of a tree, or 0.
    pub fn new(workload: &Workload, file_size: u64, index: usize, seeds: Seeds) -> Result<Route> {
        let start = workload.offset.0;
        let end = start + workload.part_of(file_size);
        ensure!(
            end <= file_size || workload.work == Work::Write,
            "`offset` and `length` reach to {}, and the file has {}",
            Bytes(end),
            Bytes(file_size)
        );
        let page = page_size();
        let even_share = (end - start).div_ceil(workload.how.threads.into()).next_multiple_of(page);
        let chunk = workload.how.chunk.map_or(even_share, |chunk| chunk.0).max(1);
        let route = Route::over(workload, start..end, chunk, seeds);
        Ok(Route { first_number: index as u64 * route.places.end, ..route })
    }

    /// For a metadata work: each place is one of `count` files or folders.
    pub fn over_names(workload: &Workload, count: usize, seeds: Seeds) -> Route {
        Route::over(workload, 0..count as u64, 1, seeds)
    }

    fn over(workload: &Workload, range: Range<u64>, chunk: u64, seeds: Seeds) -> Route {
        let (how, chunks) = (&workload.how, (range.end - range.start).div_ceil(chunk));
        let steps = if how.duration.is_some() { ENDLESS } else { how.reads.unwrap_or(chunks) };
        let writes = workload.work.writes_filler();
        let has_own_laps = how.duration.is_some() || workload.evicts_each_lap() && steps > chunks;
        Route {
            range,
            chunk,
            places: 0..chunks,
            steps: 0..if chunks == 0 { 0 } else { steps },
            first_number: 0,
            pattern: how.pattern,
            skew: how.skew.unwrap_or(0.0),
            write_share: if writes { 1.0 - how.read_share.unwrap_or(0.0) } else { 0.0 },
            splits_file: writes || has_own_laps && !how.draws_with_replacement(),
            seeds,
        }
    }

    /// The share of one thread among `lanes`. The first has a step if any has.
    pub fn share(&self, lane: usize, lanes: usize) -> Route {
        let scaled =
            |count: u64, part: u64, whole: u64| (u128::from(count) * u128::from(part)).div_ceil(whole.into()) as u64;
        let share_of = |count| scaled(count, lane as u64, lanes as u64)..scaled(count, lane as u64 + 1, lanes as u64);
        if !self.splits_file || self.places.is_empty() {
            return Route { steps: share_of(self.steps.end), ..self.clone() };
        }
        let places = share_of(self.places.end);
        let steps_before = |place| scaled(self.steps.end, place, self.places.end);
        Route {
            steps: 0..steps_before(places.end) - steps_before(places.start),
            first_number: self.first_number + places.start,
            places,
            ..self.clone()
        }
    }

    /// As far as a sample with a `duration` got.
    pub fn cut_to(mut self, steps: u64) -> Route {
        self.steps.end = self.steps.end.min(self.steps.start + steps);
        self
    }

    /// The same sweep in other pieces.
    pub fn in_chunks_of(&self, chunk: u64) -> Route {
        let range = self.extent();
        let chunks = (range.end - range.start).div_ceil(chunk);
        Route { range, chunk, places: 0..chunks, steps: 0..chunks, ..self.clone() }
    }

    /// A number for what stood at `place` before the timer. No step has it.
    pub fn number_before(&self, place: u64) -> u64 {
        4 * ENDLESS + 1 + self.first_number + place
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// It goes forwards, and at most once.
    pub fn is_one_sweep(&self) -> bool {
        self.pattern == Pattern::Sequential && self.steps.end <= self.places.end - self.places.start
    }

    /// The least range that is sure to hold every span.
    pub fn extent(&self) -> Range<u64> {
        let first = self.places.start;
        let places =
            if self.is_one_sweep() { first + self.steps.start..first + self.steps.end } else { self.places.clone() };
        self.span(places.start).start..self.span(places.end).start
    }

    pub fn span(&self, place: u64) -> Range<u64> {
        let start = (self.range.start + place * self.chunk).min(self.range.end);
        start..(start + self.chunk).min(self.range.end)
    }

    /// The number of the last write to each place. It takes memory only where the route is no plain series of sweeps.
    pub fn last_writes(&self) -> Box<dyn Fn(u64) -> Option<u64> + Sync + '_> {
        let count = self.places.end - self.places.start;
        if self.pattern == Pattern::Sequential && self.write_share == 1.0 {
            return Box::new(move |place| {
                let first = place - self.places.start;
                let steps_since = self.steps.end.checked_sub(first + 1)?;
                Some(self.first_number + first + steps_since / count * count)
            });
        }
        // One more than the number, so that untouched memory stands for no write.
        let mut numbers = vec![0; count as usize];
        for step in self.steps().filter(|step| step.writes) {
            numbers[(step.place - self.places.start) as usize] = step.number + 1;
        }
        Box::new(move |place| numbers[(place - self.places.start) as usize].checked_sub(1))
    }

    pub fn steps(&self) -> Steps<'_> {
        let count = (self.places.end - self.places.start).max(1);
        let stream = |name| Stream::new(self.seeds.lab, name).branch(self.first_number);
        let order = stream("pattern").branch(self.seeds.round);
        let shuffle = match self.pattern {
            Pattern::Zipf => Shuffle::new(count, stream("hot")),
            _ => Shuffle::new(count, order.branch(self.steps.start / count)),
        };
        Steps {
            route: self,
            left: self.steps.clone(),
            count,
            in_lap: self.steps.start % count,
            order,
            shuffle,
            zipf: (self.pattern == Pattern::Zipf).then(|| Zipf::new(count, self.skew)),
            mix: stream("mix").branch(self.seeds.round),
        }
    }
}

pub struct Steps<'a> {
    route: &'a Route,
    left: Range<u64>,
    /// Of places, which is also the length of a lap.
    count: u64,
    in_lap: u64,
    order: Stream,
    /// The order of this lap, or where each rank of a zipfian pattern lies.
    shuffle: Shuffle,
    zipf: Option<Zipf>,
    mix: Stream,
}

impl Iterator for Steps<'_> {
    type Item = Step;

    #[inline]
    fn next(&mut self) -> Option<Step> {
        let (route, step) = (self.route, self.left.next()?);
        let starts_lap = self.in_lap == self.count;
        if starts_lap {
            self.in_lap = 0;
            if route.pattern == Pattern::Random {
                self.shuffle = Shuffle::new(self.count, self.order.branch(step / self.count));
            }
        }
        let place = route.places.start
            + match (route.pattern, &self.zipf) {
                (_, Some(zipf)) => self.shuffle.nth(zipf.draw(self.order.branch(step))),
                (Pattern::Sequential, _) => self.in_lap,
                (Pattern::Random, _) => self.shuffle.nth(self.in_lap),
                _ => ((u128::from(self.order.at(step)) * u128::from(self.count)) >> 64) as u64,
            };
        self.in_lap += 1;
        let writes = route.write_share > 0.0 && ((self.mix.at(step) >> 32) as f64) < route.write_share * 2f64.powi(32);
        Some(Step { number: route.first_number + step, place, span: route.span(place), writes, starts_lap })
    }
}

#[cfg(test)]
mod tests;
