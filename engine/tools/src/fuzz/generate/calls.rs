//! Generates calls and invokes of external functions and of generated helper functions.

use std::fmt::Write;

use rewright_ir::Type;
use rewright_ir::llvm::semantics::{Attribute, Opcode};

use super::instructions::InstructionSpec;
use super::types::{TypeClass, format_type};
use super::{Feature, FunctionState, Generator, Operand};

pub(super) fn join_with_commas(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Formats the argument `value` with the `attributes` of its parameter.
pub(super) fn format_argument(value: &Operand, attributes: &str) -> String {
    format!("{}{attributes} {}", format_type(value.ty), value.text)
}

impl Generator<'_> {
    /// Emits the call or invoke that `spec` describes. Its first operand is the callee.
    pub(super) fn emit_constrained_call(&mut self, spec: &mut InstructionSpec) -> Operand {
        let is_invoke = spec.opcode == Opcode::Invoke;
        if !is_invoke && let Some(result) = self.emit_builtin_call(spec) {
            return result;
        }
        let callee = spec.get_operand(0);
        let result = spec.get_result_type();
        let name =
            spec.constraints.get_constraints(callee).constant.and_then(|constant| constant.as_global());
        let emitted = spec.operands.split_off(1).into_iter().map(|node| {
            let value = self.emit_node(spec.constraints, node, TypeClass::Any);
            self.mark_used(value)
        });
        let arguments: Vec<Operand> = emitted.collect();
        match name {
            Some(name) => self.emit_named_call(name.as_str(), result.unwrap_or(Type::VOID), &arguments),
            None if result.is_none()
                && arguments.is_empty()
                && self.has_feature(Feature::Helper)
                && self.depth < 2 =>
            {
                self.emit_helper_call()
            }
            None => self.emit_external_call(result, &arguments, is_invoke),
        }
    }

    pub(super) fn emit_named_call(&mut self, name: &str, result: Type, arguments: &[Operand]) -> Operand {
        let params = join_with_commas(arguments.iter().map(|argument| format_type(argument.ty)));
        self.declare_shared(name, format!("declare {} @{name}({params})", format_type(result)));
        self.emit_value(
            result,
            format_args!("call {} @{name}({})", format_type(result), join_with_commas(arguments)),
        )
    }

    /// Declares a new external function and calls it. If `given` is empty, the arguments are random.
    pub(super) fn emit_external_call(
        &mut self,
        result: Option<Type>,
        given: &[Operand],
        is_invoke: bool,
    ) -> Operand {
        let result = result.unwrap_or_else(|| match self.random.next_below(10) {
            0..=4 => Type::VOID,
            5 => Type::PTR,
            _ => self.choose_type(TypeClass::Any),
        });
        let mut arguments = given.to_vec();
        for _ in 0..if given.is_empty() { self.random.next_below(3) } else { 0 } {
            let is_pointer =
                self.random.next_chance(if self.function.last_access.is_some() { 50 } else { 15 });
            let ty = self.choose_type(if is_pointer { TypeClass::Pointer } else { TypeClass::Any });
            arguments.push(self.choose_operand(ty));
        }
        let name = self.create_name(&format!("{}.callee", self.function.name));
        let params =
            join_with_commas(arguments.iter().map(|argument| {
                format_type(argument.ty) + &self.choose_declared_param_attributes(argument.ty)
            }));
        let attributes = self.choose_callee_attributes();
        let _ = writeln!(self.case.text, "declare {} @{name}({params}){attributes}", format_type(result));
        let callee = format!("@{name}({})", join_with_commas(&arguments));
        // Emit the same call twice, with a statement in between.
        if self.random.next_chance(12) && self.budget > 0 {
            self.emit_call(result, &callee, false);
            self.emit_statement();
        }
        self.emit_call(result, &callee, is_invoke)
    }

    /// Emits a helper function.
    pub(super) fn emit_helper(&mut self) -> FunctionState {
        let name = self.create_name(&format!("{}.helper", self.function.name));
        let linkage = self.random.choose_element(&[
            " internal",
            " internal",
            " internal",
            "",
            " linkonce_odr",
            " weak",
        ]);
        let outer = (self.budget, self.depth);
        self.budget = self.random.next_below(4);
        self.depth += 1;
        let helper = self.emit_function(&name, linkage);
        (self.budget, self.depth) = outer;
        helper
    }

    /// Emits a helper function, and calls it one or more times.
    pub(super) fn emit_helper_call(&mut self) -> Operand {
        let helper = self.emit_helper();
        loop {
            let result = self.emit_call_with_signature(&helper, &format!("@{}", helper.name));
            if self.random.next_chance(75) {
                return result;
            }
        }
    }

    /// Emits a call of `callee`, which has the signature of `helper`.
    pub(super) fn emit_call_with_signature(&mut self, helper: &FunctionState, callee: &str) -> Operand {
        let arguments = join_with_commas(
            helper
                .params
                .iter()
                .map(|(param, attributes)| format_argument(&self.choose_operand(param.ty), attributes)),
        );
        let is_invoke = self.has_feature(Feature::Invoke) && self.random.next_chance(50);
        self.emit_call(helper.result.unwrap_or(Type::VOID), &format!("{callee}({arguments})"), is_invoke)
    }

    /// Emits a call, or an invoke if `is_invoke` is set. The landing pad, which a second invoke may share, runs a
    /// few statements and then resumes, returns or branches to a merge block.
    fn emit_call(&mut self, result: Type, callee: &str, is_invoke: bool) -> Operand {
        let call = format!("{} {} {callee}", self.choose_result_attributes(result), format_type(result));
        if !is_invoke {
            // A tail call's callee must not be able to access this stack frame.
            let has_frame = !self.function.allocas.is_empty()
                || self
                    .function
                    .params
                    .iter()
                    .any(|(_, attributes)| attributes.contains(Attribute::ByVal.name()));
            let tail = if !has_frame && self.random.next_chance(10) { "tail " } else { "" };
            return self.emit_value(result, format_args!("{tail}call{call}"));
        }
        let mut next = self.create_name("next");
        let pad = self.create_name("pad");
        let types = if self.has_feature(Feature::Branch) || self.has_feature(Feature::NonLocalBranch) {
            self.choose_phi_types()
        } else {
            Vec::new()
        };
        let mut edges = vec![self.create_edge(&types)];
        let visible = self.function.scope.len();
        let value =
            self.emit_value(result, format_args!("invoke{call} to label %{next} unwind label %{pad}"));
        if self.random.next_chance(25) {
            self.start_block(&next);
            next = self.create_name("next");
            edges.push(self.create_edge(&types));
            self.declare_shared("may_throw", "declare void @may_throw()".into());
            self.emit_line(format_args!("invoke void @may_throw() to label %{next} unwind label %{pad}"));
        }
        let defined = self.function.scope.split_off(visible);
        self.function.has_pad = true;
        self.emit_merge_block(&pad, &edges);
        let exception = self.create_name("%exception");
        let resumes = self.random.next_chance(55);
        let clause = if resumes { "cleanup" } else { "catch ptr null" };
        self.emit_line(format_args!("{exception} = landingpad {{ ptr, i32 }} {clause}"));
        self.emit_region(|generator| {
            generator.emit_uses_from(visible, 80);
            if resumes {
                generator.emit_line(format_args!("resume {{ ptr, i32 }} {exception}"));
            } else if let Some(label) = generator.add_edge_to_merge_block() {
                generator.emit_line(format_args!("br label %{label}"));
            } else {
                generator.emit_return();
            }
        });
        self.function.scope.truncate(visible);
        self.start_block(&next);
        self.function.scope.extend(defined);
        value
    }
}
