//! The states that the page cache can be put in before a sample.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CacheState {
    Warm,
    Cold,
    Steady,
    /// This much of the fixture, scattered.
    #[serde(untagged)]
    Share(Share),
}

/// Stored as a fraction, and held in millionths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "f64", into = "f64")]
pub struct Share(u32);

impl From<f64> for Share {
    fn from(fraction: f64) -> Share {
        Share((fraction * 1e6).round() as u32)
    }
}

impl From<Share> for f64 {
    fn from(share: Share) -> f64 {
        f64::from(share.0) / 1e6
    }
}

impl CacheState {
    pub fn words() -> Vec<String> {
        [CacheState::Warm, CacheState::Cold, CacheState::Steady].map(|state| state.to_string()).into()
    }
}

impl fmt::Display for CacheState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            CacheState::Warm => f.write_str("warm"),
            CacheState::Cold => f.write_str("cold"),
            CacheState::Steady => f.write_str("steady"),
            CacheState::Share(share) => write!(f, "{}%", f64::from(share.0) / 1e4),
        }
    }
}
