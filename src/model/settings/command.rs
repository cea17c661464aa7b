//! The settings of an arm that is a command.

use super::OwnCode;
use super::declare::{Setting, choice, settings};
use crate::model::Form;
use crate::model::command::{ExitCodes, Shell};
use serde::{Deserialize, Serialize};

choice!(
    /// Where a command's answer is.
    AnswerFrom { None, Stdout, FirstWord }
);

/// Whose clock timed a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Timer {
    /// labrun's, around the work alone: built-in arms and functions.
    Inner,
    /// labrun's, from before a command starts until it has ended.
    Process,
    /// The program's own.
    #[serde(rename = "self")]
    #[strum(serialize = "self")]
    Own,
}

settings! {
    #[derive(Clone, Debug, PartialEq)]
    pub struct Command {
        /// Your own program. It may use {file}, {out} and its params.
        command: String = String::new() => Setting::of(Form::Text).names_the_arm();

        /// With self, the program prints "labrun: seconds=...".
        timer: Timer = Timer::Process =>
            Setting::of(Form::Words(|| vec![Timer::Process.to_string(), Timer::Own.to_string()]));

        /// With true, the command runs through sh. A name, such as "bash", picks another shell.
        shell: Shell = Shell::Sh(false) => Setting::of(Form::AnyOf(&[Form::Flag, Form::Text]));

        /// A file to be the command's standard input, such as "{file}".
        stdin: Option<String> = None => Setting::of(Form::Text);

        /// The exit statuses that count as success, as [0, 1], or "any". Default 0.
        exit_codes: ExitCodes = ExitCodes::Zero => Setting::of(Form::Statuses);
    }
    also {
        own: OwnCode;
    }
}
