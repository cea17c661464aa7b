//! Labs as editors save them and people type them give the same plan.

use crate::workspace::Workspace;
use serde_json::Value;

const CLEAN: &str = r#"
cache = ["warm", "cold"]
work = "byte-sum"
budget = "90s"
margin = "5%"
[fixtures]
data = { size = "1.5MiB" }
[arms]
all = { method = "read-all", warm_by = "small-pages" }
chunked = { chunk = ["4KiB", "1MiB"], threads = "cores", direct = true }
[[claims]]
text = "t"
faster = { arm = "chunked", chunk = "4KiB" }
than = "all"
by = 2.0
where = { cache = "warm" }
"#;

fn plan(lab: &str, flags: &[&str]) -> Value {
    Workspace::with_lab(lab).labrun(&[&["check", "lab.toml", "--json"], flags].concat()).exits(0).json()
}

#[test]
fn other_spellings_give_the_same_plan() {
    let clean = plan(CLEAN, &[]);
    assert_eq!(plan(&format!("\u{feff}{}", CLEAN.replace('\n', "  \r\n")), &[]), clean);
    let respellings = [
        ("\"byte-sum\"", "\" Byte_Sum \""),
        ("\"read-all\"", "\"READ ALL\""),
        ("warm_by", "Warm-By"),
        ("\"warm\"", "\"Warm\""),
        ("\"4KiB\"", "4096"),
        ("\"4KiB\"", "\"4 k\""),
        ("\"1.5MiB\"", "\"1536 kib\""),
        ("\"90s\"", "\"1m 30s\""),
        ("\"5%\"", "\"5 %\""),
        ("2.0", "\"2x\""),
        ("2.0", "\"100%\""),
        ("\"cores\"", "\"Cores\""),
        ("true", "\"yes\""),
        ("[arms]", "[Arms]"),
    ];
    for (from, to) in respellings {
        assert_eq!(plan(&CLEAN.replace(from, to), &[]), clean, "{to}");
    }
}

#[test]
fn set_gives_what_editing_the_file_would() {
    let edited = CLEAN.replace("\"1MiB\"", "\"8KiB\"").replace("90s", "1s");
    assert_eq!(plan(CLEAN, &["--set", "arms.chunked.chunk=[4k, 8KiB]", "--set", "budget=1s"]), plan(&edited, &[]));
}

#[test]
fn sweeps_multiply_in_file_order_and_one_that_a_case_cannot_use_does_not_repeat_it() {
    let plan = plan(
        "cache = ['warm', 'cold']\n[fixtures]\nd = { size = ['1k', '0.5 x ram'] }\n[arms]\na = { method = ['read', 'mmap'], chunk = ['4k', 1000] }",
        &[],
    );
    let ids = |list: &Value| {
        list.as_array().unwrap().iter().map(|item| item["id"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let scenarios = &plan["experiment"]["scenarios"];
    assert_eq!(
        ids(scenarios),
        ["d size=1KiB cache=warm", "d size=0.5xram cache=warm", "d size=1KiB cache=cold", "d size=0.5xram cache=cold"]
    );
    assert_eq!(ids(&scenarios[0]["cases"]), ["a method=read chunk=4KiB", "a method=read chunk=1000B", "a method=mmap"]);
}

#[test]
fn only_keeps_the_baseline_and_a_claim_that_loses_an_arm_cannot_hold() {
    let plan = plan(CLEAN, &["--only", "chunked chunk=1MiB"]);
    assert_eq!(plan["experiment"]["scenarios"][0]["cases"].as_array().unwrap().len(), 2);
    assert_eq!(plan["claims"][0]["pairs"], serde_json::json!([]));
}

#[test]
fn paths_with_spaces_and_korean_are_relative_to_the_lab_from_any_directory() {
    let space = Workspace::new();
    space.write("내 실험/자료 파일.txt", "a\nb\n");
    space.write("내 실험/줄 세기.toml", "work = 'count-lines'\n[fixtures]\n'../자료' = { path = '자료 파일.txt' }\n[arms]\n'<읽기|\"x\">' = {}\nwc = { command = 'wc -l {file}', answer = 'first-word' }");
    let ran = space
        .labrun(&[
            "내 실험/줄 세기.toml",
            "--json",
            "--rounds",
            "2",
            "--scratch",
            "임시 폴더",
            "--host-label",
            "../내 PC",
        ])
        .exits(0);
    assert_eq!([&ran.ok("<읽기|\"x\">")["answer"], &ran.ok("wc")["answer"]], ["2", "2"]);
    assert!(
        space.only_run().starts_with(space.path("evidence/줄-세기"))
            && space.only_run().to_str().unwrap().ends_with("Z-내-PC")
    );
}
