//! The C library's allocator.

/// glibc reserves 64 MiB of address space for each thread that allocates, which soon meets `ulimit -v`.
pub fn share_heaps_between_threads() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only sets a number, under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 2);
    }
}
