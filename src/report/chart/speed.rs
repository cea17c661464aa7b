//! Which case is fastest, and by how much.

use super::axis::Axis;
use super::canvas::tint;
use super::rows::{Mark, Row, RowChart};
use super::{Chart, Kind, MOST_DOTS, Subject, thinned};
use crate::report::view::MOST_ROWS;
use crate::report::{answer, figures};
use minijinja::context;

/// A sample this many times the greatest median would squeeze every bar, so it falls off the axis.
const FARTHEST_SAMPLE: f64 = 1.6;

pub fn ranking(subject: &Subject) -> Option<Chart> {
    let (outcome, measure) =
        (&subject.view.summary.scenarios[subject.scenario], subject.view.measure(subject.scenario));
    let ranked: Vec<usize> = outcome.ranking.iter().copied().filter(|case| subject.cases.contains(case)).collect();
    let dots = MOST_DOTS / ranked.len();
    let (mut rows, mut medians, mut farthest) = (Vec::new(), 0.0f64, 0.0f64);
    for index in ranked {
        let (case, colour) = (subject.case(index), subject.colour(index));
        let (seconds, median) = (case.seconds?, measure.median(case)?);
        let mut values: Vec<f64> = case.series.values().map(|time| measure.at(case, time)).collect();
        values.sort_by(f64::total_cmp);
        (medians, farthest) = (medians.max(median), farthest.max(*values.last()?));
        let mut marks = vec![
            Mark::Bar { from: 0.0, to: median, colour: tint(colour, 0.35) },
            Mark::Samples { values: thinned(&values, dots), colour },
        ];
        let ends = seconds.low.zip(seconds.high);
        marks.extend(
            ends.map(|(low, high)| Mark::Interval { low: measure.at(case, low), high: measure.at(case, high) }),
        );
        rows.push(Row::Item { label: subject.label(index), value: figures::number(median), marks });
    }
    let axis =
        Axis::from_zero(subject.axis_title(measure, subject.is_spanned()), [farthest.min(medians * FARTHEST_SAMPLE)]);
    let values = context! {
        thinned => outcome.rounds as usize > dots,
        intervals => outcome.has_intervals,
        beyond => !axis.covers(farthest),
        hidden => outcome.ranking.len() - rows.len(),
    };
    let heading = subject.heading(Kind::Ranking, values);
    Some(Chart {
        title: heading.title.clone(),
        svg: RowChart { heading, axis, rows, band: None }.svg(),
        is_telling: true,
    })
}

/// Every scenario, if they fit in one chart. Otherwise the subject alone.
pub fn speedups(subject: &Subject) -> Option<Chart> {
    let view = subject.view;
    let fits = view.summary.cases().count() <= MOST_ROWS && view.scenarios().len() > 1;
    let scenarios = if fits { 0..view.scenarios().len() } else { subject.scenario..subject.scenario + 1 };
    let bound = 1.0 + view.summary.margin;
    let (mut rows, mut extent, mut groups) = (Vec::new(), vec![1.0 / bound, bound], 0);
    for scenario in scenarios {
        let subject = Subject { view, scenario, cases: view.timed(scenario) };
        let ratios: Vec<_> =
            subject.cases.iter().filter_map(|case| Some((*case, subject.case(*case).speedup?))).collect();
        if fits && !ratios.is_empty() {
            rows.push(Row::Group(view.scenario_label(scenario, None)));
            groups += 1;
        }
        for (case, ratio) in ratios {
            extent.extend([Some(ratio.estimate), ratio.low, ratio.high].into_iter().flatten());
            let mut marks = vec![Mark::Point { at: ratio.estimate, colour: subject.colour(case) }];
            marks.extend(ratio.interval().map(|interval| Mark::Interval { low: interval.low, high: interval.high }));
            rows.push(Row::Item {
                label: subject.label(case),
                value: format!("{}×", figures::number(ratio.estimate)),
                marks,
            });
        }
    }
    let baseline = view.label(subject.scenario, view.scenarios()[subject.scenario].baseline);
    let scenario = (!fits).then(|| view.scenario_label(subject.scenario, None));
    let heading = subject.heading(Kind::Speedups, context! { baseline, scenario, margin => answer::margin(view) });
    let axis = Axis::log(subject.word("axis.speedup"), extent).with_suffix("×");
    let chart = RowChart { heading, axis, rows, band: Some([1.0 / bound, 1.0, bound]) };
    (!chart.rows.is_empty()).then(|| Chart {
        title: chart.heading.title.clone(),
        svg: chart.svg(),
        is_telling: groups > 1,
    })
}
