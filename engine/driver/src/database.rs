//! The salsa database, and its inputs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rewright_ir::Bytes;

#[salsa::db]
#[derive(Clone, Default)]
pub(crate) struct Database {
    storage: salsa::Storage<Self>,
    function_runs: Arc<AtomicUsize>,
}

#[salsa::db]
pub(crate) trait Db: salsa::Database {
    /// Counts the runs of a segment on a function, excluding those whose result was reused.
    fn function_runs(&self) -> &AtomicUsize;

    fn count_function_run(&self) {
        self.function_runs().fetch_add(1, Ordering::Relaxed);
    }
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn function_runs(&self) -> &AtomicUsize {
        &self.function_runs
    }
}

/// A rule file or a module.
#[salsa::input]
pub(crate) struct File {
    #[returns(clone)]
    pub name: Arc<str>,
    #[returns(clone)]
    pub text: Bytes,
}

/// A rule file with the resolution of each of its transitive imports. It is a salsa input that is set again when an
/// import is edited, so that stale query results are replaced rather than leaked.
#[salsa::input]
pub(crate) struct ImportGraph {
    #[returns(copy)]
    pub root: File,
    #[returns(clone)]
    pub imports: Arc<[Import]>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Import {
    pub from: File,
    /// The path as it is written in the file `from`.
    pub path: String,
    /// The imported file, or an error message.
    pub target: Result<File, String>,
}
