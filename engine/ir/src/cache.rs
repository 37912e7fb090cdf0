//! Thread-local memoisation, which avoids lock contention between threads.

use std::cell::RefCell;
use std::hash::Hash;
use std::thread::LocalKey;

use rustc_hash::FxHashMap;

pub(crate) type Cache<K, V> = RefCell<FxHashMap<K, V>>;

/// A cache is cleared at this size, which bounds the memory of a long-running process.
const MAX_ENTRIES: usize = 1 << 13;

#[inline]
pub(crate) fn get_or_compute<K: Eq + Hash, V: Clone>(
    cache: &'static LocalKey<Cache<K, V>>,
    key: K,
    compute: impl FnOnce() -> V,
) -> V {
    cache.with_borrow(|entries| entries.get(&key).cloned()).unwrap_or_else(|| {
        let value = compute();
        cache.with_borrow_mut(|entries| {
            if entries.len() == MAX_ENTRIES {
                entries.clear();
            }
            entries.insert(key, value.clone());
        });
        value
    })
}
