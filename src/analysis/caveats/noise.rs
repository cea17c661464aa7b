//! Caveats about a machine, or a case, that did not hold still.

use super::{CaveatKind, Examined, Found};
use crate::analysis::CaseSummary;
use crate::stats::{Confidence, Point, Series, median};
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// A smaller share of stalled samples, or a single one, is listed among the checks alone.
const RARE_STALLS: f64 = 0.10;
/// Other processes may use this much of one core before it is worth a mention.
const QUIET_LOAD: f64 = 0.25;
const QUIET_STEAL: f64 = 0.02;
/// Load is counted in ticks of 10 ms, so a few of them prove nothing.
const LOAD_NOISE_SECONDS: f64 = 0.05;
/// A smaller change between the halves of a scenario is not drift.
const STEADY_DRIFT: f64 = 0.10;
static DRIFT_CONFIDENCE: LazyLock<Confidence> = LazyLock::new(|| Confidence::with_risk(0.05));
/// A case whose quartiles are further apart than this has no one typical time.
const TIGHT_QUARTILES: f64 = 1.5;
const QUARTILES_NEED_SAMPLES: usize = 8;

impl Examined<'_> {
    pub(super) fn noise(&self, found: &mut Found) {
        if let Some(load) = self.rounds.ending.and_then(|ending| ending.load).filter(|load| load.wall_ns.0 > 0) {
            let wall = load.wall_ns.seconds();
            let (other, steal) = (load.other_cpu_ns.seconds(), load.steal_ns.seconds());
            let capacity = wall * self.header.host.cores.max(1) as f64;
            if other > LOAD_NOISE_SECONDS.max(QUIET_LOAD * wall) {
                found.add_in(CaveatKind::OtherLoad, self.plan, Some(other / wall));
            }
            if steal > LOAD_NOISE_SECONDS.max(QUIET_STEAL * capacity) {
                found.add_in(CaveatKind::Steal, self.plan, Some(steal / capacity));
            }
        }
        if let Some(drift) = self.drift() {
            found.add_in(CaveatKind::Drift, self.plan, Some(drift));
        }
        for case in self.measured() {
            if let Some(share) = case.stalled.filter(|share| *share >= RARE_STALLS && share * case.samples as f64 > 1.5)
            {
                found.add_for(CaveatKind::Stalls, self.plan, case);
                found.add_in(CaveatKind::Stalls, self.plan, Some(share));
            }
            if let Some(spread) = quartile_ratio(case).filter(|spread| *spread > TIGHT_QUARTILES) {
                found.add_for(CaveatKind::Scatter, self.plan, case);
                found.add_in(CaveatKind::Scatter, self.plan, Some(spread));
            }
        }
    }

    /// How much the typical block changed from the first half to the second, where that is large and not chance.
    fn drift(&self) -> Option<f64> {
        let mut blocks: BTreeMap<u32, Vec<f64>> = BTreeMap::new();
        for case in self.measured() {
            let typical = case.paces.median()?;
            for point in case.paces.points() {
                blocks.entry(point.block).or_default().push(point.value / typical);
            }
        }
        let paces: Vec<f64> = blocks.into_values().filter_map(median).collect();
        let (early, late) = paces.split_at(paces.len() / 2);
        let half =
            |paces: &[f64]| Series::plain((0..).zip(paces).map(|(block, &value)| Point { block, round: block, value }));
        let ratio = DRIFT_CONFIDENCE.ratio(&half(late), &half(early))?;
        let (change, interval) = (ratio.estimate, ratio.interval);
        let size = change.max(change.recip()) - 1.0;
        interval.filter(|interval| size > STEADY_DRIFT && (interval.low > 1.0 || interval.high < 1.0)).map(|_| size)
    }
}

/// The least time in the slowest quarter of a case's samples, over the greatest in the fastest quarter.
fn quartile_ratio(case: &CaseSummary) -> Option<f64> {
    let mut times: Vec<f64> = case.paces.values().collect();
    times.sort_by(f64::total_cmp);
    let quarter = times.len().div_ceil(4);
    (times.len() >= QUARTILES_NEED_SAMPLES).then(|| times[times.len() - quarter] / times[quarter - 1])
}
