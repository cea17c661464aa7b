//! What a run takes from the user's environment, and which of the user's files it keeps.

use super::Observer;
use crate::lab::Lab;
use crate::record::{Inherited, Scrubber};
use anyhow::{Result, ensure};

const MOST_NAMED: usize = 5;

/// A variable that is not set would reach the command as the text `{$NAME}`.
pub fn ensure_variables(lab: &Lab) -> Result<()> {
    for name in lab.variables() {
        ensure!(std::env::var(&name).is_ok(), "the lab uses {{${name}}}, and {name} is not set: export it first");
    }
    Ok(())
}

/// It also hides each variable that the lab passes on, whatever that is called.
pub fn scrubber(lab: &Lab) -> Scrubber {
    let mut scrubber = Scrubber::for_this_user();
    for name in lab.variables() {
        scrubber.inherited.add(&name, &std::env::var(&name).unwrap_or_default());
    }
    scrubber
}

/// Evidence gets committed and published, so its author hears what goes into it beside the lab and its prose.
pub fn list_kept_files(lab: &Lab, observer: &mut dyn Observer) {
    let is_expected = |name: &&String| **name == lab.file || lab.plan.words.prose().any(|prose| prose == *name);
    if !lab.files.keys().all(|name| is_expected(&name)) {
        let names: Vec<&str> = lab.files.keys().map(String::as_str).collect();
        observer.notice(&format!("kept with the evidence: {}", names.join(", ")));
    }
    let left = Vec::from_iter(lab.named_but_not_kept());
    if !left.is_empty() {
        let names = left.join(", ");
        observer
            .notice(&format!("named but not run, and so not kept: {names}. If a rerun needs it, add it to `include`"));
    }
    for finding in Inherited::from_environment().search(&lab.files).iter().take(MOST_NAMED) {
        observer.notice(&format!(
            "{} has what looks like a secret ({}), and goes into the evidence. Write {{$NAME}} to pass a variable unrecorded",
            finding.place, finding.what
        ));
    }
}
