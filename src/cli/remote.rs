//! `--ssh`, `--slurm` and `--via`: one lab on many hosts at once.

use super::exit::{Exit, Failure, OrUsage};
use super::print;
use super::progress::Progress;
use super::run::Flags;
use crate::interrupt::{self, Interrupted};
use crate::lab::Lab;
use crate::record::Folder;
use crate::remote::{Binaries, Job, Link, Names, Slurm, Target, Tour, Turns, Visit};
use crate::units;
use anyhow::{Context, Result, ensure};
use indicatif::MultiProgress;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

/// In `--host-label`, stands for a host's name.
pub const HOST: &str = "{host}";
const FILES_A_HOST: u64 = 8;

#[derive(clap::Args, Clone)]
#[group(skip)]
#[command(next_help_heading = "Other hosts")]
#[command(group = clap::ArgGroup::new("hosts").args(["ssh", "slurm", "via"]).multiple(true))]
pub struct Hosts {
    /// Run on this host, through your own ssh; repeat it for more
    #[arg(long, value_name = "HOST")]
    ssh: Vec<String>,
    /// The configuration file for ssh, instead of ~/.ssh/config
    #[arg(long, value_name = "FILE", requires = "ssh")]
    ssh_config: Option<PathBuf>,
    /// Run on Slurm nodes, each to itself, through srun
    #[arg(long)]
    slurm: bool,
    /// The Slurm partition
    #[arg(long, value_name = "NAME", requires = "slurm")]
    partition: Option<String>,
    /// The Slurm nodes, as in node[1-4] [default: the current allocation's, or one that Slurm picks]
    #[arg(long, value_name = "NODES", requires = "slurm")]
    nodelist: Option<String>,
    /// More options for Slurm, as in '--time=30 --account=io'
    #[arg(long, value_name = "OPTIONS", requires = "slurm", allow_hyphen_values = true)]
    slurm_options: Vec<String>,
    /// Run wherever this command runs `sh`, as in 'docker exec -i box'; repeat it for more
    #[arg(long, value_name = "COMMAND")]
    via: Vec<String>,
    /// A build of labrun to send to hosts of its architecture, instead of this one; repeat it for more
    #[arg(long, value_name = "FILE", requires = "hosts")]
    binary: Vec<PathBuf>,
    /// Give up on a host that is silent for this long
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = patience, requires = "hosts")]
    host_timeout: Duration,
}

fn patience(text: &str) -> Result<Duration, String> {
    Some(Duration::from(units::parse_duration(text)?)).filter(|time| time.as_secs() > 0).ok_or("give 1s or more".into())
}

impl Hosts {
    pub fn any(&self) -> bool {
        self.slurm || !self.ssh.is_empty() || !self.via.is_empty()
    }

    fn targets(&self) -> Result<Vec<Target>> {
        let ssh = self.ssh.iter().map(|host| Target::ssh(host, self.ssh_config.as_deref()));
        let mut targets = ssh.chain(self.via.iter().map(|command| Target::via(command))).collect::<Result<Vec<_>>>()?;
        if self.slurm {
            let options = shell_words::split(&self.slurm_options.join(" "))
                .context("--slurm-options: cannot split it into words")?;
            let names_nodes = |word: &String| word.starts_with("-w") || word.starts_with("--nodelist");
            ensure!(
                self.nodelist.is_none() || !options.iter().any(names_nodes),
                "--slurm-options names nodes too, which would send every job to them: give them with --nodelist alone"
            );
            targets.extend(
                Slurm { partition: self.partition.clone(), nodelist: self.nodelist.clone(), options }.targets()?,
            );
        }
        Ok(targets)
    }
}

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
    let files = getrlimit(Resource::Nofile);
    let wanted =
        files.current.map(|now| (now + FILES_A_HOST * targets.len() as u64).min(files.maximum.unwrap_or(u64::MAX)));
    let _ = setrlimit(Resource::Nofile, Rlimit { current: wanted, ..files });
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
