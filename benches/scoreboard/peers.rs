//! The targets that a lab can state. Each claim of a lab in `benches/labs` is a row.

use crate::board::{Board, number, row};
use anyhow::{Context, Result};
use labrun::units::significant;
use serde_json::Value;

pub const LABS: [&str; 7] = ["byte-sum", "warm-reads", "copies", "works", "threads", "fixtures", "cache"];

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn measure(board: &Board, lab: &str) -> Result<()> {
    let summary = board.json(&format!("labrun peers/{lab}.toml --json"))?;
    items(&summary["claims"]).try_for_each(|claim| claim_row(&summary, claim, figures))
}

/// `figures` describes labrun's case and the peer's.
pub fn claim_row(summary: &Value, claim: &Value, figures: fn(&Value, &Value) -> Result<String>) -> Result<()> {
    let speedup = |pair: &Value| pair["speedup"]["estimate"].as_f64().unwrap_or(0.0);
    // Where a peer has several tunings, its best counts.
    let pair = items(&claim["pairs"]).min_by(|a, b| speedup(a).total_cmp(&speedup(b))).context("no pair")?;
    let case = |side: &str| {
        let scenarios = items(&summary["scenarios"]).filter(|scenario| scenario["id"] == pair["scenario"]);
        let found = scenarios.flat_map(|scenario| items(&scenario["cases"])).find(|case| case["id"] == pair[side]);
        found.context("no such case")
    };
    let figures = figures(case("first")?, case("second")?)?;
    let [estimate, low, high] = ["estimate", "low", "high"].map(|key| number(&pair["speedup"][key]).map(significant));
    let met = match claim["verdict"].as_str() {
        Some("holds") => "yes",
        Some("refuted") => "**no**",
        _ => "unclear",
    };
    let target = format!("≥ {}×", number(&claim["test"]["by"])?);
    let measured = format!("{}× [{}, {}]: {figures}", estimate?, low?, high?);
    row(claim["text"].as_str().unwrap_or_default(), &target, &measured, met);
    Ok(())
}

pub fn value_of(case: &Value, measure: &str) -> Result<f64> {
    number(&case["measures"][measure]["value"]).with_context(|| format!("{}: {}", case["id"], case["reason"]))
}

/// The two times, or the two rates where the peer ran for a time.
pub fn figures(own: &Value, peer: &Value) -> Result<String> {
    let both = |measure, scale: f64, unit| {
        let [own, peer] = [value_of(own, measure)?, value_of(peer, measure)?].map(|value| significant(value * scale));
        Ok(format!("{own} against {peer} {unit}"))
    };
    let is_timed = !peer["metrics"]["bytes"].is_null();
    if is_timed { both("throughput", 1.0 / 1048576.0, "MiB/s") } else { both("time", 1000.0, "ms") }
}
