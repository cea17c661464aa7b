//! The shell commands that follow a sample of the user's code: `verify` and `after`.

use super::attempt::Attempt;
use crate::fault::{Context, Fault, Result};
use crate::model::{CacheState, Check};

impl Attempt<'_, '_> {
    /// The better of `check` and what `verify` proves.
    pub(super) fn verify(&mut self, check: Check) -> Result<Check> {
        let Some(script) = self.settings.own_code().and_then(|own| own.verify.as_ref()) else { return Ok(check) };
        match self.run_step(script) {
            Ok(()) => Ok(check.min(Check::Verified)),
            Err(Fault::Failed { reason, stderr }) => {
                self.stderr = stderr;
                Err(Fault::Wrong(format!("`verify` did not pass: {reason}")))
            }
            Err(fault) => Err(fault),
        }
    }

    /// Runs once for each time that the arm was set up.
    pub(super) fn run_after(&mut self) -> Result<()> {
        match self.settings.own_code().and_then(|own| own.after.as_ref()) {
            Some(script) if std::mem::take(&mut self.is_set_up) => self.run_step(script).context("`after` failed"),
            _ => Ok(()),
        }
    }

    fn run_step(&mut self, script: &str) -> Result<()> {
        // It may read the fixture.
        if self.settings.cache == Some(CacheState::Steady) {
            self.forget_cache();
        }
        self.bench.programs.step(script, self.settings, &self.files(), self.timeout()).map(drop)
    }
}
