//! Every key that a lab may hold, other than the settings, which `model` declares: its form, and a line of help.

use super::node::{Entry, normal};
use super::problem::{Checked, suggest};
use crate::model::{Answers, Better, Content, Form, Key, MAX_SIZE, Quantity, Settings};
use crate::units::{KIB, MIB};
use std::sync::LazyLock;

pub const MAX_LAB_BYTES: u64 = 1 << 20;
pub const MAX_CASES: usize = 10_000;
pub const MAX_ROUNDS: u64 = 1_000_000;
pub const MAX_THREADS: u64 = 1024;

/// Declares the keys of one table: a constant for each, so that a misspelt one does not compile, and `ALL`.
macro_rules! table {
    ($table:ident { $( $constant:ident = $name:literal, $form:expr, $help:literal; )+ }) => {
        pub mod $table {
            use super::*;
            $( pub const $constant: &Key = &Key { name: $name, form: $form, help: $help }; )+
            pub const ALL: Table = &[$( $constant ),+];
        }
    };
}

/// What a metric may be counted in: the word, what it is a number of, and how many.
pub const UNITS: [(&str, Quantity, f64); 8] = [
    ("bytes", Quantity::Bytes, 1.0),
    ("KiB", Quantity::Bytes, KIB as f64),
    ("MiB", Quantity::Bytes, MIB as f64),
    ("seconds", Quantity::Seconds, 1.0),
    ("s", Quantity::Seconds, 1.0),
    ("ms", Quantity::Seconds, 1e-3),
    ("us", Quantity::Seconds, 1e-6),
    ("ns", Quantity::Seconds, 1e-9),
];

fn unit_words() -> Vec<String> {
    UNITS.iter().map(|(word, ..)| word.to_string()).collect()
}

pub type Table = &'static [&'static Key];

/// The keys of an arm, which may also stand at the top of a lab.
pub fn settings() -> Table {
    static KEYS: LazyLock<Vec<&Key>> = LazyLock::new(|| Settings::all_declared().map(|setting| &setting.key).collect());
    &KEYS
}

table!(lab {
    TITLE = "title", Form::Text, "The report's title.";
    QUESTION = "question", Form::Text, "What the lab asks.";
    TAGS = "tags", Form::Texts, "Tags for a blog post.";
    NOTES = "notes", Form::Text, "The author's Markdown file.";
    INTRO = "intro", Form::Text, "A Markdown file, live like the notes, that stands before the results.";
    LEAD = "lead", Form::Nested, "The scenario that opens the report, as { cache = \"cold\" }.";
    HIDE = "hide", Form::Texts, "Sections to leave out of the report.";
    FRONT_MATTER = "front_matter", Form::Nested, "Goes into the post's front matter.";
    LANGUAGE = "language", Form::Text, "The language of the generated text: en (default) or ko.";
    ROUNDS = "rounds", Form::Count { min: 1, max: MAX_ROUNDS },
        "A fixed number of rounds, instead of stopping on precision or budget.";
    WARMUP = "warmup", Form::Count { min: 0, max: 1000 }, "Rounds that do not count. Default 1.";
    MARGIN = "margin", Form::Percent, "A smaller difference names no winner. Default 3%.";
    PRECISION = "precision", Form::Percent,
        "The half-width of an interval that is narrow enough. Default half the margin.";
    BUDGET = "budget", Form::Duration, "How long a scenario may go on seeking precision. Default 3s.";
    MEASURE = "measure", Form::Text, "What ranks the cases, and decides when to stop: p99, memory, ... Default: speed.";
    SHOW = "show", Form::Texts, "More measures for the table of results.";
    METRICS = "metrics", Form::Nested, "The numbers that your own code reports, by name.";
    SEED = "seed", Form::Count { min: 0, max: u64::MAX }, "Decides the fixtures' bytes and the order of samples.";
    BASELINE = "baseline", Form::Nested, "The arm that the others are measured against. Default: the first.";
    TIMEOUT = "timeout", Form::Duration, "For one sample. Default 10m.";
    EXPECT = "expect", Form::Nested, "The right answer, or a list of { answer, where }.";
    ANSWERS = "answers", Form::words::<Answers>(),
        "Whether your own arms must agree with each other, or only with themselves.";
    BUILD = "build", Form::Text, "A shell command, run once and untimed.";
    CLEANUP = "cleanup", Form::Text, "A shell command, run once after the last sample.";
    INCLUDE = "include", Form::Texts, "More files, folders or patterns to keep with the evidence.";
    VERSIONS = "versions", Form::Texts, "Shell commands whose output is recorded.";
    SYSCALLS = "syscalls", Form::Flag, "Counts system calls by name in one untimed sample under strace.";
    PROFILE = "profile", Form::Flag, "Samples the stacks of each case with perf, in untimed passes.";
    FIXTURES = "fixtures", Form::Nested, "The inputs, by name.";
    ARMS = "arms", Form::Nested, "The ways of doing the job, by name.";
    CLAIMS = "claims", Form::Nested, "Statements that the run checks.";
});

table!(arm {
    LABEL = "label", Form::Text, "The arm's name for readers. It may use its parameters, as \"zstd -{level}\".";
});

table!(fixture {
    SIZE = "size", Form::Size { min: 0, max: MAX_SIZE }, "Of one file: 4096, \"64MiB\" or \"1.25 x ram\".";
    CONTENT = "content", Form::words::<Content>(), "What fills it. Default random.";
    VALUE = "value", Form::Number, "The one number that fills an f64 fixture.";
    FILES = "files", Form::Count { min: 1, max: 2_000_000 }, "Makes a tree of this many files.";
    PATH = "path", Form::Text, "Your own file or tree, which labrun only reads.";
    COMMAND = "command", Form::Text, "A shell command that writes {out}. It may use {size} and {seed}.";
    FROM = "from", Form::Text, "The fixture that this one is derived from. Its `command` gets that one as {file}.";
    SUFFIX = "suffix", Form::Text, "The ending of its file's name, as \".csv.gz\".";
});

table!(metric {
    UNIT = "unit", Form::Words(unit_words), "What it is counted in. Default: a plain number.";
    RATE = "rate", Form::Flag, "Divides it by the sample's time.";
    BETTER = "better", Form::words::<Better>(), "Which way is better. Default: higher for a rate.";
});

table!(claim {
    TEXT = "text", Form::Text, "The claim in words.";
    FASTER = "faster", Form::Nested, "An arm's name, or { arm = ..., key = value }.";
    LOWER = "lower", Form::Nested, "The arm whose measure is lower, or { arm = ..., key = value }.";
    HIGHER = "higher", Form::Nested, "The arm whose measure is higher, or { arm = ..., key = value }.";
    MEASURE = "measure", Form::Text, "What the claim is about. Default: speed for faster and same, else the lab's.";
    CASE = "case", Form::Nested, "The arm that is held to a limit, or { arm = ..., key = value }.";
    BELOW = "below", Form::Nested, "A limit in the measure's unit, as \"10ms\".";
    ABOVE = "above", Form::Nested, "A limit in the measure's unit, as \"500MiB/s\" or 5000.";
    THAN = "than", Form::Nested, "An arm's name, or { arm = ..., key = value }.";
    BY = "by", Form::Nested, "The least factor, as 2.0, or a percentage. Default: the margin.";
    SAME = "same", Form::Nested, "Two arms.";
    WITHIN = "within", Form::Percent, "How close the two are. Default: the margin.";
    WHERE = "where", Form::Nested, "Selects scenarios, as { cache = \"warm\" }.";
});

table!(expectation {
    ANSWER = "answer", Form::Text, "The right answer.";
    VALUE = "value", Form::Text, "Another name for answer.";
    WHERE = "where", Form::Nested, "Selects scenarios and cases, as { size = \"16MiB\", arm = \"md5\" }.";
});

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
    ("conclude", "after"),
    ("teardown", "after"),
    ("setup", "prepare"),
    ("ignore_failure", "exit_codes"),
    ("input", "stdin"),
    ("fsync", "sync"),
    ("file", "path"),
    ("name", "title"),
    ("description", "question"),
    ("o_direct", "direct"),
    ("fallocate", "target"),
    ("preallocate", "target"),
    ("overwrite", "target"),
    ("fdatasync", "sync_call"),
    ("runtime", "duration"),
    ("rate_iops", "rate"),
    ("rwmixread", "read_share"),
    ("directory", "dir"),
];

pub fn find(name: &str, tables: &[Table]) -> Option<&'static Key> {
    let name = normal(name, "_");
    tables.iter().copied().flatten().copied().find(|key| key.name == name)
}

/// The entries of one table, each matched to its key.
pub struct Keyed<'a>(pub Vec<(&'static Key, &'a Entry)>);

impl<'a> Keyed<'a> {
    pub fn new(entries: &'a [Entry], tables: &[Table]) -> Checked<Self> {
        let mut keyed = Keyed(Vec::new());
        for entry in entries {
            let Some(key) = find(&entry.name, tables) else {
                return entry.at.refuse(format!("unknown key `{}`", entry.name), next_step(&entry.name, tables));
            };
            if keyed.entry(key).is_some() {
                return entry.at.refuse(format!("`{}` is given twice", key.name), "give it once; a list makes a sweep");
            }
            keyed.0.push((key, entry));
        }
        Ok(keyed)
    }

    pub fn entry(&self, wanted: &Key) -> Option<&'a Entry> {
        self.0.iter().find(|(key, _)| *key == wanted).map(|(_, entry)| *entry)
    }
}

fn next_step(name: &str, tables: &[Table]) -> String {
    let translated =
        FOREIGN.iter().find(|(foreign, _)| *foreign == normal(name, "_")).and_then(|(_, own)| find(own, tables));
    if let Some(key) = translated {
        format!("did you mean `{}`?", key.name)
    } else if find(name, &[lab::ALL]).is_some() {
        "it belongs at the top of the lab, above the first [table]".into()
    } else if find(name, &[settings()]).is_some() {
        "it is a setting: put it in an arm, or at the top of the lab, above the first [table]".into()
    } else if find(name, &[arm::ALL]).is_some() {
        "it belongs in an arm".into()
    } else if find(name, &[fixture::ALL]).is_some() {
        format!("it belongs in a fixture, as in [fixtures] data = {{ {name} = ... }}")
    } else {
        suggest(name, tables.iter().copied().flatten().map(|key| key.name))
    }
}
