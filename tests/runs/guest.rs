//! What needs a machine of its own: memory limits, files larger than RAM, and a kernel without `cachestat`.

use crate::workspace::{Ran, Workspace};

const ARMS: &str = "[arms]\nstream = { cache = 'steady', method = ['read', 'mmap', 'io-uring'] }\nwarm = {}\nall = { cache = 'steady', method = 'read-all' }";

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

fn boot(space: &Workspace, script: &str) {
    boot_with(space, script, "192M");
}

fn boot_with(space: &Workspace, script: &str, rest: &str) {
    space.write("script", script);
    space.shell(&format!("'{PROJECT}/tests/runs/guest.sh' $LABRUN '{PROJECT}/target/guest/vmlinuz' . {rest}")).exits(0);
}

fn summary(space: &Workspace, name: &str) -> Ran {
    space.shell(&format!("cat after/{name}")).exits(0)
}

fn assert_streams_but_is_never_held(ran: &Ran) {
    for method in ["read", "mmap", "io-uring"] {
        let case = ran.ok(&format!("stream method={method}"));
        assert!(
            case["resident_before"].as_f64().unwrap() < 0.9 && case["storage_read_bytes"].as_u64().unwrap() > 0,
            "{case}"
        );
    }
    ran.ended("warm", "unsupported", "a warm cache needs");
    ran.ended("all", "unsupported", "`read-all` needs");
}

#[test]
#[ignore = "needs QEMU, busybox and .ci/guest"]
fn a_fixture_larger_than_ram_streams_through_every_method() {
    let space = Workspace::with_lab(&format!(
        "rounds = 1\nwarmup = 0\nwork = 'none'\n[fixtures]\ndata = {{ size = '1.25 x ram', content = 'zeros' }}\n{ARMS}"
    ));
    boot(&space, "labrun lab.toml --json > summary");
    assert_streams_but_is_never_held(&summary(&space, "summary"));
}

#[test]
#[ignore = "needs QEMU, busybox and .ci/guest"]
fn memory_limit_holds_for_root_and_in_a_delegated_group_and_is_unsupported_without_one() {
    let fixtures = "[fixtures]\ndata = { size = '40MiB', content = 'zeros' }";
    let more = "roomy = { memory_limit = '64MiB' }\nhog = { command = 'dd if=/dev/zero of=/dev/null bs=60M count=1', cache = 'steady' }";
    let space = Workspace::with_lab(&format!(
        "rounds = 1\nwarmup = 0\nwork = 'none'\nmemory_limit = '32MiB'\n{fixtures}\n{ARMS}\n{more}"
    ));
    boot(
        &space,
        "labrun lab.toml --json > root || true
         su tester -c 'labrun lab.toml --json --evidence e1' > undelegated || true
         group=/sys/fs/cgroup/tester; mkdir $group; chown -R 1000 $group
         sh -c \"echo 0 > $group/cgroup.procs; exec su tester -c 'exec labrun lab.toml --json --evidence e2'\" > delegated || true
         find /sys/fs/cgroup -name 'labrun*' > left; cat $group/cgroup.subtree_control >> left",
    );
    for ran in ["root", "delegated"].map(|name| summary(&space, name)) {
        assert_streams_but_is_never_held(&ran);
        assert_eq!(ran.ok("roomy")["resident_before"], 1.0);
        ran.ended("hog", "failed", "SIGKILL");
    }
    summary(&space, "undelegated").ended("roomy", "unsupported", "no group is delegated");
    assert_eq!(summary(&space, "left").stdout.trim(), "");
}

#[test]
#[ignore = "needs QEMU, busybox and .ci/guest"]
fn memory_limit_holds_in_a_scope_from_systemd_for_root_and_for_a_user() {
    let fixtures = "[fixtures]\ndata = { size = '40MiB', content = 'zeros' }";
    let space = Workspace::with_lab(&format!(
        "rounds = 1\nwarmup = 0\nwork = 'none'\nmemory_limit = '32MiB'\n{fixtures}\n{ARMS}"
    ));
    let script = "labrun lab.toml --json > root
        busybox su tester -c 'XDG_RUNTIME_DIR=/run/user/1000 labrun lab.toml --json --evidence e1' > user";
    boot_with(&space, script, &format!("512M '{PROJECT}/target/guest/systemd'"));
    for name in ["root", "user"] {
        assert_streams_but_is_never_held(&summary(&space, name));
    }
}

#[test]
#[ignore = "needs QEMU, busybox and .ci/guest"]
fn a_run_on_linux_6_1_has_true_cache_states_and_the_same_fixtures_as_here() {
    let space = Workspace::with_lab(
        "rounds = 2\n[fixtures]\ndata = { size = '1100kB', content = ['random', 'text'] }\n[arms]\ncold = { cache = 'cold' }\nwarm = {}",
    );
    boot(&space, "labrun lab.toml --json > summary");
    let guest = summary(&space, "summary");
    assert_eq!([&guest.ok("cold")["resident_before"], &guest.ok("warm")["resident_before"]], [0.0, 1.0]);
    space.labrun(&["lab.toml"]).exits(0);
    let hashes = |evidence: &str| space.shell(&format!("grep blake3 {evidence}/lab/*/run.json")).exits(0).stdout;
    assert_eq!(hashes("after/evidence"), hashes("evidence"));
}

#[test]
#[ignore = "needs QEMU and .ci/aarch64"]
fn on_aarch64_fixtures_have_the_same_hashes_and_works_the_same_answers() {
    let space = Workspace::with_lab(
        "rounds = 1\nwarmup = 0\nwork = ['byte-sum', 'xor', 'touch', 'count-lines', 'f64-sum', 'xxh3', 'sha256', 'blake3']
         [fixtures]\ndata = { size = 200003, content = 'f64' }
         [arms]\nread = { chunk = 5000, cache = 'cold' }\nmmap = { method = 'mmap' }\nring = { method = 'io-uring', direct = true }",
    );
    space.write(
        "contents.toml",
        "[fixtures]\nd = { size = '2100kB', content = ['random', 'text', 'csv', 'zeros', 'f64'] }
         tree = { size = 10, files = 3 }\n[arms]\na = {}",
    );
    let script =
        "labrun fixtures contents.toml made > hashes; rm -r made; labrun lab.toml --json > summary; uname -m > machine";
    space.write("script", script);
    let guest = format!("'{PROJECT}/target/guest/aarch64'");
    space
        .shell(&format!("ARCH=aarch64 '{PROJECT}/tests/runs/guest.sh' {guest}/labrun {guest}/vmlinuz . 512M"))
        .exits(0);
    space.shell(&script.replace("labrun ", "$LABRUN ")).exits(0);

    assert_eq!(summary(&space, "machine").stdout, "aarch64\n");
    assert_eq!(summary(&space, "hashes").stdout, space.shell("cat hashes").stdout);
    let (there, here) = (summary(&space, "summary").cases(), space.shell("cat summary").cases());
    assert_eq!((there.len(), here.len()), (24, 24));
    for (there, here) in there.iter().zip(&here) {
        assert!(there["status"] == "ok" && there["answer"] == here["answer"], "{there}\n{here}");
    }
}
