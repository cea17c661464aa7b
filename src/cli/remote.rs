//! `--ssh`, `--slurm` and `--via`: one lab on many hosts at once.

use super::exit::{Exit, Failure, OrUsage};
use super::flags::Flags;
use super::host_flags::HOST;
use super::print;
use super::progress::Progress;
use crate::interrupt::{self, Interrupted};
use crate::lab::Lab;
use crate::record::Folder;
use crate::remote::{Binaries, Job, Link, Names, Target, Tour, Turns, Visit};
use anyhow::{Context, Result};
use indicatif::MultiProgress;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use std::io::IsTerminal;

const FILES_A_HOST: u64 = 8;

/// Runs the lab on every host. Returns the runs that came home, with the names of their hosts.
pub fn measure(lab: &Lab, flags: &Flags) -> Result<(Exit, Vec<(String, Folder)>), Failure> {
    let (hosts, here) = (&flags.hosts, std::env::current_dir()?);
    let (targets, binaries) = (hosts.targets().usage()?, Binaries::load(&hosts.binary).usage()?);
    // Before any host works for nothing.
    let cannot =
        || format!("cannot create a run in {}: choose another place with --evidence", flags.evidence.display());
    std::fs::create_dir_all(&flags.evidence)
        .and_then(|()| tempfile::tempfile_in(&flags.evidence))
        .with_context(cannot)?;
    interrupt::listen()?;
    let base = lab.dir.strip_prefix(&here).unwrap_or(&lab.dir);
    let job = Job::new(lab, base, &flags.scratch, flags.keep, hosts.host_timeout);
    let tour = Tour { lab, job, binaries: &binaries, evidence: &flags.evidence, turns: Turns::default() };
    let (mut worst, mut runs) = (Exit::Done, Vec::new());
    for (target, Visit { run, result }) in targets.iter().zip(visit_all(&tour, &targets, flags)) {
        match result {
            Ok(()) => {}
            Err(error) if error.is::<Interrupted>() => worst = Exit::Interrupted,
            Err(error) => {
                let kept = if run.is_some() { "\n  The samples that came home are kept." } else { "" };
                print::error(format_args!("{}: {error:#}{kept}", target.name));
                worst = worst.max(Exit::Failed);
            }
        }
        runs.extend(run.map(|run| (target.name.clone(), run)));
    }
    if worst == Exit::Interrupted {
        print::note(if runs.is_empty() { "interrupted" } else { "interrupted: every finished sample is kept" });
    }
    Ok((worst, runs))
}

fn visit_all(tour: &Tour, targets: &[Target], flags: &Flags) -> Vec<Visit> {
    let patience = flags.hosts.host_timeout;
    // The usual limit of 1024 open files is a couple of hundred hosts.
    if let Ok((now, most)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let wanted = now.saturating_add(FILES_A_HOST * targets.len() as u64);
        let _ = setrlimit(Resource::RLIMIT_NOFILE, wanted.min(most), most);
    }
    // Two questions from ssh at once, or a bar drawn over one, could not be answered.
    let open_early = |target: &Target| {
        (std::io::stderr().is_terminal() && !target.queues && interrupt::check().is_ok()).then(|| {
            print::note(format_args!("connecting to {}", target.name));
            Link::open(target, patience, &mut Progress::hidden())
        })
    };
    let links: Vec<_> = targets.iter().map(open_early).collect();
    let board = MultiProgress::new();
    let width = targets.iter().map(|target| console::measure_text_width(&target.name)).max().unwrap_or(0);
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for (index, (target, link)) in targets.iter().zip(links).enumerate() {
            let mut progress = Progress::of_host(&board, &target.name, width);
            progress.follow(&tour.lab.plan);
            threads.push(scope.spawn(move || {
                let number = (targets.len() > 1).then_some(index + 1);
                let label = |own: &str| label(flags.host_label.as_deref().unwrap_or(own), &target.name, number);
                let link = link.unwrap_or_else(|| Link::open(target, patience, &mut progress));
                let visit = tour.visit(link, &Names { host: &target.name, label: &label }, &mut progress);
                progress.end(&visit.result);
                (visit, progress)
            }));
        }
        // Every bar stays until the last host is done.
        let ended: Vec<_> =
            threads.into_iter().map(|thread| thread.join().expect("a host's thread panicked")).collect();
        ended.into_iter().map(|(visit, _)| visit).collect()
    })
}

/// Evidence holds a host's name only if the user asks. Otherwise its number tells it from its twins.
fn label(pattern: &str, name: &str, number: Option<usize>) -> String {
    match number {
        Some(number) if !pattern.contains(HOST) => format!("{pattern}-{number}"),
        _ => pattern.replace(HOST, name),
    }
}
