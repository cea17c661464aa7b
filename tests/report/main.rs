//! Summaries, reports and posts, from records whose samples are scripted rather than measured.

mod charts;
mod claims;
mod command;
mod editing;
mod engines;
mod functions;
mod measures;
mod notes;
mod opening;
mod publish;
mod safety;
mod scripted;
mod shipped;
mod stalls;
mod summary;
mod wording;
mod workloads;
