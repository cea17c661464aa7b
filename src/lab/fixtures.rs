//! `[fixtures]`: one fixture for each value of each sweep.

use super::keys::{Keyed, fixture};
use super::node::Entry;
use super::problem::{At, Checked};
use super::sweep::{self, Picks};
use super::value::Machine;
use crate::model::command::{self, mentions};
use crate::model::{Content, Fixture, Key, Param, Recipe, Source};
use crate::units::Bytes;

/// A fixture, with what it adds to the parameters of its scenarios.
pub struct Variant {
    pub fixture: Fixture,
    pub params: Vec<Param>,
}

pub fn read(table: &Entry, seed: u64, machine: Machine) -> Checked<Vec<Variant>> {
    let (mut variants, mut text) = (Vec::new(), 0);
    for entry in table.node.table("`fixtures`", "[fixtures] data = { size = \"64MiB\" }")? {
        let keyed = Keyed::new(entry.node.table("a fixture", "data = { size = \"64MiB\" }")?, &[fixture::ALL])?;
        let mut axes = Vec::new();
        for (key, entry) in &keyed.0 {
            axes.extend(sweep::axes(key, entry, machine)?);
        }
        sweep::check_count(sweep::count(&axes), entry.at)?;
        text += sweep::count(&axes) * (entry.name.len() + sweep::text_of_one(&axes));
        sweep::check_text(text, entry.at)?;
        for picks in sweep::multiply(&axes, entry.at)? {
            let picks = Picks(picks);
            let params: Vec<Param> = picks
                .0
                .iter()
                .filter(|choice| choice.param.swept || choice.key == fixture::SIZE)
                .map(|choice| choice.param.clone())
                .collect();
            let fixture = Fixture {
                name: entry.name.clone(),
                id: Param::id(&entry.name, &params),
                source: source(&picks, entry.at, seed)?,
            };
            variants.push(Variant { fixture, params });
        }
        sweep::check_count(variants.len(), entry.at)?;
    }
    Ok(variants)
}

fn source(picks: &Picks, at: At, seed: u64) -> Checked<Source> {
    let only = |allowed: &[&Key], why: &str| match picks.0.iter().find(|choice| !allowed.contains(&choice.key)) {
        Some(extra) => extra.key_at.refuse(format!("`{}` has no effect here: {why}", extra.key.name), "remove it"),
        None => Ok(()),
    };
    if let Some(path) = picks.value(fixture::PATH) {
        only(&[fixture::PATH], "a `path` is used as it is")?;
        return Ok(Source::Path { path });
    }
    let size: Option<Bytes> = picks.value(fixture::SIZE);
    if let Some(generator) = picks.get(fixture::COMMAND) {
        let template = &generator.param.written;
        only(
            if mentions(template, "size") { &[fixture::COMMAND, fixture::SIZE] } else { &[fixture::COMMAND] },
            "the command makes the fixture, and sees only {out}, {size} and {seed}",
        )?;
        if !mentions(template, "out") {
            return generator.at.refuse("the generator does not write {out}", "as in \"seq 1000000 > {out}\"");
        }
        if mentions(template, "size") && size.is_none() {
            return generator
                .at
                .refuse("the generator uses {size}, which the fixture does not give", "add size = \"64MiB\"");
        }
        let numbers = size
            .map(|size| ("size".to_owned(), size.0.to_string()))
            .into_iter()
            .chain([("seed".to_owned(), seed.to_string())]);
        return Ok(Source::Command { command: command::fill(template, &numbers.collect()) });
    }
    let size = size
        .ok_or_else(|| at.problem("a fixture needs a `size`, a `path` or a `command`", "as in { size = \"64MiB\" }"))?;
    let content = picks.value(fixture::CONTENT).unwrap_or(Content::Random);
    if content != Content::F64 {
        only(&[fixture::SIZE, fixture::CONTENT, fixture::FILES], "it needs content = \"f64\"")?;
    }
    Ok(Source::Generated(Recipe {
        size,
        content,
        value: picks.value(fixture::VALUE),
        files: picks.value(fixture::FILES),
    }))
}
