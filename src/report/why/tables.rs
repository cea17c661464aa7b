//! The table of counters, and that of the functions whose time differs most.

use super::Rivals;
use crate::analysis::why::{self, Difference};
use crate::analysis::{CaseSummary, CounterSummary};
use crate::report::figures::{self, Unit, size};
use crate::report::table::Grid;
use crate::report::text;
use crate::report::view::View;
use minijinja::context;

const MOST_FUNCTIONS: usize = 8;
/// A difference below this share of the largest is not worth a row.
const LEAST_OF_THE_LARGEST: f64 = 0.03;

struct Column {
    key: &'static str,
    is_of_device: bool,
    read: fn(&CounterSummary) -> Option<f64>,
    show: fn(f64) -> String,
}

const COLUMNS: [Column; 7] = [
    Column { key: "requests", is_of_device: true, read: |counted| counted.requests, show: figures::typical_count },
    Column { key: "request-size", is_of_device: true, read: |counted| counted.request_bytes, show: size },
    Column { key: "depth", is_of_device: true, read: |counted| counted.depth, show: figures::level },
    Column { key: "flushes", is_of_device: true, read: |counted| counted.flushes, show: figures::typical_count },
    Column { key: "written", is_of_device: true, read: |counted| counted.written_bytes, show: size },
    Column {
        key: "switches",
        is_of_device: false,
        read: |counted| Some(counted.voluntary_switches? + counted.involuntary_switches?),
        show: figures::typical_count,
    },
    Column { key: "run-queue", is_of_device: false, read: |counted| counted.run_queue_seconds, show: figures::time },
];

/// A column is left out where no case has more than nothing in it, unless it has to say that the device was shared.
pub fn counters(view: &View, scenario: usize) -> Grid {
    let language = &view.markdown;
    let counted = |case: usize| Some((case, view.case(scenario, case).counters?));
    let rows: Vec<(usize, CounterSummary)> = view.timed(scenario).into_iter().filter_map(counted).collect();
    let name = |(case, counted): &(usize, CounterSummary)| {
        let name = view.name(language, scenario, *case);
        if counted.whole_process {
            language.say("why.counters.whole-process", context! { name })
        } else {
            name.to_string()
        }
    };
    let mut grid = Grid::default();
    grid.words(language.word("column.case"), rows.iter().map(name));
    let is_shared = rows.iter().any(|(_, counted)| counted.device_shared.is_some() && counted.requests.is_none());
    let has_news = |column: &&Column| {
        is_shared && column.key == "requests" || rows.iter().any(|(_, counted)| (column.read)(counted) > Some(0.0))
    };
    for column in COLUMNS.iter().filter(has_news) {
        let cell = |(_, counted): &(usize, CounterSummary)| {
            (column.read)(counted).map_or_else(|| language.word(why_empty(column, counted)), column.show)
        };
        grid.numbers(language.word(&format!("why.counters.{}", column.key)), rows.iter().map(cell));
    }
    grid
}

fn why_empty(column: &Column, counted: &CounterSummary) -> &'static str {
    match (counted.device_shared, counted.requests) {
        _ if !column.is_of_device => "lack.unmeasured",
        (None, _) => "why.counters.no-device",
        (Some(_), None) => "lack.shared-device",
        _ if column.key == "flushes" => "lack.unmeasured",
        (Some(_), Some(0.0)) => "why.counters.no-requests",
        (Some(_), Some(_)) => "why.counters.too-brief",
    }
}

/// The counters are worth a reader's time where a case used the device, or queued for a CPU.
pub fn counters_are_telling(case: &CaseSummary) -> bool {
    let uses_device = case.counters.and_then(|counted| counted.requests) > Some(0.0);
    uses_device || case.time_shares.and_then(|shares| shares.runnable) > Some(0.25)
}

/// With the sentence that leads to it. `None` where no function clearly differs.
pub fn functions(view: &View, scenario: usize) -> Option<String> {
    let (language, rivals) = (&view.markdown, Rivals::of_result(view, scenario)?);
    let mut rows = why::differences(&rivals.matched(view)?);
    let gap = |row: &Difference<String>| row.seconds.slower - row.seconds.faster;
    let largest = gap(rows.first()?).abs();
    rows.retain(|row| gap(row).abs() >= LEAST_OF_THE_LARGEST * largest);
    rows.truncate(MOST_FUNCTIONS);
    let unit = Unit::of_times([largest]);
    // Hundredths of the largest difference are as fine as some hundreds of stacks can tell.
    let decimals = (2.0 - (largest / unit.size).log10().floor()).clamp(0.0, 2.0) as usize;
    let number = |seconds: f64| format!("{:.decimals$}", seconds / unit.size);
    let title = |case: usize| {
        language.say("why.profiles.column", context! { name => view.name(language, scenario, case), unit => unit.name })
    };
    let signed = |row| format!("{}{}", if gap(row) > 0.0 { "+" } else { "−" }, number(gap(row).abs()));
    let mut grid = Grid::default();
    grid.words(language.word("why.profiles.function"), rows.iter().map(|row| text::code(&row.of)));
    grid.numbers(title(rivals.slower), rows.iter().map(|row| number(row.seconds.slower)));
    grid.numbers(title(rivals.faster), rows.iter().map(|row| number(row.seconds.faster)));
    grid.numbers(language.say("why.profiles.difference", context! { unit => unit.name }), rows.iter().map(signed));
    let about = language.say("why.profiles.differences", rivals.values(view, language));
    Some(format!("{about}\n\n{grid}").trim_end().to_owned())
}
