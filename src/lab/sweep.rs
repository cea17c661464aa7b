//! The one rule: a list is a sweep, and sweeps multiply in file order.

use super::keys::MAX_CASES;
use super::node::{Entry, Value};
use super::problem::{At, Checked};
use super::value::{self, Machine};
use crate::model::{Command, Form, Key, OwnCode, Param, Setting};
use crate::units::Bytes;
use serde::de::DeserializeOwned;

const MAX_TEXT: usize = 32 << 20;

/// One value of one key, with where it was written.
#[derive(Clone, Debug)]
pub struct Choice {
    /// For a member of `params` or `env`, that table's key: its own name is in `param`.
    pub key: &'static Key,
    pub param: Param,
    pub key_at: At,
    pub at: At,
}

impl Choice {
    pub fn is(&self, setting: &Setting) -> bool {
        *self.key == setting.key
    }

    pub fn same_key(&self, other: &Choice) -> bool {
        self.key == other.key && self.param.key == other.param.key
    }
}

/// The values of one key. A key without a list has one.
pub type Axis = Vec<Choice>;

/// One axis, or one for each member of `params` or `env`.
pub fn axes(key: &'static Key, entry: &Entry, machine: Machine) -> Checked<Vec<Axis>> {
    if !key.form.is_table_of_names() {
        return Ok(vec![axis(key, entry, machine)?]);
    }
    let members = entry.node.table(&format!("`{}`", key.name), &format!("{} = {{ name = 1 }}", key.name))?;
    members.iter().map(|member| axis(key, member, machine)).collect()
}

fn axis(key: &'static Key, entry: &Entry, machine: Machine) -> Checked<Axis> {
    let is_sweep = matches!(entry.node.value, Value::List(_)) && !matches!(key.form, Form::Statuses);
    let items = if is_sweep { entry.node.items() } else { std::slice::from_ref(&entry.node) };
    if items.is_empty() || items.len() > MAX_CASES {
        return entry.node.at.refuse(
            format!("the sweep of `{}` has {} values", entry.name, items.len()),
            format!("give from 1 to {MAX_CASES}"),
        );
    }
    let (mut axis, mut seen) = (Axis::new(), std::collections::HashSet::new());
    for item in items {
        let mut param = value::read(key, item, machine)?;
        param.swept = is_sweep;
        if key.form.is_table_of_names() {
            check_name(key, entry)?;
            param.key = entry.name.clone();
        }
        if *key == Command::command.key && param.swept && param.written.starts_with(['-', '{']) {
            return item.at.refuse(
                "a list of commands is a sweep, not a command's words",
                "write the whole command as one string",
            );
        }
        if !seen.insert(param.written.clone()) {
            return item.at.refuse(format!("the sweep of `{}` has {} twice", entry.name, param.shown), "remove one");
        }
        axis.push(Choice { key, param, key_at: entry.at, at: item.at });
    }
    Ok(axis)
}

fn check_name(table: &Key, entry: &Entry) -> Checked<()> {
    if entry.name.is_empty() || !entry.name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-') {
        entry.at.refuse(
            format!("`{}` cannot be a name in `{}`", entry.name, table.name),
            "use letters, digits, `_` and `-`",
        )
    } else if *table == OwnCode::params.key && (entry.name == "file" || entry.name == "out") {
        entry.at.refuse(format!("`{}` is filled in by labrun", entry.name), "give the parameter another name")
    } else {
        Ok(())
    }
}

/// How many ways there are to take one item from each list.
pub fn count<T>(lists: &[Vec<T>]) -> usize {
    lists.iter().fold(1, |count, list| count.saturating_mul(list.len()))
}

/// Every way to take one item from each list, the first list changing slowest. Refuses before it builds too many.
pub fn multiply<T>(lists: &[Vec<T>], at: At) -> Checked<Vec<Vec<&T>>> {
    let count = count(lists);
    check_count(count, at)?;
    let nth = |mut rest: usize| {
        let mut picks: Vec<&T> = Vec::with_capacity(lists.len());
        for list in lists.iter().rev() {
            picks.push(&list[rest % list.len()]);
            rest /= list.len();
        }
        picks.reverse();
        picks
    };
    Ok((0..count).map(nth).collect())
}

pub fn check_count(cases: usize, at: At) -> Checked<()> {
    if cases > MAX_CASES {
        at.refuse(format!("the sweeps multiply to more than {MAX_CASES} cases"), "shorten them, or split the lab")
    } else {
        Ok(())
    }
}

/// Each case holds its own copy of its text, in memory and in the record.
pub fn check_text(bytes: usize, at: At) -> Checked<()> {
    if bytes > MAX_TEXT {
        let seen = format!("the sweeps multiply the lab's text to more than {}", Bytes(MAX_TEXT as u64));
        at.refuse(seen, "move long commands into scripts, or shorten the sweeps")
    } else {
        Ok(())
    }
}

/// The mean size of one value of each axis, with an allowance for what surrounds each.
pub fn text_of_one(axes: &[Axis]) -> usize {
    let size = |choice: &Choice| choice.param.key.len() + choice.param.written.len() + 32;
    axes.iter().map(|axis| axis.iter().map(size).sum::<usize>() / axis.len()).sum()
}

/// One value for each of some keys.
#[derive(Clone, Default)]
pub struct Picks<'a>(pub Vec<&'a Choice>);

impl<'a> Picks<'a> {
    pub fn get(&self, key: &Key) -> Option<&'a Choice> {
        self.0.iter().find(|choice| choice.key == key).copied()
    }

    pub fn value<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        self.get(key).map(|choice| value::typed(&choice.param))
    }

    pub fn swept(&self) -> Vec<Param> {
        self.0.iter().filter(|choice| choice.param.swept).map(|choice| choice.param.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 64, ..Default::default() })]
        #[test]
        fn sweeps_give_every_combination_once_in_file_order(lengths in prop::collection::vec(1usize..5, 0..5)) {
            let lists: Vec<Vec<usize>> = lengths.iter().map(|length| (0..*length).collect()).collect();
            let combinations = multiply(&lists, At::default()).unwrap();
            prop_assert_eq!(combinations.len(), lengths.iter().product::<usize>());
            prop_assert!(combinations.is_sorted_by(|a, b| a < b));
        }
    }
}
