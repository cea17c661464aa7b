//! Other file systems, on images that each test mounts where only it can see them.

use crate::command::Ran;
use crate::scratch::Scratch;
use labrun::cache::{Residency, evict, load, residency};
use labrun::model::WarmBy;
use labrun::sys::pagecache::{Window, huge_page_size, page_size};
use nix::sched::{CloneFlags, unshare};
use std::fs::{self, File};

const IMAGE_SIZE: u64 = 64 << 20;

/// Runs a test on a thread with mounts of its own, which end with it. An ext4 image is mounted at each of `images`.
fn with_images(images: &[&str], test: impl FnOnce(&Scratch) + Send) {
    let scratch = Scratch::on_disk();
    let inside = || {
        unshare(CloneFlags::CLONE_NEWNS).unwrap();
        run(&scratch, "mount", "--make-rprivate /");
        for name in images {
            fs::create_dir_all(scratch.path().join(name)).unwrap();
            File::create(scratch.path().join(format!("{name}.img"))).unwrap().set_len(IMAGE_SIZE).unwrap();
            run(&scratch, "mkfs.ext4", &format!("-q -b 4096 {name}.img"));
            run(&scratch, "mount", &format!("-o loop {name}.img {name}"));
        }
        test(&scratch);
    };
    std::thread::scope(|scope| scope.spawn(inside).join().unwrap());
}

fn run(scratch: &Scratch, program: &str, arguments: &str) -> String {
    let ran = Ran::of(&mut scratch.program(program, arguments));
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.out
}

/// As `with_images`, with `merged` laid over `lower`, which holds the dirty file `old` of 5 pages.
fn with_overlay(test: impl FnOnce(&Scratch) + Send) {
    with_images(&["lower", "top"], |scratch| {
        scratch.dirty("lower/old", 5);
        for name in ["top/upper", "top/work", "merged"] {
            fs::create_dir(scratch.path().join(name)).unwrap();
        }
        run(scratch, "mount", "-t overlay -o lowerdir=lower,upperdir=top/upper,workdir=top/work,xino=off none merged");
        test(scratch);
    });
}

#[test]
#[ignore = "needs root and e2fsprogs"]
fn overlayfs_is_measured_evicted_and_loaded_in_both_layers() {
    with_overlay(|scratch| {
        scratch.dirty("merged/new", 3);
        assert_eq!(scratch.ok("merged").pages("Resident Pages"), "8/8");
        assert_eq!(scratch.ok("-F merged").pages("Resident Pages"), "8/8");
        assert_eq!(scratch.ok("-e merged").pages("Evicted Pages"), "8");
        assert_eq!(scratch.ok("lower top/upper").pages("Resident Pages"), "0/8");
        assert_eq!(scratch.ok("-t merged").pages("Touched Pages"), "8");
        assert_eq!(scratch.ok("lower top/upper").pages("Resident Pages"), "8/8");
    });
}

#[test]
#[ignore = "needs root and e2fsprogs"]
fn overlayfs_hides_neither_a_holder_nor_that_residency_is_hidden() {
    with_overlay(|scratch| {
        assert_eq!(Ran::of(&mut scratch.unprivileged("merged/old")).pages("Resident Pages"), "unknown/5");
        let window = Window::new(&File::open(scratch.path().join("merged/old")).unwrap(), 0..5).unwrap();
        window.lock().unwrap();
        scratch.run("-e merged").fails_with(1, "locked by process");
    });
}

#[test]
#[ignore = "needs root and e2fsprogs"]
fn a_fixture_on_overlayfs_warms_as_it_does_beneath() {
    with_overlay(|scratch| {
        let total = 2 * huge_page_size() / page_size();
        scratch.dirty("merged/data", total);
        let outcomes = ["top/upper/data", "merged/data"].map(|name| {
            let files = [scratch.path().join(name)];
            assert_eq!(evict(&files).unwrap().left, Residency::Known { resident: 0, total });
            let outcome = load(&files, WarmBy::HugePages).map_err(|error| error.kind());
            assert_eq!(residency(&files).unwrap(), Residency::Known { resident: total, total });
            outcome
        });
        assert_eq!(outcomes[0], outcomes[1]);
    });
}

#[test]
#[ignore = "needs root and e2fsprogs"]
fn a_crawl_can_stay_on_the_file_system_of_each_path() {
    with_images(&["tree/disk"], |scratch| {
        scratch.cold("tree/near", 1);
        scratch.cold("tree/disk/far", 2);
        let total = |arguments: &str| scratch.ok(&format!("-i '*.img' {arguments}")).pages("Resident Pages").to_owned();
        assert_eq!(["tree", "-F tree", "-F tree/near tree/disk"].map(total), ["0/3", "0/1", "0/3"]);
    });
}

#[test]
#[ignore = "needs root and e2fsprogs"]
fn a_block_device_has_its_real_size() {
    with_images(&["disk"], |scratch| {
        let device = run(scratch, "findmnt", "-n -o SOURCE disk");
        assert_eq!(scratch.ok(&format!("--json {device}")).json()["total_pages"], IMAGE_SIZE / page_size());
    });
}
