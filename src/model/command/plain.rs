//! A command without a shell: its words, and what in it only a shell would understand.

use super::script::is_assignment;
use super::{Invocation, Values, fill, name_at, shell};

/// Words that only a shell has a meaning for, when they come first.
const BUILT_INS: [&str; 20] = [
    "!", ".", ":", "{", "[[", "case", "cd", "command", "eval", "exec", "exit", "export", "for", "if", "set", "source",
    "ulimit", "umask", "until", "while",
];

/// Splits into words first, and fills in afterwards. An unquoted `~/` at the start of a word is the home directory.
pub fn without_shell(template: &str, values: &Values) -> Result<Invocation, shell_words::ParseError> {
    // A lab cannot hold a NUL, so one can mark the place until the words are split.
    let mut marked = template.to_owned();
    for (at, _) in characters(template).filter(|(at, quotes)| *quotes == Quotes::None && is_home(template, *at)) {
        marked.replace_range(at..=at, "\0");
    }
    let home = std::env::home_dir().map_or("~".into(), |home| home.to_string_lossy().into_owned());
    let filled = |word: &String| match word.strip_prefix('\0') {
        Some(rest) => format!("{home}{}", fill(rest, values)),
        None => fill(word, values),
    };
    let words = shell_words::split(&marked)?.iter().map(filled).collect();
    let mut invocation = Invocation { words, env: Default::default() };
    shell::watch_own_shell(&mut invocation);
    Ok(invocation)
}

#[derive(Clone, Copy, PartialEq)]
enum Quotes {
    None,
    Double,
    /// In single quotes or a comment, or next to a backslash.
    Literal,
}

fn is_blank(character: char) -> bool {
    " \t\n".contains(character)
}

fn is_home(template: &str, at: usize) -> bool {
    let (before, after) = template.split_at(at);
    let starts_word = before.is_empty() || before.strip_suffix(is_blank).is_some_and(|text| !text.ends_with('\\'));
    starts_word
        && after.strip_prefix('~').is_some_and(|rest| rest.chars().next().is_none_or(|c| c == '/' || is_blank(c)))
}

/// Where each character lies, and how it is quoted.
fn characters(template: &str) -> impl Iterator<Item = (usize, Quotes)> {
    let (mut closer, mut is_escaped, mut starts_word) = (None, false, true);
    template.char_indices().map(move |(at, character)| {
        let mut quotes = Quotes::Literal;
        match (closer, character) {
            _ if is_escaped => is_escaped = false,
            (Some(end), _) if end == character => closer = None,
            (None | Some('"'), '\\') => is_escaped = true,
            (None, '\'' | '"') => closer = Some(character),
            (None, '#') if starts_word => closer = Some('\n'),
            (None, _) => quotes = Quotes::None,
            (Some('"'), _) => quotes = Quotes::Double,
            (Some(_), _) => {}
        }
        starts_word = is_blank(character) && (quotes == Quotes::None || character == '\n' && closer.is_none());
        (at, quotes)
    })
}

/// The first thing in a command that a shell would act on, and that would be mere text without one.
/// In double quotes only a variable of the environment counts, since `"print $1"` is meant for awk or perl.
pub fn shell_syntax(template: &str) -> Option<&str> {
    let first = template.split_whitespace().next()?;
    if BUILT_INS.contains(&first) || is_assignment(first) {
        return Some(first);
    }
    characters(template).find_map(|(at, quotes)| {
        let rest = &template[at..];
        let is_operator = |c: char| "|&;<>()`".contains(c);
        let length = match quotes {
            _ if template[..at].ends_with('{') && name_at(&template[at - 1..]).is_some() => return None,
            Quotes::None if rest.starts_with(is_operator) => rest.find(|c| !is_operator(c)).unwrap_or(rest.len()),
            Quotes::None => expansion(rest)?.len(),
            Quotes::Double => expansion(rest).filter(|text| is_for_a_shell(text))?.len(),
            Quotes::Literal => return None,
        };
        Some(&rest[..length])
    })
}

/// The `$NAME`, `${NAME}` or `$(` that the text starts with.
fn expansion(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('$')?;
    let length = match name_at(rest) {
        Some(name) => name.len() + 2,
        None if rest.starts_with(['(', '{']) => 1,
        None if rest.starts_with(|c: char| c.is_ascii_alphabetic()) => {
            rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len())
        }
        None => return None,
    };
    Some(&text[..=length])
}

/// By custom the environment's names are in capitals. awk's `$NF` is not one of them.
fn is_for_a_shell(expansion: &str) -> bool {
    expansion != "$NF" && !expansion.contains(|c: char| c.is_ascii_lowercase())
}

/// An unquoted no-break space or curly quote, as a web page or a word processor leaves in a command.
pub fn typography(template: &str) -> Option<char> {
    let unquoted = characters(template).filter(|(_, quotes)| *quotes == Quotes::None && !template.contains("<<"));
    unquoted.filter_map(|(at, _)| template[at..].chars().next()).find(|c| "\u{a0}\u{202f}\u{3000}“”‘’".contains(*c))
}

/// The words with an unquoted `*`, `?` or `[`, which a shell would replace by the names of any files that match.
pub fn file_patterns(template: &str) -> Vec<String> {
    let mut marked = template.to_owned();
    let wildcards = characters(template)
        .filter(|(at, quotes)| *quotes == Quotes::None && template[*at..].starts_with(['*', '?', '[']));
    wildcards.for_each(|(at, _)| marked.replace_range(at..=at, "\0"));
    let [marked, words] = [&marked, template].map(|text| shell_words::split(text).unwrap_or_default());
    words.into_iter().zip(marked).filter(|(_, marked)| marked.contains('\0')).map(|(word, _)| word).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const AWKWARD: &str = "~/a  b'c\" $(echo x) `echo y` * {n} \\";

    fn words(template: &str) -> Vec<String> {
        let values = [("file", AWKWARD), ("n", "3")].map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        without_shell(template, &values).unwrap().words
    }

    #[test]
    fn a_value_stays_one_argument_and_other_braces_stay() {
        assert_eq!(words("awk '{print ${n}}' --in={file}"), ["awk", "{print $3}", &format!("--in={AWKWARD}")]);
    }

    #[test]
    fn a_tilde_is_the_home_directory_just_where_a_shell_says_so() {
        let home = std::env::home_dir().unwrap().display().to_string();
        assert_eq!(words("~/bin/x ~ ~/'a b'/{n}"), [format!("{home}/bin/x"), home.clone(), format!("{home}/a b/3")]);
        assert_eq!(words("x '-o{$HOME}/a' {$UNSET}"), ["x", &format!("-o{home}/a"), "{$UNSET}"]);
        assert_eq!(words("x '~/a' \\~/a a\\ ~/b ~x {file}"), ["x", "~/a", "~/a", "a ~/b", "~x", AWKWARD]);
    }

    #[test]
    fn shell_syntax_is_found_however_it_is_spaced() {
        for (command, found) in [
            ("echo hi; sleep 1", ";"),
            ("a&&b", "&&"),
            ("a>b", ">"),
            ("a 2>&1", ">&"),
            ("a &", "&"),
            ("a|b", "|"),
            ("ls $HOME/x", "$HOME"),
            ("ls \"${HOME}\"", "${HOME}"),
            ("ls \"$(pwd)\"", "$("),
            ("ls `pwd`", "`"),
            ("LC_ALL=C sort f", "LC_ALL=C"),
            ("cd x", "cd"),
        ] {
            assert_eq!(shell_syntax(command), Some(found), "{command}");
        }
        for command in [
            "grep 'a|b' \"c;d\" \\; x$ {file}",
            "awk \"{ print $1, $NF, ${n} }\"",
            "dd if={file} of={$HOME}/x",
            "find . -exec wc {} +",
            "true # don't; a|b",
        ] {
            assert_eq!(shell_syntax(command), None, "{command}");
        }
    }

    #[test]
    fn only_unquoted_wildcards_make_a_pattern() {
        assert_eq!(file_patterns("grep 'a*' \\? *.txt 'a b'/[xy]"), ["*.txt", "a b/[xy]"]);
    }
}
