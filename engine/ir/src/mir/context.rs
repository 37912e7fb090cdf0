//! The state that all functions of a `.mir` file share.

use std::sync::Arc;

use bytes::Bytes;
use rustc_hash::FxHashMap;

use super::embedded::EmbeddedIr;
use super::format::{InstFormatter, format_constant};
use super::header::Header;
use super::names::{Numbering, is_physical};
use super::print::{PrintOptions, compute_numbering, print_function};
use super::register_classes::get_class_name;
use super::version::TargetInfo;
use super::{Mir, opcodes, parse_function, verify};
use crate::fingerprint::compute_fingerprint;
use crate::{
    Attrs, Const, ConstKind, Context, Diagnostic, Dialect, Effects, Function, Inst, Layout, Origin,
    PrintedBody, Sym, Symbols, Type, Value, VerifierError, sym,
};

pub(super) struct MirContext {
    pub ir: Option<EmbeddedIr>,
    pub target_info: TargetInfo,
    /// Whether the code uses 64-bit addresses. It applies if there is no IR with a target triple.
    pub uses_64_bit_addresses: bool,
    /// The signatures, lowered from the IR, of the functions that do not specify their own.
    pub signatures: FxHashMap<Sym, Type>,
}

impl MirContext {
    fn ir_context(&self) -> Option<&Arc<dyn Context>> {
        Some(self.ir.as_ref()?.get_module()?.context())
    }

    fn get_triple(&self) -> String {
        let declared =
            self.ir_context().and_then(|ir| ir.get_property("triple")).filter(|triple| !triple.is_empty());
        declared.unwrap_or_else(|| {
            format!("wasm{}-unknown-unknown", if self.uses_64_bit_addresses { 64 } else { 32 })
        })
    }

    pub fn pointer_type(&self) -> Type {
        if self.get_triple().starts_with("wasm64") { Type::I64 } else { Type::I32 }
    }

    fn with_formatter(&self, function: &Function, format: impl FnOnce(InstFormatter) -> String) -> String {
        let numbering = match Header::find(&function.source) {
            Ok(header) => compute_numbering(function, &header),
            Err(_) => Numbering::new(function, || None),
        };
        format(InstFormatter { function, numbering: &numbering })
    }
}

impl Context for MirContext {
    fn dialect(&self) -> &'static dyn Dialect {
        &Mir
    }

    fn fingerprint(&self) -> u128 {
        let mut signatures: Vec<_> = self.signatures.iter().map(|(name, ty)| (name.as_str(), ty)).collect();
        signatures.sort_unstable_by_key(|&(name, _)| name);
        let ir = self.ir_context().map(|ir| ir.fingerprint());
        compute_fingerprint(&(ir, self.target_info, self.uses_64_bit_addresses, signatures))
    }

    fn parse_body(&self, name: Sym, text: Bytes) -> Result<Function, Diagnostic> {
        parse_function::parse_function(name, text, self.signatures.get(&name).copied())
    }

    fn print_body(&self, function: &Function) -> PrintedBody {
        PrintedBody {
            text: print_function(function, &PrintOptions::default()).into(),
            relabelled: Vec::new(),
        }
    }

    fn format_inst(&self, function: &Function, inst: Inst) -> String {
        let data = &function[inst];
        if data.origin == Origin::Source && !data.span.is_empty() {
            return String::from_utf8_lossy(function.text(data.span)).into_owned();
        }
        self.with_formatter(function, |formatter| formatter.format_instruction(data, |_| true))
    }

    fn format_value(&self, function: &Function, value: Value) -> String {
        self.with_formatter(function, |formatter| {
            let mut out = String::new();
            formatter.write_value(&mut out, value);
            out
        })
    }

    fn complete_inst(&self, function: &mut Function, inst: Inst, _: &dyn Symbols) -> Result<(), String> {
        for index in 0..function[inst].operands.len() {
            function[inst].operands[index] = complete_operand(function, inst, index)?;
        }
        let data = &mut function[inst];
        let Some(opcode) = opcodes::find_by_sym(data.opcode) else {
            if matches!(data.origin, Origin::Created(_)) && data.effects.is_empty() {
                return Err(format!("unknown opcode `{}`", data.opcode));
            }
            data.effects =
                if data.opcode.as_str().starts_with("DBG_") { Effects::DEBUG } else { Effects::ANYTHING };
            return Ok(());
        };
        let defs = usize::from(data.defs);
        let operands = data.main_operands().len();
        opcode.check_counts(defs..=defs, operands..=operands)?;
        data.effects = opcode.effects;
        if let (Origin::Created(_), 0, Some(implicit)) =
            (data.origin, data.trailing, opcode.implicit_operands())
        {
            data.operands.push(Value::Word(Sym::new(implicit)));
            data.trailing = 1;
        }
        Ok(())
    }

    fn verify_structure(&self, function: &Function) -> Result<(), VerifierError> {
        verify::verify_structure(function)
    }

    fn verify_function(&self, function: &Function, symbols: &dyn Symbols) -> Result<(), VerifierError> {
        verify::verify_structure(function)?;
        verify::verify_instructions(function)?;
        if self.ir_context().is_some() {
            verify::verify_symbols(function, symbols)?;
        }
        if function.attrs.has(sym!("isCFGStackified")) {
            verify::verify_structured(function)?;
        }
        Ok(())
    }

    fn resolve_type(&self, ty: Type) -> Option<Type> {
        self.ir_context().map_or(Some(ty), |ir| ir.resolve_type(ty))
    }

    fn get_layout(&self, ty: Type) -> Option<Layout> {
        let size = match get_class_name(if ty == Type::PTR { self.pointer_type() } else { ty }) {
            Some("i32" | "f32") => 4,
            Some("i64" | "f64") => 8,
            Some("v128") => 16,
            _ => return self.ir_context()?.get_layout(ty),
        };
        Some(Layout { size, align: size })
    }

    fn get_property(&self, name: &str) -> Option<String> {
        match name {
            "version" => Some(self.target_info.version.to_string()),
            "exception-style" => Some(if self.target_info.is_exnref { "exnref" } else { "legacy" }.into()),
            "triple" => Some(self.get_triple()),
            "pointer-bits" => self.pointer_type().bits().map(|bits| bits.to_string()),
            _ => self.ir_context()?.get_property(name),
        }
    }
}

/// Returns operand `index` of `inst` in the form that the parser produces, or an error if it is
/// invalid.
fn complete_operand(function: &Function, inst: Inst, index: usize) -> Result<Value, String> {
    let data = &function[inst];
    let opcode = data.opcode;
    match data.operands[index] {
        Value::Local(local) => {
            let register = &function.locals[local];
            if get_class_name(register.ty).is_none() && !is_physical(register.name) {
                return Err(format!("no register has the type `{}`", Mir.format_type(register.ty)));
            }
            Ok(Value::Local(local))
        }
        _ if index < data.defs.into() => Err(format!("`{opcode}` can only define registers")),
        Value::Const(constant) => match (constant.kind(), format_constant(constant)) {
            (ConstKind::Poison | ConstKind::Undef, _) if data.is(Effects::DEBUG) => {
                Ok(Value::Word(sym!("$noreg")))
            }
            (ConstKind::Int(value), _) if constant.ty() == Type::I1 => {
                Ok(Value::Const(Const::int(Type::I64, *value as i128)))
            }
            (ConstKind::Int(_), _) => {
                Ok(Value::Const(Const::int(Type::I64, constant.as_i128().unwrap_or(0))))
            }
            (ConstKind::Global(name), _) => Ok(Value::Const(Const::global(*name))),
            (_, Some(text)) => Ok(Value::Word(Sym::new(&text))),
            (_, None) => Err(format!("this constant cannot be an operand of `{opcode}`")),
        },
        Value::Word(word) if word.as_str().is_empty() || word.as_str().contains('\n') => {
            Err(format!("an operand of `{opcode}` must be text on one line"))
        }
        operand @ (Value::Block(_) | Value::Word(_)) => Ok(operand),
        Value::Inst(_) => Err(format!(
            "an operand of `{opcode}` cannot be an instruction: name the register that it defines"
        )),
        Value::Param(_) | Value::Type(_) | Value::Hole(_) => {
            Err(format!("an operand of `{opcode}` must be a register, a block, a symbol or a number"))
        }
    }
}

impl crate::Annotations for MirContext {
    fn expand_aliases(&self, attrs: Attrs) -> Attrs {
        self.ir_context().map_or(attrs, |ir| ir.expand_aliases(attrs))
    }
}

impl crate::ItemEditor for MirContext {}
