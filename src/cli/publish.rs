//! `labrun publish`.

use super::exit::{Exit, Failure, OrUsage, Outcome};
use super::print;
use crate::analysis::summarize;
use crate::record::{Folder, Record};
use crate::report;
use crate::report::compare::{self, COMPARISON_FILE};
use crate::report::publish::{Format, Post, Target, publish, screen};
use crate::report::templates::Templates;
use std::path::{Path, PathBuf};

/// Write a run's report, or a comparison, as a blog post, with its charts and data
#[derive(clap::Args)]
#[command(after_help = "Examples:
  labrun publish evidence/scan/2027-01-02T170931Z-laptop --format hugo --to ~/blog
  labrun publish scan --lab scan.toml --format html --to .     # the latest run, with edited words
  labrun publish RUN --format devto --to posts --base-url https://example.org/posts")]
pub struct Args {
    /// The folder of a run or of a comparison, or a lab's name for its latest run
    run: PathBuf,
    /// Take the words, labels, claims and baseline from this edited lab first, as `labrun report --lab` does
    #[arg(long, value_name = "LAB")]
    lab: Option<PathBuf>,
    #[arg(long, value_enum, ignore_case = true)]
    format: Format,
    /// The site, or the folder, to write into; for html, also NAME.html
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
    /// The address at which DIR will be served: devto needs it, and markdown can use it
    #[arg(long, value_name = "URL", required_if_eq("format", "devto"), value_parser = web_address)]
    base_url: Option<String>,
    /// The name of the post's files [default: the lab's name]
    #[arg(long, value_name = "NAME")]
    slug: Option<String>,
    /// A folder whose templates replace the built-in ones
    #[arg(long, value_name = "DIR")]
    templates: Option<PathBuf>,
    /// Replace the post's files even if they were edited since it was last published
    #[arg(long)]
    force: bool,
    /// Publish this line although it looks like a secret or a home path; repeat it for more
    #[arg(long, value_name = "FILE:LINE")]
    allow: Vec<String>,
}

fn web_address(text: &str) -> Result<String, &'static str> {
    let rest = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://")).unwrap_or_default();
    let is_odd = |c: char| c.is_whitespace() || c.is_control() || "?#<>{}\"\\".contains(c);
    match rest.is_empty() || rest.contains(is_odd) {
        true => Err("give the address of a folder, such as https://example.org/posts"),
        false => Ok(text.to_owned()),
    }
}

pub fn run(mut args: Args) -> Outcome {
    if args.format == Format::Html && args.to.extension().is_some_and(|end| end == "html") && !args.to.is_dir() {
        args.slug = args.to.file_stem().map(|stem| stem.to_string_lossy().into_owned());
        args.to = Path::new(".").join(&args.to).with_file_name("");
    }
    let templates = args.templates.as_deref();
    let folder = super::locate::run(&args.run).usage()?;
    let mut post = match folder.has(COMPARISON_FILE) {
        true => post_of_comparison(&folder, &args).usage()?,
        false => post_of_run(&folder, &args)?,
    };
    if let Some(slug) = &args.slug {
        post.slug = Post::slug_of(slug);
    }
    if args.base_url.is_some() && !matches!(args.format, Format::Devto | Format::Markdown) {
        print::note(format_args!("--base-url is not used: a post for {} works at any address", args.format));
    }
    let base_url = args.base_url.as_deref();
    let page = publish(&post, &Target { format: args.format, to: &args.to, base_url, templates, force: args.force })?;
    let names = Vec::from_iter(post.authors_files.iter().map(String::as_str));
    print::note(format_args!("published with the post: {}", names.join(", ")));
    print::out(print::tame(format_args!("→ {}\n", page.display())))?;
    Ok(Exit::Done)
}

fn post_of_run(folder: &Folder, args: &Args) -> Result<Post, Failure> {
    let templates = args.templates.as_deref();
    let mut record = Record::load(folder).usage()?;
    if let Some(lab) = &args.lab {
        super::report::revise(folder, record, lab, templates)?;
        record = Record::load(folder)?;
        report::write(folder, &record, &summarize(&record), templates)?;
    }
    let files = record.files(folder);
    screen(folder.path(), &record, &files, &args.allow).usage()?;
    Post::of_run(&record, files, templates).usage()
}

fn post_of_comparison(folder: &Folder, args: &Args) -> anyhow::Result<Post> {
    anyhow::ensure!(args.lab.is_none(), "--lab edits the words of one run, and this is a comparison");
    let templates = Templates::new(args.templates.as_deref())?;
    let (scene, sources) = super::compare::load(&[folder.path().to_owned()], Default::default(), &templates)?;
    for (run, source) in scene.runs.iter().zip(&sources) {
        screen(source.path(), &run.record, &run.record.files(source), &args.allow)?;
    }
    Post::of_comparison(&scene, compare::copies(&scene, &sources), &templates)
}
