//! Prints types and constants.

use super::Writer;
use crate::llvm::semantics::OpcodeClass;
use crate::llvm::{float, quoting};
use crate::{Attrs, Const, ConstKind, FloatKind, Sym, Type, TypeKind, sym};

impl Writer<'_> {
    pub fn print_type(&mut self, ty: Type) {
        match ty.kind() {
            TypeKind::Ptr(0) => self.write_str("ptr"),
            TypeKind::Int(32) => self.write_str("i32"),
            TypeKind::Int(64) => self.write_str("i64"),
            TypeKind::Int(bits) => {
                self.write_str("i");
                self.write_number((*bits).into());
            }
            TypeKind::Void => self.write_str("void"),
            TypeKind::Label => self.write_str("label"),
            TypeKind::Metadata => self.write_str("metadata"),
            TypeKind::Token => self.write_str("token"),
            TypeKind::Float(kind) => self.write_str(match kind {
                FloatKind::Half => "half",
                FloatKind::BFloat => "bfloat",
                FloatKind::Single => "float",
                FloatKind::Double => "double",
                FloatKind::X87 => "x86_fp80",
                FloatKind::Quad => "fp128",
                FloatKind::DoubleDouble => "ppc_fp128",
            }),
            TypeKind::Ptr(space) => self.write_str(&format!("ptr addrspace({space})")),
            TypeKind::Array(len, element) => self.print_sequence_type("[", *len, *element, "]"),
            TypeKind::Vector { len, scalable, element } => {
                self.print_sequence_type(
                    if *scalable { "<vscale x " } else { "<" },
                    (*len).into(),
                    *element,
                    ">",
                );
            }
            TypeKind::Struct { packed, fields } => self.print_struct(*packed, fields, Self::print_type),
            TypeKind::Named(name) => self.print_name("%", *name),
            TypeKind::Function { params, results, variadic } => {
                self.print_type(results.first().copied().unwrap_or(Type::VOID));
                self.write_str(" (");
                self.print_separated(params.iter().copied(), Self::print_type);
                if *variadic {
                    self.write_str(if params.is_empty() { "..." } else { ", ..." });
                }
                self.write_str(")");
            }
            TypeKind::Other(source_text) => self.write_str(source_text.as_str()),
            TypeKind::Hole(_) => self.write_str("?"),
        }
    }

    fn print_sequence_type(&mut self, open: &str, len: u64, element: Type, close: &str) {
        self.write_str(open);
        self.write_number(len);
        self.write_str(" x ");
        self.print_type(element);
        self.write_str(close);
    }

    fn print_struct<T: Copy>(&mut self, packed: bool, fields: &[T], write: fn(&mut Self, T)) {
        let padding = if fields.is_empty() { "" } else { " " };
        self.write_str(if packed { "<{" } else { "{" });
        self.write_str(padding);
        self.print_separated(fields.iter().copied(), write);
        self.write_str(padding);
        self.write_str(if packed { "}>" } else { "}" });
    }

    pub fn print_name(&mut self, sigil: &str, name: Sym) {
        self.write_str(sigil);
        quoting::write_name(&mut self.out, name.as_str());
    }

    fn print_typed_constant(&mut self, constant: Const) {
        self.print_type(constant.ty());
        self.write_str(" ");
        self.print_constant(constant);
    }

    pub fn print_constant(&mut self, constant: Const) {
        let ty = constant.ty();
        match constant.kind() {
            ConstKind::Int(value) if ty == Type::I1 => {
                self.write_str(if *value == 0 { "false" } else { "true" })
            }
            ConstKind::Int(_) | ConstKind::WideInt(_) => match constant.as_i128().map(i64::try_from) {
                Some(Ok(value)) => {
                    self.write_str(if value < 0 { "-" } else { "" });
                    self.write_number(value.unsigned_abs());
                }
                _ => self.write_str(&constant.to_signed().unwrap_or_default().to_string()),
            },
            ConstKind::Global(name) => self.print_name("@", *name),
            ConstKind::Float(bits) => match *ty.kind() {
                TypeKind::Float(kind) => self.write_str(&float::format_float(*bits, kind)),
                _ => self.write_str(&float::format_float(*bits, FloatKind::Double)),
            },
            ConstKind::Zero => self.write_str(match ty.kind() {
                TypeKind::Ptr(_) => "null",
                TypeKind::Token => "none",
                _ => "zeroinitializer",
            }),
            ConstKind::Undef => self.write_str("undef"),
            ConstKind::Poison => self.write_str("poison"),
            ConstKind::Aggregate(elements) => self.print_aggregate(ty, elements),
            ConstKind::Bytes(bytes) => {
                self.write_str("c\"");
                quoting::write_escaped(&mut self.out, bytes);
                self.write_str("\"");
            }
            ConstKind::Splat(lane) => {
                self.write_str("splat (");
                self.print_typed_constant(*lane);
                self.write_str(")");
            }
            ConstKind::Expr { opcode, aux, attrs, operands } => {
                self.print_expression(*opcode, *aux, *attrs, operands, ty)
            }
            ConstKind::BlockAddress { function, label } => self.print_block_address(*function, *label),
            ConstKind::Other(source_text) => self.write_str(source_text.as_str()),
        }
    }

    fn print_aggregate(&mut self, ty: Type, elements: &[Const]) {
        let (open, close) = match self.types.and_then(|types| types.resolve_type(ty)).unwrap_or(ty).kind() {
            TypeKind::Array(..) => ("[", "]"),
            TypeKind::Vector { .. } => ("<", ">"),
            kind => {
                let packed = matches!(kind, TypeKind::Struct { packed: true, .. });
                return self.print_struct(packed, elements, Self::print_typed_constant);
            }
        };
        self.write_str(open);
        self.print_separated(elements.iter().copied(), Self::print_typed_constant);
        self.write_str(close);
    }

    fn print_expression(&mut self, opcode: Sym, aux: Type, attrs: Attrs, operands: &[Const], ty: Type) {
        let form = OpcodeClass::of(opcode);
        self.write_str(opcode.as_str());
        self.print_flags(attrs);
        self.print_setting(attrs, sym!("predicate"));
        self.write_str(" (");
        if form == OpcodeClass::GetElementPtr {
            self.print_type(aux);
            self.write_str(", ");
        }
        self.print_separated(operands.iter().copied(), Self::print_typed_constant);
        if form == OpcodeClass::Cast {
            self.write_str(" to ");
            self.print_type(ty);
        }
        self.write_str(")");
    }

    fn print_block_address(&mut self, function: Sym, label: Sym) {
        let changes =
            self.relabelled.filter(|&(own, _)| own == function).map_or(&[][..], |(_, changes)| changes);
        let label = changes.iter().find(|&&(old, _)| old == label).map_or(Some(label), |&(_, new)| new);
        crate::llvm::block_address::write_block_address(&mut self.out, function, label);
    }
}
