//! The same arguments give the same output as Debian's vmtouch.

use crate::command::Ran;
use crate::scratch::Scratch;
use rustix::fs::{CWD, FileType, Mode, mknodat};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

fn awkward_tree() -> Scratch {
    let scratch = Scratch::on_disk();
    let at = |name: &str| scratch.path().join(name);
    for pages in [0, 1, 60, 61, 119, 120, 181, 1000] {
        scratch.cached(format!("t/sizes/{pages}.dat"), pages);
    }
    for name in [&b".hidden"[..], b"-dash", b"two words", b"[x]*", "한글.c".as_bytes(), b"latin\xe9.c"] {
        scratch.cached(at("t/odd").join(OsStr::from_bytes(name)), 2);
    }
    scratch.cold("t/a/b/cold.c", 70);
    scratch.cached("outside/far", 4);
    fs::write(at("t/a/short"), [1; 5000]).unwrap();
    File::options().write(true).open(scratch.cached("t/sparse", 9)).unwrap().set_len(30 << 20).unwrap();
    File::open(at("t/a/short")).unwrap().sync_all().unwrap();
    fs::create_dir(at("t/bare")).unwrap();
    fs::hard_link(scratch.cached("t/a/one.lnk", 3), at("t/a/b/two.lnk")).unwrap();
    fs::hard_link(at("t/sizes/0.dat"), at("t/sizes/zero.dat")).unwrap();
    let links = [("..", "t/a/b/up"), ("self", "t/self"), ("no", "t/broken"), ("../outside", "t/out"), ("a", "t/again")];
    for (target, name) in links.into_iter().chain([("short", "t/a/alias"), ("one.lnk", "t/a/soft.lnk")]) {
        symlink(target, at(name)).unwrap();
    }
    mknodat(CWD, at("t/fifo"), FileType::Fifo, Mode::RUSR, 0).unwrap();
    UnixListener::bind(at("t/socket")).unwrap();
    fs::write(at("lines"), "t/a\nt/odd/two words\n").unwrap();
    fs::write(at("nuls"), b"t/sizes\0t/odd/latin\xe9.c\0").unwrap();
    scratch
}

/// The output as a terminal would leave it, without the time.
fn seen(ran: Ran) -> Vec<String> {
    assert_eq!(ran.code, 0, "{ran:?}");
    let lines = ran.out.lines().map(|line| line.rsplit('\r').next().unwrap());
    lines.map(|line| if line.contains("Elapsed: ") { "Elapsed" } else { line }.to_owned()).collect()
}

fn vmtouch(scratch: &Scratch, arguments: &str) -> Vec<String> {
    seen(Ran::of(&mut scratch.program("vmtouch", arguments)))
}

/// The kernel may reclaim a page between the two programs' looks, so a difference has to repeat.
fn assert_same(scratch: &Scratch, arguments: &str, prepare: impl Fn()) {
    let both = || {
        prepare();
        let ours = seen(scratch.run(arguments));
        prepare();
        (ours, vmtouch(scratch, arguments))
    };
    let (ours, theirs) = (0..3).map(|_| both()).find(|(ours, theirs)| ours == theirs).unwrap_or_else(both);
    assert_eq!(ours, theirs, "for `{arguments}`");
}

#[test]
#[ignore = "needs vmtouch"]
fn status_and_maps_agree() {
    let scratch = awkward_tree();
    let selections = [
        "t",
        "t/ t/a outside",
        "t/a/short t/a/short t/a/one.lnk t/a/b/two.lnk",
        "t/out t/out/ t/fifo t/bare",
        "-f t/out t/a/alias",
        "-m 5000 t",
        "-m 0 t",
        "-m 1.5M -m 240k t",
        "-p 4k-50k t",
        "-p 5000-9000 t",
        "-p 8k- t",
        "-p -5M t",
        "-p 100k t",
        "-p - t",
        "-p 0 t",
        "-i a -i '*.dat' t",
        "-i t t/",
        "-i '*hidden' -i -dash t",
        "-I '*.c' -I '[[:digit:]]?.dat' t",
        r"-I '\[x]\*' t",
        "-I '[!a-z]*' -i sizes t",
        "-I 't/*' t",
        "-F t",
        "-b lines outside",
        "-0 -b nuls",
    ];
    for selection in selections {
        for flags in ["", "-v", "-h", "-f", "-vf", "-fh", "-vfh", "-q"] {
            assert_same(&scratch, &format!("{flags} {selection}"), || {});
        }
    }
}

#[test]
#[ignore = "needs vmtouch"]
fn loads_and_evictions_agree() {
    let scratch = awkward_tree();
    for arguments in ["-t t", "-vt t", "-tfh t", "-vt -p 8k-100k t", "-t -m 100k t", "-qt t"] {
        assert_same(&scratch, arguments, || drop(vmtouch(&scratch, "-ef t")));
    }
    for arguments in ["-e t", "-ve t", "-e -I '*.dat' t", "-qe t"] {
        assert_same(&scratch, arguments, || drop(vmtouch(&scratch, "-t t")));
    }
    for (action, share) in [("-e t", " 0%"), ("-t t/odd", " 100%")] {
        scratch.ok(action);
        assert!(vmtouch(&scratch, "t/odd")[2].ends_with(share));
    }
}
