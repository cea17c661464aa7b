//! Warms a fixture by a named recipe.
//!
//! How a page was read in decides the size of its folio, and that changes the speed of a later scan severalfold.
//! No recipe changes a page that is already cached, so the caller evicts first.

use super::pace::Pace;
use super::span::{Span, each, pieces};
use crate::model::WarmBy;
use crate::sys::pagecache::{Window, huge_page_size, page_size};
use crate::units::{Bytes, KIB, MIB};
use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use procfs::process::Process;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

const CHUNK: u64 = 256 * KIB;
const MANY_FILES: usize = 100;
/// The most that is mapped at a time.
const WINDOW: u64 = 32 * MIB;
/// The share of the huge folios that a fixture has room for that it must get. The kernel falls back to small ones
/// whenever it finds no free huge page at once.
const HUGE_PERCENT: u64 = 95;

/// Loads the files so that the CPU has touched each page, since in a virtual machine the first touch is the slow one.
///
/// The error is of kind `Unsupported` when `HugePages` did not give huge folios.
pub fn load(files: &[PathBuf], recipe: WarmBy) -> io::Result<()> {
    let load_all = || each(files, |_, span| Ok((load_one(&span, recipe)?, room_for_huge(&span))));
    // Each small file is a wait for the disk, so many are read at once.
    let loaded = if files.len() > MANY_FILES { Pace::Storage.pool()?.install(load_all) } else { load_all() }?;
    let (huge, room) = loaded.iter().fold((0, 0), |sum, file| (sum.0 + file.0, sum.1 + file.1));
    if recipe == WarmBy::HugePages && huge * 100 < room * HUGE_PERCENT {
        let cause = match huge {
            0 => "this kernel or file system does not cache files in them, or transparent huge pages are off",
            _ => "memory is too fragmented, or part of the fixture was already cached",
        };
        let (huge, room) = (Bytes(huge), Bytes(room));
        return Err(io::Error::new(ErrorKind::Unsupported, format!("{huge} of {room} went into huge pages: {cause}")));
    }
    Ok(())
}

/// Returns the bytes that are known to have gone into huge folios.
fn load_one(span: &Span, recipe: WarmBy) -> io::Result<u64> {
    let mut huge = 0;
    match recipe {
        WarmBy::Read => {}
        // Without read-ahead, the kernel allocates a page at a time.
        WarmBy::SmallPages => posix_fadvise(&span.file, 0, 0, PosixFadviseAdvice::POSIX_FADV_RANDOM)?,
        WarmBy::HugePages => huge = fault_in_huge(span)?,
    }
    read_through(span)?;
    Ok(huge)
}

fn read_through(span: &Span) -> io::Result<()> {
    let mut buffer = vec![0; CHUNK.min(span.size) as usize];
    pieces(0..span.size, CHUNK)
        .try_for_each(|bytes| span.file.read_exact_at(&mut buffer[..(bytes.end - bytes.start) as usize], bytes.start))
}

/// The bytes of a file that whole huge folios can hold.
fn room_for_huge(span: &Span) -> u64 {
    span.size - span.size % huge_page_size()
}

/// Returns the bytes that went into huge folios.
fn fault_in_huge(span: &Span) -> io::Result<u64> {
    let mut huge = 0;
    for pages in pieces(0..room_for_huge(span) / page_size(), WINDOW.max(huge_page_size()) / page_size()) {
        let window = Window::aligned(&span.file, pages)?;
        match window.prefer_huge_pages().and_then(|()| window.populate()) {
            // The kernel does not know the advice.
            Err(error) if error.kind() == ErrorKind::InvalidInput => break,
            outcome => outcome?,
        }
        huge += mapped_huge(&window)?;
    }
    Ok(huge)
}

/// Only a huge folio can be mapped as a huge page, and only that can be seen without privilege.
fn mapped_huge(window: &Window) -> io::Result<u64> {
    let mappings = Process::myself().and_then(|process| process.smaps()).map_err(io::Error::other)?;
    let ours = mappings.iter().filter(|mapping| mapping.address.0 == window.address() as u64);
    Ok(ours.flat_map(|ours| ["FilePmdMapped", "ShmemPmdMapped"].map(|key| ours.extension.map.get(key))).flatten().sum())
}
