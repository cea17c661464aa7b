//! The measures that notes name, and a case's figure for one.

use crate::analysis::CaseSummary;
use crate::model::{Measure, Metric};
use crate::report::fields::{Fields, unknown};
use crate::report::view::View;
use crate::report::wording;
use minijinja::value::{Kwargs, Serde};
use minijinja::{Error, ErrorKind, Value, context};
use std::collections::HashMap;

/// What notes may ask for in one run.
#[derive(Clone)]
struct Known {
    metrics: Vec<Metric>,
    has_timed_calls: bool,
}

impl Known {
    fn of(view: &View) -> Known {
        Known { metrics: view.words.metrics.clone(), has_timed_calls: view.has_timed_calls }
    }

    fn find(&self, name: &str) -> Result<Measure, Error> {
        let all = || Measure::built_in().chain(self.metrics.iter().cloned().map(Measure::Own));
        match all().find(|measure| measure.name() == name) {
            Some(Measure::Percentile(_)) if !self.has_timed_calls => {
                let cause = format!("this lab does not time its calls, so it has no `{name}`: add that to `show`");
                Err(Error::new(ErrorKind::InvalidOperation, cause))
            }
            Some(measure) => Ok(measure),
            None => Err(unknown("measure", name, all())),
        }
    }
}

/// The measure that a keyword argument names, if it is there.
pub fn argument(view: &View, arguments: &Kwargs, key: &str) -> Result<Option<Measure>, Error> {
    arguments.get::<Option<&str>>(key)?.map(|name| Known::of(view).find(name)).transpose()
}

/// The function `case(...).measure(name)`.
pub fn of_case(view: &View, case: Option<&CaseSummary>) -> Value {
    let measures = case.into_iter().flat_map(|case| case.measures.measures());
    let figures: HashMap<String, Value> =
        measures.map(|measure| (measure.to_string(), figure(view, case, measure))).collect();
    let (known, absent) = (Known::of(view), figure(view, None, &Measure::Time));
    Value::from_function(move |name: &str| -> Result<Value, Error> {
        known.find(name)?;
        Ok(figures.get(name).unwrap_or(&absent).clone())
    })
}

fn figure(view: &View, case: Option<&CaseSummary>, measure: &Measure) -> Value {
    let language = &view.markdown;
    let figure = case.and_then(|case| case.measures.get(measure).ok());
    let absent = || language.word("missing.figure");
    let ends = figure.and_then(|figure| wording::ends(measure, figure));
    let interval = ends.map_or_else(absent, |(low, high)| language.say("compare.interval", context! { low, high }));
    let fields = vec![
        ("measured", figure.is_some().into()),
        ("interval", Value::from_safe_string(interval)),
        ("raw", Value::from(Serde(figure))),
    ];
    Fields::value(figure.map_or_else(absent, |figure| wording::figure(measure, figure)), fields)
}
