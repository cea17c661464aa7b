//! The charts of one scenario: a row for each case under each group of runs.

use super::figures::factor;
use super::view::{Group, MOST_ACROSS, Words};
use crate::analysis::compare::{CaseRow, ScenarioRow, distinct, typical};
use crate::model::{Better, Measure};
use crate::report::chart::Chart;
use crate::report::chart::axis::Axis;
use crate::report::chart::canvas::{Heading, colour, tint};
use crate::report::chart::rows::{Mark, Row, RowChart};
use crate::report::view::MOST_ROWS;
use crate::report::{figures, table};
use minijinja::{Value, context};
use plotters::style::RGBColor;

/// Charts have a row for each of this many setups.
const MOST_SETUPS: usize = 2 * MOST_ACROSS;

/// What a row draws, its figure, and the values that the axis must cover.
type Drawn = (Vec<Mark>, String, Vec<f64>);

/// The rows of a chart, and how many cases had no room.
struct Plot {
    rows: Vec<Row>,
    extent: Vec<f64>,
    hidden: usize,
    groups: Vec<Group>,
}

impl Words<'_> {
    pub fn speedup_chart(&self, row: &ScenarioRow) -> Option<Chart> {
        let cases = self.scene.shown(row).filter(|(index, _)| *index != row.baseline_row).map(|(_, case)| case);
        let plot = self.plot(cases.collect(), |case, group, colour| {
            let mut ratios = self.ratios(case, group);
            ratios.retain(|ratio| factor(ratio.estimate, ratio.interval()).is_some());
            let mut values: Vec<f64> = ratios.iter().map(|ratio| ratio.estimate).collect();
            let (interval, at) = (ratios.first()?.interval(), typical(&values));
            let marks = match (ratios.len(), interval) {
                (1, None) => vec![Mark::Point { at, colour }],
                (1, Some(ends)) => {
                    values.extend([ends.low, ends.high]);
                    vec![Mark::Point { at, colour }, Mark::Interval { low: ends.low, high: ends.high }]
                }
                _ => vec![Mark::Samples { values: values.clone(), colour }],
            };
            Some((marks, format!("{}×", figures::number(at)), values))
        })?;
        let bound = 1.0 + self.comparison.margin;
        let extent = plot.extent.iter().copied().chain([1.0 / bound, bound]);
        let title = match self.other_measure().and_then(Measure::better) {
            Some(better) => self.language.say("chart.ratios.axis", context! { better => better.to_string() }),
            None => self.language.word("chart.axis.speedup"),
        };
        let axis = Axis::log(title, extent).with_suffix("×");
        let values = context! { baseline => self.case_name(&row.cases[row.baseline_row]), margin => self.margin() };
        Some(self.chart("speedups", row, values, plot, axis, Some([1.0 / bound, 1.0, bound])))
    }

    pub fn absolute_chart(&self, row: &ScenarioRow) -> Option<Chart> {
        let measure = &self.scene.measure(row)?;
        let plot = self.plot(self.scene.shown(row).map(|(_, case)| case).collect(), |case, group, colour| {
            let values = Some(self.values(case, group, measure)).filter(|values| !values.is_empty())?;
            // A long bar always means better, so a cost is a dot.
            let mut marks = vec![match measure.measure.better() {
                Some(Better::Lower) => Mark::Point { at: typical(&values), colour },
                _ => Mark::Bar { from: 0.0, to: typical(&values), colour: tint(colour, 0.45) },
            }];
            marks.extend((values.len() > 1).then(|| Mark::Samples { values: values.clone(), colour }));
            Some((marks, figures::number(typical(&values)), values))
        })?;
        let title = match measure.measure {
            Measure::Throughput if self.is_spanned(row) => {
                self.language.say("chart.axis.spanned", context! { unit => measure.unit.name })
            }
            _ => measure.axis(&self.language),
        };
        let axis = Axis::from_zero(title, plot.extent.iter().copied());
        Some(self.chart(
            "absolutes",
            row,
            context! { bars => measure.measure.better() != Some(Better::Lower) },
            plot,
            axis,
            None,
        ))
    }

    /// `None` where nothing is drawn. An arm keeps the colour that it has in the first run's own report.
    fn plot(&self, cases: Vec<&CaseRow>, draw: impl Fn(&CaseRow, &Group, RGBColor) -> Option<Drawn>) -> Option<Plot> {
        let groups = self.scene.groups(MOST_SETUPS);
        let arms = distinct(self.comparison.scenarios.iter().flat_map(|row| &row.cases).map(|case| &case.arm));
        let room = MOST_ROWS / (groups.len() + usize::from(groups.len() > 1));
        let (mut rows, mut extent) = (Vec::new(), Vec::new());
        for case in cases.iter().take(room) {
            let colour = colour(arms.iter().position(|arm| **arm == case.arm).unwrap_or(0));
            rows.extend((groups.len() > 1).then(|| Row::Group(self.scene.case_label(case))));
            for group in &groups {
                let lacking = || (Vec::new(), self.lack(case, group), Vec::new());
                let (marks, value, values) = draw(case, group, colour).unwrap_or_else(lacking);
                let label = if groups.len() > 1 { group.name.clone() } else { self.scene.case_label(case) };
                let label = match self.unusual(case, group) {
                    Some(result) => table::tagged(&self.language, label, result),
                    None => label,
                };
                extent.extend(values);
                rows.push(Row::Item { label, value, marks });
            }
        }
        (!extent.is_empty()).then_some(Plot { rows, extent, hidden: cases.len().saturating_sub(room), groups })
    }

    fn chart(
        &self,
        kind: &str,
        row: &ScenarioRow,
        own: Value,
        plot: Plot,
        axis: Axis,
        band: Option<[f64; 3]>,
    ) -> Chart {
        let values = context! {
            scenario => self.scene.scenario_label(row),
            single => plot.groups.iter().any(|group| group.runs.len() == 1),
            several => plot.groups.iter().any(|group| group.runs.len() > 1),
            hidden => plot.hidden,
            ..own
        };
        let [title, note] = ["title", "note"].map(|part| self.say(&format!("chart.{kind}.{part}"), values.clone()));
        let heading = Heading { title: title.clone(), note, ..Heading::default() };
        Chart { title, svg: RowChart { heading, axis, rows: plot.rows, band }.svg(), is_telling: true }
    }
}
