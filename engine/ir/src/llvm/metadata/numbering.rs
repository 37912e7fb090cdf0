//! Replaces the placeholders of generated nodes: by numbers in the output, and by inline nodes in messages.

use std::fmt::Write;

use bytes::Bytes;
use memchr::{memchr, memmem};
use rustc_hash::FxHashMap;

use super::generated::{GeneratedId, GeneratedNode, PLACEHOLDER_PREFIX};
use super::{Metadata, Node, Operand};
use crate::llvm::{Llvm, print, text_search};
use crate::{Dialect, MetadataRef, Sym};

/// Numbers generated nodes in the order of their first use, after the module's own.
pub(in crate::llvm) struct Numbering<'a> {
    metadata: &'a Metadata,
    numbers: FxHashMap<GeneratedId, u64>,
    in_order: Vec<GeneratedId>,
}

impl<'a> Numbering<'a> {
    pub fn new(metadata: &'a Metadata) -> Numbering<'a> {
        Numbering { metadata, numbers: FxHashMap::default(), in_order: Vec::new() }
    }

    /// Returns `text` with a numbered reference for each placeholder.
    pub fn number_placeholders(&mut self, text: Bytes) -> Bytes {
        replace_placeholders(text, |id| format!("!{}", self.assign_number(id)))
    }

    /// Returns a line for each node that has a number, and for each generated node that those refer to.
    pub fn print_definitions(mut self) -> String {
        let mut text = String::new();
        let mut index = 0;
        while let Some(&id) = self.in_order.get(index) {
            index += 1;
            let node = id.to_node(self.metadata).unwrap_or_default();
            let body = format_node(&node, &mut |operand| format!("!{}", self.assign_number(operand)));
            let keyword = if node.is_distinct { "distinct " } else { "" };
            _ = writeln!(text, "!{} = {keyword}{body}", self.numbers[&id]);
        }
        text
    }

    fn assign_number(&mut self, id: GeneratedId) -> u64 {
        *self.numbers.entry(id).or_insert_with(|| {
            self.in_order.push(id);
            self.metadata.first_unused_number() + self.in_order.len() as u64 - 1
        })
    }
}

/// Returns `text` with each generated node written inline, for people to read. Deep nesting is abbreviated.
pub(in crate::llvm) fn expand_placeholders(text: Bytes) -> Bytes {
    const MAX_DEPTH: usize = 4;
    replace_placeholders(text, |id| format_inline(id, MAX_DEPTH))
}

fn format_inline(id: GeneratedId, remaining_depth: usize) -> String {
    let node = match *id.data() {
        GeneratedNode::Cloned { original: MetadataRef::Generated(original), .. } => {
            return format_inline(original, remaining_depth);
        }
        GeneratedNode::Cloned { original, .. } => return original.to_string(),
        _ => id.to_node(&Metadata::default()).unwrap_or_default(),
    };
    format_node(&node, &mut |operand| {
        if remaining_depth == 0 || operand == id {
            "!{...}".to_owned()
        } else {
            format_inline(operand, remaining_depth - 1)
        }
    })
}

fn replace_placeholders(text: Bytes, mut format: impl FnMut(GeneratedId) -> String) -> Bytes {
    if memmem::find(&text, PLACEHOLDER_PREFIX.as_bytes()).is_none() {
        return text;
    }
    let mut output = Vec::with_capacity(text.len());
    let mut copied_end = 0;
    for start in text_search::find_in_code(&text, b'!') {
        let rest = &text[start..];
        if rest.starts_with(PLACEHOLDER_PREFIX.as_bytes())
            && let Some(close) = memchr(b')', rest)
            && let Some(id) = GeneratedId::parse_placeholder(&String::from_utf8_lossy(&rest[..=close]))
        {
            output.extend_from_slice(&text[copied_end..start]);
            output.extend_from_slice(format(id).as_bytes());
            copied_end = start + close + 1;
        }
    }
    output.extend_from_slice(&text[copied_end..]);
    output.into()
}

/// Prints `node` without `distinct`. `format_generated` prints its operands that are generated nodes.
fn format_node(node: &Node, format_generated: &mut dyn FnMut(GeneratedId) -> String) -> String {
    let is_tuple = node.kind == Sym::EMPTY;
    let mut text = if is_tuple { "!{".to_owned() } else { format!("!{}(", node.kind) };
    for (index, (field, operand)) in node.operands.iter().enumerate() {
        if index > 0 {
            text += ", ";
        }
        if *field != Sym::EMPTY {
            _ = write!(text, "{field}: ");
        }
        _ = match *operand {
            Operand::Null => write!(text, "null"),
            Operand::Node(MetadataRef::Generated(id)) => write!(text, "{}", format_generated(id)),
            Operand::Node(reference) => write!(text, "{reference}"),
            Operand::Text(string) if is_tuple => write!(text, "!\"{}\"", Llvm.escape_string(string.as_str())),
            Operand::Text(string) => write!(text, "\"{}\"", Llvm.escape_string(string.as_str())),
            Operand::Const(constant) if is_tuple => {
                write!(text, "{} {}", print::format_type(constant.ty()), print::format_constant(constant))
            }
            Operand::Const(constant) => write!(text, "{}", print::format_constant(constant)),
            Operand::Word(word) => write!(text, "{word}"),
        };
    }
    text + if is_tuple { "}" } else { ")" }
}
