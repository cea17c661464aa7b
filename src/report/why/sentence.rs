//! The words for the largest measured difference between two cases.

use crate::analysis::why::{Both, Count, Difference, Explanation, Place, Spent};
use crate::report::figures::{self, size, typical_count as count};
use crate::report::language::Language;
use minijinja::{Value, context};

/// `names` holds `name`, the slower case, `other`, and what the figures are of.
pub fn say(language: &Language, found: &Explanation, names: &Value) -> Vec<String> {
    let count = found.count.map(|count| count_clause(language, count, names, found.spent.is_some()));
    let spent = found.spent.map(|spent| spent_clause(language, spent, names, count.is_none()));
    let has_first = count.is_some() || spent.is_some();
    let first = has_first.then(|| language.say("why.sentence", context! { count, spent, ..names.clone() }));
    let function = |found: &Difference<String>| {
        let values = context! {
            function => language.name(&found.of),
            share => figures::percent(found.shares.slower),
            time => figures::time(found.seconds.slower),
            other_time => (found.seconds.faster > 0.0).then(|| figures::time(found.seconds.faster)),
            follows => has_first,
            ..names.clone()
        };
        language.say("why.function", values)
    };
    first.into_iter().chain(found.function.as_ref().map(function)).collect()
}

fn with(names: &Value, values: Value) -> Value {
    minijinja::value::merge_maps([names.clone(), values])
}

fn count_clause(language: &Language, found: Count, names: &Value, more: bool) -> Value {
    let both = |both: Both, show: fn(f64) -> String| context! { own => show(both.slower), others => show(both.faster) };
    let (key, values) = match found {
        Count::PageFaults(faults) => ("page-faults", both(faults, count)),
        Count::Calls(calls) => ("calls", both(calls, count)),
        Count::Flushes(flushes) => ("flushes", both(flushes, count)),
        Count::Preemptions(switches) => ("preemptions", both(switches, count)),
        Count::Written(bytes) => ("written", both(bytes, size)),
        Count::Depth(depth) => ("depth", both(depth, figures::level)),
        Count::Cores(cores) => ("cores", both(cores, figures::level)),
        Count::Requests { count: requests, bytes } => (
            "requests",
            context! { size => size(bytes.slower), other_size => size(bytes.faster), ..both(requests, count) },
        ),
        Count::Fetched { bytes, per_byte, request_bytes } => (
            "fetched",
            context! { times => per_byte.map(figures::number), size => request_bytes.map(size), ..both(bytes, size) },
        ),
    };
    language.phrase(&format!("why.count.{key}"), context! { more, ..with(names, values) })
}

fn spent_clause(language: &Language, spent: Spent, names: &Value, alone: bool) -> Value {
    let place = match spent.place {
        Place::User => "user".into(),
        Place::Kernel => "kernel".into(),
        Place::Doing(activity) => activity.to_string(),
        Place::Storage => "storage".into(),
        Place::Runnable => "cpu".into(),
        Place::Waiting(wait) => wait.to_string(),
        Place::Blocked => "blocked".into(),
        Place::Asleep => "asleep".into(),
        Place::OffCpu => "off-cpu".into(),
    };
    let values = context! {
        place => language.phrase(&format!("why.place.{place}"), context! {}),
        share => figures::percent(spent.share),
        time => alone.then(|| figures::time(spent.seconds.slower)),
        // A share that rests on ticks or stacks cannot tell a little from nothing.
        other_time => (spent.seconds.faster >= spent.seconds.slower / 100.0).then(|| figures::time(spent.seconds.faster)),
    };
    language.phrase("why.spent", with(names, values))
}
