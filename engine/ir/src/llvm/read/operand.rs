//! Parses the operands of the current instruction. A snippet may omit their types.

use super::body::BodyParser;
use super::constant::is_constant_word;
use super::types::is_type_word;
use super::{ParseResult, fail};
use crate::llvm::lexer::Kind;
use crate::llvm::semantics::AtomicOrdering;
use crate::{SnippetKind, Type, Value};

impl BodyParser<'_> {
    /// Parses `type value`, and returns the type, or `void` if a snippet omits it.
    pub fn parse_typed_value(&mut self) -> ParseResult<Type> {
        let ty = self.parse_operand_type()?;
        self.parse_value(ty)?;
        Ok(ty)
    }

    #[inline]
    pub fn parse_operand_type(&mut self) -> ParseResult<Type> {
        if self.at_untyped() { Ok(Type::VOID) } else { self.parser.parse_first_class_type() }
    }

    /// Whether a snippet has a value here with no type before it.
    #[inline]
    pub fn at_untyped(&self) -> bool {
        self.parser.snippet.is_some() && self.at_lone_value()
    }

    fn at_lone_value(&self) -> bool {
        if !self.parser.at_hole() && !matches!(self.parser.token.kind, Kind::Local | Kind::Global) {
            return false;
        }
        let next = self.parser.peek();
        let word = self.parser.text(next.span);
        self.parser.at_variadic_hole()
            || next.starts_line
            || matches!(next.kind, Kind::Comma | Kind::CloseParen | Kind::CloseBracket | Kind::End)
            || AtomicOrdering::NAMES
                .iter()
                .chain(&["to", "syncscope", "label", "catch", "filter"])
                .any(|end| end.as_bytes() == word)
    }

    /// Parses a value of type `ty`, which is `void` if it is unknown.
    #[inline(always)]
    pub fn parse_value(&mut self, ty: Type) -> ParseResult<()> {
        let value =
            if self.parser.at(Kind::Local) { self.parse_local(ty)? } else { self.parse_non_local_value(ty)? };
        self.data.operands.push(value);
        Ok(())
    }

    fn parse_non_local_value(&mut self, ty: Type) -> ParseResult<Value> {
        let parser = &mut self.parser;
        Ok(match parser.token.kind {
            _ if parser.at_hole() => {
                let hole = parser.parse_hole()?;
                parser.holes[hole].ty = (ty != Type::VOID).then_some(ty);
                Value::Hole(hole)
            }
            _ if ty == Type::METADATA => Value::Word(parser.parse_metadata()?),
            _ if ty == Type::LABEL => return parser.fail_expected("a label"),
            Kind::Global if ty == Type::VOID => Value::Const(parser.parse_constant(Type::PTR)?),
            Kind::Int | Kind::Float | Kind::Word if ty == Type::VOID => {
                if parser.snippet != Some(SnippetKind::Pattern) {
                    return fail(
                        parser.token.span,
                        "this constant needs a type; write one before the first operand",
                    );
                }
                let ty = self.create_wildcard_type();
                Value::Const(self.parser.parse_constant(ty)?)
            }
            _ => Value::Const(parser.parse_constant(ty)?),
        })
    }

    /// Parses a hole for a list in which values of type `ty` alternate with blocks.
    pub fn parse_value_block_list(&mut self, ty: Type) -> ParseResult<()> {
        // A template needs the type to convert integers to constants. In a pattern it would be a
        // constraint.
        self.parse_value(if self.parser.snippet == Some(SnippetKind::Template) { ty } else { Type::VOID })
    }

    /// Parses `label %name`.
    pub fn parse_label(&mut self) -> ParseResult<()> {
        if !self.parser.at_hole() {
            self.parser.expect_word("label")?;
        }
        self.parse_value(Type::LABEL)
    }

    /// Parses `[label %a, label %b]`.
    pub fn parse_labels(&mut self) -> ParseResult<()> {
        self.parser.expect(Kind::OpenBracket, "`[`")?;
        self.parse_list(Kind::CloseBracket, Self::parse_label)
    }

    pub fn parse_list(
        &mut self,
        close: Kind,
        mut item: impl FnMut(&mut Self) -> ParseResult<()>,
    ) -> ParseResult<()> {
        let mut more = !self.parser.eat(close);
        while more {
            item(self)?;
            more = self.parser.list_continues(close)?;
        }
        Ok(())
    }

    /// Consumes a comma, and returns whether an operand follows it.
    #[inline(always)]
    pub fn eat_operand_comma(&mut self) -> bool {
        if self.after_comma || !self.parser.eat(Kind::Comma) {
            return false;
        }
        self.after_comma =
            self.parser.at(Kind::MetadataName) || matches!(self.parser.peek_word(), b"align" | b"addrspace");
        !self.after_comma
    }

    /// Parses zero or more `, type value`.
    pub fn parse_remaining_typed_values(&mut self) -> ParseResult<()> {
        while self.eat_operand_comma() {
            self.parse_typed_value()?;
        }
        Ok(())
    }

    /// Parses zero or more `, value`. A snippet may repeat the type, or specify another.
    pub fn parse_remaining_values(&mut self, ty: Type) -> ParseResult<()> {
        while self.eat_operand_comma() {
            let parser = &self.parser;
            let is_typed = parser.snippet.is_some()
                && !self.at_untyped()
                && (parser.at_hole()
                    || is_type_word(parser.peek_word()) && !is_constant_word(parser.peek_word()));
            if is_typed { self.parse_typed_value().map(drop)? } else { self.parse_value(ty)? }
        }
        Ok(())
    }

    /// Whether the last operand is a variadic hole.
    pub fn ends_in_variadic_hole(&self) -> bool {
        matches!(self.data.operands.last(), Some(&Value::Hole(hole)) if self.parser.holes[hole].is_variadic)
    }
}
