//! `background`: an arm's table inside a setting.

use crate::lab::keys::{self, Keyed};
use crate::lab::node::{Entry, Node, Value, normal};
use crate::lab::problem::Checked;
use crate::lab::settings::Candidate;
use crate::lab::sweep::{self, Axis, Choice, Picks};
use crate::lab::value::Machine;
use crate::model::{Background, BuiltIn, Command, Fixture, OwnCode, Param, Setting, Settings, Source};
use serde_json::json;

const EXAMPLE: &str = "background = { work = \"write\", length = \"64MiB\", sync = \"each\" }";

/// Besides the settings of a built-in arm. The others are about timing it, checking it, or its cache.
const TAKEN: &[&Setting] = &[
    Settings::work,
    Settings::direct,
    Settings::offset,
    Settings::length,
    Settings::output_dir,
    Settings::cpus,
    Command::command,
    Command::shell,
    Command::stdin,
    OwnCode::params,
    OwnCode::env,
];

/// A list is a sweep, in which `"none"` stands for no job.
pub fn axis(entry: &Entry, machine: Machine) -> Checked<Axis> {
    let swept = matches!(entry.node.value, Value::List(_));
    let mut axis = Axis::new();
    for item in entry.node.items() {
        let job = match &item.value {
            Value::Text(word) if normal(word, "") == "none" => None,
            Value::Flag(false) => None,
            _ => Some(read(item, machine)?),
        };
        let written = job.as_ref().map_or("none".into(), |job| job.written.clone());
        if axis.iter().any(|earlier| earlier.param.written == written) {
            return item.at.refuse(format!("the sweep of `background` has {written} twice"), "remove one");
        }
        let param = Param { key: "background".into(), value: json!(job), shown: written.clone(), written, swept };
        axis.push(Choice { key: &Settings::background.key, param, key_at: entry.at, at: item.at });
    }
    if axis.is_empty() {
        return entry.node.at.refuse("the sweep of `background` has no values", format!("give one, as in {EXAMPLE}"));
    }
    Ok(axis)
}

fn read(node: &Node, machine: Machine) -> Checked<Background> {
    let mut choices = Vec::new();
    for (key, entry) in &Keyed::new(node.table("`background`", EXAMPLE)?, &[keys::settings()])?.0 {
        let is_taken = TAKEN.iter().chain(BuiltIn::DECLARED).any(|setting| setting.key == **key);
        if !is_taken || **key == BuiltIn::duration.key || **key == BuiltIn::latency.key {
            let why = "it is a built-in arm or a command, and runs untimed for as long as the sample lasts";
            return entry.at.refuse(format!("a background job takes no `{}`", key.name), format!("remove it: {why}"));
        }
        for mut axis in sweep::axes(key, entry, machine)? {
            if axis[0].param.swept {
                return entry
                    .node
                    .at
                    .refuse("a background job has no sweeps of its own", "give `background` a list of tables");
            }
            choices.push(axis.remove(0));
        }
    }
    let written = Vec::from_iter(choices.iter().map(|choice| format!("{}:{}", choice.param.key, choice.param.written)));
    let mut arm = settle(&choices, node)?;
    if !arm.is_own_code() {
        // It goes round as an arm with a `duration` does, so what cannot have one cannot be a background job.
        let hour =
            Entry { name: "duration".into(), at: node.at, node: Node { at: node.at, value: Value::Text("1h".into()) } };
        choices.extend(sweep::axes(&BuiltIn::duration.key, &hour, machine)?.into_iter().flatten());
        arm = settle(&choices, node).map_err(|_| {
            node.at.problem(
                "this work cannot go round and round, as a background job must",
                "read or write chunk by chunk, or use a command with a loop",
            )
        })?;
    }
    arm.cache = None;
    Ok(Background { written: format!("({})", written.join(",")), arm: Box::new(arm) })
}

fn settle(choices: &[Choice], node: &Node) -> Checked<Settings> {
    // Each case checks its job against its own fixture.
    let any = Fixture::named("", Source::Path { path: String::new() });
    let picks = Picks(choices.iter().collect());
    let candidate = Candidate::new(&picks, &Picks::default(), Some(&any))?;
    for choice in choices {
        if let Some(why) = candidate.refusal(choice) {
            return choice.key_at.refuse(format!("nothing uses `{}` here", choice.param.key), why);
        }
    }
    candidate.settle(node.at)
}
