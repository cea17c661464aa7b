//! Finds a Python interpreter, and tells its harness what to call.

use crate::fault::{Context, Fault, Result, bail};
use crate::lab;
use crate::model::command::Invocation;
use crate::model::{EntryPoint, Function, Settings};
use crate::record::Version;
use crate::run::programs::{Files, Programs};
use serde_json::json;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

const HARNESS: [(&str, &str); 4] = [
    ("labrun_harness.py", include_str!("harness/labrun_harness.py")),
    ("labrun_values.py", include_str!("harness/labrun_values.py")),
    ("labrun_slack.py", include_str!("harness/labrun_slack.py")),
    ("labrun_packages.py", include_str!("harness/labrun_packages.py")),
];
/// The first with a clock in nanoseconds.
const OLDEST: [u32; 2] = [3, 7];
/// Any Python can answer it. With -c the lab's folder leads the path, and a file there could shadow `platform`.
const QUESTION: &str = "import sys; sys.path[:] = filter(None, sys.path); import platform; \
    print(sys.executable); print(platform.python_implementation() + ' ' + platform.python_version())";

/// Returns the script to run.
pub fn write_harness(folder: &Path) -> std::io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    HARNESS.iter().try_for_each(|(name, source)| fs::write(folder.join(name), source))?;
    Ok(folder.join(HARNESS[0].0))
}

#[derive(Clone)]
pub struct Interpreter {
    /// The program behind any shim. It is not resolved further: a virtual environment is known by its link.
    program: String,
    pub version: Version,
}

impl Interpreter {
    pub fn find(written: &str, lab_dir: &Path, programs: &Programs) -> Result<Interpreter> {
        let program = if written.contains('/') { lab::place(lab_dir, written) } else { written.into() };
        let words = vec![program.to_string_lossy().into_owned(), "-E".into(), "-c".into(), QUESTION.into()];
        let output = programs
            .output_of(Invocation { words, ..Invocation::default() })
            .map_err(Fault::failed)
            .with_context(|| format!("the interpreter `{written}` does not work"))?;
        let (program, version) =
            output.split_once('\n').with_context(|| format!("`{written}` does not answer as Python would"))?;
        if is_too_old(version) {
            let [major, minor] = OLDEST;
            bail!(Fault::Unsupported(format!(
                "`{written}` is {version}, and a function needs Python {major}.{minor} or later: set `interpreter`"
            )));
        }
        let version = Version::of(written, format!("{version} ({program})"));
        Ok(Interpreter { program: program.into(), version })
    }

    /// With -B it leaves no `__pycache__` in the lab's folder, and nor do the processes that it starts.
    pub fn running(&self, harness: &Path) -> Invocation {
        let words = vec![self.program.clone(), "-B".into(), harness.to_string_lossy().into_owned()];
        Invocation { words, ..Invocation::default() }
    }
}

/// Of `CPython 3.6.15`.
fn is_too_old(version: &str) -> bool {
    let numbers = version.rsplit(' ').next().unwrap_or_default().split('.').map_while(|part| part.parse::<u32>().ok());
    numbers.take(2).lt(OLDEST)
}

/// Whether the script surely lacks the function. Without a plain `def` for it, only importing the script can tell.
pub fn lacks(entry: &EntryPoint, mut harness: Invocation, lab_dir: &Path, programs: &Programs) -> bool {
    let script = lab::place(lab_dir, &entry.source);
    let start = format!("def {}(", entry.function);
    let source = fs::read_to_string(&script).unwrap_or_default();
    if source.lines().any(|line| line.trim_start_matches("async ").starts_with(&start)) {
        return false;
    }
    harness.words.extend(["has".into(), script.to_string_lossy().into_owned(), entry.function.clone()]);
    // A script that cannot be imported fails its own cases, with the traceback.
    programs.output_of(harness).is_ok_and(|output| output.lines().last() == Some("False"))
}

/// Each is named with the Python that found it, where the lab chose one.
pub fn packages(arm: &Function, imported: &BTreeMap<String, String>) -> Vec<Version> {
    let place = if arm.interpreter == Function::default().interpreter {
        String::new()
    } else {
        format!(" in {}", arm.interpreter)
    };
    let version = |(name, version)| Version { imported: true, ..Version::of(format!("{name}{place}"), version) };
    imported.iter().map(version).collect()
}

/// The harness's argument.
pub fn job(arm: &Function, settings: &Settings, files: &Files, lab_dir: &Path) -> String {
    let place = |entry: &EntryPoint| lab::place(lab_dir, &entry.source).to_string_lossy().into_owned();
    let is_required = |name: &&String| !arm.own.shared_params.contains(name) && !settings.mentions(name);
    let job = json!({
        "script": place(arm.entry()),
        "function": arm.entry().function,
        "digest": arm.digest().map(|digest| json!({ "script": place(digest), "function": digest.function })),
        "arguments": files.arguments(settings),
        "required": arm.own.params.keys().filter(is_required).collect::<Vec<_>>(),
    });
    job.to_string()
}

#[cfg(test)]
mod tests {
    use super::is_too_old;

    #[test]
    fn versions_are_compared_as_numbers() {
        assert!(is_too_old("CPython 3.6.15") && is_too_old("CPython 2.7.18"));
        assert!(!is_too_old("CPython 3.7.0") && !is_too_old("PyPy 3.10.14") && !is_too_old("CPython 3.15.0a1"));
    }
}
