//! Infers which registers live on the value stack, since the text does not record it.
//!
//! A register is `stackified` when it is the first def of an instruction that carries
//! `implicit $value_stack`; has one def and one use, in one block; its user carries `$value_stack` or
//! is a branch; and walking the user's operands right to left, recursively, reaches the def as the
//! instruction just before. Labels, debug instructions and scope markers are skipped.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::opcodes::{self, Role};
use crate::{Attr, Attrs, Effects, Function, InstData, Local, Name, Sym, Value, sym};

#[derive(Clone, Copy, Default)]
struct Counts {
    defs: u32,
    uses: u32,
}

/// Flags registers as `stackified`, and virtual registers without a def as `undefined`.
pub(super) fn infer_register_flags(function: &mut Function) {
    let counts = count_defs_and_uses(function);
    let stackified = Attrs::new(&[Attr::flag(sym!("stackified"))]);
    for local in find_stackified_registers(function, &counts) {
        function.locals[local].attrs = stackified;
    }
    for (local, data) in &mut function.locals {
        if counts[local].defs == 0 && matches!(data.name, Name::Source(_)) {
            data.attrs = data.attrs.with(Attr::flag(sym!("undefined")));
        }
    }
}

fn count_defs_and_uses(function: &Function) -> SecondaryMap<Local, Counts> {
    let mut counts = SecondaryMap::<Local, Counts>::with_capacity(function.locals.len());
    for data in function.insts().map(|inst| &function[inst]).filter(|data| !data.is(Effects::DEBUG)) {
        for local in filter_registers(data.def_operands()) {
            counts[local].defs += 1;
        }
        for local in filter_registers(data.main_operands()) {
            counts[local].uses += 1;
        }
    }
    counts
}

/// The trees that end just before an instruction form a stack, so no recursion is needed.
fn find_stackified_registers(function: &Function, counts: &SecondaryMap<Local, Counts>) -> Vec<Local> {
    let mut carriers = FxHashMap::<Sym, bool>::default();
    let mut carries_stack = |data: &InstData| match data.trailing_operands() {
        [Value::Word(word)] => {
            *carriers.entry(*word).or_insert_with(|| word.as_str().contains("implicit $value_stack"))
        }
        _ => false,
    };
    let mut found = Vec::new();
    let mut roots = Vec::new();
    for &block in &function.layout {
        roots.clear();
        for data in function.insts_of(block).map(|inst| &function[inst]) {
            let role = opcodes::get_role(data.opcode);
            if matches!(role, Role::Position | Role::Begin(_) | Role::End(_)) || data.is(Effects::DEBUG) {
                continue;
            }
            let carries = carries_stack(data);
            if carries || role.is_branch() {
                for operand in filter_registers(data.main_operands()).rev() {
                    found.extend(roots.pop_if(|root| *root == operand));
                }
            }
            let is_candidate = |local: &Local| {
                let Counts { defs, uses } = counts[*local];
                carries && (defs, uses) == (1, 1) && matches!(function.locals[*local].name, Name::Source(_))
            };
            match filter_registers(data.def_operands()).next().filter(is_candidate) {
                Some(local) => roots.push(local),
                None => roots.clear(),
            }
        }
    }
    found
}

pub(super) fn filter_registers(operands: &[Value]) -> impl DoubleEndedIterator<Item = Local> {
    operands.iter().filter_map(|operand| match *operand {
        Value::Local(local) => Some(local),
        _ => None,
    })
}
