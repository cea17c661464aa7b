//! Proves a sample's work: its answer, its byte count, or the file that it made.

use super::answers::{quoted, same};
use super::inputs::Prepared;
use crate::arm::{self, Output, Reference, Unsupported};
use crate::model::{Answers, Check, Experiment, Measured, Scenario, Settings, Work};
use crate::units::Bytes;
use crate::{cache, interrupt};
use anyhow::{Result, bail};
use std::collections::HashMap;
use std::path::Path;

/// Marks an error as a wrong result.
#[derive(Debug)]
pub struct Wrong(pub String);

impl std::fmt::Display for Wrong {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Wrong {}

/// All that a reference depends on: fixture, work, offset, length, the chunks that `reads` picks, and whether its answer is wanted.
type Key = (Option<usize>, Work, Bytes, Option<Bytes>, Option<(u64, Option<Bytes>)>, bool);

#[derive(Default)]
pub struct References(HashMap<Key, Reference>);

impl References {
    /// What binds a case, if anything does, and whether finding it read the fixture just now.
    pub fn of(
        &mut self,
        experiment: &Experiment,
        scenario: &Scenario,
        settings: &Settings,
        fixture: Option<&Prepared>,
    ) -> Result<(Option<Reference>, bool)> {
        let Some(workload) = settings.workload() else { return Ok((None, false)) };
        let work = workload.work;
        let binds = !settings.is_own_code() || experiment.rules.answers == Answers::Agree;
        let needs_answer = binds && work.has_answer() && scenario.expect.is_none();
        let key = (
            scenario.fixture,
            work,
            settings.offset,
            settings.length,
            workload.how.reads.map(|reads| (reads, workload.how.chunk)),
            needs_answer,
        );
        let is_new = !self.0.contains_key(&key);
        if is_new {
            self.0.insert(
                key,
                arm::reference(fixture.map(|fixture| &fixture.input), &workload, experiment.rules.seed, needs_answer)?,
            );
        }
        Ok((self.0.get(&key).cloned(), is_new && needs_answer))
    }
}

pub struct Checker<'a> {
    pub settings: &'a Settings,
    pub expect: Option<&'a str>,
    pub reference: Option<Reference>,
    pub fixture: Option<&'a Prepared>,
    pub out: &'a Path,
    pub seed: u64,
}

impl Checker<'_> {
    /// Also fills in what only the runner knows: the bytes given to the user's code, and whether a copy was a clone.
    pub fn check(&self, measured: &mut Measured) -> Result<Check> {
        let expected_bytes = self
            .reference
            .as_ref()
            .map(|reference| reference.bytes)
            .filter(|_| self.fixture.is_some() || self.settings.has_output());
        if self.settings.is_own_code() {
            measured.bytes = expected_bytes.or(self.fixture.map(|fixture| fixture.facts.bytes));
            measured.answer = measured.answer.take().map(arm::condense);
        } else if measured.bytes != expected_bytes {
            bail!(Wrong(format!(
                "it handled {} bytes of {}",
                measured.bytes.unwrap_or_default().0,
                expected_bytes.unwrap_or_default().0
            )));
        }
        let of_output = self.settings.has_output().then(|| self.check_output(measured)).transpose()?;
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
            bail!(Wrong(format!("it answered {}, and {source} {}", quoted(answer), quoted(&right))));
        }
        Ok(Some(check))
    }

    fn check_output(&self, measured: &mut Measured) -> Result<Check> {
        let output = Output::of(self.fixture.map(|fixture| &fixture.input), self.out)?;
        if self.settings.direct && !self.settings.is_own_code() {
            // Cutting off a padded tail may bring each file's last page in.
            let paths = output.paths();
            if matches!(cache::residency(&paths), Ok(cache::Residency::Known { resident, total }) if resident > paths.len() as u64 + total / 10)
            {
                bail!(Unsupported("direct I/O did not bypass the cache: the file system buffered the writes".into()));
            }
        }
        let workload = self.settings.workload().unwrap_or_default();
        let verified = match workload.work {
            Work::Copy => arm::verify_copy(&output, &workload).map(|cloned| (cloned, Check::Source)),
            _ => arm::verify_write(&output, &workload, self.seed)
                .map(|()| (false, if self.settings.is_own_code() { Check::ByteCount } else { Check::ReadBack })),
        };
        interrupt::check()?;
        let check;
        (measured.cloned, check) = verified.map_err(|error| Wrong(format!("{error:#}")))?;
        Ok(check)
    }
}
