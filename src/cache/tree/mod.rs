//! Status, loading, eviction and locking of whatever lies under some paths.

mod crawl;
mod entry;
mod evict;
mod holders;
mod lock;
mod select;
mod status;
mod touch;

use super::pace;

pub use crawl::{Crawl, Extent, Seen};
pub use entry::Notice;
pub use evict::{Evicted, Reason, Stayed};
pub use lock::Locked;
pub use select::{Part, Selection, Skip};
pub use status::{FileStatus, Ranked, Status};
