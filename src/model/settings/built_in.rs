//! The settings of a built-in arm.

mod workload;

pub use workload::{Extent, FILLER_PERIOD, Workload, Writing};

use super::declare::{Draft, Setting, choice, settings};
use super::{Carrier, MAX_SIZE, Method, Output, Settings, Work};
use crate::model::Form;
use crate::units::{Bytes, GIB, KIB, Nanos};
use serde::{Deserialize, Serialize};
use serde_json::json;

choice!(Buffer { Fresh, HugePages });
choice!(Advice { Normal, Sequential, Random, Willneed, Hugepage, Dontcache });
choice!(
    /// `Random` visits each chunk once a lap. `Uniform` and `Zipf` draw with replacement.
    Pattern { Sequential, Random, Uniform, Zipf }
);
choice!(
    /// What a write lands on.
    Target { New, Reserved, Written }
);
choice!(SyncCall { Fsync, Fdatasync, OSync, ODsync, SyncFileRange });

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SyncMode {
    None,
    End,
    Each,
    #[serde(untagged)]
    Every(u64),
}

const SYNC_FORM: Form = Form::AnyOf(&[
    Form::Words(|| ["none", "end", "each"].map(String::from).into()),
    Form::Count { min: 1, max: MAX_SIZE },
]);

settings! {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct BuiltIn {
        /// How bytes arrive. Default read, or write.
        method: Method = Method::Read => Setting::of(Form::words::<Method>())
            .names_the_arm()
            .default_by(|case| does(case, |work| work.traits().writes && !work.traits().reads).then(|| json!(Method::Write)));

        /// Bytes a call. Default 256KiB, and the whole length for kernel copies.
        chunk: Option<Bytes> = None => Setting::of(Form::Size { min: 1, max: 16 * GIB })
            .applies_to(
                "methods that move a piece at a time, and mmap only when it copies, writes, goes in random order, has a \
                 `duration` or a `rate`, or measures latency; your own code takes `params`",
                has_chunks,
            )
            .default_by(|case| (!uses(case, Method::is_kernel_copy)).then(|| json!(256 * KIB)));

        /// Requests in flight with io-uring or aio. Default 16.
        depth: Option<u32> = None => Setting::of(Form::Count { min: 1, max: 4096 })
            .applies_to("io-uring and aio", |case| uses(case, |method| method.carrier() == Carrier::Queue))
            .default_by(|_| Some(json!(16)));

        /// A number, or "cores". Default 1.
        threads: u32 = 1 => Setting::of(Form::Threads)
            .changes_job(|settings| how(settings, |how| how.threads > 1));

        /// The memory that is read into or written from. Default fresh.
        buffer: Buffer = Buffer::Fresh => Setting::of(Form::words::<Buffer>())
            .applies_to("read, write, read-all, io-uring and aio", |case| {
                moves_chunks(case) && uses(case, |method| method.has_buffer() || method.carrier() == Carrier::WholeFile)
            });

        /// Maps with MAP_POPULATE.
        populate: bool = false => Setting::of(Form::Flag)
            .applies_to("method = \"mmap\"", |case| uses(case, |method| method.carrier() == Carrier::Mapping));

        /// Given to madvise or posix_fadvise, or dontcache for RWF_DONTCACHE. Default normal.
        advice: Advice = Advice::Normal => Setting::of(Form::words::<Advice>())
            .applies_to("reading by read, mmap, io-uring and aio, and `dontcache` also to writing", |case| {
                let is_dontcache = how(&case.settings, |how| how.advice == Advice::Dontcache);
                moves_chunks(case) && uses(case, Method::can_seek) && (is_dontcache || does(case, |work| work.traits().reads))
            })
            .changes_job(|settings| how(settings, |how| how.advice == Advice::Dontcache));

        /// The order of the chunks. Default sequential.
        pattern: Pattern = Pattern::Sequential => Setting::of(Form::words::<Pattern>())
            .changes_job(|settings| how(settings, BuiltIn::is_random));

        /// How strongly zipf favours its hottest chunks. Default 0.99.
        skew: Option<f64> = None => Setting::of(Form::Number)
            .applies_to("pattern = \"zipf\"", |case| how(&case.settings, |how| how.pattern == Pattern::Zipf))
            .default_by(|_| Some(json!(0.99)));

        /// How many operations a pattern makes. Default: as many as there are chunks.
        reads: Option<u64> = None => Setting::of(Form::Count { min: 1, max: MAX_SIZE })
            .applies_to("the patterns random, uniform and zipf", |case| how(&case.settings, BuiltIn::is_random));

        /// A sample lasts this long, and its pattern goes round.
        duration: Option<Nanos> = None => Setting::of(Form::Duration).changes_job(|_| true);

        /// Operations a second, over all threads. Latency then counts from when each was due.
        rate: Option<f64> = None => Setting::of(Form::Number).changes_job(|_| true);

        /// How many of a mixed work's operations are reads. Default 70%.
        read_share: Option<f64> = None => Setting::of(Form::Percent)
            .applies_to("work = \"mixed\"", |case| does(case, |work| work == Work::Mixed))
            .default_by(|_| Some(json!(0.7)));

        /// What a write lands on: a new file, space reserved by fallocate, or bytes written before. Default new.
        target: Option<Target> = None => Setting::of(Form::words::<Target>())
            .applies_to("built-in arms that copy or write", |case| {
                moves_chunks(case) && does(case, |work| work.traits().output == Output::Made)
            })
            .default_by(|_| Some(json!(Target::New)))
            .changes_job(|settings| may_write(settings) && how(settings, |how| how.target != Some(Target::New)));

        /// When the output is synced: none, end, each, or after every so many writes. Default none.
        sync: SyncMode = SyncMode::None => Setting::of(SYNC_FORM)
            .applies_to("built-in arms that copy, write or change files", |case| case.settings.has_output())
            .default_by(|case| {
                let is_implied = how(&case.settings, |how| how.sync_call.is_some()) || does(case, |work| work == Work::Replace);
                is_implied.then(|| json!(SyncMode::Each))
            })
            .changes_job(|settings| may_write(settings) && how(settings, |how| how.sync != SyncMode::None));

        /// How the output is synced. Default fdatasync between writes, and fsync at the end.
        sync_call: Option<SyncCall> = None => Setting::of(Form::words::<SyncCall>())
            .applies_to("built-in arms that write and `sync`", |case| {
                does(case, |work| work.traits().writes) && how(&case.settings, |how| how.sync != SyncMode::None)
            });

        /// Lets a refused kernel copy go on by read and write.
        fallback: bool = false => Setting::of(Form::Flag)
            .applies_to("copy-file-range, sendfile, splice and reflink", |case| uses(case, Method::is_kernel_copy));

        /// Times each call, for percentiles.
        latency: bool = false => Setting::of(Form::Flag).unreported();
    }
}

impl SyncMode {
    /// How many writes share a sync. `None` where there is none between writes.
    pub fn group(self) -> Option<u64> {
        match self {
            SyncMode::None | SyncMode::End => None,
            SyncMode::Each => Some(1),
            SyncMode::Every(writes) => Some(writes),
        }
    }
}

impl SyncCall {
    /// The file is opened so that each write syncs itself.
    pub fn is_open_flag(self) -> bool {
        matches!(self, SyncCall::OSync | SyncCall::ODsync)
    }
}

impl BuiltIn {
    pub fn is_random(&self) -> bool {
        self.pattern != Pattern::Sequential
    }

    pub fn draws_with_replacement(&self) -> bool {
        matches!(self.pattern, Pattern::Uniform | Pattern::Zipf)
    }

    pub fn visits_each_once(&self) -> bool {
        !self.draws_with_replacement() && self.reads.is_none() && self.duration.is_none()
    }
}

fn how(settings: &Settings, test: impl FnOnce(&BuiltIn) -> bool) -> bool {
    settings.built_in().is_some_and(test)
}

fn uses(case: &Draft, test: impl FnOnce(Method) -> bool) -> bool {
    case.settings.method().is_some_and(test)
}

fn does(case: &Draft, test: impl FnOnce(Work) -> bool) -> bool {
    case.settings.work.is_some_and(test)
}

fn moves_chunks(case: &Draft) -> bool {
    !does(case, Work::is_metadata)
}

fn may_write(settings: &Settings) -> bool {
    settings.work.is_none_or(Work::has_output)
}

/// A mapping is handed to the work whole, unless something calls for pieces.
fn has_chunks(case: &Draft) -> bool {
    let calls_for_pieces = |how: &BuiltIn| {
        how.is_random() || how.duration.is_some() || how.rate.is_some() || how.latency || case.settings.has_output()
    };
    moves_chunks(case)
        && how(&case.settings, |how| match how.method.carrier() {
            Carrier::Calls | Carrier::Queue | Carrier::Kernel => true,
            Carrier::Mapping => calls_for_pieces(how),
            Carrier::WholeFile | Carrier::Clone => false,
        })
}
