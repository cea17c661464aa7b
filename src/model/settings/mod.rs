//! How one case does its job. Each setting is declared once, in the file of the arms that have it.

mod built_in;
mod cache_state;
mod command;
mod common;
mod declare;
mod function;
mod method;
mod own_code;
mod stored;

pub use built_in::*;
pub use cache_state::*;
pub use command::*;
pub use common::*;
pub use declare::{Draft, Setting};
pub use function::*;
pub use method::*;
pub use own_code::*;

use super::command::{as_text, mentions};
use crate::units::TIB;
use declare::Group;
use serde_json::Value;

pub const MAX_SIZE: u64 = 1024 * TIB;

/// Each group, and the words that complete "it applies to" for it.
const GROUPS: [(&[&Setting], &str); 5] = [
    (Settings::DECLARED, "any arm"),
    (BuiltIn::DECLARED, "built-in arms; your own code takes `params`"),
    (Command::DECLARED, "`command` arms"),
    (Function::DECLARED, "arms that are functions"),
    (OwnCode::DECLARED, "commands and functions"),
];

#[derive(Clone, Debug, PartialEq)]
pub enum Arm {
    BuiltIn(BuiltIn),
    Command(Command),
    Function(Function),
}

impl Default for Arm {
    fn default() -> Arm {
        Arm::BuiltIn(BuiltIn::default())
    }
}

impl Arm {
    /// An arm of the kind that has this setting, with every default.
    pub fn named_by(setting: &Setting) -> Arm {
        if setting.is_in(Command::DECLARED) {
            Arm::Command(Command::default())
        } else if setting.is_in(Function::DECLARED) {
            Arm::Function(Function::default())
        } else {
            Arm::default()
        }
    }
}

impl Setting {
    fn is_in(&self, group: &[&Setting]) -> bool {
        group.iter().any(|member| member.key == self.key)
    }

    /// Completes "it applies to".
    pub fn who_takes_it(&self) -> &'static str {
        let of_group = GROUPS.iter().find(|(group, _)| self.is_in(group)).map(|(_, takers)| *takers);
        self.takers.or(of_group).unwrap_or_default()
    }
}

/// One setting of a case as a reader sees it, or one member of its `params` or `env`.
pub struct Shown {
    pub setting: &'static Setting,
    /// The setting's name, or the member's.
    pub name: String,
    pub value: String,
    /// Exact, where `value` may be rounded.
    pub written: String,
}

impl Settings {
    pub fn of(arm: Arm) -> Settings {
        Settings { arm, ..Settings::default() }
    }

    pub fn all_declared() -> impl Iterator<Item = &'static Setting> {
        GROUPS.into_iter().flat_map(|(group, _)| group).copied()
    }

    fn groups(&self) -> Vec<&dyn Group> {
        match &self.arm {
            Arm::BuiltIn(how) => vec![self, how],
            Arm::Command(command) => vec![self, command, &command.own],
            Arm::Function(function) => vec![self, function, &function.own],
        }
    }

    /// The settings that this kind of arm has.
    pub fn declared(&self) -> impl Iterator<Item = &'static Setting> + use<> {
        let groups: Vec<_> = self.groups().into_iter().map(Group::declared).collect();
        groups.into_iter().flatten().copied()
    }

    /// Does nothing if this kind of arm has no such setting.
    pub fn set(&mut self, setting: &Setting, value: &Value) -> serde_json::Result<()> {
        Group::set(self, setting, value)?;
        match &mut self.arm {
            Arm::BuiltIn(how) => how.set(setting, value)?,
            Arm::Command(command) => command.set(setting, value)?,
            Arm::Function(function) => function.set(setting, value)?,
        }
        self.own_code_mut().map_or(Ok(()), |own| own.set(setting, value))
    }

    /// The setting that names the arm, and then those that are not at their default.
    pub fn values(&self) -> Vec<(&'static Setting, Value)> {
        let mut values: Vec<_> = self.groups().into_iter().flat_map(Group::values).collect();
        values.sort_by_key(|(setting, _)| !setting.names_the_arm);
        values
    }

    /// [`Settings::values`], for readers.
    pub fn shown(&self) -> Vec<Shown> {
        let mut shown = Vec::new();
        for (setting, value) in self.values() {
            let mut add = |name: &str, value: &Value| {
                let form = setting.key.form;
                shown.push(Shown { setting, name: name.into(), value: form.show(value), written: form.write(value) });
            };
            match value.as_object().filter(|_| setting.key.form.is_table_of_names()) {
                Some(members) => members.iter().for_each(|(name, member)| add(name, member)),
                None => add(setting.key.name, &value),
            }
        }
        shown
    }

    /// What the case runs: its method, its command or its function.
    pub fn subject(&self) -> String {
        self.values().first().map_or_default(|(_, value)| as_text(value))
    }

    pub fn built_in(&self) -> Option<&BuiltIn> {
        match &self.arm {
            Arm::BuiltIn(how) => Some(how),
            Arm::Command(_) | Arm::Function(_) => None,
        }
    }

    pub fn command(&self) -> Option<&Command> {
        match &self.arm {
            Arm::Command(command) => Some(command),
            Arm::BuiltIn(_) | Arm::Function(_) => None,
        }
    }

    pub fn function(&self) -> Option<&Function> {
        match &self.arm {
            Arm::Function(function) => Some(function),
            Arm::BuiltIn(_) | Arm::Command(_) => None,
        }
    }

    pub fn own_code(&self) -> Option<&OwnCode> {
        match &self.arm {
            Arm::BuiltIn(_) => None,
            Arm::Command(Command { own, .. }) | Arm::Function(Function { own, .. }) => Some(own),
        }
    }

    pub fn own_code_mut(&mut self) -> Option<&mut OwnCode> {
        match &mut self.arm {
            Arm::BuiltIn(_) => None,
            Arm::Command(Command { own, .. }) | Arm::Function(Function { own, .. }) => Some(own),
        }
    }

    pub fn is_own_code(&self) -> bool {
        self.own_code().is_some()
    }

    pub fn method(&self) -> Option<Method> {
        self.built_in().map(|how| how.method)
    }

    /// `None` for the user's own code, unless the lab says what its work is.
    pub fn workload(&self) -> Option<Workload> {
        let how = self.built_in().cloned().unwrap_or_default();
        let is_cold = self.cache == Some(CacheState::Cold);
        Some(Workload { work: self.work?, is_cold, direct: self.direct, offset: self.offset, length: self.length, how })
    }

    /// Whether a command, a step or a variable of this case has `{name}` in it.
    pub fn mentions(&self, name: &str) -> bool {
        let around = self.own_code().into_iter().flat_map(OwnCode::templates);
        let of_command = self.command().into_iter().flat_map(|arm| arm.stdin.iter().chain([&arm.command]));
        let flags = self.function().and_then(|arm| arm.flags.as_ref());
        of_command.chain(flags).chain(around).any(|text| mentions(text, name))
    }

    pub fn timer(&self) -> Timer {
        self.command().map_or(Timer::Inner, |command| command.timer)
    }

    /// How many of a host's cores the case may run on.
    pub fn cores(&self, of_host: usize) -> usize {
        if self.cpus.is_empty() { of_host } else { self.cpus.len() }
    }

    /// How many threads labrun gives it.
    pub fn threads(&self) -> u32 {
        self.built_in().map_or(1, |how| how.threads)
    }

    /// The case writes a file that labrun checks: a copy or a write.
    pub fn has_output(&self) -> bool {
        self.work.is_some_and(Work::has_output)
    }

    pub fn may_write(&self) -> bool {
        self.has_output() || self.function().is_some() || self.mentions("out")
    }
}
