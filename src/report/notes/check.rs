//! Finds wrong names in every branch of the notes, which rendering does only for the branches that it takes.

use crate::report::fields::unknown;
use crate::report::templates::{explain, located, syntax};
use anyhow::Result;
use minijinja::machinery::{Span, Token, tokenize};
use minijinja::{Environment, ErrorKind, Value};
use std::collections::{BTreeMap, HashSet};

/// Each evaluation has its own fuel, so their number is bounded too.
const MOST_EVALUATIONS: usize = 5000;
/// What the engine defines inside loops, macros and blocks.
const IMPLICIT: [&str; 4] = ["loop", "caller", "super", "self"];

/// Evaluates each chain of calls and fields, such as `case("mmap").time`, whose inputs are known without running.
pub fn check_names(engine: &Environment, name: &str, source: &str) -> Result<()> {
    let mut undeclared = engine.template_from_named_str(name, source).map_err(explain)?.undeclared_variables(false);
    let tokens: Vec<(Token, Span)> = tokenize(source, false, syntax()).collect::<Result<_, _>>().map_err(explain)?;
    let globals: HashSet<&str> = engine.globals().map(|(name, _)| name).chain(IMPLICIT).collect();
    let word = |place: usize| match tokens.get(place) {
        Some((Token::Ident(word), _)) => Some(*word),
        _ => None,
    };
    let mut bound: BTreeMap<String, Value> = BTreeMap::new();
    let starts = (1..tokens.len()).filter(|place| !matches!(tokens[place - 1].0, Token::Dot | Token::Pipe));
    for (place, first) in starts.filter_map(|place| Some((place, word(place)?))).take(MOST_EVALUATIONS) {
        let fail =
            |detail: Option<&str>| located(detail.unwrap_or_default(), name, source, tokens[place].1.start_line.into());
        if matches!(word(place - 1), Some("set" | "for" | "with")) {
            bound.remove(first);
            undeclared.remove(first);
        } else if undeclared.contains(first)
            && !globals.contains(first)
            && !matches!(tokens.get(place + 1), Some((Token::Assign, _)))
        {
            let mut known = Vec::from_iter(globals.iter().copied().filter(|name| !IMPLICIT.contains(name)));
            known.sort_unstable();
            return Err(fail(unknown("name", first, known).detail()));
        }
        let last = chain_end(&tokens, place);
        let chain = &source[tokens[place].1.start_offset as usize..tokens[last].1.end_offset as usize];
        let is_known = |name: &String| bound.contains_key(name) || globals.contains(name.as_str());
        let expression = engine.compile_expression_owned(chain.to_owned()).ok();
        let Some(expression) =
            expression.filter(|expression| expression.undeclared_variables(false).iter().all(is_known))
        else {
            continue;
        };
        let is_whole = matches!(tokens.get(last + 1), Some((Token::BlockEnd | Token::Ident("if"), _)));
        let binding = (place > 3 && is_whole).then(|| word(place - 3).zip(word(place - 2))).flatten();
        match (expression.eval(Value::from(bound.clone())), binding) {
            (Ok(value), Some(("set", target))) => drop(bound.insert(target.to_owned(), value)),
            // The first item stands for all that the loop will go through.
            (Ok(items), Some(("for", target))) => {
                bound.extend(items.try_iter().ok().and_then(|mut items| Some((target.to_owned(), items.next()?))))
            }
            (Err(error), ..) if error.kind() == ErrorKind::OutOfFuel => return Err(explain(error)),
            (Err(error), ..) if error.detail().is_some_and(|detail| detail.starts_with("there is no")) => {
                return Err(fail(error.detail()));
            }
            _ => {}
        }
    }
    Ok(())
}

/// The last token of the fields and calls that follow the name at `start`.
fn chain_end(tokens: &[(Token, Span)], start: usize) -> usize {
    let (mut end, mut depth) = (start, 0);
    for (place, (token, _)) in tokens.iter().enumerate().skip(start + 1) {
        match token {
            Token::ParenOpen => depth += 1,
            Token::ParenClose if depth > 0 => (depth, end) = (depth - 1, place),
            Token::Dot => {}
            Token::Ident(_) if matches!(tokens[place - 1].0, Token::Dot) => end = place,
            _ if depth > 0 => {}
            _ => break,
        }
    }
    end
}
