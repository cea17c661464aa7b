//! Slurm's nodes as hosts: an exclusive allocation of each, and `srun` in it.

use super::Target;
use anyhow::{Context, Result, ensure};
use std::process::Command;

const STEP: [&str; 4] = ["srun", "--nodes=1", "--ntasks=1", "--whole"];
/// A node in one of these states would keep its job in the queue for ever.
const OUT_OF_SERVICE: [&str; 5] = ["down", "drain", "fail", "future", "inval"];

#[derive(Clone, Debug, Default)]
pub struct Slurm {
    pub partition: Option<String>,
    /// In Slurm's own notation, such as `node[1-4]`.
    pub nodelist: Option<String>,
    /// More words for the request to Slurm. They come last, so they win.
    pub options: Vec<String>,
}

impl Slurm {
    /// The listed nodes, else those of the allocation that labrun runs in, else one that Slurm picks.
    pub fn targets(&self) -> Result<Vec<Target>> {
        let allocation = std::env::var("SLURM_JOB_NODELIST").ok();
        let Some(list) = self.nodelist.as_ref().or(allocation.as_ref()) else {
            return Ok(vec![self.target(None, false)]);
        };
        let mut nodes: Vec<String> = Vec::new();
        for node in ask("scontrol", &["show", "hostnames", list])?.split_whitespace() {
            if !nodes.iter().any(|known| known == node) {
                nodes.push(node.into());
            }
        }
        ensure!(!nodes.is_empty(), "`{list}` names no node: write a list as in node[1-4],big1");
        if allocation.is_some() {
            return Ok(nodes.iter().map(|node| self.target(Some(node), true)).collect());
        }
        let states = ask("sinfo", &["--noheader", "--all", "--Node", "--format=%N|%T|%E", "--nodes", list])?;
        Ok(nodes.iter().map(|node| Target { down: trouble(&states, node), ..self.target(Some(node), false) }).collect())
    }

    fn target(&self, node: Option<&str>, in_allocation: bool) -> Target {
        // `srun --exclusive` would do both in one, but gives its task a single CPU of the node.
        let (first, then): (&[&str], &[&str]) =
            if in_allocation { (&STEP, &[]) } else { (&["salloc", "--exclusive", "--nodes=1"], &STEP) };
        let chosen = [
            Some("--job-name=labrun".into()),
            // A step that labrun runs in, as under `srun --pty bash`, holds the CPUs until labrun has ended.
            (in_allocation && std::env::var_os("SLURM_STEP_ID").is_some()).then(|| "--overlap".into()),
            self.partition.as_ref().map(|name| format!("--partition={name}")),
            node.map(|node| format!("--nodelist={node}")),
        ];
        let chosen: Vec<String> = chosen.into_iter().flatten().chain(self.options.clone()).collect();
        let words = first.iter().copied().chain(chosen.iter().map(String::as_str)).chain(then.iter().copied());
        Target { queues: true, ..Target::new(node.unwrap_or("slurm"), words) }
    }
}

fn trouble(states: &str, node: &str) -> Option<String> {
    let (state, reason) =
        states.lines().find_map(|line| line.strip_prefix(node)?.strip_prefix('|')?.split_once('|'))?;
    let is_out = state.ends_with('*') || OUT_OF_SERVICE.iter().any(|word| state.starts_with(word));
    let state = state.replace('*', " and not responding");
    is_out.then(|| {
        format!("Slurm says that it is {state}{}", if reason == "none" { String::new() } else { format!(": {reason}") })
    })
}

fn ask(program: &str, args: &[&str]) -> Result<String> {
    let output =
        Command::new(program).args(args).output().with_context(|| format!("--slurm: cannot run `{program}`"))?;
    ensure!(output.status.success(), "`{program}` failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy_owned(output.stdout))
}
