//! Takes the samples that the schedule asks for, and turns each ending into a line of the record.
//!
//! [`life`] has the order of a sample's steps, [`attempt`] the steps, and [`perform`] the one that runs the arm.

mod attempt;
mod copies;
mod life;
mod perform;
mod profiling;
mod steps;
mod witness;

use super::checks::References;
use super::functions::{self, History};
use super::inputs::{Inputs, Prepared};
use super::limits::Limits;
use super::programs::Programs;
use super::schedule::{Outlook, Sampler};
use super::sources::Sources;
use super::{Observer, Places, memory, scratch};
use crate::fault::Fault;
use crate::interrupt::{self, SuspensionWatch};
use crate::lab::Lab;
use crate::model::{Ending, Kind, Sample, Status};
use crate::record::Recorder;
use anyhow::Result;
use attempt::Attempt;
use life::Counted;
use std::collections::HashMap;
use std::time::{Duration, Instant};

pub struct Bench<'a> {
    lab: &'a Lab,
    places: &'a Places,
    inputs: Inputs<'a>,
    programs: Programs,
    recorder: &'a mut Recorder,
    observer: &'a mut dyn Observer,
    references: References,
    /// Of the cases that are functions, by scenario and case.
    histories: HashMap<(usize, usize), History>,
    sources: Sources,
    /// The index of an input, and the copy of it that background jobs read during this visit.
    background_copy: Option<(usize, Prepared)>,
    limits: Limits,
    profiler: profiling::Profiler,
    scenario: usize,
    /// Of the latest round of this visit.
    round_start: Option<RoundStart>,
    began: Instant,
    memory: memory::Budget,
}

/// The CPU that the scheduler gave to the first sample of a round.
#[derive(Clone, Copy)]
struct RoundStart {
    kind: Kind,
    round: u32,
    cpu: usize,
}

impl<'a> Bench<'a> {
    pub fn new(
        lab: &'a Lab,
        places: &'a Places,
        inputs: Inputs<'a>,
        programs: Programs,
        recorder: &'a mut Recorder,
        observer: &'a mut dyn Observer,
    ) -> Self {
        Bench {
            lab,
            places,
            inputs,
            programs,
            recorder,
            observer,
            references: References::default(),
            histories: HashMap::new(),
            sources: Sources::watch(lab),
            background_copy: None,
            limits: Limits::default(),
            profiler: profiling::Profiler::default(),
            scenario: 0,
            round_start: None,
            began: Instant::now(),
            memory: memory::Budget::default(),
        }
    }

    /// Fills in how a sample ended. It is an error if that ends the run.
    fn conclude(&self, sample: &mut Sample, outcome: Result<Counted, Fault>) -> Result<()> {
        let is_own_code = self.lab.plan.experiment.scenarios[self.scenario].cases[sample.case].settings.is_own_code();
        let (status, reason) = match outcome {
            Ok(Counted { mut measured, check }) => {
                if is_own_code {
                    // An answer may name the scratch folder, which differs when a run is resumed.
                    measured.answer = measured.answer.map(|answer| self.recorder.scrubber.without_places(&answer));
                }
                sample.measured = Some(measured);
                sample.check = Some(check);
                return Ok(());
            }
            Err(Fault::Discarded(reason)) => (Status::Discarded, reason),
            Err(Fault::Unsupported(reason)) => (Status::Unsupported, reason),
            Err(Fault::Wrong(reason)) => (Status::WrongAnswer, with_round(reason, sample)),
            Err(Fault::Failed { reason, stderr }) => {
                sample.stderr = stderr;
                (Status::Failed, with_round(reason, sample))
            }
            Err(fault @ (Fault::Own(_) | Fault::Interrupted)) => return Err(fault.into_error()),
        };
        sample.status = status;
        sample.reason = Some(reason);
        Ok(())
    }
}

/// An arm that fails after it has worked has another kind of bug than one that never worked.
fn with_round(reason: String, sample: &Sample) -> String {
    match sample.kind {
        Kind::Timed => format!("in round {}, {reason}", sample.round + 1),
        Kind::Warmup if sample.round > 0 => format!("in warm-up round {}, {reason}", sample.round + 1),
        _ => reason,
    }
}

impl Sampler for Bench<'_> {
    fn writing_time(&self, fixture: usize) -> Option<Duration> {
        self.inputs.writing_time(fixture)
    }

    fn enter(&mut self, scenario: usize, rewrite: bool) -> Result<()> {
        self.scenario = scenario;
        self.round_start = None;
        self.inputs.enter(scenario, rewrite, &self.programs)?;
        self.memory = memory::Budget::now();
        Ok(())
    }

    /// A sample during which labrun was suspended is taken again.
    fn take(&mut self, case: usize, kind: Kind, round: u32) -> Result<Sample> {
        loop {
            interrupt::check()?;
            let mut sample = Sample::blank(self.scenario, case, kind, round);
            let suspension = SuspensionWatch::start();
            let mut attempt = Attempt::new(self, case, kind, round);
            let outcome = life::live(&mut attempt);
            if let Err(Fault::Wrong(_)) = outcome {
                sample.answer = attempt.answer.take();
                sample.stderr = attempt.stderr.take();
            }
            sample.cache = attempt.finish(outcome.is_ok());
            // A wrong answer is wrong all the same, but a time or a time-out means nothing.
            if !suspension.saw_one() || !matches!(outcome, Ok(_) | Err(Fault::Failed { .. } | Fault::Discarded(_))) {
                return self.conclude(&mut sample, outcome).map(|()| sample);
            }
        }
    }

    fn leave(&mut self) -> Result<()> {
        if let Some((_, copy)) = self.background_copy.take() {
            scratch::remove(&copy.survey.root)?;
        }
        Ok(())
    }

    fn end(&mut self, ending: &Ending) -> Result<()> {
        self.recorder.end_scenario(ending)
    }

    fn profile(&mut self, case: usize) -> Result<Sample> {
        self.take_profile(case)
    }

    fn record(&mut self, sample: &Sample) -> Result<()> {
        self.profiler.note(sample);
        let settings = &self.lab.plan.experiment.scenarios[sample.scenario].cases[sample.case].settings;
        if let Some((arm, measured)) = settings.function().zip(sample.measured.as_ref()) {
            self.recorder.add_packages(functions::packages(arm, &measured.packages))?;
        }
        self.recorder.append(sample)
    }

    fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    fn progress(&mut self, outlook: Outlook) {
        self.observer.sampling(self.scenario, outlook);
    }
}
