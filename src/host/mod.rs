//! Describes the machine.

mod cgroup;
mod load;
mod platform;
mod storage;

pub use cgroup::unified_group;
pub use load::LoadWatch;
pub use storage::{free_space, storage_under};

use crate::model::{CpuCache, Host};
use crate::units::{self, Bytes};
use anyhow::{Context, Result};
use std::path::Path;
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

pub fn describe(scratch: &Path, label: Option<&str>) -> Result<Host> {
    let wanted =
        RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()).with_memory(MemoryRefreshKind::everything());
    let system = System::new_with_specifics(wanted).context("cannot read this machine's facts: is /proc mounted?")?;
    let brand = system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
    let cpu = brand.map_or_else(System::cpu_arch, str::to_owned);
    let ram_bytes = Bytes(system.total_memory());
    let kernel = System::kernel_version().unwrap_or_default();
    Ok(Host {
        label: label.map_or_else(|| label_for(&cpu), str::to_owned),
        architecture: System::cpu_arch(),
        cpu,
        cores: std::thread::available_parallelism().map_or(1, usize::from),
        physical_cores: System::physical_core_count().ok(),
        cpu_caches: cpu_caches(),
        governor: fact("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"),
        ram_bytes,
        swap_bytes: Bytes(system.total_swap()),
        cgroup_limit_bytes: cgroup::memory_limit().filter(|limit| *limit < ram_bytes),
        page_bytes: Bytes(crate::sys::pagecache::page_size()),
        distribution: platform::distribution(),
        virtual_machine: platform::hypervisor(),
        balloon: platform::returns_free_pages(),
        wsl: kernel.to_lowercase().contains("microsoft"),
        container: platform::container(),
        kernel,
        huge_pages: selected("/sys/kernel/mm/transparent_hugepage/enabled"),
        load_average: System::load_average().ok().map(|load| load.one),
        storage: storage_under(scratch),
    })
}

/// What could be had now without swapping, page cache included.
pub fn available_memory() -> Option<Bytes> {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram())).ok()?;
    cgroup::memory_limit().into_iter().chain([Bytes(system.available_memory())]).min()
}

/// `Intel(R) Core(TM) i7-8550U CPU @ 1.80GHz` becomes `intel-core-i7-8550u`.
fn label_for(cpu: &str) -> String {
    let name = cpu.to_lowercase().replace("(r)", "").replace("(tm)", "");
    let words = name.split_whitespace().take_while(|word| !["@", "with", "w/"].contains(word));
    words.filter(|word| !["cpu", "processor"].contains(word) && !word.ends_with("-core")).collect::<Vec<_>>().join("-")
}

fn cpu_caches() -> Vec<CpuCache> {
    let read = |index| {
        let about = |name| fact(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/{name}"));
        about("type").filter(|kind| kind != "Instruction")?;
        Some(CpuCache { level: about("level")?.parse().ok()?, bytes: units::parse_size(&about("size")?).ok()?.bytes })
    };
    (0..8).filter_map(read).collect()
}

/// A short file of /proc or /sys.
fn fact(path: impl AsRef<Path>) -> Option<String> {
    Some(std::fs::read_to_string(path).ok()?.trim().to_owned()).filter(|text| !text.is_empty())
}

/// The word in brackets in `always [madvise] never`.
fn selected(path: impl AsRef<Path>) -> Option<String> {
    let text = fact(path)?;
    Some(text.split(['[', ']']).nth(1).unwrap_or(&text).to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_label_is_the_cpu_without_its_marketing() {
        let labels =
            ["Intel(R) Core(TM) i7-8550U CPU @ 1.80GHz", "AMD Ryzen 9 5950X 16-Core Processor"].map(super::label_for);
        assert_eq!(labels, ["intel-core-i7-8550u", "amd-ryzen-9-5950x"]);
    }
}
