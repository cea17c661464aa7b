//! What a built-in arm cannot be asked to do, from what its method and its work declare.

use super::{Fault, fault};
use crate::model::{Advice, BuiltIn, CacheState, Carrier, Method, Setting, Settings, SyncMode, Work, Workload};
use crate::units::{Bytes, Nanos};
use strum::VariantArray;

/// No device has smaller sectors. Whether this one needs more is found when it is tried.
const LEAST_DIRECT_ALIGNMENT: u64 = 512;
const SHORTEST_DURATION: Nanos = Nanos(1_000_000);

pub fn find_fault(settings: &Settings, workload: &Workload) -> Option<Fault> {
    let checks = [in_numbers, in_method, in_route, in_sync, in_direct];
    let of_case = in_metadata(settings, workload.work).or_else(|| in_cache(settings, workload.work));
    of_case.or_else(|| checks.into_iter().find_map(|check| check(workload)))
}

fn methods_that(test: impl Fn(Method) -> bool) -> String {
    let names: Vec<String> = Method::VARIANTS.iter().filter(|method| test(**method)).map(Method::to_string).collect();
    format!("use one of: {}", names.join(", "))
}

fn in_numbers(Workload { how, .. }: &Workload) -> Option<Fault> {
    if how.skew.is_some_and(|skew| skew <= 0.0 || skew > 10.0) {
        return fault(&[BuiltIn::skew], "`skew` must be above 0, and 10 at most", "pattern = \"uniform\" has no skew");
    }
    if how.rate.is_some_and(|rate| !(0.001..=1e9).contains(&rate)) {
        let next_step = "leave it out to go as fast as possible";
        return fault(&[BuiltIn::rate], "`rate` must be from 0.001 to 1000000000 operations a second", next_step);
    }
    if how.read_share.is_some_and(|share| share > 1.0) {
        return fault(&[BuiltIn::read_share], "`read_share` cannot be more than 100%", "try \"70%\"");
    }
    if how.duration.is_some_and(|duration| duration < SHORTEST_DURATION) {
        return fault(&[BuiltIn::duration], format!("`duration` must be at least {SHORTEST_DURATION}"), "try \"1s\"");
    }
    if how.rate.zip(how.duration).is_some_and(|(rate, duration)| rate * duration.seconds() < 1.0) {
        let seen = "at this `rate`, one operation takes longer than the `duration`";
        return fault(&[BuiltIn::rate], seen, "raise one of the two");
    }
    None
}

fn in_method(workload: &Workload) -> Option<Fault> {
    let (how, work, method) = (&workload.how, workload.work, workload.how.method);
    if !method.can_do(work) {
        let why = match method.carrier() {
            _ if work.is_metadata() => ": it has calls of its own",
            Carrier::Kernel | Carrier::Clone => ": the bytes never leave the kernel",
            _ if work == Work::Write => ", which reads nothing",
            _ => "",
        };
        let next_step =
            if work.is_metadata() { "leave `method` out".into() } else { methods_that(|other| other.can_do(work)) };
        return fault(&[BuiltIn::method], format!("`{method}` cannot do `{work}`{why}"), next_step);
    }
    if work.is_ordered() && work != Work::Blake3 && how.threads > 1 {
        return fault(
            &[BuiltIn::threads],
            format!("`{work}` needs its bytes in order, so threads cannot share them"),
            "use one thread, blake3, or a work whose order does not matter",
        );
    }
    if method.carrier() == Carrier::Clone && how.threads > 1 {
        return fault(&[BuiltIn::threads], "`reflink` is one call, which threads cannot share", "use one thread");
    }
    let (seen, next_step) = match how.advice {
        Advice::Hugepage if method.carrier() != Carrier::Mapping => {
            ("advice `hugepage` is for a mapping", "use method = \"mmap\", or buffer = \"huge-pages\"".into())
        }
        Advice::Dontcache if !method.has_buffer() => {
            ("advice `dontcache` is a flag of reads and writes", methods_that(Method::has_buffer))
        }
        Advice::Dontcache if workload.direct => ("direct I/O caches nothing anyway", "remove one of the two".into()),
        _ => return None,
    };
    fault(&[BuiltIn::advice], seen, next_step)
}

fn in_route(workload: &Workload) -> Option<Fault> {
    let (how, work, method) = (&workload.how, workload.work, workload.how.method);
    if how.is_random() && !method.can_seek() {
        return fault(
            &[BuiltIn::pattern],
            format!("`{method}` cannot go in random order"),
            "use read, mmap, io-uring or aio",
        );
    }
    if how.is_random() && work.is_ordered() {
        return fault(
            &[BuiltIn::pattern],
            format!("`{work}` needs its bytes in order, and the pattern is random"),
            "use byte-sum or xor, whose order does not matter",
        );
    }
    let keys: &[&Setting] = &[BuiltIn::reads, BuiltIn::duration, BuiltIn::pattern];
    if !how.visits_each_once() && !work.traits().repeats {
        let piece = if work.is_metadata() { "file" } else { "chunk" };
        let seen = format!("`{work}` must handle every {piece} once, or its output could not be checked");
        let next_step = match () {
            () if how.reads.is_none() && how.duration.is_none() => "use pattern = \"random\" or \"sequential\"",
            () if work.is_metadata() => "remove it: the fixture's `files` says how many there are",
            () => "use `length` for a part, or a fixture of another size",
        };
        return fault(keys, seen, next_step);
    }
    if how.duration.is_some() && !method.can_seek() {
        return fault(&[BuiltIn::duration], format!("`{method}` cannot go round"), "use read, mmap, io-uring or aio");
    }
    if how.duration.is_some() && how.reads.is_some() {
        return fault(keys, "`reads` and `duration` both say when a sample ends", "keep one of them");
    }
    if how.rate.is_some() && !workload.goes_step_by_step() {
        let seen = "`rate` paces an arm that goes a chunk or a file at a time, and this one does not";
        return fault(&[BuiltIn::rate], seen, "remove `rate`, or use a method with a `chunk`");
    }
    if work == Work::Write && workload.offset.0 > 0 {
        return fault(&[Settings::offset], "`write` makes a fresh file from its start", "remove `offset`");
    }
    if work == Work::F64Sum && !how.visits_each_once() && how.chunk.is_some_and(|chunk| chunk.0 % 8 != 0) {
        let seen = "these chunks would cut 8-byte numbers, and the pattern may skip their other halves";
        return fault(&[BuiltIn::chunk], seen, "use a multiple of 8");
    }
    None
}

fn in_sync(workload: &Workload) -> Option<Fault> {
    let (how, work, call) = (&workload.how, workload.work, workload.sync_call()?);
    if work.is_metadata() && matches!(how.sync, SyncMode::Every(_)) {
        return fault(&[BuiltIn::sync], format!("`{work}` cannot sync in groups"), "use none, end or each");
    }
    if call.is_open_flag() && how.method.carrier() == Carrier::Mapping {
        let seen = format!("`{call}` syncs write calls, and a mapping makes none");
        return fault(&[BuiltIn::sync_call], seen, "leave `sync_call` out for msync, or use fdatasync");
    }
    if call.is_open_flag() && how.sync.group() != Some(1) {
        let seen = format!("`{call}` syncs every write");
        return fault(&[BuiltIn::sync, BuiltIn::sync_call], seen, "use sync = \"each\", or fsync or fdatasync");
    }
    let (group, depth) = how.sync.group().zip(how.depth)?;
    if !call.is_open_flag() && work != Work::Mixed && u64::from(depth) > group {
        let writes = if group == 1 { "each chunk".into() } else { format!("every {group} writes") };
        let seen = format!("a sync after {writes} leaves no room for {depth} requests in flight");
        return fault(&[BuiltIn::sync, BuiltIn::sync_call], seen, format!("use depth = {group}"));
    }
    None
}

fn in_direct(workload: &Workload) -> Option<Fault> {
    if !workload.direct {
        return None;
    }
    let sizes: [(&[&Setting], _); 2] =
        [(&[BuiltIn::chunk], workload.how.chunk.unwrap_or_default()), (&[Settings::offset], workload.offset)];
    let (keys, size) = sizes.into_iter().find(|(_, size)| size.0 % LEAST_DIRECT_ALIGNMENT != 0)?;
    let (key, next) = (keys[0].key.name, Bytes(size.0.next_multiple_of(LEAST_DIRECT_ALIGNMENT)).exact());
    fault(
        keys,
        format!("direct I/O needs its {key} to be a multiple of {LEAST_DIRECT_ALIGNMENT} bytes, and {} is not", size.0),
        format!("try \"{next}\""),
    )
}

fn in_metadata(settings: &Settings, work: Work) -> Option<Fault> {
    if !work.is_metadata() {
        return None;
    }
    if settings.cache.is_some_and(|cache| cache != CacheState::Warm) {
        let seen = format!("`{work}` needs a warm cache: eviction leaves names and inodes cached, so it is never cold");
        return fault(&[Settings::cache], seen, "use cache = \"warm\"");
    }
    let keys: &[&Setting] = match () {
        () if settings.direct => &[Settings::direct],
        () if settings.offset.0 > 0 => &[Settings::offset],
        () if settings.length.is_some() => &[Settings::length],
        () => return None,
    };
    let seen = format!("`{work}` deals in whole files, and takes no `{}`", keys[0].key.name);
    fault(keys, seen, "remove it: the fixture's `size` and `files` say what the tree holds")
}

fn in_cache(settings: &Settings, work: Work) -> Option<Fault> {
    if work.runs_on_copy() && settings.cache == Some(CacheState::Steady) {
        let seen = format!("`{work}` gets a fresh copy for each sample, so no earlier pass can leave its cache steady");
        return fault(&[Settings::cache], seen, "use warm, cold or a share, and a longer `duration`");
    }
    None
}
