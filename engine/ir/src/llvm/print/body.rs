//! Prints a whole function: its header, its labels with their predecessors, and its comments.

use std::cell::Cell;

use cranelift_entity::EntityRef;
use memchr::memmem;
use rustc_hash::FxHashMap;

use super::comments::{Position, find_comments};
use super::names::Names;
use super::{Printer, Writer};
use crate::llvm::lexer::{Kind, Lexer, find_line_end};
use crate::llvm::read::Parser;
use crate::llvm::semantics::annotations::SyntaxPosition;
use crate::llvm::{TypeTable, quoting, with_line_endings_of};
use crate::{Block, ControlFlowGraph, Effects, Function, Inst, Name, PrintedBody, Span, Sym, Value};

/// The column at which LLVM starts the comment after a label.
const PREDECESSOR_COLUMN: usize = 50;

pub(in crate::llvm) fn print_body(
    function: &Function,
    types: &TypeTable,
    debug_intrinsics: bool,
) -> PrintedBody {
    let names = Names::new(function);
    let relabelled = collect_label_changes(function, &names);
    // Each thread reuses one buffer, and the result is an exactly sized copy.
    thread_local!(static BUFFER: Cell<Vec<u8>> = Cell::default());
    let mut out = BUFFER.take();
    out.clear();
    let writer = Writer { out, relabelled: Some((function.name, &relabelled)), ..Writer::new(Some(types)) };
    let source = &function.source;
    let debug_intrinsics = debug_intrinsics && memmem::find(source, b"  #dbg_").is_none();
    let mut printer = Printer { writer, function, names: Some(&names), debug_intrinsics };
    let mut predecessors = Predecessors::new(function);
    printer.print_header(types);
    for (index, &block) in function.layout.iter().enumerate() {
        printer.print_label(block, (index > 0).then_some(&mut predecessors), &names);
        for inst in function.insts_of(block) {
            printer.print_line(inst);
        }
    }
    printer.write_str("}");
    let text = with_line_endings_of(source, printer.writer.out.clone());
    BUFFER.set(printer.writer.out);
    PrintedBody { text, relabelled }
}

fn collect_label_changes(function: &Function, names: &Names) -> Vec<(Sym, Option<Sym>)> {
    let change = |(block, data): (Block, &crate::BlockData)| {
        let Name::Source(span) = data.name else { return None };
        let old = function.text(span);
        let new = names.get_name(Value::Block(block));
        let is_own = !data.span.is_empty();
        (is_own && old != new)
            .then(|| (quoting::parse_name(old), (!new.is_empty()).then(|| quoting::parse_name(new))))
    };
    function.blocks.iter().filter_map(change).collect()
}

impl Printer<'_> {
    fn print_header(&mut self, types: &TypeTable) {
        let function = self.function;
        let mut parser = Parser::new(&function.source, 0, Some(types));
        let parsed = parser.parse_header().ok();
        let end = parser.token.span.end;
        if parsed.is_some_and(|parsed| {
            (parsed.name, parsed.ty, parsed.attrs) == (function.name, function.ty, function.attrs)
        }) {
            self.writer.out.extend_from_slice(&function.source[..end as usize]);
        } else {
            self.print_new_header();
        }
        parser.bump();
        if parser.at(Kind::Label) {
            let before_label = Span { start: end - 1, end: parser.token.span.start };
            return self.print_trailing_comments(before_label);
        }
        self.write_str("\n");
    }

    fn print_new_header(&mut self) {
        let function = self.function;
        let names = self.names.expect("a whole body is printed with names");
        self.write_str("define");
        self.writer.print_signature(function.name, function.ty, function.attrs, |writer, index| {
            writer.write_str(" %");
            writer.out.extend_from_slice(names.get_name(Value::Param(crate::Param::new(index))));
        });
        self.writer.print_attributes_at(
            function.attrs,
            SyntaxPosition::Attachment..=SyntaxPosition::Attachment,
            " ",
        );
        self.write_str(" {");
    }

    /// Prints the label of `block`. `predecessors` is `None` for the entry block.
    fn print_label(&mut self, block: Block, predecessors: Option<&mut Predecessors>, names: &Names) {
        let data = &self.function.blocks[block];
        let name = names.get_name(Value::Block(block));
        if predecessors.is_some() {
            self.write_str("\n");
        } else if data.span.is_empty() && quoting::is_number(name) {
            return;
        }
        self.writer.out.extend_from_slice(name);
        self.write_str(":");
        let source = &self.function.source;
        let end = data.span.end as usize;
        let rest = if data.span.is_empty() {
            b"; preds ="
        } else {
            source[end..find_line_end(source, end)].trim_ascii_end()
        };
        let comment = rest.trim_ascii_start();
        let lists_predecessors = comment.starts_with(b"; preds =") || comment == b"; No predecessors!";
        match predecessors {
            Some(predecessors) if lists_predecessors => {
                let padding = PREDECESSOR_COLUMN.saturating_sub(name.len() + 1).max(1);
                self.writer.out.extend(std::iter::repeat_n(b' ', padding));
                let blocks = predecessors.get_ordered(block, &comment[1..]);
                self.write_str(if blocks.is_empty() { "; No predecessors!" } else { "; preds = " });
                for (index, &block) in blocks.iter().enumerate() {
                    self.write_str(if index == 0 { "" } else { ", " });
                    self.print_value(Value::Block(block));
                }
            }
            _ if comment.starts_with(b";") && !lists_predecessors => self.writer.out.extend_from_slice(rest),
            _ => {}
        }
        self.write_str("\n");
    }

    fn print_line(&mut self, inst: Inst) {
        let data = &self.function[inst];
        let is_debug = data.is(Effects::DEBUG);
        // A debug record without a location is not valid syntax. Omitting it loses only debug
        // information.
        if is_debug && data.location.is_none() {
            return;
        }
        if !data.comments.is_empty() {
            self.print_comment_lines(data.comments, Position::Above);
        }
        self.write_str(if is_debug && !self.debug_intrinsics { "    " } else { "  " });
        self.print_instruction(inst);
        if data.comments.is_empty() {
            self.write_str("\n")
        } else {
            self.print_trailing_comments(data.comments)
        }
    }

    /// Prints the trailing comments in `span`, a line feed, and the comment lines below.
    fn print_trailing_comments(&mut self, span: Span) {
        for (_, comment) in
            find_comments(&self.function.source, span).filter(|comment| comment.0 == Position::Trailing)
        {
            self.writer.out.extend_from_slice(comment);
        }
        self.write_str("\n");
        self.print_comment_lines(span, Position::Below);
    }

    fn print_comment_lines(&mut self, span: Span, position: Position) {
        for (_, comment) in find_comments(&self.function.source, span).filter(|comment| comment.0 == position)
        {
            self.writer.out.extend_from_slice(comment);
            self.write_str("\n");
        }
    }
}

/// Orders predecessors as the source comment does unless there is a new one, to keep diffs small.
struct Predecessors<'a> {
    function: &'a Function,
    flow: ControlFlowGraph,
    by_label: FxHashMap<&'a [u8], Block>,
    unlisted: Vec<u32>,
    is_listed: Vec<bool>,
    list: Vec<Block>,
}

impl<'a> Predecessors<'a> {
    fn new(function: &'a Function) -> Predecessors<'a> {
        let by_label = function.blocks.iter().filter_map(|(block, data)| match data.name {
            Name::Source(span) if !data.span.is_empty() => Some((function.text(span), block)),
            _ => None,
        });
        let mut blocks_by_label =
            FxHashMap::with_capacity_and_hasher(function.blocks.len(), Default::default());
        blocks_by_label.extend(by_label);
        let flow = ControlFlowGraph::new(function);
        let unlisted = vec![0; function.blocks.len()];
        Predecessors {
            function,
            flow,
            by_label: blocks_by_label,
            is_listed: vec![false; unlisted.len()],
            unlisted,
            list: Vec::new(),
        }
    }

    fn get_ordered(&mut self, block: Block, comment: &[u8]) -> &[Block] {
        let actual = self.flow.predecessors(block);
        if actual.len() < 2 {
            return actual;
        }
        for from in actual {
            self.unlisted[from.index()] += 1;
        }
        let mut lexer = Lexer::new(comment, 0);
        let tokens =
            std::iter::repeat_with(|| lexer.next_token()).take_while(|token| token.kind != Kind::End);
        let labels =
            tokens.filter(|token| token.kind == Kind::Local).map(|token| &comment[token.span.range()][1..]);
        // In LLVM's output, only the entry block has no label.
        let listed = labels.map(|label| self.by_label.get(label).copied().unwrap_or(self.function.layout[0]));
        let mut listed: smallvec::SmallVec<[Block; 8]> = listed.collect();
        for from in &listed {
            self.is_listed[from.index()] = true;
        }
        let has_new_edge = actual.iter().any(|from| !self.is_listed[from.index()]);
        for from in &listed {
            self.is_listed[from.index()] = false;
        }
        if has_new_edge {
            listed.clear();
        }
        self.list.clear();
        for from in listed.into_iter().chain(actual.iter().rev().copied()) {
            if self.unlisted[from.index()] > 0 {
                self.unlisted[from.index()] -= 1;
                self.list.push(from);
            }
        }
        &self.list
    }
}
