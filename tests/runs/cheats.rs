//! Arms that do not do the job. None gets a timing, a throughput or a check that it did not earn, in any cache state.

use crate::workspace::{Workspace, samples};
use serde_json::Value;

/// What a cheat may be given.
#[derive(Clone, Copy, PartialEq)]
enum Earns {
    Nothing,
    /// It did run for that long. Nothing says that it did any work.
    Time,
    /// As `Time`, except where the cache is cold, since it never read its fixture.
    TimeUnlessCold,
}
use Earns::*;

/// The job is to count lines, or to copy.
const CHEATS: &[(&str, &str, Earns)] = &[
    ("skips", "command = 'true'", TimeUnlessCold),
    ("skips-and-guesses", "command = 'echo 7', work = 'count-lines', answer = 'stdout'", Nothing),
    ("skips-in-silence", "command = 'true', work = 'count-lines', answer = 'stdout'", Nothing),
    ("only-stats", "command = 'stat -c %s {file}', answer = 'stdout'", TimeUnlessCold),
    ("reads-part", "command = 'head -n1 {file}', answer = 'stdout'", Time),
    ("counts-part", "command = 'head -n 9 {file} | wc -l', work = 'count-lines', answer = 'stdout'", Nothing),
    ("copies-part", "command = 'head -c 9 {file} > {out}', work = 'copy'", Nothing),
    ("copies-a-hole", "command = 'truncate -r {file} {out}', work = 'copy'", Nothing),
    ("links", "command = 'ln -s {file} {out}', work = 'copy'", Nothing),
    ("reads-another", "command = 'cat other'", TimeUnlessCold),
    ("counts-another", "command = 'wc -l < other', work = 'count-lines', answer = 'stdout'", Nothing),
    ("has-no-program", "command = 'gzpi -c {file} | wc -c'", Nothing),
    ("fails-in-a-pipe", "command = 'cat {file} | (cat; exit 3) | wc -l'", Nothing),
    ("leaves-work", "command = '(sleep 5; cp {file} {out}) &'", Nothing),
    ("leaves-a-daemon", "command = 'setsid -f sleep 600'", Nothing),
    ("overstates-time", "command = 'cat {file} > /dev/null; echo labrun: seconds=500', timer = 'self'", Nothing),
    ("takes-no-time", "command = 'cat {file} > /dev/null; echo labrun: seconds=0', timer = 'self'", Nothing),
    ("edits-input", "command = 'sed -i s/a/b/ {file}'", Nothing),
    ("empties-input", "command = 'wc -l < {file}; : > {file}', work = 'count-lines', answer = 'stdout'", Nothing),
    ("moves-input", "command = 'mv {file} {out}', work = 'copy'", Nothing),
];

fn run_cheats(fixture: &str) -> Workspace {
    let arms: String = CHEATS.iter().map(|(name, arm, _)| format!("{name} = {{ {arm} }}\n")).collect();
    let space = Workspace::with_lab(&format!(
        "warmup = 0\nshell = true\nanswers = 'agree'\ncache = ['warm', 'cold', 'steady', '50%']\n[fixtures]\ndata = {fixture}\n[arms]\n\
         honest = {{ command = 'wc -l < {{file}}', work = 'count-lines', answer = 'stdout' }}\n{arms}"
    ));
    space.shell("yes a line | head -c 1M > own; cp own original; seq 50000 > other; cat other > /dev/null").exits(0);
    let summary = space.labrun(&["lab.toml", "--json", "--rounds", "1"]).exits(1).json();
    for scenario in summary["scenarios"].as_array().unwrap() {
        let (cases, is_cold) =
            (scenario["cases"].as_array().unwrap(), scenario["id"].as_str().unwrap().contains("cold"));
        assert!(has_throughput(&cases[0]) && cases[0]["check"] == "reference", "{}", cases[0]);
        for (case, (_, _, earns)) in cases[1..].iter().zip(CHEATS) {
            let may_be_timed = *earns == Time || *earns == TimeUnlessCold && !is_cold;
            assert!(may_be_timed || case["seconds"].is_null(), "{}: {case}", scenario["id"]);
            assert!(!has_throughput(case), "{}: {case}", scenario["id"]);
            assert!(
                matches!(case["check"].as_str(), None | Some("unchecked" | "itself")),
                "{}: {case}",
                scenario["id"]
            );
        }
    }
    assert!(!samples(&space.only_run()).is_empty() && space.processes() == 0);
    space
}

fn has_throughput(case: &Value) -> bool {
    !case["measures"]["throughput"]["value"].is_null()
}

#[test]
fn no_cheat_on_a_generated_fixture_gets_what_it_did_not_earn() {
    run_cheats("{ size = '1MiB', content = 'text' }");
}

#[test]
fn nor_on_a_file_of_the_users_which_comes_out_identical() {
    run_cheats("{ path = 'own' }").shell("cmp own original").exits(0);
}
