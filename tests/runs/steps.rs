//! The keys that say how a command is run and checked.

use crate::workspace::Workspace;
use std::fs;

const TEXT: &str = "[fixtures]\ndata = { size = '4KiB', content = 'text' }\n";

#[test]
fn verify_checks_every_sample_and_a_case_that_fails_it_is_wrong() {
    let space = Workspace::with_lab(&format!(
        r#"
        shell = true
        verify = "tac {{out}} | cmp - {{file}}"
        {TEXT}
        [arms]
        right  = {{ command = "tac {{file}} > {{out}}" }}
        short  = {{ command = "tac {{file}} | head -n3 > {{out}}" }}
        absent = {{ command = "true {{out}}" }}
        tires  = {{ command = "if [ -e was ]; then : > {{out}}; else touch was; tac {{file}} > {{out}}; fi" }}
        "#
    ));
    space.write("lines", "a\nb\nc\nd\n");
    let ran = space.labrun(&["lab.toml", "--json", "--rounds", "2", "--set", "fixtures.data.path=lines"]).exits(1);
    assert_eq!(ran.ok("right")["check"], "verified");
    for arm in ["short", "absent", "tires"] {
        ran.ended(arm, "wrong-answer", "`verify` did not pass");
    }
    assert!(ran.case("absent")["stderr"].as_str().unwrap().contains("tac"));
    assert!(fs::read_to_string(space.only_run().join("report.md")).unwrap().contains("own check of their output"));
}

#[test]
fn verified_arms_must_still_agree() {
    let arm = |answer| format!("{{ command = 'touch {{out}}; echo {answer}' }}");
    let arms = format!("[arms]\na = {}\nb = {}\nc = {}", arm(1), arm(1), arm(2));
    let ran =
        Workspace::with_lab(&format!("shell = true\nanswer = 'stdout'\nverify = 'test -f {{out}}'\n{arms}")).run();
    ran.ended("c", "wrong-answer", "most arms");
}

#[test]
fn what_cannot_work_as_meant_is_refused_before_anything_runs() {
    for (top, arm, cause) in [
        ("", "command = 'gzip -c {file}', verify = 'gzip -t {out}'", "nothing to verify"),
        ("", "method = 'read', verify = 'true'", "nothing uses `verify`"),
        ("", "command = 'true', prepare = 'sleep 600 &'", "`prepare` starts a job"),
        ("", "command = 'true', after = '(nohup sleep 600 >log 2>&1 &); true'", "`after` starts a job"),
        ("build = 'sleep 600 &'", "command = 'true'", "`build` starts a job"),
        ("", "command = 'true', shell = 'fish'", "cannot quote values for `fish`"),
        ("", "command = 'true', exit_codes = [0, 256]", "from 0 to 255"),
        ("", "command = 'true', exit_codes = []", "from 0 to 255"),
        ("", "command = 'true&&false'", "`&&` needs a shell"),
        ("", "command = 'LC_ALL=C sort {file}'", "`LC_ALL=C` needs a shell"),
        ("", "command = 'grep -v “a” {file}'", "U+201C"),
        ("", "command = 'echo a\u{a0}b'", "U+00A0"),
        ("", "command = 'wc *.toml'", "`*.toml` needs a shell"),
        ("expect = [{ answer = 1, where = { arm = 'b' } }]", "command = 'true'", "selects nothing"),
        ("expect = [1, { answer = 1, where = { arm = 'a' } }]", "command = 'true'", "two expected answers"),
    ] {
        let space = Workspace::with_lab(&format!("{top}\n{TEXT}[arms]\na = {{ {arm} }}"));
        space.labrun(&["lab.toml"]).exits(2).says(cause);
        assert!(space.runs().is_empty());
    }
}

#[test]
fn after_follows_each_prepare_even_when_the_sample_fails_and_cleanup_comes_last() {
    let space = Workspace::with_lab(&format!(
        r#"
        cache = "steady"
        cleanup = "mv good done"
        prepare = "mkdir held-{{name}}"
        after = "rmdir held-{{name}} && echo >> {{name}}"
        {TEXT}
        [arms]
        good   = {{ command = "cat {{file}}", params = {{ name = "good" }} }}
        bad    = {{ command = "false", params = {{ name = "bad" }} }}
        untidy = {{ command = "true", prepare = "true", after = "false" }}
        "#
    ));
    let ran = space.run().exits(1);
    ran.ok("good");
    ran.ended("untidy", "failed", "`after` failed");
    assert!(fs::read(space.path("done")).unwrap().len() >= 3 && fs::read(space.path("bad")).unwrap().len() == 1);
    assert!(!space.path("held-good").exists() && !space.path("held-bad").exists());
}

#[test]
fn stdin_exit_codes_and_daemon_do_what_they_say() {
    let space = Workspace::with_lab(&format!(
        r#"
        answer = "stdout"
        answers = "differ"
        {TEXT}
        [arms]
        fixture = {{ command = "wc -c", stdin = "{{file}}" }}
        own     = {{ command = "cat", stdin = "in {{n}}", params = {{ n = 1 }} }}
        missing = {{ command = "cat", stdin = "nowhere" }}
        listed  = {{ command = "grep -c nowhere {{file}}", exit_codes = [0, 1] }}
        stage   = {{ command = "grep nowhere {{file}} | wc -l", exit_codes = [0, 1], shell = true }}
        other   = {{ command = "grep x nowhere", exit_codes = [0, 1] }}
        only    = {{ command = "true", exit_codes = 1 }}
        any     = {{ command = "exit 7", exit_codes = "any", shell = true }}
        typo    = {{ command = "gzpi 2>/dev/null", exit_codes = "any", shell = true }}
        daemon  = {{ command = "setsid -f sleep 600", daemon = true }}
        "#
    ));
    space.write("in 1", "given");
    let ran = space.run().exits(1);
    for (arm, answer) in
        [("fixture", "4096"), ("own", "given"), ("listed", "0"), ("stage", "0"), ("any", ""), ("daemon", "")]
    {
        assert_eq!(ran.ok(arm)["answer"], answer);
    }
    for (arm, cause) in
        [("missing", "its `stdin`"), ("other", "status 2"), ("only", "status 0"), ("typo", "status 127")]
    {
        ran.ended(arm, "failed", cause);
    }
    assert_eq!(space.processes(), 0);
}

#[test]
#[ignore = "needs bash, and dash as sh"]
fn a_shell_by_name_runs_the_command_and_its_steps() {
    let space = Workspace::with_lab(
        r#"
        [arms]
        bash = { command = "cmp <(echo {1..3}) <(echo 1 2 3) &> /dev/null", shell = "bash", prepare = "[[ a ]]" }
        typo = { command = "gzpi |& wc -c", shell = "bash --norc" }
        dash = { command = "sleep 600 &> /dev/null", shell = true }
        "#,
    );
    let ran = space.run().exits(1);
    ran.ok("bash");
    ran.ended("typo", "failed", "status 127");
    ran.ended("dash", "failed", "shell = \"bash\"");
}

#[test]
fn expect_selects_by_an_arms_parameters_and_notes_quote_a_wrong_answer() {
    let space = Workspace::with_lab(
        r#"
        notes = "notes.md"
        answer = "first-word"
        stdin = "/dev/null"
        expect = [
            { answer = "d41d8cd98f00b204e9800998ecf8427e", where = { hash = "md5" } },
            { answer = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855", where = { hash = "sha256" } },
        ]
        [arms]
        tool   = { command = "{hash}sum", params = { hash = ["md5", "sha256"] } }
        cheats = { command = "echo not-{hash}", params = { hash = "md5" } }
        a      = { command = "echo 5" }
        b      = { command = "echo 5" }
        odd    = { command = "echo 6" }
        "#,
    );
    space.write("notes.md", "They said {{ case('cheats').answer }} and {{ case('odd').answer }}.");
    let ran = space.run().exits(1);
    assert!(["tool hash=md5", "tool hash=sha256"].iter().all(|case| ran.ok(case)["check"] == "expected"));
    ran.ended("cheats", "wrong-answer", "the lab expects");
    assert!(fs::read_to_string(space.only_run().join("report.md")).unwrap().contains("They said not-md5 and 6."));
}

#[test]
fn a_script_of_several_lines_runs_the_same_from_a_file_with_crlf() {
    let lab = "answer = 'stdout'\nshell = true\n[arms.a]\ncommand = \"\"\"\ntrue\necho a\necho 'b\\r\\nc'\n\"\"\"\n";
    let space = Workspace::with_lab(&lab.replace('\n', "\r\n"));
    assert_eq!(space.run().exits(0).ok("a")["answer"], "a\nb\r\nc");
    space.write("lab.toml", format!("{lab}oops = 1\n").replace('\n', "\r\n"));
    space.run().exits(2).says("lab.toml:9:1");
}
