//! Marks in a system-call trace.

/// Closes a descriptor that cannot exist, which does nothing but show `mark` to a tracer.
pub fn mark_trace(mark: i32) {
    assert!(mark < 0);
    // SAFETY: no open descriptor is negative, so the call fails with EBADF.
    unsafe { libc::close(mark) };
}
