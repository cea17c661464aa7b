//! The opening tells the story, and each sentence says no more than its verdict.

use crate::scripted::*;
use labrun::analysis::summarize;
use labrun::model::*;
use labrun::record::Record;
use labrun::report;
use labrun::units::Nanos;

const DATA: &str = "[fixtures]\ndata = { size = '64MiB' }\n[arms]\n";

fn terminal(record: &Record) -> String {
    report::terminal(record, &summarize(record), false)
}

/// `old` takes 10 ms at each of four sizes of a problem, and `new` these times.
fn along_n(head: &str, new: [f64; 4]) -> Record {
    let lab = format!(
        "{head}\nparams = {{ n = [10, 100, 1000, 10000] }}\n[arms]\nold = {{ command = 'a {{n}}' }}\nnew = {{ command = 'b {{n}}' }}"
    );
    let files = [("notes.md", "First: {{ result().id }}")];
    Script { noise: 0.0, files: &files, ..script(&lab) }
        .timed(|scenario, case| if case.arm == "old" { 10.0 } else { new[scenario.id.matches('0').count() - 1] })
}

/// The answer, in English and in Korean, since either can fail to render.
fn answer(mut record: Record) -> String {
    let english = rendered(&record).answer;
    record.header.plan.words.language = "ko".into();
    assert_ne!(rendered(&record).answer, english);
    english
}

#[test]
fn a_sweep_opens_with_its_finding_and_says_where_the_winner_changes() {
    let said = answer(along_n("", [10.0, 10.0, 1.0, 0.1]));
    assert!(said.starts_with("n=10000: new is 100× as fast as old"), "{said}");
    assert_says(&said, "As n grows, there is no clear winner from 10 to 100, and new wins from 1000 to 10000.");
    let said = answer(along_n("", [20.0, 10.0, 5.0, 2.0]));
    assert_says(&said, "old wins at 10, there is no clear winner at 100, and new wins from 1000 to 10000.");
    assert_says(&said, "n=10: old is 2.00× as fast as new");
    let said = answer(along_n("", [5.0, 2.0, 1.0, 0.1]));
    assert!(
        said.ends_with("new wins at every n tried, from 10 to 10000, and its lead over old goes from 2.00× to 100×."),
        "{said}"
    );
    assert!(answer(along_n("", [5.0; 4])).ends_with("from 10 to 10000."));
    assert!(answer(along_n("", [5.0, 5.0, 10.0, 10.0])).starts_with("n=100: new is 2.00×"));
}

#[test]
fn the_authors_lead_is_kept_and_no_result_moves_the_scenario_of_the_notes() {
    assert!(answer(along_n("lead = { n = 10 }", [10.0, 10.0, 1.0, 0.1])).starts_with("n=10: "));
    assert_says(&rendered(&along_n("notes = 'notes.md'", [10.0, 10.0, 1.0, 0.1])).body, "First: n=10\n");
}

#[test]
fn an_arms_own_sweep_says_where_the_gain_ends() {
    let lab = format!("{DATA}read = {{ chunk = ['1KiB', '2KiB', '3KiB', '4KiB', '5KiB'] }}");
    let said = |times: [f64; 5]| {
        let time = |case: &Case| times[usize::from(case.params[0].written.as_bytes()[0] - b'1')];
        answer(Script { noise: 0.0, ..script(&lab) }.timed(|_, case| time(case)))
    };
    let peaked = said([40.0, 10.0, 10.0, 20.0, 30.0]);
    assert_says(&peaked, "Raising chunk pays up to 2 KiB.");
    assert_says(&said([40.0, 10.1, 10.0, 20.0, 30.0]), "up to 2 KiB: read 2 KiB is 3.96× as fast as read 1 KiB");
    assert_says(&peaked, "No larger value is clearly better, and from 4 KiB on it is worse.");
    assert_says(&said([50.0, 40.0, 30.0, 20.0, 10.0]), "still pays at 5 KiB, the largest value tried");
    assert_says(&said([10.0; 5]), "Raising chunk from 1 KiB to 5 KiB brings no clear gain.");
}

#[test]
fn a_claim_that_does_not_hold_is_in_the_opening() {
    let refuted = script(&SCAN.replace("2.0", "20.0")).timed(scan_times);
    assert_says(rendered(&refuted).body.split("![").next().unwrap(), "refutes the claim “mmap is twice as fast”.");
    assert_says(&answer(refuted), "refutes the claim");
    assert_says(&answer(Script { rounds: 2, ..script(SCAN) }.timed(scan_times)), "could not decide the claim “mmap");
    let reversed = script(SCAN).timed(|scenario, case| 1000.0 / scan_times(scenario, case));
    assert_says(&rendered(&reversed).body, "× slower than `read-all` in “64 MiB, warm cache”");
    assert!(!answer(scan()).contains("claim"));
}

#[test]
fn an_interval_above_one_that_does_not_clear_the_margin_is_faster_but_perhaps_by_little() {
    assert_says(
        &answer(race(&[10.0, 10.3], 20, 0.01)),
        "a is faster than b, but perhaps by less than 3% (1.03× as fast",
    );
}

#[test]
fn a_case_that_is_usually_ahead_and_behind_on_average_is_no_winner_and_its_stalls_are_told() {
    for times in [&[10.0, 15.0][..], &[10.0, 15.0, 90.0]] {
        let mut record = race(times, 100, 0.0);
        for sample in record.samples.iter_mut().filter(|sample| sample.case == 0 && sample.round % 5 == 0) {
            sample.measured.as_mut().unwrap().elapsed_ns = Nanos(200_000_000);
        }
        let body = rendered(&record).body;
        assert_says(&body, "20 of 100 for `a` (20.0× its usual time)");
        assert_says(&body, "Up to 20% of the samples of `a` stalled");
        let said = answer(record);
        assert_says(&said, "a is usually 1.50× as fast as b");
        assert_says(&said, "make it 3.20× slower on average, so neither wins");
        assert!(!said.contains("fastest"), "{said}");
    }
}

#[test]
fn direct_arms_are_not_headed_by_the_state_of_a_cache_that_they_bypass() {
    let record = script(&format!("direct = true\n{DATA}a = {{}}\nb = {{ chunk = '1MiB' }}")).timed(|_, _| 5.0);
    for text in [rendered(&record).body, terminal(&record)] {
        assert_says(&text, "direct I/O");
        assert!(!text.contains("warm") && !text.contains("resident"), "{text}");
    }
}

#[test]
fn the_target_of_a_write_is_always_named() {
    let write = |arms: &str| script(&format!("work = 'write'\n{DATA}{arms}")).timed(|_, _| 5.0);
    let record = write("a = {}\nb = { chunk = '1MiB' }");
    for text in [rendered(&record).body, terminal(&record)] {
        assert_says(&text, "Writes go into a new, empty file.");
    }
    let mixed = terminal(&write("a = {}\nb = { target = 'written' }"));
    assert_says(&mixed, "a new, empty file for a; and into a file that was written before (an overwrite) for b.");
}

#[test]
fn a_caveat_names_its_cases_and_the_terminal_shows_the_three_gravest() {
    let lab = format!("work = 'copy'\nsync = 'end'\n{DATA}cp = {{ output_dir = ['a', 'b', 'c'] }}");
    let mut record = script(&lab).timed(|_, _| 5.0);
    record.header.outputs.insert("b".into(), Storage { file_system: "tmpfs".into(), ..Storage::default() });
    assert_says(&rendered(&record).body, "The files for `cp output_dir=b` are on tmpfs");
    record.header.debug_build = true;
    record.header.host.virtual_machine = Some("KVM".into());
    record.header.fixtures[0].has_holes = true;
    let shown = terminal(&record);
    let caveats: Vec<&str> = shown.lines().filter(|line| line.starts_with("! ")).collect();
    assert!(caveats.len() == 3 && caveats[0].contains("debug build") && caveats[2].contains("tmpfs"), "{shown}");
    assert_says(&shown, "more limit");
}

#[test]
fn a_lab_without_files_does_not_discuss_system_calls_that_copy_them() {
    assert!(!rendered(&along_n("", [5.0; 4])).body.contains("copy_file_range"));
}

#[test]
fn a_sweep_that_holds_in_one_cache_state_names_that_state() {
    let said = answer(script(&SCAN.replace("\"64MiB\"", "['64MiB', '128MiB']")).timed(scan_times));
    assert_says(&said, "In “warm cache”, mmap wins at every size tried");
    assert_says(&said, "cold cache: there is no clear winner");
}

#[test]
fn a_claim_about_a_limit_is_answered_in_the_opening_with_its_figure() {
    let lab = format!("{DATA}a = {{}}\n[[claims]]\ntext = 'Quick'\nmeasure = 'time'\ncase = 'a'\nbelow = '10ms'");
    let said = |milliseconds| answer(Script { noise: 0.0, ..script(&lab) }.timed(|_, _| milliseconds));
    assert_says(&said(5.0), "This run supports the claim “Quick”. Found: the time of a is 5.00 ms");
    assert_eq!(said(50.0).matches("refutes the claim “Quick”").count(), 1);
}
