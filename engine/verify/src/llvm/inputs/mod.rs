//! Generates the inputs of a run: arguments, results of stubbed calls, and the memory that they point to.
//!
//! Memory is generated lazily at its first access, to suit the type of that access. The generated contents
//! are recorded, so that the other program starts from the same memory however it reads it.

pub(super) mod hints;
pub(super) mod values;

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use rewright_interp::llvm::{
    AccessKind, FOREIGN_LAYOUT, FOREIGN_ORIGIN, Image, Leaf, MAX_FOREIGN_OBJECTS, MAX_FOREIGN_SIZE, Memory,
    Reg, Tag, ValueBounds, ValueClass, Word, write_bytes,
};
use rewright_ir::Symbol;
use rewright_ir::arith::{Format, mask};
use rewright_ir::llvm::semantics::Attribute;
use rustc_hash::FxHashMap;

use self::hints::InputHints;
use super::globals::{GlobalInfo, Visibility};
use crate::choices::{Choices, hash_key, mix_bits};

/// The length of a pointer chain when all draws are 0, so that a list traversal terminates.
const DEFAULT_POINTER_DEPTH: u32 = 4;

pub(super) struct InputGenerator {
    pub choices: Choices,
    pub hints: Rc<InputHints>,
    pub image: Rc<Image>,
    pub globals: Rc<[GlobalInfo]>,
    /// Indexed by tag, relative to the first foreign tag.
    objects: Vec<Object>,
    contents: FxHashMap<Tag, Contents>,
    pointers: FxHashMap<u64, Reg>,
    /// The values that AFTER must receive again, regardless of its own attributes.
    pub cached_values: FxHashMap<u64, Vec<Reg>>,
    /// The addresses of generated integers. The program reads these, so a write to one is likely to be
    /// observable.
    pub integer_addresses: Vec<Reg>,
}

struct Object {
    key: u64,
    depth: u32,
    is_noalias: bool,
    is_byval: bool,
    size: u64,
    /// The offsets that BEFORE has accessed or stepped over, or that are `dereferenceable`.
    required_range: Range<u64>,
}

struct Contents {
    words: Vec<Word>,
    /// One bit per byte, set once the byte has been generated.
    generated_mask: Vec<u8>,
}

/// The constraints that attributes impose on a generated value.
#[derive(Default)]
pub(super) struct ValueRequirements {
    pub bounds: Option<Rc<ValueBounds>>,
    pub may_be_poison: bool,
    pub is_noalias: bool,
    pub is_byval: bool,
}

/// The behaviour of all stubs in one run. Only a run whose calls all return gets past hundreds of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StubProfile {
    /// Any call may write, throw, `longjmp` or never return.
    Arbitrary,
    /// Every call returns normally.
    AlwaysReturns,
    /// Every call of one function returns the same value.
    ConstantResult,
}

impl InputGenerator {
    pub fn new(
        choices: Choices,
        hints: Rc<InputHints>,
        image: Rc<Image>,
        globals: Rc<[GlobalInfo]>,
    ) -> InputGenerator {
        InputGenerator {
            choices,
            hints,
            image,
            globals,
            objects: Vec::new(),
            contents: FxHashMap::default(),
            pointers: FxHashMap::default(),
            cached_values: FxHashMap::default(),
            integer_addresses: Vec::new(),
        }
    }

    pub fn draw_stub_profile(&mut self) -> StubProfile {
        match self.choices.draw_below(hash_key("temper"), 6) {
            4 => StubProfile::AlwaysReturns,
            5 => StubProfile::ConstantResult,
            _ => StubProfile::Arbitrary,
        }
    }

    /// Poison and minimal alignments cause undefined behaviour in most functions, so only some runs generate
    /// them.
    fn allows_edge_cases(&mut self) -> bool {
        self.choices.draw_one_in(hash_key("roughness"), 4)
    }

    pub fn draw_poison(&mut self, value_key: u64, period: u64) -> bool {
        self.allows_edge_cases() && self.choices.draw_one_in(hash_key((value_key, "poison")), period)
    }

    /// Returns the smallest `max_count` integers among the generated arguments and results, in ascending
    /// order.
    pub fn collect_integers(&self, max_count: usize) -> Vec<u64> {
        let numbers =
            self.cached_values.values().flatten().filter(|value| value.undef == 0 && value.tag == 0);
        let numbers: BTreeSet<u64> = numbers.map(|value| value.bits).collect();
        numbers.into_iter().take(max_count).collect()
    }

    pub fn get_contents(&self, tag: Tag) -> Option<&[Word]> {
        self.contents.get(&tag).map(|contents| &contents.words[..])
    }

    pub fn get_object_size(&self, tag: Tag) -> Option<u64> {
        self.get_object(tag).map(|object| object.size)
    }

    fn get_object(&self, tag: Tag) -> Option<&Object> {
        self.objects.get(tag.checked_sub(self.image.foreign_tags().start)? as usize)
    }

    /// Returns whether `offsets` are in bounds. An object need be no larger than BEFORE's accesses imply, so
    /// AFTER may not assume more.
    pub fn check_bounds(&mut self, tag: Tag, offsets: Range<u64>, is_after: bool) -> bool {
        let index = tag.wrapping_sub(self.image.foreign_tags().start) as usize;
        let Some(Object { required_range: required, .. }) = self.objects.get_mut(index) else { return true };
        if !is_after {
            *required = required.start.min(offsets.start)..required.end.max(offsets.end);
        }
        required.start <= offsets.start && offsets.end <= required.end
            || !self.choices.draw_one_in(hash_key("tightness"), 2)
    }

    /// Only the program has a pointer to a `noalias` object, and a `byval` copy is dead after the call.
    pub fn get_visibility(&self, tag: Tag) -> Visibility {
        match self.get_object(tag) {
            Some(object) if object.is_byval => Visibility::Hidden,
            Some(object) if object.is_noalias => Visibility::Private,
            _ => Visibility::Public,
        }
    }

    /// Generates one register, which is not poison. `depth` is the number of pointers that were followed to
    /// reach it.
    pub fn generate_leaf(
        &mut self,
        key: u64,
        leaf: &Leaf,
        requirements: &ValueRequirements,
        depth: u32,
    ) -> Reg {
        let bits = leaf.bits;
        Reg::new(match leaf.class {
            ValueClass::Pointer => return self.generate_pointer(key, requirements, depth).truncate(bits),
            ValueClass::Unknown
                if bits == self.image.pointer_bits && self.choices.draw_bits(key) >> 63 == 0 =>
            {
                return self.generate_pointer(key, requirements, depth);
            }
            ValueClass::Boolean => self.choices.draw_below(key, 2),
            ValueClass::Text => match self.choices.draw_bits(key) {
                draw if draw.is_multiple_of(5) => 0,
                draw if draw % 5 == 1 => self.choices.draw_integer(mix_bits(key), 8, &self.hints.constants),
                draw => b"ab01 %"[(draw >> 8) as usize % 6].into(),
            },
            ValueClass::Float => match bits {
                16 => self.generate_float(key, Format::Half) as u64,
                32 => self.generate_float(key, Format::Single) as u64,
                _ => self.generate_float(key, Format::Double) as u64 & mask(bits),
            },
            ValueClass::Integer | ValueClass::Unknown => {
                let value = self.choices.draw_integer(key, bits, &self.hints.constants);
                let outside = requirements.bounds.as_ref().filter(|bounds| !bounds.contains(value.into()));
                let Some(&(low, high)) = outside.and_then(|bounds| bounds.ranges.first()?.first()) else {
                    return Reg::new(value);
                };
                let length = high.wrapping_sub(low) as u64 & mask(bits);
                let low = low as u64;
                low.wrapping_add((value.wrapping_sub(low) & mask(bits)).checked_rem(length).unwrap_or(0))
                    & mask(bits)
            }
        })
    }

    /// Many results are small multiples of 0.25, on which arithmetic is exact under any reassociation.
    pub fn generate_float(&mut self, key: u64, format: Format) -> u128 {
        const BOUNDARY_VALUES: [f64; 9] =
            [0.0, -0.0, 1.0, -1.0, 0.1, 0.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        let draw = self.choices.draw_bits(key);
        let constants = &self.hints.floats;
        let index = (draw >> 8) as usize;
        let sign = if draw & 0x80 == 0 { 0 } else { format.sign_bit() };
        let convert = |double: f64| Format::Double.convert(double.to_bits().into(), format);
        match draw % 8 {
            0 | 1 => convert(BOUNDARY_VALUES[index % BOUNDARY_VALUES.len()]),
            2 | 3 if !constants.is_empty() => {
                let near = convert(f64::from_bits(constants[index % constants.len()]));
                let is_inner =
                    (format.min_normal() + 1..format.infinity() - 1).contains(&(near & !format.sign_bit()));
                if is_inner && format != Format::X87 {
                    [near, near, near + 1, near - 1][(draw >> 4) as usize % 4]
                } else {
                    near
                }
            }
            4 if format == Format::X87 => convert(f64::from_bits(mix_bits(draw))),
            4 => (u128::from(mix_bits(draw)) << 64 | u128::from(mix_bits(!draw))) >> (128 - format.bits()),
            5 => {
                let infinity = format.infinity();
                let greatest = if format == Format::X87 { convert(f64::MAX) } else { infinity - 1 };
                sign | [1, format.min_normal(), greatest, infinity + 1, infinity | format.quiet_bit() | 1]
                    [index % 5]
            }
            6 => convert((index % 17) as f64 - 8.0),
            _ => convert((index % 801) as f64 / 4.0 - 100.0),
        }
    }

    /// Returns a pointer to a new object, an existing object or a global, or null.
    fn generate_pointer(&mut self, key: u64, requirements: &ValueRequirements, depth: u32) -> Reg {
        if let Some(&cached) = self.pointers.get(&key) {
            return cached;
        }
        let bounds = requirements.bounds.as_deref().cloned().unwrap_or_default();
        let may_be_null = !bounds.nonnull && !bounds.rejects_null;
        let draw = self.choices.draw_bits(key);
        let other = (draw >> 8) as usize % self.objects.len().max(1);
        let globals = &self.hints.globals;
        let may_alias =
            !requirements.is_noalias && self.objects.get(other).is_some_and(|object| !object.is_noalias);
        let alias = self.image.get_pointer(self.image.foreign_tags().start + other as Tag);
        let min_alignment = 1 << bounds.align_log2.min(7);
        let pointer = match draw % 20 {
            0..=7 if may_be_null && depth > DEFAULT_POINTER_DEPTH => Reg::ZERO,
            8..=9 if may_be_null => Reg::ZERO,
            // Arguments often alias, because that is a common cause of miscompiles.
            10 if may_alias && depth == 0 => alias.add_offset((4 << (draw >> 4 & 1)).max(min_alignment)),
            11..=14 if may_alias && depth == 0 => alias,
            15 if may_alias => alias,
            16..=17 if !requirements.is_noalias && !globals.is_empty() => {
                self.image.get_pointer(globals[(draw >> 8) as usize % globals.len()])
            }
            // A pointer may have only the alignment that its uses require.
            kind @ (5..=7 | 18) if depth == 0 && kind == 7 || self.allows_edge_cases() => {
                self.allocate_object(key, depth, requirements, (1 << (draw >> 5 & 3)).max(min_alignment))
            }
            _ => self.allocate_object(key, depth, requirements, 0),
        };
        self.pointers.insert(key, pointer);
        pointer
    }

    /// Returns a new object that is dereferenceable in full, or `None` if the object limit is reached.
    pub fn allocate_full_object(&mut self, key: u64) -> Option<Reg> {
        let pointer = Some(self.allocate_object(key, 1, &ValueRequirements::default(), 0))
            .filter(|pointer| pointer.tag != 0)?;
        self.check_bounds(pointer.tag, 0..FOREIGN_LAYOUT.size, false);
        Some(pointer)
    }

    pub fn get_null_object(&mut self) -> Option<Reg> {
        if !self.pointers.contains_key(&hash_key("null")) {
            let object = self.allocate_full_object(hash_key("null"))?;
            self.pointers.insert(hash_key("null"), object);
        }
        self.pointers.get(&hash_key("null")).copied()
    }

    /// Returns a pointer `offset` bytes past the origin of a new object, or null if the object limit is
    /// reached.
    fn allocate_object(
        &mut self,
        key: u64,
        depth: u32,
        requirements: &ValueRequirements,
        offset: u64,
    ) -> Reg {
        if self.objects.len() == MAX_FOREIGN_OBJECTS as usize {
            return Reg::ZERO;
        }
        let start = FOREIGN_ORIGIN + offset;
        let &ValueRequirements { is_noalias, is_byval, .. } = requirements;
        let end =
            start.saturating_add(requirements.bounds.as_ref().map_or(0, |bounds| bounds.dereferenceable));
        let size = end
            .max(start.saturating_add(self.hints.max_copy_length))
            .clamp(FOREIGN_LAYOUT.size, MAX_FOREIGN_SIZE);
        self.objects.push(Object { key, depth, is_noalias, is_byval, size, required_range: start..end });
        self.image
            .get_pointer(self.image.foreign_tags().start + self.objects.len() as Tag - 1)
            .add_offset(offset)
    }

    /// Generates the at most 8 bytes of `leaf` at `offset` in the allocation `tag`, unless they already have
    /// a value.
    pub fn generate_bytes(
        &mut self,
        memory: &mut Memory,
        tag: Tag,
        offset: u64,
        leaf: &Leaf,
        access: AccessKind,
    ) -> Option<Reg> {
        let size = leaf.bits / 8;
        let word_count = memory.allocations()[tag as usize].words.len();
        let new_contents =
            || Contents { words: vec![Word::default(); word_count], generated_mask: vec![0; word_count] };
        let generated_mask = &self.contents.entry(tag).or_insert_with(new_contents).generated_mask;
        let is_missing = |byte_offset: &u64| {
            generated_mask
                .get(*byte_offset as usize / 8)
                .is_some_and(|bits| bits >> (byte_offset % 8) & 1 == 0)
        };
        let missing: smallvec::SmallVec<[u64; 8]> =
            (offset..offset + u64::from(size)).filter(is_missing).collect();
        if missing.is_empty() {
            return None;
        }
        let (value_key, depth) = match self.get_object(tag) {
            Some(object) => (hash_key((object.key, offset)), object.depth + 1),
            None => (hash_key((self.image.globals[tag as usize].name.as_str(), offset)), 1),
        };
        // The bytes that a store overwrites rarely matter, so they do not consume a draw.
        let is_whole = missing.len() == size as usize;
        let is_typed = !matches!(leaf.class, ValueClass::Text | ValueClass::Unknown);
        let value = match access {
            AccessKind::Write => Reg::new(value_key).truncate(size * 8),
            AccessKind::Read(_) if is_whole && is_typed && self.draw_poison(value_key, 8) => {
                Reg::POISON.truncate(size * 8)
            }
            AccessKind::Read(_) if is_whole => {
                self.generate_leaf(value_key, leaf, &ValueRequirements::default(), depth)
            }
            AccessKind::Read(_) => Reg::ZERO,
        };
        let contents = self.contents.get_mut(&tag).expect("just made");
        let (current, initial) = memory.get_contents_mut(tag);
        for words in [&mut contents.words, current].into_iter().chain(initial) {
            if is_whole {
                write_bytes(words, offset, size, value);
            } else {
                for &byte_offset in &missing {
                    write_bytes(words, byte_offset, 1, Reg::new(value.bits >> ((byte_offset - offset) * 8)));
                }
            }
        }
        for byte_offset in missing {
            contents.generated_mask[byte_offset as usize / 8] |= 1 << (byte_offset % 8);
        }
        if matches!(leaf.class, ValueClass::Integer | ValueClass::Boolean) {
            self.integer_addresses.push(Reg::pointer(tag, memory.allocations()[tag as usize].base + offset));
        }
        Some(value)
    }

    /// Returns whether to generate the contents of `symbol` instead of using its initialiser. Code outside
    /// the module may have modified it, and the linker may choose another definition.
    pub fn should_generate_global(&mut self, tag: Tag, symbol: &Symbol) -> bool {
        let global = &self.globals[tag as usize];
        let has = |attribute: Attribute| symbol.attrs.has(attribute);
        let is_replaceable =
            has(Attribute::Weak) || has(Attribute::LinkOnce) || has(Attribute::ExternallyInitialized);
        let is_writable = global.visibility == Visibility::Public && !has(Attribute::Constant);
        let is_runtime_flag = symbol.name.as_str().starts_with("__");
        (is_replaceable || is_writable)
            && !global.is_changed
            && !is_runtime_flag
            && self.choices.draw_one_in(hash_key(("global", symbol.name.as_str())), 3)
    }
}
