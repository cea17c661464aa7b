//! How a command ends.

use super::print;
use crate::interrupt::Interrupted;
use std::process::ExitCode;

/// Ordered so that the greatest is the one to report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done,
    /// `--require-claims`, and a claim that does not hold.
    ClaimUnmet,
    /// An arm failed or answered wrongly, or nothing could be measured.
    Failed,
    /// Bad usage or a bad lab.
    Usage,
    Interrupted,
}

/// An error that ends a command. `?` makes it [`Exit::Failed`], and `.usage()?` makes it [`Exit::Usage`].
pub struct Failure {
    pub exit: Exit,
    pub error: anyhow::Error,
}

pub type Outcome = Result<Exit, Failure>;

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error = error.into();
        Failure { exit: if error.is::<Interrupted>() { Exit::Interrupted } else { Exit::Failed }, error }
    }
}

pub trait OrUsage<T> {
    fn usage(self) -> Result<T, Failure>;
}

impl<T, E: Into<anyhow::Error>> OrUsage<T> for Result<T, E> {
    fn usage(self) -> Result<T, Failure> {
        self.map_err(|error| Failure { exit: Exit::Usage, error: error.into() })
    }
}

/// Prints the error, if there is one.
pub fn settle(outcome: Outcome) -> Exit {
    outcome.unwrap_or_else(|failure| {
        match failure.exit {
            Exit::Interrupted => print::note("interrupted"),
            _ => print::error(format_args!("{:#}", failure.error)),
        }
        failure.exit
    })
}

pub fn finish(outcome: Outcome) -> ExitCode {
    ExitCode::from(match settle(outcome) {
        Exit::Done => 0,
        Exit::Failed => 1,
        Exit::Usage => 2,
        Exit::ClaimUnmet => 3,
        Exit::Interrupted => 130,
    })
}
