//! The order of samples in a scenario: warm-up, shuffled rounds, then the untimed extras.

use super::answers::Consensus;
use super::stopping::{Standing, Stopping};
use crate::model::{Experiment, Kind, Sample, Status, StoppedBy};
use crate::random::Stream;
use crate::record::Rounds;
use crate::stats::Confidence;
use anyhow::Result;
use std::time::Duration;

/// A case is unsupported when its cache state fails to hold this many times running.
const ATTEMPTS: u32 = 5;

/// Takes and stores the samples of one scenario.
pub trait Sampler {
    fn take(&mut self, case: usize, kind: Kind, round: u32) -> Result<Sample>;
    fn record(&mut self, sample: &Sample) -> Result<()>;
    /// Since the scenario began, preparation included.
    fn elapsed(&self) -> Duration;
    fn progress(&mut self, outlook: Outlook);
}

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Outlook {
    pub rounds: u32,
    pub elapsed: Duration,
    /// A guess, which supposes that the budget will be spent.
    pub left: Duration,
}

/// What a scenario had reached before this process took it up.
pub struct Earlier {
    pub finished: bool,
    series: Vec<Vec<(u32, f64)>>,
    ended: Vec<bool>,
    answers: Vec<Option<Option<String>>>,
    whole_rounds: u32,
    /// Beyond a torn round, so that its samples stay unpaired.
    next_round: u32,
}

impl Earlier {
    pub fn none(cases: usize) -> Earlier {
        Earlier::from(&Rounds::new(cases, Vec::new(), None))
    }

    pub fn is_empty(&self) -> bool {
        self.next_round == 0 && !self.finished
    }
}

impl From<&Rounds<'_>> for Earlier {
    fn from(rounds: &Rounds) -> Earlier {
        // An answer that the scrubber has altered could not be matched again.
        let first_answer = |timed: &Vec<&Sample>| {
            Consensus::unbound_answer(timed.first()?)
                .filter(|answer| !answer.as_ref().is_some_and(|text| crate::record::Scrubber::has_hidden_a_name(text)))
        };
        Earlier {
            finished: rounds.ending.is_some(),
            series: (0..rounds.ended.len()).map(|case| rounds.series(case)).collect(),
            ended: rounds.ended.iter().map(Option::is_some).collect(),
            answers: rounds.timed.iter().map(first_answer).collect(),
            whole_rounds: rounds.whole,
            next_round: rounds
                .samples
                .iter()
                .filter(|sample| sample.kind == Kind::Timed)
                .map(|sample| sample.round.saturating_add(1))
                .max()
                .unwrap_or(0),
        }
    }
}

struct Schedule<'a> {
    experiment: &'a Experiment,
    index: usize,
    sampler: &'a mut dyn Sampler,
    stopping: Stopping<'a>,
    consensus: Consensus<'a>,
    series: Vec<Vec<(u32, f64)>>,
    alive: Vec<usize>,
    whole_rounds: u32,
    /// When the latest kind of round began, and how many of its rounds have been taken since, in part or whole.
    pace: (Duration, f64),
}

/// Returns why it stopped, and after how many whole rounds.
pub fn run(
    experiment: &Experiment,
    index: usize,
    earlier: Earlier,
    confidence: &mut Confidence,
    sampler: &mut dyn Sampler,
) -> Result<(StoppedBy, u32)> {
    let (rules, scenario) = (&experiment.rules, &experiment.scenarios[index]);
    let mut schedule = Schedule {
        experiment,
        index,
        sampler,
        stopping: Stopping::new(rules, confidence),
        consensus: Consensus::new(rules.answers, &scenario.cases, earlier.answers),
        series: earlier.series,
        alive: (0..scenario.cases.len()).filter(|case| !earlier.ended[*case]).collect(),
        whole_rounds: earlier.whole_rounds,
        pace: (Duration::ZERO, 0.0),
    };
    for round in 0..rules.warmup {
        schedule.round(Kind::Warmup, round)?;
    }
    schedule.pace = (schedule.sampler.elapsed(), 0.0);
    let mut round = earlier.next_round;
    let stopped_by = loop {
        if let Some(reason) = schedule.decide() {
            break reason;
        }
        schedule.round(Kind::Timed, round)?;
        schedule.whole_rounds += u32::from(!schedule.alive.is_empty());
        round += 1;
    };
    for case in schedule.alive.clone() {
        for (kind, _) in [
            (Kind::Latency, scenario.cases[case].settings.built_in().is_some_and(|how| how.latency)),
            (Kind::Trace, experiment.syscalls),
        ]
        .into_iter()
        .filter(|(_, wanted)| *wanted)
        {
            schedule.sample(case, kind, 0)?;
        }
    }
    Ok((stopped_by, schedule.whole_rounds))
}

impl Schedule<'_> {
    fn round(&mut self, kind: Kind, round: u32) -> Result<()> {
        let mut order = self.alive.clone();
        Stream::new(self.experiment.rules.seed, &kind.to_string())
            .branch(self.index as u64)
            .branch(round.into())
            .shuffle(&mut order);
        for &case in &order {
            self.sample(case, kind, round)?;
            self.pace.1 += 1.0 / order.len() as f64;
            self.report_progress();
        }
        for (case, reason) in self.consensus.dissenters(&self.alive) {
            let blank = Sample::blank(self.index, case, kind, round);
            self.store(&Sample { status: Status::WrongAnswer, reason: Some(reason), ..blank })?;
        }
        Ok(())
    }

    fn sample(&mut self, case: usize, kind: Kind, round: u32) -> Result<()> {
        for attempt in 1.. {
            let mut sample = self.sampler.take(case, kind, round)?;
            if sample.status == Status::Discarded && attempt == ATTEMPTS {
                sample.status = Status::Unsupported;
                sample.reason = sample.reason.map(|reason| format!("{reason}, {ATTEMPTS} times running"));
            }
            self.consensus.judge(&mut sample);
            self.store(&sample)?;
            if sample.status != Status::Discarded {
                break;
            }
        }
        Ok(())
    }

    fn store(&mut self, sample: &Sample) -> Result<()> {
        if sample.ends_case() {
            self.alive.retain(|case| *case != sample.case);
        } else if let Some(measured) = sample.measured.as_ref().filter(|_| sample.kind == Kind::Timed) {
            self.series[sample.case].push((sample.round, measured.elapsed_ns.seconds()));
        }
        self.sampler.record(sample)
    }

    fn round_time(&self) -> Duration {
        let (since, rounds) = self.pace;
        if rounds > 0.0 { (self.sampler.elapsed() - since).div_f64(rounds) } else { Duration::ZERO }
    }

    fn decide(&mut self) -> Option<StoppedBy> {
        let standing = Standing {
            rounds: self.whole_rounds,
            elapsed: self.sampler.elapsed(),
            round_time: self.round_time(),
            series: self.alive.iter().map(|case| &self.series[*case][..]).collect(),
            baseline: self.alive.iter().position(|case| *case == self.experiment.scenarios[self.index].baseline),
        };
        self.stopping.decide(&standing)
    }

    fn report_progress(&mut self) {
        let (rules, elapsed, round_time) = (&self.experiment.rules, self.sampler.elapsed(), self.round_time());
        let certain = round_time * self.stopping.least_rounds(round_time).saturating_sub(self.whole_rounds);
        let budget =
            if rules.rounds.is_some() { Duration::ZERO } else { Duration::from(rules.budget).saturating_sub(elapsed) };
        self.sampler.progress(Outlook { rounds: self.whole_rounds, elapsed, left: certain.max(budget) });
    }
}

#[cfg(test)]
mod tests;
