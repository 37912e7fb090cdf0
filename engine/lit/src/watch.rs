//! Watches the file system, and determines which tests a change affects.
//!
//! File system events only wake the watcher. Changes are detected by comparing contents, so it does not matter how
//! an editor saves, and a test that rewrites a file with the same contents does not loop. The OS watches a
//! directory's inode rather than its path, so every wait ends by registering each path again.

use std::collections::HashMap;
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant, SystemTime};

use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};

use crate::{Test, TestResult};

/// Debouncing: a save produces several events, and is complete after this interval without one, or after
/// `MAX_DEBOUNCE_TIME`.
const DEBOUNCE_INTERVAL: Duration = Duration::from_millis(10);
const MAX_DEBOUNCE_TIME: Duration = Duration::from_millis(200);
/// No event reports that a missing directory was created or that an ancestor was moved, so these are polled.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub struct Watcher {
    notifier: RecommendedWatcher,
    events: Receiver<()>,
    roots: Vec<PathBuf>,
    /// The roots, and the other directories that tests read from.
    directories: HashMap<PathBuf, Option<DirectoryId>>,
    /// For each test that has run, the files that it read and the hashes of their contents.
    inputs: HashMap<PathBuf, Vec<(PathBuf, ContentHash)>>,
    digests: HashMap<PathBuf, Digest>,
}

/// The hash of a file's contents, or `None` if the file is missing.
type ContentHash = Option<u64>;

/// Distinguishes a directory from another one that replaces it at the same path.
#[derive(PartialEq)]
struct DirectoryId {
    real_path: PathBuf,
    created: Option<SystemTime>,
    #[cfg(unix)]
    inode: u64,
}

impl DirectoryId {
    fn from_path(directory: &Path) -> Option<DirectoryId> {
        let metadata = fs::metadata(directory).ok()?;
        Some(DirectoryId {
            real_path: fs::canonicalize(directory).ok()?,
            created: metadata.created().ok(),
            #[cfg(unix)]
            inode: std::os::unix::fs::MetadataExt::ino(&metadata),
        })
    }
}

struct Digest {
    fingerprint: (SystemTime, u64),
    computed_at: SystemTime,
    hash: u64,
}

impl Watcher {
    /// Watches for new tests under `roots`.
    pub fn new(roots: &[PathBuf]) -> Result<Watcher, String> {
        let (sender, events) = mpsc::channel();
        let wake = move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                let _ = sender.send(());
            }
        };
        let failed = |error: notify::Error| format!("cannot watch for changes: {error}");
        let notifier = notify::recommended_watcher(wake).map_err(failed)?;
        let roots = roots.iter().filter(|root| root.is_dir()).cloned().collect();
        let mut watcher = Watcher {
            notifier,
            events,
            roots,
            directories: HashMap::new(),
            inputs: HashMap::new(),
            digests: HashMap::new(),
        };
        watcher.register_watches().map_err(failed)?;
        Ok(watcher)
    }

    /// Returns the elements of `tests` that have not run, or that read a file which has changed since.
    pub fn select_affected(&mut self, mut tests: Vec<Test>) -> Vec<Test> {
        let digests = &mut self.digests;
        tests.retain(|test| {
            let inputs = self.inputs.get(&test.path);
            inputs.is_none_or(|inputs| inputs.iter().any(|(path, old)| hash_file(path, digests) != *old))
        });
        for test in &tests {
            // Hashes are recorded before the run, so that an edit during the run is detected afterwards.
            let inputs =
                self.inputs.entry(test.path.clone()).or_insert_with(|| vec![(test.path.clone(), None)]);
            for (path, old) in inputs {
                *old = hash_file(path, digests);
            }
        }
        tests
    }

    /// Records the files that `test` read.
    pub fn record_inputs(&mut self, test: &Test, result: &TestResult) {
        let before: HashMap<_, _> = self.inputs.remove(&test.path).unwrap_or_default().into_iter().collect();
        let mut inputs = Vec::new();
        for path in result.files_read.iter().filter(|path| !path.starts_with("/dev")) {
            self.watch_parent_directory(path);
            let seen = before.get(path).copied().unwrap_or_else(|| hash_file(path, &mut self.digests));
            inputs.push((path.clone(), seen));
        }
        self.inputs.insert(test.path.clone(), inputs);
    }

    /// Blocks until something may have changed.
    pub fn wait_for_change(&mut self) {
        while self.events.recv_timeout(POLL_INTERVAL).is_err()
            && self
                .directories
                .iter()
                .all(|(directory, recorded)| DirectoryId::from_path(directory) == *recorded)
        {}
        let start = Instant::now();
        while start.elapsed() < MAX_DEBOUNCE_TIME && self.events.recv_timeout(DEBOUNCE_INTERVAL).is_ok() {}
        // A root that is currently missing is polled.
        let _ = self.register_watches();
    }

    fn register_watches(&mut self) -> notify::Result<()> {
        for old in std::mem::take(&mut self.directories).into_values().flatten() {
            let _ = self.notifier.unwatch(&old.real_path);
        }
        let mut result = Ok(());
        for root in self.roots.clone() {
            result = result.and(self.watch_directory(&root, RecursiveMode::Recursive));
        }
        let files: Vec<PathBuf> = self.inputs.values().flatten().map(|(file, _)| file.clone()).collect();
        for file in &files {
            self.watch_parent_directory(file);
        }
        result
    }

    /// Watches the parent directory of `file`, because editors replace a file when they save it.
    fn watch_parent_directory(&mut self, file: &Path) {
        let target = if file.is_symlink() { fs::canonicalize(file).ok() } else { None };
        for directory in [Some(file), target.as_deref()].into_iter().flatten().filter_map(Path::parent) {
            // A directory that cannot be watched is still checked after any other change.
            let _ = self.watch_directory(directory, RecursiveMode::NonRecursive);
        }
    }

    fn watch_directory(&mut self, directory: &Path, mode: RecursiveMode) -> notify::Result<()> {
        if self.directories.contains_key(directory) {
            return Ok(());
        }
        let id = DirectoryId::from_path(directory);
        let mut roots = self.roots.iter().filter_map(|root| self.directories.get(root)?.as_ref());
        let unwatched = id.as_ref().filter(|id| !roots.any(|root| id.real_path.starts_with(&root.real_path)));
        let result = unwatched.map_or(Ok(()), |id| self.notifier.watch(&id.real_path, mode));
        self.directories.insert(directory.into(), id);
        result
    }
}

fn hash_file(path: &Path, digests: &mut HashMap<PathBuf, Digest>) -> ContentHash {
    /// Two writes within this interval may produce the same modification time.
    const MTIME_GRANULARITY: Duration = Duration::from_secs(2);
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let fingerprint = (metadata.modified().ok()?, metadata.len());
    if let Some(digest) = digests
        .get(path)
        .filter(|old| old.fingerprint == fingerprint && old.computed_at > fingerprint.0 + MTIME_GRANULARITY)
    {
        return Some(digest.hash);
    }
    let taken = SystemTime::now();
    let mut hasher = DefaultHasher::new();
    hasher.write(&fs::read(path).ok()?);
    digests.insert(path.into(), Digest { fingerprint, computed_at: taken, hash: hasher.finish() });
    Some(hasher.finish())
}
