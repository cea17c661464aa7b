//! Storage workloads beside fio. Each claim is run alone, so that its two sides take turns with nothing in between.

use crate::board::{Board, at_most, number};
use crate::peers::{self, items, value_of};
use anyhow::{Context, Result};
use labrun::stats::median;
use labrun::units::significant;
use serde_json::Value;
use std::collections::BTreeSet;

pub const LABS: [&str; 6] = ["storage-reads", "writes", "logs", "warm-loads", "creates", "metadata"];
const PERCENTILE_RUNS: usize = 41;

pub fn measure(board: &Board, lab: &str) -> Result<()> {
    let plan = board.json(&format!("labrun check peers/{lab}.toml --json"))?;
    let cases = &plan["experiment"]["scenarios"][0]["cases"];
    for (index, claim) in items(&plan["claims"]).enumerate() {
        let sides = items(&claim["pairs"]).flat_map(|pair| [&pair["first"], &pair["second"]]);
        let arms: BTreeSet<&str> = sides.filter_map(|side| cases[side.as_u64()? as usize]["arm"].as_str()).collect();
        let only: String = arms.iter().map(|arm| format!(" --only {arm}")).collect();
        // `--only` keeps the baseline, so that must be one of the two.
        let baseline = arms.first().context("a claim without arms")?;
        let summary = board.json(&format!("labrun peers/{lab}.toml --json --set baseline={baseline}{only}"))?;
        peers::claim_row(&summary, &summary["claims"][index], figures_with_cpu)?;
    }
    Ok(())
}

fn figures_with_cpu(own: &Value, fio: &Value) -> Result<String> {
    let operations = value_of(own, "ops")? * value_of(own, "time")?;
    let cpu = [value_of(own, "cpu")? * 1e6 / operations, number(&fio["metrics"]["cpu_us"]["p50"])?].map(significant);
    Ok(format!("{}; CPU an operation {} against {} µs", peers::figures(own, fio)?, cpu[0], cpu[1]))
}

pub fn measure_pace(board: &Board) -> Result<()> {
    let summary = board.json("labrun peers/pace.toml --json --set baseline=random --only paced")?;
    let mut worst: f64 = 0.0;
    for case in items(&summary["scenarios"][0]["cases"]).filter(|case| case["arm"] == "paced") {
        worst = worst.max((value_of(case, "ops")? / 5000.0 - 1.0).abs());
    }
    at_most("Error of a paced rate, the worst of read, aio and io-uring", worst * 100.0, 1.0, "%");
    percentiles_beside_fio(board)
}

/// labrun pools the calls of all samples, and fio has a percentile for each. So each run takes one sample of both.
fn percentiles_beside_fio(board: &Board) -> Result<()> {
    let script = "labrun peers/pace.toml --json --rounds 1 --set baseline=random --only random --only fio";
    let runs: Vec<Value> = (0..PERCENTILE_RUNS).map(|_| board.json(script)).collect::<Result<_>>()?;
    for rank in ["p50", "p99"] {
        let ratio = |run: &Value| {
            let cases = &run["scenarios"][0]["cases"];
            Ok(value_of(&cases[0], rank)? * 1e6 / number(&cases[1]["metrics"][format!("{rank}_us")]["p50"])?)
        };
        let ratio = median(runs.iter().map(ratio).collect::<Result<Vec<f64>>>()?).context("there are no runs")?;
        let what = format!("Difference from fio's {rank} of random direct reads");
        at_most(&what, (ratio - 1.0).abs() * 100.0, 10.0, "%");
    }
    Ok(())
}
