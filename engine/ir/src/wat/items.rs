//! The items that a module declares, in each of its index spaces.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use super::lexer::{ParseResult, Token};
use super::literals::{
    format_escaped_identifier, format_quoted_identifier, parse_identifier, parse_unsigned,
};
use super::types::TypeUse;
use crate::{Attrs, Const, Diagnostic, Sym, Symbol, SymbolKind, Type, TypeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Func,
    Global,
    Tag,
    Table,
    Memory,
    Type,
    Elem,
    Data,
}

#[derive(Clone, Debug, Default, Hash)]
pub(super) struct Items {
    spaces: [Vec<Item>; Space::ALL.len()],
    /// Each `type` and `rec` field, as written.
    pub type_fields: Vec<String>,
    /// The number of final `type_fields` that are implicit types. These are listed only if an index
    /// references one.
    pub implicit_type_count: usize,
    index: NameIndex,
}

#[derive(Clone, Debug, Hash)]
pub(super) struct Item {
    /// Its identifier, without the `$`.
    pub id: Option<Sym>,
    /// Its symbol name: its identifier, or a name such as `func[3]` if that is missing or
    /// ambiguous.
    pub name: Sym,
    /// A signature, or the type of a global's value or of the elements of a table or segment.
    pub ty: Type,
    /// The `(type ...)` that a function or tag names.
    pub type_index: Option<Sym>,
    /// `mut`, `i64`, `shared`, `import`, `export`.
    pub attrs: Attrs,
    pub value: Option<Const>,
}

#[derive(Clone, Debug, Default)]
struct NameIndex {
    ids: FxHashMap<(Space, Sym), u32>,
    symbols: FxHashMap<Sym, (Space, u32)>,
}

/// The index is derived from the items, so it is not hashed.
impl std::hash::Hash for NameIndex {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

impl Space {
    pub(super) const ALL: [Space; 8] = [
        Space::Func,
        Space::Global,
        Space::Tag,
        Space::Table,
        Space::Memory,
        Space::Type,
        Space::Elem,
        Space::Data,
    ];
    /// The spaces whose items are symbols.
    pub(super) const SYMBOLS: [Space; 3] = [Space::Func, Space::Global, Space::Tag];

    pub(super) fn keyword(self) -> &'static str {
        ["func", "global", "tag", "table", "memory", "type", "elem", "data"][self as usize]
    }

    pub(super) fn from_keyword(keyword: &[u8]) -> Option<Space> {
        Space::ALL.into_iter().find(|space| space.keyword().as_bytes() == keyword)
    }

    pub(super) fn display_name(self) -> &'static str {
        if self == Space::Func { "function" } else { self.keyword() }
    }

    pub(super) fn symbol_kind(self) -> SymbolKind {
        match self {
            Space::Func => SymbolKind::Function,
            Space::Global => SymbolKind::Variable,
            _ => SymbolKind::Other,
        }
    }

    /// Returns a name such as `func[3]`, for a symbol without a unique identifier.
    pub(super) fn create_indexed_name(self, index: impl std::fmt::Display) -> Sym {
        Sym::new(&format!("{}[{index}]", self.keyword()))
    }
}

/// The inverse of [`Space::create_indexed_name`].
pub(super) fn parse_indexed_name(name: Sym) -> Option<(Space, u32)> {
    let (keyword, index) = name.as_str().strip_suffix(']')?.split_once('[')?;
    Some((Space::from_keyword(keyword.as_bytes())?, index.parse().ok()?))
}

impl Items {
    /// Appends `item`. Fails with the index of the earlier item if its identifier is a duplicate.
    pub fn add_item(&mut self, space: Space, item: Item) -> Result<(), u32> {
        let index = self[space].len() as u32;
        let earlier = item.id.and_then(|id| self.index.ids.insert((space, id), index));
        self[space].push(item);
        earlier.map_or(Ok(()), Err)
    }

    /// Assigns every function, global and tag a distinct name. Call it after all items are added.
    pub fn assign_symbol_names(&mut self) {
        for space in Space::SYMBOLS {
            for (index, item) in (0..).zip(&mut self.spaces[space as usize]) {
                let is_free =
                    |id: &Sym| !self.index.symbols.contains_key(id) && parse_indexed_name(*id).is_none();
                item.name = item.id.filter(is_free).unwrap_or_else(|| space.create_indexed_name(index));
                self.index.symbols.insert(item.name, (space, index));
            }
        }
    }

    /// Returns the space and index of `name`. It accepts `func[3]` even for a function with an
    /// identifier.
    pub fn locate_symbol(&self, name: Sym) -> Option<(Space, u32)> {
        let numbered =
            || parse_indexed_name(name).filter(|&(space, index)| (index as usize) < self[space].len());
        self.index.symbols.get(&name).copied().or_else(numbered)
    }

    /// Resolves an identifier or index `token` to a symbol name, which may be one that a rule
    /// added.
    pub fn resolve_name(&self, space: Space, token: &Token) -> Option<Sym> {
        if let Some(index) = parse_unsigned(token.text) {
            return Some(
                self[space]
                    .get(index as usize)
                    .map_or_else(|| space.create_indexed_name(index), |item| item.name),
            );
        }
        let id = parse_identifier(token).ok()?;
        Some(self.index.ids.get(&(space, id)).map_or(id, |&index| self[space][index as usize].name))
    }

    /// Returns the number of imports in `space`.
    pub fn count_imports(&self, space: Space) -> usize {
        self[space].iter().take_while(|item| item.is_import()).count()
    }

    pub fn has_identifier(&self, id: Sym) -> bool {
        Space::ALL.into_iter().any(|space| self.index.ids.contains_key(&(space, id)))
    }

    pub fn get_symbol(&self, name: Sym) -> Option<Symbol> {
        let (space, index) = self.locate_symbol(name)?;
        Some(self[space][index as usize].to_symbol(space))
    }

    /// Resolves an identifier or index `token` to an index in `space`.
    pub fn resolve_index(&self, space: Space, token: &Token) -> ParseResult<u32> {
        let index = if token.is_identifier() {
            self.index.ids.get(&(space, parse_identifier(token)?)).copied()
        } else {
            parse_unsigned(token.text)
                .filter(|&index| index < self[space].len() as u64)
                .map(|index| index as u32)
        };
        index.ok_or_else(|| {
            token.create_unknown_error(space.display_name(), self[space].iter().filter_map(|item| item.id))
        })
    }

    pub fn resolve_item(&self, space: Space, token: &Token) -> ParseResult<&Item> {
        Ok(&self[space][self.resolve_index(space, token)? as usize])
    }

    pub fn resolve_signature(&self, type_use: &TypeUse) -> ParseResult<Type> {
        let Some(index) = &type_use.index else { return Ok(type_use.inline_type()) };
        let ty = self.resolve_item(Space::Type, index)?.ty;
        let (params, results) = ty.signature();
        // One reference type has several textual forms.
        let agree = |declared: &[Type], inline: &[Type]| {
            let is_other = |ty: &Type| matches!(ty.kind(), TypeKind::Other(_));
            declared.len() == inline.len()
                && declared.iter().zip(inline).all(|(a, b)| a == b || is_other(a) && is_other(b))
        };
        let inline = type_use.inline_type().signature();
        if ty == Type::VOID {
            Err(Diagnostic::error(index.span, format!("`{}` is not a function type", index.to_str_lossy())))
        } else if type_use.has_inline() && !(agree(params, inline.0) && agree(results, inline.1)) {
            Err(Diagnostic::error(
                index.span,
                "the parameters and results written here are not those of this type",
            ))
        } else {
            Ok(ty)
        }
    }

    /// Formats a reference to the symbol `name`, which may be one that a rule is adding.
    pub fn format_reference(&self, name: Sym) -> String {
        match self.locate_symbol(name) {
            Some((space, index)) => self[space][index as usize]
                .id
                .map_or_else(|| index.to_string(), |id| format_quoted_identifier(id.as_str())),
            None => format_escaped_identifier(name.as_str()),
        }
    }
}

impl Item {
    pub fn new(id: Option<Sym>) -> Item {
        Item {
            id,
            name: id.unwrap_or(Sym::EMPTY),
            ty: Type::VOID,
            type_index: None,
            attrs: Attrs::EMPTY,
            value: None,
        }
    }

    pub fn is_import(&self) -> bool {
        self.attrs.has(crate::sym!("import"))
    }

    pub fn to_symbol(&self, space: Space) -> Symbol {
        Symbol {
            name: self.name,
            kind: space.symbol_kind(),
            ty: self.ty,
            attrs: self.attrs,
            defined: !self.is_import(),
            value: self.value,
        }
    }
}

impl Index<Space> for Items {
    type Output = Vec<Item>;

    fn index(&self, space: Space) -> &Vec<Item> {
        &self.spaces[space as usize]
    }
}

impl IndexMut<Space> for Items {
    fn index_mut(&mut self, space: Space) -> &mut Vec<Item> {
        &mut self.spaces[space as usize]
    }
}
