//! Runs of commands as hyperfine exports them, for the scripts and services that read its files.
//!
//! Every figure is a plain statistic of the samples that count, stalls included, as those readers expect.

use crate::analysis::{CaseSummary, summarize};
use crate::model::Measure;
use crate::model::Measured;
use crate::model::command::{Values, as_text, fill};
use crate::record::Record;
use crate::report::figures::Unit;
use crate::report::language::Language;
use crate::report::table::{Grid, standing};
use crate::report::text;
use crate::report::view::View;
use crate::stats::{Side, median};
use serde::Serialize;
use serde_json::{Map, Value, json};
use statrs::statistics::Statistics as _;
use std::collections::{BTreeMap, BTreeSet};

/// The two generations of hyperfine's files. The second has the fields of the first too, where they do not clash.
#[derive(Clone, Copy, PartialEq)]
pub enum Schema {
    One,
    Two,
}

struct Metric {
    name: &'static str,
    unit: &'static str,
    of: fn(&Measured) -> Option<f64>,
}

const WALL: Metric = Metric { name: "time_wall_clock", unit: "second", of: |m| Some(m.elapsed_ns.seconds()) };
const USER: Metric = Metric { name: "time_user", unit: "second", of: |m| Some(m.user_ns.seconds()) };
const SYSTEM: Metric = Metric { name: "time_system", unit: "second", of: |m| Some(m.system_ns.seconds()) };
const CPU: Metric =
    Metric { name: "time_cpu", unit: "second", of: |m| Some(m.user_ns.seconds() + m.system_ns.seconds()) };
const MEMORY: Metric = Metric { name: "memory_peak_resident", unit: "byte", of: |m| Some(m.peak_rss_bytes?.0 as f64) };

#[derive(Serialize)]
struct Statistics {
    unit: &'static str,
    count: usize,
    mean: f64,
    stddev: Option<f64>,
    median: f64,
    min: f64,
    max: f64,
}

/// One case of one scenario.
struct Benchmark {
    command: String,
    name: String,
    parameters: Values,
    environment: Values,
    /// How it stands to the baseline, as the terminal says it.
    relative: String,
    samples: Vec<Measured>,
}

impl Benchmark {
    /// `None` unless every sample has it.
    fn values(&self, metric: &Metric) -> Option<Vec<f64>> {
        self.samples.iter().map(metric.of).collect()
    }

    fn statistics(&self, metric: &Metric) -> Option<Statistics> {
        let values = self.values(metric)?;
        Some(Statistics {
            unit: metric.unit,
            count: values.len(),
            median: median(values.iter().copied())?,
            mean: values.iter().mean(),
            stddev: (values.len() > 1).then(|| values.iter().std_dev()),
            min: values.iter().copied().reduce(f64::min)?,
            max: values.iter().copied().reduce(f64::max)?,
        })
    }

    /// The columns of the first schema, in its order.
    fn first_columns(&self) -> Option<Map<String, Value>> {
        let (wall, user, system) = (self.statistics(&WALL)?, self.statistics(&USER)?, self.statistics(&SYSTEM)?);
        let columns = json!({
            "command": self.name, "mean": wall.mean, "stddev": wall.stddev, "median": wall.median,
            "user": user.mean, "system": system.mean, "min": wall.min, "max": wall.max,
        });
        columns.as_object().cloned()
    }

    fn json(&self, schema: Schema) -> Option<Value> {
        let mut result = Value::Object(self.first_columns()?);
        result["times"] = json!(self.values(&WALL));
        result["exit_codes"] = self.samples.iter().map(|sample| sample.exit_code.unwrap_or(0)).collect();
        if !self.parameters.is_empty() {
            let spelled = |value| if schema == Schema::One { json!(value) } else { json!({ "value": value }) };
            result["parameters"] = self.parameters.iter().map(|(name, value)| (name.clone(), spelled(value))).collect();
        }
        if schema == Schema::One {
            return Some(result);
        }
        result["command"] = json!(self.command);
        if self.name != self.command {
            result["name"] = json!(self.name);
        }
        if !self.environment.is_empty() {
            result["environment"] = json!(self.environment);
        }
        let known: Vec<Metric> =
            [WALL, CPU, USER, SYSTEM, MEMORY].into_iter().filter(|m| self.values(m).is_some()).collect();
        let measurement = |sample: &Measured| -> Value {
            let values = known.iter().map(|m| (m.name, json!({ "value": (m.of)(sample), "unit": m.unit })));
            values.chain([("exit_code", json!(sample.exit_code.unwrap_or(0)))]).collect()
        };
        result["measurements"] = self.samples.iter().map(measurement).collect();
        result["summary"] = known.iter().map(|metric| (metric.name, json!(self.statistics(metric)))).collect();
        Some(result)
    }
}

/// Where only the warm-up looked at several processes together, the samples' own peaks fall short and are left out.
fn exported<'a>(samples: impl Iterator<Item = &'a Measured>, case: &CaseSummary) -> Vec<Measured> {
    let mut samples: Vec<Measured> = samples.cloned().collect();
    if samples.iter().all(|sample| sample.peak_rss_bytes < case.peak_rss_bytes) {
        samples.iter_mut().for_each(|sample| sample.peak_rss_bytes = None);
    }
    samples
}

fn relative(view: &View, scenario: usize, case: usize) -> String {
    let standing = standing::of(view, &view.plain, scenario, case, &Measure::Time);
    let words = match (standing.ratio, standing.side) {
        (Some(ratio), Some(Side::Lower | Side::Higher)) => ratio,
        (Some(ratio), Some(_)) => format!("{ratio} {}", standing.verdict),
        _ => standing.verdict,
    };
    if view.case(scenario, case).exited_with_errors { format!("{words} (exited with an error)") } else { words }
}

/// Only the cells that need quotes get them, since hyperfine's files are often read with `cut` and `awk`.
fn csv_line(cells: impl Iterator<Item = String>) -> String {
    let quoted = |cell: String| {
        if cell.contains([',', '"', '\n', '\r']) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell }
    };
    Vec::from_iter(cells.map(quoted)).join(",") + "\n"
}

pub struct Export {
    benchmarks: Vec<Benchmark>,
    metadata: Value,
}

impl Export {
    /// `written_in` has, by arm, the parameters whose values are part of its text.
    pub fn of(records: &[Record], written_in: &BTreeMap<String, Values>) -> Export {
        let mut benchmarks = Vec::new();
        for record in records {
            let host = (records.len() > 1).then(|| ("host".to_owned(), record.header.host.label.clone()));
            let view = View::new(record, &summarize(record), Language::built_in(&record.words().language));
            for (index, (scenario, rounds)) in view.scenarios().iter().zip(record.rounds()).enumerate() {
                for (place, case) in scenario.cases.iter().enumerate() {
                    let swept = scenario.params.iter().chain(&case.params).filter(|param| param.swept);
                    let mut parameters: Values =
                        swept.map(|p| (p.key.clone(), as_text(&p.value))).chain(host.clone()).collect();
                    let unseen = parameters.iter().filter(|(name, _)| !case.arm.contains(&format!("{{{name}}}")));
                    let name =
                        fill(&case.arm, &parameters) + &String::from_iter(unseen.map(|(k, v)| format!(" {k}={v}")));
                    let variables = case.settings.own_code().into_iter().flat_map(|own| &own.env);
                    let environment = variables.map(|(name, value)| (name.clone(), fill(value, &parameters))).collect();
                    let command = fill(&case.settings.subject(), &parameters);
                    parameters.extend(written_in.get(&case.arm).cloned().unwrap_or_default());
                    let samples = exported(rounds.measured(place), view.case(index, place));
                    let relative = relative(&view, index, place);
                    benchmarks.push(Benchmark { command, name, parameters, environment, relative, samples });
                }
            }
        }
        let metadata = records.first().map(|Record { header, .. }| {
            let platform = json!({ "os": "Linux", "architecture": header.host.architecture });
            json!({ "labrun_version": header.labrun, "start_time": header.started, "platform": platform })
        });
        Export { benchmarks, metadata: metadata.unwrap_or_default() }
    }

    /// A case without a timing is left out.
    pub fn json(&self, schema: Schema) -> String {
        let results: Vec<Value> = self.benchmarks.iter().filter_map(|benchmark| benchmark.json(schema)).collect();
        let export = match schema {
            Schema::One => json!({ "results": results }),
            Schema::Two => {
                json!({ "schema_version": 2, "metadata": self.metadata, "primary_metric": WALL.name, "results": results })
            }
        };
        format!("{export:#}\n")
    }

    /// A case without a timing is left out.
    pub fn csv(&self, schema: Schema) -> String {
        let names: BTreeSet<&String> =
            self.benchmarks.iter().flat_map(|benchmark| benchmark.parameters.keys()).collect();
        let mut table = String::new();
        let timed = self.benchmarks.iter().filter_map(|benchmark| Some((benchmark, benchmark.first_columns()?)));
        for (benchmark, mut row) in timed {
            for (metric, unit) in [(WALL, "s"), (MEMORY, "B")].into_iter().filter(|_| schema == Schema::Two) {
                let statistics = json!(benchmark.statistics(&metric));
                row.insert(format!("{}_unit", metric.name), json!(unit));
                for column in ["mean", "stddev", "median", "min", "max"] {
                    row.insert(format!("{}_{column}", metric.name), statistics[column].clone());
                }
            }
            row.extend(names.iter().map(|name| (format!("parameter_{name}"), json!(benchmark.parameters.get(*name)))));
            if table.is_empty() {
                table += &csv_line(row.keys().cloned());
            }
            table += &csv_line(row.values().map(|cell| if cell.is_null() { String::new() } else { as_text(cell) }));
        }
        table
    }

    /// The last column is labrun's own ratio, with its interval and its verdict.
    pub fn markdown(&self) -> String {
        let times: Vec<Option<Statistics>> =
            self.benchmarks.iter().map(|benchmark| benchmark.statistics(&WALL)).collect();
        let unit = Unit::of_times(times.iter().flatten().map(|time| time.mean));
        let mut grid = Grid::default();
        grid.words("Command".into(), self.benchmarks.iter().map(|benchmark| text::code(&benchmark.name)));
        let mut column = |title: &str, cell: &dyn Fn(&Statistics) -> String| {
            grid.numbers(
                format!("{title} [{}]", unit.name),
                times.iter().map(|time| time.as_ref().map_or("–".into(), cell)),
            );
        };
        column("Mean", &|time| {
            unit.number(time.mean) + &time.stddev.map_or_default(|spread| format!(" ± {}", unit.number(spread)))
        });
        column("Median", &|time| unit.number(time.median));
        column("Min", &|time| unit.number(time.min));
        column("Max", &|time| unit.number(time.max));
        grid.words("Relative speed".into(), self.benchmarks.iter().map(|benchmark| benchmark.relative.clone()));
        grid.to_string()
    }
}
