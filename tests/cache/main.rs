//! The page cache, through the library and through `labrun cache`, against the running kernel.

mod fixtures;
mod scratch;
