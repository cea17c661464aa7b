//! Read-only mounts, by the calls of Linux 5.12. Unlike `mount`, they reach the mounts inside a tree and need not
//! follow a link.

use nix::NixPath;
use nix::errno::Errno;
use std::ffi::CStr;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::path::Path;

const OPEN_TREE_CLONE: libc::c_int = 1;
const MOVE_MOUNT_F_EMPTY_PATH: libc::c_int = 4;
const MOUNT_ATTR_RDONLY: u64 = 1;
const MS_SLAVE: u64 = 1 << 19;

#[repr(C)]
#[derive(Default)]
struct MountAttr {
    set: u64,
    clear: u64,
    propagation: u64,
    user_namespace: u64,
}

fn set_on_tree(dir: RawFd, path: &CStr, attributes: &MountAttr) -> nix::Result<()> {
    let flags = libc::AT_RECURSIVE | libc::AT_EMPTY_PATH;
    let attributes = std::ptr::from_ref(attributes);
    // SAFETY: `path` ends in a NUL, and the kernel only reads `attributes`, which has its layout and this size.
    let result = unsafe {
        libc::syscall(libc::SYS_mount_setattr, dir, path.as_ptr(), flags, attributes, size_of::<MountAttr>())
    };
    Errno::result(result).map(drop)
}

/// What is mounted in this namespace from now on does not show in any other.
pub fn keep_mounts_private() -> nix::Result<()> {
    set_on_tree(libc::AT_FDCWD, c"/", &MountAttr { propagation: MS_SLAVE, ..MountAttr::default() })
}

/// Shows a file, a folder or a link read-only at `place` too, where it can be neither replaced nor removed.
pub fn mount_read_only(path: &Path, place: &Path) -> nix::Result<()> {
    let flags = OPEN_TREE_CLONE | libc::O_CLOEXEC | libc::AT_RECURSIVE | libc::AT_SYMLINK_NOFOLLOW;
    // SAFETY: `path` ends in a NUL.
    let tree =
        path.with_nix_path(|path| unsafe { libc::syscall(libc::SYS_open_tree, libc::AT_FDCWD, path.as_ptr(), flags) })?;
    let tree = Errno::result(tree)? as RawFd;
    // SAFETY: the call gave a new descriptor, which nothing else owns.
    let tree = unsafe { OwnedFd::from_raw_fd(tree) };
    set_on_tree(tree.as_raw_fd(), c"", &MountAttr { set: MOUNT_ATTR_RDONLY, ..MountAttr::default() })?;
    let (from, flags) = (tree.as_raw_fd(), MOVE_MOUNT_F_EMPTY_PATH);
    // SAFETY: both paths end in a NUL.
    let moved = place.with_nix_path(|place| unsafe {
        libc::syscall(libc::SYS_move_mount, from, c"".as_ptr(), libc::AT_FDCWD, place.as_ptr(), flags)
    })?;
    Errno::result(moved).map(drop)
}
