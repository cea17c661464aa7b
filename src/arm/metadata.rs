//! The works that deal in the files of a tree: create, stat, list, unlink and replace.
//!
//! Each call names its file from a descriptor of the tree's root, so that the depth of the scratch folder is not timed.

use super::filler::Filler;
use super::layout::Layout;
use super::meter::Meter;
use super::output;
use super::route::Step;
use super::work::Tally;
use crate::fault::{Context, Result, ensure};
use crate::model::{CallKind, SyncMode, Work, Workload};
use nix::dir::Dir;
use nix::fcntl::{AtFlags, OFlag, openat, renameat};
use nix::sys::stat::{Mode, fstatat};
use nix::unistd::{UnlinkatFlags, unlinkat};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Mutex;

pub struct Tree<'a> {
    layout: &'a Layout<'a>,
    workload: &'a Workload,
    /// Of the output, for a work that changes anything. Else of the fixture.
    root: File,
    /// Of files, or for `list` of folders.
    names: Vec<&'a Path>,
    filler: Filler,
    /// One for each thread.
    pools: Vec<Mutex<Vec<u8>>>,
}

impl<'a> Tree<'a> {
    /// Looks every name up, so that each sample finds them all in the kernel's caches.
    pub fn open(layout: &'a Layout) -> Result<Tree<'a>> {
        let (workload, filler) = (&layout.job.workload, layout.filler());
        let root = if workload.work.has_output() { &layout.job.output } else { layout.root().context("no tree")? };
        let mut pool = vec![0; if workload.work.writes_filler() { filler.pool_len() } else { 0 }];
        filler.fill(&mut pool);
        let tree = Tree {
            layout,
            workload,
            root: File::open(root).context("cannot open the tree")?,
            names: if workload.work == Work::List { layout.folders() } else { layout.names() },
            filler,
            pools: (0..layout.lanes).map(|_| Mutex::new(pool.clone())).collect(),
        };
        for folder in layout.folders() {
            tree.list(folder)?;
        }
        if workload.work != Work::Create {
            layout.names().into_iter().try_for_each(|name| tree.size_of(name).map(drop))?;
        }
        Ok(tree)
    }

    /// Otherwise a synced tree's folders are synced once, at the end.
    pub fn syncs_each_folder(workload: &Workload) -> bool {
        workload.work.is_metadata() && workload.how.sync == SyncMode::Each
    }

    pub fn run(&self, lane: usize, meter: &mut Meter) -> Result<Tally> {
        let route = self.layout.names_taken(self.names.len(), &[]).swap_remove(lane);
        let (mut pool, mut total) = (self.pools[lane].lock().expect("no other thread has it"), 0);
        let aside = format!(".labrun-aside-{lane}");
        for step in route.steps() {
            let Some(began) = meter.start_operation() else { break };
            let (name, mut written) = (self.names[step.place as usize], 0);
            let folder = || name.parent().filter(|folder| !folder.is_empty()).unwrap_or(Path::new("."));
            match self.workload.work {
                Work::List => {
                    let entries = self.list(name)?;
                    total += entries;
                    meter.tick();
                    meter.count(entries, 0);
                    continue;
                }
                Work::Stat => total += self.size_of(name)?,
                Work::Create => written = self.create(name, &step, &mut pool, meter)?,
                Work::Unlink => unlinkat(&self.root, name, UnlinkatFlags::NoRemoveDir).context("unlink failed")?,
                Work::Replace => {
                    let aside = folder().join(&aside);
                    written = self.create(&aside, &step, &mut pool, meter)?;
                    renameat(&self.root, &aside, &self.root, name).context("rename failed")?;
                }
                _ => unreachable!("it is a metadata work"),
            }
            if Tree::syncs_each_folder(self.workload) {
                output::sync_folder(&self.root, folder(), meter)?;
            }
            meter.tick();
            meter.end_operation(began, written);
        }
        meter.enter_backlog();
        Ok(if self.workload.work.has_answer() { Tally::Count(total) } else { Tally::Nothing })
    }

    fn size_of(&self, name: &Path) -> Result<u64> {
        Ok(fstatat(&self.root, name, AtFlags::AT_SYMLINK_NOFOLLOW).context("stat failed")?.st_size as u64)
    }

    /// How many names a folder holds.
    fn list(&self, folder: &Path) -> Result<u64> {
        let opened = Dir::openat(&self.root, folder, OFlag::O_DIRECTORY | OFlag::O_CLOEXEC, Mode::empty());
        let mut count = 0;
        for entry in opened.context("cannot open a folder")? {
            count += u64::from(!matches!(entry.context("cannot list a folder")?.file_name().to_bytes(), b"." | b".."));
        }
        Ok(count)
    }

    /// Makes a file as long as the fixture's that the step stands for, and returns that length.
    fn create(&self, name: &Path, step: &Step, pool: &mut [u8], meter: &mut Meter) -> Result<u64> {
        let (size, filler) = (self.layout.files[step.place as usize].size, &self.filler);
        let flags = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
        let flags = flags | OFlag::from_bits_retain(output::open_flags(self.workload));
        let opened = openat(&self.root, name, flags, Mode::from_bits_retain(0o666));
        let mut file = File::from(opened.context("cannot create a file")?);
        for (place, start) in (0..).zip((0..size).step_by(filler.chunk as usize)) {
            let piece = Step {
                number: step.number + place,
                place,
                span: start..size.min(start + filler.chunk),
                ..step.clone()
            };
            let window = &mut pool[filler.window(piece.number) * filler.window_len..];
            filler.stamp(window, &piece);
            let mut bytes = &window[..(piece.span.end - start) as usize];
            meter.start_call();
            while !bytes.is_empty() {
                let count = meter.call(|| file.write(bytes)).context("cannot write the output")?;
                ensure!(count > 0, "a write moved no bytes");
                bytes = &bytes[count..];
            }
            meter.end_call(CallKind::Write);
        }
        if let Some(call) = self.workload.sync_call() {
            meter.start_call();
            output::sync(&file, call, meter)?;
        }
        Ok(size)
    }
}
