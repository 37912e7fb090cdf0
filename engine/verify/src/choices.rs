//! The seeded source of every random decision in a run: arguments, results of calls, and which call throws.
//!
//! A choice is identified by a key, not by its position in a stream. Both programs therefore get the same
//! value whatever else they draw and in whichever order, and overriding one value leaves the others
//! unchanged. A draw of 0 must select the simplest alternative, because shrinking moves toward 0.
//!
//! The strings that are hashed into keys determine what a seed generates, so renaming one changes every run.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

#[derive(Clone, Default)]
pub(crate) struct Choices {
    /// If `None`, every draw without an override is 0.
    seed: Option<u64>,
    /// During exhaustive testing, the index of the argument list to pass.
    pub enumeration_index: Option<u64>,
    overrides: FxHashMap<u64, u64>,
    /// The distinct keys drawn so far, in order.
    drawn_keys: Vec<u64>,
    drawn_key_set: FxHashSet<u64>,
}

/// Hashes `parts` into the key of a choice. Hash a name's text, never its `Sym`, which differs between
/// processes.
pub(crate) fn hash_key(parts: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    parts.hash(&mut hasher);
    mix_bits(hasher.finish())
}

/// The finaliser of SplitMix64.
pub(crate) fn mix_bits(value: u64) -> u64 {
    let value = value.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let value = (value ^ value >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let value = (value ^ value >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    value ^ value >> 31
}

impl Choices {
    pub fn from_seed(seed: u64) -> Choices {
        Choices { seed: Some(seed), ..Choices::default() }
    }

    pub fn from_enumeration_index(input: u64) -> Choices {
        Choices { enumeration_index: Some(input), ..Choices::default() }
    }

    /// Returns 64 random bits, which are the same for every draw of `key`.
    pub fn draw_bits(&mut self, key: u64) -> u64 {
        if self.drawn_key_set.insert(key) {
            self.drawn_keys.push(key);
        }
        self.peek_bits(key)
    }

    /// Returns a number less than `count`, which must not be 0.
    pub fn draw_below(&mut self, key: u64, count: u64) -> u64 {
        self.draw_bits(key) % count
    }

    /// Returns true with probability `1 / times`. A draw of 0 gives false.
    pub fn draw_one_in(&mut self, key: u64, times: u64) -> bool {
        self.draw_below(key, times) == times - 1
    }

    /// Returns a zero-extended integer of `bits` bits (1 to 64): a small one, a boundary value, one near an
    /// element of `constants`, or a uniformly random one.
    pub fn draw_integer(&mut self, key: u64, bits: u32, constants: &[u64]) -> u64 {
        let draw = self.draw_bits(key);
        let mask = u64::MAX >> (64 - bits);
        let random_bits = draw >> 8;
        let constant = |draw: u64| constants[(draw % constants.len() as u64) as usize];
        let delta = [0, 0, 1, u64::MAX][(draw >> 4 & 3) as usize];
        let value = match draw & 15 {
            0..=1 => random_bits % 2,
            2..=4 => random_bits % 9,
            5..=9 if !constants.is_empty() => constant(random_bits).wrapping_add(delta),
            10 if !constants.is_empty() => {
                let a = constant(random_bits);
                let b = constant(mix_bits(random_bits));
                [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_neg(), (mask >> 1).wrapping_sub(a)]
                    [(draw >> 6 & 3) as usize]
                    .wrapping_add(delta)
            }
            5..=7 => random_bits % 300,
            8 | 11 | 12 => [mask, mask >> 1, !(mask >> 1), mask - 1][(random_bits % 4) as usize],
            13 => (1u64 << (random_bits % u64::from(bits))).wrapping_add(delta),
            14 => (random_bits % 100).wrapping_neg(),
            _ => mix_bits(random_bits),
        };
        value & mask
    }

    pub fn drawn_keys(&self) -> &[u64] {
        &self.drawn_keys
    }

    pub fn peek_bits(&self, key: u64) -> u64 {
        self.overrides.get(&key).copied().unwrap_or_else(|| self.seed.map_or(0, |seed| mix_bits(seed ^ key)))
    }

    /// Returns the override of `key` without recording a draw, so that shrinking never changes it.
    pub fn get_override(&self, key: u64) -> Option<u64> {
        self.overrides.get(&key).copied()
    }

    /// Returns a copy with no recorded draws, in which keys without an override use `seed`.
    pub fn with_seed(&self, seed: u64) -> Choices {
        Choices { seed: Some(seed), ..self.with_overrides([]) }
    }

    /// Returns a copy with no recorded draws, in which each `(key, value)` of `changes` is an override.
    pub fn with_overrides(&self, changes: impl IntoIterator<Item = (u64, u64)>) -> Choices {
        let mut choices = Choices {
            seed: self.seed,
            enumeration_index: self.enumeration_index,
            overrides: self.overrides.clone(),
            ..Choices::default()
        };
        choices.overrides.extend(changes);
        choices
    }
}
