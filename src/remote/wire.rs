//! Lines in both directions, over pipes that may stall for ever. A thread serves each pipe, so nobody else blocks.

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{BufRead, BufReader, Read, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Tells messages from what a login script prints.
const MARK: &str = "labrun:";
const LONGEST_LINE: u64 = 256 << 20;
const PIECE: usize = 64 << 10;
/// An idle end shows that it is alive this many times in the other's patience.
const BEATS: u32 = 4;

/// When the other end last gave a sign of life.
#[derive(Clone)]
pub struct Pulse(Arc<Mutex<Instant>>);

impl Pulse {
    pub fn new() -> Pulse {
        Pulse(Arc::new(Mutex::new(Instant::now())))
    }

    pub fn touch(&self) {
        *self.0.lock().expect("no holder panics") = Instant::now();
    }

    pub fn silence(&self) -> Duration {
        self.0.lock().expect("no holder panics").elapsed()
    }
}

struct Watched<R>(R, Pulse);

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(buffer).inspect(|_| self.1.touch())
    }
}

/// Each whole line of `pipe`, until it ends.
pub fn lines(pipe: impl Read + Send + 'static, pulse: Pulse) -> Receiver<String> {
    let (sender, receiver) = channel();
    thread::spawn(move || {
        let mut pipe = BufReader::new(Watched(pipe, pulse));
        let mut line = Vec::new();
        while pipe.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            let _ = sender.send(String::from_utf8_lossy(&line).trim_end().to_owned());
            line.clear();
        }
    });
    receiver
}

/// `None` for a line that is no message.
pub fn decode<T: DeserializeOwned>(line: &str) -> Result<Option<T>> {
    line.strip_prefix(MARK).map(str::as_bytes).map(serde_json::from_slice).transpose().context("a message came garbled")
}

enum Outgoing {
    Bytes(Arc<[u8]>),
    BeatEvery(Duration),
}

/// Dropping it closes the pipe, once all has been written.
pub struct Outbox {
    queue: Sender<Outgoing>,
    writer: JoinHandle<()>,
}

impl Outbox {
    pub fn new(mut pipe: impl Write + Send + 'static, pulse: Pulse) -> Outbox {
        let (queue, waiting) = channel();
        let writer = thread::spawn(move || {
            let mut beat = Duration::MAX;
            loop {
                let bytes = match waiting.recv_timeout(beat) {
                    Ok(Outgoing::Bytes(bytes)) => bytes,
                    Ok(Outgoing::BeatEvery(interval)) => {
                        beat = interval;
                        continue;
                    }
                    Err(RecvTimeoutError::Timeout) => Arc::from(*b"\n"),
                    Err(RecvTimeoutError::Disconnected) => return,
                };
                for piece in bytes.chunks(PIECE) {
                    if pipe.write_all(piece).and_then(|()| pipe.flush()).is_err() {
                        return;
                    }
                    // Only a live reader keeps taking pieces as large as the pipe.
                    if piece.len() == PIECE {
                        pulse.touch();
                    }
                }
            }
        });
        Outbox { queue, writer }
    }

    /// An end that has gone is found out by listening to it.
    pub fn send_bytes(&self, bytes: impl Into<Arc<[u8]>>) {
        let _ = self.queue.send(Outgoing::Bytes(bytes.into()));
    }

    pub fn send(&self, message: &impl Serialize) -> Result<()> {
        self.send_bytes(format!("{MARK}{}\n", serde_json::to_string(message)?).into_bytes());
        Ok(())
    }

    /// From now on an empty line goes out whenever nothing else has for a while.
    pub fn keep_alive(&self, patience: Duration) {
        let _ = self.queue.send(Outgoing::BeatEvery(patience / BEATS));
    }

    /// Waits until all has been written, or there is no more point.
    pub fn close(self, is_pointless: impl Fn() -> bool) {
        drop(self.queue);
        while !self.writer.is_finished() && !is_pointless() {
            thread::sleep(Duration::from_millis(5));
        }
    }
}
