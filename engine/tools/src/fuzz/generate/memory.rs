//! Generates pointers and memory instructions. A few addresses are reused often, so that accesses alias.

use std::fmt::Write;

use rewright_ir::Type;
use rewright_ir::llvm::semantics::{AtomicOrdering, Attribute, Intrinsic, Opcode};

use super::instructions::InstructionSpec;
use super::library::format_intrinsic_name;
use super::types::{TypeClass, format_type, get_bit_width, get_field_types};
use super::{Feature, Generator, Operand};

impl Generator<'_> {
    /// Emits an `alloca` in the entry block, and usually initialises it.
    pub(super) fn emit_initialized_alloca(&mut self) {
        let ty = self.choose_copied_type();
        let alloca = self.emit_alloca(ty);
        self.initialize_alloca(alloca, ty);
    }

    /// Emits an `alloca` whose lifetime markers enclose a few statements.
    pub(super) fn emit_lifetime_range(&mut self) {
        let ty = self.choose_copied_type();
        let visible = self.function.scope.len();
        let alloca = [self.emit_alloca(ty)];
        self.emit_named_call(&format_intrinsic_name(Intrinsic::LifetimeStart), Type::VOID, &alloca);
        self.initialize_alloca(alloca[0].clone(), ty);
        self.depth += 1;
        for _ in 0..self.random.next_below(4).min(self.budget + 1) {
            self.emit_statement();
        }
        self.depth -= 1;
        self.emit_named_call(&format_intrinsic_name(Intrinsic::LifetimeEnd), Type::VOID, &alloca);
        let inner = self.function.scope.split_off(visible);
        self.function.scope.extend(inner.into_iter().filter(|(value, _)| value.ty != Type::PTR));
    }

    fn initialize_alloca(&mut self, alloca: Operand, ty: Type) {
        if self.random.next_chance(85) {
            let value = self.choose_operand(ty);
            self.emit_line(format_args!("store {value}, {alloca}"));
        }
        self.function.last_access = Some((alloca, ty));
    }

    fn emit_alloca(&mut self, ty: Type) -> Operand {
        let alloca = Operand { ty: Type::PTR, text: self.create_name("%slot") };
        let allocated_type = match self.random.next_below(6) {
            0..=2 if self.has_feature(Feature::Offset) => format!("[4 x {}]", format_type(ty)),
            3 if self.has_feature(Feature::Offset) => format!("{{ {0}, {0}, i64 }}", format_type(ty)),
            4 if self.has_feature(Feature::Offset) || self.has_feature(Feature::Heap) => {
                "[32 x i8], align 16".into()
            }
            _ => format_type(ty),
        };
        let _ = writeln!(self.function.allocas, "  {} = alloca {allocated_type}", alloca.text);
        self.function.scope.push((alloca.clone(), true));
        alloca
    }

    pub(super) fn choose_pointer(&mut self) -> Operand {
        let has_param = self.function.params.iter().any(|(param, _)| param.ty == Type::PTR);
        let pointer = match self.random.next_below(20) {
            0..=1 => {
                let text = format!("@{}.data", self.function.name);
                let kind = self.random.choose_element(&["global", "global", "global", "constant"]);
                self.declare_shared(
                    &text[1..],
                    format!("{text} = {kind} [4 x i128] [i128 7, i128 -1, i128 0, i128 1], align 64"),
                );
                Operand { ty: Type::PTR, text }
            }
            2..=7 if !has_param => self.add_param(Type::PTR),
            2..=17 if let Some(pointer) = self.choose_existing(Type::PTR) => pointer,
            _ => self.add_param(Type::PTR),
        };
        self.mark_used(pointer)
    }

    pub(super) fn emit_memory_instruction(&mut self, spec: &mut InstructionSpec, kind: TypeClass) -> Operand {
        match spec.opcode {
            Opcode::Alloca => {
                let ty = self.choose_type(TypeClass::Any);
                self.emit_alloca(ty)
            }
            Opcode::GetElementPtr => {
                let base = self.emit_operand(spec, 0, Type::PTR);
                let element = self.choose_access_type(TypeClass::Any);
                let node = spec.get_operand(1);
                let constraints = spec.constraints.get_constraints(node);
                if constraints.operands.is_none()
                    && constraints.constant.is_none()
                    && self.random.next_chance(85)
                {
                    let text =
                        self.random.choose_element(&["0", "0", "1", "1", "1", "2", "2", "3", "-1"]).into();
                    constraints.emitted.get_or_insert(Operand { ty: Type::I64, text });
                }
                let index = self.emit_operand(spec, 1, Type::I64);
                let flags = self.choose_flags(spec);
                let path = match get_field_types(element).len() {
                    _ if self.random.next_chance(20) => format!("i8, {base}, {index}"),
                    count @ 1.. if index.text.len() == 1 => {
                        format!(
                            "{}, {base}, i64 0, i32 {}",
                            format_type(element),
                            self.random.next_below(count)
                        )
                    }
                    _ => format!("{}, {base}, {index}", format_type(element)),
                };
                self.emit_value(Type::PTR, format_args!("getelementptr{flags} {path}"))
            }
            Opcode::Load => {
                let ty = spec.get_result_type().unwrap_or_else(|| self.choose_access_type(kind));
                let address = self.choose_address(spec, 0, ty);
                let (flags, tail) = self.choose_access_modifiers(spec, ty, AtomicOrdering::Acquire);
                let metadata = self.choose_load_metadata(ty);
                self.emit_value(
                    ty,
                    format_args!("load{flags} {}, {address}{tail}{metadata}", format_type(ty)),
                )
            }
            _ => {
                let node = spec.get_operand(0);
                let ty = self.choose_access_type(TypeClass::Any);
                let value = match spec.constraints.get_type_constraints(node).kind {
                    Some(kind) => self.emit_node(spec.constraints, node, kind),
                    None => self.emit_operand(spec, 0, ty),
                };
                let address = self.choose_address(spec, 1, value.ty);
                let (flags, tail) = self.choose_access_modifiers(spec, value.ty, AtomicOrdering::Release);
                self.emit_value(Type::VOID, format_args!("store{flags} {value}, {address}{tail}"))
            }
        }
    }

    fn choose_access_type(&mut self, kind: TypeClass) -> Type {
        match self.function.last_access {
            _ if kind != TypeClass::Any => self.choose_type(kind),
            // A value that is not a whole number of bytes may only be loaded with the type that it was stored with.
            Some((_, ty)) if !get_bit_width(ty).is_multiple_of(8) || self.random.next_chance(70) => ty,
            Some((_, ty)) if let Some(&field) = self.random.try_choose_element(&get_field_types(ty)) => field,
            _ if self.random.next_chance(25) => {
                self.random.choose_element(&[Type::PTR, Type::I8, Type::I16, Type::I32, Type::F32])
            }
            _ => self.choose_copied_type(),
        }
    }

    fn choose_address(&mut self, spec: &mut InstructionSpec, index: usize, ty: Type) -> Operand {
        let node = spec.get_operand(index);
        let constraints = spec.constraints.get_constraints(node);
        let function = &self.function;
        let is_visible = |last: &Operand| {
            last.text.starts_with(['@'])
                || last.text.starts_with("%a")
                || function.scope.iter().any(|(value, _)| value.text == last.text)
        };
        if let Some((last, _)) = function.last_access.as_ref().filter(|(last, _)| is_visible(last))
            && constraints.operands.is_none()
            && self.random.next_chance(40)
        {
            constraints.emitted.get_or_insert_with(|| last.clone());
        }
        let address = self.emit_operand(spec, index, Type::PTR);
        self.function.last_access = Some((address.clone(), ty));
        address
    }

    /// Returns the flags that precede the operands of a memory access, and the ordering and alignment that follow
    /// them.
    fn choose_access_modifiers(
        &mut self,
        spec: &InstructionSpec,
        ty: Type,
        ordering: AtomicOrdering,
    ) -> (String, String) {
        use AtomicOrdering::{Monotonic, SeqCst, Unordered};
        let flags = self.choose_flags(spec);
        match ty.bits() {
            Some(bits @ (8 | 16 | 32 | 64))
                if spec.flags.contains(&Attribute::Atomic) || self.random.next_chance(3) =>
            {
                let ordering = self.random.choose_element(&[Unordered, Monotonic, ordering, SeqCst]);
                (format!(" atomic{flags}"), format!(" {ordering}, align {}", bits / 8))
            }
            _ => (flags, self.random.choose_element(&["", "", ", align 1"]).into()),
        }
    }
}
