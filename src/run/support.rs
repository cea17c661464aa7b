//! What this host can do, found by trying it on a small file.

use super::{Scratch, limits};
use crate::{arm, cache, sys};
use anyhow::{Context, Result, bail};
use std::fs::File;
use std::path::Path;

const TRIAL_BYTES: usize = 1 << 20;

/// Each ability, and why it is missing if it is.
pub fn abilities(scratch: &Path) -> Result<Vec<(&'static str, Result<()>)>> {
    let scratch = Scratch::claim(scratch)?;
    let trial = scratch.path().join("trial");
    std::fs::write(&trial, vec![1; TRIAL_BYTES]).context("cannot write a trial file")?;
    let cold = || match cache::evict(std::slice::from_ref(&trial))?.cause {
        Some(cause) => bail!(cause),
        None => Ok(()),
    };
    let reflink = || Ok(sys::clone_range(&File::open(&trial)?, 0, &File::create(scratch.path().join("clone"))?, 0, 0)?);
    let io_uring = || Ok(sys::Ring::new(memmap2::MmapMut::map_anon(1)?, 1, 1).map(drop)?);
    let program = |name| which::which(name).map(drop).map_err(|_| anyhow::anyhow!("{name} is not installed"));
    Ok(vec![
        ("cold cache", cold()),
        ("direct", arm::direct_alignment(&trial).map(drop)),
        ("io-uring", io_uring()),
        ("reflink", reflink()),
        ("memory_limit", limits::prospects().map(drop)),
        ("syscalls", program("strace")),
        ("python", program("python3")),
    ])
}
