//! What an ordinary user is told, and what is left when the kernel has no `cachestat` to offer.

use crate::command::{LABRUN, NOBODY, Ran};
use crate::fixtures::map;
use crate::locks::Daemon;
use crate::scratch::Scratch;
use labrun::cache::{Eviction, Residency, evict, residency};
use serde_json::Value;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::PathBuf;

/// Makes `cachestat` fail with the error number given, then runs the rest of its arguments as the user given.
const WITHOUT_CACHESTAT: &str = r#"
import ctypes, os, struct, sys
errno, user, program = int(sys.argv[1]), int(sys.argv[2]), os.open(sys.argv[3], os.O_RDONLY)
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 451), (0x06, 0, 0, 0x50000 | errno), (0x06, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
assert ctypes.CDLL(None).prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.setuid(user)
os.execve(program, sys.argv[3:], os.environ)
"#;

fn readable(path: PathBuf) -> PathBuf {
    fs::set_permissions(&path, Permissions::from_mode(0o644)).unwrap();
    path
}

#[test]
fn an_unreadable_file_is_reported_and_the_rest_go_on() {
    let scratch = Scratch::on_disk();
    scratch.open_to_all();
    readable(scratch.cold("open", 2));
    fs::set_permissions(scratch.cold("shut", 1), Permissions::from_mode(0o000)).unwrap();
    let ran = Ran::of(&mut scratch.unprivileged("-t ."));
    assert_eq!(ran.fails_with(1, "./shut: Permission denied").pages("Touched Pages"), "2");
    assert_eq!(scratch.ok("open").pages("Resident Pages"), "2/2");
    Ran::of(&mut scratch.unprivileged("-q .")).fails_with(1, "./shut: Permission denied");

    let daemon = Daemon::of(&scratch);
    let ran = Ran::of(&mut scratch.unprivileged("-dwl -P pid ."));
    ran.fails_with(1, &format!("process {} holds the rest", daemon.pid().unwrap()));
}

#[test]
#[ignore = "needs root"]
fn another_users_file_is_unknown_and_never_100_percent() {
    let scratch = Scratch::on_disk();
    readable(scratch.cold("theirs", 8));
    chown(scratch.cold("mine", 2), Some(NOBODY), None).unwrap();
    let run = |arguments: &str| Ran::of(&mut scratch.unprivileged(arguments));

    let ran = run("-v theirs");
    assert!(ran.out.starts_with("theirs\n[?] unknown/8\n") && !ran.out.contains('%'), "{ran:?}");
    assert_eq!((ran.code, ran.pages("Resident Pages")), (0, "unknown/8"));
    assert_eq!(run("--json theirs").json()["resident_pages"], Value::Null);
    let ran = run(".");
    assert_eq!([ran.pages("Resident Pages"), ran.pages("Unknown")], ["0/2", "8"]);

    assert_eq!(run("-t theirs").pages("Unknown"), "8");
    assert_eq!(scratch.ok("theirs").pages("Resident Pages"), "8/8");
    assert_eq!(run("-e theirs").line("Evicted Pages"), "unknown");
    assert_eq!(scratch.ok("theirs").pages("Resident Pages"), "0/8");
}

#[test]
#[ignore = "needs root"]
fn eviction_on_tmpfs_fails_even_where_residency_is_hidden() {
    let scratch = Scratch::on_tmpfs();
    readable(scratch.dirty("theirs", 1));
    Ran::of(&mut scratch.unprivileged("-e theirs")).fails_with(1, "theirs: tmpfs keeps");
}

#[test]
#[ignore = "needs root"]
fn a_hidden_fixture_is_unknown_but_is_still_synced_and_evicted() {
    let scratch = Scratch::on_disk();
    let files = [readable(scratch.dirty("theirs", 500))];
    let as_nobody = || {
        rustix::thread::set_thread_uid(rustix::process::Uid::from_raw(NOBODY)).unwrap();
        assert_eq!(residency(&files).unwrap(), Residency::Unknown);
        assert_eq!(map(&files, 4).unwrap(), None);
        assert_eq!(evict(&files).unwrap(), Eviction { left: Residency::Unknown, cause: None });
    };
    std::thread::scope(|scope| scope.spawn(as_nobody).join().unwrap());
    assert_eq!(residency(&files).unwrap().fraction(), Some(0.0));
}

#[test]
#[ignore = "needs root and python3"]
fn a_refused_cachestat_falls_back_to_the_same_answers() {
    for errno in [libc::ENOSYS, libc::EPERM] {
        let scratch = Scratch::on_disk();
        readable(scratch.cold("cold", 5));
        scratch.dirty("dirty", 3);
        let run = |user: u32, arguments: &str| {
            let mut python = scratch.program("python3", "-c");
            python.args([WITHOUT_CACHESTAT, &errno.to_string(), &user.to_string(), LABRUN, "cache", "--json"]);
            Ran::of(python.args(arguments.split(' '))).json()
        };
        let status = run(0, ".");
        assert_eq!([&status["resident_pages"], &status["total_pages"]], [3, 8]);
        assert_eq!(status["dirty_pages"], Value::Null);
        assert_eq!(run(NOBODY, "cold")["resident_pages"], Value::Null);
        assert_eq!(run(0, "-e .")["evicted_pages"], 3);
    }
}
