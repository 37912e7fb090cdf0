//! A 128-bit hash that identifies a value within one process.

use std::hash::{DefaultHasher, Hash, Hasher};

pub(crate) fn compute_fingerprint(value: &impl Hash) -> u128 {
    let half = |salt: u8| {
        let mut hasher = DefaultHasher::new();
        (salt, value).hash(&mut hasher);
        u128::from(hasher.finish())
    };
    half(0) << 64 | half(1)
}
