//! Checks that the values which AFTER exposes, and its memory, refine a snapshot of BEFORE's.
//!
//! An allocation that the programs do not share is identified only by how it is reached: AFTER's pointer must
//! be at the same offset of an allocation with matching contents, regardless of its address and its
//! allocator.

pub(super) mod alias_metadata;
pub(super) mod snapshot;
pub(super) mod termination;

use rewright_interp::llvm::{Exec, LABEL_OFFSETS, Leaf, Liveness, Reg, Tag, ValueClass, Word, read_bytes};
use rewright_ir::SymbolKind;

use self::snapshot::Snapshot;
use super::{AllocationId, Run, Undefinedness, stop_at_difference};
use crate::{Difference, DifferenceKind, TracePoint};

/// The pairs of an allocation of BEFORE and one of AFTER that remain to be compared.
type Worklist = Vec<(Tag, Tag)>;

impl Run<'_, '_> {
    /// Returns whether AFTER's `values` refine `expected`. If they do, any difference in memory stops the
    /// run.
    pub(super) fn check_refinement(
        &mut self,
        snapshot: &Snapshot,
        expected: &[Reg],
        values: &[Reg],
        point: &TracePoint,
    ) -> Exec<bool> {
        let mut earlier = std::mem::take(&mut self.checker_mut().cursor.counterparts);
        let mut worklist = Worklist::new();
        for &tag in &snapshot.escaped {
            if let Some(counterpart) = earlier.remove(&tag) {
                self.checker_mut().cursor.counterparts.insert(tag, counterpart);
                worklist.push((tag, counterpart.tag));
            }
        }
        if expected.len() != values.len()
            || !expected
                .iter()
                .zip(values)
                .all(|(&old, &new)| self.refines_value(snapshot, old, new, &mut worklist))
        {
            return Ok(false);
        }
        let seen = snapshot.objects.keys().copied().filter(|&tag| self.is_shared(tag));
        let unseen = self
            .memory()
            .written()
            .iter()
            .map(|&(tag, _)| tag)
            .filter(|tag| !snapshot.objects.contains_key(tag) && !snapshot.exclusive.contains(tag));
        worklist.extend(
            seen.chain(unseen.filter(|&tag| self.is_in_scope(tag, snapshot.scope))).map(|tag| (tag, tag)),
        );
        worklist.sort_unstable_by(|a, b| b.cmp(a));
        while let Some((old, new)) = worklist.pop() {
            self.check_object(snapshot, (old, new), &mut worklist, point)?;
        }
        match (snapshot.volatile_accesses, self.checker_mut().cursor.volatile_accesses) {
            (Some(old), new) if old != new => {
                let [old, new] = [old, new].map(|count| format!("has made {count} of them"));
                let kind = DifferenceKind::VolatileAccesses { point: point.clone() };
                stop_at_difference(Difference::new(kind, old, new))
            }
            _ => Ok(true),
        }
    }

    /// If `old` points to an unshared allocation, also pairs that with the allocation that `new` points into.
    fn refines_value(&mut self, snapshot: &Snapshot, old: Reg, new: Reg, worklist: &mut Worklist) -> bool {
        let refines = self.match_values(snapshot, old, new, worklist);
        if !refines && (new.is_poison() || new.undef & !old.undef != 0) {
            self.checker_mut().cursor.undefinedness =
                Some(if new.is_poison() { Undefinedness::Poison } else { Undefinedness::UndefinedBits });
        }
        refines
    }

    /// Whether `value` is a `blockaddress`.
    pub(super) fn is_label_address(&self, value: Reg) -> bool {
        let Some(global) = self.image().globals.get(value.tag as usize) else { return false };
        value.tag != 0
            && value.undef == 0
            && LABEL_OFFSETS.contains(&value.bits.wrapping_sub(global.address))
            && self
                .program()
                .module
                .symbol(global.name)
                .is_none_or(|symbol| symbol.kind == SymbolKind::Function)
    }

    fn match_values(&mut self, snapshot: &Snapshot, old: Reg, new: Reg, worklist: &mut Worklist) -> bool {
        // Outside its function, a label's address can only be compared with null. Passes rename and delete blocks.
        if self.is_label_address(old) {
            return new.undef == 0 && new.bits != 0;
        }
        let is_unshared = !self.is_shared(old.tag) && old.undef == 0;
        let (Some(object), true) = (snapshot.objects.get(&old.tag), is_unshared) else {
            return old.is_poison()
                || !new.is_poison() && ((old.bits ^ new.bits) | new.undef) & !old.undef == 0;
        };
        let new = self.resolve_pointer(new);
        if new.undef != 0 || new.tag == 0 || self.materialize_object(new.tag).is_err() {
            return object.words.is_none() && new.undef == 0 && new.bits != 0;
        }
        let allocation = self.get_allocation(new.tag);
        let offset = new.bits.wrapping_sub(allocation.base);
        let serial = allocation.serial;
        let counterpart = self.checker_mut().cursor.counterparts.entry(old.tag).or_insert_with(|| {
            worklist.push((old.tag, new.tag));
            AllocationId { tag: new.tag, serial }
        });
        object.words.is_none() || counterpart.tag == new.tag && offset == old.bits.wrapping_sub(object.base)
    }

    fn check_object(
        &mut self,
        snapshot: &Snapshot,
        (old, new): (Tag, Tag),
        worklist: &mut Worklist,
        point: &TracePoint,
    ) -> Exec<()> {
        let changes = match snapshot.objects.get(&old).map(|object| &object.words) {
            Some(Some(words)) => &words[..],
            None if self.is_shared(old) => &[],
            _ => return Ok(()),
        };
        if changes.is_empty() && self.get_allocation(new).state == Liveness::Untouched {
            return Ok(());
        }
        self.materialize_object(new)?;
        self.require_live((old, new), point)?;
        let initial_words = snapshot.objects.get(&old).map_or(&[][..], |object| &object.initial_words);
        for (index, word) in self.collect_expected_words((old, new), changes, initial_words) {
            let actual = self
                .get_allocation(new)
                .words
                .get(index)
                .map_or(Word::UNDEF, |&word| self.to_external_word(word));
            let size = if self.pointer_size() > 4 { 8 } else { 4 };
            for offset in (0..8).step_by(size as usize) {
                // In memory, poison and uninitialised bits are not distinguished.
                let [expected_part, actual_part] = [word, actual]
                    .map(|word| read_bytes(&[word], offset, size))
                    .map(|part| Reg { bits: part.bits & !part.undef, ..part });
                if !self.refines_value(snapshot, expected_part, actual_part, worklist) {
                    let offset = index as u64 * 8 + offset;
                    return self.report_memory_difference(
                        snapshot,
                        new,
                        offset,
                        size,
                        [expected_part, actual_part],
                        point,
                    );
                }
            }
        }
        Ok(())
    }

    fn require_live(&mut self, (old, new): (Tag, Tag), point: &TracePoint) -> Exec<()> {
        let counterpart = self.checker_mut().cursor.counterparts.get(&old).copied();
        let allocation = self.get_allocation(new);
        let is_reused = counterpart.is_some_and(|counterpart| counterpart.serial != allocation.serial);
        let after = match allocation.state {
            Liveness::Live if !is_reused => return Ok(()),
            Liveness::Hidden => "makes a `tail` call, which may not use it",
            _ => "has ended its lifetime",
        };
        let kind = DifferenceKind::DeadObject { object: self.describe_allocation(new), point: point.clone() };
        stop_at_difference(Difference::new(kind, "still has it".into(), after.into()))
    }

    /// Returns BEFORE's value of each word that BEFORE changed, or that AFTER changed in a shared object.
    fn collect_expected_words(
        &self,
        (old, new): (Tag, Tag),
        changes: &[(usize, Word)],
        initial_words: &[Word],
    ) -> Vec<(usize, Word)> {
        let words = &self.get_allocation(new).words;
        let initial = self.get_initial_contents(new);
        let mut expected = changes.to_vec();
        // Bytes that have been generated since the snapshot were zero in it.
        for ((index, word), at_snapshot) in expected.iter_mut().zip(initial_words) {
            let now = initial.unwrap_or(words)[*index];
            word.bits ^= at_snapshot.bits ^ now.bits;
            word.undef ^= at_snapshot.undef ^ now.undef;
            word.tags = [0, 1].map(|half| word.tags[half] ^ at_snapshot.tags[half] ^ now.tags[half]);
        }
        if let Some(initial) = initial
            && self.is_comparable_by_changes(old)
        {
            let is_listed = |index| changes.binary_search_by_key(&index, |&(index, _)| index).is_ok();
            let all = initial.iter().copied().enumerate();
            expected.extend(all.filter(|&(index, word)| word != words[index] && !is_listed(index)));
            expected.sort_by_key(|&(index, _)| index);
        }
        expected
    }

    fn report_memory_difference(
        &self,
        snapshot: &Snapshot,
        tag: Tag,
        mut offset: u64,
        mut size: u32,
        mut values: [Reg; 2],
        point: &TracePoint,
    ) -> Exec<()> {
        // A difference within one half of a word is most likely that of an `int`.
        let differing_bits = ((values[0].bits ^ values[1].bits) | values[1].undef) & !values[0].undef;
        if size == 8
            && values.iter().all(|value| value.tag == 0)
            && (differing_bits >> 32 == 0 || differing_bits as u32 == 0)
        {
            let shift = if differing_bits >> 32 == 0 { 0 } else { 32 };
            values = values
                .map(|value| Reg::with_undef_bits(value.bits >> shift, value.undef >> shift).truncate(32));
            offset += shift / 8;
            size = 4;
        }
        let allocation = self.get_allocation(tag);
        let size = size.min(allocation.size.saturating_sub(offset).clamp(1, 8) as u32);
        let leaf = Leaf { offset: None, bits: size * 8, class: ValueClass::Integer };
        let is_unshared = snapshot.objects.contains_key(&values[0].tag) && !self.is_shared(values[0].tag);
        let before = if is_unshared {
            "a pointer to a block of its own".into()
        } else {
            self.format_leaf(&leaf, values[0].truncate(size * 8))
        };
        let address = self.format_pointer(Reg::pointer(tag, allocation.base + offset));
        let kind = DifferenceKind::Memory { address, point: point.clone() };
        let after = self.format_leaf(&leaf, values[1].truncate(size * 8));
        let difference = Difference::new(kind, format!("has {before} there"), format!("has {after} there"));
        let [old, new] = values.map(|value| [value.truncate(size * 8)]);
        stop_at_difference(difference.with_values(&old, &new))
    }
}
