//! Finds the internal variables that AFTER never reads. No execution can observe their contents.

use rewright_interp::body::read_verified_function;
use rewright_ir::llvm::semantics::{Attribute, Intrinsic, Opcode};
use rewright_ir::{Function, InstData, Module, Sym, SymbolKind, Value};
use rustc_hash::FxHashSet;

use super::globals::{GlobalInfo, Visibility};

/// Excludes from comparison each internal variable whose address `after` uses only as the target of writes.
pub(super) fn hide_variables(globals: &mut [GlobalInfo], after: &dyn Module) {
    let mut unread: FxHashSet<Sym> = FxHashSet::default();
    for global in globals.iter().filter(|global| global.visibility == Visibility::Private) {
        if after.symbol(global.name).is_some_and(|symbol| symbol.kind == SymbolKind::Variable) {
            unread.insert(global.name);
        }
    }
    if unread.is_empty() {
        return;
    }
    for initializer in after.symbol_names().into_iter().filter_map(|name| after.symbol(name)?.value) {
        for name in initializer.collect_symbols() {
            unread.remove(&name);
        }
    }
    for &body in after.bodies().iter() {
        let mentions = after.context().dialect().scan_references(&after.text()[body.span.range()]);
        if mentions.iter().any(|name| unread.contains(name)) {
            // An invalid body is reported when it is run.
            let Ok(function) = read_verified_function(after, body) else { return };
            remove_read_variables(&function, &mut unread);
        }
    }
    for global in globals.iter_mut().filter(|global| unread.contains(&global.name)) {
        global.visibility = Visibility::Hidden;
    }
}

/// Removes from `unread` each variable that `function` reads, or whose address it lets escape.
fn remove_read_variables(function: &Function, unread: &mut FxHashSet<Sym>) {
    let get_base = |value: &Value| match *value {
        Value::Inst(inst) if function[inst].opcode == Opcode::GetElementPtr => {
            Some(function[inst].operands[0])
        }
        _ => None,
    };
    for data in function.insts().map(|inst| &function[inst]) {
        for (index, &operand) in data.operands.iter().enumerate() {
            if is_write_target(data, index) || data.opcode == Opcode::GetElementPtr && index == 0 {
                continue;
            }
            // In unreachable code a `getelementptr` may be its own base.
            let bases = std::iter::successors(Some(operand), get_base).take(function.inst_count() + 1);
            if let Some(Value::Const(constant)) = bases.last() {
                for name in constant.collect_symbols() {
                    unread.remove(&name);
                }
            }
        }
    }
}

/// Whether operand `index` of `data` is an address that the instruction only writes to.
fn is_write_target(data: &InstData, index: usize) -> bool {
    let is_plain_store = data.opcode == Opcode::Store && !data.attrs.has(Attribute::Volatile);
    let is_memory_intrinsic = Intrinsic::of(data).is_some_and(Intrinsic::is_memory_intrinsic);
    index == 1 && (is_plain_store || is_memory_intrinsic)
}
