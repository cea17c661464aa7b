//! Edits Markdown in place, where a parser says that it may.

use super::Post;
use crate::report::text;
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

/// The chart or file of the post that a link leads to.
pub fn asset<'a>(post: &'a Post, target: &str) -> Option<(&'a str, &'a [u8])> {
    let target = target.trim_start_matches("./");
    post.assets().find(|(path, _)| *path == target || text::url(path) == target)
}

/// Gives each link and image that leads to a file of the post the target that `address` has for its path.
pub fn retarget(post: &Post, markdown: &str, address: impl Fn(&str) -> Option<String>) -> String {
    let edit = |target: &str, within: Range<usize>, before: &str| {
        let start = within.start + markdown[within].rfind(&format!("{before}{target}"))? + before.len();
        Some((start..start + target.len(), address(asset(post, target)?.0)?))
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
