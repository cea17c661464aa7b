//! Builds a C or Rust function, with harness.c, into a program.

use crate::fault::Fault;
use crate::lab;
use crate::model::command::{self, Values, as_text};
use crate::model::{EntryPoint, Function, Language, constant_name};
use crate::record::Version;
use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const HARNESS_C: &str = include_str!("harness/harness.c");
const HARNESS_RUST: &str = include_str!("../../sys/harness.rs.in");
/// A compiler's first messages are the ones that matter.
const LINES_SHOWN: usize = 60;

/// All that decides what is built. Cases that agree on it share a program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    language: Language,
    pub entry: EntryPoint,
    compiler: String,
    /// labrun's, and then the lab's, which prevail.
    flags: Vec<String>,
    /// The `params`, as the language declares constants.
    constants: String,
}

fn constant(language: Language, name: &str, value: &Value) -> String {
    let name = constant_name(name);
    if language == Language::Rust {
        let (kind, literal) = rust_literal(value);
        format!("pub const {name}: {kind} = {literal};\n")
    } else {
        format!("#define {name} {}\n", c_literal(value))
    }
}

fn c_literal(value: &Value) -> String {
    match value {
        Value::Bool(flag) => u8::from(*flag).to_string(),
        Value::Number(number) if number.as_f64().is_some_and(f64::is_sign_negative) => format!("({number})"),
        Value::Number(number) => number.to_string(),
        other => {
            let escape = |byte: u8| match byte {
                b' ' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).to_string(),
                _ => format!("\\{byte:03o}"),
            };
            format!("\"{}\"", as_text(other).bytes().map(escape).collect::<String>())
        }
    }
}

fn rust_literal(value: &Value) -> (&'static str, String) {
    match value {
        Value::Bool(flag) => ("bool", flag.to_string()),
        Value::Number(number) if number.is_u64() => ("usize", number.to_string()),
        Value::Number(number) if number.is_i64() => ("i64", number.to_string()),
        Value::Number(number) => ("f64", number.to_string()),
        other => ("&str", format!("{:?}", as_text(other))),
    }
}

impl Recipe {
    pub fn of(arm: &Function) -> Recipe {
        let language = arm.language();
        let values: Values = arm.own.params.iter().map(|(name, value)| (name.clone(), as_text(value))).collect();
        let own = shell_words::split(arm.flags.as_deref().unwrap_or_default()).unwrap_or_default();
        let mut flags = match language {
            // rustc refuses to be given two editions.
            Language::Rust if own.iter().any(|flag| flag.starts_with("--edition")) => vec!["-Copt-level=3"],
            Language::Rust => vec!["-Copt-level=3", "--edition=2021"],
            Language::C | Language::Python => vec!["-O3"],
        };
        flags.extend(own.iter().map(String::as_str));
        Recipe {
            language,
            entry: arm.entry().clone(),
            compiler: arm.tool().into(),
            flags: flags.into_iter().map(|flag| command::fill(flag, &values)).collect(),
            constants: arm.own.params.iter().map(|(name, value)| constant(language, name, value)).collect(),
        }
    }

    /// Of the compiler. A host without it cannot run the arm.
    pub fn version(&self, lab_dir: &Path) -> Result<Version, Fault> {
        let version_of = |compiler: &str, role: &str| match run(lab_dir, &[compiler, "--version"]) {
            Ok(text) => Ok(text.lines().next().unwrap_or_default().to_owned()),
            Err(error) => Err(Fault::Unsupported(format!("it needs `{compiler}` {role}, and {error:#}"))),
        };
        let output = version_of(&self.compiler, "to be built")?;
        if self.language == Language::Rust {
            version_of("cc", "to be linked")?;
        }
        Ok(Version::of(&self.compiler, output))
    }

    pub fn flags(&self) -> Version {
        Version::of(format!("{} flags", self.compiler), self.flags.join(" "))
    }

    /// Builds in `folder`, which is new, and returns the program.
    pub fn build(&self, lab_dir: &Path, folder: &Path) -> Result<PathBuf> {
        fs::create_dir_all(folder)?;
        fs::write(folder.join("harness.c"), HARNESS_C)?;
        let builder = Builder { recipe: self, lab_dir, folder };
        let built = if self.language == Language::Rust { builder.rust() } else { builder.c() };
        built.with_context(|| format!("cannot build {}", self.entry))?;
        Ok(folder.join(&self.entry.function))
    }
}

/// Runs a compiler in the lab's folder, and returns what it printed.
fn run(lab_dir: &Path, words: &[&str]) -> Result<String> {
    let program = which::which_in(words[0], std::env::var_os("PATH"), lab_dir).ok().context("that is not installed")?;
    let output = Command::new(program).args(&words[1..]).current_dir(lab_dir).stdin(Stdio::null()).output()?;
    crate::interrupt::check()?;
    let messages = String::from_utf8_lossy(&output.stderr);
    let first: Vec<&str> = messages.lines().take(LINES_SHOWN).collect();
    ensure!(output.status.success(), "`{}` says:\n{}", words[0], first.join("\n").trim_end());
    Ok(String::from_utf8_lossy_owned(output.stdout))
}

struct Builder<'a> {
    recipe: &'a Recipe,
    lab_dir: &'a Path,
    folder: &'a Path,
}

impl Builder<'_> {
    fn path(&self, name: &str) -> String {
        self.folder.join(name).to_string_lossy().into_owned()
    }

    /// Relative where it can be, so that the compiler's messages name it as the lab does.
    fn source(&self) -> String {
        let path = lab::place(self.lab_dir, &self.recipe.entry.source);
        let path = path.strip_prefix(self.lab_dir).unwrap_or(&path).to_string_lossy();
        if path.starts_with(['-', '@']) { format!("./{path}") } else { path.into_owned() }
    }

    /// The flags come last, since a linker takes libraries only after what needs them.
    fn compile(&self, arguments: &[&str]) -> Result<String> {
        let flags = self.recipe.flags.iter().map(String::as_str);
        let words: Vec<&str> =
            [&self.recipe.compiler[..]].into_iter().chain(arguments.iter().copied()).chain(flags).collect();
        run(self.lab_dir, &words)
    }

    /// The lab's flags do not reach the harness, so its loop is the same for every case.
    fn harness(&self, compiler: &str, symbol: &str, format: &str, more: &[&str]) -> Result<String> {
        let (symbol, format) = (format!("-DLABRUN_SYMBOL=\"{symbol}\""), format!("-DLABRUN_FORMAT=\"{format}\""));
        let (source, object) = (self.path("harness.c"), self.path("harness.o"));
        run(
            self.lab_dir,
            &[&[compiler, "-O2", "-fPIE", "-c", &symbol, &format, &source, "-o", &object], more].concat(),
        )?;
        Ok(object)
    }

    fn c(&self) -> Result<()> {
        let name = &self.recipe.entry.function;
        // With the prototype, any other signature is an error at its line. The source may keep a `main` of its own.
        let prototype = format!("long long {name}(const char *file, const char *out);\n");
        let header = self.path("labrun.h");
        fs::write(&header, format!("{prototype}#define main labrun_unused_main\n{}", self.recipe.constants))?;
        let harness = self.harness(&self.recipe.compiler, name, "%lld", &["-DLABRUN_MAIN"])?;
        self.compile(&[
            "-g",
            "-include",
            &header,
            &self.source(),
            &harness,
            "-o",
            &self.path(name),
            "-pthread",
            "-lm",
        ])?;
        self.ensure_constants_hold(&header)
    }

    /// A later `#define` wins, with a warning at most. Every value of a sweep would then be the same program.
    fn ensure_constants_hold(&self, header: &str) -> Result<()> {
        if self.recipe.constants.is_empty() {
            return Ok(());
        }
        let macros = self.compile(&["-w", "-E", "-dM", "-include", header, &self.source()])?;
        for constant in self.recipe.constants.lines() {
            let name = constant.split(' ').nth(1).unwrap_or_default();
            ensure!(
                macros.lines().any(|line| line == constant),
                "the source or a header defines {name} again, so the parameter would not reach the code: \
                 put that definition under `#ifndef {name}`, or rename the parameter"
            );
        }
        Ok(())
    }

    fn rust(&self) -> Result<()> {
        let name = &self.recipe.entry.function;
        let (params, main) = (self.path("params.rs"), self.path("main.rs"));
        fs::write(&params, &self.recipe.constants)?;
        fs::write(&main, HARNESS_RUST.replace("LABRUN_NAME", name))?;
        let folder = self.folder.to_string_lossy();
        let library = ["--crate-type=rlib", "--out-dir", &folder, "-L", &folder];
        self.compile(&[&library[..], &["--cap-lints=allow", &params]].concat())?;
        self.compile(&[&library[..], &["--crate-name=arm", "--extern=params", &self.source()]].concat())?;
        let harness = format!("-Clink-arg={}", self.harness("cc", "labrun_rust", "%llu", &[])?);
        // The harness's object comes after the C library on the linker's line, and needs it again.
        let program = ["--cap-lints=allow", "--extern=arm", "-L", &folder, &harness, "-Clink-arg=-lc", &main];
        self.compile(&[&program[..], &["-o", &self.path(name)]].concat()).map(drop).map_err(|error| {
            if !format!("{error:#}").contains("const FUNCTION") {
                return error;
            }
            anyhow!("{} needs `pub fn {name}(file: &Path, out: &Path) -> u64`: {error:#}", self.recipe.entry.source)
        })
    }
}
