//! Settles the settings of one case from their declarations: which of the offered values it takes, and its defaults.

mod surroundings;

use super::problem::{At, Checked};
use super::sweep::{Choice, Picks};
use super::{code, sense};
use crate::model::{Arm, BuiltIn, Draft, Fixture, Form, OwnCode, Setting, Settings};
use serde_json::{Value, json};

/// One case, with the values that it may take: its arm's, and those from the top of the lab that the arm does not override.
pub struct Candidate<'a> {
    own: &'a Picks<'a>,
    pub offered: Picks<'a>,
    fixture: Option<&'a Fixture>,
    /// The setting that says what kind of arm it is.
    kind: &'static Setting,
    draft: Draft,
}

fn declaration(choice: &Choice) -> &'static Setting {
    Settings::all_declared().find(|setting| setting.key == *choice.key).expect("only settings are offered")
}

fn names_the_arm(choice: &&Choice) -> bool {
    declaration(choice).names_the_arm
}

impl<'a> Candidate<'a> {
    pub fn new(own: &'a Picks<'a>, top: &Picks<'a>, fixture: Option<&'a Fixture>) -> Checked<Self> {
        let own_kinds: Vec<&Choice> = own.0.iter().copied().filter(names_the_arm).collect();
        if let [first, second, ..] = own_kinds[..] {
            let seen = format!("an arm has either `{}` or `{}`", first.key.name, second.key.name);
            return second.key_at.refuse(seen, "make them two arms");
        }
        // At the top of a lab, the user's own code comes before a method.
        let top_kind = top.0.iter().copied().filter(names_the_arm).min_by_key(|choice| choice.is(BuiltIn::method));
        let kind = own_kinds.first().copied().or(top_kind).map_or(BuiltIn::method, declaration);
        let inherited = top.0.iter().filter(|shared| !own.0.iter().any(|choice| choice.same_key(shared)));
        let offered = Picks(own.0.iter().chain(inherited).copied().collect());

        let mut draft = Draft { settings: Settings::of(Arm::named_by(kind)), has_fixture: fixture.is_some() };
        let is_no_other_kind = |choice: &&Choice| !names_the_arm(choice) || choice.is(kind);
        apply(&Picks(offered.0.iter().copied().filter(is_no_other_kind).collect()), &mut draft.settings);
        for setting in draft.settings.declared().filter(|setting| offered.get(&setting.key).is_none()) {
            if let Some(default) = (setting.default)(&draft) {
                set(&mut draft.settings, setting, &default);
            }
        }
        Ok(Candidate { own, offered, fixture, kind, draft })
    }

    fn is_own(&self, choice: &Choice) -> bool {
        self.own.0.iter().any(|own| own.same_key(choice))
    }

    /// Why this case cannot use `choice`, if it cannot.
    pub fn refusal(&self, choice: &Choice) -> Option<String> {
        let (setting, settings) = (declaration(choice), &self.draft.settings);
        if setting.names_the_arm && !choice.is(self.kind) {
            return Some(format!("it applies to arms that have no `{}`", self.kind.key.name));
        }
        if choice.is(OwnCode::params) && settings.command().is_some() && !settings.mentions(&choice.param.key) {
            return Some(format!("write {{{}}} in the command, or remove it", choice.param.key));
        }
        // labrun cannot make the user's code bypass the cache. Only its own arm can say that it does.
        let is_hearsay = choice.is(Settings::direct) && settings.is_own_code() && !self.is_own(choice);
        let takes = settings.declared().any(|own| choice.is(own)) && (setting.takes)(&self.draft) && !is_hearsay;
        (!takes).then(|| format!("it applies to {}", setting.who_takes_it()))
    }

    /// What a reader would take this case to have done, and it does not. Nobody expects a `chunk` of mmap.
    pub fn without(&self) -> Vec<String> {
        let mut dropped = Vec::new();
        for choice in self.offered.0.iter().filter(|choice| self.refusal(choice).is_some()) {
            let setting = declaration(choice);
            let mut with_it = Settings { work: self.draft.settings.work, ..Settings::of(Arm::named_by(setting)) };
            apply(&Picks(vec![choice]), &mut with_it);
            if (setting.changes_job)(&with_it) {
                dropped.push(choice.key.name.to_owned());
            }
        }
        dropped
    }

    /// The settings of the case, from the values that it takes.
    pub fn settle(&self, arm: At) -> Checked<Settings> {
        let taken = Picks(self.offered.0.iter().filter(|choice| self.refusal(choice).is_none()).copied().collect());
        let mut settings = Settings::of(Arm::named_by(self.kind));
        for setting in settings.declared().filter(|setting| (setting.takes)(&self.draft)) {
            if let Some(default) = (setting.default)(&self.draft) {
                set(&mut settings, setting, &default);
            }
        }
        apply(&taken, &mut settings);
        if let Some(own) = settings.own_code_mut() {
            let shared = taken.0.iter().filter(|choice| choice.is(OwnCode::params) && !self.is_own(choice));
            own.shared_params = shared.map(|choice| choice.param.key.clone()).collect();
        }
        let fault = code::find_fault(&settings)
            .or_else(|| sense::find_fault(&settings, self.fixture))
            .or_else(|| surroundings::find_fault(&settings, self.fixture));
        match fault {
            Some(fault) => {
                let written = fault.keys.iter().find_map(|setting| taken.get(&setting.key));
                written.map_or(arm, |choice| choice.at).refuse(fault.seen, fault.next_step)
            }
            None => Ok(settings),
        }
    }
}

fn apply(picks: &Picks, settings: &mut Settings) {
    for setting in settings.declared() {
        let mut given = picks.0.iter().filter(|choice| choice.is(setting)).map(|choice| &choice.param);
        let value = match setting.key.form {
            Form::Parameters => Some(given.map(|param| (param.key.clone(), param.value.clone())).collect()),
            Form::Variables => Some(given.map(|param| (param.key.clone(), json!(param.written))).collect()),
            _ => given.next().map(|param| param.value.clone()),
        };
        if let Some(value) = value {
            set(settings, setting, &value);
        }
    }
}

fn set(settings: &mut Settings, setting: &Setting, value: &Value) {
    if let Err(error) = settings.set(setting, value) {
        panic!("the form of `{}` does not match its type: {error}", setting.key.name);
    }
}
