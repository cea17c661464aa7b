//! Python values as answers, and the packages that gave them.

use crate::python_calls::workspace;
use serde_json::Value;

const NUMPY: &str = "interpreter = '/usr/bin/python3'";

/// The answer of each expression, from a function that returns it.
fn answers(lab: &str, imports: &str, expressions: &[&str]) -> Vec<Value> {
    let names: Vec<String> = (0..expressions.len()).map(|index| format!("f{index}")).collect();
    let functions: String =
        names.iter().zip(expressions).map(|(name, value)| format!("def {name}():\n    return {value}\n")).collect();
    let arms: Vec<&str> = names.iter().map(String::as_str).collect();
    let lab = format!("answers = 'differ'\ncalls = 'first'\nwarmup = 0\n{lab}");
    let ran =
        workspace(&lab, &arms, &format!("{imports}\n{functions}")).labrun(&["lab.toml", "--json", "--rounds", "1"]);
    let ran = ran.exits(0);
    arms.iter().map(|arm| ran.ok(arm)["answer"].clone()).collect()
}

#[test]
#[ignore = "needs python3"]
fn plain_values_read_as_python_prints_them_and_an_opaque_one_is_no_answer() {
    let imports = "import collections\nclass Table:\n    def __repr__(self): return 'Table(3 rows)'";
    let cases = [
        ("[1, (2.5,), None, 'a', {3, 1}]", Value::from("[1, (2.5,), None, 'a', {1, 3}]")),
        ("collections.Counter('bab')", "{'a': 1, 'b': 2}".into()),
        ("memoryview(b'\\xe9')", "e9".into()),
        ("Table()", Value::Null),
        ("{'rows': [Table()]}", Value::Null),
    ];
    assert_eq!(answers("", imports, &cases.each_ref().map(|case| case.0)), cases.map(|case| case.1));
    let huge = answers("", "", &["10 ** 5000", "10 ** 5000 + 1"]);
    assert!(huge[0].is_string() && huge[0] != huge[1]);
}

#[test]
#[ignore = "needs python3 with numpy"]
fn arrays_are_compared_by_all_their_content() {
    let imports = "import numpy as np\ndef spoiled(array):\n    array.flat[array.size // 2] += 1\n    return array";
    let found = answers(
        NUMPY,
        imports,
        &[
            "np.arange(6000)",
            "np.arange(6000, dtype='>i2')",
            "list(range(6000))",
            "spoiled(np.arange(6000))",
            "np.arange(6000).reshape(2, 3000)",
            "{'a': [np.ones((2000, 3))]}",
            "{'a': [spoiled(np.ones((2000, 3)))]}",
        ],
    );
    assert!(found.iter().all(Value::is_string) && found[0] == found[1] && found[0] == found[2], "{found:?}");
    assert!(found[0] != found[3] && found[0] != found[4] && found[5] != found[6], "{found:?}");
}

#[test]
#[ignore = "needs python3"]
fn a_digest_makes_the_answer_and_must_exist() {
    let script = "class Box:\n    def __init__(self, size): self.size = size\n\
        def right():\n    return Box(3)\ndef wrong():\n    return Box(4)\n";
    let space = workspace("expect = 30\nanswer = 'check.py:digest'\nparams.scale = 10", &["right", "wrong"], script);
    space.write("check.py", "def digest(box, scale):\n    return box.size * scale\n");
    let ran = space.run().exits(1);
    assert_eq!(ran.ok("right")["check"], "expected");
    ran.ended("wrong", "wrong-answer", "`40`");
    assert!(space.only_run().join("lab/check.py").exists());
    space.write("check.py", "def digests(box, scale): pass\n");
    space.run().exits(2).says("check.py has no function `digest`");
}

#[test]
#[ignore = "needs python3"]
fn verify_is_refused_for_a_function_that_is_given_nothing_to_write() {
    let script = "def reads(file=str()):\n    out = 1\ndef writes(out):\n    open(out, 'w').write('text')\n";
    let lab = "verify = 'grep -q text {out}'\nenv.PYTHONSAFEPATH = '1'";
    workspace(lab, &["reads"], script).run().exits(2).says("`verify` has nothing to verify");
    workspace(lab, &["writes"], script).run().exits(0);
}

#[test]
#[ignore = "needs python3"]
fn imported_packages_are_recorded_even_if_imported_late_and_compare_names_a_change() {
    let space = workspace("env.PYTHONPATH = 'site'", &["f"], "def f():\n    import speedy\n    return 1\n");
    let install = |name: &str, version: &str| {
        space.write(&format!("site/{name}/__init__.py"), "");
        space.write(&format!("site/{name}.dist-info/METADATA"), format!("Name: py-{name}\nVersion: {version}\n"));
        space.write(&format!("site/{name}.dist-info/RECORD"), format!("{name}/__init__.py,,\n"));
    };
    install("unused", "9.9");
    for version in ["1.2.3", "1.4.0"] {
        install("speedy", version);
        space.run().exits(0);
    }
    let header = std::fs::read_to_string(space.runs()[0].join("run.json")).unwrap();
    assert!(header.contains("py-speedy") && !header.contains("py-unused"), "{header}");
    let compared = space.labrun(&["compare", "evidence/lab"]).stdout;
    assert!(["py-speedy", "1.2.3", "1.4.0"].iter().all(|word| compared.contains(word)), "{compared}");
}
