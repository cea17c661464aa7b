//! Reads a shell script far enough to know how each place in it is quoted, and where each stage of a pipe lies.
//! It rejects nothing: the shell reports its own syntax errors.

use std::ops::Range;

const DEEPEST: usize = 64;
const CLOSING_KEYWORDS: [&str; 8] = ["}", "then", "elif", "else", "fi", "do", "done", "esac"];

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

/// Characters.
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

/// Commands.
impl Reader<'_> {
    fn is_at_end_of_list(&self) -> bool {
        self.peek().is_none_or(|next| next == ')' || next == '`' && self.in_backticks)
            || [";;", ";&"].iter().any(|token| self.rest().starts_with(token))
            || CLOSING_KEYWORDS.iter().any(|keyword| self.is_at_keyword(keyword))
    }

    fn list(&mut self) {
        loop {
            self.skip_lines();
            if self.is_at_end_of_list() {
                return;
            }
            if self.eat_keyword(&["!"]) {
                continue;
            }
            let start = self.at;
            self.nested(Self::command);
            if self.at == start {
                self.is_lost = true;
                self.advance();
            } else if !self.is_at_end_of_list() {
                self.separator(start..self.at);
            }
        }
    }

    fn separator(&mut self, command: Range<usize>) {
        if self.eat("||") || self.eat("&&") || self.eat(";") {
            return;
        }
        if self.eat("|&") || self.eat("|") {
            self.script.stages.push(command);
        } else if self.eat("&") {
            self.script.has_background_job = true;
        }
    }

    fn command(&mut self) {
        if self.extended && self.eat("((") {
            self.brackets(2, Quoting::Double);
        } else if self.eat("(") {
            self.list();
            self.expect(")");
        } else if self.eat_keyword(&["{", "if", "while", "until"]) {
            self.clauses();
        } else if self.eat_keyword(&["for", "select"]) {
            self.loop_head();
            self.clauses();
        } else if self.eat_keyword(&["case"]) {
            self.case();
        } else if self.eat_keyword(&["[["]) {
            self.words_until(|reader| reader.eat_keyword(&["]]"]));
        } else if self.extended && self.eat_keyword(&["function"]) {
            self.skip_blanks();
            self.word();
            self.skip_blanks();
            self.eat("()");
            return self.function_body();
        }
        self.simple_command();
    }

    fn function_body(&mut self) {
        self.skip_lines();
        self.nested(Self::command);
    }

    fn clauses(&mut self) {
        self.list();
        while self.eat_keyword(&["then", "elif", "else", "do"]) {
            self.list();
        }
        self.is_lost |= !self.eat_keyword(&["}", "fi", "done"]);
    }

    fn loop_head(&mut self) {
        self.skip_blanks();
        if self.eat("((") {
            self.brackets(2, Quoting::Double);
        }
        self.words_until(|reader| reader.eat(";") || reader.is_at_keyword("do"));
    }

    fn case(&mut self) {
        self.words_until(|reader| reader.eat_keyword(&["in"]));
        loop {
            self.skip_lines();
            if self.eat_keyword(&["esac"]) || self.is_lost {
                return;
            }
            self.words_until(|reader| reader.eat(")"));
            self.list();
            let _ = self.eat(";;&") || self.eat(";;") || self.eat(";&");
        }
    }

    /// For places where operators mean nothing, or something else.
    fn words_until(&mut self, is_done: impl Fn(&mut Self) -> bool) {
        loop {
            self.skip_lines();
            if is_done(self) {
                return;
            }
            if self.peek().is_none() {
                self.is_lost = true;
                return;
            }
            if self.word().is_empty() {
                self.advance();
            }
        }
    }

    fn simple_command(&mut self) {
        let mut words = Vec::new();
        loop {
            self.skip_blanks();
            if self.redirection() {
                continue;
            }
            if self.eat("()") || self.eat("( )") {
                return self.function_body();
            }
            let word = self.word();
            if word.is_empty() {
                break;
            }
            let text = &self.text[word.clone()];
            let is_descriptor = self.rest().starts_with(['<', '>']) && text.bytes().all(|byte| byte.is_ascii_digit());
            if !(is_descriptor || words.is_empty() && is_assignment(text)) {
                words.push(word);
            }
        }
        self.is_lost |= self.peek() == Some('(');
        if !words.is_empty() {
            self.script.commands.push(words);
        }
    }

    fn redirection(&mut self) -> bool {
        if self.eat("<(") || self.eat(">(") {
            self.nested(Self::list);
            self.expect(")");
            return true;
        }
        let operators = ["<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">", "&>>", "&>"];
        let extended = self.extended;
        let known = operators.into_iter().filter(|operator| extended || !operator.starts_with('&'));
        let Some(operator) = known.into_iter().find(|operator| self.eat(operator)) else { return false };
        self.skip_blanks();
        let names = self.script.names.len();
        let target = self.word();
        if operator == "<<" || operator == "<<-" {
            self.script.names.truncate(names);
            self.documents.push(OpenDocument { delimiter: target, strips_tabs: operator == "<<-" });
        }
        true
    }

    fn document_body(&mut self, document: OpenDocument) {
        let written = &self.text[document.delimiter.clone()];
        let delimiter = written.replace(['\'', '"', '\\'], "");
        let (mut body, mut terminator) = (self.at..self.at, self.text.len()..self.text.len());
        for line in self.rest().split_inclusive('\n') {
            let whole = line.trim_end_matches('\n');
            if delimiter == if document.strips_tabs { whole.trim_start_matches('\t') } else { whole } {
                terminator = body.end..body.end + whole.len();
                break;
            }
            body.end += line.len();
        }
        let is_literal = delimiter != written;
        while self.at < body.end {
            if is_literal { self.name_or_character(Quoting::Double) } else { self.expansion(Quoting::Double) }
        }
        self.at = self.at.max(terminator.end);
        if is_literal {
            self.script.literal_documents.push(LiteralDocument { delimiter: document.delimiter, body, terminator });
        }
        self.eat("\n");
    }
}

/// Words.
impl Reader<'_> {
    fn word(&mut self) -> Range<usize> {
        let start = self.at;
        while let Some(next) = self.peek() {
            // An array, or one of bash's extended patterns.
            if next == '(' && self.text[start..self.at].ends_with(['=', '@', '+', '*', '?', '!']) {
                self.advance();
                self.brackets(1, Quoting::Bare);
            } else if self.ends_word(next) {
                break;
            } else {
                self.piece_of_word();
            }
        }
        start..self.at
    }

    fn piece_of_word(&mut self) {
        if self.eat("'") {
            self.until("'", |reader| reader.name_or_character(Quoting::Single));
        } else if self.extended && self.eat("$'") {
            self.until("'", |reader| {
                if reader.eat("\\") { reader.advance() } else { reader.name_or_character(Quoting::Escaped) }
            });
        } else if self.eat("\"") {
            self.until("\"", |reader| reader.expansion(Quoting::Double));
        } else {
            self.expansion(Quoting::Bare);
        }
    }

    fn until(&mut self, closer: &str, read: impl Fn(&mut Self)) {
        while self.peek().is_some() && !self.rest().starts_with(closer) {
            read(self);
        }
        self.expect(closer);
    }

    /// Reads on until `open` brackets have been closed.
    fn brackets(&mut self, mut open: usize, quoting: Quoting) {
        while open > 0 && self.peek().is_some() {
            if self.eat("(") {
                open += 1;
            } else if self.eat(")") {
                open -= 1;
            } else if quoting == Quoting::Bare {
                self.piece_of_word();
            } else {
                self.expansion(quoting);
            }
        }
    }

    /// One expansion, one escaped character, or one plain one.
    fn expansion(&mut self, quoting: Quoting) {
        if self.eat("\\") {
            self.advance();
        } else if self.eat("$((") {
            self.nested(|reader| reader.brackets(2, Quoting::Double));
        } else if self.eat("$(") {
            self.nested(Self::list);
            self.expect(")");
        } else if self.eat("${") {
            self.nested(|reader| reader.until("}", |reader| reader.piece_of_variable(quoting)));
        } else if !self.in_backticks && self.eat("`") {
            self.in_backticks = true;
            self.nested(Self::list);
            self.in_backticks = false;
            self.expect("`");
        } else {
            self.name_or_character(quoting);
        }
    }

    /// Inside `${...}` double quotes start afresh, but single ones are plain characters if the whole is quoted.
    fn piece_of_variable(&mut self, outside: Quoting) {
        if outside == Quoting::Double && self.peek() == Some('\'') { self.advance() } else { self.piece_of_word() }
    }

    fn name_or_character(&mut self, quoting: Quoting) {
        let Some(name) = super::name_at(self.rest()) else { return self.advance() };
        let end = self.at + name.len() + 2;
        self.script.names.push((self.at..end, quoting));
        self.at = end;
    }
}

pub fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    })
}
