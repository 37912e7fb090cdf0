//! Finds the objects that a pointer is based on.

use smallvec::SmallVec;

use crate::llvm::semantics::{Attribute, OpcodeClass};
use crate::llvm::shape;
use crate::{ConstKind, EditLog, Function, InstData, Slot, Type, TypeKind, Value};

/// The number of values that one search visits.
const MAX_VISITED_VALUES: usize = 64;

/// As `getUnderlyingObjects`. The result is empty for a value that is no pointer, and for null and poison.
/// With `log`, it includes the objects of the values that replace those on the way.
pub(super) fn find_underlying_objects(
    function: &Function,
    pointer: Value,
    log: Option<&EditLog>,
) -> SmallVec<[Value; 2]> {
    let mut objects = SmallVec::new();
    if !is_pointer_type(function.type_of(pointer)) {
        return objects;
    }
    let mut visited = SmallVec::<[Value; 8]>::from_slice(&[pointer]);
    let mut index = 0;
    while let Some(&value) = visited.get(index) {
        index += 1;
        let mut bases = SmallVec::<[Value; 4]>::new();
        match value {
            Value::Inst(inst) if index < MAX_VISITED_VALUES => {
                bases.extend_from_slice(get_base_pointers(&function[inst]));
            }
            Value::Const(constant) => match constant.kind() {
                ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => continue,
                ConstKind::Expr { operands, .. } => bases.extend(operands.first().copied().map(Value::Const)),
                _ => {}
            },
            _ => {}
        }
        bases.retain(|base| is_pointer_type(function.type_of(*base)));
        if bases.is_empty() {
            objects.push(value);
        }
        bases.extend(log.and_then(|log| log.find_replacement(value)));
        for base in bases {
            if visited.len() >= MAX_VISITED_VALUES {
                objects.push(value);
                break;
            } else if !visited.contains(&base) {
                visited.push(base);
            }
        }
    }
    objects
}

pub(super) fn is_pointer_type(ty: Type) -> bool {
    matches!(shape::get_scalar_type(ty).kind(), TypeKind::Ptr(_))
}

/// Whether `object` is in the function's own frame.
pub(super) fn is_local(function: &Function, object: Value) -> bool {
    match object {
        Value::Inst(inst) => OpcodeClass::of(function[inst].opcode) == OpcodeClass::Alloca,
        Value::Param(param) => function.attrs.get(Slot::Operand(param.as_u32()), Attribute::ByVal).is_some(),
        _ => false,
    }
}

/// Returns the operands among which are the pointers that the result of `data` is based on.
pub(super) fn get_base_pointers(data: &InstData) -> &[Value] {
    match OpcodeClass::of(data.opcode) {
        OpcodeClass::GetElementPtr | OpcodeClass::Cast | OpcodeClass::Freeze => &data.operands[..1],
        OpcodeClass::Phi | OpcodeClass::Select => &data.operands,
        _ => &[],
    }
}
