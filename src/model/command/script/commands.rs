//! Lists, pipes, compound commands, redirections and here-documents.

use super::{LiteralDocument, OpenDocument, Quoting, Reader, is_assignment};
use std::ops::Range;

const CLOSING_KEYWORDS: [&str; 8] = ["}", "then", "elif", "else", "fi", "do", "done", "esac"];

impl Reader<'_> {
    fn is_at_end_of_list(&self) -> bool {
        self.peek().is_none_or(|next| next == ')' || next == '`' && self.in_backticks)
            || [";;", ";&"].iter().any(|token| self.rest().starts_with(token))
            || CLOSING_KEYWORDS.iter().any(|keyword| self.is_at_keyword(keyword))
    }

    pub(super) fn list(&mut self) {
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

    pub(super) fn document_body(&mut self, document: OpenDocument) {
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
