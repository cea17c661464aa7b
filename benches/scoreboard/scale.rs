//! Whole commands at a size and at ten times that size, and the largest report.

use crate::board::{Board, at_most, row, yes_or_no};
use anyhow::Result;
use labrun::units::significant;

/// Ten times the work may take a little over ten times as long, since caches hold less of it.
const GROWTH: f64 = 13.0;

pub fn measure(board: &Board) -> Result<()> {
    let lab =
        |top: &str, fixture: String, arms: &str| format!("{top}\n[fixtures]\ndata = {{ {fixture} }}\n[arms]\n{arms}");
    let two = "read = {}\nmmap = { method = 'mmap' }";
    grow(board, "A run on 0.8 and 8 GiB", |n| lab("rounds = 2", format!("size = '{}MiB'", 819 * n), two))?;
    grow(board, "A run on 10,000 and 100,000 files", |n| {
        lab("rounds = 2", format!("size = '4KiB', files = {}", 10_000 * n), two)
    })?;
    grow(board, "A run of 100 and 1,000 cases", |n| {
        lab(
            "rounds = 25",
            "size = '64KiB'".into(),
            &format!("read = {{ chunk = {:?} }}", Vec::from_iter(1000..1000 + 100 * n)),
        )
    })?;
    report(board, "1,000 cases")?;
    grow(board, "A run of 10,000 and 100,000 samples", |n| {
        lab(&format!("rounds = {}", 5000 * n), "size = 1".into(), two)
    })?;
    report(board, "100,000 samples")
}

fn grow(board: &Board, what: &str, lab: impl Fn(u32) -> String) -> Result<()> {
    let cost = |times| {
        board.write("scale.toml", &lab(times))?;
        board.shell("rm -rf scale")?;
        board.cost_once("labrun scale.toml --evidence scale")
    };
    let (small, large) = (cost(1)?, cost(10)?);
    let growth = large.seconds / small.seconds;
    let [ratio, a, b, c, d] = [growth, small.seconds, large.seconds, small.mib, large.mib].map(significant);
    let met = yes_or_no(growth <= GROWTH);
    row(what, &format!("≤ {GROWTH}×"), &format!("{ratio}×: {a} and {b} s, {c} and {d} MiB"), met);
    Ok(())
}

/// Of the run that `grow` took last.
fn report(board: &Board, size: &str) -> Result<()> {
    let run = board.shell("ls -d scale/scale/2*")?;
    at_most(&format!("`report` of {size}"), board.cost(&format!("labrun report {run}"), 3)?.seconds, 2.0, " s");
    let bytes: f64 = board.shell("cat scale/scale/2*/charts/* | wc -c")?.trim().parse()?;
    at_most("Its charts together", bytes / 1e6, 1.0, " MB");
    Ok(())
}
