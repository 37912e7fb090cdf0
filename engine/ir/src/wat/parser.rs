//! Parses functions and snippets, flat or folded, into one flat block.

use bytes::Bytes;
use rustc_hash::FxHashMap;

use super::items::Items;
use super::lexer::{Kind, Lexer, ParseResult, Token, starts_comment};
use super::literals::parse_identifier;
use super::opcodes::{self, Form};
use super::structure::verify_structure;
use super::types::{Entries, TypeUse, parse_locals};
use crate::{
    Attrs, Diagnostic, Function, Inst, InstData, Local, LocalData, Name, Snippet, SnippetKind, Span, Sym,
    Symbols, sym,
};

/// An estimate, for reserving capacity.
const BYTES_PER_INSTRUCTION: usize = 32;

pub(super) fn parse_function(
    items: &Items,
    name: Sym,
    text: Bytes,
    added: &dyn Symbols,
) -> ParseResult<Function> {
    let header = Header::parse(&text)?;
    let mut out = Snippet::new("");
    out.code.name = name;
    out.code.source = text.clone();
    out.code.ty = items.resolve_signature(&header.signature)?;
    out.code.reserve(text.len() / BYTES_PER_INSTRUCTION);
    let mut parser = Parser::new(header.rest, Source::Function(items), out);
    parser.added = Some(added);
    let unnamed = parser.out.code.ty.signature().0.iter().map(|&ty| (None, ty)).collect();
    parser.declare_locals(if header.signature.has_inline() { &header.signature.params } else { &unnamed })?;
    parser.declare_locals(&header.locals)?;
    parser.parse_code(Kind::Close)?;
    let function = parser.out.code;
    verify_structure(&function).map_err(|error| error.to_diagnostic(&function))?;
    Ok(function)
}

pub(super) fn parse_snippet(text: &str, kind: SnippetKind) -> ParseResult<Snippet> {
    let mut lexer = Lexer::new(text.as_bytes());
    let locals = parse_locals(&mut lexer)?;
    let mut parser =
        Parser::new(Lexer { has_holes: true, ..lexer }, Source::Snippet(kind), Snippet::new(text));
    parser.declare_locals(&locals)?;
    parser.parse_code(Kind::End)?;
    if kind == SnippetKind::Pattern && parser.out.code.inst_count() != 1 {
        return Err(Diagnostic::error(Span::new(0, text.len()), "a pattern is exactly one instruction"));
    }
    Ok(parser.out)
}

/// The part of a function before its instructions.
pub(super) struct Header<'a> {
    pub signature: TypeUse<'a>,
    pub locals: Entries<'a>,
    /// A lexer positioned at the end of the header.
    pub rest: Lexer<'a>,
}

impl<'a> Header<'a> {
    pub fn parse(text: &'a [u8]) -> ParseResult<Header<'a>> {
        let mut lexer = Lexer::new(text);
        if lexer.eat_open("func")?.is_none() {
            return Err(lexer.next()?.create_unexpected_error("`(func`"));
        }
        lexer.eat_identifier()?;
        while let Some(open) = lexer.eat_open("export")? {
            lexer.finish_group(open)?;
        }
        let signature = TypeUse::parse(&mut lexer)?;
        Ok(Header { signature, locals: parse_locals(&mut lexer)?, rest: lexer })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Function(&'a Items),
    Snippet(SnippetKind),
}

pub(super) struct Parser<'a> {
    pub lexer: Lexer<'a>,
    pub source: Source<'a>,
    /// The fallback for resolving a symbol that is not in the module's text.
    pub added: Option<&'a dyn Symbols>,
    pub out: Snippet,
    pub locals: FxHashMap<Sym, Local>,
    /// The constructs that are open, outermost first.
    pub labels: Vec<(Inst, Option<Sym>)>,
    /// For each name, the open constructs that have it.
    pub named_labels: FxHashMap<Sym, Vec<Inst>>,
    /// The stack of open parentheses, so that nesting needs no recursion.
    folds: Vec<Fold>,
    /// Comments before this offset belong to earlier instructions.
    comments_end: usize,
}

struct Fold {
    kind: FoldKind,
    /// The number of constructs that must be open when it closes.
    labels: usize,
}

#[derive(Clone, Copy)]
enum FoldKind {
    /// The operands of an instruction that is appended after them.
    Operands(Inst),
    /// The condition of an `if` with this label.
    Condition(Inst, Option<Sym>),
    /// The inside of a `block`, `loop` or `try_table`.
    Body,
    /// Between the arms of an `if` or `try`.
    Arms {
        opener: Sym,
        started: bool,
    },
    Arm,
}

impl<'a> Parser<'a> {
    fn new(lexer: Lexer<'a>, source: Source<'a>, out: Snippet) -> Parser<'a> {
        let (locals, named_labels) = Default::default();
        Parser {
            lexer,
            source,
            added: None,
            out,
            locals,
            labels: Vec::new(),
            named_labels,
            folds: Vec::new(),
            comments_end: lexer.offset,
        }
    }

    fn declare_locals(&mut self, entries: &Entries) -> ParseResult<()> {
        for &(id, ty) in entries {
            let name = self.to_name(id)?;
            let local = self.out.code.locals.push(LocalData { name, ty, attrs: Attrs::EMPTY });
            if let Some(id) = id
                && self.locals.insert(parse_identifier(&id)?, local).is_some()
            {
                return Err(Diagnostic::error(
                    id.span,
                    format!("local `{}` is defined twice", id.to_str_lossy()),
                ));
            }
        }
        Ok(())
    }

    pub fn to_name(&self, id: Option<Token>) -> ParseResult<Name> {
        Ok(match (id, self.source) {
            (None, _) => Name::Unnamed,
            (Some(id), Source::Function(_)) => {
                Name::Source(Span { start: id.span.start + 1, end: id.span.end })
            }
            (Some(id), Source::Snippet(_)) => Name::Hint(parse_identifier(&id)?),
        })
    }

    fn parse_code(&mut self, until: Kind) -> ParseResult<()> {
        loop {
            let token = self.lexer.next()?;
            let fold = self.folds.last().map(|fold| fold.kind);
            match (token.kind, fold) {
                (kind, None) if kind == until => return Ok(()),
                (Kind::Close, Some(_)) => self.close_fold(token)?,
                (Kind::Open, _) => self.open_fold()?,
                (Kind::Atom | Kind::Hole, None | Some(FoldKind::Body | FoldKind::Arm)) => {
                    self.parse_flat_instruction(token)?
                }
                (_, None) => return Err(token.create_unexpected_error("an instruction")),
                (_, Some(_)) => return Err(token.create_unexpected_error("`(` or `)`")),
            }
        }
    }

    fn parse_flat_instruction(&mut self, token: Token<'a>) -> ParseResult<()> {
        let form = get_keyword_form(&token);
        let mut innermost = None;
        if form.continues_construct() {
            if self.folds.last().is_some_and(|fold| fold.labels == self.labels.len()) {
                let message = format!("`{}` cannot belong to a folded construct", token.to_str_lossy());
                return Err(Diagnostic::error(token.span, message));
            }
            innermost = self.labels.last().copied();
        }
        if form.ends_construct() {
            self.pop_label();
        }
        let (inst, label) = self.parse_detached_inst(token)?;
        if matches!(form, Form::End | Form::Clause)
            && let Some(id) = self.lexer.eat_identifier()?
        {
            if let Some((opener, name)) = innermost
                && name != Some(parse_identifier(&id)?)
            {
                let error = Diagnostic::error(
                    id.span,
                    format!("`{}` is not the label of the innermost construct", id.to_str_lossy()),
                );
                return Err(error.label(self.out.code[opener].span, "the innermost construct"));
            }
            self.comments_end = self.lexer.offset;
        }
        self.append_inst(inst, label);
        Ok(())
    }

    fn open_fold(&mut self) -> ParseResult<()> {
        let token = self.lexer.next()?;
        let form = get_keyword_form(&token);
        let kind = match (self.folds.last().map(|fold| fold.kind), token.text) {
            (Some(FoldKind::Condition(inst, label)), b"then") => {
                self.append_inst(inst, label);
                self.set_fold(FoldKind::Arms { opener: sym!("if"), started: true });
                FoldKind::Arm
            }
            (Some(FoldKind::Arms { opener, started: false }), keyword) => {
                if keyword != b"do" {
                    return Err(token.create_unexpected_error("`do`"));
                }
                self.set_fold(FoldKind::Arms { opener, started: true });
                FoldKind::Arm
            }
            (Some(FoldKind::Arms { .. }), b"delegate") => {
                self.pop_label();
                let (inst, _) = self.parse_detached_inst(token)?;
                self.append_inst(inst, None);
                self.folds.pop();
                self.lexer.expect_close()?;
                return self.lexer.expect_close().map(drop);
            }
            (Some(FoldKind::Arms { .. }), _) if matches!(form, Form::Clause | Form::Catch) => {
                let (inst, _) = self.parse_detached_inst(token)?;
                self.append_inst(inst, None);
                FoldKind::Arm
            }
            (Some(FoldKind::Arms { opener, .. }), _) => {
                let arms = if opener == sym!("if") {
                    "`else`"
                } else {
                    "`catch`, `catch_all`, `finally` or `delegate`"
                };
                return Err(token.create_unexpected_error(arms));
            }
            (_, b"then" | b"do") => return Err(token.create_unexpected_error("an instruction")),
            (_, b"local" | b"param" | b"result" | b"type" | b"export" | b"import") => {
                let message = format!("`({} ...)` is not allowed here", token.to_str_lossy());
                let order = "the order is `export`, `type`, `param`, `result`, `local`, then instructions";
                return Err(Diagnostic::error(token.span, message).help(order));
            }
            _ if form.continues_construct() || !matches!(token.kind, Kind::Atom | Kind::Hole) => {
                return Err(token.create_unexpected_error("an instruction"));
            }
            _ => self.parse_folded_instruction(token, form)?,
        };
        self.folds.push(Fold { kind, labels: self.labels.len() });
        Ok(())
    }

    /// Parses the instruction after a `(`, and returns the kind of the rest of the group.
    fn parse_folded_instruction(&mut self, token: Token<'a>, form: Form) -> ParseResult<FoldKind> {
        let (inst, label) = self.parse_detached_inst(token)?;
        if form != Form::Opener {
            return Ok(FoldKind::Operands(inst));
        } else if token.text == b"if" {
            return Ok(FoldKind::Condition(inst, label));
        }
        self.append_inst(inst, label);
        Ok(if token.text == b"try" {
            FoldKind::Arms { opener: sym!("try"), started: false }
        } else {
            FoldKind::Body
        })
    }

    fn set_fold(&mut self, kind: FoldKind) {
        self.folds.pop();
        self.folds.push(Fold { kind, labels: self.labels.len() });
    }

    fn close_fold(&mut self, token: Token) -> ParseResult<()> {
        let Some(fold) = self.folds.pop() else { return Ok(()) };
        if let Some(&(opener, _)) = self.labels.get(fold.labels) {
            let opener = &self.out.code[opener];
            return Err(Diagnostic::error(opener.span, format!("this `{}` has no `end`", opener.opcode)));
        }
        match fold.kind {
            FoldKind::Operands(inst) => self.append_inst(inst, None),
            FoldKind::Condition(..) => return Err(token.create_unexpected_error("`(then ...)`")),
            FoldKind::Arms { started: false, .. } => return Err(token.create_unexpected_error("`(do ...)`")),
            FoldKind::Arm => {}
            FoldKind::Body | FoldKind::Arms { .. } => {
                self.pop_label();
                let mut end = InstData {
                    span: token.span,
                    effects: crate::Effects::PINNED,
                    ..InstData::new(sym!("end"))
                };
                self.attach_comments(&mut end);
                let end = self.out.code.create_inst(end);
                self.append_inst(end, None);
            }
        }
        Ok(())
    }

    /// Parses an instruction without appending it. Also returns the label name that it declares, if
    /// any.
    fn parse_detached_inst(&mut self, token: Token<'a>) -> ParseResult<(Inst, Option<Sym>)> {
        let inst = self.out.code.create_inst(InstData::new(Sym::EMPTY));
        let (mut data, label) = self.parse_instruction(inst, token)?;
        data.span = Span::new(token.start(), self.lexer.offset);
        self.attach_comments(&mut data);
        self.out.code[inst] = data;
        Ok((inst, label))
    }

    fn append_inst(&mut self, inst: Inst, label: Option<Sym>) {
        self.out.code.insert_inst(inst, self.out.code.layout[0], None);
        if opcodes::get_form(self.out.code[inst].opcode) == Form::Opener {
            self.labels.push((inst, label));
            if let Some(label) = label {
                self.named_labels.entry(label).or_default().push(inst);
            }
        }
    }

    fn pop_label(&mut self) {
        if let Some((_, Some(label))) = self.labels.pop() {
            self.named_labels.entry(label).or_default().pop();
        }
    }

    /// Attaches to `data` the comments since the previous instruction, and those at the end of its
    /// line.
    fn attach_comments(&mut self, data: &mut InstData) {
        let text = self.lexer.text;
        let span = data.span.range();
        let start = self.comments_end.min(span.start);
        let mut end = span.end;
        // The bound keeps a long run of closing parentheses from being scanned once for each.
        const MAX_CLOSING_PARENS: usize = 16;
        let after = end
            + text[end..].iter().take(MAX_CLOSING_PARENS).take_while(|byte| b" \t)".contains(byte)).count();
        let after = after + text[after..].iter().take_while(|byte| b" \t".contains(byte)).count();
        if after >= self.comments_end && starts_comment(&text[after..]) && text[after + 1] != b'@' {
            end = self.lexer.find_comment_end(after).unwrap_or(end);
        }
        let has_comments = end > span.end || memchr::memchr2(b';', b'@', &text[start..span.start]).is_some();
        if has_comments && matches!(self.source, Source::Function(_)) {
            data.comments = Span::new(start, end);
        }
        self.comments_end = self.comments_end.max(end);
    }
}

fn get_keyword_form(keyword: &Token) -> Form {
    opcodes::find_by_name(keyword.text).map_or(Form::Indices, |opcode| opcode.form)
}
