//! The `llvm` dialect: textual LLVM IR as clang, rustc and opt 13 to 22 print it, and as it is written by
//! hand.
//!
//! `split` divides a file into top-level items, `read` parses one into a [`Function`](crate::Function),
//! `verify` checks it and `print` prints it. [`semantics`] defines the opcodes, attributes and intrinsics,
//! and how each instruction uses the fields of [`InstData`].

mod assemble;
mod block_address;
mod call_fixup;
mod check;
mod context;
mod editor;
mod float;
mod fold;
mod lexer;
mod maintain;
pub mod metadata;
mod module;
mod module_flags;
mod print;
mod quoting;
mod read;
mod references;
pub mod scanner;
pub mod semantics;
mod shape;
mod split;
mod text_search;
mod type_table;
mod verify;

use std::any::Any;
use std::sync::Arc;

use bytes::Bytes;
use memchr::memmem;

use self::context::LlvmContext;
use self::lexer::Kind;
pub use self::maintain::SideEffects;
use self::module::LlvmModule;
use self::read::{ParseResult, Parser};
use self::semantics::{Attribute, Opcode, OpcodeClass, annotations};
pub use self::type_table::TypeTable;
use crate::{
    Block, Const, Context, Declaration, Diagnostic, Dialect, InstData, Module, Snippet, SnippetKind, Span,
    Sym, SymbolKind, Type, Value,
};

pub struct Llvm;

/// Returns the named types and the data layout of a module, or `None` if `context` is of another dialect.
pub fn find_type_table(context: &dyn Context) -> Option<&TypeTable> {
    (context as &dyn Any).downcast_ref::<LlvmContext>().map(|context| &context.types)
}

impl Dialect for Llvm {
    fn name(&self) -> &'static str {
        "llvm"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["ll"]
    }

    fn recognises_text(&self, _: &[u8]) -> bool {
        true
    }

    fn parse_module(&self, text: Bytes) -> Result<Arc<dyn Module>, Diagnostic> {
        if is_bitcode(&text) {
            let error =
                Diagnostic::error(Span::default(), "this is LLVM bitcode, and Rewright reads only text");
            return Err(error.help("turn it into text with `llvm-dis`, or give clang `-S` with `-emit-llvm`"));
        }
        rewright_base::text::reject_carriage_returns(&text)?;
        Ok(Arc::new(LlvmModule::parse(text).map_err(|error| *error)?))
    }

    fn parse_snippet(&self, text: &str, kind: SnippetKind) -> Result<Snippet, Diagnostic> {
        read::parse_snippet(text, kind).map_err(|error| *error)
    }

    fn parse_literal(&self, text: &str) -> Result<Value, Diagnostic> {
        read_literal(Parser::new(text.as_bytes(), 0, None)).map_err(|error| *error)
    }

    fn parse_declaration(&self, text: &str) -> Result<Declaration, Diagnostic> {
        let mut parser = Parser::new(text.as_bytes(), 0, None);
        parser.is_rule_declaration = true;
        let is_whole = parser.at(Kind::Global) || matches!(parser.peek_word(), b"declare" | b"define");
        let symbol = if is_whole { parser.parse_symbol() } else { parser.parse_declaration() }
            .map_err(|error| *error)?;
        if symbol.kind == SymbolKind::Function && symbol.defined {
            parser.skip_brackets().and_then(|_| parser.expect_end()).map_err(|error| *error)?;
        }
        let text = format!("{}{}", if is_whole { "" } else { "declare " }, text.trim());
        Ok(Declaration { symbol: Arc::new(symbol), text })
    }

    fn list_opcodes(&self) -> Vec<&'static str> {
        Opcode::NAMES.to_vec()
    }

    fn get_covered_opcodes(&self, opcode: Sym) -> Vec<Sym> {
        if opcode == Opcode::Call { vec![Opcode::Invoke.sym()] } else { Vec::new() }
    }

    fn starts_nested_instruction(&self, word: &str) -> bool {
        Opcode::from_name(word).is_some()
    }

    fn get_commutative_operands(&self, inst: &crate::InstData) -> Option<(usize, usize)> {
        fold::find_commuting_operands(inst)
    }

    fn significant_attributes(&self) -> Vec<Sym> {
        vec![
            Attribute::Volatile.sym(),
            Attribute::Atomic.sym(),
            Attribute::MustTail.sym(),
            Attribute::Bundles.sym(),
        ]
    }

    fn check_attribute(&self, word: &str) -> Result<(), Diagnostic> {
        annotations::check_name(word)
    }

    fn attribute_class(&self, key: Sym) -> Option<&'static str> {
        annotations::get_rows(key).first().map(|row| row.class.name())
    }

    fn create_jump(&self, to: Block) -> Option<InstData> {
        let mut data = InstData::new(Opcode::Br.sym());
        data.operands.push(Value::Block(to));
        data.effects = Opcode::Br.get_effects(&data);
        Some(data)
    }

    fn set_unwind_targets(&self, call: &mut InstData, targets: Option<[Block; 2]>) -> bool {
        let old_class = OpcodeClass::of(call.opcode);
        if !matches!(old_class, OpcodeClass::Call | OpcodeClass::Invoke)
            || call.attrs.has(Attribute::MustTail)
        {
            return false;
        }
        let opcode = if targets.is_some() { Opcode::Invoke } else { Opcode::Call };
        let main_count = call.operands.len() - call.trailing as usize;
        call.operands.truncate(call.operands.len() - if old_class == OpcodeClass::Invoke { 2 } else { 0 });
        call.operands.extend(targets.into_iter().flatten().map(Value::Block));
        call.opcode = opcode.sym();
        call.trailing = (call.operands.len() - main_count) as u32;
        if opcode.class() != old_class {
            let is_misplaced = |key| {
                annotations::find_row(key, annotations::Sites::INSTRUCTION)
                    .is_some_and(|row| !row.allows_opcode(opcode.sym()))
            };
            call.attrs = call.attrs.retain(|attr| attr.slot != crate::Slot::Whole || !is_misplaced(attr.key));
        }
        call.effects = opcode.get_effects(call);
        true
    }

    fn create_phi(&self, ty: Type) -> Option<InstData> {
        Some(InstData { ty, effects: crate::Effects::PHI, ..InstData::new(Opcode::Phi.sym()) })
    }

    fn scan_references(&self, body: &[u8]) -> Vec<Sym> {
        references::collect_from_item(body)
    }

    fn may_contain(&self, body: &[u8], opcode: Sym) -> bool {
        let name = opcode.as_str();
        let has = |text: &str| memmem::find(body, text.as_bytes()).is_some();
        has(name) || name.strip_prefix("#dbg_").is_some_and(|kind| has(&format!("@llvm.dbg.{kind}")))
    }

    fn format_type(&self, ty: Type) -> String {
        print::format_type(ty)
    }

    fn format_constant(&self, constant: Const) -> String {
        print::format_constant(constant)
    }

    fn format_list(&self, elements: &[Option<Const>], shown: &[String]) -> String {
        let typed = elements.iter().zip(shown).map(|(element, shown)| match element {
            Some(constant) => format!("{} {shown}", print::format_type(constant.ty())),
            None => shown.clone(),
        });
        typed.collect::<Vec<_>>().join(", ")
    }

    fn escape_string(&self, text: &str) -> String {
        let mut escaped = Vec::new();
        quoting::write_escaped(&mut escaped, text.as_bytes());
        escaped.into_iter().map(char::from).collect()
    }
}

fn read_literal(mut parser: Parser) -> ParseResult<Value> {
    let value = if parser.at(Kind::Global) {
        Value::Const(parser.parse_constant(Type::PTR)?)
    } else {
        let ty = parser.parse_type()?;
        if parser.at(Kind::End) { Value::Type(ty) } else { Value::Const(parser.parse_constant(ty)?) }
    };
    parser.expect_end().map(|()| value)
}

/// Returns whether `bytes` are bitcode, with or without Darwin's wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xC0\xDE") || bytes.starts_with(b"\xDE\xC0\x17\x0B")
}

/// Returns `text` with CRLF line endings if the first line of `model` ends with CRLF.
fn with_line_endings_of(model: &[u8], text: Vec<u8>) -> Bytes {
    if rewright_base::text::detect_line_ending(model) == "\n" {
        return text.into();
    }
    let lines: Vec<_> =
        text.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line)).collect();
    lines.join(&b"\r\n"[..]).into()
}
