//! Loading and evicting, and what is said of them.

use crate::scratch::Scratch;
use labrun::sys::pagecache::{Window, page_size};
use std::fs::File;

#[test]
fn a_load_leaves_everything_resident() {
    let scratch = Scratch::on_disk();
    let pages = (40 << 20) / page_size() + 1;
    scratch.cold("large", pages);
    scratch.cold("sub/small", 2);
    let ran = scratch.ok("-vt .");
    assert_eq!(ran.pages("Touched Pages"), (pages + 2).to_string());
    assert!(ran.out.contains("./sub/small\n[OO] 2/2\n"), "{ran:?}");
    assert_eq!(scratch.ok("sub").pages("Resident Pages"), "2/2");
}

#[test]
fn a_load_fills_the_holes_of_a_tmpfs_file() {
    let scratch = Scratch::on_tmpfs();
    File::create(scratch.path().join("holes")).unwrap().set_len(5 * page_size()).unwrap();
    assert_eq!(scratch.ok("-t holes").pages("Touched Pages"), "5");
}

#[test]
fn only_pages_that_were_there_count_as_evicted() {
    let scratch = Scratch::on_disk();
    scratch.cold("cold", 100);
    scratch.cached("clean", 3);
    scratch.dirty("dirty", 40);
    let ran = scratch.ok("-ve .");
    assert_eq!(ran.pages("Evicted Pages"), "43");
    assert!(ran.out.contains("Evicting ./dirty\n"));
    assert_eq!(scratch.ok(".").pages("Resident Pages"), "0/143");
    assert_eq!(scratch.ok("-e .").line("Evicted Pages"), "0 (0)");
}

#[test]
fn a_large_file_is_evicted_to_its_last_page() {
    let scratch = Scratch::on_disk();
    let pages = (150 << 20) / page_size() + 3;
    File::create(scratch.path().join("large")).unwrap().set_len(pages * page_size() - 1).unwrap();
    scratch.ok("-t large");
    scratch.ok("-e large");
    assert_eq!(scratch.ok("large").pages("Resident Pages"), format!("0/{pages}"));
}

#[test]
fn a_range_that_cuts_large_folios_is_evicted_and_the_rest_stays() {
    let scratch = Scratch::on_disk();
    scratch.cached("file", 64);
    let range = format!("-p {}-{} file", 3 * page_size(), 41 * page_size());
    assert_eq!(scratch.ok(&format!("-e {range}")).pages("Evicted Pages"), "38");
    assert_eq!(scratch.ok(&range).pages("Resident Pages"), "0/38");
    assert_eq!(scratch.ok("file").pages("Resident Pages"), "26/64");
}

#[test]
fn eviction_on_tmpfs_fails_and_says_why() {
    let scratch = Scratch::on_tmpfs();
    scratch.dirty("a", 2);
    scratch.dirty("b", 5);
    let ran = scratch.run("-e .");
    ran.fails_with(1, "of ./b and 1 other file stayed: tmpfs");
    assert_eq!([ran.pages("Evicted Pages"), ran.pages("Stayed")], ["0", "7"]);
    scratch.run("-qe .").fails_with(1, "tmpfs");
}

#[test]
fn the_process_that_maps_a_file_is_named() {
    let scratch = Scratch::on_disk();
    scratch.cached("free", 4);
    let window = Window::new(&File::open(scratch.cached("mapped", 1)).unwrap(), 0..1).unwrap();
    window.populate().unwrap();
    let ran = scratch.run("--json -e .");
    let json = ran.fails_with(1, "of ./mapped stayed: mapped by process").json();
    assert_eq!([&json["evicted_pages"], &json["stayed"][0]["pages"]], [4, 1]);
    assert!(json["stayed"][0]["pids"].as_array().unwrap().contains(&std::process::id().into()));
}
