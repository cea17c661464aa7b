//! A lab with every sweep multiplied out and every default filled in.

use super::{Arm, Claim, Effort, Measure, OwnCode, Settings, Words};
use crate::units::{Bytes, Nanos};
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The lab file's name without `.toml`.
    pub name: String,
    pub words: Words,
    pub claims: Vec<Claim>,
    pub experiment: Experiment,
}

impl Plan {
    /// The measures that the lab ranks by, shows or makes a claim about.
    pub fn named_measures(&self) -> impl Iterator<Item = &Measure> {
        let claimed = self.claims.iter().filter_map(|claim| claim.measure.as_ref());
        self.experiment.rules.measure.iter().chain(&self.words.show).chain(claimed)
    }

    pub fn effort(&self) -> Effort {
        let mut effort = Effort::for_measures(self.named_measures());
        effort.time_calls |=
            self.experiment.cases().any(|case| case.settings.built_in().is_some_and(|how| how.latency));
        effort
    }
}

/// Everything that decides what is measured and how it is judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Experiment {
    pub rules: Rules,
    pub build: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cleanup: Option<String>,
    pub versions: Vec<String>,
    pub syscalls: bool,
    #[serde(default)]
    pub profile: bool,
    pub fixtures: Vec<Fixture>,
    pub scenarios: Vec<Scenario>,
}

impl Experiment {
    /// How many pairs of cases a report may compare, which sets the confidence of each interval.
    pub fn pairs(&self) -> usize {
        self.scenarios.iter().map(|scenario| scenario.cases.len() * scenario.cases.len().saturating_sub(1) / 2).sum()
    }

    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        self.scenarios.iter().flat_map(|scenario| &scenario.cases)
    }

    /// The index of the fixture that a case reads: its scenario's, or the one derived from that which it names.
    pub fn fixture_of(&self, scenario: &Scenario, settings: &Settings) -> Option<usize> {
        let origin = scenario.fixture?;
        settings.fixture.as_ref().map_or(Some(origin), |name| Fixture::descendant(&self.fixtures, origin, name))
    }

    /// It needs nothing from the lab's folder: no command, and no place of the user's.
    pub fn stands_alone(&self) -> bool {
        self.commands().is_empty()
            && self.fixtures.iter().all(|fixture| matches!(fixture.source, Source::Generated(_)))
            && self.cases().all(|case| case.settings.places().next().is_none())
    }

    /// Every command that running this experiment would execute, each once.
    pub fn commands(&self) -> Vec<String> {
        let generators = self.fixtures.iter().filter_map(|fixture| match &fixture.source {
            Source::Command { command } => Some(command.clone()),
            _ => None,
        });
        let arms = self.cases().flat_map(|case| case.settings.with_background()).flat_map(|settings| {
            let code = match &settings.arm {
                Arm::BuiltIn(_) => None,
                Arm::Command(arm) => Some(arm.command.clone()),
                Arm::Function(arm) => Some(arm.as_command()),
            };
            settings.own_code().into_iter().flat_map(OwnCode::steps).cloned().chain(code)
        });
        let mut seen = std::collections::HashSet::new();
        let all =
            self.build.iter().chain(&self.versions).cloned().chain(generators).chain(arms).chain(self.cleanup.clone());
        all.filter(|command| seen.insert(command.clone())).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// A fixed count. Without one, a scenario stops on `precision` or `budget`.
    pub rounds: Option<u32>,
    pub warmup: u32,
    /// As a fraction: a smaller difference names no winner.
    pub margin: f64,
    /// As a fraction: the half-width of an interval that is narrow enough.
    pub precision: f64,
    pub budget: Nanos,
    pub timeout: Nanos,
    pub seed: u64,
    pub answers: Answers,
    /// Ranks the cases, and decides when to stop. `None` is their speed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measure: Option<Measure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Answers {
    Agree,
    Differ,
}

/// One input. A fixture with a sweep in the lab becomes several of these, all with its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fixture {
    pub name: String,
    /// The name and the swept keys as written, such as `data size=64MiB`. The same on every host.
    pub id: String,
    pub source: Source,
    /// The index of the earlier fixture that its command gets as `{file}`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<usize>,
    /// Its file's ending, without the first dot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suffix: Option<String>,
}

impl Fixture {
    pub fn named(name: &str, source: Source) -> Fixture {
        Fixture { name: name.into(), id: name.into(), source, from: None, suffix: None }
    }

    /// The fixture called `name` that is `origin`, or is made from it in any number of steps.
    pub fn descendant(fixtures: &[Fixture], origin: usize, name: &str) -> Option<usize> {
        let from = |index: &usize| fixtures[*index].from.filter(|from| from < index);
        let comes_from_it = |index: usize| std::iter::successors(Some(index), from).any(|step| step == origin);
        (origin..fixtures.len()).find(|index| fixtures[*index].name == name && comes_from_it(*index))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Source {
    Generated(Recipe),
    /// The user's own file or tree.
    Path {
        path: String,
    },
    /// The user's generator, which writes `{out}`.
    Command {
        command: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// Of one file.
    pub size: Bytes,
    pub content: Content,
    /// The one number that fills an `f64` fixture.
    pub value: Option<f64>,
    /// Makes a tree of this many files.
    pub files: Option<u32>,
}

impl Recipe {
    pub fn total(&self) -> Bytes {
        Bytes(self.size.0.saturating_mul(self.files.unwrap_or(1).into()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Content {
    Random,
    Text,
    Csv,
    Zeros,
    F64,
}

/// One value of one key, as it tells a scenario or a case from its neighbours.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    pub key: String,
    /// Resolved for this host: bytes for a size, a count for `"cores"`.
    pub value: serde_json::Value,
    /// One spelling for all that mean the same, and the same on every host: `64MiB`, `1.25xram`, `cores`.
    pub written: String,
    /// For readers: `64 MiB`.
    pub shown: String,
    /// False for a scenario's `size` and `cache` when the lab gives only one.
    pub swept: bool,
}

impl Param {
    /// `name key=value ...` over the swept parameters.
    pub fn id(name: &str, params: &[Param]) -> String {
        let swept = params.iter().filter(|param| param.swept).map(|param| format!("{}={}", param.key, param.written));
        let parts: Vec<String> =
            std::iter::once(name.to_owned()).filter(|name| !name.is_empty()).chain(swept).collect();
        parts.join(" ")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scenario {
    /// `data size=64MiB cache=warm`: the same on every host.
    pub id: String,
    /// An index into the fixtures. A lab need not have any.
    pub fixture: Option<usize>,
    pub params: Vec<Param>,
    /// An index into `cases`.
    pub baseline: usize,
    pub cases: Vec<Case>,
    /// The right answer, where the lab gives one for all its cases.
    pub expect: Option<String>,
}

impl Scenario {
    /// The answer that the lab expects of one of its cases.
    pub fn expected<'a>(&'a self, case: &'a Case) -> Option<&'a str> {
        case.expect.as_deref().or(self.expect.as_deref())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    /// `chunked chunk=64KiB`: the same on every host.
    pub id: String,
    pub arm: String,
    /// The arm's own sweeps.
    pub params: Vec<Param>,
    pub settings: Settings,
    /// Keys at the top of the lab that change the job, and that this case does not take.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub without: Vec<String>,
    /// The right answer, where the lab gives one for only some cases of the scenario.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expect: Option<String>,
}
