//! `labrun run`, and the steps that every command which measures shares with it.

use super::exit::{self, Exit, Failure, OrUsage, Outcome};
use super::progress::Progress;
use super::remote::{self, Hosts};
use super::{compare, print};
use crate::interrupt::{self, Interrupted};
use crate::lab::{Lab, Machine, Overrides};
use crate::model::Host;
use crate::record::{Folder, Record};
use crate::run::{self, Run};
use crate::{analysis, host, report};
use std::path::{Path, PathBuf};

pub const DEFAULT_EVIDENCE: &str = "evidence";
pub const DEFAULT_SCRATCH: &str = ".labrun";

const EXAMPLES: &str = "\
Examples:
  labrun labs/81-mmap-vs-read.toml
  labrun scan.toml --scratch /mnt/nvme --set fixtures.data.size=1GiB --only mmap
  labrun scan.toml --require-claims --json > summary.json
  labrun scan.toml --ssh db1 --ssh db2 --host-label '{host}'
  labrun scan.toml --slurm --partition nvme --nodelist 'node[1-4]' --scratch /local";

/// Run labs and write their reports (the default command)
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The lab files
    #[arg(required = true, value_name = "LAB")]
    labs: Vec<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

/// The flags that change a lab.
#[derive(clap::Args, Clone, Default)]
#[group(skip)]
pub struct Edits {
    /// Take this many rounds, instead of stopping on precision or budget
    #[arg(long, value_name = "N")]
    pub rounds: Option<u64>,
    /// Change a key of the lab, as in arms.chunked.chunk=8KiB
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Run only this arm and the baseline; repeat it for more
    #[arg(long, value_name = "ARM")]
    pub only: Vec<String>,
}

/// The flags that say how results are given.
#[derive(clap::Args, Clone, Default)]
#[group(skip)]
pub struct Telling {
    /// Print summary.json, or comparison.json where runs are compared, and nothing else, to standard output
    #[arg(long)]
    pub json: bool,
    /// Exit with 3 unless every claim holds
    #[arg(long)]
    pub require_claims: bool,
    /// A folder of templates that replace labrun's own
    #[arg(long, value_name = "DIR")]
    pub templates: Option<PathBuf>,
}

#[derive(clap::Args, Clone)]
#[group(skip)]
pub struct Flags {
    /// Where runs are recorded
    #[arg(long, value_name = "DIR", default_value = DEFAULT_EVIDENCE)]
    pub evidence: PathBuf,
    /// Where fixtures are made, and so the file system under test
    #[arg(long, value_name = "DIR", default_value = DEFAULT_SCRATCH)]
    pub scratch: PathBuf,
    #[command(flatten)]
    pub edits: Edits,
    /// Leave generated fixtures in the scratch folder, and reuse them while their hash holds
    #[arg(long)]
    pub keep: bool,
    /// What to call the machine in evidence; {host} stands for its name [default: its CPU]
    #[arg(long, value_name = "LABEL")]
    pub host_label: Option<String>,
    #[command(flatten)]
    pub telling: Telling,
    #[command(flatten)]
    pub hosts: Hosts,
}

impl Edits {
    pub fn overrides(&self) -> Overrides {
        Overrides {
            set: self.set.iter().cloned().chain(self.rounds.map(|rounds| format!("rounds={rounds}"))).collect(),
            only: self.only.clone(),
        }
    }
}

impl Flags {
    pub fn host(&self) -> anyhow::Result<Host> {
        let name = nix::unistd::gethostname()?;
        let label = self.host_label.as_ref().map(|label| label.replace(remote::HOST, &name.to_string_lossy()));
        host::describe(&self.scratch, label.as_deref())
    }
}

pub fn run(args: Args) -> Outcome {
    let (flags, machine) = (&args.flags, Machine::from(&args.flags.host()?));
    // Every lab is read before any is run, so that a mistake in the last does not show up an hour later.
    let load = |path: &PathBuf| {
        let lab = Lab::load(path, &flags.edits.overrides(), machine).usage()?;
        vet(&lab, flags).map(|()| lab)
    };
    let mut worst = Exit::Done;
    for lab in args.labs.iter().map(load).collect::<Result<Vec<Lab>, Failure>>()? {
        worst = worst.max(exit::settle(execute(lab, flags, None)));
        if worst == Exit::Interrupted {
            break;
        }
    }
    Ok(worst)
}

/// What can be found wrong with a lab, beyond its own text, without running anything.
pub fn vet(lab: &Lab, flags: &Flags) -> Result<(), Failure> {
    let check_notes =
        |lab: &Lab| report::check_notes(&lab.whole_plan, &lab.notes(), flags.telling.templates.as_deref());
    // The notes may name a case that `--set` has changed.
    check_notes(lab)
        .or_else(|error| lab.as_written().and_then(|written| check_notes(&written)).map_err(|_| error))
        .usage()?;
    vet_places(lab, flags)?;
    vet_claims(lab, flags)
}

/// Another host checks its own.
pub fn vet_places(lab: &Lab, flags: &Flags) -> Result<(), Failure> {
    if flags.hosts.any() { Ok(()) } else { run::check_places(lab, &[&flags.scratch, &flags.evidence]).usage() }
}

pub fn vet_claims(lab: &Lab, flags: &Flags) -> Result<(), Failure> {
    if flags.telling.require_claims && lab.plan.claims.is_empty() {
        return Err(anyhow::anyhow!("--require-claims: {} has no [[claims]], so nothing could fail", lab.file)).usage();
    }
    Ok(())
}

/// Runs a vetted lab, here or on other hosts, and reports on it. Several runs, `earlier` among them, are compared.
pub fn execute(lab: Lab, flags: &Flags, earlier: Option<&Folder>) -> Outcome {
    let mut runs: Vec<PathBuf> = earlier.iter().map(|run| run.path().to_owned()).collect();
    let mut worst;
    if flags.hosts.any() {
        let visited;
        (worst, visited) = remote::measure(&lab, flags)?;
        let is_alone = visited.len() == 1 && (earlier.is_none() || !flags.telling.json);
        for (host, folder) in visited {
            let voice = if is_alone { Voice::Full } else { Voice::OneLine(&host) };
            worst = worst.max(exit::settle(tell_in(voice, &folder, &flags.telling)));
            runs.push(folder.path().to_owned());
        }
    } else {
        interrupt::listen()?;
        let mut progress = Progress::default();
        let options =
            run::Options { evidence: flags.evidence.clone(), scratch: flags.scratch.clone(), keep: flags.keep };
        // The folder of a lab that came from evidence is a copy, and will be gone.
        let can_resume = earlier.is_none() || lab.plan.experiment.stands_alone();
        let run = Run::create(lab, flags.host()?, &options, &mut progress)?;
        runs.push(run.folder().path().to_owned());
        let voice = if earlier.is_some() && flags.telling.json { Voice::OneLine("this run") } else { Voice::Full };
        worst = finish_in(voice, can_resume, run, progress, &flags.telling)?;
    }
    if runs.len() > 1 && worst != Exit::Interrupted {
        print::out(if flags.telling.json { "" } else { "\n" })?;
        worst = worst.max(exit::settle(compare::after_runs(&runs, &flags.evidence, flags.telling.json)));
    }
    Ok(worst)
}

/// How much is said of a run.
#[derive(Clone, Copy)]
enum Voice<'a> {
    Full,
    /// Its name and its report's place: a comparison will say the rest.
    OneLine(&'a str),
}

/// Takes the samples, then reports on what there is, however the sampling ended.
pub fn finish(run: Run, progress: Progress, telling: &Telling) -> Outcome {
    finish_in(Voice::Full, true, run, progress, telling)
}

fn finish_in(voice: Voice, can_resume: bool, run: Run, mut progress: Progress, telling: &Telling) -> Outcome {
    let folder = run.folder().clone();
    progress.follow(run.plan());
    let measured = run.measure(&mut progress);
    drop(progress);
    let Err(error) = measured else { return tell_in(voice, &folder, telling) };
    if error.is::<run::Refused>() {
        return Err(error).usage();
    }
    let has_samples = Record::load(&folder).is_ok_and(|record| !record.samples.is_empty());
    if !has_samples && !error.is::<Interrupted>() {
        // It holds nothing but a copy of the lab.
        std::fs::remove_dir_all(folder.path())?;
        let _ = folder.path().parent().map(std::fs::remove_dir);
        return Err(error.into());
    }
    exit::settle(tell_in(voice, &folder, telling));
    let exit = exit::settle(Err(error.into()));
    let resume = format!(". To go on: labrun resume {}", shell_words::quote(&folder.path().to_string_lossy()));
    print::note(format_args!("every finished sample is kept{}", if can_resume { &resume } else { "" }));
    Ok(exit)
}

/// Writes a run's derived files and the index, and prints its summary.
pub fn tell(folder: &Folder, telling: &Telling) -> Outcome {
    tell_in(Voice::Full, folder, telling)
}

fn tell_in(voice: Voice, folder: &Folder, telling: &Telling) -> Outcome {
    let record = Record::load(folder)?;
    let summary = analysis::summarize(&record);
    let written = report::write(folder, &record, &summary, telling.templates.as_deref())
        .and_then(|()| evidence_of(folder, &record).map_or(Ok(()), |evidence| report::write_index(&evidence)));
    let mut last_line = format!("→ {}", folder.path().join("report.md").display());
    match voice {
        Voice::Full if telling.json => print::out(report::summary_json(&summary))?,
        Voice::Full => print::out(report::terminal(&record, &summary, console::colors_enabled()))?,
        Voice::OneLine(name) => {
            let remark = match () {
                () if !summary.complete => " (unfinished)",
                () if summary.has_failures() => " (with failures)",
                () if telling.require_claims && !summary.claims_hold() => " (a claim does not hold)",
                () => "",
            };
            last_line = format!("{name}{remark} {last_line}");
        }
    }
    written?;
    if telling.json {
        print::note(last_line);
    } else {
        print::out(print::tame(last_line) + "\n")?;
    }
    Ok(match () {
        () if summary.has_failures() => Exit::Failed,
        () if telling.require_claims && !summary.claims_hold() => Exit::ClaimUnmet,
        () => Exit::Done,
    })
}

/// The evidence folder that a run lies in, unless it has been copied somewhere else.
pub fn evidence_of(folder: &Folder, record: &Record) -> Option<PathBuf> {
    let run = folder.path().canonicalize().ok()?;
    let lab_folder = run.parent().filter(|parent| parent.ends_with(crate::record::slug(&record.header.plan.name)))?;
    lab_folder.parent().map(Path::to_owned)
}
