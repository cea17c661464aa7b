//! Every built-in method and work gives the right result.

use crate::workspace::{Ran, Workspace};

/// Arms for each kind of work.
pub struct Arms {
    pub readers: &'static str,
    pub copiers: &'static str,
    pub writers: &'static str,
}

/// What any Linux can run, anywhere.
pub const PLAIN: Arms = Arms {
    readers: r#"
[arms]
read     = { chunk = [1001, "64KiB"], pattern = ["sequential", "random"], threads = [1, 3] }
read-all = { method = "read-all", threads = [1, 2] }
mmap     = { method = "mmap", populate = [false, true], advice = ["normal", "sequential"], threads = 2 }
scatter  = { method = "mmap", pattern = "random", chunk = 5000 }
"#,
    copiers: r#"
[arms]
plain  = { method = ["read", "mmap"], chunk = "12KiB", threads = [1, 2] }
whole  = { method = ["read-all", "copy-file-range", "sendfile", "splice"], threads = [1, 2] }
synced = { method = ["read", "sendfile"], chunk = "64KiB", sync = ["end", 2], target = "written" }
clone  = { method = "reflink", fallback = true }
"#,
    writers: r#"
[arms]
plain = { method = ["write", "mmap"], chunk = [1001, "2MiB"], threads = [1, 2], pattern = "random" }
named = { method = "read" }
"#,
};

/// What a container may deny, or a kernel lack.
pub const QUEUED: Arms = Arms {
    readers: r#"
[arms]
queued = { method = ["io-uring", "aio"], chunk = "4KiB", depth = 5, pattern = ["sequential", "random"] }
huge   = { method = ["read", "read-all"], buffer = "huge-pages", threads = 2 }
"#,
    copiers: r#"
[arms]
queued = { method = ["io-uring", "aio"], chunk = "12KiB", threads = [1, 2] }
synced = { method = "io-uring", chunk = "12KiB", depth = 3, sync = 4 }
"#,
    writers: r#"
[arms]
queued = { method = ["io-uring", "aio"], chunk = [1001, "2MiB"], threads = 2, pattern = "random" }
"#,
};

pub const DIRECT: Arms = Arms {
    readers: r#"
[arms]
direct = { chunk = "8KiB", direct = true, threads = [1, 2] }
queued = { method = ["io-uring", "aio"], chunk = "4KiB", depth = 5, direct = true, pattern = ["sequential", "random"] }
"#,
    copiers: r#"
[arms]
direct = { method = ["read", "io-uring", "aio"], chunk = "12KiB", direct = true }
"#,
    writers: r#"
[arms]
direct = { method = ["write", "io-uring", "aio"], chunk = "8KiB", direct = true, sync = "end", buffer = ["fresh", "huge-pages"] }
"#,
};

#[track_caller]
pub fn assert_all_right(ran: Ran) -> Ran {
    let ran = ran.exits(0);
    for case in ran.cases() {
        assert!(case["status"] == "ok", "{}: {} {}", case["id"], case["status"], case["reason"]);
    }
    ran
}

#[track_caller]
pub fn run_once(lab: &str) -> Ran {
    assert_all_right(Workspace::with_lab(&format!("rounds = 1\nwarmup = 0\n{lab}")).labrun(&["lab.toml", "--json"]))
}

const SIZES: &str = "[0, 1, 4095, 4097, 200003]";

fn check_readers(Arms { readers, .. }: &Arms) -> Ran {
    let fixture = format!("[fixtures]\ndata = {{ size = {SIZES}, content = 'f64' }}");
    run_once(&format!("work = ['byte-sum', 'touch', 'f64-sum', 'none']\n{fixture}\n{readers}"))
}

fn check_copiers(Arms { copiers, .. }: &Arms) {
    run_once(&format!("work = 'copy'\n[fixtures]\ndata = {{ size = {SIZES} }}\n{copiers}"));
}

fn check_writers(Arms { writers, .. }: &Arms) {
    run_once(&format!("work = 'write'\nlength = [0, 1, 4097, 2200003]\n{writers}"));
}

fn check_trees_and_parts(arms: &Arms) {
    for (work, arms) in [("xor", arms.readers), ("copy", arms.copiers)] {
        run_once(&format!("work = '{work}'\n[fixtures]\ntree = {{ size = 5000, files = 7 }}\n{arms}"));
        let ran = run_once(&format!(
            "work = '{work}'\noffset = '8KiB'\nlength = 70001\n[fixtures]\ndata = {{ size = '128KiB' }}\n{arms}"
        ));
        assert!(ran.cases().iter().all(|case| case["bytes"] == 70001));
    }
}

#[test]
fn every_reader_agrees_with_plain_code_on_awkward_sizes() {
    assert_eq!(check_readers(&PLAIN).cases().len(), 4 * 5 * 15);
}

#[test]
fn every_copy_equals_its_source_on_awkward_sizes() {
    check_copiers(&PLAIN);
}

#[test]
fn every_write_reads_back() {
    check_writers(&PLAIN);
}

#[test]
fn trees_and_parts_work_with_every_method() {
    check_trees_and_parts(&PLAIN);
}

#[test]
#[ignore = "needs io_uring, native AIO, direct I/O and huge pages"]
fn so_do_queues_direct_io_and_huge_pages() {
    for arms in [&QUEUED, &DIRECT] {
        check_readers(arms);
        check_copiers(arms);
        check_writers(arms);
        check_trees_and_parts(arms);
    }
}

#[test]
fn answers_are_the_known_ones() {
    let space = Workspace::new();
    space.write("abc", "abc");
    space.write("lab.toml", "work = ['byte-sum', 'xor', 'touch', 'count-lines', 'xxh3', 'sha256', 'blake3']\n[fixtures]\nf = { path = 'abc' }\n[arms]\nread = { chunk = 2 }");
    let answers: Vec<_> =
        space.run().exits(0).cases().iter().map(|case| case["answer"].as_str().unwrap().to_owned()).collect();
    let hashes = [
        "78af5f94892f3950",
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
        "6437b3ac38465133ffb63b75273a8db548c558465d79db03fd359c6cd5bd9d85",
    ];
    assert_eq!(answers, [&["294", "96", "97", "0"][..], &hashes].concat());
}

#[test]
#[ignore = "needs io_uring, native AIO and direct I/O"]
fn a_hash_gets_its_bytes_in_order_from_a_queue() {
    run_once(
        "work = 'xxh3'\n[fixtures]\ndata = { size = '3MB' }\n[arms]\nshared = { method = 'io-uring', work = 'blake3', threads = 3 }\nqueued = { method = ['io-uring', 'aio'], chunk = '4KiB', depth = 64, direct = [true, false] }",
    );
}

#[test]
fn threads_share_blake3_without_changing_it() {
    run_once(
        "work = 'blake3'\nthreads = 3\n[fixtures]\ndata = { size = [0, '3MB'] }\ntree = { size = 70001, files = 5 }\n[arms]\na = { method = ['read', 'read-all', 'mmap'] }",
    );
}

#[test]
#[ignore = "needs b3sum and xxhsum"]
fn hashes_and_line_counts_match_their_own_tools() {
    for (work, tool) in [
        ("sha256", "sha256sum {file}"),
        ("blake3", "b3sum {file}"),
        ("count-lines", "wc -l {file}"),
        ("xxh3", "xxhsum -H3 < {file} | grep -oE [0-9a-f]\\{16\\}"),
    ] {
        let arms = format!(
            "own = {{ method = 'mmap' }}\ntool = {{ command = '{tool}', shell = true, answer = 'first-word' }}"
        );
        let ran = run_once(&format!(
            "work = '{work}'\n[fixtures]\ndata = {{ size = '3MB', content = 'csv' }}\n[arms]\n{arms}"
        ));
        assert_eq!(ran.ok("own")["answer"], ran.ok("tool")["answer"]);
    }
}

#[test]
fn a_copy_of_20_chunks_takes_41_calls_and_the_kernels_takes_one() {
    let ran = run_once(
        "work = 'copy'\n[fixtures]\ndata = { size = '20MiB' }\n[arms]\nloop = { chunk = '1MiB' }\nkernel = { method = 'copy-file-range' }",
    );
    assert_eq!([&ran.ok("loop")["io_calls"], &ran.ok("kernel")["io_calls"]], [41, 1]);
}

#[test]
#[ignore = "needs strace"]
fn system_calls_are_counted_for_the_timed_region_only() {
    let ran = run_once(
        "work = 'copy'\nsyscalls = true\n[fixtures]\ndata = { size = '4MiB' }\n[arms]\nloop = { chunk = '1MiB' }\ndd = { command = 'dd if={file} of={out} bs=1M status=none' }",
    );
    let (own, dd) = (ran.ok("loop")["syscalls"].clone(), ran.ok("dd")["syscalls"].clone());
    assert!(own["read"] == 5 && own["write"] == 4 && own["openat"] == 2 && own["execve"].is_null(), "{own}");
    assert!(dd["write"] == 4 && dd["execve"] == 1 && dd["poll"].is_null(), "{dd}");
}

#[test]
fn without_strace_the_run_goes_on_and_says_so() {
    let space = Workspace::with_lab("syscalls = true\n[fixtures]\ndata = { size = 100 }\n[arms]\nread = {}");
    let ran =
        Ran::from(space.command(&["lab.toml", "--json", "--rounds", "2"]).env("PATH", "/nowhere").output().unwrap())
            .exits(0);
    assert!(ran.ok("read")["syscalls"].is_null());
    assert!(std::fs::read_to_string(space.only_run().join("report.md")).unwrap().contains("strace is not installed"));
}

#[test]
fn anonymous_memory_tells_read_all_from_mmap() {
    let ran = Workspace::with_lab("work = 'touch'\n[fixtures]\ndata = { size = '32MiB' }\n[arms]\nall = { method = 'read-all' }\nmmap = { method = 'mmap' }").run().exits(0);
    let mib = |arm, field: &str| ran.ok(arm)[field].as_u64().unwrap() >> 20;
    assert!(mib("all", "anon_bytes") >= 31 && mib("mmap", "anon_bytes") < 8 && mib("mmap", "peak_rss_bytes") >= 31);
}

#[test]
fn a_kernel_copy_of_a_tree_takes_one_call_a_file_for_any_number_of_threads() {
    let ran = run_once(
        "[fixtures]\ntree = { size = '256KiB', files = 5 }\n[arms]\na = { method = ['copy-file-range', 'sendfile'], threads = [1, 8] }",
    );
    assert!(ran.cases().iter().all(|case| case["io_calls"] == 5), "{}", ran.stdout);
}

#[test]
fn what_the_host_lacks_is_unsupported_and_the_rest_run() {
    let ran = Workspace::with_lab("[fixtures]\ndata = { size = 100 }\n[arms]\nfar = { cpus = '1000' }\nread = {}")
        .run()
        .exits(0);
    ran.ended("far", "unsupported", "CPU 1000");
    assert!(ran.ok("read")["speedup"].is_null());
}
