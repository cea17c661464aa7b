//! The lab that the flags of `labrun time` stand for.

use super::Args;
use super::arm::{Arm, table};
use super::parameters::{Parameter, combinations};
use super::portable::Portable;
use crate::lab;
use crate::model::command::{Shell, Values, fill, mentions, possible_names, shell_syntax};
use crate::record::slug;
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeMap;
use std::path::Path;
use toml::{Table, Value};

const MOST_IN_TITLE: usize = 4;

pub struct Draft {
    /// Such as `time-gzip-zstd-3fa91c`. Other commands are another lab, with its own folder and its own post.
    pub name: String,
    pub lab: Table,
    /// By arm, the parameters that were written into its text.
    pub written_in: BTreeMap<String, Values>,
}

fn one_or_sweep(values: impl IntoIterator<Item = String>) -> Option<Value> {
    let mut values: Vec<String> = values.into_iter().collect();
    if values.len() > 1 { Some(values.into()) } else { values.pop().map(Value::from) }
}

pub fn draft(args: &Args) -> Result<Draft> {
    let (portable, parameters, shell) = (Portable::for_this_user(), args.parameters()?, args.shell());
    let mut templates = arms(args)?;
    let is_per_sample = surrounds_each_sample(args, &parameters);
    if is_per_sample {
        for arm in &mut templates {
            arm.prepare = in_turn(args.setup.as_ref(), arm.prepare.as_ref());
            arm.after = in_turn(arm.after.as_ref(), args.cleanup.as_ref());
        }
    }
    for Parameter { name, .. } in &parameters {
        let is_used = templates.iter().any(|arm| arm.mentions(name));
        ensure!(is_used, "nothing uses the parameter `{name}`: write {{{name}}} in a command");
    }
    let is_swept = can_be_swept(args, &parameters, &portable);
    let (sweeps, pasted) = if is_swept { (&parameters[..], &[][..]) } else { (&[][..], &parameters[..]) };
    let (mut tables, mut written_in) = (Table::new(), BTreeMap::new());
    for arm in paste(&templates, pasted, &args.name)? {
        vet(&arm, args, &shell)?;
        let mut name = portable.command(arm.name.as_deref().unwrap_or_default().trim());
        if tables.contains_key(&name) {
            name = format!("{name} ({})", tables.len() + 1);
        }
        tables.insert(name.clone(), arm.table(&name, sweeps, &portable).into());
        let values = arm.written_in.iter().map(|(name, value)| (name.clone(), portable.value(value)));
        written_in.insert(name, values.collect());
    }
    let once = |script: &Option<String>| {
        let script = script.as_ref().filter(|_| !is_per_sample)?;
        Some(Value::from(portable.command(&standing_alone(script, &templates[0].env, &shell))))
    };
    let fixture = |path| table([("file", Some(table([("path", Some(path))]).into()))]).into();
    let lab = table([
        ("title", Some(title(&tables).into())),
        ("cache", one_or_sweep(args.cache.clone())),
        ("answer", args.answer.clone().map(Value::from)),
        ("verify", args.verify.as_ref().map(|script| portable.command(script).into())),
        ("shell", (!shell.is_none()).then(|| Value::try_from(&shell)).transpose()?),
        ("exit_codes", args.ignore_failure.as_deref().map(exit_codes).transpose()?),
        ("daemon", args.daemon.then_some(true.into())),
        ("build", once(&args.setup)),
        ("cleanup", once(&args.cleanup)),
        ("warmup", args.warmup.map(Value::from)),
        ("rounds", args.runs.map(Value::from)),
        ("fixtures", one_or_sweep(args.file.iter().map(|path| portable.path(path))).map(fixture)),
        ("arms", Some(tables.into())),
    ]);
    let name = lab_name(&Vec::from_iter(args.commands.iter().map(|command| portable.command(command))));
    Ok(Draft { name, lab, written_in })
}

/// A named arm for each command with each choice of values. `names` has one for each command, or one for each of these.
fn paste(templates: &[Arm], parameters: &[Parameter], names: &[String]) -> Result<Vec<Arm>> {
    let mut arms = Vec::new();
    for values in combinations(parameters)? {
        for template in templates {
            // A command that ignores a parameter is timed once, not once for each of its values.
            let repeats =
                |Parameter { name, values: all }: &Parameter| !template.mentions(name) && values[name] != all[0];
            if parameters.iter().any(repeats) {
                continue;
            }
            let mut arm = template.with(&values);
            if names.len() > templates.len() {
                arm.name = names.get(arms.len()).map(|name| fill(name, &values));
            }
            arms.push(Arm { name: Some(arm.title(template)), ..arm });
        }
    }
    ensure!(names.len() <= arms.len(), "-n is given {} times, for {} commands", names.len(), arms.len());
    Ok(arms)
}

fn arms(args: &Args) -> Result<Vec<Arm>> {
    let count = args.commands.len();
    let nth = |flag: &str, given: &[String], index: usize| match given {
        [] => Ok(None),
        [one] => Ok(Some(one.clone())),
        each if each.len() == count => Ok(Some(each[index].clone())),
        _ => bail!("{flag} is given {} times: give it once, or once for each of the {count} commands", given.len()),
    };
    let arm = |(index, command): (usize, &String)| {
        Ok(Arm {
            name: args.name.get(index).cloned(),
            command: command.clone(),
            prepare: nth("--prepare", &args.prepare, index)?.filter(|script| !script.trim().is_empty()),
            after: nth("--conclude", &args.conclude, index)?.filter(|script| !script.trim().is_empty()),
            stdin: args.input.clone().filter(|input| input != "null"),
            env: assignments(&nth("--env", &args.env, index)?.unwrap_or_default())?,
            written_in: Values::new(),
        })
    };
    args.commands.iter().enumerate().map(arm).collect()
}

fn assignments(text: &str) -> Result<Values> {
    let words = shell_words::split(text).context("--env has an open quote")?;
    let assignment = |word: &String| {
        let (name, value) =
            word.split_once('=').with_context(|| format!("--env takes NAME=VALUE, and not `{word}`"))?;
        Ok((name.to_owned(), value.to_owned()))
    };
    words.iter().map(assignment).collect()
}

/// Commands take turns, so a setup that differs between them cannot be left in place for all the runs of one.
fn surrounds_each_sample(args: &Args, parameters: &[Parameter]) -> bool {
    let names = || parameters.iter().map(|parameter| parameter.name.as_str()).chain(["file", "out"]);
    let mut texts = args.setup.iter().chain(&args.cleanup).chain(&args.env);
    args.env.len() > 1 || texts.any(|text| names().any(|name| mentions(text, name)))
}

fn in_turn(first: Option<&String>, second: Option<&String>) -> Option<String> {
    match (first, second) {
        (Some(first), Some(second)) => Some(format!("({first}\n) && ({second}\n)")),
        _ => first.or(second).cloned(),
    }
}

/// `build` and `cleanup` belong to no arm, and so have no `env` and no `shell`.
fn standing_alone(script: &str, env: &Values, shell: &Shell) -> String {
    let exports: String =
        env.iter().map(|(name, value)| format!("export {name}={}; ", shell_words::quote(value))).collect();
    match shell {
        Shell::Named(shell) => format!("{exports}{shell} -c {}", shell_words::quote(script)),
        Shell::Sh(_) => format!("{exports}{script}"),
    }
}

/// hyperfine pastes a value into the text, where a lab passes it as one word. They agree on plain words alone.
fn can_be_swept(args: &Args, parameters: &[Parameter], portable: &Portable) -> bool {
    let is_plain = |value: &String| {
        let is_word = !value.is_empty() && value.chars().all(|c| c.is_alphanumeric() || "_-+.,/:@%".contains(c));
        is_word && portable.value(value) == *value
    };
    let is_sweep = |Parameter { name, values }: &Parameter| {
        name != "file" && name != "out" && values.iter().all(is_plain) && !args.name.iter().any(|n| mentions(n, name))
    };
    args.name.len() <= args.commands.len() && parameters.iter().all(is_sweep)
}

fn vet(arm: &Arm, args: &Args, shell: &Shell) -> Result<()> {
    let command = &arm.command;
    ensure!(!command.trim().is_empty(), "a command is empty");
    ensure!(!args.file.is_empty() || !arm.mentions("file"), "`{command}` uses {{file}}: say which with --file");
    if shell.is_none() {
        // Only an unquoted line end becomes a word of its own.
        let marked = command.trim().replace("\\\n", " ").replace('\n', " \0 ");
        let second_line = shell_words::split(&marked).is_ok_and(|words| words.iter().any(|word| word == "\0"));
        ensure!(!second_line, "`{command}` has several lines, and commands run without a shell: add --shell");
        if let Some(syntax) = shell_syntax(command).map(String::from).or(lab::matching_pattern(command, Path::new(".")))
        {
            bail!(
                "`{syntax}` in `{command}` needs a shell, and commands run without one: add --shell, or put it in single quotes"
            );
        }
    }
    Ok(())
}

fn exit_codes(ignored: &str) -> Result<Value> {
    if ignored == "all-non-zero" {
        return Ok("any".into());
    }
    let codes: Result<Vec<u8>, _> =
        ["0"].into_iter().chain(ignored.split(',')).map(|code| code.trim().parse()).collect();
    Ok(codes.ok().context("--ignore-failure takes statuses from 0 to 255, as in --ignore-failure=1,2")?.into())
}

fn title(arms: &Table) -> String {
    let names: Vec<&str> = arms.keys().take(MOST_IN_TITLE).map(String::as_str).collect();
    names.join(" vs ") + if arms.len() > MOST_IN_TITLE { " vs …" } else { "" }
}

fn lab_name(commands: &[String]) -> String {
    let program = |command: &String| {
        let name = possible_names(command).next()?.rsplit('/').next()?;
        Some(slug(&name[..name.floor_char_boundary(24)]))
    };
    let programs: Vec<String> = commands.iter().take(3).filter_map(program).collect();
    let hash = blake3::hash(commands.join("\0").as_bytes()).to_hex();
    format!("time-{}-{}", programs.join("-"), &hash[..6])
}
