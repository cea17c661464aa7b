//! Commands with `{names}` in them. A value is filled in as text: it is never split or evaluated.

use std::collections::BTreeMap;

/// What each name in braces stands for. Other braces are left alone, so awk programs work.
pub type Values = BTreeMap<String, String>;

/// A program with its arguments, and what it needs in its environment.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Invocation {
    pub words: Vec<String>,
    pub env: BTreeMap<String, String>,
}

pub fn mentions(template: &str, name: &str) -> bool {
    template.contains(&format!("{{{name}}}"))
}

/// A parameter's value as a command sees it.
pub fn as_text(value: &serde_json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The known name that `text` starts with, in braces, and its value.
fn name_at<'a>(text: &str, values: &'a Values) -> Option<(&'a String, &'a String)> {
    values.get_key_value(text.strip_prefix('{')?.split_once('}')?.0)
}

pub fn fill(template: &str, values: &Values) -> String {
    let (mut filled, mut rest) = (String::new(), template);
    while let Some(brace) = rest.find('{') {
        filled += &rest[..brace];
        let (text, length) = name_at(&rest[brace..], values).map_or(("{", 1), |(name, value)| (value, name.len() + 2));
        filled += text;
        rest = &rest[brace + length..];
    }
    filled + rest
}

/// Splits into words first, and fills in afterwards.
pub fn without_shell(template: &str, values: &Values) -> Result<Invocation, shell_words::ParseError> {
    let words = shell_words::split(template)?.iter().map(|word| fill(word, values)).collect();
    Ok(Invocation { words, env: BTreeMap::new() })
}

/// Runs through `sh`. Values travel in the environment, and each name becomes a reference to
/// its variable, quoted to suit the place where it stands.
pub fn with_shell(template: &str, values: &Values) -> Invocation {
    let (mut script, mut env, mut rest) = (String::new(), BTreeMap::new(), template);
    // The quotes and brackets that are open, innermost last.
    let mut open: Vec<char> = Vec::new();
    while let Some(next) = rest.chars().next() {
        let inside = open.last().copied();
        let shell_variable = script.ends_with('$') && inside != Some('\'');
        if let Some((name, value)) = name_at(rest, values).filter(|_| !shell_variable) {
            let variable = format!("LABRUN_VALUE_{}", values.keys().take_while(|key| *key != name).count());
            script += &match inside {
                Some('\'') => format!("'\"${{{variable}}}\"'"),
                Some('"' | '+') => format!("${{{variable}}}"),
                _ => format!("\"${{{variable}}}\""),
            };
            env.insert(variable, value.clone());
            rest = &rest[name.len() + 2..];
            continue;
        }
        let mut length = next.len_utf8();
        match (inside, next) {
            (Some('\''), '\'') | (Some('"'), '"') | (Some('`'), '`') | (Some('(' | '+'), ')') => drop(open.pop()),
            (Some('\''), _) => {}
            (_, '\\') => length += rest[1..].chars().next().map_or(0, char::len_utf8),
            // `+` marks arithmetic, where quotes are not allowed.
            (_, '(') if script.ends_with("$(") || inside == Some('+') => open.push('+'),
            (Some('"'), '(') if !script.ends_with('$') => {}
            (Some('"'), '\'') => {}
            (_, '\'' | '"' | '`' | '(') => open.push(next),
            _ => {}
        }
        script += &rest[..length];
        rest = &rest[length..];
    }
    Invocation { words: vec!["/bin/sh".into(), "-c".into(), script], env }
}

/// The pieces of a command that could each be the name of a file, with or without a shell.
pub fn possible_names(command: &str) -> impl Iterator<Item = &str> {
    command.split(|c: char| c.is_whitespace() || "'\"=;|<>()".contains(c)).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    const AWKWARD: &str = "a  b'c\" $(echo x) `echo y` * {n} \\";

    fn values() -> Values {
        [("file", AWKWARD), ("n", "3")].map(|(name, value)| (name.to_owned(), value.to_owned())).into()
    }

    #[test]
    fn a_value_stays_one_argument_and_other_braces_stay() {
        let words = without_shell("awk '{print ${n}}' --in={file}", &values()).unwrap().words;
        assert_eq!(words, ["awk", "{print $3}", &format!("--in={AWKWARD}")]);
    }

    #[test]
    fn a_value_stays_text_wherever_it_stands_in_a_shell_command() {
        let printed = |template| {
            let Invocation { words, env } = with_shell(template, &values());
            String::from_utf8(
                std::process::Command::new(&words[0]).args(&words[1..]).envs(env).output().unwrap().stdout,
            )
            .unwrap()
        };
        for template in [
            "printf %s {file}",
            "printf %s '{file}'",
            "printf %s \"{file}\"",
            "printf %s \"$(printf %s {file})\"",
            "(printf %s {file}) | cat",
        ] {
            assert_eq!(printed(template), AWKWARD, "{template}");
        }
        assert_eq!(printed("n=7; echo ${n} $(({n} * (1 + {n}))) \"it's {n}\" \\' {n}"), "7 12 it's 3 ' 3\n");
    }
}
