//! Parses flags, attributes and metadata attachments into `Parser::attrs`.
//!
//! In a module, any word that cannot start the next syntactic element is an attribute, so the
//! attributes of later LLVM versions are preserved.

use super::constant::is_constant_word;
use super::types::is_type_word;
use super::{ParseResult, Parser, fail, intern_cache};
use crate::llvm::lexer::{Kind, Token};
use crate::llvm::semantics::annotations::{self, Argument, SyntaxPosition, get_position};
use crate::{Attr, AttrValue, Attrs, Diagnostic, Slot, SnippetKind, Sym};

impl Parser<'_> {
    #[inline]
    pub(super) fn take_attrs(&mut self) -> Attrs {
        let attrs = intern_cache::intern_attrs(&self.attrs);
        self.attrs.clear();
        attrs
    }

    /// Parses `{ ... }` after `attributes #7 =`.
    pub fn parse_attribute_group(&mut self) -> ParseResult<Vec<Attr>> {
        self.expect(Kind::OpenBrace, "`{`")?;
        while matches!(self.token.kind, Kind::Word | Kind::String) {
            self.parse_attribute(Slot::Whole)?;
        }
        self.expect(Kind::CloseBrace, "an attribute or `}`")?;
        Ok(std::mem::take(&mut self.attrs))
    }

    /// Parses the attributes between `call` or `define` and the result type.
    pub(super) fn parse_result_attributes(&mut self) -> ParseResult<()> {
        while self.at(Kind::String) || self.at(Kind::Word) && !is_type_word(self.peek_word()) {
            // A word directly before the name is a misspelt type.
            if self.peek().kind == Kind::Global {
                break;
            }
            let of_result = matches!(
                get_position(self.intern_span(self.token.span)),
                SyntaxPosition::Ordinary | SyntaxPosition::Align
            );
            self.parse_attribute(if of_result { Slot::Result } else { Slot::Whole })?;
        }
        Ok(())
    }

    /// Parses the attributes between the type and the value of parameter or argument `index`.
    pub(super) fn parse_parameter_attributes(&mut self, index: usize) -> ParseResult<()> {
        while self.at(Kind::String) || self.at(Kind::Word) && !is_constant_word(self.peek_word()) {
            self.parse_attribute(Slot::Operand(index as u32))?;
        }
        Ok(())
    }

    /// In a rule, rejects a `token` that is not an LLVM attribute.
    fn check_attribute_name(&self, token: Token) -> ParseResult<()> {
        if self.snippet.is_none() && !self.is_rule_declaration {
            return Ok(());
        }
        let checked = annotations::check_name(&String::from_utf8_lossy(self.text(token.span)));
        checked.map_err(|error| error.label(token.span, "").into())
    }

    /// Parses a word as a flag, regardless of what follows it.
    pub(super) fn parse_flag(&mut self) -> ParseResult<()> {
        let token = self.bump();
        self.check_attribute_name(token)?;
        let key = self.intern_span(token.span);
        let is_optional = self.snippet == Some(SnippetKind::Pattern) && self.eat(Kind::Question);
        self.attrs.push(Attr {
            slot: Slot::Whole,
            key,
            value: if is_optional { AttrValue::Optional } else { AttrValue::Flag },
        });
        Ok(())
    }

    /// Parses one of `choices` as the value of `key`. If `choices` is empty, any word is accepted.
    pub(super) fn parse_setting(&mut self, key: Sym, choices: &[&str]) -> ParseResult<()> {
        let value = if self.at_hole() {
            AttrValue::Hole(self.parse_single_hole()?)
        } else {
            let word = self.peek_word();
            let is_valid = choices.is_empty() || choices.iter().any(|choice| choice.as_bytes() == word);
            if !is_valid || word.is_empty() || is_type_word(word) {
                let error: Box<Diagnostic> = self.fail_expected::<()>(&format!("the {key}")).unwrap_err();
                return Err(error
                    .did_you_mean(&String::from_utf8_lossy(word), choices.iter().copied())
                    .into());
            }
            let span = self.bump().span;
            AttrValue::Word(self.intern_span(span))
        };
        self.attrs.push(Attr { slot: Slot::Whole, key, value });
        Ok(())
    }

    /// Parses the attribute or attachment that starts at the next token.
    pub(super) fn parse_attribute(&mut self, mut slot: Slot) -> ParseResult<()> {
        let token = self.bump();
        self.check_attribute_name(token)?;
        let name = self.text(token.span);
        let mut key = self.intern_span(token.span);
        let value = match token.kind {
            _ if self.at(Kind::Question) => {
                if self.snippet != Some(SnippetKind::Pattern) {
                    return fail(self.token.span, "only a pattern can make an attribute optional with `?`");
                }
                self.bump();
                AttrValue::Optional
            }
            Kind::Group if name.starts_with(b"#0") && name.len() > 2 => {
                key = crate::llvm::quoting::parse_group_key(name);
                AttrValue::Flag
            }
            Kind::MetadataName => {
                self.parse_value_or_hole(|parser| parser.parse_metadata().map(AttrValue::Word))?
            }
            Kind::String if self.eat(Kind::Equals) => self.parse_value_or_hole(Self::parse_string_value)?,
            Kind::Word if self.eat(Kind::OpenParen) => self.parse_attribute_argument(key)?,
            Kind::Word => match name {
                b"align" | b"alignstack" => {
                    self.eat(Kind::Equals);
                    self.parse_value_or_hole(|parser| parser.parse_number().map(AttrValue::Int))?
                }
                b"cc" => {
                    slot = Slot::Whole;
                    key = Sym::new(&format!("cc{}", self.parse_number::<u32>()?));
                    AttrValue::Flag
                }
                b"section" | b"partition" | b"gc" | b"code_model" => {
                    self.parse_value_or_hole(Self::parse_string_value)?
                }
                b"personality" | b"prefix" | b"prologue" => {
                    let start = self.token.span;
                    self.parse_typed_constant()?;
                    AttrValue::Word(Sym::from_bytes(self.text(self.span_since(start))))
                }
                _ => AttrValue::Flag,
            },
            _ => AttrValue::Flag,
        };
        if name == b"align" && matches!(value, AttrValue::Int(align) if !align.is_power_of_two()) {
            return fail(self.span_since(token.span), "an alignment must be a power of two");
        }
        self.attrs.push(Attr { slot, key, value });
        Ok(())
    }

    /// The fast path for `align` with one digit, which ends a third of all lines. Returns whether
    /// it applied.
    #[inline]
    pub(super) fn eat_common_alignment(&mut self) -> bool {
        let [b' ', digit @ (b'1' | b'2' | b'4' | b'8'), b'\n' | b',', ..] =
            self.lexer.text[self.lexer.offset..]
        else {
            return false;
        };
        self.lexer.offset += 2;
        self.token.span.end += 2;
        self.bump();
        self.attrs.push(Attr {
            slot: Slot::Whole,
            key: crate::sym!("align"),
            value: AttrValue::Int((digit - b'0').into()),
        });
        true
    }

    fn parse_value_or_hole(
        &mut self,
        read: impl FnOnce(&mut Self) -> ParseResult<AttrValue>,
    ) -> ParseResult<AttrValue> {
        if self.at_hole() { self.parse_single_hole().map(AttrValue::Hole) } else { read(self) }
    }

    fn parse_string_value(&mut self) -> ParseResult<AttrValue> {
        Ok(AttrValue::Word(Sym::from_bytes(self.parse_string()?)))
    }

    /// Parses the argument of the attribute `key`, after its `(`.
    fn parse_attribute_argument(&mut self, key: Sym) -> ParseResult<AttrValue> {
        let value = self.parse_value_or_hole(|parser| match key.as_str().as_bytes() {
            _ if annotations::get_rows(key).iter().any(|row| row.argument == Argument::Type) => {
                parser.parse_type().map(AttrValue::Type)
            }
            b"addrspace" => parser.parse_address_space_number().map(|space| AttrValue::Int(space.into())),
            b"allockind" | b"syncscope" => parser.parse_string_value(),
            b"allocsize" => {
                Ok(AttrValue::Word(Sym::new(&parser.parse_raw_argument().as_str().replace(' ', ""))))
            }
            _ if parser.at(Kind::Int) && parser.peek().kind == Kind::CloseParen => {
                parser.parse_number().map(AttrValue::Int)
            }
            _ => Ok(AttrValue::Word(parser.parse_raw_argument())),
        })?;
        self.expect(Kind::CloseParen, "`)`")?;
        Ok(value)
    }

    fn parse_raw_argument(&mut self) -> Sym {
        let start = self.token.span;
        let mut depth = 0;
        while depth + self.token.kind.nesting_delta() >= 0 && !self.at(Kind::End) {
            depth += self.bump().kind.nesting_delta();
        }
        Sym::from_bytes(self.text(self.span_since(start)))
    }
}
