//! Reads what `perf script` prints: a line for each event, and under a sample a line for each frame.

use crate::fault::Result;
use std::io::BufRead;

/// The names that labrun gives to perf's two events.
pub const CPU: &str = "on-cpu";
pub const WAIT: &str = "off-cpu";

#[derive(Debug, PartialEq)]
pub struct Event {
    pub program: String,
    pub pid: u32,
    pub tid: u32,
    pub time_ns: u64,
    pub what: What,
}

#[derive(Debug, PartialEq)]
pub enum What {
    /// The stack of a thread on a CPU, innermost frame first.
    Running(Vec<Frame>),
    /// That of a thread about to leave its CPU.
    Leaving(Vec<Frame>),
    Left {
        preempted: bool,
    },
    Returned,
    Forked {
        child: u32,
        parent: u32,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub symbol: Option<String>,
    /// The name of the file that the code is in, without its folder.
    pub object: Option<String>,
    pub is_kernel: bool,
}

pub fn read(text: impl BufRead, mut hear: impl FnMut(Event) -> Result<()>) -> Result<()> {
    let mut open: Option<Event> = None;
    for line in text.split(b'\n') {
        let line = line?;
        let line = String::from_utf8_lossy(&line);
        if !line.starts_with('\t') {
            std::mem::replace(&mut open, event(&line)).map_or(Ok(()), &mut hear)?;
        } else if let Some(Event { what: What::Running(frames) | What::Leaving(frames), .. }) = &mut open {
            frames.extend(frame(&line));
        }
    }
    open.map_or(Ok(()), hear)
}

/// `my prog 12/13 640.411802366: on-cpu:`. A program's name may hold anything.
fn event(line: &str) -> Option<Event> {
    let words: Vec<&str> = line.split_whitespace().collect();
    (0..words.len().saturating_sub(2)).find_map(|place| {
        let (pid, tid) = words[place].split_once('/')?;
        let (seconds, nanos) = words[place + 1].strip_suffix(':')?.split_once('.')?;
        Some(Event {
            pid: pid.parse().ok()?,
            tid: tid.parse().ok()?,
            time_ns: seconds.parse::<u64>().ok()? * 1_000_000_000 + nanos.parse::<u64>().ok()?,
            what: what(&words[place + 2..])?,
            program: words[..place].join(" "),
        })
    })
}

fn what(words: &[&str]) -> Option<What> {
    match words {
        [name, ..] if name.starts_with(CPU) => Some(What::Running(Vec::new())),
        [name, ..] if name.starts_with(WAIT) => Some(What::Leaving(Vec::new())),
        ["PERF_RECORD_SWITCH", "OUT", rest @ ..] => Some(What::Left { preempted: rest.contains(&"preempt") }),
        ["PERF_RECORD_SWITCH", "IN", ..] => Some(What::Returned),
        // PERF_RECORD_FORK(pid:tid):(parent's pid:parent's tid)
        [fork, ..] => {
            let ids = fork.strip_prefix("PERF_RECORD_FORK")?.split(['(', ':', ')']).filter_map(|id| id.parse().ok());
            let [child, _, parent, _] = ids.collect::<Vec<u32>>()[..] else { return None };
            Some(What::Forked { child, parent })
        }
        [] => None,
    }
}

/// `d4353 _Fork (/usr/lib/libc.so.6)`. perf ends a stack that it could not follow with an address of all ones.
fn frame(line: &str) -> Option<Frame> {
    let (address, rest) = line.trim().split_once(' ')?;
    let address = u64::from_str_radix(address, 16).ok().filter(|address| *address != u64::MAX)?;
    let split = rest.find(" (/").or_else(|| rest.rfind(" ("))?;
    let (symbol, path) = (&rest[..split], rest[split + 2..].strip_suffix(')')?.trim_end_matches(" (deleted)"));
    // Code that was made at run time is in `//anon`, or in a map that is named after a process.
    let is_file = path.starts_with('/') && !path.starts_with("//") && !path.ends_with(".map");
    Some(Frame {
        symbol: (symbol != "[unknown]").then(|| symbol.to_owned()),
        object: path.rsplit('/').next().filter(|_| is_file).map(str::to_owned),
        is_kernel: address >> 56 == 0xff,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_names_of_programs_symbols_and_folders_are_read_whole() {
        let text = "a 1/2 b 7/8   3.000000004:  on-cpu: \n\
            \tffffffff8142ffc5 vfs_read ([kernel.kallsyms])\n\
            \t  40a4b5 <A as B>::f (/home/me (old)/my prog (deleted))\n\
            \t  40 [unknown] (/tmp/perf-7.map)\n\
            \tffffffffffffffff [unknown] ([unknown])\n\n\
            \x20  sh 7/7 3.000000005: PERF_RECORD_FORK(9:9):(7:7)\n\
            \x20  sh 7/7 3.000000006: PERF_RECORD_SWITCH OUT preempt\n";
        let mut events = Vec::new();
        let keep = |event| {
            events.push(event);
            Ok(())
        };
        read(text.as_bytes(), keep).unwrap();
        let frame = |symbol: Option<&str>, object: Option<&str>, is_kernel| Frame {
            symbol: symbol.map(Into::into),
            object: object.map(Into::into),
            is_kernel,
        };
        let frames = vec![
            frame(Some("vfs_read"), None, true),
            frame(Some("<A as B>::f"), Some("my prog"), false),
            frame(None, None, false),
        ];
        let what = What::Running(frames);
        assert_eq!(events[0], Event { program: "a 1/2 b".into(), pid: 7, tid: 8, time_ns: 3_000_000_004, what });
        assert_eq!(events[1].what, What::Forked { child: 9, parent: 7 });
        assert_eq!(events[2].what, What::Left { preempted: true });
    }
}
