//! `labrun host`.

use super::exit::{Exit, Outcome};
use super::print;
use super::run::DEFAULT_SCRATCH;
use crate::model::Host;
use crate::{host, run};
use std::path::PathBuf;

/// Show this host's facts, what it supports, and what will make it noisy
#[derive(clap::Args)]
#[command(after_help = "Example:\n  labrun host --scratch /mnt/nvme")]
pub struct Args {
    /// A folder on the file system to describe
    #[arg(long, value_name = "DIR", default_value = DEFAULT_SCRATCH)]
    scratch: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Outcome {
    let host = host::describe(&args.scratch, None)?;
    let abilities = run::support::abilities(&args.scratch).unwrap_or_else(|error| vec![("scratch", Err(error))]);
    let missing = abilities.into_iter().map(|(name, works)| (name, works.err().map(|why| format!("{why:#}"))));
    if args.json {
        let mut json = serde_json::to_value(&host)?;
        json["supports"] = missing
            .map(|(name, why)| (name, serde_json::json!({ "supported": why.is_none(), "reason": why })))
            .collect();
        json["noise"] = noise(&host).into();
        print::out(format_args!("{json:#}\n"))?;
    } else {
        let mut lines: Vec<String> =
            facts(&host).into_iter().map(|(name, value)| format!("{name:<13}{value}")).collect();
        lines.push(String::new());
        lines.extend(missing.map(|(name, why)| why.map_or(format!("✓ {name}"), |why| format!("✗ {name}: {why}"))));
        lines.extend(noise(&host).iter().map(|warning| format!("! {warning}")));
        print::out(print::tame(lines.join("\n")) + "\n")?;
    }
    Ok(Exit::Done)
}

fn facts(host: &Host) -> Vec<(&'static str, String)> {
    let storage = &host.storage;
    let list = |parts: Vec<Option<String>>| {
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
    };
    let facts = [
        ("label", Some(host.label.clone())),
        ("CPU", Some(format!("{}, {} cores, {}", host.cpu, host.cores, host.architecture))),
        (
            "CPU caches",
            list(host.cpu_caches.iter().map(|cache| Some(format!("L{} {}", cache.level, cache.bytes))).collect()),
        ),
        ("governor", host.governor.clone()),
        (
            "memory",
            list(vec![
                Some(host.ram_bytes.rounded()),
                Some(format!("swap {}", host.swap_bytes.rounded())),
                host.cgroup_limit_bytes.map(|limit| format!("cgroup limit {}", limit.rounded())),
            ]),
        ),
        ("huge pages", host.huge_pages.clone()),
        ("kernel", list(vec![Some(host.kernel.clone()), host.distribution.clone()])),
        (
            "inside",
            list(vec![
                host.virtual_machine.as_ref().map(|name| format!("virtual machine ({name})")),
                host.wsl.then(|| "WSL".into()),
                host.container.clone(),
            ])
            .or(Some("no virtual machine or container that can be seen".into())),
        ),
        ("file system", Some(format!("{} ({})", storage.file_system, storage.mount_options.join(",")))),
        (
            "device",
            list(vec![
                storage.device.clone(),
                storage.model.clone(),
                storage.scheduler.as_ref().map(|name| format!("scheduler {name}")),
                storage.readahead_bytes.map(|bytes| format!("readahead {bytes}")),
            ]),
        ),
        ("load average", host.load_average.map(|load| format!("{load:.2}"))),
    ];
    facts.into_iter().map(|(name, value)| (name, value.unwrap_or("not shown by this kernel".into()))).collect()
}

fn noise(host: &Host) -> Vec<String> {
    let warnings = [
        (host.virtual_machine.is_some(), "virtual machine: other guests share the CPU and the disk, and \"cold\" covers this kernel's cache, not the host's".into()),
        (host.balloon, "the hypervisor takes free memory back, so a sample that needs fresh memory is sometimes much slower".into()),
        (host.storage.is_loop_device(), "loop device: its backing file has a cache of its own, so put --scratch on a real disk".into()),
        (host.governor.as_ref().is_some_and(|governor| governor != "performance"), "the CPU's speed varies with its load: `cpupower frequency-set -g performance` steadies it".into()),
        (host.load_average.is_some_and(|load| load > 0.25 * host.cores as f64), format!("load average {:.2}: stop other work first", host.load_average.unwrap_or(0.0))),
        (host.swap_bytes.0 > 0, "swap is on: an arm that nears the size of memory may swap".into()),
        (cfg!(debug_assertions), "debug build: built-in arms run many times slower; build with --release".into()),
    ];
    warnings.into_iter().filter_map(|(applies, warning): (bool, String)| applies.then_some(warning)).collect()
}
