//! `split-file` in a RUN line. Each line such as `;--- name` or `//--- name` begins a file.

use std::fs;
use std::path::{Component, Path};

use rewright_base::text::strip_byte_order_mark;

use super::streams::Streams;
use super::{CommandResult, ExitState, Shell};
use crate::describe_io_error;

struct Part {
    name: String,
    text: Vec<u8>,
}

impl Shell<'_> {
    pub(super) fn run_split_file(
        &mut self,
        file: &str,
        directory: &str,
        keeps_line_numbers: bool,
        streams: &Streams,
    ) -> CommandResult {
        let parts = split_into_parts(file, &self.read_operand(file, streams)?, keeps_line_numbers)?;
        let directory = self.cwd.join(directory);
        if directory.is_file() {
            fs::remove_file(&directory).map_err(|error| {
                format!("cannot replace `{}`: {}", directory.display(), describe_io_error(&error))
            })?;
        }
        for Part { name, text } in parts {
            let path = directory.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&directory))
                .and_then(|()| fs::write(&path, text))
                .map_err(|error| {
                    format!("cannot write `{}`: {}", path.display(), describe_io_error(&error))
                })?;
        }
        Ok(ExitState::SUCCESS)
    }
}

fn split_into_parts(file: &str, text: &[u8], keeps_line_numbers: bool) -> Result<Vec<Part>, String> {
    let mut parts: Vec<Part> = Vec::new();
    for (number, line) in (1..).zip(strip_byte_order_mark(text).split_inclusive(|&byte| byte == b'\n')) {
        if let Some(name) = parse_part_name(line) {
            if !is_nested_path(&name) || parts.iter().any(|part| part.name == name) {
                return Err(format!("{file}:{number}: `{name}` must be a new name inside the directory"));
            }
            parts.push(Part { name, text: vec![b'\n'; if keeps_line_numbers { number } else { 0 }] });
        } else if let Some(part) = parts.last_mut() {
            part.text.extend(line);
        }
    }
    if parts.is_empty() {
        return Err(format!("`{file}` has no line such as `;--- name`"));
    }
    Ok(parts)
}

/// Returns the name of the part that `line` starts, or `None` if it is not a separator.
pub(crate) fn parse_part_name(line: &[u8]) -> Option<String> {
    let marker = if line.starts_with(b"//") || line.starts_with(b";;") { 2 } else { 1 };
    let name = line.get(marker..)?.strip_prefix(b"--- ")?;
    Some(String::from_utf8_lossy(name.trim_ascii()).into_owned())
}

fn is_nested_path(name: &str) -> bool {
    let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    !name.is_empty() && Path::new(name).components().all(is_plain)
}
