//! Every kind of chart, from 2 cases to 60 and from 20 samples to many thousands.

use crate::scripted::*;
use labrun::model::*;
use labrun::record::Record;
use labrun::units::{Bytes, Nanos};
use resvg::usvg;
use std::collections::BTreeMap;

const KINDS: [&str; 9] =
    ["ranking", "speedups", "sweep", "scaling", "time", "memory", "timeline", "residency", "latency"];

/// Arms that each sweep the chunk size, over three fixture sizes, with something for every chart to show.
fn gallery(language: &str, arms: &[&str], chunks: usize) -> Record {
    let chunks: Vec<u64> = (0..chunks).map(|power| 512 << (power * 3 / 2)).collect();
    let arm = |name: &&str| format!("'{name}' = {{ method = 'read', chunk = {chunks:?} }}\n");
    let lab = format!(
        "language = '{language}'\nnotes = 'n.md'\n[fixtures]\ndata = {{ size = ['4MiB', '64MiB', '1GiB'] }}\n[arms]\n{}",
        arms.iter().map(arm).collect::<String>()
    );
    let notes: String = KINDS.iter().map(|kind| format!("{{{{ chart('{kind}') }}}}")).collect();
    let mut record = Script { files: &[("n.md", &notes)], noise: 0.12, ..script(&lab) }.timed(|scenario, case| {
        let mebibytes = scenario.params[0].value.as_f64().unwrap() / 1048576.0;
        let handicap = 1.0 + arms.iter().position(|arm| *arm == case.arm).unwrap() as f64 / 4.0;
        mebibytes * (0.1 * handicap + 400.0 / case.settings.built_in().unwrap().chunk.unwrap().0 as f64)
    });
    let lead: Vec<Sample> =
        record.samples.iter().filter(|sample| sample.scenario == 2 && sample.round == 0).cloned().collect();
    for mut line in lead {
        let scale = line.case as u64 + 1;
        let [p50_ns, p90_ns, p99_ns, p999_ns, max_ns] = [900, 1500, 8000, 50_000, 90_000].map(|ns| Nanos(ns * scale));
        let measured = line.measured.as_mut().unwrap();
        measured.latency = Some(Latency { calls: 1000, p50_ns, p90_ns, p99_ns, p999_ns, max_ns });
        measured.anon_bytes = Some(Bytes(scale * 40_000));
        let proof = line.cache.as_mut().unwrap();
        proof.map_before = Some((0..64).map(|slice| if slice < 8 * scale { 0 } else { 100 }).collect());
        proof.map_after = Some((0..64).map(|slice| 100 - slice).collect());
        record.samples.extend([Kind::Warmup, Kind::Latency].map(|kind| Sample { kind, ..line.clone() }));
    }
    record
}

/// The charts of small and large labs in each language. `LABRUN_GALLERY=DIR` keeps them, to be looked at.
fn galleries() -> BTreeMap<String, String> {
    let korean =
        ["읽기", "메모리 매핑", "직접 입출력", "아주 긴 이름을 가진 미리 읽기 방식의 실험군 하나", "비동기", "복사"];
    let english =
        ["read", "mmap", "direct", "an arm with a very long name, WWWWWWWWWW, to be shortened", "uring", "copy"];
    let mut charts = BTreeMap::new();
    for (language, arms) in [("en", english), ("ko", korean)] {
        for (size, record) in [(2, gallery(language, &arms[..1], 2)), (60, gallery(language, &arms, 10))] {
            let drawn = rendered(&record).charts;
            assert!(KINDS.iter().all(|kind| drawn.contains_key(&format!("charts/{kind}-3.svg"))), "{:?}", drawn.keys());
            charts.extend(
                drawn.into_iter().map(|(path, svg)| (path.replace("charts/", &format!("{language}-{size}-")), svg)),
            );
        }
    }
    if let Some(dir) = std::env::var_os("LABRUN_GALLERY") {
        charts.iter().for_each(|(name, svg)| std::fs::write(std::path::Path::new(&dir).join(name), svg).unwrap());
    }
    charts
}

#[test]
fn every_chart_is_well_formed_whatever_its_labels() {
    for (name, svg) in galleries().into_iter().chain(rendered(&awkward()).charts) {
        let document = usvg::roxmltree::Document::parse(&svg).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(!document.descendants().any(|node| node.has_tag_name("script")) && !svg.contains("NaN"), "{name}");
    }
}

#[test]
#[ignore = "needs fonts-dejavu-core and fonts-noto-cjk"]
fn no_text_overlaps_another_or_leaves_its_chart() {
    let mut fonts = usvg::fontdb::Database::new();
    fonts.load_fonts_dir("/usr/share/fonts/truetype/dejavu");
    fonts.load_font_file("/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc").unwrap();
    fonts.set_sans_serif_family("DejaVu Sans");
    let fonts = usvg::FontdbResolver::new(move || fonts);
    for (name, svg) in galleries() {
        let resolvers = usvg::Resolvers { font: &fonts, ..Default::default() };
        let tree = usvg::Tree::from_str(&svg, &Default::default(), &resolvers).unwrap();
        let texts = tree.root().children().iter().filter(|node| matches!(node, usvg::Node::Text(_)));
        let boxes: Vec<usvg::Rect> = texts.filter_map(|text| text.abs_stroke_bounding_box()).collect();
        assert_eq!(boxes.len(), svg.matches("<text").count(), "{name}");
        for (index, ink) in boxes.iter().enumerate() {
            let size = tree.size();
            assert!(
                ink.left() > 0.0 && ink.top() > 0.0 && ink.right() < size.width() && ink.bottom() < size.height(),
                "{name}"
            );
            assert!(boxes[..index].iter().all(|other| ink.intersect(other).is_none()), "{name}: {ink:?}");
        }
    }
}

#[test]
fn charts_stay_small_however_many_samples_there_are() {
    let report = rendered(&race(&[10.0, 20.0, 30.0, 40.0, 50.0], 4000, 0.5));
    assert!(report.charts.values().map(String::len).sum::<usize>() < 300_000);
    assert_says(&report.charts["charts/ranking-1.svg"], "selection");
}

#[test]
fn a_report_has_only_the_charts_that_say_something() {
    let kinds = |record: &Record| rendered(record).charts.into_keys().collect::<Vec<_>>();
    assert_eq!(kinds(&race(&[10.0, 20.0], 20, 0.01)), ["charts/ranking-1.svg"]);
    assert_eq!(
        kinds(&scan()),
        ["charts/memory-1.svg", "charts/ranking-1.svg", "charts/speedups-1.svg", "charts/time-1.svg"]
    );
}

#[test]
fn a_thousand_cases_make_a_report_of_readable_length() {
    let lab = format!("[arms]\ntool = {{ command = 'tool {{n}}', params = {{ n = {:?} }} }}", Vec::from_iter(1..=1000));
    let record = script(&lab).timed(|_, case| case.params[0].value.as_f64().unwrap());
    let body = rendered(&record).body;
    assert!(body.lines().count() < 250);
    assert_says(&body, "936 more");
}

#[test]
fn a_thousand_equal_cases_are_all_compared_with_each_other() {
    let lab = format!("[arms]\ntool = {{ command = 'tool {{n}}', params = {{ n = {:?} }} }}", Vec::from_iter(1..=1000));
    let record = Script { rounds: 48, ..script(&lab) }.timed(|_, _| 1.0);
    assert_eq!(rendered(&record).answer, "All 1000 timed cases are equally fast, to within 3%.");
}
