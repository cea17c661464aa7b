//! Reproducible file-I/O experiments. Data flows one way: lab, plan, samples, record, summary, report.
//!
//! The library exists for the `labrun` binary and its tests. Its interface is not stable.

pub mod analysis;
pub mod cache;
pub mod cli;
pub mod model;
pub mod record;
pub mod report;
pub mod stats;
pub mod sys;
pub mod units;
