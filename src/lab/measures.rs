//! `measure`, `show` and `[metrics]`: which measures a lab names, and whether its arms can give them.

use super::keys::{Keyed, UNITS, lab, metric};
use super::node::{Entry, Node, normal};
use super::problem::{At, Checked, suggest};
use super::value::Machine;
use crate::model::{Better, Case, Experiment, Measure, Metric, Quantity};
use crate::units;

/// What other tools call a measure.
const FOREIGN: [(&str, &str); 7] = [
    ("iops", "ops"),
    ("latency", "p99"),
    ("median", "p50"),
    ("bandwidth", "throughput"),
    ("rss", "memory"),
    ("size", "output"),
    ("fsync-p99", "sync-p99"),
];

/// The measures that one lab can name.
pub struct Measures {
    pub metrics: Vec<Metric>,
}

impl Measures {
    pub fn read(keyed: &Keyed, machine: Machine) -> Checked<Measures> {
        let table =
            keyed.entry(lab::METRICS).map(|entry| entry.node.table("`metrics`", "[metrics] rows = { rate = true }"));
        let entries = table.transpose()?.unwrap_or_default();
        Ok(Measures { metrics: entries.iter().map(|entry| read_metric(entry, machine)).collect::<Checked<_>>()? })
    }

    /// The one that ranks every case.
    pub fn ranking(&self, keyed: &Keyed, experiment: &Experiment) -> Checked<Option<Measure>> {
        let Some(Entry { node, .. }) = keyed.entry(lab::MEASURE) else { return Ok(None) };
        let measure = self.named(node)?;
        if measure.better().is_none() {
            return node.at.refuse(
                format!("`{measure}` cannot rank cases, because nothing says which way is better"),
                "give it better = \"lower\" or \"higher\" under [metrics]",
            );
        }
        ensure_given(&measure, experiment.cases(), node.at)?;
        Ok(Some(measure))
    }

    /// A column may have gaps, but some case must fill it.
    pub fn shown(&self, keyed: &Keyed, experiment: &Experiment) -> Checked<Vec<Measure>> {
        let mut shown = Vec::new();
        for node in keyed.entry(lab::SHOW).map_or(&[][..], |show| show.node.items()) {
            let measure = self.named(node)?;
            if experiment.cases().all(|case| measure.obstacle(case).is_some()) {
                ensure_given(&measure, experiment.cases(), node.at)?;
            }
            if !shown.contains(&measure) {
                shown.push(measure);
            }
        }
        Ok(shown)
    }

    pub fn named(&self, node: &Node) -> Checked<Measure> {
        let text = node.text("measure")?;
        if let Some(metric) = self.metrics.iter().find(|metric| metric.name == text.trim()) {
            return Ok(Measure::Own(metric.clone()));
        }
        let spelling = spelling(&text);
        Measure::named(&spelling).ok_or_else(|| {
            let own = self.metrics.iter().map(|metric| metric.name.clone());
            let next_step = match FOREIGN.iter().find(|(foreign, _)| *foreign == spelling) {
                Some((_, name)) => format!("did you mean `{name}`?"),
                None => suggest(&text, Measure::built_in().map(|measure| measure.to_string()).chain(own)),
            };
            node.at.problem(format!("there is no measure `{text}`, here or under [metrics]"), next_step)
        })
    }
}

/// `P99.9` is `p999`.
fn spelling(name: &str) -> String {
    normal(name, "-").replace('.', "")
}

pub fn ensure_given<'a>(measure: &Measure, cases: impl IntoIterator<Item = &'a Case>, at: At) -> Checked<()> {
    for case in cases {
        if let Some(obstacle) = measure.obstacle(case) {
            return at.refuse(format!("`{}` cannot give `{measure}`", case.id), obstacle);
        }
    }
    Ok(())
}

fn read_metric(entry: &Entry, machine: Machine) -> Checked<Metric> {
    let name = entry.name.trim();
    if Measure::named(&spelling(name)).is_some() {
        return entry.at.refuse(format!("`{name}` is a measure of labrun's own"), "give your metric another name");
    }
    let keyed = Keyed::new(entry.node.table("a metric", "rows = { rate = true }")?, &[metric::ALL])?;
    let mut metric = Metric::undeclared(name);
    let word: Option<String> = keyed.value(metric::UNIT, machine)?;
    if let Some((_, unit, scale)) = UNITS.iter().find(|(known, ..)| word.as_deref() == Some(known)) {
        (metric.unit, metric.scale) = (*unit, *scale);
    }
    metric.rate = keyed.value(metric::RATE, machine)?.unwrap_or(false);
    metric.better = keyed.value(metric::BETTER, machine)?.or(metric.rate.then_some(Better::Higher));
    if metric.rate && metric.unit == Quantity::Seconds {
        return entry.node.at.refuse(format!("`{name}` is a time, which has no rate"), "remove `rate` or `unit`");
    }
    if name == Metric::BYTES && (metric.unit, metric.scale) != (Quantity::Bytes, 1.0) {
        return entry.node.at.refuse("`bytes` gives the throughput, so it counts bytes", "remove `unit`");
    }
    Ok(metric)
}

/// A claim's limit, in seconds or bytes.
pub fn limit(entry: &Entry, measure: &Measure) -> Checked<f64> {
    let written = entry.node.text(&entry.name)?;
    let text = written.trim();
    let per_second = ["/s", "/sec", "per second", "a second"].iter().find_map(|suffix| text.strip_suffix(suffix));
    let number = |text: &str| text.trim().replace('_', "").parse().ok().filter(|number: &f64| number.is_finite());
    // Beside a metric that counts in MiB, a bare number could be meant as those or as bytes.
    let needs_unit = matches!(measure, Measure::Own(metric) if metric.scale != 1.0);
    let size = |text: &str| match number(text) {
        Some(_) if needs_unit => None,
        _ => units::parse_size(text).ok().map(|size| size.bytes.0 as f64),
    };
    let (value, what, example) = match measure.unit() {
        Quantity::Seconds => (units::parse_duration(text).ok().map(|time| time.seconds()), "a time", "\"10ms\""),
        Quantity::Bytes => (size(text), "a size", "\"64MiB\""),
        Quantity::BytesPerSecond => (per_second.and_then(size), "a size a second", "\"500MiB/s\""),
        Quantity::PerSecond => (number(per_second.unwrap_or(text)), "a number a second", "5000"),
        Quantity::Number => (number(text), "a plain number", "100"),
    };
    value.ok_or_else(|| {
        let seen = format!("`{}` cannot be `{written}`: `{measure}` is {what}", entry.name);
        entry.node.at.problem(seen, format!("write it as in {example}"))
    })
}
