//! The secrets among the variables that labrun inherited, and that every command inherits from it.

use super::{LabFiles, secrets};

/// A shorter value turns up in any text by chance.
const SHORTEST: usize = 4;
/// This much of a secret is known for what it is, where the rest was cut off.
const SHORTEST_PART: usize = 6;
/// These say where and who, which the scrubber hides in its own way.
const PLACES: [&str; 6] = ["HOME", "USER", "LOGNAME", "HOSTNAME", "PWD", "PATH"];
const OF_AWK_AND_JQ: [&str; 4] = ["NF", "NR", "ENV", "ARGS"];

#[derive(Clone, Debug, Default)]
pub struct Inherited {
    /// Longest first, so that one which holds another is hidden whole.
    secrets: Vec<Secret>,
}

#[derive(Clone, Debug)]
struct Secret {
    variable: String,
    text: String,
    /// False for one line of the value, or the password in an address.
    is_whole: bool,
}

/// The variables that `text` takes from labrun's environment, as `{$NAME}`.
pub fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    let is_name = |name: &&str| {
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
            && !OF_AWK_AND_JQ.contains(name)
    };
    text.split("{$").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)).filter(is_name)
}

impl Inherited {
    pub fn from_environment() -> Inherited {
        let mut inherited = Inherited::default();
        for (name, value) in std::env::vars_os() {
            inherited.consider(&name.to_string_lossy(), &value.to_string_lossy());
        }
        inherited
    }

    fn consider(&mut self, variable: &str, value: &str) {
        let is_named = secrets::is_named_as_secret(variable, value) && secrets::is_literal(value);
        let is_public = ["VERSION", "TOOLCHAIN", "TARGET", "ARCH", "HOST", "TERM", "SHA", "COMMIT", "NAME", "BRANCH"]
            .iter()
            .any(|word| variable.contains(word));
        let is_opaque = secrets::looks_random(value) && !is_public;
        if is_named || is_opaque || secrets::by_shape(value).is_some() {
            self.add(variable, value);
        }
    }

    /// Hides this variable whatever it is called.
    pub fn add(&mut self, variable: &str, value: &str) {
        if PLACES.contains(&variable) {
            return;
        }
        let lines = value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_PART && *line != value);
        for text in [value].into_iter().chain(lines).chain(secrets::password_in_address(value)) {
            if text.len() >= SHORTEST {
                self.secrets.push(Secret { variable: variable.into(), text: text.into(), is_whole: text == value });
            }
        }
        self.secrets.sort_by_key(|secret| std::cmp::Reverse(secret.text.len()));
    }

    /// Puts `<$NAME>` for each secret, and for what is left of one at either end of a text that was cut.
    pub fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for Secret { variable, text: secret, .. } in &self.secrets {
            let instead = format!("<${variable}>");
            text = text.replace(secret, &instead);
            let cuts = || (1..secret.len()).filter(|cut| secret.is_char_boundary(*cut));
            let mut tails = cuts().map(|cut| &secret[cut..]).filter(|tail| tail.len() >= SHORTEST_PART);
            if let Some(rest) = tails.find_map(|tail| text.strip_prefix(tail)) {
                text = format!("{instead}{rest}");
            }
            let mut heads = cuts().rev().map(|cut| &secret[..cut]).filter(|head| head.len() >= SHORTEST_PART);
            if let Some(rest) = heads.find_map(|head| text.strip_suffix(head)) {
                text = format!("{rest}{instead}");
            }
        }
        text
    }

    /// Puts `{$NAME}` for each secret, which a lab can still run.
    pub fn refer(&self, text: &str) -> String {
        let whole = self.secrets.iter().filter(|secret| secret.is_whole && secret.text.len() >= SHORTEST_PART);
        whole.fold(text.to_owned(), |text, secret| text.replace(&secret.text, &format!("{{${}}}", secret.variable)))
    }

    /// Says whose value `text` holds, if any.
    pub fn found_in(&self, text: &str) -> Option<String> {
        let found =
            self.secrets.iter().find(|secret| secret.text.len() >= SHORTEST_PART && text.contains(&secret.text));
        found.map(|secret| format!("the value of your variable `{}`", secret.variable))
    }

    /// These secrets, and whatever else looks like one, in files that someone wrote.
    pub fn search(&self, files: &LabFiles) -> Vec<Finding> {
        let mut found = Vec::new();
        for (name, bytes) in files.iter().filter(|(_, bytes)| !bytes.contains(&0)) {
            for (line, number) in String::from_utf8_lossy(bytes).lines().zip(1..) {
                let what = secrets::in_line(name, line).or_else(|| self.found_in(line));
                found.extend(what.map(|what| Finding { place: format!("{name}:{number}"), what }));
            }
        }
        found
    }
}

pub struct Finding {
    /// `FILE:LINE`.
    pub place: String,
    pub what: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inherited() -> Inherited {
        let mut inherited = Inherited::default();
        for (name, value) in [
            ("MY_TOKEN", "made-up-value"),
            ("DATABASE_URL", "postgres://me:opensesame@db/x"),
            ("DEPLOY_SECRET", "first-line\nsecond-line"),
            ("THING", "q7Zp20xLm4Vb9"),
            ("LANG", "en_US.UTF-8"),
            ("SSH_AUTH_SOCK", "/tmp/agent"),
            ("USE_TOKEN", "true"),
        ] {
            inherited.consider(name, value);
        }
        inherited
    }

    #[test]
    fn secret_values_are_hidden_and_ordinary_ones_stay() {
        let text = "a made-up-value, opensesame, second-line, q7Zp20xLm4Vb9, en_US.UTF-8 /tmp/agent true";
        let hidden = "a <$MY_TOKEN>, <$DATABASE_URL>, <$DEPLOY_SECRET>, <$THING>, en_US.UTF-8 /tmp/agent true";
        assert_eq!(inherited().hide(text), hidden);
    }

    #[test]
    fn a_secret_that_was_cut_in_two_is_hidden_too() {
        assert_eq!(inherited().hide("up-value and made-up-v"), "<$MY_TOKEN> and <$MY_TOKEN>");
    }
}
