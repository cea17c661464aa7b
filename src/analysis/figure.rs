//! A case's figure for each measure.

use crate::model::{Case, Kind, Measure, Metric, Missing, Observed, Origin, Quantity, Sample, Status};
use crate::stats::{Confidence, Interval, Quotient, Side};
use serde::{Serialize, Serializer};
use std::collections::{BTreeMap, BTreeSet};

/// The most metrics of one case that become measures without being declared.
const MOST_UNDECLARED: usize = 32;

/// It can only be made from what samples yielded, so it always has a source.
#[derive(Clone, Debug, Serialize)]
pub struct Figure {
    pub unit: Quantity,
    pub value: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// This case over the baseline.
    pub ratio: Option<Relation>,
    pub source: Origin,
    #[serde(skip)]
    observed: Observed,
}

impl Figure {
    pub fn interval(&self) -> Option<Interval> {
        Some(Interval { low: self.low?, high: self.high? })
    }

    pub fn observed(&self) -> &Observed {
        &self.observed
    }
}

/// One case's value over another's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Relation {
    pub estimate: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub verdict: Side,
    /// The same ratio from the plain means, where they overrule the verdict that the interval would give.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub means: Option<f64>,
}

impl Relation {
    pub(super) fn new(quotient: Quotient, margin: f64) -> Relation {
        Relation {
            estimate: quotient.estimate,
            low: quotient.interval.map(|interval| interval.low),
            high: quotient.interval.map(|interval| interval.high),
            verdict: quotient.side(margin),
            means: quotient.means_disagree(margin).then(|| quotient.of_means()),
        }
    }

    pub fn interval(&self) -> Option<Interval> {
        Some(Interval { low: self.low?, high: self.high? })
    }
}

/// Every measure that a case has, and those that a reader would miss, with the reason.
#[derive(Clone, Debug, Default)]
pub struct Figures(Vec<(Measure, Result<Figure, Missing>)>);

/// What a lab says about measures, and how sure its intervals are.
pub(super) struct Wanted<'a> {
    /// Ranked by, shown or claimed.
    pub named: &'a [Measure],
    pub metrics: &'a [Metric],
    pub confidence: &'a Confidence,
}

impl Figures {
    /// `lines` has every sample of the case, and `timed` those that count.
    pub(super) fn of(case: &Case, timed: &[&Sample], lines: &[&Sample], wanted: &Wanted) -> Figures {
        let mut figures = Vec::new();
        for measure in Measure::built_in().chain(own_measures(timed, wanted.metrics)) {
            let figure = observe(&measure, case, timed, lines).map(|observed| {
                let interval = observed.typical(wanted.confidence).interval;
                Figure {
                    unit: measure.unit(),
                    value: observed.value(),
                    low: interval.map(|interval| interval.low),
                    high: interval.map(|interval| interval.high),
                    ratio: None,
                    source: observed.origin(),
                    observed,
                }
            });
            let is_unremarkable = matches!(figure, Err(Missing::Unmeasured | Missing::NoOutput));
            if !is_unremarkable || wanted.named.contains(&measure) {
                figures.push((measure, figure));
            }
        }
        Figures(figures)
    }

    pub(super) fn relate_to(&mut self, baseline: &Figures, confidence: &Confidence, margin: f64) {
        for (measure, figure) in &mut self.0 {
            if let (Ok(figure), Ok(other)) = (figure, baseline.get(measure)) {
                let quotient = figure.observed.over(&other.observed, confidence);
                figure.ratio = quotient.map(|quotient| Relation::new(quotient, margin));
            }
        }
    }

    /// How many times better this case is than `other`.
    pub(super) fn advantage(&self, measure: &Measure, other: &Figures, confidence: &Confidence) -> Option<Quotient> {
        measure.advantage(&self.get(measure).ok()?.observed, &other.get(measure).ok()?.observed, confidence)
    }

    pub fn get(&self, measure: &Measure) -> Result<&Figure, Missing> {
        match self.0.iter().find(|(known, _)| known == measure) {
            Some((_, figure)) => figure.as_ref().map_err(|missing| *missing),
            None => Err(Missing::Unmeasured),
        }
    }

    pub fn value(&self, measure: &Measure) -> Option<f64> {
        self.get(measure).ok().map(|figure| figure.value)
    }

    /// The measures that it has a figure for.
    pub fn measures(&self) -> impl Iterator<Item = &Measure> {
        self.0.iter().filter(|(_, figure)| figure.is_ok()).map(|(measure, _)| measure)
    }
}

/// Two fields of the case: `measures`, with `null` for each that is missing, and `missing`, with the reasons.
impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields<'a> {
            measures: BTreeMap<String, Option<&'a Figure>>,
            missing: BTreeMap<String, Missing>,
        }
        let measures = self.0.iter().map(|(measure, figure)| (measure.to_string(), figure.as_ref().ok())).collect();
        let reasons =
            self.0.iter().filter_map(|(measure, figure)| Some((measure.to_string(), *figure.as_ref().err()?)));
        Fields { measures, missing: reasons.collect() }.serialize(serializer)
    }
}

/// The declared metrics, then the others that the samples hold, unless one has the name of a built-in measure.
fn own_measures(timed: &[&Sample], declared: &[Metric]) -> Vec<Measure> {
    let measured = timed.iter().filter_map(|sample| sample.measured.as_ref());
    let reported: BTreeSet<&String> = measured.flat_map(|measured| measured.metrics.keys()).collect();
    let is_free =
        |name: &&String| declared.iter().all(|metric| metric.name != **name) && Measure::named(name).is_none();
    let undeclared = reported.into_iter().filter(is_free).take(MOST_UNDECLARED).map(|name| Metric::undeclared(name));
    declared.iter().cloned().chain(undeclared).map(Measure::Own).collect()
}

/// Memory does not depend on the clock, so where timed samples had no time to look at it, warm-ups stand in.
/// Format 1 has its percentiles in one sample of their own.
fn observe(measure: &Measure, case: &Case, timed: &[&Sample], lines: &[&Sample]) -> Result<Observed, Missing> {
    let of_timed = measure.observe(case, timed);
    let saw_several = |sample: &&Sample| sample.measured.as_ref().is_some_and(|measured| measured.peak_is_of_several);
    let only_warm_ups_saw_several = lines.iter().any(saw_several) && !timed.iter().any(saw_several);
    let looked = timed.iter().filter(|sample| measure.counter_error(sample).is_some()).count();
    let stand_in = match measure {
        // A warm-up that chanced on a peak is no stand-in for timed samples that looked and missed it.
        _ if 2 * looked > timed.len() => return of_timed,
        Measure::Memory if !timed.is_empty() && only_warm_ups_saw_several => Kind::Warmup,
        _ if timed.is_empty() || !matches!(of_timed, Err(Missing::Unmeasured)) => return of_timed,
        Measure::Memory | Measure::AnonymousMemory => Kind::Warmup,
        Measure::Percentile(_) => Kind::Latency,
        _ => return of_timed,
    };
    let untimed = lines.iter().copied().filter(|sample| sample.kind == stand_in && sample.status == Status::Ok);
    measure.observe(case, &Vec::from_iter(untimed))
}
