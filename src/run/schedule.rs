//! The order of a run: blocks, each of which visits every unfinished scenario once and sets it up afresh.
//!
//! That spreads each scenario over the whole run, and over many loadings of its fixture. Its intervals then
//! hold what would differ in the next run.

mod earlier;
mod visits;

pub use earlier::Earlier;

use crate::host::LoadWatch;
use crate::model::{Ending, Experiment, Kind, Plan, Sample};
use crate::random::Stream;
use anyhow::Result;
use std::time::Duration;
use visits::Visits;

/// A fixture is written again once it has been sampled for this many times as long as writing it takes.
const SAMPLING_FOR_A_REWRITE: u32 = 8;

/// Takes and stores samples.
pub trait Sampler {
    /// How long the fixture took to write. `None` for one that labrun may not write again.
    fn writing_time(&self, fixture: usize) -> Option<Duration>;
    /// Begins a visit, whose first sample loads the cache again. With `rewrite`, the fixture is written again first.
    fn enter(&mut self, scenario: usize, rewrite: bool) -> Result<()>;
    fn take(&mut self, case: usize, kind: Kind, round: u32) -> Result<Sample>;
    /// Takes the passes of a case's profile, and returns the one line that stands for them.
    fn profile(&mut self, case: usize) -> Result<Sample>;
    fn record(&mut self, sample: &Sample) -> Result<()>;
    fn leave(&mut self) -> Result<()>;
    fn end(&mut self, ending: &Ending) -> Result<()>;
    /// Since sampling began.
    fn elapsed(&self) -> Duration;
    fn progress(&mut self, outlook: Outlook);
}

/// How far the whole run has come.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Outlook {
    pub block: u32,
    pub elapsed: Duration,
    /// A guess, which supposes that every budget will be spent.
    pub left: Duration,
}

/// Takes every sample that is still to be taken. `earlier` has an entry for each scenario.
pub fn run(plan: &Plan, earlier: Vec<Earlier>, sampler: &mut dyn Sampler) -> Result<()> {
    let experiment = &plan.experiment;
    let first_block = earlier.iter().map(|scenario| scenario.next_block).max().unwrap_or(0);
    let confidence = crate::stats::Confidence::for_pairs(experiment.pairs());
    let levels = super::standing::Levels::new(confidence);
    let unfinished = earlier.into_iter().enumerate().filter(|(_, earlier)| !earlier.finished);
    let mut going: Vec<Visits> =
        unfinished.map(|(index, earlier)| Visits::new(plan, index, earlier, &levels)).collect();
    let mut sampled_since_writing = vec![Duration::ZERO; experiment.fixtures.len()];
    let load = LoadWatch::start();
    for block in first_block.. {
        if going.is_empty() {
            break;
        }
        // The first block goes as the lab does, so that a mistake in it shows where its author expects.
        if block > first_block {
            shuffle(&mut going, experiment, block);
        }
        let mut previous_fixture = None;
        for place in 0..going.len() {
            let others_left = time_left(&going, place);
            let scenario = &mut going[place];
            let fixture = experiment.scenarios[scenario.index].fixture;
            let mut rewrite = false;
            if let Some(index) = fixture.filter(|_| fixture != previous_fixture) {
                let worth = |time: Duration| sampled_since_writing[index] >= time * SAMPLING_FOR_A_REWRITE;
                rewrite = block > first_block && sampler.writing_time(index).is_some_and(worth);
            }
            let took = scenario.visit(block, rewrite, others_left, sampler)?;
            if let Some(index) = fixture {
                let before = if rewrite { Duration::ZERO } else { sampled_since_writing[index] };
                sampled_since_writing[index] = before + took;
            }
            previous_fixture = fixture;
            if let Some(stopped_by) = scenario.stopped_by {
                let rounds = scenario.rounds();
                sampler.end(&Ending { scenario: scenario.index, stopped_by, rounds, load: load.so_far() })?;
            }
        }
        going.retain(|scenario| scenario.stopped_by.is_none());
    }
    Ok(())
}

/// The scenarios of one fixture stay together: it may have to be written for them, where the disk holds only one.
fn shuffle(going: &mut [Visits], experiment: &Experiment, block: u32) {
    let stream = Stream::new(experiment.rules.seed, "block").branch(block.into());
    going.sort_by_cached_key(|scenario| {
        let fixture = experiment.scenarios[scenario.index].fixture.map_or(0, |index| index + 1);
        (stream.branch(0).at(fixture as u64), stream.branch(1).at(scenario.index as u64))
    });
}

/// Of every scenario but the one at `except`. One that has not begun is taken to be like those that have.
fn time_left(going: &[Visits], except: usize) -> Duration {
    let (mut left, mut whole, mut begun, mut waiting) = (Duration::ZERO, Duration::ZERO, 0, 0);
    for (place, scenario) in going.iter().enumerate() {
        match scenario.expected_time() {
            Some(expected) => {
                begun += 1;
                whole += expected;
                if place != except {
                    left += expected.saturating_sub(scenario.spent());
                }
            }
            None => waiting += u32::from(place != except),
        }
    }
    left + (whole / begun.max(1)).saturating_mul(waiting)
}

#[cfg(test)]
mod script;
#[cfg(test)]
mod simulations;
#[cfg(test)]
mod tests;
