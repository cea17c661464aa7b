//! The lab as a tree of TOML values that remember where they were written.

use super::problem::{At, Checked};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

#[derive(Clone, Debug)]
pub struct Node {
    pub at: At,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    Text(String),
    Integer(i128),
    Float(f64),
    Flag(bool),
    List(Vec<Node>),
    Table(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    /// Of the name.
    pub at: At,
    pub node: Node,
}

pub fn parse(text: &str) -> Checked<Vec<Entry>> {
    // The parser would leave the CR of each CRLF in a text of several lines, and a shell takes it for part of a word.
    let dropped: Vec<usize> = text.match_indices("\r\n").enumerate().map(|(count, (at, _))| at - count).collect();
    let as_saved = |at: usize| at + dropped.partition_point(|cr| *cr < at);
    let place = |span: std::ops::Range<usize>| At::new(0, as_saved(span.start)..as_saved(span.end));
    let with_line_feeds = text.replace("\r\n", "\n");
    let table = DeTable::parse(&with_line_feeds).map_err(|error| {
        let at = place(error.span().unwrap_or_default());
        let line = text[text[..text.floor_char_boundary(at.start)].rfind('\n').map_or(0, |end| end + 1)..]
            .lines()
            .next()
            .unwrap_or_default();
        let next_step = if line.contains('\r') {
            "its lines end in a bare carriage return (CR): save the file with LF or CRLF line ends"
        } else if line.contains(['“', '”', '‘', '’']) {
            "use straight quotes: these are an editor's curly ones"
        } else if line.contains(['\u{a0}', '\u{3000}']) {
            "this line has a no-break or wide space: use plain spaces"
        } else if line.trim_start().starts_with("```") {
            "remove this line: it is the fence of a Markdown code block"
        } else if error.message().contains("duplicate") {
            "give it once; a list makes a sweep"
        } else {
            "text goes in quotes, as in size = \"64MiB\""
        };
        at.problem(format!("this is not TOML: {}", error.message()), next_step)
    })?;
    Ok(entries(table.into_inner(), &place))
}

type Place<'a> = &'a dyn Fn(std::ops::Range<usize>) -> At;

fn entries(table: DeTable, place: Place) -> Vec<Entry> {
    let entry = |(name, value): (Spanned<toml::de::DeString>, _)| Entry {
        at: place(name.span()),
        name: name.into_inner().into_owned(),
        node: convert(value, place),
    };
    table.into_iter().map(entry).collect()
}

pub fn convert(value: Spanned<DeValue>, place: Place) -> Node {
    let at = place(value.span());
    let value = match value.into_inner() {
        DeValue::String(text) => Value::Text(text.into_owned()),
        DeValue::Integer(digits) => i128::from_str_radix(digits.as_str(), digits.radix())
            .map_or_else(|_| Value::Text(digits.to_string()), Value::Integer),
        DeValue::Float(digits) => {
            digits.as_str().parse().map_or_else(|_| Value::Text(digits.to_string()), Value::Float)
        }
        DeValue::Boolean(flag) => Value::Flag(flag),
        DeValue::Datetime(moment) => Value::Text(moment.to_string()),
        DeValue::Array(items) => Value::List(items.into_iter().map(|item| convert(item, place)).collect()),
        DeValue::Table(table) => Value::Table(entries(table, place)),
    };
    Node { at, value }
}

impl Node {
    /// The items of a list, or the value itself.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn table(&self, what: &str, example: &str) -> Checked<&[Entry]> {
        match &self.value {
            Value::Table(entries) => Ok(entries),
            _ => self.at.refuse(format!("{what} must be a table"), format!("write it as in {example}")),
        }
    }

    /// Any single value, as text.
    pub fn text(&self, key: &str) -> Checked<String> {
        match &self.value {
            Value::Text(text) if text.contains('\0') => {
                self.at.refuse(format!("`{key}` holds a NUL character"), "remove it")
            }
            Value::Text(text) => Ok(text.clone()),
            Value::Integer(number) => Ok(number.to_string()),
            Value::Float(number) => Ok(number.to_string()),
            Value::Flag(flag) => Ok(flag.to_string()),
            Value::List(_) => self.at.refuse(
                format!("`{key}` takes one value here, not a list"),
                "only settings, fixture keys and parameters can be swept",
            ),
            Value::Table(_) => {
                self.at.refuse(format!("`{key}` takes a value, not a table"), format!("write {key} = ..."))
            }
        }
    }
}

/// A key or a word in the one spelling that labrun compares: lower case, its parts joined by `joint`.
pub fn normal(text: &str, joint: &str) -> String {
    let parts: Vec<&str> =
        text.split(|c: char| c == '-' || c == '_' || c.is_whitespace()).filter(|part| !part.is_empty()).collect();
    parts.join(joint).to_lowercase()
}
