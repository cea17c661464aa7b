//! `--set key=value`: edits the lab's tree before anything reads it.

use super::node::{self, Entry, Node, Value, normal};
use super::problem::{At, Checked, suggest};
use toml::de::DeValue;

/// Tables whose keys are the user's names, spelled exactly.
const NAMED: [&str; 4] = ["arms", "fixtures", "params", "env"];

pub fn apply(lab: &mut Vec<Entry>, source: usize, text: &str) -> Checked<()> {
    let whole = At::new(source, 0..text.len());
    let Some((path, value)) = text.split_once('=') else {
        return whole.refuse("--set takes key=value", "as in --set arms.chunked.chunk=8KiB");
    };
    let at = At::new(source, 0..path.len());
    let node = read_value(value.trim(), At::new(source, path.len() + 1..text.len()));
    let names = split_path(path);
    let mut table = lab;
    for (depth, name) in names.iter().enumerate() {
        let parent = depth.checked_sub(1).map_or_default(|above| normal(&names[above], "_"));
        let exact = NAMED.contains(&parent.as_str());
        let found = table
            .iter()
            .position(|entry| entry.name == *name || !exact && normal(&entry.name, "_") == normal(name, "_"));
        let is_last = depth + 1 == names.len();
        if found.is_none() && depth == 1 && !is_last && (parent == "arms" || parent == "fixtures") {
            return at.refuse(
                format!("the lab's {parent} have no `{name}`"),
                suggest(name, table.iter().map(|entry| &entry.name)),
            );
        }
        let index = found.unwrap_or_else(|| {
            table.push(Entry { name: name.clone(), at, node: Node { at, value: Value::Table(Vec::new()) } });
            table.len() - 1
        });
        if is_last {
            table[index] = Entry { name: name.clone(), at, node };
            if depth == 2 && normal(&names[0], "_") == "fixtures" && name == "path" {
                // The user's own file stands in for whatever would have been generated.
                table.retain(|entry| entry.name == "path");
            }
            break;
        }
        let Value::Table(inner) = &mut table[index].node.value else {
            return at.refuse(format!("`{name}` is not a table"), format!("set `{name}` as a whole"));
        };
        table = inner;
    }
    Ok(())
}

/// Splits at dots, except inside double quotes.
fn split_path(path: &str) -> Vec<String> {
    let mut quoted = false;
    let parts = path.split(|c| {
        quoted ^= c == '"';
        c == '.' && !quoted
    });
    parts.map(|part| part.trim().trim_matches('"').to_owned()).collect()
}

/// TOML where it is TOML. A shell has usually eaten the quotes, so `8KiB` and `[4k, 8k]` are text and a list of it.
fn read_value(text: &str, at: At) -> Node {
    if let Ok(value) = DeValue::parse(text) {
        return node::convert(value, &|_| at);
    }
    let value = match text.strip_circumfix('[', ']').filter(|list| !list.contains('[')) {
        Some(list) => Value::List(list.split(',').map(|item| read_value(item.trim(), at)).collect()),
        None => Value::Text(text.to_owned()),
    };
    Node { at, value }
}
