//! Tracks the scope nesting of structured code, one instruction at a time.

use super::opcodes::{Role, Scope};
use crate::{Function, Inst, Value, VerifierError, sym};

/// The scopes that are open, outermost first.
pub(super) struct ScopeStack {
    pub open: Vec<OpenScope>,
    scope_count: usize,
    /// Whether the function uses `TRY_TABLE`. Its catches then are not clauses, and only define the
    /// caught values.
    pub is_exnref: bool,
}

#[derive(Clone, Copy)]
pub(super) struct OpenScope {
    pub kind: Scope,
    pub begin: Inst,
    /// The number of scopes that began before this one.
    pub number: usize,
    /// The latest catch or `ELSE`.
    pub clause: Option<Role>,
    /// The index in [`ScopeStack::open`] of the `TRY` that catches exceptions thrown directly in
    /// this scope.
    pub handler: Option<usize>,
}

impl ScopeStack {
    pub fn new(function: &Function) -> ScopeStack {
        let is_exnref = function.insts().any(|inst| function[inst].opcode == sym!("TRY_TABLE"));
        ScopeStack { open: Vec::new(), scope_count: 0, is_exnref }
    }

    /// Processes the next instruction, and returns the scope that it begins, continues or ends.
    pub fn process_inst(
        &mut self,
        function: &Function,
        inst: Inst,
        role: Role,
    ) -> Result<Option<OpenScope>, VerifierError> {
        let opcode = function[inst].opcode;
        let expected = match role {
            Role::Begin(Scope::Try) if self.is_exnref => {
                return Err(VerifierError::at(inst, "a function cannot have both `TRY` and `TRY_TABLE`"));
            }
            Role::Catch | Role::CatchAll if self.is_exnref => return Ok(None),
            Role::Begin(kind) => {
                let catches = kind == Scope::Try;
                let handler = if catches { Some(self.open.len()) } else { self.handler_at(0) };
                self.open.push(OpenScope {
                    kind,
                    begin: inst,
                    number: self.scope_count,
                    clause: None,
                    handler,
                });
                self.scope_count += 1;
                return Ok(self.open.last().copied());
            }
            Role::End(kind) => kind,
            Role::Else => Scope::If,
            Role::Catch | Role::CatchAll | Role::Delegate => Scope::Try,
            _ => return Ok(None),
        };
        let Some(mut scope) = self.open.pop() else {
            return Err(VerifierError::at(inst, format!("`{opcode}` is outside every scope")));
        };
        let error = |message: String| VerifierError {
            message,
            locations: vec![Value::Inst(inst), Value::Inst(scope.begin)],
        };
        match (role, scope.clause) {
            _ if scope.kind != expected => {
                return Err(error(format!(
                    "`{opcode}` does not belong to the innermost scope, a `{}`",
                    function[scope.begin].opcode
                )));
            }
            (Role::Delegate, Some(_)) => {
                return Err(error("`DELEGATE` cannot end a `TRY` that has a catch".into()));
            }
            (Role::End(_) | Role::Delegate, _) => return Ok(Some(scope)),
            (_, Some(Role::CatchAll)) => return Err(error(format!("`{opcode}` comes after a catch-all"))),
            (_, Some(Role::Else)) => return Err(error("this `IF` already has an `ELSE`".into())),
            _ => {}
        }
        scope.clause = Some(role);
        scope.handler = self.handler_at(0);
        self.open.push(scope);
        Ok(Some(scope))
    }

    /// Returns the target scope of a branch with `depth`.
    pub fn scope_at(&self, depth: usize) -> Option<&OpenScope> {
        self.open.iter().nth_back(depth)
    }

    /// Returns the index of the `TRY` that catches exceptions thrown directly in the scope at
    /// `depth`.
    pub fn handler_at(&self, depth: usize) -> Option<usize> {
        self.scope_at(depth)?.handler
    }
}

/// Returns `None` unless `operand` is a non-negative integer.
pub(super) fn to_depth(operand: Value) -> Option<usize> {
    match operand {
        Value::Const(constant) => constant.as_i128()?.try_into().ok(),
        _ => None,
    }
}
