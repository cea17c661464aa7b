//! Writes a lab from a fio job file, with one arm a job.

mod arm;
mod file;
mod job;
mod values;

use crate::model::Settings;
use anyhow::{Context, Result};
use arm::Arm;
use job::{Direction, Job};
use std::collections::HashSet;
use std::fmt::Write;
use std::path::Path;
use toml::Value;

pub struct Imported {
    pub lab: String,
    /// Where the lab does not do just what fio would. Each is also a comment in it.
    pub differences: Vec<String>,
}

pub fn import(path: &Path, variables: file::Variables) -> Result<Imported> {
    let mut arms = arms(path, variables)?;
    let fixture = arms.iter().filter(|arm| arm.job.direction != Direction::Write).map(|arm| arm.bytes).max();
    for arm in arms.iter_mut().filter(|arm| arm.job.direction == Direction::Write || Some(arm.bytes) != fixture) {
        arm.set(Settings::length, arm.bytes.exact());
    }
    let source = path.file_name().unwrap_or_default().to_string_lossy();
    let mut differences = at_once(&arms);
    let mut lab = comments(&differences);
    writeln!(lab, "title = {}", Value::from(format!("The jobs of {source}")))?;
    let mut show = vec!["throughput", "ops", "p50", "p99"];
    // fio gives these too, and they are what a test of a log's disk is for.
    if arms.iter().any(|arm| arm.job.direction != Direction::Read && arm.job.fsync.max(arm.job.fdatasync) > 0) {
        show.extend(["sync-p50", "sync-p99"]);
    }
    writeln!(lab, "show  = {}", Value::from(show))?;
    if let Some(size) = fixture {
        writeln!(lab, "cache = \"cold\"\n\n[fixtures]\ndata = {{ size = {} }}", Value::from(size.exact()))?;
    }
    for Arm { job, settings, .. } in &arms {
        write!(lab, "\n{}[arms.{}]\n", comments(&job.differences), key(&job.name))?;
        let width = settings.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        for (name, value) in settings {
            writeln!(lab, "{name:width$} = {value}")?;
        }
        differences.extend(job.differences.iter().map(|how| format!("{}: {how}", job.name)));
    }
    Ok(Imported { lab, differences })
}

fn arms(path: &Path, variables: file::Variables) -> Result<Vec<Arm>> {
    let (mut arms, mut names) = (Vec::<Arm>::new(), HashSet::new());
    for section in file::jobs(path, variables)? {
        let mut job = Job::read(&section)?;
        let name = job.name.clone();
        for number in 2.. {
            if names.insert(job.name.clone()) {
                break;
            }
            job.name = format!("{name}-{number}");
        }
        let has_filled_it = |earlier: &Arm| {
            let same_file = (&earlier.job.directory, &earlier.job.filename) == (&job.directory, &job.filename);
            job.filename.is_some() && same_file && earlier.job.size >= job.size && job.stonewall
        };
        let is_laid_out = arms.iter().any(has_filled_it);
        arms.push(Arm::of(job, is_laid_out).with_context(|| format!("cannot import the job `{name}`"))?);
    }
    Ok(arms)
}

/// fio starts every job at once, up to the next `stonewall`.
fn at_once(arms: &[Arm]) -> Vec<String> {
    let groups = arms.chunk_by(|_, next| !next.job.stonewall).filter(|group| group.len() > 1);
    let say = |group: &[Arm]| {
        let names: Vec<&str> = group.iter().map(|arm| arm.job.name.as_str()).collect();
        format!("fio would run {} at once; here each runs alone, unless you give it a `background`", names.join(", "))
    };
    groups.map(say).collect()
}

fn comments(differences: &[String]) -> String {
    differences.iter().map(|how| format!("# Unlike fio: {}.\n", how.replace(char::is_control, " "))).collect()
}

fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    if is_bare { name.to_owned() } else { Value::from(name).to_string() }
}
