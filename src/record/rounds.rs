//! Decides which samples of a scenario count. Resuming and reporting both ask here.

use crate::model::{Ending, Kind, Measured, Sample, Status};
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Rounds<'a> {
    /// Every line of the scenario, in the order taken.
    pub samples: Vec<&'a Sample>,
    /// For each case, the line that ended it early.
    pub ended: Vec<Option<&'a Sample>>,
    /// For each case, its timed samples from whole rounds, in order. Empty for a case that ended early.
    pub timed: Vec<Vec<&'a Sample>>,
    /// How many rounds have a sample of every case that lasted.
    pub whole: u32,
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
        for sample in samples
            .iter()
            .filter(|sample| sample.kind == Kind::Timed && sample.status == Status::Ok && ended[sample.case].is_none())
        {
            by_round.entry(sample.round).or_default().insert(sample.case, sample);
        }
        let lasting = ended.iter().filter(|line| line.is_none()).count();
        let (mut timed, mut whole) = (vec![Vec::new(); cases], 0);
        for round in by_round.into_values().filter(|round| round.len() == lasting) {
            whole += 1;
            for (case, sample) in round {
                timed[case].push(sample);
            }
        }
        let ending = ending.filter(|ending| lasting == 0 || whole >= ending.rounds.max(1));
        Rounds { samples, ended, timed, whole, ending }
    }

    /// What was measured in the samples of `case` that count.
    pub fn measured(&self, case: usize) -> impl Iterator<Item = &'a Measured> + '_ {
        self.timed[case].iter().filter_map(|sample| sample.measured.as_ref())
    }

    /// The times of `case`, in the form that the statistics take.
    pub fn series(&self, case: usize) -> Vec<(u32, f64)> {
        self.timed[case]
            .iter()
            .filter_map(|sample| Some((sample.round, sample.measured.as_ref()?.elapsed_ns.seconds())))
            .collect()
    }
}
