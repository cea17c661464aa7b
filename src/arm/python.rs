//! One sample of a Python function. The harness talks to the runner itself, over this worker's own channel.

use super::job::PythonJob;
use super::launcher::Launcher;
use super::trace::Mark;
use crate::model::Kind;
use anyhow::Result;
use std::os::fd::AsRawFd;

const HARNESS: &str = include_str!("harness.py");

pub fn sample(job: &PythonJob, kind: Kind) -> Result<()> {
    // These copies stay open across exec.
    let (hear, say) = (nix::unistd::dup(std::io::stdin())?, nix::unistd::dup(std::io::stdout())?);
    let orders = serde_json::json!({
        "hear": hear.as_raw_fd(),
        "say": say.as_raw_fd(),
        "script": job.script,
        "function": job.function,
        "arguments": job.arguments,
        "required": job.required,
        "marks": (kind == Kind::Trace).then_some([Mark::BeginChildren as i32, Mark::End as i32]),
    });
    let mut invocation = job.invocation.clone();
    invocation.words.extend(["-c".into(), HARNESS.into(), orders.to_string()]);
    Launcher::new(&invocation, &job.dir, job.output_limit)?.run(|_, _| Ok(())).map(drop)
}
