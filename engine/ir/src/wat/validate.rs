//! Validates one function by wrapping it in a small standard module that imports what it
//! references.
//!
//! `try A finally B end` is checked as `try A end` followed by `block (result ...) block B end
//! unreachable end` and drops. The outer block replaces the label of the `try`, and the inner one
//! gives `B` an empty stack signature.

use std::fmt::Write;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;

use super::encode::{ErrorLocation, encode_text};
use super::format::{NameFormatter, write_instruction};
use super::items::{Item, Items, Space};
use super::literals::format_quoted_identifier;
use super::opcodes::{self, Form};
use super::types::{format_signature, format_type};
use crate::{
    Diagnostic, Function, Inst, Local, Span, Sym, Symbol, Symbols, Type, TypeKind, Value, VerifierError, sym,
};

/// Validates `function`, whose structure must have been verified.
pub(super) fn validate_function(
    items: &Items,
    function: &Function,
    symbols: &dyn Symbols,
) -> Result<(), VerifierError> {
    let mut wrapper = WrapperModule {
        items,
        function,
        levels: SecondaryMap::new(),
        depth: 0,
        code: String::new(),
        origins: Vec::new(),
    };
    wrapper.write_code();
    let mut text = wrapper.format_preamble(symbols)?;
    let code_start = text.len();
    text += &wrapper.code;
    text += "))";
    let Err(error) = encode_text(&text) else { return Ok(()) };

    let line = match error.location {
        ErrorLocation::Text(offset) => {
            text.get(code_start..offset).map(|before| before.matches('\n').count())
        }
        ErrorLocation::Code(_, number) => Some(number),
        _ => None,
    };
    let Some(line) = line else {
        return Err(VerifierError { message: error.message, locations: Vec::new() });
    };
    let is_malformed = matches!(error.location, ErrorLocation::Text(_));
    Err(match wrapper.origins.get(line) {
        Some(&LineOrigin::Finally(finally, end)) => VerifierError {
            message: "a `finally` body must leave nothing on the stack".into(),
            locations: vec![Value::Inst(finally), Value::Inst(end)],
        },
        Some(&LineOrigin::Inst(inst))
            if is_malformed && opcodes::find_by_sym(function[inst].opcode).is_none() =>
        {
            VerifierError::at(inst, format_unknown_opcode(function[inst].opcode.as_str()))
        }
        Some(&LineOrigin::Inst(inst)) => VerifierError::at(inst, error.message),
        None => VerifierError {
            message: format!("at the end of the function: {}", error.message),
            locations: function.last(function.layout[0]).map(Value::Inst).into_iter().collect(),
        },
    })
}

fn format_unknown_opcode(name: &str) -> String {
    match Diagnostic::error(Span::default(), "").did_you_mean(name, opcodes::opcode_names()).help {
        Some(hint) => format!("unknown opcode `{name}`; {hint}"),
        None => format!("unknown opcode `{name}`"),
    }
}

/// The synthetic module that wraps the function.
struct WrapperModule<'a> {
    items: &'a Items,
    function: &'a Function,
    /// The nesting depth of each opener.
    levels: SecondaryMap<Inst, usize>,
    depth: usize,
    /// One instruction on each line.
    code: String,
    origins: Vec<LineOrigin>,
}

/// The origin of a line of the wrapper module's code.
#[derive(Clone, Copy)]
enum LineOrigin {
    Inst(Inst),
    /// The end of a `finally` body: the clause and the `end`.
    Finally(Inst, Inst),
}

impl WrapperModule<'_> {
    fn write_code(&mut self) {
        let function = self.function;
        // Each opener, and its `finally` once that is reached.
        let mut open: Vec<(Inst, Option<Inst>)> = Vec::new();
        let mut text = String::new();
        for inst in function.insts() {
            let data = &function[inst];
            let form = opcodes::get_form(function[inst].opcode);
            let results = |opener: Inst| function[opener].aux.signature().1;
            if data.opcode == sym!("finally")
                && let Some((opener, finally)) = open.last_mut()
            {
                let outer = format!("block{}", format_signature(&[], results(*opener)));
                for text in ["end", &outer, "block"] {
                    self.write_line(text, LineOrigin::Inst(inst));
                }
                *finally = Some(inst);
                self.depth += 1;
                continue;
            }
            if form.ends_construct() {
                self.depth = self.depth.saturating_sub(1);
                if let Some((opener, Some(finally))) = open.pop() {
                    self.depth -= 1;
                    let ending = ["end", "unreachable", "end"]
                        .into_iter()
                        .chain(results(opener).iter().map(|_| "drop"));
                    for text in ending {
                        self.write_line(text, LineOrigin::Finally(finally, inst));
                    }
                    continue;
                }
            }
            text.clear();
            write_instruction(&mut text, inst, data, self);
            self.write_line(&text, LineOrigin::Inst(inst));
            if form == Form::Opener {
                open.push((inst, None));
                self.levels[inst] = self.depth;
                self.depth += 1;
            }
        }
    }

    fn write_line(&mut self, text: &str, cause: LineOrigin) {
        self.code.push_str(text);
        self.code.push('\n');
        self.origins.push(cause);
    }

    /// Returns the module's text up to the function's first instruction.
    fn format_preamble(&self, symbols: &dyn Symbols) -> Result<String, VerifierError> {
        let items = self.items;
        let function = self.function;
        let id = |item: &Item| item.id.map_or_else(String::new, |id| format_quoted_identifier(id.as_str()));
        let width = |item: &Item| if item.attrs.has(sym!("i64")) { "i64" } else { "" };
        let mut fields = String::new();
        let exports = self.import_symbols(&mut fields, symbols)?;
        for table in &items[Space::Table] {
            let _ = writeln!(
                fields,
                r#"(import "" "" (table {} {} 0 {}))"#,
                id(table),
                width(table),
                format_type(table.ty)
            );
        }
        for memory in &items[Space::Memory] {
            let _ = writeln!(fields, r#"(import "" "" (memory {} {} 0))"#, id(memory), width(memory));
        }
        if [".init", ".drop", "array.new_"].iter().any(|part| self.code.contains(part)) {
            fields.extend(
                items[Space::Elem]
                    .iter()
                    .map(|elem| format!("(elem {} {})\n", id(elem), format_type(elem.ty))),
            );
            fields.extend(items[Space::Data].iter().map(|data| format!("(data {})\n", id(data))));
        }
        let (params, results) = function.ty.signature();
        let _ = write!(fields, "{exports}(func{} (local", format_signature(params, results));
        fields.extend(
            function.locals.values().skip(params.len()).map(|local| format!(" {}", format_type(local.ty))),
        );

        let names_types = |text: &str| {
            ["(ref ", "ref.", "call_ref", "struct.", "array."].iter().any(|part| text.contains(part))
        };
        let types = if names_types(&fields) || names_types(&self.code) {
            items.type_fields.join("\n")
        } else {
            String::new()
        };
        Ok(format!("(module {types}\n{fields})\n"))
    }

    /// Writes imports to `out`, and returns exports that declare the targets of `ref.func`. An
    /// element segment would occupy an index.
    fn import_symbols(&self, out: &mut String, symbols: &dyn Symbols) -> Result<String, VerifierError> {
        let mut seen = FxHashSet::default();
        let mut declared = String::new();
        let uses_ref_func = self.code.contains("ref.func");
        for inst in self.function.insts() {
            let data = &self.function[inst];
            for operand in &data.operands {
                let Value::Const(constant) = operand else { continue };
                let Some(name) = constant.as_global() else { continue };
                if data.opcode == sym!("ref.func") {
                    let _ = writeln!(
                        declared,
                        r#"(export "{}" (func {}))"#,
                        inst.index(),
                        self.format_symbol(name)
                    );
                }
                if !seen.insert(name) {
                    continue;
                }
                let space =
                    if let Form::Item(space) = opcodes::get_form(data.opcode) { space } else { Space::Tag };
                let symbol = find_symbol(self.items, symbols, name, space)
                    .map_err(|message| VerifierError::at(inst, message))?;
                let item =
                    self.items.locate_symbol(name).map(|(space, index)| &self.items[space][index as usize]);
                let ty = match (symbol.ty.kind(), item.and_then(|item| item.type_index)) {
                    (_, Some(index)) if uses_ref_func => format!("(type {index})"),
                    (TypeKind::Function { params, results, .. }, _) => format_signature(params, results),
                    _ if symbol.attrs.has(sym!("mut")) => format!("(mut {})", format_type(symbol.ty)),
                    _ => format_type(symbol.ty),
                };
                let _ = writeln!(
                    out,
                    r#"(import "" "" ({} {} {ty}))"#,
                    space.keyword(),
                    self.format_symbol(name)
                );
            }
        }
        Ok(declared)
    }
}

/// Looks up `name` among the module's symbols that are not erased and those that a rule is adding.
pub(super) fn find_symbol(
    items: &Items,
    symbols: &dyn Symbols,
    name: Sym,
    space: Space,
) -> Result<Symbol, String> {
    let symbol =
        symbols.symbol(items.get_symbol(name).map_or(name, |own| own.name)).map(|symbol| (*symbol).clone());
    let symbol = symbol.filter(|symbol| symbol.kind == space.symbol_kind() && symbol.ty != Type::VOID);
    symbol.ok_or_else(|| format!("unknown {} `{}`", space.display_name(), items.format_reference(name)))
}

impl NameFormatter for WrapperModule<'_> {
    fn declared_label(&self, _: Inst) -> Option<String> {
        None
    }

    fn format_label(&self, label: Value) -> String {
        match label {
            Value::Inst(opener) => self.depth.saturating_sub(1 + self.levels[opener]).to_string(),
            _ => self.depth.to_string(),
        }
    }

    fn format_local(&self, local: Local) -> String {
        local.index().to_string()
    }

    fn format_symbol(&self, name: Sym) -> String {
        format_quoted_identifier(name.as_str())
    }

    fn type_definitions(&self) -> Option<&Items> {
        None
    }
}
