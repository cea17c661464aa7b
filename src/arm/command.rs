//! One sample of a command: its time, its usage, and what it printed as its answer.

use super::job::CommandJob;
use super::launcher::{Channel, Launcher};
use super::trace::Mark;
use super::usage::{self, Io};
use crate::model::{AnswerFrom, Kind, Measured};
use crate::units::{Bytes, KIB, MIB, Nanos};
use anyhow::{Context, Result, bail, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use std::collections::BTreeMap;

const LONGEST_OUTPUT: usize = MIB as usize;
const LONGEST_ANSWER: usize = 1000;
const LONGEST_LINE: usize = 4096;
const PREFIX: &[u8] = b"labrun:";

pub fn sample(job: &CommandJob, kind: Kind, wait_for_go: impl FnOnce() -> Result<()>) -> Result<Measured> {
    let mut launcher = Launcher::new(&job.invocation, &job.dir, job.output_limit)?;
    let (mut stdout, mut report) = (Vec::new(), SelfReport::default());
    if kind == Kind::Warmup {
        crate::sys::start_by_fork(&mut launcher.command);
    }
    wait_for_go()?;
    let before = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Mark::BeginChildren.leave(kind);
    let elapsed = launcher.run(|channel, bytes| {
        if channel == Channel::Stdout && job.answer != AnswerFrom::None {
            stdout.extend_from_slice(&bytes[..bytes.len().min(LONGEST_OUTPUT + 1 - stdout.len())]);
            let fits = stdout.len() <= LONGEST_OUTPUT || job.answer == AnswerFrom::FirstWord;
            ensure!(fits, "its output is too long for an answer, at over 1 MiB: use answer = \"first-word\", or print a hash of it");
        }
        if job.self_timed { report.hear(channel, bytes) } else { Ok(()) }
    })?;
    Mark::End.leave(kind);
    let after = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    // This process has one thread, so what it has beyond that thread's is its children's.
    let io = Io::of("thread-self").zip(Io::of("self")).map(|(own, all)| all.since(own));
    // A peak that is not clearly above this process's own may have been inherited from it.
    let is_its_own =
        |peak: &Bytes| kind == Kind::Warmup || usage::memory("VmHWM").is_some_and(|own| peak.0 > own.0 + MIB);
    let mut measured = Measured {
        peak_rss_bytes: Some(Bytes(after.max_rss() as u64 * KIB)).filter(is_its_own),
        ..usage::measured(elapsed, &before, &after, io)
    };
    let text = String::from_utf8_lossy(&stdout);
    let text: Vec<&str> =
        text.lines().filter(|line| !job.self_timed || !line.trim_start().as_bytes().starts_with(PREFIX)).collect();
    measured.answer = match job.answer {
        AnswerFrom::None => None,
        AnswerFrom::Stdout => Some(text.join("\n").trim().to_owned()),
        // sha256sum and its kin put a backslash first when the file's name has one.
        AnswerFrom::FirstWord => Some(
            text.iter()
                .find_map(|line| line.split_whitespace().next())
                .unwrap_or_default()
                .trim_start_matches('\\')
                .to_owned(),
        ),
    };
    if job.self_timed {
        measured.process_ns = Some(measured.elapsed_ns);
        report.apply(&mut measured).map_err(|error| launcher.failure(format!("{error:#}")))?;
    }
    Ok(measured)
}

/// A long answer is compared, and stored, as its hash.
pub fn condense(answer: String) -> String {
    if answer.len() <= LONGEST_ANSWER { answer } else { format!("blake3:{}", blake3::hash(answer.as_bytes())) }
}

/// The fields of the `labrun: seconds=0.412 answer=123 rows=100000` lines, from either channel.
#[derive(Default)]
struct SelfReport {
    unfinished: [Vec<u8>; 2],
    fields: BTreeMap<String, String>,
}

impl SelfReport {
    fn hear(&mut self, channel: Channel, bytes: &[u8]) -> Result<()> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let line = &mut self.unfinished[channel as usize];
            line.extend_from_slice(&piece[..piece.len().min(LONGEST_LINE + 1 - line.len())]);
            if piece.ends_with(b"\n") {
                self.end_line(channel)?;
            }
        }
        Ok(())
    }

    fn end_line(&mut self, channel: Channel) -> Result<()> {
        let line = &mut self.unfinished[channel as usize];
        if let Some(fields) = line.trim_ascii().strip_prefix(PREFIX) {
            ensure!(line.len() <= LONGEST_LINE, "its `labrun:` line is longer than {LONGEST_LINE} bytes");
            for field in
                shell_words::split(&String::from_utf8_lossy(fields)).context("its `labrun:` line has an open quote")?
            {
                let (name, value) = field
                    .split_once('=')
                    .with_context(|| format!("its `labrun:` line has `{field}`, which is not name=value"))?;
                ensure!(self.fields.insert(name.into(), value.into()).is_none(), "it reported `{name}` twice");
                ensure!(self.fields.len() <= 100, "it reported more than 100 values");
            }
        }
        line.clear();
        Ok(())
    }

    fn apply(mut self, measured: &mut Measured) -> Result<()> {
        [Channel::Stdout, Channel::Stderr].into_iter().try_for_each(|channel| self.end_line(channel))?;
        measured.answer = self.fields.remove("answer").or(measured.answer.take());
        for (name, value) in self.fields {
            let Some(number) = value.parse().ok().filter(|number: &f64| number.is_finite()) else {
                bail!("it reported {name}={value}, which is not a number")
            };
            measured.metrics.insert(name, number);
        }
        let seconds = measured
            .metrics
            .remove("seconds")
            .context("it printed no `labrun: seconds=...` line, which timer = \"self\" needs")?;
        ensure!(
            (1e-9..1e9).contains(&seconds),
            "it reported seconds={seconds}, which cannot be a time: print more digits, or do more work"
        );
        measured.elapsed_ns = Nanos((seconds * 1e9).round() as u64);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reported(output: &str) -> Result<Measured> {
        let (mut report, mut measured) = (SelfReport::default(), Measured::default());
        output.as_bytes().chunks(5).try_for_each(|piece| report.hear(Channel::Stdout, piece))?;
        report.apply(&mut measured).map(|()| measured)
    }

    #[test]
    fn the_line_is_found_among_other_output_and_across_reads() {
        let measured = reported("noise\nlabrun: seconds=0.412 answer='a b'\r\nmore\nlabrun: rows=1e5").unwrap();
        assert_eq!(
            (measured.elapsed_ns, measured.answer.as_deref(), measured.metrics["rows"]),
            (Nanos(412_000_000), Some("a b"), 100_000.0)
        );
    }

    #[test]
    fn a_missing_or_doubtful_time_is_a_failure() {
        for output in [
            "done",
            "labrun: answer=1",
            "labrun: seconds=0",
            "labrun: seconds=nan",
            "labrun: seconds=0,4",
            "labrun: seconds=1\nlabrun: seconds=2",
        ] {
            assert!(reported(output).is_err(), "{output}");
        }
    }
}
