//! Sizes, durations and percentages: how people write them, and how labrun prints them.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::time::Duration;

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;
pub const TIB: u64 = 1 << 40;

const BINARY: [(&str, u64); 4] = [("TiB", TIB), ("GiB", GIB), ("MiB", MIB), ("KiB", KIB)];
const DECIMAL: [(&str, u64); 4] = [("TB", 1_000_000_000_000), ("GB", 1_000_000_000), ("MB", 1_000_000), ("kB", 1_000)];

/// A number of bytes. It prints with its true unit, exactly where a short form exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Bytes(pub u64);

impl Bytes {
    /// The shortest spelling that parses back to this very size: `64MiB`, `500MB`, `4097B`.
    pub fn exact(self) -> String {
        let whole = BINARY.iter().chain(&DECIMAL).filter(|(_, unit)| self.0 > 0 && self.0.is_multiple_of(*unit));
        match whole.max_by_key(|(_, unit)| unit) {
            Some((name, unit)) => format!("{}{name}", self.0 / unit),
            None => format!("{}B", self.0),
        }
    }

    /// Three significant figures in a binary unit, for sizes that were measured rather than chosen.
    pub fn rounded(self) -> String {
        match BINARY.iter().find(|(_, unit)| self.0 >= *unit) {
            Some((name, unit)) => format!("{} {name}", significant(self.0 as f64 / *unit as f64)),
            None => format!("{} B", self.0),
        }
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let exact = self.exact();
        let (digits, unit) = exact.split_at(exact.find(char::is_alphabetic).unwrap_or(0));
        if digits.len() <= 4 { f.pad(&format!("{digits} {unit}")) } else { f.pad(&self.rounded()) }
    }
}

/// A duration in whole nanoseconds, which is how evidence stores time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Nanos(pub u64);

impl Nanos {
    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e9
    }
}

impl From<Duration> for Nanos {
    fn from(duration: Duration) -> Self {
        Nanos(duration.as_nanos().try_into().unwrap_or(u64::MAX))
    }
}

impl From<Nanos> for Duration {
    fn from(nanos: Nanos) -> Self {
        Duration::from_nanos(nanos.0)
    }
}

impl fmt::Display for Nanos {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let units = [("min", 60e9, 120e9), ("s", 1e9, 1e9), ("ms", 1e6, 1e6), ("µs", 1e3, 1e3)];
        match units.iter().find(|(_, _, from)| self.0 as f64 >= *from) {
            Some((name, unit, _)) => f.pad(&format!("{} {name}", significant(self.0 as f64 / unit))),
            None => f.pad(&format!("{} ns", self.0)),
        }
    }
}

/// `value` to three significant figures, never in exponent form.
pub fn significant(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return value.to_string();
    }
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    let decimals = (2 - rounded.abs().log10().floor() as i32).max(0) as usize;
    format!("{rounded:.decimals$}")
}

/// A size as it was written. `MB` and its kin are decimal, which some settings refuse as ambiguous.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WrittenSize {
    pub bytes: Bytes,
    pub decimal: bool,
}

/// Splits `"1.5 MiB"` into 1.5 and `"mib"`.
fn number_and_unit(text: &str) -> Result<(f64, String), String> {
    let text = text.trim();
    if text.contains(',') {
        return Err("a comma could mark thousands or decimals: write 1.5 or 1500".into());
    }
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.' && c != '_').unwrap_or(text.len());
    let number =
        text[..end].replace('_', "").parse().map_err(|_| "it must start with a number that is not negative")?;
    Ok((number, text[end..].trim().to_lowercase()))
}

/// Reads `4096`, `4k`, `4 KiB` or `1.5GB`. The error says what to write instead.
pub fn parse_size(text: &str) -> Result<WrittenSize, String> {
    let (number, unit) = number_and_unit(text)?;
    let prefixes = [("k", "kibi", "kilo"), ("m", "mebi", "mega"), ("g", "gibi", "giga"), ("t", "tebi", "tera")];
    let stem = ["bytes", "byte", "b"].iter().find_map(|suffix| unit.strip_suffix(suffix));
    let scaled = prefixes.iter().zip(1..).find_map(|((letter, binary, decimal), power)| match stem {
        Some(stem) if stem == *letter || stem == *decimal => Some((1000u64.pow(power), true)),
        _ => [*letter, &format!("{letter}i"), binary]
            .contains(&stem.unwrap_or(&unit))
            .then_some((1024u64.pow(power), false)),
    });
    let (scale, decimal) = match scaled {
        Some(scaled) => scaled,
        None if stem.unwrap_or(&unit).is_empty() => (1, false),
        None => return Err(format!("`{unit}` is not a unit of size: use B, KiB, MiB, GiB, TiB, or kB, MB, GB, TB")),
    };
    let bytes = number * scale as f64;
    if bytes >= (1u64 << 53) as f64 {
        return Err("that is more than 8192 TiB".into());
    }
    if scale == 1 && bytes.fract() != 0.0 {
        return Err("a size is a whole number of bytes: add a unit, as in \"1.5MiB\"".into());
    }
    Ok(WrittenSize { bytes: Bytes(bytes.round() as u64), decimal })
}

/// Reads `500ms`, `3 s`, `1.5 minutes` or `1m30s`.
pub fn parse_duration(text: &str) -> Result<Nanos, String> {
    if !text.contains(char::is_alphabetic) {
        return Err(format!("it needs a unit, as in \"{0}s\" or \"{0}ms\"", text.trim()));
    }
    if text.contains(',') {
        return Err("a comma could mark thousands or decimals: write 1.5s or 1500s".into());
    }
    let signed: jiff::SignedDuration =
        text.trim().to_lowercase().parse().map_err(|_| "write it as \"500ms\", \"3s\", \"10m\" or \"1h\"")?;
    Duration::try_from(signed).map(Nanos::from).map_err(|_| "it cannot be negative".into())
}

/// Reads `3%` as 0.03.
pub fn parse_percent(text: &str) -> Result<f64, String> {
    match number_and_unit(text)? {
        (number, unit) if unit == "%" || unit == "percent" => Ok(number / 100.0),
        _ => Err("write it with a percent sign, as in \"3%\"".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn sizes_are_read_as_people_spell_them() {
        for text in
            ["4096", "4KiB", "4 KiB", "4kib", "4k", "4K", " 4 Ki ", "4_096 bytes", "4096B", "4\u{a0}KiB", "4 kibibytes"]
        {
            assert_eq!(parse_size(text), Ok(WrittenSize { bytes: Bytes(4096), decimal: false }), "{text}");
        }
        assert_eq!(parse_size("1.5 MB"), Ok(WrittenSize { bytes: Bytes(1_500_000), decimal: true }));
        for text in ["", "-4k", "1,5MiB", "4 parsecs", "1.5", "99999999TiB", "k", "1e3"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn durations_are_read_as_people_spell_them() {
        for text in ["90s", "90 s", "90 Seconds", "1m30s", "1.5min", "90000ms", " 90 sec "] {
            assert_eq!(parse_duration(text), Ok(Nanos(90_000_000_000)), "{text}");
        }
        for text in ["90", "-3s", "soon", "1,500s"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn output_names_the_true_unit() {
        let shown = [64 * MIB, 500_000_000, 4097, 0, 31_592_000_123].map(|bytes| Bytes(bytes).to_string());
        assert_eq!(shown, ["64 MiB", "500 MB", "4097 B", "0 B", "29.4 GiB"]);
    }

    #[test]
    fn figures_keep_three_significant_digits() {
        assert_eq!([9.996, 0.012345, 1234.0, 17.84, 1.0].map(significant), ["10.0", "0.0123", "1230", "17.8", "1.00"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn the_exact_spelling_parses_back(count in 0u64..8000, unit in prop::sample::select(vec![1, 1000, KIB, MIB, 1_000_000, GIB, TIB])) {
            let bytes = Bytes(count * unit);
            prop_assert_eq!(parse_size(&bytes.exact()).unwrap().bytes, bytes);
        }
    }
}
