//! What a reader must know of a built-in storage workload: what it met twice, what it promised, and whether it kept pace.

use super::{CaveatKind, Examined, Found};
use crate::model::{CacheState, CallKind, Measure, Measured, SyncCall, SyncMode, Target, Workload};
use crate::stats::median;
use crate::units::significant;

/// A paced arm that falls further short than this has not held its rate.
pub const RATE_HELD: f64 = 0.99;

/// Of the operations that were due, those that a paced sample made in time.
fn share_of_rate(workload: &Workload, sample: &Measured) -> Option<f64> {
    let due = workload.how.rate? * workload.how.duration.unwrap_or(sample.elapsed_ns).seconds();
    Some(sample.operations? as f64 / due)
}

impl Examined<'_> {
    pub(super) fn workload(&self, index: usize, found: &mut Found) {
        let case = &self.plan.cases[index];
        let Some(workload) = case.settings.workload().filter(|_| !case.settings.is_own_code()) else { return };
        let samples: Vec<&Measured> = self.rounds.timed[index].iter().filter_map(|it| it.measured.as_ref()).collect();
        let is_fresh = matches!(workload.how.target, Some(Target::New | Target::Reserved));
        let warms_up =
            case.settings.cache.is_some_and(|state| ![CacheState::Warm, CacheState::Steady].contains(&state));
        let may_read_again = workload.work.traits().reads && !workload.how.visits_each_once() && !workload.direct;
        let writes_again = workload.work.traits().writes && samples.iter().any(|it| self.writes_again(&workload, it));
        let syncs_only_at_the_end = workload.how.sync == SyncMode::End && !workload.direct;
        let is_of_operations =
            |measure: &Measure| matches!(measure, Measure::Percentile(it) if it.of == CallKind::Operation);
        let tells_operations = self.header.plan.named_measures().chain([&self.result.measure]).any(is_of_operations);
        let kinds = [
            (CaveatKind::NotDurable, workload.sync_call() == Some(SyncCall::SyncFileRange)),
            (CaveatKind::MergedWrites, writes_again && syncs_only_at_the_end && !workload.work.is_metadata()),
            (CaveatKind::GroupLatency, tells_operations && workload.how.sync.group() > Some(1)),
            (CaveatKind::WroteAgain, is_fresh && writes_again),
            (CaveatKind::NamesCached, workload.work.is_metadata()),
            (
                CaveatKind::ReadAgain,
                warms_up && may_read_again && samples.iter().any(|sample| sample.first_read_bytes.is_some()),
            ),
        ];
        for (kind, _) in kinds.into_iter().filter(|(_, applies)| *applies) {
            found.add_for(kind, self.plan, &self.result.cases[index]);
        }
        let held = median(samples.iter().filter_map(|sample| share_of_rate(&workload, sample)));
        if let Some(held) = held.filter(|held| *held < RATE_HELD) {
            let caveat = found.add_for(CaveatKind::RateNotHeld, self.plan, &self.result.cases[index]);
            let percent = held * 100.0;
            let shown = if percent < 10.0 { significant(percent) } else { percent.floor().to_string() };
            let own = format!("{}: {shown}%", case.id);
            let earlier = caveat.detail.take().map_or_default(|earlier| earlier + "; ");
            caveat.detail = Some(earlier + &own);
        }
    }

    fn writes_again(&self, workload: &Workload, sample: &Measured) -> bool {
        let (files, bytes) = self.facts.map_or((1, 0), |facts| (facts.files.max(1), facts.bytes.0));
        let room = if workload.length.is_some() { workload.part_of(0).saturating_mul(files) } else { bytes };
        workload.how.draws_with_replacement() || sample.bytes.is_some_and(|written| written.0 > room)
    }
}
