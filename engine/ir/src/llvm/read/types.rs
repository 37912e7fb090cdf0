//! Parses types. A typed pointer is parsed as `ptr`.

use super::{ParseResult, Parser, fail};
use crate::llvm::lexer::Kind;
use crate::llvm::quoting;
use crate::{Diagnostic, FloatKind, Sym, Type, TypeKind};

const MAX_INT_BITS: u64 = 1 << 23;

#[inline]
pub(super) fn is_type_word(word: &[u8]) -> bool {
    match word {
        [b'i', digits @ ..] => quoting::is_number(digits),
        b"ptr" | b"void" | b"float" | b"double" | b"half" | b"bfloat" | b"x86_fp80" | b"fp128"
        | b"ppc_fp128" | b"label" | b"metadata" | b"token" | b"x86_mmx" | b"x86_amx" | b"target" => true,
        _ => false,
    }
}

impl Parser<'_> {
    #[inline]
    pub fn parse_type(&mut self) -> ParseResult<Type> {
        let common = match self.peek_word() {
            b"ptr" => Type::PTR,
            b"i32" => Type::I32,
            b"i64" => Type::I64,
            b"i8" => Type::I8,
            b"i1" => Type::I1,
            _ => return self.parse_uncommon_type(),
        };
        self.advance();
        match self.token.kind {
            Kind::Word if common == Type::PTR && self.peek_word() == b"addrspace" => {
                let pointer = self.parse_address_space()?;
                self.parse_type_suffixes(pointer)
            }
            Kind::Word | Kind::Star | Kind::OpenParen => self.parse_type_suffixes(common),
            _ => Ok(common),
        }
    }

    fn parse_uncommon_type(&mut self) -> ParseResult<Type> {
        let ty = match self.token.kind {
            Kind::Word => self.parse_primitive_type()?,
            Kind::Local => self.parse_named_type()?,
            Kind::OpenBracket | Kind::OpenBrace | Kind::OpenAngle => {
                self.parse_nested(Self::parse_composite_type)?
            }
            _ if self.at_hole() => Type::new(TypeKind::Hole(self.parse_single_hole()?)),
            _ => return self.fail_expected("a type"),
        };
        self.parse_type_suffixes(ty)
    }

    fn parse_type_suffixes(&mut self, mut ty: Type) -> ParseResult<Type> {
        loop {
            ty = match self.token.kind {
                Kind::Star => {
                    self.bump();
                    Type::PTR
                }
                Kind::OpenParen if matches!(ty.kind(), TypeKind::Function { .. }) => {
                    return fail(self.token.span, "a function cannot return a function");
                }
                Kind::OpenParen => self.parse_nested(|parser| parser.parse_function_type(ty))?,
                Kind::Word if self.peek_word() == b"addrspace" => {
                    let pointer = self.parse_address_space()?;
                    self.expect(Kind::Star, "`*`")?;
                    pointer
                }
                _ => return Ok(ty),
            };
        }
    }

    fn parse_primitive_type(&mut self) -> ParseResult<Type> {
        let float = |kind| Type::new(TypeKind::Float(kind));
        let start = self.token.span;
        let ty = match self.peek_word() {
            [b'i', digits @ ..] if quoting::is_number(digits) => match quoting::parse_number(digits) {
                Some(bits @ 1..=MAX_INT_BITS) => Type::int(bits as u32),
                _ => return fail(start, format!("an integer type has from 1 to {MAX_INT_BITS} bits")),
            },
            b"void" => Type::VOID,
            b"label" => Type::LABEL,
            b"float" => Type::F32,
            b"double" => Type::F64,
            b"metadata" => Type::METADATA,
            b"token" => Type::TOKEN,
            b"half" => float(FloatKind::Half),
            b"bfloat" => float(FloatKind::BFloat),
            b"x86_fp80" => float(FloatKind::X87),
            b"fp128" => float(FloatKind::Quad),
            b"ppc_fp128" => float(FloatKind::DoubleDouble),
            word @ (b"x86_mmx" | b"x86_amx") => Type::new(TypeKind::Other(Sym::from_bytes(word))),
            b"target" if self.peek().kind == Kind::OpenParen => {
                self.bump();
                self.skip_brackets()?;
                return Ok(Type::new(TypeKind::Other(Sym::from_bytes(self.text(self.span_since(start))))));
            }
            _ => return self.fail_expected("a type"),
        };
        self.bump();
        Ok(ty)
    }

    /// Parses `addrspace(N)`, and returns the type of a pointer into it.
    fn parse_address_space(&mut self) -> ParseResult<Type> {
        self.bump();
        self.expect(Kind::OpenParen, "`(`")?;
        let space = self.parse_address_space_number()?;
        self.expect(Kind::CloseParen, "`)`")?;
        Ok(Type::new(TypeKind::Ptr(space)))
    }

    /// Parses an address space: a number, or a letter that the data layout maps to one.
    pub(super) fn parse_address_space_number(&mut self) -> ParseResult<u32> {
        let span = self.token.span;
        if !self.at(Kind::String) {
            let space = self.parse_number()?;
            return if space < 1 << 24 {
                Ok(space)
            } else {
                fail(span, "an address space has at most 24 bits")
            };
        }
        match (self.parse_string()?, self.types) {
            (b"A", Some(types)) => Ok(types.alloca_address_space),
            (b"G", Some(types)) => Ok(types.global_address_space),
            (b"P", Some(types)) => Ok(types.program_address_space),
            (_, Some(_)) => fail(span, "the named address spaces are \"A\", \"G\" and \"P\""),
            (_, None) => fail(span, "here an address space must be a number"),
        }
    }

    /// Parses the element count and the `x` after it, which needs no space before it.
    fn parse_element_count<T: TryFrom<u64>>(&mut self) -> ParseResult<T> {
        if self.at(Kind::Float) && self.text(self.token.span).ends_with(b"x") {
            let span = self.bump().span;
            return self.parse_number_in(crate::Span { end: span.end - 1, ..span });
        }
        let len = self.parse_number()?;
        self.expect_word("x").map(|()| len)
    }

    fn parse_named_type(&mut self) -> ParseResult<Type> {
        let token = self.bump();
        let name = self.get_name(token);
        let Some(types) = self.types else { return Ok(Type::new(TypeKind::Named(name))) };
        types.resolve_name(name).ok_or_else(|| {
            let message = format!("{} is not a type that this module defines", self.quote_span(token.span));
            Diagnostic::error(token.span, message).did_you_mean(name.as_str(), types.type_names()).into()
        })
    }

    fn parse_composite_type(&mut self) -> ParseResult<Type> {
        let kind = match self.bump().kind {
            Kind::OpenBracket => {
                let len = self.parse_element_count()?;
                let element = self.parse_member_type()?;
                self.expect(Kind::CloseBracket, "`]`")?;
                TypeKind::Array(len, element)
            }
            Kind::OpenBrace => TypeKind::Struct { packed: false, fields: self.parse_field_types()? },
            _ if self.eat(Kind::OpenBrace) => {
                let fields = self.parse_field_types()?;
                self.expect(Kind::CloseAngle, "`>`")?;
                TypeKind::Struct { packed: true, fields }
            }
            _ => self.parse_vector_type()?,
        };
        Ok(Type::new(kind))
    }

    fn parse_vector_type(&mut self) -> ParseResult<TypeKind> {
        let start = self.token.span;
        let scalable = self.eat_word("vscale");
        if scalable {
            self.expect_word("x")?;
        }
        let len = self.parse_element_count()?;
        let element = self.parse_type()?;
        use TypeKind::{Float, Hole, Int, Other, Ptr};
        if len == 0 || !matches!(element.kind(), Int(_) | Float(_) | Ptr(_) | Other(_) | Hole(_)) {
            return fail(
                self.span_since(start),
                "a vector must have one or more elements, of integer, floating-point or pointer type",
            );
        }
        self.expect(Kind::CloseAngle, "`>`")?;
        Ok(TypeKind::Vector { len, scalable, element })
    }

    fn parse_field_types(&mut self) -> ParseResult<Box<[Type]>> {
        let mut fields = Vec::new();
        self.parse_list(Kind::CloseBrace, |parser| {
            fields.push(if parser.at_variadic_hole() {
                parser.parse_type_list_item()?
            } else {
                parser.parse_member_type()?
            });
            Ok(())
        })?;
        Ok(fields.into())
    }

    fn parse_member_type(&mut self) -> ParseResult<Type> {
        let start = self.token.span;
        match self.parse_first_class_type()? {
            Type::LABEL | Type::METADATA | Type::TOKEN => {
                fail(start, format!("an array or a structure cannot contain a {}", self.quote_span(start)))
            }
            ty => Ok(ty),
        }
    }

    fn parse_type_list_item(&mut self) -> ParseResult<Type> {
        if self.at_variadic_hole() {
            Ok(Type::new(TypeKind::Hole(self.parse_hole()?)))
        } else {
            self.parse_first_class_type()
        }
    }

    /// Parses a first-class type, which is any type except `void` and function types.
    #[inline(always)]
    pub(super) fn parse_first_class_type(&mut self) -> ParseResult<Type> {
        let start = self.token.span;
        let ty = self.parse_type()?;
        if matches!(ty.kind(), TypeKind::Void | TypeKind::Function { .. }) {
            let span = self.span_since(start);
            return fail(span, format!("no value has the type {}", self.quote_span(span)));
        }
        Ok(ty)
    }

    fn parse_function_type(&mut self, result: Type) -> ParseResult<Type> {
        self.bump();
        let mut params = Vec::new();
        let mut variadic = false;
        self.parse_list(Kind::CloseParen, |parser| {
            if variadic {
                return fail(parser.token.span, "nothing can follow `...`");
            }
            variadic = parser.eat(Kind::Ellipsis);
            if !variadic {
                params.push(parser.parse_type_list_item()?);
            }
            Ok(())
        })?;
        Ok(Type::function(&params, &[result], variadic))
    }
}
