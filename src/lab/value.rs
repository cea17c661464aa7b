//! Reads one value as its key's form, into the one spelling that ids and selections compare.

use super::keys::{Keyed, MAX_THREADS};
use super::node::{Node, Value, normal};
use super::problem::{Checked, suggest};
use crate::model::{EntryPoint, Form, Host, Key, Param, SyncCall};
use crate::units::{self, Bytes, MIB};
use serde::de::DeserializeOwned;
use serde_json::json;
use strum::VariantArray;

/// What `"cores"` and sizes relative to RAM stand for.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub ram: Bytes,
    pub cores: usize,
}

impl From<&Host> for Machine {
    fn from(host: &Host) -> Self {
        Machine { ram: host.usable_ram(), cores: host.cores }
    }
}

/// A value, its spelling in ids, and its spelling for readers.
type Reading = (serde_json::Value, String, String);

fn plain(value: serde_json::Value, text: impl ToString) -> Reading {
    (value, text.to_string(), text.to_string())
}

pub fn read(key: &Key, node: &Node, machine: Machine) -> Checked<Param> {
    let text = match key.form {
        Form::Statuses => node.items().iter().map(|item| item.text(key.name)).collect::<Checked<Vec<_>>>()?.join(","),
        _ => node.text(key.name)?,
    };
    let (value, written, shown) = read_as(key.form, key.name, node, &text, machine)
        .map_err(|next_step| node.at.problem(format!("`{}` cannot be `{text}`", key.name), next_step))?;
    Ok(Param { key: key.name.into(), value, written, shown, swept: false })
}

fn read_as(form: Form, key: &str, node: &Node, text: &str, machine: Machine) -> Result<Reading, String> {
    match form {
        Form::Text | Form::Texts | Form::Nested if text.trim().is_empty() => Err("it is empty".into()),
        Form::Text | Form::Texts | Form::Nested => Ok(plain(json!(text.trim()), text.trim())),
        Form::Parameters | Form::Variables => Ok(as_written(node, text)),
        Form::Flag => flag(text),
        Form::Count { min, max } => count(text, min, max),
        Form::Number => match text.trim().parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(plain(json!(number), number)),
            _ => Err("it must be a finite number".into()),
        },
        Form::Size { min, max } => size(key, text, min..=max, machine),
        Form::Duration => units::parse_duration(text).map(|nanos| plain(json!(nanos), nanos)),
        Form::Percent => percent(text),
        Form::Words(words) => word(key, text, &words()),
        Form::Threads if normal(text, "-") == "cores" => {
            Ok((json!(machine.cores), "cores".into(), machine.cores.to_string()))
        }
        Form::Threads => count(text, 1, MAX_THREADS).map_err(|limits| format!("{limits}, or \"cores\"")),
        Form::Cpus => cpus(text),
        Form::Statuses => statuses(text),
        Form::EntryPoint => Ok(plain(json!(EntryPoint::try_from(text.to_owned())?), text.trim())),
        Form::AnyOf(forms) => {
            let mut next_steps = Vec::new();
            for form in forms {
                match read_as(*form, key, node, text, machine) {
                    Ok(reading) => return Ok(reading),
                    Err(next_step) => next_steps.push(next_step),
                }
            }
            Err(next_steps.join("; or "))
        }
    }
}

/// A value that [`read`] has checked, as the type that its form stands for.
pub fn typed<T: DeserializeOwned>(param: &Param) -> T {
    T::deserialize(&param.value)
        .unwrap_or_else(|error| panic!("the form of `{}` does not match its type: {error}", param.key))
}

impl Keyed<'_> {
    pub fn value<T: DeserializeOwned>(&self, key: &Key, machine: Machine) -> Checked<Option<T>> {
        self.entry(key).map(|entry| Ok(typed(&read(key, &entry.node, machine)?))).transpose()
    }

    pub fn texts(&self, key: &Key) -> Checked<Vec<String>> {
        self.entry(key).into_iter().flat_map(|entry| entry.node.items()).map(|item| item.text(key.name)).collect()
    }
}

/// The user's own parameter keeps its TOML type, which a Python function sees.
fn as_written(node: &Node, text: &str) -> Reading {
    let value = match node.value {
        Value::Integer(number) => serde_json::Number::from_i128(number).map(serde_json::Value::Number),
        Value::Float(number) => serde_json::Number::from_f64(number).map(serde_json::Value::Number),
        Value::Flag(flag) => Some(json!(flag)),
        _ => None,
    };
    let value = value.unwrap_or_else(|| json!(text));
    let text = crate::model::command::as_text(&value);
    plain(value, text)
}

fn flag(text: &str) -> Result<Reading, String> {
    match normal(text, "-").as_str() {
        "true" | "yes" | "on" | "1" => Ok(plain(json!(true), true)),
        "false" | "no" | "off" | "0" => Ok(plain(json!(false), false)),
        _ => Err("write true or false".into()),
    }
}

fn count(text: &str, min: u64, max: u64) -> Result<Reading, String> {
    let number = text.trim().replace('_', "").parse().ok().filter(|number| (min..=max).contains(number));
    number
        .map(|number: u64| plain(json!(number), number))
        .ok_or(format!("it must be a whole number from {min} to {max}"))
}

fn percent(text: &str) -> Result<Reading, String> {
    let fraction = units::parse_percent(text)?;
    if fraction > 10.0 { Err("it can be 1000% at most".into()) } else { Ok(plain(json!(fraction), text.trim())) }
}

fn word(key: &str, text: &str, words: &[String]) -> Result<Reading, String> {
    match words.iter().find(|word| normal(word, "") == normal(text, "")) {
        Some(word) => Ok(plain(json!(word), word)),
        None if key == "method" && normal(text, "") == "libaio" => Err("did you mean `aio`?".into()),
        None if key == "sync"
            && SyncCall::VARIANTS.iter().any(|call| normal(&call.to_string(), "") == normal(text, "")) =>
        {
            Err(format!("write sync_call = \"{}\": `sync` says when, as none, end or each", text.trim()))
        }
        None => Err(suggest(text, words)),
    }
}

fn size(key: &str, text: &str, allowed: std::ops::RangeInclusive<u64>, machine: Machine) -> Result<Reading, String> {
    let (bytes, written, shown) = match share_of_ram(text) {
        Some(share) => {
            let share = share?;
            let bytes = Bytes(((machine.ram.0 as f64 * share) as u64) / MIB * MIB);
            (bytes, format!("{share}xram"), format!("{share} × RAM"))
        }
        None => {
            let size = units::parse_size(text)?;
            if size.decimal && key == "chunk" {
                let binary = text.trim().trim_end_matches(char::is_alphabetic).trim().to_owned();
                let letter: String =
                    text.chars().filter(|c| c.is_alphabetic()).take(1).flat_map(char::to_uppercase).collect();
                return Err(format!(
                    "it is ambiguous as a chunk: write \"{binary}{letter}iB\" for the power of two, or {} for the power of ten",
                    size.bytes.0
                ));
            }
            // A chunk is never spelled in decimal units, so its id must not be either.
            let decimal = units::parse_size(&size.bytes.exact()).is_ok_and(|exact| exact.decimal);
            let written = if decimal && key == "chunk" { format!("{}B", size.bytes.0) } else { size.bytes.exact() };
            (size.bytes, written, size.bytes.to_string())
        }
    };
    if !allowed.contains(&bytes.0) {
        return Err(format!("it must be from {} to {}", Bytes(*allowed.start()), Bytes(*allowed.end())));
    }
    Ok((json!(bytes), written, shown))
}

/// `1.25 x ram`, `1/8 * RAM`, `50% of ram` or `ram`. `None` for any other kind of size.
fn share_of_ram(text: &str) -> Option<Result<f64, String>> {
    let squeezed: String = text.to_lowercase().split_whitespace().collect();
    let factor = squeezed.strip_suffix("ram")?.trim_end_matches(['x', '×', '*']).trim_end_matches("of");
    let number = |text: &str| text.parse::<f64>().ok();
    let share = match factor.split_once('/') {
        _ if factor.is_empty() => Some(1.0),
        Some((above, below)) => number(above).zip(number(below)).map(|(above, below)| above / below),
        None => number(factor).or_else(|| units::parse_percent(factor).ok()),
    };
    Some(share.filter(|share| share.is_finite() && *share > 0.0).ok_or("write it as in \"1.25 x ram\"".into()))
}

fn statuses(text: &str) -> Result<Reading, String> {
    if normal(text, "-") == "any" {
        return Ok(plain(json!("any"), "any"));
    }
    let statuses: Result<std::collections::BTreeSet<u8>, _> = text.split(',').map(|part| part.trim().parse()).collect();
    let value = json!(statuses.map_err(|_| "list statuses from 0 to 255, as in [0, 1], or write \"any\"")?);
    let written = Form::Statuses.show(&value);
    Ok(plain(value, written))
}

fn cpus(text: &str) -> Result<Reading, String> {
    let squeezed: String = text.split_whitespace().collect();
    let mut cpus = std::collections::BTreeSet::new();
    for part in squeezed.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        match (first.parse::<usize>(), last.parse::<usize>()) {
            (Ok(first), Ok(last)) if first <= last && last < nix::sched::CpuSet::count() => cpus.extend(first..=last),
            _ => {
                return Err(format!(
                    "write it as in \"0-3\" or \"0,2\", with CPUs below {}",
                    nix::sched::CpuSet::count()
                ));
            }
        }
    }
    Ok(plain(json!(cpus), squeezed))
}
