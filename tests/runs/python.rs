//! Python functions as arms.

use crate::workspace::{Workspace, samples};

const SCRIPT: &str = r#"
import os, sys, time
import helper

BALLAST = bytearray(b"x") * (100 << 20)
del BALLAST

def setup(file):
    time.sleep(0.3)
    with open(file, "rb") as source:
        return len(source.read())

def total(file, block):
    print("noise on stdout")
    with open(file, "rb", buffering=0) as source:
        return helper.add(iter(lambda: source.read(block), b""))

def raises():
    raise ValueError("the cause")

def lazy(file):
    yield 1

def exits():
    sys.exit(0)

def forgetful(file):
    return 0

def prefix():
    return os.path.basename(sys.prefix)
"#;

fn workspace(lab: &str) -> Workspace {
    let space = Workspace::with_lab(&format!("{lab}\n[fixtures]\ndata = {{ size = '2MiB' }}"));
    space.write("scan.py", SCRIPT);
    space.write("helper.py", "def add(pieces):\n    return sum(map(sum, pieces))\n");
    space
}

#[test]
#[ignore = "needs python3"]
fn only_the_function_is_measured_and_the_cache_is_set_after_its_setup() {
    let space = workspace(
        "work = 'byte-sum'\ncache = 'cold'\nsyscalls = true\n[arms]\npy = { python = 'scan.py:total', params = { block = 1048576 } }",
    );
    let case = space.run().exits(0).ok("py");
    assert!(case["timer"] == "inner" && case["resident_before"] == 0.0 && case["syscalls"]["read"] == 3, "{case}");
    assert!(
        case["syscalls"]["clock_nanosleep"].is_null() && case["peak_rss_bytes"].as_u64().unwrap() < 20 << 20,
        "{case}"
    );
    let run = space.only_run();
    assert!(samples(&run)[1]["measured"]["io_calls"].as_u64().is_some_and(|calls| (3..=5).contains(&calls)));
    assert!(run.join("lab/helper.py").exists() && !space.path("__pycache__").exists());
    assert!(std::fs::read_to_string(run.join("run.json")).unwrap().contains("Python 3."));
}

#[test]
#[ignore = "needs python3"]
fn a_function_that_goes_wrong_fails_with_its_cause() {
    let arms = "raises = { python = 'scan.py:raises' }\nlazy = { python = 'scan.py:lazy' }\nexits = { python = 'scan.py:exits' }\n\
        unused = { python = 'scan.py:forgetful', params = { block = 1 } }\nnone = { python = 'scan.py:prefix', interpreter = 'python9' }";
    let space = workspace(&format!("[arms]\n{arms}"));
    let ran = space.run().exits(1);
    for (arm, cause) in [
        ("raises", "ValueError: the cause"),
        ("lazy", "generator"),
        ("exits", "before it had a result"),
        ("unused", "`block`"),
        ("none", "python9"),
    ] {
        ran.ended(arm, "failed", cause);
    }
    assert!(
        samples(&space.only_run())
            .iter()
            .any(|sample| sample["stderr"].as_str().is_some_and(|text| text.contains("<lab>/scan.py")))
    );
}

#[test]
#[ignore = "needs python3 with venv and numpy"]
fn a_virtual_environment_and_compiled_modules_work() {
    let space = workspace(
        "answers = 'differ'\ninterpreter = 'env/bin/python'\n[arms]\nenv = { python = 'scan.py:prefix' }\nnumpy = { python = 'fast.py:total' }\nnative = { method = 'mmap' }",
    );
    space.write(
        "fast.py",
        "import numpy\ndef total(file):\n    return numpy.fromfile(file, numpy.uint8).sum(dtype=numpy.uint64)\n",
    );
    space.shell("/usr/bin/python3 -m venv --without-pip --system-site-packages env").exits(0);
    let ran = space.run().exits(0);
    assert_eq!(ran.ok("env")["answer"], "env");
    assert_eq!(ran.ok("numpy")["answer"], ran.ok("native")["answer"]);
}

#[test]
#[ignore = "needs python3 and strace"]
fn the_shipped_copy_loop_makes_41_calls() {
    let ran = Workspace::new()
        .labrun(&[concat!(env!("CARGO_MANIFEST_DIR"), "/labs/copy-python.toml"), "--json", "--rounds", "2"])
        .exits(0);
    assert_eq!([&ran.ok("read-write")["io_calls"], &ran.ok("copy-file-range")["io_calls"]], [41, 1]);
}
