//! The YAML fields of a function that describe its code.

use std::fmt::Write;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::lines::split_lines;
use super::yaml::{Field, scan_fields};
use crate::{Diagnostic, Span};

/// The locations of the fields, which are parsed on demand.
pub(super) struct Header<'a> {
    text: &'a [u8],
    pub registers: Option<Field<'a>>,
    pub info: Option<Field<'a>>,
    pub jump_table: Option<Field<'a>>,
    pub body: Field<'a>,
}

/// The contents of `machineFunctionInfo`.
#[derive(Clone, Debug, Default)]
pub(super) struct FunctionInfo {
    pub params: Vec<(String, Span)>,
    pub results: Vec<(String, Span)>,
    /// Whether `params` or `results` is present, even if empty.
    pub has_signature: bool,
    pub is_stackified: bool,
    /// The block numbers of each EH pad and of its unwind destination.
    pub unwind_destinations: Vec<(u32, u32, Span)>,
}

impl<'a> Header<'a> {
    pub fn find(text: &'a [u8]) -> Result<Header<'a>, Diagnostic> {
        let mut registers = None;
        let mut info = None;
        let mut jump_table = None;
        let mut body = None;
        for field in scan_fields(text, 0..text.len()) {
            let field = field?;
            let slot = match field.key {
                b"registers" => &mut registers,
                b"machineFunctionInfo" => &mut info,
                b"jumpTable" => &mut jump_table,
                b"body" => &mut body,
                _ => continue,
            };
            let span = field.line.span();
            if let Some(first) = slot.replace(field) {
                return Err(Diagnostic::error(span, "this field is given twice")
                    .label(first.line.span(), "first here"));
            }
        }
        let first_line =
            || split_lines(text, 0..text.len()).next().map(|line| line.span()).unwrap_or_default();
        let body: Field =
            body.ok_or_else(|| Diagnostic::error(first_line(), "this function has no `body:`"))?;
        if !body.inline.starts_with(b"|") {
            return Err(Diagnostic::error(
                body.line.span(),
                "expected `body: |`, with the blocks on the lines below",
            ));
        }
        Ok(Header { text, registers, info, jump_table, body })
    }

    /// Returns the byte range of the blocks and instructions.
    pub fn code_range(&self) -> Range<usize> {
        self.body.line.next..self.body.end
    }

    pub fn parse_function_info(&self) -> Result<FunctionInfo, Diagnostic> {
        let mut info = FunctionInfo::default();
        let Some(field) = &self.info else { return Ok(info) };
        info.has_signature = has_signature(&self.text[field.range()]);
        field.visit_scalars(self.text, |keys, value, span| {
            let number = |text: &str| {
                text.parse()
                    .map_err(|_| Diagnostic::error(span, format!("expected a block number, not `{text}`")))
            };
            match keys {
                _ if matches!(value, "" | "~") => {}
                [key] if key == "params" => info.params.push((value.into(), span)),
                [key] if key == "results" => info.results.push((value.into(), span)),
                [key] if key == "isCFGStackified" => {
                    info.is_stackified = value.to_lowercase().parse().map_err(|_| {
                        Diagnostic::error(span, format!("expected `true` or `false`, not `{value}`"))
                    })?;
                }
                [key, pad] if key == "wasmEHFuncInfo" => {
                    info.unwind_destinations.push((number(pad)?, number(value)?, span))
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(info)
    }

    /// Returns the class of each register number in `registers:`.
    pub fn parse_register_classes(&self) -> Result<FxHashMap<u32, (String, Span)>, Diagnostic> {
        let mut ids = Vec::new();
        let mut classes = Vec::new();
        if let Some(field) = &self.registers {
            field.visit_scalars(self.text, |keys, value, span| {
                match keys {
                    [key] if key == "id" => ids.push(value.parse().map_err(|_| {
                        Diagnostic::error(span, format!("expected a register number, not `{value}`"))
                    })?),
                    [key] if key == "class" => classes.push((value.to_owned(), span)),
                    _ => {}
                }
                Ok(())
            })?;
            if ids.len() != classes.len() {
                return Err(Diagnostic::error(
                    field.line.span(),
                    "each register needs an `id` and a `class`",
                ));
            }
        }
        Ok(ids.into_iter().zip(classes).collect())
    }
}

/// Whether the YAML fields in `text` specify parameters or results.
pub(super) fn has_signature(text: &[u8]) -> bool {
    let specifies = |key: &[u8]| {
        memchr::memmem::rfind_iter(text, key).any(|offset| {
            let before = &text[super::lines::find_line_start(text, offset)..offset];
            !before.contains(&b'#') && !before.contains(&b';')
        })
    };
    specifies(b"results:") || specifies(b"params:")
}

impl FunctionInfo {
    /// Prints the whole field as llc does, with the line ending `eol`.
    pub fn print_field(&self, eol: &str) -> String {
        let list =
            |types: &[(String, Span)]| types.iter().map(|(ty, _)| &**ty).collect::<Vec<_>>().join(", ");
        let mut out = format!("machineFunctionInfo:{eol}");
        if self.has_signature {
            let _ = write!(out, "  params:          [ {} ]{eol}", list(&self.params));
            let _ = write!(out, "  results:         [ {} ]{eol}", list(&self.results));
        }
        let _ = write!(out, "  isCFGStackified: {}{eol}", self.is_stackified);
        let _ = write!(
            out,
            "  wasmEHFuncInfo:{}{eol}",
            if self.unwind_destinations.is_empty() { "  {}" } else { "" }
        );
        for (pad, outer, _) in &self.unwind_destinations {
            let _ = write!(out, "    {:<16} {outer}{eol}", format!("{pad}:"));
        }
        out
    }
}
