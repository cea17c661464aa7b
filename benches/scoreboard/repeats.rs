//! The same lab again and again, with default settings: whether its intervals hold, and its verdicts come, in the
//! next run too.

use crate::board::{Board, at_least, at_most, number, row, yes_or_no};
use crate::noise::under_a_changing_load;
use anyhow::{Context, Result};
use labrun::stats::median;
use labrun::units::significant;
use serde_json::Value;
use std::time::Instant;

const RUNS: usize = 14;
const MAIN_LAB: &str = "labs/81-mmap-vs-read.toml";

/// One run of a lab.
struct Run {
    summary: Value,
    /// Of the whole command, from the fixtures to the report.
    seconds: f64,
}

#[derive(Clone, Copy)]
struct Estimate {
    value: f64,
    low: f64,
    high: f64,
}

/// Where a case has a figure with an interval.
struct Figure {
    name: &'static str,
    field: &'static str,
    value: &'static str,
}

const FIGURES: [Figure; 2] = [
    Figure { name: "speedups", field: "speedup", value: "estimate" },
    Figure { name: "times", field: "seconds", value: "p50" },
];

pub fn idle(board: &Board) -> Result<()> {
    let main = coverage(board, "idle")?;
    slowest("The main lab", &main, 20.0);
    Ok(())
}

pub fn loaded(board: &Board) -> Result<()> {
    under_a_changing_load(|| coverage(board, "under a changing load").map(drop))
}

pub fn quick_verdicts(board: &Board) -> Result<()> {
    let planted = repeat(board, "peers/planted.toml")?;
    let ratio = |run: &Run| run.summary["scenarios"][0]["cases"][1]["measures"]["time"]["ratio"].clone();
    let estimates: Vec<f64> = planted.iter().map(|run| number(&ratio(run)["estimate"])).collect::<Result<_>>()?;
    let found = significant(100.0 * (median(estimates).context("there are no runs")? - 1.0));
    let what = format!("A planted 10% difference between two warm arms is named (measured as {found}%)");
    most_runs(&what, planted.iter().filter(|run| ratio(run)["verdict"] == "higher").count(), [9, 10]);
    slowest("`labrun time 'sleep 0.3' 'sleep 0.4'`", &repeat(board, "time 'sleep 0.3' 'sleep 0.4'")?, 6.0);
    Ok(())
}

pub fn copy_claims(board: &Board) -> Result<()> {
    let runs = repeat(board, "labs/copy-file-range.toml")?;
    let decides = |run: &&Run| {
        let claims = items(&run.summary["claims"]);
        claims.len() == 2 && claims.iter().all(|claim| claim["verdict"] != "inconclusive")
    };
    most_runs("`copy-file-range.toml` decides both of its claims", runs.iter().filter(decides).count(), [9, 10]);
    let usual = significant(median(runs.iter().map(|run| run.seconds)).context("there are no runs")?);
    let in_time = runs.iter().filter(|run| run.seconds <= 45.0).count();
    most_runs(&format!("It ends within 45 s (it usually takes {usual} s)"), in_time, [9, 10]);
    Ok(())
}

fn repeat(board: &Board, arguments: &str) -> Result<Vec<Run>> {
    let run = |_| {
        let began = Instant::now();
        let summary = board.json(&format!("labrun {arguments} --json --evidence repeats"))?;
        let seconds = began.elapsed().as_secs_f64();
        board.shell("rm -r repeats")?;
        Ok(Run { summary, seconds })
    };
    (0..RUNS).map(run).collect()
}

/// Prints the rows of three labs, and returns the runs of the main one.
fn coverage(board: &Board, state: &str) -> Result<Vec<Run>> {
    let labs = [
        ("the main lab", repeat(board, MAIN_LAB)?),
        ("a lab that writes", repeat(board, "peers/repeated-writes.toml")?),
        ("a lab of commands", repeat(board, "peers/repeated-commands.toml")?),
    ];
    for figure in &FIGURES {
        let mut widths = Vec::new();
        for (index, (lab, runs)) in labs.iter().enumerate() {
            let cases = estimates(runs, figure)?;
            let holding = cases.iter().map(|case| (0..RUNS).filter(|run| holds(case, *run)).count()).sum::<usize>();
            let what =
                format!("Intervals of {} that contain the median of the other runs: {lab}, {state}", figure.name);
            at_least(&what, 100.0 * holding as f64 / (cases.len() * RUNS) as f64, 95.0, "%");
            if index == 0 {
                let flawless = (0..RUNS).filter(|run| cases.iter().all(|case| holds(case, *run))).count();
                most_runs(&format!("Reports of {lab} in which all of those do, {state}"), flawless, [3, 4]);
            }
            widths.extend(cases.iter().filter_map(|case| width_over_deviation(case)));
        }
        let what = format!("Median half-width of {}, over their deviation between runs, {state}", figure.name);
        at_most(&what, median(widths).context("there are no intervals")?, 4.0, "×");
    }
    let [(_, main), ..] = labs;
    Ok(main)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// For each case that has the figure, its estimate in each run. A missing interval is an error.
fn estimates(runs: &[Run], figure: &Figure) -> Result<Vec<Vec<Estimate>>> {
    let mut cases = Vec::new();
    for (scenario, outcome) in items(&runs[0].summary["scenarios"]).iter().enumerate() {
        for (case, _) in items(&outcome["cases"]).iter().enumerate().filter(|(_, case)| !case[figure.field].is_null()) {
            let estimate = |run: &Run| {
                let found = &run.summary["scenarios"][scenario]["cases"][case][figure.field];
                Ok(Estimate {
                    value: number(&found[figure.value])?,
                    low: number(&found["low"])?,
                    high: number(&found["high"])?,
                })
            };
            cases.push(runs.iter().map(estimate).collect::<Result<_>>()?);
        }
    }
    Ok(cases)
}

fn holds(case: &[Estimate], run: usize) -> bool {
    let others = (0..case.len()).filter(|other| *other != run).map(|other| case[other].value);
    median(others).is_some_and(|middle| (case[run].low..=case[run].high).contains(&middle))
}

/// Both are taken of logarithms.
fn width_over_deviation(case: &[Estimate]) -> Option<f64> {
    let logs = || case.iter().map(|estimate| estimate.value.ln());
    let mean = logs().sum::<f64>() / case.len() as f64;
    let deviation = (logs().map(|log| (log - mean).powi(2)).sum::<f64>() / (case.len() - 1) as f64).sqrt();
    Some(median(case.iter().map(|estimate| (estimate.high / estimate.low).ln() / 2.0))? / deviation)
}

fn most_runs(what: &str, count: usize, [least, of]: [usize; 2]) {
    row(what, &format!("≥ {least} in {of}"), &format!("{count} in {RUNS}"), yes_or_no(count * of >= least * RUNS));
}

fn slowest(what: &str, runs: &[Run], limit: f64) {
    let seconds = runs.iter().map(|run| run.seconds).fold(0.0, f64::max);
    at_most(&format!("{what}, the slowest of {RUNS} runs"), seconds, limit, " s");
}
