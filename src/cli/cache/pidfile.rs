//! The file of `-P`, which exists for as long as the pages are locked.

use anyhow::{Context, bail, ensure};
use nix::unistd::{AccessFlags, access};
use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

pub struct PidFile<'a> {
    path: &'a Path,
    /// Locked, which tells a live pid file from one that a killed process left.
    file: File,
}

impl<'a> PidFile<'a> {
    /// Finds what would stop [`PidFile::create`], before any time goes into loading.
    pub fn check(path: &Path) -> anyhow::Result<()> {
        let check = || match fs::symlink_metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let directory = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
                Ok(access(directory, AccessFlags::W_OK)?)
            }
            facts => {
                ensure!(facts?.is_file(), "it is not a regular file");
                claim(path).map(drop)
            }
        };
        check().with_context(|| cannot_use(path))
    }

    pub fn create(path: &'a Path) -> anyhow::Result<Self> {
        let pid_file = PidFile { path, file: claim(path).with_context(|| cannot_use(path))? };
        let mut file = &pid_file.file;
        let line = format!("{}\n", std::process::id());
        file.set_len(0).and_then(|()| file.write_all(line.as_bytes())).with_context(|| cannot_use(path))?;
        Ok(pid_file)
    }
}

impl Drop for PidFile<'_> {
    /// Leaves alone a file that has taken this one's place.
    fn drop(&mut self) {
        let identity = |facts: fs::Metadata| (facts.dev(), facts.ino());
        if fs::symlink_metadata(self.path).map(identity).ok() == self.file.metadata().map(identity).ok() {
            let _ = fs::remove_file(self.path);
        }
    }
}

fn cannot_use(path: &Path) -> String {
    format!("cannot use {} as the pid file", path.display())
}

/// Opens and locks the file. It is about to be overwritten and later removed, so it may hold a stale id at most.
fn claim(path: &Path) -> anyhow::Result<File> {
    let file = File::options().read(true).append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(path)?;
    let mut start = Vec::new();
    (&file).take(16).read_to_end(&mut start)?;
    let pid = String::from_utf8_lossy(start.trim_ascii());
    ensure!(start.len() < 16 && pid.bytes().all(|byte| byte.is_ascii_digit()), "it holds something other than a pid");
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => bail!("process {pid} still has it"),
        locked => locked?,
    }
    Ok(file)
}
