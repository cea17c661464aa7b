//! Functions: beside pyperf, with nothing in them, and beside the built-in arm that they copy.

use crate::board::{Board, at_most, number, row, yes_or_no};
use anyhow::{Context, Result};
use labrun::stats::median;
use labrun::units::significant;
use serde_json::Value;
use std::time::Instant;

/// In `benches/labs/functions.py`, from about 100 ns to about 100 ms.
const SIX: [&str; 6] = ["swap", "join", "append", "sort", "parse", "primes"];
/// The two tools take turns on one CPU, since CPUs differ and drift by more than the 10% that is asked of them.
const TURNS: usize = 15;
const SHIPPED: [&str; 4] = ["compression", "serialization", "buffered-reads", "sqlite-journal"];

pub fn measure(board: &Board) -> Result<()> {
    [shipped, empty, copies, beside_pyperf, verdict].iter().try_for_each(|part| part(board))
}

fn case<'a>(summary: &'a Value, id: &str) -> Result<&'a Value> {
    let mut cases = summary["scenarios"][0]["cases"].as_array().into_iter().flatten();
    cases.find(|case| case["id"] == id).with_context(|| format!("no case {id}"))
}

fn lab_of(functions: &[&str]) -> String {
    let arm = |name: &&str| format!("{name} = {{ python = 'functions.py:{name}' }}\n");
    format!("answers = 'differ'\n[arms]\n{}", functions.iter().map(arm).collect::<String>())
}

/// Runs `pyperf timeit` under the interpreter that labrun uses, and returns the median of its values.
fn pyperf(board: &Board, function: &str, flags: &str) -> Result<f64> {
    let timeit = format!("timeit -q {flags} -o out.json -s 'from functions import {function} as f' 'f()'");
    let export = board.json(&format!("cd peers; rm -f out.json; pyperf {timeit} > /dev/null; cat out.json"))?;
    let runs = export["benchmarks"][0]["runs"].as_array().into_iter().flatten();
    let values = runs.flat_map(|run| run["values"].as_array().into_iter().flatten());
    median(values.filter_map(Value::as_f64)).context("pyperf gave no values")
}

/// The flag that gives labrun the Python that pyperf is installed in.
const SAME_PYTHON: &str = "--set interpreter=\"$(sed -n '1s/^#! *//p' \"$(command -v pyperf)\")\"";

fn beside_pyperf(board: &Board) -> Result<()> {
    let mut times = Vec::new();
    for name in SIX {
        board.write("peers/one.toml", &lab_of(&[name]))?;
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..TURNS {
            let summary = board.json(&format!("labrun peers/one.toml --rounds 3 --set cpus=0 --json {SAME_PYTHON}"))?;
            ours.push(number(&case(&summary, name)?["seconds"]["p50"])?);
            theirs.push(pyperf(board, name, "--processes 1 --affinity 0")?);
        }
        let ratio = median(ours.iter().zip(&theirs).map(|(ours, theirs)| ours / theirs)).context("no times")?;
        let (ours, theirs) = median(ours).zip(median(theirs)).context("no times")?;
        let what = format!("`{name}`, {} µs by pyperf: labrun's difference", significant(theirs * 1e6));
        at_most(&what, (ratio - 1.0).abs() * 100.0, 10.0, "%");
        times.push((ours, theirs));
    }
    times.sort_by(|a, b| a.1.total_cmp(&b.1));
    let agree = times.is_sorted_by(|a, b| a.0 < b.0);
    row("The order of those six", "pyperf's", if agree { "the same" } else { "another" }, yes_or_no(agree));
    Ok(())
}

/// Both tools have their default settings.
fn verdict(board: &Board) -> Result<()> {
    let pair = ["join", "append"];
    board.write("peers/pair.toml", &lab_of(&pair))?;
    let started = Instant::now();
    let summary = board.json(&format!("labrun peers/pair.toml --json {SAME_PYTHON}"))?;
    let ours = started.elapsed().as_secs_f64();
    let [join, append] = pair.map(|name| pyperf(board, name, ""));
    let theirs = started.elapsed().as_secs_f64() - ours;
    let expected = if append? > join? { "slower" } else { "faster" };
    let found = case(&summary, "append")?["speedup"]["verdict"].as_str().unwrap_or_default();
    row(
        "The verdict on `append` against `join`",
        &format!("{expected}, as by pyperf"),
        found,
        yes_or_no(found == expected),
    );
    at_most(&format!("The time to that verdict, over pyperf's {} s", significant(theirs)), ours / theirs, 0.2, "×");
    Ok(())
}

fn empty(board: &Board) -> Result<()> {
    let summary = board.json("labrun peers/empty.toml --rounds 8 --json")?;
    for (language, limit) in [("Python", 100.0), ("C", 10.0), ("Rust", 10.0)] {
        let seconds = number(&case(&summary, &language.to_lowercase())?["seconds"]["p50"])?;
        at_most(&format!("An empty {language} function"), seconds * 1e9, limit, " ns");
    }
    Ok(())
}

fn copies(board: &Board) -> Result<()> {
    let summary = board.json("labrun peers/same-loop.toml --json")?;
    for claim in summary["claims"].as_array().into_iter().flatten() {
        let speedup = &claim["pairs"][0]["speedup"];
        let [estimate, low, high] = ["estimate", "low", "high"].map(|key| number(&speedup[key]).map(significant));
        let met = match claim["verdict"].as_str() {
            Some("holds") => "yes",
            Some("refuted") => "**no**",
            _ => "unclear",
        };
        let measured = format!("{}× [{}, {}]", estimate?, low?, high?);
        row(claim["text"].as_str().unwrap_or_default(), "the same within 5%", &measured, met);
    }
    Ok(())
}

fn shipped(board: &Board) -> Result<()> {
    for lab in SHIPPED {
        let lines: f64 = board.shell(&format!("wc -l < labs/{lab}.toml"))?.trim().parse()?;
        at_most(&format!("Lines of TOML in `{lab}`"), lines, 25.0, "");
    }
    let code = "labs/formats.py labs/journal.py labs/lines.py labs/lines.c labs/lines.rs";
    let found = board.shell(&format!(
        "cat {code} > code; grep -ciE 'print|puts|clock|import time|time[.(:]\\w|instant' code || true"
    ))?;
    at_most("Lines of their code with a timer or printing", found.trim().parse()?, 0.0, "");
    Ok(())
}
