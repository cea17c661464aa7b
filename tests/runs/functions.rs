//! C and Rust functions as arms. Rust needs `cc` to link, so any machine that builds labrun can run these.

use crate::workspace::{Workspace, samples};
use serde_json::Value;

const C: &str = r#"
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "add.h"

long long sum(const char *file, const char *out) {
    static unsigned char buffer[BLOCK];
    long long total = 0;
    int descriptor = open(file, O_RDONLY);
    for (ssize_t length; (length = read(descriptor, buffer, BLOCK)) > 0;)
        total += add(buffer, length);
    close(descriptor);
    return total;
}

int main(void) { return 1; }
"#;

const RUST: &str = r#"//! It may have inner attributes and modules, like any crate.
#![allow(unused)]
mod adding;
use std::{fs::File, io::Read, path::Path};

pub fn sum(file: &Path, _out: &Path) -> u64 {
    let (mut file, mut buffer, mut total) = (File::open(file).unwrap(), vec![0; params::BLOCK], 0);
    while let length @ 1.. = file.read(&mut buffer).unwrap() {
        total += crate::adding::add(&buffer[..length]);
    }
    total
}

pub fn panics(_: &Path, _: &Path) -> u64 {
    panic!("the cause")
}
"#;

/// Each function is `long long NAME(const char *file, const char *out)` with this body.
fn c_workspace(lab: &str, functions: &[(&str, &str)]) -> Workspace {
    let arms: String = functions.iter().map(|(name, _)| format!("{name} = {{ c = 'f.c:{name}' }}\n")).collect();
    let space = Workspace::with_lab(&format!("{lab}\n[arms]\n{arms}"));
    let headers = ["fcntl", "pthread", "stdlib", "string", "unistd"].map(|name| format!("#include <{name}.h>\n"));
    let helpers = "static int calls;\nvoid *nap(void *unused) { sleep(30); return 0; }\n";
    let define =
        |(name, body): &(&str, &str)| format!("long long {name}(const char *file, const char *out) {{ {body} }}\n");
    space.write("f.c", headers.concat() + helpers + &functions.iter().map(define).collect::<String>());
    space
}

pub fn timed_calls(space: &Workspace, case: usize) -> Vec<u64> {
    let is_wanted = |sample: &&Value| sample["case"] == case && sample["kind"] == "timed";
    let calls = |sample: &Value| sample["measured"]["batch"]["calls"].as_u64().unwrap();
    samples(&space.only_run()).iter().filter(is_wanted).map(calls).collect()
}

#[test]
fn c_and_rust_are_built_with_their_params_then_checked_counted_and_kept() {
    let space = Workspace::with_lab(
        "work = 'byte-sum'\nparams = { block = 65536 }\n[fixtures]\ndata = { size = '1MiB' }\n[arms]\n\
         c = { c = 'scan.c:sum', flags = ['-O1', '-Wall -Werror'] }\nrust = { rust = 'scan.rs:sum' }\npanics = { rust = 'scan.rs:panics' }",
    );
    space.write("scan.c", C);
    space.write(
        "add.h",
        "static long long add(unsigned char *b, long n) { long long t = 0; while (n) t += b[--n]; return t; }\n",
    );
    space.write("scan.rs", RUST);
    space.write("adding.rs", "pub fn add(bytes: &[u8]) -> u64 { bytes.iter().map(|byte| u64::from(*byte)).sum() }\n");
    let ran = space.run().exits(1);
    for case in [ran.ok("c flags=-O1"), ran.ok("rust")] {
        assert!(case["timer"] == "inner" && case["check"] == "reference" && case["io_calls"] == 17, "{case}");
        assert!(case["bytes_per_second"].is_number(), "{case}");
    }
    ran.ended("panics", "failed", "panicked at scan.rs:15:5: the cause");
    let run = space.only_run();
    let header = std::fs::read_to_string(run.join("run.json")).unwrap();
    assert!(header.contains("-O3 -O1; -O3 -Wall -Werror") && header.contains("\"rustc 1."), "{header}");
    assert!(["scan.c", "add.h", "scan.rs", "adding.rs"].iter().all(|name| run.join("lab").join(name).exists()));
}

#[test]
fn a_parameter_that_is_text_stays_text() {
    let space = Workspace::with_lab(
        "expect = 20\nparams = { word = 'a\"; \\n*/ 한', step = -2 }\n[arms]\nc = { c = 'f.c:f' }\nrust = { rust = 'f.rs:f' }",
    );
    space.write("f.c", "long long f(const char *file, const char *out) { return sizeof WORD - 1 -STEP * 4; }");
    space.write(
        "f.rs",
        "pub fn f(_: &std::path::Path, _: &std::path::Path) -> u64 { (params::WORD.len() as i64 - params::STEP * 4) as u64 }",
    );
    let ran = space.run().exits(0);
    assert!(ran.ok("c")["check"] == "expected" && ran.ok("rust")["check"] == "expected");
}

#[test]
fn code_that_cannot_be_built_is_refused_at_its_line_and_a_missing_compiler_is_unsupported() {
    let sound = "long long f(const char *file, const char *out) { return 1; }\n";
    for (arm, name, source, words) in [
        ("c", "f.c", format!("{sound}\nint g(void) {{ return nothing; }}\n"), "f.c:3:"),
        ("c", "f.c", "\nint f(int number) { return 1; }\n".into(), "f.c:2:"),
        ("c", "f.c", "/* f is gone */\nint g;\n".into(), "undefined"),
        ("c", "f.c", "int g;\n".into(), "no function `f`"),
        ("rust", "f.rs", "\npub fn f() -> u64 { \"text\" }\n".into(), "f.rs:2:"),
        ("rust", "f.rs", "pub fn f() -> u64 { 1 }\n".into(), "needs `pub fn f(file: &Path, out: &Path) -> u64`"),
    ] {
        let space = Workspace::with_lab(&format!("[arms]\na = {{ {arm} = '{name}:f' }}"));
        space.write(name, source);
        assert!(space.run().says(words).code != Some(0) && space.runs().is_empty());
    }
    for start in ["#define BUFSIZ 4096", "#include <stdio.h>\nchar buffer[BUFSIZ];"] {
        let space = Workspace::with_lab("[arms]\na = { c = 'f.c:f', params = { bufsiz = [1, 2] } }");
        space.write("f.c", format!("{start}\n{sound}"));
        assert!(space.run().says("defines BUFSIZ again").code != Some(0));
    }
    let space = Workspace::with_lab("[arms]\nhere = { c = 'f.c:f' }\ngone = { c = 'f.c:f', compiler = 'no-such-cc' }");
    space.write("f.c", sound);
    let ran = space.run().exits(0);
    ran.ok("here");
    ran.ended("gone", "unsupported", "`no-such-cc`");
}

#[test]
fn a_function_that_goes_wrong_fails_its_own_case_with_the_cause() {
    let space = c_workspace(
        "answers = 'differ'\ntimeout = '3s'",
        &[
            ("sound", "return 1;"),
            ("crashes", "if (++calls == 20) abort(); return 1;"),
            ("exits", "exit(0);"),
            ("hangs", "for (;;) pause();"),
            ("wavers", "return ++calls == 10;"),
            ("counts", "return ++calls;"),
            ("forks", "if (!fork()) { sleep(30); _exit(0); } return 1;"),
            ("detaches", "pthread_t thread; pthread_create(&thread, 0, nap, 0); return 1;"),
        ],
    );
    let ran = space.run().exits(1);
    ran.ok("sound");
    for (arm, status, cause) in [
        ("crashes", "failed", "SIGABRT"),
        ("exits", "failed", "before it had a result"),
        ("hangs", "failed", "timed out"),
        ("wavers", "wrong-answer", "changed between calls, from `0` to `1`"),
        ("counts", "wrong-answer", "changed between calls, from `1` to `2`"),
        ("forks", "failed", "left work running"),
        ("detaches", "failed", "left work running"),
    ] {
        ran.ended(arm, status, cause);
    }
    assert_eq!(space.processes(), 0);
}

#[test]
fn calls_are_as_many_as_asked_and_a_function_that_writes_finds_no_output() {
    let log = "int log = open(\"log\", O_WRONLY | O_CREAT | O_APPEND, 0600); calls = write(log, \".\", 1); return close(log);";
    for (calls, made) in [("7", 8), ("'first'", 1)] {
        let space = c_workspace(&format!("calls = {calls}\nwarmup = 0"), &[("logs", log)]);
        space.run().exits(0);
        assert_eq!(std::fs::read(space.path("log")).unwrap().len(), 2 * made);
    }
    let writes = "return close(open(out, O_WRONLY | O_CREAT | O_EXCL, 0600));";
    let space = c_workspace("expect = 0", &[("empty", "return 0;"), ("writes", writes)]);
    space.run().exits(0);
    assert!(timed_calls(&space, 0).iter().all(|calls| *calls > 1000));
    assert_eq!(timed_calls(&space, 1), [1, 1]);
}
