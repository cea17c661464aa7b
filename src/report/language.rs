//! Every generated sentence and label, from `templates/lang/CODE.toml`.
//!
//! A phrase is a small template. What a language lacks comes from English.

use super::templates::{Templates, bare_engine, explain};
use super::text;
use anyhow::{Context, Result, ensure};
use minijinja::{Environment, Value, context};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// A list names this many of its items, and counts the rest.
const MOST_LISTED: usize = 4;

/// Says phrases either as plain text or as Markdown.
#[derive(Clone)]
pub struct Language {
    pub code: String,
    engine: Arc<Environment<'static>>,
    is_markdown: bool,
    /// The first phrase that could not be said. Keeping it here spares every label a `Result`.
    fault: Arc<Mutex<Option<anyhow::Error>>>,
}

impl Language {
    /// It speaks plain text. An empty code is English.
    pub fn load(code: &str, templates: &Templates) -> Result<Language> {
        let code = if code.is_empty() { "en" } else { code };
        let known = templates.languages();
        ensure!(
            known.contains(code),
            "there is no language `{code}`: choose from {}, or add lang/{code}.toml to a --templates folder",
            Vec::from_iter(known).join(", ")
        );
        let file = format!("lang/{code}.toml");
        let built_in = built_in_sources("en").filter(|_| code != "en").chain(built_in_sources(code));
        let mut phrases = HashMap::new();
        for source in built_in.chain(templates.own(&file)?.as_deref()) {
            flatten("", source.parse().with_context(|| format!("{file} is not valid TOML"))?, &mut phrases);
        }
        Ok(Language::with_phrases(code, phrases))
    }

    /// The built-in language of this code, or else English.
    pub fn built_in(code: &str) -> Language {
        let load = |code| Language::load(code, &Templates::default());
        load(code).or_else(|_| load("en")).unwrap_or_else(|_| Language::with_phrases("en", HashMap::new()))
    }

    fn with_phrases(code: &str, phrases: HashMap<String, String>) -> Language {
        let mut engine = bare_engine();
        engine.set_loader(move |name| Ok(phrases.get(name.trim_suffix(".txt")).cloned()));
        Language { code: code.to_owned(), engine: Arc::new(engine), is_markdown: false, fault: Arc::default() }
    }

    pub fn markdown(&self) -> Language {
        Language { is_markdown: true, ..self.clone() }
    }

    /// The phrase as a value that no template will escape again.
    pub fn phrase(&self, key: &str, values: Value) -> Value {
        Value::from_safe_string(self.say(key, values))
    }

    pub fn say(&self, key: &str, values: Value) -> String {
        let name = if self.is_markdown { key.to_owned() } else { format!("{key}.txt") };
        match self.engine.get_template(&name).and_then(|template| template.render(values)) {
            Ok(said) => text::line(said.trim()),
            Err(error) => {
                if let Ok(mut fault) = self.fault.lock() {
                    fault.get_or_insert_with(|| explain(error).context(format!("`{key}` in lang/{}.toml", self.code)));
                }
                key.to_owned()
            }
        }
    }

    /// A phrase that takes no values.
    pub fn word(&self, key: &str) -> String {
        self.say(key, context! {})
    }

    /// A user's text, or a figure.
    pub fn text(&self, text: &str) -> String {
        if self.is_markdown { text::markdown(text) } else { text::line(text) }
    }

    /// The name of an arm or a case. Markdown sets it in the code font, so that an arm called `none` is not a word.
    pub fn name(&self, name: &str) -> Value {
        Value::from_safe_string(if self.is_markdown { text::code(name) } else { text::line(name) })
    }

    /// One of labrun's own messages. What it has between backticks is set as a name.
    pub fn message(&self, message: &str) -> Value {
        let pieces = message.split('`');
        if !self.is_markdown || pieces.clone().count().is_multiple_of(2) || message.contains("``") {
            return message.into();
        }
        let styles = [text::markdown_in_sentence, text::code].into_iter().cycle();
        Value::from_safe_string(pieces.zip(styles).map(|(piece, style)| style(piece)).collect())
    }

    /// `a, b and c`, or `a, b, c and 9 more`.
    pub fn list(&self, items: impl IntoIterator<Item = Value>) -> Value {
        let mut items: Vec<Value> = items.into_iter().collect();
        let more = if items.len() > MOST_LISTED + 1 { items.split_off(MOST_LISTED).len() } else { 0 };
        self.phrase("list", context! { items, more })
    }

    /// Fails if any phrase so far could not be said.
    pub fn check(&self) -> Result<()> {
        self.fault.lock().ok().and_then(|mut fault| fault.take()).map_or(Ok(()), Err)
    }
}

/// The general phrases, and those of each topic's folder.
fn built_in_sources<'a>(code: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let file = format!("{code}.toml");
    Templates::language_folders().filter_map(move |dir| Templates::built_in(dir.join(&file).to_str()?))
}

fn flatten(prefix: &str, table: toml::Table, phrases: &mut HashMap<String, String>) {
    for (key, value) in table {
        match value {
            toml::Value::Table(inner) => flatten(&format!("{prefix}{key}."), inner, phrases),
            toml::Value::String(phrase) => drop(phrases.insert(format!("{prefix}{key}"), phrase)),
            other => drop(phrases.insert(format!("{prefix}{key}"), other.to_string())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::CaveatKind;
    use std::collections::BTreeMap;
    use strum::VariantArray;

    /// Each phrase's key, and the values that it uses.
    fn needs(code: &str) -> BTreeMap<String, std::collections::HashSet<String>> {
        let (mut phrases, engine) = (HashMap::new(), bare_engine());
        built_in_sources(code).for_each(|source| flatten("", source.parse().unwrap(), &mut phrases));
        let uses = |phrase: &str| engine.template_from_str(phrase).unwrap().undeclared_variables(false);
        phrases.iter().map(|(key, phrase)| (key.clone(), uses(phrase))).collect()
    }

    #[test]
    fn every_language_has_every_phrase_and_uses_only_the_values_that_english_does() {
        let english = needs("en");
        for code in Templates::default().languages() {
            let other = needs(&code);
            assert_eq!(Vec::from_iter(other.keys()), Vec::from_iter(english.keys()), "{code}");
            for (key, values) in other {
                // A clause is told whether `more` follow, which only some languages need.
                let is_given =
                    |value: &String| english[&key].contains(value) || key.starts_with("why.") && value == "more";
                assert!(values.iter().all(is_given), "{code}: {key}");
            }
        }
    }

    #[test]
    fn every_caveat_has_its_words() {
        let english = needs("en");
        for kind in CaveatKind::VARIANTS {
            assert!(english.contains_key(&format!("caveat.{kind}")), "{kind}");
        }
    }
}
