//! A machine's facts in words.

use super::language::Language;
use crate::model::{FACTS, Host, Part, Storage};
use minijinja::context;
use strum::VariantArray;

/// The name of each part of the machine, and what is known of it.
pub fn parts(language: &Language, host: &Host) -> Vec<(String, String)> {
    let row = |part: &Part| (language.word(&format!("machine.{part}")), describe(language, *part, host, &host.storage));
    Part::VARIANTS.iter().map(row).filter(|(_, facts)| !facts.is_empty()).collect()
}

/// The same as plain English.
pub fn describe_host(host: &Host) -> Vec<(String, String)> {
    parts(&Language::built_in("en"), host)
}

pub fn describe(language: &Language, part: Part, host: &Host, storage: &Storage) -> String {
    let mut said = Vec::new();
    for fact in FACTS.iter().filter(|fact| fact.part == part) {
        if let Some(value) = (fact.read)(host, storage) {
            said.push(language.say(&format!("machine.fact.{}", fact.name), context! { value }));
        }
    }
    said.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fact_has_its_phrase_and_its_label() {
        let language = Language::built_in("en");
        for fact in FACTS {
            language.say(&format!("machine.fact.{}", fact.name), context! { value => "1" });
            if fact.is_lasting {
                language.word(&format!("between.fact.{}", fact.name));
            }
        }
        language.check().unwrap();
    }
}
