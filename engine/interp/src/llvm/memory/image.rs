//! The tags and addresses of globals. Several modules can share one image, in which equal names have equal tags.

use std::ops::Range;

use rewright_ir::llvm::TypeTable;
use rewright_ir::{Layout, Module, Slot, Sym, Symbol, SymbolKind};
use rustc_hash::FxHashMap;

use crate::llvm::value::{Reg, Tag};

/// The maximum number of foreign objects, which the environment creates, in one run. `FOREIGN_LAYOUT` is their
/// default layout.
pub const MAX_FOREIGN_OBJECTS: u32 = 256;
pub const FOREIGN_LAYOUT: Layout = Layout { size: 2048, align: 64 };
/// The offset of a generated pointer in its object, since code may use small negative offsets.
pub const FOREIGN_ORIGIN: u64 = 128;
pub const MAX_FOREIGN_SIZE: u64 = 1 << 16;

pub struct Image {
    /// Indexed by tag. Element 0 is unused.
    pub globals: Vec<Global>,
    tags: FxHashMap<Sym, Tag>,
    pub pointer_bits: u32,
    foreign_base: u64,
}

pub struct Global {
    pub name: Sym,
    pub address: u64,
}

impl Image {
    pub fn new(modules: &[(&dyn Module, &TypeTable)]) -> Image {
        let nothing = Global { name: Sym::EMPTY, address: 0 };
        let pointer_bits = modules[0].1.pointer_bits(0).min(64);
        let mut image =
            Image { globals: vec![nothing], tags: FxHashMap::default(), pointer_bits, foreign_base: 0 };
        let mut address = 0x1_0000u64;
        for name in modules.iter().flat_map(|(module, _)| module.symbol_names()) {
            if image.tags.contains_key(&name) {
                continue;
            }
            let versions: Vec<_> =
                modules.iter().filter_map(|(module, types)| Some((module.symbol(name)?, types))).collect();
            let extents = versions.iter().map(|(symbol, types)| get_global_layout(symbol, types));
            let (size, align) = extents
                .fold((0, 16), |(size, align), extent| (extent.size.max(size), extent.align.max(align)));
            address = address.next_multiple_of(align);
            image.tags.insert(name, image.globals.len() as Tag);
            image.globals.push(Global { name, address });
            // A larger global exceeds the memory limit when it is accessed.
            address += size.min(1 << 40) + 16;
        }
        image.foreign_base = address.next_multiple_of(4096);
        image
    }

    pub fn find_tag(&self, name: Sym) -> Option<Tag> {
        self.tags.get(&name).copied()
    }

    pub fn get_pointer(&self, tag: Tag) -> Reg {
        match self.globals.get(tag as usize) {
            Some(global) => Reg::pointer(tag, global.address),
            None => Reg::pointer(tag, self.get_base_address(tag) + FOREIGN_ORIGIN),
        }
    }

    /// Returns the tags of the foreign objects. These and all lower tags are the same in every module of the image.
    pub fn foreign_tags(&self) -> Range<Tag> {
        self.globals.len() as Tag..self.globals.len() as Tag + MAX_FOREIGN_OBJECTS
    }

    /// Returns the address of the global or foreign object `tag`.
    pub fn get_base_address(&self, tag: Tag) -> u64 {
        let foreign =
            || self.foreign_base + u64::from(tag - self.foreign_tags().start) * 2 * MAX_FOREIGN_SIZE;
        self.globals.get(tag as usize).map_or_else(foreign, |global| global.address)
    }

    /// Returns the last global or foreign object that starts at or before `address`.
    pub fn find_preceding_object(&self, address: u64) -> Tag {
        match address.checked_sub(self.foreign_base).map(|offset| offset / (2 * MAX_FOREIGN_SIZE)) {
            Some(index) if index < MAX_FOREIGN_OBJECTS.into() => self.foreign_tags().start + index as Tag,
            Some(_) => 0,
            None => self.globals.partition_point(|global| global.address <= address) as Tag - 1,
        }
    }

    /// Returns the name of `tag` for messages, such as `@name` or `object3`.
    pub fn format_name(&self, tag: Tag) -> String {
        let foreign = || format!("object{}", tag - self.foreign_tags().start + 1);
        self.globals.get(tag as usize).map_or_else(foreign, |global| format!("@{}", global.name))
    }
}

/// Returns the size and alignment of the allocation for `symbol`.
pub fn get_global_layout(symbol: &Symbol, types: &TypeTable) -> Layout {
    const EMPTY_LAYOUT: Layout = Layout { size: 0, align: 1 };
    if symbol.kind != SymbolKind::Variable {
        return EMPTY_LAYOUT;
    }
    let Layout { size, align: natural } = types.get_layout(symbol.ty).unwrap_or(EMPTY_LAYOUT);
    if !symbol.defined {
        // The type of a declaration may be only a prefix of the real one.
        return Layout { size: size.max(FOREIGN_LAYOUT.size), align: natural.max(FOREIGN_LAYOUT.align) };
    }
    let preferred = if size > 16 { natural.max(16) } else { natural };
    Layout { size, align: symbol.attrs.get_alignment(Slot::Whole).unwrap_or(preferred) }
}
