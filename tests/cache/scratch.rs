//! Files for a test to work on.

use labrun::sys::pagecache::page_size;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub struct Scratch(TempDir);

impl Scratch {
    /// A directory on a file system that can evict, wherever the checkout is. Every user may enter it.
    pub fn on_disk() -> Scratch {
        const EXT4_XFS_BTRFS_OVERLAY: [u32; 4] = [0xef53, 0x5846_5342, 0x9123_683e, 0x794c_7630];
        let kind = |place: &str| rustix::fs::statfs(place).map_or(0, |facts| facts.f_type as u32);
        let places = ["/var/tmp", "/tmp", env!("CARGO_TARGET_TMPDIR")];
        let place = EXT4_XFS_BTRFS_OVERLAY.iter().find_map(|&wanted| places.into_iter().find(|at| kind(at) == wanted));
        Scratch::under(place.unwrap_or(places[0]))
    }

    pub fn on_tmpfs() -> Scratch {
        Scratch::under("/dev/shm")
    }

    fn under(place: &str) -> Scratch {
        let directory = tempfile::Builder::new().prefix("labrun-cache").tempdir_in(place).unwrap();
        fs::set_permissions(&directory, fs::Permissions::from_mode(0o755)).unwrap();
        Scratch(directory)
    }

    /// Lets every user create files here.
    pub fn open_to_all(&self) {
        fs::set_permissions(self.path(), fs::Permissions::from_mode(0o777)).unwrap();
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// A file that is cached and not yet written out.
    pub fn dirty(&self, name: impl AsRef<Path>, pages: u64) -> PathBuf {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, vec![7; (pages * page_size()) as usize]).unwrap();
        path
    }

    pub fn cached(&self, name: impl AsRef<Path>, pages: u64) -> PathBuf {
        let path = self.dirty(name, pages);
        File::open(&path).unwrap().sync_all().unwrap();
        path
    }

    pub fn cold(&self, name: impl AsRef<Path>, pages: u64) -> PathBuf {
        let path = self.dirty(name, pages);
        assert_eq!(labrun::cache::evict(std::slice::from_ref(&path)).unwrap().cause, None);
        path
    }
}
