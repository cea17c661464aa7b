//! Which calls of a Python function are timed, and what they are held to.

use crate::functions::timed_calls;
use crate::workspace::{Ran, Workspace};
use std::fs;

/// Each function of `script` whose name is in `arms` is an arm of that name.
pub fn workspace(lab: &str, arms: &[&str], script: &str) -> Workspace {
    let arms: String = arms.iter().map(|name| format!("{name} = {{ python = 'f.py:{name}' }}\n")).collect();
    let space = Workspace::with_lab(&format!("{lab}\n[arms]\n{arms}"));
    space.write("f.py", script);
    space
}

fn seconds(ran: &Ran, arm: &str) -> f64 {
    ran.ok(arm)["seconds"]["p50"].as_f64().unwrap()
}

#[test]
#[ignore = "needs python3"]
fn a_cached_result_is_pointed_out_and_earns_no_throughput() {
    let script = "import functools, time\ndef plain(file):\n    return open(file, 'rb').read().count(b'\\n')\n\
        @functools.lru_cache(None)\ndef cached(file):\n    time.sleep(0.05)\n    return plain(file)\n\
        def setup(file):\n    return plain(file)\ndef prepared(state):\n    return state\n";
    let lab = "work = 'count-lines'\nshow = ['first-call']\nfixtures.text = { size = '8MiB', content = 'text' }";
    let space = workspace(lab, &["plain", "cached", "prepared"], script);
    let ran = space.run().exits(0);
    let (plain, cached) = (ran.ok("plain"), ran.ok("cached"));
    assert!(cached["measures"]["first-call"]["value"].as_f64().unwrap() >= 0.05, "{cached}");
    assert!(plain["bytes_per_second"].is_number() && cached["bytes_per_second"].is_null(), "{cached}");
    assert!(ran.ok("prepared")["bytes_per_second"].is_null());
    let caveats = ran.json()["caveats"].as_array().unwrap().clone();
    let caveat = caveats.iter().find(|caveat| caveat["kind"] == "first-call").unwrap();
    assert!(caveat["arms"].as_array().unwrap().contains(&"cached".into()));
}

#[test]
#[ignore = "needs python3"]
fn a_remembered_answer_earns_no_throughput_and_a_mapping_does() {
    let script = r#"
import mmap, os
KEPT = []
def plain(file): return open(file, "rb").read().count(b"\n")
def saved(file):
    if not os.path.exists("memo.txt"): open("memo.txt", "w").write(str(plain(file)))
    return int(open("memo.txt").read())
def peeks(file):
    open(file, "rb", buffering=0).read(64)
    if not KEPT: KEPT.append(plain(file))
    return KEPT[0]
def view(file, flags=0):
    with open(file, "rb") as source: return mmap.mmap(source.fileno(), 0, mmap.MAP_SHARED | flags, mmap.PROT_READ)
def count(data): return sum(data[at:at + 4096].count(b"\n") for at in range(0, len(data), 4096))
def maps(file): return count(view(file))
def populates(file): return count(view(file, 0x8000))
def keeps(file):
    if not KEPT: KEPT.append(view(file))
    return count(KEPT[0])
"#;
    let lab = "work = 'count-lines'\nfixtures.text = { size = '1MiB', content = 'text' }";
    let (honest, idle) = (["plain", "maps", "populates", "keeps"], ["saved", "peeks"]);
    let ran = workspace(lab, &[&honest[..], &idle].concat(), script).run().exits(0);
    honest.iter().for_each(|arm| assert_eq!(ran.ok(arm)["measures"]["throughput"]["source"], "checked", "{arm}"));
    idle.iter().for_each(|arm| assert_eq!(ran.ok(arm)["missing"]["throughput"], "unproven", "{arm}"));
}

#[test]
#[ignore = "needs python3"]
fn memory_is_no_surer_than_its_counter() {
    let lab = "rounds = 6\nparams.kib = [200, 1024, 2048]\nshow = ['memory', 'anonymous-memory']";
    let space = workspace(lab, &["f"], "def f(kib):\n    b = b'x' * (kib << 10)\n    return 1\n");
    let ran = space.labrun(&["lab.toml", "--json"]).exits(0);
    assert_eq!(ran.cases().len(), 3);
    for (case, kib) in ran.cases().iter().zip([200.0, 1024.0, 2048.0]) {
        let covers = |name: &str| case["measures"][name]["high"].as_f64().map(|high| high >= kib * 1024.0);
        assert!(covers("memory") == Some(true) && covers("anonymous-memory") != Some(false), "{case}");
    }
}

#[test]
#[ignore = "needs python3"]
fn memory_that_setup_freed_does_not_hide_what_a_call_allocates() {
    let script = r#"
import mmap
def small(): return len([bytes(95) for _ in range(1 << 17)])
def large(): return len([b"x" * (991 + i % 2) for i in range(1 << 14)])
def native(): return mmap.mmap(-1, 17 << 20, mmap.MAP_PRIVATE | 0x8000).tell()
def setup():
    global KEPT
    KEPT = [bytes(95) for _ in range(1 << 18)][::50], [b"x" * (991 + i % 2) for i in range(1 << 15)][::3]
"#;
    for lab in ["answers = 'differ'", "answers = 'differ'\nshow = ['memory']"] {
        let ran = workspace(lab, &["small", "large", "native"], script).run().exits(0);
        for arm in ["small", "large", "native"] {
            let mib = ran.ok(arm)["measures"]["memory"]["value"].as_f64().unwrap() / f64::from(1 << 20);
            assert!((15.0..20.0).contains(&mib), "{arm}: {mib}");
        }
    }
}

#[test]
#[ignore = "needs python3"]
fn memory_is_withheld_where_earlier_work_may_have_left_some_in_a_pool_of_a_package() {
    for (earlier, is_withheld) in [("def setup(): pass", true), ("TABLE = polars.read()", true), ("ROWS = 5", false)] {
        let script = format!("import polars\n{earlier}\ndef f(): return polars.read()\n");
        let space = workspace("show = ['memory']", &["f"], &script);
        space.write("polars.py", "def read(): return 1");
        assert_eq!(space.run().exits(0).ok("f")["missing"]["memory"] == "unmeasured", is_withheld, "{earlier}");
    }
}

#[test]
#[ignore = "needs python3"]
fn each_call_gets_a_new_state_a_new_output_and_what_prepare_makes() {
    let script = "import os\ndef setup():\n    return [3, 1, 2]\ndef drains(state):\n    return state.pop()\n\
        def writes(out):\n    os.mkdir(out)\n    return 2\ndef removes():\n    os.remove('made')\n    return 2\n";
    let space = workspace("expect = 2", &["drains", "writes"], script);
    let lab = fs::read_to_string(space.path("lab.toml")).unwrap();
    space.write("lab.toml", lab + "removes = { python = 'f.py:removes', prepare = 'touch made' }");
    space.run().exits(0);
    assert!((0..3).all(|case| timed_calls(&space, case) == [1, 1]));
}

#[test]
#[ignore = "needs python3"]
fn a_slow_function_is_called_twice_only_where_its_first_call_differs() {
    let script = "import time\ncalls = 0\ndef sleep(name, first, later):\n    global calls\n    calls += 1\n    \
        open(name, 'a').write('.')\n    time.sleep(first if calls == 1 else later)\n\
        def even():\n    sleep('even', 0.21, 0.4)\ndef lazy():\n    sleep('lazy', 0.4, 0.21)\n";
    let space = workspace("", &["even", "lazy"], script);
    space.run().exits(0);
    // One call of each is for its memory.
    assert_eq!(["even", "lazy"].map(|name| fs::read(space.path(name)).unwrap().len()), [5, 7]);
}

#[test]
#[ignore = "needs python3"]
fn a_rerun_of_format_1_goes_on_timing_first_calls() {
    let script = "import itertools\nCOUNT = itertools.count()\ndef f():\n    return next(COUNT)\n";
    let space = workspace("calls = 'first'", &["f"], script);
    space.run().exits(0);
    let run = space.only_run();
    space.shell(&format!("cd '{}'; sed -i /^calls/d lab/lab.toml", run.display())).exits(0);
    let rerun = || space.labrun(&["rerun", run.to_str().unwrap(), "--yes"]);
    rerun().exits(1);
    space.shell(&format!("sed -i 's/\"format\": 2/\"format\": 1/' '{}/run.json'", run.display())).exits(0);
    rerun().exits(0);
}

#[test]
#[ignore = "needs python3"]
fn async_functions_are_awaited_and_metrics_are_of_one_call() {
    let script = "import asyncio\nasync def setup():\n    return asyncio.get_running_loop()\n\
        async def sleeps(state):\n    await asyncio.sleep(0.01)\n    return state is asyncio.get_running_loop()\n\
        def hidden():\n    return asyncio.sleep(0.01, True)\n\
        def counts(metrics):\n    metrics['rows'] = metrics.get('rows', 0) + 5\n    metrics['bytes'] = 100\n    return True\n\
        def misreports(metrics):\n    metrics['rows'] = 'many'\n";
    let ran = workspace("expect = 'True'", &["sleeps", "hidden", "counts", "misreports"], script).run().exits(1);
    assert!(seconds(&ran, "sleeps") >= 0.01 && seconds(&ran, "hidden") >= 0.01);
    let counts = ran.ok("counts");
    assert!(counts["metrics"]["rows"]["p50"] == 5.0 && counts["bytes_per_second"].is_number(), "{counts}");
    ran.ended("misreports", "failed", "rows = 'many', which is not a number");
}

#[test]
#[ignore = "needs python3"]
fn work_that_is_left_running_earns_no_timing_and_an_idle_pool_is_no_such_work() {
    let script = r#"
import asyncio, concurrent.futures, itertools, subprocess, threading, time
POOL, COUNT = concurrent.futures.ThreadPoolExecutor(2), itertools.count()

def burn():
    until = time.thread_time() + 0.3
    while time.thread_time() < until: pass

def waits(): POOL.submit(int).result()
def joins():
    thread = threading.Thread(target=int)
    thread.start()
    thread.join()
def timer(): threading.Timer(30, int).start()
def daemon(): threading.Thread(target=burn, daemon=True).start()
def submits(): POOL.submit(burn)
def spawns(): subprocess.Popen(["sleep", "30"])
async def task(): asyncio.ensure_future(asyncio.sleep(30))
def future(): return POOL.submit(int)
def lazy(): return map(str, range(9))
def changes(): return next(COUNT) % 2
"#;
    let leavers = ["timer", "daemon", "submits", "spawns", "task"];
    let space = workspace("", &[&leavers[..], &["waits", "joins", "future", "lazy", "changes"]].concat(), script);
    let ran = space.run().exits(1);
    ran.ok("waits");
    ran.ok("joins");
    leavers.iter().for_each(|arm| ran.ended(arm, "failed", "left work running"));
    ran.ended("future", "failed", "a future");
    ran.ended("lazy", "failed", "lazy iterator");
    ran.ended("changes", "wrong-answer", "changed between calls");
    assert_eq!(space.processes(), 0);
}

#[test]
#[ignore = "needs python3"]
fn the_whole_tree_is_counted_under_each_start_method() {
    let script = r#"
import concurrent.futures, multiprocessing, time

def work(file, barrier):
    held = b"x" * (40 << 20)
    with open(file, "rb", buffering=0) as source:
        while source.read(1024): pass
    until = time.process_time() + 0.1
    while time.process_time() < until: pass
    barrier.wait()
    time.sleep(0.2)

def pair(file, start):
    context = multiprocessing.get_context(start)
    barrier = context.Barrier(2)
    workers = [context.Process(target=work, args=(file, barrier)) for _ in range(2)]
    for worker in workers: worker.start()
    for worker in workers: worker.join()
    return [worker.exitcode for worker in workers]
"#;
    let lab = "expect = '[0, 0]'\nshow = ['memory']\nwarmup = 0\nfixtures.data = { size = '1MiB' }\nparams.start = ['fork', 'spawn', 'forkserver']";
    let space = workspace(lab, &["pair"], script);
    space.labrun(&["lab.toml", "--rounds", "1"]).exits(0);
    let samples = crate::workspace::samples(&space.only_run());
    assert_eq!(samples.len(), 3);
    for measured in samples.iter().map(|sample| &sample["measured"]) {
        let figure = |name: &str| measured[name].as_u64().unwrap();
        assert!(figure("user_ns") + figure("system_ns") >= 180_000_000 && figure("io_calls") >= 2048, "{measured}");
        assert!((75 << 20..140 << 20).contains(&figure("peak_rss_bytes")), "{measured}");
    }
}

#[test]
#[ignore = "needs python3"]
fn a_missing_function_is_refused_and_an_old_python_is_unsupported() {
    for script in ["def other(): pass\n", "# def gone(): pass\n", "gone = 1\n", "from os import *\n"] {
        let space = workspace("", &["gone"], script);
        assert!(space.run().says("f.py has no function `gone`").code != Some(0) && space.runs().is_empty());
    }
    let space = workspace("interpreter = './old'", &["f"], "def f(): pass\n");
    space.write("old", "#!/bin/sh\necho /usr/bin/python3; echo CPython 3.6.15\n");
    space.shell("chmod +x old").exits(0);
    space.run().ended("f", "unsupported", "is CPython 3.6.15, and a function needs Python 3.7");
}

#[test]
#[ignore = "needs root, perf and python3"]
fn the_thread_of_a_profile_is_no_work_left_running() {
    let script = "import functools, multiprocessing\n@functools.lru_cache(None)\n\
        def pool(): return multiprocessing.get_context('fork').Pool(1)\n\
        def f(): return pool().apply(sum, [range(500_000)])\n";
    let space = workspace("profile = true", &["f"], script);
    let ran = space.run().exits(0);
    assert!(ran.ok("f")["profile"][0]["function"].is_string(), "{}", ran.json()["caveats"]);
}
