//! Status, loading, eviction and locking of whatever lies under some paths.

mod crawl;
mod evict;
mod holders;
mod lock;
mod select;
mod status;
mod touch;

pub use crawl::{Crawl, Notice, Seen};
pub use evict::{Evicted, Reason, Stayed};
pub use lock::Locked;
pub use select::{Part, Selection, Skip};
pub use status::{FileStatus, Ranked, Status, Unknown};
