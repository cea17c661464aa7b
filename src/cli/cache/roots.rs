//! The paths to crawl: the list of `-b`, then the arguments.

use super::args::Args;
use anyhow::Context;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Mutex;

pub struct Roots<'a> {
    args: &'a Args,
    /// The list, if it is read as the one crawl goes, so that its length costs no memory.
    stream: Mutex<Option<Box<dyn Read + Send>>>,
    /// The list, if it is needed more than once.
    kept: Vec<u8>,
    failure: Mutex<Option<io::Error>>,
}

impl<'a> Roots<'a> {
    pub fn open(args: &'a Args) -> anyhow::Result<Self> {
        let mut roots = Roots { args, stream: Mutex::default(), kept: Vec::new(), failure: Mutex::default() };
        let Some(path) = &args.batch else { return Ok(roots) };
        let mut list: Box<dyn Read + Send> = match path.to_str() {
            Some("-") => Box::new(io::stdin()),
            _ => Box::new(File::open(path).with_context(|| roots.cannot_read())?),
        };
        if args.touch || args.locks() || args.watch.is_some() {
            list.read_to_end(&mut roots.kept).with_context(|| roots.cannot_read())?;
        } else {
            roots.stream = Mutex::new(Some(list));
        }
        Ok(roots)
    }

    pub fn iter(&self) -> impl Iterator<Item = PathBuf> + Send {
        let stream = self.stream.lock().expect("no reader panicked").take();
        let list: Box<dyn Read + Send + '_> = match stream {
            Some(stream) => stream,
            None => Box::new(self.kept.as_slice()),
        };
        let listed = BufReader::new(list)
            .split(if self.args.null { b'\0' } else { b'\n' })
            .map_while(|path| {
                path.map_err(|error| *self.failure.lock().expect("no reader panicked") = Some(error)).ok()
            })
            .filter(|path| !path.is_empty())
            .map(|path| OsString::from_vec(path).into());
        listed.chain(self.args.paths.iter().cloned())
    }

    /// Fails if the list could not be read to its end.
    pub fn check(&self) -> anyhow::Result<()> {
        self.failure.lock().expect("no reader panicked").take().map_or(Ok(()), Err).with_context(|| self.cannot_read())
    }

    fn cannot_read(&self) -> String {
        format!("cannot read the list {}", self.args.batch.clone().unwrap_or_default().display())
    }
}
