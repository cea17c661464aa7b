//! The source of the user's own arms, from the files that the run kept.

use super::fields::unknown;
use super::text;
use super::view::View;
use crate::model::{Arm, Case, Command};
use minijinja::{Error, context};
use std::collections::HashSet;

const MOST_LINES: usize = 120;
const MOST_LINE_CHARS: usize = 400;

pub struct Listing {
    pub title: String,
    language: &'static str,
    text: String,
}

impl Listing {
    pub fn markdown(&self, view: &View) -> String {
        let lines: Vec<String> =
            self.text.lines().take(MOST_LINES).map(|line| text::shorten(line, MOST_LINE_CHARS)).collect();
        let more = self.text.lines().count() - lines.len();
        let caption = view.markdown.say("source", context! { name => view.markdown.name(&self.title), more });
        format!("{caption}\n\n{}", text::fenced(&lines.join("\n"), self.language))
    }
}

/// The source of an arm, or a whole file of the lab. `None` for a built-in arm, or a file that is not text.
pub fn named(view: &View, name: &str) -> Result<Option<Listing>, Error> {
    let cases = || view.header.plan.experiment.cases();
    match cases().find(|case| case.arm == name).map(|case| (case, &case.settings.arm)) {
        Some((_, Arm::Function(arm))) => {
            Ok(file(view, &arm.entry().source).map(|whole| narrowed(whole, &arm.entry().function)))
        }
        Some((case, Arm::Command(Command { command, .. }))) => Ok(script_of(view, case)
            .or_else(|| Some(Listing { title: name.to_owned(), language: "sh", text: command.clone() }))),
        Some((_, Arm::BuiltIn(_))) => Ok(None),
        // Before a run, the files that it will keep are not known.
        None if view.header.lab_files.iter().any(|file| file == name)
            || view.header.lab_files.is_empty() && name.contains('.') =>
        {
            Ok(file(view, name))
        }
        None => Err(unknown("arm or file", name, cases().map(|case| &case.arm).chain(&view.header.lab_files))),
    }
}

/// Each script that an arm runs, once.
pub fn scripts(view: &View) -> Vec<Listing> {
    let (mut arms, mut titles) = (HashSet::new(), HashSet::new());
    let cases = view.header.plan.experiment.cases().filter(|case| arms.insert(&case.arm));
    cases.filter_map(|case| script_of(view, case)).filter(|listing| titles.insert(listing.title.clone())).collect()
}

fn script_of(view: &View, case: &Case) -> Option<Listing> {
    match &case.settings.arm {
        Arm::BuiltIn(_) => None,
        Arm::Function(arm) => file(view, &arm.entry().source),
        Arm::Command(arm) => shell_words::split(&arm.command).ok()?.iter().find_map(|word| file(view, word)),
    }
}

fn file(view: &View, name: &str) -> Option<Listing> {
    let name = name.trim_start_matches("./");
    let text = String::from_utf8(view.lab_files.get(name)?.clone()).ok()?;
    let languages = [("py", "python"), ("rs", "rust"), ("js", "javascript"), ("rb", "ruby"), ("pl", "perl")];
    let same = ["sh", "c", "cpp", "go", "java", "awk", "toml", "sql", "lua"].map(|extension| (extension, extension));
    let language = languages.into_iter().chain(same).find(|(extension, _)| name.rsplit('.').next() == Some(extension));
    Some(Listing { title: name.to_owned(), language: language.map_or("text", |found| found.1), text })
}

/// The top-level definition of `function`, or the whole script where it has none.
fn narrowed(script: Listing, function: &str) -> Listing {
    let openings = ["def", "async def", "long long", "pub fn"].map(|start| format!("{start} {function}("));
    let mut lines = script.text.lines().skip_while(|line| !openings.iter().any(|opening| line.starts_with(opening)));
    let Some(first) = lines.next() else { return script };
    let body = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t', ')', '#', '{', '}']));
    let text = [first].into_iter().chain(body).collect::<Vec<_>>().join("\n");
    Listing { title: format!("{}:{function}", script.title), text, language: script.language }
}
