//! Parses calls and debug records, which were calls before LLVM 19.

use super::body::BodyParser;
use super::{ParseResult, fail};
use crate::llvm::lexer::Kind;
use crate::llvm::semantics::{self, OpcodeClass};
use crate::{Attr, AttrValue, Slot, SnippetKind, Sym, Type, TypeKind, Value, sym};

impl BodyParser<'_> {
    /// Parses a call, and returns its form, which differs from `form` if it is a debug record.
    pub fn parse_call(&mut self, form: OpcodeClass) -> ParseResult<OpcodeClass> {
        self.parser.parse_result_attributes()?;
        if self.parser.at_variadic_hole() {
            self.parse_value(Type::VOID)?;
            return Ok(form);
        }
        let start = self.parser.token.span;
        let written = self.parser.parse_type()?;
        if let Some(OpcodeClass::Debug(count)) = self.eat_debug_intrinsic() {
            self.parse_debug_record(count)?;
            self.parse_function_attributes()?;
            return Ok(OpcodeClass::Debug(count));
        }
        let callee_is_typeless = matches!(self.parser.token.kind, Kind::Local | Kind::Hole);
        let space = self.parser.attrs.iter().find_map(|attr| match attr.value {
            AttrValue::Int(space) if attr.key == sym!("addrspace") => Some(space as u32),
            _ => None,
        });
        self.parse_value(match space.or(self.parser.types.map(|types| types.program_address_space)) {
            _ if callee_is_typeless => Type::VOID,
            None | Some(0) => Type::PTR,
            Some(space) => Type::new(TypeKind::Ptr(space)),
        })?;
        self.parser.expect(Kind::OpenParen, "`(`")?;
        self.parse_list(Kind::CloseParen, Self::parse_argument)?;
        self.data.ty = written;
        if let TypeKind::Function { params, results, variadic } = written.kind() {
            self.data.ty = results.first().copied().unwrap_or(Type::VOID);
            let arguments = self.data.operands[1..].iter().map(|&argument| self.function.type_of(argument));
            if *variadic {
                self.data.aux = written;
            } else if self.parser.snippet.is_none() && !arguments.eq(params.iter().copied()) {
                return fail(
                    self.parser.span_since(start),
                    "the arguments do not match the function type of this call",
                );
            }
        }
        self.parse_function_attributes()?;
        let main = self.data.operands.len();
        if self.parser.eat(Kind::OpenBracket) {
            self.parse_bundles()?;
            self.parse_function_attributes()?;
        }
        let may_end = self.parser.snippet == Some(SnippetKind::Pattern) && self.parser.peek_word() != b"to";
        if form != OpcodeClass::Call && !may_end {
            self.parser.expect_word("to")?;
            self.parse_label()?;
            if form == OpcodeClass::Invoke {
                self.parser.expect_word("unwind")?;
                self.parse_label()?;
            } else {
                self.parse_labels()?;
            }
        }
        self.data.trailing = (self.data.operands.len() - main) as u32;
        Ok(form)
    }

    fn parse_argument(&mut self) -> ParseResult<()> {
        let index = self.data.operands.len();
        if self.parser.snippet.is_none() && self.parser.eat(Kind::Ellipsis) {
            self.parser.attrs.push(Attr::flag(sym!("forwards_varargs")));
            return Ok(());
        }
        let mut ty = self.parse_operand_type()?;
        if ty == Type::METADATA && !self.parser.at_metadata() && !self.at_untyped() {
            self.parser
                .attrs
                .push(Attr { slot: Slot::Operand(index as u32), ..Attr::flag(sym!("metadata")) });
            ty = self.parse_operand_type()?;
        }
        self.parser.parse_parameter_attributes(index)?;
        self.parse_value(ty)
    }

    fn parse_function_attributes(&mut self) -> ParseResult<()> {
        let parser = &mut self.parser;
        loop {
            let is_attribute = match parser.peek_word() {
                [] => matches!(parser.token.kind, Kind::Group | Kind::String),
                b"to" | b"tail" | b"musttail" | b"notail" => parser.peek().kind == Kind::Question,
                word => semantics::find_opcode(word).is_none() && !parser.at_non_attribute_line(),
            };
            if !is_attribute {
                return Ok(());
            }
            parser.parse_attribute(Slot::Whole)?;
        }
    }

    fn parse_bundles(&mut self) -> ParseResult<()> {
        let mut described = Vec::new();
        self.parse_list(Kind::CloseBracket, |body_parser| {
            let tag = String::from_utf8_lossy(body_parser.parser.parse_string()?);
            let before = body_parser.data.operands.len();
            body_parser.parser.expect(Kind::OpenParen, "`(`")?;
            body_parser
                .parse_list(Kind::CloseParen, |body_parser| body_parser.parse_typed_value().map(drop))?;
            described.push(format!("\"{tag}\" {}", body_parser.data.operands.len() - before));
            Ok(())
        })?;
        let value = AttrValue::Word(Sym::new(&described.join(" ")));
        self.parser.attrs.push(Attr { slot: Slot::Whole, key: sym!("bundles"), value });
        Ok(())
    }

    /// Consumes a callee such as `@llvm.dbg.value`, and sets the opcode of the equivalent debug
    /// record.
    fn eat_debug_intrinsic(&mut self) -> Option<OpcodeClass> {
        let kind = self.parser.text(self.parser.token.span).strip_prefix(b"@llvm.dbg.")?;
        let (opcode, form) = semantics::find_opcode(&[b"#dbg_", kind].concat())?;
        self.parser.bump();
        self.data.opcode = opcode;
        Some(form)
    }

    /// Parses the parenthesised operands of a record that has `count` of them before its location.
    pub fn parse_debug_record(&mut self, count: usize) -> ParseResult<()> {
        self.parser.expect(Kind::OpenParen, "`(`")?;
        let mut listed = Vec::new();
        self.parse_list(Kind::CloseParen, |body_parser| {
            body_parser.parser.eat_word("metadata");
            let is_first = body_parser.data.operands.is_empty();
            if is_first && body_parser.parser.text(body_parser.parser.token.span) == b"!DIArgList" {
                body_parser.parser.bump();
                body_parser.parser.expect(Kind::OpenParen, "`(`")?;
                body_parser
                    .parse_list(Kind::CloseParen, |body_parser| body_parser.parse_typed_value().map(drop))?;
                listed.extend(body_parser.data.operands.drain(..));
                body_parser.data.operands.push(Value::Word(sym!("!DIArgList")));
                Ok(())
            } else if !body_parser.parser.at_metadata() {
                body_parser.parse_typed_value().map(drop)
            } else if body_parser.data.operands.len() == count {
                body_parser.parse_location()
            } else {
                body_parser.parse_value(Type::METADATA)
            }
        })?;
        self.data.trailing = listed.len() as u32;
        self.data.operands.extend(listed);
        Ok(())
    }
}
