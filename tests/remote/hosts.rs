//! Labs for these tests, servers to run them on, and what to look for afterwards.

use crate::workspace::{Ran, Workspace, samples, wait_until};
use serde_json::Value;
use std::fs;
use std::path::Path;

pub const LAB: &str =
    "rounds = 2\n[fixtures]\ndata = { size = '64KiB' }\n[arms]\nread = {}\nmmap = { method = 'mmap' }\n";

/// Runs until it is stopped, on a host whose environment has `SLOW` or whose folder is `one/home`. Elsewhere it is quick.
pub const ENDLESS: &str = r#"
rounds = 30
[fixtures]
data = { size = '64KiB' }
[arms.wait]
shell = true
command = 'echo >> count; case "$SLOW$HOME" in 1*|*/one/home) sleep 0.1; [ $(wc -l < count) -lt 25 ] || sleep 600;; esac'
"#;

/// For scripts: `await CONDITION` waits for it, and `came_home LABEL` is true once that host has a timed sample here.
const FUNCTIONS: &str = r#"
await() { for _ in $(seq 1200); do eval "$1" && return; sleep 0.05; done; echo "it never happened: $1" >&2; exit 98; }
came_home() { grep -qs '"timed"' evidence/lab/*-"$1"/samples.jsonl; }
"#;

/// Runs `script` beside a real `sshd` or `slurm`, whose files are in the folder `servers`.
pub fn beside(space: &Workspace, service: &str, script: &str) -> Ran {
    let mut command = space.program(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/remote/cluster.sh"));
    command.arg(service).arg(space.path("servers")).arg(format!("{FUNCTIONS}{script}"));
    command.output().unwrap().into()
}

pub fn json(file: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

pub fn hashes(run: &Path) -> Vec<Value> {
    let fixtures = json(run.join("run.json"))["fixtures"].as_array().unwrap().clone();
    assert!(!fixtures.is_empty());
    fixtures.iter().map(|fixture| fixture["blake3"].clone()).collect()
}

#[track_caller]
pub fn run_of(space: &Workspace, label: &str) -> std::path::PathBuf {
    let found = space.runs().into_iter().find(|run| json(run.join("run.json"))["host"]["label"] == label);
    found.unwrap_or_else(|| panic!("no run of {label} among {:?}", space.runs()))
}

pub fn is_complete(run: &Path) -> bool {
    json(run.join("summary.json"))["complete"].as_bool().unwrap()
}

/// It has a report, whole samples, and no claim to be finished.
#[track_caller]
pub fn assert_partial(run: &Path) {
    assert!(!is_complete(run) && run.join("report.md").exists());
    assert!(samples(run).iter().any(|sample| sample["kind"] == "timed" && sample["status"] == "ok"));
    assert_eq!(json(run.join("summary.json"))["damage"], Value::Array(Vec::new()));
}

/// Every process ends, and no file is left in `folders`.
#[track_caller]
pub fn assert_nothing_stays(space: &Workspace, folders: &[&str]) {
    wait_until(|| space.processes() == 0);
    for folder in folders {
        let left: Vec<_> = fs::read_dir(space.path(folder)).unwrap().flatten().map(|entry| entry.path()).collect();
        assert!(left.is_empty(), "{left:?}");
    }
}
