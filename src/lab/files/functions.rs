//! Keeps the source of a lab's functions, and refuses what is plain from reading it. Nothing is run: the compiler and
//! the harness have the last word.

use super::{Gatherer, is_inside};
use crate::lab::problem::{Checked, suggest};
use crate::lab::sweep::Choice;
use crate::model::command::mentions;
use crate::model::{EntryPoint, Function, OwnCode, Plan, constant_name};
use std::collections::HashMap;
use std::path::Path;

pub(super) fn keep_and_check(gatherer: &mut Gatherer, choices: &[&Choice], plan: &Plan) -> Checked<()> {
    let mut sources: HashMap<String, String> = HashMap::new();
    for choice in choices {
        let Some(EntryPoint { source: file, function }) = entry_point(choice) else { continue };
        let source = gatherer.keep_source(Path::new(&file), choice.at)?;
        if !has_word(&source, &function) && !source.contains("import *") {
            return choice
                .at
                .refuse(format!("{file} has no function `{function}`"), suggest(&function, defined(&source)));
        }
        sources.insert(file, source);
    }
    for flags in choices.iter().filter(|choice| choice.is(Function::flags)) {
        let Ok(words) = shell_words::split(&flags.param.written) else {
            return flags.at.refuse("the flags cannot be split into words", "close their quotes");
        };
        for word in words.into_iter().filter(|word| word.ends_with(".c") || word.ends_with(".h")) {
            if is_inside(Path::new(&word)) && gatherer.dir.join(&word).is_file() {
                sources.insert(word.clone(), gatherer.keep_source(Path::new(&word), flags.at)?);
            }
        }
    }
    let is_unused =
        |choice: &&&Choice| choice.is(OwnCode::params) && !could_be_used(&choice.param.key, &sources, choices);
    if let Some(unused) = choices.iter().find(is_unused) {
        let name = &unused.param.key;
        let constant = constant_name(name);
        let next_step = format!(
            "remove it, or use it: Python as the argument `{name}`, C as {constant}, and Rust as params::{constant}"
        );
        return unused.key_at.refuse(format!("nothing uses `{name}` here"), next_step);
    }
    ensure_something_to_verify(choices, &sources, plan)
}

fn entry_point(choice: &Choice) -> Option<EntryPoint> {
    let may_be_one = [Function::python, Function::c, Function::rust, OwnCode::answer].iter().any(|key| choice.is(key));
    EntryPoint::try_from(choice.param.written.clone()).ok().filter(|_| may_be_one)
}

fn could_be_used(name: &str, sources: &HashMap<String, String>, choices: &[&Choice]) -> bool {
    let uses_it = |(file, source): (&String, &String)| match file.ends_with(".py") {
        true => source.contains("**") || has_word(source, name),
        false => has_word(source, &constant_name(name)),
    };
    sources.iter().any(uses_it) || choices.iter().any(|choice| mentions(&choice.param.written, name))
}

/// A check of what the function was never given would pass whatever the function did.
fn ensure_something_to_verify(choices: &[&Choice], sources: &HashMap<String, String>, plan: &Plan) -> Checked<()> {
    for settings in plan.experiment.cases().map(|case| &case.settings).filter(|settings| settings.is_python()) {
        let Some(arm) = settings.function() else { continue };
        let Some(verify) = arm.own.verify.as_ref() else { continue };
        let source = &sources[&arm.entry().source];
        let Some(own) = signature(source, &arm.entry().function) else { continue };
        let names_out = |signature: &str| has_word(signature, "out") || signature.contains("**");
        let gets_out = arm.own.writable
            || names_out(own)
            || signature(source, "setup").is_some_and(names_out)
            || arm.own.env.values().any(|value| mentions(value, "out"));
        let written = choices.iter().find(|choice| choice.is(OwnCode::verify) && choice.param.written == *verify);
        if let Some(written) = written.filter(|_| !gets_out) {
            return written.at.refuse(
                format!("`verify` has nothing to verify: `{}` does not name `out`", arm.entry().function),
                "have it write `out`, or check what it returns with `expect`",
            );
        }
    }
    Ok(())
}

/// What stands between the brackets of a Python function's `def`.
fn signature<'a>(source: &'a str, function: &str) -> Option<&'a str> {
    let (_, rest) = source.split_once(&format!("def {function}("))?;
    let mut depth = 1;
    let closes = |letter: char| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0
    };
    rest.split(closes).next()
}

fn words(source: &str) -> impl Iterator<Item = &str> {
    source.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn has_word(source: &str, word: &str) -> bool {
    words(source).any(|found| found == word)
}

fn defined(source: &str) -> impl Iterator<Item = &str> {
    let starts = ["def ", "async def ", "long long ", "pub fn "];
    source.lines().filter_map(move |line| words(starts.iter().find_map(|start| line.strip_prefix(start))?).next())
}
