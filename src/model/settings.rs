//! How one case does its job. A setting that the case does not take keeps its default.

use crate::units::Bytes;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use strum::{Display, VariantArray};

/// Declares a setting that is one of a few words. The first is the default.
macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $first:ident $(, $rest:ident)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, Display, VariantArray)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum $name { #[default] $first $(, $rest)* }
    };
}

choice!(CacheState { Warm, Cold, Steady });
choice!(
    /// How a fixture is loaded, which decides the size of its folios in the page cache.
    WarmBy { Read, SmallPages, HugePages }
);
choice!(
    /// How bytes arrive.
    Method { Read, ReadAll, Mmap, IoUring, CopyFileRange, Sendfile, Splice, Reflink }
);
choice!(
    /// What is done with the bytes.
    Work { ByteSum, None, Touch, Xor, F64Sum, CountLines, Xxh3, Sha256, Blake3, Copy, Write }
);
choice!(Buffer { Fresh, HugePages });
choice!(Advice { Normal, Sequential, Random, Willneed, Hugepage });
choice!(Pattern { Sequential, Random });
choice!(SyncMode { None, End, Each });
choice!(
    /// Where a command's answer is.
    AnswerFrom { None, Stdout, FirstWord }
);

impl Method {
    /// The kernel moves the bytes, and the arm never sees them.
    pub fn is_kernel_copy(self) -> bool {
        matches!(self, Method::CopyFileRange | Method::Sendfile | Method::Splice | Method::Reflink)
    }
}

impl Work {
    pub fn has_output(self) -> bool {
        matches!(self, Work::Copy | Work::Write)
    }

    pub fn has_answer(self) -> bool {
        !self.has_output() && self != Work::None
    }

    /// The answer depends on the order of the bytes.
    pub fn is_ordered(self) -> bool {
        matches!(self, Work::Xxh3 | Work::Sha256 | Work::Blake3)
    }
}

/// Whose clock timed a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Timer {
    /// labrun's, around the work alone: built-in arms and Python functions.
    Inner,
    /// labrun's, from before a command starts until it has ended.
    Process,
    /// The program's own.
    #[serde(rename = "self")]
    #[strum(serialize = "self")]
    Own,
}

/// The user's own code as an arm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Code {
    Command { command: String, shell: bool, answer: AnswerFrom, self_timed: bool },
    Python { script: String, function: String, interpreter: String },
}

/// The settings whose numbers are bytes.
pub const SIZE_SETTINGS: [&str; 4] = ["chunk", "offset", "length", "memory_limit"];

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// `None` without a fixture.
    pub cache: Option<CacheState>,
    pub warm_by: WarmBy,
    /// `None` for the user's own code.
    pub method: Option<Method>,
    /// `None` for the user's own code, unless the lab spells it out.
    pub work: Option<Work>,
    /// `None` where the whole length goes at once.
    #[serde(skip_serializing_if = "is_default")]
    pub chunk: Option<Bytes>,
    #[serde(skip_serializing_if = "is_default")]
    pub depth: Option<u32>,
    /// `None` is one.
    #[serde(skip_serializing_if = "is_default")]
    pub threads: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub buffer: Buffer,
    #[serde(skip_serializing_if = "is_default")]
    pub direct: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub populate: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub advice: Advice,
    #[serde(skip_serializing_if = "is_default")]
    pub pattern: Pattern,
    /// How many chunks a random pattern visits. `None` visits each once.
    #[serde(skip_serializing_if = "is_default")]
    pub reads: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub offset: Bytes,
    #[serde(skip_serializing_if = "is_default")]
    pub length: Option<Bytes>,
    #[serde(skip_serializing_if = "is_default")]
    pub sync: SyncMode,
    #[serde(skip_serializing_if = "is_default")]
    pub output_dir: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub fallback: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub memory_limit: Option<Bytes>,
    /// Empty for no affinity.
    #[serde(skip_serializing_if = "is_default")]
    pub cpus: Vec<usize>,
    #[serde(skip_serializing_if = "is_default")]
    pub latency: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub code: Option<Code>,
    #[serde(skip_serializing_if = "is_default")]
    pub params: BTreeMap<String, serde_json::Value>,
    /// The `params` that came from the top of the lab, which a Python function need not name.
    #[serde(skip_serializing_if = "is_default")]
    pub shared_params: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub prepare: Option<String>,
}

impl Settings {
    pub fn timer(&self) -> Timer {
        match self.code {
            Some(Code::Command { self_timed: true, .. }) => Timer::Own,
            Some(Code::Command { .. }) => Timer::Process,
            Some(Code::Python { .. }) | None => Timer::Inner,
        }
    }

    /// How many of a host's cores the case may run on.
    pub fn cores(&self, of_host: usize) -> usize {
        if self.cpus.is_empty() { of_host } else { self.cpus.len() }
    }

    /// The case writes a file that labrun checks: a copy or a write.
    pub fn has_output(&self) -> bool {
        self.work.is_some_and(Work::has_output)
    }
}
