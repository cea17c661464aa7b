//! Runs a vetted lab, here or on other hosts, and reports on it however the sampling ended.

use super::exit::{self, Exit, Failure, OrUsage, Outcome};
use super::flags::{Flags, OutputFlags};
use super::progress::Progress;
use super::results::{self, Detail};
use super::{compare, print, remote};
use crate::interrupt::{self, Interrupted};
use crate::lab::Lab;
use crate::model::Plan;
use crate::record::{Folder, SAMPLES_FILE};
use crate::run::{self, Run};
use crate::stats::BLOCKS_NEEDED;
use std::path::PathBuf;

/// The runs that a command made, and the worst that became of any.
pub struct Made {
    pub runs: Vec<PathBuf>,
    pub exit: Exit,
}

/// Several runs, `earlier` among them, are compared.
pub fn execute(lab: Lab, flags: &Flags, earlier: Option<&Folder>) -> Outcome {
    Ok(make_runs(lab, flags, earlier)?.exit)
}

/// [`execute`], for a caller that has more to do with the runs.
pub fn make_runs(lab: Lab, flags: &Flags, earlier: Option<&Folder>) -> Result<Made, Failure> {
    warn_of_too_few_rounds(&lab.plan);
    let is_rerun = earlier.is_some();
    let made = if flags.hosts.any() { on_other_hosts(&lab, flags, is_rerun)? } else { here(lab, flags, is_rerun)? };
    let runs: Vec<PathBuf> = earlier.map(|run| run.path().to_owned()).into_iter().chain(made.runs.clone()).collect();
    if runs.len() < 2 || made.exit == Exit::Interrupted {
        return Ok(made);
    }
    if !flags.output.json {
        print::out("\n")?;
    }
    let compared = exit::settle(compare::after_runs(&runs, &flags.evidence, &flags.output));
    Ok(Made { exit: made.exit.max(compared), ..made })
}

/// While there is still time to start again.
fn warn_of_too_few_rounds(plan: &Plan) {
    let wants_verdicts = plan.experiment.pairs() > 0 || !plan.claims.is_empty();
    if let Some(rounds) = plan.experiment.rules.rounds.filter(|rounds| wants_verdicts && *rounds < BLOCKS_NEEDED) {
        print::note(format_args!("rounds = {rounds} will give no interval and no verdict: that takes {BLOCKS_NEEDED}"));
    }
}

fn on_other_hosts(lab: &Lab, flags: &Flags, is_rerun: bool) -> Result<Made, Failure> {
    let (exit, visited) = remote::measure(lab, flags)?;
    let is_alone = visited.len() == 1 && !(is_rerun && flags.output.json);
    let mut made = Made { runs: Vec::new(), exit };
    for (host, folder) in visited {
        let detail = if is_alone { Detail::Full } else { Detail::OneLine(&host) };
        made.exit = made.exit.max(exit::settle(results::show(&folder, detail, &flags.output)));
        made.runs.push(folder.path().to_owned());
    }
    Ok(made)
}

fn here(lab: Lab, flags: &Flags, is_rerun: bool) -> Result<Made, Failure> {
    interrupt::listen()?;
    let mut progress = Progress::default();
    let options = run::Options { evidence: flags.evidence.clone(), scratch: flags.scratch.clone(), keep: flags.keep };
    // The folder of a lab that came from evidence is a copy, and will be gone.
    let can_resume = !is_rerun || lab.plan.experiment.stands_alone();
    let run = Run::create(lab, flags.host()?, &options, &mut progress)?;
    let folder = run.folder().clone();
    let detail = if is_rerun && flags.output.json { Detail::OneLine("this run") } else { Detail::Full };
    let exit = match measure(run, progress) {
        Ok(()) => results::show(&folder, detail, &flags.output)?,
        Err(error) if !error.is::<Interrupted>() && has_no_samples(&folder) => {
            // It was made just now, and holds nothing but a copy of the lab.
            std::fs::remove_dir_all(folder.path())?;
            let _ = folder.path().parent().map(std::fs::remove_dir);
            return Err(error.into());
        }
        Err(error) => show_unfinished(&folder, error, detail, &flags.output, can_resume),
    };
    Ok(Made { runs: vec![folder.path().to_owned()], exit })
}

/// Takes the samples that a resumed run lacks.
pub fn finish(run: Run, progress: Progress, output: &OutputFlags) -> Outcome {
    let folder = run.folder().clone();
    match measure(run, progress) {
        Ok(()) => results::show(&folder, Detail::Full, output),
        Err(error) if error.is::<run::Refused>() => Err(error).usage(),
        Err(error) => Ok(show_unfinished(&folder, error, Detail::Full, output, true)),
    }
}

fn measure(run: Run, mut progress: Progress) -> anyhow::Result<()> {
    progress.follow(run.plan());
    run.measure(&mut progress)
}

/// Only a file that is seen to be empty has none. One that cannot be read may hold hours of them.
fn has_no_samples(folder: &Folder) -> bool {
    folder.path().join(SAMPLES_FILE).metadata().is_ok_and(|file| file.is_file() && file.len() == 0)
}

fn show_unfinished(
    folder: &Folder,
    why: anyhow::Error,
    detail: Detail,
    output: &OutputFlags,
    can_resume: bool,
) -> Exit {
    exit::settle(results::show(folder, detail, output));
    let exit = exit::settle(Err(why.into()));
    let resume = format!(". To go on: labrun resume {}", shell_words::quote(&folder.path().to_string_lossy()));
    print::note(format_args!("every finished sample is kept{}", if can_resume { &resume } else { "" }));
    exit
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_whose_samples_cannot_be_read_is_not_taken_for_empty() {
        let dir = tempfile::tempdir().unwrap();
        let (folder, samples) = (Folder::new(dir.path()), dir.path().join(SAMPLES_FILE));
        assert!(!has_no_samples(&folder));
        std::fs::write(&samples, b"\xff not a sample").unwrap();
        assert!(!has_no_samples(&folder));
        std::fs::write(&samples, "").unwrap();
        assert!(has_no_samples(&folder));
    }
}
