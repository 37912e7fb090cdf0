//! Compiles conditions and patterns to bytecode, which falls through on success.

use cranelift_entity::EntityRef;

use super::compiler::Compiler;
use super::{Op, Pc, Reg};
use crate::builtins::Role;
use crate::context::heap::Heap;
use crate::program::{Body, Cond, CondKind, Expr, ExprKind, Pat, Var};
use crate::value::Val;

impl Compiler<'_> {
    /// Compiles `condition` to jump to `fail` when no solution is left, and returns the label that yields the next
    /// solution. `exhaustive` means that every solution will be consumed, so that solutions may be deferred.
    pub fn compile_condition(&mut self, condition: &Cond, fail: Pc, exhaustive: bool) -> Pc {
        match &condition.kind {
            CondKind::And(parts) => {
                parts.iter().fold(fail, |retry, part| self.compile_condition(part, retry, exhaustive))
            }
            CondKind::Or(parts) => {
                let resume = self.alloc_register();
                let solved = self.create_label();
                let outer = std::mem::replace(&mut self.is_alternative, true);
                for part in parts {
                    let next = self.create_label();
                    let retry = self.compile_condition(part, next, exhaustive);
                    self.emit_op(Op::SaveRetry { to: resume, fail: retry });
                    self.emit_jump(solved);
                    self.bind_label(next);
                }
                self.is_alternative = outer;
                self.emit_jump(fail);
                let retry = self.bind_new_label();
                self.emit_op(Op::Retry { from: resume });
                self.bind_label(solved);
                retry
            }
            CondKind::In(pat, list) => self.compile_generator(pat, list, fail, exhaustive),
            _ => {
                self.compile_first_solution(condition, fail);
                fail
            }
        }
    }

    /// Compiles `condition` to find only its first solution.
    pub fn compile_first_solution(&mut self, condition: &Cond, fail: Pc) {
        match &condition.kind {
            CondKind::Holds(value) => self.compile_test(value, fail),
            CondKind::Once(inner) => self.compile_first_solution(inner, fail),
            CondKind::Is(value, pat) => self.compile_is(value, pat, fail),
            CondKind::Not(inner) => {
                let holds = self.create_label();
                self.compile_first_solution(inner, holds);
                self.emit_jump(fail);
                self.bind_label(holds);
            }
            CondKind::All(domain, body) => {
                let holds = self.create_label();
                let retry = self.compile_condition(domain, holds, false);
                self.compile_first_solution(body, fail);
                self.emit_jump(retry);
                self.bind_label(holds);
            }
            CondKind::Or(parts) if let Some((inst, effects)) = merge_effect_tests(parts) => {
                self.site = condition.site;
                self.emit_op(Op::HasEffect { value: self.get_register(inst), effects, fail });
            }
            CondKind::Or(parts) => {
                let outer = std::mem::replace(&mut self.is_alternative, true);
                self.compile_alternatives(parts, fail, |compiler, part, next| {
                    compiler.compile_first_solution(part, next)
                });
                self.is_alternative = outer;
            }
            CondKind::And(_) | CondKind::In(..) => {
                self.compile_condition(condition, fail, false);
            }
        }
    }

    fn compile_alternatives<T>(
        &mut self,
        alternatives: &[T],
        fail: Pc,
        mut compile_alternative: impl FnMut(&mut Self, &T, Pc),
    ) {
        let solved = self.create_label();
        let Some((last, others)) = alternatives.split_last() else { return self.emit_jump(fail) };
        for alternative in others {
            let next = self.create_label();
            compile_alternative(self, alternative, next);
            self.emit_jump(solved);
            self.bind_label(next);
        }
        compile_alternative(self, last, fail);
        self.bind_label(solved);
    }

    fn compile_test(&mut self, value: &Expr, fail: Pc) {
        let op = match &value.kind {
            ExprKind::Test(condition) => return self.compile_first_solution(condition, fail),
            ExprKind::Literal(Val::TRUE) => return,
            ExprKind::Literal(_) => return self.emit_jump(fail),
            ExprKind::Choose(arms) => {
                return self
                    .compile_choice(arms, value.site, |compiler, value| compiler.compile_test(value, fail));
            }
            &ExprKind::Call(callee, ref arguments) if self.is_inlined(callee) => {
                return self.inline_call(callee, arguments, |compiler, body| match body {
                    Body::Function(value) => compiler.compile_test(value, fail),
                    Body::Relation { condition, .. } => compiler.compile_first_solution(condition, fail),
                    _ => unreachable!("only functions and conditions are inlined"),
                });
            }
            ExprKind::Builtin(builtin, operands)
                if builtin.get_builtin().role == Role::Membership
                    && let Some(literals) = self.get_literal_list(&operands[1]) =>
            {
                Op::IsOneOf {
                    value: self.compile_expr(&operands[0]),
                    literals: self.add_literals(&literals),
                    fail,
                }
            }
            ExprKind::Builtin(builtin, operands) if builtin.get_builtin().role == Role::Equality => {
                let value = self.compile_expr(&operands[0]);
                return self.compile_equality(value, &operands[1], fail);
            }
            ExprKind::Builtin(builtin, arguments)
                if let Role::Effect(effects) = builtin.get_builtin().role =>
            {
                Op::HasEffect { value: self.compile_expr(&arguments[0]), effects, fail }
            }
            ExprKind::Builtin(builtin, operands) if builtin.get_builtin().role == Role::Inequality => {
                let value = self.compile_expr(&operands[0]);
                let differs = self.create_label();
                self.compile_equality(value, &operands[1], differs);
                self.emit_jump(fail);
                return self.bind_label(differs);
            }
            ExprKind::Builtin(builtin, arguments) if arguments.len() < 3 => {
                match self.compile_builtin_call(builtin.get_builtin().implementation, arguments, 0) {
                    Op::BuiltinWith { receiver, literal, implementation, .. } => {
                        Op::TestBuiltinWith { fail, receiver, literal, implementation }
                    }
                    Op::Builtin { implementation, arguments, .. } => {
                        Op::TestBuiltin { fail, implementation, arguments }
                    }
                    _ => unreachable!("the built-in has at most two arguments"),
                }
            }
            _ => Op::Test { value: self.compile_expr(value), fail },
        };
        self.site = value.site;
        self.emit_op(op);
    }

    fn compile_equality(&mut self, value: Reg, other: &Expr, fail: Pc) {
        let op = match other.kind {
            ExprKind::Literal(literal) => Op::EqualTo { value, literal, fail },
            _ => Op::Equal { a: value, b: self.compile_expr(other), fail },
        };
        self.emit_op(op);
    }

    fn compile_generator(&mut self, pat: &Pat, list: &Expr, fail: Pc, exhaustive: bool) -> Pc {
        let to = if let Pat::Bind(var) = pat { self.get_register(*var) } else { self.alloc_register() };
        let next = match &list.kind {
            &ExprKind::Call(callee, ref arguments) if exhaustive && self.is_in_own_stratum(callee) => {
                let arguments = self.compile_operands(arguments);
                self.emit_op(Op::Subscribe { callee, arguments, fail });
                Op::Answer { to }
            }
            _ => {
                let rest = self.alloc_register();
                self.compile_expr_into(list, rest);
                Op::Next { list: rest, to, fail }
            }
        };
        let retry = self.bind_new_label();
        self.emit_op(next);
        self.compile_pattern(pat, to, retry);
        retry
    }

    pub fn compile_is(&mut self, value: &Expr, pat: &Pat, fail: Pc) {
        if let Pat::Bind(var) = pat
            && (self.is_alternative || !matches!(value.kind, ExprKind::Var(_)))
        {
            return self.compile_expr_into(value, self.get_register(*var));
        }
        let value = self.compile_expr(value);
        self.compile_pattern(pat, value, fail);
    }

    pub fn compile_pattern(&mut self, pat: &Pat, value: Reg, fail: Pc) {
        match pat {
            Pat::Any => {}
            Pat::Bind(var) => self.alias_variable(*var, value),
            Pat::Equal(other) => self.compile_equality(value, other, fail),
            Pat::Kind(kind) => self.emit_op(Op::IsKind { value, kind: kind.clone().into(), fail }),
            Pat::Some => self.emit_op(Op::IsSome { value, fail }),
            Pat::And(first, second) => {
                self.compile_pattern(first, value, fail);
                self.compile_pattern(second, value, fail);
            }
            &Pat::Record(tag, ref parts) if parts.is_empty() => {
                self.emit_op(Op::EqualTo { value, literal: Heap::unit_record(tag), fail })
            }
            &Pat::Record(tag, ref parts) => {
                self.compile_subpatterns(parts, fail, |to| Op::Unpack { value, tag, to, fail })
            }
            &Pat::NewObject(definition, ref parts) => {
                self.compile_subpatterns(parts, fail, |to| Op::UnpackKey { value, definition, to, fail })
            }
            Pat::List { parts, rest } => {
                let len = parts.len() as u32;
                let rest = rest.unwrap_or(parts.len()) as u32;
                self.compile_subpatterns(parts, fail, |to| Op::UnpackList { value, len, rest, to, fail });
            }
            &Pat::Inst(pattern, ref holes) => {
                let to = self.alloc_registers(self.program.patterns[pattern].snippet.holes.len());
                self.emit_op(Op::MatchInst { value, pattern, to, fail, next_pattern_table: None.into() });
                for (hole, pat) in holes {
                    self.compile_pattern(pat, to + hole.index() as Reg, fail);
                }
            }
            Pat::Or(alternatives) if let Some(literals) = get_alternative_literals(alternatives) => {
                let literals = self.add_literals(&literals);
                self.emit_op(Op::IsOneOf { value, literals, fail });
            }
            Pat::Or(alternatives) => {
                self.compile_alternatives(alternatives, fail, |compiler, (pat, copies), next| {
                    compiler.compile_pattern(pat, value, next);
                    for &(from, to) in copies {
                        compiler.emit_op(Op::Copy {
                            to: compiler.get_register(to),
                            from: compiler.get_register(from),
                        });
                    }
                })
            }
        }
    }

    fn compile_subpatterns(&mut self, parts: &[Pat], fail: Pc, unpack: impl FnOnce(Reg) -> Op) {
        let first = self.alloc_registers(parts.len());
        self.emit_op(unpack(first));
        for (part, register) in parts.iter().zip(first..) {
            self.compile_pattern(part, register, fail);
        }
    }
}

fn get_alternative_literals<T>(alternatives: &[(Pat, T)]) -> Option<Box<[Val]>> {
    alternatives
        .iter()
        .map(|(pat, _)| if let Pat::Equal(other) = pat { other.as_literal() } else { None })
        .collect()
}

/// If all `alternatives` test the same variable for an effect, returns that variable and the union of the effects.
fn merge_effect_tests(alternatives: &[Cond]) -> Option<(Var, rewright_ir::Effects)> {
    let tests = alternatives.iter().map(|alternative| match &alternative.kind {
        CondKind::Holds(Expr { kind: ExprKind::Builtin(builtin, arguments), .. }) => {
            match (builtin.get_builtin().role, &arguments.first()?.kind) {
                (Role::Effect(effects), ExprKind::Var(var)) => Some((*var, effects)),
                _ => None,
            }
        }
        _ => None,
    });
    tests.reduce(|a, b| a.zip(b).filter(|(a, b)| a.0 == b.0).map(|(a, b)| (a.0, a.1 | b.1)))?
}
