//! Parses constants, constant expressions and metadata operands.

use num_bigint::BigInt;

use super::{ParseResult, Parser, fail, intern_cache};
use crate::arith::{self, Flags, Operation};
use crate::llvm::lexer::Kind;
use crate::llvm::print::format_type;
use crate::llvm::semantics::{self, OpcodeClass};
use crate::llvm::{float, quoting};
use crate::{Attrs, Const, ConstKind, FloatKind, Slot, Span, Sym, Type, TypeKind, sym};

/// Whether `word` starts a constant, in a position that also allows an attribute.
pub(super) fn is_constant_word(word: &[u8]) -> bool {
    match word {
        b"noundef" | b"nonnull" | b"align" => false,
        b"true"
        | b"false"
        | b"null"
        | b"none"
        | b"undef"
        | b"poison"
        | b"zeroinitializer"
        | b"splat"
        | b"asm"
        | b"blockaddress"
        | b"dso_local_equivalent"
        | b"no_cfi"
        | b"ptrauth" => true,
        [b'u' | b's', b'0', b'x', ..] => true,
        _ => semantics::find_opcode(word).is_some(),
    }
}

impl Parser<'_> {
    pub fn parse_typed_constant(&mut self) -> ParseResult<Const> {
        let ty = self.parse_first_class_type()?;
        self.parse_constant(ty)
    }

    pub fn parse_constant(&mut self, ty: Type) -> ParseResult<Const> {
        let token = self.token;
        let is_hole = matches!(ty.kind(), TypeKind::Hole(_));
        let constant = match token.kind {
            Kind::Int => {
                self.bump();
                (is_hole || ty.bits().is_some()).then(|| parse_integer(ty, self.text(token.span))).flatten()
            }
            Kind::Global => {
                self.bump();
                match ty {
                    Type::PTR => Some(Const::global(self.get_name(token))),
                    _ => (is_hole || matches!(ty.kind(), TypeKind::Ptr(_)))
                        .then(|| Const::new(ty, ConstKind::Global(self.get_name(token)))),
                }
            }
            Kind::Float => {
                self.bump();
                let kind = match *ty.kind() {
                    TypeKind::Float(kind) => Some(kind),
                    _ => is_hole.then_some(FloatKind::Double),
                };
                let text = String::from_utf8_lossy(self.text(token.span));
                kind.and_then(|kind| float::parse_float(&text, kind))
                    .map(|bits| Const::new(ty, ConstKind::Float(bits)))
            }
            Kind::Bytes => {
                self.bump();
                let quoted = self.text(token.span);
                let bytes = quoting::unescape(&quoted[2..quoted.len() - 1]);
                (is_hole || *ty.kind() == TypeKind::Array(bytes.len() as u64, Type::I8))
                    .then(|| Const::new(ty, ConstKind::Bytes(bytes.into())))
            }
            Kind::OpenBracket | Kind::OpenBrace | Kind::OpenAngle => {
                self.parse_nested(|parser| parser.parse_aggregate(ty))?
            }
            Kind::Word => self.parse_nested(|parser| parser.parse_keyword_constant(ty))?,
            _ if self.at_hole() => {
                return fail(
                    token.span,
                    "a constant cannot contain a hole; use an instruction to build the value",
                );
            }
            _ => return self.fail_expected("a value"),
        };
        constant.map_or_else(|| self.fail_type_mismatch(self.span_since(token.span), ty), Ok)
    }

    #[cold]
    fn fail_type_mismatch<T>(&self, span: Span, ty: Type) -> ParseResult<T> {
        fail(span, format!("{} is not a value of type `{}`", self.quote_span(span), format_type(ty)))
    }

    /// Parses a constant that starts with a keyword. Returns `None` if its type is not `ty`.
    fn parse_keyword_constant(&mut self, ty: Type) -> ParseResult<Option<Const>> {
        let word = self.peek_word();
        let start = self.token.span;
        if !is_constant_word(word) {
            return self.fail_expected("a value");
        }
        self.bump();
        let is_hole = matches!(ty.kind(), TypeKind::Hole(_));
        let is_pointer = is_hole || matches!(ty.kind(), TypeKind::Ptr(_));
        let (kind, matches_type) = match word {
            b"null" => (ConstKind::Zero, is_pointer),
            b"none" => (ConstKind::Zero, is_hole || ty == Type::TOKEN),
            b"undef" => (ConstKind::Undef, ty != Type::LABEL),
            b"poison" => (ConstKind::Poison, ty != Type::LABEL),
            b"zeroinitializer" => return Ok((ty != Type::LABEL).then(|| Const::zero(ty))),
            b"true" | b"false" => {
                return Ok((is_hole || ty == Type::I1).then(|| Const::int(ty, -i128::from(word == b"true"))));
            }
            [sign @ (b'u' | b's'), b'0', b'x', digits @ ..] => {
                if !is_hole && ty.bits().is_none() {
                    return Ok(None);
                }
                // The highest set bit of a signed literal is its sign bit.
                let value = BigInt::parse_bytes(digits, 16);
                let value = value.map(|value| match value.bits() {
                    bits @ 1.. if *sign == b's' => value - (BigInt::from(1) << bits),
                    _ => value,
                });
                return Ok(value.map(|value| Const::big_int(ty, &value)));
            }
            b"splat" => {
                self.expect(Kind::OpenParen, "`(`")?;
                let lane = self.parse_typed_constant()?;
                self.expect(Kind::CloseParen, "`)`")?;
                let matches_type =
                    matches!(*ty.kind(), TypeKind::Vector { element, .. } if element == lane.ty());
                (ConstKind::Splat(lane), is_hole || matches_type)
            }
            b"blockaddress" => {
                self.expect(Kind::OpenParen, "`(`")?;
                let function = self.expect(Kind::Global, "a function")?;
                self.expect(Kind::Comma, "`,`")?;
                let label = self.expect(Kind::Local, "a label")?;
                self.expect(Kind::CloseParen, "`)`")?;
                (
                    ConstKind::BlockAddress {
                        function: self.get_name(function),
                        label: self.get_name(label),
                    },
                    is_pointer,
                )
            }
            b"asm" | b"dso_local_equivalent" | b"no_cfi" | b"ptrauth" => {
                self.skip_opaque_constant(word)?;
                (ConstKind::Other(Sym::from_bytes(self.text(self.span_since(start)))), is_pointer)
            }
            _ => return self.parse_constant_expression(word, ty),
        };
        Ok(matches_type.then(|| Const::new(ty, kind)))
    }

    fn skip_opaque_constant(&mut self, word: &[u8]) -> ParseResult<()> {
        match word {
            b"asm" => {
                while self.eat(Kind::Word) {}
                self.parse_string()?;
                self.expect(Kind::Comma, "`,`")?;
                self.parse_string().map(drop)
            }
            b"ptrauth" if self.at(Kind::OpenParen) => self.skip_brackets().map(drop),
            _ => self.expect(Kind::Global, "a function").map(drop),
        }
    }

    fn parse_constant_expression(&mut self, word: &[u8], ty: Type) -> ParseResult<Option<Const>> {
        let opcode = Sym::from_bytes(word);
        let form = OpcodeClass::of(opcode);
        let outer = std::mem::take(&mut self.attrs);
        while self.at(Kind::Word) {
            match self.peek_word() {
                _ if matches!(form, OpcodeClass::ICmp | OpcodeClass::FCmp) => {
                    self.parse_setting(sym!("predicate"), form.get_predicate_names())?
                }
                b"inrange" => self.parse_attribute(Slot::Whole)?,
                _ => self.parse_flag()?,
            }
        }
        let attrs = Attrs::new(&std::mem::replace(&mut self.attrs, outer));
        let open = self.expect(Kind::OpenParen, "`(`")?;
        let mut aux = Type::VOID;
        if form == OpcodeClass::GetElementPtr {
            aux = self.parse_first_class_type()?;
            self.expect(Kind::Comma, "`,`")?;
        }
        let mut operands = Vec::new();
        let mut written = ty;
        self.parse_list(Kind::CloseParen, |parser| {
            // Before LLVM 19, `inrange` preceded an index. Later versions reject it there.
            parser.eat_word("inrange");
            operands.push(match parser.token.kind {
                Kind::Int => parser.parse_constant(Type::I32)?,
                _ => parser.parse_typed_constant()?,
            });
            if form == OpcodeClass::Cast {
                parser.expect_word("to")?;
                written = parser.parse_first_class_type()?;
            }
            Ok(())
        })?;
        if operands.is_empty() || !form.arity().contains(&operands.len()) {
            return fail(self.span_since(open.span), format!("wrong number of operands for `{opcode}`"));
        }
        if form == OpcodeClass::GetElementPtr && ty == Type::VOID {
            written = operands[0].ty();
        }
        let ty = if matches!(ty.kind(), TypeKind::Hole(_) | TypeKind::Void) { written } else { ty };
        Ok(match operands[..] {
            _ if written != ty => None,
            // A cast between typed pointers is a no-op on opaque pointers.
            [operand] if opcode == sym!("bitcast") && operand.ty() == ty => Some(operand),
            _ => fold_expression(opcode, &operands, ty).or_else(|| {
                Some(Const::new(ty, ConstKind::Expr { opcode, aux, attrs, operands: operands.into() }))
            }),
        })
    }

    fn parse_aggregate(&mut self, ty: Type) -> ParseResult<Option<Const>> {
        let open = self.bump().kind;
        let is_packed = open == Kind::OpenAngle && self.eat(Kind::OpenBrace);
        let close = match open {
            Kind::OpenBracket => Kind::CloseBracket,
            Kind::OpenAngle if !is_packed => Kind::CloseAngle,
            _ => Kind::CloseBrace,
        };
        let mut elements = Vec::new();
        self.parse_list(close, |parser| {
            elements.push(parser.parse_typed_constant()?);
            Ok(())
        })?;
        if is_packed {
            self.expect(Kind::CloseAngle, "`>`")?;
        }
        let all = |len: u64, element: Type| {
            elements.len() as u64 == len && elements.iter().all(|constant| constant.ty() == element)
        };
        let matches_type = match self.types.and_then(|types| types.resolve_type(ty)).unwrap_or(ty).kind() {
            TypeKind::Array(len, element) => close == Kind::CloseBracket && all(*len, *element),
            TypeKind::Vector { len, element, .. } => {
                close == Kind::CloseAngle && all((*len).into(), *element)
            }
            TypeKind::Struct { packed, fields } => {
                close == Kind::CloseBrace
                    && *packed == is_packed
                    && fields.iter().copied().eq(elements.iter().map(|constant| constant.ty()))
            }
            TypeKind::Named(_) | TypeKind::Hole(_) => self.types.is_none(),
            _ => false,
        };
        Ok(matches_type.then(|| Const::new(ty, ConstKind::Aggregate(elements.into()))))
    }

    pub fn at_metadata(&self) -> bool {
        matches!(
            self.token.kind,
            Kind::MetadataNumber | Kind::MetadataName | Kind::MetadataString | Kind::Bang
        )
    }

    /// Parses `!7`, `!"text"`, `!{...}` or `!DIExpression(...)`, and returns its source text.
    pub fn parse_metadata(&mut self) -> ParseResult<Sym> {
        if !self.at_metadata() {
            return self.fail_expected("metadata");
        }
        let first = self.bump();
        match (first.kind, self.token.kind) {
            (Kind::MetadataName, Kind::OpenParen) | (Kind::Bang, Kind::OpenBrace) => {
                _ = self.skip_brackets()?
            }
            (Kind::MetadataName, _) => return self.fail_expected("`(`"),
            (Kind::Bang, _) => return self.fail_expected("`{`"),
            _ => {}
        }
        Ok(self.intern_span(self.span_since(first.span)))
    }
}

/// Evaluates an expression on integer literals or `null`. LLVM's parser does so too, and therefore accepts one
/// wherever a literal is required, as in a `switch` case or an `immarg`.
fn fold_expression(opcode: Sym, operands: &[Const], ty: Type) -> Option<Const> {
    let bits = ty.bits()?;
    let is_literal = |operand: &Const| matches!(operand.kind(), ConstKind::Int(_) | ConstKind::WideInt(_));
    let is_foldable = match (opcode.as_str(), operands) {
        ("ptrtoint", [pointer]) if pointer.ty() == Type::PTR && *pointer.kind() == ConstKind::Zero => {
            return Some(Const::zero(ty));
        }
        ("add" | "sub" | "xor", _) => {
            operands.iter().all(|operand| is_literal(operand) && operand.ty() == ty)
        }
        ("trunc", [operand]) => is_literal(operand) && operand.ty().bits() > Some(bits),
        _ => false,
    };
    if !is_foldable {
        return None;
    }
    arith::fold(
        Operation::from_opcode(semantics::Opcode::from_sym(opcode)?, Attrs::EMPTY)?,
        Flags::empty(),
        operands,
        ty,
    )?
    .ok()
}

fn parse_integer(ty: Type, text: &[u8]) -> Option<Const> {
    let (sign, digits) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
    match quoting::parse_number(digits) {
        Some(small) if sign > 0 => Some(intern_cache::intern_integer(ty, small)),
        Some(small) => Some(Const::int(ty, sign * i128::from(small))),
        _ => Some(Const::big_int(ty, &BigInt::parse_bytes(text, 10)?)),
    }
}
