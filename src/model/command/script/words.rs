//! Words, with their quotes and expansions.

use super::{Quoting, Reader};
use crate::model::command::name_at;
use std::ops::Range;

impl Reader<'_> {
    pub(super) fn word(&mut self) -> Range<usize> {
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
    pub(super) fn brackets(&mut self, mut open: usize, quoting: Quoting) {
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
    pub(super) fn expansion(&mut self, quoting: Quoting) {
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

    pub(super) fn name_or_character(&mut self, quoting: Quoting) {
        let Some(name) = name_at(self.rest()) else { return self.advance() };
        let end = self.at + name.len() + 2;
        self.script.names.push((self.at..end, quoting));
        self.at = end;
    }
}
