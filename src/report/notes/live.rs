//! The live values that notes quote. Each prints as something true, also when nothing was measured.

use super::measure;
use crate::analysis::CaseSummary;
use crate::model::Measure;
use crate::report::fields::Fields;
use crate::report::view::View;
use crate::report::why::Rivals;
use crate::report::{answer, figures, text, wording};
use crate::stats::{Side, Verdict};
use crate::units::{Bytes, Nanos};
use minijinja::value::Serde;
use minijinja::{Value, context};

/// A case by its scenario and index, or else the name that was asked for, when this run left it out.
pub type Named<'a> = Result<(usize, usize), &'a str>;

fn name(view: &View, case: Named) -> Value {
    case.map_or_else(|name| view.markdown.name(name), |(scenario, case)| view.name(&view.markdown, scenario, case))
}

fn or_unmeasured(view: &View, figure: Option<String>) -> Value {
    figure.map_or_else(|| view.markdown.phrase("missing.figure", context! {}), Value::from)
}

pub fn case(view: &View, named: Named) -> Value {
    type Figure = fn(&CaseSummary) -> Option<String>;
    let figures: [(&str, Figure); 20] = [
        ("time", |case| Some(figures::time(case.seconds?.p50))),
        ("min_time", |case| Some(figures::time(case.seconds?.min))),
        ("max_time", |case| Some(figures::time(case.seconds?.max))),
        ("throughput", |case| case.bytes_per_second.map(figures::rate)),
        ("iops", |case| case.operations_per_second.map(figures::number)),
        ("speedup", |case| case.speedup.as_ref().map(figures::ratio)),
        ("bytes", |case| case.bytes.map(|bytes| bytes.to_string())),
        ("answer", |case| case.answer.clone()),
        ("samples", |case| case.seconds.map(|_| figures::count(case.samples as u64))),
        ("peak_memory", |case| wording::figure_of(&Measure::Memory, case)),
        ("anonymous_memory", |case| wording::figure_of(&Measure::AnonymousMemory, case)),
        ("io_calls", |case| case.io_calls.map(figures::count)),
        ("syscalls", |case| case.syscall_total().map(figures::count)),
        ("page_faults", |case| case.page_faults.map(figures::count)),
        ("storage_read", |case| case.storage_read_bytes.map(Bytes::rounded)),
        ("fetched_per_byte", |case| case.fetched_per_byte.map(figures::number)),
        ("resident", |case| case.resident_before.map(figures::percent)),
        ("warming", |case| case.warming_seconds.map(figures::time)),
        ("latency_p50", |case| case.latency?.p50_ns.map(Nanos::seconds).map(figures::time)),
        ("latency_p99", |case| case.latency?.p99_ns.map(Nanos::seconds).map(figures::time)),
    ];
    let case = named.ok().map(|(scenario, case)| view.case(scenario, case));
    let metrics = |rate: bool| {
        let (metrics, missing) = (case.map(|case| case.metrics.clone()), or_unmeasured(view, None));
        Value::from_function(move |name: &str| match metrics.as_ref().and_then(|metrics| metrics.get(name)) {
            Some(metric) => figures::number(if rate { metric.per_second } else { metric.p50 }).into(),
            None => missing.clone(),
        })
    };
    let mut fields = vec![
        ("name", name(view, named)),
        ("measured", case.is_some_and(|case| case.seconds.is_some()).into()),
        ("status", case.map_or("left-out".into(), |case| case.status.to_string()).into()),
        ("reason", case.and_then(|case| case.reason.clone()).unwrap_or_default().into()),
        (
            "unbeaten",
            named.is_ok_and(|(scenario, case)| view.summary.scenarios[scenario].unbeaten.contains(&case)).into(),
        ),
        ("cloned", case.is_some_and(|case| case.cloned).into()),
        ("fell_back", case.is_some_and(|case| case.fell_back).into()),
        ("measure", measure::of_case(view, case)),
        ("metric", metrics(false)),
        ("rate", metrics(true)),
        ("raw", Value::from(Serde(case))),
    ];
    fields.extend(figures.map(|(field, figure)| (field, or_unmeasured(view, case.and_then(figure)))));
    Fields::value(name(view, named), fields)
}

/// By the measure that ranks the scenario, unless one is `asked` for.
pub fn comparison(view: &View, asked: Option<&Measure>, first: Named, second: Named) -> Value {
    let pair = first.ok().zip(second.ok()).map(|(a, b)| (a.0, [a.1, b.1]));
    let scenario = pair.map_or(view.lead, |(scenario, _)| scenario);
    let measure = asked.unwrap_or(view.measure(scenario));
    let speed = if measure.is_speed() { measure } else { &view.summary.scenarios[scenario].speed };
    let speedup = pair.and_then(|(_, [case, other])| view.summary.advantage(scenario, speed, case, other));
    let relation = pair.and_then(|(_, [case, other])| view.summary.relation(scenario, measure, case, other));
    let (estimate, interval, verdict, raw) = match (speedup, relation) {
        (Some(it), _) if measure.is_speed() => {
            (Some(it.estimate), it.interval(), it.verdict.to_string(), Value::from(Serde(it)))
        }
        (_, Some(it)) => (Some(it.estimate), it.interval(), it.verdict.to_string(), Value::from(Serde(it))),
        _ => (None, None, "unmeasured".into(), Value::from(())),
    };
    let is_by_speed = |verdict| Value::from(speedup.is_some_and(|ratio| ratio.verdict == verdict));
    let is = |side| Value::from(relation.is_some_and(|relation| relation.verdict == side));
    let interval = interval.map(figures::outward);
    let interval = interval.map(|(low, high)| view.markdown.phrase("compare.interval", context! { low, high }));
    let is_bound = pair.is_some_and(|pair| wording::is_bound(view, measure, pair));
    let factor = |ratio: f64| if is_bound { figures::bound(ratio) } else { format!("{}×", figures::number(ratio)) };
    let factor = estimate.filter(|estimate| estimate.is_finite()).map(factor);
    let rivals = pair.and_then(|(scenario, cases)| Rivals::new(view, scenario, cases));
    let why = rivals.map_or_default(|rivals| rivals.sentences(view, &view.markdown));
    let fields = vec![
        ("measured", estimate.is_some().into()),
        ("verdict", verdict.into()),
        ("faster", is_by_speed(Verdict::Faster)),
        ("slower", is_by_speed(Verdict::Slower)),
        ("lower", is(Side::Lower)),
        ("higher", is(Side::Higher)),
        ("same", is(Side::Same)),
        ("inconclusive", is(Side::Inconclusive)),
        ("ratio", or_unmeasured(view, factor)),
        ("interval", interval.unwrap_or_else(|| or_unmeasured(view, None))),
        ("why", Value::from_safe_string(why.join(" "))),
        ("raw", raw),
    ];
    let names = [name(view, first), name(view, second)];
    Fields::value(answer::comparison(view, &view.markdown, measure, names, pair), fields)
}

pub fn result(view: &View, scenario: Option<usize>) -> Value {
    let language = &view.markdown;
    let outcome = scenario.map(|scenario| &view.summary.scenarios[scenario]);
    let best = scenario.into_iter().flat_map(|scenario| {
        view.summary.scenarios[scenario].unbeaten.iter().map(move |case| view.name(language, scenario, *case))
    });
    let fields = vec![
        ("scenario", or_unmeasured(view, scenario.map(|scenario| view.scenario_label(scenario, None)))),
        ("id", outcome.map_or("", |outcome| &outcome.id).into()),
        ("judged", scenario.is_some_and(|scenario| view.is_judged(scenario)).into()),
        ("has_winner", outcome.is_some_and(|outcome| outcome.best.len() == 1 && outcome.ranking.len() > 1).into()),
        (
            "best",
            if outcome.is_some_and(|outcome| !outcome.best.is_empty()) {
                language.list(best)
            } else {
                or_unmeasured(view, None)
            },
        ),
        ("rounds", outcome.map_or(0, |outcome| outcome.rounds).into()),
    ];
    let sentence = scenario.map(|scenario| answer::result(view, language, scenario, false));
    Fields::value(sentence.unwrap_or_else(|| language.word("answer.nothing")), fields)
}

pub fn host(view: &View) -> Value {
    let host = &view.header.host;
    let fields = vec![
        ("label", host.label.as_str().into()),
        ("cpu", host.cpu.as_str().into()),
        ("cores", host.cores.into()),
        ("ram", host.usable_ram().rounded().into()),
        ("kernel", host.kernel.as_str().into()),
        ("file_system", view.file_systems(view.lead).into()),
        ("readahead", or_unmeasured(view, view.storage(view.lead).readahead_bytes.map(|bytes| bytes.to_string()))),
        ("virtual", (host.virtual_machine.is_some() || host.wsl).into()),
    ];
    Fields::value(text::markdown(&host.label), fields)
}
