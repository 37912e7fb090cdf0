//! Prints a function's YAML document, copying the source text that is still up to date.

mod fields;
mod labels;

use std::cell::LazyCell;
use std::io::Write;
use std::ops::Range;

use cranelift_entity::EntitySet;
use rewright_base::text::detect_line_ending;
use rustc_hash::FxHashMap;

use super::annotate::strip_annotation;
use super::format::InstFormatter;
use super::header::Header;
use super::lines::{LineKind, find_line_start, split_lines, split_lines_backward};
use super::names::{Numbering, get_source_number, is_physical};
use super::stackified::filter_registers;
use crate::{Block, ControlFlowGraph, Effects, Function, Inst, Local, Name, Origin, Value, sym};

#[derive(Default)]
pub(super) struct PrintOptions {
    /// Numbers the blocks from 0 in layout order.
    pub renumber_blocks: bool,
    /// The comment to append to each instruction.
    pub annotations: FxHashMap<Inst, String>,
}

pub(super) fn print_function(function: &Function, style: &PrintOptions) -> Vec<u8> {
    let source = &function.source[..];
    let header = Header::find(source).expect("the function was read from this text");
    let mut numbering = compute_numbering(function, &header);
    if style.renumber_blocks {
        numbering.renumber_blocks(function);
    }
    let code = header.code_range();
    let first_label = split_lines(source, code.clone()).find(|line| line.kind() == LineKind::Label);
    let mut live_blocks = EntitySet::new();
    let mut defined = EntitySet::new();
    live_blocks.extend(function.layout.iter().copied());
    defined.extend(function.insts().flat_map(|inst| filter_registers(function[inst].def_operands())));
    let mut printer = Printer {
        function,
        source,
        style,
        formatter: InstFormatter { function, numbering: &numbering },
        live_blocks,
        defined,
        indent: first_label.map_or(b"  ", |label| &source[label.start..label.text_start]),
        eol: detect_line_ending(source),
        blank: split_lines(source, code.clone())
            .find(|line| line.text.is_empty())
            .map(|blank| &source[blank.start..blank.next]),
        code_start: code.start,
        out: Vec::with_capacity(source.len() + source.len() / 8),
    };

    let mut edits = vec![(code, None)];
    let fields = [
        printer.update_registers(&header),
        printer.update_function_info(&header),
        printer.update_jump_table(&header),
    ];
    edits.extend(fields.into_iter().flatten().map(|(range, text)| (range, Some(text))));
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut copied = 0;
    for (range, text) in edits {
        printer.copy_lines(copied..range.start);
        match text {
            Some(text) => printer.out.extend(text),
            None => printer.print_blocks(range.end),
        }
        copied = range.end;
    }
    printer.out.extend(&source[copied..]);
    printer.out
}

pub(super) fn compute_numbering(function: &Function, header: &Header) -> Numbering {
    Numbering::new(function, || header.parse_register_classes().ok()?.into_keys().max())
}

struct Printer<'a> {
    function: &'a Function,
    source: &'a [u8],
    style: &'a PrintOptions,
    formatter: InstFormatter<'a>,
    live_blocks: EntitySet<Block>,
    defined: EntitySet<Local>,
    /// The indentation of a label.
    indent: &'a [u8],
    eol: &'static str,
    /// A blank line from the source; llc indents its blank lines.
    blank: Option<&'a [u8]>,
    code_start: usize,
    out: Vec<u8>,
}

impl Printer<'_> {
    fn print_blocks(&mut self, code_end: usize) {
        let function = self.function;
        let flow = LazyCell::new(|| ControlFlowGraph::new(function));
        for (position, &block) in function.layout.iter().enumerate() {
            let label = function.blocks[block].span;
            let is_written = matches!(function.blocks[block].name, Name::Source(_)) && !label.is_empty();
            let mut below =
                split_lines(self.source, find_line_start(self.source, label.start as usize)..code_end);
            let label_line = if is_written { below.next() } else { None };
            match label_line {
                Some(line) => {
                    let comments = self.find_comments_above(line.start);
                    if position > 0 && line.start == self.code_start {
                        self.print_blank_line();
                    }
                    self.copy_lines(comments);
                    self.print_label(block, Some(&line));
                    self.print_block_header(position, below, &flow);
                }
                None => {
                    if position > 0 {
                        self.print_blank_line();
                    }
                    self.print_label(block, None);
                    self.print_block_header(position, std::iter::empty(), &flow);
                }
            }
            for inst in function.insts_of(block) {
                self.print_instruction(inst);
            }
        }
        let comments = self.find_comments_above(code_end);
        self.copy_lines(comments);
    }

    /// Returns the range of the comments and blank lines that end at `end` and are not part of a
    /// block header.
    fn find_comments_above(&self, end: usize) -> Range<usize> {
        let above = split_lines_backward(self.source, self.code_start..end);
        let first =
            above.take_while(|line| matches!(line.kind(), LineKind::Blank | LineKind::Comment)).last();
        first.map_or(end, |line| line.start)..end
    }

    fn print_instruction(&mut self, inst: Inst) {
        let data = &self.function[inst];
        let span = data.span.range();
        let comments = data.comments.range();
        let has_comments = !comments.is_empty() && comments.start <= span.start && span.end <= comments.end;
        if has_comments {
            self.copy_lines(comments.start..find_line_start(self.source, span.start));
        }
        self.out.extend(self.indent);
        self.out.extend(b"  ");

        let is_defined = |local| self.defined.contains(local);
        let has_lost_def = |local: Local| {
            let data = &self.function.locals[local];
            !is_defined(local) && !is_physical(data.name) && !data.attrs.has(sym!("undefined"))
        };
        let is_renumbered = |block: Block| {
            get_source_number(self.function, self.function.blocks[block].name)
                != Some(self.block_number(block))
        };
        if data.is(Effects::DEBUG) && filter_registers(&data.operands).any(has_lost_def) {
            let mut data = data.clone();
            for operand in data
                .operands
                .iter_mut()
                .filter(|operand| matches!(operand, Value::Local(local) if has_lost_def(*local)))
            {
                *operand = Value::Word(sym!("$noreg"));
            }
            self.out.extend(self.formatter.format_instruction(&data, is_defined).as_bytes());
        } else if data.origin == Origin::Source
            && !span.is_empty()
            && !(self.style.renumber_blocks && data.blocks().any(is_renumbered))
        {
            self.out.extend_from_slice(&self.source[span.clone()]);
        } else {
            self.out.extend(self.formatter.format_instruction(data, is_defined).as_bytes());
        }

        let after = if has_comments { &self.source[span.end..comments.end] } else { &[] };
        let note = self.style.annotations.get(&inst);
        // An old annotation may be wrong once its instruction has been edited.
        let is_stale = note.is_some() || data.origin != Origin::Source;
        self.out.extend(if is_stale { strip_annotation(after) } else { after });
        if let Some(note) = note {
            let _ = write!(self.out, " ; {note}");
        }
        self.out.extend(self.eol.as_bytes());
    }

    fn block_number(&self, block: Block) -> u32 {
        self.formatter.numbering.blocks[block]
    }

    fn print_blank_line(&mut self) {
        self.out.extend(self.blank.unwrap_or(self.eol.as_bytes()));
    }

    /// Copies whole lines, and adds a final line ending if the source lacks one.
    fn copy_lines(&mut self, range: Range<usize>) {
        if let Some(text) = self.source.get(range).filter(|text| !text.is_empty()) {
            self.out.extend_from_slice(text);
            if !text.ends_with(b"\n") {
                self.out.extend(self.eol.bytes());
            }
        }
    }
}
