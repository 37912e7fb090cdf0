//! The fuzzer's seeded pseudorandom number generator.

pub(super) struct Random(fastrand::Rng);

impl Random {
    /// Creates the generator for one of the independent streams of `seed`.
    pub fn new(seed: u64, stream: u64) -> Random {
        let base = fastrand::Rng::with_seed(seed).u64(..);
        Random(fastrand::Rng::with_seed(fastrand::Rng::with_seed(base ^ stream).u64(..)))
    }

    pub fn next_u128(&mut self) -> u128 {
        self.0.u128(..)
    }

    /// Returns a number in `0..count`. `count` must not be 0.
    pub fn next_below(&mut self, count: usize) -> usize {
        self.0.u64(..count as u64) as usize
    }

    /// Returns `true` with a probability of `chance` percent.
    pub fn next_chance(&mut self, chance: usize) -> bool {
        self.next_below(100) < chance
    }

    /// Returns a random element of `items`, which must not be empty.
    pub fn choose_element<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.next_below(items.len())]
    }

    pub fn try_choose_element<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        (!items.is_empty()).then(|| &items[self.next_below(items.len())])
    }

    /// Returns an index with a probability proportional to its weight, or `None` if all `weights` are 0.
    pub fn choose_weighted(&mut self, weights: impl Iterator<Item = usize> + Clone) -> Option<usize> {
        let total: usize = weights.clone().sum();
        let drawn = self.next_below(total.max(1));
        let mut cumulative = 0;
        weights.into_iter().position(|weight| {
            cumulative += weight;
            drawn < cumulative
        })
    }
}
