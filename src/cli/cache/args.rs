//! The flags. The short ones are vmtouch's.

use crate::cache::tree::{Part, Selection};
use crate::units::{parse_duration, parse_size};
use clap::{ArgAction, ArgGroup};
use std::ffi::{CString, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

/// Show, load, evict or lock files in the page cache, with vmtouch's flags
#[derive(clap::Args)]
#[command(disable_help_flag = true, args_override_self = true)]
#[command(group(ArgGroup::new("locking").args(["lock", "lock_all"])))]
pub struct Args {
    /// Files and directories. With no action, their status is shown
    #[arg(value_name = "PATH", required_unless_present = "batch")]
    pub paths: Vec<PathBuf>,

    /// Load pages into the cache
    #[arg(short, long, help_heading = "Actions")]
    pub touch: bool,
    /// Evict pages, writing dirty ones first
    #[arg(short, long, conflicts_with_all = ["touch", "locking"], help_heading = "Actions")]
    pub evict: bool,
    /// Load pages and keep them locked in memory until stopped
    #[arg(short, long, help_heading = "Actions")]
    pub lock: bool,
    /// As --lock, and lock this process's own memory too
    #[arg(short = 'L', long, help_heading = "Actions")]
    pub lock_all: bool,

    /// Hold the lock in the background
    #[arg(short, long, requires = "locking", help_heading = "Locking")]
    pub daemon: bool,
    /// Return only when the daemon has locked the pages, or has failed
    #[arg(short, long, requires = "daemon", help_heading = "Locking")]
    pub wait: bool,
    /// Keep the process id in FILE while the pages are locked
    #[arg(short = 'P', long, value_name = "FILE", requires = "locking", help_heading = "Locking")]
    pub pidfile: Option<PathBuf>,

    /// Skip files larger than SIZE, such as 4096, 100M or 1.5G
    #[arg(short, long, value_name = "SIZE", value_parser = size, help_heading = "Selection")]
    max_size: Option<u64>,
    /// Take only this part of each file, such as 4k-50k, 1G- or -5M
    #[arg(short = 'p', long, allow_hyphen_values = true, help_heading = "Selection")]
    range: Option<Part>,
    /// Follow symbolic links
    #[arg(short, long, help_heading = "Selection")]
    follow: bool,
    /// Stay on the file system of each PATH
    #[arg(short = 'F', long, help_heading = "Selection")]
    one_file_system: bool,
    /// Count a file again for each of its hard links
    #[arg(short = 'h', long, help_heading = "Selection")]
    hard_links: bool,
    /// Leave out files and directories whose name matches; may be repeated
    #[arg(short, long, value_name = "PATTERN", allow_hyphen_values = true, help_heading = "Selection")]
    ignore: Vec<OsString>,
    /// Take only files whose name matches; may be repeated
    #[arg(short = 'I', long, value_name = "PATTERN", allow_hyphen_values = true, help_heading = "Selection")]
    include: Vec<OsString>,
    /// Read more paths from FILE, one a line; - is standard input
    #[arg(short, long, value_name = "FILE", help_heading = "Selection")]
    pub batch: Option<PathBuf>,
    /// The paths of --batch end in NUL, as from `find -print0`
    #[arg(short = '0', long, help_heading = "Selection")]
    pub null: bool,

    /// List each file, with a map of its resident pages
    #[arg(short, long, help_heading = "Output")]
    pub verbose: bool,
    /// Print errors only
    #[arg(short, long, conflicts_with_all = ["verbose", "json", "top", "watch"], help_heading = "Output")]
    pub quiet: bool,
    /// Print the result as one line of JSON
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// List the N files with the most cached pages
    #[arg(long, value_name = "N", conflicts_with_all = ["evict", "locking"], help_heading = "Output")]
    pub top: Option<usize>,
    /// Show the status again every second, or as often as in --watch=250ms
    #[arg(long, value_name = "EVERY", num_args = 0..=1, require_equals = true, default_missing_value = "1s")]
    #[arg(value_parser = interval, conflicts_with_all = ["touch", "evict", "locking"], help_heading = "Output")]
    pub watch: Option<Duration>,

    /// Print help
    #[arg(long, action = ArgAction::Help)]
    help: Option<bool>,
}

impl Args {
    pub fn selection(&self) -> anyhow::Result<Selection> {
        let patterns = |all: &[OsString]| all.iter().map(|one| CString::new(one.as_bytes())).collect::<Result<_, _>>();
        Ok(Selection {
            follow_links: self.follow,
            one_file_system: self.one_file_system,
            count_hard_links: self.hard_links,
            ignore: patterns(&self.ignore)?,
            include: patterns(&self.include)?,
            max_size: self.max_size,
            part: self.range.unwrap_or_default(),
        })
    }

    pub fn locks(&self) -> bool {
        self.lock || self.lock_all
    }
}

fn size(text: &str) -> Result<u64, String> {
    parse_size(text).map(|size| size.bytes.0)
}

/// A bare number is seconds, as for `watch`.
fn interval(text: &str) -> Result<Duration, String> {
    let every = parse_duration(&text.parse::<f64>().map_or(text.into(), |seconds| format!("{seconds}s")))?;
    if every.0 == 0 { Err("it must be longer than 0".into()) } else { Ok(every.into()) }
}
