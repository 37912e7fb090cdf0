//! Implicit types, which a module defines only through inline signatures. They are numbered after
//! the explicit types, in the order of their first use.

use memchr::memmem;
use rustc_hash::FxHashSet;

use super::items::{Items, Space};
use super::lexer::{Kind, Lexer, ParseResult};
use super::literals::parse_unsigned;
use super::types::{TypeUse, decompose_reference_type};
use crate::Type;

/// Whether `text` may reference a type index of at least `explicit_count`, which is rare.
pub(super) fn may_reference_implicit_type(text: &[u8], explicit_count: usize) -> bool {
    ["type", "ref", "null"].into_iter().any(|keyword| {
        memmem::find_iter(text, keyword).any(|offset| {
            let next = Lexer::starting_at(text, offset + keyword.len()).peek();
            next.ok()
                .and_then(|token| parse_unsigned(token.text))
                .is_some_and(|index| index >= explicit_count as u64)
        })
    })
}

/// Returns the implicit types in order. `reusable` are the signatures of the explicit types that
/// are final and alone in their recursion group.
pub(super) fn collect_implicit_types(
    text: &[u8],
    items: &Items,
    reusable: &[Type],
) -> ParseResult<Vec<Type>> {
    let key = |signature: Type| {
        let (params, results) = signature.signature();
        [params, results].map(|types| types.iter().map(|&ty| to_type_key(items, ty)).collect::<Vec<_>>())
    };
    let mut seen: FxHashSet<_> = reusable.iter().map(|&signature| key(signature)).collect();
    Ok(collect_inline_signatures(text)?
        .into_iter()
        .filter(|&signature| seen.insert(key(signature)))
        .collect())
}

/// Returns a key for `ty` that is the same whether a reference names its heap type by identifier or
/// by index.
fn to_type_key(items: &Items, ty: Type) -> Result<(bool, u32), Type> {
    let index = |heap: &str| items.resolve_index(Space::Type, &Lexer::new(heap.as_bytes()).peek().ok()?).ok();
    decompose_reference_type(ty).and_then(|(is_nullable, heap)| Some((is_nullable, index(heap)?))).ok_or(ty)
}

/// Returns each inline signature that needs a type index and has none, in the order of the flat
/// code.
fn collect_inline_signatures(text: &[u8]) -> ParseResult<Vec<Type>> {
    let mut lexer = Lexer::new(text);
    let mut found = Vec::new();
    // For each open group, the signature of an instruction that comes after its operands.
    let mut folds: Vec<Option<Type>> = Vec::new();
    let mut previous = lexer.peek()?;
    loop {
        let token = lexer.next()?;
        let before = std::mem::replace(&mut previous, token);
        let is_head = before.kind == Kind::Open;
        let is_block = matches!(token.text, b"block" | b"loop" | b"if" | b"try" | b"try_table");
        let is_call = token.text.ends_with(b"call_indirect");
        match (token.kind, token.text) {
            (Kind::End, _) => return Ok(found),
            (Kind::Open, _) => folds.push(None),
            (Kind::Close, _) => found.extend(folds.pop().flatten()),
            (_, b"type" | b"rec" | b"export") if is_head => {
                lexer.finish_group(before.start())?;
                folds.pop();
            }
            (_, b"then") => found.extend(folds.iter_mut().nth_back(1).and_then(Option::take)),
            (Kind::Atom, keyword)
                if is_block || is_call || is_head && matches!(keyword, b"func" | b"tag") =>
            {
                lexer.next_if(|token| token.is_index())?;
                while let Some(open) = lexer
                    .eat_open("export")?
                    .map_or_else(|| lexer.eat_open("import"), |offset| Ok(Some(offset)))?
                {
                    lexer.finish_group(open)?;
                }
                let type_use = TypeUse::parse(&mut lexer)?;
                let is_short = is_block && type_use.params.is_empty() && type_use.results.len() <= 1;
                let signature = (type_use.index.is_none() && !is_short).then(|| type_use.inline_type());
                match folds.last_mut() {
                    Some(fold) if is_head && (is_call || keyword == b"if") => *fold = signature,
                    _ => found.extend(signature),
                }
            }
            _ => {}
        }
    }
}
