//! Results as JSON. Counts are in pages, and what could not be measured is `null`.

use super::report::{Finding, Report, lost, touched};
use super::shortfall::cause;
use crate::cache::tree::{FileStatus, Status};
use crate::sys::pagecache::page_size;
use serde_json::{Value, json};

pub fn file(file: &FileStatus) -> Value {
    let unwritten = file.count.and_then(|count| count.unwritten);
    json!({
        "path": file.path.to_string_lossy(),
        "total_pages": file.total,
        "resident_pages": file.count.map(|count| count.resident),
        "dirty_pages": unwritten.map(|pages| pages.dirty),
        "writeback_pages": unwritten.map(|pages| pages.writeback),
        "map": file.count.map(|_| &file.map),
    })
}

pub fn summary(report: &Report) -> Value {
    let (action, particulars) = match &report.finding {
        Finding::Status(now, _) => ("status", status(now)),
        Finding::Touched(read, after) => {
            let loaded = json!({ "touched_pages": touched(*read, after), "lost_pages": lost(*read, after) });
            ("touch", merged([loaded, status(after)]))
        }
        Finding::Evicted(evicted) => {
            let stayed = evicted.stayed.iter().map(|(reason, stayed)| {
                json!({
                    "pages": stayed.pages,
                    "files": stayed.files,
                    "path": stayed.worst.1.to_string_lossy(),
                    "cause": cause(*reason, stayed),
                    "pids": stayed.holders.iter().map(|holder| holder.pid).collect::<Vec<_>>(),
                })
            });
            let particulars = json!({
                "evicted_pages": evicted.known_pages(),
                "stayed": stayed.collect::<Vec<_>>(),
                "unknown_pages": evicted.unknown.pages,
                "unknown_files": evicted.unknown.files,
            });
            ("evict", particulars)
        }
        Finding::Locked(pages) => ("lock", json!({ "locked_pages": pages, "pid": std::process::id() })),
    };
    let seen = report.seen;
    merged([
        json!({ "action": action, "page_size": page_size(), "files": seen.files, "directories": seen.directories }),
        particulars,
        json!({ "errors": report.errors, "elapsed_seconds": report.elapsed.as_secs_f64() }),
    ])
}

fn status(status: &Status) -> Value {
    let top = status.largest().into_iter().map(
        |file| json!({ "path": file.path.to_string_lossy(), "total_pages": file.total, "resident_pages": file.resident.0 }),
    );
    json!({
        "total_pages": status.total + status.unknown.pages,
        "resident_pages": status.known_resident(),
        "dirty_pages": status.unwritten().map(|pages| pages.dirty),
        "writeback_pages": status.unwritten().map(|pages| pages.writeback),
        "unknown_pages": status.unknown.pages,
        "unknown_files": status.unknown.files,
        "top": top.collect::<Vec<_>>(),
    })
}

fn merged<const N: usize>(objects: [Value; N]) -> Value {
    objects.iter().filter_map(Value::as_object).flat_map(Clone::clone).collect()
}
