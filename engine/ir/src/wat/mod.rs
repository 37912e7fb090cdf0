//! The `wat` dialect: WebAssembly as text or binary, with both styles of exception handling and a `finally` clause.
//!
//! A [`Function`](crate::Function) is one block of flat instructions, without the function's own `end`.
//!
//! - A label operand is the instruction that opens its construct, or the block for the function's label.
//! - Parameters and locals are all locals, the parameters first.
//! - Functions, globals and tags are symbols. One without an identifier of its own is named as in `func[3]`.
//! - `aux` is a construct's block type, or the stack signature of a call.
//! - `offset=` and `align=` are attributes. Other immediates, such as lanes, are `Value::Word`s.

mod assemble;
mod context;
mod editor;
mod encode;
mod fields;
mod format;
mod immediates;
mod implicit;
mod items;
mod lexer;
mod literals;
mod module;
mod opcodes;
mod parser;
mod print;
mod references;
mod renumber;
mod script;
mod sections;
mod structure;
mod types;
mod validate;

use std::sync::Arc;

use bytes::Bytes;

pub use self::items::Space;
use self::lexer::{Kind, Lexer};
pub use self::module::WatModule;
pub use self::script::Sexp;
pub use self::types::decompose_reference_type;
use crate::{
    Attrs, Const, Context, Declaration, Diagnostic, Dialect, Module, Snippet, SnippetKind, Sym, Symbol,
    SymbolKind, Type, Value,
};

pub(crate) struct Wat;

impl Dialect for Wat {
    fn name(&self) -> &'static str {
        "wat"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["wat", "wasm"]
    }

    fn recognises_text(&self, text: &[u8]) -> bool {
        text.starts_with(b"\0asm") || Lexer::new(text).peek().is_ok_and(|token| token.kind == Kind::Open)
    }

    fn parse_module(&self, text: Bytes) -> Result<Arc<dyn Module>, Diagnostic> {
        Ok(Arc::new(WatModule::parse(text)?))
    }

    fn parse_snippet(&self, text: &str, kind: SnippetKind) -> Result<Snippet, Diagnostic> {
        parser::parse_snippet(text, kind)
    }

    fn parse_literal(&self, text: &str) -> Result<Value, Diagnostic> {
        let mut lexer = Lexer::new(text.as_bytes());
        let literal = if let Some(id) = lexer.eat_identifier()? {
            Value::Const(Const::global(literals::parse_identifier(&id)?))
        } else {
            let ty = types::parse_value_type(&mut lexer)?;
            let number = lexer.next_if(|token| token.kind == Kind::Atom)?;
            number
                .map_or(Ok(Value::Type(ty)), |number| literals::parse_number(ty, &number).map(Value::Const))?
        };
        lexer.expect(Kind::End, "only a type, or a constant such as `i32 0`")?;
        Ok(literal)
    }

    fn parse_declaration(&self, text: &str) -> Result<Declaration, Diagnostic> {
        let items = fields::Fields::parse_declaration(text.as_bytes())?.items;
        let named = Space::SYMBOLS
            .into_iter()
            .find_map(|space| Some(items[space].first().filter(|item| item.id.is_some())?.to_symbol(space)));
        let symbol = named.unwrap_or_else(|| Symbol {
            name: Sym::new(text),
            kind: SymbolKind::Other,
            ty: Type::VOID,
            attrs: Attrs::EMPTY,
            defined: true,
            value: None,
        });
        Ok(Declaration { symbol: Arc::new(symbol), text: text.trim().to_owned() })
    }

    fn list_opcodes(&self) -> Vec<&'static str> {
        opcodes::opcode_names().collect()
    }

    /// A numeric reference yields a name such as `func[3]`, which is valid for every item.
    fn scan_references(&self, body: &[u8]) -> Vec<Sym> {
        items::Items::default().scan_canonical_references(body)
    }

    /// In folded text, `end` is implicit.
    fn may_contain(&self, body: &[u8], opcode: Sym) -> bool {
        opcode.as_str() == "end" || memchr::memmem::find(body, opcode.as_str().as_bytes()).is_some()
    }

    fn format_type(&self, ty: Type) -> String {
        types::format_type(ty)
    }

    fn make_nullable(&self, ty: Type) -> Type {
        decompose_reference_type(ty).map_or(ty, |(_, heap)| types::create_reference_type(true, heap))
    }

    fn format_constant(&self, constant: Const) -> String {
        match constant.as_global() {
            Some(name) if let Some((_, index)) = items::parse_indexed_name(name) => index.to_string(),
            Some(name) => literals::format_quoted_identifier(name.as_str()),
            None => literals::format_number(constant)
                .unwrap_or_else(|| format!("{:?}", constant.kind()).to_lowercase()),
        }
    }

    fn format_list(&self, _: &[Option<Const>], shown: &[String]) -> String {
        shown.join(" ")
    }

    fn find_declared_name<'t>(&self, text: &'t str) -> Option<&'t str> {
        crate::dialect::find_name_after('$', text)
    }

    fn escape_string(&self, text: &str) -> String {
        literals::escape_string(text)
    }
}
