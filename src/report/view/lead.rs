//! Which scenario opens a report, and the sweep of the lab's that it lies on.

use super::View;
use crate::model::Param;

/// Scenarios that differ in one number alone, smallest first.
pub struct Sweep<'a> {
    pub key: &'a str,
    pub points: Vec<(usize, &'a Param)>,
}

fn allowed(view: &View) -> impl DoubleEndedIterator<Item = usize> {
    let lead = &view.words.lead;
    (0..view.scenarios().len()).filter(move |index| lead.is_empty() || lead.contains(&view.scenarios()[*index].id))
}

/// The first with the largest fixture, of those that the lab's `lead` allows and that compare anything.
pub fn home(view: &View) -> usize {
    let weight = |index: &usize| (view.summary.scenarios[*index].ranking.len().min(2), view.fixture_bytes(*index));
    allowed(view).rev().max_by_key(weight).unwrap_or(0)
}

/// A finding opens the report where there is one: the far end of a sweep that has it, or else the nearest scenario.
pub fn choose(view: &View) -> usize {
    let has_finding = |index: &usize| {
        let outcome = &view.summary.scenarios[*index];
        allowed(view).any(|other| other == *index) && outcome.unbeaten.len() < outcome.ranking.len()
    };
    let along = sweep_through(view, view.home).into_iter().flat_map(|sweep| sweep.points).map(|(index, _)| index);
    let nearest = || {
        let found = allowed(view).filter(|index| {
            view.summary.scenarios[*index].unbeaten.len() < view.summary.scenarios[*index].ranking.len()
        });
        found.min_by_key(|index| view.distance(view.home, *index))
    };
    along.rev().find(has_finding).or_else(nearest).unwrap_or(view.home)
}

/// The longest sweep of a number that `scenario` is a point of.
pub fn sweep_through(view: &View, scenario: usize) -> Option<Sweep<'_>> {
    let numbers = view.scenarios().get(scenario)?.params.iter().filter(|param| param.swept && param.value.is_number());
    let sweeps = numbers.map(|own| {
        let point = |index: usize| {
            let param = view.scenarios()[index].params.iter().find(|param| param.key == own.key)?;
            let is_in_line = index == scenario || view.distance(scenario, index) == 1 && param.written != own.written;
            (is_in_line && param.value.is_number()).then_some((index, param))
        };
        let mut points: Vec<(usize, &Param)> = (0..view.scenarios().len()).filter_map(point).collect();
        points.sort_by(|a, b| position(a.1).total_cmp(&position(b.1)));
        Sweep { key: &own.key, points }
    });
    sweeps.filter(|sweep| sweep.points.len() > 1).max_by_key(|sweep| sweep.points.len())
}

pub fn position(param: &Param) -> f64 {
    param.value.as_f64().unwrap_or(0.0)
}
