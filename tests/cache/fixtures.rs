//! What runs ask of the cache.

use crate::scratch::Scratch;
use labrun::cache::{Eviction, Residency, evict, load, residency};
use labrun::model::WarmBy;
use labrun::sys::pagecache::{Window, huge_page_size, page_size};
use std::fs::File;
use std::io::ErrorKind;

fn known(resident: u64, total: u64) -> Residency {
    Residency::Known { resident, total }
}

pub fn map(files: &[std::path::PathBuf], slices: usize) -> std::io::Result<Option<Vec<u8>>> {
    let sizes: Vec<u64> = files.iter().map(|file| file.metadata().unwrap().len()).collect();
    labrun::cache::map(files, &sizes, slices)
}

#[test]
fn dirty_files_are_written_and_evicted() {
    let scratch = Scratch::on_disk();
    let files: Vec<_> = (0..40).map(|n| scratch.dirty(n.to_string(), n * 10)).collect();
    assert_eq!(residency(&files).unwrap(), known(7800, 7800));
    assert_eq!(evict(&files).unwrap(), Eviction { left: known(0, 7800), cause: None });
    assert_eq!(residency(&files).unwrap().fraction(), Some(0.0));
    assert!(std::fs::read(&files[39]).unwrap().iter().all(|&byte| byte == 7));
}

#[test]
fn tmpfs_keeps_its_pages_and_is_named() {
    let scratch = Scratch::on_tmpfs();
    let eviction = evict(&[scratch.dirty("secret", 9)]).unwrap();
    assert_eq!(eviction.left, known(9, 9));
    assert!(eviction.cause.is_some_and(|cause| cause.contains("tmpfs") && !cause.contains("secret")));
}

#[test]
fn mapped_and_locked_pages_stay_until_they_are_let_go() {
    let scratch = Scratch::on_disk();
    for hold in [Window::populate, Window::lock] {
        let files = [scratch.cached("held", 1), scratch.cached("free", 5)];
        let window = Window::new(&File::open(&files[0]).unwrap(), 0..1).unwrap();
        hold(&window).unwrap();
        let eviction = evict(&files).unwrap();
        assert_eq!(eviction.left, known(1, 6));
        assert!(eviction.cause.unwrap().contains("mapped or locked"));
        drop(window);
        assert_eq!(evict(&files).unwrap(), Eviction { left: known(0, 6), cause: None });
    }
}

#[test]
fn every_recipe_leaves_every_page_resident() {
    let scratch = Scratch::on_disk();
    let pages = 2 * huge_page_size() / page_size() + 3;
    for recipe in [WarmBy::Read, WarmBy::SmallPages, WarmBy::HugePages] {
        let files = [scratch.cold("large", pages), scratch.cold("small", 2), scratch.cold("empty", 0)];
        if let Err(error) = load(&files, recipe) {
            assert_eq!((recipe, error.kind()), (WarmBy::HugePages, ErrorKind::Unsupported));
        }
        assert_eq!(residency(&files).unwrap(), known(pages + 2, pages + 2));
    }
}

#[test]
fn huge_pages_are_refused_when_the_folios_are_small() {
    let scratch = Scratch::on_disk();
    let files = [scratch.cold("data", 2 * huge_page_size() / page_size())];
    load(&files, WarmBy::SmallPages).unwrap();
    let error = load(&files, WarmBy::HugePages).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().starts_with("0 B of "), "{error}");
}

#[test]
fn the_map_runs_across_files() {
    let scratch = Scratch::on_disk();
    let files = [scratch.cached("a", 3), scratch.cold("empty", 0), scratch.cold("b", 4), scratch.cached("c", 1)];
    assert_eq!(map(&files, 4).unwrap().unwrap(), [100, 50, 0, 50]);
    assert_eq!(map(&files, 3).unwrap().unwrap(), [100, 0, 50]);
    assert_eq!(map(&files, 99).unwrap().unwrap(), [100, 100, 100, 0, 0, 0, 0, 100]);
}

#[test]
fn the_map_never_rounds_to_none_or_all() {
    let scratch = Scratch::on_disk();
    let files = [scratch.cached("a", 1), scratch.cold("b", 300), scratch.cached("c", 299)];
    assert_eq!(map(&files, 2).unwrap().unwrap(), [1, 99]);
}

#[test]
fn no_pages_have_no_fraction_and_no_map() {
    let scratch = Scratch::on_disk();
    let files = [scratch.cached("empty", 0)];
    assert_eq!(residency(&files).unwrap().fraction(), None);
    assert_eq!(map(&files, 10).unwrap(), None);
    assert_eq!(evict(&[]).unwrap(), Eviction { left: known(0, 0), cause: None });
}

#[test]
fn a_missing_file_is_named() {
    let scratch = Scratch::on_disk();
    let error = residency(&[scratch.cached("here", 1), scratch.path().join("gone")]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(error.to_string().contains("gone"));
}
