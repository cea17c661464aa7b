//! What this host can do, found by trying it on a small file.

use super::inputs::{self, Prepared};
use super::{Scratch, limits, state};
use crate::fixture::{self, Survey};
use crate::model::{CacheState, Content, Method, Recipe, Settings};
use crate::units::{Bytes, MIB};
use crate::{arm, sys};
use anyhow::{Context, Result};
use std::fs::File;
use std::path::Path;

const TRIAL: Recipe = Recipe { size: Bytes(MIB), content: Content::Random, value: None, files: None };

/// Each ability, and why it is missing if it is.
pub fn abilities(scratch: &Path) -> Result<Vec<(&'static str, Result<()>)>> {
    let scratch = Scratch::claim(scratch)?;
    let trial = scratch.path().join("trial");
    let hash = fixture::generate(&TRIAL, 0, "trial", &trial).context("cannot write a trial file")?;
    let mut fixture = Prepared::new(Survey::of(&trial)?, hash, scratch.path().join("list"))?;
    let mut holds = |cache, direct| -> Result<()> {
        if direct {
            arm::direct_alignment(&trial)?;
        }
        Ok(state::rehearse(&mut fixture, &Settings { cache: Some(cache), direct, ..Settings::default() })?)
    };
    let reflink = || Ok(sys::clone_range(&File::open(&trial)?, 0, &File::create(scratch.path().join("clone"))?, 0, 0)?);
    let queue = |method| Ok(arm::try_queue(method)?);
    let program = |name| which::which(name).map(drop).map_err(|_| anyhow::anyhow!("{name} is not installed"));
    Ok(vec![
        ("warm cache", holds(CacheState::Warm, false)),
        ("cold cache", holds(CacheState::Cold, false)),
        ("direct", holds(CacheState::Steady, true)),
        ("read-only view", inputs::try_view(std::slice::from_ref(&trial), &scratch).map(drop).map_err(Into::into)),
        ("io-uring", queue(Method::IoUring)),
        ("aio", queue(Method::Aio)),
        ("reflink", reflink()),
        ("memory_limit", limits::prospects().map(drop)),
        ("syscalls", program("strace")),
        ("python", program("python3")),
        ("c", program("cc")),
        ("rust", program("rustc").and_then(|()| program("cc"))),
    ])
}
