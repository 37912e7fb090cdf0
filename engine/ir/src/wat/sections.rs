//! Custom sections, which the text format represents as annotations between fields.
//!
//! Encoding text moves code even if no rule has, since linkers pad LEB128 numbers and the encoder
//! does not. A section that describes a binary's bytes is therefore valid only if that binary is
//! output unchanged.

use std::ops::Range;

use memchr::memmem;
use wasmparser::{Parser, Payload};

use super::lexer::{Kind, Lexer, ParseResult};
use super::literals::parse_string;
use crate::{Diagnostic, Severity, Span, Sym, sym};

/// The sections that LLVM's tools require after all standard ones, in this order.
const TRAILING_SECTIONS: [&str; 3] = ["name", "producers", "target_features"];

#[derive(Clone, Copy)]
pub(super) struct CustomSection {
    pub name: Sym,
    /// The span of the annotation and of the whitespace before it.
    pub span: Span,
}

impl CustomSection {
    /// Whether it contains code offsets, references a file that does, or is a digest of the binary.
    pub fn is_stale_after_encoding(&self) -> bool {
        let name = self.name.as_str();
        [".debug_", "metadata.code."].iter().any(|prefix| name.starts_with(prefix))
            || matches!(name, "sourceMappingURL" | "external_debug_info" | "build_id" | "signature")
    }
}

pub(super) fn find_custom_sections(text: &[u8]) -> ParseResult<Vec<CustomSection>> {
    let mut sections = Vec::new();
    if memmem::find(text, b"(@custom").is_none() {
        return Ok(sections);
    }
    let mut lexer = Lexer::new(text);
    lexer.eat_open("module")?;
    loop {
        let mut gap = lexer;
        let token = lexer.next()?;
        while let Some(comment) = gap.next_comment(token.start()) {
            let mut inside = Lexer::starting_at(text, comment.start + 1);
            let name = match text[comment.start..].starts_with(b"(@").then(|| inside.next()) {
                Some(Ok(keyword)) if keyword.text == b"@producers" => sym!("producers"),
                Some(Ok(keyword)) if keyword.text == b"@custom" => {
                    parse_string(&inside.expect(Kind::String, "the name of a section, in quotes")?)?
                }
                _ => continue,
            };
            let before = text[..comment.start].trim_ascii_end().len();
            let ends_line = text[comment.end..].starts_with(b"\n") || text[comment.end..].starts_with(b"\r");
            let start = if ends_line { before } else { comment.start };
            sections.push(CustomSection { name, span: Span::new(start, comment.end) });
        }
        match token.kind {
            Kind::Open => lexer.finish_group(token.start())?,
            Kind::End => return Ok(sections),
            _ => {}
        }
    }
}

/// Rejects a relocatable object, whose relocations refer to code by offset and to symbols by index.
pub(super) fn reject_relocatable_object(sections: &[CustomSection]) -> Result<(), Diagnostic> {
    if sections.iter().all(|section| section.name.as_str() != "linking") {
        return Ok(());
    }
    let message = "this is a relocatable object, whose relocations would no longer fit its code";
    Err(Diagnostic::new(Severity::Error, message)
        .help("link it with `wasm-ld` first, and run the passes on the linked module"))
}

/// Returns a warning that lists the [stale](CustomSection::is_stale_after_encoding) sections, or
/// `None` if there are none.
pub(super) fn report_dropped(sections: &[CustomSection]) -> Option<Diagnostic> {
    let stale = sections.iter().filter(|section| section.is_stale_after_encoding());
    let names: Vec<String> = stale.map(|section| format!("`{}`", section.name)).collect();
    let message =
        format!("the code has moved, so the sections that describe it are dropped: {}", names.join(", "));
    (!names.is_empty()).then(|| Diagnostic::new(Severity::Warning, message))
}

/// Returns `encoded` with its [`TRAILING_SECTIONS`], and all that followed them, moved to the end
/// in input order.
pub(super) fn reorder_sections(
    encoded: &[u8],
    original: Option<&[u8]>,
    written: &[CustomSection],
) -> Vec<u8> {
    let mut order: Vec<&str> = match original {
        Some(binary) => split_sections(binary).into_iter().filter_map(|(name, _)| name).collect(),
        None => written.iter().map(|section| section.name.as_str()).collect(),
    };
    let first = order.iter().position(|name| TRAILING_SECTIONS.contains(name)).unwrap_or(order.len());
    if !order.contains(&"name") {
        order.insert(first, "name");
    }
    let mut sections = split_sections(encoded);
    let mut last = Vec::new();
    for &name in order[first..].iter().rev().filter(|name| !name.starts_with("metadata.code.")) {
        let position = sections.iter().rposition(|section| section.0 == Some(name));
        if let Some(position) = position {
            last.push(sections.remove(position));
        }
    }
    let ranges = sections.into_iter().chain(last.into_iter().rev());
    ranges.map(|(_, range)| &encoded[range]).collect::<Vec<_>>().concat()
}

/// Splits a valid `binary` into its header and sections, with the names of the custom sections.
fn split_sections(binary: &[u8]) -> Vec<(Option<&str>, Range<usize>)> {
    let mut start = 0;
    let ranges = Parser::new(0).parse_all(binary).map_while(Result::ok).filter_map(|payload| {
        let (name, end) = match &payload {
            Payload::Version { range, .. } => (None, range.end),
            Payload::CustomSection(section) => (Some(section.name()), section.range().end),
            other => (None, other.as_section()?.1.end),
        };
        Some((name, std::mem::replace(&mut start, end as usize)..end as usize))
    });
    ranges.collect()
}
