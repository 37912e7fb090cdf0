//! Code with holes: the parsed patterns and templates of rule files.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Block, Diagnostic, Function, Inst, Span, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SnippetKind {
    /// One instruction. Omitted parts are unconstrained: an omitted `ty` or `aux` is a wildcard
    /// hole, and no attribute or trailing operand is implied.
    Pattern,
    /// Any number of instructions and labels. Its own names are [`Name::Hint`](crate::Name::Hint).
    /// An omitted result type may be `void`, for `Context::complete_inst` to infer.
    Template,
}

#[derive(Clone, Debug)]
pub struct Snippet {
    /// The first block contains the instructions before the first label. Spans are relative to the
    /// snippet's text.
    pub code: Function,
    pub holes: PrimaryMap<Hole, HoleData>,
    /// Instructions whose opcode is a hole. Their operands are all main operands, parsed as a list.
    pub opcodes: Vec<(Inst, Hole)>,
    /// Instructions that a hole names: `?x = add ...` in `llvm`, `block ?x` in `wat`. In `mir`, the
    /// left-hand side of `=` is an operand.
    pub results: Vec<(Inst, Hole)>,
    /// Blocks whose label is a hole: `?b:`.
    pub labels: Vec<(Block, Hole)>,
}

/// One occurrence of a hole. Holes are numbered in the order written.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Hole(u32);
entity_impl!(Hole, "hole");

#[derive(Clone, Debug)]
pub struct HoleData {
    pub kind: HoleKind,
    /// The name after `?`, or the text between `?{` and `}`.
    pub span: Span,
    /// Whether it ends with `...`, and so matches any number of operands or types.
    pub is_variadic: bool,
    /// The type of an operand hole, written before it or implied by its position. It may contain
    /// holes itself. An integer spliced here becomes a constant of this type.
    pub ty: Option<Type>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HoleKind {
    /// `_` or `...`
    Wildcard,
    /// `?x` or `?xs...`
    Variable,
    /// `?{e}` or `?{e}...`
    Splice,
}

impl Snippet {
    /// Creates a snippet with one empty block, for a parser to fill.
    pub fn new(text: &str) -> Snippet {
        let mut code = Function::new(crate::Sym::EMPTY, text.as_bytes().to_vec().into());
        let first = code.blocks.push(Default::default());
        code.layout.push(first);
        Snippet {
            code,
            holes: PrimaryMap::new(),
            opcodes: Vec::new(),
            results: Vec::new(),
            labels: Vec::new(),
        }
    }

    /// Adds a wildcard hole, for a part that a pattern omits.
    pub fn add_wildcard(&mut self) -> Hole {
        self.holes.push(HoleData {
            kind: HoleKind::Wildcard,
            span: Span::default(),
            is_variadic: false,
            ty: None,
        })
    }
}

impl HoleData {
    /// Scans the hole at `text[start]` and returns it with its end offset, or `None` if no hole
    /// starts there.
    pub fn scan(text: &[u8], start: usize) -> Result<Option<(HoleData, usize)>, Diagnostic> {
        let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let (kind, span, end) = match &text[start..] {
            [b'.', b'.', b'.', ..] => (HoleKind::Wildcard, Span::new(start, start + 3), start),
            [b'_', rest @ ..] if !rest.first().is_some_and(in_name) => {
                (HoleKind::Wildcard, Span::new(start, start + 1), start + 1)
            }
            [b'?', b'{', ..] => {
                let close = find_closing_brace(text, start + 1).ok_or_else(|| {
                    Diagnostic::error(Span::new(start, start + 2), "this `?{` is never closed")
                })?;
                (HoleKind::Splice, Span::new(start + 2, close), close + 1)
            }
            [b'?', rest @ ..] if rest.first().is_some_and(in_name) => {
                let end = start + 1 + rest.iter().take_while(|byte| in_name(byte)).count();
                (HoleKind::Variable, Span::new(start + 1, end), end)
            }
            _ => return Ok(None),
        };
        let many = text[end..].starts_with(b"...");
        Ok(Some((HoleData { kind, span, is_variadic: many, ty: None }, if many { end + 3 } else { end })))
    }
}

fn find_closing_brace(text: &[u8], open: usize) -> Option<usize> {
    let mut depth = 0;
    for (offset, byte) in text.iter().enumerate().skip(open) {
        match byte {
            b'{' => depth += 1,
            b'}' if depth == 1 => return Some(offset),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}
