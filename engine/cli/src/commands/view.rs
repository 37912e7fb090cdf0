//! `rewright view`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use rewright_ir::{Diagnostic, Module, Severity};
use rewright_tools::view::{self, History};

use crate::pipeline::PassArgs;
use crate::{Context, Failure, Status};

/// Visualise passes: write an HTML page with each changed function as a diff and a graph, stage by stage
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rewright view -p heap2stack a.ll -o report.html
  rewright view -p wasm-cfg-stackify a.mir --function main -o report.html
  rewright view -p ./mine.rules a.wat --dot | dot -Tpdf -o graphs.pdf")]
pub struct Args {
    /// The module to run the passes on; `-` is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    input: PathBuf,
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the graphs before and after for Graphviz, instead of a page
    #[arg(long)]
    dot: bool,
    /// Show only this function; may be repeated
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Show at most this many functions
    #[arg(long, value_name = "N", default_value = "50")]
    max_functions: NonZeroUsize,
    #[command(flatten)]
    passes: PassArgs,
}

pub fn run(args: Args, context: &mut Context) -> Result<Status, Failure> {
    if args.passes.passes.is_empty() {
        return Err(Failure::Usage("name the pass to show with `-p`".into()));
    }
    let loaded = args.passes.load_job(&args.input, context)?;
    let engine = &context.shared.clone().engine;
    let output = engine.run(&loaded.job);
    loaded.report_output(&output, false, context);
    let (true, Ok(module)) = (output.is_ok(), engine.module(loaded.job.input)) else {
        return Ok(Status::Finding);
    };

    let requested: Result<Vec<&str>, _> =
        args.functions.iter().map(|name| find_function(name, &*module, &loaded.name)).collect();
    let requested = requested.map_err(|error| context.report_usage_error(&error, &[]))?;
    let changed: Vec<&str> = output
        .changed
        .iter()
        .copied()
        .filter(|name| requested.is_empty() || requested.contains(name))
        .collect();
    if changed.is_empty() {
        context.print_message(
            Severity::Warning,
            "nothing changed; `rewright explain` says why a rule did not fire",
        );
    }
    let history = History::new(engine, &loaded.job, (&*module, &output), &changed, args.max_functions.get());
    let text = if args.dot {
        view::dot::render_dot(&history)
    } else {
        view::page::render_page(&history, &loaded.name)
    };
    context.write_output(args.output.as_deref(), text.as_bytes())?;
    Ok(Status::Success)
}

/// Finds the function `name` in `module`. The name may start with the sigil `@` or `$`.
fn find_function(name: &str, module: &dyn Module, file: &str) -> Result<&'static str, Diagnostic> {
    let names = || module.bodies().iter().map(|body| body.name.as_str());
    let bare = name.strip_prefix(['@', '$']).unwrap_or(name);
    [name, bare].into_iter().find_map(|name| names().find(|defined| *defined == name)).ok_or_else(|| {
        let error = Diagnostic::new(Severity::Error, format!("`{file}` defines no function `{name}`"));
        error.did_you_mean(bare, names())
    })
}
