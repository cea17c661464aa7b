//! A JSON Schema for labs, made from the same table of keys that the parser uses.

use super::keys::{self, Table};
use crate::model::{Form, Key};
use serde_json::{Value, json};

pub fn schema() -> Value {
    let mut lab = table(&[(keys::lab::ALL, false), (keys::settings(), true)]);
    lab["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    lab["title"] = json!("labrun lab");
    lab["required"] = json!(["arms"]);
    lab
}

/// A table of the given keys. Those marked `true` may be swept.
fn table(groups: &[(Table, bool)]) -> Value {
    let property = |key: &Key, sweeps: bool| {
        let mut schema = if sweeps && !key.form.is_table_of_names() {
            one_or_many(value(key.form, key.name))
        } else {
            value(key.form, key.name)
        };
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

fn value(form: Form, name: &str) -> Value {
    let scalar = json!({ "type": ["string", "number", "boolean"] });
    let side = json!({ "type": ["string", "object"] });
    match (form, name) {
        (Form::Text, "answer" | "value") => scalar,
        (Form::Text | Form::EntryPoint | Form::Duration | Form::Percent, _) => json!({ "type": "string" }),
        (Form::Flag, _) => json!({ "type": "boolean" }),
        (Form::Count { min, max }, _) => json!({ "type": "integer", "minimum": min, "maximum": max }),
        (Form::Number, _) => json!({ "type": "number" }),
        (Form::Size { .. } | Form::Threads | Form::Cpus, _) => json!({ "type": ["string", "integer"] }),
        (Form::Words(words), _) => json!({ "enum": words() }),
        (Form::AnyOf(forms), _) => json!({ "anyOf": Vec::from_iter(forms.iter().map(|form| value(*form, name))) }),
        (Form::Statuses, _) => {
            json!({ "anyOf": [{ "const": "any" }, { "type": "integer", "minimum": 0, "maximum": 255 }] })
        }
        (Form::Texts, _) => one_or_many(json!({ "type": "string" })),
        (Form::Parameters | Form::Variables, _) => {
            json!({ "type": "object", "additionalProperties": one_or_many(scalar) })
        }
        (Form::Nested, "fixtures") => {
            json!({ "type": "object", "additionalProperties": table(&[(keys::fixture::ALL, true)]) })
        }
        (Form::Nested, "arms") => {
            json!({ "type": "object", "additionalProperties": table(&[(keys::settings(), true), (keys::arm::ALL, false)]) })
        }
        (Form::Nested, "metrics") => {
            json!({ "type": "object", "additionalProperties": table(&[(keys::metric::ALL, false)]) })
        }
        (Form::Nested, "claims") => json!({ "type": "array", "items": table(&[(keys::claim::ALL, false)]) }),
        (Form::Nested, "expect") => {
            one_or_many(json!({ "anyOf": [scalar, table(&[(keys::expectation::ALL, false)])] }))
        }
        (Form::Nested, "same") => json!({ "type": "array", "items": side, "minItems": 2, "maxItems": 2 }),
        (Form::Nested, "by" | "below" | "above") => json!({ "type": ["string", "number"] }),
        (Form::Nested, "where" | "lead" | "front_matter") => json!({ "type": "object" }),
        (Form::Nested, _) => side,
    }
}
