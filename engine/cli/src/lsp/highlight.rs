//! Semantic tokens: the tokenizer's classes, refined by what the checker knows of each name.

use std::collections::HashSet;

use lsp_types::{Position, SemanticToken, SemanticTokenType, SemanticTokens};
use rewright_grammar::{TokenKind, tokenize};
use rewright_rules::ReferenceKind;

use super::analysis::{Analysis, ROOT};
use super::positions::Lines;

/// In the order of [`Class`].
pub(super) static LEGEND: [SemanticTokenType; 12] = [
    SemanticTokenType::COMMENT,
    SemanticTokenType::KEYWORD,
    SemanticTokenType::VARIABLE,
    SemanticTokenType::FUNCTION,
    SemanticTokenType::PROPERTY,
    SemanticTokenType::TYPE,
    SemanticTokenType::ENUM_MEMBER,
    SemanticTokenType::NUMBER,
    SemanticTokenType::STRING,
    SemanticTokenType::OPERATOR,
    SemanticTokenType::MACRO,
    SemanticTokenType::NAMESPACE,
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Comment,
    Keyword,
    Variable,
    Function,
    Property,
    Type,
    Variant,
    Number,
    String,
    Operator,
    Opcode,
    Stage,
}

/// Omits the tokens whose type is not in `legend`, a subset of [`LEGEND`].
pub(super) fn encode_tokens(analysis: &Analysis, legend: &[SemanticTokenType]) -> SemanticTokens {
    let text = &analysis.root().text;
    let lines = Lines::new(text);
    let mut data = Vec::new();
    let mut start = 0;
    // Each position is sent relative to the one before.
    let mut last = Position::default();
    for run in classify_bytes(analysis).chunk_by(|a, b| a == b) {
        if let Some(class) = run[0]
            && let Some(index) = legend.iter().position(|kind| *kind == LEGEND[class as usize])
        {
            let first = lines.to_position(start);
            let end = lines.to_position(start + run.len());
            data.push(SemanticToken {
                delta_line: first.line - last.line,
                delta_start: first.character - if first.line == last.line { last.character } else { 0 },
                length: end.character - first.character,
                token_type: index as u32,
                token_modifiers_bitset: 0,
            });
            last = first;
        }
        start += run.len();
    }
    SemanticTokens { result_id: None, data }
}

/// Returns the class of each byte. Line breaks have none, since a token may not span lines.
fn classify_bytes(analysis: &Analysis) -> Vec<Option<Class>> {
    let text = &analysis.root().text;
    let opcodes: HashSet<&str> =
        analysis.checked.program.dialect.iter().flat_map(|dialect| dialect.list_opcodes()).collect();
    let mut classes = vec![None; text.len()];
    for token in tokenize(text) {
        let range = token.span.range();
        classes[range.clone()].fill(match token.kind {
            TokenKind::Comment => Some(Class::Comment),
            TokenKind::Keyword => Some(Class::Keyword),
            TokenKind::Name if text[..range.start].ends_with('.') => Some(Class::Property),
            TokenKind::Name if text[range.end..].starts_with('(') => Some(Class::Function),
            TokenKind::Name => Some(Class::Variable),
            TokenKind::UpperName => Some(Class::Type),
            TokenKind::Integer => Some(Class::Number),
            TokenKind::String | TokenKind::Code => Some(Class::String),
            TokenKind::Operator => Some(Class::Operator),
            TokenKind::Punctuation => None,
        });
        if token.kind == TokenKind::Code {
            let mut start = range.start;
            for word in text[range].split([' ', '\t', '\r', '\n', '`', '(', ')', ',']) {
                if opcodes.contains(word) {
                    classes[start..start + word.len()].fill(Some(Class::Opcode));
                }
                start += word.len() + 1;
            }
        }
    }
    // The first mention of a name takes precedence, as it does for hover.
    for mention in analysis.list_mentions(ROOT).collect::<Vec<_>>().into_iter().rev() {
        let range = mention.location.span.range();
        classes[range.clone()].fill(Some(match mention.kind {
            ReferenceKind::Variable | ReferenceKind::Option => Class::Variable,
            ReferenceKind::Builtin if text[..range.start].ends_with('.') => Class::Property,
            ReferenceKind::Definition | ReferenceKind::Builtin | ReferenceKind::Rule => Class::Function,
            ReferenceKind::Enum => Class::Type,
            ReferenceKind::Variant => Class::Variant,
            ReferenceKind::Stage => Class::Stage,
            ReferenceKind::File => Class::String,
        }));
    }
    for (offset, _) in text.match_indices(['\r', '\n']) {
        classes[offset] = None;
    }
    classes
}
