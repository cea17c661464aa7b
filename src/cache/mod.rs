//! Sees and sets the page cache, for runs and for `labrun cache` alike.
//!
//! The functions here take a fixture as a list of regular files. They work through many in parallel, and start no
//! thread for one. [`tree`] does the same jobs on whatever a crawl finds, without holding a list.

mod evict;
mod load;
mod pace;
mod probe;
mod residency;
mod share;
mod span;
pub mod tree;
mod trial;

pub use evict::{Eviction, evict};
pub use load::load;
pub use probe::{Count, Unwritten};
pub use residency::{Residency, map, residency};
pub use share::{load_share, piece_pages};
pub use trial::{Glance, WholeRead, fetched_by_reading};
