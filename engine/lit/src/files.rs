//! Reads test files and configuration files.

use std::path::Path;
use std::{fs, io};

use rewright_base::text::{is_utf16, reject_carriage_returns};

/// Returns the description of `error`, without its OS error code.
pub fn describe_io_error(error: &io::Error) -> String {
    let text = error.to_string();
    match (error.kind(), text.split_once(" (os error")) {
        (io::ErrorKind::NotFound, _) => "no such file or directory".into(),
        (io::ErrorKind::IsADirectory, _) => "it is a directory".into(),
        (_, Some((description, _))) => description.to_lowercase(),
        (_, None) => text,
    }
}

pub(crate) fn format_read_error(path: impl AsRef<Path>, error: &io::Error) -> String {
    format!("cannot read `{}`: {}", path.as_ref().display(), describe_io_error(error))
}

/// Reads a file, which need not be valid UTF-8. Rejects UTF-16 and CR line endings, in which keywords or lines
/// would not be found.
pub(crate) fn read_text(path: &Path) -> io::Result<Vec<u8>> {
    let text = fs::read(path)?;
    if is_utf16(&text) {
        Err(io::Error::other("it is UTF-16 text; save it as UTF-8"))
    } else if reject_carriage_returns(&text).is_err() {
        Err(io::Error::other("its lines end in CR alone; save it with LF or CRLF"))
    } else {
        Ok(text)
    }
}
