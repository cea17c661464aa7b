//! What labrun itself costs, in time and memory.

use crate::board::{Board, at_least, at_most, number};
use anyhow::{Context, Result};
use labrun::stats::median;

pub fn measure(board: &Board) -> Result<()> {
    [samples, commands, main_lab, fixtures, comparisons, cache_memory].iter().try_for_each(|part| part(board))
}

fn samples(board: &Board) -> Result<()> {
    board.write("tiny.toml", "[fixtures]\ndata = { size = '4KiB' }\n[arms]\nread = {}")?;
    let run = board.cost("labrun tiny.toml --rounds 2000", 3)?;
    at_most("A warm sample, with all that surrounds it", run.seconds / 2.0, 2.0, " ms");
    board.write("large.toml", "rounds = 1\n[fixtures]\ndata = { size = '8GiB' }\n[arms]\nread = {}")?;
    at_most("Peak memory of a run on an 8 GiB fixture", board.cost_once("labrun large.toml")?.mib, 50.0, " MiB");
    Ok(())
}

fn commands(board: &Board) -> Result<()> {
    let ratio = |_| {
        let ours = board.cost("/bin/true", 200)?.seconds;
        let export =
            board.json("hyperfine -N --runs 200 --style none --export-json out.json /bin/true; cat out.json")?;
        Ok(ours / number(&export["results"][0]["summary"]["time_wall_clock"]["median"])?)
    };
    let ratio = median((0..15).map(ratio).collect::<Result<Vec<f64>>>()?).context("no ratio")?;
    let side = if ratio > 1.0 { "above" } else { "below" };
    at_most(&format!("The time of `/bin/true`, {side} hyperfine's"), (ratio - 1.0).abs() * 100.0, 10.0, "%");
    let ours = board.cost("labrun time /bin/true --rounds 2000", 3)?;
    let theirs = board.cost("hyperfine -N --runs 2000 --style none /bin/true", 3)?;
    at_most("Wall time of a command's sample, beyond hyperfine's", (ours.seconds - theirs.seconds) / 2.0, 2.0, " ms");
    let summary =
        board.json("labrun time 'dd if=/dev/zero of=/dev/null bs=300M count=1' /bin/true --rounds 6 --json")?;
    let peak = number(&summary["scenarios"][0]["cases"][1]["peak_rss_bytes"])?;
    at_most("Peak memory of a small arm beside one of 300 MiB", peak / 1048576.0, 10.0, " MiB");
    Ok(())
}

fn main_lab(board: &Board) -> Result<()> {
    board.shell("labrun labs/81-mmap-vs-read.toml")?;
    let run = board.shell("ls -d evidence/81-mmap-vs-read/2* | tail -n 1")?;
    at_most("`report` of the main lab", board.cost(&format!("labrun report {run}"), 5)?.seconds, 0.2, " s");
    for format in ["hugo", "html", "devto"] {
        let base = if format == "devto" { "--base-url https://example.com/post" } else { "" };
        let publish = board.cost(&format!("labrun publish {} --format {format} --to {{out}} {base}", run.trim()), 5)?;
        at_most(&format!("`publish --format {format}` of it"), publish.seconds, 1.0, " s");
    }
    Ok(())
}

fn fixtures(board: &Board) -> Result<()> {
    for content in ["text", "csv", "f64"] {
        let command = format!("labrun fixtures peers/fixture.lab {{out}} --set fixtures.data.content={content}");
        let speed = 1.073741824 / board.cost(&command, 5)?.seconds;
        at_least(&format!("Generating 1 GiB of `{content}`"), speed, 1.0, " GB/s");
    }
    Ok(())
}

fn comparisons(board: &Board) -> Result<()> {
    let lab = "labs/81-mmap-vs-read.toml --set fixtures.data.size=4MiB --set budget=0.3s";
    board.shell(&format!("for run in $(seq 50); do labrun {lab} --evidence fifty; done"))?;
    at_most("Comparing 50 runs", board.cost("labrun compare fifty/81-mmap-vs-read --to {out}", 3)?.seconds, 2.0, " s");
    let runs = board.shell("ls -d fifty/81-mmap-vs-read/2*")?;
    let mut changed = 0.0;
    for pair in runs.lines().collect::<Vec<_>>().chunks(2).take(20) {
        let comparison = board.json(&format!("labrun compare {} --json", pair.join(" ")))?;
        changed += f64::from(comparison["changed"].as_bool().context("the comparison has no `changed`")?);
    }
    at_most("Pairs of back-to-back runs with a changed conclusion, of 20", changed, 1.0, "");
    Ok(())
}

/// A list of the pages of 1 TiB would take 256 MiB, and one of 500,000 paths about 30.
fn cache_memory(board: &Board) -> Result<()> {
    let growth = |what: &str, flags: &str, make: &dyn Fn(u64) -> String, sizes: [u64; 2]| {
        let [small, large] = sizes.map(|size| {
            board.shell(&format!("rm -rf seen; {}", make(size)))?;
            board.cost(&format!("labrun cache {flags} seen"), 3)
        });
        at_most(&format!("Growth in the memory of `cache`, from {what}"), large?.mib - small?.mib, 4.0, " MiB");
        board.shell("rm -r seen").map(drop)
    };
    growth("a 1 GiB to a 1 TiB sparse file", "-v", &|gib| format!("truncate -s {gib}G seen"), [1, 1024])?;
    let tree = |files| {
        format!("labrun fixtures peers/fixture.lab seen --set fixtures.data.size=0 --set fixtures.data.files={files}")
    };
    growth("5,000 to 500,000 files", "", &tree, [5000, 500_000])
}
