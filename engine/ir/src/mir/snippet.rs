//! Parses patterns and templates.

use std::ops::RangeInclusive;

use cranelift_entity::EntityRef;

use super::opcodes::{self, ANY};
use super::parser::Parser;
use crate::{Diagnostic, HoleData, InstData, Snippet, SnippetKind, Span, Type, Value};

pub(super) fn parse_snippet(text: &str, kind: SnippetKind) -> Result<Snippet, Diagnostic> {
    let mut parser = Parser::new(text.as_bytes(), Snippet::new(text), Some(kind));
    while skip_to_code(&mut parser) {
        if parse_label(&mut parser)? {
            continue;
        }
        let (data, opcode_hole) = parser.parse_instruction()?;
        check_counts(&parser.out, &data, kind)?;
        let block = *parser.out.code.layout.last().expect("a snippet starts with a block");
        let inst = parser.out.code.append_inst(block, data);
        if let Some(hole) = opcode_hole {
            parser.out.opcodes.push((inst, hole));
        }
    }
    parser.check_blocks_defined()?;

    let code = &parser.out.code;
    if kind == SnippetKind::Pattern && (code.inst_count() != 1 || code.layout.len() != 1) {
        return Err(Diagnostic::error(Span::new(0, text.len()), "a pattern is exactly one instruction"));
    }
    if let Some((local, _)) = code.locals.iter().find(|(_, local)| local.ty == Type::VOID) {
        let span = parser.register_spans[local.index()];
        let name = &text[span.range()];
        let help = format!("write it as in `{name}:i32`; to match any register, write a hole such as `?x`");
        return Err(Diagnostic::error(span, format!("`{name}` has no register class")).help(help));
    }
    Ok(parser.out)
}

/// Skips whitespace and comments, and returns whether any text remains.
fn skip_to_code(parser: &mut Parser) -> bool {
    loop {
        parser.offset = parser.text.len() - parser.rest().trim_ascii_start().len();
        if parser.peek() != b';' {
            return !parser.rest().is_empty();
        }
        parser.offset += parser.rest().iter().take_while(|&&byte| byte != b'\n').count();
    }
}

/// Parses `?b:`, `name:` or `bb.name:`, with optional attributes. Returns `false` if no label is
/// next.
fn parse_label(parser: &mut Parser) -> Result<bool, Diagnostic> {
    let start = parser.offset;
    let hole_end = HoleData::scan(parser.text, start)?.map(|(_, end)| end);
    let end = hole_end.unwrap_or(start + parser.peek_name().len());
    let is_label = match &parser.text[end..] {
        [b':', next, ..] => next.is_ascii_whitespace(),
        [b':'] | [b'(', ..] | [b' ', b'(', ..] => true,
        _ => false,
    };
    if !is_label || end == start {
        return Ok(false);
    }
    let block = if let Some(hole) = parser.parse_hole(None)? {
        let block = parser.out.code.blocks.push(Default::default());
        parser.out.labels.push((block, hole));
        block
    } else {
        parser.offset += if parser.rest().starts_with(b"bb.") { "bb.".len() } else { 0 };
        parser.parse_block_name()?
    };
    parser.finish_label(block, start)?;
    Ok(true)
}

fn check_counts(snippet: &Snippet, data: &InstData, kind: SnippetKind) -> Result<(), Diagnostic> {
    let Some(opcode) = opcodes::find_by_sym(data.opcode) else { return Ok(()) };
    let count = |operands: &[Value]| -> RangeInclusive<usize> {
        let is_variadic =
            |operand: &&Value| matches!(operand, Value::Hole(hole) if snippet.holes[*hole].is_variadic);
        match operands.iter().filter(is_variadic).count() {
            0 => operands.len()..=operands.len(),
            variadic_count => operands.len() - variadic_count..=ANY,
        }
    };
    let defs =
        if kind == SnippetKind::Pattern && data.defs == 0 { 0..=ANY } else { count(data.def_operands()) };
    opcode
        .check_counts(defs, count(data.main_operands()))
        .map_err(|message| Diagnostic::error(data.span, message))
}
