//! The built-ins of the rule language: operators and IR queries. None is specific to one pass.
//!
//! Each is one table row with its signature, its description and its implementation. The checker, the machine, the
//! language server and the book all read these rows.

/// A row is `"signature" (context, arguments...) where field = value => body`, under its doc comment.
macro_rules! builtins {
    ($(
        $(#[doc = $doc:literal])+
        $signature:literal ($context:pat_param $(, $argument:pat_param)*)
        $(where $($field:ident = $value:expr),+)? => $body:expr,
    )*) => {
        &[$($crate::builtins::Builtin {
            $($($field: $value,)+)?
            ..$crate::builtins::Builtin::new($signature, concat!($($doc),+), |$context, a, b, c| {
                let [$($argument,)* ..] = [a, b, c];
                Ok($crate::value::Val::from($body))
            })
        },)*]
    };
}

mod blocks;
mod call_graph;
mod collections;
mod constants;
mod dominance;
mod effects;
mod instructions;
mod metadata;
mod numbers;
mod signature;
mod symbols;
mod text;
mod types;
mod values;

use std::sync::LazyLock;

use cranelift_entity::PrimaryMap;
use rewright_ir::Effects;
use rustc_hash::FxHashMap;

use crate::context::EvalContext;
use crate::diagnostic::{EvalResult, RuleDiagnostic};
use crate::program::BuiltinId;
use crate::value::{Val, ValKind};
pub use signature::{Form, Signature};

pub struct Builtin {
    pub signature: &'static str,
    pub doc: &'static str,
    pub(crate) read_scope: ReadScope,
    pub(crate) role: Role,
    pub(crate) implementation: BuiltinFn,
}

/// The implementation of a built-in. A receiver is the first argument, and arguments beyond the signature are
/// unspecified.
pub(crate) type BuiltinFn = fn(&mut EvalContext<'_>, Val, Val, Val) -> EvalResult<Val>;

impl Builtin {
    const fn new(signature: &'static str, doc: &'static str, run: BuiltinFn) -> Builtin {
        Builtin {
            signature,
            doc: doc.trim_ascii_start(),
            read_scope: ReadScope::Arguments,
            role: Role::Plain,
            implementation: run,
        }
    }
}

/// The properties of a built-in that the checker and the bytecode compiler use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Plain,
    /// Returns the parent function of its receiver, whose body is therefore loaded already.
    Owner,
    /// Its cost can grow with the function or with a text, so a definition that calls it is worth memoising.
    NonConstantCost,
    /// Is monotone in its list argument, so a relation may recurse through it.
    Membership,
    /// Its last argument is an attribute name, which the checker validates.
    Attribute,
    /// It needs only the first solution of a comprehension.
    First,
    /// This role and the next three have dedicated bytecode operations.
    Equality,
    Inequality,
    Opcode,
    Effect(Effects),
}

/// What a built-in reads besides its arguments and the module's headers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReadScope {
    Arguments,
    ThisFunction,
    /// The body of the function that is its receiver.
    Body,
    AllBodies,
}

/// The built-ins by topic, in the order of the book.
pub static TOPICS: [(&str, &[Builtin]); 12] = [
    ("Values and uses", values::ALL),
    ("Instructions", instructions::ALL),
    ("Kinds and effects of instructions", effects::ALL),
    ("Blocks and points", blocks::ALL),
    ("Dominance", dominance::ALL),
    ("Functions and the module", symbols::ALL),
    ("Metadata and debug locations", metadata::ALL),
    ("Types", types::ALL),
    ("Constants", constants::ALL),
    ("Integers and comparison", numbers::ALL),
    ("Lists, groups and stacks", collections::ALL),
    ("Strings", text::ALL),
];

pub fn all_signatures() -> &'static [Signature] {
    static ALL: LazyLock<Vec<Signature>> =
        LazyLock::new(|| TABLE.keys().skip(SYNTAX.len()).map(Signature::parse).collect());
    &ALL
}

static TABLE: LazyLock<PrimaryMap<BuiltinId, &Builtin>> =
    LazyLock::new(|| SYNTAX.iter().chain(TOPICS.iter().flat_map(|(_, all)| *all)).collect());

impl BuiltinId {
    pub fn get_builtin(self) -> &'static Builtin {
        TABLE[self]
    }
}

pub(crate) fn find_by_name(name: &str, form: Form) -> impl Iterator<Item = &'static Signature> {
    static BY_NAME: LazyLock<FxHashMap<&str, Vec<&Signature>>> = LazyLock::new(|| {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for signature in all_signatures() {
            by_name.entry(signature.name).or_default().push(signature);
        }
        by_name
    });
    BY_NAME.get(name).into_iter().flatten().copied().filter(move |signature| signature.form == form)
}

/// The built-ins that implement dedicated syntax, which the book does not list.
static SYNTAX: &[Builtin] = builtins! {
    /// The function being edited.
    "function" (cx) where read_scope = ReadScope::ThisFunction => match cx.is_module_scope() {
        true => return Err(RuleDiagnostic::error("a module rule has no function of its own")),
        false => cx.get_function_value(),
    },
    /// Unwraps an optional value.
    "!" (_, value) => match value {
        Val::NONE => return Err(RuleDiagnostic::error("this is `none`")),
        present => present,
    },
    /// String interpolation: the concatenation of the formatted pieces.
    "\"{}\"" (cx, pieces) where role = Role::NonConstantCost => {
        let mut text = String::with_capacity(64);
        for piece in cx.heap.flatten_list(pieces) {
            if let ValKind::Str(part) = piece.kind() { text += part.as_str() } else { text += &cx.format_for_interpolation(piece)? }
        }
        cx.alloc_string(&text)?
    },
};
pub(crate) const THIS_FUNCTION: BuiltinId = BuiltinId(0);
pub(crate) const UNWRAP: BuiltinId = BuiltinId(1);
pub(crate) const FORMAT: BuiltinId = BuiltinId(2);
