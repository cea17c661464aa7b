//! What each case spends: CPU, memory and page cache.

use super::axis::Axis;
use super::canvas::{GRID, Heading, MUTED, tint};
use super::rows::{Mark, Row, RowChart};
use super::{Chart, Kind, Subject};
use crate::model::Measure;
use crate::report::figures::{self, Unit};
use crate::report::wording;
use crate::units::MIB;
use minijinja::context;
use plotters::style::RGBColor;

/// Parts of a whole have shades of their own, so that a colour always means an arm.
const DARK: RGBColor = RGBColor(0x2b, 0x2d, 0x5c);
const MIDDLE: RGBColor = RGBColor(0x8a, 0x8d, 0xc9);
const STORAGE: RGBColor = RGBColor(0xa6, 0x7c, 0x52);
const RUNNABLE: RGBColor = RGBColor(0xe3, 0xcf, 0xa8);
const MOST_MAPS: usize = 12;
/// A chart of more cases than this is a wall, unless it is asked for.
const MOST_TELLING_CASES: usize = 20;

fn finish(subject: &Subject, heading: Heading, axis: Axis, rows: Vec<Row>, is_telling: bool) -> Option<Chart> {
    let chart = RowChart { heading, axis, rows, band: None };
    let is_telling = is_telling && subject.cases.len() <= MOST_TELLING_CASES;
    (!chart.rows.is_empty()).then(|| Chart { title: chart.heading.title.clone(), svg: chart.svg(), is_telling })
}

fn spread(values: impl Iterator<Item = f64> + Clone) -> f64 {
    values.clone().fold(0.0, f64::max) - values.fold(f64::INFINITY, f64::min)
}

pub fn time(subject: &Subject) -> Option<Chart> {
    let shares: Vec<_> =
        subject.cases.iter().filter_map(|case| Some((*case, subject.case(*case).time_shares?))).collect();
    let parts = [
        ("user", DARK),
        ("kernel", MIDDLE),
        ("cpu", tint(MUTED, 0.8)),
        ("storage", STORAGE),
        ("runnable", RUNNABLE),
        ("waiting", GRID),
    ];
    let (mut rows, mut used) = (Vec::new(), [false; 6]);
    for (case, shares) in &shares {
        let unsplit = shares.user.is_none().then_some(shares.cpu);
        let (mut marks, mut from) = (Vec::new(), 0.0);
        let each = [shares.user, shares.kernel, unsplit, shares.storage, shares.runnable, Some(shares.other)];
        for (part, share) in each.into_iter().enumerate() {
            let Some(share) = share.filter(|share| *share >= 0.002) else { continue };
            marks.push(Mark::Bar { from, to: from + share, colour: parts[part].1 });
            (from, used[part]) = (from + share, true);
        }
        rows.push(Row::Item {
            label: subject.label(*case),
            value: figures::time(subject.case(*case).seconds?.p50),
            marks,
        });
    }
    let legend = parts
        .iter()
        .zip(used)
        .filter(|(_, used)| *used)
        .map(|((key, colour), _)| (*colour, subject.word(&format!("time.{key}"))));
    let heading = Heading { legend: legend.collect(), ..subject.heading(Kind::Time, context! {}) };
    let is_telling = spread(shares.iter().filter_map(|(_, shares)| shares.user)) > 0.25
        || spread(shares.iter().map(|(_, shares)| shares.waiting)) > 0.25;
    finish(subject, heading, Axis::percent(subject.word("axis.share")), rows, is_telling)
}

pub fn memory(subject: &Subject) -> Option<Chart> {
    let peaks: Vec<(usize, f64)> =
        subject.cases.iter().filter_map(|case| Some((*case, subject.case(*case).peak_rss_bytes?.0 as f64))).collect();
    let most = peaks.iter().map(|peak| peak.1).reduce(f64::max)?;
    let unit = Unit::of_sizes([most]);
    let row = |(case, peak): &(usize, f64)| {
        let colour = subject.colour(*case);
        let mut marks = vec![Mark::Bar { from: 0.0, to: peak / unit.size, colour: tint(colour, 0.35) }];
        marks.extend(subject.case(*case).anon_bytes.map(|anon| Mark::Core { to: anon.0 as f64 / unit.size, colour }));
        let value = wording::figure_of(&Measure::Memory, subject.case(*case));
        Row::Item { label: subject.label(*case), value: value.unwrap_or_default(), marks }
    };
    let split = peaks.iter().filter(|(case, _)| subject.case(*case).anon_bytes.is_some()).count();
    let heading = subject.heading(Kind::Memory, context! { anonymous => split > 0, all => split == peaks.len() });
    let axis = Axis::from_zero(unit.name.to_owned(), [most / unit.size]);
    let is_telling = spread(peaks.iter().map(|peak| peak.1)) > (most / 2.0).max(16.0 * MIB as f64);
    finish(subject, heading, axis, peaks.iter().map(row).collect(), is_telling)
}

pub fn residency(subject: &Subject) -> Option<Chart> {
    let maps = subject.cases.iter().filter_map(|case| Some((*case, subject.case(*case).residency.as_ref()?)));
    let maps: Vec<_> =
        maps.filter(|(_, (before, after))| !before.is_empty() && !after.is_empty()).take(MOST_MAPS).collect();
    let mean = |map: &[u8]| map.iter().map(|percent| f64::from(*percent)).sum::<f64>() / map.len() as f64 / 100.0;
    let mut rows = Vec::new();
    for (case, (before, after)) in &maps {
        rows.push(Row::Group(subject.label(*case)));
        for (key, map) in [("residency.before", before), ("residency.after", after)] {
            let (mut marks, mut from) = (Vec::new(), 0.0);
            for run in super::thinned(map, 200).chunk_by(|a, b| a == b) {
                let to = from + run.len() as f64 / map.len().min(200) as f64;
                let colour =
                    if run[0] == 0 { GRID } else { tint(DARK, 0.2 + 0.8 * f64::from(run[0].min(100)) / 100.0) };
                marks.push(Mark::Bar { from, to, colour });
                from = to;
            }
            rows.push(Row::Item { label: subject.word(key), value: figures::percent(mean(map)), marks });
        }
    }
    let legend = vec![(DARK, subject.word("residency.cached")), (GRID, subject.word("residency.absent"))];
    let heading = Heading { legend, ..subject.heading(Kind::Residency, context! {}) };
    let differ = spread(maps.iter().map(|(_, maps)| mean(&maps.0))) > 0.25
        || spread(maps.iter().map(|(_, maps)| mean(&maps.1))) > 0.25;
    finish(subject, heading, Axis::percent(subject.word("axis.position")), rows, differ && subject.cases.len() <= 4)
}
