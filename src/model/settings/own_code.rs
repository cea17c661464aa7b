//! The settings that commands and functions share.

use super::declare::{Setting, settings};
use super::{AnswerFrom, Draft, EntryPoint};
use crate::model::Form;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

settings! {
    #[derive(Clone, Debug, PartialEq)]
    pub struct OwnCode {
        /// Values for your own code.
        params: BTreeMap<String, serde_json::Value> = BTreeMap::new() => Setting::of(Form::Parameters);

        /// Where a command's answer is, or a Python function that turns a function's result into its answer.
        answer: Answer = Answer::Printed(AnswerFrom::None) =>
            Setting::of(Form::AnyOf(&[Form::words::<AnswerFrom>(), Form::EntryPoint]))
                .applies_to("commands as \"stdout\" or \"first-word\", and to Python as \"file.py:function\"", takes_answer);

        /// Environment variables for your own code.
        env: BTreeMap<String, String> = BTreeMap::new() => Setting::of(Form::Variables).unreported();

        /// A shell command, run untimed before each sample.
        prepare: Option<String> = None => Setting::of(Form::Text);

        /// A shell command that checks {out}, untimed, after each sample. It must exit with 0.
        verify: Option<String> = None => Setting::of(Form::Text);

        /// A shell command, run untimed after each sample.
        after: Option<String> = None => Setting::of(Form::Text);

        /// Gives the arm a fresh copy of the fixture for each sample, which it may change.
        writable: bool = false =>
            Setting::of(Form::Flag).applies_to("commands and functions that have a fixture", |case| case.has_fixture);

        /// Accepts a process that is left running. It is not timed, and is ended at once.
        daemon: bool = false => Setting::of(Form::Flag);

        /// Declares that this arm goes through its whole fixture, which gives it a throughput.
        throughput: bool = false =>
            Setting::of(Form::Flag).applies_to("commands and functions that have a fixture", |case| case.has_fixture);
    }
    also {
        /// The `params` that came from the top of the lab, which a function need not name.
        shared_params: Vec<String>;
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Answer {
    Printed(AnswerFrom),
    Digest(EntryPoint),
}

impl Answer {
    pub fn printed(&self) -> AnswerFrom {
        match self {
            Answer::Printed(from) => *from,
            Answer::Digest(_) => AnswerFrom::None,
        }
    }
}

fn takes_answer(case: &Draft) -> bool {
    match case.settings.own_code().map(|own| &own.answer) {
        Some(Answer::Digest(_)) => case.settings.is_python(),
        Some(Answer::Printed(_)) | None => case.settings.command().is_some(),
    }
}

impl OwnCode {
    /// The shell commands that run around a sample.
    pub fn steps(&self) -> impl Iterator<Item = &String> {
        [&self.prepare, &self.verify, &self.after].into_iter().flatten()
    }

    /// Every text besides the arm's own command in which `{names}` are filled in.
    pub fn templates(&self) -> impl Iterator<Item = &String> {
        self.steps().chain(self.env.values())
    }
}
