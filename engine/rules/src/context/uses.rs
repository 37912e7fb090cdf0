//! The use lists (def-use chains) of a function, updated incrementally at a cost proportional to the edits.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rewright_ir::{Block, Function, Inst, Local, Param, Sym, Value};
use rustc_hash::FxHashMap;

/// A linked list for each value. An edited instruction is registered again under a new version, and its stale
/// entries are unlinked on the next traversal.
#[derive(Default)]
pub(crate) struct Uses {
    heads: Heads,
    entries: PrimaryMap<EntryId, Entry>,
    versions: SecondaryMap<Inst, u32>,
    is_edited: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct EntryId(u32);
entity_impl!(EntryId);

type Link = PackedOption<EntryId>;

#[derive(Default)]
struct Heads {
    insts: SecondaryMap<Inst, Link>,
    params: SecondaryMap<Param, Link>,
    blocks: SecondaryMap<Block, Link>,
    locals: SecondaryMap<Local, Link>,
    globals: FxHashMap<Sym, Link>,
}

#[derive(Clone, Copy)]
struct Entry {
    user: Inst,
    index: u32,
    version: u32,
    next: Link,
}

impl Heads {
    #[inline(always)]
    fn get_head(&mut self, value: Value) -> Option<&mut Link> {
        Some(match value {
            Value::Inst(inst) => &mut self.insts[inst],
            Value::Param(param) => &mut self.params[param],
            Value::Block(block) => &mut self.blocks[block],
            Value::Local(local) => &mut self.locals[local],
            Value::Const(constant) => self.globals.entry(constant.as_global()?).or_default(),
            _ => return None,
        })
    }
}

impl Uses {
    /// Builds the use lists of `function`, each in layout order.
    pub fn new(function: &Function) -> Uses {
        let mut uses = Uses::default();
        uses.heads.insts.resize(function.inst_count());
        uses.heads.blocks.resize(function.blocks.len());
        uses.heads.params.resize(function.params.len());
        uses.entries.reserve(function.inst_count() * 2);
        for &block in function.layout.iter().rev() {
            for inst in std::iter::successors(function.last(block), |&inst| function.prev(inst)) {
                uses.register_operands(function, inst, 0);
            }
        }
        uses
    }

    pub fn is_in_layout_order(&self) -> bool {
        !self.is_edited
    }

    pub fn mark_edited(&mut self) {
        self.is_edited = true;
    }

    /// Registers the operands of `inst`, which is new or has changed operands.
    pub fn update_operands(&mut self, function: &Function, inst: Inst) {
        self.versions[inst] += 1;
        self.register_operands(function, inst, self.versions[inst]);
    }

    #[inline]
    fn register_operands(&mut self, function: &Function, user: Inst, version: u32) {
        for (index, &operand) in function[user].operands.iter().enumerate().rev() {
            if let Some(head) = self.heads.get_head(operand) {
                *head = self.entries.push(Entry { user, index: index as u32, version, next: *head }).into();
            }
        }
    }

    /// Calls `visit` with the user and operand index of each use of `value` in `function`.
    pub fn for_each_use(&mut self, function: &Function, value: Value, mut visit: impl FnMut(Inst, u32)) {
        let Some(head) = self.heads.get_head(value) else { return };
        let mut link = *head;
        let mut previous = None;
        while let Some(id) = link.expand() {
            let entry = self.entries[id];
            if entry.version == self.versions[entry.user] && function.block_of(entry.user).is_some() {
                visit(entry.user, entry.index);
                previous = Some(id);
            } else {
                *previous.map_or(&mut *head, |previous| &mut self.entries[previous].next) = entry.next;
            }
            link = entry.next;
        }
    }
}
