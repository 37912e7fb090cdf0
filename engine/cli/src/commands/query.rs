//! `rewright query`.

use std::path::PathBuf;

use crate::pipeline::PassArgs;
use crate::{Context, Failure, Status};

/// Print a relation, function or stack of a rule file over a module
#[derive(clap::Args)]
#[command(
    mut_arg("passes", |arg| arg.required(true)),
    after_help = "\
Calls that are false, `none` or empty are left out.

Examples:
  rewright query -p ./mine.rules is_dead a.ll
  rewright query -p ./mine.rules --function main --after simplify is_dead a.ll"
)]
pub struct Args {
    /// What to print: anything that the passes or their libraries define
    name: String,
    /// The module
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// Only in this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Query the module after this stage, instead of the input
    #[arg(long, value_name = "STAGE")]
    after: Option<String>,
    #[command(flatten)]
    passes: PassArgs,
}

pub fn run(args: Args, context: &mut Context) -> Result<Status, Failure> {
    let mut loaded = args.passes.load_job(&args.input, context)?;
    for pass in &mut loaded.job.passes {
        *pass = context.shared.engine.whole(pass);
    }
    let answer =
        context.shared.engine.list(&loaded.job, &args.name, args.function.as_deref(), args.after.as_deref());
    super::explain::print_answer(answer, &loaded, context)
}
