//! Keeps the events that belong to an arm's timed regions, and adds them up.

use super::events::{Event, Frame, What};
use super::names;
use super::python::Timelines;
use super::waits::Waits;
use crate::model::{Profile, Region, Scope};
use std::collections::{BTreeMap, HashMap};

/// What stands for callers that there was no room to keep.
const RARE: &str = "[rare stacks]";
/// What a worker's child is called until it becomes the user's program.
const BEFORE_EXEC: &str = "exe";

type Stacks = BTreeMap<Vec<String>, u32>;

pub struct Folding<'a> {
    regions: &'a [Region],
    python: Timelines,
    parents: HashMap<u32, u32>,
    stacks: Stacks,
    waits: Waits,
}

impl<'a> Folding<'a> {
    pub fn new(regions: &'a [Region], python: Timelines, switches: u64) -> Self {
        Folding { regions, python, parents: HashMap::new(), stacks: Stacks::new(), waits: Waits::new(switches) }
    }

    pub fn add(&mut self, event: Event) {
        match (&event.what, self.region_of(&event)) {
            (What::Forked { child, parent }, _) if child != parent => drop(self.parents.insert(*child, *parent)),
            (What::Returned, _) => self.waits.returned(event.tid, event.time_ns),
            (What::Running(frames), Some(region)) => {
                *self.stacks.entry(self.names(&event, frames, region.scope)).or_default() += 1;
            }
            (What::Leaving(frames), Some(_)) => self.waits.leaving(event.tid, frames),
            (What::Left { preempted }, Some(region)) => {
                self.waits.left(event.tid, *preempted, event.time_ns, region.ended_ns.0);
            }
            _ => {}
        }
    }

    /// The runner, a background load and a launcher are sampled too, and belong to none.
    fn region_of(&self, event: &Event) -> Option<Region> {
        let region = *self.regions.get(self.regions.partition_point(|region| region.ended_ns.0 < event.time_ns))?;
        // Ids are reused, so a chain of parents might be a ring.
        let ancestors = std::iter::successors(self.parents.get(&event.pid), |pid| self.parents.get(pid));
        let is_arm = match region.scope {
            Scope::Worker => event.pid == region.worker,
            Scope::Children => ancestors.take(self.parents.len()).any(|pid| *pid == region.worker),
        };
        (is_arm && region.began_ns.0 <= event.time_ns && !self.python.is_looker(event.tid)).then_some(region)
    }

    fn names(&self, event: &Event, frames: &[Frame], scope: Scope) -> Vec<String> {
        let mut names = self.python.names(event.tid, event.time_ns, frames).unwrap_or_else(|| names::of(frames));
        if names.is_empty() {
            names.push("[unknown]".into());
        }
        match scope {
            Scope::Worker if names.len() > 1 && names[0] == "main" => drop(names.remove(0)),
            Scope::Worker => {}
            Scope::Children if event.program == BEFORE_EXEC => names.insert(0, "labrun".into()),
            Scope::Children => names.insert(0, names::shortened(&event.program)),
        }
        names
    }

    pub fn finish(self, room: usize) -> Profile {
        let nanos: u64 = self.regions.iter().map(|region| region.ended_ns.0 - region.began_ns.0).sum();
        let mut profile = Profile {
            passes: self.regions.len() as u32,
            seconds: nanos as f64 / 1e9,
            waits: self.waits.finish(),
            ..Profile::default()
        };
        fit(&mut profile, &self.stacks, room);
        profile
    }
}

/// Gives `profile` as much of `stacks` as `room` allows. Every sample stays in the count.
fn fit(profile: &mut Profile, stacks: &Stacks, room: usize) {
    let total: u32 = stacks.values().sum();
    let mut rare = 0;
    loop {
        profile.set_stacks(&without_rare(stacks, rare));
        if rare >= total || serde_json::to_string(profile).is_ok_and(|json| json.len() <= room) {
            return;
        }
        rare += 1 + rare / 2;
    }
}

/// A stack that was found `rare` times or fewer loses its callers, and its function too if that is as rare.
fn without_rare(stacks: &Stacks, rare: u32) -> Stacks {
    let mut by_function: HashMap<Option<&String>, u32> = HashMap::new();
    for (stack, count) in stacks {
        *by_function.entry(stack.last()).or_default() += count;
    }
    let mut kept = Stacks::new();
    for (stack, count) in stacks {
        let function = stack.last().filter(|_| by_function[&stack.last()] > rare);
        let stack =
            if *count > rare { stack.clone() } else { [RARE.into()].into_iter().chain(function.cloned()).collect() };
        *kept.entry(stack).or_default() += count;
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::Nanos;

    #[test]
    fn only_the_arms_processes_count_and_only_inside_its_regions() {
        let regions = [Region { began_ns: Nanos(100), ended_ns: Nanos(200), worker: 2, scope: Scope::Children }];
        let mut folding = Folding::new(&regions, Timelines::default(), 1);
        let mut add = |pid, time_ns, what| folding.add(Event { program: "p".into(), pid, tid: pid, time_ns, what });
        for (child, parent) in [(2, 1), (3, 2), (4, 3), (5, 1)] {
            add(parent, 10, What::Forked { child, parent });
        }
        let samples = [(3, 99, "early"), (3, 150, "child"), (4, 150, "grandchild"), (2, 150, "launcher")];
        for (pid, time_ns, name) in samples.into_iter().chain([(5, 150, "neighbour"), (3, 201, "late")]) {
            add(pid, time_ns, What::Running(vec![Frame { symbol: Some(name.into()), object: None, is_kernel: false }]));
        }
        assert_eq!(folding.finish(10_000).names, ["child", "grandchild", "p"]);
    }

    #[test]
    fn a_profile_fits_its_room_and_keeps_its_count_and_its_busiest_stack() {
        let mut stacks: Stacks =
            (0..2000).map(|n| (vec![format!("caller{n}"), format!("leaf{}", n % 700)], 1)).collect();
        stacks.insert(vec!["main".into(), "hot".into()], 500);
        let mut profile = Profile::default();
        fit(&mut profile, &stacks, 2000);
        assert!(serde_json::to_string(&profile).unwrap().len() <= 2000);
        assert_eq!(profile.stacks().map(|stack| stack.count).sum::<u32>(), 2500);
        assert!(profile.stacks().any(|stack| stack.frames == ["main", "hot"] && stack.count == 500));
    }
}
