//! Every key that a lab may hold: its kind, its limits, and a line of help for editors.

use super::node::{Entry, normal};
use super::problem::{Checked, suggest};
use crate::model::{Advice, AnswerFrom, Answers, Buffer, CacheState, Content, Method, Pattern, SyncMode, WarmBy, Work};
use crate::units::{GIB, TIB};
use strum::VariantArray;

pub const MAX_LAB_BYTES: u64 = 1 << 20;
pub const MAX_CASES: usize = 10_000;
pub const MAX_ROUNDS: u64 = 1_000_000;
pub const MAX_THREADS: u64 = 1024;
const MAX_SIZE: u64 = 1024 * TIB;

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Text,
    Flag,
    Count {
        min: u64,
        max: u64,
    },
    Number,
    Size {
        min: u64,
        max: u64,
    },
    Duration,
    Percent,
    Choice(fn() -> Vec<String>),
    Threads,
    Cpus,
    /// Text, or a list of it that is no sweep.
    Texts,
    /// A table of the user's own names, whose values may be swept.
    Named,
    /// A structure that its own module reads.
    Nested,
}

#[derive(Debug)]
pub struct Key {
    pub name: &'static str,
    pub kind: Kind,
    pub help: &'static str,
}

const fn key(name: &'static str, kind: Kind, help: &'static str) -> Key {
    Key { name, kind, help }
}

const fn choice<T: VariantArray + ToString>() -> Kind {
    Kind::Choice(|| T::VARIANTS.iter().map(T::to_string).collect())
}

pub const LAB: &[Key] = &[
    key("title", Kind::Text, "The report's title."),
    key("question", Kind::Text, "What the lab asks."),
    key("tags", Kind::Texts, "Tags for a blog post."),
    key("notes", Kind::Text, "The author's Markdown file."),
    key("language", Kind::Text, "The language of the generated text: en (default) or ko."),
    key(
        "rounds",
        Kind::Count { min: 1, max: MAX_ROUNDS },
        "A fixed number of rounds, instead of stopping on precision or budget.",
    ),
    key("warmup", Kind::Count { min: 0, max: 1000 }, "Rounds that do not count. Default 1."),
    key("margin", Kind::Percent, "A smaller difference names no winner. Default 3%."),
    key("precision", Kind::Percent, "The half-width of an interval that is narrow enough. Default half the margin."),
    key("budget", Kind::Duration, "How long a scenario may go on seeking precision. Default 3s."),
    key("seed", Kind::Count { min: 0, max: u64::MAX }, "Decides the fixtures' bytes and the order of samples."),
    key("baseline", Kind::Nested, "The arm that the others are measured against. Default: the first."),
    key("timeout", Kind::Duration, "For one sample. Default 10m."),
    key("expect", Kind::Nested, "The right answer, or a list of { answer, where }."),
    key("answers", choice::<Answers>(), "Whether your own arms must agree with each other, or only with themselves."),
    key("build", Kind::Text, "A shell command, run once and untimed."),
    key("include", Kind::Texts, "More files, folders or patterns to keep with the evidence."),
    key("versions", Kind::Texts, "Shell commands whose output is recorded."),
    key("syscalls", Kind::Flag, "Counts system calls by name in one untimed sample under strace."),
    key("fixtures", Kind::Nested, "The inputs, by name."),
    key("arms", Kind::Nested, "The ways of doing the job, by name."),
    key("claims", Kind::Nested, "Statements that the run checks."),
];

pub const FIXTURE: &[Key] = &[
    key("size", Kind::Size { min: 0, max: MAX_SIZE }, "Of one file: 4096, \"64MiB\" or \"1.25 x ram\"."),
    key("content", choice::<Content>(), "What fills it. Default random."),
    key("value", Kind::Number, "The one number that fills an f64 fixture."),
    key("files", Kind::Count { min: 1, max: 2_000_000 }, "Makes a tree of this many files."),
    key("path", Kind::Text, "Your own file or tree, which labrun only reads."),
    key("command", Kind::Text, "A shell command that writes {out}. It may use {size} and {seed}."),
];

pub const SETTING: &[Key] = &[
    key("cache", choice::<CacheState>(), "The state of the page cache before each sample. Default warm."),
    key("warm_by", choice::<WarmBy>(), "How a warm fixture is loaded. Default read."),
    key("method", choice::<Method>(), "How bytes arrive. Default read."),
    key("work", choice::<Work>(), "What is done with the bytes. Default byte-sum."),
    key(
        "chunk",
        Kind::Size { min: 1, max: 16 * GIB },
        "Bytes a call. Default 256KiB, and the whole length for kernel copies.",
    ),
    key("depth", Kind::Count { min: 1, max: 4096 }, "Requests in flight with io-uring. Default 16."),
    key("threads", Kind::Threads, "A number, or \"cores\". Default 1."),
    key("buffer", choice::<Buffer>(), "The memory that is read into or written from. Default fresh."),
    key("direct", Kind::Flag, "Bypasses the page cache with O_DIRECT."),
    key("populate", Kind::Flag, "Maps with MAP_POPULATE."),
    key("advice", choice::<Advice>(), "Given to madvise or posix_fadvise. Default normal."),
    key("pattern", choice::<Pattern>(), "The order of the chunks. Default sequential."),
    key("reads", Kind::Count { min: 1, max: MAX_SIZE }, "How many chunks a random pattern visits. Default: each once."),
    key("offset", Kind::Size { min: 0, max: MAX_SIZE }, "Where in the fixture to start."),
    key("length", Kind::Size { min: 0, max: MAX_SIZE }, "How many bytes to handle. Default: to the end."),
    key("sync", choice::<SyncMode>(), "When the output is synced. Default none."),
    key("output_dir", Kind::Text, "Where the output goes. Default: beside the fixtures."),
    key("fallback", Kind::Flag, "Lets a refused kernel copy go on by read and write."),
    key(
        "memory_limit",
        Kind::Size { min: 16 << 20, max: MAX_SIZE },
        "A cap on memory that includes the page cache. Needs cgroup v2.",
    ),
    key("cpus", Kind::Cpus, "CPU affinity, as \"0-3\" or \"0,2\"."),
    key("latency", Kind::Flag, "Takes per-call percentiles from an extra sample."),
    key("command", Kind::Text, "Your own program. It may use {file}, {out} and its params."),
    key("python", Kind::Text, "Your own function, as \"script.py:function\"."),
    key("params", Kind::Named, "Values for your own code."),
    key("env", Kind::Named, "Environment variables for your own code."),
    key("answer", choice::<AnswerFrom>(), "Where a command's answer is. Default none."),
    key(
        "timer",
        Kind::Choice(|| vec!["process".into(), "self".into()]),
        "With self, the program prints \"labrun: seconds=...\".",
    ),
    key("shell", Kind::Flag, "Runs the command through sh."),
    key("prepare", Kind::Text, "A shell command, run untimed before each sample."),
    key("interpreter", Kind::Text, "The Python to use. Default python3."),
];

pub const CLAIM: &[Key] = &[
    key("text", Kind::Text, "The claim in words."),
    key("faster", Kind::Nested, "An arm's name, or { arm = ..., key = value }."),
    key("than", Kind::Nested, "An arm's name, or { arm = ..., key = value }."),
    key("by", Kind::Nested, "The least factor, as 2.0, or a percentage. Default: the margin."),
    key("same", Kind::Nested, "Two arms."),
    key("within", Kind::Percent, "How close the two are. Default: the margin."),
    key("where", Kind::Nested, "Selects scenarios, as { cache = \"warm\" }."),
];

pub const EXPECTATION: &[Key] = &[
    key("answer", Kind::Text, "The right answer."),
    key("value", Kind::Text, "Another name for answer."),
    key("where", Kind::Nested, "Selects scenarios, as { size = \"16MiB\" }."),
];

/// What other tools call things.
const FOREIGN: &[(&str, &str)] = &[
    ("bs", "chunk"),
    ("block_size", "chunk"),
    ("blocksize", "chunk"),
    ("buffer_size", "chunk"),
    ("iodepth", "depth"),
    ("ioengine", "method"),
    ("engine", "method"),
    ("numjobs", "threads"),
    ("runs", "rounds"),
    ("iterations", "rounds"),
    ("repeat", "rounds"),
    ("cmd", "command"),
    ("fsync", "sync"),
    ("file", "path"),
    ("name", "title"),
    ("description", "question"),
    ("o_direct", "direct"),
];

pub fn find(name: &str, tables: &[&'static [Key]]) -> Option<&'static Key> {
    let name = normal(name, "_");
    tables.iter().copied().flatten().find(|key| key.name == name)
}

/// The entries of one table, each matched to its key.
pub struct Keyed<'a>(pub Vec<(&'static Key, &'a Entry)>);

impl<'a> Keyed<'a> {
    pub fn new(entries: &'a [Entry], tables: &[&'static [Key]]) -> Checked<Self> {
        let mut keyed = Keyed(Vec::new());
        for entry in entries {
            let Some(key) = find(&entry.name, tables) else {
                return entry.at.refuse(format!("unknown key `{}`", entry.name), next_step(&entry.name, tables));
            };
            if keyed.get(key.name).is_some() {
                return entry.at.refuse(format!("`{}` is given twice", key.name), "give it once; a list makes a sweep");
            }
            keyed.0.push((key, entry));
        }
        Ok(keyed)
    }

    pub fn get(&self, name: &str) -> Option<(&'static Key, &'a Entry)> {
        self.0.iter().find(|(key, _)| key.name == name).copied()
    }

    pub fn entry(&self, name: &str) -> Option<&'a Entry> {
        self.get(name).map(|(_, entry)| entry)
    }
}

fn next_step(name: &str, tables: &[&'static [Key]]) -> String {
    let translated =
        FOREIGN.iter().find(|(foreign, _)| *foreign == normal(name, "_")).and_then(|(_, own)| find(own, tables));
    if let Some(key) = translated {
        format!("did you mean `{}`?", key.name)
    } else if find(name, &[LAB]).is_some() {
        "it belongs at the top of the lab, above the first [table]".into()
    } else if find(name, &[SETTING]).is_some() {
        "it is a setting: put it in an arm, or at the top of the lab, above the first [table]".into()
    } else if find(name, &[FIXTURE]).is_some() {
        format!("it belongs in a fixture, as in [fixtures] data = {{ {name} = ... }}")
    } else {
        suggest(name, tables.iter().copied().flatten().map(|key| key.name))
    }
}
