//! Checks that the constraints of inline assembly match the call.

use super::CheckResult;
use crate::llvm::context::LlvmContext;
use crate::{ConstKind, InstData, Type, TypeKind, Value};

pub(super) fn check_constraints(call: &InstData, arguments: usize, context: &LlvmContext) -> CheckResult {
    let Value::Const(assembly) = call.operands[0] else { return Ok(()) };
    let ConstKind::Other(text) = assembly.kind() else { return Ok(()) };
    let constraints = text.as_str().rsplit('"').nth(1).unwrap_or_default();
    let mut outputs = 0;
    let mut inputs = 0;
    for constraint in constraints.split(',') {
        match constraint.as_bytes() {
            [] | [b'~' | b'!', ..] => {}
            // An indirect output is a pointer among the arguments.
            [b'=', second, ..] if *second != b'*' => outputs += 1,
            _ => inputs += 1,
        }
    }
    let results = match context.types.resolve_type(call.ty).unwrap_or(call.ty).kind() {
        TypeKind::Struct { fields, .. } => fields.len(),
        _ => usize::from(call.ty != Type::VOID),
    };
    if (outputs, inputs) == (results, arguments) {
        return Ok(());
    }
    Err(format!(
        "the constraints of this assembly are for {outputs} results and {inputs} arguments, \
         but the call has {results} and {arguments}"
    ))
}
