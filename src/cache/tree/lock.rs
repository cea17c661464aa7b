//! Locks a tree into memory.

use super::crawl::{Crawl, Extent, Seen, Tally};
use super::pace::Pace;
use super::touch::Loader;
use crate::cache::span::Span;
use crate::sys::pagecache::{Window, page_size};
use crate::units::{Bytes, KIB};
use nix::sys::mman::{MlockAllFlags, mlockall};
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use procfs::{Current, Meminfo};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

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
        mlockall(MlockAllFlags::MCL_CURRENT | MlockAllFlags::from_bits_retain(libc::MCL_ONFAULT))
            .map_err(|error| io::Error::other(memlock_limit().map_or(error.to_string(), name_limit)))
    }
}

fn memlock_limit() -> Option<u64> {
    getrlimit(Resource::RLIMIT_MEMLOCK).ok().map(|(now, _)| now).filter(|limit| *limit != RLIM_INFINITY)
}

fn name_limit(limit: u64) -> String {
    format!("the limit on locked memory (RLIMIT_MEMLOCK) is {}", Bytes(limit))
}

/// Why `wanted` cannot be locked, as far as that shows without trying.
fn beyond_the_machine(wanted: Extent) -> Option<String> {
    let memory = Meminfo::current().map_or(u64::MAX, |memory| memory.mem_total);
    if wanted.pages > memory / page_size() {
        return Some(format!("this machine has {} of memory", Bytes(memory).rounded()));
    }
    let (files, needed) = (wanted.files, wanted.files + OWN_MAPPINGS);
    let most = procfs::sys::vm::max_map_count().ok().filter(|&most| most < needed)?;
    Some(format!(
        "each of the {files} files takes a mapping, and vm.max_map_count is {most}. \
         Raise it to {needed}, or share the files among several processes"
    ))
}

fn beyond_the_limit(bytes: u64) -> String {
    let Some(limit) = memlock_limit() else { return "the kernel found no memory for it".into() };
    format!(
        "{}. Raise it with `ulimit -l {}`, in /etc/security/limits.conf or with systemd's LimitMEMLOCK=",
        name_limit(limit),
        bytes / KIB
    )
}

impl Crawl<'_> {
    /// Adds the files up first, so as not to fill memory on the way to a refusal.
    pub fn lock<Roots: Iterator<Item = PathBuf> + Send>(
        &self,
        roots: impl Fn() -> Roots,
        progress: &(dyn Fn(u64) + Sync),
    ) -> io::Result<(Seen, Locked)> {
        let wanted = self.extent(roots())?;
        let bytes = wanted.pages.saturating_mul(page_size());
        let refuse = |cause| Err(io::Error::other(format!("cannot lock {}: {cause}", Bytes(bytes).rounded())));
        if let Some(cause) = beyond_the_machine(wanted) {
            return refuse(cause);
        }
        let (loader, is_refused) = (Loader::new(progress)?, AtomicBool::new(false));
        let result = self.run(roots(), Pace::Storage, |locked: &mut Locked, _, span| {
            if !is_refused.load(Relaxed) {
                match lock(&span, &loader)? {
                    Some(window) => locked.absorb(Locked { pages: span.total(), windows: vec![window] }),
                    None => is_refused.store(true, Relaxed),
                }
            }
            Ok(())
        })?;
        if is_refused.into_inner() { refuse(beyond_the_limit(bytes)) } else { Ok(result) }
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
