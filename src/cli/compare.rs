//! `labrun compare`, and the comparison that ends a rerun or a run on many hosts.

mod load;

pub use load::{Options, load};

use super::exit::{Exit, OrUsage, Outcome};
use super::flags::OutputFlags;
use super::print;
use crate::record::{Folder, slug};
use crate::report::compare::{self, Scene};
use crate::report::templates::Templates;
use crate::report::{self, REPORT_FILE};
use std::path::{Path, PathBuf};

/// Where a lab's folder keeps the comparisons that labrun makes by itself.
const COMPARISONS_DIR: &str = "comparisons";

/// Put runs of one lab side by side, and see which conclusions survive
#[derive(clap::Args, Default)]
#[command(after_help = "Examples:
  labrun compare evidence/scan/*-laptop evidence/scan/*-server
  labrun compare evidence/scan --to evidence/scan/comparisons/all-hosts
  labrun compare evidence/scan --measure p99 --require-unchanged
  labrun compare evidence/scan --csv > samples.csv")]
pub struct Args {
    /// Runs, or a lab's folder for all of its runs. The first is the reference
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// Also write the comparison into this folder, as a report that `publish` takes
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
    /// Rank and compare by this measure, such as p99 or memory [default: that of the first run's lab]
    #[arg(long, value_name = "NAME")]
    measure: Option<String>,
    /// Also write the answer, one table and the claims to this file, as Markdown for a pull request
    #[arg(long, value_name = "FILE", value_parser = print::writable_file)]
    summary: Option<PathBuf>,
    /// Print comparison.json, and nothing else, to standard output
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print every sample that counts as CSV, and nothing else, to standard output
    #[arg(long)]
    csv: bool,
    /// Exit with 3 if a claim or a ranking changed, and with 1 if any run is unfinished or has a failed arm
    #[arg(long)]
    require_unchanged: bool,
    /// The language of the text, such as en or ko [default: that of the first run]
    #[arg(long, value_name = "CODE")]
    language: Option<String>,
    /// A folder of templates that replace labrun's own
    #[arg(long, value_name = "DIR")]
    templates: Option<PathBuf>,
}

pub fn run(args: Args) -> Outcome {
    let templates = Templates::new(args.templates.as_deref()).usage()?;
    let runs: Vec<PathBuf> = args.runs.iter().map(|run| super::locate::folder(run)).collect();
    let options = Options { language: args.language.as_deref(), measure: args.measure.as_deref() };
    let (scene, sources) = load(&runs, options, &templates).usage()?;
    if let Some(to) = &args.to {
        compare::write(&Folder::new(to), &scene, &sources, &templates).usage()?;
        report::evidence_above(to).map_or(Ok(()), |evidence| super::results::write_index(&evidence))?;
    }
    tell(&scene, &args, &templates)
}

/// Compares two runs or more, writes the comparison under `evidence`, and prints it. The first run is the reference.
pub(super) fn after_runs(runs: &[PathBuf], evidence: &Path, output: &OutputFlags) -> Outcome {
    let (scene, sources) = load(runs, Options::default(), &Templates::default())?;
    // Named by its runs, so that it replaces only a comparison of the same ones.
    let runs = scene.comparison.runs.iter().map(|run| format!("{} {}\n", run.id, run.started));
    let hash = blake3::hash(String::from_iter(runs).as_bytes()).to_hex();
    let name = format!("{}-{}", scene.date().strftime("%Y-%m-%dT%H%M%SZ"), &hash[..8]);
    let to = Folder::new(evidence).inside(&format!("{}/{COMPARISONS_DIR}/{name}", slug(&scene.comparison.lab)))?;
    compare::write(&Folder::new(&to), &scene, &sources, &Templates::default())?;
    super::results::write_index(evidence)?;
    let args = Args { to: Some(to), json: output.json, summary: output.summary.clone(), ..Args::default() };
    tell(&scene, &args, &Templates::default())
}

fn tell(scene: &Scene, args: &Args, templates: &Templates) -> Outcome {
    let is_data = args.json || args.csv;
    let text = match (args.json, args.csv) {
        (true, _) => compare::json(scene),
        (_, true) => compare::csv(scene),
        _ => compare::terminal(scene, console::colors_enabled()),
    };
    scene.language.check().usage()?;
    print::out(text)?;
    if let Some(file) = &args.summary {
        print::to_file(file, &compare::brief(scene, templates).usage()?)?;
    }
    if is_data {
        compare::faults(scene).iter().for_each(|fault| print::note(format_args!("! {fault}")));
    }
    match args.to.as_ref().map(|to| format!("→ {}", to.join(REPORT_FILE).display())) {
        Some(last_line) if is_data => print::note(last_line),
        Some(last_line) => print::out(print::tame(last_line) + "\n")?,
        None => {}
    }
    Ok(match args.require_unchanged {
        true if scene.runs.iter().any(|run| run.summary.has_failures() || !run.summary.complete) => Exit::Failed,
        true if scene.comparison.changed => Exit::ClaimUnmet,
        _ => Exit::Done,
    })
}
