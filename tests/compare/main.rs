//! `labrun compare`, on runs whose samples are scripted and on runs that it measured.

mod across;
mod conclusions;
mod folders;
mod matching;
mod outputs;
#[allow(dead_code, reason = "the tests of reports use the rest")]
#[path = "../report/scripted.rs"]
mod scripted;
mod shelf;
