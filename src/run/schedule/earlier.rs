//! What a scenario had reached before this process took it up.

use crate::model::{Kind, Sample};
use crate::record::{Rounds, Scrubber};
use crate::run::answers::Consensus;
use std::time::Duration;

pub struct Earlier {
    pub finished: bool,
    /// For each case, the samples that count.
    pub(super) timed: Vec<Vec<Sample>>,
    pub(super) ended: Vec<bool>,
    pub(super) answers: Vec<Option<Option<String>>>,
    pub(super) rounds: u32,
    pub(super) blocks: u32,
    /// The time of its samples, which is all that the record shows of the budget that it has used.
    pub(super) spent: Duration,
    /// Beyond a torn round, so that its samples stay unpaired.
    pub(super) next_round: u32,
    pub(super) next_block: u32,
}

impl Earlier {
    pub fn none(cases: usize) -> Earlier {
        Earlier::from(&Rounds::new(cases, Vec::new(), None))
    }

    pub fn is_empty(&self) -> bool {
        self.next_round == 0 && !self.finished
    }
}

impl From<&Rounds<'_>> for Earlier {
    fn from(rounds: &Rounds) -> Earlier {
        // An answer that the scrubber has altered could not be matched again.
        let first_answer = |timed: &Vec<&Sample>| {
            Consensus::unbound_answer(timed.first()?)
                .filter(|answer| !answer.as_ref().is_some_and(|text| Scrubber::has_hidden_a_name(text)))
        };
        let after_the_last = |number: fn(&Sample) -> u32| {
            let timed = rounds.samples.iter().filter(|sample| sample.kind == Kind::Timed);
            timed.map(|sample| number(sample).saturating_add(1)).max().unwrap_or(0)
        };
        let measured = rounds.timed.iter().flatten().filter_map(|sample| sample.measured.as_ref());
        Earlier {
            finished: rounds.ending.is_some(),
            timed: rounds.timed.iter().map(|timed| timed.iter().copied().cloned().collect()).collect(),
            ended: rounds.ended.iter().map(Option::is_some).collect(),
            answers: rounds.timed.iter().map(first_answer).collect(),
            rounds: rounds.whole,
            blocks: rounds.blocks,
            spent: measured.map(|measured| Duration::from(measured.elapsed_ns)).sum(),
            next_round: after_the_last(|sample| sample.round),
            next_block: after_the_last(Sample::block),
        }
    }
}
