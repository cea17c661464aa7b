//! The whole file into fresh memory, then the work, then the free.

use super::{Mover, Part, Sink};
use crate::arm::buffer;
use crate::arm::transfer::ended_early;
use crate::fault::{Context, Result, ensure};
use crate::model::Buffer;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

#[derive(Default)]
pub struct ReadAll {
    /// Memory is looked at only when a file is the largest yet, since looking takes time.
    largest: usize,
}

impl Mover for ReadAll {
    fn run(&mut self, part: &Part, sink: &mut Sink) -> Result<()> {
        let extent = part.route.extent();
        let len = (extent.end - extent.start) as usize;
        let Some(began) = sink.meter.start_operation() else { return Ok(()) };
        let (mut fresh, mut huge);
        let bytes: &[u8] = if part.workload.how.buffer == Buffer::HugePages {
            huge = buffer::allocate(len, Buffer::HugePages)?;
            part.open()?.read_exact_at(&mut huge, extent.start).context("read failed")?;
            &huge
        } else if extent == (0..part.size) {
            fresh = std::fs::read(part.path).with_context(|| format!("cannot read {}", part.path.display()))?;
            &fresh
        } else {
            let mut file = part.open()?;
            file.seek(SeekFrom::Start(extent.start))?;
            fresh = Vec::new();
            fresh.try_reserve_exact(len).map_err(std::io::Error::from)?;
            file.take(len as u64).read_to_end(&mut fresh).context("read failed")?;
            &fresh
        };
        sink.meter.tick();
        ensure!(bytes.len() >= len, ended_early(extent.start + bytes.len() as u64));
        sink.take(extent.start, bytes, began)?;
        if len > self.largest {
            self.largest = len;
            sink.meter.at_peak();
        }
        Ok(())
    }
}
