//! Multiplies fixtures, top-level sweeps and arms into scenarios and cases.

mod background;

use super::fixtures::{Variant, derived};
use super::keys::{self, Keyed};
use super::node::{Entry, Value};
use super::problem::{At, Checked};
use super::settings::Candidate;
use super::sweep::{self, Axis, Choice, Picks};
use super::value::Machine;
use crate::model::{Case, Fixture, Param, Scenario, Settings};
use std::collections::{HashMap, HashSet};

pub struct Arm {
    pub name: String,
    pub at: At,
    pub axes: Vec<Axis>,
}

/// The settings among `keyed`, in file order.
pub fn setting_axes(keyed: &Keyed, machine: Machine) -> Checked<Vec<Axis>> {
    let mut axes = Vec::new();
    for (key, entry) in keyed.0.iter().filter(|(key, _)| keys::find(key.name, &[keys::settings()]).is_some()) {
        if **key == Settings::background.key {
            axes.push(background::axis(entry, machine)?);
        } else {
            axes.extend(sweep::axes(key, entry, machine)?);
        }
    }
    Ok(axes)
}

pub fn read_arms(table: Option<&Entry>, top: &[Axis], machine: Machine) -> Checked<Vec<Arm>> {
    const EXAMPLE: &str = "[arms] mmap = { method = \"mmap\" }";
    let entries = table.map(|table| table.node.table("`arms`", EXAMPLE)).transpose()?.unwrap_or_default();
    if entries.is_empty() {
        return table
            .map_or(At::default(), |table| table.at)
            .refuse("the lab has no arms", format!("add some, as in {EXAMPLE}"));
    }
    entries.iter().map(|entry| read_arm(entry, top, machine)).collect()
}

fn read_arm(entry: &Entry, top: &[Axis], machine: Machine) -> Checked<Arm> {
    if !matches!(entry.node.value, Value::Table(_))
        && keys::find(&entry.name, &[keys::lab::ALL, keys::settings()]).is_some()
    {
        return entry.at.refuse(
            format!("`{}` stands under [arms], where it would be an arm", entry.name),
            "move it above the first [table], or into an arm",
        );
    }
    if entry.name.trim().is_empty() {
        return entry.at.refuse("an arm needs a name", "give it one");
    }
    let settings = entry.node.table("an arm", "{ method = \"mmap\" } or { command = \"wc -l {file}\" }")?;
    let axes = setting_axes(&Keyed::new(settings, &[keys::settings(), keys::arm::ALL])?, machine)?;
    let overrides_a_sweep = |own: &&Choice| top.iter().any(|shared| shared[0].param.swept && shared[0].same_key(own));
    if let Some(own) = axes.iter().map(|axis| &axis[0]).find(overrides_a_sweep) {
        let seen = format!("arm `{}` overrides `{}`, which the lab sweeps", entry.name, own.param.key);
        return own.key_at.refuse(seen, "remove it here, or move the sweep into the arms");
    }
    Ok(Arm { name: entry.name.clone(), at: entry.at, axes })
}

/// For each key as written, why no case has used it so far. `None` once one has.
#[derive(Default)]
struct Unused<'a>(HashMap<(usize, usize, &'a str), (&'a Choice, Option<String>)>);

impl<'a> Unused<'a> {
    fn note(&mut self, choice: &'a Choice, refusal: Option<String>) {
        let (_, so_far) = self
            .0
            .entry((choice.key_at.source, choice.key_at.start, &choice.param.key))
            .or_insert((choice, refusal.clone()));
        if refusal.is_none() {
            *so_far = None;
        }
    }

    fn check(self) -> Checked<()> {
        let unused = self.0.into_iter().filter_map(|(place, (choice, why))| Some((place, choice, why?)));
        match unused.min_by_key(|(place, ..)| *place) {
            Some((_, choice, why)) => choice.key_at.refuse(format!("nothing uses `{}` here", choice.param.key), why),
            None => Ok(()),
        }
    }
}

pub fn build(top: &[Axis], variants: &[Variant], arms: &[Arm]) -> Checked<Vec<Scenario>> {
    let first_sweep = top.iter().find(|axis| axis.len() > 1).map_or(arms[0].at, |axis| axis[0].key_at);
    let fixtures: Vec<Fixture> = variants.iter().map(|variant| variant.fixture.clone()).collect();
    // Where arms choose among derived fixtures, those have no scenarios of their own.
    let arms_choose = top.iter().chain(arms.iter().flat_map(|arm| &arm.axes)).any(|axis| axis[0].is(Settings::fixture));
    let has_scenarios = |index: &usize| !arms_choose || fixtures.get(*index).is_none_or(|one| one.from.is_none());
    let origins: Vec<usize> = (0..variants.len().max(1)).filter(has_scenarios).collect();
    check_size(top, first_sweep, origins.len(), arms)?;
    let shared_picks = sweep::multiply(top, first_sweep)?;
    let mut arm_picks = Vec::new();
    for arm in arms {
        arm_picks.push((arm, Vec::from_iter(sweep::multiply(&arm.axes, arm.at)?.into_iter().map(Picks))));
    }
    let mut unused = Unused::default();
    let mut scenarios = Vec::new();
    for shared in shared_picks.into_iter().map(Picks) {
        for &index in &origins {
            let variant = variants.get(index);
            let mut cases = Vec::new();
            for (arm, picks) in &arm_picks {
                cases.extend(cases_of(arm, picks, &shared, &fixtures, index, &mut unused)?);
            }
            let mut params = variant.map_or_default(|variant| variant.params.clone());
            params.extend(shared.swept());
            params.extend(common_cache(&cases).filter(|_| params.iter().all(|param| param.key != "cache")));
            let id = Param::id(variant.map_or("", |variant| &variant.fixture.name), &params);
            scenarios.push(Scenario { id, fixture: variant.map(|_| index), params, baseline: 0, cases, expect: None });
        }
    }
    unused.check()?;
    Ok(scenarios)
}

/// Refuses before anything is multiplied out.
fn check_size(top: &[Axis], first_sweep: At, fixtures: usize, arms: &[Arm]) -> Checked<()> {
    sweep::check_count(sweep::count(top), first_sweep)?;
    let (scenarios, shared_text) = (sweep::count(top) * fixtures, sweep::text_of_one(top));
    let (mut cases, mut text) = (0usize, 0);
    for arm in arms {
        let own = sweep::count(&arm.axes).saturating_mul(scenarios);
        cases = cases.saturating_add(own);
        sweep::check_count(cases, arm.at)?;
        text += own * (arm.name.len() + shared_text + sweep::text_of_one(&arm.axes));
        sweep::check_text(text, arm.at)?;
    }
    Ok(())
}

fn cases_of<'a>(
    arm: &Arm,
    picks: &'a [Picks<'a>],
    shared: &Picks<'a>,
    fixtures: &'a [Fixture],
    origin: usize,
    unused: &mut Unused<'a>,
) -> Checked<Vec<Case>> {
    let (mut cases, mut ids) = (Vec::new(), HashSet::new());
    for own in picks {
        let fixture = match own.get(&Settings::fixture.key).or(shared.get(&Settings::fixture.key)) {
            Some(choice) if !fixtures.is_empty() => Some(derived::chosen(fixtures, origin, choice)?),
            _ => fixtures.get(origin),
        };
        let candidate = Candidate::new(own, shared, fixture)?;
        for choice in &candidate.offered.0 {
            unused.note(choice, candidate.refusal(choice));
        }
        // A sweep that this case cannot use would only repeat it.
        let params =
            Picks(own.0.iter().filter(|choice| candidate.refusal(choice).is_none()).copied().collect()).swept();
        let id = Param::id(&arm.name, &params);
        if ids.insert(id.clone()) {
            let (settings, without) = (candidate.settle(arm.at)?, candidate.without());
            cases.push(Case { id, arm: arm.name.clone(), params, settings, without, expect: None });
        }
    }
    Ok(cases)
}

/// The cache state as a parameter of the scenario, when all its cases have the same.
fn common_cache(cases: &[Case]) -> Option<Param> {
    let state = cases[0]
        .settings
        .cache
        .filter(|state| cases.iter().all(|case| case.settings.cache == Some(*state)))?
        .to_string();
    Some(Param { key: "cache".into(), value: state.clone().into(), written: state.clone(), shown: state, swept: false })
}
