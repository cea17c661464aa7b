//! The flags that send a lab to other hosts.

use crate::remote::{Slurm, Target};
use crate::units;
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use std::time::Duration;

/// In `--host-label`, stands for a host's name.
pub const HOST: &str = "{host}";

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
    pub binary: Vec<PathBuf>,
    /// Give up on a host that is silent for this long
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = patience, requires = "hosts")]
    pub host_timeout: Duration,
}

fn patience(text: &str) -> Result<Duration, String> {
    Some(Duration::from(units::parse_duration(text)?)).filter(|time| time.as_secs() > 0).ok_or("give 1s or more".into())
}

impl Hosts {
    pub fn any(&self) -> bool {
        self.slurm || !self.ssh.is_empty() || !self.via.is_empty()
    }

    pub fn targets(&self) -> Result<Vec<Target>> {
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
