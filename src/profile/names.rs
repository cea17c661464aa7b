//! From perf's frames to names for readers: no address, no path, and none of the code that only starts other code.

use super::events::Frame;
use crate::model::Profile;

const LONGEST: usize = 120;

/// The beginnings of frames that only lead to others. One is kept where it is itself at work.
const PASSAGES: [&str; 26] = [
    "_start",
    "__libc_start",
    "start_thread",
    "clone3",
    "__clone",
    "__GI___clone",
    "std::rt::",
    "std::panic",
    "std::io::default_",
    "std::sys::backtrace",
    "std::sys::thread",
    "std::sys::pal::unix::thread",
    "std::thread::",
    "core::ops::function",
    "rayon_core::",
    "labrun::main",
    "labrun::cli::",
    "labrun::arm::worker",
    "labrun::arm::builtin",
    "entry_SYSCALL",
    "do_syscall_64",
    "x64_sys_call",
    "asm_",
    "el0",
    "do_el0_svc",
    "invoke_syscall",
];

/// `frames` come innermost first, and their names go outermost first.
pub fn of(frames: &[Frame]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for (depth, frame) in frames.iter().enumerate().rev() {
        let name = match (&frame.symbol, &frame.object) {
            (Some(symbol), _) => plain(symbol),
            (None, _) if frame.is_kernel => Profile::UNNAMED_KERNEL.into(),
            (None, Some(object)) => format!("[{object}]"),
            (None, None) => "[unknown]".into(),
        };
        if depth > 0 && (name == "[unknown]" || PASSAGES.iter().any(|start| name.starts_with(start))) {
            continue;
        }
        let name = shortened(name.trim_prefix("labrun::arm::"));
        names.push(if frame.is_kernel { name + Profile::KERNEL } else { name });
    }
    // Recursion, and frames without a symbol, would only make a graph taller.
    names.dedup();
    names
}

pub fn shortened(name: &str) -> String {
    name.chars().filter(|c| !c.is_control()).take(LONGEST).collect()
}

/// A function that is compiled for several kinds of CPU has a copy for each, as `sum::sum_avx2_version`.
fn without_cpu_features(symbol: &str) -> &str {
    let is_copy = |(function, copy): &(&str, &str)| {
        copy.ends_with("_version") && function.rsplit("::").next().is_some_and(|name| copy.starts_with(name))
    };
    symbol.rsplit_once("::").filter(is_copy).map_or(symbol, |(function, _)| function)
}

/// A compiler names its copies and pieces of a function as `sum.isra.0.cold`, and numbers them anew in each build.
fn without_clone_marks(symbol: &str) -> &str {
    const MARKS: [&str; 7] = [".constprop", ".isra", ".part", ".cold", ".lto_priv", ".llvm", ".specialized"];
    let mut symbol = symbol.split_once(" [clone .").map_or(symbol, |(name, _)| name);
    loop {
        let numbered = symbol.rsplit_once('.').filter(|(_, number)| number.bytes().all(|byte| byte.is_ascii_digit()));
        let marked = numbered.map_or(symbol, |(marked, _)| marked);
        match MARKS.iter().find_map(|mark| marked.strip_suffix(mark)) {
            Some(name) => symbol = name,
            None => return symbol,
        }
    }
}

/// Without a symbol's version, Rust's traits and type arguments, or the folders that a just-in-time compiler names.
fn plain(symbol: &str) -> String {
    let symbol = without_cpu_features(without_clone_marks(symbol));
    let symbol = symbol.split_once("::<").filter(|_| symbol.ends_with('>')).map_or(symbol, |(name, _)| name);
    let symbol = symbol.split_once("@GLIBC").map_or(symbol, |(name, _)| name.trim_end_matches('@'));
    let method =
        symbol.strip_prefix('<').and_then(|rest| Some((rest.split_once(" as ")?.0, rest.rsplit_once(">::")?.1)));
    match (method, symbol.split_once('/').zip(symbol.rsplit_once('/'))) {
        (_, Some(((before, _), (_, after)))) if !before.ends_with("operator") => {
            format!("{}{after}", before.trim_end_matches(|c| !matches!(c, ' ' | ':')))
        }
        (Some((owner, method)), _) => format!("{owner}::{method}"),
        _ => symbol.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::plain;

    #[test]
    fn a_name_has_no_folder_version_or_trait() {
        assert_eq!(plain("JS:*scan /home/me/app/scan.js:3"), "JS:*scan scan.js:3");
        assert_eq!(plain("py::scan:work/me/scan.py"), "py::scan:scan.py");
        assert_eq!(plain("__libc_start_main@@GLIBC_2.34"), "__libc_start_main");
        assert_eq!(plain("<a::Read as a::Mover>::run"), "a::Read::run");
        assert_eq!(plain("a::sum::sum_avx2_fma_version"), "a::sum");
        assert_eq!(plain("std::io::copy::<std::fs::File>"), "std::io::copy");
        assert_eq!(plain("Big::operator/="), "Big::operator/=");
    }

    #[test]
    fn a_compilers_copies_of_a_function_are_that_function() {
        for copy in ["sum.constprop.1", "sum.isra.0.cold", "sum.part.0.lto_priv.2", "sum.llvm.81", "sum [clone .cold]"]
        {
            assert_eq!(plain(copy), "sum");
        }
        for name in ["main.partition", "main.scan.func1.2", "py::scan:a.part.py"] {
            assert_eq!(plain(name), name);
        }
    }
}
