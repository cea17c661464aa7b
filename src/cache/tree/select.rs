//! Which files a crawl takes, and which part of each.

use crate::cache::span::Span;
use crate::sys::pagecache::{fnmatch, page_size};
use crate::units::parse_size;
use std::ffi::{CStr, CString};
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub follow_links: bool,
    pub one_file_system: bool,
    /// Takes a file or directory again under each further name.
    pub count_hard_links: bool,
    /// Patterns for the names of files and directories to leave out.
    pub ignore: Vec<CString>,
    /// Patterns for the names of the only files to take.
    pub include: Vec<CString>,
    pub max_size: Option<u64>,
    pub part: Part,
}

impl Selection {
    pub(super) fn ignores(&self, path: &CStr) -> bool {
        matches(&self.ignore, path)
    }

    pub(super) fn includes(&self, path: &CStr) -> bool {
        self.include.is_empty() || matches(&self.include, path)
    }

    /// Narrows a whole file that is not empty to the part that is wanted.
    pub(super) fn narrow(&self, span: &mut Span) -> Result<(), Skip> {
        if self.max_size.is_some_and(|max| span.size > max) {
            return Err(Skip::TooLarge);
        }
        span.pages.start = self.part.start / page_size();
        span.pages.end = self.part.end.map_or(span.pages.end, |end| end.div_ceil(page_size()).min(span.pages.end));
        if span.pages.is_empty() { Err(Skip::BeforeRange) } else { Ok(()) }
    }
}

/// Whether the last component of `path` matches any of the patterns.
fn matches(patterns: &[CString], path: &CStr) -> bool {
    let name = || &path[memchr::memrchr(b'/', path.to_bytes()).map_or(0, |slash| slash + 1)..];
    patterns.iter().any(|pattern| fnmatch(pattern, name()))
}

/// A range of bytes in a file, written `4k-50k`, `1G-`, `-5M` or `5M`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Part {
    start: u64,
    end: Option<u64>,
}

impl FromStr for Part {
    type Err = String;

    fn from_str(text: &str) -> Result<Part, String> {
        let bound = |text: &str| if text.is_empty() { Ok(0) } else { parse_size(text).map(|size| size.bytes.0) };
        let (start, end) = text.split_once('-').unwrap_or(("", text));
        match (bound(start)?, bound(end)?) {
            (start, 0) => Ok(Part { start, end: None }),
            (start, end) if start < end => Ok(Part { start, end: Some(end) }),
            _ => Err("the range must end after it starts".into()),
        }
    }
}

/// Why something was passed over, when that is no error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skip {
    Link,
    BrokenLink,
    Loop,
    Special,
    OtherFileSystem,
    TooLarge,
    BeforeRange,
    Vanished,
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Skip::Link => "it is a symbolic link, and -f was not given",
            Skip::BrokenLink => "the symbolic link leads nowhere",
            Skip::Loop => "the symbolic link makes a loop",
            Skip::Special => "it is not a regular file",
            Skip::OtherFileSystem => "it is on another file system",
            Skip::TooLarge => "it is larger than -m allows",
            Skip::BeforeRange => "it ends before the range starts",
            Skip::Vanished => "it was removed during the crawl",
        })
    }
}
