//! One try at one sample: its steps, on real files and processes.

use super::Bench;
use super::life::Steps;
use crate::arm::BuiltInJob;
use crate::fault::{Context, Fault, Result};
use crate::model::{CacheProof, CacheState, Check, Kind, Measured, Scenario, Settings};
use crate::run::background::Background;
use crate::run::checks::Checker;
use crate::run::inputs::{Condition, Prepared};
use crate::run::output;
use crate::run::state::{self, Observed};
use std::path::PathBuf;

pub struct Attempt<'b, 'a> {
    pub(super) bench: &'b mut Bench<'a>,
    pub(super) scenario: &'a Scenario,
    pub(super) settings: &'a Settings,
    pub(super) case: usize,
    pub(super) kind: Kind,
    pub(super) round: u32,
    /// An index into the inputs.
    pub(super) fixture: Option<usize>,
    /// `{out}`, alone in a folder that is emptied after each sample.
    pub(super) out: PathBuf,
    /// The copy that the arm works on in place of the fixture.
    pub(super) copy: Option<Prepared>,
    pub(super) background: Option<Background>,
    pub(super) observed: Option<Observed>,
    /// `prepare` has run, and `after` has not.
    pub(super) is_set_up: bool,
    /// What the arm answered, right or wrong.
    pub(super) answer: Option<String>,
    /// The end of what a `verify` that did not pass printed there.
    pub(super) stderr: Option<String>,
}

impl<'b, 'a> Attempt<'b, 'a> {
    pub fn new(bench: &'b mut Bench<'a>, case: usize, kind: Kind, round: u32) -> Self {
        let scenario = &bench.lab.plan.experiment.scenarios[bench.scenario];
        let settings = &scenario.cases[case].settings;
        let fixture = bench.inputs.of_case(scenario, settings);
        let survey = fixture.map(|index| &bench.inputs[index].survey).filter(|survey| !survey.is_tree());
        let extension = survey.and_then(|survey| survey.root.extension()).unwrap_or_default();
        let out = bench.places.for_output(settings).path().join("output/out").with_extension(extension);
        Attempt {
            bench,
            scenario,
            settings,
            case,
            kind,
            round,
            fixture,
            out,
            copy: None,
            background: None,
            observed: None,
            is_set_up: false,
            answer: None,
            stderr: None,
        }
    }

    pub fn finish(mut self, has_counted: bool) -> Option<CacheProof> {
        if !has_counted {
            self.forget_cache();
        }
        self.observed.map(|observed| observed.proof)
    }

    pub(super) fn fixture(&self) -> Option<&Prepared> {
        self.fixture.map(|index| &self.bench.inputs[index])
    }

    /// The files whose cache state is set and judged.
    pub(super) fn cached_files(&mut self) -> Option<&mut Prepared> {
        self.copy.as_mut().or(self.fixture.map(|index| &mut self.bench.inputs[index]))
    }

    /// Something other than a sample has read the fixture.
    pub(super) fn forget_cache(&mut self) {
        for index in self.fixture.into_iter().chain(self.bench.inputs.for_checks(self.scenario, self.settings)) {
            self.bench.inputs[index].cache.forget();
        }
    }

    fn explain_protection(&self, fault: Fault) -> Fault {
        let met_it =
            |stderr: &String| ["Read-only file system", "resource busy"].iter().any(|words| stderr.contains(words));
        let is_protected = self.copy.is_none() && self.fixture().is_some_and(|fixture| fixture.is_read_only);
        match &fault {
            Fault::Failed { stderr: Some(stderr), .. } if is_protected && met_it(stderr) => fault.reword(|reason| {
                format!("{reason}; your file is read-only here, and `writable = true` gives it a copy")
            }),
            _ => fault,
        }
    }

    fn inspect_fixture(&mut self) -> Result<Condition> {
        let Some(index) = self.fixture else { return Ok(Condition::Intact) };
        self.bench.inputs.inspect(index, &self.bench.programs).map_err(Fault::own)
    }
}

impl Steps for Attempt<'_, '_> {
    fn inspect_before(&mut self) -> Result<()> {
        // A built-in arm changes nothing, so one look after it is enough.
        if self.settings.is_own_code() {
            self.inspect_fixture()?;
        }
        self.fixture().and_then(|fixture| fixture.why_lost.as_ref()).map_or(Ok(()), |why| Err(Fault::failed(why)))
    }

    fn perform(&mut self) -> Result<Measured> {
        self.bench.memory.ensure_fits(self.settings, self.fixture())?;
        if self.settings.cache == Some(CacheState::Steady) {
            self.reach_steady_state()?;
        }
        let mut measured = self.run_arm().map_err(|fault| self.explain_protection(fault))?;
        measured.output_bytes = output::size(&self.out);
        Ok(measured)
    }

    fn check(&mut self, measured: &mut Measured) -> Result<Check> {
        let (experiment, settings) = (&self.bench.lab.plan.experiment, self.settings);
        let fixture = self.bench.inputs.for_checks(self.scenario, settings).map(|index| &self.bench.inputs[index]);
        let job = settings.workload().map(|workload| BuiltInJob {
            input: fixture.map(|fixture| fixture.input.clone()),
            ..self.job(workload, &self.kind.to_string())
        });
        let (reference, has_read) = self.bench.references.of(experiment, self.scenario, settings, job.as_ref())?;
        let expect = self.scenario.expected(&self.scenario.cases[self.case]);
        let checker = Checker { settings, expect, reference, fixture, job: job.as_ref() };
        let check = checker.check(measured);
        self.answer = measured.answer.clone();
        let check = check?;
        // Finding the right answer, or comparing a copy, has read the fixture.
        let was_retraced = check == Check::Reference && job.is_some_and(|job| !job.workload.is_same_each_round());
        if (has_read || was_retraced || check == Check::Source) && settings.cache == Some(CacheState::Steady) {
            self.forget_cache();
        }
        let check = self.verify(check)?;
        self.run_after().map(|()| check)
    }

    fn prove_state(&mut self, measured: &Measured, check: Check) -> Result<()> {
        let settings = self.settings;
        let Some(observed) = self.observed.clone() else { return Ok(()) };
        let Some(files) = self.cached_files() else { return Ok(()) };
        state::judge(files, &state::Taken { settings, observed: &observed, measured, check })
    }

    fn ran_out_of_disk(&self, fault: &Fault) -> bool {
        let expected = self.settings.length.or(self.fixture().map(|fixture| fixture.facts.bytes));
        self.settings.is_own_code() && output::ran_out_of_room(&self.out, expected.unwrap_or_default(), fault)
    }

    fn tidy(&mut self) -> Result<()> {
        // It is still due only if the sample has gone wrong, and that is the cause to give.
        let _ = self.run_after();
        self.remove_copies().context("cannot remove a sample's copy of its fixture")?;
        output::clear(&self.out).context("cannot remove a sample's output")
    }

    fn inspect_after(&mut self) -> Result<()> {
        let condition = self.inspect_fixture()?;
        self.bench.sources.ensure_unchanged(self.bench.scenario, self.case)?;
        let Some(fixture) = self.fixture() else { return Ok(()) };
        match condition {
            Condition::Intact => Ok(()),
            _ if self.settings.is_own_code() && !fixture.is_read_only => Err(Fault::failed(
                "it changed or removed its fixture, which an arm may only read: `writable = true` gives it a copy",
            )),
            Condition::Restored => Err(Fault::Discarded("another process changed the fixture".into())),
            Condition::Lost => Err(Fault::failed(fixture.why_lost.as_deref().unwrap_or_default())),
        }
    }
}
