//! io_uring.

use super::{Direction, Driver, RawRequest};
use io_uring::types::{Fd, SubmitArgs, Timespec};
use io_uring::{IoUring, Probe, opcode};
use std::io;
use std::time::Duration;

pub struct Uring(IoUring);

impl Uring {
    pub fn new(depth: usize) -> io::Result<Uring> {
        // Both flags only spare the kernel work, and kernels before 6.1 refuse them.
        let ring = match IoUring::builder().setup_single_issuer().setup_defer_taskrun().build(depth as u32) {
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) => IoUring::new(depth as u32),
            built => built,
        }?;
        // A kernel that refuses the probe leaves it empty. It came in the same release as the two requests.
        let mut probe = Probe::new();
        let _ = ring.submitter().register_probe(&mut probe);
        ensure_plain_requests(&probe)?;
        Ok(Uring(ring))
    }
}

fn ensure_plain_requests(probe: &Probe) -> io::Result<()> {
    if probe.is_supported(opcode::Read::CODE) && probe.is_supported(opcode::Write::CODE) {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::Unsupported, "its reads and writes need Linux 5.6"))
}

/// Neither a signal nor the end of a timeout is a failure.
fn one_call(entered: io::Result<usize>) -> io::Result<u64> {
    match entered {
        Err(error) if !matches!(error.raw_os_error(), Some(libc::EINTR | libc::ETIME)) => Err(error),
        _ => Ok(1),
    }
}

impl Driver for Uring {
    unsafe fn push(&mut self, RawRequest { direction, tag, fd, start, len, offset, flags }: RawRequest) {
        let entry = match direction {
            Direction::Read => opcode::Read::new(Fd(fd), start, len).offset(offset).rw_flags(flags as i32).build(),
            Direction::Write => opcode::Write::new(Fd(fd), start, len).offset(offset).rw_flags(flags as i32).build(),
        };
        // SAFETY: the caller keeps the memory valid.
        unsafe { self.0.submission().push(&entry.user_data(tag)) }.expect("no more than `depth` are in flight");
    }

    fn unsubmitted(&mut self) -> usize {
        self.0.submission().len()
    }

    fn submit(&mut self) -> io::Result<u64> {
        one_call(self.0.submit())
    }

    fn wait(&mut self, timeout: Option<Duration>) -> io::Result<u64> {
        let Some(timeout) = timeout.map(Timespec::from) else { return one_call(self.0.submit_and_wait(1)) };
        if !self.0.params().is_feature_ext_arg() {
            return Err(io::Error::new(io::ErrorKind::Unsupported, "io_uring needs Linux 5.11 to keep a `rate`"));
        }
        one_call(self.0.submitter().submit_with_args(1, &SubmitArgs::new().timespec(&timeout)))
    }

    fn pop(&mut self) -> Option<(u64, i64)> {
        self.0.completion().next().map(|entry| (entry.user_data(), entry.result().into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_that_cannot_be_probed_is_too_old_and_the_version_is_named() {
        let error = ensure_plain_requests(&Probe::new()).unwrap_err();
        assert!(error.kind() == io::ErrorKind::Unsupported && error.to_string().contains("Linux 5.6"), "{error}");
    }
}
