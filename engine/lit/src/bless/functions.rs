//! Finds functions in LLVM IR, Machine IR and WebAssembly text, line by line and without parsing.

use std::ops::Range;

use rewright_ir::llvm::scanner::strip_comment;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Llvm,
    Mir,
    Wasm,
}

pub(super) struct Function {
    pub syntax: Syntax,
    pub name: String,
    /// The index of the line that contains the name.
    pub header: usize,
    /// The indices of the lines to check after the header.
    pub body: Range<usize>,
}

impl Function {
    /// Returns the offset in `header` just past the `(` that follows the name.
    pub fn find_parameters_start(&self, header: &str) -> usize {
        let name_end = header.find(&self.name).map_or(0, |start| start + self.name.len());
        header[name_end..].find('(').map_or(header.len(), |open| name_end + open + 1)
    }
}

pub(super) fn find_functions(lines: &[&str]) -> Vec<Function> {
    let mut functions = Vec::new();
    let mut index = 0;
    while index < lines.len() {
        let function = match_llvm_function(lines, index)
            .or_else(|| match_mir_function(lines, index))
            .or_else(|| match_wasm_function(lines, index, functions.len()));
        index = function.as_ref().map_or(index + 1, |function| function.body.end);
        functions.extend(function);
    }
    functions
}

fn match_llvm_function(lines: &[&str], header: usize) -> Option<Function> {
    let line = lines[header].strip_prefix("define")?.strip_prefix([' ', '\t'])?;
    let after_at = &line[line.find('@')?..];
    let name = &after_at[..after_at.find(if after_at.starts_with("@\"") { "\"(" } else { "(" })?];
    let is_one_line = strip_comment(line).ends_with('}');
    let last =
        if is_one_line { header } else { find_line_from(lines, header, |line| strip_comment(line) == "}")? };
    Some(Function { syntax: Syntax::Llvm, name: name.into(), header, body: header + 1..last + 1 })
}

fn match_mir_function(lines: &[&str], header: usize) -> Option<Function> {
    let name = lines[header].strip_prefix("name:")?.trim().into();
    let start = find_line_from(lines, header, |line| line.starts_with("body:"))? + 1;
    let end = find_line_from(lines, start, |line| line.starts_with(['.', '-'])).unwrap_or(lines.len());
    Some(Function { syntax: Syntax::Mir, name, header, body: start..end })
}

fn match_wasm_function(lines: &[&str], header: usize, index: usize) -> Option<Function> {
    let rest = lines[header].trim_start().strip_prefix("(func")?;
    if rest.starts_with(|c: char| !c.is_whitespace()) {
        return None;
    }
    let named = rest.split([' ', '\t', ')']).nth(1).filter(|word| word.starts_with('$'));
    let mut depth = 0;
    let last = find_line_from(lines, header, |line| {
        let line = line.split(";;").next().unwrap_or_default();
        depth += line.matches('(').count().cast_signed() - line.matches(')').count().cast_signed();
        depth <= 0
    })?;
    let name = named.map_or(format!("function {index}"), String::from);
    Some(Function { syntax: Syntax::Wasm, name, header, body: header + 1..last + 1 })
}

fn find_line_from(lines: &[&str], start: usize, mut predicate: impl FnMut(&str) -> bool) -> Option<usize> {
    (start..lines.len()).find(|&index| predicate(lines[index]))
}
