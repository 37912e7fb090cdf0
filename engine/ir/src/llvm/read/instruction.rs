//! Parses one instruction, from its opcode to its attachments.

use super::body::{BodyParser, unknown_type};
use super::constant::is_constant_word;
use super::types::is_type_word;
use super::{ParseResult, fail};
use crate::llvm::lexer::Kind;
use crate::llvm::semantics::{AtomicOrdering, AtomicRmwOperation, Opcode, OpcodeClass};
use crate::llvm::shape;
use crate::{
    Attr, AttrValue, Diagnostic, Effects, Inst, MetadataRef, Slot, SnippetKind, Span, Sym, Type, Value, sym,
};

impl BodyParser<'_> {
    /// Parses an instruction into `self.data`, which will become `inst`.
    pub fn parse_instruction(&mut self, inst: Inst, is_named: bool) -> ParseResult<()> {
        let start = self.parser.token.span;
        let form = if self.parser.at_hole() {
            self.opcode_holes.push((inst, self.parser.parse_single_hole()?));
            self.parse_generic_operands()?;
            None
        } else {
            let form = self.parse_opcode()?;
            Some(if form == OpcodeClass::Unknown {
                self.parse_unknown_instruction(is_named)?
            } else {
                self.parse_operands(form)?
            })
        };
        self.parse_attachments()?;
        self.data.attrs = self.parser.take_attrs();
        if let Some(form) = form {
            self.data.effects = form.get_effects(&self.data);
            self.finish_instruction(form).or_else(|message| fail(self.parser.span_since(start), message))?;
        }
        if self.parser.snippet == Some(SnippetKind::Pattern) {
            self.add_wildcard_types(form);
        }
        Ok(())
    }

    fn finish_instruction(&mut self, form: OpcodeClass) -> Result<(), String> {
        let is_list =
            |operand: &Value| matches!(*operand, Value::Hole(hole) if self.parser.holes[hole].is_variadic);
        if self.parser.snippet.is_none() || !self.data.operands.iter().any(is_list) {
            shape::check_operand_count(form, &self.data)?;
        }
        if let Some(types) = self.parser.types {
            self.data.ty = shape::infer_result_type(form, &self.data, &self.function, types)?;
        }
        Ok(())
    }

    fn add_wildcard_types(&mut self, form: Option<OpcodeClass>) {
        let has_result_type = form.is_some_and(OpcodeClass::is_call)
            && self.data.operands.len() > usize::from(self.ends_in_variadic_hole());
        if self.data.ty == Type::VOID && !has_result_type {
            self.data.ty = self.create_wildcard_type();
        }
        if self.data.aux == Type::VOID {
            self.data.aux = self.create_wildcard_type();
        }
    }

    fn parse_opcode(&mut self) -> ParseResult<OpcodeClass> {
        let parser = &mut self.parser;
        let mut is_call = false;
        loop {
            let token = parser.token;
            let name = parser.text(parser.token.span);
            let opcode = parser.intern_span(token.span);
            let form = OpcodeClass::of(opcode);
            if is_call && !form.is_call() && parser.peek().kind != Kind::Question {
                return parser.fail_expected("`call`");
            }
            if form != OpcodeClass::Unknown {
                parser.bump();
                self.data.opcode = opcode;
                return Ok(form);
            }
            if matches!(name, b"tail" | b"musttail" | b"notail") || parser.peek().kind == Kind::Question {
                is_call |= name.ends_with(b"tail");
                parser.parse_flag()?;
                continue;
            }
            if !matches!(token.kind, Kind::Word | Kind::Record)
                || is_type_word(name)
                || is_constant_word(name)
            {
                return parser.fail_expected("an instruction");
            }
            if parser.snippet.is_some() {
                let error = Diagnostic::error(token.span, format!("`{opcode}` is not an opcode of LLVM IR"));
                return Err(error.did_you_mean(opcode.as_str(), Opcode::NAMES.iter().copied()).into());
            }
            parser.bump();
            self.data.opcode = opcode;
            return Ok(OpcodeClass::Unknown);
        }
    }

    /// Parses the operands, and returns the form, which differs from `form` if a call is a debug
    /// record.
    fn parse_operands(&mut self, form: OpcodeClass) -> ParseResult<OpcodeClass> {
        use OpcodeClass::*;
        match form {
            ICmp | FCmp => self.parse_flags(
                |word| form.get_predicate_names().iter().any(|known| known.as_bytes() == word),
                true,
            )?,
            AtomicRmw => self.parse_flags(|word| word != b"volatile", true)?,
            Call | Invoke | CallBr | Fence | Unreachable | Ret | Br | Debug(_) => {}
            CatchSwitch | FuncletPad | CatchRet | CleanupRet => {}
            _ => self.parse_flags(|_| false, false)?,
        }
        if self.parser.at_variadic_hole() && !self.parser.token.starts_line {
            self.parse_typed_value()?;
            self.parse_remaining_typed_values()?;
            return Ok(form);
        }
        match form {
            IntBinary | Division | FloatBinary | FNeg | Freeze => {
                self.data.ty = self.parse_uniform_operands()?
            }
            ICmp | FCmp => {
                self.parser.parse_setting(sym!("predicate"), form.get_predicate_names())?;
                self.parse_uniform_operands()?;
            }
            Cast => {
                self.parse_typed_value()?;
                self.parser.expect_word("to")?;
                self.data.ty = self.parser.parse_first_class_type()?;
            }
            VaArg => {
                self.parse_typed_value()?;
                self.parser.expect(Kind::Comma, "`,`")?;
                self.data.ty = self.parser.parse_first_class_type()?;
            }
            Load => {
                self.data.ty = self.parser.parse_first_class_type()?;
                self.parse_remaining_typed_values()?;
                self.parse_orderings()?;
            }
            Alloca | GetElementPtr => {
                self.data.aux = self.parser.parse_first_class_type()?;
                self.parse_remaining_typed_values()?;
                self.data.trailing = u32::from(form == Alloca && !self.data.operands.is_empty());
            }
            Store | CmpXchg | AtomicRmw => {
                if form == AtomicRmw {
                    let choices = if self.parser.snippet.is_some() { AtomicRmwOperation::NAMES } else { &[] };
                    self.parser.parse_setting(sym!("operation"), choices)?;
                }
                self.parse_typed_value()?;
                self.parse_remaining_typed_values()?;
                self.parse_orderings()?;
            }
            Fence if self.parser.at_hole() => {
                self.parser.parse_setting(sym!("ordering"), AtomicOrdering::NAMES)?
            }
            Fence => self.parse_orderings()?,
            ExtractValue | InsertValue => {
                self.parse_typed_value()?;
                if form == InsertValue && self.eat_operand_comma() {
                    self.parse_typed_value()?;
                }
                self.parse_remaining_values(Type::I32)?;
            }
            Ret if self.parser.peek_word() == b"void" && self.parser.peek().kind != Kind::OpenParen => {
                _ = self.parser.bump()
            }
            Select | ExtractElement | InsertElement | ShuffleVector | Ret | Br | Resume => {
                self.parse_typed_value()?;
                self.parse_remaining_typed_values()?;
            }
            Phi => self.parse_phi()?,
            Switch => self.parse_switch()?,
            IndirectBr => {
                self.parse_typed_value()?;
                self.parser.expect(Kind::Comma, "`,`")?;
                if self.parser.at_variadic_hole() { self.parse_label()? } else { self.parse_labels()? }
            }
            LandingPad => self.parse_landing_pad()?,
            CatchSwitch | FuncletPad | CatchRet | CleanupRet => self.parse_funclet(form)?,
            Call | Invoke | CallBr => return self.parse_call(form),
            Debug(count) => self.parse_debug_record(count)?,
            Unreachable | Unknown => {}
        }
        Ok(form)
    }

    /// Parses flags up to a type. With `has_setting`, stops before the last word or one that
    /// satisfies `is_setting`.
    fn parse_flags(&mut self, is_setting: impl Fn(&[u8]) -> bool, has_setting: bool) -> ParseResult<()> {
        while self.parser.at(Kind::Word)
            && !is_type_word(self.parser.peek_word())
            && !is_setting(self.parser.peek_word())
        {
            let next = self.parser.peek();
            let is_misspelt = match next.kind {
                Kind::Word => has_setting && is_type_word(self.parser.text(next.span)),
                Kind::Int | Kind::Global | Kind::Comma | Kind::End => true,
                _ => false,
            };
            if is_misspelt {
                break;
            }
            self.parser.parse_flag()?;
        }
        Ok(())
    }

    /// Parses `type a, b`, and returns the type.
    fn parse_uniform_operands(&mut self) -> ParseResult<Type> {
        let ty = self.parse_typed_value()?;
        self.parse_remaining_values(ty)?;
        Ok(ty)
    }

    fn parse_generic_operands(&mut self) -> ParseResult<()> {
        self.parse_flags(|_| false, false)?;
        if !self.parser.at(Kind::End) && !self.parser.token.starts_line {
            self.parse_uniform_operands()?;
            if self.parser.eat_word("to") {
                self.data.ty = self.parser.parse_first_class_type()?;
            }
        }
        Ok(())
    }

    fn parse_orderings(&mut self) -> ParseResult<()> {
        if self.parser.peek_word() == b"syncscope" {
            self.parser.parse_attribute(Slot::Whole)?;
        }
        for key in [sym!("ordering"), sym!("failure_ordering")] {
            let word = self.parser.peek_word();
            let is_hole = self.parser.at_hole() && !self.parser.token.starts_line;
            if !is_hole
                && (word.is_empty()
                    || !AtomicOrdering::NAMES.iter().any(|ordering| ordering.as_bytes() == word))
            {
                break;
            }
            self.parser.parse_setting(key, AtomicOrdering::NAMES)?;
        }
        Ok(())
    }

    fn parse_phi(&mut self) -> ParseResult<()> {
        let ty = self.parser.parse_first_class_type()?;
        self.data.ty = ty;
        let mut more = self.parser.at(Kind::OpenBracket) || self.parser.at_variadic_hole();
        while more {
            if self.parser.at_variadic_hole() {
                self.parse_value_block_list(ty)?;
            } else {
                self.parser.expect(Kind::OpenBracket, "`[`")?;
                self.parse_value(ty)?;
                self.parser.expect(Kind::Comma, "`,`")?;
                self.parse_value(Type::LABEL)?;
                self.parser.expect(Kind::CloseBracket, "`]`")?;
            }
            more = self.eat_operand_comma();
        }
        Ok(())
    }

    fn parse_switch(&mut self) -> ParseResult<()> {
        let ty = self.parse_typed_value()?;
        self.parser.expect(Kind::Comma, "`,`")?;
        if self.parser.at_variadic_hole() {
            return self.parse_value_block_list(ty);
        }
        self.parse_label()?;
        self.parser.expect(Kind::OpenBracket, "`[`")?;
        while !self.parser.eat(Kind::CloseBracket) {
            if self.parser.at_variadic_hole() {
                self.parse_value_block_list(ty)?;
                continue;
            }
            if self.at_untyped() {
                self.parse_value(ty)?
            } else {
                self.parse_typed_value().map(drop)?
            }
            self.parser.expect(Kind::Comma, "`,`")?;
            self.parse_label()?;
        }
        Ok(())
    }

    fn parse_landing_pad(&mut self) -> ParseResult<()> {
        self.data.ty = self.parser.parse_first_class_type()?;
        loop {
            match self.parser.peek_word() {
                b"cleanup" => self.parser.parse_flag()?,
                b"catch" | b"filter" => {
                    self.parser.bump();
                    self.parse_typed_value()?;
                }
                _ if self.parser.at_variadic_hole() => self.parse_value(Type::VOID)?,
                _ => return Ok(()),
            }
        }
    }

    fn parse_funclet(&mut self, form: OpcodeClass) -> ParseResult<()> {
        let is_pad = matches!(form, OpcodeClass::CatchSwitch | OpcodeClass::FuncletPad);
        self.parser.expect_word(if is_pad { "within" } else { "from" })?;
        self.parse_value(Type::TOKEN)?;
        match form {
            OpcodeClass::FuncletPad => {
                self.parser.expect(Kind::OpenBracket, "`[`")?;
                return self
                    .parse_list(Kind::CloseBracket, |body_parser| body_parser.parse_typed_value().map(drop));
            }
            OpcodeClass::CatchRet => {
                self.parser.expect_word("to")?;
                return self.parse_label();
            }
            OpcodeClass::CatchSwitch => self.parse_labels()?,
            _ => {}
        }
        self.parser.expect_word("unwind")?;
        if !self.parser.eat_word("to") {
            return self.parse_label();
        }
        if is_pad {
            self.parser.attrs.push(Attr::flag(sym!("to_caller")));
        }
        self.parser.expect_word("caller")
    }

    /// Parses an unknown instruction by keeping the rest of the line as text, except for its local
    /// values.
    fn parse_unknown_instruction(&mut self, is_named: bool) -> ParseResult<OpcodeClass> {
        let mut text = Vec::new();
        let mut depth = 0;
        loop {
            let token = self.parser.token;
            let is_over = match token.kind {
                Kind::End | Kind::Unterminated => true,
                Kind::Comma => depth == 0 && self.parser.peek().kind == Kind::MetadataName,
                kind => depth == 0 && (token.starts_line || kind.nesting_delta() < 0),
            };
            if is_over {
                break;
            }
            depth += token.kind.nesting_delta();
            if token.span.start > self.parser.end {
                text.push(b' ');
            }
            let is_type =
                |types: &crate::llvm::TypeTable| types.resolve_name(self.parser.get_name(token)).is_some();
            if token.kind == Kind::Local && !self.parser.types.is_some_and(is_type) {
                self.parse_value(Type::VOID)?;
                text.push(0);
            } else {
                self.parser.bump();
                text.extend(self.parser.text(token.span).iter().filter(|&&byte| byte != 0));
            }
        }
        let value = AttrValue::Word(Sym::from_bytes(&text));
        self.parser.attrs.push(Attr { slot: Slot::Whole, key: sym!("text"), value });
        self.parse_attachments()?;
        if is_named {
            self.data.ty = unknown_type();
        }
        if matches!(self.parser.token.kind, Kind::Label | Kind::CloseBrace) {
            self.data.effects = Effects::TERMINATOR | Effects::BARRIER;
        }
        Ok(OpcodeClass::Unknown)
    }

    fn parse_attachments(&mut self) -> ParseResult<()> {
        while std::mem::take(&mut self.after_comma) || self.parser.eat(Kind::Comma) {
            let parser = &mut self.parser;
            let word = parser.text(parser.token.span);
            if word == b"align" && parser.eat_common_alignment() {
                continue;
            }
            match word {
                b"!dbg" if parser.snippet.is_none() || parser.peek().kind == Kind::MetadataNumber => {
                    parser.bump();
                    self.parse_location()?;
                }
                b"align" | b"addrspace" => parser.parse_attribute(Slot::Whole)?,
                _ if parser.at(Kind::MetadataName) => parser.parse_attribute(Slot::Whole)?,
                _ => return parser.fail_expected("`align` or a metadata attachment"),
            }
        }
        Ok(())
    }

    /// Parses the metadata of a debug location.
    pub fn parse_location(&mut self) -> ParseResult<()> {
        self.data.location = Some(if self.parser.at(Kind::MetadataNumber) {
            let span = self.parser.bump().span;
            MetadataRef::Numbered(self.parser.parse_number_in(Span { start: span.start + 1, ..span })?)
        } else {
            MetadataRef::from_sym(self.parser.parse_metadata()?)
        });
        Ok(())
    }
}
