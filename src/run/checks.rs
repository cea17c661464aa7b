//! Proves a sample's work: its answer, its byte count, or the file that it made.

use super::answers::{quoted, same};
use super::inputs::Prepared;
use crate::arm::{self, BuiltInJob, Output, Reference};
use crate::cache;
use crate::fault::{Fault, Result, bail};
use crate::model::{Answers, Check, Experiment, Measured, Scenario, Settings, Work, Workload};
use crate::units::Bytes;
use std::collections::hash_map::{Entry, HashMap};

/// All that a reference depends on, for a workload that is the same in each round.
#[derive(PartialEq, Eq, Hash)]
struct Question {
    fixture: Option<std::path::PathBuf>,
    work: Work,
    offset: Bytes,
    length: Option<Bytes>,
    needs_answer: bool,
}

#[derive(Default)]
pub struct References(HashMap<Question, Reference>);

impl References {
    /// What binds a case, where that is known before its sample, and whether finding it read the fixture just now.
    pub fn of(
        &mut self,
        experiment: &Experiment,
        scenario: &Scenario,
        settings: &Settings,
        job: Option<&BuiltInJob>,
    ) -> Result<(Option<Reference>, bool)> {
        let Some(job) = job.filter(|job| job.workload.is_same_each_round()) else { return Ok((None, false)) };
        let Workload { work, offset, length, .. } = job.workload;
        let binds = !settings.is_own_code() || experiment.rules.answers == Answers::Agree;
        let needs_answer = binds && work.has_answer() && scenario.expect.is_none();
        let fixture = job.input.as_ref().map(|input| input.root().to_owned());
        Ok(match self.0.entry(Question { fixture, work, offset, length, needs_answer }) {
            Entry::Occupied(known) => (Some(known.get().clone()), false),
            Entry::Vacant(new) => (Some(new.insert(arm::reference(job, &[], needs_answer)?).clone()), needs_answer),
        })
    }
}

pub struct Checker<'a> {
    pub settings: &'a Settings,
    pub expect: Option<&'a str>,
    pub reference: Option<Reference>,
    pub fixture: Option<&'a Prepared>,
    /// `None` for the user's own code, unless the lab says what its work is.
    pub job: Option<&'a BuiltInJob>,
}

impl Checker<'_> {
    /// Also fills in what only the runner knows: the bytes given to the user's code, and whether a copy was a clone.
    pub fn check(mut self, measured: &mut Measured) -> Result<Check> {
        let steps = std::mem::take(&mut measured.steps);
        if let Some(job) = self.job.filter(|job| !job.workload.is_same_each_round()) {
            // No one answer can be expected of a route that changes from round to round.
            self.expect = None;
            let reference = self.reference.insert(arm::reference(job, &steps, true)?);
            measured.first_read_bytes = Some(reference.first_read).filter(|first| *first < reference.bytes);
        }
        let expected_bytes = self
            .reference
            .as_ref()
            .map(|reference| reference.bytes)
            .filter(|_| self.fixture.is_some() || self.settings.has_output())
            .filter(|_| self.settings.work.is_some_and(Work::moves_bytes));
        if self.settings.is_own_code() {
            measured.bytes = expected_bytes.or(self.fixture.map(|fixture| fixture.facts.bytes));
            measured.answer = measured.answer.take().map(arm::condense);
        } else if measured.bytes != expected_bytes {
            bail!(Fault::Wrong(format!(
                "it handled {} bytes of {}",
                measured.bytes.unwrap_or_default().0,
                expected_bytes.unwrap_or_default().0
            )));
        }
        let of_output =
            self.job.filter(|job| job.workload.work.has_output()).map(|job| self.check_output(job, &steps, measured));
        let of_output = of_output.transpose()?;
        let of_answer = self.check_answer(measured.answer.as_deref())?;
        let otherwise = match measured.answer.as_deref() {
            _ if !self.settings.is_own_code() => Check::ByteCount,
            None | Some("") => Check::Unchecked,
            Some(_) => Check::Itself,
        };
        Ok(of_output.or(of_answer).unwrap_or(otherwise))
    }

    fn check_answer(&self, answer: Option<&str>) -> Result<Option<Check>> {
        let expected = self.expect.map(|expect| (arm::condense(expect.to_owned()), Check::Expected, "the lab expects"));
        let plain = self
            .reference
            .as_ref()
            .and_then(|reference| reference.answer.clone())
            .map(|right| (right, Check::Reference, "plain code gives"));
        let Some((answer, (right, check, source))) = answer.zip(expected.or(plain)) else { return Ok(None) };
        let magnitude = self
            .reference
            .as_ref()
            .filter(|_| self.settings.work == Some(Work::F64Sum))
            .map(|reference| reference.magnitude);
        if !same(answer, &right, magnitude) {
            bail!(Fault::Wrong(format!("it answered {}, and {source} {}", quoted(answer), quoted(&right))));
        }
        Ok(Some(check))
    }

    fn check_output(&self, job: &BuiltInJob, steps: &[u64], measured: &mut Measured) -> Result<Check> {
        let output = Output::of(job)?;
        // A private copy may have been warmed. Its reads from storage show whether the cache was bypassed.
        if self.settings.direct && !self.settings.is_own_code() && !job.workload.work.runs_on_copy() {
            // Cutting off a padded tail may bring each file's last page in.
            let paths = output.paths();
            if matches!(cache::residency(&paths), Ok(cache::Residency::Known { resident, total }) if resident > paths.len() as u64 + total / 10)
            {
                bail!(Fault::Unsupported(
                    "direct I/O did not bypass the cache: the file system buffered the writes".into()
                ));
            }
        }
        if self.settings.is_own_code() && job.workload.work != Work::Copy {
            output.verify_lengths()?;
            return Ok(Check::ByteCount);
        }
        output.verify(steps)?;
        if job.workload.work != Work::Copy {
            return Ok(Check::ReadBack);
        }
        measured.cloned = output.is_clone(measured)?;
        Ok(Check::Source)
    }
}
