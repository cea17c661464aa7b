//! `labrun host`.

use super::exit::{Exit, Outcome};
use super::flags::DEFAULT_SCRATCH;
use super::print;
use crate::model::Host;
use crate::{host, report, run};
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
        let facts = [("Label".to_owned(), host.label.clone())].into_iter().chain(report::describe_host(&host));
        let mut lines: Vec<String> = facts.map(|(name, value)| format!("{name:<9}{value}")).collect();
        lines.push(String::new());
        lines.extend(missing.map(|(name, why)| why.map_or(format!("✓ {name}"), |why| format!("✗ {name}: {why}"))));
        lines.extend(noise(&host).iter().map(|warning| format!("! {warning}")));
        print::out(print::tame(lines.join("\n")) + "\n")?;
    }
    Ok(Exit::Done)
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
