//! A case's profile, as the record keeps it: folded stacks of names, with no address or path.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use strum::Display;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    /// How many untimed passes were sampled.
    pub passes: u32,
    /// The time of their timed regions together.
    pub seconds: f64,
    /// The kernel let only user code be sampled.
    pub kernel_hidden: bool,
    /// Each name once. That of a kernel function ends in [`Profile::KERNEL`].
    pub names: Vec<String>,
    /// Indices into `names`, outermost first and joined by `;`, and how often that stack was found on a CPU.
    pub stacks: BTreeMap<String, u32>,
    /// The seconds that threads spent off the CPU, by what the kernel had them wait for.
    pub waits: BTreeMap<Wait, f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Wait {
    Sleep,
    FileLock,
    /// A lock between threads, or the end of one.
    Futex,
    /// Another thread was given the CPU.
    Cpu,
    Storage,
    /// A child process or a pipe, whose own time is in the profile.
    Child,
    Other,
}

/// The frames of a stack, outermost first, and how often it was found.
pub struct Stack<'a> {
    pub frames: Vec<&'a str>,
    pub count: u32,
}

impl Profile {
    /// The mark of a kernel function in folded stacks, as flame graph tools know it.
    pub const KERNEL: &str = "_[k]";
    /// A kernel function whose name the kernel hid.
    pub const UNNAMED_KERNEL: &str = "[kernel]";

    pub fn set_stacks(&mut self, stacks: &BTreeMap<Vec<String>, u32>) {
        let mut names: Vec<&String> = stacks.keys().flatten().collect();
        names.sort_unstable();
        names.dedup();
        let index = |name| names.partition_point(|known| *known < name).to_string();
        let fold = |frames| Vec::from_iter(<[String]>::iter(frames).map(index)).join(";");
        self.stacks = stacks.iter().map(|(frames, count)| (fold(frames), *count)).collect();
        self.names = names.into_iter().cloned().collect();
    }

    /// A stack that names what the profile lacks is damaged, and left out.
    pub fn stacks(&self) -> impl Iterator<Item = Stack<'_>> {
        let name = |index: &str| self.names.get(index.parse::<usize>().ok()?).map(String::as_str);
        self.stacks.iter().filter_map(move |(folded, count)| {
            Some(Stack { frames: folded.split(';').map(name).collect::<Option<_>>()?, count: *count })
        })
    }

    /// A frame's name without its mark.
    pub fn function(frame: &str) -> &str {
        frame.trim_suffix(Profile::KERNEL)
    }
}
