//! The page-cache calls that need `unsafe`.
