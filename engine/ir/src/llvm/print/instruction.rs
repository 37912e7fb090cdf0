//! Prints one instruction. It must not panic on a malformed one, since error messages include
//! those.

use cranelift_entity::EntityRef;

use super::Printer;
use super::attributes::AttributeText;
use crate::llvm::semantics::{self, OpcodeClass};
use crate::{Inst, InstData, MetadataRef, Type, TypeKind, Value, sym};

const NEXT_LINE: &str = "\n          ";

impl Printer<'_> {
    pub fn print_instruction(&mut self, inst: Inst) {
        let data = &self.function[inst];
        if data.ty != Type::VOID {
            self.print_value(Value::Inst(inst));
            self.write_str(" = ");
        }
        let form = OpcodeClass::of(data.opcode);
        let attribute_text = AttributeText::from_attributes(
            data.attrs,
            form.is_call() || matches!(form, OpcodeClass::Debug(_)),
        );
        match form {
            OpcodeClass::Debug(_) if !self.debug_intrinsics => return self.print_debug_record(data),
            OpcodeClass::Debug(_) => self.print_debug_intrinsic(data, &attribute_text),
            _ if form.is_call() => self.print_call(form, data, &attribute_text),
            _ => {
                self.write_str(data.opcode.as_str());
                self.write_bytes(&attribute_text.after_opcode);
                self.print_operands(form, data);
                self.write_bytes(&attribute_text.after_operands);
            }
        }
        if let Some(location) = data.location {
            self.write_str(", !dbg ");
            self.print_location(location);
        }
        self.write_bytes(&attribute_text.attachments);
    }

    pub fn print_value(&mut self, value: Value) {
        let name = match value {
            Value::Const(constant) => return self.writer.print_constant(constant),
            Value::Word(word) => return self.write_str(word.as_str()),
            Value::Type(ty) => return self.writer.print_type(ty),
            Value::Local(_) | Value::Hole(_) => return self.write_str("?"),
            _ if let Some(names) = self.names => {
                self.write_str("%");
                return self.writer.out.extend_from_slice(names.get_name(value));
            }
            Value::Inst(inst) => self.function[inst].name,
            Value::Param(param) => self.function.params[param].name,
            Value::Block(block) => self.function.blocks[block].name,
        };
        let unnamed = || match value {
            Value::Inst(inst) => format!("new.{}", inst.index()),
            Value::Block(block) if block.index() > 0 => format!("new.block{}", block.index()),
            _ => super::names::get_implicit_number(self.function, value).to_string(),
        };
        self.write_str("%");
        self.write_str(&self.function.resolve_name(name).unwrap_or_else(|| unnamed().into()));
    }

    fn print_location(&mut self, location: MetadataRef) {
        match location {
            MetadataRef::Numbered(number) => {
                self.write_str("!");
                self.writer.write_number(number.into());
            }
            _ => self.write_str(&location.to_string()),
        }
    }

    fn print_typed_value(&mut self, value: Value) {
        self.writer.print_type(self.function.type_of(value));
        self.write_str(" ");
        self.print_value(value);
    }

    /// Prints `values` separated by commas, with `first` before them unless there are none.
    #[inline(always)]
    fn print_list(&mut self, first: &str, values: &[Value], write: fn(&mut Self, Value)) {
        for (index, &value) in values.iter().enumerate() {
            if index == 0 {
                self.write_str(first)
            } else {
                self.write_str(", ")
            }
            write(self, value);
        }
    }

    #[inline]
    fn print_type(&mut self, before: &str, ty: Type) {
        self.write_str(before);
        self.writer.print_type(ty);
    }

    fn print_operands(&mut self, form: OpcodeClass, data: &InstData) {
        use OpcodeClass::*;
        let all = &data.operands[..];
        let split = |count: usize| all.split_at(count.min(all.len()));
        match form {
            IntBinary | Division | FloatBinary | ICmp | FCmp | ExtractValue | InsertValue => {
                let (typed, untyped) = split(if form == InsertValue { 2 } else { 1 });
                self.writer.print_setting(data.attrs, sym!("predicate"));
                self.print_list(" ", typed, Self::print_typed_value);
                self.print_list(", ", untyped, Self::print_value);
            }
            Cast | VaArg => {
                self.print_list(" ", all, Self::print_typed_value);
                self.print_type(if form == Cast { " to " } else { ", " }, data.ty);
            }
            Load | Alloca | GetElementPtr => {
                self.print_type(" ", if form == Load { data.ty } else { data.aux });
                self.print_list(", ", all, Self::print_typed_value);
            }
            Phi => {
                self.print_type(" ", data.ty);
                for (index, entry) in all.chunks(2).enumerate() {
                    self.print_list(if index == 0 { " [ " } else { ", [ " }, entry, Self::print_value);
                    self.write_str(" ]");
                }
            }
            Ret if all.is_empty() => self.write_str(" void"),
            Switch => {
                self.print_list(" ", split(2).0, Self::print_typed_value);
                self.write_str(" [");
                for case in split(2).1.chunks(2) {
                    self.print_list("\n    ", case, Self::print_typed_value);
                }
                self.write_str("\n  ]");
            }
            IndirectBr => {
                self.print_list(" ", split(1).0, Self::print_typed_value);
                self.print_bracketed(", [", split(1).1);
            }
            LandingPad => self.print_landing_pad(data),
            CatchSwitch | FuncletPad | CatchRet | CleanupRet => self.print_funclet(form, data, split(1)),
            Unknown => {
                let mut pieces = data
                    .attrs
                    .get_word(semantics::Attribute::Text)
                    .map_or("", crate::Sym::as_str)
                    .split('\0');
                self.write_str(pieces.next().unwrap_or_default());
                for (piece, &operand) in pieces.zip(all) {
                    self.print_value(operand);
                    self.write_str(piece);
                }
            }
            _ => {
                if form == AtomicRmw {
                    self.writer.print_setting(data.attrs, sym!("operation"));
                }
                self.print_list(" ", all, Self::print_typed_value);
            }
        }
    }

    fn print_bracketed(&mut self, open: &str, values: &[Value]) {
        self.write_str(open);
        self.print_list("", values, Self::print_typed_value);
        self.write_str("]");
    }

    fn print_landing_pad(&mut self, data: &InstData) {
        self.print_type(" ", data.ty);
        if data.attrs.has(sym!("cleanup")) {
            self.write_str(NEXT_LINE);
            self.write_str("cleanup");
        }
        for &clause in &data.operands {
            let is_filter = matches!(self.function.type_of(clause).kind(), TypeKind::Array(..));
            self.write_str(NEXT_LINE);
            self.print_list(if is_filter { "filter " } else { "catch " }, &[clause], Self::print_typed_value);
        }
    }

    fn print_funclet(&mut self, form: OpcodeClass, data: &InstData, (parent, rest): (&[Value], &[Value])) {
        self.print_list(
            if data.is(crate::Effects::PAD) { " within " } else { " from " },
            parent,
            Self::print_value,
        );
        let unwind = match form {
            OpcodeClass::FuncletPad => return self.print_bracketed(" [", rest),
            OpcodeClass::CatchRet => return self.print_list(" to ", rest, Self::print_typed_value),
            OpcodeClass::CleanupRet => rest,
            _ => {
                let labels = usize::from(!data.attrs.has(sym!("to_caller")));
                let (handlers, unwind) = rest.split_at(rest.len().saturating_sub(labels));
                self.print_bracketed(" [", handlers);
                unwind
            }
        };
        self.write_str(if unwind.is_empty() { " unwind to caller" } else { " unwind " });
        self.print_list("", unwind, Self::print_typed_value);
    }

    fn print_call(&mut self, form: OpcodeClass, data: &InstData, attribute_text: &AttributeText) {
        let attrs = data.attrs;
        self.write_bytes(&attribute_text.before_opcode);
        self.write_str(data.opcode.as_str());
        self.write_bytes(&attribute_text.after_opcode);
        self.print_type(" ", if data.aux == Type::VOID { data.ty } else { data.aux });
        let main = data.main_operands();
        self.print_list(" ", main.get(..1).unwrap_or_default(), Self::print_value);
        self.write_str("(");
        for (index, &argument) in main.iter().enumerate().skip(1) {
            if index > 1 {
                self.write_str(", ");
            }
            let (wrapper, own) =
                attribute_text.arguments.get(index).map_or(("", &[][..]), |(wrapper, own)| (wrapper, own));
            self.write_bytes(wrapper.as_bytes());
            self.writer.print_type(self.function.type_of(argument));
            self.write_bytes(own);
            self.write_str(" ");
            self.print_value(argument);
        }
        if attrs.has(sym!("forwards_varargs")) {
            self.write_str(if main.len() > 1 { ", ..." } else { "..." });
        }
        self.write_str(")");
        self.write_bytes(&attribute_text.after_operands);
        let labels = self.print_bundles(data);
        if let (OpcodeClass::Invoke | OpcodeClass::CallBr, [first, others @ ..]) = (form, labels) {
            self.write_str(NEXT_LINE);
            self.print_list("to ", &[*first], Self::print_typed_value);
            if form == OpcodeClass::Invoke {
                self.print_list(" unwind ", others, Self::print_typed_value)
            } else {
                self.print_bracketed(" [", others)
            }
        }
    }

    /// Prints the operand bundles, and returns the remaining trailing operands.
    fn print_bundles<'d>(&mut self, data: &'d InstData) -> &'d [Value] {
        let mut rest = data.trailing_operands();
        let mut any = false;
        for (tag, operands) in semantics::iter_bundle_operands(data) {
            rest = &rest[operands.len()..];
            self.write_str(if std::mem::replace(&mut any, true) { ", " } else { " [ " });
            self.write_str(tag);
            self.write_str("(");
            self.print_list("", operands, Self::print_typed_value);
            self.write_str(")");
        }
        self.write_str(if any { " ]" } else { "" });
        rest
    }

    fn print_debug_record(&mut self, data: &InstData) {
        self.write_str(data.opcode.as_str());
        self.print_debug_operands(data, "");
        if let Some(location) = data.location {
            self.write_str(", ");
            self.print_location(location);
        }
        self.write_str(")");
    }

    fn print_debug_intrinsic(&mut self, data: &InstData, attribute_text: &AttributeText) {
        self.write_bytes(&attribute_text.before_opcode);
        self.write_str("call void @llvm.dbg.");
        self.write_str(data.opcode.as_str().trim_start_matches("#dbg_"));
        self.print_debug_operands(data, "metadata ");
        self.write_str(")");
        self.write_bytes(&attribute_text.after_operands);
    }

    fn print_debug_operands(&mut self, data: &InstData, wrapper: &str) {
        for (index, &operand) in data.main_operands().iter().enumerate() {
            self.write_str(if index == 0 { "(" } else { ", " });
            self.write_str(wrapper);
            match operand {
                Value::Word(word) if word == sym!("!DIArgList") => {
                    self.write_str("!DIArgList(");
                    self.print_list("", data.trailing_operands(), Self::print_typed_value);
                    self.write_str(")");
                }
                Value::Word(_) => self.print_value(operand),
                _ => self.print_typed_value(operand),
            }
        }
    }
}
