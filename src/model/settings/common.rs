//! The settings that any kind of arm may have.

use super::declare::{Setting, choice, settings};
use super::{Arm, MAX_SIZE, Work};
use crate::model::Form;
use crate::units::{Bytes, MIB};
use serde_json::json;

choice!(CacheState { Warm, Cold, Steady });
choice!(
    /// How a fixture is loaded, which decides the size of its folios in the page cache.
    WarmBy { Read, SmallPages, HugePages }
);

settings! {
    /// How one case does its job. A setting that the case does not take keeps its default.
    #[derive(Clone, Debug, PartialEq)]
    pub struct Settings {
        /// The state of the page cache before each sample. Default warm.
        cache: Option<CacheState> = None => Setting::of(Form::words::<CacheState>())
            .applies_to("labs with a fixture", |case| case.has_fixture)
            .default_by(|_| Some(json!(CacheState::Warm)));

        /// How a warm fixture is loaded. Default read.
        warm_by: WarmBy = WarmBy::Read => Setting::of(Form::words::<WarmBy>())
            .applies_to("a warm cache", |case| case.has_fixture && case.settings.cache == Some(CacheState::Warm));

        /// What is done with the bytes. Default byte-sum.
        work: Option<Work> = None => Setting::of(Form::words::<Work>())
            .default_by(|case| Some(json!(case.settings.method()?.default_work())));

        /// Bypasses the page cache with O_DIRECT.
        direct: bool = false => Setting::of(Form::Flag)
            .applies_to("read and io-uring", |case| case.settings.method().is_none_or(|method| method.has_buffer()))
            .changes_job(|settings| settings.direct);

        /// Where in the fixture to start.
        offset: Bytes = Bytes(0) => Setting::of(Form::Size { min: 0, max: MAX_SIZE })
            .applies_to("arms with a `work`", |case| case.settings.work.is_some())
            .changes_job(|settings| settings.offset.0 > 0);

        /// How many bytes to handle. Default: to the end.
        length: Option<Bytes> = None => Setting::of(Form::Size { min: 0, max: MAX_SIZE })
            .applies_to("arms with a `work`", |case| case.settings.work.is_some())
            .changes_job(|_| true);

        /// Where the output goes. Default: beside the fixtures.
        output_dir: Option<String> = None => Setting::of(Form::Text)
            .applies_to("arms that write a file", |case| case.settings.may_write());

        /// A cap on memory that includes the page cache. Needs cgroup v2.
        memory_limit: Option<Bytes> = None => Setting::of(Form::Size { min: 16 * MIB, max: MAX_SIZE });

        /// CPU affinity, as "0-3" or "0,2".
        cpus: Vec<usize> = Vec::new() => Setting::of(Form::Cpus);
    }
    also {
        arm: Arm;
    }
}
