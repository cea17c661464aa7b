//! A sampler with scripted samples and a scripted clock.

use super::{Earlier, Outlook, Sampler, run};
use crate::lab::{Lab, Machine, Overrides};
use crate::model::{Ending, Kind, Measured, Plan, Sample};
use crate::record::Rounds;
use crate::units::{Bytes, GIB, Nanos};
use anyhow::Result;
use std::time::Duration;

/// What starting a process costs a sample, beside its work.
const OVERHEAD: Duration = Duration::from_millis(1);

/// When a sample is taken.
#[derive(Clone, Copy)]
pub struct Moment {
    pub clock: Duration,
    /// How many times a scenario has been set up, this time included.
    pub set_ups: usize,
}

#[derive(Default)]
pub struct Played {
    pub lines: Vec<Sample>,
    pub endings: Vec<Ending>,
    /// Each visit's scenario, and whether its fixture was written again.
    pub visits: Vec<(usize, bool)>,
    pub outlooks: Vec<Outlook>,
    pub clock: Duration,
}

struct Script<F> {
    /// It shapes the sample, which starts as a good one of 1 ms.
    shape: F,
    played: Played,
}

impl<F: FnMut(&mut Sample, Moment)> Sampler for Script<F> {
    /// The first fixture is quick to write, and the others are slow.
    fn writing_time(&self, fixture: usize) -> Option<Duration> {
        Some(if fixture == 0 { Duration::from_millis(1) } else { Duration::from_secs(60) })
    }

    fn enter(&mut self, scenario: usize, rewrite: bool) -> Result<()> {
        self.played.visits.push((scenario, rewrite));
        Ok(())
    }

    fn take(&mut self, case: usize, kind: Kind, round: u32) -> Result<Sample> {
        let played = &mut self.played;
        let measured = Some(Measured { elapsed_ns: Nanos(1_000_000), ..Measured::default() });
        let mut sample = Sample { measured, ..Sample::blank(played.visits.last().unwrap().0, case, kind, round) };
        (self.shape)(&mut sample, Moment { clock: played.clock, set_ups: played.visits.len() });
        played.clock += OVERHEAD + sample.measured.as_ref().map_or(Duration::ZERO, |it| it.elapsed_ns.into());
        Ok(sample)
    }

    fn profile(&mut self, case: usize) -> Result<Sample> {
        self.take(case, Kind::Profile, 0)
    }

    fn record(&mut self, sample: &Sample) -> Result<()> {
        self.played.lines.push(sample.clone());
        Ok(())
    }

    fn leave(&mut self) -> Result<()> {
        Ok(())
    }

    fn end(&mut self, ending: &Ending) -> Result<()> {
        self.played.endings.push(ending.clone());
        Ok(())
    }

    fn elapsed(&self) -> Duration {
        self.played.clock
    }

    fn progress(&mut self, outlook: Outlook) {
        self.played.outlooks.push(outlook);
    }
}

/// A lab with the arms `a0`, `a1` and so on, between the text `top` and `bottom`.
pub fn plan(top: &str, arms: usize, bottom: &str) -> Plan {
    let arms: String = (0..arms).map(|arm| format!("a{arm} = {{ command = 'true' }}\n")).collect();
    let text = format!("{top}\n[arms]\n{arms}{bottom}");
    let machine = Machine { ram: Bytes(GIB), cores: 2 };
    Lab::parse("lab.toml".as_ref(), &text, &Overrides::default(), machine).unwrap().plan
}

/// Runs the schedule, after the lines `earlier` of a run that was interrupted.
pub fn play(plan: &Plan, earlier: &[Sample], shape: impl FnMut(&mut Sample, Moment)) -> Played {
    let played = Played { lines: earlier.to_vec(), ..Played::default() };
    let scenarios = 0..plan.experiment.scenarios.len();
    let earlier = scenarios.map(|scenario| Earlier::from(&played.rounds(plan, scenario))).collect();
    let mut script = Script { shape, played };
    run(plan, earlier, &mut script).unwrap();
    for ending in &script.played.endings {
        let rounds = script.played.rounds(plan, ending.scenario);
        assert!(rounds.ended.iter().all(Option::is_some) || rounds.whole == ending.rounds);
    }
    script.played
}

impl Played {
    pub fn rounds(&self, plan: &Plan, scenario: usize) -> Rounds<'_> {
        let lines = self.lines.iter().filter(|line| line.scenario == scenario).collect();
        Rounds::new(plan.experiment.scenarios[scenario].cases.len(), lines, None)
    }
}

pub fn set_seconds(sample: &mut Sample, seconds: f64) {
    sample.measured.as_mut().unwrap().elapsed_ns = Nanos((seconds * 1e9) as u64);
}

/// Seeded random numbers.
pub struct Noise(crate::random::Stream, u64);

impl Noise {
    pub fn new(seed: u64) -> Noise {
        Noise(crate::random::Stream::new(seed, "noise"), 0)
    }

    /// Numbers of their own for each `index`, which are the same however often they are asked for.
    pub fn of(&self, index: usize) -> Noise {
        Noise(self.0.branch(!(index as u64)), 0)
    }

    pub fn uniform(&mut self) -> f64 {
        self.1 += 1;
        ((self.0.at(self.1) >> 11) as f64 + 0.5) / (1u64 << 53) as f64
    }

    /// Log-normal, by Box and Muller.
    pub fn factor(&mut self, deviation: f64) -> f64 {
        (deviation * (-2.0 * self.uniform().ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()).exp()
    }
}
