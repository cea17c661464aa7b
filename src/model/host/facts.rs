//! What is said about a machine. `labrun host`, a report's machine table and a comparison's differences all read this list.
//!
//! The words of each fact are in `templates/lang/host`.

use super::{Host, Storage};
use crate::units::{Bytes, significant};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Part {
    Cpu,
    Memory,
    Kernel,
    System,
    Storage,
}

pub struct Fact {
    pub name: &'static str,
    pub part: Part,
    /// `None` where the machine has no such thing, or would not tell. It is given the storage to speak of.
    pub read: fn(&Host, &Storage) -> Option<String>,
    /// False for what changes by the minute, and so does not tell two machines apart.
    pub is_lasting: bool,
}

const fn fact(name: &'static str, part: Part, read: fn(&Host, &Storage) -> Option<String>) -> Fact {
    Fact { name, part, read, is_lasting: true }
}

pub const FACTS: &[Fact] = &[
    fact("cpu", Part::Cpu, |host, _| Some(host.cpu.clone())),
    fact("architecture", Part::Cpu, |host, _| Some(host.architecture.clone())),
    fact("cores", Part::Cpu, |host, _| Some(host.cores.to_string())),
    fact("physical-cores", Part::Cpu, |host, _| {
        host.physical_cores.filter(|physical| *physical < host.cores).map(|physical| physical.to_string())
    }),
    fact("cpu-caches", Part::Cpu, |host, _| {
        listed(host.cpu_caches.iter().map(|cache| format!("L{} {}", cache.level, cache.bytes)))
    }),
    fact("governor", Part::Cpu, |host, _| host.governor.clone()),
    fact("memory", Part::Memory, |host, _| Some(host.ram_bytes.rounded())),
    fact("memory-limit", Part::Memory, |host, _| host.cgroup_limit_bytes.map(Bytes::rounded)),
    fact("swap", Part::Memory, |host, _| (host.swap_bytes.0 > 0).then(|| host.swap_bytes.rounded())),
    fact("kernel", Part::Kernel, |host, _| Some(host.kernel.clone())),
    fact("page-size", Part::Kernel, |host, _| Some(host.page_bytes.to_string())),
    fact("huge-pages", Part::Kernel, |host, _| host.huge_pages.clone()),
    fact("distribution", Part::System, |host, _| host.distribution.clone()),
    fact(
        "virtual-machine",
        Part::System,
        |host, _| {
            if host.wsl { Some("WSL".into()) } else { host.virtual_machine.clone() }
        },
    ),
    fact("balloon", Part::System, |host, _| host.balloon.then(|| true.to_string())),
    fact("container", Part::System, |host, _| host.container.clone()),
    Fact { is_lasting: false, ..fact("load", Part::System, |host, _| host.load_average.map(significant)) },
    fact("file-system", Part::Storage, |_, storage| Some(storage.file_system.clone())),
    fact("mount-options", Part::Storage, |_, storage| listed(storage.mount_options.iter().cloned())),
    fact("device", Part::Storage, |_, storage| storage.device_name()),
    fact("rotational", Part::Storage, |_, storage| (storage.rotational == Some(true)).then(|| true.to_string())),
    fact("scheduler", Part::Storage, |_, storage| storage.scheduler.clone()),
    fact("readahead", Part::Storage, |_, storage| storage.readahead_bytes.map(|bytes| bytes.to_string())),
];

fn listed(items: impl Iterator<Item = String>) -> Option<String> {
    Some(Vec::from_iter(items).join(", ")).filter(|list| !list.is_empty())
}

impl Storage {
    /// With its model. A loop device's number is whichever was free, and is left out.
    pub fn device_name(&self) -> Option<String> {
        let name = if self.is_loop_device() { Some("loop".into()) } else { self.device.clone() };
        listed(name.into_iter().chain(self.model.clone()))
    }
}
