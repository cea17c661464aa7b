//! The scoreboard: labrun beside its peers, for every speed that it promises. It prints Markdown.
//!
//! `cargo bench` runs all of it, and `cargo bench -- copies noise` the parts with those names.

mod board;
mod costs;
mod functions;
mod noise;
mod peers;
mod plain_loop;
mod protection;
mod repeats;
mod scale;
mod storage;
mod tail;
mod why;

use anyhow::{Result, ensure};
use board::Board;

type Part = fn(&Board) -> Result<()>;

const PARTS: [(&str, Part); 12] = [
    ("functions", functions::measure),
    ("pace", storage::measure_pace),
    ("repeats", repeats::idle),
    ("repeats-loaded", repeats::loaded),
    ("verdicts", repeats::quick_verdicts),
    ("copy-claims", repeats::copy_claims),
    ("tail", tail::measure),
    ("why", why::measure),
    ("noise", noise::measure),
    ("costs", costs::measure),
    ("protection", protection::measure),
    ("scale", scale::measure),
];

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().collect();
    if args[0] == plain_loop::NAME {
        return plain_loop::run(&args[1]);
    }
    let wanted: Vec<&str> = args[1..].iter().map(String::as_str).filter(|arg| !arg.starts_with('-')).collect();
    let names: Vec<&str> = peers::LABS.into_iter().chain(storage::LABS).chain(PARTS.map(|part| part.0)).collect();
    ensure!(wanted.iter().all(|name| names.contains(name)), "the parts are: {}", names.join(", "));
    let is_wanted = |name: &str| wanted.is_empty() || wanted.contains(&name);

    let board = Board::new()?;
    println!("| What | Target | Measured | Met |\n|---|---|---|---|");
    for lab in peers::LABS.into_iter().filter(|lab| is_wanted(lab)) {
        peers::measure(&board, lab)?;
    }
    for lab in storage::LABS.into_iter().filter(|lab| is_wanted(lab)) {
        storage::measure(&board, lab)?;
    }
    PARTS.iter().filter(|(name, _)| is_wanted(name)).try_for_each(|(_, measure)| measure(&board))
}
