//! The files that a command runs or compiles. One that it only reads, or draws variables from, is not among them.

use super::imports::python_files;
use crate::model::command::simple_commands;
use std::io::Read;
use std::path::{Path, PathBuf};

const SOURCE_ENDINGS: [&str; 24] = [
    "awk", "bash", "c", "cc", "cpp", "cxx", "go", "h", "hpp", "java", "jl", "jq", "js", "lua", "php", "pl", "py", "rb",
    "rs", "sed", "sh", "ts", "zig", "mjs",
];
const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ksh", "ash"];
/// They run the first file that they are given.
const INTERPRETERS: [&str; 17] = [
    "python", "pypy", "py", "node", "nodejs", "deno", "bun", "tsx", "ts-node", "ruby", "perl", "php", "lua", "luajit",
    "julia", "java", "pytest",
];
/// They run the file after `-f`.
const FILTERS: [&str; 6] = ["awk", "gawk", "mawk", "sed", "jq", "gojq"];
const COMPILERS: [&str; 14] =
    ["cc", "gcc", "clang", "c++", "g++", "clang++", "tcc", "rustc", "go", "javac", "tsc", "zig", "nvcc", "cython"];
/// They run a command that stands somewhere among their arguments.
const WRAPPERS: [&str; 26] = [
    "env", "exec", "command", "time", "nice", "ionice", "nohup", "taskset", "numactl", "chrt", "timeout", "stdbuf",
    "sudo", "xargs", "parallel", "find", "strace", "perf", "setarch", "flock", "uv", "poetry", "pipenv", "conda",
    "npx", "busybox",
];
/// In a `build`, these make nothing of the files that they are given.
const READERS: [&str; 21] = [
    ".", "source", "eval", "export", "echo", "printf", "test", "[", "cat", "head", "tail", "grep", "wc", "ls", "stat",
    "rm", "chmod", "touch", "cmp", "diff", "cut",
];
const COPIERS: [&str; 4] = ["cp", "install", "ln", "mv"];
/// After one of these, the program is in the command itself.
const INLINE_FLAGS: [&str; 3] = ["-c", "-e", "--eval"];

/// Paths as the command has them, of files that exist from `dir`.
pub fn run_by(command: &str, dir: &Path) -> Vec<PathBuf> {
    simple_commands(command).iter().flat_map(|words| run_by_words(words, dir)).collect()
}

/// The source that a `build` hands to a tool of its own, or copies to where one of `commands` runs it.
pub fn built_by<'a>(build: &str, commands: impl Iterator<Item = &'a String>, dir: &Path) -> Vec<PathBuf> {
    let plain = |word: &str| word.trim_start_matches("./").to_owned();
    let mut run: Vec<String> = Vec::new();
    for words in commands.flat_map(|command| simple_commands(command)) {
        let starts_another = |word: &String| is_known(family(word)) || WRAPPERS.contains(&family(word));
        let count = if words.first().is_some_and(starts_another) { words.len() } else { 1 };
        run.extend(words.iter().take(count).map(|word| plain(word)));
    }
    let mut sources = Vec::new();
    for words in simple_commands(build) {
        let Some((first, arguments)) = words.split_first() else { continue };
        let program = family(first);
        let builds = match COPIERS.contains(&program) {
            true => {
                arguments.last().is_some_and(|copy| run.iter().any(|word| Path::new(word).starts_with(plain(copy))))
            }
            false => !READERS.contains(&first.as_str()) && !program.ends_with("sum") && !is_known(program),
        };
        if builds {
            sources.extend(arguments.iter().filter(|word| is_source(&dir.join(word))).map(PathBuf::from));
        }
    }
    sources
}

fn run_by_words(words: &[String], dir: &Path) -> Vec<PathBuf> {
    let Some((first, arguments)) = words.split_first() else { return Vec::new() };
    if first.contains('/') && is_source(&dir.join(first)) {
        return vec![first.into()];
    }
    let program = family(first);
    let sources = || arguments.iter().filter(|word| is_source(&dir.join(word))).map(PathBuf::from);
    if COMPILERS.contains(&program) {
        sources().collect()
    } else if FILTERS.contains(&program) {
        let is_flag = |word: &str| word.starts_with('-') && word.ends_with('f') || word.ends_with("-file");
        let files = arguments.windows(2).filter(|pair| is_flag(&pair[0])).map(|pair| PathBuf::from(&pair[1]));
        files.filter(|file| dir.join(file).is_file()).collect()
    } else if SHELLS.contains(&program) || INTERPRETERS.contains(&program) {
        interpreted(program, arguments, dir)
    } else if WRAPPERS.contains(&program) {
        let starts_command = |(place, word): &(usize, &String)| {
            let is_script = word.contains('/') || *place > 0 && arguments[place - 1] == "run";
            is_known(family(word)) || is_script && is_source(&dir.join(word))
        };
        match arguments.iter().enumerate().find(starts_command) {
            Some((place, word)) if is_known(family(word)) => run_by_words(&arguments[place..], dir),
            // `./data.sh` after `timeout 5 cat` is an argument, and not the command.
            Some((place, word)) if place == 0 || !is_program_name(&arguments[place - 1]) => vec![word.into()],
            _ => Vec::new(),
        }
    } else {
        Vec::new()
    }
}

fn interpreted(program: &str, arguments: &[String], dir: &Path) -> Vec<PathBuf> {
    for (place, word) in arguments.iter().enumerate() {
        let next = arguments.get(place + 1).map_or("", String::as_str);
        if SHELLS.contains(&program) {
            if word.starts_with('-') && !word.starts_with("--") && word.ends_with('c') {
                return run_by(next, dir);
            }
        } else if INLINE_FLAGS.contains(&word.as_str())
            || ["perl", "ruby"].contains(&program) && word.starts_with('-') && word.ends_with('e')
        {
            return Vec::new();
        } else if word == "-m" && program.starts_with("py") {
            let here = Path::new("");
            let files = python_files(&format!("{next}.__main__"), here, here);
            return files.into_iter().filter(|file| dir.join(file).is_file()).collect();
        }
        if dir.join(word).is_file() {
            return Vec::from_iter(is_text(&dir.join(word)).then(|| word.into()));
        }
        // A script from elsewhere: what follows is its input.
        if word.contains(['/', '{', '$']) && !word.starts_with('-') {
            return Vec::new();
        }
    }
    Vec::new()
}

/// `python` for `.venv/bin/python3.12`, and `gcc` for `aarch64-linux-gnu-gcc-12`. `$CC` is taken for a compiler.
fn family(program: &str) -> &str {
    if program.starts_with('$') && (program.contains("CC") || program.contains("CXX")) {
        return "cc";
    }
    let name = program.rsplit('/').next().unwrap_or(program);
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c));
    match name.rsplit('-').next() {
        Some(last) if COMPILERS.contains(&last) && !name.starts_with('-') => last,
        _ if name.starts_with("python") && !name.ends_with(".py") => "python",
        _ => name,
    }
}

fn is_known(program: &str) -> bool {
    [&SHELLS[..], &INTERPRETERS, &FILTERS, &COMPILERS].iter().any(|kind| kind.contains(&program))
}

fn is_program_name(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && !word.contains('=') && word != "run" && !WRAPPERS.contains(&word)
}

fn start_of(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    let _ = std::fs::File::open(path).and_then(|file| file.take(1024).read_to_end(&mut start));
    start
}

fn is_text(path: &Path) -> bool {
    !start_of(path).contains(&0)
}

/// By its ending, or its `#!`.
pub fn is_source(path: &Path) -> bool {
    let has_ending = path.extension().is_some_and(|ending| SOURCE_ENDINGS.iter().any(|known| ending == *known));
    path.is_file() && (has_ending && is_text(path) || start_of(path).starts_with(b"#!"))
}
