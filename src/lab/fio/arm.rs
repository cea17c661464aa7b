//! The settings that do what one fio job does, and the ways in which they cannot.

use super::job::{Direction, Engine, Job};
use super::values::ByDirection;
use crate::model::{BuiltIn, Setting, Settings};
use crate::units::Bytes;
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};
use toml::Value;

pub struct Arm {
    pub job: Job,
    /// How much of a file its threads cover together.
    pub bytes: Bytes,
    pub settings: Vec<(&'static str, Value)>,
}

impl Arm {
    /// `is_laid_out` where an earlier job has filled the same file.
    pub fn of(mut job: Job, is_laid_out: bool) -> Result<Arm> {
        // fio makes a mix with nothing of one kind into the other.
        match (job.direction, job.read_percent) {
            (Direction::Mixed, 100) => job.direction = Direction::Read,
            (Direction::Mixed, 0) => (job.direction, job.overwrite) = (Direction::Write, true),
            _ => {}
        }
        let size = job.size.context("it has no `size`, which labrun needs in order to make its file")?;
        let files = if job.filename.is_some() { 1 } else { job.copies };
        let mut arm = Arm { bytes: Bytes(size.0.saturating_mul(files)), job, settings: Vec::new() };
        arm.method_and_work()?;
        arm.order();
        arm.threads_and_pace()?;
        if arm.job.direction != Direction::Read {
            arm.sync()?;
        }
        if arm.job.direction == Direction::Write {
            arm.target(is_laid_out);
        } else {
            arm.cache();
        }
        arm.depth();
        arm.place()?;
        Ok(arm)
    }

    pub fn set(&mut self, setting: &Setting, value: impl Into<Value>) {
        self.settings.push((setting.key.name, value.into()));
    }

    fn count(&mut self, setting: &Setting, count: u64) {
        self.set(setting, i64::try_from(count).unwrap_or(i64::MAX));
    }

    fn for_direction(&self, both: ByDirection, option: &str) -> Result<u64> {
        match self.job.direction {
            Direction::Write => Ok(both.write),
            Direction::Mixed if both.read != both.write => bail!("its reads and writes differ in `{option}`"),
            Direction::Read | Direction::Mixed => Ok(both.read),
        }
    }

    fn method_and_work(&mut self) -> Result<()> {
        let (work, calls) = match self.job.direction {
            Direction::Read => ("none", "read"),
            Direction::Write => ("write", "write"),
            Direction::Mixed => ("mixed", "read"),
        };
        let method = match self.job.engine {
            Engine::Calls => calls,
            Engine::Mmap => "mmap",
            Engine::Aio => "aio",
            Engine::IoUring => "io-uring",
        };
        self.set(Settings::work, work);
        self.set(BuiltIn::method, method);
        if self.job.direction == Direction::Mixed {
            self.set(BuiltIn::read_share, format!("{}%", self.job.read_percent));
        }
        let block = self.for_direction(self.job.block, "bs")?;
        if self.job.engine == Engine::Mmap && self.job.direction == Direction::Read {
            self.job.differ("fio copies each block out of the mapping, and labrun only touches its pages");
        }
        if block.is_multiple_of(1024) {
            self.set(BuiltIn::chunk, Bytes(block).exact());
        } else {
            self.count(BuiltIn::chunk, block);
        }
        if self.job.direct {
            self.set(Settings::direct, true);
        }
        Ok(())
    }

    fn order(&mut self) {
        match (self.job.is_random, self.job.zipf) {
            (false, _) => {}
            (true, Some(theta)) => {
                self.set(BuiltIn::pattern, "zipf");
                self.set(BuiltIn::skew, theta);
            }
            (true, None) => self.set(BuiltIn::pattern, if self.job.repeats_blocks { "uniform" } else { "random" }),
        }
    }

    fn threads_and_pace(&mut self) -> Result<()> {
        let (copies, runtime) = (self.job.copies, self.job.runtime);
        if copies > 1 {
            self.count(BuiltIn::threads, copies);
            self.job.differ(match self.job.filename {
                Some(_) => format!(
                    "each of fio's {copies} jobs would cover the whole file; here {copies} threads share it out"
                ),
                None => {
                    format!("fio would use {copies} files; here {copies} threads share one, {copies} times as large")
                }
            });
        }
        if runtime.0 > 0 && self.job.time_based {
            self.set(BuiltIn::duration, format!("{}s", runtime.seconds()));
        } else if runtime.0 > 0 {
            self.job.differ(format!("fio would stop after {runtime}; here a sample goes through the whole size"));
        }
        if self.job.ramp_time.0 > 0 {
            let ramp = self.job.ramp_time;
            self.job.differ(format!(
                "a warm-up round stands in for the `ramp_time` of {ramp}; each sample counts from its start"
            ));
        }
        let rate = self.for_direction(self.job.rate, "rate_iops")?;
        if rate > 0 {
            ensure!(
                self.job.direction != Direction::Mixed,
                "`rate_iops` paces its reads and its writes apart, and labrun has one `rate` for both"
            );
            self.count(BuiltIn::rate, rate.saturating_mul(copies));
        }
        Ok(())
    }

    /// After how many writes a call syncs. 0 is never.
    fn group(&self) -> u64 {
        self.job.fsync.max(self.job.fdatasync)
    }

    fn sync(&mut self) -> Result<()> {
        let job = &self.job;
        let calls = [(job.fsync > 0).then_some("fsync"), (job.fdatasync > 0).then_some("fdatasync"), job.open_flag];
        match calls.into_iter().flatten().collect::<Vec<_>>()[..] {
            [] if job.end_fsync => self.set(BuiltIn::sync, "end"),
            [] => {}
            [call] => {
                match self.group() {
                    0 | 1 => self.set(BuiltIn::sync, "each"),
                    group => self.count(BuiltIn::sync, group),
                }
                self.set(BuiltIn::sync_call, call);
                if self.job.direction == Direction::Mixed && self.group() > 0 {
                    self.job.differ(format!(
                        "fio would call {call} after some reads too; here only writes count towards it"
                    ));
                }
                if self.job.end_fsync {
                    self.job.differ(format!("there is no further fsync at the end, beside the {call}"));
                }
            }
            _ => bail!("it has more than one of `fsync`, `fdatasync` and `sync`, and an arm syncs in one way"),
        }
        Ok(())
    }

    fn target(&mut self, is_laid_out: bool) {
        // fio fills a file before it maps it, since a mapping cannot extend one.
        let target = if self.job.overwrite || is_laid_out || self.job.engine == Engine::Mmap {
            "written"
        } else if self.job.reserves {
            "reserved"
        } else {
            "new"
        };
        self.set(BuiltIn::target, target);
    }

    fn cache(&mut self) {
        if !self.job.invalidate {
            self.set(Settings::cache, "steady");
        }
        if self.job.direct {
            return;
        }
        if self.job.advises {
            self.set(BuiltIn::advice, if self.job.is_random { "random" } else { "sequential" });
        }
        if !self.job.invalidate {
            self.job.differ("fio would take the cache as it found it; here an untimed pass of the job fills it");
        }
    }

    fn depth(&mut self) {
        let mut depth = self.job.depth;
        if !matches!(self.job.engine, Engine::Aio | Engine::IoUring) {
            if depth > 1 {
                self.job.differ(format!(
                    "`iodepth={depth}` is left out: this engine has one request in flight, in fio too"
                ));
            }
            return;
        }
        if self.job.direction != Direction::Read && (1..depth).contains(&self.group()) {
            self.job
                .differ(format!("the depth is {}, not {depth}: a sync waits for the writes before it", self.group()));
            depth = self.group();
        }
        self.count(BuiltIn::depth, depth);
    }

    fn place(&mut self) -> Result<()> {
        let mut folder = PathBuf::from(self.job.directory.as_deref().unwrap_or_default());
        if let Some(file) = self.job.filename.clone() {
            folder.push(Path::new(&file).parent().unwrap_or(Path::new("")));
            self.job.differ(format!("labrun makes a file of its own, and does not touch {file}"));
        }
        if folder.components().any(|part| part != std::path::Component::CurDir) {
            // fio's paths start where it is run, and a lab's at the lab file.
            let folder = std::path::absolute(folder)?.to_string_lossy().trim_end_matches('/').to_owned();
            let setting = if self.job.direction == Direction::Read { Settings::dir } else { Settings::output_dir };
            self.set(setting, folder);
        }
        Ok(())
    }
}
