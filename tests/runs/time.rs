//! `labrun time`, as a user of hyperfine types it.

use crate::workspace::{Ran, Workspace};
use serde_json::{Value, json};
use std::fs;

fn time(space: &Workspace, arguments: &str) -> Ran {
    space.shell(&format!("$LABRUN time {arguments}"))
}

fn read(space: &Workspace, name: &str) -> String {
    fs::read_to_string(space.path(name)).unwrap()
}

fn results(space: &Workspace) -> Vec<Value> {
    serde_json::from_str::<Value>(&read(space, "o.json")).unwrap()["results"].as_array().unwrap().clone()
}

fn column(results: &[Value], field: &str) -> Value {
    results.iter().map(|result| result[field].clone()).collect()
}

#[test]
fn setup_prepare_conclude_and_cleanup_run_in_hyperfines_order() {
    let space = Workspace::new();
    let steps = "-s 'printf s$A >>log' -p 'printf p >>log' -C 'printf C >>log' -c 'printf c >>log'";
    time(&space, &format!("-w 1 -r 2 -S --env 'A=\"1 2\"' {steps} 'printf \"[$A]\" >>log'").replace("s$A", "\"s$A\""))
        .exits(0);
    assert_eq!(read(&space, "log"), "s1 2p[1 2]Cp[1 2]Cp[1 2]Cc");
}

#[test]
fn a_setup_that_uses_a_parameter_is_in_force_for_each_sample_of_its_own_command() {
    let space = Workspace::new();
    time(&space, "-r 3 -P n 1 2 -s 'mkdir d; touch d/{n}' -c 'rm -r d' 'test -f d/{n}'").exits(0);
    assert!(!space.path("d").exists());
    time(&space, "-r 3 -p 'echo a >f' -p 'echo b >f' --env A=1 --env B=1 -S 'grep a f && [ $A ]' 'grep b f && [ $B ]'")
        .exits(0);
}

#[test]
fn the_json_has_the_fields_of_both_generations_of_hyperfine() {
    let space = Workspace::new();
    time(&space, "-r 3 -P t 0.001 0.002 -D 0.001 'sleep {t}' false -i --export-json o.json").exits(0);
    let found = results(&space);
    assert_eq!(column(&found, "command"), json!(["sleep 0.001", "sleep 0.002", "false"]));
    assert_eq!(found[1]["parameters"], json!({ "t": { "value": "0.002" } }));
    assert_eq!((&found[2]["exit_codes"], &found[2]["measurements"][0]["exit_code"]), (&json!([1, 1, 1]), &json!(1)));
    let mut times: Vec<f64> = serde_json::from_value(found[1]["times"].clone()).unwrap();
    assert_eq!(found[1]["measurements"][2]["time_wall_clock"], json!({ "value": times[2], "unit": "second" }));
    times.sort_by(f64::total_cmp);
    let mean = times.iter().sum::<f64>() / 3.0;
    let stddev = (times.iter().map(|time| (time - mean).powi(2)).sum::<f64>() / 2.0).sqrt();
    assert!(times[0] >= 0.002);
    for (field, right) in
        [("min", times[0]), ("median", times[1]), ("max", times[2]), ("mean", mean), ("stddev", stddev)]
    {
        assert!((found[1][field].as_f64().unwrap() - right).abs() < 1e-12, "{field}");
        assert_eq!(found[1]["summary"]["time_wall_clock"][field], found[1][field]);
    }
}

#[test]
fn a_value_is_pasted_into_the_command_and_its_name_as_hyperfine_does() {
    let space = Workspace::new();
    let exports = "--export-schema 1 --export-json o.json --export-csv o.csv --export-markdown o.md";
    space.write("o.csv", "from an earlier run");
    time(&space, &format!("-r 2 -L args '-n a\\,b,-z a' -n 'is {{args}}' 'test {{args}}' {exports}")).exits(1);
    let found = results(&space);
    assert_eq!(
        (column(&found, "command"), &found[0]["parameters"]),
        (json!(["is -n a,b"]), &json!({ "args": "-n a,b" }))
    );
    let csv = read(&space, "o.csv");
    assert!(
        csv.starts_with("command,mean,stddev,median,user,system,min,max,parameter_args\n\"is -n a,b\",0."),
        "{csv}"
    );
    let table = read(&space, "o.md");
    assert!(
        table.starts_with("| Command | Mean [") && table.ends_with("| `is -z a` | – | – | – | – | failed |\n"),
        "{table}"
    );
}

#[test]
fn input_and_listed_statuses_reach_the_command() {
    let space = Workspace::new();
    space.write("in", "abc");
    assert_eq!(time(&space, "-r 1 -N --input in --answer stdout --json cat").exits(0).ok("cat")["answer"], "abc");
    let ran = time(&space, "-r 1 --json --ignore-failure=3 --shell=sh 'exit 3' 'exit 4' true").exits(1);
    ran.ended("exit 4", "failed", "status 4");
    assert!(ran.ok("exit 3") != ran.ok("true"));
}

#[test]
fn the_word_after_shell_is_a_shell_only_if_it_names_one() {
    for (arguments, arms) in [
        ("--shell sh 'echo a' 'echo b'", ["echo a", "echo b"]),
        ("'echo a' --shell '/bin/sh -e' 'echo b'", ["echo a", "echo b"]),
        ("--shell 'sh -c :' 'echo b | cat'", ["sh -c :", "echo b | cat"]),
        ("--shell none 'echo a' 'echo b'", ["echo a", "echo b"]),
    ] {
        let cases = time(&Workspace::new(), &format!("-r 1 --json {arguments}")).exits(0).cases();
        assert_eq!(column(&cases, "arm"), json!(arms));
    }
}

#[test]
fn what_would_be_timed_as_something_else_is_refused_with_the_way_to_say_it() {
    let space = Workspace::new();
    space.write("a.txt", "x");
    for command in
        ["echo hi; sleep 1", "a&&b", "a>b", "ls $HOME", "grep x *.txt", "LC_ALL=C sort f", "cd /", "true\ntrue"]
    {
        space.labrun(&["time", command]).exits(2).says("add --shell");
    }
    for (arguments, advice) in [
        ("-m 5", "--runs"),
        ("--max-runs=5", "budget"),
        ("--show-output", "--answer"),
        ("-u millisecond", "seconds"),
        ("--reference false", "first"),
        ("--output=null", "pipe"),
        ("--export-orgmode o", "--export-markdown"),
        ("--shell fish", "cannot quote values"),
        ("-p a -p b", "once for each"),
        ("-n a -n b", "-n is given 2 times"),
        ("-p 'sleep 600 &'", "starts a job"),
        ("-L n 1,2", "nothing uses the parameter `n`"),
        ("--env A", "NAME=VALUE"),
        ("--export-json no/o.json", "does not exist"),
        ("--file a.txt --export-csv a.txt", "write over an input"),
    ] {
        time(&space, &format!("{arguments} true")).exits(2).says(advice);
    }
    assert!(space.runs().is_empty());
}

#[test]
fn the_lab_holds_no_home_and_no_name_and_runs_again() {
    let space = Workspace::new();
    for file in ["home/a log", "home/b", "data/madeup/c"] {
        space.write(file, "x\n");
    }
    let user = "export HOME=$PWD/home USER=madeup; $LABRUN";
    let commands = r#""wc -l '$HOME/a log'" "wc -l $HOME/b" "wc -l data/$USER/c" "wc -l {file}" 'wc -l ~/b'"#;
    let flags = r#"-r 1 --answer first-word --file data/$USER/c --input $HOME/b --env A=$HOME -p "test -f $HOME/b""#;
    space.shell(&format!("{user} time {commands} {flags}")).exits(0);
    assert_eq!(space.shell("grep -rlF -e madeup -e $PWD/home evidence || true").stdout, "");
    space.shell(&format!("cp evidence/*/*/lab/*.toml again.toml; {user} again.toml")).exits(0);
}

#[test]
fn one_command_alone_shows_its_spread_cpu_time_and_memory() {
    let shown = time(&Workspace::new(), "-r 5 'sleep 0.001'").exits(0).stdout;
    assert!(["range ", "CPU time ", "peak memory "].iter().all(|words| shown.contains(words)), "{shown}");
}

#[test]
fn a_sweep_is_shown_with_its_values_and_an_export_can_have_standard_output_to_itself() {
    let space = Workspace::new();
    space.write("in", "abc");
    let ran =
        time(&space, "-r 1 -L n 1,2 'head -c{n} {file}' --file in --export-json -").exits(0).says("head -c2 FILE");
    assert_eq!(ran.json()["results"][1]["command"], "head -c2 {file}");
}

#[test]
fn a_failure_that_is_ignored_is_still_told() {
    let space = Workspace::new();
    let shown = time(&space, "-r 2 -i true false --export-markdown o.md").exits(0).stdout;
    assert!(shown.contains("! false exited with an error status"), "{shown}");
    assert!(read(&space, "o.md").ends_with("(exited with an error) |\n"));
}
