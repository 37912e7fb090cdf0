//! Generates branches, switches and returns.

use std::fmt::Write;

use rewright_ir::Type;
use rewright_ir::llvm::semantics::{Opcode, Predicate};

use super::calls::format_argument;
use super::instructions::InstructionSpec;
use super::types::{TypeClass, format_type, mangle_type};
use super::{Feature, Generator, Operand};

/// The incoming values for the phis of an edge's target, and the label of its source block.
pub(super) type Edge = (Vec<Operand>, String);

/// A merge block that has not been emitted yet, with the types of its phis and the edges that reach it from nested
/// statements.
pub(super) struct MergeBlock {
    label: String,
    types: Vec<Type>,
    edges: Vec<Edge>,
}

impl Generator<'_> {
    pub(super) fn start_block(&mut self, label: &str) {
        let _ = writeln!(self.function.body, "{label}:");
        self.function.block = label.into();
    }

    /// Emits a few statements and then calls `finish`, in a nested scope.
    pub(super) fn emit_region<T>(&mut self, finish: impl FnOnce(&mut Self) -> T) -> T {
        let visible = self.function.scope.len();
        self.depth += 1;
        for _ in 0..self.random.choose_element(&[0, 1, 1, 2, 3]).min(self.budget + 1) {
            if self.depth < 4 {
                self.emit_statement();
            }
        }
        let result = finish(self);
        self.depth -= 1;
        self.function.scope.truncate(visible);
        result
    }

    pub(super) fn choose_condition(&mut self) -> Operand {
        let condition = match self.random.next_below(20) {
            0..=3 if let Some(earlier) = self.choose_existing(Type::I1) => earlier,
            4..=6
                if let Some((latest, _)) =
                    self.function.scope.last().filter(|(value, _)| value.ty.bits().is_some()) =>
            {
                let latest = self.mark_used(latest.clone());
                let predicate = self.random.choose_element(&[
                    Predicate::Eq,
                    Predicate::Ne,
                    Predicate::Ult,
                    Predicate::Sgt,
                ]);
                let bound = self.choose_constant(latest.ty);
                self.emit_value(Type::I1, format_args!("icmp {predicate} {latest}, {}", bound.text))
            }
            0..=11 => self.emit_any_instruction(Type::I1),
            _ => self.choose_operand(Type::I1),
        };
        self.mark_used(condition)
    }

    pub(super) fn create_edge(&mut self, types: &[Type]) -> Edge {
        let value = |&ty: &Type| {
            if ty != Type::PTR && self.random.next_chance(20) {
                self.choose_constant(ty)
            } else {
                self.choose_operand(ty)
            }
        };
        (types.iter().map(value).collect(), self.function.block.clone())
    }

    /// Makes the merge block `label` a branch target for the following statements.
    pub(super) fn push_merge_block(&mut self, label: &str, types: &[Type]) {
        self.function.merge_blocks.push(MergeBlock {
            label: label.into(),
            types: types.into(),
            edges: Vec::new(),
        });
    }

    /// Removes the innermost merge block, and returns the edges that were added to it.
    pub(super) fn pop_merge_block(&mut self) -> Vec<Edge> {
        self.function.merge_blocks.pop().map_or(Vec::new(), |join| join.edges)
    }

    /// Records an edge from the current block to a random enclosing merge block, and returns that block's label.
    pub(super) fn add_edge_to_merge_block(&mut self) -> Option<String> {
        let index = self.random.choose_weighted(self.function.merge_blocks.iter().map(|_| 1))?;
        let edge = self.create_edge(&self.function.merge_blocks[index].types.clone());
        self.function.merge_blocks[index].edges.push(edge);
        Some(self.function.merge_blocks[index].label.clone())
    }

    /// Emits the equivalent of a conditional `break`, `continue` or `goto`.
    pub(super) fn emit_non_local_branch(&mut self) {
        let condition = self.choose_condition();
        let stay = self.create_name("stay");
        if let Some(label) = self.add_edge_to_merge_block() {
            let mut targets = [&label, &stay];
            targets.rotate_left(self.random.next_below(2));
            self.emit_line(format_args!("br {condition}, label %{}, label %{}", targets[0], targets[1]));
            self.start_block(&stay);
        }
    }

    /// Emits the `br` or `switch` that `spec` describes. Its first operand is the condition, unless it is the only
    /// operand.
    pub(super) fn emit_constrained_branch(&mut self, spec: &mut InstructionSpec) {
        if spec.opcode == Opcode::Switch {
            let ty = self.choose_type_with_lanes(None, TypeClass::Wide);
            let value = self.emit_operand(spec, 0, ty);
            self.emit_switch(Some(value));
        } else if spec.operands.len() == 1 {
            self.emit_jump();
        } else {
            let condition = (!spec.operands.is_empty()).then(|| self.emit_operand(spec, 0, Type::I1));
            self.emit_branch(condition, &[]);
        }
    }

    fn emit_arm(&mut self, label: &str, join: &str, types: &[Type]) -> Edge {
        self.start_block(label);
        let visible = self.function.scope.len();
        self.emit_region(|generator| {
            let edge = generator.create_edge(types);
            generator.emit_uses_from(visible, 50);
            generator.emit_line(format_args!("br label %{join}"));
            edge
        })
    }

    /// Starts the block `label` with phis for `edges`, and returns the first phi.
    pub(super) fn emit_merge_block(&mut self, label: &str, edges: &[Edge]) -> Option<Operand> {
        self.start_block(label);
        let phis = edges[0].0.iter().enumerate().map(|(index, first)| {
            let entries = edges.iter().map(|(values, from)| format!("[ {}, %{from} ]", values[index].text));
            self.emit_value(
                first.ty,
                format_args!("phi {} {}", format_type(first.ty), entries.collect::<Vec<_>>().join(", ")),
            )
        });
        phis.collect::<Vec<_>>().into_iter().next()
    }

    pub(super) fn choose_phi_types(&mut self) -> Vec<Type> {
        let count = self.random.choose_element(&[0, 1, 1, 1, 2]);
        (0..count)
            .map(|_| if self.random.next_chance(15) { Type::I1 } else { self.choose_copied_type() })
            .collect()
    }

    /// Emits a diamond or a triangle, and returns its first phi. `required_types` are the types of the first phis.
    pub(super) fn emit_branch(
        &mut self,
        condition: Option<Operand>,
        required_types: &[Type],
    ) -> Option<Operand> {
        let types = [required_types, &self.choose_phi_types()].concat();
        let condition = condition.unwrap_or_else(|| self.choose_condition());
        let direct = self.random.next_chance(35).then(|| self.create_edge(&types));
        let [then, otherwise, join] = ["then", "else", "join"].map(|stem| self.create_name(stem));
        let mut targets = [&then, if direct.is_some() { &join } else { &otherwise }];
        targets.rotate_left(self.random.next_below(2));
        self.emit_line(format_args!("br {condition}, label %{}, label %{}", targets[0], targets[1]));
        self.push_merge_block(&join, &types);
        let first = self.emit_arm(&then, &join, &types);
        let second = direct.unwrap_or_else(|| self.emit_arm(&otherwise, &join, &types));
        let edges = [vec![first, second], self.pop_merge_block()].concat();
        self.emit_merge_block(&join, &edges)
    }

    /// Emits a jump to a block with a single predecessor, a branch with both edges to that block, or a jump to a
    /// block whose other predecessor is unreachable.
    pub(super) fn emit_jump(&mut self) {
        let types = self.choose_phi_types();
        let next = self.create_name("next");
        let form = self.random.next_below(10);
        let condition = (form == 0).then(|| self.choose_condition());
        let mut edges = vec![self.create_edge(&types)];
        match condition {
            Some(condition) => {
                self.emit_line(format_args!("br {condition}, label %{next}, label %{next}"));
                edges.push(edges[0].clone());
            }
            None => self.emit_line(format_args!("br label %{next}")),
        }
        if form == 1 {
            let dead = self.create_name("dead");
            edges.push(self.emit_arm(&dead, &next, &types));
        }
        self.emit_merge_block(&next, &edges);
    }

    pub(super) fn emit_switch(&mut self, value: Option<Operand>) {
        let types = self.choose_phi_types();
        let ty = self.choose_type_with_lanes(None, TypeClass::Wide);
        let value = value.unwrap_or_else(|| self.choose_operand(ty));
        let ty = value.ty;
        let direct = self.create_edge(&types);
        let join = self.create_name("join");
        let mut labels = vec![self.create_name("case"), self.create_name("case"), join.clone()];
        let targets: Vec<String> =
            (0..2 + self.random.next_below(3)).map(|_| labels[self.random.next_below(3)].clone()).collect();
        let first = self.random.choose_element(&[0, 0, 1, -1]);
        let cases = (first..)
            .zip(&targets[1..])
            .map(|(number, to)| format!("{}, label %{to}", self.make_integer(ty, number)));
        let cases = cases.collect::<Vec<_>>().join(" ");
        self.emit_line(format_args!("switch {value}, label %{} [ {cases} ]", targets[0]));
        let mut edges = vec![direct; targets.iter().filter(|target| **target == join).count()];
        labels.retain(|label| *label != join && targets.contains(label));
        self.push_merge_block(&join, &types);
        edges.extend(labels.iter().map(|label| self.emit_arm(label, &join, &types)));
        edges.extend(self.pop_merge_block());
        self.emit_merge_block(&join, &edges);
    }

    pub(super) fn emit_early_exit(&mut self) {
        let condition = self.choose_condition();
        let leave = self.create_name("leave");
        let stay = self.create_name("stay");
        self.emit_line(format_args!("br {condition}, label %{leave}, label %{stay}"));
        self.start_block(&leave);
        let use_flags: Vec<bool> = self.function.scope.iter().map(|(_, is_used)| *is_used).collect();
        self.emit_region(|generator| {
            if generator.random.next_chance(15) {
                generator.emit_line(Opcode::Unreachable)
            } else {
                generator.emit_return()
            }
        });
        for ((_, is_used), was_used) in self.function.scope.iter_mut().zip(use_flags) {
            *is_used = was_used;
        }
        self.start_block(&stay);
    }

    pub(super) fn emit_function_exit(&mut self) {
        if self.has_feature(Feature::Recursion) && self.random.next_chance(80) {
            self.emit_recursion();
        } else if self.has_feature(Feature::TailCall) && self.random.next_chance(80) {
            self.emit_uses_from(0, 50);
            let has_helper = self.function.result.is_none() && self.depth == 0 && self.random.next_chance(40);
            let result = if has_helper {
                self.emit_helper_call()
            } else {
                self.emit_external_call(self.function.result, &[], false)
            };
            self.emit_return_of(&result);
        } else {
            self.emit_return();
        }
    }

    /// Emits a return, and a conditional recursive call with a decremented counter.
    fn emit_recursion(&mut self) {
        let count = Operand { ty: Type::I8, text: self.create_name("%a") };
        self.function.params.push((count.clone(), String::new()));
        let [left, more, again, done] =
            ["%left", "%more", "again", "done"].map(|stem| self.create_name(stem));
        self.emit_line(format_args!("{left} = and {count}, 3"));
        self.emit_line(format_args!("{more} = icmp ne i8 {left}, 0"));
        self.emit_line(format_args!("br i1 {more}, label %{again}, label %{done}"));
        // The base case is emitted first, because it determines the parameters and the return type.
        self.start_block(&done);
        self.emit_region(Self::emit_return);
        self.start_block(&again);
        let less = self.emit_value(Type::I8, format_args!("sub i8 {left}, 1"));
        let params = self.function.params.clone();
        let argument = |(param, attributes): (Operand, String)| {
            let value = if param.text == count.text {
                less.clone()
            } else if let Some(other) = self.choose_existing(param.ty)
                && self.random.next_chance(85)
            {
                other
            } else {
                param
            };
            format_argument(&value, &attributes)
        };
        let arguments = params.into_iter().map(argument).collect::<Vec<_>>().join(", ");
        let ty = self.function.result.unwrap_or(Type::VOID);
        let name = self.function.name.clone();
        let mut result = self.emit_value(ty, format_args!("call {} @{name}({arguments})", format_type(ty)));
        if ty.bits().is_some() && self.random.next_chance(25) {
            let opcode = self.random.choose_element(&[Opcode::Add, Opcode::Mul, Opcode::Sub]);
            let other = self.choose_constant(ty);
            result = self.emit_value(ty, format_args!("{opcode} {result}, {}", other.text));
        }
        self.emit_return_of(&result);
    }

    /// Emits a `ret` of the most recent unused value, and makes most other unused values observable.
    pub(super) fn emit_return(&mut self) {
        let return_type = self.function.result;
        let is_returnable = |value: &Operand| return_type.map_or(value.ty != Type::PTR, |ty| ty == value.ty);
        let unused = self.function.scope.iter().filter(|(value, is_used)| !is_used && is_returnable(value));
        let mut unused: Vec<Operand> = unused.map(|(value, _)| value.clone()).collect();
        let mut result = match (unused.pop(), return_type) {
            (Some(last), _) => self.mark_used(last),
            (None, Some(Type::VOID) | None) => Operand { ty: Type::VOID, text: String::new() },
            (None, Some(ty)) => self.choose_operand(ty),
        };
        for other in unused {
            if other.ty == result.ty && result.ty.bits().is_some() && self.random.next_chance(60) {
                let other = self.mark_used(other);
                let sum = self.emit_value(result.ty, format_args!("xor {result}, {}", other.text));
                result = self.mark_used(sum);
            }
        }
        self.emit_uses_from(0, 80);
        self.emit_return_of(&result);
    }

    fn emit_return_of(&mut self, result: &Operand) {
        self.function.result = Some(result.ty);
        self.emit_line(format_args!("ret {}", result.to_string().trim_end()));
    }

    /// Passes each unused value from index `start` of the scope to an external function, with a probability of
    /// `chance` percent. The probability is lower if the profile has no calls.
    pub(super) fn emit_uses_from(&mut self, start: usize, chance: usize) {
        let may_call = self.has_feature(Feature::Call) || self.has_feature(Feature::Pattern);
        for index in start..self.function.scope.len() {
            let (value, is_used) = self.function.scope[index].clone();
            if !is_used && self.random.next_chance(if may_call { chance } else { chance / 4 }) {
                let value = self.mark_used(value);
                self.emit_named_call(&format!("use.{}", mangle_type(value.ty)), Type::VOID, &[value]);
            }
        }
    }
}
