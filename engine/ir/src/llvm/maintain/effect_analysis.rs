//! Finds the side effects that edits add to a function.
//!
//! Effects are collected by underlying object and by callee. Those of the new code, minus those of the code that it
//! replaces or copies, are the added ones. So rewriting an access or a call adds nothing, even in a function whose
//! attributes state more than this analysis could derive from its body.

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::postconditions;
use super::side_effects::{Behaviours, PointerUses, SideEffects};
use super::underlying_objects::{find_underlying_objects, get_base_pointers, is_local, is_pointer_type};
use crate::llvm::context::LlvmContext;
use crate::llvm::semantics::annotations::{MemoryEffects, MemoryLocation};
use crate::llvm::semantics::{AtomicOrdering, Attribute, Intrinsic, Opcode, OpcodeClass, is_reserved_name};
use crate::llvm::shape;
use crate::{
    Annotations, Attrs, CalleeEffects, Const, CopyTarget, EditLog, Effects, Function, Inst, InstData, Slot,
    Sym, SymbolKind, Symbols, Type, Value,
};

/// The function attribute that excludes each behaviour of a call.
const EXCLUDING_ATTRIBUTES: [(Behaviours, Attribute); 6] = [
    (Behaviours::UNWINDS, Attribute::NoUnwind),
    (Behaviours::DIVERGES, Attribute::WillReturn),
    (Behaviours::FREES, Attribute::NoFree),
    (Behaviours::SYNCHRONIZES, Attribute::NoSync),
    (Behaviours::CALLS_BACK, Attribute::NoCallback),
    (Behaviours::TRAPS, Attribute::Speculatable),
];

/// Returns the added effects, and whether an alloca escapes that did not before.
pub(super) fn find_added_effects(
    function: &Function,
    log: &EditLog,
    context: &LlvmContext,
    symbols: &dyn Symbols,
) -> (SideEffects, bool) {
    let mut added = Collector::new(function, context, symbols);
    added.add_redirected_accesses(log);
    for region in &log.copies {
        let may_add_effects = match region.target {
            CopyTarget::SameFunction | CopyTarget::SameFunctionBlocks => region.has_substitutions,
            CopyTarget::Elsewhere(_) => true,
            CopyTarget::Inlined(_) => false,
        };
        if may_add_effects {
            added.add_instructions(region.copies.iter().copied());
        }
    }
    added.add_instructions(log.created.iter().chain(log.modified.keys()).copied());
    if added.uses.is_empty() && added.operations.is_empty() {
        return (SideEffects::default(), false);
    }

    let mut previous = Collector { log: Some(log), ..Collector::new(function, context, symbols) };
    let originals = log.copies.iter().flat_map(|region| &region.originals);
    for &inst in log.erased.iter().chain(originals) {
        previous.add_instruction(&function[inst]);
    }
    for data in log.modified.values() {
        previous.add_instruction(data);
    }
    let escaped: FxHashSet<Value> = previous.iter_captured_locals().collect();
    let has_new_escape = added.iter_captured_locals().any(|object| !escaped.contains(&object));
    added.subtract(&previous);
    (added.summarize(), has_new_escape)
}

/// Returns the effects that `function` gains because its callees have gained those in `callees`.
pub(super) fn find_inherited_effects(
    function: &Function,
    callees: &CalleeEffects,
    context: &LlvmContext,
    symbols: &dyn Symbols,
) -> SideEffects {
    let mut collector = Collector::new(function, context, symbols);
    for call in function.insts().map(|inst| &function[inst]) {
        if let Some(effects) = get_callee_key(call).and_then(|key| callees.get(&key)) {
            collector.add_call(call, effects);
        }
    }
    collector.summarize()
}

/// Returns the effects that a call of `old` gains if it calls `new`.
pub(super) fn find_replacement_effects(
    old: Sym,
    new: Sym,
    context: &LlvmContext,
    symbols: &dyn Symbols,
) -> SideEffects {
    let Some(header) = symbols.symbol(old).filter(|symbol| symbol.kind == SymbolKind::Function) else {
        return SideEffects::default();
    };
    let create_call = |callee| {
        let mut call = InstData { effects: Effects::CALL, ..InstData::new(Opcode::Call.sym()) };
        call.operands.push(Value::Const(Const::global(callee)));
        call.operands.extend(header.ty.signature().0.iter().map(|&ty| Value::Const(Const::zero(ty))));
        call
    };
    let mut effects = find_call_effects(&create_call(new), context, symbols);
    let new_attrs = symbols.symbol(new).map_or(Attrs::EMPTY, |symbol| symbol.attrs);
    if !postconditions::are_implied(context.expand_aliases(header.attrs), context.expand_aliases(new_attrs)) {
        postconditions::add_all_violations(&mut effects, header.ty.signature().0.len());
    }
    let mut previous = find_call_effects(&create_call(old), context, symbols);
    if previous.merge(&effects) { effects } else { SideEffects::default() }
}

/// Returns the key of `data` in [`CalleeEffects`], or `None` if it calls no function.
pub(super) fn get_callee_key(data: &InstData) -> Option<Option<Sym>> {
    (data.is(Effects::CALL) && !shape::is_inline_assembly(data.operands[0])).then(|| data.callee())
}

/// Returns what the attributes of `call` and of its callee allow. The parameters are the call's arguments.
pub(super) fn find_call_effects(
    call: &InstData,
    context: &LlvmContext,
    symbols: &dyn Symbols,
) -> SideEffects {
    let intrinsic = Intrinsic::of(call);
    // These affect only the function's own frame.
    if matches!(intrinsic, Some(Intrinsic::Stacksave | Intrinsic::Stackrestore)) {
        return SideEffects::default();
    }
    let header = call.callee().and_then(|callee| symbols.symbol(callee));
    let attrs = match call.callee() {
        Some(callee) => context.get_call_attributes(
            call.attrs,
            callee,
            header.map_or(Attrs::EMPTY, |header| header.attrs),
            1,
        ),
        None => context.expand_aliases(call.attrs),
    };
    let memory = MemoryEffects::of(attrs.list());
    let mut effects = SideEffects { memory, ..SideEffects::default() };
    for (behaviour, key) in EXCLUDING_ATTRIBUTES {
        effects.behaviours.set(behaviour, !attrs.has(key));
    }
    if attrs.has(Attribute::ReadOnly) {
        effects.behaviours -= Behaviours::FREES;
    }
    // `memcpy` and its like synchronize only if their last argument makes them volatile.
    let is_plain_transfer = intrinsic.is_some_and(Intrinsic::is_memory_intrinsic)
        && matches!(call.main_operands().last(), Some(Value::Const(is_volatile)) if is_volatile.is_zero());
    if attrs.has(Attribute::ReadNone) && !attrs.has(Attribute::Convergent) || is_plain_transfer {
        effects.behaviours -= Behaviours::SYNCHRONIZES;
    }
    if shape::is_inline_assembly(call.operands[0]) {
        effects.behaviours -= Behaviours::CALLS_BACK;
    }
    for operand_index in 1..call.main_operands().len() {
        let has = |key: Attribute| attrs.get(Slot::Operand(operand_index as u32), key).is_some();
        let mut uses = PointerUses::from_access(memory.get_access(MemoryLocation::Arguments));
        uses.set(
            PointerUses::FREES,
            effects.behaviours.contains(Behaviours::FREES) && !has(Attribute::NoFree),
        );
        uses.set(PointerUses::CAPTURES, !has(Attribute::NoCapture));
        if has(Attribute::ReadOnly) {
            uses -= PointerUses::WRITES | PointerUses::FREES;
        }
        if has(Attribute::WriteOnly) {
            uses -= PointerUses::READS;
        }
        effects.add_parameter_uses(
            operand_index - 1,
            if has(Attribute::ByVal) { PointerUses::READS } else { uses },
        );
    }
    effects
}

/// The callee that has an effect, or `None` for an intrinsic or any other instruction.
type Callee = Option<Value>;

struct Collector<'a> {
    function: &'a Function,
    context: &'a LlvmContext,
    symbols: &'a dyn Symbols,
    /// Present while collecting from code that has been erased, whose operands were not redirected.
    log: Option<&'a EditLog>,
    /// Keyed by underlying object.
    uses: FxHashMap<(Value, Callee), PointerUses>,
    /// The effects that involve no pointer operand.
    operations: FxHashMap<Callee, (MemoryEffects, Behaviours)>,
    /// Each pointer that is stored in an alloca, with that alloca.
    spills: Vec<(Value, Value)>,
}

impl<'a> Collector<'a> {
    fn new(function: &'a Function, context: &'a LlvmContext, symbols: &'a dyn Symbols) -> Collector<'a> {
        Collector {
            function,
            context,
            symbols,
            log: None,
            uses: FxHashMap::default(),
            operations: FxHashMap::default(),
            spills: Vec::new(),
        }
    }

    fn add_instructions(&mut self, insts: impl Iterator<Item = Inst>) {
        let function = self.function;
        for inst in insts.filter(|&inst| function.block_of(inst).is_some()) {
            self.add_instruction(&function[inst]);
        }
    }

    fn add_instruction(&mut self, data: &InstData) {
        use OpcodeClass::*;
        let class = OpcodeClass::of(data.opcode);
        let operands = data.main_operands();
        let mut behaviours = Behaviours::empty();
        let mut memory = MemoryEffects::default();
        match class {
            Call | Invoke | CallBr => {
                return self.add_call(data, &find_call_effects(data, self.context, self.symbols));
            }
            Load => self.add_uses(operands[0], None, PointerUses::READS),
            Store => {
                self.add_uses(operands[1], None, PointerUses::WRITES);
                self.add_stored_value(operands[0], operands[1]);
            }
            CmpXchg | AtomicRmw | VaArg => {
                self.add_uses(operands[0], None, PointerUses::READS | PointerUses::WRITES);
                for &value in &operands[1..] {
                    self.add_stored_value(value, operands[0]);
                }
            }
            ICmp => {
                let is_null =
                    |operand: &Value| matches!(operand, Value::Const(constant) if constant.is_zero());
                let is_null_test = operands.iter().any(is_null);
                let uses = if is_null_test { PointerUses::COMPARES_TO_NULL } else { PointerUses::COMPARES };
                for &operand in operands {
                    self.add_uses(operand, None, uses);
                }
            }
            Cast if !is_pointer_type(data.ty) => self.add_captures(operands),
            InsertValue | InsertElement => self.add_captures(operands),
            Ret => {
                behaviours |= Behaviours::RETURNS;
                self.add_returned_pointers(operands);
            }
            Unreachable => behaviours |= Behaviours::TRAPS,
            Fence | Unknown => memory = MemoryEffects::UNKNOWN,
            IntBinary | Division | FloatBinary | FNeg | Freeze | FCmp | Cast | Select | Phi | Alloca => {}
            GetElementPtr | ExtractElement | ShuffleVector | ExtractValue | Debug(_) => {}
            Br | Switch | IndirectBr | Resume | LandingPad | CatchSwitch | FuncletPad | CatchRet
            | CleanupRet => {}
        }
        behaviours.set(Behaviours::UNWINDS, data.is(Effects::THROWS));
        if data.is(Effects::TRAPS) {
            behaviours |= Behaviours::TRAPS;
        }
        if data.attrs.has(Attribute::Volatile) {
            memory = MemoryEffects::INACCESSIBLE;
            behaviours |= Behaviours::SYNCHRONIZES;
            behaviours.set(Behaviours::DIVERGES, class != Load);
        }
        let is_ordered = |key| {
            let ordering = data.attrs.get_word(key);
            ordering.is_some_and(|ordering| {
                ordering != AtomicOrdering::Unordered && ordering != AtomicOrdering::Monotonic
            })
        };
        if is_ordered(Attribute::Ordering) || is_ordered(Attribute::FailureOrdering) {
            behaviours |= Behaviours::SYNCHRONIZES;
        }
        self.add_operation(None, memory, behaviours);
    }

    /// `effects` are those of the callee, in terms of its parameters.
    fn add_call(&mut self, call: &InstData, effects: &SideEffects) {
        let is_intrinsic = call.callee().is_some_and(is_reserved_name);
        let callee = (!is_intrinsic).then_some(call.operands[0]);
        for (&argument, &uses) in call.main_operands()[1..].iter().zip(&effects.parameters) {
            self.add_uses(argument, callee, uses);
        }
        let mut behaviours = effects.behaviours - Behaviours::RETURNS;
        if call.ty == Type::VOID {
            behaviours -= Behaviours::CHANGES_RESULT;
        }
        if self.catches_all(call) {
            behaviours -= Behaviours::UNWINDS;
        }
        let mut memory = effects.memory.difference(MemoryEffects::ARGUMENTS);
        if effects.behaviours.contains(Behaviours::CALLS_BACK) {
            // Unknown code may hold a captured copy of one of the function's own arguments.
            let access = MemoryEffects::uniform(memory.get_access(MemoryLocation::Other));
            memory = memory.union(MemoryEffects::ARGUMENTS.intersection(access));
        }
        self.add_operation(callee, memory, behaviours);
    }

    /// The unwinder's search phase passes any other pad, so the function unwinds.
    fn catches_all(&self, call: &InstData) -> bool {
        let pad = call.blocks().nth(1).and_then(|block| self.function.find_pad_inst(block));
        let is_null = |clause: &Value| matches!(clause, Value::Const(constant) if constant.is_zero());
        pad.map(|pad| &self.function[pad]).is_some_and(|pad| {
            OpcodeClass::of(pad.opcode) == OpcodeClass::LandingPad && pad.operands.iter().any(is_null)
        })
    }

    fn add_operation(&mut self, callee: Callee, memory: MemoryEffects, behaviours: Behaviours) {
        if memory != MemoryEffects::default() || !behaviours.is_empty() {
            let entry = self.operations.entry(callee).or_default();
            *entry = (entry.0.union(memory), entry.1 | behaviours);
        }
    }

    fn add_uses(&mut self, pointer: Value, callee: Callee, uses: PointerUses) {
        for object in find_underlying_objects(self.function, pointer, self.log) {
            *self.uses.entry((object, callee)).or_default() |= uses;
        }
    }

    fn add_captures(&mut self, values: &[Value]) {
        for &value in values {
            self.add_uses(value, None, PointerUses::CAPTURES);
        }
    }

    /// To return a new allocation does not contradict `noalias`.
    fn add_returned_pointers(&mut self, values: &[Value]) {
        for &value in values {
            for object in find_underlying_objects(self.function, value, self.log) {
                if !matches!(object, Value::Inst(inst) if self.is_allocation(inst)) {
                    *self.uses.entry((object, None)).or_default() |= PointerUses::CAPTURES;
                }
            }
        }
    }

    fn iter_captured_locals(&self) -> impl Iterator<Item = Value> {
        let captured = self.uses.iter().filter(|(_, uses)| uses.contains(PointerUses::CAPTURES));
        captured.map(|(&(object, _), _)| object).filter(|&object| is_local(self.function, object))
    }

    fn add_stored_value(&mut self, value: Value, address: Value) {
        if !is_pointer_type(self.function.type_of(value)) {
            return;
        }
        for object in find_underlying_objects(self.function, address, self.log) {
            if self.log.is_none() && is_local(self.function, object) {
                self.spills.push((value, object));
            } else {
                self.add_captures(&[value]);
            }
        }
    }

    /// A pointer that an edit redirects to another object takes the existing accesses and calls along.
    fn add_redirected_accesses(&mut self, log: &EditLog) {
        let function = self.function;
        let mut targets = FxHashSet::default();
        for &(old, new) in &log.replacements {
            self.collect_new_objects(std::iter::once(old), new, &mut targets);
        }
        for (&inst, previous) in &log.modified {
            self.collect_new_objects(
                get_base_pointers(previous).iter().copied(),
                Value::Inst(inst),
                &mut targets,
            );
        }
        if !targets.is_empty() {
            self.add_instructions(function.insts());
            self.uses.retain(|(object, _), _| targets.contains(object));
            self.operations.clear();
        }
    }

    /// Nothing is collected unless the objects of `old_pointers` are identified, since `new` may be equal to them.
    fn collect_new_objects(
        &self,
        old_pointers: impl Iterator<Item = Value>,
        new: Value,
        targets: &mut FxHashSet<Value>,
    ) {
        let old_objects: SmallVec<[Value; 2]> = old_pointers
            .flat_map(|pointer| find_underlying_objects(self.function, pointer, self.log))
            .collect();
        let is_identified = |&object: &Value| match object {
            Value::Const(constant) => !self.is_function(constant),
            Value::Inst(_) => is_local(self.function, object),
            _ => true,
        };
        if !old_objects.is_empty() && old_objects.iter().all(is_identified) {
            let objects = find_underlying_objects(self.function, new, self.log).into_iter();
            targets.extend(
                objects.filter(|object| !old_objects.contains(object) && !is_local(self.function, *object)),
            );
        }
    }

    fn is_function(&self, constant: Const) -> bool {
        let symbol = constant.as_global().and_then(|name| self.symbols.symbol(name));
        symbol.is_some_and(|symbol| symbol.kind == SymbolKind::Function)
    }

    fn is_constant_variable(&self, constant: Const) -> bool {
        let symbol = constant.as_global().and_then(|name| self.symbols.symbol(name));
        symbol.is_some_and(|symbol| symbol.attrs.has(Attribute::Constant))
    }

    /// What a callee did covers any instruction, but what a new callee does is covered only by the same callee.
    fn subtract(&mut self, previous: &Collector<'_>) {
        for (&(object, callee), &previous_uses) in &previous.uses {
            let is_captured = previous_uses.intersects(PointerUses::CAPTURES | PointerUses::COMPARES);
            for key in [(object, callee), (object, None)] {
                let Some(uses) = self.uses.get_mut(&key) else { continue };
                *uses -= previous_uses;
                if is_captured {
                    *uses -= PointerUses::COMPARES | PointerUses::COMPARES_TO_NULL;
                }
            }
        }
        for (&callee, &(memory, behaviours)) in &previous.operations {
            for key in [callee, None] {
                if let Some(entry) = self.operations.get_mut(&key) {
                    *entry = (entry.0.difference(memory), entry.1 - behaviours);
                }
            }
        }
    }

    /// Returns the collected effects as the function's callers observe them.
    fn summarize(mut self) -> SideEffects {
        // A callee that reads an alloca may do anything with the pointers in it.
        let read_by_callee: FxHashSet<Value> = (self.uses.iter())
            .filter(|((_, callee), uses)| callee.is_some() && uses.contains(PointerUses::READS))
            .map(|(&(object, _), _)| object)
            .collect();
        for (pointer, alloca) in std::mem::take(&mut self.spills) {
            if read_by_callee.contains(&alloca) {
                self.add_uses(pointer, None, PointerUses::all());
            }
        }
        let mut effects = SideEffects::default();
        for &(memory, behaviours) in self.operations.values() {
            effects.memory = effects.memory.union(memory);
            effects.behaviours |= behaviours;
        }
        for (&(object, callee), &uses) in &self.uses {
            self.summarize_uses(object, callee, uses, &mut effects);
        }
        effects
    }

    fn summarize_uses(&self, object: Value, callee: Callee, uses: PointerUses, effects: &mut SideEffects) {
        let locations = match object {
            _ if is_local(self.function, object) => return,
            Value::Const(constant) if self.is_constant_variable(constant) => return,
            Value::Param(param) => {
                effects.add_parameter_uses(param.index(), uses);
                MemoryEffects::ARGUMENTS
            }
            Value::Inst(inst) if self.is_allocation(inst) => {
                if uses.contains(PointerUses::CAPTURES) {
                    effects.behaviours |= Behaviours::CAPTURES_ALLOCATION;
                }
                MemoryEffects::OTHER
            }
            Value::Inst(inst) if self.may_be_based_on_parameter(inst) => {
                // Code that only moves such a pointer, as a split `memcpy` does, captures nothing new.
                let uses = if callee.is_some() { uses } else { PointerUses::from_access(uses.to_access()) };
                for (param, data) in &self.function.params {
                    if is_pointer_type(data.ty) {
                        effects.add_parameter_uses(param.index(), uses);
                    }
                }
                MemoryEffects::ARGUMENTS.union(MemoryEffects::OTHER)
            }
            _ => MemoryEffects::OTHER,
        };
        effects.memory =
            effects.memory.union(locations.intersection(MemoryEffects::uniform(uses.to_access())));
    }

    fn is_allocation(&self, inst: Inst) -> bool {
        let data = &self.function[inst];
        let header = data.callee().and_then(|callee| self.symbols.symbol(callee));
        let returns_no_alias = |attrs: Attrs| attrs.get(Slot::Result, Attribute::NoAlias).is_some();
        returns_no_alias(data.attrs) || header.is_some_and(|header| returns_no_alias(header.attrs))
    }

    /// A pointer that is loaded from a global variable, or the address of a thread-local one, is not.
    fn may_be_based_on_parameter(&self, inst: Inst) -> bool {
        let data = &self.function[inst];
        let is_intrinsic = data.callee().is_some_and(is_reserved_name);
        let has_constant_operands =
            data.main_operands().iter().all(|operand| matches!(operand, Value::Const(_)));
        !(has_constant_operands && (is_intrinsic || OpcodeClass::of(data.opcode) == OpcodeClass::Load))
    }
}
