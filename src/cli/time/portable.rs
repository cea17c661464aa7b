//! The user's shell has spelled out `~`, `$USER` and perhaps a secret. The lab is to be published, so each is put back.

use crate::record::Scrubber;

const NAME_VARIABLES: [&str; 3] = ["USER", "LOGNAME", "SUDO_USER"];

pub struct Portable {
    scrubber: Scrubber,
    home: Option<String>,
    names: Vec<Name>,
}

struct Name {
    variable: &'static str,
    text: String,
}

impl Portable {
    pub fn for_this_user() -> Portable {
        let home = std::env::var("HOME").map(|home| home.trim_end_matches('/').to_owned());
        let name =
            |variable| Some(Name { variable, text: std::env::var(variable).ok().filter(|text| !text.is_empty())? });
        Portable {
            scrubber: Scrubber::for_this_user(),
            home: home.ok().filter(|home| home.starts_with('/')),
            names: NAME_VARIABLES.into_iter().filter_map(name).collect(),
        }
    }

    /// Outside a path the user's name stays, since `test` or `root` may be just a word.
    pub fn command(&self, command: &str) -> String {
        let is_unquoted = |before: &str| {
            let starts_word = before.is_empty() || before.ends_with(' ') && !before.ends_with("\\ ");
            starts_word && !before.contains("<<") && shell_words::split(before).is_ok()
        };
        let text = self.without_home(command, is_unquoted);
        let word = |(index, word): (usize, &str)| match word.rsplit_once('/') {
            Some((folder, program)) if index == 0 => format!("{}/{program}", self.without_names(folder)),
            Some(_) => self.without_names(word),
            None => word.to_owned(),
        };
        text.split_inclusive(char::is_whitespace).enumerate().map(word).collect()
    }

    pub fn path(&self, path: &str) -> String {
        self.without_names(&self.without_home(path, |before| before.is_empty() && Some(path) != self.home.as_deref()))
    }

    /// For text in which `~` means nothing.
    pub fn value(&self, value: &str) -> String {
        let value = self.without_home(value, |_| false);
        if value.contains('/') { self.without_names(&value) } else { value }
    }

    fn without_home(&self, text: &str, takes_tilde: impl Fn(&str) -> bool) -> String {
        let text = self.scrubber.inherited.refer(text);
        let Some(home) = &self.home else { return text };
        replace(&text, home, |before, after| {
            let is_in_name = |c: char| c.is_alphanumeric() || "._-$".contains(c);
            let is_after_option =
                before.rsplit(' ').next().is_some_and(|word| word.len() == 2 && word.starts_with('-'));
            if before.ends_with(is_in_name) && !is_after_option || after.starts_with(is_in_name) {
                return None;
            }
            let ends_here = after.is_empty() || after.starts_with(['/', ' ']);
            Some(if ends_here && takes_tilde(before) { "~" } else { "{$HOME}" }.into())
        })
    }

    fn without_names(&self, text: &str) -> String {
        self.names.iter().fold(text.to_owned(), |text, name| {
            replace(&text, &name.text, |before, after| {
                let is_joined = before.ends_with(|c: char| c.is_alphanumeric() || "{$\\".contains(c));
                (!is_joined && !after.starts_with(char::is_alphanumeric)).then(|| format!("{{${}}}", name.variable))
            })
        })
    }
}

/// Replaces `part` by what `instead` says, given the text before and after it.
fn replace(text: &str, part: &str, instead: impl Fn(&str, &str) -> Option<String>) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(part) {
        if let Some(replacement) = instead(&text[..start], &text[start + part.len()..]) {
            result += &text[copied..start];
            result += &replacement;
            copied = start + part.len();
        }
    }
    result + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_home_or_a_name_becomes_what_gives_it_back_in_that_place() {
        let names = vec![Name { variable: "USER", text: "ada".into() }];
        let portable = Portable { scrubber: Scrubber::default(), home: Some("/home/ada".into()), names };
        assert_eq!(
            portable
                .command("/home/ada/bin/ada /home/ada '/home/ada/a b' -I/home/ada/x /data/ada/ada.log ada /home/adam"),
            "~/bin/ada ~ '{$HOME}/a b' -I{$HOME}/x /data/{$USER}/{$USER}.log ada /home/adam"
        );
        assert_eq!([portable.path("/home/ada/a b"), portable.path("/home/ada")], ["~/a b", "{$HOME}"]);
        assert_eq!(portable.value("/bin:/home/ada/bin"), "/bin:{$HOME}/bin");
    }
}
