//! Commands that look as if they did their work, and those that only look as if they did not.

use crate::workspace::Workspace;

const TEXT: &str = "[fixtures]\ndata = { size = '4KiB', content = 'text' }\n";

#[test]
fn a_failed_stage_fails_its_case_and_a_closed_pipe_does_not() {
    let space = Workspace::with_lab(&format!(
        r#"
        shell = true
        {TEXT}
        [arms]
        closed    = {{ command = "yes | cat | head -n1 {{file}}" }}
        complains = {{ command = "(trap '' PIPE; LC_ALL=C yes) | head -n1" }}
        excused   = {{ command = "{{ grep -c nowhere {{file}} || true; }} | cat" }}
        typo      = {{ command = "gzpi -c {{file}} | wc -c" }}
        middle    = {{ command = "cat {{file}} | (cat; exit 3) | wc -c" }}
        hidden    = {{ command = "cat missing 2>/dev/null | yes | head -n1; true" }}
        inner     = {{ command = "echo $(false | wc -c)" }}
        killed    = {{ command = "sh -c 'kill -SEGV $$' | cat" }}
        own-shell = {{ command = "sh -ec 'false | wc -c'", shell = false }}
        goes-on   = {{ command = "gzpi {{file}}; echo done" }}
        prepared  = {{ command = "true", prepare = "false | cat" }}
        "#
    ));
    let ran = space.run().exits(1);
    for arm in ["closed", "complains", "excused"] {
        ran.ok(arm);
    }
    for (arm, cause) in [
        ("typo", "`gzpi -c {file}`, a stage of its pipe, exited with status 127"),
        ("middle", "status 3"),
        ("hidden", "`cat missing 2>/dev/null`"),
        ("inner", "`false`"),
        ("killed", "status 139"),
        ("own-shell", "`false`"),
        ("goes-on", "cannot find the program `gzpi`"),
        ("prepared", "`prepare` failed"),
    ] {
        ran.ended(arm, "failed", cause);
    }
}

#[test]
fn a_command_that_leaves_a_process_running_gets_no_timing_and_leaves_none() {
    let space = Workspace::with_lab(
        r#"
        shell = true
        [arms]
        waits    = { command = "sleep 0.01 & wait" }
        ends     = { command = "sleep 600 & kill $!" }
        sleeps   = { command = "sleep 600 &" }
        spins    = { command = "while :; do :; done &" }
        detaches = { command = "setsid -f sleep 600", shell = false }
        prepared = { command = "true", prepare = "setsid -f sleep 600" }
        "#,
    );
    let ran = space.run().exits(1);
    ran.ok("waits");
    ran.ok("ends");
    for arm in ["sleeps", "spins", "detaches", "prepared"] {
        ran.ended(arm, "failed", "` running");
    }
    assert_eq!(space.processes(), 0);
}

#[test]
fn outputs_are_compared_as_bytes() {
    for (answer, one, other) in [
        ("stdout", r"caf\\351", r"caf\\350"),
        ("first-word", r"caf\\351 1", r"caf\\350 1"),
        ("stdout", r"a\\r\\nb", r"a\\nb"),
        ("first-word", r"a\\302\\240b", r"a\\302\\240c"),
        ("first-word", r"\\\\a", "a"),
    ] {
        let arm = |text| format!("{{ command = \"printf '{text}'\" }}");
        let arms = format!("[arms]\na = {}\nb = {}\nc = {}", arm(one), arm(one), arm(other));
        let ran = Workspace::with_lab(&format!("answer = '{answer}'\n{arms}")).run().exits(1);
        assert_eq!(ran.ok("b")["check"], "agreement");
        ran.ended("c", "wrong-answer", "most arms");
    }
    let arm = |byte| format!(r#"{{ command = "printf 'labrun: seconds=1e-6 answer=\\{byte}'" }}"#);
    let lab = format!("timer = 'self'\n[arms]\na = {}\nb = {}", arm(351), arm(350));
    Workspace::with_lab(&lab).run().exits(1).ended("b", "wrong-answer", "another arm");
}

#[test]
fn a_time_that_its_process_disproves_fails_the_case_and_its_claim() {
    let space = Workspace::with_lab(
        "timer = 'self'\n[arms]\nms = { command = 'echo labrun: seconds=4120' }\n\
         ok = { command = 'echo labrun: seconds=1e-6' }\n[[claims]]\nfaster = 'ok'\nthan = 'ms'",
    );
    let ran = space.run().exits(1);
    ran.ended("ms", "failed", "its whole process took only");
    assert_ne!(ran.json()["claims"][0]["verdict"], "holds");
}

#[test]
fn a_long_text_that_a_sweep_would_multiply_is_refused_in_little_memory() {
    let (long, values) = ("x".repeat(100_000), format!("{:?}", Vec::from_iter(1..=10_000)));
    for lab in [
        format!("[arms]\na = {{ command = 'echo {long} {{n}}', params = {{ n = {values} }} }}"),
        format!("params = {{ n = {values} }}\nenv = {{ A = '{long}' }}\n[arms]\na = {{ command = 'echo {{n}}' }}"),
        format!("[fixtures]\nf = {{ command = 'x {long} {{size}} {{out}}', size = {values} }}\n[arms]\na = {{}}"),
    ] {
        Workspace::with_lab(&lab)
            .shell("ulimit -v 1000000; $LABRUN check lab.toml")
            .exits(2)
            .says("multiply the lab's text");
    }
}

#[test]
fn a_lab_with_bare_carriage_returns_is_told_so() {
    for lab in ["title = 'a'\r[arms]\ra = { command = 'true' }\r", "# note\r[arms]\ra = { command = 'true' }"] {
        Workspace::with_lab(lab).labrun(&["check", "lab.toml"]).exits(2).says("carriage return");
    }
}

#[test]
fn a_folder_whose_name_is_not_utf8_is_named_as_the_cause() {
    let space = Workspace::with_lab("[arms]\na = { command = 'true' }");
    space.shell(r#"odd=$(printf 'caf\351'); mkdir $odd; cp lab.toml $odd; ln -s $odd link"#).exits(0);
    space.shell("$LABRUN caf*/lab.toml").exits(2).says(r#"caf\xE9" is not UTF-8"#);
    space.shell("cd caf*; $LABRUN time true").exits(2).says("is not UTF-8");
    space.shell("$LABRUN lab.toml --scratch link/below").exits(1).says("link/below").says("not UTF-8");
}

#[test]
#[ignore = "needs script, of util-linux"]
fn a_command_that_reads_the_terminal_fails_at_once_and_its_daemon_is_ended() {
    let space = Workspace::with_lab(
        "timeout = '60s'\n[arms]\nasks = { command = 'setsid sleep 600 & read word < /dev/tty', shell = true }",
    );
    let ran = space.shell("script -qec '$LABRUN lab.toml --json > out' /dev/null > /dev/null || cat out");
    ran.ended("asks", "failed", "it wants a terminal");
    assert_eq!(space.processes(), 0);
}

#[test]
#[ignore = "needs python3"]
fn helpers_that_end_with_their_parent_and_a_stage_that_python_finds_closed_are_no_failure() {
    let space = Workspace::with_lab(
        r#"
        [arms]
        pool   = { command = "python3 pool.py" }
        closed = { command = "python3 -c 'while True: print(1)' | head -n1", shell = true }
        "#,
    );
    space.write(
        "pool.py",
        "import multiprocessing\nif __name__ == '__main__':\n    \
         with multiprocessing.get_context('forkserver').Pool(1) as pool:\n        pool.map(abs, [1])\n",
    );
    space.labrun(&["lab.toml", "--rounds", "1"]).exits(0);
}

#[test]
fn the_memory_of_a_pipe_is_that_of_its_stages_together() {
    // Each `dd` fills its buffer, and then waits for a reader that takes its time.
    let hold = "dd if=/dev/zero bs=40M count=1 | { head -c1; sleep 0.5; }";
    let space = Workspace::with_lab(&format!("shell = true\n[arms]\ntwo = {{ command = '{hold} & {hold}; wait' }}"));
    let ran = space.labrun(&["lab.toml", "--json", "--rounds", "1"]).exits(0);
    assert!((80..100).contains(&(ran.ok("two")["peak_rss_bytes"].as_u64().unwrap() >> 20)));
}
