//! `rewright lsp`.

use crate::{Context, Failure, Status};

/// Serve rule files to an editor, with the Language Server Protocol on standard input and output
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rewright lsp

An editor starts this command. The book's page on editors has the set-up for Neovim, Helix and VS Code.")]
pub struct Args {
    /// Ignored; some editors pass it
    #[arg(long)]
    stdio: bool,
    /// Ignored, since the server exits when the editor closes its standard input
    #[arg(long = "clientProcessId", value_name = "PID")]
    client_process_id: Option<u32>,
}

pub fn run(_: Args, context: &mut Context) -> Result<Status, Failure> {
    crate::lsp::serve(context)
}
