//! Planted causes: each has to be named in the sentence under the answer, and no other blamed.
//!
//! The machine may be busy. So each cause is far larger than noise, and those of storage get a device of their own.

use crate::workspace::{Ran, Workspace, samples};
use serde_json::Value;
use std::fs;
use std::process::Stdio;

const STORAGE: &str = "waiting for storage";
const NEIGHBOUR: &str = "waiting for a CPU";
const FAULTS: &str = "page faults";
const CALLS: &str = "I/O calls";
const FETCHED: &str = "fetches";
const FLUSHES: &str = "flushes";
const SLEEP: &str = "asleep on a timer";
const FILE_LOCK: &str = "a file lock";
const THREAD_LOCK: &str = "a lock or another thread";
const FUNCTION: &str = "differ most in";
const CAUSES: [&str; 10] =
    [STORAGE, NEIGHBOUR, FAULTS, CALLS, FETCHED, FLUSHES, SLEEP, FILE_LOCK, THREAD_LOCK, FUNCTION];

const ROUNDS: &str = "rounds = 12\nwarmup = 0";
const AS_NOBODY: &str = "setpriv --reuid 65534 --regid 65534 --clear-groups";

struct Explained {
    space: Workspace,
    ran: Ran,
}

impl Explained {
    fn of(lab: &str, files: &[(&str, &str)]) -> Explained {
        let space = Workspace::with_lab(&format!("{ROUNDS}\n{lab}"));
        files.iter().for_each(|(name, text)| space.write(name, text));
        Explained { ran: space.labrun(&["lab.toml", "--json"]).exits(0), space }
    }

    /// As an ordinary user, on an image that nothing else uses. `beside` is a shell command, run just before.
    fn on_own_device(lab: &str, beside: &str) -> Explained {
        let space = Workspace::public();
        space.write("lab.toml", format!("{ROUNDS}\n{lab}"));
        let ran = space.isolated(&format!(
            "truncate -s 512M image; mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 image
            mkdir disk; mount -o loop image disk; chmod 777 disk; sync -f disk
            {beside}
            {AS_NOBODY} ./labrun lab.toml --json --scratch disk"
        ));
        Explained { ran: ran.exits(0), space }
    }

    fn report(&self) -> String {
        fs::read_to_string(self.space.only_run().join("report.md")).unwrap()
    }

    /// The paragraph under the answer, if it is about the case `slow`.
    fn reason(&self) -> String {
        let report = self.report();
        let next = report.split("\n\n").skip_while(|paragraph| !paragraph.starts_with("**")).nth(1);
        next.filter(|paragraph| paragraph.contains("`slow`")).unwrap_or_default().to_owned()
    }

    /// It says all of `named`, may say those of `allowed`, and blames nothing else.
    #[track_caller]
    fn blames(&self, named: &[&str], allowed: &[&str]) {
        let (reason, slow) = (self.reason(), self.ran.ok("slow"));
        let context =
            format!("{reason}\n{}\n{}\n{}", self.ran.ok("fast")["speedup"], slow["time_shares"], slow["counters"]);
        assert!(named.iter().all(|words| reason.contains(words)), "{named:?} in {context}");
        let others = CAUSES.iter().filter(|cause| !named.contains(cause) && !allowed.contains(cause));
        assert!(others.clone().all(|cause| !reason.contains(cause)), "another cause in {context}");
    }

    #[track_caller]
    fn measure(&self, case: &str, name: &str) -> f64 {
        let case = self.ran.ok(case);
        case["measures"][name]["value"].as_f64().unwrap_or_else(|| panic!("no {name}: {}", case["counters"]))
    }
}

fn share(case: &Value, part: &str) -> f64 {
    case["time_shares"][part].as_f64().unwrap_or(0.0)
}

#[test]
fn a_sleep_after_a_small_write_is_not_blamed_on_storage() {
    let found = Explained::of(
        "[arms]\nslow = { command = 'head -c 4096 /dev/zero > {out}; sleep 0.15', shell = true }\nfast = { command = 'true' }",
        &[],
    );
    found.blames(&[], &[]);
    assert!(
        ["asleep or blocked", "blocked or ready to run"].iter().any(|words| found.reason().contains(words)),
        "{}",
        found.reason()
    );
    let slow = found.ran.ok("slow");
    assert_eq!(slow["limited_by"], "waiting");
    assert!(share(&slow, "other") > 0.5 && share(&slow, "storage") < 0.1, "{}", slow["time_shares"]);
    let parts: f64 = ["cpu", "storage", "runnable", "other"].iter().map(|part| share(&slow, part)).sum();
    assert!((parts - 1.0).abs() < 1e-9);
    assert!(!found.report().contains(STORAGE));
}

#[test]
fn tiny_calls_are_named() {
    let lab = "work = 'none'\nmethod = 'read'\n[fixtures]\ndata = { size = '1MiB' }\n[arms]\nslow = { chunk = 16 }\nfast = { chunk = '64KiB' }";
    Explained::of(lab, &[]).blames(&[CALLS, "65,537"], &[]);
}

#[test]
fn page_faults_are_named() {
    let arm = |size| format!("{{ command = 'dd if=/dev/zero of=/dev/null bs={size} count=1 status=none' }}");
    let space = Workspace::with_lab(&format!("{ROUNDS}\n[arms]\nslow = {}\nfast = {}", arm("96M"), arm("4k")));
    // Huge pages would take a five-hundredth of the faults. Children inherit the setting.
    nix::sys::prctl::set_thp_disable(true).unwrap();
    let ran = space.labrun(&["lab.toml", "--json"]).exits(0);
    nix::sys::prctl::set_thp_disable(false).unwrap();
    Explained { space, ran }.blames(&[FAULTS], &[]);
}

#[test]
fn a_pace_that_the_lab_set_is_not_given_as_a_cause() {
    let lab = "work = 'none'\nchunk = '4KiB'\n[fixtures]\ndata = { size = '40KiB' }\n[arms]\nslow = { rate = 200 }\nfast = {}";
    let found = Explained::of(lab, &[]);
    assert_eq!((found.ran.ok("fast")["speedup"]["verdict"].as_str(), found.reason().as_str()), (Some("faster"), ""));
}

#[test]
fn nothing_is_said_of_cases_that_do_not_differ() {
    let found = Explained::of(
        "margin = '50%'\n[arms]\nslow = { command = 'sleep 0.02' }\nfast = { command = 'sleep 0.020' }",
        &[],
    );
    assert_eq!(found.reason(), "");
}

#[test]
#[ignore = "needs root and mkfs.ext4"]
fn flushes_are_counted_and_named_and_an_unsynced_write_reaches_no_device() {
    let lab = "work = 'write'\nmethod = 'write'\nchunk = '4KiB'\nlength = '128KiB'\n[arms]\nslow = { sync = 'each' }\nfast = { sync = 'none' }";
    let found = Explained::on_own_device(lab, "");
    found.blames(&[FLUSHES], &[STORAGE]);
    assert!((32.0..=70.0).contains(&found.measure("slow", "flushes")));
    assert!(found.measure("slow", "storage-written") >= 131_072.0);
    let fast = found.ran.ok("fast");
    assert_eq!(
        (fast["storage_write_bytes"].as_u64(), fast["dirtied_bytes"].as_u64() >= Some(131_072)),
        (Some(0), true)
    );
    assert_eq!([found.measure("fast", "flushes"), found.measure("fast", "storage-written")], [0.0, 0.0]);
}

#[test]
#[ignore = "needs root and mkfs.ext4"]
fn readahead_is_named() {
    let lab = "cache = 'cold'\npattern = 'random'\nreads = 64\nchunk = '4KiB'\nmethod = 'mmap'\nwork = 'touch'
        [fixtures]\ndata = { size = '128MiB' }\n[arms]\nslow = {}\nfast = { advice = 'random' }";
    // The image's own device, which goes when it is unmounted.
    let found = Explained::on_own_device(lab, "blockdev --setra 4096 $(findmnt -no SOURCE disk)");
    found.blames(&[FETCHED], &[STORAGE]);
}

#[test]
#[ignore = "needs root and mkfs.ext4"]
fn the_requests_of_every_kind_of_arm_are_counted_exactly() {
    let dd = "dd if={file} of=/dev/null bs=64k iflag=direct status=none";
    let lab = format!(
        "cache = 'cold'\n[fixtures]\ndata = {{ size = '4MiB' }}\n[arms]
        slow = {{ method = 'read', direct = true, chunk = '16KiB', work = 'none' }}
        command = {{ command = '{dd}' }}
        own-clock = {{ command = '{dd}; echo labrun: seconds=0.00001', shell = true, timer = 'self' }}"
    );
    let found = Explained::on_own_device(&lab, "");
    for (case, requests, size) in
        [("slow", 256.0, 16_384.0), ("command", 64.0, 65_536.0), ("own-clock", 64.0, 65_536.0)]
    {
        assert_eq!([found.measure(case, "requests"), found.measure(case, "request-size")], [requests, size], "{case}");
        assert_eq!(found.ran.ok(case)["counters"]["whole_process"], case == "own-clock");
    }
    assert!(found.ran.ok("own-clock")["time_shares"].is_object());
    assert!(found.report().contains("`own-clock` (whole process)"));
}

#[test]
#[ignore = "needs root and mkfs.ext4"]
fn another_process_on_the_device_is_said_and_its_requests_are_not_the_arms() {
    let writer = "while dd if=/dev/zero of=disk/other bs=256k count=256 oflag=direct conv=notrunc status=none && [ ! -e done ]; do :; done &
        trap 'touch done; wait' EXIT";
    let found =
        Explained::on_own_device("[arms]\nslow = { command = 'sleep 0.1' }\nfast = { command = 'true' }", writer);
    found.blames(&["asleep or blocked ("], &[]);
    let slow = found.ran.ok("slow");
    assert!(slow["measures"]["requests"].is_null() && slow["time_shares"]["storage"].is_null());
    assert!(found.report().contains("more I/O than the case accounts for"));
}

#[test]
#[ignore = "needs root"]
fn a_file_system_without_a_device_gives_no_device_counts() {
    let space =
        Workspace::with_lab("rounds = 2\n[fixtures]\ndata = { size = '1MiB' }\n[arms]\nread = { method = 'read' }");
    let ran = space.isolated("mkdir memory; mount -t tmpfs none memory; $LABRUN lab.toml --json --scratch memory");
    let case = ran.exits(0).ok("read");
    assert!(case["counters"]["device_shared"].is_null() && case["storage_write_bytes"].is_null());
    assert!(case["measures"]["requests"].is_null() && case["measures"]["switches"]["value"].is_number());
}

#[test]
#[ignore = "needs taskset and two CPUs"]
fn a_busy_neighbour_on_the_same_cpu_is_named() {
    let work = "command = 'dd if=/dev/zero of=/dev/null bs=64k count=12000 status=none'";
    let space = Workspace::with_lab(&format!(
        "{ROUNDS}\n[arms]\nslow = {{ {work}, cpus = '0' }}\nfast = {{ {work}, cpus = '1' }}"
    ));
    // Each sample is in a session of its own, and the scheduler may share a CPU out by sessions.
    let spin = || {
        space
            .program("setsid")
            .args(["taskset", "-c", "0", "timeout", "-s", "KILL", "60", "sh", "-c", "while [ ! -e done ]; do :; done"])
            .stdout(Stdio::null())
            .spawn()
    };
    let mut neighbours: Vec<_> = (0..12).map(|_| spin().unwrap()).collect();
    let ran = space.program("taskset").args(["-c", "1", crate::workspace::LABRUN, "lab.toml", "--json"]).output();
    space.write("done", "");
    neighbours.iter_mut().for_each(|neighbour| drop(neighbour.wait()));
    let found = Explained { ran: Ran::from(ran.unwrap()).exits(0), space };
    found.blames(&[NEIGHBOUR], &[]);
    assert_eq!(found.ran.ok("slow")["limited_by"], "runnable");
}

const WAITS: &str = r#"
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

long long quick(const char *file, const char *out) { return 1; }
long long naps(const char *file, const char *out) { usleep(60000); return 1; }

long long locked(const char *file, const char *out) {
    pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += 60000000;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_mutex_lock(&held);
    pthread_mutex_timedlock(&held, &until);
    return 1;
}
"#;

#[test]
#[ignore = "needs root, perf and cc"]
fn a_profile_tells_a_sleep_from_a_lock() {
    for (function, cause) in [("naps", SLEEP), ("locked", THREAD_LOCK)] {
        let lab = format!(
            "profile = true\ncalls = 1\n[arms]\nslow = {{ c = 'w.c:{function}' }}\nfast = {{ c = 'w.c:quick' }}"
        );
        Explained::of(&lab, &[("w.c", WAITS)]).blames(&[cause], &[]);
    }
}

#[test]
#[ignore = "needs root, perf and flock"]
fn a_profile_names_a_file_lock() {
    let space = Workspace::with_lab(&format!(
        "{ROUNDS}\nprofile = true\n[arms]\nslow = {{ command = 'flock -w 0.1 -E 0 held true' }}\nfast = {{ command = 'flock free true' }}"
    ));
    let held = fs::File::create(space.path("held")).unwrap();
    held.lock().unwrap();
    Explained { ran: space.labrun(&["lab.toml", "--json"]).exits(0), space }.blames(&[FILE_LOCK], &[]);
}

const HOT_C: &str = r#"
#define SPIN(name, count) __attribute__((noinline)) long long name(void) { \
    volatile long long sum = 0; for (long i = 0; i < count; i++) sum += i; return sum > 0; }
SPIN(shared, 500000)
SPIN(hot_spot, 20000000)
SPIN(only_in_the_first_call, 30000000)
static int calls;
long long slow(const char *file, const char *out) { if (!calls++) only_in_the_first_call(); return shared() * hot_spot(); }
long long fast(const char *file, const char *out) { return shared(); }
"#;

const HOT_PYTHON: &str = "
import threading
def spin(count): return sum(n * n for n in range(count)) > 0
def only_in_setup(): return [n * n for n in range(500_000)]
def setup(): only_in_setup()
def hot_spot():
    total = 0
    for n in range(400_000): total += n * n
def slow():
    thread = threading.Thread(target=hot_spot)
    thread.start()
    thread.join()
    return spin(10_000)
def fast(): return spin(10_000)
";

/// The profile is of the timed region alone, has no place or address in it, and is drawn.
fn finds_the_hot_spot(found: Explained) {
    found.blames(&[FUNCTION, "`hot_spot`"], &[]);
    let top = &found.ran.ok("slow")["profile"][0];
    assert!(top["function"] == "hot_spot" && top["share"].as_f64() > Some(0.6), "{top}");
    let run = found.space.only_run();
    let lines: Vec<Value> = samples(&run).into_iter().filter(|line| line["kind"] == "profile").collect();
    assert_eq!(lines.len(), 2);
    for name in lines.iter().flat_map(|line| line["measured"]["profile"]["names"].as_array().unwrap()) {
        let name = name.as_str().unwrap();
        assert!(!name.contains('/') && !name.contains("0x") && !name.contains("only_in"), "{name}");
    }
    assert!(found.report().contains("| `hot_spot` |") && found.report().contains("](charts/flame-1-1.svg)"));
    let graph = fs::read_to_string(run.join("charts/flame-1-1.svg")).unwrap();
    assert!(graph.contains("hot_spot") && !graph.contains("<script"));
}

#[test]
#[ignore = "needs root, perf and cc"]
fn a_hot_function_in_c_is_named() {
    let lab = "profile = true\n[arms]\nslow = { c = 'hot.c:slow' }\nfast = { c = 'hot.c:fast' }";
    finds_the_hot_spot(Explained::of(lab, &[("hot.c", HOT_C)]));
}

#[test]
#[ignore = "needs root, perf and python3"]
fn a_hot_function_in_a_python_thread_is_named() {
    let lab = "profile = true\n[arms]\nslow = { python = 'hot.py:slow' }\nfast = { python = 'hot.py:fast' }";
    finds_the_hot_spot(Explained::of(lab, &[("hot.py", HOT_PYTHON)]));
}

#[test]
#[ignore = "needs root and perf"]
fn a_profile_follows_children_and_leaves_out_what_prepared_them() {
    let lab = "rounds = 1\n[arms.pipe]\nshell = true\nprepare = 'head -c 5M /dev/zero | sha1sum'\ncommand = 'head -c 20M /dev/zero | md5sum'";
    let space = Workspace::with_lab(lab);
    space.labrun(&["lab.toml", "--profile"]).exits(0);
    let record = fs::read_to_string(space.only_run().join("samples.jsonl")).unwrap();
    assert!(record.contains("\"md5sum\"") && record.contains("\"head\"") && !record.contains("sha1sum"));
}

#[test]
#[ignore = "needs root and perf"]
fn an_ordinary_user_gets_what_the_kernel_allows_and_is_told_what_is_missing() {
    let space = Workspace::public();
    space.write(
        "lab.toml",
        "rounds = 1\nprofile = true\n[fixtures]\ndata = { size = '4MiB' }\n[arms]\nread = { method = 'read' }",
    );
    let case = space.shell(&format!("{AS_NOBODY} ./labrun lab.toml --json")).exits(0).ok("read");
    let report = fs::read_to_string(space.only_run().join("report.md")).unwrap();
    let paranoid: i32 = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap().trim().parse().unwrap();
    assert_eq!(report.contains("perf_event_paranoid=1"), paranoid > 1, "{report}");
    assert_eq!(case["profiled"]["kernel_hidden"] == true, paranoid > 1 && case["profile"].is_array());
    assert!(paranoid > 2 || case["profile"][0]["function"].is_string());
}

#[test]
fn a_run_goes_on_without_a_profile_where_perf_is_missing_or_refused() {
    let refusal = "#!/bin/sh\necho 'Error:\nperf_event_paranoid setting is 3' >&2; exit 1";
    for (script, advice) in [(None, "perf is not installed"), (Some(refusal), "perf_event_paranoid=1")] {
        let space =
            Workspace::with_lab("rounds = 1\n[fixtures]\ndata = { size = '4KiB' }\n[arms]\nread = { method = 'read' }");
        if let Some(script) = script {
            space.write("script", script);
            space.shell("mkdir bin; install script bin/perf").exits(0);
        }
        let ran: Ran =
            space.command(&["lab.toml", "--json", "--profile"]).env("PATH", space.path("bin")).output().unwrap().into();
        assert!(ran.exits(0).ok("read")["profile"].is_null());
        assert!(fs::read_to_string(space.only_run().join("report.md")).unwrap().contains(advice));
    }
}
