//! Safe wrappers for what the kernel offers and no library wraps safely. All `unsafe` is here.

#![allow(unsafe_code)]

mod map;
pub mod pagecache;

pub use map::map_file;
