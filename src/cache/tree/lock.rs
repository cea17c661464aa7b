//! Locks a tree into memory, all of it or none.

use super::crawl::{Crawl, Seen, Tally};
use super::pace::Pace;
use super::touch::Loader;
use crate::cache::span::Span;
use crate::sys::pagecache::{Window, page_size};
use crate::units::{Bytes, KIB};
use procfs::{Current, Meminfo};
use rustix::mm::{MlockAllFlags, mlockall};
use rustix::process::{Resource, getrlimit};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Mappings left for the process itself, whose allocator aborts when it can get none.
const OWN_MAPPINGS: u64 = 400;

/// The pages stay locked for as long as this lives. It takes a mapping for each file, and no descriptor.
#[derive(Default)]
pub struct Locked {
    pub pages: u64,
    windows: Vec<Window>,
}

impl Tally for Locked {
    fn absorb(&mut self, other: Locked) {
        self.pages += other.pages;
        self.windows.extend(other.windows);
    }
}

impl Locked {
    /// Locks this process's own pages too: those that it has touched, and the rest as it touches them.
    pub fn include_process(&self) -> io::Result<()> {
        mlockall(MlockAllFlags::CURRENT | MlockAllFlags::ONFAULT)
            .map_err(|error| io::Error::other(memlock_limit().map_or(error.to_string(), name_limit)))
    }
}

/// What ends a lock.
enum Limit {
    Memlock,
    Memory(u64),
    Mappings(u64),
}

fn memlock_limit() -> Option<u64> {
    getrlimit(Resource::Memlock).current
}

fn name_limit(limit: u64) -> String {
    format!("the limit on locked memory (RLIMIT_MEMLOCK) is {}", Bytes(limit))
}

impl Limit {
    fn explain(&self, files: u64, bytes: u64) -> io::Error {
        let cause = match (self, memlock_limit()) {
            (Limit::Memlock, Some(limit)) => format!(
                "{}. Raise it with `ulimit -l {}`, in /etc/security/limits.conf or with systemd's LimitMEMLOCK=",
                name_limit(limit),
                bytes / KIB
            ),
            (Limit::Memlock, None) => "the kernel found no memory for it".into(),
            (Limit::Memory(total), _) => format!("this machine has {} of memory", Bytes(*total)),
            (Limit::Mappings(most), _) => format!(
                "each of the {files} files takes a mapping, and vm.max_map_count is {most}. \
                 Raise it to {}, or share the files among several processes",
                files + OWN_MAPPINGS
            ),
        };
        io::Error::new(ErrorKind::QuotaExceeded, format!("cannot lock {}: {cause}", Bytes(bytes)))
    }
}

impl Crawl<'_> {
    /// Once a limit is reached the crawl only counts, so that the error can say how much it would take.
    pub fn lock(
        &self,
        roots: impl Iterator<Item = PathBuf> + Send,
        progress: &(dyn Fn(u64) + Sync),
    ) -> io::Result<(Seen, Locked)> {
        let loader = Loader::new(progress)?;
        let memory = Meminfo::current().map_or(u64::MAX, |memory| memory.mem_total);
        let mappings = procfs::sys::vm::max_map_count().unwrap_or(u64::MAX);
        let (files, bytes, reached) = (AtomicU64::new(0), AtomicU64::new(0), OnceLock::new());
        let result = self.run(roots, Pace::Storage, |locked: &mut Locked, _, span| {
            let size = span.total() * page_size();
            if bytes.fetch_add(size, Relaxed) + size > memory {
                reached.get_or_init(|| Limit::Memory(memory));
            }
            if files.fetch_add(1, Relaxed) + OWN_MAPPINGS >= mappings {
                reached.get_or_init(|| Limit::Mappings(mappings));
            }
            if reached.get().is_none() {
                match lock(&span, &loader)? {
                    Some(window) => locked.absorb(Locked { pages: span.total(), windows: vec![window] }),
                    None => _ = reached.set(Limit::Memlock),
                }
            }
            Ok(())
        })?;
        reached.get().map_or(Ok(result), |limit| Err(limit.explain(files.into_inner(), bytes.into_inner())))
    }
}

/// `None` if the limit refuses it. The claim comes first and reads nothing, so a refusal is quick, and is not
/// mistaken for a page that cannot be read, for which `mlock` has the same error.
fn lock(span: &Span, loader: &Loader) -> io::Result<Option<Window>> {
    let window = Window::new(&span.file, span.pages.clone())?;
    match window.claim() {
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENOMEM | libc::EPERM)) => return Ok(None),
        claimed => claimed?,
    }
    loader.load(span)?;
    window.lock()?;
    Ok(Some(window))
}
