//! `labrun completions`, `man` and `schema`: labrun described to other programs.

use super::exit::{Exit, Outcome};
use super::print;

pub fn completions(mut command: clap::Command, shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "labrun", &mut script);
    print::out(String::from_utf8(script)?)?;
    Ok(Exit::Done)
}

/// One page, with a section for each command.
pub fn man(command: clap::Command) -> Outcome {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    let top = clap_mangen::Man::new(command.clone());
    top.render_title(&mut page)?;
    top.render_name_section(&mut page)?;
    top.render_synopsis_section(&mut page)?;
    let mut page = String::from_utf8(page)?;
    page +=
        &format!(".SH DESCRIPTION\n{}", preformatted(&command.get_after_help().map_or_default(ToString::to_string)));
    for subcommand in command.get_subcommands() {
        let help = subcommand.clone().term_width(72).render_long_help().to_string();
        page += &format!(".SH \"LABRUN {}\"\n{}", subcommand.get_name().to_uppercase(), preformatted(&help));
    }
    print::out(page)?;
    Ok(Exit::Done)
}

fn preformatted(text: &str) -> String {
    let lines: String = text
        .lines()
        .map(|line| format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq")))
        .collect();
    format!(".nf\n{lines}.fi\n")
}

pub fn schema() -> Outcome {
    print::out(format_args!("{:#}\n", crate::lab::schema()))?;
    Ok(Exit::Done)
}
