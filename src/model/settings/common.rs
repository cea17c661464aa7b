//! The settings that any kind of arm may have.

use super::declare::{Setting, choice, settings};
use super::{Arm, CacheState, MAX_SIZE, Work};
use crate::model::Form;
use crate::units::{Bytes, MIB};
use serde::{Deserialize, Serialize};
use serde_json::json;

choice!(
    /// How a fixture is loaded, which decides the size of its folios in the page cache.
    WarmBy { Read, SmallPages, HugePages }
);

settings! {
    /// How one case does its job. A setting that the case does not take keeps its default.
    #[derive(Clone, Debug, PartialEq)]
    pub struct Settings {
        /// The state of the page cache before each sample, or the share of the fixture in it, as "50%". Default warm.
        cache: Option<CacheState> = None => Setting::of(Form::AnyOf(&[Form::Words(CacheState::words), Form::Percent]))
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

        /// The derived fixture that this arm reads, in the scenario of the fixture that it came from.
        fixture: Option<String> = None => Setting::of(Form::Text)
            .applies_to("labs with a fixture", |case| case.has_fixture);

        /// Where this arm's copy of a generated fixture lies, and so the file system under test.
        dir: Option<String> = None => Setting::of(Form::Text);

        /// An arm's table, built in or a command, that runs for the whole of each sample. In a list, "none" is no job.
        background: Option<Background> = None => Setting::of(Form::Nested);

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

/// A job that runs beside an arm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Background {
    /// Its keys and values as the lab gives them, for ids and tables.
    pub written: String,
    pub arm: Box<Settings>,
}

impl Settings {
    pub fn is_writable(&self) -> bool {
        self.own_code().is_some_and(|own| own.writable)
    }

    /// A built-in write takes only its size from the fixture.
    pub fn reads_its_fixture(&self) -> bool {
        if self.command().is_some() { self.mentions("file") } else { self.work != Some(Work::Write) }
    }

    /// These settings, and those of the background job.
    pub fn with_background(&self) -> impl Iterator<Item = &Settings> {
        std::iter::once(self).chain(self.background.as_ref().map(|job| &*job.arm))
    }

    /// Where its output goes, if not to the scratch folder.
    pub fn output_place(&self) -> Option<&String> {
        self.output_dir.as_ref().or(self.dir.as_ref())
    }

    /// The folders of the user's that the case works in.
    pub fn places(&self) -> impl Iterator<Item = &String> {
        self.with_background().flat_map(|settings| settings.dir.iter().chain(&settings.output_dir))
    }
}
