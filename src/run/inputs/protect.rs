//! Keeps the user's code from changing the user's files: by a read-only view where the kernel allows one, and else
//! by a copy on the same file system.

use crate::arm::{Job, Task, View};
use crate::fault;
use crate::fixture::{self, Blocks, Survey};
use crate::lab::Lab;
use crate::model::{Source, command};
use crate::run::process::{Launch, Worker};
use crate::run::{Observer, Scratch};
use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::unistd::{AccessFlags, access, geteuid};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub enum Protection {
    /// No code of the user's runs, or it has no right to change the file.
    NotNeeded,
    View(View),
    /// With the reason why there is no view.
    Copy(String),
}

pub fn choose(lab: &Lab, original: &Path, scratch: &Scratch) -> Result<Protection> {
    let experiment = &lab.plan.experiment;
    let has_generator = experiment.fixtures.iter().any(|fixture| matches!(fixture.source, Source::Command { .. }));
    let mut arms = experiment.cases().flat_map(|case| case.settings.with_background());
    if !has_generator && !arms.any(|settings| settings.is_own_code()) {
        return Ok(Protection::NotNeeded);
    }
    if let Some(program) = privileged_program(lab) {
        return Ok(Protection::Copy(format!("`{program}` would not work inside a read-only view")));
    }
    let real = original.canonicalize().with_context(|| format!("cannot find the fixture {}", original.display()))?;
    let mut paths = vec![real.clone()];
    if let Some(name) = original.file_name().filter(|_| original.is_symlink()) {
        // `sed -i` would put a file in the link's place.
        paths.push(std::path::absolute(original)?.with_file_name("").canonicalize()?.join(name));
    }
    let refusal = match try_view(&paths, scratch) {
        Ok(view) => return Ok(Protection::View(view)),
        Err(refusal) => refusal,
    };
    crate::interrupt::check()?;
    let folders = paths.iter().flat_map(|path| path.ancestors().skip(1).map(Path::to_owned));
    let members = walkdir::WalkDir::new(&real).into_iter().flatten().filter(|entry| !entry.path_is_symlink());
    if folders.chain(members.map(walkdir::DirEntry::into_path)).all(|path| is_beyond_reach(&path)) {
        return Ok(Protection::NotNeeded);
    }
    Ok(Protection::Copy(format!("labrun {refusal}")))
}

/// A view of `paths`, if a worker gets one in which it can still read the first of them.
pub fn try_view(paths: &[PathBuf], scratch: &Scratch) -> fault::Result<View> {
    let mut view = View::new(scratch.path())?;
    view.read_only.extend_from_slice(paths);
    let job = Job { view: Some(view.clone()), ..Job::new(Task::Open(paths[0].clone())) };
    Worker::start(&job, Launch::default())?.finish(|_| Ok(())).map(|_| view)
}

/// A set-user-id program gains nothing in a user namespace, and what `mount` does in a view ends with it.
fn privileged_program(lab: &Lab) -> Option<String> {
    let commands = lab.plan.experiment.commands();
    let names: std::collections::BTreeSet<_> = commands.iter().flat_map(|text| command::possible_names(text)).collect();
    let is_privileged = |name: &&str| {
        let program = which::which_in(name, std::env::var_os("PATH"), &lab.dir).ok();
        program.and_then(|path| path.metadata().ok()).is_some_and(|found| found.mode() & libc::S_ISUID != 0)
    };
    names.into_iter().find(is_privileged).map(str::to_owned)
}

fn is_beyond_reach(path: &Path) -> bool {
    match access(path, AccessFlags::W_OK) {
        Err(Errno::EROFS) => true,
        // Its owner could change its mode.
        Err(Errno::EACCES) => path.metadata().is_ok_and(|found| found.uid() != geteuid().as_raw()),
        _ => false,
    }
}

/// A folder for a copy on the original's file system, where the scratch folder is on another.
pub fn shelter(original: &Path, scratch: &Scratch, observer: &mut dyn Observer) -> Option<Scratch> {
    let device = |path: &Path| path.metadata().ok().map(|found| found.dev());
    let real = original.canonicalize().ok()?;
    // On overlayfs a file may show the device of its layer, so folders are compared.
    let wanted = device(if real.is_dir() { &real } else { real.parent()? });
    if device(scratch.path()) == wanted {
        return None;
    }
    let above = real.ancestors().skip(1).take_while(|folder| device(folder) == wanted);
    let shelter = above.filter_map(|folder| Scratch::claim(folder).ok()).next();
    if shelter.is_none() {
        observer.notice("no folder on its file system can be written, so the copy is measured in the scratch folder");
    }
    shelter
}

/// Returns the copy's hash.
pub fn copy(original: &Path, root: &Path) -> Result<String> {
    std::fs::create_dir_all(root.parent().unwrap_or(root))?;
    fixture::copy(original, root, Blocks::Shared)
        .with_context(|| format!("cannot copy {}, to keep it safe from your code", original.display()))?;
    Survey::of(root)?.hash()
}
