//! The shell's built-in commands, which run in this process.

use std::fs;

use super::streams::Streams;
use super::{CommandResult, ExitState, Shell, diff, write_output};

impl Shell<'_> {
    /// Runs the built-in `name`. Returns `None` if there is no such built-in or it does not support `args`, so that
    /// the external program runs instead.
    pub(super) fn run_builtin(
        &mut self,
        name: &str,
        args: &[String],
        streams: &mut Streams,
    ) -> Option<CommandResult> {
        let (flags, operands): (Vec<&str>, Vec<&str>) =
            args.iter().map(String::as_str).partition(|arg| arg.starts_with('-') && *arg != "-");
        let only = |supported: &[&str]| flags.iter().all(|flag| supported.contains(flag));
        let result = match (name, &operands[..]) {
            (":" | "true", _) => Ok(ExitState::SUCCESS),
            ("false", _) => Ok(ExitState::from_success(false)),
            ("echo", _) => write_output(&mut streams.stdout, run_echo(args)).map(|()| ExitState::SUCCESS),
            ("cd", [directory]) => return Some(self.change_directory(directory)),
            ("cd", _) => return Some(Err("`cd` takes one directory".into())),
            ("export", _) if args.iter().all(|assignment| self.set_variable(assignment)) => {
                Ok(ExitState::SUCCESS)
            }
            ("export", _) => return Some(Err("`export` takes `NAME=VALUE`".into())),
            ("count", _) => return Some(run_count(args, streams)),
            ("cat", files) if flags.is_empty() => self.run_cat(files, streams),
            ("diff", &[old, new]) if only(diff::FLAGS) && !self.cwd.join(old).is_dir() => {
                return Some(self.run_diff([old, new], &flags, streams));
            }
            ("split-file", &[file, directory]) if only(&["--leading-lines", "--no-leading-lines"]) => {
                self.run_split_file(file, directory, flags.last() == Some(&"--leading-lines"), streams)
            }
            ("split-file", _) => return Some(Err("`split-file` takes a file and a directory".into())),
            _ => return None,
        };
        // As with the external programs, these errors print a message and set the exit status.
        Some(result.or_else(|message| {
            write_output(&mut streams.stderr, format!("{name}: {message}\n"))
                .map(|()| ExitState::from_success(false))
        }))
    }

    fn change_directory(&mut self, directory: &str) -> CommandResult {
        let path = fs::canonicalize(self.cwd.join(directory)).ok().filter(|path| path.is_dir());
        self.cwd = path.ok_or_else(|| format!("cannot enter `{directory}`: no such directory"))?;
        Ok(ExitState::SUCCESS)
    }

    pub(super) fn read_operand(&mut self, file: &str, streams: &Streams) -> Result<Vec<u8>, String> {
        if matches!(file, "-" | "/dev/stdin") { Ok(streams.stdin.clone()) } else { self.read_file(file) }
    }

    fn run_cat(&mut self, files: &[&str], streams: &mut Streams) -> CommandResult {
        for file in if files.is_empty() { &["-"] } else { files } {
            let bytes = self.read_operand(file, streams)?;
            write_output(&mut streams.stdout, bytes)?;
        }
        Ok(ExitState::SUCCESS)
    }
}

fn run_count(args: &[String], streams: &mut Streams) -> CommandResult {
    let expected: usize = args.join(" ").parse().map_err(|_| "`count` takes a number of lines")?;
    let lines = memchr::memchr_iter(b'\n', &streams.stdin).count();
    if lines != expected {
        let input = String::from_utf8_lossy(&streams.stdin);
        write_output(
            &mut streams.stderr,
            format!("count: expected {expected} lines, got {lines}:\n{input}"),
        )?;
    }
    Ok(ExitState::from_success(lines == expected))
}

fn run_echo(args: &[String]) -> Vec<u8> {
    let is_flag = |arg: &&String| matches!(arg.as_str(), "-n" | "-e" | "-ne" | "-en");
    let (flags, words) = args.split_at(args.iter().take_while(is_flag).count());
    let has = |letter: char| flags.iter().any(|flag| flag.contains(letter));
    let text = words.join(" ");
    let mut bytes = if has('e') { expand_escapes(text.as_bytes()) } else { text.into_bytes() };
    if !has('n') {
        bytes.push(b'\n');
    }
    bytes
}

fn expand_escapes(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        let hex = || u8::from_str_radix(str::from_utf8(text.get(2..4)?).ok()?, 16).ok();
        let (byte, length) = match text {
            [] => return bytes,
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'0', ..] => (0, 2),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', b'x', ..] => hex().map_or((b'\\', 1), |byte| (byte, 4)),
            [byte, ..] => (*byte, 1),
        };
        bytes.push(byte);
        text = &text[length..];
    }
}
