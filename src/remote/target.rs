//! A host, and the command that reaches it. All that the command need do is run `sh` there, with its pipes connected.

use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::path::Path;

#[derive(Clone, Debug)]
pub struct Target {
    /// As the user knows it. It goes into evidence only if they ask.
    pub name: String,
    pub command: Vec<OsString>,
    /// It waits in a scheduler's queue, for any length of time, and never asks the user anything.
    pub queues: bool,
    /// Why it cannot be reached, where that is known beforehand.
    pub down: Option<String>,
}

impl Target {
    pub(super) fn new(name: &str, command: impl IntoIterator<Item = impl Into<OsString>>) -> Target {
        Target { name: name.into(), command: command.into_iter().map(Into::into).collect(), queues: false, down: None }
    }

    /// Of the user's configuration, this turns off only what would keep a command from running, as scp does.
    pub fn ssh(host: &str, config: Option<&Path>) -> Result<Target> {
        ensure!(!host.trim().is_empty(), "--ssh needs a host, as in user@example.org");
        let plain = ["ssh", "-T", "-x", "-oRemoteCommand=none", "-oClearAllForwardings=yes"].map(OsString::from);
        let config = config.into_iter().flat_map(|file| ["-F".into(), file.into()]);
        Ok(Target::new(host, plain.into_iter().chain(config).chain(["--".into(), host.into()])))
    }

    pub fn via(command: &str) -> Result<Target> {
        let words = shell_words::split(command).with_context(|| format!("--via: cannot split `{command}`"))?;
        ensure!(!words.is_empty(), "--via needs a command, as in 'docker exec -i box'");
        Ok(Target::new(command.trim(), words))
    }
}
