//! Locks, daemons and pid files.

use crate::command::{Ran, eventually};
use crate::scratch::Scratch;
use labrun::sys::pagecache::page_size;
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;

/// Stops the daemon, even if the test fails.
pub struct Daemon(PathBuf);

impl Daemon {
    pub fn of(scratch: &Scratch) -> Daemon {
        Daemon(scratch.path().join("pid"))
    }

    pub fn pid(&self) -> Option<i32> {
        fs::read_to_string(&self.0).ok()?.trim().parse().ok()
    }

    fn signal(&self, signal: Signal) {
        if let Some(pid) = self.pid().and_then(Pid::from_raw) {
            let _ = kill_process(pid, signal);
        }
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.signal(Signal::TERM);
    }
}

#[test]
fn a_daemon_has_locked_on_return_and_cleans_up_when_stopped() {
    for (flag, signal) in [("-l", Signal::TERM), ("-L", Signal::INT), ("-l", Signal::QUIT)] {
        let scratch = Scratch::on_disk();
        let daemon = Daemon::of(&scratch);
        scratch.cold("tree/a", 3);
        scratch.cold("tree/b", 4);
        assert!(scratch.ok(&format!("-d -w -P pid {flag} tree")).out.starts_with("LOCKED 7 pages ("));
        let ran = scratch.run("-e tree");
        assert_eq!(
            ran.fails_with(1, &format!("locked by process {} (labrun)", daemon.pid().unwrap())).pages("Stayed"),
            "7"
        );
        daemon.signal(signal);
        eventually(|| !daemon.0.exists());
        assert_eq!(scratch.ok("-e tree").pages("Evicted Pages"), "7");
    }
}

#[test]
fn a_daemon_that_is_not_waited_for_locks_all_the_same() {
    let scratch = Scratch::on_disk();
    let daemon = Daemon::of(&scratch);
    scratch.cold("file", 3);
    assert_eq!(scratch.ok("-dl -P pid file").out, "");
    eventually(|| daemon.pid().is_some());
    scratch.run("-e file").fails_with(1, "locked");
}

#[test]
fn a_lock_in_the_foreground_lasts_until_a_signal() {
    let scratch = Scratch::on_disk();
    scratch.cold("file", 9);
    let mut child = scratch.command(&format!("-l -p {} file", 2 * page_size())).stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let during = scratch.run("-e file");
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert!(child.wait().unwrap().success());
    assert!(line.starts_with("LOCKED 2 pages"), "{line}");
    during.fails_with(1, "locked");
}

#[test]
fn a_lock_over_the_limit_names_it_and_leaves_nothing() {
    let limit = getrlimit(Resource::Memlock);
    let lowered = limit.current.unwrap_or(u64::MAX).min(1 << 20);
    setrlimit(Resource::Memlock, Rlimit { current: Some(lowered), ..limit }).unwrap();
    let scratch = Scratch::on_disk();
    scratch.open_to_all();
    File::create(scratch.path().join("file")).unwrap().set_len(4 << 20).unwrap();
    for flags in ["-l", "-L", "-qdwl"] {
        let ran = Ran::of(&mut scratch.unprivileged(&format!("{flags} -P pid file")));
        let named = format!("(RLIMIT_MEMLOCK) is {}. Raise it with `ulimit -l 4096`", labrun::units::Bytes(lowered));
        assert_eq!(ran.fails_with(1, &named).out, "");
        assert!(!scratch.path().join("pid").exists());
    }
}

#[test]
fn a_lock_of_more_than_all_memory_is_refused() {
    let scratch = Scratch::on_tmpfs();
    File::create(scratch.path().join("sparse")).unwrap().set_len(1 << 46).unwrap();
    scratch.run("-l sparse").fails_with(1, "cannot lock 64.0 TiB: this machine has");
}

#[test]
fn a_pid_file_replaces_only_a_stale_one() {
    let scratch = Scratch::on_disk();
    let data = scratch.cached("data", 1);
    scratch.run("-dl -P data data").fails_with(1, "something other than a pid");
    assert_eq!(data.metadata().unwrap().len(), page_size());
    scratch.run("-dl -P . data").fails_with(1, "not a regular file");
    scratch.run("-dl -P no/pid data").fails_with(1, "cannot use no/pid");

    fs::write(scratch.path().join("pid"), "99999999\n").unwrap();
    let daemon = Daemon::of(&scratch);
    scratch.ok("-dwl -P pid data");
    scratch.run("-dwl -P pid data").fails_with(1, &format!("process {} still has it", daemon.pid().unwrap()));
}
