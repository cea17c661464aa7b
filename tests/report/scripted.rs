//! Builds a record from a real lab and made-up samples.

use labrun::analysis::{Summary, summarize};
use labrun::lab::{Lab, Machine, Overrides};
use labrun::model::*;
use labrun::record::{FORMAT, FixtureFacts, Folder, Header, Record, Recorder, Scrubber};
use labrun::report::{self, Rendered};
use labrun::units::{Bytes, GIB, KIB, MIB, Nanos};
use std::path::Path;

pub const SCAN: &str = r#"
title = "mmap vs read"
question = "Which is fastest?"
tags = ["Linux", "file I/O", "mmap", "rust", "fifth"]
cache = ["warm", "cold"]
[fixtures]
data = { size = "64MiB" }
[arms]
read-all = { method = "read-all" }
mmap = { method = "mmap" }
chunked = { method = "read", chunk = ["4KiB", "64KiB"] }
[[claims]]
text = "mmap is twice as fast"
faster = "mmap"
than = "read-all"
by = 2.0
where = { cache = "warm" }
"#;

/// Milliseconds for [`SCAN`]: mmap wins when warm, and ties with the larger chunks when cold.
pub fn scan_times(scenario: &Scenario, case: &Case) -> f64 {
    let (warm, cold) = match case.id.as_str() {
        "read-all" => (40.0, 70.0),
        "mmap" => (5.0, 30.0),
        "chunked chunk=4KiB" => (16.0, 45.0),
        _ => (8.0, 30.0),
    };
    if scenario.id.contains("cold") { cold } else { warm }
}

/// Text that some engine on the way to a reader would like to act on.
pub const AWKWARD: &str = "a{{ 7 }}b{% if %}c{{< x >}}d{{% y|e`f<script>g---h\u{1b}i*j*";

pub struct Script<'a> {
    pub lab: &'a str,
    pub files: &'a [(&'a str, &'a str)],
    pub overrides: Overrides,
    pub rounds: u32,
    /// Each time is off by up to this fraction.
    pub noise: f64,
}

pub fn script(lab: &str) -> Script<'_> {
    Script { lab, files: &[], overrides: Overrides::default(), rounds: 20, noise: 0.01 }
}

pub fn scan() -> Record {
    script(SCAN).timed(scan_times)
}

/// [`SCAN`] with these notes.
pub fn scan_with_notes(notes: &str) -> Record {
    Script { files: &[("notes.md", notes)], ..script(&format!("notes = 'notes.md'\n{SCAN}")) }.timed(scan_times)
}

/// A lab of arms `a`, `b` and so on, which take these milliseconds.
pub fn race(milliseconds: &[f64], rounds: u32, noise: f64) -> Record {
    let arms: String =
        (b'a'..).take(milliseconds.len()).map(|name| format!("{} = {{ method = 'read' }}\n", name as char)).collect();
    let lab = format!("[fixtures]\ndata = {{ size = '64MiB' }}\n[arms]\n{arms}");
    Script { rounds, noise, ..script(&lab) }.timed(|_, case| milliseconds[usize::from(case.arm.as_bytes()[0] - b'a')])
}

/// [`AWKWARD`] as the title, a tag, a claim, an arm's name, its source, and a failed arm's reason and stderr.
pub fn awkward() -> Record {
    let quoted = serde_json::to_string(AWKWARD).unwrap();
    let lab = format!(
        "title = {quoted}\nquestion = {quoted}\ntags = [{quoted}]\nnotes = 'notes.md'\nwork = 'byte-sum'\n\
         [fixtures]\ndata = {{ size = '64MiB' }}\n\
         [arms]\nplain = {{ method = 'read' }}\nodd = {{ python = '_odd.py:run' }}\nbroken = {{ method = 'mmap' }}\n\
         [[claims]]\ntext = {quoted}\nfaster = 'odd'\nthan = 'plain'\n"
    );
    let source = format!("def run(file):\n    '''\n```\n---\n{AWKWARD}\n{{% endraw %}} {{{{{{< '''\n");
    let notes = "---\n\nOne line,\nand {% raw %}{{ another }} {{< here{% endraw %}: {{ case('plain').time }}.\n";
    let files = [("_odd.py", source.as_str()), ("notes.md", notes)];
    let mut record =
        Script { files: &files, ..script(&lab) }.timed(|_, case| if case.arm == "odd" { 5.0 } else { 20.0 });
    let odd = &mut record.header.plan.experiment.scenarios[0].cases[1];
    (odd.id, odd.arm) = (AWKWARD.into(), AWKWARD.into());
    end_case(&mut record, 0, 2, Status::Failed, AWKWARD);
    record.samples.last_mut().unwrap().stderr = Some(format!("---\n````\n{AWKWARD}"));
    record
}

impl Script<'_> {
    pub fn parsed(&self) -> Lab {
        let dir = tempfile::tempdir().unwrap();
        for (name, text) in self.files {
            std::fs::write(dir.path().join(name), text).unwrap();
        }
        let lab = Lab::parse(&dir.path().join("scan.toml"), self.lab, &self.overrides, Machine::from(&host()));
        lab.unwrap_or_else(|error| panic!("{error:#}"))
    }

    pub fn timed(&self, milliseconds: impl Fn(&Scenario, &Case) -> f64) -> Record {
        self.record_of(self.parsed(), milliseconds)
    }

    pub fn record_of(&self, lab: Lab, milliseconds: impl Fn(&Scenario, &Case) -> f64) -> Record {
        let facts = |fixture: &Fixture| {
            let (bytes, files) = match fixture.source {
                Source::Generated(recipe) => (recipe.total(), recipe.files.unwrap_or(1).into()),
                _ => (labrun::units::Bytes(1 << 20), 1),
            };
            FixtureFacts { bytes, files, blake3: "0".repeat(64), has_holes: false, links: 0, storage: host().storage }
        };
        let fixtures: Vec<FixtureFacts> = lab.plan.experiment.fixtures.iter().map(facts).collect();
        let (mut samples, mut endings, mut state) = (Vec::new(), Vec::new(), 1u64);
        for (index, scenario) in lab.plan.experiment.scenarios.iter().enumerate() {
            for (round, case) in
                (0..self.rounds).flat_map(|round| (0..scenario.cases.len()).map(move |case| (round, case)))
            {
                state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
                let jitter = 1.0 + self.noise * ((state >> 40) as f64 / f64::from(1 << 23) - 1.0);
                let nanos = (milliseconds(scenario, &scenario.cases[case]) * jitter * 1e6) as u64;
                let bytes =
                    scenario.cases[case].settings.length.or(scenario.fixture.map(|fixture| fixtures[fixture].bytes));
                samples.push(Sample {
                    scenario: index,
                    case,
                    round,
                    block: Some(round),
                    ..sample(&scenario.cases[case].settings, bytes, nanos)
                });
            }
            endings.push(Ending { scenario: index, stopped_by: StoppedBy::Rounds, rounds: self.rounds, load: None });
        }
        let header = Header {
            format: FORMAT,
            labrun: "0.1.0".into(),
            debug_build: false,
            started: "2024-03-04T05:06:07Z".parse().unwrap(),
            lab_file: lab.file,
            lab_files: lab.files.keys().cloned().collect(),
            overrides: lab.overrides.set,
            only: lab.overrides.only,
            host: host(),
            fixtures,
            outputs: Default::default(),
            versions: Vec::new(),
            programs: Default::default(),
            plan: lab.plan,
        };
        Record { header, samples, endings, lab_files: lab.files, revision: None, damage: Vec::new() }
    }
}

fn sample(settings: &Settings, bytes: Option<Bytes>, nanos: u64) -> Sample {
    let is_cold = settings.cache == Some(CacheState::Cold);
    let (size, cpu) = (bytes.unwrap_or_default().0, if is_cold { nanos / 4 } else { nanos });
    let (user, resident, faults) = match settings.method() {
        Some(Method::Mmap) => (cpu * 9 / 10, size, 64),
        Some(Method::ReadAll) => (cpu / 10, size, size / 4096),
        _ => (cpu / 5, 0, 20),
    };
    let is_counted = settings.workload().is_some_and(|it| it.how.duration.is_some() || it.work.is_metadata());
    let measured = Measured {
        elapsed_ns: Nanos(nanos),
        bytes,
        answer: Some("42".into()),
        user_ns: Nanos(user),
        system_ns: Nanos(cpu - user),
        minor_faults: faults,
        storage_read_bytes: Some(Bytes(if is_cold { size } else { 0 })),
        peak_rss_bytes: Some(Bytes(resident + 3 * MIB)),
        io_calls: Some(settings.built_in().and_then(|how| how.chunk).map_or(1, |chunk| size / chunk.0 + 1)),
        operations: is_counted.then_some(1000),
        ..Measured::default()
    };
    Sample {
        scenario: 0,
        case: 0,
        kind: Kind::Timed,
        round: 0,
        block: None,
        among: None,
        status: Status::Ok,
        reason: None,
        stderr: None,
        answer: None,
        cache: bytes
            .map(|_| CacheProof { resident_before: Some(if is_cold { 0.0 } else { 1.0 }), ..CacheProof::default() }),
        check: Some(Check::Reference),
        measured: Some(measured),
    }
}

pub fn host() -> Host {
    Host {
        label: "test-cpu".into(),
        architecture: "x86_64".into(),
        cpu: "Test CPU".into(),
        cores: 4,
        cpu_caches: vec![CpuCache { level: 3, bytes: Bytes(32 * MIB) }],
        ram_bytes: Bytes(16 * GIB),
        page_bytes: Bytes(4 * KIB),
        kernel: "6.1.0".into(),
        storage: Storage { file_system: "ext4".into(), device: Some("nvme0n1".into()), ..Storage::default() },
        ..Host::default()
    }
}

/// Adds the line that ends a case early.
pub fn end_case(record: &mut Record, scenario: usize, case: usize, status: Status, reason: &str) {
    let line =
        Sample { scenario, case, status, reason: Some(reason.into()), measured: None, ..record.samples[0].clone() };
    record.samples.push(line);
}

/// Changes what was measured in every sample of a case.
pub fn amend(record: &mut Record, case: usize, change: impl Fn(&mut Measured)) {
    record
        .samples
        .iter_mut()
        .filter(|sample| sample.case == case)
        .filter_map(|sample| sample.measured.as_mut())
        .for_each(change);
}

/// Adds an untimed sample of a case in the first scenario.
pub fn extra(record: &mut Record, case: usize, kind: Kind, change: impl FnOnce(&mut Sample)) {
    let mut line = Sample { kind, ..record.samples.iter().find(|sample| sample.case == case).unwrap().clone() };
    change(&mut line);
    record.samples.push(line);
}

pub fn rendered(record: &Record) -> Rendered {
    report::render(record, &summarize(record), None).unwrap_or_else(|error| panic!("{error:#}"))
}

pub fn json(record: &Record) -> serde_json::Value {
    serde_json::from_str(&report::summary_json(&summarize(record))).unwrap()
}

pub fn caveats(summary: &Summary) -> Vec<String> {
    summary.caveats.iter().map(|caveat| caveat.kind.to_string()).collect()
}

/// Writes the record as a run under `evidence`, without its derived files.
pub fn store(record: &Record, evidence: &Path) -> Folder {
    let mut recorder =
        Recorder::create(evidence, &record.header, &record.lab_files, &Default::default(), Scrubber::default())
            .unwrap();
    record.samples.iter().for_each(|sample| recorder.append(sample).unwrap());
    record.endings.iter().for_each(|ending| recorder.end_scenario(ending).unwrap());
    recorder.folder().clone()
}

pub fn labrun() -> assert_cmd::Command {
    assert_cmd::Command::new(env!("CARGO_BIN_EXE_labrun"))
}

/// Every file under `root`, by its relative path.
pub fn tree(root: &Path) -> std::collections::BTreeMap<String, Vec<u8>> {
    let files = walkdir::WalkDir::new(root).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let read = |path: &Path| (path.strip_prefix(root).unwrap().display().to_string(), std::fs::read(path).unwrap());
    files.map(|entry| read(entry.path())).collect()
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
