//! The `mir` dialect: LLVM's Machine IR for WebAssembly, as llc 13 to 22 prints it or as written by hand.
//!
//! A [`Body`](crate::Body) is a function's whole YAML document. In a [`Function`](crate::Function):
//!
//! - Registers are locals, and an instruction's defs are its leading operands. A physical register
//!   has a name hint that starts with `$`. A register on the value stack has the flag `stackified`.
//! - Immediates are `i64` constants. `@f` and `&memcpy` are globals, the second with its `&`.
//!   Any other operand except a block is a `Value::Word`: `@g + 4`, `double 1.0`, `$noreg`.
//! - All implicit operands together are one trailing `Value::Word`.
//! - Flags such as `nsw` are attributes of the instruction, and flags such as `dead` of an operand.
//!   The text after `::` is the attribute `memory-operands`.
//! - Every block lists its successors. `isCFGStackified` is a flag of the function.

mod annotate;
mod catch_targets;
mod context;
mod cursor;
mod embedded;
mod for_llc;
mod format;
mod header;
mod labels;
mod lines;
mod module;
mod names;
mod opcodes;
mod parse_function;
mod parser;
mod print;
mod register_classes;
mod scopes;
mod snippet;
mod stackified;
mod try_table;
mod verify;
mod version;
mod yaml;

use std::sync::Arc;

use bytes::Bytes;

pub use self::try_table::{CatchClause, catch_clauses};
use crate::llvm::Llvm;
use crate::{
    Const, Declaration, Diagnostic, Dialect, Module, Snippet, SnippetKind, Span, Sym, Type, TypeKind, Value,
};

pub(crate) struct Mir;

impl Dialect for Mir {
    fn name(&self) -> &'static str {
        "mir"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["mir"]
    }

    fn recognises_text(&self, text: &[u8]) -> bool {
        let text = rewright_base::text::strip_byte_order_mark(text);
        let first = lines::split_lines(text, 0..text.len()).find(|line| !line.is_yaml_trivia());
        first.is_some_and(|line| line.text.starts_with(b"---") || line.text.starts_with(b"name:"))
    }

    fn parse_module(&self, text: Bytes) -> Result<Arc<dyn Module>, Diagnostic> {
        rewright_base::text::reject_carriage_returns(&text)?;
        Ok(Arc::new(module::MirModule::parse(text)?))
    }

    fn parse_snippet(&self, text: &str, kind: SnippetKind) -> Result<Snippet, Diagnostic> {
        snippet::parse_snippet(text, kind)
    }

    fn parse_literal(&self, text: &str) -> Result<Value, Diagnostic> {
        let whole = Span::new(0, text.len());
        let class = |name: &str| register_classes::parse_register_class(name.as_bytes(), whole);
        let symbol = |word: &str| {
            names::scan_references(word.as_bytes()).first().map(|&name| Value::Const(Const::global(name)))
        };
        let literal =
            match text.split_whitespace().collect::<Vec<_>>()[..] {
                ["void"] => Some(Value::Type(Type::VOID)),
                [word] if word.starts_with(['@', '&']) => symbol(word),
                [word] if let Ok(number) = word.parse() => Some(Value::Const(Const::int(Type::I64, number))),
                [name] => Some(Value::Type(class(name)?)),
                [name, number] => match class(name)? {
                    Type::F32 => number.parse().ok().map(|value: f32| {
                        Const::new(Type::F32, crate::ConstKind::Float(value.to_bits().into()))
                    }),
                    Type::F64 => number.parse().ok().map(|value: f64| {
                        Const::new(Type::F64, crate::ConstKind::Float(value.to_bits().into()))
                    }),
                    ty => ty.bits().and(number.parse().ok()).map(|value| Const::int(ty, value)),
                }
                .map(Value::Const),
                _ => None,
            };
        literal.ok_or_else(|| {
            Diagnostic::error(whole, "expected a register class such as `i32`, or a constant such as `i32 0`")
        })
    }

    /// Declarations are LLVM IR, and are added to the embedded module.
    fn parse_declaration(&self, text: &str) -> Result<Declaration, Diagnostic> {
        Llvm.parse_declaration(text)
    }

    fn list_opcodes(&self) -> Vec<&'static str> {
        opcodes::opcode_names().collect()
    }

    fn is_fixed_local(&self, name: Sym) -> bool {
        name.as_str().starts_with('$')
    }

    fn scan_references(&self, body: &[u8]) -> Vec<Sym> {
        names::scan_references(body)
    }

    fn format_type(&self, ty: Type) -> String {
        let list =
            |types: &[Type]| types.iter().map(|&ty| self.format_type(ty)).collect::<Vec<_>>().join(", ");
        match (register_classes::get_class_name(ty), ty.kind()) {
            (Some(class), _) => class.to_owned(),
            (_, TypeKind::Function { params, results, .. }) => {
                format!("({}) -> ({})", list(params), list(results))
            }
            _ => Llvm.format_type(ty),
        }
    }

    fn format_constant(&self, constant: Const) -> String {
        format::format_constant(constant).unwrap_or_else(|| Llvm.format_constant(constant))
    }

    fn escape_string(&self, text: &str) -> String {
        names::escape_string(text)
    }
}
