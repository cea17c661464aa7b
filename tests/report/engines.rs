//! Published posts in the real Hugo, Jekyll and Chromium.

use crate::publish::{Press, assert_awkward_text_survives, attributes};
use crate::scripted::*;
use labrun::record::Record;
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && !stderr.contains("Liquid"), "{stdout}{stderr}");
    stdout.into_owned()
}

/// The page has every table and chart of the report, and each picture and link leads to a file that `find` finds.
fn assert_whole(record: &Record, html: &str, find: impl Fn(&str) -> bool) {
    let report = rendered(record);
    assert_eq!(html.matches("<table").count(), report.body.matches("\n| :-- |").count(), "{html}");
    let (pictures, links) = (attributes(html, "<img src=\""), attributes(html, "<a href=\""));
    assert_eq!((pictures.len(), links.len()), (report.charts.len(), 5));
    for target in pictures.into_iter().chain(links) {
        assert!(find(target), "{target}");
    }
}

fn records() -> [Record; 3] {
    [scan(), script(&format!("language = 'ko'\n{SCAN}")).timed(scan_times), awkward()]
}

#[test]
#[ignore = "needs hugo"]
fn a_post_builds_unchanged_in_hugo() {
    for record in records() {
        let press = Press::new(&record);
        press.put("config.toml", "baseURL = 'https://example.org/blog/'");
        press.put("layouts/_default/single.html", "<h1>{{ .Title }}</h1>{{ .Content }}");
        press.put("layouts/_default/list.html", "{{ range .Site.RegularPages }}{{ .Summary }}{{ end }}");
        press.publish("hugo", &[]).success();
        succeeds(
            Command::new("hugo")
                .arg("--source")
                .arg(&press.site)
                .arg("--cacheDir")
                .arg(press.root.path().join("cache")),
        );
        let (html, bundle) = (press.page("public/posts/scan/index.html"), press.site.join("public/posts/scan"));
        assert_whole(&record, &html, |target| bundle.join(target).is_file());
        assert!(!press.page("public/index.html").contains("<script"));
        if record.lab_files.contains_key("_odd.py") {
            assert_awkward_text_survives(&html);
            assert_eq!(
                tree(&bundle.join("lab")).into_keys().collect::<Vec<_>>(),
                ["-_odd.py", "notes.md.txt", "scan.toml"]
            );
        }
    }
}

#[test]
#[ignore = "needs jekyll"]
fn a_post_builds_unchanged_in_jekyll_also_under_a_base_url() {
    for record in records() {
        let press = Press::new(&record);
        press.put("_config.yml", "baseurl: /blog\npermalink: /:title/\n");
        press.put("_layouts/post.html", "<h1>{{ page.title | escape }}</h1>{{ content }}");
        press.publish("jekyll", &[]).success();
        succeeds(
            Command::new("jekyll")
                .args(["build", "--strict_front_matter"])
                .env("LC_ALL", "C.UTF-8")
                .current_dir(&press.site),
        );
        let html = press.page("_site/scan/index.html");
        assert_whole(&record, &html, |target| {
            press.site.join("_site").join(target.strip_prefix("/blog/").unwrap()).is_file()
        });
        if record.lab_files.contains_key("_odd.py") {
            assert_awkward_text_survives(&html.replace('\u{2060}', ""));
            assert!(press.site.join("_site/assets/labrun/scan/lab/-_odd.py").is_file());
        }
    }
}

/// Loads a local page, and gives its document once its scripts have run.
fn browse(page: &Path, profile: &Path, flags: &[&str]) -> String {
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    chromium.args([
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--dump-dom",
    ]);
    chromium.args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
    succeeds(
        chromium
            .arg(format!("--user-data-dir={}", profile.display()))
            .args(flags)
            .arg(format!("file://{}", page.display())),
    )
}

/// Frames the page as a phone would, and writes down what the browser made of it.
const PHONE: &str = r#"<iframe src="scan.html" style="width: 360px; height: 700px; border: 0" onload="
    const page = this.contentDocument, view = this.contentWindow;
    const drawn = [...page.images].filter(image => image.naturalWidth > 0).length;
    const onScreen = cell => cell.getBoundingClientRect().right <= view.innerWidth;
    const verdicts = [...page.querySelectorAll('td.verdict')];
    const fits = page.documentElement.scrollWidth <= view.innerWidth && verdicts.length > 0 && verdicts.every(onScreen);
    const paper = view.getComputedStyle(page.body).backgroundColor;
    document.title = `${drawn} drawn, fits ${fits}, ${page.scripts.length} scripts, ${paper}`;
"></iframe>"#;

#[test]
#[ignore = "needs chromium"]
fn the_html_page_fits_a_phone_in_both_colour_schemes_and_asks_the_network_for_nothing() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let picture = format!("http://{}/a.png", server.local_addr().unwrap());
    std::thread::spawn(move || server.incoming().for_each(drop));
    let remote = scan_with_notes(&format!("![far]({picture}) <img src=\"{picture}\">"));
    for (record, scheme, paper) in [(remote, 1, "rgb(255, 255, 255)"), (awkward(), 0, "rgb(20, 23, 27)")] {
        let press = Press::new(&record);
        press.publish("html", &[]).success();
        press.put("phone.html", PHONE);
        let log = press.root.path().join("net.json");
        let flags =
            [format!("--log-net-log={}", log.display()), format!("--blink-settings=preferredColorScheme={scheme}")];
        let flags = [&flags[0], &flags[1], "--allow-file-access-from-files"];
        let document = browse(&press.site.join("phone.html"), &press.root.path().join("profile"), &flags);
        assert_says(
            &document,
            &format!("<title>{} drawn, fits true, 0 scripts, {paper}", rendered(&record).charts.len()),
        );
        assert_eq!(requests_by_pages(&log), [""; 0]);
    }
    // The same reading of the log does see the request of a page that makes one.
    let press = Press::new(&scan());
    press.put("leaky.html", &format!("<img src='{picture}'>"));
    let log = press.root.path().join("net.json");
    browse(
        &press.site.join("leaky.html"),
        &press.root.path().join("profile"),
        &[&format!("--log-net-log={}", log.display())],
    );
    assert_eq!(requests_by_pages(&log), [picture]);
}

/// The addresses asked for on behalf of a local page. The browser's own errands have no initiator.
fn requests_by_pages(log: &Path) -> Vec<String> {
    let log = std::fs::read_to_string(log).unwrap();
    let events = log
        .lines()
        .filter_map(|line| serde_json::from_str::<serde_json::Value>(line.trim_end_matches([',', ']'])).ok());
    let by_page = events.filter(|event| matches!(event["params"]["initiator"].as_str(), Some("null" | "file://")));
    by_page.filter_map(|event| Some(event["params"]["url"].as_str()?.to_owned())).collect()
}

#[test]
#[ignore = "needs hugo"]
fn a_post_keeps_its_links_in_a_hugo_site_with_ugly_urls_or_its_own_content_folder() {
    let languages = "defaultContentLanguage = 'de'\n[languages.de]\ncontentDir = 'content/de'";
    for (file, config, section) in [
        ("config.toml", "uglyURLs = true", ""),
        ("config.toml", "uglyURLs = true\n[permalinks]\nposts = '/:year/:title/'", "content/posts"),
        ("config.yaml", "contentDir: 'src' # pages\nuglyurls:\n  posts: true\n", ""),
        ("config/_default/config.json", r#"{"contentDir": "pages/"}"#, ""),
        ("config.toml", "[[module.mounts]]\nsource = 'docs'\ntarget = 'content'", ""),
        ("config.toml", languages, ""),
    ] {
        let (record, mut press) = (scan(), Press::new(&scan()));
        press.put(file, config);
        press.put("layouts/_default/single.html", "{{ .Content }}");
        let site = press.site.clone();
        press.site.push(section);
        press.publish("hugo", &[]).success();
        succeeds(
            Command::new("hugo").arg("--source").arg(&site).arg("--cacheDir").arg(press.root.path().join("cache")),
        );
        let bundle = site.join("public/posts/scan");
        let html = std::fs::read_to_string(bundle.join("index.html")).expect(config);
        assert_whole(&record, &html, |target| bundle.join(target).is_file());
    }
}
