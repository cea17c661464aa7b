//! Live numbers in notes, and the user's own templates.

use crate::scripted::*;
use labrun::analysis::summarize;
use labrun::lab::Overrides;
use labrun::model::Status;
use labrun::record::Record;
use labrun::report;
use std::fs;

/// The rendered notes alone.
fn notes_of(record: &Record) -> String {
    let body = rendered(record).body;
    body.split("## Notes\n").nth(1).unwrap().split("\n## ").next().unwrap().trim().to_owned()
}

fn exact(notes: &str) -> Record {
    let lab = format!("notes = 'notes.md'\n{SCAN}");
    Script { files: &[("notes.md", notes)], noise: 0.0, ..script(&lab) }.timed(scan_times)
}

fn refusal(notes: &str) -> String {
    format!("{:#}", report::check_notes(&scan_with_notes("").header.plan, notes, None).unwrap_err())
}

#[test]
fn notes_quote_figures_of_the_case_that_they_name() {
    let says = |notes: &str| notes_of(&exact(notes));
    assert_eq!(says("{{ case('mmap').time }}, {{ case('mmap', cache='cold').time }}"), "5.00 ms, 30.0 ms");
    assert_eq!(
        says("{{ case('chunked chunk=4k').io_calls }} {{ case('chunked', chunk=4096).throughput }}"),
        "16,385 3.91 GiB/s"
    );
    assert_eq!(
        says("{{ case('chunked') }} {{ case('mmap').raw.samples }} {{ host.cores }} {{ margin }}"),
        "`chunked 64 KiB` 20 4 3%"
    );
    assert_eq!(says("{{ result(cache='cold').best }}"), "`mmap` and `chunked 64 KiB`");
    assert_eq!(
        says("{% for c in cases('chunked', cache='cold') %}{{ c.unbeaten }} {% endfor %}").to_lowercase(),
        "false true"
    );
    assert_eq!(
        says("{% for s in scenarios() %}{{ case('mmap', scenario=s.id).raw.seconds.p50|number }} {% endfor %}"),
        "0.00500 0.0300"
    );
}

#[test]
fn a_comparison_follows_the_verdict_of_its_own_pair() {
    let says = |arguments: &str| notes_of(&exact(&format!("{{{{ compare({arguments}) }}}}")));
    assert_eq!(says("'mmap', 'chunked'"), "`mmap` is 1.60× as fast as `chunked 64 KiB` (interval 1.60 to 1.60)");
    assert_eq!(says("'read-all', 'mmap'"), "`read-all` takes 8.00× as long as `mmap` (interval 8.00 to 8.00)");
    assert_eq!(says("'mmap', 'chunked', cache='cold'"), "`mmap` and `chunked 64 KiB` are equally fast, to within 3%");
}

#[test]
fn a_wrong_name_is_found_before_measuring_in_any_branch_and_the_right_ones_are_listed() {
    let branch = "{% set c = compare('mmap', 'read-all') %}\n{% if c.faster %}{{ c.ration }}{% endif %}";
    for (notes, parts) in [
        ("{{ case('mamp').time }}", ["no case `mamp`", "`read-all`, `mmap`, `chunked chunk=4KiB`"]),
        ("{{ case('mmap', cache='hot') }}", ["no cache `hot`", "`warm`, `cold`"]),
        ("{{ case('mmap', colour='red') }}", ["no parameter `colour`", "`chunk`"]),
        ("{{ 1 if true else chart('pie') }}", ["no chart `pie`", "`ranking`"]),
        ("{{ source('nobody') }}", ["no arm or file `nobody`", "`mmap`"]),
        ("{{ mmap.time }}", ["no name `mmap`", "`compare`"]),
        ("{% for c in cases() if c.measured %}{{ c.tiem }}{% endfor %}", ["no field `tiem`", "`time`"]),
        (branch, ["no field `ration`", "notes.md:2"]),
        ("\n\n{{ case('mmap' }}", ["syntax error", "notes.md:3"]),
    ] {
        parts.iter().for_each(|part| assert_says(&refusal(notes), part));
    }
}

#[test]
fn the_check_accepts_loops_macros_and_guarded_arithmetic() {
    let notes = "{% macro row(arm, state) %}{{ case(arm, cache=state).time }}{% endmacro %}\
        {% for arm, state in [['mmap', 'warm'], ['read-all', 'cold']] %}{{ row(arm, state) }}{{ '; ' if not loop.last else '' }}{% endfor %}\
        {% set c = case('mmap') %}{% if c.measured %}{% set ms = c.raw.seconds.p50 * 1000 %}{% else %}{% set ms = 0 %}{% endif %} {{ ms|int }}";
    report::check_notes(&scan().header.plan, notes, None).unwrap();
    assert_eq!(notes_of(&exact(notes)), "5.00 ms; 70.0 ms 5");
}

#[test]
fn notes_still_render_when_a_case_has_no_timing() {
    let notes = "{{ case('mmap').time }}; {{ compare('mmap', 'read-all') }}; {{ case('mmap').status }}";
    let expected = "(not measured); `mmap` and `read-all` could not be compared in this run; ";
    let mut record = exact(notes);
    end_case(&mut record, 0, 1, Status::Unsupported, "no");
    assert_eq!(notes_of(&record), format!("{expected}unsupported"));

    let (lab, files) = (format!("notes = 'notes.md'\n{SCAN}"), [("notes.md", notes)]);
    let overrides = Overrides { only: vec!["chunked".into()], ..Overrides::default() };
    assert_eq!(
        notes_of(&Script { files: &files, overrides, ..script(&lab) }.timed(scan_times)),
        format!("{expected}left-out")
    );
}

#[test]
fn a_chart_or_table_that_the_notes_place_is_not_repeated() {
    let report = rendered(&exact("{{ chart('memory') }}{{ table('claims') }}{{ chart('timeline', cache='cold') }}"));
    assert_eq!([report.body.matches("charts/memory-1.svg").count(), report.body.matches("| Claim |").count()], [1, 1]);
    assert!(report.charts.contains_key("charts/timeline-2.svg"));
}

#[test]
fn notes_can_show_one_function_of_a_script() {
    let lab = "notes = 'n.md'\n[arms]\na = { python = 's.py:first' }\nb = { python = 's.py:second' }";
    let files = [
        ("n.md", "{{ source('a') }}"),
        ("s.py", "import os\n\ndef first():\n    return 1\n\ndef second():\n    return 2\n"),
    ];
    let record = Script { files: &files, ..script(lab) }.timed(|_, _| 1.0);
    assert_eq!(notes_of(&record), "`s.py:first`:\n\n```python\ndef first():\n    return 1\n```");
}

#[test]
fn a_template_cannot_run_for_ever() {
    let endless = "{% for a in range(9999) %}{% for b in range(9999) %}{{ chart('ranking') }}{% endfor %}{% endfor %}";
    assert_says(&refusal(endless), "too much work");
    assert_says(&refusal("{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}"), "recursion");
}

#[test]
fn a_template_reads_nothing_outside_its_folder() {
    let outer = tempfile::tempdir().unwrap();
    let (own, outside) = (outer.path().join("templates"), outer.path().join("outside.md"));
    fs::create_dir(&own).unwrap();
    fs::write(&outside, "private").unwrap();
    fs::write(own.join("inside.md"), "public").unwrap();
    std::os::unix::fs::symlink(&outside, own.join("link.md")).unwrap();
    let including = |name: &str| {
        fs::write(own.join("report.md"), format!("{{% include '{name}' %}} {{{{ case('mmap') }}}}")).unwrap();
        report::render(&scan(), &summarize(&scan()), Some(&own)).map(|report| report.body)
    };
    assert_eq!(including("inside.md").unwrap(), "public `mmap`\n");
    for name in ["../outside.md", "link.md", outside.to_str().unwrap()] {
        assert!(including(name).is_err(), "{name}");
    }
}

#[test]
fn a_further_language_is_one_file_and_an_unknown_one_is_refused() {
    let record = script(&format!("language = 'de'\n{SCAN}")).timed(scan_times);
    assert_says(
        &report::check_notes(&record.header.plan, "", None).unwrap_err().to_string(),
        "no language `de`: choose from en, ko",
    );
    let own = tempfile::tempdir().unwrap();
    fs::create_dir(own.path().join("lang")).unwrap();
    let with = |phrases: &str| {
        fs::write(own.path().join("lang/de.toml"), phrases).unwrap();
        report::render(&record, &summarize(&record), Some(own.path())).map(|report| report.body)
    };
    let body = with("[heading]\nmachine = 'Die Maschine'").unwrap();
    assert!(body.contains("## Die Maschine") && body.contains("## Claims"));
    assert_says(
        &format!("{:#}", with("heading.machine = '{{ nothing }}'").unwrap_err()),
        "`heading.machine` in lang/de.toml",
    );
}
