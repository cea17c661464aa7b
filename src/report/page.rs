//! Renders `templates/report.md`: gathers what it has to say, and leaves the order to it.

use super::evidence::evidence;
use super::notes::{Writeup, check_names};
use super::templates::{Templates, explain};
use super::view::View;
use super::{answer, chart, findings, limits, source, story, table, text, workload};
use crate::analysis::{CaseStatus, CaveatKind, Limit, RATE_HELD, ScenarioSummary};
use crate::model::{Check, Measure, Measured, Method, StoppedBy};
use crate::record::LAB_DIR;
use anyhow::Result;
use minijinja::{Value, context};
use pulldown_cmark::{Event, Parser, Tag};
use std::collections::BTreeMap;
use std::sync::Arc;

/// With more scenarios than this, one table stands for them all.
const MOST_SCENARIOS_IN_FULL: usize = 6;
const MOST_CASUALTIES: usize = 20;
const MOST_SCRIPTS: usize = 4;
const STDERR_LINES: usize = 12;

/// The author's own Markdown, rendered.
#[derive(Default)]
pub struct Prose {
    pub intro: String,
    pub notes: String,
}

pub fn prose(writeup: &Arc<Writeup>, templates: &Templates, file: &str, source: &str) -> Result<String> {
    let mut engine = templates.engine();
    writeup.equip(&mut engine, writeup.view.home);
    // The engine escapes by the name's ending, and prose is Markdown whatever its file is called.
    let name = if file.ends_with(".md") { file.to_owned() } else { format!("{file} (notes)") };
    let source = source.trim_start_matches('\u{feff}');
    check_names(&engine, &name, source)?;
    Ok(text::tame(&engine.render_named_str(&name, source, context! {}).map_err(explain)?))
}

/// `template` is `report.md`, for the report below its title, or `summary.md`.
pub fn render(writeup: &Arc<Writeup>, templates: &Templates, template: &str, prose: &Prose) -> Result<String> {
    let mut engine = templates.engine();
    writeup.equip(&mut engine, writeup.view.lead);
    writeup.equip_for_report(&mut engine);
    let (view, language) = (&writeup.view, &writeup.view.markdown);
    let scripts =
        source::scripts(view).into_iter().take(MOST_SCRIPTS).filter_map(|script| writeup.source(script, true));
    let values = context! {
        question => view.words.question.clone(),
        answer => safe(answer::headline(view, language)),
        elsewhere => Value::from_safe_string([story::sentences(view, language), story::claims(view, language)].concat().join("\n\n")),
        conditions => conditions(view),
        title => view.title(),
        intro => Value::from_safe_string(prose.intro.trim().to_owned()),
        notes => Value::from_safe_string(prose.notes.trim().to_owned()),
        hidden => Vec::from_iter(view.words.hide.iter().map(ToString::to_string)),
        claims => safe(claims(view)),
        untimed => safe(findings::untimed(view, language).into_iter().take(MOST_CASUALTIES).map(|case| case.sentence)),
        casualties => casualties(view),
        checks => safe(checks(view)),
        caveats => safe(limits::all(view, language)),
        blocked => view.summary.blocked,
        warnings => safe(warnings(view)),
        scripts => safe(scripts),
        rerun => rerun(view),
        ..scenarios(writeup)
    };
    let page = engine.get_template(template).and_then(|template| template.render(values)).map_err(explain)?;
    language.check()?;
    Ok(tidy(&text::tame(&page)))
}

pub fn safe(markdown: impl IntoIterator<Item = String>) -> Value {
    markdown.into_iter().map(Value::from_safe_string).collect()
}

fn scenarios(writeup: &Writeup) -> Value {
    let view = &writeup.view;
    let is_timed = |index: &usize| !view.summary.scenarios[*index].ranking.is_empty();
    let describe = |index: usize| {
        let settings = || view.scenarios()[index].cases.iter().map(|case| &case.settings);
        context! {
            uses => context! {
                maps => view.scenarios()[index].fixture.is_some() && settings().any(|settings| settings.method() == Some(Method::Mmap) || settings.is_own_code()),
                python => settings().any(|settings| settings.function().is_some()),
                calls => limits::of_call_counts(view, &view.markdown).map(Value::from_safe_string),
                commands => settings().any(|settings| settings.command().is_some()),
            },
            id => &view.scenarios()[index].id,
            label => view.scenario_label(index, None),
            result => Value::from_safe_string(answer::result(view, &view.markdown, index, false)),
            limits => time_spent(view, index),
        }
    };
    let others: Vec<usize> = (0..view.scenarios().len()).filter(|index| *index != view.lead).filter(is_timed).collect();
    let cache = |index: usize| view.scenarios()[index].cases[0].settings.cache;
    let contrast = others.iter().copied().filter(|index| cache(*index) != cache(view.lead));
    let contrast = contrast.min_by_key(|index| view.distance(view.lead, *index));
    let lead = view.summary.has_timings().then_some(view.lead);
    let unsteady = lead.into_iter().chain(others.iter().copied()).find(|index| view.is_unsteady(*index));
    let lead_chart = lead.and_then(|lead| {
        let sweep = chart::chart(view, chart::Kind::Sweep, lead).is_some_and(|chart| chart.is_telling);
        writeup.chart(if sweep { chart::Kind::Sweep } else { chart::Kind::Ranking }, lead, &Default::default(), false)
    });
    let differing = |kind: table::Kind| {
        let mut scenarios = table::differing::scenarios(view, kind);
        let more = scenarios.len() > table::differing::MOST_TABLES;
        scenarios.truncate(table::differing::MOST_TABLES);
        let name =
            |index: usize| context! { id => &view.scenarios()[index].id, label => view.scenario_label(index, None) };
        context! { scenarios => scenarios.into_iter().map(name).collect::<Value>(), more }
    };
    context! {
        differing => context! {
            measures => differing(table::Kind::Measures),
            latency => differing(table::Kind::Latency),
            metrics => differing(table::Kind::Metrics),
            costs => differing(table::Kind::Costs),
        },
        calls_in_timed_samples => view.summary.cases().any(|case| !case.calls.is_empty()),
        lead => lead.map(describe),
        lead_chart => lead_chart.map(Value::from_safe_string),
        compares => view.summary.cases().any(|case| case.speedup.is_some_and(|ratio| ratio.low.is_some())),
        has_others => !others.is_empty(),
        others => (others.len() < MOST_SCENARIOS_IN_FULL).then(|| others.iter().copied().map(describe).collect::<Value>()),
        detailed => lead.into_iter().chain(contrast).map(describe).collect::<Value>(),
        unsteady => unsteady.map(|index| &view.scenarios()[index].id),
    }
}

/// A sentence on what limited the scenario's cases. Empty where nothing is known of that, or all of them just compute.
fn time_spent(view: &View, scenario: usize) -> Value {
    let (language, outcome) = (&view.markdown, &view.summary.scenarios[scenario]);
    let mut groups: BTreeMap<(Limit, bool), Vec<usize>> = BTreeMap::new();
    for (index, case) in outcome.cases.iter().enumerate() {
        let Some(limit) = case.limited_by else { continue };
        let rate = view.scenarios()[scenario].cases[index].settings.built_in().and_then(|how| how.rate);
        // An arm that is behind its rate does not pause.
        let keeps_pace = rate.zip(case.operations_per_second).is_some_and(|(due, made)| made >= RATE_HELD * due);
        groups.entry((limit, keeps_pace && limit == Limit::Waiting)).or_default().push(index);
    }
    let describe = |(&(limit, pauses), cases): (&(Limit, bool), &Vec<usize>)| {
        let cause = if pauses { "paced.waiting".to_owned() } else { format!("limit.{limit}") };
        let (names, all) = (view.names(language, scenario, cases), cases.len() == outcome.ranking.len().max(2));
        context! {
            several => names.len() > 1 && !all,
            names => language.list(names),
            all,
            cause => language.phrase(&cause, context! {}),
        }
    };
    let only_computes =
        groups.keys().all(|(limit, _)| matches!(limit, Limit::UserCpu | Limit::Cpu)) && !view.does_io(scenario);
    match groups.is_empty() || only_computes {
        true => Value::from(""),
        false => {
            language.phrase("limit.sentence", context! { groups => groups.iter().map(describe).collect::<Value>() })
        }
    }
}

fn conditions(view: &View) -> Option<Value> {
    let (host, several) = (&view.header.host, view.scenarios().len() > 1);
    let rounds = || view.summary.scenarios.iter().map(|outcome| outcome.rounds).filter(|rounds| *rounds > 0);
    let timer = view.summary.cases().next()?.timer;
    let values = context! {
        scenario => (!several).then(|| view.scenario_label(view.lead, None)),
        several,
        least => rounds().min()?,
        most => rounds().max()?,
        timer => view.summary.cases().all(|case| case.timer == timer).then(|| timer.to_string()),
        cpu => &host.cpu,
        cores => host.cores,
        virtual => host.virtual_machine.is_some() || host.wsl,
        kernel => &host.kernel,
        file_system => (0..view.scenarios().len()).any(|index| view.does_io(index)).then(|| view.file_systems(view.lead)),
        date => view.header.started.strftime("%Y-%m-%d").to_string(),
    };
    let said = [view.markdown.say("conditions", values)].into_iter().chain(workload::targets(view, &view.markdown));
    Some(Value::from_safe_string(Vec::from_iter(said).join("\n\n")))
}

/// What a reader must know before believing the answer at all.
fn warnings(view: &View) -> Vec<String> {
    let kinds = [CaveatKind::DebugBuild, CaveatKind::Incomplete, CaveatKind::Damaged];
    let grave = view.summary.caveats.iter().filter(|caveat| kinds.contains(&caveat.kind));
    let failed = view.summary.has_failures() && view.summary.has_timings();
    let keys = grave.map(|caveat| format!("warning.{}", caveat.kind)).chain(failed.then(|| "warning.failures".into()));
    let words = &view.words;
    let has_prose = words.title.is_some() || words.question.is_some() || words.prose().next().is_some();
    let sets = view.changes().map(|set| view.markdown.name(&text::shorten(set, 100)));
    let changed = (view.changes().next().is_some() && has_prose)
        .then(|| view.markdown.say("warning.changed", context! { changes => view.markdown.list(sets) }));
    keys.map(|key| view.markdown.word(&key))
        .chain(unsupported(view))
        .chain(warmed_leaders(view))
        .chain(changed)
        .collect()
}

/// A function that remembers its result, or has sorted its own input, wins without doing the work.
fn warmed_leaders(view: &View) -> Option<String> {
    let (language, lead) = (&view.markdown, view.summary.scenarios.get(view.lead)?);
    let caveat = view.summary.caveats.iter().find(|caveat| caveat.kind == CaveatKind::FirstCall)?;
    let is_warmed = |index: &usize| {
        let case = &lead.cases[*index];
        // The caveat may name this case for another scenario's sake.
        let factor = case.measures.value(&Measure::FirstCall).zip(case.seconds).map(|(first, later)| first / later.p50);
        caveat.cases.contains(&case.id) && factor >= Some(Measured::SLOW_FIRST_CALL)
    };
    let cases = Vec::from_iter(lead.unbeaten.iter().copied().filter(is_warmed));
    let applies = !cases.is_empty() && caveat.scenarios.contains(&lead.id) && lead.measure.is_speed();
    let names = language.list(view.names(language, view.lead, &cases));
    applies.then(|| language.say("warning.first-call", context! { names }))
}

/// The lab's question may be about the very cases that the answer goes without.
fn unsupported(view: &View) -> Option<String> {
    let (language, lead) = (&view.markdown, view.summary.scenarios.get(view.lead)?);
    let cases =
        Vec::from_iter((0..lead.cases.len()).filter(|case| lead.cases[*case].status == CaseStatus::Unsupported));
    let names = language.list(view.names(language, view.lead, &cases));
    (!cases.is_empty() && !lead.ranking.is_empty()).then(|| language.say("warning.unsupported", context! { names }))
}

fn claims(view: &View) -> impl Iterator<Item = String> {
    let language = &view.markdown;
    view.summary.claims.iter().map(move |claim| {
        let values = context! {
            verdict => claim.verdict.to_string(),
            word => language.word(&format!("claim.{}", claim.verdict)),
            text => &claim.text,
            evidence => Value::from_safe_string(evidence(view, language, claim)),
        };
        language.say("opening.claim-item", values)
    })
}

fn casualties(view: &View) -> Value {
    let all = findings::untimed(view, &view.markdown);
    let more = all.len().saturating_sub(MOST_CASUALTIES);
    let describe = |casualty: findings::Untimed| {
        let stderr =
            casualty.stderr.map(|stderr| text::fenced(&findings::tail(&stderr, STDERR_LINES).join("\n"), "text"));
        [Some(casualty.sentence), stderr].into_iter().flatten()
    };
    let rest = (more > 0).then(|| view.markdown.say("more", context! { count => more }));
    safe(all.into_iter().take(MOST_CASUALTIES).flat_map(describe).chain(rest))
}

fn checks(view: &View) -> Vec<String> {
    if !view.summary.has_timings() {
        return Vec::new();
    }
    let language = &view.markdown;
    let checked = findings::answer_checks(view, language).into_iter().filter(|(check, _)| *check != Check::Unchecked);
    let mut said: Vec<String> = checked.map(|(_, sentence)| sentence).collect();
    said.extend(findings::cache_checks(view, language));
    said.push(language.say("check.discarded", context! { count => findings::discarded(view) }));
    said.extend(workload::stalls(view, language));
    let timed = || view.summary.scenarios.iter().filter(|outcome| !outcome.ranking.is_empty());
    let stopped = |by| timed().filter(|outcome| outcome.stopped_by == Some(by)).count();
    let fewest = |outcome: &ScenarioSummary| outcome.ranking.iter().map(|case| outcome.cases[*case].samples).min();
    // An interrupted round leaves some cases one short.
    let some_rested = timed().any(|outcome| fewest(outcome).is_some_and(|few| few + 1 < outcome.rounds as usize));
    let values = context! {
        fewest => timed().filter_map(fewest).min().filter(|_| some_rested),
        least => timed().map(|outcome| outcome.rounds).min(),
        most => timed().map(|outcome| outcome.rounds).max(),
        scenarios => timed().count(),
        least_blocks => timed().filter_map(|outcome| outcome.blocks).min(),
        most_blocks => timed().filter_map(|outcome| outcome.blocks).max(),
        precision => stopped(StoppedBy::Precision),
        budget => stopped(StoppedBy::Budget),
        compares => timed().any(|outcome| outcome.ranking.len() > 1),
    };
    said.push(language.say("check.rounds", values));
    said
}

fn rerun(view: &View) -> Value {
    let header = &view.header;
    let lab = format!("{LAB_DIR}/{}", header.lab_file);
    let sets = header.overrides.iter().flat_map(|set| ["--set", set]);
    let only = header.only.iter().flat_map(|arm| ["--only", arm]);
    let command = shell_words::join(["labrun", &lab].into_iter().chain(sets).chain(only));
    context! {
        version => &header.labrun,
        lab => Value::from_safe_string(format!("[{}]({})", text::markdown(&header.lab_file), text::url(&lab))),
        changes => (!header.overrides.is_empty() || !header.only.is_empty()).then(|| view.markdown.name(&command)),
    }
}

/// Leaves one blank line between blocks, and code as it is.
pub fn tidy(markdown: &str) -> String {
    let blocks = Parser::new(markdown).into_offset_iter();
    let mut code =
        blocks.filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(_)))).map(|(_, range)| range).peekable();
    let (mut tidied, mut offset, mut after_blank) = (String::new(), 0, true);
    for line in markdown.split_inclusive('\n') {
        while code.next_if(|range| range.end <= offset).is_some() {}
        let is_blank = line.trim().is_empty() && !code.peek().is_some_and(|range| range.contains(&offset));
        if !(is_blank && after_blank) {
            tidied += if is_blank { "\n" } else { line };
        }
        (offset, after_blank) = (offset + line.len(), is_blank);
    }
    format!("{}\n", tidied.trim_end())
}
