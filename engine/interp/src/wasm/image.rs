//! Links a `mir` file: assigns IDs and addresses to its symbols, and lays out its variables in memory.

use rewright_ir::llvm::semantics::Opcode;
use rewright_ir::{Const, ConstKind, Module, Sym, SymbolKind, Type, TypeKind};
use rustc_hash::FxHashMap;

use super::callees::CalleeEffects;
use super::code::{FunctionId, GlobalId, TagId};
use super::environment::{Exec, Stop, unsupported};
use super::from_mir::{Linker, is_64_bit};
use super::memory::{Memory, PAGE};
use crate::{Limit, Limits};

/// The size in bytes of a variable whose size is unknown.
const UNSIZED_VARIABLE_BYTES: u64 = 64;
/// The maximum length of a chain of aliases.
const MAX_ALIASES: usize = 16;

/// Memory starts with the stack, which overflows below address 0. Variables and the heap follow in allocation
/// order.
pub(super) struct Image<'a> {
    pub module: &'a dyn Module,
    pub memory: Memory,
    pub limits: Limits,
    /// The functions, globals and tags, indexed by ID. A function's address is its ID plus one.
    pub symbols: Vec<Sym>,
    ids: FxHashMap<Sym, u32>,
    addresses: FxHashMap<Sym, u64>,
    /// The variables that have an address but not yet their contents.
    uninitialized: Vec<(u64, Const)>,
    end: u64,
}

impl<'a> Image<'a> {
    pub fn new(module: &'a dyn Module, limits: Limits) -> Exec<Image<'a>> {
        let memory = Memory::new(limits.stack.div_ceil(PAGE), None, is_64_bit(module), limits.memory)?;
        let (ids, addresses) = Default::default();
        Ok(Image {
            module,
            end: memory.page_count() * PAGE,
            memory,
            limits,
            symbols: Vec::new(),
            ids,
            addresses,
            uninitialized: Vec::new(),
        })
    }

    pub fn get_id(&mut self, symbol: Sym) -> u32 {
        *self.ids.entry(symbol).or_insert_with(|| {
            self.symbols.push(symbol);
            self.symbols.len() as u32 - 1
        })
    }

    /// Returns the address of `size` zeroed bytes, which are accessible after the next
    /// [`Image::initialize_pending`].
    pub fn reserve_memory(&mut self, size: u64, align: u64) -> u64 {
        let address = self.end.checked_next_multiple_of(align.max(16)).unwrap_or(u64::MAX);
        self.end = address.saturating_add(size.max(1));
        address
    }

    /// Initialises the variables that have been given addresses, and those that they point to.
    pub fn initialize_pending(&mut self) -> Exec<()> {
        loop {
            let missing = self.end.div_ceil(PAGE).saturating_sub(self.memory.page_count());
            if missing > 0 && self.memory.grow(missing, self.limits.memory)? > self.memory.page_count() {
                return Err(Box::new(Stop::Limit(Limit::Memory)));
            }
            let Some((address, value)) = self.uninitialized.pop() else { return Ok(()) };
            self.write_constant(address, value)?;
        }
    }

    fn write_constant(&mut self, address: u64, value: Const) -> Exec<()> {
        match value.kind() {
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => {}
            ConstKind::Bytes(bytes) => self.memory.write(address, bytes.len() as u64)?.copy_from_slice(bytes),
            ConstKind::Aggregate(parts) => {
                let offsets = self.get_field_offsets(value.ty(), parts.iter().map(|part| part.ty()))?;
                for (&part, offset) in parts.iter().zip(offsets) {
                    self.write_constant(address + offset, part)?;
                }
            }
            kind => {
                let bits = if let ConstKind::Int(bits) | ConstKind::Float(bits) = *kind {
                    bits
                } else {
                    self.evaluate_scalar(value)?.into()
                };
                let size = self.size_of(value.ty())?.min(16);
                self.memory.write(address, size)?.copy_from_slice(&bits.to_le_bytes()[..size as usize]);
            }
        }
        Ok(())
    }

    fn evaluate_scalar(&mut self, value: Const) -> Exec<u64> {
        let unknown = || {
            unsupported(format!(
                "the initialiser `{}`",
                self.module.context().dialect().format_constant(value)
            ))
        };
        match value.kind() {
            ConstKind::Zero => Ok(0),
            ConstKind::Int(_) => Ok(value.as_i128().unwrap_or(0) as u64),
            ConstKind::Global(name) => Ok(self.get_address(*name)),
            ConstKind::Expr { opcode, aux, operands, .. } => match (Opcode::from_sym(*opcode), &operands[..])
            {
                (Some(Opcode::BitCast | Opcode::PtrToInt | Opcode::IntToPtr | Opcode::Trunc), &[operand]) => {
                    self.evaluate_scalar(operand)
                }
                (Some(Opcode::Add), &[a, b]) => {
                    Ok(self.evaluate_scalar(a)?.wrapping_add(self.evaluate_scalar(b)?))
                }
                (Some(Opcode::Sub), &[a, b]) => {
                    Ok(self.evaluate_scalar(a)?.wrapping_sub(self.evaluate_scalar(b)?))
                }
                (Some(Opcode::GetElementPtr), &[base, ref indices @ ..]) => {
                    Ok(self.evaluate_scalar(base)?.wrapping_add(self.get_element_offset(*aux, indices)?))
                }
                _ => Err(unknown()),
            },
            _ => Err(unknown()),
        }
    }

    /// Returns the byte offset of a `getelementptr` with `indices` on a pointer to a `pointee`.
    fn get_element_offset(&mut self, pointee: Type, indices: &[Const]) -> Exec<u64> {
        let mut total = 0u64;
        let mut ty = Type::new(TypeKind::Array(0, pointee));
        for &index in indices {
            let index = self.evaluate_scalar(index)?;
            let (offset, part) = match self.module.context().resolve_type(ty).map(Type::kind) {
                Some(TypeKind::Struct { fields, .. }) if index < fields.len() as u64 => (
                    self.get_field_offsets(ty, fields.iter().copied())?[index as usize],
                    fields[index as usize],
                ),
                Some(&TypeKind::Array(_, element)) => (index.wrapping_mul(self.size_of(element)?), element),
                _ => return Err(unsupported("a constant `getelementptr` into this type")),
            };
            total = total.wrapping_add(offset);
            ty = part;
        }
        Ok(total)
    }

    /// Returns the byte offset of each field of an aggregate.
    fn get_field_offsets(&self, whole: Type, parts: impl Iterator<Item = Type>) -> Exec<Vec<u64>> {
        let context = self.module.context();
        let is_packed = matches!(
            context.resolve_type(whole).map(Type::kind),
            Some(TypeKind::Struct { packed: true, .. })
        );
        let mut end = 0u64;
        let next_offset = |part: Type| {
            let align =
                if is_packed { 1 } else { context.get_layout(part).map_or(1, |layout| layout.align.max(1)) };
            let start = end.next_multiple_of(align);
            end = start + self.size_of(part)?;
            Ok(start)
        };
        parts.map(next_offset).collect()
    }

    fn size_of(&self, ty: Type) -> Exec<u64> {
        let context = self.module.context();
        Ok(context
            .get_layout(ty)
            .ok_or_else(|| unsupported(format!("the size of `{}`", context.dialect().format_type(ty))))?
            .size)
    }

    /// Returns the aliasee of `symbol`, or `symbol` itself if it is no alias.
    fn resolve_alias(&self, symbol: Sym) -> Sym {
        let target = |name: &Sym| {
            self.module.symbol(*name).filter(|found| found.kind == SymbolKind::Alias)?.value?.as_global()
        };
        std::iter::successors(Some(symbol), target).take(MAX_ALIASES).last().unwrap_or(symbol)
    }
}

impl Linker for Image<'_> {
    fn get_address(&mut self, symbol: Sym) -> u64 {
        let name = self.resolve_alias(symbol);
        if let Some(&address) = self.addresses.get(&name) {
            return address;
        }
        let address = match self.module.symbol(name).filter(|found| found.kind != SymbolKind::Function) {
            None => u64::from(self.get_id(name)) + 1,
            Some(variable) => {
                let layout =
                    if variable.defined { self.module.context().get_layout(variable.ty) } else { None };
                let address = self.reserve_memory(
                    layout.map_or(UNSIZED_VARIABLE_BYTES, |layout| layout.size),
                    layout.map_or(1, |layout| layout.align),
                );
                self.uninitialized.extend(variable.value.map(|value| (address, value)));
                address
            }
        };
        self.addresses.insert(name, address);
        address
    }

    fn get_function_id(&mut self, symbol: Sym) -> FunctionId {
        self.get_id(self.resolve_alias(symbol))
    }

    fn get_global_id(&mut self, symbol: Sym) -> GlobalId {
        self.get_id(symbol)
    }

    fn get_tag_id(&mut self, symbol: Sym) -> TagId {
        self.get_id(symbol)
    }

    fn may_throw(&self, callee: Sym) -> bool {
        CalleeEffects::of(self.module, callee).may_throw
    }
}
