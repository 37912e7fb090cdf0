//! The Machine IR verifier, for both control-flow graphs and structured code.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::catch_targets::CatchTargetVerifier;
use super::opcodes::{self, Role, Scope};
use super::scopes::{ScopeStack, to_depth};
use super::stackified::filter_registers;
use crate::{Block, Effects, Function, Inst, Local, Symbols, Value, VerifierError, sym};

pub(super) fn verify_structure(function: &Function) -> Result<(), VerifierError> {
    if function.layout.is_empty() {
        return Err(VerifierError {
            message: "a function needs at least one block".into(),
            locations: Vec::new(),
        });
    }
    let mut live_blocks = EntitySet::new();
    live_blocks.extend(function.layout.iter().copied());
    match function.insts().find(|&inst| function[inst].blocks().any(|block| !live_blocks.contains(block))) {
        Some(inst) => {
            Err(VerifierError::at(inst, format!("`{}` references an erased block", function[inst].opcode)))
        }
        None => Ok(()),
    }
}

/// Verifies operand counts, and that each branch target is a successor of its block.
pub(super) fn verify_instructions(function: &Function) -> Result<(), VerifierError> {
    let mut entered_from = SecondaryMap::<Block, Option<Block>>::new();
    for &block in &function.layout {
        for successor in function.successors(block) {
            entered_from[successor] = Some(block);
        }
        for inst in function.insts_of(block) {
            let data = &function[inst];
            let Some(opcode) = opcodes::find_by_sym(data.opcode) else { continue };
            let defs = usize::from(data.defs);
            let operands = data.main_operands();
            opcode
                .check_counts(defs..=defs, operands.len()..=operands.len())
                .map_err(|message| VerifierError::at(inst, message))?;
            for &target in &operands[opcode.role.target_indices(operands.len())] {
                let reason = match target {
                    Value::Block(to) if opcode.role.is_branch() && entered_from[to] != Some(block) => {
                        "goes to a block that is not among its block's `successors:`"
                    }
                    Value::Block(_) => continue,
                    _ if to_depth(target).is_some() => continue,
                    _ => "needs a block or a depth as its target",
                };
                return Err(VerifierError {
                    message: format!("`{}` {reason}", data.opcode),
                    locations: vec![Value::Inst(inst), target],
                });
            }
        }
    }
    Ok(())
}

pub(super) fn verify_symbols(function: &Function, symbols: &dyn Symbols) -> Result<(), VerifierError> {
    let mut seen = rustc_hash::FxHashSet::default();
    for inst in function.insts() {
        for operand in function[inst].main_operands() {
            if let Value::Const(constant) = operand
                && let Some(name) = constant.as_global()
                && seen.insert(name)
                && !name.as_str().starts_with('&')
                && symbols.symbol(name).is_none()
            {
                return Err(VerifierError::at(inst, format!("the IR module does not declare `@{name}`")));
            }
        }
    }
    Ok(())
}

/// Verifies that scope markers balance, depths are in range, each rethrow targets a catch, and no
/// marker splits an expression tree.
pub(super) fn verify_structured(function: &Function) -> Result<(), VerifierError> {
    let mut scopes = ScopeStack::new(function);
    let mut end = None;
    let mut catch_targets = CatchTargetVerifier::default();
    for inst in function.insts().filter(|&inst| !function[inst].is(Effects::DEBUG)) {
        let role = opcodes::get_role(function[inst].opcode);
        if let Some(end) = end {
            return Err(VerifierError {
                message: "there is code after `END_FUNCTION`".into(),
                locations: vec![Value::Inst(inst), Value::Inst(end)],
            });
        } else if role == Role::EndFunction {
            end = Some(inst);
        } else {
            if role == Role::Begin(Scope::TryTable) {
                catch_targets.record_clauses(function, inst, &scopes)?;
            }
            let scope = scopes.process_inst(function, inst, role)?;
            if scopes.is_exnref {
                catch_targets.verify_inst(function, inst, role, scope)?;
            }
            verify_depths(function, inst, role, &scopes)?;
        }
    }
    if let Some(scope) = scopes.open.last() {
        return Err(VerifierError::at(
            scope.begin,
            format!("this `{}` is never ended", function[scope.begin].opcode),
        ));
    }
    verify_expression_trees(function)
}

fn verify_depths(
    function: &Function,
    inst: Inst,
    role: Role,
    scopes: &ScopeStack,
) -> Result<(), VerifierError> {
    let opcode = function[inst].opcode;
    let operands = function[inst].main_operands();
    for &target in &operands[role.target_indices(operands.len())] {
        let Some(depth) = to_depth(target) else {
            return Err(VerifierError::at(
                inst,
                format!("`{opcode}` needs a depth, not a block, once `isCFGStackified` is true"),
            ));
        };
        let open = scopes.open.len();
        // The depth after the outermost scope is the function, which is a valid branch target but
        // has no catch.
        if depth > open || depth == open && role == Role::Rethrow {
            let enclose = if open == 1 { "scope encloses" } else { "scopes enclose" };
            return Err(VerifierError::at(
                inst,
                format!("`{opcode} {depth}` is out of range: {open} {enclose} it"),
            ));
        }
        if role == Role::Rethrow
            && let Some(scope) = scopes.scope_at(depth)
            && !matches!(scope.clause, Some(Role::Catch | Role::CatchAll))
        {
            let message = format!(
                "`RETHROW {depth}` must target a catch, but is in the body of that `{}`",
                function[scope.begin].opcode
            );
            return Err(VerifierError {
                message,
                locations: vec![Value::Inst(inst), Value::Inst(scope.begin)],
            });
        }
    }
    Ok(())
}

/// A scope starts with an empty value stack, so a value cannot be pushed outside it and popped inside.
fn verify_expression_trees(function: &Function) -> Result<(), VerifierError> {
    let stackified = sym!("stackified");
    // Each def, with the latest marker before it in its block.
    let mut defs = SecondaryMap::<Local, Option<(Inst, Option<Inst>)>>::with_capacity(function.locals.len());
    for &block in &function.layout {
        let mut marker = None;
        for inst in function.insts_of(block).filter(|&inst| !function[inst].is(Effects::DEBUG)) {
            let data = &function[inst];
            for local in filter_registers(data.main_operands()) {
                if let (Some((def, earlier)), Some(marker)) = (defs[local], marker)
                    && earlier != Some(marker)
                    && function.block_of(def) == Some(block)
                    && function.locals[local].attrs.has(stackified)
                {
                    let name = function.resolve_name(function.locals[local].name).unwrap_or_default();
                    let message = format!(
                        "`{}` separates the stackified value `%{name}` from its user",
                        function[marker].opcode
                    );
                    return Err(VerifierError {
                        message,
                        locations: [marker, def, inst].map(Value::Inst).into(),
                    });
                }
            }
            for local in filter_registers(data.def_operands()) {
                defs[local] = Some((inst, marker));
            }
            if matches!(opcodes::get_role(data.opcode), Role::Begin(_) | Role::End(_)) {
                marker = Some(inst);
            }
        }
    }
    Ok(())
}
