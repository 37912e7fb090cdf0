//! The external resources of a running test: its scratch directory for `%t`, and its child processes.

use std::path::Path;
use std::sync::{PoisonError, RwLock};
use std::{env, fs, process};

use tempfile::TempDir;

/// Read-locked while a resource is created, and write-locked permanently at shutdown.
static CREATION_LOCK: RwLock<()> = RwLock::new(());

/// Runs `create`. Blocks forever if [`abort_running_tests`] has been called.
pub(crate) fn create_unless_aborted<T>(create: impl FnOnce() -> T) -> T {
    let _guard = CREATION_LOCK.read().unwrap_or_else(PoisonError::into_inner);
    create()
}

/// Returns the scratch directory in `slot`, creating it if necessary.
pub(crate) fn get_or_create_directory(slot: &mut Option<TempDir>) -> Result<&Path, String> {
    let directory = match slot.take() {
        Some(directory) => directory,
        None => fs::canonicalize(env::temp_dir())
            .and_then(|parent| {
                create_unless_aborted(|| TempDir::with_prefix_in(format_directory_prefix(), parent))
            })
            .map_err(|error| {
                format!("cannot create a directory for `%t`: {}", crate::describe_io_error(&error))
            })?,
    };
    Ok(slot.insert(directory).path())
}

/// Kills the tests' child processes and, unless `keeps_scratch` is set, removes their scratch directories. This is
/// for a process that is about to terminate on a signal: no test makes further progress.
pub fn abort_running_tests(keeps_scratch: bool) {
    std::mem::forget(CREATION_LOCK.write());
    rewright_process::kill_descendants(process::id());
    let entries = fs::read_dir(env::temp_dir()).into_iter().flatten().flatten();
    for entry in
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&format_directory_prefix()))
    {
        if !keeps_scratch {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn format_directory_prefix() -> String {
    format!("rewright-test-{}-", process::id())
}
