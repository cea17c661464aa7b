//! Identical arms, so that the true speedup is 1: how often a winner is named, and how far the estimate strays.

use crate::board::{Board, at_most, number, row, yes_or_no};
use anyhow::{Context, Result};
use labrun::random::Stream;
use labrun::units::significant;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const TRIALS: u32 = 100;
const ROUNDS: u32 = 30;
const COMMAND: &str = "sha256sum noise.bin";
/// Student's t for 58 degrees of freedom, two-sided at 5%.
const CRITICAL_T: f64 = 2.002;

struct Trial {
    log_ratio: f64,
    has_winner: bool,
    /// Its interval excludes 1, which would name a winner if there were no margin.
    is_significant: bool,
}

pub fn measure(board: &Board) -> Result<()> {
    board.shell("head -c 1000000 /dev/urandom > noise.bin")?;
    board.write("twins.toml", "[fixtures]\ndata = { size = '16MiB' }\n[arms]\na = {}\nb = {}")?;
    let twins = |seed| labrun(board, &format!("twins.toml --set seed={seed} --set budget=0.3s"));
    let built_in: Vec<Trial> = (0..TRIALS).map(twins).collect::<Result<_>>()?;
    at_most("False winners between identical built-in arms", winners(&built_in), 5.0, "%");
    beside_hyperfine(board, "on the idle machine", 1.0)?;
    under_a_changing_load(|| beside_hyperfine(board, "under a load that comes and goes", 0.5))
}

fn beside_hyperfine(board: &Board, state: &str, target: f64) -> Result<()> {
    let both = |seed| {
        let ours = labrun(board, &format!("time '{COMMAND}' '{COMMAND}' --rounds {ROUNDS} --set seed={seed}"))?;
        Ok((ours, hyperfine(board)?))
    };
    let (ours, theirs): (Vec<Trial>, Vec<Trial>) = (0..TRIALS).map(both).collect::<Result<_>>()?;
    let [bare, peer] = [&ours, &theirs].map(|trials| percent(trials, |trial| trial.is_significant));
    let measured = format!("{}%, or {bare}% with no margin; hyperfine with a t-test {peer}%", winners(&ours));
    row(
        &format!("False winners between identical commands, {state}"),
        "≤ 5%",
        &measured,
        yes_or_no(winners(&ours) <= 5.0),
    );
    let (ours, theirs) = (error(&ours), error(&theirs));
    let [ratio, a, b] = [ours / theirs, ours, theirs].map(significant);
    let what = format!("Error of the speedup over hyperfine's, {state}");
    row(&what, &format!("≤ {target}×"), &format!("{ratio}×: {a}% against {b}%"), yes_or_no(ours <= target * theirs));
    Ok(())
}

fn winners(trials: &[Trial]) -> f64 {
    percent(trials, |trial| trial.has_winner)
}

fn percent(trials: &[Trial], counts: fn(&&Trial) -> bool) -> f64 {
    100.0 * trials.iter().filter(counts).count() as f64 / trials.len() as f64
}

/// Root mean square, in percent.
fn error(trials: &[Trial]) -> f64 {
    100.0 * (trials.iter().map(|trial| trial.log_ratio.powi(2)).sum::<f64>() / trials.len() as f64).sqrt()
}

fn labrun(board: &Board, arguments: &str) -> Result<Trial> {
    let summary = board.json(&format!("labrun {arguments} --json --evidence noise; rm -r noise"))?;
    let speedup = &summary["scenarios"][0]["cases"][1]["speedup"];
    let has_winner = speedup["verdict"] == "faster" || speedup["verdict"] == "slower";
    let is_significant = number(&speedup["low"])? > 1.0 || number(&speedup["high"])? < 1.0;
    Ok(Trial { log_ratio: number(&speedup["estimate"])?.ln(), has_winner, is_significant })
}

fn hyperfine(board: &Board) -> Result<Trial> {
    let flags = format!("-N --warmup 1 --runs {ROUNDS} --style none --export-json out.json");
    let export = board.json(&format!("hyperfine {flags} '{COMMAND}' '{COMMAND}'; cat out.json"))?;
    let figure = |command: usize, name: &str| {
        number(&export["results"][command]["summary"]["time_wall_clock"][name]).context("it takes hyperfine 2")
    };
    let (first, second) = (figure(0, "mean")?, figure(1, "mean")?);
    let standard_error = figure(0, "stddev")?.hypot(figure(1, "stddev")?) / f64::from(ROUNDS).sqrt();
    let t = (first - second) / standard_error;
    let is_significant = t.abs() > CRITICAL_T;
    Ok(Trial { log_ratio: (first / second).ln(), has_winner: is_significant, is_significant })
}

/// Every core is busy, and then idle, for seeded spells of 0.1 to 0.6 s.
pub fn under_a_changing_load(measure: impl FnOnce() -> Result<()>) -> Result<()> {
    let (done, mut until) = (AtomicBool::new(false), Instant::now());
    let cores = std::thread::available_parallelism()?;
    let done = &done;
    std::thread::scope(|scope| {
        for _ in 0..cores.get() {
            scope.spawn(move || {
                for spell in (0..).take_while(|_| !done.load(Ordering::Relaxed)) {
                    until += Duration::from_millis(100 + Stream::new(1, "load").at(spell) % 500);
                    while spell % 2 == 0 && Instant::now() < until {}
                    std::thread::sleep(until.saturating_duration_since(Instant::now()));
                }
            });
        }
        let measured = measure();
        done.store(true, Ordering::Relaxed);
        measured
    })
}
