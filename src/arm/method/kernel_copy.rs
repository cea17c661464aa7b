//! The loop that every copy inside the kernel needs, and what happens when the kernel refuses.

use super::read::Read;
use super::{Mover, Part, Sink, ended_early};
use crate::arm::job::Unsupported;
use crate::arm::meter::Meter;
use crate::arm::output::OutputFile;
use crate::model::Buffer;
use anyhow::{Result, bail};
use std::fs::File;
use std::io;

/// The most that one call moves.
const LARGEST_CALL: u64 = 0x7fff_f000;
const FALLBACK_CHUNK: usize = 256 << 10;

pub trait Step {
    const LARGEST: u64 = LARGEST_CALL;

    /// Moves up to `len` bytes from `offset`, and says how many.
    fn step(
        &mut self,
        source: &File,
        offset: u64,
        len: usize,
        output: &mut OutputFile,
        meter: &mut Meter,
    ) -> io::Result<usize>;
}

pub struct KernelCopy<S>(pub S);

impl<S: Step> Mover for KernelCopy<S> {
    fn run(&mut self, part: &Part, sink: &mut Sink) -> Result<()> {
        let (source, method) = (part.open()?, part.workload.how.method);
        let output = sink.output.as_mut().expect("a copy has an output");
        for mut span in part.route.spans() {
            while !span.is_empty() {
                let began = sink.meter.begin();
                let len = (span.end - span.start).min(S::LARGEST) as usize;
                let count = match self.0.step(&source, span.start, len, output, &mut sink.meter) {
                    Ok(0) => bail!(ended_early(span.start)),
                    Ok(count) => count as u64,
                    Err(error) => match refusal(&error).filter(|_| span.start == part.route.extent().start) {
                        None => return Err(anyhow::Error::new(error).context(format!("{method} failed"))),
                        Some(why) if !part.workload.how.fallback => bail!(Unsupported(format!(
                            "{method} was refused: {why}. `fallback = true` would go on by read and write"
                        ))),
                        Some(_) => {
                            sink.meter.fell_back = true;
                            let chunk = part.workload.how.chunk.map_or(FALLBACK_CHUNK, |chunk| chunk.0 as usize);
                            return Read::new(chunk, Buffer::Fresh)?.run(part, sink);
                        }
                    },
                };
                span.start += count;
                sink.meter.bytes += count;
                if span.is_empty() {
                    output.chunk_done()?;
                }
                sink.meter.end(began);
            }
        }
        Ok(())
    }
}

fn refusal(error: &io::Error) -> Option<&'static str> {
    match error.raw_os_error()? {
        libc::EXDEV => Some("the output is on another file system (EXDEV)"),
        libc::EOPNOTSUPP | libc::ENOTTY => Some("the file system does not support it (EOPNOTSUPP)"),
        libc::EINVAL => Some("the file system cannot do it, or not at this offset and length (EINVAL)"),
        libc::ENOSYS | libc::EPERM => Some("the kernel lacks the call or a sandbox denies it"),
        _ => None,
    }
}
