//! Every arm on each file system, as root and as an ordinary user. Each is an image file, mounted in a private namespace.

use crate::arms::{DIRECT, PLAIN, QUEUED, assert_all_right};
use crate::workloads;
use crate::workspace::{Ran, Workspace, samples};

const AS_NOBODY: &str = "setpriv --reuid 65534 --regid 65534 --clear-groups";

fn mount(kind: &str, size: &str) -> String {
    let image = |mkfs: &str, at: &str| {
        format!("truncate -s {size} image; mkfs.{mkfs} -q image > /dev/null; mount -o loop image {at}")
    };
    let mount = match kind {
        "tmpfs" => "mount -t tmpfs none disk".into(),
        "overlay" => format!(
            "{}; mkdir under/l under/u under/w; mount -t overlay none -o lowerdir=under/l,upperdir=under/u,workdir=under/w disk",
            image("ext4", "under")
        ),
        _ => image(kind, "disk"),
    };
    format!("rm -f image; mkdir -p disk under; {mount}; chmod 777 disk")
}

fn run_on(kind: &str, size: &str, user: &str, lab: &str) -> (Workspace, Ran) {
    let space = Workspace::public();
    space.write("lab.toml", format!("rounds = 1\nwarmup = 0\n{lab}"));
    let ran = space.isolated(&format!("{}; {user} ./labrun lab.toml --json --scratch disk", mount(kind, size)));
    (space, ran)
}

/// Each lab, and whether it is of direct I/O.
fn labs(kind: &str) -> Vec<(String, bool)> {
    let fixture = "[fixtures]\ndata = { size = [0, 4095, 300001] }";
    let cache = if kind == "tmpfs" { "'warm'" } else { "['warm', 'cold']" };
    let mut labs = vec![(workloads::METADATA.to_owned(), false)];
    for (arms, is_direct) in [(PLAIN, false), (QUEUED, false), (DIRECT, true)] {
        labs.push((format!("cache = {cache}\n{fixture}\n{}", arms.readers), is_direct));
        labs.push((format!("work = 'copy'\n{fixture}\n{}", arms.copiers), is_direct));
        labs.push((format!("work = 'write'\nlength = [0, 4097, 300001]\n{}", arms.writers), is_direct));
    }
    labs.push((workloads::overwrites("['write', 'mmap', 'io-uring']", false), false));
    labs.push((workloads::overwrites("['write', 'aio']", true), true));
    labs
}

fn every_arm_is_right_on(kind: &str) {
    for user in ["", AS_NOBODY] {
        for (lab, is_direct) in labs(kind) {
            let (space, ran) = run_on(kind, "512M", user, &lab);
            if is_direct && kind == "tmpfs" {
                let is_refused = |case: &serde_json::Value| {
                    case["status"] == "unsupported" && case["reason"].to_string().contains("tmpfs")
                };
                assert!(ran.cases().iter().all(is_refused), "{}", ran.stdout);
            } else {
                assert_all_right(ran);
            }
            let header = std::fs::read_to_string(space.only_run().join("run.json")).unwrap();
            assert!(header.contains(&format!("\"file_system\": \"{kind}\"")));
        }
    }
}

#[test]
#[ignore = "needs root and mkfs.ext4"]
fn direct_io_takes_the_alignment_of_the_device() {
    let lab = "rounds = 1\ndirect = true\npattern = 'random'\nchunk = [512, 4096]\n[fixtures]\ndata = { size = 100001 }\n\
        [arms]\na = { work = ['xor', 'write', 'mixed'], method = ['read', 'aio'] }";
    for (sector, unsupported) in [(512, 0), (4096, 6)] {
        let space = Workspace::with_lab(lab);
        let ran = space.isolated(&format!(
            "truncate -s 64M image; mkfs.ext4 -q -b 4096 image; mkdir disk; device=$(losetup -f --show -b {sector} image)\n\
            mount $device disk; losetup -d $device; \"$LABRUN\" lab.toml --json --scratch disk"
        ));
        let refused: Vec<_> = ran.cases().into_iter().filter(|case| case["status"] != "ok").collect();
        assert_eq!(refused.len(), unsupported, "{refused:?}");
        assert!(refused.iter().all(|case| case["reason"].to_string().contains("multiples of 4 KiB")), "{refused:?}");
    }
}

#[test]
#[ignore = "needs root and mkfs.ext4"]
fn every_arm_is_right_on_ext4_tmpfs_and_overlayfs() {
    ["ext4", "tmpfs", "overlay"].into_iter().for_each(every_arm_is_right_on);
}

#[test]
#[ignore = "needs root, mkfs.xfs and mkfs.btrfs"]
fn every_arm_is_right_on_xfs_and_btrfs() {
    ["xfs", "btrfs"].into_iter().for_each(every_arm_is_right_on);
}

#[test]
#[ignore = "needs root, mkfs.xfs and mkfs.btrfs"]
fn a_copy_that_was_a_clone_is_labelled_and_one_across_file_systems_is_refused() {
    let lab = "work = 'copy'\n[fixtures]\ndata = { size = '4MiB' }\n[arms]\nloop = {}\nkernel = { method = 'copy-file-range' }\nreflink = { method = 'reflink' }\n\
        cp = { command = 'cp --reflink=auto {file} {out}' }\nacross = { method = 'copy-file-range', output_dir = 'out', fallback = [false, true] }";
    for kind in ["xfs", "btrfs"] {
        let (space, ran) = run_on(kind, "512M", "", lab);
        ran.exits(0).ended("across fallback=false", "unsupported", "EXDEV");
        let cases_with = |flag: &str| {
            samples(&space.only_run())
                .iter()
                .filter(|sample| sample["measured"][flag] == true)
                .map(|sample| sample["case"].as_u64().unwrap())
                .collect::<std::collections::BTreeSet<_>>()
        };
        assert_eq!((cases_with("cloned"), cases_with("fell_back")), ([1, 2, 3].into(), [5].into()));
    }
}

#[test]
#[ignore = "needs 5 GiB of disk and of memory"]
fn every_method_is_right_beyond_2_gib() {
    let arms = "read = { work = ['touch', 'copy'], method = ['read', 'io-uring'], chunk = '3GiB' }\nwhole = { work = 'touch', method = ['read-all', 'mmap'] }\n\
        kernel = { work = 'copy', method = ['copy-file-range', 'sendfile', 'splice'] }";
    let space = Workspace::with_lab(&format!(
        "rounds = 1\nwarmup = 0\n[fixtures]\ndata = {{ size = 2147487745 }}\n[arms]\n{arms}"
    ));
    let ran = space.labrun(&["lab.toml", "--json"]).exits(0);
    assert!(
        ran.cases().iter().all(|case| case["status"] == "ok" && case["bytes"] == 2_147_487_745u64),
        "{}",
        ran.stdout
    );
}
