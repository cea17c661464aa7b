//! Renders `templates/compare.md`: gathers what it has to say, and leaves the order to it.

use super::faults;
use super::view::{Scene, Words};
use crate::analysis::compare::{Outcome, ScenarioRow};
use crate::report::chart::Chart;
use crate::report::page::{safe, tidy};
use crate::report::table::Grid;
use crate::report::templates::{Templates, explain};
use crate::report::view::MOST_ROWS;
use crate::report::{CHARTS_DIR, Rendered, text, wording};
use anyhow::Result;
use minijinja::{Value, context};
use std::collections::BTreeMap;

const MOST_SCENARIOS: usize = 24;
const MOST_CHARTED: usize = 4;
const MOST_LISTED: usize = 40;
const MOST_COLUMNS: usize = 6;
const MOST_BRIEF: usize = 4;
const MOST_RUNS: usize = 200;

fn block(grid: Option<Grid>) -> Option<Value> {
    let parts = grid?.split_by_count(MOST_COLUMNS);
    Some(Value::from_safe_string(Vec::from_iter(parts.iter().map(Grid::to_string)).join("\n")))
}

pub fn render(scene: &Scene, templates: &Templates) -> Result<Rendered> {
    let (words, plain, comparison) = (scene.markdown(), scene.plain(), &scene.comparison);
    let (groups, mut charts) = (scene.columns(MOST_ROWS), BTreeMap::new());
    let rest = |count: usize, most: usize| words.more(count.saturating_sub(most)).map(Value::from_safe_string);
    let [about_speedups, about_absolutes] = words.legends(&groups).map(Value::from_safe_string);
    let rankings = words.changed_rankings(MOST_LISTED).into_iter().map(safe);
    let (gaps, limits) = (words.gaps(), words.limits());
    let grave = (!faults(scene).is_empty()).then(|| words.word("grave"));
    let values = context! {
        question => scene.views[0].words.question.clone(),
        answer => safe(words.answer()),
        warnings => safe(words.warnings().into_iter().chain(grave)),
        differences => block(words.differences(MOST_ROWS)),
        more_differences => rest(comparison.differences.len(), MOST_ROWS),
        sameness => words.sameness().map(Value::from_safe_string),
        claims => block(claims(&words)),
        rankings => rankings.collect::<Value>(),
        more_rankings => rest(comparison.ranking_tally.changed, MOST_LISTED),
        undecided => safe(words.undecided_rankings(MOST_SCENARIOS)),
        leaders => block(words.leaders(MOST_SCENARIOS)),
        speedups => sections(&words, "speedups", &mut charts, |row| words.speedups(row, &groups), |row| plain.speedup_chart(row)),
        absolutes => sections(&words, "absolutes", &mut charts, |row| words.absolutes(row, &groups), |row| plain.absolute_chart(row)),
        about_speedups,
        about_absolutes,
        more_scenarios => rest(comparison.scenarios.len(), MOST_SCENARIOS),
        more_gaps => rest(gaps.len(), MOST_LISTED),
        gaps => safe(gaps.into_iter().take(MOST_LISTED)),
        limits => safe(limits.into_iter().map(|limit| limit.sentence)),
        runs => block(Some(words.runs(MOST_RUNS))),
        more_runs => rest(scene.runs.len(), MOST_RUNS),
        conditions => Value::from_safe_string(conditions(&words)),
        margin => words.margin(),
        first_run => Value::from_safe_string(crate::record::slug(&comparison.runs[0].id)),
    };
    let body = fill("compare.md", &words, templates, values)?;
    Ok(Rendered { title: plain.title(), answer: plain.answer().join(" "), body, charts })
}

/// For a pull request: the answer, one table and the claims.
pub fn brief(scene: &Scene, templates: &Templates) -> Result<String> {
    let (words, columns) = (scene.markdown(), scene.columns(MOST_BRIEF));
    // Between setups the news is the change of each case. Within one, it is whether the ratios repeat.
    let table = |row: &ScenarioRow| match scene.comparison.setups.len() {
        1 => words.speedups(row, &columns).or_else(|| words.absolutes(row, &columns)),
        _ => words.absolutes(row, &columns),
    };
    let rows = &scene.comparison.scenarios;
    let lead = rows.iter().filter(|row| row.places[0] == Some(scene.views[0].lead));
    let changed = rows.iter().filter(|row| !row.changed_rankings.is_empty());
    let (row, grid) = changed.chain(lead).chain(rows).find_map(|row| Some((row, table(row)?))).unzip();
    let grave = faults(scene).into_iter().map(|fault| words.language.text(&fault));
    let values = context! {
        title => Value::from_safe_string(words.title()),
        answer => safe(words.answer()),
        warnings => safe(words.warnings().into_iter().chain(grave)),
        scenario => row.map(|row| scene.scenario_label(row)),
        table => block(grid),
        claims => block(claims(&words)),
        rankings => words.changed_rankings(MOST_BRIEF).into_iter().map(safe).collect::<Value>(),
    };
    fill("compare-summary.md", &words, templates, values)
}

fn fill(template: &str, words: &Words, templates: &Templates, values: Value) -> Result<String> {
    let (mut engine, language) = (templates.engine(), words.language.clone());
    let measure = words.other_measure().map(|measure| wording::noun(&language, measure));
    engine.add_function("say", move |key: &str, values: Option<Value>| {
        language.phrase(key, context! { measure => measure.clone(), ..values.unwrap_or(context! {}) })
    });
    let page = engine.get_template(template).and_then(|template| template.render(values)).map_err(explain)?;
    words.language.check()?;
    Ok(tidy(&text::tame(&page)))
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

fn claims(words: &Words) -> Option<Grid> {
    let titles = ["column.outcome", "column.verdicts"].map(|key| words.word(key));
    let mut grid = Grid::headed(words.language.word("column.claim"), titles);
    for claim in &words.comparison.claims {
        let outcome = words.claim_outcome(claim);
        let outcome = if claim.outcome == Outcome::Changed { format!("**{outcome}**") } else { outcome };
        grid.push(words.claim_text(claim), [outcome, words.claim_verdicts(claim)]);
    }
    grid.says_anything().then_some(grid)
}

/// Each scenario that has a table of this kind, the foremost with a chart too.
fn sections(
    words: &Words,
    kind: &str,
    charts: &mut BTreeMap<String, String>,
    grid: impl Fn(&ScenarioRow) -> Option<Grid>,
    chart: impl Fn(&ScenarioRow) -> Option<Chart>,
) -> Value {
    let charted = words.scene.scenarios(MOST_CHARTED);
    let section = |(index, row): (usize, &ScenarioRow)| {
        let table = block(grid(row))?;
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
