//! Runs `labrun cache` and reads what it says.

use crate::scratch::Scratch;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub const LABRUN: &str = env!("CARGO_BIN_EXE_labrun");
pub const NOBODY: u32 = 65534;

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        command.output().unwrap().into()
    }

    /// What follows a label of the summary.
    pub fn line(&self, label: &str) -> &str {
        let value = self.out.lines().find_map(|line| line.trim_start().strip_prefix(label)?.strip_prefix(": "));
        value.unwrap_or_else(|| panic!("no `{label}` in {self:?}"))
    }

    /// The page count that starts a line of the summary.
    pub fn pages(&self, label: &str) -> &str {
        self.line(label).split(' ').next().unwrap()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }

    #[track_caller]
    pub fn fails_with(&self, code: i32, words: &str) -> &Ran {
        assert!(self.code == code && self.err.contains(words), "{self:?}");
        self
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Ran {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ran { code: output.status.code().unwrap_or(-1), out: text(&output.stdout), err: text(&output.stderr) }
    }
}

impl Scratch {
    /// The command, with arguments split as by a shell, to be run in this directory.
    pub fn command(&self, arguments: &str) -> Command {
        self.program(LABRUN, &format!("cache {arguments}"))
    }

    pub fn program(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(shell_words::split(arguments).unwrap()).current_dir(self.path());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Ran {
        let ran = self.run(arguments);
        assert_eq!(ran.code, 0, "{ran:?}");
        ran
    }

    /// The command as a user other than root.
    pub fn unprivileged(&self, arguments: &str) -> Command {
        // That user may have no way into the checkout.
        static BINARY: LazyLock<File> = LazyLock::new(|| File::open(LABRUN).unwrap());
        let mut command = self.program(&format!("/proc/self/fd/{}", BINARY.as_raw_fd()), &format!("cache {arguments}"));
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

#[track_caller]
pub fn eventually(holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(30), "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}
