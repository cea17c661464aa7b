//! The flags that every command which measures shares.

use super::host_flags::{HOST, Hosts};
use crate::host;
use crate::lab::Overrides;
use crate::model::Host;
use std::path::PathBuf;

pub const DEFAULT_EVIDENCE: &str = "evidence";
pub const DEFAULT_SCRATCH: &str = ".labrun";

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
    /// Also sample each case with perf, in untimed passes, for flame graphs
    #[arg(long)]
    pub profile: bool,
}

/// The flags that say how results are given.
#[derive(clap::Args, Clone, Default)]
#[group(skip)]
pub struct OutputFlags {
    /// Print summary.json, or comparison.json where runs are compared, and nothing else, to standard output
    #[arg(long)]
    pub json: bool,
    /// Exit with 3 unless every claim holds
    #[arg(long)]
    pub require_claims: bool,
    /// Write the answer, one table and the claims to FILE, as Markdown for a pull request
    #[arg(long, value_name = "FILE", value_parser = super::print::writable_file)]
    pub summary: Option<PathBuf>,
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
    pub output: OutputFlags,
    #[command(flatten)]
    pub hosts: Hosts,
}

impl Edits {
    pub fn overrides(&self) -> Overrides {
        let by_flags =
            [self.rounds.map(|rounds| format!("rounds={rounds}")), self.profile.then(|| "profile=true".into())];
        Overrides {
            set: self.set.iter().cloned().chain(by_flags.into_iter().flatten()).collect(),
            only: self.only.clone(),
        }
    }
}

impl Flags {
    pub fn host(&self) -> anyhow::Result<Host> {
        let name = nix::unistd::gethostname()?;
        let label = self.host_label.as_ref().map(|label| label.replace(HOST, &name.to_string_lossy()));
        host::describe(&self.scratch, label.as_deref())
    }
}
