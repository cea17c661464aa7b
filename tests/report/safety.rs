//! Reporting and publishing lose nothing of the user's, and let no secret out.

use crate::publish::{Press, stderr};
use crate::scripted::*;
use labrun::lab::Overrides;
use labrun::model::Status;
use labrun::record::Record;
use std::process::Command;

fn named(name: &str, lab: &str) -> Record {
    let mut record = script(lab).timed(scan_times);
    record.header.plan.name = name.into();
    record
}

#[test]
fn reporting_again_removes_its_own_stale_charts_and_none_of_the_users() {
    let evidence = tempfile::tempdir().unwrap();
    let run = store(&scan_with_notes("{{ chart('timeline') }} {{ chart('timeline', cache='cold') }}"), evidence.path());
    labrun().arg("report").arg(run.path()).assert().success();
    let chart = run.read("charts/timeline-1.svg").unwrap();
    run.write("charts/my-diagram.svg", b"<svg/>").unwrap();
    run.write("charts/sweep-9.svg", &chart).unwrap();
    run.write("charts/timeline-2.svg", &[b"<!-- edited -->", &run.read("charts/timeline-2.svg").unwrap()[..]].concat())
        .unwrap();
    run.write("lab/notes.md", b"No charts.").unwrap();
    labrun().arg("report").arg(run.path()).assert().success();
    assert!(!run.has("charts/timeline-1.svg"));
    assert!(["my-diagram", "sweep-9", "timeline-2"].iter().all(|name| run.has(&format!("charts/{name}.svg"))));
}

#[test]
fn another_labs_post_is_never_replaced() {
    let namesake = "title = 'Other'\n[fixtures]\nd = { size = '1MiB' }\n[arms]\nx = {}\ny = { method = 'mmap' }";
    for format in ["hugo", "jekyll", "markdown", "html"] {
        let mut press = Press::new(&named("c++", SCAN));
        press.publish(format, &[]).success();
        let first = tree(&press.site);
        for other in [named("c#", SCAN), named("c++", namesake)] {
            press.run = store(&other, &press.root.path().join("evidence"));
            assert_says(&stderr(press.publish(format, &["--force"]).failure()), "the post of another lab");
            assert!(first == tree(&press.site));
        }
        press.publish(format, &["--slug", "other"]).success();
        press.run =
            store(&named("c++", &SCAN.replace("mmap vs read", "Retitled")), &press.root.path().join("evidence"));
        press.publish(format, &[]).success();
    }
}

#[test]
fn a_write_that_fails_leaves_the_old_post_whole_and_the_next_publish_works() {
    let mut press = Press::new(&scan());
    // Files of over 30 kB cannot be written: the charts can, and the archive cannot.
    let publish_within_limit = |press: &Press| {
        let script = "trap '' XFSZ; ulimit -f 60; exec \"$0\" publish \"$1\" --format markdown --to \"$2\"";
        let mut command = Command::new("sh");
        command.args(["-c", script, env!("CARGO_BIN_EXE_labrun")]).arg(press.run.path()).arg(&press.site);
        assert_says(&String::from_utf8_lossy(&command.output().unwrap().stderr), "nothing was changed");
    };
    publish_within_limit(&press);
    assert!(!press.site.exists());
    press.publish("markdown", &[]).success();
    let old = tree(&press.site);
    press.run = store(&script(SCAN).timed(|s, c| 2.0 * scan_times(s, c)), &press.root.path().join("evidence"));
    publish_within_limit(&press);
    assert!(old == tree(&press.site));
    press.publish("markdown", &[]).success();
    assert!(old != tree(&press.site));
}

#[test]
fn what_looks_like_a_secret_is_refused_by_line_and_never_quoted() {
    let own = |line: &str| format!("[arms]\n{line}\nb = {{ command = 'true' }}");
    let timed = |script: Script| script.timed(|_, _| 5.0);
    let overrides = Overrides { set: vec!["env.PGPASSWORD=madeup".into()], only: Vec::new() };
    let mut printed = scan();
    end_case(&mut printed, 0, 2, Status::Failed, "cannot reach postgres://me:madeup@db");
    for (record, place) in [
        (timed(script(&own("a = { command = 'true', env = { PGPASSWORD = 'madeup' } }"))), "lab/scan.toml:2"),
        (timed(script(&own("a = { command = 'true --password=madeup' }"))), "lab/scan.toml:2"),
        (scan_with_notes("Fine.\n\nexport API_KEY=madeup\n"), "lab/notes.md:3"),
        (timed(Script { overrides, ..script(&own("a = { command = 'true' }")) }), "run.json:"),
        (printed, "samples.jsonl:161"),
    ] {
        let press = Press::new(&record);
        let message = stderr(press.publish("markdown", &[]).code(2));
        assert!(message.contains(place) && message.contains("{$NAME}") && !message.contains("madeup"), "{message}");
        assert!(!press.site.exists());
        let allowed = message.split_whitespace().last().unwrap();
        assert_says(&stderr(press.publish("markdown", &["--allow", allowed]).success()), "lab/scan.toml");
    }
}

#[test]
fn a_value_from_the_environment_is_refused_whatever_it_looks_like() {
    let press = Press::new(&scan_with_notes("I ran it with opensesame."));
    let mut publish = labrun();
    publish.env("MY_TOKEN", "opensesame").arg("publish").arg(press.run.path());
    let refused = publish.args(["--format", "html", "--to"]).arg(&press.site).assert().code(2);
    assert_says(&stderr(refused), "lab/notes.md:1: the value of your variable `MY_TOKEN`");
}

#[test]
fn hugo_content_that_the_site_would_not_build_is_refused() {
    let mut press = Press::new(&scan());
    press.put("hugo.toml", "contentDir = 'src'");
    press.put("layouts/index.html", "");
    press.publish("hugo", &[]).success();
    assert!(press.site.join("src/posts/scan/index.md").is_file());
    press.site.push("content/posts");
    assert_says(&stderr(press.publish("hugo", &[]).failure()), "Hugo would not find a post");
}

#[test]
fn a_labs_name_stands_for_its_latest_run() {
    let dir = tempfile::tempdir().unwrap();
    let mut later = named("c++", &SCAN.replace("mmap vs read", "The later run"));
    later.header.started = "2024-05-06T00:00:00Z".parse().unwrap();
    let mut other = named("c#", SCAN);
    other.header.started = "2024-07-08T00:00:00Z".parse().unwrap();
    for record in [named("c++", SCAN), later, other] {
        store(&record, &dir.path().join("evidence"));
    }
    let publish = |name| labrun().current_dir(&dir).args(["publish", name, "--format=markdown", "--to=site"]).assert();
    for name in ["c++", "labs/c++.toml"] {
        publish(name).success();
        assert_says(&std::fs::read_to_string(dir.path().join("site/c.md")).unwrap(), "# The later run");
    }
    assert_says(&stderr(publish("evidence/c").code(2)), "holds runs of `c++` and of `c#`");
    assert_says(&stderr(publish("nobody").code(2)), "no run of a lab of that name");
}
