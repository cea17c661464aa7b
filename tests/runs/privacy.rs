//! Which files a run keeps, and what it records of the environment.

use crate::workspace::{Ran, Workspace};
use labrun::lab::{Lab, Machine, Overrides};

const SOURCES: [&str; 14] = [
    "secrets.sh",
    "credentials.py",
    "run.sh",
    "tool.py",
    "helper.py",
    "pkg/__init__.py",
    "pkg/a.py",
    "pkg/b.py",
    "pkg/__main__.py",
    "sum.awk",
    "scan.c",
    "scan.h",
    "other.h",
    "video.ts",
];

/// What is kept beside a lab, in a folder of [`SOURCES`] that are empty unless `files` fills them.
fn kept(lab: &str, files: &[(&str, &str)]) -> String {
    let space = Workspace::new();
    SOURCES.iter().for_each(|name| space.write(name, ""));
    files.iter().for_each(|(name, text)| space.write(name, text));
    let machine = Machine::from(&labrun::host::describe(&space.path(""), None).unwrap());
    let lab = Lab::parse(&space.path("lab.toml"), lab, &Overrides::default(), machine).unwrap();
    Vec::from_iter(lab.files.into_keys().filter(|name| name != "lab.toml")).join(" ")
}

#[test]
fn a_command_keeps_what_it_runs_or_compiles_and_nothing_that_it_only_names() {
    for (command, expected) in [
        (". ./secrets.sh; true", ""),
        ("source secrets.sh && ./run.sh", "run.sh"),
        ("wc -l credentials.py secrets.sh # sh run.sh", ""),
        ("md5sum video.ts", ""),
        ("timeout 5 cat ./secrets.sh", ""),
        ("python3 -u tool.py credentials.py", "tool.py"),
        ("python3 -c 'print(1)' credentials.py", ""),
        ("python3 -m json.tool credentials.py", ""),
        ("python3 -m pkg", "pkg/__init__.py pkg/__main__.py"),
        ("perl -ne 'print' secrets.sh", ""),
        ("A=1 env B=2 nice -n 5 .venv/bin/python3.12 tool.py | sh -c 'bash run.sh secrets.sh'", "run.sh tool.py"),
        ("taskset -c 0 ./run.sh", "run.sh"),
        ("uv run tool.py", "tool.py"),
        ("awk -f sum.awk secrets.sh", "sum.awk"),
        ("gcc-12 -O2 scan.c -o scan", "scan.c scan.h"),
    ] {
        let lab = format!("[arms]\na = {{ command = {command:?}, shell = true }}");
        let source = "#include \"scan.h\"\n// #include \"other.h\"\n";
        assert_eq!(kept(&lab, &[("scan.c", source)]), expected, "{command}");
    }
    for (build, expected) in [
        (". ./secrets.sh; cp run.sh built; cp credentials.py elsewhere", "run.sh"),
        ("own-compiler tool.py -o built; md5sum secrets.sh", "tool.py"),
    ] {
        assert_eq!(kept(&format!("build = {build:?}\n[arms]\na = {{ command = './built' }}"), &[]), expected);
    }
    let swept = "[arms]\na = { command = 'python3 {script}', params = { script = ['tool.py', 'helper.py'] } }";
    assert_eq!(kept(swept, &[]), "helper.py tool.py");
}

#[test]
fn a_python_arm_keeps_what_it_imports_and_nothing_that_it_only_mentions() {
    for (head, expected) in [
        ("import os  # credentials come from the environment", ""),
        ("'''\nimport credentials\n'''", ""),
        ("from helper import credentials", "helper.py "),
        ("import helper as credentials", "helper.py "),
        ("if __name__ == '__main__':\n    import credentials\nimport helper", "helper.py "),
        ("def upload():\n    import credentials\ndef setup():\n    import helper", "helper.py "),
        ("if TYPE_CHECKING:\n    import credentials", ""),
        ("try: import os, helper\nexcept ImportError: pass", "helper.py "),
        ("from pkg import (\n    a,\n)", "pkg/__init__.py pkg/a.py pkg/b.py "),
        ("importlib.import_module('helper')", "helper.py "),
    ] {
        let source = format!("{head}\ndef run():\n    return 1\n");
        let files = [("tool.py", source.as_str()), ("pkg/a.py", "from . import b")];
        assert_eq!(kept("[arms]\na = { python = 'tool.py:run' }", &files), format!("{expected}tool.py"), "{head}");
    }
}

#[test]
fn a_run_lists_what_it_keeps_and_takes_a_large_file_with_the_ending_of_a_script() {
    let space = Workspace::new();
    space.write("video.ts", vec![b'G'; 17 << 20]);
    space.write("secrets.sh", "export MY_TOKEN=madeup\n");
    space.write("run.sh", "true\n");
    let commands = ["head -c 1 video.ts", ". ./secrets.sh; sh run.sh"];
    let ran = space.labrun(&["time", "--rounds", "1", "--shell", commands[0], commands[1]]).exits(0);
    ran.says("kept with the evidence: run.sh, time-").says("not kept: secrets.sh");
    space.shell("! grep -r madeup evidence").exits(0);
}

#[test]
fn a_variable_is_passed_unrecorded_and_an_inherited_secret_is_scrubbed() {
    let space = Workspace::with_lab(
        r#"shell = true
versions = 'echo $MY_TOKEN'
expect = 10
[arms]
passed = { command = 'echo ${#PGPASSWORD}', answer = 'stdout', env = { PGPASSWORD = '{$WORD}' } }
leaky = { command = 'echo "denied: $MY_TOKEN at $DATABASE_URL" >&2; false' }"#,
    );
    space.run().exits(1).says("WORD is not set");
    let variables = [("WORD", "opensesame"), ("MY_TOKEN", "made-up"), ("DATABASE_URL", "db://me:letmein@db")];
    let ran = Ran::from(space.command(&["lab.toml", "--json", "--rounds", "2"]).envs(variables).output().unwrap());
    ran.ok("passed");
    assert_eq!(ran.case("leaky")["stderr"], "denied: <$MY_TOKEN> at <$DATABASE_URL>");
    space.labrun(&["publish", "lab", "--format", "markdown", "--to", "site"]).exits(0);
    space.shell("! grep -r -e opensesame -e made-up -e letmein evidence site").exits(0);
}

#[test]
fn the_question_before_a_rerun_shows_marks_that_reorder_text_as_signs() {
    let space = Workspace::with_lab("[arms]\na = { command = \"true \\u202e \\u2066 \\u200f x\" }");
    space.run().exits(0);
    let ran = space.labrun(&["rerun", "lab"]).exits(2).says("true \u{fffd} \u{fffd} \u{fffd} x");
    assert!(!ran.stderr.contains(['\u{202e}', '\u{2066}', '\u{200f}']));
}

#[test]
fn an_answer_is_checked_as_it_was_printed_and_recorded_without_its_secret() {
    let space = Workspace::with_lab("[arms]\na = { command = 'echo {$WORD}', answer = 'stdout' }");
    let mut command = space.command(&["lab.toml", "--json", "--rounds", "2", "--set", "expect=opensesame"]);
    assert_eq!(Ran::from(command.env("WORD", "opensesame").output().unwrap()).ok("a")["answer"], "<$WORD>");
}
