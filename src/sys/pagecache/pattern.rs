//! Shell patterns as the C library reads them, with its classes and escapes, on names that need not be UTF-8.

use std::ffi::CStr;

pub fn fnmatch(pattern: &CStr, name: &CStr) -> bool {
    // SAFETY: both are live strings that end in NUL, and the call only reads them.
    unsafe { libc::fnmatch(pattern.as_ptr(), name.as_ptr(), 0) == 0 }
}
