//! `[fixtures]`: one fixture for each value of each sweep.

pub(super) mod derived;

use super::keys::{Keyed, fixture};
use super::node::Entry;
use super::problem::{At, Checked};
use super::sweep::{self, Picks};
use super::value::Machine;
use crate::model::command::{self, mentions};
use crate::model::{Content, Fixture, Key, Param, Recipe, Source};
use crate::units::Bytes;
use derived::Declared;

/// A fixture, with what it adds to the parameters of its scenarios.
pub struct Variant {
    pub fixture: Fixture,
    pub params: Vec<Param>,
}

pub fn read(table: &Entry, seed: u64, machine: Machine) -> Checked<Vec<Variant>> {
    let mut declared = Vec::new();
    for entry in table.node.table("`fixtures`", "[fixtures] data = { size = \"64MiB\" }")? {
        let keyed = Keyed::new(entry.node.table("a fixture", "data = { size = \"64MiB\" }")?, &[fixture::ALL])?;
        declared.push(Declared { entry, from: keyed.value(fixture::FROM, machine)?, keyed });
    }
    let (mut variants, mut text): (Vec<Variant>, _) = (Vec::new(), 0);
    for Declared { entry, keyed, from } in derived::in_order(declared)? {
        let mut axes = Vec::new();
        for (key, entry) in &keyed.0 {
            axes.extend(sweep::axes(key, entry, machine)?);
        }
        if let Some(swept) = axes.iter().map(|axis| &axis[0]).find(|choice| choice.param.swept && from.is_some()) {
            return swept.key_at.refuse(
                "a derived fixture has the sweeps of its source, and no others",
                "write one fixture for each value",
            );
        }
        let origins: Vec<Option<usize>> = match &from {
            Some(name) => {
                (0..variants.len()).filter(|index| variants[*index].fixture.name == *name).map(Some).collect()
            }
            None => vec![None],
        };
        let count = sweep::count(&axes).saturating_mul(origins.len());
        sweep::check_count(count.saturating_add(variants.len()), entry.at)?;
        text += count * (entry.name.len() + sweep::text_of_one(&axes));
        sweep::check_text(text, entry.at)?;
        for picks in sweep::multiply(&axes, entry.at)?.into_iter().map(Picks) {
            for from in origins.iter().copied() {
                let params = from.map_or_else(|| params(&picks), |from| variants[from].params.clone());
                let named = Fixture::named(&entry.name, source(&picks, entry.at, seed)?);
                let fixture = Fixture { id: Param::id(&entry.name, &params), from, suffix: suffix(&picks)?, ..named };
                variants.push(Variant { fixture, params });
            }
        }
    }
    Ok(variants)
}

fn params(picks: &Picks) -> Vec<Param> {
    let telling = picks.0.iter().filter(|choice| choice.param.swept || choice.key == fixture::SIZE);
    telling.map(|choice| choice.param.clone()).collect()
}

fn suffix(picks: &Picks) -> Checked<Option<String>> {
    let Some(choice) = picks.get(fixture::SUFFIX) else { return Ok(None) };
    let ending = choice.param.written.trim_start_matches('.');
    if ending.is_empty() || ending.len() > 40 || !ending.chars().all(|c| c.is_alphanumeric() || "._-+".contains(c)) {
        return choice
            .at
            .refuse(format!("`{}` cannot end a file's name", choice.param.written), "write it as in \".csv.gz\"");
    }
    Ok(Some(ending.to_owned()))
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
        let mut allowed = vec![fixture::COMMAND, fixture::FROM, fixture::SUFFIX];
        allowed.extend(mentions(template, "size").then_some(fixture::SIZE));
        only(&allowed, "the command makes the fixture, and sees only {out}, {file}, {size} and {seed}")?;
        match picks.get(fixture::FROM) {
            Some(from) if !mentions(template, "file") => {
                let seen =
                    format!("the generator does not read {{file}}, so nothing comes from `{}`", from.param.written);
                return generator.at.refuse(seen, "as in \"gzip -c {file} > {out}\"");
            }
            None if mentions(template, "file") => {
                return generator
                    .at
                    .refuse("{file} stands for the fixture in `from`, and there is none", "add from = \"data\"");
            }
            _ => {}
        }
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
    if let Some(from) = picks.get(fixture::FROM) {
        return from.key_at.refuse("a derived fixture needs a `command`", "as in command = \"gzip -c {file} > {out}\"");
    }
    let size = size
        .ok_or_else(|| at.problem("a fixture needs a `size`, a `path` or a `command`", "as in { size = \"64MiB\" }"))?;
    let content = picks.value(fixture::CONTENT).unwrap_or(Content::Random);
    if content != Content::F64 {
        only(&[fixture::SIZE, fixture::CONTENT, fixture::FILES, fixture::SUFFIX], "it needs content = \"f64\"")?;
    }
    Ok(Source::Generated(Recipe {
        size,
        content,
        value: picks.value(fixture::VALUE),
        files: picks.value(fixture::FILES),
    }))
}
