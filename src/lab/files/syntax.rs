//! Tells code from comments and quoted text, in the languages that arms are written in.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Python,
    C,
    Rust,
    /// A comment starts with `#` after a space, as in shells, awk, Perl and Ruby.
    Shell,
}

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Code,
    Quoted,
    Comment,
}

impl Syntax {
    pub fn of(name: &str, text: &str) -> Option<Syntax> {
        let shebang = text.lines().next().filter(|line| line.starts_with("#!"));
        match name.rsplit('.').next()? {
            "py" => Some(Syntax::Python),
            "rs" => Some(Syntax::Rust),
            "c" | "h" | "cc" | "cpp" | "cxx" | "hpp" | "go" | "java" | "js" | "ts" => Some(Syntax::C),
            "sh" | "bash" | "awk" | "pl" | "rb" | "jq" => Some(Syntax::Shell),
            _ if shebang?.contains("python") => Some(Syntax::Python),
            _ => shebang?.ends_with("sh").then_some(Syntax::Shell),
        }
    }

    /// What decides how the program behaves: no comment, no blank line, and no space at the end of one.
    pub fn meaning(self, text: &str) -> String {
        let mut meaning = String::new();
        let mut code = String::new();
        for (kind, piece) in self.pieces(text).chain([(Piece::Quoted, "")]) {
            match kind {
                Piece::Code => code += piece,
                Piece::Comment => code.push(' '),
                Piece::Quoted => {
                    let mut lines: Vec<&str> = code.split('\n').collect();
                    let last = lines.pop().unwrap_or_default();
                    for line in lines {
                        meaning += line.trim_end();
                        let is_blank = meaning.is_empty() || meaning.ends_with('\n') && !meaning.ends_with("\\\n");
                        if !is_blank {
                            meaning.push('\n');
                        }
                    }
                    meaning += last;
                    meaning += piece;
                    code.clear();
                }
            }
        }
        meaning.trim_end().to_owned()
    }

    /// Without comments, and with nothing between the quotes of any text that spans lines or holds a space.
    pub fn bare(self, text: &str) -> String {
        let bare = self.pieces(text).map(|(kind, piece)| match kind {
            Piece::Comment => " ",
            Piece::Quoted if piece.contains(char::is_whitespace) => "\"\"",
            _ => piece,
        });
        bare.collect()
    }

    fn pieces(self, text: &str) -> impl Iterator<Item = (Piece, &str)> {
        let mut start = 0;
        std::iter::from_fn(move || {
            let (before, rest) = text.split_at(start);
            let first = rest.chars().next()?;
            let (kind, length) = self.piece_at(before, rest).unwrap_or((Piece::Code, first.len_utf8()));
            start += length;
            Some((kind, &rest[..length]))
        })
    }

    /// The comment or quoted text that `rest` starts with.
    fn piece_at(self, before: &str, rest: &str) -> Option<(Piece, usize)> {
        let line = || rest.find('\n').unwrap_or(rest.len());
        let until = |end: &str, from: usize| rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len());
        let quoted = |length| Some((Piece::Quoted, length));
        match (self, rest.as_bytes()) {
            (_, [b'#', b'!', ..]) if before.is_empty() => quoted(line()),
            (Syntax::Python, [b'#', ..]) => Some((Piece::Comment, line())),
            (Syntax::Python, [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..]) => quoted(closed(rest, 3)),
            (Syntax::Shell, [b'#', ..]) if before.is_empty() || before.ends_with(char::is_whitespace) => {
                Some((Piece::Comment, line()))
            }
            // Where a here-document ends is not worth finding out: all that follows counts as it stands.
            (Syntax::Shell, [b'<', b'<', ..]) => quoted(rest.len()),
            (Syntax::Shell, [b'\'', ..]) => quoted(until("'", 1)),
            (Syntax::Shell | Syntax::C, [b'\\', next, ..]) if next.is_ascii_punctuation() => Some((Piece::Code, 2)),
            (Syntax::C | Syntax::Rust, [b'/', b'/', ..]) => Some((Piece::Comment, line())),
            (Syntax::C | Syntax::Rust, [b'/', b'*', ..]) => Some((Piece::Comment, until("*/", 2))),
            (Syntax::Rust, [b'r', b'#', b'"', ..]) => quoted(until("\"#", 3)),
            // Other than these, it is a lifetime.
            (Syntax::Rust, [b'\'', b'\\', ..] | [b'\'', _, b'\'', ..]) => quoted(closed(rest, 1)),
            (Syntax::Python | Syntax::C, [b'\'', ..]) | (Syntax::C, [b'`', ..]) | (_, [b'"', ..]) => {
                quoted(closed(rest, 1))
            }
            _ => None,
        }
    }
}

/// The length of the quoted text that opens with the first `width` bytes of `text`.
fn closed(text: &str, width: usize) -> usize {
    let (bytes, mut place) = (text.as_bytes(), width);
    while place < bytes.len() {
        if bytes[place..].starts_with(&bytes[..width]) {
            return place + width;
        }
        place += if bytes[place] == b'\\' { 2 } else { 1 };
    }
    text.len()
}

/// Two versions of the file `name` differ in comments at most.
pub fn means_the_same(name: &str, then: &[u8], now: &[u8]) -> bool {
    if then == now {
        return true;
    }
    let (Ok(then), Ok(now)) = (str::from_utf8(then), str::from_utf8(now)) else { return false };
    Syntax::of(name, then).is_some_and(|syntax| syntax.meaning(then) == syntax.meaning(now))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_comments_and_blank_lines_may_differ() {
        for (name, then, now, is_same) in [
            ("a.py", "x = 1\ny = 'a'\n", "# Why.\nx = 1  # it's so\n\n  # more\ny = 'a' # é\n", true),
            ("a.py", "x = '# a'\n", "x = '# b'\n", false),
            ("a.py", "x = '''\n# a\n'''\n", "x = '''\n\n# a\n'''\n", false),
            ("a.py", "if a:\n  b\n  c\n", "if a:\n  b\nc\n", false),
            ("a.c", "int a; // x\nchar q = '\"';\n", "/* é\n */\nint a;\nchar q = '\"'; // y\n", true),
            ("a.c", "puts(\"http://a\");", "puts(\"http://b\");", false),
            ("a.rs", "fn f<'a>() {} // x", "fn f<'a>() {} // y", true),
            ("a.sh", "echo $# # x", "echo $# # y", true),
            ("a.sh", "echo ${a#b}", "echo ${a#c}", false),
            ("a.sh", "cat <<E\n# a\nE", "cat <<E\n# b\nE", false),
            ("run", "#!/bin/sh\ntrue", "#!/bin/bash\ntrue", false),
            ("a.csv", "# a", "# b", false),
        ] {
            assert_eq!(means_the_same(name, then.as_bytes(), now.as_bytes()), is_same, "{now}");
        }
    }
}
