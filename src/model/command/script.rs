//! Reads a shell script far enough to know how each place in it is quoted, and where each stage of a pipe lies.
//! It rejects nothing: the shell reports its own syntax errors.

mod commands;
mod words;

use std::ops::Range;

const DEEPEST: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quoting {
    Bare,
    Single,
    /// In `$'...'`.
    Escaped,
    /// In double quotes, arithmetic or a here-document, where a variable expands and is not split.
    Double,
}

/// A here-document with a quoted delimiter, in which nothing expands.
#[derive(Debug)]
pub struct LiteralDocument {
    pub delimiter: Range<usize>,
    pub body: Range<usize>,
    pub terminator: Range<usize>,
}

#[derive(Debug, Default)]
pub struct Script {
    /// Each `{word}` that the shell would not take for its own, with its braces.
    pub names: Vec<(Range<usize>, Quoting)>,
    pub literal_documents: Vec<LiteralDocument>,
    /// Every stage that feeds a pipe, and whose status the shell therefore drops.
    pub stages: Vec<Range<usize>>,
    /// The words of every simple command as written, without redirections and leading assignments.
    pub commands: Vec<Vec<Range<usize>>>,
    pub has_background_job: bool,
}

/// `extended` is for bash and its kin, which read `&>`, `$'` and `((` differently from a plain `sh`.
pub fn read(text: &str, extended: bool) -> Script {
    let script = Script::default();
    let mut reader =
        Reader { text, extended, at: 0, depth: 0, in_backticks: false, is_lost: false, documents: Vec::new(), script };
    reader.list();
    while reader.peek().is_some() {
        reader.is_lost = true;
        reader.advance();
        reader.list();
    }
    if reader.is_lost {
        reader.script.stages.clear();
    }
    reader.script
}

/// A here-document whose body starts on the next line.
struct OpenDocument {
    delimiter: Range<usize>,
    strips_tabs: bool,
}

struct Reader<'a> {
    text: &'a str,
    extended: bool,
    at: usize,
    depth: usize,
    in_backticks: bool,
    /// The structure was not understood, so the stages found may not be real ones.
    is_lost: bool,
    documents: Vec<OpenDocument>,
    script: Script,
}

impl Reader<'_> {
    fn rest(&self) -> &str {
        &self.text[self.at..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn advance(&mut self) {
        self.at += self.peek().map_or(0, char::len_utf8);
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        if found {
            self.at += token.len();
        }
        found
    }

    fn expect(&mut self, token: &str) {
        self.is_lost |= !self.eat(token);
    }

    fn ends_word(&self, next: char) -> bool {
        " \t\n|&;<>()".contains(next) || next == '`' && self.in_backticks
    }

    fn is_at_keyword(&self, keyword: &str) -> bool {
        self.rest().strip_prefix(keyword).is_some_and(|rest| rest.chars().next().is_none_or(|c| self.ends_word(c)))
    }

    fn eat_keyword(&mut self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.is_at_keyword(keyword) && self.eat(keyword))
    }

    /// Also skips a comment.
    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.peek() == Some('#') {
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            for document in std::mem::take(&mut self.documents) {
                self.document_body(document);
            }
            self.skip_blanks();
        }
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self)) {
        self.depth += 1;
        if self.depth > DEEPEST {
            self.is_lost = true;
        } else {
            read(self);
        }
        self.depth -= 1;
    }
}

pub fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    })
}
