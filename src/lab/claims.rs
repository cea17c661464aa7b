//! `[[claims]]`, resolved to the pairs of cases that decide them.

use super::keys::{Keyed, claim};
use super::node::Node;
use super::problem::Checked;
use super::select::Selector;
use crate::model::{Claim, ClaimPair, ClaimTest};
use crate::units;
use std::collections::BTreeSet;

const MAX_PAIRS: usize = 100_000;

/// `as_written` has the claims of the lab without `--set`. One that `--set` left nothing to compare keeps no pairs.
pub fn read(claims: &[Node], selector: &Selector, as_written: &[Claim]) -> Checked<Vec<Claim>> {
    let mut room = MAX_PAIRS;
    let read = |(index, node): (usize, &Node)| {
        let written = as_written.get(index).filter(|_| node.at.source == 0);
        let emptied = written.map(|claim| Claim { text: claim.text.clone(), test: claim.test, pairs: Vec::new() });
        read_one(node, selector, &mut room).or_else(|problem| emptied.ok_or(problem))
    };
    claims.iter().enumerate().map(read).collect()
}

fn read_one(node: &Node, selector: &Selector, room: &mut usize) -> Checked<Claim> {
    let keyed = Keyed::new(node.table("a claim", "[[claims]] faster = \"mmap\", than = \"read-all\"")?, &[claim::ALL])?;
    let margin = selector.experiment.rules.margin;
    let (test, sides, stray) = match (keyed.entry(claim::FASTER), keyed.entry(claim::THAN), keyed.entry(claim::SAME)) {
        (Some(faster), Some(than), None) => {
            let by = keyed.entry(claim::BY).map(|by| factor(&by.node)).transpose()?.unwrap_or(1.0 + margin);
            (ClaimTest::Faster { by }, [&faster.node, &than.node], claim::WITHIN)
        }
        (None, None, Some(same)) => {
            let [first, second] = same.node.items() else {
                return same.node.at.refuse("`same` takes two arms", "as in same = [\"mmap\", \"chunked\"]");
            };
            (
                ClaimTest::Same { within: keyed.value(claim::WITHIN, selector.machine)?.unwrap_or(margin) },
                [first, second],
                claim::BY,
            )
        }
        _ => {
            return node.at.refuse(
                "a claim has either `faster` and `than`, or `same`",
                "as in faster = \"mmap\" with than = \"read-all\"",
            );
        }
    };
    if let Some(entry) = keyed.entry(stray) {
        return entry.at.refuse(
            format!("`{}` does not go with this claim", stray.name),
            "`faster` takes `by`, and `same` takes `within`",
        );
    }
    let ids = [selector.cases(sides[0])?, selector.cases(sides[1])?];
    let mut pairs = Vec::new();
    for scenario in selector.scenarios(keyed.entry(claim::WHERE))? {
        let cases = &selector.experiment.scenarios[scenario].cases;
        let [firsts, seconds] = ids
            .each_ref()
            .map(|ids| (0..cases.len()).filter(|index| ids.contains(cases[*index].id.as_str())).collect::<Vec<_>>());
        *room = room.checked_sub(firsts.len() * seconds.len()).ok_or_else(|| {
            node.at.problem(format!("the claims compare more than {MAX_PAIRS} pairs of cases"), "narrow them")
        })?;
        pairs.extend(
            firsts.iter().flat_map(|&first| seconds.iter().map(move |&second| ClaimPair { scenario, first, second })),
        );
    }
    pairs.retain(|pair| pair.first != pair.second);
    if pairs.is_empty() {
        return sides[1].at.refuse(
            "the claim has no two cases to compare",
            "name different arms, or narrow each side as in { arm = \"chunked\", chunk = \"4KiB\" }",
        );
    }
    let text = keyed.value(claim::TEXT, selector.machine)?.unwrap_or_else(|| formula(test, &ids));
    Ok(Claim { text, test, pairs })
}

/// `2`, `"2x"` or `"10%"`.
fn factor(node: &Node) -> Checked<f64> {
    let text = node.text("by")?;
    let number = units::parse_percent(&text)
        .map(|fraction| 1.0 + fraction)
        .ok()
        .or_else(|| text.trim_end_matches(['x', 'X', '×', ' ']).trim().parse().ok());
    let usable = number.filter(|factor: &f64| factor.is_finite() && *factor > 0.0);
    usable.ok_or_else(|| {
        node.at
            .problem(format!("`by` cannot be `{text}`"), "write a factor such as 2.0, or a percentage such as \"10%\"")
    })
}

/// Stands in for a missing `text`, in no language.
fn formula(test: ClaimTest, ids: &[BTreeSet<&str>; 2]) -> String {
    let [first, second] = ids.each_ref().map(|ids| Vec::from_iter(ids.iter().copied()).join(", "));
    match test {
        ClaimTest::Faster { by } => format!("{first} ≥ {}× {second}", units::significant(by)),
        ClaimTest::Same { within } => format!("{first} ≈ {second} (±{}%)", units::significant(within * 100.0)),
    }
}
