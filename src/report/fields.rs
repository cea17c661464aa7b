//! A value in a template that prints as a phrase and has named fields. A wrong name is an error that lists them.

use minijinja::value::{Enumerator, Object};
use minijinja::{Error, ErrorKind, Value};
use std::fmt;
use std::sync::Arc;

const MOST_NAMES_LISTED: usize = 40;

#[derive(Debug)]
pub struct Fields {
    markdown: String,
    fields: Vec<(&'static str, Value)>,
}

impl Fields {
    pub fn value(markdown: impl ToString, fields: Vec<(&'static str, Value)>) -> Value {
        Value::from_object(Fields { markdown: markdown.to_string(), fields })
    }

    pub fn markdown(&self) -> &str {
        &self.markdown
    }
}

impl Object for Fields {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let found = self.fields.iter().find(|(name, _)| Some(*name) == key.as_str());
        let missing = || unknown("field", &key.to_string(), self.fields.iter().map(|(name, _)| name)).into();
        Some(found.map_or_else(missing, |(_, value)| value.clone()))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.fields.iter().map(|(name, _)| Value::from(*name)).collect())
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.markdown)
    }
}

/// The error for a name that does not exist.
pub fn unknown(what: &str, name: &str, known: impl IntoIterator<Item = impl ToString>) -> Error {
    let mut seen = std::collections::HashSet::new();
    let names = known.into_iter().map(|name| format!("`{}`", name.to_string()));
    let mut names: Vec<String> = names.filter(|name| seen.insert(name.clone())).collect();
    if names.len() > MOST_NAMES_LISTED {
        let more = names.split_off(MOST_NAMES_LISTED).len();
        names.push(format!("and {more} more"));
    }
    let choices = if names.is_empty() { "there are none".into() } else { format!("choose from {}", names.join(", ")) };
    Error::new(ErrorKind::InvalidOperation, format!("there is no {what} `{name}`: {choices}"))
}
