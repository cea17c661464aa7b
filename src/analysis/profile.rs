//! What a case's profile shows: its busiest functions, and what the kernel was doing for it.

use crate::model::{Profile, Wait};
use serde::Serialize;
use std::collections::BTreeMap;
use strum::Display;

const MOST_LISTED: usize = 20;

/// A function, and the share of the stacks in which it was itself at work.
#[derive(Clone, Debug, Serialize)]
pub struct FunctionShare {
    pub function: String,
    pub share: f64,
}

/// Kernel work that readers know by a name, which spreads over many functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Activity {
    PageFaults,
    Unmapping,
    Copying,
    Readahead,
    AllocatingBlocks,
    StartingPrograms,
}

/// Parts of the names of the kernel's functions. The innermost frame that has one decides.
const SIGNS: [(Activity, &[&str]); 6] = [
    (Activity::PageFaults, &["handle_mm_fault", "do_user_addr_fault", "_page_fault"]),
    (Activity::Unmapping, &["munmap", "exit_mmap"]),
    (Activity::Copying, &["_to_iter", "_from_iter", "copy_to_user", "copy_from_user"]),
    (Activity::Readahead, &["page_cache_ra_", "page_cache_sync_ra", "page_cache_async_ra"]),
    (
        Activity::AllocatingBlocks,
        &["ext4_mb_new_blocks", "ext4_da_get_block_prep", "xfs_bmapi_write", "xfs_bmapi_reserve"],
    ),
    (Activity::StartingPrograms, &["execve", "kernel_clone"]),
];

#[derive(Clone, Debug, Serialize)]
pub struct Profiled {
    pub passes: u32,
    pub stacks: u64,
    /// The stacks are of user code alone.
    pub kernel_hidden: bool,
    /// The kernel was sampled, but would not give the names of its functions.
    pub kernel_unnamed: bool,
    /// Shares of the stacks.
    pub activities: BTreeMap<Activity, f64>,
    /// The time that threads were off the CPU for each reason, over the time of the passes.
    pub waits: BTreeMap<Wait, f64>,
    /// Shares of the stacks, by the name of their innermost frame.
    #[serde(skip)]
    pub functions: BTreeMap<String, f64>,
    #[serde(skip)]
    pub recorded: Profile,
}

impl Profiled {
    pub(super) fn new(profile: &Profile) -> Profiled {
        let stacks: u64 = profile.stacks().map(|stack| u64::from(stack.count)).sum();
        let (mut functions, mut activities) = (BTreeMap::new(), BTreeMap::new());
        for stack in profile.stacks().filter(|stack| stack.count > 0) {
            let share = f64::from(stack.count) / stacks as f64;
            if let Some(frame) = stack.frames.last() {
                *functions.entry(Profile::function(frame).to_owned()).or_default() += share;
            }
            if let Some(activity) = stack.frames.iter().rev().find_map(|frame| activity_of(frame)) {
                *activities.entry(activity).or_default() += share;
            }
        }
        let mut kernel = profile.names.iter().filter_map(|name| name.strip_suffix(Profile::KERNEL)).peekable();
        Profiled {
            passes: profile.passes,
            stacks,
            kernel_hidden: profile.kernel_hidden,
            kernel_unnamed: kernel.peek().is_some() && kernel.all(|name| name == Profile::UNNAMED_KERNEL),
            activities,
            waits: profile.waits.iter().map(|(wait, seconds)| (*wait, seconds / profile.seconds.max(1e-9))).collect(),
            functions,
            recorded: profile.clone(),
        }
    }

    pub(super) fn busiest(&self) -> Vec<FunctionShare> {
        let mut all: Vec<(&String, &f64)> = self.functions.iter().collect();
        all.sort_by(|a, b| b.1.total_cmp(a.1));
        let listed = |(function, share): (&String, &f64)| FunctionShare { function: function.clone(), share: *share };
        all.into_iter().take(MOST_LISTED).map(listed).collect()
    }
}

fn activity_of(frame: &str) -> Option<Activity> {
    let name = frame.strip_suffix(Profile::KERNEL)?;
    SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| name.contains(sign))).map(|(activity, _)| *activity)
}
