//! Combinations of settings that make no sense, refused before anything is timed.

use crate::model::{Advice, Code, Content, Fixture, Method, Pattern, Recipe, Settings, Source, SyncMode, Work};
use crate::units::Bytes;

/// The least alignment that labrun gives direct I/O.
const DIRECT_ALIGNMENT: u64 = 4096;

pub struct Fault {
    /// The keys to point at, the first that was written.
    pub keys: &'static [&'static str],
    pub seen: String,
    pub next_step: String,
}

fn fault(keys: &'static [&'static str], seen: impl Into<String>, next_step: impl Into<String>) -> Option<Fault> {
    Some(Fault { keys, seen: seen.into(), next_step: next_step.into() })
}

pub fn find_fault(settings: &Settings, fixture: Option<&Fixture>, mentions: &dyn Fn(&str) -> bool) -> Option<Fault> {
    let recipe = fixture.and_then(|fixture| match fixture.source {
        Source::Generated(recipe) => Some(recipe),
        _ => None,
    });
    let of_kind = match settings.method.zip(settings.work) {
        Some((method, work)) => in_method(settings, method, work).or_else(|| in_direct(settings, method)),
        None => in_code(settings, fixture.is_some(), mentions),
    };
    of_kind.or_else(|| in_input(settings, fixture.is_some(), recipe))
}

fn in_method(settings: &Settings, method: Method, work: Work) -> Option<Fault> {
    let random = settings.pattern == Pattern::Random;
    if method.is_kernel_copy() && work != Work::Copy {
        return fault(
            &["method"],
            format!("`{method}` cannot do `{work}`: the bytes never leave the kernel"),
            "use work = \"copy\", or a method that reads",
        );
    }
    if work == Work::Write && method == Method::ReadAll {
        return fault(
            &["method"],
            "`read-all` cannot do `write`, which reads nothing",
            "leave `method` out, or use mmap or io-uring",
        );
    }
    if random && (method.is_kernel_copy() || method == Method::ReadAll) {
        return fault(&["pattern"], format!("`{method}` cannot go in random order"), "use read, mmap or io-uring");
    }
    if work.is_ordered() && random {
        return fault(
            &["pattern"],
            format!("`{work}` needs its bytes in order, and the pattern is random"),
            "use byte-sum or xor, whose order does not matter",
        );
    }
    if work.is_ordered() && work != Work::Blake3 && settings.threads.is_some() {
        return fault(
            &["threads"],
            format!("`{work}` needs its bytes in order, so threads cannot share them"),
            "use one thread, blake3, or a work whose order does not matter",
        );
    }
    if method == Method::Reflink && settings.threads.is_some() {
        return fault(&["threads"], "`reflink` is one call, which threads cannot share", "use one thread");
    }
    if work.has_output() && settings.reads.is_some() {
        return fault(
            &["reads"],
            format!("`{work}` must handle every chunk, or its output could not be checked"),
            "use `length` for a part",
        );
    }
    if settings.advice == Advice::Hugepage && method != Method::Mmap {
        return fault(
            &["advice"],
            "advice `hugepage` is for a mapping",
            "use method = \"mmap\", or buffer = \"huge-pages\"",
        );
    }
    if work == Work::Write && settings.offset.0 > 0 {
        return fault(&["offset"], "`write` makes a fresh file from its start", "remove `offset`");
    }
    if work == Work::F64Sum && settings.reads.is_some() && settings.chunk.is_some_and(|chunk| chunk.0 % 8 != 0) {
        return fault(
            &["chunk"],
            "these chunks would cut 8-byte numbers, and `reads` skips their other halves",
            "use a multiple of 8",
        );
    }
    if method == Method::IoUring && settings.sync == SyncMode::Each && settings.depth != Some(1) {
        return fault(&["sync"], "a sync after each chunk leaves no room for more requests in flight", "add depth = 1");
    }
    None
}

fn in_direct(settings: &Settings, method: Method) -> Option<Fault> {
    if !settings.direct || method.is_kernel_copy() {
        return None;
    }
    let sizes: [(&[&str], _); 2] = [(&["chunk"], settings.chunk.unwrap_or_default()), (&["offset"], settings.offset)];
    let (keys, size) = sizes.into_iter().find(|(_, size)| size.0 % DIRECT_ALIGNMENT != 0)?;
    let next = Bytes(size.0.next_multiple_of(DIRECT_ALIGNMENT)).exact();
    fault(
        keys,
        format!("direct I/O needs its {} to be a multiple of {DIRECT_ALIGNMENT} bytes, and {} is not", keys[0], size.0),
        format!("try \"{next}\""),
    )
}

fn in_code(settings: &Settings, has_fixture: bool, mentions: &dyn Fn(&str) -> bool) -> Option<Fault> {
    if !has_fixture && mentions("file") {
        return fault(
            &["command", "prepare"],
            "{file} stands for a fixture, and the lab has none",
            "add one: [fixtures] data = { size = \"64MiB\" }",
        );
    }
    if settings.has_output() && matches!(settings.code, Some(Code::Command { .. })) && !mentions("out") {
        return fault(&["command"], "the work makes a file, and the command does not say where", "have it write {out}");
    }
    None
}

fn in_input(settings: &Settings, has_fixture: bool, recipe: Option<Recipe>) -> Option<Fault> {
    let work = settings.work?;
    if !has_fixture && work == Work::Write && settings.length.is_none() {
        return fault(&["work"], "`write` does not know how much to write", "add length = \"64MiB\"");
    }
    if !has_fixture && work != Work::Write && (work != Work::None || settings.method.is_some()) {
        return fault(
            &["work", "method"],
            format!("`{work}` needs a fixture to read"),
            "add one: [fixtures] data = { size = \"64MiB\" }",
        );
    }
    if work == Work::F64Sum && !settings.offset.0.is_multiple_of(8) {
        return fault(&["offset"], "this offset cuts an 8-byte number", "use a multiple of 8");
    }
    let recipe = recipe?;
    if work == Work::F64Sum && !matches!(recipe.content, Content::F64 | Content::Zeros) {
        return fault(
            &["work"],
            format!("`f64-sum` needs numbers, and the fixture's content is `{}`", recipe.content),
            "give the fixture content = \"f64\"",
        );
    }
    let end = Bytes(settings.offset.0 + settings.length.unwrap_or_default().0);
    if work != Work::Write && end > recipe.size {
        return fault(
            &["length", "offset"],
            format!("the part ends at {end}, and the fixture at {}", recipe.size),
            "shorten it, or enlarge the fixture",
        );
    }
    None
}
