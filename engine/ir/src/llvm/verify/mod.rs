//! The LLVM IR verifier. It stops at the first error, and takes time linear in the size of the function.

mod assembly;
mod attributes;
mod calls;
mod exceptions;
mod funclets;
mod metadata;
mod restricted_uses;
mod structure;
mod symbols;
mod typing;

use std::cell::OnceCell;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

use self::attributes::AttributeOwner;
pub(super) use self::structure::verify_structure;
pub(super) use self::symbols::verify_symbol;
use self::typing::TypeChecker;
use super::context::LlvmContext;
use super::print::format_value;
use super::semantics::{Attribute, Opcode, OpcodeClass, is_reserved_name};
use super::{call_fixup, shape};
use crate::{
    Attr, AttrValue, Block, Const, ConstKind, ControlFlowGraph, Dominators, Effects, Function, Graph, Inst,
    Metadata, MetadataRef, Slot, Symbol, SymbolKind, Symbols, Value, VerificationScope, VerifierError,
};

type CheckResult = Result<(), String>;

pub(super) fn verify_function(
    function: &Function,
    graph: &Graph,
    extent: VerificationScope,
    context: &LlvmContext,
    symbols: &dyn Symbols,
) -> Result<(), VerifierError> {
    let name = function.name;
    let ty = function.ty;
    let attrs = function.attrs;
    if extent == VerificationScope::Whole {
        let header = Symbol { name, kind: SymbolKind::Function, ty, attrs, defined: true, value: None };
        verify_symbol(&header, context, symbols)
            .map_err(|message| VerifierError { message, locations: Vec::new() })?;
    }
    verify_structure(function)?;
    let mut verifier = Verifier {
        function,
        context,
        symbols,
        extent,
        dominators: graph.dominators(function),
        flow: graph.flow(function),
        has_personality: attrs.has(Attribute::Personality),
        is_visited: vec![false; function.inst_count()],
        edges: vec![(0, None); function.blocks.len()],
        checked_constants: FxHashSet::with_capacity_and_hasher(28, Default::default()),
        subprogram: find_verified_subprogram(attrs, context),
        last_location: None,
        has_convergence_tokens: false,
        has_swifterror: attrs.list().iter().any(|attr| attr.key == Attribute::SwiftError),
        metadata: OnceCell::new(),
    };
    let entry = function.layout[0];
    if let Some(branch) = verifier.flow.predecessors(entry).first().and_then(|&from| function.last(from)) {
        return Err(VerifierError::at(branch, "the entry block cannot have predecessors"));
    }
    for &block in &function.layout {
        for inst in function.insts_of(block) {
            verifier.check_instruction(inst, block).map_err(|message| VerifierError::at(inst, message))?;
            verifier.check_dominance(inst, block)?;
            verifier.is_visited[inst.index()] = true;
        }
    }
    verifier.check_restricted_uses()?;
    if verifier.has_personality { exceptions::check_function(function, context) } else { Ok(()) }
}

/// Returns the `!dbg` among `attrs`, the attributes of a function, unless the module lacks the flag "Debug Info
/// Version". LLVM discards the debug information of such a module, and does not verify it.
fn find_verified_subprogram(attrs: crate::Attrs, context: &LlvmContext) -> Option<MetadataRef> {
    let subprogram = call_fixup::get_subprogram(attrs)?;
    (crate::Context::get_property(context, "Debug Info Version")? == "3").then_some(subprogram)
}

struct Verifier<'a> {
    function: &'a Function,
    context: &'a LlvmContext,
    symbols: &'a dyn Symbols,
    extent: VerificationScope,
    flow: &'a ControlFlowGraph,
    dominators: &'a Dominators,
    has_personality: bool,
    /// Marks the instructions that precede the current one in layout order.
    is_visited: Vec<bool>,
    /// For the current phi and each predecessor, the number of edges that still lack an entry, and the
    /// incoming value.
    edges: Vec<(u32, Option<Value>)>,
    checked_constants: FxHashSet<Const>,
    subprogram: Option<MetadataRef>,
    last_location: Option<MetadataRef>,
    has_convergence_tokens: bool,
    has_swifterror: bool,
    metadata: OnceCell<Option<Arc<Metadata>>>,
}

impl Verifier<'_> {
    #[inline]
    fn check_instruction(&mut self, inst: Inst, block: Block) -> CheckResult {
        let function = self.function;
        let data = &self.function[inst];
        let class = OpcodeClass::of(data.opcode);
        let is_unchanged =
            |operand: &Value| !matches!(*operand, Value::Inst(used) if !function.is_unchanged(used));
        // An `alloca` is always checked, because that finds the function's `swifterror` values.
        let is_verified = self.extent == VerificationScope::Changes
            && function.is_unchanged(inst)
            && !matches!(
                class,
                OpcodeClass::Call | OpcodeClass::Invoke | OpcodeClass::CallBr | OpcodeClass::Alloca
            )
            && data.operands.iter().all(is_unchanged);
        if !is_verified {
            self.check_in_isolation(inst, class)?;
        }
        match class {
            OpcodeClass::Phi => self.check_phi_entries(inst, block)?,
            OpcodeClass::Call | OpcodeClass::Invoke | OpcodeClass::CallBr => self.check_call(inst)?,
            _ => {}
        }
        // Without a personality every pad is an error itself, so an ordinary branch need not be checked for
        // one.
        if self.has_personality || !matches!(class, OpcodeClass::Br | OpcodeClass::Switch | OpcodeClass::Ret)
        {
            exceptions::check_instruction(function, inst, class)?;
        }
        if self.subprogram.is_some() && !is_verified { self.check_debug_info(inst) } else { Ok(()) }
    }

    /// Runs the checks that depend only on the instruction, its operands, the function's header and the
    /// symbols.
    #[inline]
    fn check_in_isolation(&mut self, inst: Inst, class: OpcodeClass) -> CheckResult {
        let function = self.function;
        let data = &self.function[inst];
        shape::check_operand_count(class, data)?;
        shape::check_operand_kinds(class, data)?;
        TypeChecker { function, types: &self.context.types, data }.check(class)?;
        match (data.attrs.list(), class) {
            ([], _) | (_, OpcodeClass::Debug(_) | OpcodeClass::Unknown) => {}
            // A third of all instructions have an alignment and nothing else.
            (
                &[Attr { key, value: AttrValue::Int(..=0x1_0000_0000), slot: Slot::Whole }],
                OpcodeClass::Load | OpcodeClass::Store | OpcodeClass::Alloca,
            ) if key == Attribute::Align => {}
            _ => {
                let ty =
                    if class == OpcodeClass::FCmp { function.type_of(data.operands[0]) } else { data.ty };
                attributes::check_placement(data.attrs, AttributeOwner::Instruction(data.opcode, ty))?;
                self.check_attachments(inst)?;
                self.has_swifterror |= data.attrs.list().iter().any(|attr| attr.key == Attribute::SwiftError);
            }
        }
        self.check_constants(inst)
    }

    #[inline]
    fn check_constants(&mut self, inst: Inst) -> CheckResult {
        let data = &self.function[inst];
        for (index, operand) in data.operands.iter().enumerate() {
            let Value::Const(constant) = *operand else { continue };
            let is_callee = index == 0 && data.is(Effects::CALL);
            match constant.kind() {
                ConstKind::Int(_) => {}
                &ConstKind::BlockAddress { function, label }
                    if function == self.function.name && self.is_entry(label) =>
                {
                    return Err("the entry block has no address".into());
                }
                // Intrinsics need no declaration.
                &ConstKind::Global(name)
                    if is_reserved_name(name) && (is_callee || index >= data.main_operands().len()) => {}
                _ if shape::is_inline_assembly(*operand) && !is_callee => {
                    return Err("inline assembly has no address".into());
                }
                _ if self.checked_constants.insert(constant) => {
                    symbols::check_constant(constant, self.context, self.symbols)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn is_entry(&self, label: crate::Sym) -> bool {
        let name = self.function.resolve_name(self.function.blocks[self.function.layout[0]].name);
        // Unnamed values are renumbered when the function is printed.
        name.is_some_and(|name| name == label.as_str() && !name.bytes().all(|byte| byte.is_ascii_digit()))
    }

    fn check_phi_entries(&mut self, phi: Inst, block: Block) -> Result<(), String> {
        let name = |block| format_value(self.function, Value::Block(block));
        let predecessors = self.flow.predecessors(block);
        for from in predecessors {
            self.edges[from.index()] = (self.edges[from.index()].0 + 1, None);
        }
        for entry in self.function[phi].operands.chunks_exact(2) {
            let Value::Block(from) = entry[1] else { continue };
            let (missing_count, value) = &mut self.edges[from.index()];
            if *missing_count == 0 {
                let problem = if predecessors.contains(&from) {
                    "more entries than edges from"
                } else {
                    "an entry but no edge from"
                };
                return Err(format!("this phi has {problem} `{}`", name(from)));
            }
            let incoming = if let Value::Const(constant) = entry[0] {
                Value::Const(constant.canonicalize())
            } else {
                entry[0]
            };
            if *value.get_or_insert(incoming) != incoming {
                return Err(format!("this phi has two different values for `{}`", name(from)));
            }
            *missing_count -= 1;
        }
        match predecessors.iter().find(|from| self.edges[from.index()].0 > 0) {
            Some(&from) => Err(format!("this phi has no entry for the edge from `{}`", name(from))),
            None => Ok(()),
        }
    }

    #[inline]
    fn check_dominance(&self, inst: Inst, block: Block) -> Result<(), VerifierError> {
        let data = &self.function[inst];
        if data.is(Effects::DEBUG) {
            return Ok(());
        }
        for (index, &operand) in data.operands.iter().enumerate() {
            let Value::Inst(def) = operand else { continue };
            let edge_from = match data.operands.get(index + 1) {
                Some(&Value::Block(from)) if data.is(Effects::PHI) => Some(from),
                _ => None,
            };
            if !self.is_available(def, block, edge_from)
                && data.attrs.get(Slot::Operand(index as u32), Attribute::Metadata).is_none()
            {
                let name = format_value(self.function, operand);
                let message = match edge_from.map(|from| format_value(self.function, Value::Block(from))) {
                    Some(from) => {
                        format!("`{name}` does not dominate the edge from `{from}`, where this phi uses it")
                    }
                    None => format!("`{name}` does not dominate this use of it"),
                };
                return Err(VerifierError { message, locations: vec![Value::Inst(inst), operand] });
            }
        }
        Ok(())
    }

    /// Returns whether `def` dominates the current instruction in `block`, or the edge from `edge_from` to
    /// `block`.
    #[inline]
    fn is_available(&self, def: Inst, block: Block, edge_from: Option<Block>) -> bool {
        let use_block = edge_from.unwrap_or(block);
        let Some(def_block) = self.function.block_of(def) else { return false };
        let data = &self.function[def];
        if !self.dominators.is_reachable(use_block) {
            return true;
        }
        if data.opcode != Opcode::Invoke {
            let is_earlier = edge_from.is_some() || self.is_visited[def.index()];
            return if def_block == use_block {
                is_earlier
            } else {
                self.dominators.dominates(def_block, use_block)
            };
        }
        // The result of an `invoke` exists only along its normal edge.
        let Some(normal) = data.blocks().next() else { return false };
        let is_dominated =
            |block| self.dominators.dominates(normal, block) || !self.dominators.is_reachable(block);
        edge_from == Some(def_block) && normal == block
            || is_dominated(use_block)
                && self.flow.predecessors(normal).iter().all(|&from| from == def_block || is_dominated(from))
    }
}
