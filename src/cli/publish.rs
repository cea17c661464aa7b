//! `labrun publish`.

use super::exit::{Exit, OrUsage, Outcome};
use super::print;
use crate::report::compare::COMPARISON_FILE;
use crate::report::publish::{Format, Post, Target, publish};
use std::path::{Path, PathBuf};

/// Write a run's report, or a comparison, as a blog post, with its charts and data
#[derive(clap::Args)]
#[command(after_help = "Examples:
  labrun publish evidence/scan/2027-01-02T170931Z-laptop --format hugo --to ~/blog
  labrun publish RUN --format html --to .
  labrun publish RUN --format devto --to posts --base-url https://example.org/posts")]
pub struct Args {
    /// The folder of a run or of a comparison, or a lab's name for its latest run
    run: PathBuf,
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
    let read = if folder.has(COMPARISON_FILE) { Post::of_comparison } else { Post::of_run };
    let mut post = read(&folder, templates, &args.allow).usage()?;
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
