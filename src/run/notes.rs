//! What is remembered of a fixture's cache from one sample to the next.

use crate::cache::{Glance, WholeRead};
use crate::model::WarmBy;
use crate::units::Bytes;

#[derive(Default)]
pub struct CacheNotes {
    pub loaded: Loaded,
    pub glance: Option<Glance>,
    pub whole_read: Option<WholeRead>,
}

/// What last loaded the fixture. Resident is not enough: each way of loading leaves folios of its own size.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Loaded {
    #[default]
    Unknown,
    Recipe {
        warm_by: WarmBy,
        limit: Option<Bytes>,
        as_found: bool,
    },
    PassOf(usize),
}

impl CacheNotes {
    /// Something other than a sample has read the fixture.
    pub fn forget(&mut self) {
        self.loaded = Loaded::Unknown;
    }
}
