//! One sample of a command: its time, its usage, and what it printed as its answer.

mod self_report;

use super::job::CommandJob;
use super::launcher::{Channel, Launcher};
use super::trace::Mark;
use super::tree::{LOOKS_FOR_A_PEAK, TreePeak};
use super::usage::{self, Io};
use super::watch::Watch;
use crate::fault::{Context, Result, ensure};
use crate::model::{AnswerFrom, Kind, Measured, Reach, Scope};
use crate::units::{Bytes, KIB, MIB};
use nix::sys::resource::{UsageWho, getrusage};
use self_report::SelfReport;
use std::fs::File;
use std::path::Path;

const LONGEST_OUTPUT: usize = MIB as usize;
const LONGEST_ANSWER: usize = 1000;

pub fn sample(job: &CommandJob, kind: Kind, wait_for_go: impl FnOnce() -> Result<()>) -> Result<Measured> {
    let mut launcher = Launcher::new(&job.invocation, &job.dir, job.output_limit)?;
    launcher.exit_codes = job.exit_codes.clone();
    launcher.expects_daemon = job.expects_daemon;
    if let Some(path) = &job.stdin {
        launcher.command.stdin(open_input(path)?);
    }
    let (mut stdout, mut report) = (Vec::new(), SelfReport::default());
    let watches_memory = job.watches_memory || kind == Kind::Warmup;
    if watches_memory {
        launcher.memory = Some(TreePeak::default());
        crate::sys::start_by_fork(&mut launcher.command);
    }
    wait_for_go()?;
    if kind == Kind::Timed && !watches_memory {
        launcher.rehearse()?;
    }
    let io_before = io_of_children();
    let watch = Watch::begin(kind, Scope::Children);
    let before = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Mark::BeginChildren.leave(kind);
    let mut listen = |channel, bytes: &[u8]| {
        if channel == Channel::Stdout && job.answer != AnswerFrom::None {
            stdout.extend_from_slice(&bytes[..bytes.len().min(LONGEST_OUTPUT + 1 - stdout.len())]);
            let fits = stdout.len() <= LONGEST_OUTPUT || job.answer == AnswerFrom::FirstWord;
            ensure!(
                fits,
                "its output is too long for an answer, at over 1 MiB: use answer = \"first-word\", or print a hash of it"
            );
        }
        if job.self_timed { report.hear(channel, bytes) } else { Ok(()) }
    };
    launcher.start()?;
    launcher.wait_for_exit(&mut listen)?;
    let counters = Some(watch.end());
    let succeeded = launcher.finish(&mut listen)?;
    Mark::End.leave(kind);
    let after = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let io = io_of_children().zip(io_before).map(|(after, before)| Io {
        read_bytes: after.read_bytes.saturating_sub(before.read_bytes),
        write_bytes: after.write_bytes.saturating_sub(before.write_bytes),
        calls: after.calls.saturating_sub(before.calls),
        bytes_of_reads: after.bytes_of_reads.saturating_sub(before.bytes_of_reads),
    });
    // A peak that is not clearly above this process's own may have been inherited from it.
    let is_its_own = |peak: &Bytes| watches_memory || usage::memory("VmHWM").is_some_and(|own| peak.0 > own.0 + MIB);
    let largest = Some(Bytes(after.max_rss() as u64 * KIB)).filter(is_its_own);
    let seen = launcher.memory.take().unwrap_or_default();
    let mut measured = Measured {
        peak_rss_bytes: largest.max(seen.together),
        peak_is_of_several: seen.together > largest.map(|largest| Bytes(largest.0 + largest.0 / 10)),
        anon_bytes: seen.anonymous.filter(|_| seen.looks > LOOKS_FOR_A_PEAK),
        counters,
        exit_code: succeeded.status.code().filter(|code| *code != 0),
        ..usage::measured(succeeded.elapsed, &before, &after, io)
    };
    measured.reach = io.map(|io| Reach {
        read_bytes: Bytes(io.bytes_of_reads),
        faulted_bytes: usage::mapped_by(measured.minor_faults + measured.major_faults),
        mapped_bytes: Bytes(0),
    });
    measured.answer = answer(&stdout, job).map_err(|error| launcher.failure(error.to_string()))?;
    if job.self_timed {
        report.apply(&mut measured).map_err(|error| launcher.failure(error.to_string()))?;
    }
    Ok(measured)
}

/// This process has one thread, so what it has beyond that thread's is its children's.
fn io_of_children() -> Option<Io> {
    Io::of("thread-self").zip(Io::of("self")).map(|(own, all)| all.since(own))
}

fn open_input(path: &Path) -> Result<File> {
    let file = File::open(path).with_context(|| format!("cannot open {}, its `stdin`", path.display()))?;
    ensure!(!file.metadata()?.is_dir(), "{}, its `stdin`, is a folder", path.display());
    Ok(file)
}

fn answer(stdout: &[u8], job: &CommandJob) -> Result<Option<String>> {
    let lines = stdout.split_inclusive(|byte| *byte == b'\n');
    let own: Vec<u8> =
        lines.filter(|line| !(job.self_timed && self_report::is_report(line))).flatten().copied().collect();
    let bytes = match job.answer {
        AnswerFrom::None => return Ok(None),
        AnswerFrom::Stdout => own.trim_ascii(),
        AnswerFrom::FirstWord => {
            let text = own.trim_ascii_start();
            let end = text.iter().position(u8::is_ascii_whitespace);
            ensure!(
                end.is_some() || stdout.len() <= LONGEST_OUTPUT,
                "its first word is over 1 MiB: print a hash of it"
            );
            let word = &text[..end.unwrap_or(text.len())];
            // sha256sum and its kin put a backslash first when the file's name has one.
            word.strip_prefix(b"\\")
                .filter(|hash| hash.len() >= 32 && hash.iter().all(u8::is_ascii_hexdigit))
                .unwrap_or(word)
        }
    };
    Ok(Some(self_report::as_answer(bytes)))
}

/// A long answer is compared, and stored, as its hash.
pub fn condense(answer: String) -> String {
    if answer.len() <= LONGEST_ANSWER { answer } else { format!("blake3:{}", blake3::hash(answer.as_bytes())) }
}
