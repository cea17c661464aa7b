//! Edits Markdown in place, where a parser says that it may.

use super::text;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use std::ops::Range;

pub const DIALECT: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_FOOTNOTES);

pub fn events(markdown: &str) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    Parser::new_ext(markdown, DIALECT).into_offset_iter()
}

/// Makes the edits, less any that overlaps an earlier one.
pub fn edited(markdown: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut result, mut copied) = (String::new(), 0);
    for (range, replacement) in edits {
        if range.start >= copied {
            result += &markdown[copied..range.start];
            result += &replacement;
            copied = range.end;
        }
    }
    result + &markdown[copied..]
}

/// A link's target leads to this relative path.
pub fn leads_to(target: &str, path: &str) -> bool {
    let target = target.trim_start_matches("./");
    path == target || text::url(path) == target
}

/// Gives each link and image the new target that `address` has for its old one, if any.
pub fn retarget(markdown: &str, address: impl Fn(&str) -> Option<String>) -> String {
    let edit = |target: &str, within: Range<usize>, before: &str| {
        let start = within.start + markdown[within].rfind(&format!("{before}{target}"))? + before.len();
        Some((start..start + target.len(), address(target)?))
    };
    let inline = events(markdown).filter_map(|(event, range)| match event {
        Event::Start(
            Tag::Link { link_type: LinkType::Inline, dest_url, .. }
            | Tag::Image { link_type: LinkType::Inline, dest_url, .. },
        ) => edit(&dest_url, range, "]("),
        _ => None,
    });
    let parser = Parser::new_ext(markdown, DIALECT);
    let defined = parser.reference_definitions().iter().filter_map(|(_, link)| edit(&link.dest, link.span.clone(), ""));
    edited(markdown, inline.chain(defined).collect())
}
