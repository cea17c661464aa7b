//! One execution of a lab on this host: from an empty scratch folder to a finished record.

mod answers;
mod background;
mod bench;
mod checks;
mod export;
mod functions;
mod inputs;
mod kept;
mod limits;
mod memory;
mod notes;
mod origin;
mod output;
mod preflight;
mod privacy;
mod process;
mod programs;
mod resume;
mod schedule;
mod scratch;
mod sources;
mod standing;
mod state;
mod stopping;
pub mod support;
mod turn;

pub use export::generate_into;
pub use preflight::{DiskNeeds, check_places};
pub use resume::{Refused, Resumable};
pub use schedule::Outlook;
pub use scratch::Scratch;
pub use stopping::{ExpectedTime, expected_time};
pub use turn::LOCK_VARIABLE;

use crate::host;
use crate::lab::Lab;
use crate::model::{Host, Plan, Settings};
use crate::record::{FORMAT, Folder, Header, Recorder, Scrubber};
use anyhow::{Result, ensure};
use bench::Bench;
use functions::Functions;
use inputs::Inputs;
use origin::Origin;
use programs::Programs;
use schedule::Earlier;
use std::collections::BTreeMap;
use std::path::PathBuf;
use turn::Turn;

/// Hears how a run is going. It is only ever called between samples.
pub trait Observer {
    /// What is being done before sampling starts.
    fn stage(&mut self, doing: &str);
    fn sampling(&mut self, scenario: usize, outlook: Outlook);
    /// Something that the user should know.
    fn notice(&mut self, text: &str);
}

#[derive(Clone, Debug)]
pub struct Options {
    pub evidence: PathBuf,
    pub scratch: PathBuf,
    /// Leaves generated fixtures in the scratch folder, and reuses those that are there.
    pub keep: bool,
}

pub struct Run {
    lab: Lab,
    header: Header,
    recorder: Recorder,
    /// What each scenario had reached before a resume.
    earlier: Vec<Earlier>,
    places: Places,
    _turn: Turn,
}

/// The folders that a run works in. They go when it does.
struct Places {
    scratch: Scratch,
    keep: bool,
    /// The generated fixtures do not fit on the disk together.
    one_fixture_at_a_time: bool,
    /// One for each `dir` and `output_dir`.
    outputs: BTreeMap<String, Scratch>,
    /// Built in the scratch folder.
    functions: Functions,
}

impl Places {
    /// Also checks the disk, runs the lab's `build` and builds its functions, all before anything is written to evidence.
    fn ready(lab: &Lab, scratch: &std::path::Path, keep: bool, observer: &mut dyn Observer) -> Result<Places> {
        privacy::ensure_variables(lab)?;
        let scratch = Scratch::claim(scratch)?;
        let mut outputs = BTreeMap::new();
        for dir in preflight::output_dirs(&lab.plan.experiment) {
            outputs.insert(dir.clone(), Scratch::claim(&lab.place(dir))?);
        }
        if let Some(build) = &lab.plan.experiment.build {
            observer.stage("building");
            Programs::new(&lab.dir).run_untimed("`build`", build, &BTreeMap::new())?;
        }
        let functions = Functions::prepare(lab, scratch.path(), observer)?;
        let fit_together =
            DiskNeeds::of(lab, keep.then(|| scratch.kept()).as_deref()).ensure_room(lab, scratch.path())?;
        if !fit_together {
            observer
                .notice("the fixtures do not fit on the disk together, so each is written again when its turn comes");
        }
        Ok(Places { scratch, keep, one_fixture_at_a_time: !fit_together, outputs, functions })
    }

    fn for_output(&self, settings: &Settings) -> &Scratch {
        self.in_dir(settings.output_place())
    }

    fn in_dir(&self, dir: Option<&String>) -> &Scratch {
        dir.map_or(&self.scratch, |dir| &self.outputs[dir])
    }

    fn scrubber(&self, lab: &Lab) -> Scrubber {
        let mut scrubber = privacy::scrubber(lab);
        scrubber.hide_place(&lab.dir, "<lab>");
        scrubber.hide_place(&lab.dir.canonicalize().unwrap_or_default(), "<lab>");
        for place in std::iter::once(&self.scratch).chain(self.outputs.values()) {
            scrubber.hide_place(&place.kept(), "<scratch>");
            scrubber.hide_place(place.path(), "<scratch>");
        }
        scrubber
    }
}

impl Run {
    /// Waits for any other run to finish, and makes the run's folder.
    pub fn create(lab: Lab, host: Host, options: &Options, observer: &mut dyn Observer) -> Result<Run> {
        let turn = Turn::take(observer)?;
        let places = Places::ready(&lab, &options.scratch, options.keep, observer)?;
        privacy::list_kept_files(&lab, observer);
        let header = Header {
            format: FORMAT,
            labrun: env!("CARGO_PKG_VERSION").into(),
            debug_build: cfg!(debug_assertions),
            started: jiff::Timestamp::now().round(jiff::Unit::Millisecond)?,
            lab_file: lab.file.clone(),
            lab_files: lab.files.keys().cloned().collect(),
            overrides: lab.overrides.set.clone(),
            only: lab.overrides.only.clone(),
            host,
            fixtures: Vec::new(),
            outputs: places
                .outputs
                .iter()
                .map(|(dir, place)| (dir.clone(), host::storage_under(place.path())))
                .collect(),
            versions: Vec::new(),
            programs: BTreeMap::new(),
            plan: lab.plan.clone(),
        };
        let origin = Origin::new(&lab, options)?.files()?;
        let recorder = Recorder::create(&options.evidence, &header, &lab.files, &origin, places.scrubber(&lab))?;
        let earlier =
            lab.plan.experiment.scenarios.iter().map(|scenario| Earlier::none(scenario.cases.len())).collect();
        Ok(Run { lab, header, recorder, earlier, places, _turn: turn })
    }

    pub fn plan(&self) -> &Plan {
        &self.lab.plan
    }

    pub fn folder(&self) -> &Folder {
        self.recorder.folder()
    }

    /// Takes every sample that is still to be taken. After an error the run can be resumed.
    pub fn measure(mut self, observer: &mut dyn Observer) -> Result<()> {
        let mut programs = Programs::new(&self.lab.dir);
        let inputs = Inputs::prepare(&self.lab, &self.places, &mut programs, observer)?;
        for shelter in inputs.shelters() {
            self.recorder.scrubber.hide_place(shelter, "<scratch>");
        }
        let facts = inputs.facts();
        for ((now, then), fixture) in facts.iter().zip(&self.header.fixtures).zip(&self.lab.plan.experiment.fixtures) {
            ensure!(now.blake3 == then.blake3, Refused(format!("the hash of fixture `{}` has changed", fixture.id)));
        }
        let mut versions = programs.versions(&self.lab.plan.experiment, observer)?;
        versions.extend(self.places.functions.versions.iter().cloned());
        let hashes = programs.hashes(&self.lab.plan.experiment);
        let now = Header { fixtures: facts, versions, programs: hashes, ..self.header.clone() };
        if self.earlier.iter().all(Earlier::is_empty) {
            self.recorder.update_header(&now)?;
        } else {
            resume::ensure_same_programs(&self.header, &serde_json::from_value(self.recorder.scrubber.header(&now)?)?)?;
        }
        let mut bench = Bench::new(&self.lab, &self.places, inputs, programs, &mut self.recorder, observer);
        schedule::run(&self.lab.plan, self.earlier, &mut bench)?;
        drop(bench);
        if let Some(script) = &self.lab.plan.experiment.cleanup
            && let Err(error) = Programs::new(&self.lab.dir).run_untimed("`cleanup`", script, &BTreeMap::new())
        {
            observer.notice(&format!("{error:#}"));
        }
        Origin::forget(self.recorder.folder())
    }
}
