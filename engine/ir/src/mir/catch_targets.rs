//! Verifies that each clause of a `TRY_TABLE` targets a catch of the same kind, and that each catch
//! is such a target.

use rustc_hash::FxHashMap;

use super::opcodes::{Role, Scope};
use super::scopes::{OpenScope, ScopeStack, to_depth};
use super::try_table::{CatchClause, catch_clauses};
use crate::{Effects, Function, Inst, Value, VerifierError};

#[derive(Default)]
pub(super) struct CatchTargetVerifier {
    /// For each open `BLOCK`, the clauses that target its end, each with its `TRY_TABLE`.
    expected: FxHashMap<Inst, Vec<(Inst, CatchClause)>>,
    /// The clauses that target the `BLOCK` that has just ended.
    pending: Vec<(Inst, CatchClause)>,
}

impl CatchTargetVerifier {
    /// Records the targets of the clauses of `table`. `scopes` are the scopes that enclose it.
    pub fn record_clauses(
        &mut self,
        function: &Function,
        table: Inst,
        scopes: &ScopeStack,
    ) -> Result<(), VerifierError> {
        let malformed =
            "`TRY_TABLE` takes a type, a count, and for each clause its kind, its tag and its depth";
        for clause in catch_clauses(&function[table]).ok_or_else(|| VerifierError::at(table, malformed))? {
            let target = to_depth(clause.target).and_then(|depth| scopes.scope_at(depth));
            let Some(block) = target.filter(|scope| scope.kind == Scope::Block) else {
                return Err(VerifierError::at(
                    table,
                    "a clause of `TRY_TABLE` needs the depth of a `BLOCK` around it",
                ));
            };
            self.expected.entry(block.begin).or_default().push((table, clause));
        }
        Ok(())
    }

    /// Verifies `inst` against the pending clauses. `scope` is the scope that it begins or ends.
    pub fn verify_inst(
        &mut self,
        function: &Function,
        inst: Inst,
        role: Role,
        scope: Option<OpenScope>,
    ) -> Result<(), VerifierError> {
        let data = &function[inst];
        if role == Role::Position {
            return Ok(());
        } else if data.is(Effects::PAD) && self.pending.is_empty() {
            let message = format!("`{}` must follow the `END_BLOCK` that a `TRY_TABLE` targets", data.opcode);
            return Err(VerifierError::at(inst, message));
        }
        for (table, clause) in self.pending.drain(..) {
            if data.opcode.as_str() != clause.catch_opcode()
                || data.main_operands().first() != clause.tag.as_ref()
            {
                let message = format!(
                    "this `TRY_TABLE` targets a position that does not start with its `{}`",
                    clause.catch_opcode()
                );
                return Err(VerifierError {
                    message,
                    locations: vec![Value::Inst(table), Value::Inst(inst)],
                });
            }
        }
        if let (Role::End(_), Some(scope)) = (role, scope) {
            self.pending = self.expected.remove(&scope.begin).unwrap_or_default();
        }
        Ok(())
    }
}
