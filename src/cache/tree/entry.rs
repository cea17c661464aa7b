//! One name that a crawl meets, and what it turns out to be.

use super::select::{Selection, Skip};
use crate::cache::span::type_of;
use nix::dir::Type;
use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, AtFlags, readlinkat};
use nix::sys::stat::{FileStat, fstatat};
use rustix::fs::{StatxAttributes, StatxFlags, statx};
use std::ffi::{CString, OsStr};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Why an entry was not taken.
#[derive(Debug)]
pub enum Notice {
    Skipped(Skip),
    /// A path that was asked for leads to nothing.
    Missing(io::Error),
    Failed(io::Error),
}

/// A device and an inode.
pub type Identity = (u64, u64);

pub struct Directory {
    pub fd: OwnedFd,
    pub path: PathBuf,
    /// From the path that was asked for down to this directory.
    pub lineage: Vec<Identity>,
}

/// A name in a directory, or a path that was asked for.
pub struct Entry<'a> {
    pub parent: Option<&'a Directory>,
    pub name: CString,
}

pub enum Kind {
    Directory,
    /// A regular file or a block device.
    File,
}

impl Entry<'_> {
    pub fn path(&self) -> PathBuf {
        let name = OsStr::from_bytes(self.name.to_bytes());
        self.parent.map_or_else(|| name.into(), |parent| parent.path.join(name))
    }

    /// What the name is relative to.
    pub fn at(&self) -> BorrowedFd<'_> {
        self.parent.map_or(AT_FDCWD, |parent| parent.fd.as_fd())
    }

    pub fn lineage(&self) -> &[Identity] {
        self.parent.map_or(&[], |parent| &parent.lineage)
    }

    /// Opens nothing, because opening a device can have effects. Mostly the listing has already told.
    pub fn kind(&self, listed: Option<Type>, selection: &Selection) -> Result<Kind, Notice> {
        let is_followed = selection.follow_links && listed == Some(Type::Symlink);
        let must_look = listed.is_none() || is_followed || selection.one_file_system;
        match if must_look { self.look(selection)? } else { listed } {
            Some(Type::Directory) => Ok(Kind::Directory),
            Some(Type::File | Type::BlockDevice) => Ok(Kind::File),
            Some(Type::Symlink) => Err(Notice::Skipped(Skip::Link)),
            _ => Err(Notice::Skipped(Skip::Special)),
        }
    }

    fn look(&self, selection: &Selection) -> Result<Option<Type>, Notice> {
        let mut flags = AtFlags::AT_NO_AUTOMOUNT;
        flags.set(AtFlags::AT_SYMLINK_NOFOLLOW, !selection.follow_links);
        let stat = fstatat(self.at(), self.name.as_c_str(), flags).map_err(|error| match error {
            Errno::ENOENT | Errno::ENOTDIR | Errno::ELOOP if self.parent.is_some() && self.is_link() => {
                Notice::Skipped(Skip::BrokenLink)
            }
            _ => self.explain(error),
        })?;
        if selection.one_file_system && self.is_on_another_file_system(&stat) {
            return Err(Notice::Skipped(Skip::OtherFileSystem));
        }
        Ok(type_of(&stat))
    }

    fn is_link(&self) -> bool {
        readlinkat(self.at(), self.name.as_c_str()).is_ok()
    }

    /// On overlayfs a plain file can have another device than its directory, without being mounted there.
    fn is_on_another_file_system(&self, stat: &FileStat) -> bool {
        let may_be_mounted = || {
            statx(self.at(), &self.name, rustix::fs::AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty())
                .map_or(true, |facts| {
                    (facts.stx_attributes | !facts.stx_attributes_mask).contains(StatxAttributes::MOUNT_ROOT)
                })
        };
        self.lineage().first().is_some_and(|(device, _)| *device != stat.st_dev)
            && (type_of(stat) == Some(Type::Directory) || may_be_mounted() || self.is_link())
    }

    pub fn explain(&self, error: Errno) -> Notice {
        match (self.parent, error) {
            (None, Errno::ENOENT | Errno::ENOTDIR | Errno::ELOOP) => Notice::Missing(error.into()),
            (_, Errno::ENOENT) => Notice::Skipped(Skip::Vanished),
            _ => Notice::Failed(error.into()),
        }
    }
}
