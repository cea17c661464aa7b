//! A folder under `target/` to measure in, and the rows of the table.

use crate::plain_loop;
use anyhow::{Context, Result, ensure};
use labrun::units::significant;
use serde_json::Value;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};
use std::{env, fs};

pub struct Board(tempfile::TempDir);

/// Medians of a command's samples.
pub struct Cost {
    pub seconds: f64,
    pub mib: f64,
}

impl Board {
    pub fn new() -> Result<Board> {
        let board = Board(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?);
        let (project, bin) = (env!("CARGO_MANIFEST_DIR"), board.0.path().join("bin"));
        fs::create_dir(&bin)?;
        symlink(env!("CARGO_BIN_EXE_labrun"), bin.join("labrun"))?;
        symlink(env::current_exe()?, bin.join(plain_loop::NAME))?;
        board.shell(&shell_words::join(["cp", "-r", &format!("{project}/benches/labs"), "peers"]))?;
        board.shell(&shell_words::join(["cp", "-r", &format!("{project}/labs"), "labs"]))?;
        Ok(board)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.0.path().join(name), text)?)
    }

    /// Runs a script in the folder, with this build of labrun on its path, and returns what it printed.
    pub fn shell(&self, script: &str) -> Result<String> {
        let path = format!("{}:{}", self.0.path().join("bin").display(), env::var("PATH")?);
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(self.0.path()).env("PATH", path).stdin(Stdio::null());
        // Cargo's library path would slow the start of every program.
        let output = command.env_remove("LD_LIBRARY_PATH").output()?;
        let (stdout, stderr) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
        let reasons: String = stdout.lines().filter(|line| line.contains("\"reason\": \"")).collect();
        ensure!(output.status.success(), "`{script}` failed: {stderr}{reasons}");
        Ok(stdout)
    }

    pub fn json(&self, script: &str) -> Result<Value> {
        serde_json::from_str(&self.shell(script)?).with_context(|| format!("`{script}` printed no JSON"))
    }

    /// Times a command with `labrun time`, after one run that does not count.
    pub fn cost(&self, command: &str, rounds: u32) -> Result<Cost> {
        self.time(command, &format!("--rounds {rounds}"))
    }

    pub fn cost_once(&self, command: &str) -> Result<Cost> {
        self.time(command, "--rounds 1 --warmup 0")
    }

    fn time(&self, command: &str, flags: &str) -> Result<Cost> {
        let command = shell_words::quote(command.trim());
        let summary = self.json(&format!("labrun time {command} {flags} --json --evidence costs --scratch .costs"))?;
        let case = &summary["scenarios"][0]["cases"][0];
        Ok(Cost { seconds: number(&case["seconds"]["p50"])?, mib: number(&case["peak_rss_bytes"])? / 1048576.0 })
    }
}

pub fn number(value: &Value) -> Result<f64> {
    value.as_f64().context("a figure was not measured")
}

pub fn row(what: &str, target: &str, measured: &str, met: &str) {
    println!("| {what} | {target} | {measured} | {met} |");
}

pub fn yes_or_no(met: bool) -> &'static str {
    if met { "yes" } else { "**no**" }
}

pub fn at_most(what: &str, value: f64, limit: f64, unit: &str) {
    bounded(what, value, format!("≤ {limit}{unit}"), value <= limit, unit);
}

pub fn at_least(what: &str, value: f64, limit: f64, unit: &str) {
    bounded(what, value, format!("≥ {limit}{unit}"), value >= limit, unit);
}

fn bounded(what: &str, value: f64, target: String, met: bool, unit: &str) {
    row(what, &target, &format!("{}{unit}", significant(value)), yes_or_no(met));
}
