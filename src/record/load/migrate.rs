//! Brings the `run.json` of an earlier format to today's shape, in memory. The stored file is never changed.

use serde_json::{Map, Value, json};

pub fn from_format_1(header: &mut Value) {
    for scenario in items(header.pointer_mut("/plan/experiment/scenarios")) {
        for case in items(scenario.get_mut("cases")) {
            if let Some(Value::Object(settings)) = case.get_mut("settings") {
                flatten_code(settings);
                name_the_writes(settings);
            }
        }
    }
}

fn items(list: Option<&mut Value>) -> impl Iterator<Item = &mut Value> {
    list.and_then(Value::as_array_mut).into_iter().flatten()
}

/// Format 1 has the user's own code under `code`, by names that are not a lab's.
fn flatten_code(settings: &mut Map<String, Value>) {
    settings.retain(|_, value| !value.is_null());
    let Some(code) = settings.shift_remove("code") else { return };
    if code["kind"] == "python" {
        let [script, function] = ["script", "function"].map(|key| code[key].as_str().unwrap_or_default());
        settings.insert("python".into(), json!(format!("{script}:{function}")));
        settings.insert("interpreter".into(), code["interpreter"].clone());
        settings.insert("calls".into(), json!("first"));
    } else {
        settings.extend(["command", "shell", "answer"].map(|key| (key.to_owned(), code[key].clone())));
        settings.insert("timer".into(), json!(if code["self_timed"] == true { "self" } else { "process" }));
    }
}

/// In format 1 every output was a new file, and plain writes went by the name of `read`.
fn name_the_writes(settings: &mut Map<String, Value>) {
    let is = |key, word: &str| settings.get(key).is_some_and(|value| value == word);
    let (writes, copies, is_plain) = (is("work", "write"), is("work", "copy"), is("method", "read"));
    if settings.contains_key("method") && (writes || copies) {
        settings.insert("target".into(), json!("new"));
    }
    if writes && is_plain {
        settings.insert("method".into(), json!("write"));
    }
}
