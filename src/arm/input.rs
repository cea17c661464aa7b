//! The files that a job reads. A tree's list is made once, so that no sample has to walk it.

use crate::fault::{Context, Result};
use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::io::{BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Input {
    File {
        path: PathBuf,
        size: u64,
    },
    /// `list` holds a size, a space and a path for each file, each entry ending in a NUL.
    Tree {
        root: PathBuf,
        list: PathBuf,
    },
}

#[derive(Clone, Debug)]
pub struct InputFile {
    pub path: PathBuf,
    pub size: u64,
}

impl Input {
    pub fn tree<'a>(root: &Path, files: impl Iterator<Item = (&'a PathBuf, &'a u64)>, list: PathBuf) -> Result<Input> {
        let mut out = BufWriter::new(std::fs::File::create(&list)?);
        for (path, size) in files {
            write!(out, "{size} ")?;
            out.write_all(&[path.as_os_str().as_bytes(), b"\0"].concat())?;
        }
        out.flush()?;
        Ok(Input::Tree { root: root.to_owned(), list })
    }

    pub fn root(&self) -> &Path {
        match self {
            Input::File { path: root, .. } | Input::Tree { root, .. } => root,
        }
    }

    pub(super) fn files(&self) -> Result<Vec<InputFile>> {
        let list = match self {
            Input::File { path, size } => return Ok(vec![InputFile { path: path.clone(), size: *size }]),
            Input::Tree { list, .. } => std::fs::read(list)?,
        };
        let entry = |entry: &[u8]| {
            let (size, path) = entry.split_at(memchr::memchr(b' ', entry)?);
            Some(InputFile {
                path: OsStr::from_bytes(&path[1..]).into(),
                size: str::from_utf8(size).ok()?.parse().ok()?,
            })
        };
        list.split(|byte| *byte == 0)
            .filter(|entry| !entry.is_empty())
            .map(entry)
            .collect::<Option<_>>()
            .context("the list of the fixture's files is damaged")
    }

    /// Where the copy of `file` goes: `output` itself, or the same place in a tree there.
    pub(super) fn copy_of(&self, file: &Path, output: &Path) -> PathBuf {
        match self {
            Input::File { .. } => output.to_owned(),
            Input::Tree { root, .. } => output.join(file.strip_prefix(root).unwrap_or(file)),
        }
    }
}
