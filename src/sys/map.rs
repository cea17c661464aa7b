//! File mappings.

use memmap2::{Mmap, MmapOptions};
use std::fs::File;
use std::io;

/// Maps a file for reading. Reading past the end of a file that has since shrunk raises SIGBUS,
/// so only a process that may die for it reads through the mapping.
pub fn map_file(file: &File, options: &MmapOptions) -> io::Result<Mmap> {
    // SAFETY: another process may change the bytes under the slice. They are only ever read as plain
    // integers, never as lengths or pointers, so the worst outcomes are a wrong answer and SIGBUS.
    unsafe { options.map(file) }
}
