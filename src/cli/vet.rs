//! What can be found wrong with a lab, beyond its own text, without running anything.

use super::exit::{Failure, OrUsage};
use super::flags::Flags;
use crate::lab::Lab;
use crate::{report, run};

pub fn vet(lab: &Lab, flags: &Flags) -> Result<(), Failure> {
    let check_notes = |lab: &Lab| report::check_prose(&lab.whole_plan, &lab.files, flags.output.templates.as_deref());
    // The notes may name a case that `--set` has changed.
    check_notes(lab)
        .or_else(|error| lab.as_written().and_then(|written| check_notes(&written)).map_err(|_| error))
        .usage()?;
    vet_places(lab, flags)?;
    vet_claims(lab, flags)
}

/// Another host checks its own.
pub fn vet_places(lab: &Lab, flags: &Flags) -> Result<(), Failure> {
    if flags.hosts.any() { Ok(()) } else { run::check_places(lab, &[&flags.scratch, &flags.evidence]).usage() }
}

pub fn vet_claims(lab: &Lab, flags: &Flags) -> Result<(), Failure> {
    if flags.output.require_claims && lab.plan.claims.is_empty() {
        return Err(anyhow::anyhow!("--require-claims: {} has no [[claims]], so nothing could fail", lab.file)).usage();
    }
    Ok(())
}
