//! A cache state is proved by what reads did, on files and file systems that hide it.

use crate::workspace::{Ran, Workspace, samples, wait_until};
use std::process::Stdio;

const STATES: &str = "work = 'none'\n[arms]\nwarm = {}\ncold = { cache = 'cold' }\nsteady = { cache = 'steady' }\n\
    direct = { cache = 'cold', direct = true }\ncat = { cache = 'cold', command = 'cat {file}' }\n[fixtures]\n";

#[test]
fn a_cold_command_whose_reading_another_process_did_is_discarded() {
    let wait =
        "echo >> count; if test $(wc -l < count) = 2; then touch waiting; until test -e go; do sleep 0.01; done; fi";
    let space = Workspace::with_lab(&format!(
        "cache = 'cold'\nrounds = 2\n[fixtures]\nown = {{ path = 'own' }}\n[arms]\nsum = {{ command = '{wait}; cksum < {{file}}', shell = true }}"
    ));
    space.write("own", vec![1; 4 << 20]);
    let child = space.command(&["lab.toml", "--json"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| space.path("waiting").exists());
    space.shell("cat own .labrun/*/copy-0/own 2> /dev/null | cksum; touch go").exits(0);
    assert_eq!(Ran::from(child.wait_with_output().unwrap()).exits(0).ok("sum")["discarded"], 1);
    for sample in samples(&space.only_run()).iter().filter(|sample| sample["status"] == "ok") {
        assert!(sample["measured"]["storage_read_bytes"].as_u64() >= Some(4 << 20), "{sample}");
    }
}

#[test]
fn blocks_that_were_allocated_and_never_written_are_holes() {
    let space = Workspace::with_lab(&format!("{STATES}own = {{ path = 'own' }}"));
    space
        .shell("fallocate -l 8M own; dd if=/dev/urandom of=own bs=1M count=2 conv=notrunc,fsync; cat own > /dev/null")
        .exits(0);
    let ran = space.run().exits(0);
    assert!(ran.cases().iter().all(|case| case["status"] == "ok" && case["discarded"] == 0), "{}", ran.stdout);
    assert!(std::fs::read_to_string(space.only_run().join("run.json")).unwrap().contains("\"has_holes\": true"));
}

#[test]
fn a_file_with_four_names_counts_once() {
    let space = Workspace::with_lab(&format!(
        "{}own = {{ path = 'tree' }}",
        STATES.replace("cat {file}", "cat {file}/b {file}/c")
    ));
    space
        .shell("mkdir tree; head -c 1M /dev/urandom > tree/a; for name in b c d; do ln tree/a tree/$name; done")
        .exits(0);
    let ran = space.run().exits(0);
    assert!(ran.ok("cold")["bytes"] == 1 << 20 && ran.ok("cat")["discarded"] == 0);
}

#[test]
fn a_few_random_reads_find_a_cache_that_is_really_steady() {
    let space = Workspace::with_lab(
        "cache = 'steady'\npattern = 'random'\nchunk = '4KiB'\nreads = 20\n[fixtures]\ndata = { size = '4MiB' }\n[arms]\nread = {}\nmmap = { method = 'mmap' }",
    );
    assert!(space.run().exits(0).cases().iter().all(|case| case["resident_before"].as_f64() > Some(0.99)));
    let timed = samples(&space.only_run()).into_iter().filter(|sample| sample["kind"] == "timed");
    let answers: std::collections::BTreeSet<_> =
        timed.map(|sample| (sample["measured"]["answer"].to_string(), sample["round"].as_u64())).collect();
    let [first, second] = Vec::from_iter(answers).try_into().expect("the cases of a round agree");
    assert_ne!(first.0, second.0);
}

#[test]
#[ignore = "needs root and mkfs.btrfs"]
fn a_compressed_file_can_be_cold_and_not_direct_also_under_overlayfs() {
    for place in ["disk/l", "merged"] {
        let space = Workspace::with_lab(&format!("{STATES}own = {{ path = '{place}/own' }}"));
        let script = "truncate -s 256M image; mkfs.btrfs -q image > /dev/null; mkdir disk merged; mount -o loop image disk
            mkdir disk/l disk/u disk/w; btrfs property set disk/l compression zstd; yes line | head -c 8M > disk/l/own; sync -f disk
            mount -t overlay none -o lowerdir=disk/l,upperdir=disk/u,workdir=disk/w merged
            $LABRUN lab.toml --json --rounds 2";
        let ran = space.isolated(script).exits(0);
        for arm in ["cold", "cat"] {
            assert!((1..4 << 20).contains(&ran.ok(arm)["storage_read_bytes"].as_u64().unwrap()), "{place}");
        }
        ran.ended("direct", "unsupported", "read through the cache");
    }
}

#[test]
#[ignore = "needs root and bindfs"]
fn on_fuse_a_refusal_names_its_cause_and_host_agrees_with_a_run() {
    let space = Workspace::with_lab(&format!("{STATES}data = {{ size = '2MiB' }}"));
    let on_fuse = |command: &str| {
        space.isolated(&format!(
            "mkdir -p under disk; bindfs under disk; trap 'umount disk' EXIT; $LABRUN {command} --json --scratch disk"
        ))
    };
    let (ran, host) = (on_fuse("lab.toml --rounds 2").exits(0), on_fuse("host").json());
    ran.ok("steady");
    for state in ["warm", "cold"] {
        ran.ended(state, "unsupported", "`cache = \"steady\"` works here");
        assert_eq!(host["supports"][format!("{state} cache")]["reason"], ran.case(state)["reason"]);
    }
    assert_eq!(host["supports"]["direct"]["supported"], ran.case("direct")["status"] == "ok");
}
