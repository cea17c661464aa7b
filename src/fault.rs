//! How a sample ends when it does not end as measured: one type, from the worker to the record.
//!
//! The code of a sample returns this module's [`Result`]. An error of the system becomes [`Fault::Failed`], unless
//! it is one that no arm is to blame for.

use crate::interrupt::Interrupted;
use serde::{Deserialize, Serialize};
use std::fmt::Display;
use std::io;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    /// Something outside the arm spoiled this sample, which is taken again.
    #[error("{0}")]
    Discarded(String),
    /// This host cannot do what the case asks.
    #[error("{0}")]
    Unsupported(String),
    /// The arm did not finish. `stderr` is the end of what its program printed there.
    #[error("{reason}")]
    Failed { reason: String, stderr: Option<String> },
    /// The arm finished, and its answer or its output is not the right one.
    #[error("{0}")]
    Wrong(String),
    /// The fault of labrun or of the machine, such as a full disk. The run stops, and can be resumed.
    #[error("{0}")]
    Own(String),
    #[error("interrupted")]
    Interrupted,
}

impl Fault {
    pub fn failed(reason: impl Display) -> Fault {
        Fault::Failed { reason: format!("{reason:#}"), stderr: None }
    }

    pub fn own(cause: impl Display) -> Fault {
        Fault::Own(format!("{cause:#}"))
    }

    /// The same kind of fault, with its text rewritten.
    pub fn reword(mut self, rewrite: impl FnOnce(&str) -> String) -> Fault {
        match &mut self {
            Fault::Discarded(text)
            | Fault::Unsupported(text)
            | Fault::Failed { reason: text, .. }
            | Fault::Wrong(text)
            | Fault::Own(text) => *text = rewrite(text),
            Fault::Interrupted => {}
        }
        self
    }

    /// As the error that ends a run.
    pub fn into_error(self) -> anyhow::Error {
        match self.into_own() {
            Fault::Interrupted => Interrupted.into(),
            other => anyhow::Error::msg(other.to_string()),
        }
    }

    /// For labrun's own work, where a failure is no arm's.
    pub fn into_own(self) -> Fault {
        match self {
            Fault::Failed { reason, stderr: None } => Fault::Own(reason),
            Fault::Failed { reason, stderr: Some(stderr) } => Fault::Own(format!("{reason}\n{stderr}")),
            other => other,
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Fault {
        let is_full = matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
        if is_full || matches!(error.raw_os_error(), Some(libc::EIO | libc::EMFILE | libc::ENFILE)) {
            Fault::own(error)
        } else {
            Fault::failed(error)
        }
    }
}

impl From<nix::errno::Errno> for Fault {
    fn from(error: nix::errno::Errno) -> Fault {
        io::Error::from(error).into()
    }
}

impl From<rustix::io::Errno> for Fault {
    fn from(error: rustix::io::Errno) -> Fault {
        io::Error::from(error).into()
    }
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Fault {
        Fault::failed(error)
    }
}

impl From<Interrupted> for Fault {
    fn from(_: Interrupted) -> Fault {
        Fault::Interrupted
    }
}

/// Says what was being done. A fault keeps its kind, and a missing value is a failure.
pub trait Context<T>: Sized {
    fn with_context<D: Display>(self, doing: impl FnOnce() -> D) -> Result<T>;

    fn context(self, doing: impl Display) -> Result<T> {
        self.with_context(|| doing)
    }
}

impl<T, E: Into<Fault>> Context<T> for Result<T, E> {
    fn with_context<D: Display>(self, doing: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| error.into().reword(|cause| format!("{}: {cause}", doing())))
    }
}

impl<T> Context<T> for Option<T> {
    fn with_context<D: Display>(self, reason: impl FnOnce() -> D) -> Result<T> {
        self.ok_or_else(|| Fault::failed(reason()))
    }
}

/// Returns [`Fault::Failed`] with a formatted reason, or the fault that it is given.
macro_rules! bail {
    ($reason:literal $($arguments:tt)*) => {
        return Err($crate::fault::Fault::failed(format_args!($reason $($arguments)*)))
    };
    ($fault:expr $(,)?) => {
        return Err($crate::fault::Fault::from($fault))
    };
}

/// As [`bail`], unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($fault:tt)+) => {
        if $condition {
        } else {
            $crate::fault::bail!($($fault)+);
        }
    };
}

pub(crate) use {bail, ensure};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_machines_trouble_is_no_arms_failure_whatever_is_said_around_it() {
        let fault = |code| Err::<(), _>(io::Error::from_raw_os_error(code)).context("cannot read").unwrap_err();
        for code in [libc::EIO, libc::EMFILE, libc::ENFILE, libc::ENOSPC, libc::EDQUOT] {
            std::assert_matches!(fault(code), Fault::Own(text) if text.starts_with("cannot read: "), "{code}");
        }
        std::assert_matches!(fault(libc::ENOENT), Fault::Failed { .. });
    }
}
