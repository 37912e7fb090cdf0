//! Textual reduction steps for LLVM IR, which rules cannot express. They assume LLVM's formatting, with one item or
//! instruction per line; on other formatting they produce candidates that are rejected.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use rewright_ir::llvm::scanner::{find_closing_parenthesis, find_names, find_parameter_list, is_name_byte};
use rewright_ir::{Function, Inst, Module, Sym, Type};

use super::steps::{find_line_spans, replace_spans};

/// Returns a module with only the function bodies in `kept` and their dependencies.
pub(crate) fn extract_functions(module: &dyn Module, kept: &[Sym]) -> Vec<u8> {
    let others = module.bodies().iter().filter(|body| !kept.contains(&body.name));
    remove_unused_items(&replace_spans(
        module.text(),
        others.map(|body| body.span.range()),
        convert_to_declaration,
    ))
}

/// Joins each `invoke`, `landingpad` and `switch` into one line, as the other steps require.
pub(super) fn join_continuation_lines(text: &[u8]) -> Vec<u8> {
    let mut joined = Vec::with_capacity(text.len());
    let mut is_in_switch = false;
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let code = line.trim_ascii();
        let is_continuation = ["to label ", "cleanup", "catch ", "filter "]
            .iter()
            .any(|word| code.starts_with(word.as_bytes()));
        if (is_in_switch || is_continuation && line.starts_with(b"    "))
            && joined.pop_if(|byte| *byte == b'\n').is_some()
        {
            joined.push(b' ');
            joined.extend(line.trim_ascii_start());
        } else {
            joined.extend(line);
        }
        is_in_switch = if is_in_switch {
            !code.contains(&b']')
        } else {
            code.starts_with(b"switch ") && code.ends_with(b"[")
        };
    }
    joined
}

/// Converts `definition` into a declaration by removing its linkage and everything after its parameters.
pub(super) fn convert_to_declaration(definition: &[u8]) -> Vec<u8> {
    const LINKAGES: [&str; 6] = ["define", "internal", "private", "linkonce", "weak", "available_externally"];
    let header = &definition[memchr::memmem::find(definition, b"define ").unwrap_or(0)..];
    let (Some(name), Some(params)) = (memchr::memchr(b'@', header), find_parameter_list(header)) else {
        return Vec::new();
    };
    let is_kept = |word: &&[u8]| !LINKAGES.iter().any(|start| word.starts_with(start.as_bytes()));
    let result: Vec<&[u8]> = header[..name].split(|&byte| byte == b' ').filter(is_kept).collect();
    [b"declare ", &result.join(&b' ')[..], &header[name..=params.end], b"\n"].concat()
}

/// Removes blank lines, comments, and the declarations, variables, types, attribute groups and metadata that are
/// not reachable from a function body.
pub(super) fn remove_unused_items(text: &[u8]) -> Vec<u8> {
    let mut items = HashMap::new();
    let mut worklist = Vec::new();
    let mut dropped = Vec::new();
    let mut is_in_body = false;
    for span in find_line_spans(text) {
        let line = &text[span.clone()];
        is_in_body = line.starts_with(b"define ") || is_in_body && !line.starts_with(b"}");
        let name = match line {
            _ if line.trim_ascii().is_empty() || line.trim_ascii().starts_with(b";") => {
                dropped.push(span);
                continue;
            }
            _ if is_in_body || line.starts_with(b"@llvm.") => None,
            [b'@' | b'%' | b'$', ..] | [b'!', b'0'..=b'9', ..] => find_names(line).next(),
            _ if line.starts_with(b"attributes ") => find_names(line).next(),
            _ if line.starts_with(b"declare ") => find_names(line).find(|name| line[name.start] == b'@'),
            _ => None,
        };
        match name {
            Some(name) => {
                if let Some(duplicate) = items.insert(&line[name], span) {
                    dropped.push(duplicate);
                }
            }
            None => worklist.push(span),
        }
    }
    while let Some(span) = worklist.pop() {
        let line = &text[span];
        for name in find_names(line) {
            // A symbol may refer to the comdat of its own name implicitly.
            let comdat = [b"$", &line[name.start + 1..name.end]].concat();
            worklist.extend([&line[name], &comdat].into_iter().filter_map(|name| items.remove(name)));
        }
    }
    dropped.extend(items.into_values());
    dropped.sort_by_key(|span| span.start);
    replace_spans(text, dropped, |_| Vec::new())
}

/// Removes metadata attachments, debug records and named metadata.
pub(super) fn remove_metadata(text: &[u8]) -> Vec<u8> {
    let mut dropped = Vec::new();
    for span in find_line_spans(text) {
        let line = &text[span.clone()];
        if line.starts_with(b"!") || line.trim_ascii_start().starts_with(b"#dbg_") {
            dropped.push(span);
            continue;
        }
        let found: Vec<Range<usize>> = find_names(line).filter(|name| line[name.start] == b'!').collect();
        for pair in found.windows(2).filter(|pair| pair[0].end + 1 == pair[1].start) {
            let before = line[..pair[0].start].trim_ascii_end();
            let start = span.start + before.strip_suffix(b",").unwrap_or(before).len();
            if line[pair[0].start + 1].is_ascii_alphabetic() {
                dropped.push(start..span.start + pair[1].end);
            }
        }
    }
    replace_spans(text, dropped, |_| Vec::new())
}

fn read_function(module: &dyn Module, name: Sym) -> Option<(Function, Range<usize>)> {
    let span = module.bodies().iter().find(|body| body.name == name)?.span.range();
    Some((module.context().parse_body(name, module.text().slice(span.clone())).ok()?, span))
}

/// Returns the instructions of the function `name` whose results can be replaced by parameters.
pub(super) fn find_replaceable_instructions(module: &dyn Module, name: Sym) -> Vec<Inst> {
    let Some((function, _)) = read_function(module, name) else { return Vec::new() };
    let is_plain = |&inst: &Inst| {
        let data = &function[inst];
        data.ty != Type::VOID && !data.is(rewright_ir::Effects::TERMINATOR | rewright_ir::Effects::PAD)
    };
    function.insts().filter(is_plain).collect()
}

/// Replaces the instructions at the indices `range` of [`find_replaceable_instructions`] by new parameters.
pub(super) fn replace_with_params(module: &dyn Module, name: Sym, range: Range<usize>) -> Option<Vec<u8>> {
    let (function, span) = read_function(module, name)?;
    let text = &function.source[..];
    let all_lines = find_line_spans(&function.source);
    let mut removed = Vec::new();
    let mut renamed = HashSet::new();
    let mut params = Vec::new();
    for inst in find_replaceable_instructions(module, name).into_iter().take(range.end).skip(range.start) {
        let line = all_lines.iter().find(|line| line.contains(&(function[inst].span.start as usize)))?;
        let own = &text[line.clone()];
        let own = &own[find_names(own).next()?];
        // Value numbers must increase through a function, so a parameter cannot keep its number.
        if own.get(1)?.is_ascii_digit() {
            renamed.insert(own);
        }
        let ty = module.context().dialect().format_type(function[inst].ty);
        params.extend([b", ", ty.as_bytes(), b" ", own].concat());
        removed.push(line.clone());
    }
    removed.dedup();
    let text = replace_spans(text, removed, |_| Vec::new());
    let list = find_parameter_list(&text)?;
    let added = if list.is_empty() { params.get(2..)? } else { &params };
    let text = [&text[..list.end], added, &text[list.end..]].concat();
    let uses = find_names(&text).filter(|name| renamed.contains(&text[name.clone()]));
    let text = replace_spans(&text, uses, |name| [b"%p", &name[1..]].concat());
    Some(replace_spans(module.text(), [span], |_| text.clone()))
}

/// Returns the spans of the parameters, flags, attributes and alignments, which may be removable.
pub(super) fn find_optional_tokens(text: &[u8]) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for span in find_line_spans(text) {
        let line = &text[span.clone()];
        let mut found = Vec::new();
        if line.starts_with(b"define ")
            && let Some(list) = find_parameter_list(line)
        {
            let mut start = list.start;
            for param in line[list.clone()].split_inclusive(|&byte| byte == b',') {
                let end = start + param.len();
                let comma = usize::from(end == list.end && start > list.start);
                found.push(start - comma..end + usize::from(start == list.start && line[end] == b' '));
                start = end;
            }
        }
        for space in memchr::memchr_iter(b' ', line).filter(|&space| space > 1) {
            let word = &line[space + 1..];
            let length = word.iter().take_while(|&&byte| is_name_byte(byte) || byte == b'#').count();
            let end = space + 1 + length;
            match &word[..length] {
                // Any word may be the opcode of an instruction that the reader does not know.
                b"call" => {}
                word if word != b"tail" && line.starts_with(b" ") && line[space - 1] == b'=' => {}
                b"align" => {
                    let digits = line[end..].iter().skip(1).take_while(|byte| byte.is_ascii_digit()).count();
                    found.push(space - usize::from(line[space - 1] == b',')..end + 1 + digits);
                }
                [b'a'..=b'z' | b'#', ..] if line.get(end) == Some(&b'(') => {
                    if let Some(close) = find_closing_parenthesis(line, end) {
                        found.push(space..close + 1);
                    }
                }
                [b'a'..=b'z' | b'#', ..] => found.push(space..end),
                _ => {}
            }
        }
        if let Some(start) = memchr::memmem::find(line, b" personality ")
            && let Some(end) = memchr::memmem::rfind(line, b" {")
        {
            found.push(start..end);
        }
        let within = found.into_iter().filter(|range| !range.is_empty() && range.end <= line.len());
        spans.extend(within.map(|range| span.start + range.start..span.start + range.end));
    }
    spans
}
