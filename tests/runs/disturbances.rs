//! What happens around a run, and is no arm's doing, spoils no figure and blames no arm.

use crate::workspace::{Ran, Workspace, samples, wait_until};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// The step waits in its third sample until the file `go` exists.
const GATE: &str =
    "echo >> count; test $(wc -l < count) = 3 || exit 0; touch waiting; until test -e go; do sleep 0.01; done";

fn start(mut command: Command) -> (Child, Pid) {
    let child = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let pid = Pid::from_raw(child.id() as i32);
    (child, pid)
}

fn state_of(pid: Pid) -> char {
    procfs::process::Process::new(pid.as_raw()).unwrap().stat().unwrap().state
}

#[test]
fn ctrl_z_and_fg_any_number_of_times_never_hang() {
    let space = Workspace::with_lab("rounds = 100\n[arms]\ntrue = { command = 'true' }");
    let (child, pid) = start(space.command(&["lab.toml", "--json"]));
    wait_until(|| space.runs().first().is_some_and(|run| !samples(run).is_empty()));
    for pause in 0..150 {
        killpg(pid, Signal::SIGTSTP).unwrap();
        // A shell says `fg` only to a job that it has seen stop.
        wait_until(|| matches!(state_of(pid), 'T' | 'Z'));
        killpg(pid, Signal::SIGCONT).unwrap();
        std::thread::sleep(Duration::from_micros(pause * 17 % 1500));
    }
    assert_eq!(Ran::from(child.wait_with_output().unwrap()).exits(0).ok("true")["samples"], 100);
}

#[test]
fn a_sample_that_spans_a_suspension_does_not_count() {
    let space = Workspace::with_lab(&format!("rounds = 3\n[arms]\ngated = {{ command = '{GATE}', shell = true }}"));
    let (child, pid) = start(space.command(&["lab.toml", "--json"]));
    wait_until(|| space.path("waiting").exists());
    killpg(pid, Signal::SIGTSTP).unwrap();
    wait_until(|| state_of(pid) == 'T');
    killpg(pid, Signal::SIGCONT).unwrap();
    space.write("go", "");
    assert_eq!(Ran::from(child.wait_with_output().unwrap()).exits(0).ok("gated")["samples"], 3);
    let taken = std::fs::read_to_string(space.path("count")).unwrap().lines().count();
    assert_eq!(taken, samples(&space.only_run()).len() + 1);
}

#[test]
fn under_nohup_a_hang_up_changes_nothing() {
    let space = Workspace::with_lab(&format!("rounds = 3\n[arms]\ngated = {{ command = '{GATE}', shell = true }}"));
    let mut command = space.program("sh");
    command.args(["-c", "trap '' HUP; exec $LABRUN lab.toml --json"]);
    let (child, pid) = start(command);
    wait_until(|| space.path("waiting").exists());
    kill(pid, Signal::SIGHUP).unwrap();
    space.write("go", "");
    assert_eq!(Ran::from(child.wait_with_output().unwrap()).exits(0).ok("gated")["samples"], 3);
}

#[test]
fn a_script_or_a_program_that_is_saved_during_the_run_fails_its_own_case() {
    let space = Workspace::with_lab(&format!(
        "rounds = 4\nnotes = 'notes.md'\n[arms]\ngate = {{ command = '{GATE}', shell = true }}\nedited = {{ command = 'sh edited.sh' }}\n\
         same = {{ command = 'sh same.sh' }}\nrebuilt = {{ command = './tool' }}"
    ));
    space.shell("echo 'sleep 0.01' | tee edited.sh same.sh notes.md; cp /bin/true tool").exits(0);
    let (child, _) = start(space.command(&["lab.toml", "--json"]));
    wait_until(|| space.path("waiting").exists());
    space
        .shell("echo true | tee edited.sh notes.md; echo >> lab.toml; touch same.sh; cp /bin/echo tool; touch go")
        .exits(0);
    let ran = Ran::from(child.wait_with_output().unwrap()).exits(1);
    ran.ended("edited", "failed", "edited.sh was changed during the run");
    ran.ended("rebuilt", "failed", "tool was changed during the run");
    assert!(ran.ok("same")["samples"] == 4 && ran.ok("gate")["samples"] == 4);
}

#[test]
fn the_round_in_which_an_arm_failed_is_named() {
    let space = Workspace::with_lab(
        "warmup = 0\nrounds = 9\n[arms]\nlate = { command = 'echo >> count; test $(wc -l < count) -lt 7', shell = true }",
    );
    space.labrun(&["lab.toml", "--json"]).exits(1).ended("late", "failed", "in round 7, it exited with status 1");
}

#[test]
#[ignore = "needs root and mkfs.ext4"]
fn a_full_disk_under_a_command_stops_the_run_and_it_resumes() {
    let fill = "echo >> count; test $(wc -l < count) != 3 || cat /dev/zero > disk/full || true";
    for copy in ["cp {file} {out}", "cp {file} {out} || true", "cp {file} {out} || { rm {out}; false; }"] {
        let space = Workspace::with_lab(&format!(
            "rounds = 4\nwork = 'copy'\n[fixtures]\ndata = {{ size = '2MiB' }}\n[arms]\ncp = {{ command = '{copy}', shell = true, prepare = '{fill}' }}"
        ));
        let script = "truncate -s 16M image; mkfs.ext4 -q image; mkdir disk; mount -o loop image disk
            $LABRUN lab.toml --scratch disk/s > /dev/null && exit 9
            rm disk/full; $LABRUN resume evidence/lab --json";
        let ran = space.isolated(script).exits(0).says("No space left").says("labrun resume");
        assert_eq!(ran.ok("cp")["samples"], 4);
    }
}

#[test]
#[ignore = "needs strace"]
fn an_error_of_the_machine_in_labruns_own_check_stops_the_run_and_it_resumes() {
    for error in ["EIO", "EMFILE"] {
        let space = Workspace::with_lab(
            "rounds = 2\ncache = 'steady'\nwork = 'copy'\n[fixtures]\nown = { path = 'own' }\n[arms]\nfirst = { command = 'true', work = 'none' }\ncp = { command = 'cp {file} {out}' }",
        );
        space.write("own", vec![7; 70_001]);
        // cp makes no such call, and the hash reads the file only once.
        let inject = format!("strace -f -o /dev/null -P $PWD/own -e inject=pread64:error={error}:when=2+");
        let script = format!(
            "{inject} taskset -c 0 $LABRUN lab.toml > /dev/null && exit 9; taskset -c 0 $LABRUN resume evidence/lab --json"
        );
        assert_eq!(space.shell(&script).exits(0).says("cannot check").says("labrun resume").ok("cp")["samples"], 2);
    }
}
