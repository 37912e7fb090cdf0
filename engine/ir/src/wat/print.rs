//! Prints a function as flat text. Its header and comments are copied, and depths are computed.

use cranelift_entity::{EntityRef, SecondaryMap};
use rewright_base::text::detect_line_ending;
use rustc_hash::{FxHashMap, FxHashSet};

use super::format::{NameFormatter, format_operand, write_instruction};
use super::items::Items;
use super::lexer::Lexer;
use super::literals::format_escaped_identifier;
use super::opcodes::{self, Form};
use super::parser::Header;
use super::types::format_type;
use crate::{Function, Inst, Local, Name, Origin, Sym, Value};

/// The maximum indentation depth, which keeps the output size linear in the input size.
const MAX_INDENT_DEPTH: usize = 60;

pub(super) fn print_function(items: &Items, function: &Function) -> Vec<u8> {
    let source = &function.source[..];
    let header = Header::parse(source).expect("the function was read from this text");
    let mut names = Names::new(items, function);
    let mut out = Output::new(source, header.rest.offset);

    for local in function.locals.keys().skip(function.ty.signature().0.len() + header.locals.len()) {
        let name = names.locals[local].as_ref().map_or_else(String::new, |name| format!("{name} "));
        out.print_line(0, format!("(local {name}{})", format_type(function.locals[local].ty)).as_bytes());
    }
    let mut text = String::new();
    for inst in function.insts() {
        let data = &function[inst];
        let form = opcodes::get_form(function[inst].opcode);
        let span = data.span.range();
        let comments = data.comments.range();
        let has_comments = !comments.is_empty() && comments.start <= span.start && span.end <= comments.end;
        if has_comments {
            for comment in find_comments(source, comments.start, span.start) {
                out.print_line(names.open.len(), comment);
            }
        }
        names.leave_construct(form);
        let depth = names.open.len().saturating_sub(usize::from(matches!(form, Form::Clause | Form::Catch)));
        let names_label =
            data.operands.iter().any(|operand| matches!(operand, Value::Inst(_) | Value::Block(_)));
        if data.origin == Origin::Source && !span.is_empty() && !form.is_structural() && !names_label {
            out.print_line(depth, &source[span.clone()]);
        } else {
            text.clear();
            write_instruction(&mut text, inst, data, &names);
            out.print_line(depth, text.as_bytes());
        }
        if has_comments {
            for comment in find_comments(source, span.end, comments.end) {
                out.append_comment(comment);
            }
        }
        names.enter_construct(inst, form);
    }
    let read = (0..function.inst_count()).map(|index| &function[Inst::new(index)]);
    let code_end =
        read.map(|data| data.span.end.max(data.comments.end) as usize).fold(header.rest.offset, usize::max);
    for comment in find_comments(source, code_end, source.len()) {
        out.print_line(0, comment);
    }
    out.finish(source)
}

/// Formats `inst` with the label depths of its position in `function`.
pub(super) fn format_inst(items: &Items, function: &Function, inst: Inst) -> String {
    let mut names = Names::new(items, function);
    for earlier in function.insts() {
        let form = opcodes::get_form(function[earlier].opcode);
        names.leave_construct(form);
        if earlier == inst {
            break;
        }
        names.enter_construct(earlier, form);
    }
    let mut text = String::new();
    write_instruction(&mut text, inst, &function[inst], &names);
    text
}

/// Formats `value` as an operand outside every construct.
pub(super) fn format_value(items: &Items, function: &Function, value: Value) -> String {
    format_operand(value, &Names::new(items, function))
}

/// Iterates over the comments in `start..end`, except disassemblers' label numbers, which edits
/// make stale.
fn find_comments(source: &[u8], start: usize, end: usize) -> impl Iterator<Item = &[u8]> {
    let lexer = Lexer::starting_at(source, start);
    lexer
        .iter_comments(end)
        .filter(|comment| !comment.starts_with(b"(;@") && !comment.starts_with(b";; label = @"))
}

struct Output<'a> {
    text: Vec<u8>,
    indent: &'a [u8],
    eol: &'static [u8],
    ends_in_comment: bool,
}

impl<'a> Output<'a> {
    fn new(source: &'a [u8], header_end: usize) -> Output<'a> {
        let second_line =
            source.split(|&byte| byte == b'\n').skip(1).find(|line| line.trim_ascii().len() > 1);
        let indent =
            second_line.map_or(&b"    "[..], |line| &line[..line.len() - line.trim_ascii_start().len()]);
        let mut text = Vec::with_capacity(source.len());
        text.extend(&source[..header_end]);
        Output { text, indent, eol: detect_line_ending(source).as_bytes(), ends_in_comment: false }
    }

    fn print_line(&mut self, depth: usize, text: &[u8]) {
        self.text.extend(self.eol);
        self.text.extend(self.indent);
        self.text.resize(self.text.len() + 2 * depth.min(MAX_INDENT_DEPTH), b' ');
        self.write_text(text);
    }

    fn append_comment(&mut self, comment: &[u8]) {
        self.text.push(b' ');
        self.write_text(comment);
    }

    fn write_text(&mut self, text: &[u8]) {
        self.text.extend_from_slice(text);
        self.ends_in_comment = text.starts_with(b";;");
    }

    /// Prints the closing parenthesis, on its own line if it had one in `source`.
    fn finish(mut self, source: &[u8]) -> Vec<u8> {
        let last_line = source.rsplit(|&byte| byte == b'\n').next().unwrap_or(source);
        let had_own_line = last_line.trim_ascii() == b")";
        if had_own_line || self.ends_in_comment {
            self.text.extend(self.eol);
        }
        self.text.extend(if had_own_line { last_line } else { b")" });
        self.text
    }
}

/// The names of locals, and the constructs open at the instruction being printed.
struct Names<'a> {
    items: &'a Items,
    function: &'a Function,
    locals: SecondaryMap<Local, Option<String>>,
    open: Vec<Inst>,
    /// The index of each opener in `open`.
    levels: SecondaryMap<Inst, u32>,
    by_name: FxHashMap<String, Vec<Inst>>,
}

impl<'a> Names<'a> {
    fn new(items: &'a Items, function: &'a Function) -> Names<'a> {
        let mut locals = SecondaryMap::new();
        let mut taken = FxHashSet::default();
        let mut suffixes = FxHashMap::default();
        for (local, data) in &function.locals {
            let Some(hint) = format_identifier(function, data.name) else { continue };
            let mut name = hint.clone();
            let suffix = suffixes.entry(hint.clone()).or_insert(0);
            while !taken.insert(name.clone()) {
                *suffix += 1;
                name = format!("{hint}.{suffix}");
            }
            locals[local] = Some(name);
        }
        Names {
            items,
            function,
            locals,
            open: Vec::new(),
            levels: SecondaryMap::new(),
            by_name: FxHashMap::default(),
        }
    }

    fn enter_construct(&mut self, inst: Inst, form: Form) {
        if form == Form::Opener {
            self.levels[inst] = self.open.len() as u32;
            self.open.push(inst);
            if let Some(name) = self.declared_label(inst) {
                self.by_name.entry(name).or_default().push(inst);
            }
        }
    }

    fn leave_construct(&mut self, form: Form) {
        if form.ends_construct()
            && let Some(name) = self.open.pop().and_then(|opener| self.declared_label(opener))
        {
            self.by_name.entry(name).or_default().pop();
        }
    }
}

impl NameFormatter for Names<'_> {
    fn declared_label(&self, opener: Inst) -> Option<String> {
        format_identifier(self.function, self.function[opener].name)
    }

    fn format_label(&self, label: Value) -> String {
        let Value::Inst(opener) = label else { return self.open.len().to_string() };
        let level = self.levels[opener] as usize;
        let name = self.declared_label(opener);
        if self.open.get(level) != Some(&opener) {
            return name.unwrap_or_else(|| format!("<{}>", self.function[opener].opcode));
        }
        let is_visible = |name: &String| self.by_name[name].last() == Some(&opener);
        name.filter(is_visible).unwrap_or_else(|| (self.open.len() - 1 - level).to_string())
    }

    fn format_local(&self, local: Local) -> String {
        self.locals[local].clone().unwrap_or_else(|| local.index().to_string())
    }

    fn format_symbol(&self, name: Sym) -> String {
        self.items.format_reference(name)
    }

    fn type_definitions(&self) -> Option<&Items> {
        Some(self.items)
    }
}

fn format_identifier(function: &Function, name: Name) -> Option<String> {
    match name {
        Name::Hint(name) if name != Sym::EMPTY => Some(format_escaped_identifier(name.as_str())),
        Name::Source(_) => Some(format!("${}", function.resolve_name(name)?)),
        _ => None,
    }
}
