//! One lab on one host, as seen from here: send labrun, send the job, and record what comes back.

use super::link::{Heard, Link};
use super::message::{Job, News, Order};
use super::wire;
use super::{Binaries, Turns};
use crate::interrupt::{self, Interrupted};
use crate::lab::Lab;
use crate::record::{Folder, Header, LabFiles, Recorder, Scrubber};
use crate::run::Observer;
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::path::Path;

const RECEIVED: &str = "labrun-received";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What all the hosts of one lab have in common.
pub struct Tour<'a> {
    pub lab: &'a Lab,
    pub job: Job,
    pub binaries: &'a Binaries,
    pub evidence: &'a Path,
    pub turns: Turns,
}

pub struct Visit {
    /// The run, here, if any sample came home.
    pub run: Option<Folder>,
    pub result: Result<()>,
}

/// A host's name here, and its label in evidence, given the label that it would choose itself.
pub struct Names<'a> {
    pub host: &'a str,
    pub label: &'a dyn Fn(&str) -> String,
}

impl Tour<'_> {
    pub fn visit(&self, link: Result<Link>, names: &Names, observer: &mut dyn Observer) -> Visit {
        let mut recorder = None;
        let result = link.and_then(|mut link| {
            self.install(&mut link, observer)?;
            self.attend(&mut link, names, &mut recorder, observer)
        });
        Visit { run: recorder.map(|recorder| recorder.folder().clone()), result }
    }

    /// Returns once labrun runs on the host.
    fn install(&self, link: &mut Link, observer: &mut dyn Observer) -> Result<()> {
        let binary = self.binaries.for_host(&link.platform.system, &link.platform.architecture)?;
        interrupt::check()?;
        observer.stage("sending labrun");
        link.pulse.touch();
        link.outbox().send_bytes(format!("{}\n", binary.len()).into_bytes());
        link.outbox().send_bytes(binary);
        let mut received = false;
        loop {
            interrupt::check()?;
            match link.listen().context("cannot send labrun")? {
                Heard::Line(line) if let Some(News::Hello { version }) = wire::decode(&line)? => {
                    ensure!(version == VERSION, "--binary is labrun {version}, and this is {VERSION}: they must match");
                    return Ok(());
                }
                Heard::Line(line) => received |= line == RECEIVED,
                Heard::Nothing => {}
                Heard::End if !received => return Err(link.cause().context("cannot send labrun")),
                Heard::End => {
                    let cause = link.cause();
                    let library = if link.platform.glibc.is_empty() { "no glibc" } else { &link.platform.glibc };
                    bail!(
                        "labrun does not start there: {cause}\n  It reports {library}. \
                         If this build needs another C library, send a static one with --binary"
                    )
                }
            }
        }
    }

    fn attend(
        &self,
        link: &mut Link,
        names: &Names,
        recorder: &mut Option<Recorder>,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        link.outbox().send(&Order::Job(self.job.clone()))?;
        link.outbox().keep_alive(link.patience);
        let (mut needs, mut turn, mut told, mut stopping) = (None, None, false, false);
        loop {
            if interrupt::check().is_err() && !std::mem::replace(&mut stopping, true) {
                observer.stage("stopping");
                link.outbox().send(&Order::Stop)?;
            }
            match needs.as_deref().filter(|_| turn.is_none() && !stopping).map(|uses| self.turns.take(names.host, uses))
            {
                Some(Ok(taken)) => {
                    turn = Some(taken);
                    link.outbox().send(&Order::Go)?;
                }
                Some(Err(why)) if !std::mem::replace(&mut told, true) => {
                    observer.notice(&why);
                    observer.stage("waiting for its turn");
                }
                _ => {}
            }
            let news = match link.listen().context("it dropped out")? {
                Heard::Line(line) => wire::decode(&line)?,
                Heard::Nothing => None,
                Heard::End if stopping => return Err(Interrupted.into()),
                Heard::End => return Err(link.cause().context("it dropped out")),
            };
            match news {
                Some(News::Ready { uses }) => needs = Some(uses),
                Some(News::Ended { error: None }) => return Ok(()),
                Some(News::Ended { .. }) if stopping => return Err(Interrupted.into()),
                Some(News::Ended { error: Some(error) }) => return Err(link.with_complaints(error)),
                Some(news) => self.take_in(news, names, recorder, observer)?,
                None => {}
            }
        }
    }

    fn take_in(
        &self,
        news: News,
        names: &Names,
        recorder: &mut Option<Recorder>,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        match news {
            News::Stage(doing) => observer.stage(&doing),
            News::Notice(text) => observer.notice(&text),
            News::Sampling { scenario, outlook } if scenario < self.lab.plan.experiment.scenarios.len() => {
                observer.sampling(scenario, outlook)
            }
            News::Header(header) if recorder.is_none() => *recorder = Some(self.record(*header, names)?),
            News::Lines { samples, endings } if let Some(recorder) = recorder => {
                samples.lines().try_for_each(|line| recorder.append(&serde_json::from_slice(line.as_bytes())?))?;
                endings
                    .lines()
                    .try_for_each(|line| recorder.end_scenario(&serde_json::from_slice(line.as_bytes())?))?;
            }
            _ => return Err(anyhow!("a message came out of turn")),
        }
        Ok(())
    }

    /// The host has scrubbed its own names from the record. This machine's go here.
    fn record(&self, mut header: Header, names: &Names) -> Result<Recorder> {
        header.host.label = (names.label)(&header.host.label);
        header.plan.name.clone_from(&self.lab.plan.name);
        Recorder::create(self.evidence, &header, &self.lab.files, &LabFiles::new(), Scrubber::for_this_user())
    }
}
