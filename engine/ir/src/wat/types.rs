//! Value types and signatures.

use smallvec::SmallVec;

use super::lexer::{Kind, Lexer, ParseResult, Token};
use crate::{Sym, Type, TypeKind};

/// The abbreviations for nullable references, each with its heap type.
const REFERENCES: [(&str, &str); 12] = [
    ("funcref", "func"),
    ("externref", "extern"),
    ("exnref", "exn"),
    ("anyref", "any"),
    ("eqref", "eq"),
    ("i31ref", "i31"),
    ("structref", "struct"),
    ("arrayref", "array"),
    ("nullref", "none"),
    ("nullfuncref", "nofunc"),
    ("nullexternref", "noextern"),
    ("nullexnref", "noexn"),
];

fn other_types() -> impl Iterator<Item = &'static str> {
    REFERENCES.into_iter().map(|(name, _)| name).chain(["v128"])
}

/// Returns whether the reference type `ty` is nullable, and its heap type as source text.
pub fn decompose_reference_type(ty: Type) -> Option<(bool, &'static str)> {
    let TypeKind::Other(name) = ty.kind() else { return None };
    match name.as_str().strip_prefix("(ref ").and_then(|rest| rest.strip_suffix(')')) {
        Some(rest) => Some(rest.strip_prefix("null ").map_or((false, rest), |heap| (true, heap))),
        None => REFERENCES.iter().find(|(short, _)| *short == name.as_str()).map(|&(_, heap)| (true, heap)),
    }
}

/// The inverse of [`decompose_reference_type`]. It uses the type's abbreviation if there is one.
pub(super) fn create_reference_type(is_nullable: bool, heap: &str) -> Type {
    let name = match REFERENCES.iter().find(|(_, long)| is_nullable && *long == heap) {
        Some((short, _)) => Sym::new(short),
        None => Sym::new(&format!("(ref {}{heap})", if is_nullable { "null " } else { "" })),
    };
    Type::new(TypeKind::Other(name))
}

/// A callback that creates the type for a hole token.
type HoleType<'h> = &'h mut dyn FnMut(Token) -> Type;

fn ignore_hole(_: Token) -> Type {
    Type::VOID
}

fn parse_value_type_with_holes(lexer: &mut Lexer, hole: HoleType) -> ParseResult<Type> {
    if lexer.eat_open("ref")?.is_some() {
        let is_nullable = lexer.next_if(|token| token.text == b"null")?.is_some();
        let heap = lexer.expect(Kind::Atom, "a heap type")?.to_str_lossy();
        lexer.expect_close()?;
        return Ok(create_reference_type(is_nullable, &heap));
    }
    let token = lexer.next()?;
    Ok(match token.text {
        b"i32" => Type::I32,
        b"i64" => Type::I64,
        b"f32" => Type::F32,
        b"f64" => Type::F64,
        _ if token.kind == Kind::Hole => hole(token),
        name if other_types().any(|other| other.as_bytes() == name) => {
            Type::new(TypeKind::Other(Sym::from_bytes(name)))
        }
        _ => {
            let known = ["i32", "i64", "f32", "f64"].into_iter().chain(other_types());
            return Err(token
                .create_unexpected_error("a value type")
                .did_you_mean(&token.to_str_lossy(), known));
        }
    })
}

pub(super) fn parse_value_type(lexer: &mut Lexer) -> ParseResult<Type> {
    parse_value_type_with_holes(lexer, &mut ignore_hole)
}

pub(super) fn is_value_type(ty: Type) -> bool {
    matches!(ty, Type::I32 | Type::I64 | Type::F32 | Type::F64) || matches!(ty.kind(), TypeKind::Other(_))
}

/// The entries of `(param ...)`, `(result ...)` or `(local ...)` groups, each with an optional
/// name.
pub(super) type Entries<'a> = SmallVec<[(Option<Token<'a>>, Type); 4]>;

pub(super) fn parse_locals<'a>(lexer: &mut Lexer<'a>) -> ParseResult<Entries<'a>> {
    parse_entries(lexer, "local", &mut ignore_hole)
}

fn parse_entries<'a>(lexer: &mut Lexer<'a>, keyword: &str, hole: HoleType) -> ParseResult<Entries<'a>> {
    let mut entries = Entries::new();
    while lexer.eat_open(keyword)?.is_some() {
        if keyword != "result"
            && let Some(name) = lexer.eat_identifier()?
        {
            entries.push((Some(name), parse_value_type_with_holes(lexer, hole)?));
            lexer.expect_close()?;
            continue;
        }
        while lexer.next_if(|token| token.kind == Kind::Close)?.is_none() {
            entries.push((None, parse_value_type_with_holes(lexer, hole)?));
        }
    }
    Ok(entries)
}

/// `(type 1)? (param ...)* (result ...)*`
pub(super) struct TypeUse<'a> {
    pub index: Option<Token<'a>>,
    pub params: Entries<'a>,
    pub results: Entries<'a>,
}

impl<'a> TypeUse<'a> {
    pub fn parse(lexer: &mut Lexer<'a>) -> ParseResult<TypeUse<'a>> {
        TypeUse::parse_with_holes(lexer, &mut ignore_hole)
    }

    pub fn parse_with_holes(lexer: &mut Lexer<'a>, hole: HoleType) -> ParseResult<TypeUse<'a>> {
        let mut index = None;
        if lexer.eat_open("type")?.is_some() {
            index = Some(lexer.expect(Kind::Atom, "the name or number of a type")?);
            lexer.expect_close()?;
        }
        Ok(TypeUse {
            index,
            params: parse_entries(lexer, "param", hole)?,
            results: parse_entries(lexer, "result", hole)?,
        })
    }

    /// Returns the function type of the inline parameters and results.
    pub fn inline_type(&self) -> Type {
        let types = |entries: &Entries| entries.iter().map(|&(_, ty)| ty).collect::<SmallVec<[Type; 8]>>();
        Type::function(&types(&self.params), &types(&self.results), false)
    }

    pub fn has_inline(&self) -> bool {
        !self.params.is_empty() || !self.results.is_empty()
    }
}

pub(super) fn format_type(ty: Type) -> String {
    match (ty, ty.kind()) {
        (Type::F32, _) => "f32".into(),
        (Type::F64, _) => "f64".into(),
        (_, TypeKind::Int(bits)) => format!("i{bits}"),
        (_, TypeKind::Other(name)) => name.to_string(),
        (_, TypeKind::Function { params, results, .. }) => {
            format!("(func{})", format_signature(params, results))
        }
        (_, TypeKind::Hole(_)) => "_".into(),
        (_, kind) => format!("{kind:?}").to_lowercase(),
    }
}

/// Formats a signature. The result is empty or starts with a space.
pub(super) fn format_signature(params: &[Type], results: &[Type]) -> String {
    let group = |keyword: &str, types: &[Type]| match types {
        [] => String::new(),
        _ => {
            format!(" ({keyword} {})", types.iter().map(|&ty| format_type(ty)).collect::<Vec<_>>().join(" "))
        }
    };
    group("param", params) + &group("result", results)
}
