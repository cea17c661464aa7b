//! labrun on the host: takes one job from standard input, and sends the record back as it grows.

use super::copy;
use super::message::{Job, News, Order, Resource};
use super::wire::{self, Outbox, Pulse};
use crate::host;
use crate::interrupt::{self, Interrupted};
use crate::lab::{self, Lab, Machine, Overrides};
use crate::record::{ENDINGS_FILE, Folder, HEADER_FILE, SAMPLES_FILE};
use crate::run::{self, Observer, Outlook, Run};
use anyhow::{Context, Result, bail};
use std::fs::File;
use std::io::Read;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

/// The first argument, as `bootstrap.sh` gives it.
pub const AGENT_FLAG: &str = "--internal-agent";
/// Sending wakes the transport's daemon, so it is done seldom. A cut connection loses the samples of this long at most.
const REPORT_EVERY: Duration = Duration::from_millis(500);
const WAIT_FOR_JOB: Duration = Duration::from_secs(600);
const NETWORK_FILE_SYSTEMS: &str =
    "nfs nfs4 cifs smb3 lustre gpfs ceph beegfs panfs wekafs afs 9p fuse.glusterfs fuse.ceph-fuse fuse.sshfs";

pub fn serve() -> Result<()> {
    interrupt::listen()?;
    // A hang-up also ends the orders, which stops the run in good order.
    signal_hook::flag::register(signal_hook::consts::SIGHUP, std::sync::Arc::default())?;
    let _ = nix::sys::prctl::set_name(c"labrun");
    let pulse = Pulse::new();
    let (lines, outbox) = (wire::lines(std::io::stdin(), pulse.clone()), Outbox::new(std::io::stdout(), Pulse::new()));
    outbox.send(&News::Hello { version: env!("CARGO_PKG_VERSION").into() })?;
    let Some(Order::Job(mut job)) = wire::decode(&lines.recv_timeout(WAIT_FOR_JOB).context("no job came")?)? else {
        bail!("no job came")
    };
    job.scratch = lab::place("".as_ref(), &job.scratch.to_string_lossy());
    outbox.keep_alive(job.patience);
    let go = heed(lines, pulse.clone(), job.patience);
    let error = work(&job, &go, &outbox).err().map(|error| format!("{error:#}"));
    outbox.send(&News::Ended { error })?;
    outbox.close(|| pulse.silence() > job.patience);
    Ok(())
}

/// Passes `Go` on. Any other order, the end of the orders, or a long silence stops the run as SIGTERM does.
fn heed(lines: Receiver<String>, pulse: Pulse, patience: Duration) -> Receiver<()> {
    let (sender, go) = channel();
    std::thread::spawn(move || {
        while let Ok(line) = lines.recv_timeout(patience.saturating_sub(pulse.silence())) {
            match wire::decode(&line) {
                Ok(None) => {}
                Ok(Some(Order::Go)) => drop(sender.send(())),
                _ => break,
            }
        }
        let _ = signal_hook::low_level::raise(signal_hook::consts::SIGTERM);
    });
    go
}

fn work(job: &Job, go: &Receiver<()>, outbox: &Outbox) -> Result<()> {
    let overrides = Overrides { set: job.set.clone(), only: job.only.clone() };
    let describe = || host::describe(&job.scratch, None);
    let mut lab = Lab::from_kept(&job.file, &job.files()?, &overrides, Machine::from(&describe()?))?;
    copy::anchor(&mut lab, &job.base, |_, path| !path.exists())?;
    outbox.send(&News::Ready { uses: resources(&lab, job) })?;
    while go.recv_timeout(Duration::from_millis(100)).is_err() {
        interrupt::check()?;
    }
    // This program has just been written, and its write-back must not fall into a sample.
    let _ = File::open("/proc/self/exe").and_then(|program| program.sync_all());
    let copy = copy::unpack(&mut lab, &job.scratch)?;
    run::check_places(&lab, &[&job.scratch])?;
    let options = run::Options { evidence: copy.path().join("evidence"), scratch: job.scratch.clone(), keep: job.keep };
    let mut courier = Courier { outbox, record: None, sent: None };
    let run = Run::create(lab, describe()?, &options, &mut courier)?;
    courier.record = Some(Tail::of(run.folder())?);
    let measured = run.measure(&mut courier);
    courier.send_record()?;
    measured.map_err(|error| if error.is::<Interrupted>() { anyhow::anyhow!("it was told to stop") } else { error })
}

fn resources(lab: &Lab, job: &Job) -> Vec<Resource> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok();
    let lock = std::env::var(run::LOCK_VARIABLE).unwrap_or_default();
    let is_shared = lab.elsewhere.values().chain([&job.scratch]).any(|place| {
        let storage = host::storage_under(place);
        NETWORK_FILE_SYSTEMS.split(' ').any(|name| name == storage.file_system)
    });
    let machine = boot.map(|boot| Resource::Machine(boot + &lock));
    machine.into_iter().chain(is_shared.then_some(Resource::NetworkStorage)).collect()
}

/// The part of a run's record that has not been sent.
struct Tail {
    /// Until the header has been sent.
    folder: Option<Folder>,
    samples: File,
    endings: File,
}

impl Tail {
    fn of(folder: &Folder) -> Result<Tail> {
        let open = |name| folder.open(name, File::options().read(true));
        Ok(Tail { samples: open(SAMPLES_FILE)?, endings: open(ENDINGS_FILE)?, folder: Some(folder.clone()) })
    }
}

struct Courier<'a> {
    outbox: &'a Outbox,
    record: Option<Tail>,
    /// The scenario that was last reported on, and when.
    sent: Option<(usize, Instant)>,
}

impl Courier<'_> {
    fn send_record(&mut self) -> Result<()> {
        let Some(tail) = &mut self.record else { return Ok(()) };
        let (samples, endings) = (new_lines(&mut tail.samples)?, new_lines(&mut tail.endings)?);
        if samples.is_empty() && endings.is_empty() {
            return Ok(());
        }
        if let Some(folder) = tail.folder.take() {
            self.outbox.send(&News::Header(serde_json::from_slice(&folder.read(HEADER_FILE)?)?))?;
        }
        self.outbox.send(&News::Lines { samples, endings })
    }
}

/// A full disk may have cut the last line short.
fn new_lines(file: &mut File) -> Result<String> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1));
    Ok(String::from_utf8(bytes)?)
}

impl Observer for Courier<'_> {
    fn stage(&mut self, doing: &str) {
        let _ = self.outbox.send(&News::Stage(doing.into()));
    }

    fn sampling(&mut self, scenario: usize, outlook: Outlook) {
        if self.sent.is_none_or(|(last, when)| last != scenario || when.elapsed() >= REPORT_EVERY) {
            if let Err(error) = self.send_record() {
                self.notice(&format!("cannot send its samples: {error:#}"));
            }
            let _ = self.outbox.send(&News::Sampling { scenario, outlook });
            self.sent = Some((scenario, Instant::now()));
        }
    }

    fn notice(&mut self, text: &str) {
        let _ = self.outbox.send(&News::Notice(text.into()));
    }
}
