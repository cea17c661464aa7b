//! How numbers are printed: three significant figures, one unit a column, and intervals rounded outward.

use crate::analysis::Ratio;
use crate::model::{Observed, Quantity};
use crate::stats::Interval;
use crate::units::{GIB, KIB, MIB, significant};

/// A unit, and how many seconds, bytes or bytes a second it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    pub name: &'static str,
    pub size: f64,
}

/// Beside a figure, a smaller error would pass for its whole uncertainty. Its interval has it.
const NEGLIGIBLE_ERROR: f64 = 0.05;

const TIMES: [(&str, f64); 4] = [("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)];
const SIZES: [(&str, f64); 4] = [("GiB", GIB as f64), ("MiB", MIB as f64), ("KiB", KIB as f64), ("B", 1.0)];
const RATES: [(&str, f64); 4] = [("GiB/s", GIB as f64), ("MiB/s", MIB as f64), ("KiB/s", KIB as f64), ("B/s", 1.0)];

impl Unit {
    /// The one that suits these values, which are in seconds or bytes.
    pub fn of(quantity: Quantity, values: impl IntoIterator<Item = f64>) -> Unit {
        let sizes = values.into_iter().map(f64::abs);
        match quantity {
            Quantity::Seconds => Unit::of_times(sizes),
            Quantity::Bytes => Unit::of_sizes(sizes),
            Quantity::BytesPerSecond => Unit::of_rates(sizes),
            Quantity::PerSecond => Unit { name: "/s", size: 1.0 },
            Quantity::Number => Unit { name: "", size: 1.0 },
        }
    }

    pub fn of_times(seconds: impl IntoIterator<Item = f64>) -> Unit {
        Unit::choose(&TIMES, seconds)
    }

    pub fn of_sizes(bytes: impl IntoIterator<Item = f64>) -> Unit {
        Unit::choose(&SIZES, bytes)
    }

    pub fn of_rates(bytes_per_second: impl IntoIterator<Item = f64>) -> Unit {
        Unit::choose(&RATES, bytes_per_second)
    }

    /// The largest unit in which the greatest value is at least 1 and, as far as four digits allow, the least 0.1.
    fn choose(units: &[(&'static str, f64); 4], values: impl IntoIterator<Item = f64>) -> Unit {
        let positive = values.into_iter().filter(|value| *value > 0.0);
        let (least, most) = positive.fold((f64::INFINITY, 0.0f64), |(least, most), v| (least.min(v), most.max(v)));
        let suits = |size: f64| most >= size && (least >= size / 10.0 || most >= size * 10.0);
        let (name, size) = units.iter().copied().find(|(_, size)| suits(*size)).unwrap_or(units[3]);
        Unit { name, size }
    }

    /// The number alone, for a column that names its unit.
    pub fn number(self, value: f64) -> String {
        number(value / self.size)
    }

    pub fn show(self, value: f64) -> String {
        self.after(self.number(value))
    }

    /// `number` with this unit's name.
    pub fn after(self, number: String) -> String {
        let space = if self.name.starts_with(char::is_alphabetic) { " " } else { "" };
        format!("{number}{space}{}", self.name)
    }

    /// `< 512` or `0.801 ± 0.5`, where the error of a counter matters to its figure.
    pub fn coarse(self, observed: &Observed) -> Option<String> {
        let (value, error) = (observed.value() / self.size, observed.error() / self.size);
        if observed.is_unresolved() {
            Some(format!("< {}", at_most(value + error)))
        } else {
            (error > value.abs() * NEGLIGIBLE_ERROR).then(|| format!("{} ± {}", number(value), at_most(error)))
        }
    }

    /// As [`outward`], in this unit.
    pub fn outward(self, interval: Interval) -> (String, String) {
        outward(Interval { low: interval.low / self.size, high: interval.high / self.size })
    }
}

pub fn time(seconds: f64) -> String {
    Unit::of_times([seconds]).show(seconds)
}

pub fn rate(bytes_per_second: f64) -> String {
    Unit::of_rates([bytes_per_second]).show(bytes_per_second)
}

/// Three significant figures, with thousands marked.
pub fn number(value: f64) -> String {
    grouped(&significant(value))
}

/// In full if it is whole, and otherwise to three figures.
pub fn exact(value: f64) -> String {
    if value.fract() == 0.0 && value.abs() < 1e15 { grouped(&format!("{}", value as i64)) } else { number(value) }
}

/// A whole number in full.
pub fn count(value: u64) -> String {
    grouped(&value.to_string())
}

/// A median of counts, or the count of one call among many, need not be whole.
pub fn typical_count(value: f64) -> String {
    match value {
        ..1.0 if value > 0.0 => chosen(significant(value).parse().unwrap_or(value)),
        ..10.0 => chosen((value * 10.0).round() / 10.0),
        _ => count(value.round() as u64),
    }
}

/// A mean number of things at once: to a tenth, unless that would show something as nothing.
pub fn level(value: f64) -> String {
    if value > 0.0 && value < 0.1 { number(value) } else { format!("{value:.1}") }
}

/// A counted size, to three figures and without trailing zeros: `4 KiB`, `57.7 MiB`, `0.986 MiB`.
pub fn size(bytes: f64) -> String {
    let (name, size) = SIZES.iter().copied().find(|(_, size)| bytes >= size * 999.5 / 1024.0).unwrap_or(SIZES[3]);
    format!("{} {name}", chosen(significant(bytes / size).parse().unwrap_or(bytes / size)))
}

fn grouped(number: &str) -> String {
    let (sign, digits) = number.split_at(usize::from(number.starts_with('-')));
    if digits.len() <= 3 || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return number.to_owned();
    }
    let (head, tail) = digits.split_at(digits.len() - 3);
    format!("{sign}{},{tail}", grouped(head))
}

/// A number that someone chose, such as a margin or a tick: no trailing zeros.
pub fn chosen(value: f64) -> String {
    grouped(&format!("{value:.9e}").parse::<f64>().unwrap_or(value).to_string())
}

/// A measured fraction. Only all is 100%, and only nothing is 0%.
pub fn percent(fraction: f64) -> String {
    match (fraction * 100.0).round() {
        0.0 if fraction > 0.0 => "<1%".into(),
        100.0 if fraction < 1.0 => ">99%".into(),
        rounded => format!("{rounded}%"),
    }
}

/// The ends of an interval, never narrower than it is. One with no width is just its value.
pub fn outward(interval: Interval) -> (String, String) {
    if interval.low == interval.high && interval.low.is_finite() {
        return (number(interval.low), number(interval.high));
    }
    (rounded(interval.low, f64::floor), rounded(interval.high, f64::ceil))
}

/// To three figures, by `round`.
fn rounded(value: f64, round: fn(f64) -> f64) -> String {
    if !value.is_normal() {
        return if value == f64::INFINITY { "∞".into() } else { number(value) };
    }
    let step = 10f64.powf(value.abs().log10().floor() - 2.0);
    // A quotient that is whole but for floating-point error stays where it is.
    number(round((value / step * 1e9).round() / 1e9) * step)
}

/// The most that something can be, never rounded to less.
pub fn at_most(value: f64) -> String {
    let number = rounded(value, f64::ceil);
    if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.').to_owned() } else { number }
}

/// A ratio that is known only to be this far from 1, or farther: `≥ 21.7×`, `≤ 0.28×`.
pub fn bound(ratio: f64) -> String {
    if ratio < 1.0 { format!("≤ {}×", at_most(ratio)) } else { format!("≥ {}×", rounded(ratio, f64::floor)) }
}

/// `13.0× [12.4, 13.7]`.
pub fn ratio(ratio: &Ratio) -> String {
    match ratio.interval().map(outward) {
        Some((low, high)) => format!("{}× [{low}, {high}]", number(ratio.estimate)),
        None => format!("{}×", number(ratio.estimate)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_is_rounded_outward() {
        let shown = |low, high| outward(Interval { low, high });
        assert_eq!(shown(1.0299, 1.0301), ("1.02".into(), "1.04".into()));
        assert_eq!(shown(0.99999, 9.991), ("0.999".into(), "10.0".into()));
        assert_eq!(shown(1.15, 2.0), ("1.15".into(), "2.00".into()));
        assert_eq!(shown(1239.0, 1241.0), ("1,230".into(), "1,250".into()));
    }

    #[test]
    fn a_column_gets_the_unit_that_suits_all_of_it() {
        assert_eq!(Unit::of_times([0.004, 1.2]).name, "ms");
        assert_eq!(Unit::of_times([0.4, 1.2]).name, "s");
        assert_eq!(Unit::of_times([0.004, 120.0]).name, "s");
        assert_eq!(Unit::of_sizes([0.0]).show(0.0), "0 B");
    }

    #[test]
    fn nearly_all_is_not_printed_as_all() {
        assert_eq!([0.0, 0.001, 0.5, 0.999, 1.0].map(percent), ["0%", "<1%", "50%", ">99%", "100%"]);
        assert_eq!([chosen(0.07 * 100.0), count(1_234_567)], ["7", "1,234,567"]);
    }
}
