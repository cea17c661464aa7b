//! A bad lab exits with 2, names the cause, and writes nothing.

use crate::workspace::Workspace;

const FIXTURE: &str = "[fixtures]\ndata = { size = '1MiB' }\n";

#[track_caller]
fn refused(lab: &str, words: &str) {
    let space = Workspace::with_lab(lab);
    space.labrun(&["lab.toml"]).exits(2).says(words);
    assert_eq!(std::fs::read_dir(space.path("")).unwrap().count(), 1, "something was written");
}

#[track_caller]
fn refused_arm(arm: &str, words: &str) {
    refused(&format!("{FIXTURE}[arms]\na = {{ {arm} }}"), words);
}

#[test]
fn an_error_points_at_the_line_and_suggests_the_fix() {
    let space =
        Workspace::with_lab(&format!("{FIXTURE}[arms]\nchunked = {{ method = \"read\", chunk_size = \"4KiB\" }}\n"));
    let expected = "\
error: unknown key `chunk_size`
 --> lab.toml:4:30
  |
4 | chunked = { method = \"read\", chunk_size = \"4KiB\" }
  |                              ^^^^^^^^^^ did you mean `chunk`?
";
    assert_eq!(space.labrun(&["check", "lab.toml"]).exits(2).stderr, expected);
}

#[test]
fn values_that_are_wrong_or_ambiguous_are_named() {
    refused_arm("method = 'mmpa'", "did you mean `mmap`?");
    refused_arm("chunk = '1MB'", "\"1MiB\" for the power of two, or 1000000");
    refused_arm("chunk = '1,5MiB'", "comma");
    refused_arm("chunk = ['4k', '4096']", "4 KiB twice");
    refused_arm("chunk = []", "0 values");
    refused_arm("bs = '4k'", "did you mean `chunk`?");
    refused_arm("rounds = 3", "top of the lab");
    refused_arm("chunk = 4KiB", "in quotes");
    refused_arm("method = “mmap”", "straight quotes");
    refused(&format!("budget = 3\n{FIXTURE}[arms]\na = {{}}"), "needs a unit");
    refused(&format!("margin = 3\n{FIXTURE}[arms]\na = {{}}"), "percent sign");
    refused("", "no arms");
}

#[test]
fn a_key_that_nothing_uses_is_an_error() {
    refused_arm("method = 'mmap', chunk = '4KiB'", "nothing uses `chunk`");
    refused_arm("depth = 4", "io-uring");
    refused_arm("command = 'cat {file}', params = { block = 1 }", "{block}");
    refused_arm("cache = 'cold', warm_by = 'huge-pages'", "a warm cache");
    refused(&format!("sync = 'end'\n{FIXTURE}[arms]\na = {{}}"), "nothing uses `sync`");
    refused(&format!("cache = ['warm', 'cold']\n{FIXTURE}[arms]\na = {{ cache = 'cold' }}"), "which the lab sweeps");
}

#[test]
fn combinations_that_make_no_sense_are_refused_with_the_reason() {
    refused_arm("method = 'sendfile', work = 'byte-sum'", "never leave the kernel");
    refused_arm("work = 'sha256', pattern = 'random'", "in order");
    refused_arm("work = 'sha256', threads = 2", "in order");
    refused_arm("direct = true, chunk = 1000", "multiple of 512");
    refused_arm("offset = '1MiB', length = 1", "the part ends at");
    refused_arm("work = 'f64-sum'", "content = \"f64\"");
    refused_arm("command = 'cat {file} | wc'", "shell = true");
    refused_arm("command = ['wc', '-l', '{file}']", "one string");
    refused_arm("command = 'true', method = 'mmap'", "either");
    refused_arm("python = 'missing.py:f'", "missing.py");
    refused("[arms]\na = { method = 'mmap' }", "needs a fixture");
    refused("[fixtures]\nf = { path = 'missing' }\n[arms]\na = {}", "cannot find `missing`");
    refused("[fixtures]\nf = { path = '.' }\n[arms]\na = {}", "inside fixture");
}

#[test]
fn a_claim_must_select_something() {
    let claim = |claim: &str| {
        format!(
            "cache = ['warm', 'cold']\n{FIXTURE}[arms]\nread = {{ chunk = ['4k', '8k'] }}\nmmap = {{ method = 'mmap' }}\n[[claims]]\n{claim}"
        )
    };
    refused(&claim("faster = 'mmpa'\nthan = 'read'"), "did you mean `mmap`?");
    refused(&claim("faster = 'mmap'\nthan = { arm = 'read', chunk = '16k' }"), "selects nothing");
    refused(&claim("faster = 'mmap'\nthan = 'read'\nwhere = { cache = 'steady' }"), "selects nothing");
    refused(&claim("same = ['mmap', 'mmap']"), "no two cases");
}

#[test]
fn limits_are_enforced_before_anything_is_built() {
    let thousand = format!("{:?}", (1..=1000).collect::<Vec<_>>());
    refused_arm(
        &format!(
            "method = 'io-uring', chunk = {thousand}, depth = {thousand}, threads = {thousand}, offset = {thousand}"
        ),
        "more than 10000 cases",
    );
    refused_arm("chunk = '1TiB'", "to 16 GiB");
    refused_arm("method = 'io-uring', depth = 100000", "to 4096");
    refused(&format!("rounds = 99999999999\n{FIXTURE}[arms]\na = {{}}"), "to 1000000");
    refused(&"# filler\n".repeat(200_000), "limit of 1 MiB");
    refused(&format!("tags = {}", "[".repeat(100_000)), "not TOML");
    Workspace::new().labrun(&["/dev/zero"]).exits(2).says("limit of 1 MiB");
}

#[test]
fn a_bad_override_points_at_the_flag() {
    let space = Workspace::with_lab(&format!("{FIXTURE}[arms]\nchunked = {{}}"));
    space
        .labrun(&["lab.toml", "--set", "arms.chunkd.chunk=8KiB"])
        .exits(2)
        .says("did you mean `chunked`?")
        .says("--set");
    space.labrun(&["lab.toml", "--only", "mmap"]).exits(2).says("no arm `mmap`");
    space.labrun(&["lab.toml", "--require-claims"]).exits(2).says("no [[claims]]");
}
