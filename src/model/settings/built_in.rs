//! The settings of a built-in arm.

use super::declare::{Draft, Setting, choice, settings};
use super::{MAX_SIZE, Method, Settings, Work};
use crate::model::Form;
use crate::units::{Bytes, GIB, KIB};
use serde::{Deserialize, Serialize};
use serde_json::json;

choice!(Buffer { Fresh, HugePages });
choice!(Advice { Normal, Sequential, Random, Willneed, Hugepage });
choice!(Pattern { Sequential, Random });
choice!(SyncMode { None, End, Each });

settings! {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct BuiltIn {
        /// How bytes arrive. Default read.
        method: Method = Method::Read => Setting::of(Form::words::<Method>()).names_the_arm();

        /// Bytes a call. Default 256KiB, and the whole length for kernel copies.
        chunk: Option<Bytes> = None => Setting::of(Form::Size { min: 1, max: 16 * GIB })
            .applies_to(
                "methods that move a piece at a time, and mmap only when it copies, writes, goes in random order or \
                 measures latency; your own code takes `params`",
                has_chunks,
            )
            .default_by(|case| (!uses(case, Method::is_kernel_copy)).then(|| json!(256 * KIB)));

        /// Requests in flight with io-uring. Default 16.
        depth: Option<u32> = None => Setting::of(Form::Count { min: 1, max: 4096 })
            .applies_to("method = \"io-uring\"", |case| uses(case, |method| method == Method::IoUring))
            .default_by(|_| Some(json!(16)));

        /// A number, or "cores". Default 1.
        threads: u32 = 1 => Setting::of(Form::Threads)
            .changes_job(|settings| how(settings, |how| how.threads > 1));

        /// The memory that is read into or written from. Default fresh.
        buffer: Buffer = Buffer::Fresh => Setting::of(Form::words::<Buffer>())
            .applies_to("read, read-all and io-uring", |case| {
                uses(case, |method| method.has_buffer() || method == Method::ReadAll)
            });

        /// Maps with MAP_POPULATE.
        populate: bool = false => Setting::of(Form::Flag)
            .applies_to("method = \"mmap\"", |case| uses(case, |method| method == Method::Mmap));

        /// Given to madvise or posix_fadvise. Default normal.
        advice: Advice = Advice::Normal => Setting::of(Form::words::<Advice>())
            .applies_to("reading by read, mmap and io-uring", |case| {
                uses(case, |method| method.has_buffer() || method == Method::Mmap)
                    && case.settings.work != Some(Work::Write)
            });

        /// The order of the chunks. Default sequential.
        pattern: Pattern = Pattern::Sequential => Setting::of(Form::words::<Pattern>())
            .changes_job(|settings| how(settings, BuiltIn::is_random));

        /// How many chunks a random pattern visits. Default: each once.
        reads: Option<u64> = None => Setting::of(Form::Count { min: 1, max: MAX_SIZE })
            .applies_to("pattern = \"random\"", |case| how(&case.settings, BuiltIn::is_random));

        /// When the output is synced. Default none.
        sync: SyncMode = SyncMode::None => Setting::of(Form::words::<SyncMode>())
            .applies_to("built-in arms that copy or write", |case| case.settings.has_output())
            .changes_job(|settings| {
                settings.work.is_none_or(Work::has_output) && how(settings, |how| how.sync != SyncMode::None)
            });

        /// Lets a refused kernel copy go on by read and write.
        fallback: bool = false => Setting::of(Form::Flag)
            .applies_to("copy-file-range, sendfile, splice and reflink", |case| uses(case, Method::is_kernel_copy));

        /// Takes per-call percentiles from an extra sample.
        latency: bool = false => Setting::of(Form::Flag).unreported();
    }
}

impl BuiltIn {
    pub fn is_random(&self) -> bool {
        self.pattern == Pattern::Random
    }
}

fn how(settings: &Settings, test: impl FnOnce(&BuiltIn) -> bool) -> bool {
    settings.built_in().is_some_and(test)
}

fn uses(case: &Draft, test: impl FnOnce(Method) -> bool) -> bool {
    case.settings.method().is_some_and(test)
}

/// A mapping is handed to the work whole, unless something calls for pieces.
fn has_chunks(case: &Draft) -> bool {
    how(&case.settings, |how| match how.method {
        Method::Mmap => how.is_random() || how.latency || case.settings.has_output(),
        Method::ReadAll | Method::Reflink => false,
        _ => true,
    })
}

/// What is to be done to which bytes, and how: all that a built-in arm, or the plain code that checks any arm, must know.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    pub work: Work,
    pub direct: bool,
    pub offset: Bytes,
    pub length: Option<Bytes>,
    /// For the user's own code, one plain pass.
    pub how: BuiltIn,
}
