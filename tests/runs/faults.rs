//! Kills, interrupts, full disks and other trouble lose nothing.

use crate::workspace::{Ran, Workspace, samples, wait_until};
use labrun::random::Stream;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::fs;
use std::process::{Child, Stdio};
use std::time::Instant;

const LAB: &str = "rounds = 4\nwork = 'xor'\n[fixtures]\ndata = { size = ['64KiB', '2MiB'] }\n[arms]\nread = {}\nmmap = { method = 'mmap' }\ncat = { command = 'cat {file}' }\n";
/// The arm stops in its third sample until the file `go` exists, with a child that has left its session.
const GATED: &str = "rounds = 4\n[fixtures]\ndata = { size = '1MiB' }\n[arms]\nread = {}\n\
    gated = { command = 'echo >> count; test $(wc -l < count) = 3 || exit 0; setsid sleep 600 & touch waiting; until test -e go; do sleep 0.01; done', shell = true, daemon = true }";

fn start(space: &Workspace) -> Child {
    space.command(&["lab.toml", "--json"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn start_gated(space: &Workspace) -> Child {
    let child = start(space);
    wait_until(|| space.path("waiting").exists());
    child
}

fn end(child: Child, signal: Signal) -> Ran {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
    child.wait_with_output().unwrap().into()
}

#[track_caller]
fn assert_resumes(space: &Workspace, run: &std::path::Path) {
    let before = samples(run);
    let resumed = space.labrun(&["resume", run.to_str().unwrap(), "--json"]).exits(0);
    assert!(
        resumed.json()["complete"] == true && resumed.cases().iter().all(|case| case["samples"] == 4),
        "{}",
        resumed.stdout
    );
    assert!(samples(run).starts_with(&before));
}

#[test]
fn ctrl_c_leaves_no_process_or_scratch_and_the_run_resumes() {
    let space = Workspace::with_lab(GATED);
    let ran = end(start_gated(&space), Signal::SIGINT).exits(130).says("labrun resume");
    assert!(ran.json()["complete"] == false && space.processes() == 0 && !space.path(".labrun").exists());
    assert_resumes(&space, &space.only_run());
}

#[test]
fn a_kill_leaves_no_process_and_the_next_run_clears_its_scratch() {
    let space = Workspace::with_lab(GATED);
    end(start_gated(&space), Signal::SIGKILL);
    wait_until(|| space.processes() == 0);
    assert!(space.path(".labrun").exists());
    assert_resumes(&space, &space.only_run());
    assert!(!space.path(".labrun").exists());
}

#[test]
fn kills_at_50_seeded_moments_lose_nothing() {
    let space = Workspace::with_lab(LAB);
    let started = Instant::now();
    space.labrun(&["lab.toml"]).exits(0);
    let (whole_run, first) = (started.elapsed(), space.only_run());
    let checksum = || space.shell(&format!("find '{}' -type f | sort | xargs -d '\\n' cksum", first.display())).stdout;
    let (earlier_evidence, mut resumed) = (checksum(), 0);
    for moment in 0..50 {
        let child = start(&space);
        std::thread::sleep(whole_run.mul_f64((Stream::new(moment, "kill").at(0) % 1000) as f64 / 1000.0));
        end(child, Signal::SIGKILL);
        wait_until(|| space.processes() == 0);
        for run in space.runs().into_iter().filter(|run| *run != first) {
            assert_resumes(&space, &run);
            fs::remove_dir_all(run).unwrap();
            resumed += 1;
        }
    }
    assert!(resumed >= 10 && checksum() == earlier_evidence, "{resumed}");
}

#[test]
fn resuming_is_refused_when_the_kernel_a_script_or_a_fixture_has_changed() {
    let space =
        Workspace::with_lab(&format!("include = 'tool.sh'\n{}", GATED.replace("size = '1MiB'", "path = 'own'")));
    let refused = |file: &std::path::Path, from: &str, to: &str, cause: &str| {
        let original = fs::read_to_string(file).unwrap();
        fs::write(file, original.replace(from, to)).unwrap();
        space.labrun(&["resume", space.only_run().to_str().unwrap()]).exits(2).says(cause);
        fs::write(file, original).unwrap();
    };
    space.write("own", "data");
    space.write("tool.sh", "true");
    end(start_gated(&space), Signal::SIGTERM).exits(130);
    refused(&space.only_run().join("run.json"), "\"kernel\": \"", "\"kernel\": \"0.", "the kernel has changed");
    refused(&space.path("own"), "data", "date", "hash of fixture");
    refused(&space.path("tool.sh"), "true", "false", "tool.sh was edited");
    assert_resumes(&space, &space.only_run());
}

#[test]
fn resuming_is_refused_when_a_program_or_a_version_has_changed() {
    let lab = GATED.replace("[arms]", "[arms]\ntool = { command = './tool {file}' }");
    let space = Workspace::with_lab(&format!("versions = 'cat version; pwd'\n{lab}"));
    space.shell("cp /bin/true tool; echo 1 > version").exits(0);
    end(start_gated(&space), Signal::SIGTERM).exits(130);
    let resume = "$LABRUN resume evidence/lab";
    space.shell(&format!("cp /bin/echo tool; {resume}")).exits(2).says("the program `./tool` has changed");
    space
        .shell(&format!("cp /bin/true tool; echo 2 > version; {resume}"))
        .exits(2)
        .says("`cat version; pwd` has changed");
    space.write("version", "1\n");
    assert_resumes(&space, &space.only_run());
}

#[test]
fn a_second_labrun_waits_for_the_first() {
    use std::io::{BufRead, BufReader};
    let space = Workspace::with_lab(GATED);
    let (first, mut second) = (start_gated(&space), start(&space));
    let mut notices = BufReader::new(second.stderr.take().unwrap()).lines();
    assert!(notices.any(|notice| notice.unwrap().contains("waiting")) && space.runs().len() == 1);
    space.write("go", "");
    for child in [first, second] {
        assert_eq!(Ran::from(child.wait_with_output().unwrap()).exits(0).ok("read")["samples"], 4);
    }
}

#[test]
fn a_fixture_that_another_process_truncates_or_deletes_is_made_again() {
    for damage in ["truncate -s 100 $fixture", "rm $fixture"] {
        let space = Workspace::with_lab(
            "rounds = 100\nwork = 'touch'\n[fixtures]\ndata = { size = '1MiB' }\n[arms]\nread = {}\nmmap = { method = 'mmap' }",
        );
        // A kept fixture is not written again between blocks, which could undo the damage unseen.
        let mut command = space.command(&["lab.toml", "--json", "--keep"]);
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until(|| space.runs().first().is_some_and(|run| samples(run).len() > 3));
        space.shell(&format!("fixture=$(find .labrun -name data.bin); {damage}")).exits(0);
        let ran = Ran::from(child.wait_with_output().unwrap()).exits(0);
        assert!(ran.cases().iter().all(|case| case["samples"] == 100));
        assert!(
            samples(&space.only_run()).iter().any(|sample| sample["reason"] == "another process changed the fixture")
        );
    }
}

#[test]
fn a_closed_pipe_costs_nothing() {
    let space = Workspace::with_lab(LAB);
    let mut child = start(&space);
    drop((child.stdout.take(), child.stderr.take()));
    assert!(child.wait().unwrap().success() && space.only_run().join("report.md").exists());
}

#[test]
fn too_little_disk_is_found_before_anything_is_written() {
    let space = Workspace::with_lab("[fixtures]\ndata = { size = '900TiB' }\n[arms]\nread = {}");
    space.labrun(&["lab.toml"]).exits(1).says("needs 900 TiB");
    assert!(!space.path("evidence").exists() && !space.path(".labrun").exists());
}

#[test]
fn tight_limits_give_a_clear_error_or_a_whole_run() {
    let space = Workspace::with_lab(LAB);
    space.shell("ulimit -n 32; ulimit -l 0; $LABRUN lab.toml").exits(0);
    space.shell("ulimit -n 12; $LABRUN lab.toml").exits(1).says("Too many open files");
    space.shell("ulimit -f 200; $LABRUN lab.toml").exits(1).says("File too large");
    space.shell("ulimit -v 600000; $LABRUN lab.toml").exits(0);
    assert!(!space.path(".labrun").exists());
}

#[test]
#[ignore = "needs root and mkfs.ext4"]
fn a_disk_that_fills_in_mid_run_leaves_it_resumable() {
    let filler = "filler = { command = 'echo >> count; test $(wc -l < count) != 3 || cat /dev/zero > disk/full || true', shell = true }";
    let copy = "copy = { work = 'copy', output_dir = 'OUT' }";
    for (flags, output_dir) in [("--scratch disk/s", "disk/s"), ("", "disk/o"), ("--evidence disk/e", "o")] {
        let space = Workspace::with_lab(&format!(
            "rounds = 40\n[fixtures]\ndata = {{ size = '1MiB' }}\n[arms]\n{}\n{filler}",
            copy.replace("OUT", output_dir)
        ));
        let script = format!(
            "truncate -s 16M image; mkfs.ext4 -q image; mkdir disk; mount -o loop image disk
             $LABRUN lab.toml {flags} > /dev/null && exit 9
             rm disk/full; $LABRUN resume $(find . -name run.json -printf %h) --json"
        );
        let ran = space.isolated(&script).exits(0).says("No space left").says("labrun resume");
        assert!(ran.json()["complete"] == true && ran.ok("copy")["samples"] == 40, "{flags}");
    }
}

#[test]
#[ignore = "needs root and setpriv"]
fn an_ordinary_user_gets_clear_errors_and_honest_residency() {
    let space = Workspace::public();
    space.write(
        "lab.toml",
        "rounds = 2\n[fixtures]\nf = { path = 'roots' }\n[arms]\ncold = { cache = 'cold' }\nwarm = {}",
    );
    space.write("roots", vec![1; 4 << 20]);
    fs::create_dir(space.path("locked")).unwrap();
    let as_nobody = |flags| {
        space.shell(&format!(
            "sync roots; setpriv --reuid 65534 --regid 65534 --clear-groups ./labrun lab.toml --json {flags}"
        ))
    };
    as_nobody("--evidence locked").exits(1).says("Permission denied").says("--evidence");
    as_nobody("--scratch locked").exits(1).says("Permission denied").says("locked");
    let ran = as_nobody("").exits(0);
    assert!(
        ran.ok("warm")["resident_before"].is_null()
            && ran.ok("cold")["storage_read_bytes"].as_u64().unwrap() >= 4 << 20
    );
}

#[test]
#[ignore = "needs strace"]
fn denied_io_uring_and_ptrace_cost_only_what_needs_them() {
    let space = Workspace::with_lab(
        "rounds = 2\nsyscalls = true\n[fixtures]\nf = { size = '1MiB' }\n[arms]\nread = {}\nuring = { method = 'io-uring' }",
    );
    // A process that is traced already cannot be traced again.
    let ran =
        space.shell("strace -f -o /dev/null -e inject=io_uring_setup:error=EPERM $LABRUN lab.toml --json").exits(0);
    ran.ended("uring", "unsupported", "io_uring is not available");
    assert!(ran.ok("read")["syscalls"].is_null() && ran.ok("read")["resident_before"] == 1.0);
}
