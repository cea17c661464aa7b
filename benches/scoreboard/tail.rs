//! A gate on p99, against a planted tail and against equal builds.

use crate::board::{Board, number, row, yes_or_no};
use anyhow::Result;
use labrun::stats::median;
use labrun::units::significant;
use serde_json::Value;

const TRIALS: usize = 10;
const NEEDED: usize = 9;

pub fn measure(board: &Board) -> Result<()> {
    // A gate also fails on an inconclusive claim, but only a refuted one has seen the tail.
    gate(board, 5, "refuted", "A p99 gate fails when 2% of calls are 5 times slower")?;
    gate(board, 1, "holds", "The same gate passes equal builds")
}

fn gate(board: &Board, slower: u32, verdict: &str, what: &str) -> Result<()> {
    board.shell(&format!("cc -O2 -Wall -Werror -shared -fPIC -DSLOWER={slower} peers/tail.c -o tail.so"))?;
    let run = |seed| board.json(&format!("LD_PRELOAD=$PWD/tail.so labrun peers/tail.toml --set seed={seed} --json"));
    let runs: Vec<Value> = (0..TRIALS).map(run).collect::<Result<_>>()?;
    let right = runs.iter().filter(|run| run["claims"][0]["verdict"] == verdict).count();
    let ratio = |measure: &str| -> Result<String> {
        let of_run = |run: &Value| number(&run["scenarios"][0]["cases"][1]["measures"][measure]["ratio"]["estimate"]);
        let ratios: Vec<f64> = runs.iter().map(of_run).collect::<Result<_>>()?;
        Ok(significant(median(ratios).unwrap_or(f64::NAN)))
    };
    let measured = format!("{right} of {TRIALS}, with p99 at {}× and p50 at {}×", ratio("p99")?, ratio("p50")?);
    row(what, &format!("≥ {NEEDED} of {TRIALS}"), &measured, yes_or_no(right >= NEEDED));
    Ok(())
}
