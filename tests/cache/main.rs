//! The page cache, through the library and through `labrun cache`, against the running kernel.

mod actions;
mod command;
mod fixtures;
mod locks;
mod mounts;
mod scratch;
mod status;
mod users;
mod vmtouch;
