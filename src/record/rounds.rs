//! Decides which samples of a scenario count. Resuming and reporting both ask here.

use crate::model::{Ending, Kind, Measured, Sample, Status};
use crate::stats::{Point, Series};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug)]
pub struct Rounds<'a> {
    /// Every line of the scenario, in the order taken.
    pub samples: Vec<&'a Sample>,
    /// For each case, the line that ended it early.
    pub ended: Vec<Option<&'a Sample>>,
    /// For each case, its timed samples from whole rounds, in order. Empty for a case that ended early.
    pub timed: Vec<Vec<&'a Sample>>,
    /// How many rounds are whole: they have a sample of every case that lasted, and did not sit them out.
    pub whole: u32,
    /// How many blocks have a whole round.
    pub blocks: u32,
    /// `None` while the scenario is unfinished, or when rounds that it took are missing from the record.
    pub ending: Option<&'a Ending>,
}

impl<'a> Rounds<'a> {
    pub fn new(cases: usize, samples: Vec<&'a Sample>, ending: Option<&'a Ending>) -> Self {
        let mut ended = vec![None; cases];
        for sample in samples.iter().filter(|sample| sample.ends_case()) {
            ended[sample.case].get_or_insert(*sample);
        }
        let mut by_round: BTreeMap<u32, BTreeMap<usize, &Sample>> = BTreeMap::new();
        for sample in samples.iter().filter(|sample| sample.kind == Kind::Timed && sample.status != Status::Discarded) {
            by_round.entry(sample.round).or_default().insert(sample.case, sample);
        }
        let lasting = ended.iter().filter(|line| line.is_none()).count();
        let (mut timed, mut whole, mut blocks) = (vec![Vec::new(); cases], 0, BTreeSet::new());
        for round in by_round.into_values() {
            let counted: Vec<&Sample> = round.values().copied().filter(|line| ended[line.case].is_none()).collect();
            let is_whole = match round.values().find_map(|sample| sample.among) {
                Some(among) => round.len() >= among,
                None => counted.len() == lasting,
            };
            if !is_whole || lasting == 0 {
                continue;
            }
            whole += 1;
            for sample in counted {
                blocks.insert(sample.block());
                timed[sample.case].push(sample);
            }
        }
        let ending = ending.filter(|ending| lasting == 0 || whole >= ending.rounds.max(1));
        Rounds { samples, ended, timed, whole, blocks: blocks.len() as u32, ending }
    }

    /// What was measured in the samples of `case` that count.
    pub fn measured(&self, case: usize) -> impl Iterator<Item = &'a Measured> + '_ {
        self.timed[case].iter().filter_map(|sample| sample.measured.as_ref())
    }

    /// The times of `case`, in seconds.
    pub fn times(&self, case: usize) -> Series {
        let point = |sample: &&Sample| {
            Some(Point { block: sample.block(), round: sample.round, value: sample.measured.as_ref()?.seconds() })
        };
        Series::of_cost(self.timed[case].iter().filter_map(point))
    }
}
