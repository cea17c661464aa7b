//! Settles the settings of one case: which apply to it, and their defaults.

use super::problem::Checked;
use super::sweep::{Choice, Picks};
use super::{code, sense};
use crate::model::command::mentions;
use crate::model::{CacheState, Fixture, Method, Pattern, Settings, SyncMode, Work};
use crate::units::{Bytes, KIB};

const DEFAULT_CHUNK: Bytes = Bytes(256 * KIB);
const DEFAULT_DEPTH: u32 = 16;
/// The keys that say what kind of arm it is.
const KINDS: [&str; 3] = ["command", "python", "method"];

/// The values that one case is offered: its arm's, and those from the top of the lab that the arm does not override.
pub struct Offer<'a> {
    pub own: &'a Picks<'a>,
    pub all: Picks<'a>,
    pub fixture: Option<&'a Fixture>,
    /// `command`, `python` or `method`.
    kind: &'static str,
}

impl<'a> Offer<'a> {
    pub fn new(own: &'a Picks<'a>, top: &Picks<'a>, fixture: Option<&'a Fixture>) -> Checked<Self> {
        let mut kinds = own.0.iter().filter(|choice| KINDS.contains(&choice.key));
        let first = kinds.next().copied();
        if let Some((first, second)) = first.zip(kinds.next()) {
            return second
                .key_at
                .refuse(format!("an arm has either `{}` or `{}`", first.key, second.key), "make them two arms");
        }
        let kind = first.or_else(|| KINDS.iter().find_map(|kind| top.get(kind))).map_or("method", |choice| choice.key);
        let inherited = top.0.iter().filter(|shared| !own.0.iter().any(|choice| choice.same_key(shared)));
        Ok(Offer { own, all: Picks(own.0.iter().chain(inherited).copied().collect()), fixture, kind })
    }

    fn method(&self) -> Option<Method> {
        (self.kind == "method").then(|| self.all.value("method").unwrap_or_default())
    }

    fn work(&self) -> Option<Work> {
        self.all
            .value("work")
            .or(self.method().map(|method| if method.is_kernel_copy() { Work::Copy } else { Work::ByteSum }))
    }

    fn is_random(&self) -> bool {
        self.all.value("pattern") == Some(Pattern::Random)
    }

    /// A mapping is handed to the work whole, unless something calls for pieces.
    fn has_chunks(&self) -> bool {
        match self.method() {
            Some(Method::Mmap) => {
                self.is_random() || self.work().is_some_and(Work::has_output) || self.all.value("latency") == Some(true)
            }
            Some(Method::ReadAll | Method::Reflink) | None => false,
            Some(_) => true,
        }
    }

    /// Whether a command, `prepare` or `env` of this case has `{name}` in it.
    pub fn mentions(&self, name: &str) -> bool {
        let in_use = |choice: &&&Choice| {
            choice.key == "prepare" || choice.key == "env" || choice.key == "command" && self.kind == "command"
        };
        self.kind != "method" && self.all.0.iter().filter(in_use).any(|choice| mentions(&choice.param.written, name))
    }

    pub fn is_own(&self, choice: &Choice) -> bool {
        self.own.0.iter().any(|own| own.same_key(choice))
    }

    /// Why this case cannot use `choice`, if it cannot.
    pub fn refusal(&self, choice: &Choice) -> Option<String> {
        let method = self.method();
        let (built_in, kernel_copy) = (method.is_some(), method.is_some_and(Method::is_kernel_copy));
        let buffered = matches!(method, Some(Method::Read | Method::IoUring));
        let (output, writes) = (self.work().is_some_and(Work::has_output), self.work() == Some(Work::Write));
        let (takes, takers) = match choice.key {
            "method" | "command" | "python" => {
                (choice.key == self.kind, "arms that have no other of `method`, `command` and `python`")
            }
            "cache" => (self.fixture.is_some(), "labs with a fixture"),
            "warm_by" => (
                self.fixture.is_some()
                    && self.all.value("cache").is_none_or(|state: CacheState| state == CacheState::Warm),
                "a warm cache",
            ),
            "chunk" if method == Some(Method::Mmap) => {
                (self.has_chunks(), "mmap only when it copies, writes, goes in random order or measures latency")
            }
            "chunk" => (self.has_chunks(), "methods that move a piece at a time; your own code takes `params`"),
            "depth" => (method == Some(Method::IoUring), "method = \"io-uring\""),
            "buffer" => (buffered || method == Some(Method::ReadAll), "read, read-all and io-uring"),
            "direct" => (buffered || !built_in && self.is_own(choice), "read and io-uring"),
            "populate" => (method == Some(Method::Mmap), "method = \"mmap\""),
            "advice" => ((buffered || method == Some(Method::Mmap)) && !writes, "reading by read, mmap and io-uring"),
            "threads" | "pattern" | "latency" => (built_in, "built-in arms; your own code takes `params`"),
            "reads" => (built_in && self.is_random(), "pattern = \"random\""),
            "offset" | "length" => (self.work().is_some(), "arms with a `work`"),
            "sync" => (built_in && output, "built-in arms that copy or write"),
            "output_dir" => (output || self.kind == "python" || self.mentions("out"), "arms that write a file"),
            "fallback" => (kernel_copy, "copy-file-range, sendfile, splice and reflink"),
            "params" if self.kind == "command" && !self.mentions(&choice.param.key) => {
                return Some(format!("write {{{}}} in the command, or remove it", choice.param.key));
            }
            "params" | "env" | "prepare" => (!built_in, "`command` and `python` arms"),
            "answer" | "timer" | "shell" => (self.kind == "command", "`command` arms"),
            "interpreter" => (self.kind == "python", "`python` arms"),
            _ => (true, ""),
        };
        (!takes).then(|| format!("it applies to {takers}"))
    }

    /// What a reader would take this case to have done, and it does not. Nobody expects a `chunk` of mmap.
    pub fn without(&self) -> Vec<String> {
        let may_write = self.work().is_none_or(Work::has_output);
        let changes_the_job = |key: &str| match key {
            "sync" => may_write && self.all.value(key) != Some(SyncMode::None),
            "direct" => self.all.value(key) == Some(true),
            "threads" => self.all.value(key) != Some(1u32),
            "pattern" => self.is_random(),
            "offset" => self.all.value(key) != Some(Bytes(0)),
            "length" => true,
            _ => false,
        };
        let dropped = self.all.0.iter().filter(|choice| changes_the_job(choice.key) && self.refusal(choice).is_some());
        dropped.map(|choice| choice.key.to_owned()).collect()
    }

    /// The settings of the case, from the values that it takes.
    pub fn settle(&self, arm: super::problem::At) -> Checked<Settings> {
        let taken = Picks(self.all.0.iter().filter(|choice| self.refusal(choice).is_none()).copied().collect());
        let members = |table| taken.0.iter().filter(move |choice| choice.key == table);
        let method = self.method();
        let default_chunk = (self.has_chunks() && !method.is_some_and(Method::is_kernel_copy)).then_some(DEFAULT_CHUNK);
        let settings = Settings {
            cache: self.fixture.map(|_| taken.value("cache").unwrap_or_default()),
            warm_by: taken.value("warm_by").unwrap_or_default(),
            method,
            work: self.work(),
            chunk: taken.value("chunk").or(default_chunk),
            depth: (method == Some(Method::IoUring)).then(|| taken.value("depth").unwrap_or(DEFAULT_DEPTH)),
            threads: taken.value("threads").filter(|threads| *threads > 1),
            buffer: taken.value("buffer").unwrap_or_default(),
            direct: taken.value("direct").unwrap_or_default(),
            populate: taken.value("populate").unwrap_or_default(),
            advice: taken.value("advice").unwrap_or_default(),
            pattern: taken.value("pattern").unwrap_or_default(),
            reads: taken.value("reads"),
            offset: taken.value("offset").unwrap_or_default(),
            length: taken.value("length"),
            sync: taken.value("sync").unwrap_or_default(),
            output_dir: taken.value("output_dir"),
            fallback: taken.value("fallback").unwrap_or_default(),
            memory_limit: taken.value("memory_limit"),
            cpus: taken.value("cpus").unwrap_or_default(),
            latency: taken.value("latency").unwrap_or_default(),
            code: code::read(&taken)?,
            params: members("params").map(|choice| (choice.param.key.clone(), choice.param.value.clone())).collect(),
            shared_params: members("params")
                .filter(|choice| !self.is_own(choice))
                .map(|choice| choice.param.key.clone())
                .collect(),
            env: members("env").map(|choice| (choice.param.key.clone(), choice.param.written.clone())).collect(),
            prepare: taken.value("prepare"),
        };
        let written_at = |keys: &[&str]| keys.iter().find_map(|key| taken.get(key)).map_or(arm, |choice| choice.at);
        match sense::find_fault(&settings, self.fixture, &|name| self.mentions(name)) {
            Some(fault) => written_at(fault.keys).refuse(fault.seen, fault.next_step),
            None => Ok(settings),
        }
    }
}
