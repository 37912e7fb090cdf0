//! Parses function headers, global variables and aliases.

use super::{ParseResult, Parser, fail};
use crate::llvm::lexer::{Kind, Token};
use crate::llvm::semantics::annotations::{self, Sites};
use crate::{Attr, Attrs, Slot, Sym, Symbol, SymbolKind, Type, sym};

pub(in crate::llvm) struct Header {
    pub name: Sym,
    pub ty: Type,
    pub attrs: Attrs,
    /// The name of each parameter that has one.
    pub params: Vec<Option<Token>>,
}

impl Header {
    fn into_symbol(self, defined: bool) -> Symbol {
        Symbol {
            name: self.name,
            kind: SymbolKind::Function,
            ty: self.ty,
            attrs: self.attrs,
            defined,
            value: None,
        }
    }
}

impl Parser<'_> {
    /// Parses a top-level item whose name starts with `@`, stopping before a function's body.
    pub fn parse_symbol(&mut self) -> ParseResult<Symbol> {
        if self.at(Kind::Global) {
            return self.parse_variable();
        }
        if self.eat_word("declare") {
            return self.parse_declaration();
        }
        Ok(self.parse_header()?.into_symbol(true))
    }

    /// Parses a function declaration after `declare`.
    pub fn parse_declaration(&mut self) -> ParseResult<Symbol> {
        let header = self.parse_signature(false)?;
        self.expect_end().map(|()| header.into_symbol(false))
    }

    /// Parses from `define` up to the opening brace of the body.
    pub fn parse_header(&mut self) -> ParseResult<Header> {
        self.expect_word("define")?;
        self.parse_signature(true)
    }

    fn parse_signature(&mut self, defined: bool) -> ParseResult<Header> {
        while self.at(Kind::MetadataName) {
            self.parse_attribute(Slot::Whole)?;
        }
        self.parse_result_attributes()?;
        let result = self.parse_type()?;
        let name = self.expect(Kind::Global, "the function's name")?;
        self.expect(Kind::OpenParen, "`(`")?;
        let mut types = Vec::new();
        let mut params = Vec::new();
        let mut variadic = false;
        self.parse_list(Kind::CloseParen, |parser| {
            if variadic {
                return fail(parser.token.span, "nothing can follow `...`");
            }
            variadic = parser.eat(Kind::Ellipsis);
            if !variadic {
                types.push(parser.parse_first_class_type()?);
                parser.parse_parameter_attributes(params.len())?;
                params.push(parser.at(Kind::Local).then(|| parser.bump()));
            }
            Ok(())
        })?;
        while matches!(self.token.kind, Kind::Word | Kind::String | Kind::Group | Kind::MetadataName) {
            if !defined && self.at_non_attribute_line() {
                break;
            }
            self.parse_attribute(Slot::Whole)?;
        }
        if defined && !self.at(Kind::OpenBrace) {
            return self.fail_expected("`{`");
        }
        let ty = Type::function(&types, &[result], variadic);
        Ok(Header { name: self.get_name(name), ty, attrs: self.take_attrs(), params })
    }

    /// Whether the next token is a word that starts a line and is not a known attribute.
    pub(super) fn at_non_attribute_line(&self) -> bool {
        self.token.starts_line
            && self.at(Kind::Word)
            && annotations::find_row(self.intern_span(self.token.span), Sites::CALL)
                .is_none_or(|row| row.kind != annotations::Kind::Attribute)
    }

    fn parse_variable(&mut self) -> ParseResult<Symbol> {
        let name = self.bump();
        self.expect(Kind::Equals, "`=`")?;
        let mut defined = true;
        let kind = loop {
            match self.peek_word() {
                b"global" | b"constant" => break SymbolKind::Variable,
                b"alias" | b"ifunc" => break SymbolKind::Alias,
                word if word.is_empty() || super::types::is_type_word(word) => {
                    return self.fail_expected("`global`, `constant` or `alias`");
                }
                word => defined &= !matches!(word, b"external" | b"extern_weak"),
            }
            self.parse_attribute(Slot::Whole)?;
        };
        for (word, key) in [("constant", sym!("constant")), ("ifunc", sym!("ifunc"))] {
            if self.peek_word() == word.as_bytes() {
                self.attrs.push(Attr::flag(key));
            }
        }
        self.bump();
        let (ty, value) = if kind == SymbolKind::Variable {
            let ty = self.parse_first_class_type()?;
            (ty, if defined { Some(self.parse_constant(ty)?) } else { None })
        } else {
            let ty = self.parse_type()?;
            self.expect(Kind::Comma, "`,`")?;
            // The type is omitted before a constant expression.
            let untyped = super::constant::is_constant_word(self.peek_word());
            (ty, Some(if untyped { self.parse_constant(Type::VOID)? } else { self.parse_typed_constant()? }))
        };
        while self.eat(Kind::Comma) || matches!(self.token.kind, Kind::Group | Kind::String) {
            if !matches!(self.token.kind, Kind::Word | Kind::MetadataName | Kind::Group | Kind::String) {
                return self.fail_expected("an attribute");
            }
            self.parse_attribute(Slot::Whole)?;
        }
        self.expect_end()?;
        let name = self.get_name(name);
        let attrs = self.take_attrs();
        Ok(Symbol { name, kind, ty, attrs, defined: value.is_some(), value })
    }
}
