//! The names of Python functions, which perf cannot see. A thread in each Python process notes them as they change,
//! and they take the place of the interpreter's frames in the stack that perf took at that time.

use super::events::Frame;
use super::names;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::{fs, io};

/// Python imports a module of this name as it starts.
const HOOK: (&str, &str) = ("sitecustomize.py", include_str!("sitecustomize.py"));
/// Two looks this far apart had one call into C between them, which kept the interpreter's lock.
const ONE_LONG_CALL_NS: u64 = 4_000_000;

pub fn install(folder: &Path) -> io::Result<()> {
    fs::write(folder.join(HOOK.0), HOOK.1)
}

pub fn search_path(folder: &Path, usual: Option<String>) -> String {
    match usual.filter(|usual| !usual.is_empty()) {
        Some(usual) => format!("{}:{usual}", folder.display()),
        None => folder.display().to_string(),
    }
}

/// A thread's stack became `names` at some time between two looks.
struct Change {
    after_ns: u64,
    seen_ns: u64,
    names: Vec<String>,
}

#[derive(Default)]
pub struct Timelines {
    by_thread: HashMap<u32, Vec<Change>>,
    lookers: HashSet<u32>,
}

impl Timelines {
    pub fn read(folder: &Path) -> io::Result<Timelines> {
        let mut timelines = Timelines::default();
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|ending| ending == "stacks") {
                for line in String::from_utf8_lossy(&fs::read(path)?).lines() {
                    timelines.add(line);
                }
            }
        }
        Ok(timelines)
    }

    fn add(&mut self, line: &str) -> Option<()> {
        let mut fields = line.split('\t');
        let thread = fields.next()?.parse().ok()?;
        match fields.next()? {
            "looks" => drop(self.lookers.insert(thread)),
            after => {
                let (after_ns, seen_ns) = (after.parse().ok()?, fields.next()?.parse().ok()?);
                let names = fields.map(names::shortened).collect();
                self.by_thread.entry(thread).or_default().push(Change { after_ns, seen_ns, names });
            }
        }
        Some(())
    }

    /// The thread is labrun's, and no part of the arm.
    pub fn is_looker(&self, thread: u32) -> bool {
        self.lookers.contains(&thread)
    }

    /// The Python functions of `thread` at that time, and then what the interpreter had called. `frames` come
    /// innermost first. `None` outside Python code.
    pub fn names(&self, thread: u32, time_ns: u64, frames: &[Frame]) -> Option<Vec<String>> {
        let changes = self.by_thread.get(&thread)?;
        let place = changes.partition_point(|change| change.after_ns < time_ns).checked_sub(1)?;
        let change = &changes[place];
        let is_interpreter = |frame: &Frame| {
            frame.object.as_ref().is_some_and(|name| name.trim_start_matches("lib").starts_with("python"))
        };
        let called = &frames[..frames.iter().position(is_interpreter).unwrap_or(frames.len())];
        let mut names = change.names.clone();
        let is_unsure = time_ns < change.seen_ns && change.seen_ns - change.after_ns < ONE_LONG_CALL_NS;
        if let Some(before) = changes[..place].last().filter(|_| is_unsure && !called.is_empty()) {
            // Either stack may have made the call, so it goes under what they share.
            names.truncate(before.names.iter().zip(&change.names).take_while(|(a, b)| a == b).count());
        }
        names.dedup();
        names.extend(names::of(called));
        (!change.names.is_empty() && !names.is_empty()).then_some(names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_never_put_under_a_function_that_may_not_have_made_it() {
        let mut timelines = Timelines::default();
        for line in ["7\t0\t1000000\tscan\tload", "7\t5000000\t6000000\tscan\tparse", "7\t9000000\t50000000\tscan\tzip"]
        {
            timelines.add(line);
        }
        let frame = |symbol: &str, object: &str| Frame {
            symbol: Some(symbol.into()),
            object: Some(object.into()),
            is_kernel: false,
        };
        let frames = [frame("memcpy", "libc.so.6"), frame("_PyEval_EvalFrameDefault", "libpython3.11.so")];
        let at = |time_ns, frames: &[Frame]| timelines.names(7, time_ns, frames).unwrap().join(";");
        assert_eq!(at(3_000_000, &frames), "scan;load;memcpy");
        assert_eq!(at(5_500_000, &frames), "scan;memcpy");
        assert_eq!(at(5_500_000, &frames[1..]), "scan;parse");
        assert_eq!(at(20_000_000, &frames), "scan;zip;memcpy");
    }
}
