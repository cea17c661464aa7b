//! Blocks that two files share: making them, and finding them.

use std::fs::File;
use std::os::fd::AsRawFd;

const EXTENTS_A_CALL: usize = 128;
const EXTENT_LAST: u32 = 0x1;
const EXTENT_SHARED: u32 = 0x2000;

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Extent {
    logical: u64,
    physical: u64,
    length: u64,
    reserved64: [u64; 2],
    flags: u32,
    reserved: [u32; 3],
}

#[repr(C)]
struct Fiemap {
    start: u64,
    length: u64,
    flags: u32,
    mapped: u32,
    capacity: u32,
    reserved: u32,
    extents: [Extent; EXTENTS_A_CALL],
}

// The request's number encodes the size of the header alone.
nix::ioctl_readwrite_bad!(fiemap, nix::request_code_readwrite!(b'f', 11, 32), Fiemap);
nix::ioctl_write_ptr!(ficlonerange, 0x94, 13, libc::file_clone_range);

pub fn clone_range(
    source: &File,
    src_offset: u64,
    output: &File,
    dest_offset: u64,
    src_length: u64,
) -> nix::Result<()> {
    let range = libc::file_clone_range { src_fd: source.as_raw_fd().into(), src_offset, src_length, dest_offset };
    // SAFETY: the kernel only reads `range`, which outlives the call.
    unsafe { ficlonerange(output.as_raw_fd(), &range) }.map(drop)
}

/// `None` where the file system has no FIEMAP.
pub fn shares_blocks(file: &File) -> Option<bool> {
    let mut start = 0;
    loop {
        let extents = [Extent::default(); EXTENTS_A_CALL];
        let mut map = Fiemap {
            start,
            length: u64::MAX - start,
            flags: 0,
            mapped: 0,
            capacity: EXTENTS_A_CALL as u32,
            reserved: 0,
            extents,
        };
        // SAFETY: `map` has the kernel's layout, and room for the `capacity` extents that it may write.
        if unsafe { fiemap(file.as_raw_fd(), &mut map) }.is_err() {
            return None;
        }
        let found = &map.extents[..map.mapped as usize];
        if found.iter().any(|extent| extent.flags & EXTENT_SHARED != 0) {
            return Some(true);
        }
        match found.last() {
            Some(last) if last.flags & EXTENT_LAST == 0 => start = last.logical + last.length,
            _ => return Some(false),
        }
    }
}
