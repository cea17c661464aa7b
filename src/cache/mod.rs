//! Sees and sets the page cache, for runs and for `labrun cache` alike.
