//! The loop that every copy inside the kernel needs, and what happens when the kernel refuses.

use super::read::Read;
use super::{Mover, Part, Sink};
use crate::arm::meter::Meter;
use crate::arm::output::OutputFile;
use crate::arm::transfer::ended_early;
use crate::fault::{Context, Fault, Result, bail};
use std::fs::File;
use std::io;

/// The most that one call moves.
const LARGEST_CALL: u64 = 0x7fff_f000;
const FALLBACK_CHUNK: u64 = 256 << 10;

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
        for mut span in part.route.steps().map(|step| step.span) {
            let Some(began) = sink.meter.start_operation() else { break };
            let whole = span.end - span.start;
            while !span.is_empty() {
                let len = (span.end - span.start).min(S::LARGEST) as usize;
                match self.0.step(&source, span.start, len, output, &mut sink.meter) {
                    Ok(0) => bail!(ended_early(span.start)),
                    Ok(count) => span.start += count as u64,
                    Err(error) => match refusal(&error).filter(|_| span.start == part.route.extent().start) {
                        None => return Err(error).context(format!("{method} failed")),
                        Some(_) if part.workload.how.fallback => return fall_back(part, sink),
                        Some(why) => bail!(Fault::Unsupported(format!(
                            "{method} was refused: {why}. `fallback = true` would go on by read and write"
                        ))),
                    },
                }
            }
            sink.meter.tick();
            output.count_write(whole as usize);
            output.sync_if_due(&mut sink.meter)?;
            sink.meter.end_operation(began, whole);
        }
        Ok(())
    }
}

fn fall_back(part: &Part, sink: &mut Sink) -> Result<()> {
    sink.meter.fell_back = true;
    // The operation that was refused is made again.
    sink.meter.steps -= 1;
    let chunk = part.workload.how.chunk.map_or(FALLBACK_CHUNK, |chunk| chunk.0);
    let route = part.route.in_chunks_of(chunk);
    Read::new(chunk as usize, part.workload)?.run(&Part { route, ..*part }, sink)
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
