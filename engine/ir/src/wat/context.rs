//! The state that all functions of a module share: its items, without their contents.

use bytes::Bytes;
use rustc_hash::FxHashSet;

use super::immediates::get_call_ref_signature;
use super::items::{Items, Space};
use super::literals::format_number;
use super::opcodes::{self, Form};
use super::references::scan_references;
use super::types::{format_type, is_value_type};
use super::validate::{find_symbol, validate_function};
use super::{Wat, parser, print, structure};
use crate::fingerprint::compute_fingerprint;
use crate::{
    Const, ConstKind, Context, Diagnostic, Dialect, Effects, Function, Inst, InstData, Layout, Origin,
    PrintedBody, Sym, Symbols, Type, TypeKind, Value, VerifierError, sym,
};

impl Context for Items {
    fn dialect(&self) -> &'static dyn Dialect {
        &Wat
    }

    fn fingerprint(&self) -> u128 {
        compute_fingerprint(self)
    }

    fn parse_body(&self, name: Sym, text: Bytes) -> Result<Function, Diagnostic> {
        parser::parse_function(self, name, text, &|_| None)
    }

    fn parse_body_with_symbols(
        &self,
        name: Sym,
        text: Bytes,
        symbols: &dyn Symbols,
    ) -> Result<Function, Diagnostic> {
        parser::parse_function(self, name, text, symbols)
    }

    fn scan_canonical_references(&self, text: &[u8]) -> Vec<Sym> {
        deduplicate_symbols(
            scan_references(text).filter_map(|(space, token)| self.resolve_name(space, &token)),
        )
    }

    fn collect_references(&self, function: &Function) -> Vec<Sym> {
        let operands = function.insts().flat_map(|inst| &function[inst].operands);
        deduplicate_symbols(operands.filter_map(|operand| match operand {
            Value::Const(constant) => constant.as_global(),
            _ => None,
        }))
    }

    fn print_body(&self, function: &Function) -> PrintedBody {
        PrintedBody { text: print::print_function(self, function).into(), relabelled: Vec::new() }
    }

    fn format_inst(&self, function: &Function, inst: Inst) -> String {
        let data = &function[inst];
        let written = function.text(function[inst].span);
        if data.origin == Origin::Source
            && written.starts_with(data.opcode.as_str().as_bytes())
            && !written.contains(&b'\n')
        {
            return String::from_utf8_lossy(written).into_owned();
        }
        print::format_inst(self, function, inst)
    }

    fn format_value(&self, function: &Function, value: Value) -> String {
        match value {
            Value::Block(_) => "<function>".into(),
            _ => print::format_value(self, function, value),
        }
    }

    fn complete_inst(
        &self,
        function: &mut Function,
        inst: Inst,
        symbols: &dyn Symbols,
    ) -> Result<(), String> {
        let mut data = function[inst].clone();
        let Some(opcode) = opcodes::find_by_sym(data.opcode) else {
            return if data.effects.is_empty() {
                Err(format!("unknown opcode `{}`", data.opcode))
            } else {
                Ok(())
            };
        };
        data.effects = opcode.effects;
        let is_label = |operand: &Value| match *operand {
            Value::Inst(opener) => opcodes::get_form(function[opener].opcode) == Form::Opener,
            other => matches!(other, Value::Block(_)),
        };
        let is_text = |operand: &Value| match *operand {
            Value::Const(constant) => matches!(constant.kind(), ConstKind::Int(_)),
            other => matches!(other, Value::Word(_) | Value::Type(_)),
        };
        let expected = match (opcode.form, &data.operands[..]) {
            (Form::Opener, operands) if operands.is_empty() || data.opcode == sym!("try_table") => {
                data.trailing = operands.len() as u32;
                return complete_signature(function, inst, data);
            }
            (Form::Indirect, [] | [Value::Word(_)]) => return complete_signature(function, inst, data),
            (Form::Bare | Form::Clause | Form::End, []) => None,
            (Form::Opener | Form::Bare | Form::Clause | Form::End, _) => Some("no operand"),
            (Form::Label | Form::Delegate, operands) => {
                (operands.len() != 1 || !is_label(&operands[0])).then_some("one label")
            }
            (Form::Labels, operands) => {
                (operands.is_empty() || !operands.iter().all(is_label)).then_some("one or more labels")
            }
            (Form::LabelAndTypes, [label, _, _]) if is_label(label) => None,
            (Form::LabelAndTypes, _) => Some("a label and two types"),
            (Form::Local, &[Value::Local(local)]) => {
                check_value_type(function.locals[local].ty)?;
                None
            }
            (Form::Local, _) => Some("one local"),
            (Form::Catch | Form::Item(_), &[Value::Const(item)]) if let Some(name) = item.as_global() => {
                let space = if let Form::Item(space) = opcode.form { space } else { Space::Tag };
                let symbol = find_symbol(self, symbols, name, space)?;
                data.operands[0] = Value::Const(Const::global(symbol.name));
                data.aux = if data.is(Effects::CALL) { symbol.ty } else { Type::VOID };
                None
            }
            (Form::Catch | Form::Item(_), _) => Some("one symbol"),
            (Form::Number(ty), &[Value::Const(number)])
                if number.ty() == ty && format_number(number).is_some() =>
            {
                None
            }
            (Form::Number(ty), _) => {
                return Err(format!("`{}` takes one constant of type `{}`", data.opcode, format_type(ty)));
            }
            (_, operands) => (!operands.iter().all(is_text)).then_some("only indices and types"),
        };
        if let Some(expected) = expected {
            return Err(format!("`{}` takes {expected}", data.opcode));
        }
        if opcode.form == Form::Indices && data.is(Effects::CALL) {
            data.aux = get_call_ref_signature(self, &data.operands)
                .ok_or_else(|| format!("`{}` takes one function type", data.opcode))?;
        }
        function[inst] = data;
        Ok(())
    }

    fn verify_structure(&self, function: &Function) -> Result<(), VerifierError> {
        structure::verify_structure(function)
    }

    fn verify_function(&self, function: &Function, symbols: &dyn Symbols) -> Result<(), VerifierError> {
        structure::verify_structure(function)?;
        validate_function(self, function, symbols)
    }

    fn get_layout(&self, ty: Type) -> Option<Layout> {
        let size = match (ty, ty.kind()) {
            (Type::I32 | Type::F32, _) => 4,
            (Type::I64 | Type::F64, _) => 8,
            (_, &TypeKind::Other(name)) if name == sym!("v128") => 16,
            _ => return None,
        };
        Some(Layout { size, align: size })
    }

    fn get_property(&self, name: &str) -> Option<String> {
        let bits = if self[Space::Memory].first().is_some_and(|memory| memory.attrs.has(sym!("i64"))) {
            64
        } else {
            32
        };
        match name {
            "pointer-bits" => Some(bits.to_string()),
            "triple" => Some(format!("wasm{bits}-unknown-unknown")),
            _ => None,
        }
    }
}

pub(super) fn deduplicate_symbols(names: impl Iterator<Item = Sym>) -> Vec<Sym> {
    let mut seen = FxHashSet::default();
    names.filter(|&name| seen.insert(name)).collect()
}

fn complete_signature(function: &mut Function, inst: Inst, mut data: InstData) -> Result<(), String> {
    if data.aux == Type::VOID {
        let index: &[Type] = if data.is(Effects::CALL) { &[Type::I32] } else { &[] };
        data.aux = Type::function(index, &[], false);
    }
    let (params, results) = data.aux.signature();
    params.iter().chain(results).try_for_each(|&ty| check_value_type(ty))?;
    function[inst] = data;
    Ok(())
}

fn check_value_type(ty: Type) -> Result<(), String> {
    if is_value_type(ty) {
        Ok(())
    } else {
        Err(format!("`{}` is not a WebAssembly value type", format_type(ty)))
    }
}

impl crate::Annotations for Items {}
