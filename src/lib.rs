//! Reproducible file-I/O experiments. Data flows one way: lab, plan, samples, record, summary, report.
//!
//! The library exists for the `labrun` binary and its tests. Its interface is not stable.

pub mod analysis;
pub mod arm;
pub mod cache;
pub mod cli;
pub mod fault;
pub mod fixture;
pub mod host;
pub mod interrupt;
pub mod lab;
pub mod model;
mod profile;
pub mod random;
pub mod record;
pub mod remote;
pub mod report;
pub mod run;
pub mod stats;
pub mod sys;
pub mod units;
