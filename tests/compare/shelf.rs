//! An evidence folder to put scripted runs in, and to compare them from.

use crate::scripted::{self, Script, script};
use labrun::lab::{Lab, Machine, Overrides};
use labrun::model::{Case, Host, Scenario};
use labrun::record::Record;
use serde_json::Value;
use std::path::{Path, PathBuf};

/// Two arms, and the claim that `b` is twice as fast.
pub const DUEL: &str = "[fixtures]\ndata = { size = '64MiB' }\n[arms]\na = { method = 'read' }\nb = { method = 'mmap' }\n\
                        [[claims]]\ntext = 'b is twice as fast'\nfaster = 'b'\nthan = 'a'\nby = 2\n";

/// [`DUEL`] with these milliseconds.
pub fn duel(a: f64, b: f64) -> Record {
    script(DUEL).timed(|_, case| if case.arm == "a" { a } else { b })
}

pub fn on(label: &str, mut record: Record) -> Record {
    record.header.host.label = label.into();
    record
}

pub fn with_set(lab: &str, set: &[&str], milliseconds: impl Fn(&Scenario, &Case) -> f64) -> Record {
    let overrides = Overrides { set: set.iter().map(|set| set.to_string()).collect(), only: Vec::new() };
    Script { overrides, ..script(lab) }.timed(milliseconds)
}

/// The lab as `host` resolves it.
pub fn resolved_on(host: Host, lab: &str, milliseconds: impl Fn(&Scenario, &Case) -> f64) -> Record {
    let parsed = Lab::parse(Path::new("scan.toml"), lab, &Overrides::default(), Machine::from(&host)).unwrap();
    let mut record = script(lab).record_of(parsed, milliseconds);
    record.header.host = host;
    record
}

pub struct Shelf {
    dir: tempfile::TempDir,
    pub runs: Vec<PathBuf>,
}

pub struct Ran {
    pub stdout: String,
    pub stderr: String,
}

impl Shelf {
    /// The runs start a minute apart, in this order.
    pub fn of(records: impl IntoIterator<Item = Record>) -> Shelf {
        let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let store = |(mut record, minutes): (Record, i64)| {
            record.header.started += jiff::SignedDuration::from_mins(minutes);
            scripted::store(&record, &dir.path().join("evidence")).path().to_owned()
        };
        Shelf { runs: records.into_iter().zip(0..).map(store).collect(), dir }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn run(&self, index: usize) -> &str {
        self.runs[index].to_str().unwrap()
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn labrun(&self, args: &[&str], code: i32) -> Ran {
        let mut command = scripted::labrun();
        let output =
            command.current_dir(self.dir.path()).env("LABRUN_LOCK", self.dir.path()).args(args).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{stderr}{stdout}");
        Ran { stdout, stderr }
    }

    /// What comparing the lab's whole folder prints.
    #[track_caller]
    pub fn compare(&self, flags: &[&str]) -> String {
        self.labrun(&[&["compare", "evidence/scan"], flags].concat(), 0).stdout
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.compare(&["--json"])).unwrap()
    }
}

/// One field of each item of a list.
pub fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

/// The text with each run of spaces as one, so that a test need not know how wide a column is.
pub fn squeezed(text: &str) -> String {
    Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "))).join("\n")
}
