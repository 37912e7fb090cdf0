//! Test discovery.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use crate::files::{format_read_error, read_text};
use crate::script::Script;
use crate::suite::{SETTINGS_FILE, Suite};
use crate::text::contains_substring;

#[derive(Clone, Debug)]
pub struct Test {
    /// The path of the test, starting with the argument that the user gave.
    pub name: String,
    /// The absolute path.
    pub path: PathBuf,
    pub(crate) suite: Arc<Suite>,
}

impl Test {
    /// Whether a `REQUIRES:` or `UNSUPPORTED:` directive excludes the test on this machine.
    pub fn is_unsupported(&self) -> bool {
        let script = read_text(&self.path).ok().and_then(|text| Script::parse(&text, self).ok());
        script.is_some_and(|script| script.unsupported.is_some())
    }

    /// Returns the value that the test's suite sets for the environment variable `name`.
    pub fn get_environment_variable(&self, name: &str) -> Option<&str> {
        self.suite.environment.get(name).map(String::as_str)
    }

    pub(crate) fn directory(&self) -> &Path {
        self.path.parent().expect("a test is a file")
    }
}

/// Returns the tests in or under `paths`, sorted by name within each directory. A file in `paths` is always a test.
pub fn discover_tests(paths: &[PathBuf], cwd: &Path) -> Result<Vec<Test>, String> {
    let mut tests = Vec::new();
    for display_path in paths {
        let path = fs::canonicalize(cwd.join(display_path))
            .map_err(|error| format_read_error(display_path, &error))?;
        match path.parent() {
            Some(directory) if !path.is_dir() => {
                let suite = Arc::new(Suite::load_for_directory(directory)?);
                tests.push(Test { name: display_path.display().to_string(), path, suite });
            }
            _ => {
                let display_path = display_path.strip_prefix(".").unwrap_or(display_path);
                walk_directory(
                    &path,
                    display_path,
                    &Arc::new(Suite::load_for_directory(&path)?),
                    &mut tests,
                )?;
            }
        }
    }
    let mut seen = HashSet::new();
    tests.retain(|test| seen.insert(test.path.clone()));
    Ok(tests)
}

fn walk_directory(
    directory: &Path,
    display_path: &Path,
    suite: &Arc<Suite>,
    tests: &mut Vec<Test>,
) -> Result<(), String> {
    let entries = fs::read_dir(directory).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = entries.map_err(|error| format_read_error(directory, &error))?;
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        let name = entry.file_name().to_string_lossy().into_owned();
        if suite.is_excluded(&name) {
            continue;
        }
        // A symbolic link to a directory is not followed, since it could form a cycle.
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            let inner = if path.join(SETTINGS_FILE).exists() {
                Arc::new(Suite::load_for_directory(&path)?)
            } else {
                suite.clone()
            };
            walk_directory(&path, &display_path.join(name), &inner, tests)?;
        } else if suite.has_suffix(&name) && path.is_file() && !is_pass_without_tests(&path, suite) {
            tests.push(Test {
                name: display_path.join(name).display().to_string(),
                path,
                suite: suite.clone(),
            });
        }
    }
    Ok(())
}

/// Whether `path` is a rule file that is not a test. Without a `lit.toml`, a pass often shares a directory with its
/// tests. An unreadable file is assumed to be a test.
fn is_pass_without_tests(path: &Path, suite: &Suite) -> bool {
    path.extension().is_some_and(|extension| extension == "rules")
        && !suite.root.join(SETTINGS_FILE).exists()
        && read_text(path).is_ok_and(|text| !contains_substring(&text, "RUN"))
}
