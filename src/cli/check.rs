//! `labrun check`.

mod forecast;

use super::exit::{Exit, OrUsage, Outcome};
use super::flags::Flags;
use super::print;
use super::vet::vet;
use crate::host;
use crate::lab::{Lab, Machine};
use crate::model::{Case, Form, Rules, Settings, Shown};
use crate::run::DiskNeeds;
use crate::stats::BLOCKS_NEEDED;
use std::path::{Path, PathBuf};

/// Validate a lab, and print its plan, its time, and the disk that it needs and writes. Runs nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  labrun check scan.toml --set fixtures.data.size='1.25 x ram'")]
pub struct Args {
    /// The lab files
    #[arg(required = true, value_name = "LAB")]
    labs: Vec<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(Args { labs, flags }: Args) -> Outcome {
    let machine = Machine::from(&flags.host()?);
    for path in labs {
        let lab = Lab::load(&path, &flags.edits.overrides(), machine).usage()?;
        vet(&lab, &flags)?;
        let text = if flags.output.json {
            serde_json::to_string_pretty(&lab.plan)?
        } else {
            print::tame(describe(&lab, &flags.scratch).join("\n"))
        };
        print::out(text + "\n")?;
    }
    Ok(Exit::Done)
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn describe(lab: &Lab, scratch: &Path) -> Vec<String> {
    let (plan, experiment) = (&lab.plan, &lab.plan.experiment);
    let mut lines = vec![plan.words.title.clone().unwrap_or_else(|| plan.name.clone())];
    let width = experiment.cases().map(|case| console::measure_text_width(&case.id)).max().unwrap_or(0);
    for scenario in &experiment.scenarios {
        let fixed: String = scenario
            .params
            .iter()
            .filter(|param| !param.swept)
            .map(|param| format!(" {}={}", param.key, param.written))
            .collect();
        lines.push(format!("\n{}{fixed}", scenario.id).trim_end().to_owned());
        for (index, case) in scenario.cases.iter().enumerate() {
            let role = if index == scenario.baseline { " (baseline)" } else { "" };
            lines.push(format!(
                "  {}  {}{role}",
                console::pad_str(&case.id, width, console::Alignment::Left, None),
                doing(case)
            ));
        }
    }
    let sizes =
        [(experiment.scenarios.len(), "scenario"), (experiment.cases().count(), "case"), (plan.claims.len(), "claim")];
    lines.push(format!("\n{}", sizes.map(|(number, noun)| count(number, noun)).join(", ")));
    lines.push(format!("rounds: {}", rounds(&experiment.rules)));
    let needs = DiskNeeds::of(lab, None);
    let lack = host::free_space(scratch)
        .ok()
        .filter(|free| *free < needs.in_scratch())
        .map(|free| format!(", but only {} is free", free.rounded()));
    lines.push(format!("disk: {} in {}{}", needs.in_scratch(), scratch.display(), lack.unwrap_or_default()));
    lines.extend(needs.outputs.iter().filter_map(|(dir, bytes)| Some(format!("disk: {bytes} in {}", dir.as_ref()?))));
    lines.extend(forecast::lines(lab));
    lines.extend(experiment.commands().iter().map(|command| format!("runs: {command}")));
    lines
}

/// The case's settings, without the defaults and what its id already says.
fn doing(case: &Case) -> String {
    let is_news =
        |shown: &Shown| shown.setting.names_the_arm || case.params.iter().all(|param| param.key != shown.name);
    let say = |Shown { setting, name, value, .. }| match setting.key.form {
        _ if setting.names_the_arm || [&Settings::work.key, &Settings::cache.key].contains(&&setting.key) => value,
        Form::Flag => name,
        _ => format!("{name} {value}"),
    };
    case.settings.shown().into_iter().filter(is_news).map(say).collect::<Vec<_>>().join(", ")
}

fn rounds(rules: &Rules) -> String {
    match rules.rounds {
        Some(rounds) if rounds < BLOCKS_NEEDED => {
            format!("{rounds}, too few for a verdict, which takes {BLOCKS_NEEDED}")
        }
        Some(rounds) => rounds.to_string(),
        None => format!(
            "at least {BLOCKS_NEEDED} blocks, then until the intervals are within ±{}% or a scenario has had {}",
            crate::units::significant(rules.precision * 100.0),
            rules.budget
        ),
    }
}
