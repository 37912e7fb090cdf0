//! Parses a function from its YAML document.

use bytes::Bytes;
use cranelift_entity::EntityRef;

use super::header::{FunctionInfo, Header};
use super::lines::{Line, LineKind, split_lines};
use super::names::get_source_number;
use super::parser::Parser;
use super::register_classes::parse_register_class;
use super::stackified::infer_register_flags;
use crate::{Attr, Block, Diagnostic, Effects, Function, Snippet, Span, Sym, Type, sym};

/// `signature` is the function's type unless `text` specifies one.
pub(super) fn parse_function(
    name: Sym,
    text: Bytes,
    signature: Option<Type>,
) -> Result<Function, Diagnostic> {
    let header = Header::find(&text)?;
    let mut out = Snippet::new("");
    out.code = Function::new(name, text.clone());
    // A line of llc's output is rarely shorter than 80 bytes.
    out.code.reserve(header.code_range().len() / 80);
    let mut parser = Parser::new(&text, out, None);
    parse_blocks(&mut parser, &text, &header)?;
    apply_function_info(&mut parser, &header.parse_function_info()?, signature)?;
    resolve_missing_classes(&mut parser, &header)?;

    let mut function = parser.out.code;
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        if function.blocks[block].successors.is_none() {
            function.blocks[block].successors = Some(infer_successors(&function, position));
        }
    }
    infer_register_flags(&mut function);
    Ok(function)
}

fn parse_blocks<'a>(parser: &mut Parser<'a>, text: &'a [u8], header: &Header) -> Result<(), Diagnostic> {
    // The start of the comments that belong to the next instruction.
    let mut comments: Option<usize> = None;
    for line in split_lines(text, header.code_range()) {
        parser.text = &text[..line.end()];
        parser.offset = line.text_start;
        let current = parser.out.code.layout.last().copied();
        let in_code = current.is_some_and(|block| parser.out.code.first(block).is_some());
        match (line.kind(), current) {
            (LineKind::Blank, _) if !in_code => {}
            (LineKind::Predecessors, _) if !in_code => comments = None,
            (LineKind::Blank | LineKind::Comment | LineKind::Predecessors, _) => {
                comments.get_or_insert(line.start);
            }
            (LineKind::Label, _) => {
                parser.offset += "bb.".len();
                let block = parser.parse_block_name()?;
                parser.finish_label(block, line.text_start)?;
                if !parser.at_line_end() {
                    return Err(parser.create_expected_error("the end of the line after a label"));
                }
                comments = None;
            }
            (_, None) => {
                return Err(Diagnostic::error(line.span(), "expected a label such as `bb.0:` first"));
            }
            (LineKind::Successors | LineKind::Liveins, _) if in_code => {
                return Err(Diagnostic::error(
                    line.span(),
                    "this line must come before the block's instructions",
                ));
            }
            (LineKind::Successors, Some(block)) => {
                parse_successors(parser, block, &line)?;
                comments = None;
            }
            (LineKind::Liveins, _) => comments = None,
            (LineKind::Instruction, Some(block)) => {
                let (mut data, _) = parser.parse_instruction()?;
                if comments.is_some() || data.span != line.span() {
                    data.comments = Span::new(comments.take().unwrap_or(line.text_start), line.end());
                }
                parser.out.code.append_inst(block, data);
            }
        }
    }
    if parser.out.code.layout.is_empty() {
        return Err(Diagnostic::error(header.body.line.span(), "a function needs at least one block"));
    }
    parser.check_blocks_defined()
}

fn parse_successors(parser: &mut Parser, block: Block, line: &Line) -> Result<(), Diagnostic> {
    let mut successors = parser.out.code.blocks[block].successors.take().unwrap_or_default();
    parser.offset = line.text_start + "successors:".len();
    parser.skip_space();
    let mut more = !parser.at_line_end();
    while more {
        successors.push(parser.parse_block_reference()?);
        if parser.peek() == b'(' {
            parser.skip_operand()?;
        }
        more = parser.eat(b',');
    }
    parser.out.code.blocks[block].successors = Some(successors);
    if parser.at_line_end() {
        Ok(())
    } else {
        Err(parser.create_expected_error("`,` or the end of the line"))
    }
}

/// Infers the successors of the block at `position` in the layout, as llc does when they are not
/// listed.
pub(super) fn infer_successors(function: &Function, position: usize) -> Vec<Block> {
    let code = || function.insts_of(function.layout[position]).map(|inst| &function[inst]);
    let falls_through =
        code().filter(|data| !data.is(Effects::DEBUG)).last().is_none_or(|last| !last.is(Effects::BARRIER));
    let named = code().filter(|data| !data.is(Effects::PHI)).flat_map(|data| data.blocks());
    let mut seen = rustc_hash::FxHashSet::default();
    let next = if falls_through { function.layout.get(position + 1).copied() } else { None };
    named.chain(next).filter(|&block| seen.insert(block)).collect()
}

fn apply_function_info(
    parser: &mut Parser,
    info: &FunctionInfo,
    signature: Option<Type>,
) -> Result<(), Diagnostic> {
    let types = |names: &[(String, Span)]| -> Result<Vec<Type>, Diagnostic> {
        names.iter().map(|(name, span)| parse_register_class(name.as_bytes(), *span)).collect()
    };
    let declared = Type::function(&types(&info.params)?, &types(&info.results)?, false);
    parser.out.code.ty = if info.has_signature { declared } else { signature.unwrap_or(declared) };
    if info.is_stackified {
        parser.out.code.attrs = parser.out.code.attrs.with(Attr::flag(sym!("isCFGStackified")));
    }
    for &(pad, outer, span) in &info.unwind_destinations {
        let block = |number| {
            parser
                .find_block_by_number(number)
                .ok_or_else(|| Diagnostic::error(span, format!("there is no block `%bb.{number}`")))
        };
        let pad = block(pad)?;
        let outer = block(outer)?;
        parser.out.code.blocks[pad].unwinds_to = Some(outer);
    }
    Ok(())
}

/// llc writes a class at each definition, so `registers:` is only needed for hand-written code.
fn resolve_missing_classes(parser: &mut Parser, header: &Header) -> Result<(), Diagnostic> {
    let function = &mut parser.out.code;
    if function.locals.values().all(|local| local.ty != Type::VOID) {
        return Ok(());
    }
    let classes = header.parse_register_classes()?;
    for local in function.locals.keys() {
        if function.locals[local].ty == Type::VOID {
            let number = get_source_number(function, function.locals[local].name);
            let Some((class, span)) = number.and_then(|number| classes.get(&number)) else {
                let span = parser.register_spans[local.index()];
                let name = String::from_utf8_lossy(function.text(span));
                let help = format!("write it as in `{name}:i32`, or list it under `registers:`");
                return Err(Diagnostic::error(span, format!("`{name}` has no register class")).help(help));
            };
            function.locals[local].ty = parse_register_class(class.as_bytes(), *span)?;
        }
    }
    Ok(())
}
