//! How long a block is, and when a scenario has had enough of them.
//!
//! Within its budget a scenario stops only on precision, never because a difference has become significant.

use super::standing::Standing;
use crate::lab::MAX_ROUNDS;
use crate::model::{Rules, StoppedBy};
use crate::stats::BLOCKS_NEEDED;
use std::time::Duration;

/// A budget, or a fixed number of rounds, is cut into this many blocks.
const USUAL_BLOCKS: u32 = 16;
/// A larger budget buys more blocks, not longer ones, so that precision can still end it early.
const LONGEST_BLOCK: Duration = Duration::from_millis(200);
/// Where loading the cache takes longer than this, a fixed number of rounds is cut into half as many blocks.
const SLOW_LOADING: Duration = Duration::from_secs(1);

/// Slow samples get few blocks from a budget. They go on beyond it, until they reach either limit of a row.
const OVERTIME: [Overtime; 3] = [
    Overtime { focus: Focus::EveryCase, blocks: 12, time: Duration::from_secs(5) },
    Overtime { focus: Focus::ClosePairs, blocks: USUAL_BLOCKS, time: Duration::from_secs(10) },
    Overtime { focus: Focus::OpenClaims, blocks: 20, time: Duration::from_secs(20) },
];

/// Quick samples have had their usual blocks by then. Their close pairs get more, in a time that all scenarios share.
const SHARED_OVERTIME: Overtime =
    Overtime { focus: Focus::ClosePairs, blocks: 4 * USUAL_BLOCKS, time: Duration::from_secs(12) };

#[derive(Clone, Copy)]
struct Overtime {
    focus: Focus,
    blocks: u32,
    time: Duration,
}

/// What a block is taken for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Focus {
    Budget,
    EveryCase,
    ClosePairs,
    OpenClaims,
}

pub enum Next {
    Block(Focus),
    Stop(StoppedBy),
}

/// What a scenario has had so far.
#[derive(Clone, Copy)]
pub struct Effort {
    pub rounds: u32,
    pub blocks: u32,
    pub spent: Duration,
}

#[derive(Clone, Copy, Default)]
pub struct BlockSoFar {
    pub rounds: u32,
    /// Loading the cache at its start.
    pub loading: Duration,
    /// Its rounds, without that.
    pub sampling: Duration,
    pub last_round: Duration,
}

/// Whether a block takes another round. `before` is the effort at its start.
pub fn has_room(rules: &Rules, before: Effort, block: BlockSoFar) -> bool {
    if let Some(rounds) = rules.rounds {
        let is_dear = block.loading > SLOW_LOADING.max(block.last_round * (rounds / USUAL_BLOCKS));
        let blocks = if is_dear && block.loading > block.last_round { USUAL_BLOCKS / 2 } else { USUAL_BLOCKS };
        let blocks_left = blocks.saturating_sub(before.blocks).max(1);
        return block.rounds < rounds.saturating_sub(before.rounds).div_ceil(blocks_left);
    }
    let budget = Duration::from(rules.budget);
    let share = (budget / USUAL_BLOCKS).min(LONGEST_BLOCK).saturating_sub(block.loading);
    // Loading should not take most of the time, unless the budget is too small for anything else.
    let length = share.max((block.loading * 2).min(budget / BLOCKS_NEEDED));
    let fits = block.sampling + block.last_round / 2 < length;
    block.rounds == 0 || fits && u64::from(block.rounds) < MAX_ROUNDS / u64::from(USUAL_BLOCKS)
}

/// After a block.
pub fn next(rules: &Rules, scenarios: usize, effort: Effort, standing: &Standing) -> Next {
    if let Some(rounds) = rules.rounds {
        return if effort.rounds < rounds { Next::Block(Focus::EveryCase) } else { Next::Stop(StoppedBy::Rounds) };
    }
    if effort.blocks < BLOCKS_NEEDED {
        return Next::Block(Focus::EveryCase);
    }
    if standing.is_precise {
        return Next::Stop(StoppedBy::Precision);
    }
    if effort.spent < rules.budget.into() && u64::from(effort.rounds) < MAX_ROUNDS {
        return Next::Block(Focus::Budget);
    }
    let applies = |row: &Overtime| {
        let has_cause = match row.focus {
            Focus::Budget | Focus::EveryCase => true,
            Focus::ClosePairs => !standing.close.is_empty(),
            Focus::OpenClaims => !standing.in_open_claims.is_empty(),
        };
        has_cause && effort.blocks < row.blocks && effort.spent < row.time
    };
    let share = Overtime { time: SHARED_OVERTIME.time / scenarios as u32, ..SHARED_OVERTIME };
    OVERTIME
        .into_iter()
        .chain([share])
        .find(applies)
        .map_or(Next::Stop(StoppedBy::Budget), |row| Next::Block(row.focus))
}

/// How long a scenario samples for, warm-up included. Precision can end it sooner.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ExpectedTime {
    /// With no close pair.
    pub usual: Duration,
    /// With a claim that stays open.
    pub longest: Duration,
}

/// `round` is how long one sample of every case takes. Zero will do for quick samples.
pub fn expected_time(rules: &Rules, round: Duration) -> ExpectedTime {
    let of_rounds = |rounds: u32| round.saturating_mul(rounds.saturating_add(rules.warmup));
    let until = |row: &Overtime| match rules.rounds {
        Some(rounds) => of_rounds(rounds),
        None => of_rounds(row.blocks).min(row.time).max(of_rounds(BLOCKS_NEEDED)).max(rules.budget.into()),
    };
    let [first, .., last] = &OVERTIME;
    ExpectedTime { usual: until(first), longest: until(last) }
}
