//! The garbage-collected heap of thrown exceptions.
//!
//! A reference is an exception's serial number, from 1, so it does not depend on when others were collected. Values
//! are untyped, so collection is conservative: any value that equals such a number keeps the exception alive.

use std::ops::Index;

use rustc_hash::FxHashMap;

use super::environment::{Exception, Exec, Stop};
use crate::Limit;

const MIN_COLLECTION_THRESHOLD: usize = 256;

#[derive(Default)]
pub(super) struct Exceptions {
    live: FxHashMap<u64, Exception>,
    last_serial: u64,
    /// The number of live exceptions above which the next collection runs.
    collection_threshold: usize,
}

impl Exceptions {
    /// Stores `exception` and returns a reference to it.
    pub fn add(&mut self, exception: Exception) -> u64 {
        self.last_serial += 1;
        self.live.insert(self.last_serial, exception);
        self.last_serial
    }

    pub fn contains(&self, reference: u64) -> bool {
        self.live.contains_key(&reference)
    }

    pub fn is_full(&self) -> bool {
        self.live.len() > self.collection_threshold
    }

    /// Frees every exception that is unreachable from `roots`. The rest count against `limit`, in bytes.
    pub fn collect_garbage(&mut self, mut roots: Vec<u64>, limit: u64) -> Exec<()> {
        let mut old = std::mem::take(&mut self.live);
        let scanned = roots.len();
        while let Some(reference) = roots.pop() {
            if let Some(exception) = old.remove(&reference) {
                roots.extend(&exception.values);
                self.live.insert(reference, exception);
            }
        }
        // The threshold grows with the number of values scanned, which amortises the cost of a collection.
        self.collection_threshold = 2 * self.live.len() + MIN_COLLECTION_THRESHOLD + scanned / 16;
        if (self.live.len() * size_of::<Exception>()) as u64 > limit {
            return Err(Box::new(Stop::Limit(Limit::Memory)));
        }
        Ok(())
    }
}

impl Index<u64> for Exceptions {
    type Output = Exception;

    fn index(&self, reference: u64) -> &Exception {
        &self.live[&reference]
    }
}
