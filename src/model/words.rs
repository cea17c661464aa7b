//! What a lab says to its readers. None of it affects a measurement.

use super::command::{Values, fill, mentions};
use super::{Case, Measure, Metric, Param, Scenario};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use strum::{Display, VariantArray};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Words {
    pub title: Option<String>,
    pub question: Option<String>,
    pub tags: Vec<String>,
    /// The author's Markdown file, by its path in the lab's folder.
    pub notes: Option<String>,
    pub language: String,
    /// More columns for the table of results.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub show: Vec<Measure>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<Metric>,
    /// As `notes`, for before the results.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intro: Option<String>,
    /// The ids of the scenarios that may open the report. Empty where any may.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lead: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hide: Vec<Section>,
    #[serde(default, skip_serializing_if = "serde_json::Map::is_empty")]
    pub front_matter: serde_json::Map<String, serde_json::Value>,
    /// By arm, with its `{parameters}` still in braces.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
}

/// A part of a report that its author may leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Section {
    Others,
    Why,
    Time,
    Measures,
    Latency,
    Metrics,
    Costs,
    Notes,
    Claims,
    Checks,
    Machine,
    Source,
    Again,
}

impl Section {
    /// Its English heading, and what else people would call it.
    pub fn aliases(self) -> &'static [&'static str] {
        match self {
            Section::Others => &["the-other-scenarios", "other-scenarios", "scenarios"],
            Section::Why => &["profile"],
            Section::Time => &["where-the-time-went"],
            Section::Measures => &["other-measures"],
            Section::Metrics => &["what-the-programs-counted"],
            Section::Costs => &["memory-and-calls", "memory"],
            Section::Checks => &["what-was-checked"],
            Section::Machine => &["the-machine", "host"],
            Section::Source => &["scripts"],
            Section::Again => &["run-it-again", "rerun"],
            Section::Latency | Section::Notes | Section::Claims => &[],
        }
    }
}

impl Words {
    /// The names of the author's Markdown files.
    pub fn prose(&self) -> impl Iterator<Item = &String> {
        self.intro.iter().chain(&self.notes)
    }

    /// `chunked 64 KiB`, `uring depth=16`, or the arm's own label, less the parameter `without`.
    pub fn label(&self, scenario: &Scenario, case: &Case, without: Option<&str>) -> String {
        let own = self.labels.get(&case.arm);
        let name = own.map_or(case.arm.clone(), |label| {
            let mut values = scenario.label_values(case);
            values.extend(without.map(|key| (key.to_owned(), "…".to_owned())));
            fill(label, &values)
        });
        let is_told =
            |param: &Param| Some(param.key.as_str()) == without || own.is_some_and(|label| mentions(label, &param.key));
        let speaks_for_itself = |param: &Param| {
            matches!(param.key.as_str(), "chunk" | "cache" | "method")
                && !case.settings.own_code().is_some_and(|own| own.params.contains_key(&param.key))
                || param.key == "chunk" && param.shown.ends_with('B')
        };
        let rest = case.params.iter().filter(|param| param.swept && !is_told(param)).map(|param| {
            if speaks_for_itself(param) { param.shown.clone() } else { format!("{}={}", param.key, param.shown) }
        });
        [name].into_iter().chain(rest).collect::<Vec<_>>().join(" ")
    }
}

impl Scenario {
    /// What each name in the label of one of its cases stands for.
    pub fn label_values(&self, case: &Case) -> Values {
        let settings = case.settings.shown().into_iter().map(|shown| (shown.name, shown.value));
        let params = self.params.iter().chain(&case.params).map(|param| (param.key.clone(), param.shown.clone()));
        settings.chain(params).collect()
    }
}
