//! Atomic file writes.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::interrupt;

/// Replaces the file at `path` with what `produce` writes, or leaves it as it was.
///
/// A symbolic link keeps pointing at the file, and the file keeps its permissions. Devices and pipes
/// cannot be replaced, so they are written directly.
pub(crate) fn write_atomically(
    path: &Path,
    produce: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    // Opening the file first rejects a read-only one, which a rename would silently replace.
    let permissions = match File::options().write(true).open(path) {
        Ok(file) => match file.metadata()? {
            metadata if metadata.is_file() => Some(metadata.permissions()),
            _ => return write_contents(file, None, produce),
        },
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let target = follow_links(path);
    let _deferred = interrupt::defer_signals();
    let directory = target.parent().unwrap_or(Path::new("."));
    // `tempfile_in` would make a file that only its owner can read.
    let temporary = tempfile::Builder::new()
        .prefix(".rewright-")
        .suffix(".tmp")
        .make_in(directory, |path| File::create_new(path));
    let (file, path) = temporary?.into_parts();
    write_contents(file, permissions, produce)?;
    Ok(path.persist(&target)?)
}

fn write_contents(
    file: File,
    permissions: Option<Permissions>,
    produce: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    if let Some(permissions) = permissions {
        file.set_permissions(permissions)?;
    }
    let mut writer = BufWriter::with_capacity(1 << 16, file);
    produce(&mut writer)?;
    writer.flush()
}

/// Unlike `fs::canonicalize`, this also follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> PathBuf {
    const MAX_SYMLINK_DEPTH: usize = 40;
    let follow = |link: &PathBuf| fs::read_link(link).ok().map(|target| link.with_file_name(target));
    std::iter::successors(Some(path.to_owned()), follow).take(MAX_SYMLINK_DEPTH).last().unwrap_or_default()
}
