//! The catch clauses among the operands of a `TRY_TABLE`.

use super::scopes::to_depth;
use crate::{InstData, Value};

#[derive(Clone, Copy)]
pub struct CatchClause {
    /// 0 to 3 for `catch`, `catch_ref`, `catch_all` and `catch_all_ref`.
    pub(super) kind: usize,
    pub tag: Option<Value>,
    /// A block, or a depth that is counted from outside the `TRY_TABLE`.
    pub target: Value,
}

impl CatchClause {
    /// Returns the pseudo-instruction that defines the values which this clause delivers.
    pub(super) fn catch_opcode(self) -> &'static str {
        ["CATCH", "CATCH_REF", "CATCH_ALL", "CATCH_ALL_REF"][self.kind]
    }
}

/// Decodes the operands of `table`: a type, the clause count, and for each clause its kind, an
/// optional tag and a target. Returns `None` if they are malformed.
pub fn catch_clauses(table: &InstData) -> Option<Vec<CatchClause>> {
    let mut operands = table.main_operands().iter().copied().skip(1);
    let count = operands.next().map_or(Some(0), to_depth)?;
    let mut clauses = Vec::new();
    for _ in 0..count {
        let kind = to_depth(operands.next()?).filter(|&kind| kind < 4)?;
        let tag = if kind < 2 { Some(operands.next()?) } else { None };
        clauses.push(CatchClause { kind, tag, target: operands.next()? });
    }
    operands.next().is_none().then_some(clauses)
}
