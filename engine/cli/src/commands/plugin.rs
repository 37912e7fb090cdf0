//! `rewright plugin`.

use std::path::PathBuf;

use crate::toolchain::{Tool, plugin};
use crate::{Context, Failure, Status};

/// Print the path of the LLVM plugin for a tool, building it first if necessary
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  opt -load-pass-plugin=$(rewright plugin opt) -passes='rewright<./mine.rules>,default<O2>' a.ll -o a.bc
  opt -load-pass-plugin=$(rewright plugin opt) -passes='rewright<mem2reg;heap2stack;-Dmax_size=64>' a.ll -S")]
pub struct Args {
    /// The program that will load it, such as opt, clang, ld.lld or rustc
    tool: PathBuf,
}

pub fn run(args: Args, context: &mut Context) -> Result<Status, Failure> {
    let is_cargo = args.tool.file_stem().is_some_and(|stem| stem == "cargo");
    let name =
        if is_cargo { context.get_variable("RUSTC").unwrap_or("rustc".into()).into() } else { args.tool };
    let path = plugin::install_for_tool(&Tool::identify(&name, None, context)?, None, context)?;
    context.write_output(None, &[path.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    Ok(Status::Success)
}
