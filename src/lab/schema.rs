//! A JSON Schema for labs, made from the same table of keys that the parser uses.

use super::keys::{self, Key, Kind};
use serde_json::{Value, json};

pub fn schema() -> Value {
    let mut lab = table(&[(keys::LAB, false), (keys::SETTING, true)]);
    lab["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    lab["title"] = json!("labrun lab");
    lab["required"] = json!(["arms"]);
    lab
}

/// A table of the given keys. Those marked `true` may be swept.
fn table(groups: &[(&[Key], bool)]) -> Value {
    let property = |key: &Key, sweeps: bool| {
        let mut schema = if sweeps && !matches!(key.kind, Kind::Named) { one_or_many(value(key)) } else { value(key) };
        schema["description"] = json!(key.help);
        (key.name.to_owned(), schema)
    };
    let properties: serde_json::Map<_, _> =
        groups.iter().flat_map(|(keys, sweeps)| keys.iter().map(|key| property(key, *sweeps))).collect();
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

fn one_or_many(item: Value) -> Value {
    json!({ "anyOf": [item, { "type": "array", "items": item }] })
}

fn value(key: &Key) -> Value {
    let scalar = json!({ "type": ["string", "number", "boolean"] });
    let side = json!({ "type": ["string", "object"] });
    match (key.kind, key.name) {
        (Kind::Text, "answer" | "value") => scalar,
        (Kind::Text | Kind::Duration | Kind::Percent, _) => json!({ "type": "string" }),
        (Kind::Flag, _) => json!({ "type": "boolean" }),
        (Kind::Count { min, max }, _) => json!({ "type": "integer", "minimum": min, "maximum": max }),
        (Kind::Number, _) => json!({ "type": "number" }),
        (Kind::Size { .. } | Kind::Threads | Kind::Cpus, _) => json!({ "type": ["string", "integer"] }),
        (Kind::Choice(words), _) => json!({ "enum": words() }),
        (Kind::Texts, _) => one_or_many(json!({ "type": "string" })),
        (Kind::Named, _) => json!({ "type": "object", "additionalProperties": one_or_many(scalar) }),
        (Kind::Nested, "fixtures") => {
            json!({ "type": "object", "additionalProperties": table(&[(keys::FIXTURE, true)]) })
        }
        (Kind::Nested, "arms") => json!({ "type": "object", "additionalProperties": table(&[(keys::SETTING, true)]) }),
        (Kind::Nested, "claims") => json!({ "type": "array", "items": table(&[(keys::CLAIM, false)]) }),
        (Kind::Nested, "expect") => one_or_many(json!({ "anyOf": [scalar, table(&[(keys::EXPECTATION, false)])] })),
        (Kind::Nested, "same") => json!({ "type": "array", "items": side, "minItems": 2, "maxItems": 2 }),
        (Kind::Nested, "by") => json!({ "type": ["string", "number"] }),
        (Kind::Nested, "where") => json!({ "type": "object" }),
        (Kind::Nested, _) => side,
    }
}
