//! How long a lab will sample for and how much it will write, as far as its settings say.

use crate::fixture::Survey;
use crate::lab::Lab;
use crate::model::{Extent, Scenario, Source, Workload};
use crate::run::expected_time;
use crate::stats::BLOCKS_NEEDED;
use crate::units::{Bytes, Nanos};
use std::time::Duration;

#[derive(Default)]
struct Forecast {
    usual: Duration,
    longest: Duration,
    /// How long some case takes is not known until it has run.
    has_open_time: bool,
    round_bytes: u64,
    /// Over the rounds that are certain to be taken.
    least_bytes: u64,
    has_open_writes: bool,
}

pub fn lines(lab: &Lab) -> Vec<String> {
    let experiment = &lab.plan.experiment;
    let extents: Vec<Extent> = experiment.fixtures.iter().map(|fixture| extent(lab, &fixture.source)).collect();
    let mut forecast = Forecast::default();
    for scenario in &experiment.scenarios {
        let extent = scenario.fixture.map_or(Extent::default(), |index| extents[index]);
        forecast.add(lab, scenario, extent);
    }
    forecast.time().into_iter().chain(forecast.writes()).collect()
}

/// What a generator of the user's will write is not known.
fn extent(lab: &Lab, source: &Source) -> Extent {
    match source {
        Source::Generated(recipe) => Extent { files: recipe.files.unwrap_or(1).into(), bytes: recipe.total() },
        Source::Path { path } => Survey::of(&lab.place(path))
            .map_or(Extent::default(), |survey| Extent { files: survey.files.len() as u64, bytes: survey.bytes() }),
        _ => Extent::default(),
    }
}

impl Forecast {
    fn add(&mut self, lab: &Lab, scenario: &Scenario, extent: Extent) {
        let rules = &lab.plan.experiment.rules;
        let workloads: Vec<Workload> = scenario.cases.iter().filter_map(|case| case.settings.workload()).collect();
        let times: Vec<Nanos> = workloads.iter().filter_map(|workload| workload.set_time(extent)).collect();
        let round = Nanos(times.iter().map(|time| time.0).fold(0, u64::saturating_add));
        let expected = expected_time(rules, round.into());
        self.usual = self.usual.saturating_add(expected.usual);
        self.longest = self.longest.saturating_add(expected.longest);
        self.has_open_time |= times.len() < scenario.cases.len();

        let rounds = u64::from(rules.warmup + rules.rounds.unwrap_or(BLOCKS_NEEDED));
        for writing in workloads.iter().map(|workload| workload.writing(extent)) {
            self.round_bytes = self.round_bytes.saturating_add(writing.known.0);
            self.least_bytes = self.least_bytes.saturating_add(writing.known.0.saturating_mul(rounds));
            self.has_open_writes |= writing.is_open_ended;
        }
    }

    fn time(&self) -> Option<String> {
        if self.usual.is_zero() {
            return None;
        }
        let [usual, longest] = [self.usual, self.longest].map(Nanos::from);
        let spread =
            if longest > usual { format!(", or up to {longest} while a claim is open") } else { String::new() };
        let beyond = if self.has_open_time { "; more if samples are slow" } else { ", and the time to set samples up" };
        Some(format!("time: about {usual}{spread}{beyond}"))
    }

    fn writes(&self) -> Option<String> {
        let open = "as much as storage takes in each `duration`";
        let [round, least] = [self.round_bytes, self.least_bytes].map(|bytes| Bytes(bytes).rounded());
        match (self.round_bytes, self.has_open_writes) {
            (0, false) => None,
            (0, true) => Some(format!("writes: {open}")),
            (_, false) => Some(format!("writes: {round} a round, so at least {least}")),
            (_, true) => Some(format!("writes: {round} a round, so at least {least}, and {open}")),
        }
    }
}
