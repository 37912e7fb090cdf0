//! Collects the symbols that an item references, from its text or from its instructions, with equal
//! results.

use rustc_hash::FxHashSet;

use super::lexer::{Kind, Lexer};
use super::{read, text_search};
use crate::{AttrValue, Const, ConstKind, Function, InstData, Span, Sym, Value};

/// Iterates over the `@name` tokens of `text`, outside strings and comments.
pub(super) fn scan_global_tokens(text: &[u8]) -> impl Iterator<Item = Span> {
    let tokens = text_search::find_in_code(text, b'@').map(|at| Lexer::new(text, at).next_token());
    tokens.filter(|token| token.kind == Kind::Global).map(|token| token.span)
}

fn scan_global_names(text: &[u8]) -> impl Iterator<Item = Sym> {
    scan_global_tokens(text).map(|token| read::name_at(text, token))
}

/// Removes duplicates and the `llvm.dbg.*` intrinsics, whose calls are debug records without a
/// callee.
fn deduplicate_symbols(names: impl Iterator<Item = Sym>) -> Vec<Sym> {
    let mut seen = FxHashSet::default();
    let is_record = |kind: &str| super::semantics::find_opcode(format!("#dbg_{kind}").as_bytes()).is_some();
    names
        .filter(|&name| seen.insert(name) && !name.as_str().strip_prefix("llvm.dbg.").is_some_and(is_record))
        .collect()
}

pub(super) fn collect_from_item(text: &[u8]) -> Vec<Sym> {
    deduplicate_symbols(scan_global_names(text).skip(1))
}

/// Returns the symbols referenced by the header of `function` and by the `operands` of each
/// instruction.
pub(super) fn collect_from_function(
    function: &Function,
    operands: impl Fn(&InstData) -> &[Value],
) -> Vec<Sym> {
    let mut found = Vec::new();
    let in_attrs = |attrs: crate::Attrs, found: &mut Vec<Sym>| {
        for attr in attrs.list().iter().filter(|attr| contains_code(attr.key)) {
            if let AttrValue::Word(text) = attr.value {
                found.extend(scan_global_names(text.as_str().as_bytes()));
            }
        }
    };
    in_attrs(function.attrs, &mut found);
    for data in function.insts().map(|inst| &function[inst]) {
        for operand in operands(data) {
            match *operand {
                Value::Const(constant) => collect_from_constant(constant, &mut found),
                Value::Word(text) => found.extend(scan_global_names(text.as_str().as_bytes())),
                _ => {}
            }
        }
        if super::semantics::OpcodeClass::of(data.opcode) == super::semantics::OpcodeClass::Unknown {
            in_attrs(data.attrs, &mut found);
        }
    }
    deduplicate_symbols(found.into_iter())
}

/// Whether the value of the attribute `key` is the source text of a constant or an instruction.
pub(super) fn contains_code(key: Sym) -> bool {
    matches!(key.as_str(), "personality" | "prefix" | "prologue" | "text")
}

fn collect_from_constant(constant: Const, found: &mut Vec<Sym>) {
    match *constant.kind() {
        ConstKind::Global(name) | ConstKind::BlockAddress { function: name, .. } => found.push(name),
        ConstKind::Other(text) => found.extend(scan_global_names(text.as_str().as_bytes())),
        _ => {
            for &part in constant.operands() {
                collect_from_constant(part, found);
            }
        }
    }
}

/// Returns `text` with each symbol replaced for which `change` returns `Some`.
pub(super) fn replace_symbols(text: &[u8], change: &dyn Fn(Sym) -> Option<Const>) -> Vec<u8> {
    let mut out = Vec::new();
    let mut copied = 0;
    for token in scan_global_tokens(text) {
        if let Some(new) = change(read::name_at(text, token)) {
            out.extend(&text[copied..token.start as usize]);
            out.extend(super::print::format_constant(new).bytes());
            copied = token.end as usize;
        }
    }
    out.extend(&text[copied..]);
    out
}
