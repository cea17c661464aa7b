//! One scenario through the blocks of a run: warm-up, shuffled rounds, and at the end the untimed extras.

use super::{Earlier, Outlook, Sampler};
use crate::model::{Kind, Plan, Sample, Status, StoppedBy};
use crate::random::Stream;
use crate::run::answers::Consensus;
use crate::run::standing::{Levels, Standing};
use crate::run::stopping::{self, BlockSoFar, Effort, Focus, Next};
use anyhow::Result;
use std::time::Duration;

/// A case is unsupported when its cache state fails to hold this many times running.
const ATTEMPTS: u32 = 5;
/// No case sits out of rounds as short as this. That would save little, and change the others' times: a short
/// sample finds more of its data in the CPU's caches when fewer cases run between.
const QUICK_ROUND: Duration = Duration::from_millis(50);

pub struct Visits<'a> {
    plan: &'a Plan,
    pub index: usize,
    pub stopped_by: Option<StoppedBy>,
    levels: &'a Levels,
    consensus: Consensus<'a>,
    /// For each case, the samples that count. They are not kept where `rounds` is fixed, as nothing depends on them.
    timed: Vec<Vec<Sample>>,
    /// For each case, how long all its samples took, with their preparation and checks, and how many there were.
    costs: Vec<(Duration, u32)>,
    alive: Vec<usize>,
    effort: Effort,
    next_round: u32,
    standing: Standing,
    /// The block count at which `standing` is next worked out. It is done less often as a run grows long.
    next_look: u32,
    focus: Focus,
}

/// What stays the same during a visit.
struct Visit<'a> {
    sampler: &'a mut dyn Sampler,
    block: u32,
    began: Duration,
    others_left: Duration,
    /// How long the first loading of the cache took.
    loading: Option<Duration>,
}

impl<'a> Visits<'a> {
    pub fn new(plan: &'a Plan, index: usize, earlier: Earlier, levels: &'a Levels) -> Self {
        let cases = &plan.experiment.scenarios[index].cases;
        Visits {
            plan,
            index,
            stopped_by: None,
            levels,
            consensus: Consensus::new(plan.experiment.rules.answers, cases, earlier.answers),
            timed: earlier.timed,
            costs: vec![(Duration::ZERO, 0); cases.len()],
            alive: (0..cases.len()).filter(|case| !earlier.ended[*case]).collect(),
            effort: Effort { rounds: earlier.rounds, blocks: earlier.blocks, spent: earlier.spent },
            next_round: earlier.next_round,
            standing: Standing::default(),
            next_look: 0,
            focus: Focus::Budget,
        }
    }

    pub fn rounds(&self) -> u32 {
        self.effort.rounds
    }

    pub fn spent(&self) -> Duration {
        self.effort.spent
    }

    /// From its first sample to its last. `None` until it has taken one.
    pub fn expected_time(&self) -> Option<Duration> {
        if self.stopped_by.is_some() {
            return Some(self.effort.spent);
        }
        let (time, samples) = self.alive.iter().map(|case| self.costs[*case]).fold((Duration::ZERO, 0), add_costs);
        let round = time.checked_div(samples)? * self.alive.len() as u32;
        Some(stopping::expected_time(&self.plan.experiment.rules, round).usual)
    }

    /// Takes the scenario's part of one block, and returns how long that took.
    pub fn visit(
        &mut self,
        block: u32,
        rewrite: bool,
        others_left: Duration,
        sampler: &mut dyn Sampler,
    ) -> Result<Duration> {
        // Writing a fixture is no part of a scenario's budget.
        sampler.enter(self.index, rewrite)?;
        let mut visit = Visit { began: sampler.elapsed(), sampler, block, others_left, loading: None };
        if self.costs.iter().all(|(_, samples)| *samples == 0) {
            for round in 0..self.plan.experiment.rules.warmup {
                self.round(&mut visit, Kind::Warmup, round, self.alive.clone())?;
            }
        }
        self.timed_rounds(&mut visit)?;
        let took = visit.sampler.elapsed() - visit.began;
        self.effort.spent += took;
        self.decide();
        if self.stopped_by.is_some() {
            self.extras(&mut visit)?;
        }
        visit.sampler.leave()?;
        Ok(took)
    }

    fn timed_rounds(&mut self, visit: &mut Visit) -> Result<()> {
        let (rules, before) = (&self.plan.experiment.rules, self.effort);
        let (began, loaded_in_warm_up) = (visit.sampler.elapsed(), visit.loading.unwrap_or_default());
        let mut so_far = BlockSoFar::default();
        while stopping::has_room(rules, before, so_far) {
            let (round_began, cases) = (visit.sampler.elapsed(), self.cases_of_round(so_far.rounds));
            if cases.is_empty() {
                break;
            }
            self.round(visit, Kind::Timed, self.next_round, cases)?;
            self.next_round += 1;
            if self.alive.is_empty() {
                break;
            }
            self.effort.rounds += 1;
            self.effort.blocks = before.blocks + 1;
            let (now, loading) = (visit.sampler.elapsed(), visit.loading.unwrap_or_default());
            let sampling = (now - began).saturating_sub(loading - loaded_in_warm_up);
            let last_round = (now - round_began).min(sampling);
            so_far = BlockSoFar { rounds: so_far.rounds + 1, loading, sampling, last_round };
        }
        Ok(())
    }

    /// A slow case whose place is settled sits rounds out, and leaves its time to those that are still close.
    /// Who takes part depends on earlier blocks alone, so it cannot tilt the block at hand.
    fn cases_of_round(&self, round_in_block: u32) -> Vec<usize> {
        let wanted = match self.focus {
            Focus::Budget if round_in_block > 0 => &self.standing.close,
            Focus::Budget | Focus::EveryCase => return self.alive.clone(),
            Focus::ClosePairs => &self.standing.close,
            Focus::OpenClaims => &self.standing.in_open_claims,
        };
        let cost = |case: &usize| self.costs[*case].0.checked_div(self.costs[*case].1).unwrap_or_default();
        if self.alive.iter().map(cost).sum::<Duration>() <= QUICK_ROUND {
            return self.alive.clone();
        }
        let Some(dearest) = self.alive.iter().filter(|case| wanted.contains(case)).map(cost).max() else {
            return self.alive.clone();
        };
        // Within the budget a quick case costs too little to leave out.
        let comes_along = |case: &usize| self.focus == Focus::Budget && cost(case) <= dearest;
        self.alive.iter().copied().filter(|case| wanted.contains(case) || comes_along(case)).collect()
    }

    fn decide(&mut self) {
        if self.alive.is_empty() {
            self.stopped_by = Some(StoppedBy::NoCases);
            return;
        }
        let rules = &self.plan.experiment.rules;
        let is_due = self.effort.blocks >= self.next_look || self.effort.spent >= rules.budget.into();
        if rules.rounds.is_none() && self.effort.blocks >= crate::stats::BLOCKS_NEEDED && is_due {
            self.standing = Standing::of(self.plan, self.index, &self.alive, &self.timed, self.levels);
            self.next_look = self.effort.blocks + 1 + self.effort.blocks / 16;
        }
        match stopping::next(rules, self.plan.experiment.scenarios.len(), self.effort, &self.standing) {
            Next::Block(focus) => self.focus = focus,
            Next::Stop(reason) => self.stopped_by = Some(reason),
        }
    }

    fn extras(&mut self, visit: &mut Visit) -> Result<()> {
        let experiment = &self.plan.experiment;
        for case in self.alive.clone() {
            if experiment.syscalls {
                self.sample(visit, Sample::blank(self.index, case, Kind::Trace, 0))?;
            }
            if experiment.profile && self.alive.contains(&case) {
                let line = visit.sampler.profile(case)?;
                self.store(visit, line)?;
            }
        }
        Ok(())
    }

    fn round(&mut self, visit: &mut Visit, kind: Kind, round: u32, mut cases: Vec<usize>) -> Result<()> {
        Stream::new(self.plan.experiment.rules.seed, &kind.to_string())
            .branch(self.index as u64)
            .branch(round.into())
            .shuffle(&mut cases);
        let among = (cases.len() < self.alive.len()).then_some(cases.len());
        for case in cases {
            let began = visit.sampler.elapsed();
            let had_loaded = visit.loading.is_some();
            self.sample(visit, Sample { among, ..Sample::blank(self.index, case, kind, round) })?;
            let loading = visit.loading.filter(|_| !had_loaded).unwrap_or_default();
            let now = visit.sampler.elapsed();
            self.costs[case] = add_costs(self.costs[case], ((now - began).saturating_sub(loading), 1));
            let spent = self.effort.spent + (now - visit.began);
            let left = self.expected_time().unwrap_or_default().saturating_sub(spent) + visit.others_left;
            visit.sampler.progress(Outlook { block: visit.block, elapsed: now, left });
        }
        for (case, reason) in self.consensus.dissenters(&self.alive) {
            let blank =
                Sample { answer: self.consensus.first_answer(case), ..Sample::blank(self.index, case, kind, round) };
            self.store(visit, Sample { status: Status::WrongAnswer, reason: Some(reason), among, ..blank })?;
        }
        Ok(())
    }

    /// Takes the sample that `blank` describes, again if its state did not hold.
    fn sample(&mut self, visit: &mut Visit, blank: Sample) -> Result<()> {
        for attempt in 1.. {
            let mut sample = Sample { among: blank.among, ..visit.sampler.take(blank.case, blank.kind, blank.round)? };
            if sample.status == Status::Discarded && attempt == ATTEMPTS {
                sample.status = Status::Unsupported;
                sample.reason = sample.reason.map(|reason| format!("{reason}, {ATTEMPTS} times running"));
            }
            self.consensus.judge(&mut sample);
            visit.loading = visit.loading.or(sample.cache.as_ref().and_then(|proof| proof.warming_ns).map(Into::into));
            let is_discarded = sample.status == Status::Discarded;
            self.store(visit, sample)?;
            if !is_discarded {
                break;
            }
        }
        Ok(())
    }

    fn store(&mut self, visit: &mut Visit, sample: Sample) -> Result<()> {
        let sample = Sample { block: Some(visit.block), ..sample };
        visit.sampler.record(&sample)?;
        let counts = sample.kind == Kind::Timed && sample.status == Status::Ok;
        if sample.ends_case() {
            self.alive.retain(|case| *case != sample.case);
        } else if counts && self.plan.experiment.rules.rounds.is_none() {
            self.timed[sample.case].push(sample);
        }
        Ok(())
    }
}

fn add_costs(a: (Duration, u32), b: (Duration, u32)) -> (Duration, u32) {
    (a.0 + b.0, a.1 + b.1)
}
