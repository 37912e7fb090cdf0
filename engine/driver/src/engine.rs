//! The engine, which owns the salsa database and synchronizes access to it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, RwLock};

use rewright_ir::Bytes;
use rustc_hash::FxHashMap;
use salsa::Setter;

use crate::database::{Database, Db, File, Import, ImportGraph};

/// An incremental compiler that many threads may share.
#[derive(Default)]
pub struct Engine {
    database: Mutex<Database>,
    /// Read-locked while queries run. Salsa would cancel them to set an input; the write lock waits for them instead.
    query_lock: RwLock<()>,
    files: Mutex<FxHashMap<(FileIdentity, Arc<str>), File>>,
    /// The free list of evicted files. Salsa never frees an input, so new files reuse them.
    free_files: Mutex<Vec<File>>,
    /// Maps (root file, search path) to the import graph.
    import_graphs: Mutex<FxHashMap<(File, Vec<PathBuf>), ImportGraph>>,
    pools: Mutex<FxHashMap<usize, Arc<rayon::ThreadPool>>>,
}

/// Distinguishes two files with the same name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum FileIdentity {
    /// The directory that the name is relative to.
    InDirectory(PathBuf),
    /// A text that has no earlier version, such as standard input.
    Contents(Bytes),
    Shipped,
}

/// Below this many bytes of input, starting threads costs more than it saves.
const MIN_PARALLEL_INPUT_BYTES: usize = 100_000;
const THREAD_STACK_BYTES: usize = 64 << 20;
const MAX_THREADS: usize = 256;

static CORE_COUNT: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Engine {
    /// Returns how often stages have run on a function, excluding the cases in which an earlier result was reused.
    pub fn function_runs(&self) -> usize {
        lock(&self.database).function_runs().load(Ordering::Relaxed)
    }

    /// Evicts the files whose paths `keep` rejects, and all texts without a path, to bound the engine's memory. An
    /// [`Input`](crate::Input) or [`Pass`](crate::Pass) that was created from an evicted file must not be used
    /// afterwards.
    pub fn retain_files(&self, mut keep: impl FnMut(&Path) -> bool) {
        let mut files = lock(&self.files);
        let evicted = files.extract_if(|(identity, name), _| match identity {
            FileIdentity::InDirectory(directory) => !keep(&directory.join(&**name)),
            FileIdentity::Contents(_) => true,
            FileIdentity::Shipped => false,
        });
        lock(&self.free_files).extend(evicted.map(|(_, file)| file));
    }

    /// Sets the text of the file with this `identity` and `name`, and creates the file if necessary.
    pub(crate) fn set_file(&self, identity: FileIdentity, name: Arc<str>, text: Bytes) -> File {
        let (file, has_name, has_text) = self.with_database(|db| {
            let mut files = lock(&self.files);
            let file = *files.entry((identity, name.clone())).or_insert_with(|| {
                lock(&self.free_files).pop().unwrap_or_else(|| File::new(db, name.clone(), text.clone()))
            });
            let current = file.text(db);
            (file, file.name(db) == name, std::ptr::eq(&current[..], &text[..]) || current == text)
        });
        if !has_name {
            self.update_database(|db| file.set_name(db).to(name));
        }
        if !has_text {
            self.update_database(|db| file.set_text(db).to(text));
        }
        file
    }

    /// Sets the imports of the pass with this `root` file and `search_path`.
    pub(crate) fn set_imports(
        &self,
        root: File,
        search_path: Vec<PathBuf>,
        imports: Arc<[Import]>,
    ) -> ImportGraph {
        let (graph, is_current) = self.with_database(|db| {
            let new = || ImportGraph::new(db, root, imports.clone());
            let graph = *lock(&self.import_graphs).entry((root, search_path)).or_insert_with(new);
            (graph, graph.imports(db) == imports)
        });
        if !is_current {
            self.update_database(|db| graph.set_imports(db).to(imports));
        }
        graph
    }

    fn update_database<T>(&self, set: impl FnOnce(&mut Database) -> T) {
        let _guard = self.query_lock.write().unwrap_or_else(PoisonError::into_inner);
        set(&mut lock(&self.database));
    }

    /// Calls `run_queries` with a handle of the database. It must not call the engine again.
    pub(crate) fn with_database<T>(&self, run_queries: impl FnOnce(&Database) -> T) -> T {
        let _guard = self.query_lock.read().unwrap_or_else(PoisonError::into_inner);
        let database = lock(&self.database).clone();
        run_queries(&database)
    }

    /// Maps `work` over `items` on up to `threads` threads; 0 means one for each core. Must not be called inside a
    /// query, where a cloned database would lose dependencies.
    pub(crate) fn map_in_parallel<I: Sync, T: Send>(
        &self,
        db: &Database,
        threads: usize,
        input_bytes: usize,
        items: &[I],
        work: impl Fn(&Database, &I) -> T + Sync,
    ) -> Vec<T> {
        let threads = if threads == 0 { *CORE_COUNT } else { threads.min(MAX_THREADS) };
        let is_parallel = threads > 1 && items.len() > 1 && input_bytes >= MIN_PARALLEL_INPUT_BYTES;
        let pool = if is_parallel { self.get_thread_pool(threads - 1) } else { None };
        let Some(pool) = pool else { return items.iter().map(|item| work(db, item)).collect() };
        let next_index = AtomicUsize::new(0);
        let results = Mutex::new(Vec::with_capacity(items.len()));
        let parent_span = tracing::Span::current();
        let run_worker = |db: &Database| {
            let mut local_results = Vec::new();
            loop {
                let index = next_index.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(index) else { break };
                local_results.push((index, work(db, item)));
            }
            lock(&results).extend(local_results);
        };
        // The calling thread is a worker too, since its caches are warm and each additional thread costs memory.
        pool.in_place_scope(|scope| {
            for _ in 1..threads.min(items.len()) {
                let db = db.clone();
                let span = parent_span.clone();
                scope.spawn(move |_| span.in_scope(|| run_worker(&db)));
            }
            run_worker(db);
        });
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_by_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Returns `None` if the operating system cannot start the threads.
    fn get_thread_pool(&self, threads: usize) -> Option<Arc<rayon::ThreadPool>> {
        let mut pools = lock(&self.pools);
        if let std::collections::hash_map::Entry::Vacant(entry) = pools.entry(threads) {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .stack_size(THREAD_STACK_BYTES)
                .build()
                .ok()?;
            entry.insert(pool.into());
        }
        pools.get(&threads).cloned()
    }
}
