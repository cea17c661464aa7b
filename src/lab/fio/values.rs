//! The values of fio's options, as fio reads them.

use super::file::Line;
use crate::units::{Bytes, Nanos};
use anyhow::Result;

impl Line {
    pub fn text(&self) -> Result<&str> {
        self.value.as_deref().filter(|value| !value.is_empty()).ok_or_else(|| self.refuse("it needs a value"))
    }

    /// A bare name is true.
    pub fn flag(&self) -> Result<bool> {
        match self.value.as_deref() {
            None | Some("1") => Ok(true),
            Some("0") => Ok(false),
            Some(_) => Err(self.refuse("write 0 or 1")),
        }
    }

    pub fn number(&self) -> Result<u64> {
        self.number_in(self.text()?)
    }

    fn number_in(&self, text: &str) -> Result<u64> {
        number(text).ok_or_else(|| self.refuse("write a whole number, with a suffix such as k, m or g if you like"))
    }

    pub fn size(&self) -> Result<Bytes> {
        if self.text()?.ends_with('%') {
            return Err(self.refuse("a share of an existing file has no meaning for a generated one: give bytes"));
        }
        self.number().map(Bytes)
    }

    /// `4k` is for both directions, and `4k,8k` gives each its own. An empty part keeps what it had.
    pub fn by_direction(&self, both: &mut ByDirection) -> Result<()> {
        let parts: Vec<&str> = self.text()?.split(',').map(str::trim).collect();
        for (value, part) in [(&mut both.read, parts[0]), (&mut both.write, parts[parts.len().min(2) - 1])] {
            if !part.is_empty() {
                *value = self.number_in(part)?;
            }
        }
        Ok(())
    }

    /// Seconds, unless it has a unit.
    pub fn time(&self) -> Result<Nanos> {
        let text = self.text()?.to_lowercase();
        let (digits, unit) = split_suffix(&text);
        let microseconds: u64 = match unit {
            "us" | "usec" => 1,
            "ms" | "msec" => 1_000,
            "" | "s" | "sec" => 1_000_000,
            "m" | "min" => 60_000_000,
            "h" => 3_600_000_000,
            "d" => 86_400_000_000,
            _ => return Err(self.refuse("write a whole number of seconds, or use us, ms, s, m, h or d")),
        };
        let nanos = digits.parse::<u64>().ok().and_then(|count| count.checked_mul(microseconds * 1000));
        nanos.map(Nanos).ok_or_else(|| self.refuse("write a whole number"))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ByDirection {
    pub read: u64,
    pub write: u64,
}

fn split_suffix(text: &str) -> (&str, &str) {
    let (digits, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    (digits, suffix.trim())
}

/// Under fio's default `kb_base`, `k` and `KB` are 1024, and `Ki` and `KiB` are 1000.
fn number(text: &str) -> Option<u64> {
    let text = text.to_lowercase();
    if let Some(hex) = text.strip_prefix("0x") {
        return u64::from_str_radix(hex, 16).ok();
    }
    let (digits, suffix) = split_suffix(&text);
    let suffix = suffix.trim_suffix('b');
    let (letter, base) = suffix.strip_suffix('i').map_or((suffix, 1024u64), |letter| (letter, 1000));
    let power = ["", "k", "m", "g", "t", "p"].iter().position(|known| *known == letter)?;
    digits.parse::<u64>().ok()?.checked_mul(base.pow(power as u32))
}

#[cfg(test)]
mod tests {
    use super::number;

    #[test]
    fn suffixes_mean_what_they_do_to_fio() {
        let read = ["4k", "4KB", "4KiB", "1M", "2300", "0x1000", "512b", "1.5g", "4x"].map(number);
        let expected =
            [Some(4096), Some(4096), Some(4000), Some(1 << 20), Some(2300), Some(4096), Some(512), None, None];
        assert_eq!(read, expected);
    }
}
