//! Safe wrappers for what the kernel offers and no library wraps safely. All `unsafe` is here.

#![allow(unsafe_code)]

mod extents;
mod fork;
mod malloc;
mod map;
mod mark;
mod mount;
pub mod pagecache;
mod prefetch;
mod queue;
mod writeback;

pub use extents::{clone_range, shares_blocks};
pub use fork::start_by_fork;
pub use malloc::share_heaps_between_threads;
pub use map::{map_file, map_file_mut};
pub use mark::mark_trace;
pub use mount::{keep_mounts_private, mount_read_only};
pub use prefetch::prefetch;
pub use queue::{Completion, Direction, Interface, Queue, Request};
pub use writeback::write_back;
