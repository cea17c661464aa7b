//! What a program that times itself says of its work.

use crate::arm::launcher::Channel;
use crate::fault::{Context, Result, bail, ensure};
use crate::model::Measured;
use crate::units::Nanos;
use std::collections::BTreeMap;

const LONGEST_LINE: usize = 4096;
const PREFIX: &[u8] = b"labrun:";
/// The share of a reported time that may be put down to rounding.
const MOST_ROUNDING: f64 = 0.2;

pub fn is_report(line: &[u8]) -> bool {
    line.trim_ascii_start().starts_with(PREFIX)
}

/// Bytes that are not UTF-8 become their hash, since any repair would make different ones equal.
pub fn as_answer(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| format!("blake3:{}", blake3::hash(bytes)), String::from)
}

/// The fields of the `labrun: seconds=0.412 answer=123 rows=100000` lines, from either channel.
#[derive(Default)]
pub struct SelfReport {
    unfinished: [Vec<u8>; 2],
    fields: BTreeMap<String, String>,
}

impl SelfReport {
    pub fn hear(&mut self, channel: Channel, bytes: &[u8]) -> Result<()> {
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
            // A character for each byte, so that bytes which are not UTF-8 come through the splitting.
            let fields: String = fields.iter().copied().map(char::from).collect();
            let text = |part: &str| as_answer(&Vec::from_iter(part.chars().map(|character| character as u8)));
            for field in shell_words::split(&fields).ok().context("its `labrun:` line has an open quote")? {
                let Some((name, value)) = field.split_once('=').map(|(name, value)| (text(name), text(value))) else {
                    bail!("its `labrun:` line has `{}`, which is not name=value", text(&field))
                };
                ensure!(self.fields.insert(name.clone(), value).is_none(), "it reported `{name}` twice");
                ensure!(self.fields.len() <= 100, "it reported more than 100 values");
            }
        }
        line.clear();
        Ok(())
    }

    /// Puts the program's time in the place of the process's.
    pub fn apply(mut self, measured: &mut Measured) -> Result<()> {
        [Channel::Stdout, Channel::Stderr].into_iter().try_for_each(|channel| self.end_line(channel))?;
        measured.answer = self.fields.remove("answer").or(measured.answer.take());
        let rounding = self.fields.get("seconds").map_or(0.0, |written| half_of_last_digit(written));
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
        let process = measured.elapsed_ns;
        ensure!(
            seconds - rounding.min(seconds * MOST_ROUNDING) <= process.seconds(),
            "it reported seconds={seconds}, and its whole process took only {process}: is that in another unit?"
        );
        measured.process_ns = Some(process);
        measured.elapsed_ns = Nanos((seconds * 1e9).round() as u64).min(process);
        Ok(())
    }
}

/// The most by which a number written so can have been rounded up.
fn half_of_last_digit(written: &str) -> f64 {
    let (digits, exponent) = written.split_once(['e', 'E']).unwrap_or((written, "0"));
    let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    0.5 * 10f64.powf(exponent.parse().unwrap_or(0.0) - decimals as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reported(output: &str) -> Result<Measured> {
        let (mut report, mut measured) = (SelfReport::default(), Measured::default());
        measured.elapsed_ns = Nanos(496_000_000);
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
    fn a_time_may_outlast_its_process_by_rounding_alone() {
        assert_eq!(reported("labrun: seconds=0.50").unwrap().elapsed_ns, Nanos(496_000_000));
        for written in ["0.500", "5.00e-1", "1", "412"] {
            assert!(reported(&format!("labrun: seconds={written}")).is_err(), "{written}");
        }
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
