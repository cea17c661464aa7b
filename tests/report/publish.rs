//! `labrun publish`, as far as it can be judged without the engines.

use crate::scripted::*;
use assert_cmd::assert::Assert;
use labrun::record::{Folder, Record};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// A stored run, and an empty folder to publish it to.
pub struct Press {
    pub run: Folder,
    pub site: PathBuf,
    pub root: TempDir,
}

impl Press {
    pub fn new(record: &Record) -> Press {
        let root = tempfile::tempdir().unwrap();
        Press { run: store(record, &root.path().join("evidence")), site: root.path().join("site"), root }
    }

    pub fn publish(&self, format: &str, flags: &[&str]) -> Assert {
        labrun()
            .arg("publish")
            .arg(self.run.path())
            .args(["--format", format, "--to"])
            .arg(&self.site)
            .args(flags)
            .assert()
    }

    pub fn page(&self, name: &str) -> String {
        fs::read_to_string(self.site.join(name)).unwrap()
    }

    pub fn put(&self, name: &str, text: &str) {
        Folder::new(&self.site).write(name, text.as_bytes()).unwrap();
    }
}

pub fn stderr(assert: Assert) -> String {
    String::from_utf8_lossy(&assert.get_output().stderr).into_owned()
}

/// The values of an attribute in HTML.
pub fn attributes<'a>(html: &'a str, opening: &str) -> Vec<&'a str> {
    html.split(opening).skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
}

/// The places where [`AWKWARD`] stands in a page as text: question, answer, table, reason, stderr, claim, arms and source.
#[track_caller]
pub fn assert_awkward_text_survives(html: &str) {
    assert!(!html.contains("<script") && !html.contains('\x1b'), "{html}");
    let untagged: String = html.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text)).collect();
    let text = untagged.replace("&lt;", "<").replace("&gt;", ">").replace("&#123;", "{").replace("&#125;", "}");
    let text = text.replace("&#124;", "|").replace("&#96;", "`");
    let (whole, started) = (text.matches(&AWKWARD.replace('\x1b', "␛")).count(), text.matches("a{").count());
    assert!(whole >= 8 && whole == started, "{whole} of {started} are whole in:\n{text}");
    for part in ["{% endraw %} {{{<", "{{ another }} {{< here"] {
        assert_says(&text, part);
    }
}

#[test]
fn the_same_record_gives_the_same_bytes_in_every_format() {
    for format in ["hugo", "jekyll", "markdown", "html"] {
        let [first, second] = [(), ()].map(|()| Press::new(&awkward()));
        first.publish(format, &[]).success();
        second.publish(format, &[]).success();
        assert!(tree(&first.site) == tree(&second.site), "{format}");
    }
}

#[test]
fn awkward_text_stays_text_in_markdown_and_html() {
    let press = Press::new(&awkward());
    press.publish("markdown", &[]).success();
    let mut html = String::new();
    let markdown = press.page("scan.md");
    pulldown_cmark::html::push_html(
        &mut html,
        pulldown_cmark::Parser::new_ext(&markdown, pulldown_cmark::Options::ENABLE_TABLES),
    );
    assert_awkward_text_survives(&html);
    for target in [attributes(&html, "<img src=\""), attributes(&html, "<a href=\"")].concat() {
        assert!(press.site.join(target).is_file(), "{target}");
    }
    press.publish("html", &[]).success();
    assert_awkward_text_survives(&press.page("scan.html"));
}

#[test]
fn the_html_page_refers_to_nothing_that_a_browser_would_fetch_or_run() {
    let notes = "![far](https://example.org/a.png) <img src=\"https://example.org/b.png\"> [x](javascript:alert(1))\n\n<!-- to\ndo -->";
    let press = Press::new(&scan_with_notes(notes));
    press.publish("html", &[]).success();
    let html = press.page("scan.html");
    let sources = attributes(&html, "<img src=\"");
    assert!(sources.len() == 4 && sources.iter().all(|source| source.starts_with("data:image/svg+xml")));
    assert!(!html.contains("javascript:") && !html.contains("do --"));
    assert_says(&html.replace("&#x2f;", "/"), "<a href=\"https://example.org/a.png\">far</a>");
}

#[test]
fn the_archive_is_a_run_and_holds_nothing_private() {
    let press = Press::new(&awkward());
    press.run.write(".resume/origin.json", b"private").unwrap();
    press.publish("jekyll", &[]).success();
    assert!(!tree(&press.site).values().any(|bytes| memchr::memmem::find(bytes, b"origin.json").is_some()));
    let unpacked = press.root.path().join("unpacked");
    tar::Archive::new(fs::File::open(press.site.join("assets/labrun/scan/scan.tar")).unwrap())
        .unpack(&unpacked)
        .unwrap();
    let (copy, original) =
        (Record::load(&Folder::new(unpacked.join("scan"))).unwrap(), Record::load(&press.run).unwrap());
    assert_eq!((copy.samples, copy.lab_files, copy.damage), (original.samples, original.lab_files, Vec::new()));
}

#[test]
fn publishing_again_updates_its_own_files_and_touches_no_others() {
    let mut press = Press::new(&scan());
    press.put("_posts/2020-01-01-mine.md", "mine");
    press.put("assets/labrun/scan/charts/mine.svg", "mine");
    press.publish("jekyll", &[]).success();
    let mut later = race(&[10.0, 20.0], 20, 0.01);
    later.header.started = "2024-05-06T00:00:00Z".parse().unwrap();
    press.run = store(&later, &press.root.path().join("evidence"));
    press.publish("jekyll", &[]).success();
    let names = |folder: &str| tree(&press.site.join(folder)).into_keys().collect::<Vec<_>>();
    assert_eq!(names("_posts"), ["2020-01-01-mine.md", "2024-05-06-scan.md"]);
    assert_eq!(names("assets/labrun/scan/charts"), ["mine.svg", "ranking-1.svg"]);
}

#[test]
fn a_file_in_the_way_or_an_edited_post_stops_publishing_before_anything_is_written() {
    let press = Press::new(&scan());
    press.put("scan.md", "mine");
    assert_says(&stderr(press.publish("markdown", &["--force"]).failure()), "scan.md is in the way");
    assert_eq!(tree(&press.site).len(), 1);

    press.publish("markdown", &["--slug", "Other post"]).success();
    press.put("other-post.md", "edited");
    assert_says(&stderr(press.publish("markdown", &["--slug", "other-post"]).failure()), "was edited");
    assert_eq!(press.page("other-post.md"), "edited");
    press.publish("markdown", &["--slug", "other-post", "--force"]).success();
    assert_says(&press.page("other-post.md"), "# mmap vs read");
}

#[test]
fn a_home_path_in_the_authors_files_is_refused_by_line() {
    let press = Press::new(&scan_with_notes("Fine.\nSee /home/ada/data.bin\n"));
    assert_says(&stderr(press.publish("html", &[]).code(2)), "lab/notes.md:2 holds a path in a home directory");
    assert!(!press.site.exists());
}

#[test]
fn a_hugo_bundle_goes_into_a_sites_content_or_any_other_folder() {
    for (marker, page) in [("config.toml", "content/posts/scan/index.md"), ("_index.md", "scan/index.md")] {
        let press = Press::new(&scan());
        press.put(marker, "");
        press.publish("hugo", &[]).success();
        assert!(press.page(page).starts_with("---\ntitle: \"mmap vs read\"\ndate: \"2024-03-04T05:06:07Z\"\n"));
    }
}

#[test]
fn devto_needs_a_base_url() {
    let press = Press::new(&scan());
    assert_says(&stderr(press.publish("devto", &[]).code(2)), "--base-url");
    press.publish("devto", &["--base-url", "example.org"]).code(2);
}

#[test]
#[ignore = "needs fonts-dejavu-core"]
fn devto_gets_png_charts_at_absolute_addresses_four_tags_and_unwrapped_lines() {
    let mut record = awkward();
    record.header.plan.words.tags = scan().header.plan.words.tags;
    let press = Press::new(&record);
    press.publish("devto", &["--base-url", "https://example.org/posts/"]).success();
    let page = press.page("scan.md");
    for part in ["tags: \"linux, fileio, mmap, rust\"\n", "published: false", "One line, and {\u{2060}{ another"] {
        assert_says(&page, part);
    }
    assert_says(&page, "](https://example.org/posts/scan/charts/ranking-1.png)");
    assert!(fs::read(Path::new(&press.site).join("scan/charts/ranking-1.png")).unwrap().starts_with(b"\x89PNG"));
    let mut in_code = false;
    for event in pulldown_cmark::Parser::new(page.splitn(3, "---\n").nth(2).unwrap()) {
        match event {
            pulldown_cmark::Event::Start(tag) => in_code = matches!(tag, pulldown_cmark::Tag::CodeBlock(_)),
            pulldown_cmark::Event::Text(text) if !in_code => {
                assert!(!text.contains("{{") && !text.contains("{%"), "{text}")
            }
            _ => {}
        }
    }
    assert!(!page.contains("{% endraw") && !page.contains("&#123;&#123;") && !page.contains("&#123;%"));
}

#[test]
fn a_picture_beside_the_notes_shows_in_the_report_and_the_post() {
    let lab = format!("notes = 'n.md'\ninclude = ['my rig.svg']\n{SCAN}");
    let files = [("n.md", "![rig](my%20rig.svg) [other](other.svg)"), ("my rig.svg", "<svg/>")];
    let record = Script { files: &files, ..script(&lab) }.timed(scan_times);
    assert_says(&rendered(&record).body, "![rig](lab/my%20rig.svg) [other](other.svg)");
    let press = Press::new(&record);
    press.publish("markdown", &[]).success();
    assert_says(&press.page("scan.md"), "![rig](scan/lab/my%20rig.svg)");
    assert_eq!(press.page("scan/lab/my rig.svg"), "<svg/>");
}
