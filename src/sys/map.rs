//! File mappings.

use memmap2::{Mmap, MmapMut, MmapOptions};
use std::fs::File;
use std::io;

/// Maps a file for reading. Reading past the end of a file that has since shrunk raises SIGBUS,
/// so only a process that may die for it reads through the mapping.
pub fn map_file(file: &File, options: &MmapOptions) -> io::Result<Mmap> {
    // SAFETY: another process may change the bytes under the slice. They are only ever read as plain
    // integers, never as lengths or pointers, so the worst outcomes are a wrong answer and SIGBUS.
    unsafe { options.map(file) }
}

/// Maps an output file for writing.
pub fn map_file_mut(file: &File, options: &MmapOptions) -> io::Result<MmapMut> {
    // SAFETY: the file is one that labrun has just made. Its threads write to parts that do not overlap, and read none.
    unsafe { options.map_mut(file) }
}
