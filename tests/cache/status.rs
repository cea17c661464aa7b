//! Finding files and showing what is cached.

use crate::command::Ran;
use crate::scratch::Scratch;
use labrun::sys::pagecache::page_size;
use serde_json::{Value, json};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::Stdio;

#[test]
fn a_tree_is_summed_and_mapped() {
    let scratch = Scratch::on_disk();
    scratch.cached("tree/a", 3);
    scratch.cold("tree/sub/b", 5);
    scratch.cached("tree/sub/empty", 0);
    let ran = scratch.ok("-v tree");
    assert_eq!([ran.line("Files"), ran.line("Directories"), ran.pages("Resident Pages")], ["3", "2", "3/8"]);
    assert!(ran.line("Resident Pages").ends_with("  37.5%"));
    assert!(ran.out.contains("tree/a\n[OOO] 3/3\n") && ran.out.contains("tree/sub/b\n[     ] 0/5\n"), "{ran:?}");
}

#[test]
fn wide_and_deep_trees_are_counted_exactly() {
    let scratch = Scratch::on_tmpfs();
    for n in 0..1024 {
        scratch.dirty(format!("wide/{n}"), 1);
        fs::hard_link(scratch.dirty(format!("many/{n}/file"), 1), scratch.path().join(format!("many/{n}.link")))
            .unwrap();
    }
    scratch.dirty("d/".repeat(300) + "file", 1);
    let ran = scratch.ok(".");
    assert_eq!(
        [ran.line("Files"), ran.line("Directories"), ran.pages("Resident Pages")],
        ["2049", "1327", "2049/2049"]
    );
    assert_eq!(scratch.ok("-h .").line("Files"), "3073");
    assert_eq!(scratch.ok("-t .").pages("Touched Pages"), "2049");
}

#[test]
fn links_are_followed_only_when_asked_and_loops_end() {
    let scratch = Scratch::on_disk();
    scratch.cold("outside/file", 2);
    scratch.cold("tree/file", 1);
    for (target, name) in [("../outside", "out"), (".", "loop"), ("nowhere", "broken")] {
        symlink(target, scratch.path().join("tree").join(name)).unwrap();
    }
    assert_eq!(scratch.ok("tree").pages("Resident Pages"), "0/1");
    for flags in ["-f", "-fh"] {
        let ran = scratch.ok(&format!("{flags} tree"));
        assert_eq!(ran.pages("Resident Pages"), "0/3");
        assert!(ran.err.contains("tree/loop: the symbolic link makes a loop") && ran.err.contains("tree/broken"));
    }
    assert_eq!(scratch.ok("-q tree").err, "");
    scratch.run("-f tree/broken").fails_with(1, "No such file");
}

#[test]
fn a_hard_link_is_found_under_the_name_that_is_included() {
    let scratch = Scratch::on_disk();
    fs::hard_link(scratch.cold("a", 1), scratch.path().join("b")).unwrap();
    assert_eq!(["-I a .", "-I b ."].map(|arguments| scratch.ok(arguments).line("Files").to_owned()), ["1", "1"]);
}

#[test]
fn a_missing_path_is_an_error_even_when_quiet_and_the_rest_go_on() {
    let scratch = Scratch::on_disk();
    scratch.cold("here", 1);
    for action in ["", "-t", "-e", "-l", "-dl", "-dwl"] {
        assert_eq!(scratch.run(&format!("-q {action} gone here")).fails_with(1, "gone: No such file").out, "");
    }
    assert_eq!(scratch.run("gone here").line("Files"), "1");
    scratch.run("--watch gone").fails_with(1, "gone: No such file");
    scratch.run("-qb gone").fails_with(1, "cannot read the list gone");
    scratch.run("-qb .").fails_with(1, "cannot read the list .");
}

#[test]
fn paths_come_from_a_list_too() {
    let scratch = Scratch::on_disk();
    for (name, pages) in [("a", 1), ("b\nc", 2), ("d", 4)] {
        scratch.cold(name, pages);
    }
    fs::write(scratch.path().join("lines"), "a\n\nd").unwrap();
    fs::write(scratch.path().join("nuls"), "a\0b\nc\0").unwrap();
    assert_eq!(scratch.ok("-b lines").pages("Resident Pages"), "0/5");
    let list = File::open(scratch.path().join("nuls")).unwrap();
    assert_eq!(Ran::of(scratch.command("-t -0 -b - d").stdin(list)).pages("Touched Pages"), "7");
    scratch.run("-b nuls").fails_with(1, "give -0");
}

#[test]
fn flags_that_make_no_sense_are_refused() {
    let scratch = Scratch::on_disk();
    for flags in ["-te", "-le", "-lL", "-d", "-lw", "-P pid", "-vq", "-m x", "-p 8k-4k", "--watch=0", "--watch -e"] {
        scratch.run(&format!("{flags} .")).fails_with(2, "error");
    }
    scratch.run("-h").fails_with(2, "PATH");
    assert!(scratch.ok("--help").out.contains("-h, --hard-links"));
}

#[test]
fn a_huge_sparse_file_is_measured() {
    let scratch = Scratch::on_tmpfs();
    File::options().write(true).open(scratch.dirty("sparse", 1)).unwrap().set_len(1 << 40).unwrap();
    let ran = scratch.ok("-v sparse");
    assert_eq!(ran.pages("Resident Pages"), format!("1/{}", (1 << 40) / page_size()));
    assert!(ran.out.contains(&format!("[o{}]", " ".repeat(59))), "{ran:?}");
}

#[test]
fn the_largest_cached_files_come_first() {
    let scratch = Scratch::on_disk();
    scratch.cold("cold", 50);
    for pages in 1..=9 {
        scratch.cached(format!("{pages}/file"), pages);
    }
    let file = |pages: u64| json!({ "path": format!("./{pages}/file"), "total_pages": pages, "resident_pages": pages });
    assert_eq!(scratch.ok("--json --top 2 .").json()["top"], json!([file(9), file(8)]));
    assert!(scratch.ok("--top 1 .").out.lines().nth(1).unwrap().ends_with("100%  ./9/file"));
}

#[test]
fn dirty_pages_are_shown_where_the_kernel_tells() {
    let scratch = Scratch::on_disk();
    let path = scratch.dirty("file", 6);
    let told = labrun::sys::pagecache::cachestat(&File::open(&path).unwrap(), 0..6).is_ok_and(|seen| seen.cached == 6);
    let unwritten = |json: Value| Some(json["dirty_pages"].as_u64()? + json["writeback_pages"].as_u64()?);
    let mut looks = (0..5).map(|_| {
        // Any `sync` on the machine cleans the file.
        fs::remove_file(&path).unwrap();
        scratch.dirty("file", 6);
        unwritten(scratch.ok("--json file").json())
    });
    assert!(looks.any(|pages| pages == told.then_some(6)));
    File::open(&path).unwrap().sync_all().unwrap();
    assert_eq!(unwritten(scratch.ok("--json file").json()), told.then_some(0));
}

#[test]
fn names_stay_text() {
    let scratch = Scratch::on_disk();
    let name = "a\"\x1b[2J\n  Resident Pages: 9";
    scratch.cold(name, 1);
    let ran = scratch.ok("-v .");
    assert_eq!(ran.pages("Resident Pages"), "0/1");
    assert!(!ran.out.contains('\x1b'));
    assert_eq!(scratch.ok("-v --json .").json()["entries"][0]["path"], format!("./{name}"));
    assert_eq!(scratch.ok("-v --json -I none .").json()["entries"], json!([]));
}

#[test]
fn watching_follows_changes_and_ends_with_its_reader() {
    let scratch = Scratch::on_disk();
    let path = scratch.cold("file", 4);
    let mut watcher = scratch.command("--watch=10ms --json file").stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(watcher.stdout.take().unwrap()).lines().take(3000);
    let mut resident =
        lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()["resident_pages"].clone());
    assert_eq!(resident.next().unwrap(), 0);
    fs::read(path).unwrap();
    assert!(resident.any(|pages| pages == 4));
    drop(resident);
    assert!(watcher.wait().unwrap().success());
}
