//! What it costs an arm that the user's file is kept from it.

use crate::board::{Board, at_most, number};
use anyhow::{Context, Result, ensure};
use labrun::stats::median;

const PAIRS: usize = 9;
/// The default `margin`, in percent.
const MARGIN: f64 = 3.0;

/// Both labs read the same blocks. One is given them as its `path`, and so gets a read-only view, and the other as the
/// hard link that its generator makes, which gets none. Their runs take turns.
pub fn measure(board: &Board) -> Result<()> {
    let supports = board.json("labrun host --json")?;
    ensure!(supports["supports"]["read-only view"]["supported"] == true, "this host allows no read-only view");
    board.shell(
        "labrun fixtures peers/fixture.lab own --set fixtures.data.size=32MiB --set fixtures.data.content=text",
    )?;
    let arms = "[arms]\nwc = { command = 'wc -l {file}' }";
    board.write("viewed.toml", &format!("[fixtures]\ndata = {{ path = 'own/data.txt' }}\n{arms}"))?;
    board.write("plain.toml", &format!("[fixtures]\ndata = {{ command = 'ln own/data.txt {{out}}' }}\n{arms}"))?;
    let seconds = |lab: &str| {
        let summary = board.json(&format!("labrun {lab}.toml --rounds 40 --json"))?;
        number(&summary["scenarios"][0]["cases"][0]["seconds"]["p50"])
    };
    let mut ratios = Vec::new();
    for pair in 0..PAIRS {
        let (first, second) = if pair % 2 == 0 { ("viewed", "plain") } else { ("plain", "viewed") };
        let ratio = seconds(first)? / seconds(second)?;
        ratios.push(if first == "viewed" { ratio } else { 1.0 / ratio });
    }
    let ratio = median(ratios).context("no ratio")?;
    let side = if ratio > 1.0 { "above" } else { "below" };
    at_most(&format!("A protected warm `wc -l`, {side} an unprotected one"), (ratio - 1.0).abs() * 100.0, MARGIN, "%");
    board.shell("rm -r own").map(drop)
}
