//! Results as text. The lines that vmtouch has keep its form, since scripts read them, and no other line's label
//! holds one of their words.

use super::report::{Finding, Report, lost, touched};
use crate::cache::Unwritten;
use crate::cache::tree::{Extent, FileStatus, Status};
use crate::cli::print::tame;
use crate::sys::pagecache::page_size;
use crate::units::{GIB, KIB, MIB};
use std::path::Path;

pub fn file(file: &FileStatus) -> String {
    let Some(count) = file.count else { return format!("{}\n[?] unknown/{}\n", name(&file.path), file.total) };
    let Unwritten { dirty, writeback } = count.unwritten.unwrap_or_default();
    let note = |pages: u64, state: &str| if pages > 0 { format!("  {pages} {state}") } else { String::new() };
    let notes = note(dirty, "dirty") + &note(writeback, "in writeback");
    format!("{}\n[{}] {}/{}{notes}\n", name(&file.path), file.map, count.resident, file.total)
}

pub fn summary(report: &Report) -> String {
    let with_size = |count: u64| format!("{count} ({})", size(count));
    let (top, lines) = match &report.finding {
        Finding::Locked(locked) => return format!("LOCKED {locked} pages ({})\n", size(*locked)),
        Finding::Status(status, before) => {
            let Unwritten { dirty, writeback } = status.unwritten().unwrap_or_default();
            let lines = line("Resident Pages", residency(status))
                + &before.map_or(String::new(), |before| change(before, status.resident))
                + &if_any("Dirty", dirty)
                + &if_any("Writeback", writeback)
                + &unknown(status.unknown, "not counted above");
            (largest(status), lines)
        }
        Finding::Touched(read, after) => {
            let lines = line("Touched Pages", with_size(touched(*read, after)))
                + &if_any("Lost", lost(*read, after))
                + &unknown(after.unknown, "read but not checked");
            (largest(after), lines)
        }
        Finding::Evicted(evicted) => {
            let lines = line("Evicted Pages", evicted.known_pages().map_or("unknown".into(), with_size))
                + &if_any("Stayed", evicted.stayed.values().map(|stayed| stayed.pages).sum())
                + &unknown(evicted.unknown, "asked to leave but not checked");
            (String::new(), lines)
        }
    };
    top + &line("Files", report.seen.files.to_string())
        + &line("Directories", report.seen.directories.to_string())
        + &lines
        + &line("Elapsed", general(report.elapsed.as_micros() as f64 / 1e6, 5) + " seconds")
}

fn line(label: &str, value: String) -> String {
    format!("{label:>16}: {value}\n")
}

fn if_any(label: &str, count: u64) -> String {
    if count > 0 { line(label, pages(count)) } else { String::new() }
}

fn change(before: u64, now: u64) -> String {
    let sign = ["-", "", "+"][(now.cmp(&before) as isize + 1) as usize];
    line("Change", format!("{sign}{}", pages(now.abs_diff(before))))
}

fn unknown(unknown: Extent, so: &str) -> String {
    if unknown.files == 0 {
        return String::new();
    }
    let (pages, files) = (pages(unknown.pages), counted(unknown.files, "file"));
    line("Unknown", format!("{pages} in {files}, {so}: the kernel hides their residency"))
}

fn residency(status: &Status) -> String {
    let Status { resident, total, unknown, .. } = *status;
    if status.known_resident().is_none() {
        return format!("unknown/{}  unknown/{}  unknown", unknown.pages, size(unknown.pages));
    }
    format!("{resident}/{total}  {}/{}  {}", size(resident), size(total), percent(resident, total))
}

fn largest(status: &Status) -> String {
    let row = |cached: &str, of: &str, share: &str, path: &str| format!("{cached:>8} {of:>8} {share:>8}  {path}\n");
    let rows: String = (status.largest().iter())
        .map(|file| {
            row(&size(file.resident.0), &size(file.total), &percent(file.resident.0, file.total), &name(&file.path))
        })
        .collect();
    if rows.is_empty() { rows } else { row("cached", "size", "share", "file") + &rows + "\n" }
}

/// A path on one line, with nothing in it that could steer a terminal.
pub fn name(path: &Path) -> String {
    tame(path.display()).replace('\n', "\u{fffd}")
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn pages(count: u64) -> String {
    format!("{} ({})", counted(count, "page"), size(count))
}

/// Rounded down, in vmtouch's units.
fn size(pages: u64) -> String {
    let bytes = u128::from(pages) * u128::from(page_size());
    let unit = [("G", GIB), ("M", MIB), ("K", KIB)].into_iter().find(|(_, unit)| bytes >= u128::from(*unit));
    unit.map_or(bytes.to_string(), |(letter, unit)| format!("{}{letter}", bytes / u128::from(unit)))
}

/// 100% only when it is all.
fn percent(part: u64, whole: u64) -> String {
    match whole {
        0 => String::new(),
        _ if part == whole => "100%".into(),
        _ => general((100.0 * part as f64 / whole as f64).min(99.9), 3) + "%",
    }
}

/// As C's `%g`, but large numbers stay plain.
fn general(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.0$e}", digits - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let shortest = |number: &str| number.parse::<f64>().unwrap_or(value);
    match exponent.parse::<i32>() {
        Ok(exponent @ ..-4) => format!("{}e-{:02}", shortest(mantissa), -exponent),
        _ => shortest(&scientific).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_as_c_writes_them() {
        let written = [0.0, 4.7e-5, 0.000727, 0.169584, 12.0].map(|value| general(value, 5));
        assert_eq!(written, ["0", "4.7e-05", "0.000727", "0.16958", "12"]);
    }

    #[test]
    fn nearly_all_is_not_100_percent() {
        assert_eq!([percent(99_999, 100_000), percent(7, 7), percent(14, 26)], ["99.9%", "100%", "53.8%"]);
    }
}
