//! A number that the user's code reports, and what `[metrics]` says of it.

use super::reading::{Missing, Origin, Taken};
use super::{Better, Quantity};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    pub name: String,
    /// Seconds, bytes or a plain number.
    pub unit: Quantity,
    /// How many of those a reported 1 is: 0.001 for milliseconds.
    pub scale: f64,
    /// It is divided by the sample's time.
    pub rate: bool,
    pub better: Option<Better>,
}

impl Metric {
    /// The metric that gives a throughput.
    pub const BYTES: &str = "bytes";

    /// One that the lab says nothing of.
    pub fn undeclared(name: &str) -> Metric {
        let unit = if name == Metric::BYTES { Quantity::Bytes } else { Quantity::Number };
        Metric { name: name.to_owned(), unit, scale: 1.0, rate: false, better: None }
    }

    pub(super) fn quantity(&self) -> Quantity {
        match (self.rate, self.unit) {
            (false, unit) => unit,
            (true, Quantity::Bytes) => Quantity::BytesPerSecond,
            (true, _) => Quantity::PerSecond,
        }
    }

    pub(super) fn read(&self, taken: &Taken) -> Result<(f64, Origin), Missing> {
        let amount = taken.measured.metrics.get(&self.name).ok_or(Missing::Unreported)? * self.scale;
        Ok((if self.rate { amount / taken.seconds() } else { amount }, Origin::Reported))
    }
}
