//! Names rule files in depfiles.
//!
//! make, ninja and cargo have no common escape for most of make's metacharacters, and a single `=`, `:` or `;`
//! changes the meaning of the whole rule. A path that has one is replaced by another path to the same file.

use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};

use rewright_lit::describe_io_error;

use crate::toolchain::{compute_digest, create_cache_entry, create_symlink, get_cache_directory};
use crate::{Context, Failure};

/// The program that will read a depfile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    /// make and ninja, which both have escapes for a space, `#` and `$`.
    Make,
    /// cargo, which has an escape only for a space, and no other metacharacter than white space and `\`.
    Cargo,
}

impl Syntax {
    fn can_represent(self, path: &str) -> bool {
        let metacharacters = match self {
            Syntax::Make => "\\=:;|%*?[]()<>&^'\"`",
            Syntax::Cargo => "\\",
        };
        let is_special = |character: char| {
            metacharacters.contains(character)
                || character != ' ' && (character.is_whitespace() || character.is_control())
        };
        !path.contains(is_special) && !path.starts_with('~') && !path.ends_with(' ')
    }

    fn escape_path(self, path: &str) -> String {
        let path = path.replace(' ', "\\ ");
        match self {
            Syntax::Make => path.replace('#', "\\#").replace('$', "$$"),
            Syntax::Cargo => path,
        }
    }
}

/// Returns an unescaped path to each of `files` that `syntax` can represent. In order of preference it is
/// the absolute path, the path relative to the working directory, or that of a symbolic link in the cache.
pub(super) fn choose_paths(
    files: &[PathBuf],
    syntax: Syntax,
    context: &Context,
) -> Result<Vec<String>, Failure> {
    let choose_spelling = |path: &Path| {
        let spellings = [Some(path.to_owned()), pathdiff::diff_paths(path, &context.cwd)];
        let mut spellings =
            spellings.into_iter().filter_map(|path| path?.into_os_string().into_string().ok());
        spellings.find(|path| syntax.can_represent(path))
    };
    let choose_path = |file: &Path| -> io::Result<String> {
        if let Some(path) = choose_spelling(file) {
            return Ok(path);
        }
        let link =
            get_cache_directory(context)?.join("links").join(compute_digest(file)).with_extension("rules");
        create_cache_entry(&link, |partial| create_symlink(file, partial))?;
        choose_spelling(&link).ok_or_else(|| {
            io::Error::other("its path has a metacharacter; set XDG_CACHE_HOME to a path that has none")
        })
    };
    let paths = files.iter().map(|file| {
        choose_path(file).map_err(|error| {
            Failure::Error(format!(
                "cannot name `{}` in a depfile: {}",
                file.display(),
                describe_io_error(&error)
            ))
        })
    });
    paths.collect()
}

/// Adds `paths` to each rule of `depfile`, and an empty rule for each path so that the file may be deleted.
pub(super) fn add_prerequisites(depfile: &str, paths: &[String], syntax: Syntax) -> String {
    let escaped: Vec<String> = paths.iter().map(|path| syntax.escape_path(path)).collect();
    let mut text = String::new();
    for line in depfile.lines() {
        text += line;
        if line.contains(": ") && !line.starts_with('#') {
            escaped.iter().for_each(|path| text.extend([" ", path]));
        }
        text.push('\n');
    }
    for path in &escaped {
        let _ = writeln!(text, "{path}:");
    }
    text
}
