//! Groups the runs between which nothing recorded differs, and names each group by what sets it apart.

use super::{Difference, Run, Subject};
use serde::Serialize;

/// The facts that name a setup best, and what goes before their values.
const NAMING: [(&str, &str); 6] =
    [("label", ""), ("file-system", ""), ("kernel", "Linux "), ("labrun", "labrun "), ("build", ""), ("name", "")];
const MOST_NAME_PARTS: usize = 3;
const MOST_PART_CHARS: usize = 24;

#[derive(Debug, Serialize)]
pub struct Setup {
    pub name: String,
    /// Indexes into the comparison's runs.
    pub runs: Vec<usize>,
}

impl Setup {
    pub fn value<'a>(&self, difference: &'a Difference) -> Option<&'a String> {
        self.runs.iter().find_map(|run| difference.values[*run].as_ref())
    }
}

pub fn group(runs: &[Run], differences: &[Difference]) -> Vec<Setup> {
    let mut setups: Vec<Setup> = Vec::new();
    for run in 0..runs.len() {
        let agrees = |setup: &&mut Setup| {
            differences.iter().all(|fact| setup.value(fact).zip(fact.values[run].as_ref()).is_none_or(|(a, b)| a == b))
        };
        match setups.iter_mut().find(agrees) {
            Some(setup) => setup.runs.push(run),
            None => setups.push(Setup { name: String::new(), runs: vec![run] }),
        }
    }
    let parts = name_parts(&setups, differences);
    for (index, (setup, own)) in setups.iter_mut().zip(&parts).enumerate() {
        let told: Vec<&str> = own.iter().flatten().map(String::as_str).collect();
        setup.name =
            if told.is_empty() { runs[setup.runs[0]].record.header.host.label.clone() } else { told.join(", ") };
        if parts.iter().filter(|other| *other == own).count() > 1 {
            setup.name += &format!(" ({})", index + 1);
        }
    }
    setups
}

/// For each setup, its values of the first few facts that tell it from the others.
fn name_parts(setups: &[Setup], differences: &[Difference]) -> Vec<Vec<Option<String>>> {
    let named = NAMING.iter().filter_map(|(fact, before)| {
        Some((differences.iter().find(|difference| difference.fact == *fact)?, (*before).to_owned()))
    });
    // What someone chose to change says more than a detail of the host.
    let mut others = Vec::from_iter(differences);
    others.sort_by_key(|difference| !matches!(difference.subject, Subject::Lab | Subject::Programs));
    let others = others.into_iter().map(|difference| {
        let key = difference.of.as_deref().and_then(|of| of.split(' ').next()).unwrap_or(difference.fact);
        (difference, format!("{key}="))
    });
    let mut names = vec![Vec::new(); setups.len()];
    for (difference, before) in named.chain(others) {
        let part = |setup: &Setup| {
            let value = setup.value(difference).filter(|value| !value.is_empty())?;
            let cut = value.char_indices().nth(MOST_PART_CHARS).filter(|_| difference.fact != "label");
            Some(cut.map_or_else(|| format!("{before}{value}"), |(end, _)| format!("{before}{}…", &value[..end])))
        };
        let parts: Vec<Option<String>> = setups.iter().map(part).collect();
        let tells_apart = |a: usize, b: usize| names[a] == names[b] && parts[a] != parts[b];
        let needs_it = |a: &usize| names[*a].len() < MOST_NAME_PARTS && (0..setups.len()).any(|b| tells_apart(*a, b));
        for setup in Vec::from_iter((0..setups.len()).filter(needs_it)) {
            names[setup].push(parts[setup].clone());
        }
    }
    names
}
