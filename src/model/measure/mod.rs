//! Measures: the numbers that a sample yields. Each is declared once, in [`Measure::declaration`], and intervals,
//! claims, tables, charts, notes and comparisons are derived from that.

mod given;
mod metric;
mod observed;
mod reading;

pub use metric::Metric;
pub use observed::Observed;
pub use reading::{Missing, Moved, Origin, Reading};

use super::{Case, NoDevice, Percentile};
use crate::units::{Bytes, Nanos};
use reading::Taken;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt;
use strum::{Display, EnumIter, IntoEnumIterator, VariantArray};

#[derive(Clone, Debug, Default, PartialEq, EnumIter, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub enum Measure {
    #[default]
    Time,
    Throughput,
    Ops,
    Cpu,
    Memory,
    AnonymousMemory,
    Output,
    StorageRead,
    StorageWritten,
    Requests,
    RequestSize,
    Depth,
    Flushes,
    Switches,
    RunQueue,
    FirstCall,
    PageFaults,
    Background,
    #[strum(disabled)]
    Percentile(Percentile),
    /// A number that the user's code reports.
    #[strum(disabled)]
    Own(Metric),
}

/// What a measure's values are counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Quantity {
    #[serde(rename = "s")]
    Seconds,
    #[serde(rename = "B")]
    Bytes,
    #[serde(rename = "B/s")]
    BytesPerSecond,
    #[serde(rename = "1/s")]
    PerSecond,
    #[serde(rename = "1")]
    Number,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Better {
    Lower,
    Higher,
}

/// Gives the reason why a case cannot yield a measure, as a clause about the case.
type Obstacle = fn(&Case) -> Option<&'static str>;

struct Declaration {
    name: &'static str,
    unit: Quantity,
    better: Better,
    read: fn(&Taken) -> Result<(f64, Origin), Missing>,
    obstacle: Obstacle,
}

/// How a measure is defined: by a declaration of its own, or as one of a family.
enum Definition<'a> {
    Declared(Declaration),
    Percentile(Percentile),
    Own(&'a Metric),
}

fn counted(value: Option<f64>) -> Result<(f64, Origin), Missing> {
    value.map(|value| (value, Origin::Counted)).ok_or(Missing::Unmeasured)
}

fn counted_bytes(bytes: Option<Bytes>) -> Result<(f64, Origin), Missing> {
    counted(bytes.map(|bytes| bytes.0 as f64))
}

fn of_device(count: Result<f64, NoDevice>) -> Result<(f64, Origin), Missing> {
    match count {
        Err(NoDevice::Shared) => Err(Missing::SharedDevice),
        count => counted(count.ok()),
    }
}

impl Measure {
    fn declaration(&self) -> Definition<'_> {
        Definition::Declared(match self {
            Measure::Time => Declaration {
                name: "time",
                unit: Quantity::Seconds,
                better: Better::Lower,
                read: |taken| Ok((taken.seconds(), taken.clock())),
                obstacle: given::always,
            },
            Measure::Throughput => Declaration {
                name: "throughput",
                unit: Quantity::BytesPerSecond,
                better: Better::Higher,
                read: |taken| taken.moved().map(|moved| (moved.bytes().0 as f64 / taken.seconds(), moved.origin())),
                obstacle: given::throughput,
            },
            Measure::Ops => Declaration {
                name: "ops",
                unit: Quantity::PerSecond,
                better: Better::Higher,
                read: |taken| counted(taken.measured.operations.map(|count| count as f64 / taken.seconds())),
                obstacle: given::operations,
            },
            Measure::Cpu => Declaration {
                name: "cpu",
                unit: Quantity::Seconds,
                better: Better::Lower,
                read: |taken| counted(Some(taken.measured.cpu_seconds())),
                obstacle: given::always,
            },
            Measure::Memory => Declaration {
                name: "memory",
                unit: Quantity::Bytes,
                better: Better::Lower,
                read: |taken| counted_bytes(taken.measured.peak_rss_bytes),
                obstacle: given::always,
            },
            Measure::AnonymousMemory => Declaration {
                name: "anonymous-memory",
                unit: Quantity::Bytes,
                better: Better::Lower,
                read: |taken| counted_bytes(taken.measured.anon_bytes),
                obstacle: given::always,
            },
            Measure::Output => Declaration {
                name: "output",
                unit: Quantity::Bytes,
                better: Better::Lower,
                read: |taken| counted_bytes(taken.measured.output_bytes).or(Err(Missing::NoOutput)),
                obstacle: given::output,
            },
            Measure::StorageRead => Declaration {
                name: "storage-read",
                unit: Quantity::Bytes,
                better: Better::Lower,
                read: |taken| counted_bytes(taken.measured.storage_read_bytes),
                obstacle: given::always,
            },
            Measure::StorageWritten => Declaration {
                name: "storage-written",
                unit: Quantity::Bytes,
                better: Better::Lower,
                read: |taken| of_device(taken.measured.written_bytes()),
                obstacle: given::always,
            },
            Measure::FirstCall => Declaration {
                name: "first-call",
                unit: Quantity::Seconds,
                better: Better::Lower,
                read: |taken| counted(taken.measured.first_call_ns.map(Nanos::seconds)),
                obstacle: given::first_call,
            },
            Measure::Requests => Declaration {
                name: "requests",
                unit: Quantity::Number,
                better: Better::Lower,
                read: |taken| of_device(taken.measured.requests()),
                obstacle: given::always,
            },
            Measure::RequestSize => Declaration {
                name: "request-size",
                unit: Quantity::Bytes,
                better: Better::Higher,
                read: |taken| of_device(taken.measured.request_bytes()),
                obstacle: given::always,
            },
            Measure::Depth => Declaration {
                name: "depth",
                unit: Quantity::Number,
                better: Better::Higher,
                read: |taken| of_device(taken.measured.depth()),
                obstacle: given::always,
            },
            Measure::Flushes => Declaration {
                name: "flushes",
                unit: Quantity::Number,
                better: Better::Lower,
                read: |taken| of_device(taken.measured.flushes()),
                obstacle: given::always,
            },
            Measure::Switches => Declaration {
                name: "switches",
                unit: Quantity::Number,
                better: Better::Lower,
                read: |taken| counted(taken.measured.context_switches()),
                obstacle: given::always,
            },
            Measure::RunQueue => Declaration {
                name: "run-queue",
                unit: Quantity::Seconds,
                better: Better::Lower,
                read: |taken| counted(taken.measured.run_queue_seconds()),
                obstacle: given::always,
            },
            Measure::Background => Declaration {
                name: "background",
                unit: Quantity::BytesPerSecond,
                better: Better::Higher,
                read: |taken| {
                    counted(taken.measured.background.map(|job| job.bytes.0 as f64 / job.elapsed_ns.seconds()))
                },
                obstacle: given::background,
            },
            Measure::PageFaults => Declaration {
                name: "page-faults",
                unit: Quantity::Number,
                better: Better::Lower,
                read: |taken| counted(Some(taken.measured.minor_faults as f64 + taken.measured.major_faults as f64)),
                obstacle: given::always,
            },
            Measure::Percentile(percentile) => return Definition::Percentile(*percentile),
            Measure::Own(metric) => return Definition::Own(metric),
        })
    }

    /// Every measure that needs no `[metrics]`.
    pub fn built_in() -> impl Iterator<Item = Measure> {
        Measure::iter().chain(Percentile::all().map(Measure::Percentile))
    }

    /// The built-in measure of this name.
    pub fn named(name: &str) -> Option<Measure> {
        Measure::built_in().find(|measure| measure.name() == name)
    }

    pub fn name(&self) -> Cow<'_, str> {
        match self.declaration() {
            Definition::Declared(declared) => declared.name.into(),
            Definition::Percentile(percentile) => percentile.to_string().into(),
            Definition::Own(metric) => metric.name.as_str().into(),
        }
    }

    pub fn unit(&self) -> Quantity {
        match self.declaration() {
            Definition::Declared(declared) => declared.unit,
            Definition::Percentile(_) => Quantity::Seconds,
            Definition::Own(metric) => metric.quantity(),
        }
    }

    /// `None` for a metric whose lab does not say. Such a one cannot rank cases.
    pub fn better(&self) -> Option<Better> {
        match self.declaration() {
            Definition::Declared(declared) => Some(declared.better),
            Definition::Percentile(_) => Some(Better::Lower),
            Definition::Own(metric) => metric.better,
        }
    }

    /// A case that is better by this measure is called faster.
    pub fn is_speed(&self) -> bool {
        matches!(self, Measure::Time | Measure::Throughput | Measure::Ops)
    }

    /// Why `case` cannot yield this measure, as a clause about the case. It is known before anything runs.
    pub fn obstacle(&self, case: &Case) -> Option<&'static str> {
        match self.declaration() {
            Definition::Declared(declared) => (declared.obstacle)(case),
            Definition::Percentile(percentile) => given::calls(case, percentile.of),
            Definition::Own(_) => given::metrics(case),
        }
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.name())
    }
}

/// A record holds a built-in measure by its name, and a metric whole.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Name(String),
    Own(Metric),
}

impl From<Measure> for Stored {
    fn from(measure: Measure) -> Stored {
        match measure {
            Measure::Own(metric) => Stored::Own(metric),
            built_in => Stored::Name(built_in.to_string()),
        }
    }
}

impl TryFrom<Stored> for Measure {
    type Error = String;

    fn try_from(stored: Stored) -> Result<Measure, String> {
        match stored {
            Stored::Name(name) => Measure::named(&name).ok_or(format!("this labrun has no measure `{name}`")),
            Stored::Own(metric) => Ok(Measure::Own(metric)),
        }
    }
}

/// What timed samples have to record beyond the usual. Each costs a little time, so it is done only when wanted,
/// and then by every case of the lab alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effort {
    pub time_calls: bool,
    pub watch_memory: bool,
}

impl Effort {
    pub fn for_measures<'a>(measures: impl IntoIterator<Item = &'a Measure>) -> Effort {
        let mut effort = Effort::default();
        for measure in measures {
            effort.time_calls |= matches!(measure, Measure::Percentile(_));
            effort.watch_memory |= matches!(measure, Measure::Memory | Measure::AnonymousMemory);
        }
        effort
    }
}
