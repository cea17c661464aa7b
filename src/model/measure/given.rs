//! Which cases can yield which measure. Each function gives the obstacle, as a clause about the case.

use crate::model::{CallKind, Case, Method, Timer, Work};

pub fn always(_: &Case) -> Option<&'static str> {
    None
}

pub fn throughput(case: &Case) -> Option<&'static str> {
    let settings = &case.settings;
    let Some(own) = settings.own_code() else {
        if settings.work.is_some_and(|work| !work.moves_bytes()) {
            return Some("its work moves no bytes: use `ops`");
        }
        return (settings.method() == Some(Method::Reflink)).then_some("it makes a clone, which moves no bytes");
    };
    let is_checked = settings.work.is_some_and(|work| work.has_answer() || work == Work::Copy);
    let may_report = metrics(case).is_none();
    (!own.throughput && !is_checked && !may_report)
        .then_some("nothing shows how many bytes it goes through: give it `throughput = true`, or a `work`")
}

pub fn operations(case: &Case) -> Option<&'static str> {
    case.settings.is_own_code().then_some("labrun counts the operations of built-in arms only: report a metric instead")
}

pub fn output(case: &Case) -> Option<&'static str> {
    let settings = &case.settings;
    if settings.has_output() || settings.function().is_some() || settings.mentions("out") {
        None
    } else if settings.is_own_code() {
        Some("its command has no {out} to write")
    } else {
        Some("it writes nothing")
    }
}

pub fn first_call(case: &Case) -> Option<&'static str> {
    case.settings.function().is_none().then_some("it is not a function")
}

pub fn background(case: &Case) -> Option<&'static str> {
    case.settings.background.is_none().then_some("it has no background job")
}

pub fn metrics(case: &Case) -> Option<&'static str> {
    if !case.settings.is_own_code() {
        return Some("a built-in arm reports no metrics");
    }
    (case.settings.timer() == Timer::Process).then_some("a command reports metrics only with timer = \"self\"")
}

pub fn calls(case: &Case, kind: CallKind) -> Option<&'static str> {
    if case.settings.is_own_code() {
        return Some("labrun times the single calls of built-in arms only: report a metric instead");
    }
    match kind {
        _ if case.settings.workload().is_some_and(|workload| workload.calls_timed().contains(&kind)) => None,
        CallKind::Operation => Some("it does not go chunk by chunk, as `read` does, or `mmap` with latency = true"),
        CallKind::Read => Some("it makes no read calls"),
        CallKind::Write => Some("it makes no write calls"),
        CallKind::Sync => Some("it makes no sync calls"),
    }
}
