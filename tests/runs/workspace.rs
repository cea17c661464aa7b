//! A folder to run labrun in, and what a run left there.

use serde_json::Value;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

pub const LABRUN: &str = env!("CARGO_BIN_EXE_labrun");

pub struct Workspace(tempfile::TempDir);

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Workspace {
    pub fn new() -> Workspace {
        Workspace(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    /// In a place that any user can reach, with a copy of labrun.
    pub fn public() -> Workspace {
        let space = Workspace(tempfile::tempdir_in("/var/tmp").unwrap());
        fs::set_permissions(space.path(""), fs::Permissions::from_mode(0o777)).unwrap();
        assert!(Command::new("cp").arg(LABRUN).arg(space.path("labrun")).status().unwrap().success());
        space
    }

    pub fn with_lab(text: &str) -> Workspace {
        let space = Workspace::new();
        space.write("lab.toml", text);
        space
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Tests run side by side, so each takes a lock of its own.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("LABRUN_LOCK", self.0.path()).env("LABRUN", LABRUN);
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(LABRUN);
        command.args(args);
        command
    }

    pub fn labrun(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    pub fn shell(&self, script: &str) -> Ran {
        self.program("sh").args(["-ec", script]).output().unwrap().into()
    }

    /// In a mount namespace of its own.
    pub fn isolated(&self, script: &str) -> Ran {
        self.program("unshare")
            .args(["--mount", "--propagation", "private", "sh", "-ec", script])
            .output()
            .unwrap()
            .into()
    }

    /// Runs `lab.toml` for two rounds.
    pub fn run(&self) -> Ran {
        self.labrun(&["lab.toml", "--json", "--rounds", "2"])
    }

    pub fn runs(&self) -> Vec<PathBuf> {
        let labs = fs::read_dir(self.path("evidence")).into_iter().flatten();
        labs.flat_map(|lab| labrun::record::find_runs(&lab.unwrap().path())).collect()
    }

    pub fn only_run(&self) -> PathBuf {
        let runs = self.runs();
        assert_eq!(runs.len(), 1);
        runs[0].clone()
    }

    /// The processes that have this workspace's folder as theirs.
    pub fn processes(&self) -> usize {
        let own = self.0.path().canonicalize().unwrap();
        fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter(|entry| fs::read_link(entry.path().join("cwd")).is_ok_and(|cwd| cwd.starts_with(&own)))
            .count()
    }

    /// False where the checkout is on a file system, such as tmpfs, that has no cold state.
    pub fn can_be_cold(&self) -> bool {
        self.labrun(&["host", "--json"]).json()["supports"]["cold cache"]["supported"] == true
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Ran {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        let ended: Vec<_> = self.stdout.lines().filter(|line| line.contains("\"reason\": \"")).collect();
        assert_eq!(
            self.code,
            Some(code),
            "{}\n{}",
            self.stderr,
            if ended.is_empty() { self.stdout.clone() } else { ended.join("\n") }
        );
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Ran {
        assert!(self.stderr.contains(words), "no `{words}` in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}\n{}", self.stdout, self.stderr))
    }

    /// The cases of every scenario.
    #[track_caller]
    pub fn cases(&self) -> Vec<Value> {
        self.json()["scenarios"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|scenario| scenario["cases"].as_array().unwrap().clone())
            .collect()
    }

    #[track_caller]
    pub fn case(&self, id: &str) -> Value {
        self.cases().into_iter().find(|case| case["id"] == id).unwrap_or_else(|| panic!("no case {id}"))
    }

    #[track_caller]
    pub fn ok(&self, id: &str) -> Value {
        let case = self.case(id);
        assert_eq!(case["status"], "ok", "{id}: {}", case["reason"]);
        case
    }

    /// Asserts that a case ended with this status and reason, and has no timing.
    #[track_caller]
    pub fn ended(&self, id: &str, status: &str, reason: &str) {
        let case = self.case(id);
        assert!(
            case["status"] == status && case["reason"].as_str().is_some_and(|text| text.contains(reason)),
            "{id}: {} {}",
            case["status"],
            case["reason"]
        );
        assert!(case["seconds"].is_null() && case["speedup"].is_null());
    }
}

pub fn samples(run: &Path) -> Vec<Value> {
    fs::read_to_string(run.join("samples.jsonl"))
        .unwrap()
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect()
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}
