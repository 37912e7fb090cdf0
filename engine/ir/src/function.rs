//! A function: ordered blocks of ordered instructions, in arenas.
//!
//! Indices are not reused, so an erased instruction or block remains accessible until
//! [`Function::compact`].

use std::borrow::Cow;
use std::ops::{Index, IndexMut};

use bytes::Bytes;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use crate::{Attrs, CopyId, Effects, Inst, InstData, Span, Sym, Type, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub name: Sym,
    /// The source text. Spans are relative to it, so they do not depend on its offset in the file.
    pub source: Bytes,
    /// A function type.
    pub ty: Type,
    /// The attributes in the function's own text, such as `nounwind` or `isCFGStackified`.
    pub attrs: Attrs,
    pub params: PrimaryMap<Param, ParamData>,
    pub locals: PrimaryMap<Local, LocalData>,
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The blocks that are not erased, in order. The first is the entry.
    pub layout: Vec<Block>,
    insts: PrimaryMap<Inst, InstData>,
    links: PrimaryMap<Inst, Links>,
    copy_count: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "block");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Param(u32);
entity_impl!(Param, "param");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Local(u32);
entity_impl!(Local, "local");

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BlockData {
    pub name: Name,
    pub attrs: Attrs,
    /// The span of its label; empty if it has none or an edit created the block.
    pub span: Span,
    /// The ordered successors, in a dialect that lists them explicitly. With `None`, the terminator
    /// defines them.
    pub successors: Option<Vec<Block>>,
    /// The unwind destination of an EH pad, for exceptions that it does not catch
    /// (`wasmEHFuncInfo`).
    pub unwinds_to: Option<Block>,
    first: PackedOption<Inst>,
    last: PackedOption<Inst>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ParamData {
    pub name: Name,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LocalData {
    pub name: Name,
    pub ty: Type,
    pub attrs: Attrs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Name {
    #[default]
    Unnamed,
    /// A name in the source text, without its sigil. It may be a number.
    Source(Span),
    /// A name hint, which the printer makes unique.
    Hint(Sym),
    /// The unique name assigned to a hint at the end of its pass.
    Assigned(Sym),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Links {
    block: PackedOption<Block>,
    prev: PackedOption<Inst>,
    next: PackedOption<Inst>,
    /// Every method that can modify or move the instruction clears this flag.
    is_unchanged: bool,
}

impl Function {
    pub fn new(name: Sym, source: Bytes) -> Function {
        Function {
            name,
            source,
            ty: Type::VOID,
            attrs: Attrs::EMPTY,
            params: PrimaryMap::new(),
            locals: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            layout: Vec::new(),
            insts: PrimaryMap::new(),
            links: PrimaryMap::new(),
            copy_count: 0,
        }
    }

    /// Returns an identity for a copy operation into this function. Serial number 0 is that of its own cloning.
    pub fn create_copy_id(&mut self) -> CopyId {
        self.copy_count += 1;
        CopyId { function: self.name, serial_number: self.copy_count }
    }

    pub fn reserve(&mut self, instructions: usize) {
        self.insts.reserve(instructions);
        self.links.reserve(instructions);
    }

    /// Returns the size of the instruction arena, including erased instructions, which bounds the
    /// indices.
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// Creates an instruction that is not in a block yet.
    #[inline]
    pub fn create_inst(&mut self, data: InstData) -> Inst {
        self.links.push(Links::default());
        self.insts.push(data)
    }

    /// Creates an instruction at the end of `block`.
    #[inline]
    pub fn append_inst(&mut self, block: Block, data: InstData) -> Inst {
        let inst = self.create_inst(data);
        self.insert_inst(inst, block, None);
        inst
    }

    /// Inserts the detached instruction `inst` into `block` before `next`, or at the end if `next`
    /// is `None`.
    #[inline]
    pub fn insert_inst(&mut self, inst: Inst, block: Block, next: Option<Inst>) {
        let prev = next.map_or(self.blocks[block].last, |next| self.links[next].prev);
        self.links[inst] = Links { block: block.into(), prev, next: next.into(), is_unchanged: false };
        match prev.expand() {
            Some(prev) => self.links[prev].next = inst.into(),
            None => self.blocks[block].first = inst.into(),
        }
        match next {
            Some(next) => self.links[next].prev = inst.into(),
            None => self.blocks[block].last = inst.into(),
        }
    }

    /// Unlinks `inst` from its block, if it is in one.
    pub fn remove_inst(&mut self, inst: Inst) {
        let Links { block, prev, next, .. } = std::mem::take(&mut self.links[inst]);
        let Some(block) = block.expand() else { return };
        match prev.expand() {
            Some(prev) => self.links[prev].next = next,
            None => self.blocks[block].first = next,
        }
        match next.expand() {
            Some(next) => self.links[next].prev = prev,
            None => self.blocks[block].last = prev,
        }
    }

    /// Whether enough instructions are erased to make [compaction](Function::compact) worthwhile.
    pub fn is_sparse(&self) -> bool {
        self.links.values().filter(|links| links.block.is_none()).count() * 3 > self.inst_count()
    }

    /// Drops the erased instructions and renumbers the others in layout order. Does nothing if a
    /// live instruction uses an erased one.
    pub fn compact(&mut self) {
        let mut numbers = SecondaryMap::<Inst, PackedOption<Inst>>::new();
        numbers.resize(self.inst_count());
        let mut insts = PrimaryMap::<Inst, InstData>::with_capacity(self.insts().count());
        for inst in self.insts() {
            numbers[inst] = insts.push(self[inst].clone()).into();
        }
        for operand in insts.values_mut().flat_map(|data| data.operands.iter_mut()) {
            if let Value::Inst(used) = operand {
                let Some(number) = numbers[*used].expand() else { return };
                *used = number;
            }
        }
        let renumbered =
            |link: PackedOption<Inst>| link.expand().and_then(|inst| numbers[inst].expand()).into();
        let mut links = PrimaryMap::with_capacity(insts.len());
        for old in self.insts().map(|inst| self.links[inst]) {
            links.push(Links { prev: renumbered(old.prev), next: renumbered(old.next), ..old });
        }
        for data in self.blocks.values_mut() {
            data.first = renumbered(data.first);
            data.last = renumbered(data.last);
        }
        self.insts = insts;
        self.links = links;
    }

    /// Marks every instruction as unchanged until it is moved or borrowed mutably.
    pub fn mark_unchanged(&mut self) {
        for links in self.links.values_mut() {
            links.is_unchanged = true;
        }
    }

    #[inline]
    pub fn is_unchanged(&self, inst: Inst) -> bool {
        self.links[inst].is_unchanged
    }

    /// Returns `None` for an erased instruction.
    #[inline]
    pub fn block_of(&self, inst: Inst) -> Option<Block> {
        self.links[inst].block.expand()
    }

    #[inline]
    pub fn next(&self, inst: Inst) -> Option<Inst> {
        self.links[inst].next.expand()
    }

    #[inline]
    pub fn prev(&self, inst: Inst) -> Option<Inst> {
        self.links[inst].prev.expand()
    }

    #[inline]
    pub fn first(&self, block: Block) -> Option<Inst> {
        self.blocks[block].first.expand()
    }

    #[inline]
    pub fn last(&self, block: Block) -> Option<Inst> {
        self.blocks[block].last.expand()
    }

    pub fn insts_of(&self, block: Block) -> impl Iterator<Item = Inst> {
        std::iter::successors(self.first(block), |&inst| self.next(inst))
    }

    /// Iterates over the instructions of all blocks, in layout order.
    pub fn insts(&self) -> impl Iterator<Item = Inst> {
        let mut blocks = self.layout.iter();
        let mut next = None;
        std::iter::from_fn(move || {
            let inst = next.or_else(|| blocks.find_map(|&block| self.first(block)))?;
            next = self.next(inst);
            Some(inst)
        })
    }

    /// Yields one entry for each edge, in order, so a block may appear twice.
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        let listed = self.blocks[block].successors.as_deref();
        let terminator =
            self.last(block).filter(|&last| listed.is_none() && self[last].is(Effects::TERMINATOR));
        listed
            .into_iter()
            .flatten()
            .copied()
            .chain(terminator.into_iter().flat_map(|last| self[last].blocks()))
    }

    /// Whether `block` is an exception-handling pad, according to its attributes or its first
    /// instruction.
    pub fn is_pad(&self, block: Block) -> bool {
        let data = &self.blocks[block];
        if data.successors.is_some() {
            return data.attrs.has(crate::sym!("landing-pad"));
        }
        self.find_pad_inst(block).is_some()
    }

    /// Returns the EH pad instruction that starts `block`, after any phis and debug records.
    pub(crate) fn find_pad_inst(&self, block: Block) -> Option<Inst> {
        let first = self.insts_of(block).find(|&inst| !self[inst].is(Effects::PHI | Effects::DEBUG));
        first.filter(|&first| self[first].is(Effects::PAD))
    }

    #[inline(always)]
    pub fn type_of(&self, value: Value) -> Type {
        match value {
            Value::Inst(inst) => self.insts[inst].ty,
            Value::Param(param) => self.params[param].ty,
            Value::Local(local) => self.locals[local].ty,
            Value::Const(constant) => constant.ty(),
            Value::Block(_) => Type::LABEL,
            Value::Type(_) | Value::Word(_) | Value::Hole(_) => Type::METADATA,
        }
    }

    pub fn text(&self, span: Span) -> &[u8] {
        &self.source[span.range()]
    }

    pub fn resolve_name(&self, name: Name) -> Option<Cow<'_, str>> {
        match name {
            Name::Unnamed => None,
            Name::Source(span) => Some(String::from_utf8_lossy(self.text(span))),
            Name::Hint(name) | Name::Assigned(name) => Some(name.as_str().into()),
        }
    }
}

impl Index<Inst> for Function {
    type Output = InstData;

    #[inline]
    fn index(&self, inst: Inst) -> &InstData {
        &self.insts[inst]
    }
}

impl IndexMut<Inst> for Function {
    #[inline]
    fn index_mut(&mut self, inst: Inst) -> &mut InstData {
        self.links[inst].is_unchanged = false;
        &mut self.insts[inst]
    }
}
