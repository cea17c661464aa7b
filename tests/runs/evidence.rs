//! What a run leaves in `evidence/`.

use crate::workspace::{Ran, Workspace};
use labrun::model::{Kind, Measured, Sample};
use labrun::record::{Folder, Record, Recorder, Scrubber};
use labrun::units::{Bytes, Nanos};
use proptest::prelude::*;
use std::fs;

const LAB: &str = "[fixtures]\ndata = { size = '64KiB' }\n[arms]\nread = {}\nmmap = { method = 'mmap' }\n";

#[test]
fn report_gives_the_very_bytes_that_the_run_wrote_and_no_run_replaces_another() {
    let space = Workspace::with_lab(LAB);
    let printed = space.run().exits(0).stdout;
    let run = space.only_run();
    let derived = || ["summary.json", "report.md"].map(|name| fs::read_to_string(run.join(name)).unwrap());
    let first = derived();
    assert_eq!(first[0], printed);
    fs::remove_file(run.join("report.md")).unwrap();
    space.labrun(&["report", run.to_str().unwrap()]).exits(0);
    space.labrun(&["lab.toml", "lab.toml", "--rounds", "1"]).exits(0);
    assert_eq!((derived(), space.runs().len()), (first, 3));
    assert!(
        space.path("evidence/README.md").exists() && !space.path(".labrun").exists() && !run.join(".resume").exists()
    );
}

#[test]
fn evidence_names_no_home_user_host_or_environment() {
    let space = Workspace::with_lab(&format!(
        "versions = 'echo $HOME/x; id -un; uname -n'\n{LAB}leaky = {{ command = 'echo {{file}} $HOME/x $PWD >&2; false', shell = true }}"
    ));
    space.write("home/own", "data");
    let (home, own) = (space.path("home"), format!("fixtures.data.path={}", space.path("home/own").display()));
    Ran::from(
        space
            .command(&["lab.toml", "--rounds", "1", "--set", &own])
            .env("HOME", &home)
            .env("TOKEN", "hunter2")
            .output()
            .unwrap(),
    )
    .exits(1);
    let folder = space.path("").components().next_back().unwrap().as_os_str().to_str().unwrap().to_owned();
    assert_eq!(space.shell(&format!("! grep -rF -e '{folder}' -e hunter2 evidence")).exits(0).stdout, "");
    assert!(fs::read_to_string(space.only_run().join("run.json")).unwrap().contains(r"~/x\n<user>\n<host>"));
}

#[test]
fn a_scratch_folder_of_the_users_keeps_what_it_had_and_gains_nothing() {
    let space = Workspace::with_lab(LAB);
    space.write("mine/labrun-notes.txt", "kept");
    space.labrun(&["lab.toml", "--rounds", "1", "--scratch", "mine"]).exits(0);
    assert_eq!(space.shell("ls -A mine").stdout, "labrun-notes.txt\n");
}

#[test]
fn any_samples_come_back_from_the_record_as_they_went_in() {
    let space = Workspace::with_lab(LAB);
    space.run().exits(0);
    let folder = Folder::new(space.only_run());
    let sample = (0usize..2, any::<u32>(), 1..u64::MAX, any::<Option<u64>>(), "(?s).{0,40}", prop::num::f64::NORMAL)
        .prop_map(|(case, round, nanos, bytes, text, metric)| {
            let measured = Measured {
                elapsed_ns: Nanos(nanos),
                bytes: bytes.map(Bytes),
                answer: Some(text.clone()),
                metrics: [(text, metric)].into(),
                ..Measured::default()
            };
            Sample { measured: Some(measured), ..Sample::blank(0, case, Kind::Timed, round) }
        });
    let config = ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        cases: 32,
        failure_persistence: None,
        ..Default::default()
    };
    proptest!(config, |(samples in prop::collection::vec(sample, 0..10))| {
        folder.write("samples.jsonl", b"{\"torn\": ").unwrap();
        let mut recorder = Recorder::reopen(folder.clone(), Scrubber::default()).unwrap();
        samples.iter().for_each(|sample| recorder.append(sample).unwrap());
        let record = Record::load(&folder).unwrap();
        prop_assert_eq!((record.samples, record.damage), (samples, Vec::new()));
    });
}
