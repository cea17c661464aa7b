//! Combinations of settings that make no sense, refused before anything is timed.

use crate::model::{
    Advice, BuiltIn, Command, Content, Fixture, Method, OwnCode, Recipe, Setting, Settings, Source, SyncMode, Work,
};
use crate::units::Bytes;

/// The least alignment that labrun gives direct I/O.
const DIRECT_ALIGNMENT: u64 = 4096;

pub struct Fault {
    /// The keys to point at, the first that was written.
    pub keys: &'static [&'static Setting],
    pub seen: String,
    pub next_step: String,
}

pub fn fault(
    keys: &'static [&'static Setting],
    seen: impl Into<String>,
    next_step: impl Into<String>,
) -> Option<Fault> {
    Some(Fault { keys, seen: seen.into(), next_step: next_step.into() })
}

pub fn find_fault(settings: &Settings, fixture: Option<&Fixture>) -> Option<Fault> {
    let recipe = fixture.and_then(|fixture| match fixture.source {
        Source::Generated(recipe) => Some(recipe),
        _ => None,
    });
    let of_kind = match settings.built_in().zip(settings.work) {
        Some((how, work)) => in_method(settings, how, work).or_else(|| in_direct(settings, how)),
        None => in_code(settings, fixture.is_some()),
    };
    of_kind.or_else(|| in_input(settings, fixture.is_some(), recipe))
}

fn in_method(settings: &Settings, how: &BuiltIn, work: Work) -> Option<Fault> {
    let (method, random) = (how.method, how.is_random());
    if method.is_kernel_copy() && work != Work::Copy {
        return fault(
            &[BuiltIn::method],
            format!("`{method}` cannot do `{work}`: the bytes never leave the kernel"),
            "use work = \"copy\", or a method that reads",
        );
    }
    if work == Work::Write && method == Method::ReadAll {
        return fault(
            &[BuiltIn::method],
            "`read-all` cannot do `write`, which reads nothing",
            "leave `method` out, or use mmap or io-uring",
        );
    }
    if random && (method.is_kernel_copy() || method == Method::ReadAll) {
        return fault(
            &[BuiltIn::pattern],
            format!("`{method}` cannot go in random order"),
            "use read, mmap or io-uring",
        );
    }
    if work.is_ordered() && random {
        return fault(
            &[BuiltIn::pattern],
            format!("`{work}` needs its bytes in order, and the pattern is random"),
            "use byte-sum or xor, whose order does not matter",
        );
    }
    if work.is_ordered() && work != Work::Blake3 && how.threads > 1 {
        return fault(
            &[BuiltIn::threads],
            format!("`{work}` needs its bytes in order, so threads cannot share them"),
            "use one thread, blake3, or a work whose order does not matter",
        );
    }
    if method == Method::Reflink && how.threads > 1 {
        return fault(&[BuiltIn::threads], "`reflink` is one call, which threads cannot share", "use one thread");
    }
    if work.has_output() && how.reads.is_some() {
        return fault(
            &[BuiltIn::reads],
            format!("`{work}` must handle every chunk, or its output could not be checked"),
            "use `length` for a part",
        );
    }
    if how.advice == Advice::Hugepage && method != Method::Mmap {
        return fault(
            &[BuiltIn::advice],
            "advice `hugepage` is for a mapping",
            "use method = \"mmap\", or buffer = \"huge-pages\"",
        );
    }
    if work == Work::Write && settings.offset.0 > 0 {
        return fault(&[Settings::offset], "`write` makes a fresh file from its start", "remove `offset`");
    }
    if work == Work::F64Sum && how.reads.is_some() && how.chunk.is_some_and(|chunk| chunk.0 % 8 != 0) {
        return fault(
            &[BuiltIn::chunk],
            "these chunks would cut 8-byte numbers, and `reads` skips their other halves",
            "use a multiple of 8",
        );
    }
    if method == Method::IoUring && how.sync == SyncMode::Each && how.depth != Some(1) {
        return fault(
            &[BuiltIn::sync],
            "a sync after each chunk leaves no room for more requests in flight",
            "add depth = 1",
        );
    }
    None
}

fn in_direct(settings: &Settings, how: &BuiltIn) -> Option<Fault> {
    if !settings.direct || how.method.is_kernel_copy() {
        return None;
    }
    let sizes: [(&[&Setting], _); 2] =
        [(&[BuiltIn::chunk], how.chunk.unwrap_or_default()), (&[Settings::offset], settings.offset)];
    let (keys, size) = sizes.into_iter().find(|(_, size)| size.0 % DIRECT_ALIGNMENT != 0)?;
    let next = Bytes(size.0.next_multiple_of(DIRECT_ALIGNMENT)).exact();
    fault(
        keys,
        format!(
            "direct I/O needs its {} to be a multiple of {DIRECT_ALIGNMENT} bytes, and {} is not",
            keys[0].key.name, size.0
        ),
        format!("try \"{next}\""),
    )
}

fn in_code(settings: &Settings, has_fixture: bool) -> Option<Fault> {
    if !has_fixture && settings.mentions("file") {
        return fault(
            &[Command::command, OwnCode::prepare],
            "{file} stands for a fixture, and the lab has none",
            "add one: [fixtures] data = { size = \"64MiB\" }",
        );
    }
    if settings.has_output() && settings.command().is_some() && !settings.mentions("out") {
        return fault(
            &[Command::command],
            "the work makes a file, and the command does not say where",
            "have it write {out}",
        );
    }
    None
}

fn in_input(settings: &Settings, has_fixture: bool, recipe: Option<Recipe>) -> Option<Fault> {
    let work = settings.work?;
    if !has_fixture && work == Work::Write && settings.length.is_none() {
        return fault(&[Settings::work], "`write` does not know how much to write", "add length = \"64MiB\"");
    }
    if !has_fixture && work != Work::Write && (work != Work::None || !settings.is_own_code()) {
        return fault(
            &[Settings::work, BuiltIn::method],
            format!("`{work}` needs a fixture to read"),
            "add one: [fixtures] data = { size = \"64MiB\" }",
        );
    }
    if work == Work::F64Sum && !settings.offset.0.is_multiple_of(8) {
        return fault(&[Settings::offset], "this offset cuts an 8-byte number", "use a multiple of 8");
    }
    let recipe = recipe?;
    if work == Work::F64Sum && !matches!(recipe.content, Content::F64 | Content::Zeros) {
        return fault(
            &[Settings::work],
            format!("`f64-sum` needs numbers, and the fixture's content is `{}`", recipe.content),
            "give the fixture content = \"f64\"",
        );
    }
    let end = Bytes(settings.offset.0 + settings.length.unwrap_or_default().0);
    if work != Work::Write && end > recipe.size {
        return fault(
            &[Settings::length, Settings::offset],
            format!("the part ends at {end}, and the fixture at {}", recipe.size),
            "shorten it, or enlarge the fixture",
        );
    }
    None
}
