//! The annotation table: every flag, attribute, calling convention, metadata kind and operand bundle of
//! LangRef 22, with where it is allowed and how it behaves.
//!
//! The reader, the printer, the verifier, patterns, the commit and the interpreter all use this table. A name
//! that it lacks is preserved in input, and rejected in a rule.

mod aliases;
mod arguments;
mod edit;
mod memory;
mod table;

use std::sync::LazyLock;

use rewright_base::spelling;

pub(in crate::llvm) use self::aliases::{add_aliases, holds_by_default, merge_call_attributes};
pub(in crate::llvm) use self::arguments::{check_argument, check_string_attribute};
pub(in crate::llvm) use self::edit::{
    intersect_attributes, retain_essential, retain_speculatable, set_attribute,
};
pub use self::memory::{Access, MemoryEffects, MemoryLocation};
pub(in crate::llvm) use self::table::EXCLUSIVE;
pub use super::calling_convention::get_calling_convention;
use super::{Attribute, Opcode};
use crate::{Diagnostic, Sym};

/// A row of the table. A name has several rows if its meaning depends on where it is, as that of `align`
/// does.
#[derive(Clone, Copy, Debug)]
pub struct Annotation {
    /// As [`Attr::key`](crate::Attr::key) spells it. A bundle's tag has no quotes.
    pub name: &'static str,
    /// [`Attribute::CallingConvention`] for every calling convention.
    pub attribute: Attribute,
    pub kind: Kind,
    pub class: Class,
    pub sites: Sites,
    /// The opcodes that allow it. Empty means all.
    pub opcodes: &'static [Opcode],
    /// The types of value that it may describe.
    pub types: Types,
    pub argument: Argument,
    /// It refers to one function or to one execution of it, so a copy of the instruction does not keep it.
    pub is_local: bool,
    pub(in crate::llvm) position: SyntaxPosition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A word in an instruction: `nsw`, `volatile`, `tail`.
    Flag,
    /// A part of an instruction's syntax that has a value: a predicate, an ordering, an alignment.
    Setting,
    Attribute,
    Convention,
    /// A part of a symbol's header: a linkage, a section, `constant`.
    Property,
    Metadata,
    Bundle,
}

/// The semantics of an annotation, which decides how edits and the interpreter treat it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Violating it makes the value poison. Merging two instructions keeps those that both have.
    Poison,
    /// Violating it is undefined behaviour. Speculating an instruction drops it.
    Undefined,
    /// A constraint on what a function's body does, such as `nounwind`.
    Constraint,
    /// It makes the result nondeterministic.
    Nondeterministic,
    /// Caller and callee must agree on it. A new call gets it from its callee or its enclosing funclet.
    Abi,
    /// It is part of the meaning of an instruction or a symbol, so no edit may drop it implicitly.
    Semantic,
    /// It changes no result.
    Hint,
}

bitflags::bitflags! {
    /// The sites at which an annotation is allowed.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Sites: u8 {
        const INSTRUCTION = 1;
        /// On a call, as a function attribute.
        const CALL = 1 << 1;
        const FUNCTION = 1 << 2;
        /// On a parameter or an argument.
        const PARAMETER = 1 << 3;
        const RESULT = 1 << 4;
        /// On a variable or an alias.
        const VARIABLE = 1 << 5;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Types {
    Any,
    /// Anything but `void`.
    Value,
    Integer,
    /// An integer or a vector of them.
    Integers,
    Pointer,
    /// A pointer or a vector of them.
    Pointers,
    /// A floating-point number, or a vector, array or uniform structure of them.
    Floats,
}

/// The kind of argument that follows an annotation's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    None,
    Number,
    Type,
    Text,
    /// Any argument or none, as after `uwtable` and `comdat`.
    Optional,
}

/// The syntactic position of an annotation of a whole instruction or symbol. The variants are in source
/// order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::llvm) enum SyntaxPosition {
    Tail,
    Linkage,
    Preemption,
    Visibility,
    Storage,
    /// A flag that must come before the others.
    FirstFlag,
    FastMath,
    Convention,
    UnnamedAddress,
    AddressSpace,
    /// An instruction's flag, or a function's attribute.
    Ordinary,
    Section,
    Partition,
    /// A property that only a variable has, after its initializer.
    AfterInitializer,
    Comdat,
    Align,
    GarbageCollector,
    Prefix,
    Prologue,
    Personality,
    Attachment,
    /// A part of one opcode's own syntax, such as a predicate.
    Syntax,
}

impl SyntaxPosition {
    /// Returns whether at most one annotation can be in this position.
    pub(in crate::llvm) fn is_exclusive(self) -> bool {
        use SyntaxPosition::*;
        matches!(self, Tail | Linkage | Preemption | Visibility | Storage | Convention | UnnamedAddress)
    }
}

impl Class {
    /// Returns the name of the class in the book and in the rule language.
    pub fn name(self) -> &'static str {
        match self {
            Class::Poison => "poison",
            Class::Undefined => "undefined",
            Class::Constraint => "promise",
            Class::Nondeterministic => "choice",
            Class::Abi => "abi",
            Class::Semantic => "semantic",
            Class::Hint => "hint",
        }
    }
}

impl Annotation {
    pub fn allows_opcode(&self, opcode: Sym) -> bool {
        self.opcodes.is_empty()
            || Opcode::from_sym(opcode).is_some_and(|opcode| self.opcodes.contains(&opcode))
    }
}

/// Returns every row, grouped by kind.
pub fn get_all_rows() -> &'static [Annotation] {
    static ALL: LazyLock<Vec<Annotation>> = LazyLock::new(table::build_rows);
    &ALL
}

/// Returns the rows for `name`, except those of bundles. A numbered calling convention has the row of `cc`.
#[inline]
pub fn get_rows(name: Sym) -> &'static [&'static Annotation] {
    /// Indexed by [`Sym::index`].
    static BY_NAME: LazyLock<Vec<Vec<&Annotation>>> = LazyLock::new(|| {
        let mut rows = Vec::new();
        for row in get_all_rows().iter().filter(|row| row.kind != Kind::Bundle) {
            let index = Sym::new(row.name).index();
            rows.resize(rows.len().max(index + 1), Vec::new());
            rows[index].push(row);
        }
        rows
    });
    match BY_NAME.get(name.index()) {
        Some(rows) if !rows.is_empty() => rows,
        _ if is_numbered_convention(name.as_str()) => &BY_NAME[Attribute::CallingConvention.sym().index()],
        _ => &[],
    }
}

/// Returns the row for `name` that applies at one of `sites`.
#[inline]
pub fn find_row(name: Sym, sites: Sites) -> Option<&'static Annotation> {
    get_rows(name).iter().copied().find(|row| row.sites.intersects(sites))
}

/// Returns the row of the operand bundle `tag`. A bundle that has no row may read and write any memory.
pub fn find_bundle_row(tag: &str) -> Option<&'static Annotation> {
    let attribute = Attribute::from_bundle_tag(tag)?;
    get_all_rows().iter().find(|row| row.kind == Kind::Bundle && row.attribute == attribute)
}

fn is_numbered_convention(name: &str) -> bool {
    name.strip_prefix("cc").is_some_and(|number| crate::llvm::quoting::is_number(number.as_bytes()))
}

pub(in crate::llvm) fn get_position(name: Sym) -> SyntaxPosition {
    match get_rows(name).first() {
        Some(row) => row.position,
        None if name.as_str().starts_with('!') => SyntaxPosition::Attachment,
        // A convention of a later version of LLVM.
        None if name.as_str().ends_with("cc") => SyntaxPosition::Convention,
        None => SyntaxPosition::Ordinary,
    }
}

/// Rejects `word`, from a rule, if LLVM has no such annotation. String attributes and metadata kinds are open
/// sets: the first are always accepted, and a metadata kind is rejected only if it is one edit away from a
/// known one.
pub(in crate::llvm) fn check_name(word: &str) -> Result<(), Diagnostic> {
    let is_group = word.strip_prefix('#').is_some_and(|number| number.parse::<u32>().is_ok());
    if is_group || word.starts_with('"') || !get_rows(Sym::new(word)).is_empty() {
        return Ok(());
    }
    let names = || get_all_rows().iter().filter(|row| row.kind != Kind::Bundle).map(|row| row.name);
    let error = Diagnostic::unplaced(format!("LLVM IR has no flag or attribute `{word}`"));
    if word.starts_with('!') {
        let near_miss = names().find(|name| name.starts_with('!') && spelling::is_one_edit_apart(word, name));
        return near_miss
            .map_or(Ok(()), |suggestion| Err(error.help(spelling::format_suggestion(suggestion))));
    }
    if names().any(|name| name.strip_prefix('!') == Some(word)) {
        return Err(error.help(format!("did you mean `!{word}`?")));
    }
    let quoted = format!("a string attribute keeps its quotes, as in \"\\\"{word}\\\"\"");
    Err(error.help(quoted).did_you_mean(word, names()))
}
