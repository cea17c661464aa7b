//! Carries a lab to another host, and its evidence back.
//!
//! There is one mechanism. A command of the user's, such as `ssh` or `srun`, runs `sh` on the host. Down its standard
//! input go `bootstrap.sh`, then labrun itself, then the job. Up its standard output come progress and the record.

mod agent;
mod binary;
pub mod copy;
mod link;
mod message;
mod slurm;
mod target;
mod turns;
mod visit;
mod wire;

pub use agent::{AGENT_FLAG, serve};
pub use binary::Binaries;
pub use link::Link;
pub use message::Job;
pub use slurm::Slurm;
pub use target::Target;
pub use turns::Turns;
pub use visit::{Names, Tour, Visit};
