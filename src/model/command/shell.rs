//! A command as a shell is to run it: its values stay text, and no stage of a pipe can fail unseen.

use super::script::{self, Quoting, Script};
use super::{Invocation, Values, value_of};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::ops::Range;

/// Names the file that gets a line for each stage that ends with another status than 0: that status, and the stage.
pub const STAGE_LOG: &str = "LABRUN_STAGE_LOG";

const PLAIN_SHELLS: [&str; 2] = ["sh", "dash"];
const EXTENDED_SHELLS: [&str; 5] = ["bash", "zsh", "ksh", "mksh", "ash"];
const LONGEST_STAGE_NAME: usize = 60;

/// The shell that runs a command. A record has it as a lab does: `false`, `true` or a name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Shell {
    /// Whether `/bin/sh` does.
    Sh(bool),
    /// A program and its options, as `bash --norc`.
    Named(String),
}

impl Default for Shell {
    fn default() -> Shell {
        Shell::Sh(false)
    }
}

impl Shell {
    pub fn is_none(&self) -> bool {
        *self == Shell::Sh(false)
    }

    /// The shells whose language labrun reads.
    pub fn known() -> impl Iterator<Item = &'static str> {
        PLAIN_SHELLS.into_iter().chain(EXTENDED_SHELLS)
    }

    pub fn is_known(program: &str) -> bool {
        Shell::known().any(|known| known == file_name(program))
    }

    /// `/bin/sh` unless another is named, since steps such as `prepare` always need one.
    pub fn words(&self) -> Vec<String> {
        match self {
            Shell::Sh(_) => vec!["/bin/sh".into()],
            Shell::Named(words) => words.split_whitespace().map(String::from).collect(),
        }
    }

    /// Values travel in the environment, and each name becomes a reference to its variable, quoted to suit its place.
    pub fn invocation(&self, template: &str, values: &Values) -> Invocation {
        let mut invocation = Invocation { words: self.words(), ..Invocation::default() };
        let script = script::read(template, is_extended(&invocation.words[0]));
        let mut edits = refer_to_values(template, &script, values, &mut invocation);
        edits.extend(watch_stages(template, &script, &mut invocation));
        invocation.words.extend(["-c".into(), apply(template, edits)]);
        invocation
    }

    /// Whether the script starts a job with `&`, and neither waits for one nor ends one.
    pub fn leaves_a_job(&self, text: &str) -> bool {
        let script = script::read(text, is_extended(&self.words()[0]));
        let tends_jobs =
            |words: &Vec<Range<usize>>| ["wait", "kill", "pkill", "trap"].contains(&&text[words[0].clone()]);
        script.has_background_job && !script.commands.iter().any(tends_jobs)
    }
}

fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

fn is_extended(program: &str) -> bool {
    EXTENDED_SHELLS.contains(&file_name(program))
}

/// The words of every simple command in a script, unquoted. The first of each is what is run.
pub fn simple_commands(text: &str) -> Vec<Vec<String>> {
    let unquoted = |word: Range<usize>| match shell_words::split(&text[word.clone()]).as_deref() {
        Ok([one]) => one.clone(),
        _ => text[word].to_owned(),
    };
    script::read(text, true).commands.into_iter().map(|words| words.into_iter().map(unquoted).collect()).collect()
}

/// Watches the pipes of a command that starts a shell itself, as `sh -c 'a | b'` does.
pub fn watch_own_shell(invocation: &mut Invocation) {
    if let Some(index) = invocation.script_index() {
        let text = invocation.words[index].clone();
        let edits = watch_stages(&text, &script::read(&text, is_extended(&invocation.words[0])), invocation);
        invocation.words[index] = apply(&text, edits);
    }
}

struct Edit {
    replaced: Range<usize>,
    text: String,
}

fn insertion(at: usize, text: impl Into<String>) -> Edit {
    Edit { replaced: at..at, text: text.into() }
}

fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|edit| (edit.replaced.start, edit.replaced.end));
    let (mut edited, mut copied) = (String::new(), 0);
    for edit in edits {
        edited += &text[copied..edit.replaced.start];
        edited += &edit.text;
        copied = edit.replaced.end;
    }
    edited + &text[copied..]
}

fn refer_to_values(template: &str, script: &Script, values: &Values, invocation: &mut Invocation) -> Vec<Edit> {
    let (mut edits, mut numbers) = (Vec::new(), HashMap::new());
    for (place, quoting) in &script.names {
        let name = &template[place.start + 1..place.end - 1];
        let Some(value) = value_of(name, values) else { continue };
        let next = numbers.len();
        let variable = format!("LABRUN_VALUE_{}", numbers.entry(name).or_insert(next));
        let text = match quoting {
            Quoting::Bare => format!("\"${{{variable}}}\""),
            Quoting::Single => format!("'\"${{{variable}}}\"'"),
            Quoting::Escaped => format!("'\"${{{variable}}}\"$'"),
            Quoting::Double => format!("${{{variable}}}"),
        };
        invocation.env.insert(variable, value);
        edits.push(Edit { replaced: place.clone(), text });
    }
    // A literal here-document with a value in it becomes one that expands, with all else in it escaped.
    for document in &script.literal_documents {
        if edits.iter().any(|edit| document.body.contains(&edit.replaced.start)) {
            let specials = template[document.body.clone()].match_indices(['\\', '$', '`']);
            edits.extend(specials.map(|(at, _)| insertion(document.body.start + at, "\\")));
            let ends = [document.delimiter.clone(), document.terminator.clone()];
            edits.extend(ends.map(|replaced| Edit { replaced, text: "LABRUN_END".into() }));
        }
    }
    edits
}

/// `pipefail` would not do: dash lacks it before 0.5.13, it gives only one stage's status, and a later command drops that.
fn watch_stages(text: &str, script: &Script, invocation: &mut Invocation) -> Vec<Edit> {
    if script.stages.is_empty() {
        return Vec::new();
    }
    // It stays on the first line, so that the shell's messages have the user's line numbers.
    let report = format!("labrun_stage() {{ [ \"$1\" = 0 ] || printf '%s\\n' \"$1 $2\" >>\"${STAGE_LOG}\"; }}; ");
    let mut edits = vec![insertion(0, report)];
    for (index, stage) in script.stages.iter().enumerate() {
        let written = text[stage.clone()].trim();
        let trap = format!("trap 'labrun_stage $? \"$LABRUN_STAGE_{index}\"' EXIT;");
        let opening = if written.contains("$?") {
            format!("{{ labrun_status=$?; {trap} (exit \"$labrun_status\") && :; ")
        } else {
            format!("{{ {trap} ")
        };
        edits.extend([insertion(stage.start, opening), insertion(stage.end, "; } ")]);
        let first_line = written.lines().next().unwrap_or_default();
        let name = &first_line[..first_line.floor_char_boundary(LONGEST_STAGE_NAME)];
        let cut = if name.len() < written.len() { "…" } else { "" };
        invocation.env.insert(format!("LABRUN_STAGE_{index}"), format!("{name}{cut}"));
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const AWKWARD: &str = "a  b'c\" $(echo x) `echo y` * {n} \\\nEOF\nz";

    /// What the script prints, and the lines that its stages log.
    fn run(shell: &Shell, template: &str) -> (String, Vec<String>) {
        let values = [("file", AWKWARD), ("n", "3")].map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let Invocation { words, env } = shell.invocation(template, &values);
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = std::process::Command::new(&words[0]);
        let output = command.args(&words[1..]).envs(env).env(STAGE_LOG, log.path()).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{template}");
        let logged = std::fs::read_to_string(log.path()).unwrap().lines().map(String::from).collect();
        (String::from_utf8(output.stdout).unwrap(), logged)
    }

    fn values_stay_text(shell: &Shell) {
        for template in [
            "printf %s {file}",
            "printf %s '{file}'",
            "printf %s \"{file}\"",
            "printf %s \"$(printf %s {file})\"",
            "printf %s \"`printf %s {file}`\"",
            "(printf %s {file}) | cat",
            "# don't\nprintf %s {file} # it's \"",
            ": a#'\n'; printf %s {file}",
            ": <<EOF\nit's\nEOF\nprintf %s {file}",
            ": <<A <<-'B'\n\"\nA\n\t(\n\tB\nprintf %s {file}",
            "cat <<EOF\n{file}\nEOF",
            "cat <<'EOF' | cat\n{file}\nEOF\n",
            "cat <<EOF\n$(printf %s {file})\nEOF",
            "printf %s \"$(case a in a|b) printf %s {file};; esac)\"",
            "printf %s \"${unset:-{file}}\"",
        ] {
            assert_eq!(run(shell, template).0.trim_end(), AWKWARD, "{template}");
        }
        let printed = |template| run(shell, template).0;
        assert_eq!(printed("n=7; echo ${n} $(({n} * (1 + {n}))) \"it's {n}\" \\' {n}"), "7 12 it's 3 ' 3\n");
        assert_eq!(printed("cat <<\"E\"\n$HOME `x` \\ '${n}' {other}\nE"), "$HOME `x` \\ '$3' {other}\n");
    }

    fn stages_are_watched(shell: &Shell) {
        for (template, printed, logged) in [
            ("echo a | cat | cat", "a\n", None),
            ("false | cat; echo $?", "0\n", Some("1 false")),
            ("set -eu; false|cat", "", Some("1 false")),
            ("echo \"$(echo a | (cat; exit 4) | cat)\"", "a\n", Some("4 (cat; exit 4)")),
            ("for n in 1 2; do echo $n; exit 5; done | cat", "1\n", Some("5 for n in 1 2; do echo $n; exit 5; done")),
            ("f() { false 2>&1 |\n cat; }; if ! f; then :; else echo a; fi", "a\n", Some("1 false 2>&1")),
            ("false; echo $? | cat", "1\n", None),
            ("{ false || true; } | cat", "", None),
            ("case b in (a|b) echo 'x|y' $((1|2)) \\| >|/dev/stdout;; esac | cat # | z", "x|y 3 |\n", None),
        ] {
            let logged = Vec::from_iter(logged.map(String::from));
            assert_eq!(run(shell, template), (printed.to_owned(), logged), "{template}");
        }
    }

    #[test]
    fn a_value_stays_text_wherever_it_stands() {
        values_stay_text(&Shell::Sh(true));
    }

    #[test]
    fn a_stage_reports_its_status_and_the_script_does_what_it_did() {
        stages_are_watched(&Shell::Sh(true));
    }

    #[test]
    #[ignore = "needs bash"]
    fn so_it_is_in_bash_with_its_own_syntax() {
        let bash = Shell::Named("bash --norc".into());
        values_stay_text(&bash);
        stages_are_watched(&bash);
        assert_eq!(run(&bash, "printf %s $'\\'{file}\\t'").0, format!("'{AWKWARD}\t"));
        assert_eq!(run(&bash, "a=(x {file}); [[ a =~ a|b ]] && (({n} | 0)) && cat <<< ${a[0]} |& cat").0, "x\n");
        assert_eq!(run(&bash, "cat <(false | cat) &> /dev/null; ! true | cat").1, ["1 false"]);
    }

    #[test]
    fn a_job_is_left_only_by_an_ampersand_that_nothing_tends() {
        let leaves = |script| Shell::Sh(true).leaves_a_job(script);
        assert!(leaves("a &") && leaves("(nohup a >log 2>&1 &); b") && leaves("a &> log"));
        assert!(!leaves("a & b & wait") && !leaves("a 2>&1 && b '&' # &"));
    }

    #[test]
    fn the_programs_of_a_script_are_found_behind_assignments_and_redirections() {
        let found = simple_commands("A=1 2>log './a b' x | b $(c) # d\nif e; then f <<E\ng\nE\nfi");
        assert_eq!(found, [vec!["./a b", "x"], vec!["c"], vec!["b", "$(c)"], vec!["e"], vec!["f"]]);
    }

    #[test]
    fn deep_nesting_does_not_exhaust_the_stack() {
        for opening in ["(", "$(", "${", "\"$(", "{ ", "$((", "f() ", "<(", "case a in a) "] {
            assert!(Shell::Sh(true).invocation(&opening.repeat(20_000), &Values::new()).env.is_empty());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 2000, ..Default::default() })]
        #[test]
        fn any_text_is_read_to_its_end(text in r#"([ \n|&;<>()'"`\\$#{}é=]|<<|\{n\}|E|case |in |do |for |esac){0,24}"#) {
            Shell::Named("bash".into()).invocation(&text, &[("n".into(), "3".into())].into());
        }
    }
}
