//! The order of a sample's steps, and who is to blame when one goes wrong.

use crate::fault::{Fault, Result};
use crate::interrupt;
use crate::model::{Check, Measured};

/// The steps of one sample, in order. Tests put faults in their place.
pub trait Steps {
    /// Looks at the fixture and the arm's code before the arm runs, so that it is blamed only for its own changes.
    fn inspect_before(&mut self) -> Result<()>;
    /// Runs the arm in its cache state.
    fn perform(&mut self) -> Result<Measured>;
    /// Proves its work.
    fn check(&mut self, measured: &mut Measured) -> Result<Check>;
    /// Proves that the cache state held.
    fn prove_state(&mut self, measured: &Measured, check: Check) -> Result<()>;
    /// Whether an arm that ended so had run out of disk. Its output is still there.
    fn ran_out_of_disk(&self, fault: &Fault) -> bool;
    /// Removes what the sample wrote.
    fn tidy(&mut self) -> Result<()>;
    fn inspect_after(&mut self) -> Result<()>;
}

pub struct Counted {
    pub measured: Measured,
    pub check: Check,
}

pub fn live(steps: &mut impl Steps) -> Result<Counted> {
    steps.inspect_before()?;
    let outcome = measure(steps).map_err(|fault| match fault {
        Fault::Failed { .. } | Fault::Wrong(_) if steps.ran_out_of_disk(&fault) => {
            Fault::Own(format!("No space left on the disk for an arm's output: {fault}"))
        }
        fault => fault,
    });
    let tidied = steps.tidy();
    interrupt::check()?;
    if let Err(fault @ (Fault::Own(_) | Fault::Interrupted)) = outcome {
        return Err(fault);
    }
    tidied.map_err(Fault::into_own)?;
    // A fixture or a script that changed under the arm explains whatever else went wrong.
    steps.inspect_after()?;
    outcome
}

/// Wrong work ends the case, so it is looked for before a state that did not hold, which only repeats the sample.
fn measure(steps: &mut impl Steps) -> Result<Counted> {
    let mut measured = steps.perform()?;
    let check = steps.check(&mut measured).map_err(|fault| match fault {
        Fault::Own(cause) => Fault::Own(format!("cannot check a sample's work: {cause}")),
        fault => fault,
    })?;
    steps.prove_state(&measured, check)?;
    Ok(Counted { measured, check })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io;

    /// Fails at the steps that it is told to, and notes which were taken.
    #[derive(Default)]
    struct Scripted {
        faults: Vec<(&'static str, Fault)>,
        disk_is_full: bool,
        taken: Vec<&'static str>,
    }

    impl Scripted {
        fn step(&mut self, name: &'static str) -> Result<()> {
            self.taken.push(name);
            self.faults.iter().find(|(at, _)| *at == name).map_or(Ok(()), |(_, fault)| Err(fault.clone()))
        }
    }

    impl Steps for Scripted {
        fn inspect_before(&mut self) -> Result<()> {
            self.step("before")
        }
        fn perform(&mut self) -> Result<Measured> {
            self.step("perform").map(|()| Measured::default())
        }
        fn check(&mut self, _: &mut Measured) -> Result<Check> {
            self.step("check").map(|()| Check::Reference)
        }
        fn prove_state(&mut self, _: &Measured, _: Check) -> Result<()> {
            self.step("state")
        }
        fn ran_out_of_disk(&self, _: &Fault) -> bool {
            self.disk_is_full
        }
        fn tidy(&mut self) -> Result<()> {
            self.step("tidy")
        }
        fn inspect_after(&mut self) -> Result<()> {
            self.step("after")
        }
    }

    fn ending(faults: &[(&'static str, &Fault)], disk_is_full: bool) -> Option<Fault> {
        let faults = faults.iter().map(|(at, fault)| (*at, (*fault).clone())).collect();
        live(&mut Scripted { faults, disk_is_full, ..Scripted::default() }).err()
    }

    #[test]
    fn any_fault_at_any_step_leaves_no_measurement_and_no_output() {
        let text = || "cause".to_owned();
        let faults = [
            Fault::Discarded(text()),
            Fault::Unsupported(text()),
            Fault::failed(text()),
            Fault::Wrong(text()),
            Fault::Own(text()),
            Fault::Interrupted,
        ];
        assert_eq!(ending(&[], false), None);
        for at in ["perform", "check", "state", "after"] {
            for fault in &faults {
                let mut steps = Scripted { faults: vec![(at, fault.clone())], ..Scripted::default() };
                let ended = live(&mut steps).err().unwrap();
                assert_eq!(std::mem::discriminant(&ended), std::mem::discriminant(fault), "{at}");
                assert!(ended.to_string().ends_with(&fault.to_string()), "{at}: {ended}");
                assert!(steps.taken.contains(&"tidy"), "{at}");
            }
        }
    }

    #[test]
    fn the_machines_trouble_stops_the_run_and_blames_no_arm() {
        let stops = |fault| matches!(fault, Some(Fault::Own(_)));
        for code in [libc::EIO, libc::EMFILE, libc::ENOSPC] {
            let trouble = Fault::from(io::Error::from_raw_os_error(code));
            assert!(stops(ending(&[("check", &trouble), ("after", &Fault::failed("changed"))], false)));
        }
        assert!(stops(ending(&[("perform", &Fault::failed("status 1"))], true)));
        assert!(stops(ending(&[("check", &Fault::Wrong("too short".into()))], true)));
        assert!(stops(ending(&[("tidy", &Fault::failed("busy"))], false)));
    }

    #[test]
    fn a_wrong_answer_outweighs_a_spoiled_cache_and_a_changed_fixture_outweighs_both() {
        let (wrong, spoiled) = (Fault::Wrong("3".into()), Fault::Discarded("not cold".into()));
        let changed = Fault::Discarded("changed".into());
        assert_eq!(ending(&[("check", &wrong), ("state", &spoiled)], false), Some(wrong.clone()));
        assert_eq!(ending(&[("check", &wrong), ("after", &changed)], false), Some(changed));
    }
}
