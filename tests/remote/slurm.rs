//! `--slurm`, against a real Slurm of one live node.

use crate::hosts::{ENDLESS, LAB, assert_nothing_stays, assert_partial, beside, is_complete, json, run_of};
use crate::workspace::Workspace;

const LABRUN: &str = "$LABRUN lab.toml --slurm --partition bench --host-label '{host}'";
const QUEUE_EMPTIES: &str = "await '[ -z \"$(squeue --noheader)\" ]'";

#[test]
#[ignore = "needs root, slurm-wlm, munge and iproute2"]
fn each_node_is_had_whole_with_the_users_options_and_one_that_is_down_is_not_waited_for() {
    let ask = "['scontrol show job $SLURM_JOB_ID', 'scontrol show step $SLURM_JOB_ID.0']";
    let space = Workspace::with_lab(&format!("versions = {ask}\n{LAB}"));
    beside(&space, "slurm", &format!("{LABRUN} --nodelist 'node[1-3]' --slurm-options '--time=7 --comment=\"a b\"'"))
        .exits(1)
        .says("error: node2: Slurm says that it is down: bad disk")
        .says("error: node3: cannot reach it: salloc: error: ");
    let run = run_of(&space, "node1");
    let told = json(run.join("run.json"))["versions"].to_string();
    for words in ["Partition=bench", "OverSubscribe=NO", "TimeLimit=00:07:00", "Comment=a b", "CPUs=2 Tasks=1"] {
        assert!(told.contains(words), "no {words} in {told}");
    }
    assert!(is_complete(&run) && !space.path(".labrun").exists());
    assert_nothing_stays(&space, &[]);
}

#[test]
#[ignore = "needs root, slurm-wlm, munge and iproute2"]
fn without_a_list_the_node_is_slurms_choice_or_the_allocations() {
    let space = Workspace::with_lab(LAB);
    beside(&space, "slurm", &format!("{LABRUN}; salloc --partition bench --exclusive {LABRUN}")).exits(0);
    assert!(is_complete(&run_of(&space, "slurm")) && is_complete(&run_of(&space, "node1")));
}

#[test]
#[ignore = "needs root, slurm-wlm, munge and iproute2"]
fn an_interrupted_job_leaves_the_queue_and_a_cancelled_one_keeps_its_samples() {
    let space = Workspace::with_lab(ENDLESS);
    let script = format!(
        "SLOW=1 {LABRUN} --nodelist node1 & running=$!; await 'came_home node1'
         {LABRUN} --nodelist node1 2> queued & await 'grep -q queued queued'; kill $!; wait $! || echo queued: $? >&2
         await '[ $(squeue --noheader | wc -l) = 1 ]'
         scancel --name labrun; wait $running || echo cancelled: $? >&2; {QUEUE_EMPTIES}"
    );
    beside(&space, "slurm", &script)
        .exits(0)
        .says("queued: 130")
        .says("cancelled: 1\n")
        .says("error: node1: ")
        .says("revoked");
    assert_partial(&space.only_run());
    assert_nothing_stays(&space, &[]);
    assert!(!space.path(".labrun").exists());
}

#[test]
#[ignore = "needs root, slurm-wlm, munge and iproute2"]
fn inside_a_step_it_shares_that_steps_cpus_and_beside_one_it_says_why_it_waits() {
    let space = Workspace::with_lab(LAB);
    space.write(
        "beside.sh",
        format!(
            "srun --whole sh -c 'touch held; until grep -q squeue said; do sleep 0.1; done' &
             until [ -e held ]; do sleep 0.1; done; {LABRUN} --evidence second 2> said"
        ),
    );
    let inside = format!("timeout 60 srun --partition bench --exclusive --cpus-per-task 2 {LABRUN}");
    beside(&space, "slurm", &format!("{inside}; timeout 60 salloc --partition bench --exclusive sh beside.sh"))
        .exits(0);
    assert!(is_complete(&run_of(&space, "node1")) && space.path("second").exists());
}
