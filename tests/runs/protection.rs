//! The user's files come out identical, whatever their code does, and labrun removes only what it made.

use crate::workspace::{Ran, Workspace, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::process::Stdio;

const MAKE: &str =
    "mkdir -p mine/tree/sub; seq 20000 > mine/a.log; cp mine/a.log mine/tree/sub/b; cp mine/a.log mine/target
    ln -s target mine/link; ln -s $PWD/mine/tree/sub/b mine/tree/inner";
const DESCRIBE: &str = "cd mine; find a.log target link tree -printf '%p %y %m %i %n %T@ %l\\n' | sort; cat a.log target tree/sub/b | cksum";

const SPOILERS: &str = r#"
shell = true
answers = "differ"
[fixtures]
own = { path = ["mine/a.log", "mine/link", "mine/tree"] }
[arms]
sed      = { command = "find {file} ! -type d | xargs sed -i s/1/X/" }
gzip     = { command = "gzip -rf {file}" }
move     = { command = "mv {file} {out}" }
folder   = { command = "mv -T $(dirname {file}) {out}" }
remove   = { command = "rm -r {file}" }
append   = { command = "for f in $(find -L {file} -type f); do echo x >> $f; done" }
chmod    = { command = "chmod -R a-w {file} && find -H {file} -type f | xargs truncate -s 1" }
link     = { command = "ln $(find -L {file} -type f -print -quit | xargs realpath) {out} && echo x > {out}" }
prepare  = { command = "true", prepare = "rm -r {file}" }
after    = { command = "true", after = "rm -r {file}" }
stage    = { command = "ls {file} | (cat; exit 3) | wc -l" }
honest   = { command = "find -H {file} -type f | xargs cat | wc -l", answer = "stdout" }
built-in = { method = "read", work = "count-lines" }
"#;

/// Runs every spoiler by `run`, which ends in the path of labrun.
fn spoil(space: &Workspace, run: &str) -> Ran {
    space.write("lab.toml", SPOILERS);
    let before = space.shell(DESCRIBE).exits(0).stdout;
    let ran = space.shell(&format!("{run} lab.toml --json --rounds 1 --set warmup=0")).exits(1);
    assert_eq!(space.shell(DESCRIBE).exits(0).stdout, before);
    for case in ran.cases() {
        if ["honest", "built-in"].contains(&case["id"].as_str().unwrap()) {
            assert_eq!(case["answer"], "20000", "{case}");
        } else {
            assert!(case["status"] == "failed" && case["seconds"].is_null(), "{case}");
        }
    }
    ran
}

#[test]
fn no_arm_or_step_can_change_a_file_a_link_or_a_tree() {
    let space = Workspace::new();
    space.shell(MAKE).exits(0);
    spoil(&space, "$LABRUN");
}

#[test]
#[ignore = "needs root, setpriv and unshare"]
fn nor_as_root_or_an_ordinary_user_with_or_without_namespaces() {
    let nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups";
    // The limit is that of a user namespace made for this test, and the process then has no capability in it.
    let confined = "unshare --user --map-root-user sh -c 'echo 0 > /proc/sys/user/max_user_namespaces
        exec setpriv --bounding-set -all --inh-caps -all \"$@\"' sh";
    for (user, limit, is_copy) in [("", "", false), (nobody, "", false), ("", confined, true), (nobody, confined, true)]
    {
        let space = Workspace::public();
        space.shell(MAKE).exits(0);
        if user == nobody {
            space.shell("chown -hR 65534:65534 mine").exits(0);
        }
        let ran = spoil(&space, &format!("{user} {limit} ./labrun"));
        assert_eq!(ran.stderr.contains("gets a copy"), is_copy, "{}", ran.stderr);
    }
}

#[test]
fn a_lab_that_names_a_set_user_id_program_gets_a_copy() {
    let space = Workspace::with_lab(
        "[fixtures]\nown = { path = 'mine/a.log' }\n[arms]\nwc = { command = 'wc -l {file}', prepare = './privileged' }",
    );
    space.shell(&format!("{MAKE}; cp /bin/true privileged; chmod u+s privileged")).exits(0);
    space.run().exits(0).says("gets a copy of mine/a.log, since `./privileged`").ok("wc");
}

#[test]
fn the_generator_of_a_derived_fixture_cannot_change_its_source() {
    let space = Workspace::with_lab(
        "[fixtures]\nown = { path = 'mine/a.log' }\ngz = { from = 'own', command = 'gzip {file} && mv {file}.gz {out}' }\n[arms]\nread = {}",
    );
    space.shell(MAKE).exits(0);
    let before = space.shell(DESCRIBE).stdout;
    space.run().exits(1).says("generator of fixture `gz`");
    space.labrun(&["fixtures", "lab.toml", "made"]).exits(1).says("generator of fixture `gz`");
    assert_eq!(space.shell(DESCRIBE).stdout, before);
}

#[test]
fn a_hang_up_or_a_kill_in_the_middle_of_a_move_loses_nothing() {
    for signal in [Signal::SIGHUP, Signal::SIGKILL] {
        let space = Workspace::with_lab(
            "[fixtures]\nown = { path = 'mine/a.log' }\n[arms]\n\
             move = { command = 'mv {file} {out}; touch moved; sleep 600; mv {out} {file}', shell = true }",
        );
        space.shell(MAKE).exits(0);
        let before = space.shell(DESCRIBE).stdout;
        let child = space.command(&["lab.toml"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until(|| space.path("moved").exists());
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap());
        if signal == Signal::SIGHUP {
            ran.exits(130).says("labrun resume");
        }
        wait_until(|| space.processes() == 0);
        space.labrun(&["host"]).exits(0);
        assert!(space.shell(DESCRIBE).stdout == before && !space.path(".labrun").exists());
    }
}

#[test]
fn a_folder_that_only_looks_like_labruns_stays_and_so_does_what_a_link_leads_to() {
    let space = Workspace::with_lab(
        "[arms]\nlink = { command = 'rmdir $(dirname {out}); ln -s $PWD/labrun-scratch-backup $(dirname {out})', shell = true }",
    );
    space.write("labrun-scratch-backup/thesis.tex", "precious");
    space.labrun(&["lab.toml", "--rounds", "2", "--scratch", "."]).exits(0);
    assert_eq!(space.shell("find labrun-* -type f").stdout, "labrun-scratch-backup/thesis.tex\n");
}

#[test]
fn a_file_that_another_process_appends_to_is_said_to_be_changing() {
    let space = Workspace::with_lab(
        "[fixtures]\nlog = { path = 'access.log' }\n[arms]\nwc = { command = 'wc -l {file}', prepare = 'touch waiting; until test -e go; do sleep 0.01; done' }",
    );
    space.write("access.log", "GET /\n");
    let child =
        space.command(&["lab.toml", "--json", "--rounds", "2"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    wait_until(|| space.path("waiting").exists());
    space.shell("echo 'GET /more' >> access.log; touch go").exits(0);
    let ran = Ran::from(child.unwrap().wait_with_output().unwrap());
    if ran.stderr.contains("gets a copy") {
        // The copy stands still.
        ran.exits(0).ok("wc");
    } else {
        ran.exits(1).ended("wc", "failed", "access.log is changing: another process");
    }
}
