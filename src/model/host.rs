//! Facts about the machine and its storage. `None` is what it would not tell.

mod facts;

pub use facts::{FACTS, Fact, Part};

use crate::units::Bytes;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    /// `--host-label`, or else made from the CPU's name. Never the host name.
    pub label: String,
    pub architecture: String,
    pub cpu: String,
    /// Logical CPUs that labrun may use.
    pub cores: usize,
    pub physical_cores: Option<usize>,
    /// Data and unified caches, by rising level.
    pub cpu_caches: Vec<CpuCache>,
    pub governor: Option<String>,
    pub ram_bytes: Bytes,
    pub swap_bytes: Bytes,
    /// Only where it is below the RAM.
    pub cgroup_limit_bytes: Option<Bytes>,
    pub page_bytes: Bytes,
    pub kernel: String,
    pub distribution: Option<String>,
    /// The hypervisor's name, or `unknown` where there is one that gives none.
    pub virtual_machine: Option<String>,
    /// The hypervisor takes free pages back, and the next use of one waits for it to be given again.
    pub balloon: bool,
    pub wsl: bool,
    pub container: Option<String>,
    /// Transparent huge pages: `always`, `madvise` or `never`.
    pub huge_pages: Option<String>,
    /// Over the minute before the run.
    pub load_average: Option<f64>,
    /// Under the scratch directory.
    pub storage: Storage,
}

impl Host {
    /// The memory that labrun can have: what sizes relative to RAM refer to.
    pub fn usable_ram(&self) -> Bytes {
        self.cgroup_limit_bytes.unwrap_or(self.ram_bytes)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CpuCache {
    pub level: u8,
    pub bytes: Bytes,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Storage {
    pub file_system: String,
    /// Only options from a list known to hold no path, address or name.
    pub mount_options: Vec<String>,
    /// The kernel's name for the disk, such as `nvme0n1` or `loop3`.
    pub device: Option<String>,
    pub model: Option<String>,
    pub rotational: Option<bool>,
    pub scheduler: Option<String>,
    pub readahead_bytes: Option<Bytes>,
}

impl Storage {
    pub fn is_loop_device(&self) -> bool {
        self.device.as_deref().is_some_and(|device| device.starts_with("loop"))
    }

    /// The page cache is all the storage there is.
    pub fn is_memory(&self) -> bool {
        matches!(self.file_system.as_str(), "tmpfs" | "ramfs" | "rootfs" | "devtmpfs" | "hugetlbfs")
    }
}
