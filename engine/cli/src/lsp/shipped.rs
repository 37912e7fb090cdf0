//! Read-only copies of the shipped rule files, since editors can only open what is on disk.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Context;
use crate::toolchain::{compute_digest, get_cache_directory};

pub(super) struct ShippedCopies {
    /// The directory's name is a digest of the shipped files, so two builds never write different texts to
    /// one file.
    directory: Option<PathBuf>,
}

impl ShippedCopies {
    pub fn new(context: &Context) -> ShippedCopies {
        let shipped: Vec<_> =
            rewright_passes::FILES.iter().map(|shipped| (shipped.path, shipped.text)).collect();
        let name = format!("{}-{}", env!("CARGO_PKG_VERSION"), compute_digest(shipped));
        ShippedCopies { directory: get_cache_directory(context).ok().map(|cache| cache.join(name)) }
    }

    /// Returns the shipped file, such as `std/ssa`, of which `path` is the copy.
    pub fn find_original(&self, path: &Path) -> Option<String> {
        let inside = path.strip_prefix(self.directory.as_ref()?).ok()?.to_str()?.replace('\\', "/");
        let shipped = inside.strip_suffix(".rules")?;
        rewright_passes::get_text(shipped).map(|_| shipped.to_owned())
    }

    /// Returns the path of the copy of `shipped`, and writes it if it is missing or stale.
    pub fn ensure_copy(&self, shipped: &str) -> io::Result<PathBuf> {
        let directory =
            self.directory.as_ref().ok_or_else(|| io::Error::other("set XDG_CACHE_HOME or HOME"))?;
        let text = rewright_passes::get_text(shipped).ok_or(io::ErrorKind::NotFound)?;
        let path = directory.join(format!("{shipped}.rules"));
        match fs::read(&path) {
            Ok(found) if found == text.as_bytes() => return Ok(path),
            Ok(_) => fs::remove_file(&path)?,
            Err(_) => fs::create_dir_all(path.parent().unwrap_or(directory))?,
        }
        crate::output::write_atomically(&path, |out| out.write_all(text.as_bytes()))?;
        let mut permissions = fs::metadata(&path)?.permissions();
        permissions.set_readonly(true);
        fs::set_permissions(&path, permissions)?;
        Ok(path)
    }
}
