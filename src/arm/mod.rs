//! The sampled process, and the plain code that checks it.
//!
//! The runner starts labrun again with a [`Job`]. That worker gets ready, says so, waits while the runner
//! sets the cache state, does the job under the timer, and sends a [`Reply`].

pub mod answer;
mod buffer;
mod builtin;
mod command;
mod direct;
mod disks;
mod filler;
mod function;
mod input;
mod job;
mod launcher;
mod layout;
mod ledger;
mod metadata;
mod meter;
mod method;
mod output;
mod pace;
mod placement;
mod reference;
mod route;
mod target;
mod trace;
mod transfer;
mod tree;
mod usage;
mod verify;
mod view;
mod watch;
mod work;
mod worker;

pub use command::condense;
pub use direct::alignment as direct_alignment;
pub use disks::choose as choose_disks;
pub use function::FunctionJob;
pub use input::Input;
pub use job::{BuiltInJob, CommandJob, GO, Job, Reply, Task};
pub use method::try_queue;
pub use pace::stop_early;
pub use reference::{Reference, reference};
pub use route::Seeds;
pub use trace::{count_calls, strace_arguments};
pub use verify::Output;
pub use view::View;
pub use watch::Watch;
pub use worker::{WORKER_FLAG, serve, terminal_stops};
