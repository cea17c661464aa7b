//! One command of `labrun time`, with all that the flags say of it.

use super::parameters::Parameter;
use super::portable::Portable;
use crate::model::command::{Values, mentions};
use toml::{Table, Value};

#[derive(Clone)]
pub struct Arm {
    pub name: Option<String>,
    pub command: String,
    pub prepare: Option<String>,
    pub after: Option<String>,
    pub stdin: Option<String>,
    pub env: Values,
    pub written_in: Values,
}

impl Arm {
    pub fn mentions(&self, name: &str) -> bool {
        let texts = [&self.prepare, &self.after, &self.stdin].into_iter().flatten();
        texts.chain([&self.command]).chain(self.env.values()).any(|text| mentions(text, name))
    }

    pub fn with(&self, values: &Values) -> Arm {
        let filled = |text: &String| {
            values.iter().fold(text.clone(), |text, (name, value)| text.replace(&format!("{{{name}}}"), value))
        };
        let mut written_in = values.clone();
        written_in.retain(|name, _| self.mentions(name));
        Arm {
            name: self.name.as_ref().map(filled),
            command: filled(&self.command),
            prepare: self.prepare.as_ref().map(filled),
            after: self.after.as_ref().map(filled),
            stdin: self.stdin.as_ref().map(filled),
            env: self.env.iter().map(|(name, value)| (name.clone(), filled(value))).collect(),
            written_in,
        }
    }

    /// Without `-n` it is the command, and whatever parameter the command does not show.
    pub fn title(&self, template: &Arm) -> String {
        let unseen = self.written_in.iter().filter(|(name, _)| !mentions(&template.command, name));
        let unseen: String = unseen.map(|(name, value)| format!(" {name}={value}")).collect();
        self.name.clone().unwrap_or_else(|| format!("{}{unseen}", self.command.trim()))
    }

    pub fn table(&self, name: &str, sweeps: &[Parameter], portable: &Portable) -> Table {
        let command = |text: &String| Value::from(portable.command(text));
        let env: Table = self.env.iter().map(|(name, value)| (name.clone(), portable.value(value).into())).collect();
        let sweep = |sweep: &Parameter| (sweep.name.clone(), Value::Array(sweep.values.iter().map(typed).collect()));
        let params: Table = sweeps.iter().filter(|sweep| self.mentions(&sweep.name)).map(sweep).collect();
        table([
            ("label", label(name, &params).map(Value::from)),
            ("command", Some(command(&self.command))),
            ("prepare", self.prepare.as_ref().map(command)),
            ("after", self.after.as_ref().map(command)),
            ("stdin", self.stdin.as_ref().map(|path| portable.path(path).into())),
            ("env", (!env.is_empty()).then(|| env.into())),
            ("params", (!params.is_empty()).then(|| params.into())),
        ])
    }
}

pub fn table<const N: usize>(entries: [(&str, Option<Value>); N]) -> Table {
    entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

/// Has a swept command shown with its values in place. A label can have no other name in braces.
fn label(name: &str, sweeps: &Table) -> Option<String> {
    let label = name.replace("{file}", "FILE").replace("{out}", "OUT");
    let rest = sweeps.keys().fold(label.clone(), |rest, sweep| rest.replace(&format!("{{{sweep}}}"), ""));
    (rest != label && !rest.contains('{')).then_some(label)
}

/// A number where that spells the same, so that charts get an axis.
fn typed(text: &String) -> Value {
    match text.parse::<serde_json::Number>().ok().filter(|number| number.to_string() == *text) {
        Some(number) if number.is_f64() => number.as_f64().map(Value::from),
        number => number.and_then(|number| number.as_i64()).map(Value::from),
    }
    .unwrap_or_else(|| text.as_str().into())
}
