//! `rewright new`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use rewright_lit::describe_io_error;

use crate::{Context, Failure, Status};

/// Create a pass: write NAME.rules, and a passing test beside it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rewright new simplify
  rewright new --dialect wat passes/peephole")]
pub struct Args {
    /// The name of the pass, optionally preceded by a directory
    name: PathBuf,
    /// The dialect of the pass
    #[arg(long, value_enum, default_value_t = Dialect::Llvm)]
    dialect: Dialect,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Dialect {
    /// LLVM IR
    Llvm,
    /// Machine IR for WebAssembly
    Mir,
    /// WebAssembly
    Wat,
}

pub fn run(args: Args, context: &mut Context) -> Result<Status, Failure> {
    let (rules, test, extension) = match args.dialect {
        Dialect::Llvm => (include_str!("llvm.rules"), include_str!("llvm.ll"), "ll"),
        Dialect::Mir => (include_str!("mir.rules"), include_str!("mir.mir"), "mir"),
        Dialect::Wat => (include_str!("wat.rules"), include_str!("wat.wat"), "wat"),
    };
    let name = args.name.file_name().unwrap_or_default().to_string_lossy();
    let name = name.strip_suffix(".rules").unwrap_or(&name);
    // The name goes into a RUN line.
    if !name.starts_with(char::is_alphanumeric)
        || !name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
    {
        let problem = "a name starts with a letter or digit, and has only those, `-` and `_`";
        return Err(Failure::Usage(format!("cannot name a pass `{}`: {problem}", args.name.display())));
    }
    let files = [("rules", rules), (extension, test)]
        .map(|(extension, text)| (args.name.with_extension(extension), text));
    if let Some((existing, _)) =
        files.iter().find(|(path, _)| context.cwd.join(path).symlink_metadata().is_ok())
    {
        return Err(Failure::Error(format!("`{}` exists already; nothing was written", existing.display())));
    }
    if let Some(directory) = args.name.parent() {
        fs::create_dir_all(context.cwd.join(directory)).map_err(|error| {
            Failure::Error(format!("cannot create `{}`: {}", directory.display(), describe_io_error(&error)))
        })?;
    }
    for (path, text) in &files {
        context.write_output(Some(path), text.replace("%NAME%", name).as_bytes())?;
    }
    let [rules, test] = files.each_ref().map(|(path, _)| path.display());
    writeln!(context.stdout, "Wrote {rules} and its test, {test}. Try:")?;
    writeln!(context.stdout, "  rewright test {test}")?;
    writeln!(context.stdout, "  rewright opt -p {rules} --diff {test}")?;
    writeln!(context.stdout, "  rewright explain -p {rules} {test}")?;
    Ok(Status::Success)
}
