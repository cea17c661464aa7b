//! The plain types that the measuring side and the reporting side share.
//!
//! Most are stored in evidence, so a field's name and meaning are part of the format: add, never change.

mod claim;
pub mod command;
mod host;
mod key;
mod measure;
mod naming;
mod plan;
mod sample;
mod settings;
mod words;

pub use claim::*;
pub use host::*;
pub use key::*;
pub use measure::*;
pub use plan::*;
pub use sample::*;
pub use settings::*;
pub use words::*;
