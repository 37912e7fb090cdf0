//! `rewright fmt`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rewright_lit::describe_io_error;

use crate::{Context, Failure, Status};

/// Format rule files, keeping their comments and line breaks
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rewright fmt mine.rules
  rewright fmt --check passes
  rewright fmt - < mine.rules")]
pub struct Args {
    /// Rule files, directories to search for them, or - to format standard input to standard output
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// Change nothing: show a diff and fail if a file is not formatted
    #[arg(long)]
    check: bool,
}

pub fn run(args: Args, context: &mut Context) -> Result<Status, Failure> {
    let mut files = Vec::new();
    for path in args.paths {
        if !context.cwd.join(&path).is_dir() {
            files.push(path);
            continue;
        }
        let rule_paths = find_rule_files(&path, &context.cwd).map_err(|error| {
            Failure::Usage(format!("cannot read `{}`: {}", path.display(), describe_io_error(&error)))
        })?;
        if rule_paths.is_empty() {
            return Err(Failure::Usage(format!("there are no rule files in `{}`", path.display())));
        }
        files.extend(rule_paths);
    }
    let mut status = Status::Success;
    for file in files {
        if !format_file(&file, args.check, context)? {
            status = Status::Finding;
        }
    }
    Ok(status)
}

/// Returns `false` if the file has syntax errors, or if `check` is set and it is not formatted.
fn format_file(path: &Path, check: bool, context: &mut Context) -> Result<bool, Failure> {
    let input = context.read_input(path)?;
    let formatted = match rewright_grammar::format(&input.bytes) {
        Ok(formatted) => formatted,
        Err(errors) => {
            for error in errors {
                context.report_diagnostics([&error.located(&input.name, 0)], &[input.source()]);
            }
            return Ok(false);
        }
    };
    let differs = formatted != input.bytes;
    if check && differs {
        let before = String::from_utf8_lossy(&input.bytes);
        let after = String::from_utf8_lossy(&formatted);
        let diff = similar::TextDiff::from_lines(&*before, &*after);
        let text =
            diff.unified_diff().header(&input.name, &format!("{} (formatted)", input.name)).to_string();
        context.print(&text)?;
        return Ok(false);
    }
    if !check && &*input.name == "<stdin>" {
        context.write_output(None, &formatted)?;
    } else if differs {
        context.write_output(Some(path), &formatted)?;
    }
    Ok(true)
}

/// Lists the rule files under `directory`, sorted by name. Skips hidden entries and symbolic links to
/// directories.
fn find_rule_files(directory: &Path, cwd: &Path) -> io::Result<Vec<PathBuf>> {
    let mut entries = fs::read_dir(cwd.join(directory))?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut files = Vec::new();
    for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let path = directory.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            files.extend(find_rule_files(&path, cwd)?);
        } else if path.extension().is_some_and(|extension| extension == "rules") {
            files.push(path);
        }
    }
    Ok(files)
}
