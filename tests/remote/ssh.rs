//! `--ssh`, against a real sshd.

use crate::hosts::{ENDLESS, LAB, assert_nothing_stays, assert_partial, beside, hashes, is_complete, run_of};
use crate::workspace::Workspace;

const FOLDERS: [&str; 4] = ["servers/one/home", "servers/one/tmp", "servers/two/home", "servers/two/tmp"];
const LABRUN: &str = "$LABRUN lab.toml --ssh-config \"$SSH_CONFIG\" --host-label '{host}'";

#[test]
#[ignore = "needs root, openssh-server and iproute2"]
fn hosts_that_are_up_are_compared_and_the_others_are_reported_with_their_cause() {
    let space = Workspace::with_lab(LAB);
    let ran = beside(&space, "sshd", &format!("{LABRUN} --ssh down --ssh one --ssh locked --ssh two"))
        .exits(1)
        .says("error: down: cannot reach it: ssh: connect to host 127.0.0.1 port 2223: Connection refused")
        .says("error: locked: cannot reach it: root@127.0.0.1: Permission denied")
        .says("two: [1/1] data");
    let [one, two] = ["one", "two"].map(|label| run_of(&space, label));
    assert!(is_complete(&one) && is_complete(&two) && ran.stdout.contains("comparisons/"), "{}", ran.stdout);
    assert_eq!((hashes(&one), space.runs().len()), (hashes(&two), 2));
    assert_nothing_stays(&space, &FOLDERS);
}

#[test]
#[ignore = "needs root, openssh-server and iproute2"]
fn a_connection_cut_in_mid_run_keeps_its_samples_and_costs_no_other_host() {
    let space = Workspace::with_lab(ENDLESS);
    // The server's process for the session is killed, as when a host's sshd dies.
    let cut = "kill -KILL $(cat servers/one/session)";
    let script = format!("{LABRUN} --ssh one --ssh two & await 'came_home one'; {cut}; wait $!");
    beside(&space, "sshd", &script)
        .exits(1)
        .says("error: one: it dropped out: ")
        .says("samples that came home are kept");
    assert_partial(&run_of(&space, "one"));
    assert!(is_complete(&run_of(&space, "two")));
    assert_nothing_stays(&space, &FOLDERS);
}

#[test]
#[ignore = "needs root, openssh-server and iproute2"]
fn when_the_network_goes_silent_both_ends_give_up() {
    let space = Workspace::with_lab(ENDLESS);
    let script = format!(
        "{LABRUN} --ssh one --host-timeout 5s & await 'came_home one'; ip link set lo down
         wait $! || echo status $? >&2
         await '[ -z \"$(ls -A servers/one/home)\" ]'; kill $(cat servers/one/session)"
    );
    beside(&space, "sshd", &script).exits(0).says("one: it dropped out: no answer for 5").says("status 1");
    assert_partial(&space.only_run());
    assert_nothing_stays(&space, &FOLDERS);
}

#[test]
#[ignore = "needs root, openssh-server and iproute2"]
fn ctrl_c_stops_the_host_and_brings_its_samples_home() {
    let space = Workspace::with_lab(ENDLESS);
    // As a terminal does, to the whole process group. By the time that labrun ends, the host is clean.
    let script = format!(
        "setsid env --default-signal=INT {LABRUN} --ssh one & await 'came_home one'; kill -INT -$!
         wait $! || echo status $? >&2; rmdir servers/one/home"
    );
    let ran = beside(&space, "sshd", &script).exits(0).says("status 130");
    assert!(!ran.stderr.contains("error"), "{}", ran.stderr);
    assert_partial(&space.only_run());
    assert_nothing_stays(&space, &FOLDERS[1..]);
}
