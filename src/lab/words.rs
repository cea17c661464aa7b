//! What a lab says to its readers. None of it is measured, so all of it can be edited after a run.

use super::keys::{self, Keyed, arm, lab};
use super::node::{Entry, Node, Value, normal};
use super::problem::{Checked, suggest};
use super::select::Selector;
use crate::model::{Section, Words};
use std::collections::{BTreeSet, HashMap};
use strum::VariantArray;

/// What a reader needs in order to know how far the answer goes.
const NEVER_HIDDEN: [&str; 6] = ["limits", "caveats", "casualties", "cases-without-a-timing", "failures", "answer"];

pub fn read(keyed: &Keyed, selector: &Selector) -> Checked<Words> {
    let machine = selector.machine;
    let words = Words {
        title: keyed.value(lab::TITLE, machine)?,
        question: keyed.value(lab::QUESTION, machine)?,
        tags: keyed.texts(lab::TAGS)?,
        notes: keyed.value(lab::NOTES, machine)?,
        language: keyed.value::<String>(lab::LANGUAGE, machine)?.map_or("en".into(), |code| code.to_lowercase()),
        intro: keyed.value(lab::INTRO, machine)?,
        lead: lead(keyed.entry(lab::LEAD), selector)?,
        hide: keyed
            .entry(lab::HIDE)
            .map_or(&[][..], |hide| hide.node.items())
            .iter()
            .map(section)
            .collect::<Checked<_>>()?,
        front_matter: keyed.entry(lab::FRONT_MATTER).map(front_matter).transpose()?.unwrap_or_default(),
        ..Words::default()
    };
    with_labels(words, keyed, selector)
}

fn lead(entry: Option<&Entry>, selector: &Selector) -> Checked<Vec<String>> {
    let Some(entry) = entry else { return Ok(Vec::new()) };
    entry.node.table("`lead`", "lead = { cache = \"cold\" }")?;
    Ok(selector
        .scenarios(Some(entry))?
        .into_iter()
        .map(|index| selector.experiment.scenarios[index].id.clone())
        .collect())
}

fn section(node: &Node) -> Checked<Section> {
    let name = normal(&node.text("hide")?, "-");
    if NEVER_HIDDEN.iter().any(|kept| name.starts_with(kept)) {
        return node.at.refuse(
            format!("`{name}` cannot be hidden"),
            "a report always has its answer, its limits and the cases without a timing",
        );
    }
    let found = Section::VARIANTS
        .iter()
        .find(|section| section.to_string() == name || section.aliases().contains(&name.as_str()));
    found.copied().ok_or_else(|| {
        node.at.problem(
            format!("there is no section `{name}`"),
            suggest(&name, Section::VARIANTS.iter().map(Section::to_string)),
        )
    })
}

fn front_matter(entry: &Entry) -> Checked<serde_json::Map<String, serde_json::Value>> {
    Ok(fields(entry.node.table("`front_matter`", "[front_matter] draft = true")?))
}

fn fields(entries: &[Entry]) -> serde_json::Map<String, serde_json::Value> {
    entries.iter().map(|entry| (entry.name.clone(), json(&entry.node))).collect()
}

fn json(node: &Node) -> serde_json::Value {
    match &node.value {
        Value::Text(text) => text.clone().into(),
        Value::Integer(number) => i64::try_from(*number).map_or_else(|_| number.to_string().into(), Into::into),
        Value::Float(number) => (*number).into(),
        Value::Flag(flag) => (*flag).into(),
        Value::List(items) => items.iter().map(json).collect(),
        Value::Table(entries) => fields(entries).into(),
    }
}

fn with_labels(mut words: Words, keyed: &Keyed, selector: &Selector) -> Checked<Words> {
    let mut places = HashMap::new();
    for entry in keyed.entry(lab::ARMS).map_or(Ok(&[][..]), |arms| arms.node.table("`arms`", ""))? {
        let keys = Keyed::new(entry.node.table("an arm", "")?, &[keys::settings(), arm::ALL])?;
        let Some(label) = keys.entry(arm::LABEL) else { continue };
        let text = label.node.text("label")?.trim().to_owned();
        if text.is_empty() {
            return label.node.at.refuse("a label needs some text", "give it some, or remove it");
        }
        places.insert(&entry.name, label.node.at);
        words.labels.insert(entry.name.clone(), text);
    }
    for scenario in selector.experiment.scenarios.iter().filter(|_| !places.is_empty()) {
        let mut shown = HashMap::new();
        for case in &scenario.cases {
            if let Some(label) = words.labels.get(&case.arm) {
                let values = scenario.label_values(case);
                if let Some(name) = names_in(label).find(|name| !values.contains_key(*name)) {
                    let known = BTreeSet::from_iter(values.keys());
                    let seen = format!("arm `{}` has no parameter `{name}`", case.arm);
                    return places[&case.arm].refuse(seen, suggest(name, known));
                }
            }
            let label = words.label(scenario, case, None);
            if let Some(other) = shown.insert(label.clone(), &case.arm)
                && let Some(at) = places.get(&case.arm).or(places.get(other))
            {
                return at.refuse(format!("two cases would both be called “{label}”"), "readers must tell them apart");
            }
        }
    }
    Ok(words)
}

/// Each `{name}` of a label.
fn names_in(label: &str) -> impl Iterator<Item = &str> {
    let braced = label.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    braced.filter(|name| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_'))
}
