//! Renders `templates/compare.md`: gathers what it has to say, and leaves the order to it.

use super::faults;
use super::sheet::Sheet;
use super::view::{Scene, Words};
use crate::analysis::compare::{Outcome, ScenarioRow};
use crate::report::chart::Chart;
use crate::report::page::{safe, tidy};
use crate::report::templates::{Templates, explain};
use crate::report::view::MOST_ROWS;
use crate::report::{CHARTS_DIR, Rendered, text};
use anyhow::Result;
use minijinja::{Value, context};
use std::collections::BTreeMap;

const MOST_SCENARIOS: usize = 24;
const MOST_CHARTED: usize = 4;
const MOST_LISTED: usize = 40;
const MOST_RUNS: usize = 200;

fn block(sheet: Option<Sheet>) -> Option<Value> {
    sheet.map(|sheet| Value::from_safe_string(sheet.markdown()))
}

pub fn render(scene: &Scene, templates: &Templates) -> Result<Rendered> {
    let (words, plain, comparison) = (scene.markdown(), scene.plain(), &scene.comparison);
    let (groups, mut charts) = (scene.groups(MOST_ROWS), BTreeMap::new());
    let rest = |count: usize, most: usize| words.more(count.saturating_sub(most)).map(Value::from_safe_string);
    let [about_speedups, about_absolutes] = words.legends(&groups).map(Value::from_safe_string);
    let rankings = words.changed_rankings(MOST_LISTED).into_iter().map(safe);
    let (gaps, limits) = (words.gaps(), words.limits());
    let grave = (!faults(scene).is_empty()).then(|| words.word("grave"));
    let values = context! {
        question => scene.views[0].words.question.clone(),
        answer => safe(words.answer()),
        warnings => safe(words.unexplained().into_iter().chain(grave)),
        differences => block(words.differences(MOST_ROWS)),
        more_differences => rest(comparison.differences.len(), MOST_ROWS),
        sameness => words.sameness().map(Value::from_safe_string),
        claims => block(claims(&words)),
        rankings => rankings.collect::<Value>(),
        more_rankings => rest(comparison.ranking_tally.changed, MOST_LISTED),
        leaders => block(words.leaders(MOST_SCENARIOS)),
        speedups => sections(&words, "speedups", &mut charts, |row| words.speedups(row, &groups), |row| plain.speedup_chart(row)),
        absolutes => sections(&words, "absolutes", &mut charts, |row| words.absolutes(row, &groups), |row| plain.absolute_chart(row)),
        about_speedups,
        about_absolutes,
        more_scenarios => rest(comparison.scenarios.len(), MOST_SCENARIOS),
        more_gaps => rest(gaps.len(), MOST_LISTED),
        gaps => safe(gaps.into_iter().take(MOST_LISTED)),
        limits => safe(limits.into_iter().map(|limit| limit.0)),
        runs => block(Some(words.runs(MOST_RUNS))),
        more_runs => rest(scene.runs.len(), MOST_RUNS),
        conditions => Value::from_safe_string(conditions(&words)),
        margin => words.margin(),
        first_run => Value::from_safe_string(crate::record::slug(&comparison.runs[0].id)),
    };
    let (mut engine, language) = (templates.engine(), words.language.clone());
    engine.add_function("say", move |key: &str, values: Option<Value>| {
        language.phrase(key, values.unwrap_or(context! {}))
    });
    let page = engine.get_template("compare.md").and_then(|template| template.render(values)).map_err(explain)?;
    words.language.check()?;
    Ok(Rendered { title: plain.title(), answer: plain.answer().join(" "), body: tidy(&text::tame(&page)), charts })
}

/// The first run's machine, from which the table of differences departs.
fn conditions(words: &Words) -> String {
    let host = &words.comparison.runs[0].host;
    let values = context! {
        run => words.scene.run_name(0),
        cpu => &host.cpu,
        cores => host.cores,
        virtual => host.virtual_machine.is_some() || host.wsl,
        ram => host.ram_bytes.rounded(),
        kernel => &host.kernel,
        file_system => &host.storage.file_system,
        version => &words.scene.runs[0].record.header.labrun,
    };
    words.say("conditions", values)
}

fn claims(words: &Words) -> Option<Sheet> {
    let titles = ["column.outcome", "column.verdicts"].map(|key| words.word(key));
    let mut sheet = Sheet::new(words.language.word("column.claim"), titles, false);
    for claim in &words.comparison.claims {
        let outcome = words.word(&format!("outcome.{}", claim.outcome));
        let outcome = if claim.outcome == Outcome::Changed { format!("**{outcome}**") } else { outcome };
        sheet.push(words.claim_text(claim), [outcome, words.claim_verdicts(claim)]);
    }
    (sheet.rows.len() > 1).then_some(sheet)
}

/// Each scenario that has a table of this kind, the foremost with a chart too.
fn sections(
    words: &Words,
    kind: &str,
    charts: &mut BTreeMap<String, String>,
    sheet: impl Fn(&ScenarioRow) -> Option<Sheet>,
    chart: impl Fn(&ScenarioRow) -> Option<Chart>,
) -> Value {
    let charted = words.scene.scenarios(MOST_CHARTED);
    let section = |(index, row): (usize, &ScenarioRow)| {
        let table = block(sheet(row))?;
        let chart = charted.iter().any(|(at, _)| *at == index).then(|| chart(row)).flatten().map(|chart| {
            let path = format!("{CHARTS_DIR}/{kind}-{}.svg", index + 1);
            let image = format!("![{}]({path})", text::markdown(&chart.title));
            charts.insert(path, chart.svg);
            Value::from_safe_string(image)
        });
        let more = words.more(row.cases.len().saturating_sub(MOST_ROWS)).map(Value::from_safe_string);
        Some(context! { label => words.scene.scenario_label(row), chart, table, more })
    };
    words.scene.scenarios(MOST_SCENARIOS).into_iter().filter_map(section).collect()
}
