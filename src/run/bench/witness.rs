//! Tells whether a sample's page faults can have been on its fixture.
//!
//! A program takes enough faults in starting to have mapped hundreds of megabytes, so their number alone proves nothing.

use crate::model::{Calls, Settings, Work};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use std::path::Path;

/// Each watch ends with its first event, so only one opening and one read pay for it.
pub struct Witness {
    /// `None` for a program whose standard input was opened for it.
    opening: Option<Inotify>,
    reading: Inotify,
}

impl Witness {
    /// `None` where it could not tell: for a tree, or for the later calls of a function,
    /// which may map a file that an earlier one opened.
    pub fn of(fixture: &Path, settings: &Settings) -> Option<Witness> {
        let starts_afresh = settings.command().is_some() || settings.function()?.calls == Calls::First;
        if !starts_afresh || !settings.work.is_some_and(Work::has_answer) || !fixture.is_file() {
            return None;
        }
        let watch = |event| {
            let inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok()?;
            inotify.add_watch(fixture, event | AddWatchFlags::IN_ONESHOT).ok().map(|_| inotify)
        };
        let has_stdin = settings.command().is_some_and(|command| command.stdin.is_some());
        let opening = if has_stdin { None } else { Some(watch(AddWatchFlags::IN_OPEN)?) };
        Some(Witness { opening, reading: watch(AddWatchFlags::IN_ACCESS)? })
    }

    /// The file was opened and never read by a call, which is how a mapping looks.
    pub fn suggests_a_mapping(self) -> bool {
        let has_seen = |watch: &Inotify| watch.read_events().is_ok();
        self.opening.as_ref().is_none_or(has_seen) && !has_seen(&self.reading)
    }
}
