//! The folder that holds a sample's `{out}`, and nothing else.

use super::scratch;
use crate::fault::Fault;
use crate::host;
use crate::units::{Bytes, MIB};
use std::fs;
use std::io;
use std::path::Path;

fn folder(out: &Path) -> &Path {
    out.parent().unwrap_or(out)
}

pub fn prepare(out: &Path) -> io::Result<()> {
    fs::create_dir_all(folder(out))
}

/// Of the file, or of all the files in the tree. A link has none, since its bytes lie elsewhere.
pub fn size(out: &Path) -> Option<Bytes> {
    out.symlink_metadata().ok().filter(|found| !found.is_symlink())?;
    let entries = walkdir::WalkDir::new(out).follow_root_links(false).into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    Some(Bytes(files.filter_map(|file| file.metadata().ok()).map(|found| found.len()).sum()))
}

/// Whether a program that ended with `fault`, and may have had `expected` bytes to write, met a full disk.
pub fn ran_out_of_room(out: &Path, expected: Bytes, fault: &Fault) -> bool {
    let said = |words| matches!(fault, Fault::Failed { stderr: Some(stderr), .. } if stderr.contains(words));
    let Ok(Bytes(free)) = host::free_space(folder(out)) else { return false };
    // Some programs remove what they could not finish, and a quota does not show in the free space.
    free < MIB || said("No space left") && free < 2 * expected.0 + MIB || said("quota exceeded")
}

/// Removes whatever a sample wrote, and waits for the file system to have done with it.
pub fn clear(out: &Path) -> io::Result<()> {
    let folder = folder(out);
    if !folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        // If an arm has put a link here, what it leads to is not labrun's.
        return scratch::remove(folder);
    }
    let entries: Vec<_> = fs::read_dir(folder)?.collect::<Result<_, _>>()?;
    entries.iter().try_for_each(|entry| scratch::remove(&entry.path()))?;
    if entries.is_empty() { Ok(()) } else { Ok(nix::unistd::syncfs(fs::File::open(folder)?)?) }
}
