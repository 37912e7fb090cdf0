//! `rewright wrap`: runs a compiler with the LLVM plugin loaded.
//!
//! Two invariants hold for every compiler:
//!
//! - The plugin's path is a digest of the whole [`Configuration`], so a cache that hashes the command line
//!   never returns an object that was compiled with other passes.
//! - A compile that would generate code without running the passes fails.
//!
//! The compiler inherits the streams of this process and determines its exit status. So, unlike the other
//! commands, this one needs a process of its own.

mod cargo;
mod clang;
mod configuration;
mod depfile;
mod process;
mod rustc;

use std::ffi::{OsStr, OsString};
use std::path::Path;

use self::configuration::{Configuration, ExtensionPoint};
use self::process::Invocation;
use super::filter::WorkArgs;
use crate::toolchain::ToolKind;
use crate::{Context, Failure, Status};

/// Run clang, rustc or cargo with passes inside
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rewright wrap -p heap2stack clang -O2 -c a.c
  make CC=\"rewright wrap -p ./mine.rules ccache clang\"
  rewright wrap -p ./mine.rules --verify cargo build --release

The exit status is the compiler's, or 2 if the compiler would skip the passes.")]
pub struct Args {
    /// The extension point of LLVM's pipeline at which the passes run
    #[arg(long, value_name = "POINT", default_value = "middle")]
    at: ExtensionPoint,
    /// The command is one of the calls of rustc that cargo makes
    #[arg(long, hide = true)]
    under_cargo: Option<cargo::Crates>,
    /// The compiler and its arguments, optionally after ccache, sccache or buildcache
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    work: WorkArgs,
}

pub fn run(args: Args, context: &mut Context) -> Result<Status, Failure> {
    let configuration = Configuration::load(args.at, &args.work, context)?;
    if let Some(crates) = args.under_cargo {
        return cargo::run_rustc(&args.command, crates, &configuration, context);
    }
    let invocation = Invocation::parse(&args.command);
    if invocation.program.file_stem().is_some_and(|stem| stem == "cargo") {
        return cargo::run_cargo(&invocation, &configuration, context);
    }
    let tool = invocation.identify_tool(context)?;
    match tool.kind {
        ToolKind::Clang => clang::run_clang(&tool, &invocation, &configuration, context),
        ToolKind::Rustc { .. } => {
            rustc::run_rustc(&tool, &invocation, &configuration, rustc::Caller::User, context)
        }
        ToolKind::Other => Err(Failure::Usage(format!(
            "`wrap` runs clang, rustc and cargo; `rewright plugin {0}` gives a plugin for `{0}`",
            invocation.program.display()
        ))),
    }
}

/// The error for a command that would generate code without running the passes.
fn reject_command(reason: &str) -> Failure {
    Failure::Usage(format!("the passes would not run: {reason}"))
}

fn join_flag(flag: &str, path: &Path) -> OsString {
    [OsStr::new(flag), path.as_os_str()].into_iter().collect()
}
