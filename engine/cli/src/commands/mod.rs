//! The commands. Each file has the command's `Args`, whose doc comment is its help, and its `run`.

mod check;
mod completions;
mod explain;
mod filecheck;
mod filter;
mod fmt;
mod fuzz;
mod lsp;
mod new;
mod opt;
mod passes;
mod plugin;
mod query;
mod reduce;
mod run;
mod test;
mod verify;
mod view;
mod wrap;

use std::cell::RefCell;
use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::{Context, Failure, Status, Stream};

#[derive(clap::Subcommand)]
enum Command {
    Opt(opt::Args),
    Wrap(wrap::Args),
    Plugin(plugin::Args),
    #[command(hide = true)]
    Filter(filter::Args),
    Check(check::Args),
    Run(run::Args),
    Verify(verify::Args),
    Fuzz(fuzz::Args),
    Reduce(reduce::Args),
    Explain(explain::Args),
    Query(query::Args),
    Passes(passes::Args),
    New(new::Args),
    Test(test::Args),
    Filecheck(filecheck::Args),
    Fmt(fmt::Args),
    View(view::Args),
    Lsp(lsp::Args),
    Completions(completions::Args),
}

impl Command {
    fn run(self, context: &mut Context) -> Result<Status, Failure> {
        match self {
            Command::Opt(args) => opt::run(args, context),
            Command::Wrap(args) => wrap::run(args, context),
            Command::Plugin(args) => plugin::run(args, context),
            Command::Filter(args) => filter::run(args, context),
            Command::Check(args) => check::run(args, context),
            Command::Run(args) => run::run(args, context),
            Command::Verify(args) => verify::run(args, context),
            Command::Fuzz(args) => fuzz::run(args, context),
            Command::Reduce(args) => reduce::run(args, context),
            Command::Explain(args) => explain::run(args, context),
            Command::Query(args) => query::run(args, context),
            Command::New(args) => new::run(args, context),
            Command::Passes(args) => passes::run(args, context),
            Command::Test(args) => test::run(args, context),
            Command::Filecheck(args) => filecheck::run(args, context),
            Command::Fmt(args) => fmt::run(args, context),
            Command::View(args) => view::run(args, context),
            Command::Lsp(args) => lsp::run(args, context),
            Command::Completions(args) => completions::run(args, context),
        }
    }
}

/// Write a compiler pass as a short rule file, run it on real IR, and verify it
#[derive(Parser)]
#[command(name = "rewright", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  clang -O1 -S -emit-llvm a.c -o - | rewright opt -p heap2stack | llc
  rewright opt -p ./mine.rules a.ll -o b.ll
  rewright verify -p ./mine.rules a.ll
  make CC=\"rewright wrap -p ./mine.rules clang\"
  rewright test testdata

Exit status: 0 for success, 1 for a finding (rejected input, a failed test, a difference), 2 for wrong usage.";

pub(crate) fn dispatch_command(mut args: Vec<OsString>, context: &mut Context) -> Result<Status, Failure> {
    if args.first().is_some_and(|command| command == "filecheck") {
        let options = filecheck::normalize_arguments(args.split_off(1));
        args.extend(options);
    }
    match parse_arguments(args) {
        Ok(cli) => cli.command.run(context),
        Err(message) if message.use_stderr() => {
            context.write_stderr(&render_clap_message(&message, &context.stderr));
            Ok(Status::Usage)
        }
        Err(help) => {
            context.print(&render_clap_message(&help, &context.stdout))?;
            Ok(Status::Success)
        }
    }
}

/// Parses `args` with a cached `clap::Command`. `test` runs hundreds of commands in one process, and building
/// the parser takes longer than most of them.
fn parse_arguments(args: Vec<OsString>) -> Result<Cli, clap::Error> {
    thread_local!(static PARSER: RefCell<clap::Command> = RefCell::new(Cli::command()));
    PARSER.with_borrow_mut(|syntax| {
        let mut matches = syntax.try_get_matches_from_mut(std::iter::once("rewright".into()).chain(args))?;
        Cli::from_arg_matches_mut(&mut matches).map_err(|error| error.format(syntax))
    })
}

fn render_clap_message(message: &clap::Error, stream: &Stream) -> String {
    let text = message.render();
    if stream.has_colour() { text.ansi().to_string() } else { text.to_string() }
}
