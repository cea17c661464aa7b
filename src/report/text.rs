//! Keeps a user's text as text: in a terminal, in Markdown of any dialect, and past Liquid and Hugo's shortcodes.

use unicode_width::UnicodeWidthStr;

/// Makes text safe to show: each character that could steer a terminal, or hide or reorder text, becomes a visible sign.
pub fn tame(text: &str) -> String {
    let visible = |c: char| match c {
        '\n' | '\t' => c,
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32).unwrap_or(char::REPLACEMENT_CHARACTER),
        // Separators that YAML takes for line ends, marks that reorder text, and what XML forbids.
        '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => {
            char::REPLACEMENT_CHARACTER
        }
        // Direction marks, and characters with no width that join nothing.
        '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}' => {
            char::REPLACEMENT_CHARACTER
        }
        _ => c,
    };
    text.replace("\r\n", "\n").chars().map(visible).collect()
}

/// As [`tame`], on one line.
pub fn line(text: &str) -> String {
    tame(text).replace(['\n', '\t'], " ")
}

/// At most `most` characters of `text`.
pub fn shorten(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some(_) => text.chars().take(most.saturating_sub(1)).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// For the names of cases, which often differ only at their ends.
pub fn shorten_middle(text: &str, most: usize) -> String {
    let count = text.chars().count();
    if count <= most {
        return text.to_owned();
    }
    let head = most / 2;
    text.chars().take(head - 1).chain(['…']).chain(text.chars().skip(count - (most - head))).collect()
}

/// Pads to `width` columns of a terminal.
pub fn pad(text: &str, width: usize, right_aligned: bool) -> String {
    let fill = " ".repeat(width.saturating_sub(text.width()));
    if right_aligned { fill + text } else { format!("{text}{fill}") }
}

/// One line of Markdown that reads as `text`, in a paragraph, a heading, a table or a link.
///
/// It is escaped only where some dialect would act on it. Template engines ignore a backslash, so a brace is an entity.
pub fn markdown(text: &str) -> String {
    let line = line(text);
    let text = line.trim();
    let mut escaped = String::with_capacity(text.len());
    let keeps_brackets = has_harmless_brackets(text);
    for (place, c) in text.char_indices() {
        let (before, after) = (&text[..place], &text[place + c.len_utf8()..]);
        match c {
            '&' if after.starts_with(|c: char| c.is_alphanumeric() || c == '#') || after.is_empty() => {
                escaped += "&amp;"
            }
            '<' if !after.starts_with(|c: char| c == ' ' || c.is_ascii_digit()) || before.ends_with('{') => {
                escaped += "&lt;"
            }
            '{' if !is_placeholder(before, after) => escaped += "&#123;",
            '[' | ']' if keeps_brackets => escaped.push(c),
            _ if is_markup(before, c, after) => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

fn is_markup(before: &str, c: char, after: &str) -> bool {
    let in_word = before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
    let starts_word = before.is_empty() || before.ends_with(' ');
    let ends_word = after.is_empty() || after.starts_with(' ');
    let numbers_a_list = !before.is_empty() && before.bytes().all(|byte| byte.is_ascii_digit()) && ends_word;
    match c {
        '_' | '\'' => !in_word,
        '#' => {
            starts_word
                && (after.trim_start_matches('#').is_empty()
                    || before.is_empty() && (ends_word || after.starts_with('#')))
        }
        '-' | '.' if before.ends_with(c) || after.starts_with(c) => true,
        '-' | '+' => before.is_empty() && !after.starts_with(|c: char| c.is_ascii_digit()),
        '.' | ')' => numbers_a_list,
        ':' | '=' => before.is_empty(),
        '>' => before.is_empty() || before.ends_with('>'),
        '~' => !starts_word || !after.starts_with(|c: char| c == '/' || c.is_alphanumeric()),
        '*' | '\\' | '`' | '[' | ']' | '|' | '$' | '"' => true,
        _ => false,
    }
}

/// As in `{file}`, which no engine takes for its own.
fn is_placeholder(before: &str, after: &str) -> bool {
    let name = after.split_once('}').map(|(name, _)| name);
    !before.is_empty() && !before.ends_with('{') && name.is_some_and(|name| name.chars().all(char::is_alphanumeric))
}

/// They are in pairs, as in `[0.9, 1.1]`, and nothing around them makes a link, a footnote or a box to tick.
fn has_harmless_brackets(text: &str) -> bool {
    let brackets = text.replace(|c| c != '[' && c != ']', "");
    brackets.replace("[]", "").is_empty()
        && !text.starts_with('[')
        && !["](", "][", "]:", "]{", "[^"].iter().any(|link| text.contains(link))
}

/// As [`markdown`], for the middle of a sentence, where the spaces at its ends matter.
pub fn markdown_in_sentence(text: &str) -> String {
    let space = |is_there: bool| if is_there { " " } else { "" };
    let after = text.ends_with(' ') && !text.trim().is_empty();
    format!("{}{}{}", space(text.starts_with(' ')), markdown(text), space(after))
}

/// `text` in the code font. Where dialects would disagree about a code span, it is plain text instead.
pub fn code(text: &str) -> String {
    let text = line(text);
    let stages: Vec<&str> = text.trim().split(" | ").collect();
    let is_doubtful = |stage: &&str| {
        stage.contains(['`', '|', '\\', '<'])
            || stage.contains("{{")
            || stage.contains("{%")
            || stage.trim() != *stage
            || stage.is_empty()
    };
    if stages.iter().any(is_doubtful) { markdown(&text) } else { format!("`{}`", stages.join("` \\| `")) }
}

/// A fenced block that nothing in `text` can close.
pub fn fenced(text: &str, language: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", tame(text).trim_matches('\n'))
}

/// A relative path as the target of a link.
pub fn url(path: &str) -> String {
    let encode = |byte: u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_' | b'.' | b'/' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    path.bytes().map(encode).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    /// The text of a document that is one paragraph of text and code, with smart punctuation on.
    fn read_back(markdown: &str) -> Option<String> {
        let piece = |event| match event {
            Event::Text(text) | Event::Code(text) => Some(text.to_string()),
            Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => Some(String::new()),
            _ => None,
        };
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_SMART_PUNCTUATION;
        Parser::new_ext(markdown, options).map(piece).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 2000, ..Default::default() })]
        #[test]
        fn escaped_text_reads_back_as_itself(text in r#"[-+*_#=:.)(!\[\]{}%<>&|~`$"\\ a1/가\x00\x1b\n]{1,8}"#) {
            for escaped in [markdown(&text), code(&text)] {
                prop_assert_eq!(read_back(&escaped), Some(line(&text).trim().to_owned()));
                let is_live = escaped.contains("{{") || escaped.contains("{%") || escaped.replace("\\|", "").contains('|');
                prop_assert!(!is_live);
            }
        }
    }

    #[test]
    fn harmless_text_is_left_as_it_is() {
        for text in ["2.00× [1.90, 2.10]", "#8 and c#", "wc -l {file} > ~/out", "<1% & >99%", "it's a_b"] {
            assert_eq!(markdown(text), text);
        }
        assert_eq!(code("wc --version | head -n 1"), "`wc --version` \\| `head -n 1`");
    }

    #[test]
    fn a_fence_is_longer_than_any_inside_it() {
        assert_eq!(fenced("a\n```\n\x1b[0m\n", "text"), "````text\na\n```\n␛[0m\n````");
    }
}
