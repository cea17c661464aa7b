//! `-P` and `-L`: the values of each parameter, as text.

use crate::lab::MAX_CASES;
use crate::model::command::Values;
use anyhow::{Context, Result, ensure};

pub struct Parameter {
    pub name: String,
    pub values: Vec<String>,
}

impl Parameter {
    /// `\,` is a comma and `\\` a backslash.
    pub fn list(name: &str, list: &str) -> Parameter {
        let (mut values, mut value, mut characters) = (Vec::new(), String::new(), list.chars().peekable());
        while let Some(character) = characters.next() {
            match character {
                ',' => values.push(std::mem::take(&mut value)),
                '\\' => value.push(characters.next_if(|next| matches!(next, ',' | '\\')).unwrap_or('\\')),
                _ => value.push(character),
            }
        }
        values.push(value);
        Parameter { name: name.into(), values }
    }

    /// Counts in whole units of the last decimal, so that 0.1 to 0.3 neither misses its end nor prints 0.30000000000000004.
    pub fn scan(name: &str, min: &str, max: &str, step: Option<&str>) -> Result<Parameter> {
        let decimals = |text: &str| text.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        ensure!(step.is_some() || decimals(min) + decimals(max) == 0, "-P from {min} to {max} needs a step: give -D");
        let step = step.unwrap_or("1");
        let (shown, scale) = (decimals(min).max(decimals(step)), decimals(min).max(decimals(step)).max(decimals(max)));
        let units = |text: &str| {
            let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
            let number = format!("{whole}{fraction:0<scale$}").parse::<i64>().ok().filter(|_| scale < 19);
            number
                .map(i128::from)
                .with_context(|| format!("-P and -D take numbers such as 8 or 0.25, and not `{text}`"))
        };
        let (first, last, stride) = (units(min)?, units(max)?, units(step)?);
        ensure!(stride > 0, "-D must be above 0");
        ensure!(first <= last, "-P from {min} to {max} has no values: give the lower end first");
        let count = (last - first) / stride + 1;
        ensure!(
            count <= MAX_CASES as i128,
            "-P gives {count} values, and {MAX_CASES} is the most: raise the step with -D"
        );
        let text = |index: i128| {
            let value = (first + index * stride) / 10i128.pow((scale - shown) as u32);
            let digits = format!("{:0width$}", value.abs(), width = shown + 1);
            let (whole, fraction) = digits.split_at(digits.len() - shown);
            format!("{}{whole}{}{fraction}", if value < 0 { "-" } else { "" }, if shown > 0 { "." } else { "" })
        };
        Ok(Parameter { name: name.into(), values: (0..count).map(text).collect() })
    }
}

/// Every way to take one value of each. The first parameter changes fastest, as in hyperfine.
pub fn combinations(parameters: &[Parameter]) -> Result<Vec<Values>> {
    let count = parameters.iter().fold(1usize, |count, parameter| count.saturating_mul(parameter.values.len()));
    ensure!(count <= MAX_CASES, "the parameters multiply to more than {MAX_CASES} cases");
    let nth = |mut rest: usize| {
        let mut values = Values::new();
        for parameter in parameters {
            values.insert(parameter.name.clone(), parameter.values[rest % parameter.values.len()].clone());
            rest /= parameter.values.len();
        }
        values
    };
    Ok((0..count).map(nth).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_is_exact_in_decimals() {
        let scan = |min, max, step| Parameter::scan("n", min, max, step).map(|scan| scan.values.join(" ")).ok();
        assert_eq!(scan("1", "3", None).unwrap(), "1 2 3");
        assert_eq!(scan("0.1", "0.3", Some("0.1")).unwrap(), "0.1 0.2 0.3");
        assert_eq!(scan("-.5", "0.75", Some("0.5")).unwrap(), "-0.5 0.0 0.5");
        assert_eq!(scan("1", "8.5", Some("4")).unwrap(), "1 5");
        for (min, max, step) in [("3", "1", None), ("0.1", "1", None), ("1", "2", Some("0")), ("1", "1e9", None)] {
            assert_eq!(scan(min, max, step), None);
        }
    }

    #[test]
    fn a_list_may_hold_commas_and_empty_values() {
        assert_eq!(Parameter::list("n", r",a\,b,c\\,\d").values, ["", "a,b", r"c\", r"\d"]);
    }
}
