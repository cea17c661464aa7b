//! A key that a lab may hold, and the form of its values.

use super::command::as_text;
use crate::units::{Bytes, Nanos};
use serde_json::Value;
use strum::VariantArray;

#[derive(Debug)]
pub struct Key {
    pub name: &'static str,
    pub form: Form,
    /// One line, for editors.
    pub help: &'static str,
}

impl PartialEq for Key {
    fn eq(&self, other: &Key) -> bool {
        self.name == other.name
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Form {
    Text,
    Flag,
    Count {
        min: u64,
        max: u64,
    },
    Number,
    Size {
        min: u64,
        max: u64,
    },
    Duration,
    Percent,
    /// One of a few words.
    Words(fn() -> Vec<String>),
    Threads,
    Cpus,
    /// A list of exit statuses that is no sweep, or `any`.
    Statuses,
    /// `scan.py:chunked`.
    EntryPoint,
    /// The first of these that fits.
    AnyOf(&'static [Form]),
    /// Text, or a list of it that is no sweep.
    Texts,
    /// A table of the user's own names. Its values keep their TOML types, and may be swept.
    Parameters,
    /// The same, with each value as text.
    Variables,
    /// A structure that its own module reads.
    Nested,
}

impl Form {
    pub const fn words<T: VariantArray + ToString>() -> Form {
        Form::Words(|| T::VARIANTS.iter().map(T::to_string).collect())
    }

    pub fn is_table_of_names(self) -> bool {
        matches!(self, Form::Parameters | Form::Variables)
    }

    /// A stored value as a lab would have it. Two values are never written alike.
    pub fn write(self, value: &Value) -> String {
        match (self, value.as_u64()) {
            (Form::Size { .. }, Some(bytes)) => Bytes(bytes).exact(),
            (Form::Duration, Some(nanos)) => format!("{}s", Nanos(nanos).seconds()),
            _ => self.show(value),
        }
    }

    /// A stored value for readers.
    pub fn show(self, value: &Value) -> String {
        self.show_with_unit(value).unwrap_or_else(|| as_text(value))
    }

    fn show_with_unit(self, value: &Value) -> Option<String> {
        match self {
            Form::Size { .. } => Some(Bytes(value.as_u64()?).to_string()),
            Form::Duration => Some(Nanos(value.as_u64()?).to_string()),
            Form::Percent => Some(format!("{}%", (value.as_f64()? * 100.0) as f32)),
            Form::Cpus | Form::Statuses => Some(value.as_array()?.iter().map(as_text).collect::<Vec<_>>().join(",")),
            Form::Nested => value.get("written").map(as_text),
            Form::AnyOf(forms) => forms.iter().find_map(|form| form.show_with_unit(value)),
            _ => None,
        }
    }
}
