//! Process-wide interning of names, types, constants and attribute lists.
//!
//! Handles compare in O(1) and mean the same in every module and rule file. Their numbers depend on
//! which thread came first, so they have no order and must never decide the order of any output.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::fmt;
use std::hash::Hash;
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;

/// Defines conversions that let a handle be packed into a machine word with other data.
macro_rules! handle_bits {
    ($handle:ident) => {
        impl $handle {
            #[inline]
            pub const fn to_bits(self) -> u32 {
                self.0
            }

            /// `bits` must come from [`Self::to_bits`] in this process.
            #[inline]
            pub const fn from_bits(bits: u32) -> Self {
                Self(bits)
            }
        }
    };
}
pub(crate) use handle_bits;

/// An interned string.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Sym(u32);
handle_bits!(Sym);

static SYMS: LazyLock<Interner<str>> = LazyLock::new(|| Interner::with_initial_items([""]));
thread_local!(static SYM_CACHE: Cache<str> = Cache::default());

impl Sym {
    pub const EMPTY: Sym = Sym(0);

    pub fn new(text: &str) -> Sym {
        Sym(SYM_CACHE.with(|cache| SYMS.intern(cache, text, || text.into())))
    }

    /// Bytes that are not UTF-8 become replacement characters.
    pub fn from_bytes(text: &[u8]) -> Sym {
        match str::from_utf8(text) {
            Ok(text) => Sym::new(text),
            Err(_) => Sym::new(&String::from_utf8_lossy(text)),
        }
    }

    #[inline]
    pub fn as_str(self) -> &'static str {
        SYMS.get(self.0)
    }

    /// Returns a dense index for tables. It differs from run to run.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The [`Sym`] of a string literal, interned once.
#[macro_export]
macro_rules! sym {
    ($text:literal) => {{
        static SYM: std::sync::LazyLock<$crate::Sym> = std::sync::LazyLock::new(|| $crate::Sym::new($text));
        *SYM
    }};
}

impl fmt::Display for Sym {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Debug for Sym {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

/// A thread-local cache of an [`Interner`], which avoids locking for values that the thread has
/// seen.
pub(crate) type Cache<T> = RefCell<FxHashMap<&'static T, u32>>;

pub(crate) struct Interner<T: ?Sized + 'static> {
    items: boxcar::Vec<&'static T>,
    indices: Mutex<FxHashMap<&'static T, u32>>,
}

impl<T: ?Sized + Eq + Hash> Interner<T>
where
    &'static T: Borrow<T>,
{
    /// Creates an interner in which `first` have the indices 0, 1, 2 and so on, so that their
    /// handles can be constants.
    pub(crate) fn with_initial_items(first: impl IntoIterator<Item = &'static T>) -> Self {
        let items: boxcar::Vec<&'static T> = first.into_iter().collect();
        let numbers = items.iter().map(|(index, item)| (*item, index as u32)).collect();
        Interner { items, indices: Mutex::new(numbers) }
    }

    pub(crate) fn intern(&self, cache: &Cache<T>, item: &T, to_owned: impl FnOnce() -> Box<T>) -> u32 {
        if let Some(&index) = cache.borrow().get(item) {
            return index;
        }
        let mut numbers = self.indices.lock().unwrap_or_else(PoisonError::into_inner);
        let index = numbers.get(item).copied().unwrap_or_else(|| {
            let item: &'static T = Box::leak(to_owned());
            let index = self.items.push(item) as u32;
            numbers.insert(item, index);
            index
        });
        cache.borrow_mut().insert(self.get(index), index);
        index
    }

    pub(crate) fn contains(&self, index: u32) -> bool {
        self.items.get(index as usize).is_some()
    }

    #[inline]
    pub(crate) fn get(&self, index: u32) -> &'static T {
        self.items[index as usize]
    }
}
