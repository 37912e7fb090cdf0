//! Finds `blockaddress` constants in text, and updates them when a function's labels change.

use bytes::Bytes;
use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::{Kind, Lexer};
use super::print::format_constant;
use super::quoting;
use super::text_search::Code;
use crate::{Const, Span, Sym};

/// A `blockaddress(@function, %label)` in some text.
pub(super) struct BlockAddress {
    pub span: Span,
    pub function: Sym,
    pub label: Sym,
}

/// Returns the block addresses in `text`, which must start outside any string or comment.
pub(super) fn find_block_addresses(text: &[u8]) -> Vec<BlockAddress> {
    const KEYWORD: &[u8] = b"blockaddress";
    let mut found = Vec::new();
    let mut code = Code::new(text);
    for start in memmem::find_iter(text, KEYWORD).filter(|&start| code.is_code(start)) {
        let mut lexer = Lexer::new(text, start + KEYWORD.len());
        let parts = [(); 5].map(|()| lexer.next_token());
        // A name that merely ends in the keyword is never followed by these, since arguments have types.
        let expected = [Kind::OpenParen, Kind::Global, Kind::Comma, Kind::Local, Kind::CloseParen];
        if parts.map(|part| part.kind) == expected {
            let name = |index: usize| quoting::parse_name(&text[parts[index].span.range()][1..]);
            found.push(BlockAddress {
                span: Span::new(start, lexer.offset),
                function: name(1),
                label: name(3),
            });
        }
    }
    found
}

/// Returns the span and error message of the first of `addresses` whose label is not defined in any
/// text that `texts_of` returns for its function.
pub(super) fn find_first_dangling<'a>(
    addresses: impl IntoIterator<Item = BlockAddress>,
    texts_of: impl Fn(Sym) -> Vec<&'a [u8]>,
) -> Option<(Span, String)> {
    let mut labels_by_function = FxHashMap::<Sym, FxHashSet<Sym>>::default();
    let BlockAddress { span, function, label } = addresses.into_iter().find(|address| {
        let all = || texts_of(address.function).into_iter().flat_map(scan_labels).collect();
        !labels_by_function.entry(address.function).or_insert_with(all).contains(&address.label)
    })?;
    Some((span, format!("`{}` has no label `%{label}`", format_constant(Const::global(function)))))
}

fn scan_labels(text: &[u8]) -> impl Iterator<Item = Sym> {
    let mut lexer = Lexer::new(text, 0);
    let tokens =
        std::iter::repeat_with(move || lexer.next_token()).take_while(|token| token.kind != Kind::End);
    let labels = tokens.filter(|token| token.kind == Kind::Label).map(|token| &text[token.span.range()]);
    labels.map(|label| quoting::parse_name(&label[..label.len() - 1]))
}

/// Appends `text` to `chunks`, replacing each label for which `change` returns `Some`.
pub(super) fn update_labels(
    text: Bytes,
    change: impl Fn(Sym, Sym) -> Option<Option<Sym>>,
    chunks: &mut Vec<Bytes>,
) {
    let mut copied = 0;
    for address in find_block_addresses(&text) {
        if let Some(label) = change(address.function, address.label) {
            let mut replacement = Vec::new();
            write_block_address(&mut replacement, address.function, label);
            chunks.extend([text.slice(copied..address.span.start as usize), replacement.into()]);
            copied = address.span.end as usize;
        }
    }
    chunks.push(text.slice(copied..));
}

/// Prints a block address. For an erased block (`label` is `None`), prints a non-null pointer, as
/// LLVM does.
pub(super) fn write_block_address(out: &mut Vec<u8>, function: Sym, label: Option<Sym>) {
    let Some(label) = label else { return out.extend(b"inttoptr (i32 1 to ptr)") };
    out.extend(b"blockaddress(@");
    quoting::write_name(out, function.as_str());
    out.extend(b", %");
    quoting::write_name(out, label.as_str());
    out.push(b')');
}
