//! One fio job: its options, over fio's own defaults. An option that is not known here is refused, never passed over.

use super::file::{Line, Section};
use super::values::ByDirection;
use crate::units::{Bytes, Nanos};
use anyhow::{Result, bail};

/// These shape what fio prints or logs, or how it tidies up, and not the I/O.
const NO_PART_OF_THE_JOB: &[&str] = &[
    "description",
    "group_reporting",
    "stats",
    "disk_util",
    "gtod_reduce",
    "clocksource",
    "disable_lat",
    "disable_clat",
    "disable_slat",
    "disable_bw",
    "disable_bw_measurement",
    "percentile_list",
    "clat_percentiles",
    "slat_percentiles",
    "lat_percentiles",
    "significant_figures",
    "unified_rw_reporting",
    "unit_base",
    "bwavgtime",
    "iopsavgtime",
    "per_job_logs",
    "write_bw_log",
    "write_iops_log",
    "write_lat_log",
    "write_hist_log",
    "new_group",
    "thread",
    "unlink",
];

/// Each of these values only spells out fio's default.
const DEFAULTS: &[(&str, &str)] = &[
    ("nrfiles", "1"),
    ("loops", "1"),
    ("verify", "0"),
    ("verify", "none"),
    ("startdelay", "0"),
    ("kb_base", "1024"),
    ("randrepeat", "1"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Read,
    Write,
    Mixed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Calls,
    Mmap,
    Aio,
    IoUring,
}

#[derive(Debug)]
pub struct Job {
    pub name: String,
    pub direction: Direction,
    pub is_random: bool,
    pub block: ByDirection,
    pub size: Option<Bytes>,
    pub engine: Engine,
    pub depth: u64,
    pub direct: bool,
    pub copies: u64,
    pub runtime: Nanos,
    pub time_based: bool,
    pub ramp_time: Nanos,
    pub read_percent: u64,
    pub fsync: u64,
    pub fdatasync: u64,
    pub end_fsync: bool,
    /// `o-sync` or `o-dsync`.
    pub open_flag: Option<&'static str>,
    pub overwrite: bool,
    pub reserves: bool,
    pub repeats_blocks: bool,
    pub zipf: Option<f64>,
    /// 0 is no limit.
    pub rate: ByDirection,
    pub invalidate: bool,
    pub advises: bool,
    pub stonewall: bool,
    pub directory: Option<String>,
    pub filename: Option<String>,
    /// Where the lab will differ from the job.
    pub differences: Vec<String>,
}

impl Job {
    pub fn read(section: &Section) -> Result<Job> {
        let mut job = Job::with_defaults(&section.name);
        let errors: Vec<String> =
            section.lines.iter().filter_map(|line| job.take(line).err()).map(|error| error.to_string()).collect();
        if !errors.is_empty() {
            bail!(errors.join("\n"));
        }
        Ok(job)
    }

    fn with_defaults(name: &str) -> Job {
        Job {
            name: name.to_owned(),
            direction: Direction::Read,
            is_random: false,
            block: ByDirection { read: 4096, write: 4096 },
            size: None,
            engine: Engine::Calls,
            depth: 1,
            direct: false,
            copies: 1,
            runtime: Nanos(0),
            time_based: false,
            ramp_time: Nanos(0),
            read_percent: 50,
            fsync: 0,
            fdatasync: 0,
            end_fsync: false,
            open_flag: None,
            overwrite: false,
            reserves: true,
            repeats_blocks: false,
            zipf: None,
            rate: ByDirection { read: 0, write: 0 },
            invalidate: true,
            advises: true,
            stonewall: false,
            directory: None,
            filename: None,
            differences: Vec::new(),
        }
    }

    fn take(&mut self, line: &Line) -> Result<()> {
        match line.name.as_str() {
            "name" => self.name = line.text()?.to_owned(),
            "rw" | "readwrite" => self.take_direction(line)?,
            "bs" | "blocksize" => line.by_direction(&mut self.block)?,
            "size" | "filesize" => self.size = Some(line.size()?),
            "ioengine" => self.take_engine(line)?,
            "iodepth" => self.depth = line.number()?.max(1),
            "direct" => self.direct = line.flag()?,
            "buffered" => self.direct = !line.flag()?,
            "numjobs" => self.copies = line.number()?.max(1),
            "runtime" | "timeout" => self.runtime = line.time()?,
            "time_based" => self.time_based = line.flag()?,
            "ramp_time" => self.ramp_time = line.time()?,
            "rwmixread" => self.read_percent = percent(line)?,
            "rwmixwrite" => self.read_percent = 100 - percent(line)?,
            "fsync" => self.fsync = line.number()?,
            "fdatasync" => self.fdatasync = line.number()?,
            "end_fsync" => self.end_fsync = line.flag()?,
            "sync" => self.open_flag = open_flag(line)?,
            "overwrite" => self.overwrite = line.flag()?,
            "fallocate" => self.reserves = reserves(line)?,
            "norandommap" => self.repeats_blocks = line.flag()?,
            "random_distribution" => self.zipf = zipf(line)?,
            "rate_iops" => line.by_direction(&mut self.rate)?,
            "invalidate" => self.invalidate = line.flag()?,
            "fadvise_hint" => self.advises = line.flag()?,
            "stonewall" | "wait_for_previous" => self.stonewall = line.flag()?,
            "directory" => self.directory = Some(one_path(line)?),
            "filename" => self.filename = Some(one_path(line)?),
            "randrepeat" if !line.flag()? => {
                self.differ("the offsets come from the lab's `seed`, and are new in each round")
            }
            "refill_buffers" => self.differ("labrun's writes are incompressible without refilling a buffer for each"),
            name if NO_PART_OF_THE_JOB.contains(&name) || name.starts_with("log_") => {}
            name if DEFAULTS.contains(&(name, line.value.as_deref().unwrap_or("1"))) => {}
            _ => bail!(line.refuse("labrun has nothing that does the same. Remove it to import the rest")),
        }
        Ok(())
    }

    fn take_direction(&mut self, line: &Line) -> Result<()> {
        (self.direction, self.is_random) = match line.text()? {
            "read" => (Direction::Read, false),
            "write" => (Direction::Write, false),
            "rw" | "readwrite" => (Direction::Mixed, false),
            "randread" => (Direction::Read, true),
            "randwrite" => (Direction::Write, true),
            "randrw" => (Direction::Mixed, true),
            _ => bail!(line.refuse("labrun has read, write, rw, randread, randwrite and randrw, with no modifier")),
        };
        Ok(())
    }

    fn take_engine(&mut self, line: &Line) -> Result<()> {
        self.engine = match line.text()? {
            "psync" | "sync" => Engine::Calls,
            "vsync" | "pvsync" | "pvsync2" => {
                self.differ("labrun makes plain read and write calls, not their vectored forms");
                Engine::Calls
            }
            "mmap" => Engine::Mmap,
            "libaio" => Engine::Aio,
            "io_uring" => Engine::IoUring,
            _ => bail!(line.refuse("labrun has psync, sync, mmap, libaio and io_uring")),
        };
        Ok(())
    }

    pub fn differ(&mut self, how: impl Into<String>) {
        self.differences.push(how.into());
    }
}

fn percent(line: &Line) -> Result<u64> {
    line.text()?.parse().ok().filter(|share| *share <= 100).ok_or_else(|| line.refuse("write a number from 0 to 100"))
}

fn open_flag(line: &Line) -> Result<Option<&'static str>> {
    match line.value.as_deref() {
        Some("0" | "none") => Ok(None),
        None | Some("1" | "sync") => Ok(Some("o-sync")),
        Some("dsync") => Ok(Some("o-dsync")),
        Some(_) => Err(line.refuse("write none, sync or dsync")),
    }
}

fn reserves(line: &Line) -> Result<bool> {
    match line.text()? {
        "0" | "none" => Ok(false),
        "1" | "native" | "posix" => Ok(true),
        _ => Err(line.refuse("labrun has none, native and posix")),
    }
}

fn zipf(line: &Line) -> Result<Option<f64>> {
    match line.text()?.split_once(':') {
        None if line.text()? == "random" => Ok(None),
        Some(("zipf", theta)) if let Ok(theta) = theta.parse() => Ok(Some(theta)),
        _ => Err(line.refuse("labrun has random, and zipf with its theta alone, as in zipf:1.2")),
    }
}

fn one_path(line: &Line) -> Result<String> {
    let path = line.text()?;
    if path.replace("\\:", "").contains(':') {
        bail!(line.refuse("an arm works on one file: give one path"));
    }
    if path.starts_with("/dev/") && !path.starts_with("/dev/shm") {
        bail!(line.refuse("labrun never opens a device: give a `directory` on a file system there, and a `size`"));
    }
    Ok(path.replace("\\:", ":"))
}
