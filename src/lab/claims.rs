//! `[[claims]]`, resolved to the cases that decide them.

use super::keys::{Keyed, claim};
use super::measures::{self, Measures};
use super::node::{Entry, Node};
use super::problem::Checked;
use super::select::Selector;
use crate::model::{Better, Claim, ClaimPair, ClaimTest, Key, Measure, Quantity};
use crate::units;
use std::collections::BTreeSet;

const MAX_PAIRS: usize = 100_000;

/// The key that says what kind a claim is, the other key that it needs, and the one that it may have.
struct Shape {
    lead: &'static Key,
    needs: Option<&'static Key>,
    allows: Option<&'static Key>,
    example: &'static str,
}

const SHAPES: [Shape; 6] = [
    Shape::between(claim::FASTER, "faster = \"mmap\" with than = \"read-all\""),
    Shape::between(claim::LOWER, "lower = \"mmap\" with than = \"read-all\""),
    Shape::between(claim::HIGHER, "higher = \"mmap\" with than = \"read-all\""),
    Shape { lead: claim::SAME, needs: None, allows: Some(claim::WITHIN), example: "same = [\"mmap\", \"chunked\"]" },
    Shape {
        lead: claim::BELOW,
        needs: Some(claim::CASE),
        allows: None,
        example: "case = \"wal\" with below = \"10ms\"",
    },
    Shape { lead: claim::ABOVE, needs: Some(claim::CASE), allows: None, example: "case = \"wal\" with above = 5000" },
];

impl Shape {
    const fn between(lead: &'static Key, example: &'static str) -> Shape {
        Shape { lead, needs: Some(claim::THAN), allows: Some(claim::BY), example }
    }
}

/// `as_written` has the claims of the lab without `--set`. One that `--set` left nothing to compare keeps no pairs.
pub fn read(claims: &[Node], selector: &Selector, known: &Measures, as_written: &[Claim]) -> Checked<Vec<Claim>> {
    let mut room = MAX_PAIRS;
    let read = |(index, node): (usize, &Node)| {
        let written = as_written.get(index).filter(|_| node.at.source == 0);
        let emptied = written.map(|claim| Claim { pairs: Vec::new(), ..claim.clone() });
        read_one(node, selector, known, &mut room).or_else(|problem| emptied.ok_or(problem))
    };
    claims.iter().enumerate().map(read).collect()
}

fn read_one(node: &Node, selector: &Selector, known: &Measures, room: &mut usize) -> Checked<Claim> {
    let entries = node.table("a claim", "[[claims]] faster = \"mmap\", than = \"read-all\"")?;
    // The nearest key, `lower`, would claim the opposite.
    if let Some(slower) = entries.iter().find(|entry| entry.name.eq_ignore_ascii_case("slower")) {
        return slower.at.refuse(
            "a claim has no `slower`",
            "name the other side as `faster`. To allow a slowdown, write faster = \"new\", than = \"old\", by = 0.95",
        );
    }
    let keyed = Keyed::new(entries, &[claim::ALL])?;
    let (shape, lead) = shape(&keyed, node)?;
    let measure = measure(&keyed, shape, selector, known)?;
    let test = test(&keyed, shape, lead, measure.as_ref().unwrap_or(&Measure::Time), selector)?;
    let sides: Vec<&Node> = match (shape.needs.and_then(|key| keyed.entry(key)), test) {
        (Some(case), ClaimTest::Below { .. } | ClaimTest::Above { .. }) => vec![&case.node],
        (Some(than), _) => vec![&lead.node, &than.node],
        (None, _) if lead.node.items().len() == 2 => lead.node.items().iter().collect(),
        (None, _) => return lead.node.at.refuse("`same` takes two arms", format!("as in {}", shape.example)),
    };
    let ids = sides.iter().map(|side| selector.cases(side)).collect::<Checked<Vec<_>>>()?;
    let mut pairs = Vec::new();
    for scenario in selector.scenarios(keyed.entry(claim::WHERE))? {
        let found = pairs_in(selector, scenario, &ids, room).ok_or_else(|| {
            node.at.problem(format!("the claims compare more than {MAX_PAIRS} pairs of cases"), "narrow them")
        })?;
        pairs.extend(found);
    }
    if pairs.is_empty() {
        return sides[sides.len() - 1].at.refuse(
            if sides.len() == 1 {
                "no scenario of the claim has this case"
            } else {
                "the claim has no two cases to compare"
            },
            "name different arms, or narrow each side as in { arm = \"chunked\", chunk = \"4KiB\" }",
        );
    }
    if let Some(measure) = &measure {
        let scenarios = &selector.experiment.scenarios;
        let cases = pairs.iter().flat_map(|pair| pair.cases().map(|case| &scenarios[pair.scenario].cases[case]));
        measures::ensure_given(measure, cases, keyed.entry(claim::MEASURE).unwrap_or(lead).node.at)?;
    }
    let text = keyed.value(claim::TEXT, selector.machine)?;
    // Under a table of another measure, a bare formula would be read as being about that one.
    let ranks_otherwise = selector.experiment.rules.measure.as_ref().is_some_and(|ranking| !ranking.is_speed());
    let subject = if measure.is_none() && ranks_otherwise { "speed: " } else { "" };
    let text = text.unwrap_or_else(|| format!("{subject}{}", formula(test, measure.as_ref(), &ids, lead)));
    Ok(Claim { text, measure, test, pairs })
}

fn shape<'a>(keyed: &Keyed<'a>, node: &Node) -> Checked<(&'static Shape, &'a Entry)> {
    let Some((shape, lead)) = SHAPES.iter().find_map(|shape| Some((shape, keyed.entry(shape.lead)?))) else {
        return node.at.refuse(
            "a claim has one of `faster`, `lower`, `higher`, `same`, `below` and `above`",
            format!("as in {}", SHAPES[0].example),
        );
    };
    let common = [claim::TEXT, claim::MEASURE, claim::WHERE, shape.lead];
    let belongs = |key: &Key| common.contains(&key) || shape.needs == Some(key) || shape.allows == Some(key);
    if let Some((key, stray)) = keyed.0.iter().find(|(key, _)| !belongs(key)) {
        let takes: Vec<String> = shape.needs.iter().chain(&shape.allows).map(|key| format!("`{}`", key.name)).collect();
        return stray.at.refuse(
            format!("`{}` does not go with this claim", key.name),
            format!("`{}` takes {}", shape.lead.name, takes.join(" and ")),
        );
    }
    if let Some(needed) = shape.needs.filter(|key| keyed.entry(key).is_none()) {
        let seen = format!("a claim with `{}` also has `{}`", shape.lead.name, needed.name);
        return lead.at.refuse(seen, format!("as in {}", shape.example));
    }
    Ok((shape, lead))
}

/// Without one of its own, `faster` and `same` are about speed, and the others about what ranks the lab.
fn measure(keyed: &Keyed, shape: &Shape, selector: &Selector, known: &Measures) -> Checked<Option<Measure>> {
    let Some(Entry { node, .. }) = keyed.entry(claim::MEASURE) else {
        let is_of_speed = [claim::FASTER, claim::SAME].contains(&shape.lead);
        return Ok((!is_of_speed).then(|| selector.experiment.rules.measure.clone().unwrap_or_default()));
    };
    let measure = known.named(node)?;
    let has_speed = measure.better().is_some() && !matches!(measure.unit(), Quantity::Bytes | Quantity::Number);
    if shape.lead == claim::FASTER && !has_speed {
        return node.at.refuse(format!("no case is faster by `{measure}`"), "write `lower` or `higher` for `faster`");
    }
    Ok(Some(measure))
}

fn test(keyed: &Keyed, shape: &Shape, lead: &Entry, measure: &Measure, selector: &Selector) -> Checked<ClaimTest> {
    let margin = selector.experiment.rules.margin;
    let by = |of_percent: fn(f64) -> f64| match keyed.entry(claim::BY) {
        Some(by) => factor(&by.node, of_percent),
        None => Ok(1.0 + margin),
    };
    Ok(match shape.lead {
        key if key == claim::FASTER
            && keyed.entry(claim::MEASURE).is_some()
            && measure.better() == Some(Better::Lower) =>
        {
            ClaimTest::Lower { by: by(|more| 1.0 + more)? }
        }
        key if key == claim::FASTER => ClaimTest::Faster { by: by(|more| 1.0 + more)? },
        key if key == claim::HIGHER => ClaimTest::Higher { by: by(|more| 1.0 + more)? },
        // Half as much is lower by 50%, which is a factor of 2.
        key if key == claim::LOWER => ClaimTest::Lower { by: by(|less| (1.0 - less).recip())? },
        key if key == claim::BELOW => ClaimTest::Below { limit: measures::limit(lead, measure)? },
        key if key == claim::ABOVE => ClaimTest::Above { limit: measures::limit(lead, measure)? },
        _ => ClaimTest::Same { within: keyed.value(claim::WITHIN, selector.machine)?.unwrap_or(margin) },
    })
}

/// Each case of the first side, with each of the second if there is one. `None` where that is more than `room`.
fn pairs_in(selector: &Selector, scenario: usize, ids: &[BTreeSet<&str>], room: &mut usize) -> Option<Vec<ClaimPair>> {
    let cases = &selector.experiment.scenarios[scenario].cases;
    let named =
        |ids: &BTreeSet<&str>| Vec::from_iter((0..cases.len()).filter(|at| ids.contains(cases[*at].id.as_str())));
    let firsts = named(&ids[0]);
    let seconds = ids.get(1).map_or(vec![None], |ids| named(ids).into_iter().map(Some).collect());
    *room = room.checked_sub(firsts.len() * seconds.len())?;
    let pairs =
        firsts.iter().flat_map(|&first| seconds.iter().map(move |&second| ClaimPair { scenario, first, second }));
    Some(pairs.filter(|pair| Some(pair.first) != pair.second).collect())
}

/// `2`, `"2x"` or `"10%"`.
fn factor(node: &Node, of_percent: fn(f64) -> f64) -> Checked<f64> {
    let text = node.text("by")?;
    let number = units::parse_percent(&text)
        .map(of_percent)
        .ok()
        .or_else(|| text.trim_end_matches(['x', 'X', '×', ' ']).trim().parse().ok());
    let usable = number.filter(|factor: &f64| factor.is_finite() && *factor > 0.0);
    usable.ok_or_else(|| {
        node.at
            .problem(format!("`by` cannot be `{text}`"), "write a factor such as 2.0, or a percentage such as \"10%\"")
    })
}

/// Stands in for a missing `text`, in no language.
fn formula(test: ClaimTest, measure: Option<&Measure>, ids: &[BTreeSet<&str>], lead: &Entry) -> String {
    let side = |index: usize| Vec::from_iter(ids.get(index).into_iter().flatten().copied()).join(", ");
    let (first, second) = (side(0), side(1));
    let limit = || lead.node.text(&lead.name).unwrap_or_default();
    let relation = match test {
        ClaimTest::Faster { by } | ClaimTest::Higher { by } => format!("{first} > {}× {second}", brief(by)),
        ClaimTest::Lower { by } => format!("{first} < {}× {second}", brief(by.recip())),
        ClaimTest::Same { within } => format!("{first} ≈ {second} (±{}%)", brief(within * 100.0)),
        ClaimTest::Below { .. } => format!("{first} < {}", limit()),
        ClaimTest::Above { .. } => format!("{first} > {}", limit()),
    };
    measure.map_or(relation.clone(), |measure| format!("{measure}: {relation}"))
}

/// To four digits, which tell 1.005 from 1, and without trailing zeros.
fn brief(number: f64) -> f64 {
    format!("{number:.3e}").parse().unwrap_or(number)
}
