//! Stored evidence lasts, whole or damaged, and a stranger's is safe to look at.
//!
//! `format-1` is a real run. It is never made again or edited: every later labrun must take it as it is.

use crate::hosts::{hashes, is_complete, json};
use crate::workspace::Workspace;
use std::fs;

const KEPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/remote/format-1");
const READERS: [&[&str]; 4] = [
    &["report", "run"],
    &["compare", "run", "twin", "--to", "compared"],
    &["publish", "run", "--format", "markdown", "--to", "site"],
    &["rerun", "run", "--yes", "--rounds", "1"],
];

/// The kept run as `run`, changed by `script`, and a later run of the same lab as `twin`.
fn with_copy(script: &str) -> Workspace {
    let space = Workspace::new();
    let twin = "sed -i 's/\"started\": \"2/\"started\": \"3/' twin/run.json";
    space.shell(&format!("cp -r '{KEPT}' run; cp -r run twin; {twin}; {script}")).exits(0);
    space
}

/// Every field of `then` is in `now`, with the same value. Later versions may add more.
#[track_caller]
fn assert_includes(now: &serde_json::Value, then: &serde_json::Value, path: &str) {
    use serde_json::Value::{Array, Object};
    match (now, then) {
        (_, Object(fields)) => {
            fields.iter().for_each(|(key, then)| assert_includes(&now[key], then, &format!("{path}/{key}")))
        }
        (Array(now), Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_includes(now, then, path))
        }
        _ if now.is_f64() && then.is_f64() => {
            let (now, then) = (now.as_f64().unwrap(), then.as_f64().unwrap());
            assert!((now - then).abs() <= 1e-9 * then.abs(), "{path}: {now} was {then}");
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}

/// Ratios and intervals are worked out by the method of the day. Medians and verdicts are left.
fn forget_estimates(figure: &mut serde_json::Value) {
    if let Some(fields) = figure.as_object_mut() {
        fields.retain(|field, _| !["estimate", "low", "high"].contains(&field.as_str()));
    }
}

#[test]
fn a_format_1_run_is_reported_with_the_medians_and_verdicts_that_it_had() {
    let space = with_copy("rm run/summary.json");
    let (now, mut then) =
        (space.labrun(&["report", "run", "--json"]).exits(0).json(), json(format!("{KEPT}/summary.json")));
    let mut cases = now["scenarios"].as_array().unwrap().iter().flat_map(|now| now["cases"].as_array().unwrap());
    // What limited a case is a judgement, which later versions may make better.
    for scenario in then["scenarios"].as_array_mut().unwrap() {
        for case in scenario["cases"].as_array_mut().unwrap() {
            case.as_object_mut().unwrap().retain(|field, _| field != "limited_by" && field != "time_shares");
            // Format 1 had no counter of the device, and gave this one the wrong name.
            case["dirtied_bytes"] = case["storage_write_bytes"].take();
            forget_estimates(&mut case["speedup"]);
            forget_estimates(&mut case["seconds"]);
            // These percentiles were of a single call.
            if let Some(latency) = case["latency"].as_object_mut() {
                latency.iter_mut().filter(|(name, _)| name.starts_with('p')).for_each(|(_, value)| drop(value.take()));
            }
            // The median of an even number of rates is not quite the rate of the median time.
            let today = cases.next().unwrap();
            for rate in ["bytes_per_second", "operations_per_second"] {
                if let Some((now, then)) = today[rate].as_f64().zip(case[rate].as_f64()) {
                    assert!((now / then - 1.0).abs() < 0.001, "{rate}: {now} was {then}");
                    case[rate] = now.into();
                }
            }
        }
    }
    for claim in then["claims"].as_array_mut().unwrap() {
        claim["pairs"].as_array_mut().unwrap().iter_mut().for_each(|pair| forget_estimates(&mut pair["speedup"]));
    }
    assert!(now["blocked"] == false && now["scenarios"][0]["blocks"].is_null());
    for field in ["complete", "scenarios", "claims", "damage"] {
        assert_includes(&now[field], &then[field], field);
    }
    assert!(now["complete"] == true && fs::read_to_string(space.path("run/report.md")).unwrap().contains("charts/"));
}

#[test]
fn a_format_1_run_is_compared_published_and_rerun_with_the_same_plan_fixtures_and_answers() {
    let space = with_copy("");
    assert_eq!(space.labrun(&["compare", "run", "twin", "--json"]).exits(0).json()["changed"], false);
    space.labrun(READERS[2]).exits(0);
    space.labrun(READERS[3]).exits(0);
    let (now, then) = (space.only_run(), space.path("run"));
    let plans = [&now, &then].map(|run| {
        let record = labrun::record::Record::load(&labrun::record::Folder::new(run)).unwrap();
        let mut plan = serde_json::to_value(record.header.plan).unwrap();
        plan["experiment"]["rules"]["rounds"].take();
        plan
    });
    assert_includes(&plans[0], &plans[1], "plan");
    assert!(is_complete(&now) && hashes(&now) == hashes(&then));
    let answers = [&now, &then].map(|run| space.shell(&format!("cat '{}/summary.json'", run.display())).cases());
    let measured =
        answers[0].iter().zip(&answers[1]).filter(|(now, then)| now["status"] == "ok" && then["status"] == "ok");
    assert!(measured.inspect(|(now, then)| assert_eq!(now["answer"], then["answer"])).count() >= 6);
}

#[test]
fn a_newer_format_asks_for_a_newer_labrun_and_fields_that_it_does_not_know_are_passed_over() {
    let space = with_copy("echo '{\"format\": 99, \"all\": \"different\"}' > run/run.json");
    for args in READERS.into_iter().chain([&["resume", "run"][..]]) {
        space.labrun(args).exits(2).says("upgrade labrun");
    }
    let space = with_copy("sed -i 's/^{/{\"later\": [1],/' run/run.json run/samples.jsonl run/scenarios.jsonl");
    let summary = space.labrun(&["report", "run", "--json"]).exits(0).json();
    assert!(summary["complete"] == true && summary["damage"].as_array().unwrap().is_empty());
}

#[test]
fn a_damaged_run_gives_what_is_whole_and_names_what_is_not() {
    let cases = [
        ("truncate -s -40 run/samples.jsonl", "of samples.jsonl is damaged"),
        ("sed -i '20s/.*/\\x00\\xff/; 21s/\"case\":./\"case\":99/' run/samples.jsonl", "2 lines of samples.jsonl"),
        ("rm run/scenarios.jsonl", "scenarios.jsonl is missing"),
        ("rm run/lab/kept.md", "lab/kept.md is missing"),
        ("echo '{' > run/revised.json", "revised.json is damaged"),
    ];
    for (harm, named) in cases {
        let space = with_copy(harm);
        let ran = space.labrun(&["report", "run", "--json"]).exits(0);
        assert!(ran.json()["damage"].to_string().contains(named), "{harm}: {}", ran.json()["damage"]);
        assert!(ran.ok("read")["seconds"]["p50"].is_f64());
        READERS[1..].iter().for_each(|args| drop(space.labrun(args).exits(0)));
    }
    let space = with_copy("sed -i '30,$d' run/samples.jsonl");
    let ran = space.labrun(&["report", "run", "--json"]).exits(0);
    assert!(ran.json()["complete"] == false && ran.cases().last().unwrap()["status"] == "pending");
    with_copy("rm run/lab/sum.sh").labrun(READERS[3]).exits(2).says("lab/sum.sh is missing");
    let space = with_copy("truncate -s 500 run/run.json");
    READERS.iter().for_each(|args| drop(space.labrun(args).exits(2).says("run.json is damaged")));
}

#[test]
fn no_name_or_link_in_a_run_leads_outside_it() {
    let link = |name: &str, to: &str| format!("rm -rf run/{name}; ln -s \"$PWD/outside/{to}\" run/{name}");
    let rename =
        |old: &str, new: &str| format!("sed -i \"s|\\\"{old}\\\"|\\\"{new}\\\"|\" run/run.json run/lab/kept.toml");
    let harms = [
        link("lab/kept.md", "kept.md"),
        link("lab", ""),
        link("samples.jsonl", "kept.md"),
        link("report.md", "kept.md"),
        link("summary.json", "new"),
        link("charts", ""),
        rename("kept.md", "../../outside/kept.md"),
        rename("kept.md", "$PWD/outside/kept.md"),
        rename("kept.toml", "../../outside/kept.toml"),
        rename("kept", "../outside/new"),
        "sed -i \"1i include = '$PWD/outside'\" run/lab/kept.toml".into(),
        "sed -i \"1i output_dir = '$PWD/outside/new'\" run/lab/kept.toml".into(),
        "rm run/scenarios.jsonl; mkfifo run/scenarios.jsonl".into(),
    ];
    for harm in harms {
        let outside =
            "cp -r run/lab outside; echo '# PRIVATE' | tee -a outside/* > outside/old.svg; cp -r outside before";
        let space = with_copy(&format!("{outside}; {harm}"));
        for args in READERS {
            let ran = space.labrun(args);
            assert!(
                ran.code.is_some_and(|code| code <= 2) && !(ran.stdout + &ran.stderr).contains("PRIVATE"),
                "{harm}"
            );
        }
        let leaks =
            space.shell("diff -r outside before; ! grep -rl PRIVATE . --exclude-dir=outside --exclude-dir=before");
        assert_eq!((leaks.code, leaks.stdout.as_str()), (Some(0), ""), "{harm}");
    }
    for name in ["evidence", ".labrun"] {
        let space = with_copy(&format!("mkdir outside; {}", link(name, "")));
        space.shell("cd run; $LABRUN rerun . --yes").exits(2).says("is a link");
    }
}

#[test]
fn only_a_run_runs_anything_from_a_lab() {
    let space = Workspace::with_lab(
        "rounds = 1\nbuild = 'echo build >> $WITNESS'\nversions = 'echo versions >> $WITNESS'\n\
         [fixtures]\ndata = { command = 'echo fixture | tee -a $WITNESS > {out}' }\n\
         [arms]\nown = { command = 'echo arm >> $WITNESS', shell = true, prepare = 'echo prepare >> $WITNESS' }",
    );
    let witnessed =
        |script: &str| space.shell(&format!("export WITNESS=$PWD/seen; : > seen; {{ {script}; }} >&2; sort -u seen"));
    assert_eq!(witnessed("$LABRUN lab.toml lab.toml").exits(0).stdout, "arm\nbuild\nfixture\nprepare\nversions\n");
    let looking =
        "set -- evidence/lab/2*; $LABRUN check $1/lab/lab.toml; $LABRUN report $1; $LABRUN report $1 --lab lab.toml
                   $LABRUN compare $1 $2; $LABRUN publish $1 --format html --to site";
    assert_eq!(witnessed(looking).exits(0).stdout, "");
}

#[test]
fn resume_believes_where_a_run_came_from_only_on_the_machine_that_it_came_from() {
    let stop = "[ -z \"$STOP\" ] || { kill $STOP; sleep 60; }";
    let space = Workspace::with_lab(&format!("rounds = 1\n[arms]\nown = {{ command = '{stop}', shell = true }}"));
    space.shell("STOP=$$ exec $LABRUN lab.toml").exits(130);
    let run = space.only_run();
    space.shell(&format!("cp -r '{}' theirs", run.display())).exits(0);
    let mut origin = json(run.join(".resume/origin.json"));
    origin["started_in"][1] = "another machine's".into();
    space.write("theirs/.resume/origin.json", origin.to_string());
    space.labrun(&["resume", "theirs"]).exits(2).says("gone or not known");
    space.labrun(&["resume", run.to_str().unwrap()]).exits(0);
}
