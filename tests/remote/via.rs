//! `--via`, and all that the ways of reaching a host have in common. The hosts here are folders of this machine.

use crate::hosts::{ENDLESS, LAB, assert_nothing_stays, assert_partial, hashes, is_complete, json, run_of};
use crate::workspace::{LABRUN, Ran, Workspace, samples, wait_until};
use std::fs;
use std::process::Stdio;

/// The command for a host that has the folder `name` for its home and its temporary files.
fn host(space: &Workspace, name: &str, environment: &str) -> String {
    let dir = space.path(name);
    fs::create_dir_all(&dir).unwrap();
    let dir = shell_words::quote(dir.to_str().unwrap());
    format!("env -C {dir} HOME={dir} TMPDIR={dir} LABRUN_LOCK={dir} {environment}")
}

#[test]
fn one_host_gives_the_evidence_of_a_local_run_with_none_of_its_names() {
    let lab = "answer = 'first-word'\nversions = 'echo $HOME; pwd'\nnotes = '../notes.md'\n";
    let space = Workspace::new();
    space.write("labs/lab.toml", format!("{lab}{LAB}own = {{ command = 'sh \"한글/count.sh\" {{file}}' }}"));
    space.write("labs/한글/count.sh", "wc -c < \"$1\"");
    space.write("notes.md", "Notes from above.");
    let ran = space.labrun(&["labs/lab.toml", "--json", "--via", &host(&space, "faraway", "")]).exits(0);
    let run = space.only_run();
    assert_eq!((ran.json(), &ran.ok("own")["answer"]), (json(run.join("summary.json")), &"65536".into()));
    assert!(fs::read_to_string(run.join("report.md")).unwrap().contains("Notes from above."));
    assert_eq!(space.shell("grep -rl faraway evidence").stdout, "");
    assert_nothing_stays(&space, &["faraway"]);

    space.labrun(&["labs/lab.toml", "--host-label", "here"]).exits(0);
    let local = run_of(&space, "here");
    assert_eq!(json(run.join("run.json"))["plan"], json(local.join("run.json"))["plan"]);
    assert_eq!((hashes(&run), samples(&run).len()), (hashes(&local), samples(&local).len()));
    space.shell(&format!("diff -r '{}/lab' '{}/lab'", run.display(), local.display())).exits(0);
}

#[test]
fn hosts_run_at_the_same_time() {
    // Neither build ends until both have begun.
    let build =
        "touch $MEET/$NAME; for i in $(seq 1200); do [ -e $MEET/a -a -e $MEET/b ] && exit; sleep 0.05; done; false";
    let space = Workspace::with_lab(&format!("build = '{build}'\n{LAB}"));
    space.write("meet/.keep", "");
    let [a, b] =
        ["a", "b"].map(|name| host(&space, name, &format!("NAME={name} MEET='{}'", space.path("meet").display())));
    let ran = space.labrun(&["lab.toml", "--via", &a, "--via", &b, "--host-label", "box", "--json"]).exits(0);
    assert!(
        ran.json()["changed"].is_boolean()
            && is_complete(&run_of(&space, "box-1"))
            && is_complete(&run_of(&space, "box-2"))
    );
}

#[test]
fn two_ways_into_one_machine_take_turns() {
    // The first to go does not end until the other has been told to wait.
    let build = "for i in $(seq 1200); do grep -q \"same machine as env\" $LOG && exit; sleep 0.05; done; false";
    let space = Workspace::with_lab(&format!("build = '{build}'\n{LAB}"));
    space.shell("LOG=$PWD/log $LABRUN lab.toml --via env --via 'env A=1' 2> log").exits(0);
    // The machine's own lock did not have to step in: it does not reach from one container to another.
    space.shell("! grep 'another labrun is measuring' log").exits(0);
    assert_eq!(space.runs().len(), 2);
}

#[test]
fn paths_are_the_hosts_own_and_one_that_lacks_the_fixture_costs_only_itself() {
    let space = Workspace::new();
    space.write(
        "labs/lab.toml",
        "rounds = 1\n[fixtures]\nlog = { path = 'log' }\n[arms]\nlines = { work = 'count-lines' }",
    );
    space.write("a/labs/log", "1\n2\n3\n");
    let ran =
        space.labrun(&["labs/lab.toml", "--json", "--via", &host(&space, "b", ""), "--via", &host(&space, "a", "")]);
    assert_eq!(ran.exits(1).says("cannot find `log`").ok("lines")["answer"], "3");
    assert_nothing_stays(&space, &["b"]);
}

#[test]
fn a_host_that_cannot_be_used_is_reported_with_its_cause() {
    let space = Workspace::with_lab(LAB);
    let other = if cfg!(target_arch = "aarch64") { "x86_64" } else { "aarch64" };
    let claiming = |name: &str, uname: &str| {
        space
            .shell(&format!("mkdir {name}; printf '#!/bin/sh\\necho {uname}' > {name}/uname; chmod +x {name}/uname"))
            .exits(0);
        format!("env PATH={name}:/usr/bin:/bin")
    };
    let hosts = [
        (claiming("arm", &format!("Linux {other}")), "give a build for it with --binary"),
        (claiming("mac", "Darwin arm64"), "it runs Darwin, and labrun needs Linux"),
        ("no-such-program".into(), "cannot find the program `no-such-program`"),
        ("sh -c 'echo No such container >&2; exit 1'".into(), "cannot reach it: No such container"),
        ("sh -c 'sh < /dev/null'".into(), "it must pass standard input on"),
        ("sh -c 'exec sleep 600'".into(), "cannot reach it: no answer for 5"),
    ];
    let mut args = vec!["lab.toml", "--host-timeout", "5s"];
    args.extend(hosts.iter().flat_map(|(command, _)| ["--via", command]));
    let ran = space.labrun(&args).exits(1);
    for (command, cause) in &hosts {
        let line = ran.stderr.lines().find(|line| line.starts_with(&format!("error: {command}: ")));
        assert!(line.is_some_and(|line| line.contains(cause)), "no `{cause}` in:\n{}", ran.stderr);
    }
    assert!(space.runs().is_empty());
    assert_nothing_stays(&space, &[]);
}

#[test]
#[cfg(all(target_env = "gnu", not(target_feature = "crt-static")))]
fn a_build_for_another_c_library_is_told_from_other_failures() {
    let space = Workspace::with_lab(LAB);
    // The kernel and the loader then refuse it just as they do on a host with musl, or with an older glibc.
    for (needs, instead, complaint) in
        [("/ld-linux", "/ld-other", "not found"), ("GLIBC_2.17", "GLIBC_9.17", "GLIBC_9.17")]
    {
        let mut bytes = fs::read(LABRUN).unwrap();
        let at = memchr::memmem::find(&bytes, needs.as_bytes()).unwrap();
        bytes[at..at + needs.len()].copy_from_slice(instead.as_bytes());
        space.write("other", bytes);
        let ran = space.labrun(&["lab.toml", "--binary", "other", "--via", &host(&space, "a", "")]).exits(1);
        ran.says("labrun does not start there").says(complaint).says("send a static one with --binary");
        assert_nothing_stays(&space, &["a"]);
    }
    space.labrun(&["lab.toml", "--binary", "lab.toml", "--via", "env"]).exits(2).says("lab.toml is no program");
}

#[test]
fn a_host_cleans_up_however_this_end_stops_and_a_long_sample_is_no_silence() {
    for (signal, code) in [("TERM", Some(130)), ("KILL", None)] {
        let space = Workspace::with_lab(ENDLESS);
        let mut command = space.command(&["lab.toml", "--host-timeout", "5s", "--via", &host(&space, "a", "SLOW=1")]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until(|| space.runs().first().is_some_and(|run| samples(run).len() > 2));
        if code.is_some() {
            wait_until(|| space.shell("[ $(cat a/.labrun/*/lab/count | wc -l) = 25 ]").code == Some(0));
            std::thread::sleep(std::time::Duration::from_secs(6));
            assert!(child.try_wait().unwrap().is_none());
        }
        space.shell(&format!("kill -{signal} {}", child.id())).exits(0);
        assert_eq!(Ran::from(child.wait_with_output().unwrap()).code, code);
        assert_nothing_stays(&space, &["a"]);
        if code.is_some() {
            assert_partial(&space.only_run());
            assert_eq!(samples(&space.only_run()).len(), 24);
        }
    }
}
