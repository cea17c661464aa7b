//! Loads a share of a fixture: pieces that a seed scatters over all of it.

use super::span::{Backings, Span, pieces};
use crate::random::Stream;
use crate::sys::pagecache::page_size;
use crate::units::KIB;
use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

/// Smaller pieces scatter better, and larger ones load sooner.
const LARGEST_PIECE: u64 = 64 * KIB;
const FEWEST_PIECES: u64 = 4096;
/// How many pieces are asked for before the first of them is waited for.
const AT_ONCE: usize = 64;

/// The pages in one piece of a fixture that has `total`.
pub fn piece_pages(total: u64) -> u64 {
    (total / FEWEST_PIECES).next_power_of_two().min(LARGEST_PIECE / page_size()).max(1)
}

/// The files, each with its size, must have been evicted.
pub fn load_share(files: &[(PathBuf, u64)], share: f64, stream: Stream) -> io::Result<()> {
    let mut unseen: u64 = files.iter().map(|(_, size)| size.div_ceil(page_size())).sum();
    let mut wanted = (unseen as f64 * share).round() as u64;
    let step = piece_pages(unseen);
    let (mut draw, mut backings) = (stream.words(), Backings::default());
    for (path, size) in files {
        let mut chosen = Vec::new();
        for piece in pieces(0..size.div_ceil(page_size()), step) {
            // With the chance that is still needed, the total comes out right.
            if draw() % unseen < wanted {
                wanted = wanted.saturating_sub(piece.end - piece.start);
                chosen.push(piece.start * page_size()..(piece.end * page_size()).min(*size));
            }
            unseen -= piece.end - piece.start;
        }
        if !chosen.is_empty() {
            read_only_these(&Span::open(path, &mut backings)?, &chosen)?;
        }
    }
    Ok(())
}

fn read_only_these(span: &Span, chosen: &[Range<u64>]) -> io::Result<()> {
    // Read-ahead would fill the gaps.
    posix_fadvise(&span.file, 0, 0, PosixFadviseAdvice::POSIX_FADV_RANDOM)?;
    let mut buffer = vec![0; chosen.iter().map(|bytes| bytes.end - bytes.start).max().unwrap_or(0) as usize];
    for batch in chosen.chunks(AT_ONCE) {
        for bytes in batch {
            let (start, length) = (bytes.start as i64, (bytes.end - bytes.start) as i64);
            posix_fadvise(&span.file, start, length, PosixFadviseAdvice::POSIX_FADV_WILLNEED)?;
        }
        for bytes in batch {
            span.file.read_exact_at(&mut buffer[..(bytes.end - bytes.start) as usize], bytes.start)?;
        }
    }
    Ok(())
}
