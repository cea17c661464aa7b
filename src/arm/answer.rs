//! When two answers are the same, and how one is quoted.

/// How far two sums of floats may differ, as a fraction of the size of what was added.
const TOLERANCE: f64 = 1e-9;

/// Whole numbers and text must be equal, hex in either case. Fractions may differ by rounding.
/// `magnitude` is given for a sum of floats, which may be rounded even where it looks whole.
pub fn same(found: &str, right: &str, magnitude: Option<f64>) -> bool {
    let is_hex = |text: &str| text.len() >= 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if found == right || is_hex(right) && found.eq_ignore_ascii_case(right) {
        return true;
    }
    let (Ok(a), Ok(b)) = (found.parse::<f64>(), right.parse::<f64>()) else { return false };
    match (magnitude, found.parse::<i128>(), right.parse::<i128>()) {
        _ if !a.is_finite() || !b.is_finite() => false,
        (Some(magnitude), ..) => (a - b).abs() <= TOLERANCE * magnitude.max(b.abs()),
        (_, Ok(a), Ok(b)) => a == b,
        _ if a.fract() == 0.0 && b.fract() == 0.0 => a == b && (found.contains('.') || right.contains('.')),
        _ => (a - b).abs() <= TOLERANCE * b.abs(),
    }
}

pub fn quoted(answer: &str) -> String {
    if answer.is_empty() {
        return "nothing".into();
    }
    let end = answer.floor_char_boundary(80);
    format!("`{}{}`", &answer[..end], if end < answer.len() { "…" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::same;

    #[test]
    fn a_count_that_is_off_by_one_is_wrong_however_large() {
        assert!(!same("8556380160001", "8556380160000", None) && !same("8556380160001.0", "8556380160000", None));
        assert!(same("8556380160000.0", "8556380160000", None));
    }

    #[test]
    fn sums_of_floats_may_differ_by_rounding_alone() {
        assert!(same("0.30000000000000004", "0.3", None) && same("4194303.9999999", "4194304", Some(4194304.0)));
        assert!(!same("4194303", "4194304", Some(4194304.0)) && !same("inf", "1e999", None));
    }

    #[test]
    fn hashes_match_in_either_case_and_are_never_read_as_numbers() {
        assert!(same("00ABCDEF", "00abcdef", None));
        assert!(!same("0000000e1", "0000000e2", None) && !same("Yes", "yes", None));
    }
}
