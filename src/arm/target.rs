//! Makes what a sample will write on, before the timer: reserved space, bytes to overwrite, or a copy of the fixture.
//!
//! All of it is on storage and out of the page cache by then, so that none of its cost falls to the sample.

use super::filler::Renderer;
use super::layout::Layout;
use super::{buffer, direct};
use crate::cache;
use crate::fault::{Context, Fault, Result};
use crate::model::{Buffer, Target, Work};
use nix::errno::Errno;
use nix::fcntl::{FallocateFlags, fallocate};
use std::fs::{self, File};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

const PIECE: u64 = 2 << 20;

pub fn make(layout: &Layout) -> Result<()> {
    let (workload, output) = (&layout.job.workload, &layout.job.output);
    let has_files = workload.work.runs_on_copy() || workload.how.target.is_some_and(|target| target != Target::New);
    if !has_files && workload.work != Work::Create {
        return Ok(());
    }
    if layout.root().is_some() {
        fs::create_dir_all(output)?;
        layout.folders().into_iter().try_for_each(|folder| fs::create_dir_all(output.join(folder)))?;
    }
    if has_files {
        make_files(layout).context("cannot make what the arm writes on")?;
    }
    match layout.root() {
        Some(_) => nix::unistd::syncfs(File::open(output)?)?,
        None => File::open(output)?.sync_all()?,
    }
    if has_files {
        // One file at a time starts no thread, which would be a guest in the sample. What cannot be evicted is in memory anyway.
        layout.outputs().chunks(1).try_for_each(|file| cache::evict(file).map(drop))?;
    }
    Ok(())
}

fn make_files(layout: &Layout) -> Result<()> {
    let target = layout.job.workload.how.target;
    let renderer = (target == Some(Target::Written)).then(|| Renderer::new(layout.filler()));
    for (index, file) in layout.files.iter().enumerate() {
        let (path, route) = (layout.output_of(index), layout.route(index)?);
        let (start, len) = (route.range.start, route.range.end - route.range.start);
        if target == Some(Target::Reserved) {
            reserve(&path, len)?;
        } else if let Some(renderer) = &renderer {
            write(&path, len, |piece, offset| {
                renderer.render(piece, offset, 0, |place| Some(route.number_before(place)));
                Ok(())
            })?;
        } else {
            // Not a copy by the kernel, which may clone: a write to shared blocks is no overwrite.
            let source = File::open(&file.path)?;
            write(&path, len, |piece, offset| Ok(source.read_exact_at(piece, start + offset)?))?;
        }
    }
    Ok(())
}

fn reserve(path: &Path, len: u64) -> Result<()> {
    let file = File::create_new(path)?;
    match fallocate(&file, FallocateFlags::empty(), 0, len as libc::off_t) {
        _ if len == 0 => Ok(()),
        Err(Errno::EOPNOTSUPP) => Err(Fault::Unsupported("this file system has no fallocate to reserve space".into())),
        reserved => Ok(reserved?),
    }
}

fn write(path: &Path, len: u64, fill: impl Fn(&mut [u8], u64) -> Result<()>) -> Result<()> {
    let file = File::create_new(path)?;
    // Whole pieces bypass the page cache where they can, which is several times faster.
    let direct = match len >= PIECE && direct::alignment(path).is_ok() {
        true => Some(File::options().write(true).custom_flags(libc::O_DIRECT).open(path)?),
        false => None,
    };
    let mut memory = buffer::allocate(len.min(PIECE) as usize, Buffer::Fresh)?;
    for offset in (0..len).step_by(PIECE as usize) {
        let piece = &mut memory[..PIECE.min(len - offset) as usize];
        fill(piece, offset)?;
        direct.as_ref().filter(|_| piece.len() as u64 == PIECE).unwrap_or(&file).write_all_at(piece, offset)?;
    }
    Ok(())
}
