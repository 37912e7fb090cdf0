//! Decodes calls.

use rewright_ir::llvm::semantics::iter_bundles;
use rewright_ir::llvm::semantics::{Attribute, Intrinsic, Opcode, annotations, is_reserved_name};
use rewright_ir::{Attr, Attrs, ConstKind, InstData, Slot, Type, Value, sym};

use super::intrinsic::find_intrinsic;
use super::{DecodeResult, Decoder, decode_function_attributes};
use crate::llvm::attribute_checker::calls::{NORETURN_RETURNS, find_signature_mismatch};
use crate::llvm::bytecode::{CallSite, Callee, Op, RegIndex, SlowOp, TailKind};
use crate::llvm::machine::stop::UbKind;
use crate::llvm::runtime;

impl Decoder<'_, '_> {
    pub fn decode_call(&mut self, to: RegIndex, data: &InstData) -> DecodeResult<()> {
        let reserved_name = data.callee().filter(|&name| is_reserved_name(name));
        let intrinsic = reserved_name.and_then(find_intrinsic);
        let mut operands = data.main_operands();
        let is_wrapped = self.is_invoke_wrapper_call(data);
        // The operand index of the first argument.
        let first = if data.opcode == Opcode::VaArg { 0 } else { 1 + usize::from(is_wrapped) };
        let has_funclet = iter_bundles(data.attrs)
            .any(|(tag, _)| Attribute::from_bundle_tag(tag) == Some(Attribute::Funclet));
        if self.funclets.contains(&self.block) && first > 0 && !has_funclet && reserved_name.is_none() {
            self.emit_slow_op(SlowOp::Undefined(
                UbKind::InvalidCall,
                "a call inside a funclet has no `funclet` bundle".into(),
            ));
        }
        match intrinsic {
            Some(Intrinsic::Assume) => self.decode_assume_bundles(data)?,
            // The exception is that of the pad in its `funclet` bundle.
            Some(Intrinsic::WasmRethrow) if first > 0 => {
                operands = data.operands.get(..2).unwrap_or(operands)
            }
            _ => {}
        }
        let callee = match reserved_name {
            _ if first == 0 => Callee::Intrinsic(runtime::va_arg),
            Some(name) => match intrinsic.and_then(runtime::find_intrinsic_model) {
                Some(native) => Callee::Intrinsic(native),
                None => {
                    self.decode_intrinsic(name, intrinsic, to, data)?;
                    self.emit_intrinsic_constraints(to, data)?;
                    return data
                        .blocks()
                        .next()
                        .map_or(Ok(()), |normal| self.emit_jump(Value::Block(normal)));
                }
            },
            None => self.decode_callee(operands[first - 1])?,
        };
        let call_attrs = renumber_operands(self.program.expand_attributes(data.attrs), first as u32);
        let symbol = match callee {
            Callee::Direct(tag) if !is_wrapped => {
                self.program.module.symbol(self.program.image.globals[tag as usize].name)
            }
            _ => None,
        };
        let declared =
            symbol.as_ref().map_or(Attrs::EMPTY, |symbol| self.program.get_attributes(symbol.name));
        let inherited = declared.list().iter().filter(|attr| self.program.is_open && !attr.is_metadata());
        let attrs = Attrs::new(&call_attrs.list().iter().chain(inherited).copied().collect::<Vec<_>>());
        let mut arguments = Vec::new();
        for (index, &operand) in (0..).zip(&operands[first..]) {
            let register = self.get_register(operand)?;
            arguments.push(self.make_argument(register, self.type_of(operand), attrs, Slot::Operand(index)));
        }
        let tail = if attrs.has(Attribute::MustTail) {
            TailKind::Must
        } else if attrs.has(Attribute::Tail) {
            TailKind::May
        } else {
            TailKind::No
        };
        let mut normal = None;
        let mut unwind = None;
        if let [returns, unwinds] = data.blocks().collect::<Vec<_>>()[..] {
            normal = Some(self.add_edge(Value::Block(returns))?);
            unwind = Some(self.decode_unwind_edge(unwinds)?);
        }
        let result = self.make_argument(to, data.ty, attrs, Slot::Result);
        let is_nounwind = call_attrs.has(Attribute::NoUnwind);
        let flags = self.get_flags(data);
        let attributes = decode_function_attributes(self.program, call_attrs, arguments.len());
        let convention = annotations::get_calling_convention(call_attrs).key;
        let site = CallSite {
            callee,
            arguments,
            result,
            attrs,
            attributes,
            convention,
            flags,
            tail,
            is_nounwind,
            is_wrapped,
            normal,
            unwind,
        };
        if let Some(symbol) = symbol
            && let Some(reason) = find_signature_mismatch(&site, symbol.ty, declared, self.program.is_open)
        {
            self.emit_slow_op(SlowOp::Undefined(
                UbKind::InvalidCall,
                format!("`@{}` is called {reason}", symbol.name),
            ));
        }
        self.emit_op(Op::Call { site: self.code.calls.len() as u32 });
        self.code.calls.push(site);
        if normal.is_none() { self.emit_fast_math_check(to, data) } else { Ok(()) }
    }

    /// Emits the checks of the arguments and the result of a pure intrinsic against the call's attributes.
    fn emit_intrinsic_constraints(&mut self, to: RegIndex, data: &InstData) -> DecodeResult<()> {
        let attrs = self.program.expand_attributes(data.attrs);
        let results = self.count_registers(data.ty)?;
        for (index, &operand) in (0..).zip(data.main_operands()) {
            if attrs.list().iter().any(|attr| attr.slot == Slot::Operand(index))
                && self.type_of(operand) != Type::METADATA
            {
                let from = self.get_register(operand)?;
                let count = self.count_registers(self.type_of(operand))?;
                let copy = self.allocate_registers(count);
                self.emit_copy(copy, from, count);
                self.emit_constraints(copy, self.type_of(operand), attrs, Slot::Operand(index));
                if results == count {
                    for lane in 0..count {
                        self.emit_slow_op(SlowOp::PropagatePoison { to: to + lane, from: copy + lane });
                    }
                }
            }
        }
        self.emit_result_constraints(to, data);
        let arguments = &data.main_operands()[1..];
        let Some(attributes) =
            decode_function_attributes(self.program, renumber_operands(attrs, 1), arguments.len())
        else {
            return Ok(());
        };
        if !attributes.may_return {
            self.emit_slow_op(SlowOp::Undefined(UbKind::AttributeViolation, NORETURN_RETURNS.into()));
        }
        if let Some(&returned) = attributes.returned_parameter.map(|index| &arguments[index])
            && self.type_of(returned) == data.ty
        {
            let argument = self.get_register(returned)?;
            self.emit_slow_op(SlowOp::CheckReturned { result: to, argument, count: results });
        }
        Ok(())
    }

    /// Returns whether the callee is one of Emscripten's `invoke_` wrappers, which call their first argument.
    fn is_invoke_wrapper_call(&self, data: &InstData) -> bool {
        let Some(callee) = data.callee() else { return false };
        let name = callee.as_str();
        name.trim_start_matches('_').starts_with("invoke_")
            && (name.starts_with("__") || data.attrs.has(sym!("cc99")))
            && data.main_operands().len() > 1
            && !self.program.bodies.contains_key(&callee)
    }

    fn decode_callee(&mut self, callee: Value) -> DecodeResult<Callee> {
        let Value::Const(constant) = callee else { return self.get_register(callee).map(Callee::Indirect) };
        if constant.ty() == Type::PTR
            && matches!(constant.kind(), ConstKind::Other(text) if text.as_str().starts_with("asm"))
        {
            return Err("inline assembly".into());
        }
        match self.program.evaluate_constant(constant)?[..] {
            [pointer] if pointer.tag != 0 && pointer == self.program.image.get_pointer(pointer.tag) => {
                Ok(Callee::Direct(pointer.tag))
            }
            _ => self.get_register(callee).map(Callee::Indirect),
        }
    }
}

/// Returns `attrs` with the operand slots renumbered so that `first` becomes 0.
fn renumber_operands(attrs: Attrs, first: u32) -> Attrs {
    let moved = |attr: &Attr| match attr.slot {
        Slot::Operand(index) => Some(Attr { slot: Slot::Operand(index.checked_sub(first)?), ..*attr }),
        _ => Some(*attr),
    };
    Attrs::new(&attrs.list().iter().filter_map(moved).collect::<Vec<_>>())
}
