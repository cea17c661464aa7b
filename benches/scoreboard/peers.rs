//! The targets that a lab can state. Each claim of a lab in `benches/labs` is a row.

use crate::board::{Board, number, row};
use anyhow::{Context, Result};
use labrun::units::significant;
use serde_json::Value;

pub const LABS: [&str; 9] =
    ["byte-sum", "warm-reads", "storage-reads", "writes", "copies", "works", "threads", "fixtures", "cache"];

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn measure(board: &Board, lab: &str) -> Result<()> {
    let summary = board.json(&format!("labrun peers/{lab}.toml --json"))?;
    for claim in items(&summary["claims"]) {
        let speedup = |pair: &Value| pair["speedup"]["estimate"].as_f64().unwrap_or(0.0);
        // Where a peer has several tunings, its best counts.
        let pair = items(&claim["pairs"]).min_by(|a, b| speedup(a).total_cmp(&speedup(b))).context("no pair")?;
        let milliseconds = |side: &str| {
            let scenarios = items(&summary["scenarios"]).filter(|scenario| scenario["id"] == pair["scenario"]);
            let case = scenarios.flat_map(|scenario| items(&scenario["cases"])).find(|case| case["id"] == pair[side]);
            let case = case.context("no such case")?;
            let seconds = number(&case["seconds"]["p50"]).with_context(|| case["reason"].to_string())?;
            anyhow::Ok(significant(seconds * 1000.0))
        };
        let times = format!("{} against {} ms", milliseconds("first")?, milliseconds("second")?);
        let [estimate, low, high] =
            ["estimate", "low", "high"].map(|key| number(&pair["speedup"][key]).map(significant));
        let met = match claim["verdict"].as_str() {
            Some("holds") => "yes",
            Some("refuted") => "**no**",
            _ => "unclear",
        };
        let target = format!("≥ {}×", number(&claim["test"]["by"])?);
        let measured = format!("{}× [{}, {}]: {times}", estimate?, low?, high?);
        row(claim["text"].as_str().unwrap_or_default(), &target, &measured, met);
    }
    Ok(())
}
