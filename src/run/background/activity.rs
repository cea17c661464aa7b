//! Whether a tree of processes is doing anything, seen from outside through /proc.

use procfs::process::{Process, Task};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const LOOK_EVERY: Duration = Duration::from_millis(50);

/// A worker and all below it, at one moment.
pub struct Look {
    at: Instant,
    /// Each thread, with the nanoseconds that it has run.
    threads: Vec<(i32, u64)>,
    /// One of them is running, or waits for a CPU or a disk.
    is_busy: bool,
    /// What each process below the worker has read or has written, whichever is more. A copy moves its bytes once.
    pub bytes: u64,
}

impl Look {
    pub fn at(worker: i32) -> Look {
        let mut look = Look { at: Instant::now(), threads: Vec::new(), is_busy: false, bytes: 0 };
        let mut waiting = vec![worker];
        while let Some(pid) = waiting.pop() {
            let Ok(process) = Process::new(pid) else { continue };
            if let Ok(io) = process.io()
                && pid != worker
            {
                look.bytes += io.rchar.max(io.wchar).max(io.read_bytes).max(io.write_bytes);
            }
            for thread in process.tasks().into_iter().flatten().flatten() {
                look.note(&thread);
                waiting.extend(thread.children().into_iter().flatten().map(|child| child as i32));
            }
        }
        look
    }

    fn note(&mut self, thread: &Task) {
        let Ok(stat) = thread.stat() else { return };
        let ran = thread.schedstat().map_or(stat.utime + stat.stime, |times| times.sum_exec_runtime);
        self.threads.push((thread.tid, ran));
        self.is_busy |= matches!(stat.state, 'R' | 'D');
    }

    pub fn has_worked_since(&self, earlier: &Look) -> bool {
        self.is_busy || earlier.is_busy || self.threads != earlier.threads
    }
}

/// What a [`Monitor`] saw.
pub struct Seen {
    pub elapsed: Duration,
    pub longest_idle: Duration,
    pub bytes: u64,
}

/// Looks at a worker now, now and then, and at the end.
pub struct Monitor {
    /// Dropping it ends the thread.
    running: Sender<()>,
    thread: JoinHandle<Seen>,
}

impl Monitor {
    pub fn start(worker: i32) -> std::io::Result<Monitor> {
        let (running, ended) = mpsc::channel();
        let mut last = Look::at(worker);
        let thread = std::thread::Builder::new().spawn(move || {
            let (began, bytes_before) = (last.at, last.bytes);
            let (mut last_work, mut longest_idle) = (began, Duration::ZERO);
            loop {
                let goes_on = ended.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout);
                let now = Look::at(worker);
                if now.has_worked_since(&last) {
                    last_work = now.at;
                }
                longest_idle = longest_idle.max(now.at - last_work);
                if !goes_on {
                    return Seen {
                        elapsed: now.at - began,
                        longest_idle,
                        bytes: now.bytes.saturating_sub(bytes_before),
                    };
                }
                last = now;
            }
        })?;
        Ok(Monitor { running, thread })
    }

    pub fn stop(self) -> Seen {
        drop(self.running);
        self.thread.join().expect("looking does not panic")
    }
}
