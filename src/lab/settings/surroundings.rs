//! What a case asks of its fixture and its surroundings, where that makes no sense.

use crate::lab::sense::{self, Fault, fault};
use crate::model::{CacheState, Fixture, OwnCode, Settings, Source};

pub fn find_fault(settings: &Settings, fixture: Option<&Fixture>) -> Option<Fault> {
    in_cache(settings).or_else(|| in_dir(settings, fixture)).or_else(|| in_background(settings, fixture))
}

fn in_cache(settings: &Settings) -> Option<Fault> {
    match settings.cache? {
        CacheState::Share(share) if f64::from(share) <= 0.0 || f64::from(share) >= 1.0 => fault(
            &[Settings::cache],
            "a share of the fixture lies between 0% and 100%",
            "for none of it write \"cold\", and for all of it \"warm\"",
        ),
        CacheState::Steady if settings.is_writable() => fault(
            &[OwnCode::writable, Settings::cache],
            "a writable arm gets a fresh copy for each sample, so no earlier pass could make it steady",
            "use a warm or a cold cache",
        ),
        _ => None,
    }
}

fn in_dir(settings: &Settings, fixture: Option<&Fixture>) -> Option<Fault> {
    settings.dir.as_ref()?;
    let seen = match fixture {
        None if settings.may_write() => return None,
        None => "`dir` places a generated fixture, and the lab has none".to_owned(),
        Some(Fixture { source: Source::Generated(_), .. }) => return None,
        Some(other) => format!("`dir` places a generated fixture, and labrun does not generate `{}`", other.name),
    };
    fault(&[Settings::dir], seen, "remove it: `output_dir` places what an arm writes, and --scratch all the rest")
}

fn in_background(settings: &Settings, fixture: Option<&Fixture>) -> Option<Fault> {
    let found = sense::find_fault(&settings.background.as_ref()?.arm, fixture)?;
    fault(&[Settings::background], format!("in the background job, {}", found.seen), found.next_step)
}
