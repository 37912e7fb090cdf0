//! Reads input files, and rejects those that are too large or encoded as UTF-16.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use rewright_base::Source;
use rewright_base::text::is_utf16;

/// Offsets have 32 bits.
const MAX_INPUT_BYTES: u64 = u32::MAX as u64;

/// A file, or standard input, with its contents.
pub struct Input {
    /// The path as the user wrote it, or `<stdin>`.
    pub name: Arc<str>,
    pub bytes: Vec<u8>,
}

impl Input {
    pub fn source(&self) -> Source<'_> {
        Source { name: &self.name, text: &self.bytes }
    }
}

/// Reads the file at `path`, which may be binary. Rejects UTF-16 text, and rejects an oversized file before
/// reading it.
pub(crate) fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    read_all(file, size)
}

/// Like [`read_file`], for a `reader` whose length is at least `known_size`.
pub(crate) fn read_all(reader: impl Read, known_size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if known_size <= MAX_INPUT_BYTES {
        bytes.try_reserve_exact(known_size as usize)?;
        reader.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
    }
    if known_size.max(bytes.len() as u64) > MAX_INPUT_BYTES {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than 4 GiB"));
    }
    if is_utf16(&bytes) {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "it is UTF-16 text; save it as UTF-8"));
    }
    Ok(bytes)
}
