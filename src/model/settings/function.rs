//! The settings of an arm that is a function.

use super::OwnCode;
use super::declare::{Setting, settings};
use crate::model::Form;
use serde::{Deserialize, Serialize};
use std::fmt;

settings! {
    #[derive(Clone, Debug, PartialEq)]
    pub struct Function {
        /// Your own function, as "script.py:function".
        python: EntryPoint = EntryPoint::default() => Setting::of(Form::EntryPoint).names_the_arm();

        /// The Python to use. Default python3.
        interpreter: String = "python3".into() => Setting::of(Form::Text);
    }
    also {
        own: OwnCode;
    }
}

/// A function in a source file, written `scan.py:chunked`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct EntryPoint {
    pub source: String,
    pub function: String,
}

impl TryFrom<String> for EntryPoint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<EntryPoint, Self::Error> {
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        match text.rsplit_once(':') {
            Some((source, function)) if is_name(function.trim()) => {
                Ok(EntryPoint { source: source.trim().into(), function: function.trim().into() })
            }
            _ => Err("name a file and a function in it, as in \"scan.py:chunked\""),
        }
    }
}

impl fmt::Display for EntryPoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.source, self.function)
    }
}

impl From<EntryPoint> for String {
    fn from(entry: EntryPoint) -> String {
        entry.to_string()
    }
}
