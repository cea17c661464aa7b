//! What the report and the terminal say.

use crate::scripted::*;
use labrun::analysis::summarize;
use labrun::model::*;
use labrun::record::Record;
use labrun::report;
use labrun::units::Nanos;

fn terminal(record: &Record) -> String {
    report::terminal(record, &summarize(record), false)
}

#[test]
fn a_report_reads_as_recorded() {
    insta::assert_snapshot!("report", rendered(&scan()).body);
    insta::assert_snapshot!("terminal", terminal(&scan()));
}

#[test]
fn a_korean_report_reads_as_recorded() {
    let record = script(&format!("language = 'ko'\n{SCAN}")).timed(scan_times);
    insta::assert_snapshot!("report-ko", rendered(&record).body);
}

#[test]
fn the_answer_names_a_winner_only_when_there_is_one() {
    let answer = |times: &[f64], rounds, noise| rendered(&race(times, rounds, noise)).answer;
    assert_eq!(
        answer(&[40.0, 10.0, 20.0], 20, 0.0),
        "b is the fastest, 4.00× as fast as a (interval 4.00 to 4.00). It is 2.00× as fast as the next, c (interval 2.00 to 2.00)."
    );
    assert_says(&answer(&[10.0, 40.0, 20.0], 20, 0.0), "a is the fastest, 2.00× as fast as the next, c");
    assert_says(
        &answer(&[40.0, 10.0, 10.1], 20, 0.0),
        "There is no clear winner between b and c; b is 4.00× as fast as a",
    );
    assert_eq!(answer(&[10.0, 10.0, 10.1], 20, 0.001), "All 3 timed cases are equally fast, to within 3%.");
    assert_eq!(answer(&[10.0, 10.0, 10.1], 20, 0.3), "None of the 3 timed cases is clearly faster than another.");
    assert_says(&answer(&[10.0, 10.2], 20, 0.3), "is neither clearly faster nor clearly slower than");
    assert_eq!(answer(&[10.0], 20, 0.0), "a takes 10.0 ms (6.25 GiB/s).");
    assert_eq!(answer(&[40.0, 10.0], 3, 0.0), "No verdict yet. It takes 6 rounds, and there are only 3.");
}

#[test]
fn the_answer_says_where_another_scenario_disagrees() {
    let record = script(SCAN).timed(|scenario, case| match case.arm.as_str() {
        "mmap" if scenario.id.contains("cold") => 99.0,
        _ => scan_times(scenario, case),
    });
    let answer = rendered(&record).answer;
    assert_says(&answer, "warm cache: mmap is the fastest");
    assert_says(&answer, "cold cache: chunked 64 KiB is the fastest");
}

#[test]
fn a_failed_case_shows_its_reason_and_stderr_and_no_timing() {
    let mut record = race(&[40.0, 10.0, 20.0], 20, 0.0);
    end_case(&mut record, 0, 1, Status::Failed, "exit status 3");
    record.samples.last_mut().unwrap().stderr = Some("first\nValueError: no".into());
    extra(&mut record, 0, Kind::Timed, |line| line.status = Status::Discarded);
    for text in [rendered(&record).body, terminal(&record)] {
        for part in ["failed (exit status 3)", "ValueError: no", "1 sample was discarded", "2.00×"] {
            assert_says(&text, part);
        }
        assert!(!text.contains("4.00×"));
    }
}

#[test]
fn clones_fallbacks_and_touched_pages_are_labelled() {
    let lab = "[fixtures]\ndata = { size = '64MiB' }\n[arms]\ntouch = { method = 'mmap', work = 'touch' }\n\
               clone = { method = 'reflink', work = 'copy' }\nslow = { method = 'sendfile', work = 'copy', fallback = true }";
    let mut record = Script { noise: 0.0, ..script(lab) }.timed(|_, _| 10.0);
    amend(&mut record, 1, |measured| measured.cloned = true);
    amend(&mut record, 2, |measured| measured.fell_back = true);
    let body = rendered(&record).body;
    for part in
        ["| `touch` | 10.0 | 6.25 (spanned) |", "| `clone` (clone) | 10.0 | nothing copied |", "`slow` (fell back)"]
    {
        assert_says(&body, part);
    }
    assert_eq!(caveats(&summarize(&record)), ["cloned", "fell-back", "unsynced-write", "spanned"]);
}

#[test]
fn random_reads_show_iops_latency_and_what_was_fetched() {
    let lab = "pattern = 'random'\n[fixtures]\ndata = { size = '64MiB' }\n[arms]\na = {}\nb = {}";
    let mut record = Script { noise: 0.0, ..script(lab) }.timed(|_, case| if case.arm == "a" { 10.0 } else { 20.0 });
    amend(&mut record, 0, |measured| {
        measured.operations = Some(2000);
        measured.storage_read_bytes = measured.bytes.map(|bytes| labrun::units::Bytes(bytes.0 * 32));
        measured.metrics.insert("rows".into(), 5000.0);
    });
    let [p50_ns, p90_ns, p99_ns, p999_ns, max_ns] = [20_000, 30_000, 90_000, 400_000, 2_000_000].map(Nanos);
    let latency = Latency { calls: 2000, p50_ns, p90_ns, p99_ns, p999_ns, max_ns };
    extra(&mut record, 0, Kind::Latency, |line| line.measured.as_mut().unwrap().latency = Some(latency));
    let body = rendered(&record).body;
    for part in ["| 200,000 |", "| 2,000 | 20.0 | 30.0 | 90.0 | too few calls | 2,000 |", "| 32.0 |", "| 5,000 |"] {
        assert_says(&body, part);
    }
}

#[test]
fn the_terminal_gets_no_escape_sequence_but_its_own_colours() {
    let record = awkward();
    assert!(!terminal(&record).contains(|c: char| c.is_control() && c != '\n'));
    assert!(report::terminal(&record, &summarize(&record), true).contains("\x1b[32m"));
}

#[test]
fn a_name_in_a_reason_is_set_as_code_and_a_stray_backtick_stays_text() {
    for (reason, shown) in [("try `fallback = true` <now>", "(try `fallback = true` &lt;now>)"), ("a`b", "(a\\`b)")] {
        let mut record = race(&[40.0, 10.0], 20, 0.0);
        end_case(&mut record, 0, 1, Status::Unsupported, reason);
        assert_says(&rendered(&record).body, shown);
        assert_says(&terminal(&record), reason);
    }
}

#[test]
fn the_arms_table_has_every_value_of_a_sweep_and_a_part_is_named_by_its_length() {
    let lab = "length = ['1MiB', '2MiB']\n[fixtures]\nd = { size = '4MiB' }\n\
               [arms]\nm = { method = 'mmap', advice = ['normal', 'random'] }";
    let body = rendered(&script(lab).timed(|_, _| 1.0)).body;
    assert_says(&body, "advice = normal / random");
    assert_says(&body, "### 2 MiB, warm cache");
}

#[test]
fn a_report_opens_with_a_warning_when_set_changed_the_experiment() {
    let body = |set: &str| {
        let overrides = labrun::lab::Overrides { set: vec![set.into()], only: Vec::new() };
        rendered(&Script { overrides, ..script(SCAN) }.timed(scan_times)).body
    };
    assert_says(&body("work=xor"), "> This run changed the lab with `work=xor`");
    assert!(!body("budget=9s").contains("changed the lab"));
}

#[test]
fn the_opening_says_which_cases_the_machine_could_not_run() {
    let mut record = race(&[40.0, 10.0, 20.0], 20, 0.0);
    end_case(&mut record, 0, 1, Status::Unsupported, "no");
    assert_says(&rendered(&record).body, "> This answer leaves out `b`, which this machine could not run.");
}

#[test]
fn the_leader_is_measured_against_a_case_that_it_beats() {
    // `a` has the lowest median but is too erratic to beat `c`, which only `b` beats.
    let mut record = race(&[10.0, 10.5, 12.0, 90.0], 20, 0.0);
    let slow = record.samples.iter_mut().filter(|sample| sample.case == 0 && sample.round < 9);
    slow.for_each(|sample| sample.measured.as_mut().unwrap().elapsed_ns = Nanos(13_000_000));
    assert_says(&rendered(&record).answer, "no clear winner between a and b; a is 8.00× as fast as d");
}

#[test]
fn scattered_times_get_a_timeline_and_a_ballooning_hypervisor_is_named_as_a_possible_cause() {
    let mut record = race(&[10.0, 20.0], 20, 0.8);
    assert!(!rendered(&record).body.contains("possible cause"));
    record.header.host.balloon = true;
    for part in ["are widely scattered", "One possible cause", "charts/timeline-1.svg"] {
        assert_says(&rendered(&record).body, part);
    }
}

#[test]
fn the_hypervisor_is_not_suspected_where_no_case_needed_a_new_page() {
    let lab = script("[arms]\na = { python = 'own.py:run' }\nb = { python = 'own.py:run' }");
    let mut record =
        Script { files: &[("own.py", "def run(): pass\n")], rounds: 20, noise: 0.8, ..lab }.timed(|_, _| 10.0);
    record.header.host.balloon = true;
    for faults in [0, 500] {
        for case in 0..2 {
            amend(&mut record, case, |measured| (measured.minor_faults, measured.io_calls) = (faults, Some(0)));
        }
        let body = rendered(&record).body;
        assert_says(&body, "are widely scattered");
        assert_eq!(body.contains("possible cause"), faults > 0);
    }
}
