//! Every sample that counts, one a row, for a spreadsheet or a data frame.

use super::view::Scene;
use crate::analysis::compare::distinct;
use crate::model::command::as_text;
use crate::model::{Case, Measure, Sample};
use crate::report::text;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const OF_CASE: [&str; 8] = ["run", "setup", "host", "kernel", "file_system", "scenario", "case", "arm"];
const OF_SAMPLE: [&str; 14] = [
    "round",
    "elapsed_ns",
    "bytes",
    "user_ns",
    "system_ns",
    "minor_faults",
    "major_faults",
    "storage_read_bytes",
    "storage_write_bytes",
    "peak_rss_bytes",
    "io_calls",
    "resident_before",
    "block",
    "dirtied_bytes",
];

/// Text is always quoted and numbers never are, so that a reader can tell an arm called `007` from seven.
/// A spreadsheet takes some first characters for a formula even in quotes, unless an apostrophe comes first.
fn field(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Number(number) => number.to_string(),
        other => {
            let text = text::line(&as_text(other));
            let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
            format!("\"{guard}{}\"", text.replace('"', "\"\""))
        }
    }
}

fn fields(values: impl IntoIterator<Item = Value>) -> String {
    Vec::from_iter(values.into_iter().map(|value| field(&value))).join(",")
}

fn figures(case: &Case, sample: &Sample, metrics: &BTreeSet<&String>, measures: &[&Measure]) -> Option<String> {
    let measured = sample.measured.as_ref()?;
    let figures: [Value; OF_SAMPLE.len()] = [
        json!(sample.round),
        json!(measured.elapsed_ns),
        json!(measured.bytes),
        json!(measured.user_ns),
        json!(measured.system_ns),
        json!(measured.minor_faults),
        json!(measured.major_faults),
        json!(measured.storage_read_bytes),
        json!(measured.written_bytes().ok().map(|bytes| bytes.round() as u64)),
        json!(measured.peak_rss_bytes),
        json!(measured.io_calls),
        json!(sample.cache.as_ref().and_then(|cache| cache.resident_before)),
        json!(sample.block),
        json!(measured.storage_write_bytes),
    ];
    let metrics = metrics.iter().map(|name| json!(measured.metrics.get(*name)));
    let measures = measures.iter().map(|measure| json!(measure.read(case, sample).ok().map(|reading| reading.value())));
    Some(fields(figures.into_iter().chain(metrics).chain(measures)))
}

/// A scenario and a case have the ids that `comparison.json` gives them, which are the same in every run.
pub fn csv(scene: &Scene) -> String {
    let comparison = &scene.comparison;
    let cases = || comparison.scenarios.iter().flat_map(|row| row.cases.iter().map(move |case| (row, case)));
    let measurements = cases().flat_map(|(_, case)| case.runs.iter().flatten());
    let params: BTreeSet<&String> = measurements.flat_map(|found| found.params.keys()).collect();
    let metrics: BTreeSet<&String> =
        scene.runs.iter().flat_map(|run| run.summary.cases()).flat_map(|case| case.metrics.keys()).collect();
    let results = scene.runs.iter().flat_map(|run| run.summary.cases());
    let mut measures = distinct(results.flat_map(|case| case.measures.measures()));
    // Runs may declare one metric in two ways, and a name can head only one column.
    let mut names = BTreeSet::new();
    measures.retain(|measure| names.insert(measure.name()));
    let head = (OF_CASE.map(String::from).into_iter())
        .chain(params.iter().map(|key| format!("param_{key}")))
        .chain(OF_SAMPLE.map(String::from))
        .chain(metrics.iter().map(|name| format!("metric_{name}")))
        .chain(measures.iter().map(|measure| format!("measure_{measure}")));
    let mut table = fields(head.map(Value::from)) + "\n";
    for (index, (run, facts)) in scene.runs.iter().zip(&comparison.runs).enumerate() {
        let (rounds, host) = (run.record.rounds(), &facts.host);
        for (row, case, found) in cases().filter_map(|(row, case)| Some((row, case, case.runs[index].as_ref()?))) {
            let setup = &comparison.setups[facts.setup].name;
            let file_system = &scene.views[index].storage(found.place.0).file_system;
            let names = [&run.id, setup, &host.label, &host.kernel, file_system, &row.id, &case.id, &case.arm];
            let values = params.iter().map(|key| json!(found.params.get(*key)));
            let start = fields(names.map(|name| json!(name)).into_iter().chain(values));
            let plan = &run.experiment().scenarios[found.place.0].cases[found.place.1];
            let samples = &rounds[found.place.0].timed[found.place.1];
            table.extend(
                samples
                    .iter()
                    .filter_map(|sample| Some(format!("{start},{}\n", figures(plan, sample, &metrics, &measures)?))),
            );
        }
    }
    table
}
