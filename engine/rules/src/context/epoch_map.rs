//! A dense map from small integers that is cleared in constant time.

#[derive(Default)]
pub(crate) struct EpochMap {
    /// A slot is occupied only if its first field equals this epoch.
    epoch: u32,
    slots: Vec<(u32, u32)>,
}

/// The epoch of vacant slots, which `EpochMap::epoch` never reaches.
const VACANT_EPOCH: u32 = u32::MAX;

impl EpochMap {
    pub fn clear(&mut self) {
        if self.epoch + 1 == VACANT_EPOCH {
            *self = EpochMap::default();
        }
        self.epoch += 1;
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<u32> {
        self.slots.get(index).filter(|slot| slot.0 == self.epoch).map(|slot| slot.1)
    }

    /// Returns the previous value at `index`.
    #[inline]
    pub fn insert(&mut self, index: usize, value: u32) -> Option<u32> {
        if index >= self.slots.len() {
            self.grow_slots(index);
        }
        let (epoch, old) = std::mem::replace(&mut self.slots[index], (self.epoch, value));
        (epoch == self.epoch).then_some(old)
    }

    #[inline]
    pub fn get_or_insert(&mut self, index: usize, value: u32) -> u32 {
        self.get(index).unwrap_or_else(|| self.insert(index, value).unwrap_or(value))
    }

    #[inline]
    pub fn remove(&mut self, index: usize) -> Option<u32> {
        let value = self.get(index)?;
        self.slots[index].0 = VACANT_EPOCH;
        Some(value)
    }

    #[cold]
    fn grow_slots(&mut self, index: usize) {
        self.slots.resize((index + index / 2).max(256), (VACANT_EPOCH, 0));
    }
}

/// Clears `map`. Frees a large allocation, since clearing it in every later round would cost more than regrowing
/// it.
pub(crate) fn recycle_map<K, V>(map: &mut rustc_hash::FxHashMap<K, V>) {
    if map.capacity() > 2048 {
        *map = Default::default();
    }
    map.clear();
}

/// Like `recycle_map`, for a `HashTable`.
pub(crate) fn recycle_table<T>(table: &mut hashbrown::HashTable<T>) {
    if table.capacity() > 4096 {
        *table = Default::default();
    }
    table.clear();
}
