//! The byte-sum that anyone would write first, as a self-timed arm.

use anyhow::Result;
use std::time::Instant;

/// The scoreboard is this program when it is started under this name.
pub const NAME: &str = "plain-loop";

pub fn run(path: &str) -> Result<()> {
    let started = Instant::now();
    let map = labrun::sys::map_file(&std::fs::File::open(path)?, &memmap2::MmapOptions::new())?;
    let sum: u64 = map.iter().map(|byte| u64::from(*byte)).sum();
    drop(map);
    println!("labrun: seconds={} answer={sum}", started.elapsed().as_secs_f64());
    Ok(())
}
