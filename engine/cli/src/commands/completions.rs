//! `rewright completions`.

use clap::CommandFactory;

use crate::{Context, Failure, Status};

/// Print a shell completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(rewright completions bash)
  rewright completions fish > ~/.config/fish/completions/rewright.fish")]
pub struct Args {
    /// The shell to write the script for
    shell: clap_complete::Shell,
}

pub fn run(args: Args, context: &mut Context) -> Result<Status, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "rewright", &mut script);
    context.write_output(None, &script)?;
    Ok(Status::Success)
}
