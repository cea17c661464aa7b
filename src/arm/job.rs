//! What the runner and a worker say to each other: one line of JSON each time.

use super::{FunctionJob, Input};
use crate::fault::Fault;
use crate::model::command::{ExitCodes, Invocation};
use crate::model::{AnswerFrom, Kind, Measured, WarmBy, Workload};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Sent after [`Reply::Ready`] and [`Reply::Reset`], once the runner has done its part.
pub const GO: &[u8] = b"\n";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub task: Task,
    pub kind: Kind,
    pub cpus: Vec<usize>,
    /// Where the first sample of its round started.
    pub start_cpu: Option<usize>,
    /// Where it reads and writes. The disks under these are counted.
    pub places: Vec<PathBuf>,
    /// Where it could reach the user's files.
    pub view: Option<super::View>,
}

impl Job {
    pub fn new(task: Task) -> Job {
        Job { task, kind: Kind::Timed, cpus: Vec::new(), start_cpu: None, places: Vec::new(), view: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Task {
    BuiltIn(Box<BuiltInJob>),
    Command(CommandJob),
    Function(FunctionJob),
    /// A built-in arm that goes round until a second [`GO`].
    Background(Box<BuiltInJob>),
    Load(Input, WarmBy),
    LoadShare {
        input: Input,
        share: f64,
        seed: u64,
    },
    /// Only opens a file, to try a read-only view.
    Open(PathBuf),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BuiltInJob {
    pub workload: Workload,
    pub input: Option<Input>,
    pub output: PathBuf,
    pub seeds: super::Seeds,
    pub effort: crate::model::Effort,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CommandJob {
    pub invocation: Invocation,
    pub dir: PathBuf,
    pub answer: AnswerFrom,
    pub self_timed: bool,
    pub stdin: Option<PathBuf>,
    pub exit_codes: ExitCodes,
    pub expects_daemon: bool,
    /// Gives a timed sample all the care over memory that a warm-up gets, at some cost in time.
    pub watches_memory: bool,
    /// More output than this is taken to be endless.
    pub output_limit: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reply {
    /// It waits for the cache state to be set.
    Ready,
    /// It waits for everything to be put back as it was before the sample.
    Reset,
    Done(Box<Measured>),
    #[serde(untagged)]
    Fault(Fault),
}
