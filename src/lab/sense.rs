//! Combinations of settings that make no sense, refused before anything is timed.

mod built_in;

use crate::model::{BuiltIn, Command, Content, Fixture, OwnCode, Recipe, Setting, Settings, Source, Work};
use crate::units::Bytes;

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
    let of_kind = match settings.workload().filter(|_| !settings.is_own_code()) {
        Some(workload) => built_in::find_fault(settings, &workload),
        None => in_code(settings, fixture.is_some()),
    };
    of_kind.or_else(|| in_input(settings, fixture.is_some(), recipe))
}

fn in_code(settings: &Settings, has_fixture: bool) -> Option<Fault> {
    if let Some(work) = settings.work.filter(|work| work.is_metadata() || work.runs_on_copy()) {
        let seen = format!("labrun can check `{work}` only where it does that work itself");
        return fault(&[Settings::work], seen, "give `work` to the built-in arms alone");
    }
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
    if !has_fixture && work.is_metadata() {
        let next_step = "add one: [fixtures] tree = { size = \"4KiB\", files = 10000 }";
        return fault(&[Settings::work], format!("`{work}` needs a tree"), next_step);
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
    let workload = settings.workload()?;
    let size = recipe.map(|recipe| recipe.size).or(settings.length);
    if workload.how.duration.is_some() && !work.is_metadata() && size.is_some_and(|size| workload.part_of(size.0) == 0)
    {
        return fault(&[BuiltIn::duration], "there are no bytes to go round", "give a larger `length` or `size`");
    }
    let recipe = recipe?;
    if let Some(misfit) = workload.misfit(recipe.files.is_some()) {
        return fault(&[BuiltIn::duration, Settings::work], misfit, "a fixture with `files` is a tree");
    }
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
