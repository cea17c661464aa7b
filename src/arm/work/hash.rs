//! Hashes, in lower-case hex as `xxhsum -H3`, `sha256sum` and `b3sum` print them. A tree is hashed as its files in order of path.

use super::{Tally, Worker};
use crate::model::Work;
use sha2::Digest;
use std::hash::Hasher;

pub enum Hash {
    Xxh3(Box<twox_hash::XxHash3_64>),
    Sha256(sha2::Sha256),
    Blake3(Box<blake3::Hasher>),
}

impl Hash {
    pub fn new(work: Work) -> Hash {
        match work {
            Work::Xxh3 => Hash::Xxh3(Box::default()),
            Work::Sha256 => Hash::Sha256(sha2::Sha256::new()),
            _ => Hash::Blake3(Box::default()),
        }
    }
}

impl Worker for Hash {
    fn take(&mut self, _: u64, bytes: &[u8]) {
        match self {
            Hash::Xxh3(hasher) => hasher.write(bytes),
            Hash::Sha256(hasher) => hasher.update(bytes),
            // An arm with threads runs in their pool.
            Hash::Blake3(hasher) if rayon::current_thread_index().is_some() => _ = hasher.update_rayon(bytes),
            Hash::Blake3(hasher) => _ = hasher.update(bytes),
        }
    }

    fn finish(self: Box<Self>) -> Tally {
        Tally::Digest(match *self {
            Hash::Xxh3(hasher) => format!("{:016x}", hasher.finish()),
            Hash::Sha256(hasher) => hex::encode(hasher.finalize()),
            Hash::Blake3(hasher) => hasher.finalize().to_string(),
        })
    }
}
