//! A checked pass, with names resolved, patterns parsed and variables numbered.
//!
//! Locations in rule files appear only as [`Site`]s, and their spans only in [`Program::sites`]. So two programs
//! that differ in comments and spacing behave identically, and the diagnostics of either can be rendered with the
//! other.

mod action;
mod pattern;
mod walk;

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use num_bigint::BigInt;
use rewright_ir::{Dialect, Hole, Label, Snippet, Span, Sym};

use crate::source::Source;
use crate::types::Ty;
use crate::value::{OwnedValue, Tag, Val};
pub use action::{Action, EditKind};
pub use pattern::InstPattern;
pub(crate) use pattern::{OperandTest, OperandTests, TypeTest};
pub use walk::{Walk, for_each_edit};

macro_rules! indices {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub(crate) u32);
        entity_impl!($name, "#");
    )*};
}

indices!(
    /// A location in a rule file.
    Site,
    /// A row of the table of built-ins.
    BuiltinId,
    DefId,
    RuleId,
    OptionId,
    PatternId,
    TemplateId,
    DeclarationId,
    /// A variable of one body. The parameters come first.
    Var
);

#[derive(Default)]
pub struct Program {
    /// `None` if no file names a dialect; such a pass runs on any dialect.
    pub dialect: Option<&'static dyn Dialect>,
    /// The pass's own file comes first.
    pub sources: Vec<Arc<Source>>,
    pub sites: PrimaryMap<Site, Location>,
    pub stages: Vec<Stage>,
    pub rules: PrimaryMap<RuleId, Rule>,
    pub definitions: PrimaryMap<DefId, Definition>,
    pub options: PrimaryMap<OptionId, PassOption>,
    /// Indexed by [`Tag::variant`].
    pub variants: Vec<Variant>,
    pub patterns: PrimaryMap<PatternId, InstPattern>,
    pub templates: PrimaryMap<TemplateId, Template>,
    pub declarations: PrimaryMap<DeclarationId, DeclarationText>,
    /// The attribute edits whose target may be a symbol or a parameter, each with its scope.
    pub header_edits: Vec<(Site, Scope)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// An index into [`Program::sources`].
    pub source: u32,
    pub span: Span,
}

#[derive(Clone)]
pub struct Stage {
    pub name: String,
    pub site: Site,
    pub repeat: bool,
    pub earliest_wins: bool,
    /// A condition without parameters; the stage skips the functions for which it fails.
    pub guard: Option<DefId>,
    pub rules: Vec<RuleId>,
    /// Whether the stage reads other functions, so that all of them must have reached it first.
    pub reads_module: bool,
    /// Whether its rules run once for the module instead of once for each function.
    pub is_module_scope: bool,
    pub edits: Scope,
    /// It may observe a summary whose value depends on the order of earlier calls, so functions run one at a time.
    pub is_sequential: bool,
    /// Whether it is the last stage of a pass in a pipeline, after which the objects of `new` are cleared.
    pub ends_pass: bool,
    /// For a stage of a `callees first` pipeline: whether it is the first one.
    pub callees_first: Option<bool>,
}

/// What the edits of a stage may modify.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// The code of the function that matched.
    #[default]
    Body,
    /// Also declarations, and that function's own header. Later stages see those in every function.
    Headers,
    /// Also other items, and through them the code of any function.
    Module,
}

pub struct Rule {
    pub name: String,
    pub site: Site,
    pub variables: Variables,
    /// Each solution of the conjunction of these conditions is a match.
    pub conditions: Vec<Cond>,
    pub edits: Vec<Stmt>,
    /// The variables that a match binds.
    pub bound: Vec<Var>,
    pub is_module_scope: bool,
}

pub type Variables = PrimaryMap<Var, String>;

pub struct Definition {
    pub name: String,
    pub site: Site,
    pub params: Vec<(String, Ty)>,
    /// The type of a call.
    pub ty: Ty,
    pub variables: Variables,
    pub body: Body,
    pub strategy: Strategy,
    /// Whether it depends only on the module, so that all functions share one result.
    pub is_summary: bool,
    /// Whether it iterates over all functions of the module.
    pub scans_all_functions: bool,
    /// The body of a `lattice fn` is the join of its current value and the written expression.
    pub lattice: Option<Lattice>,
}

pub struct Lattice {
    pub bottom: OwnedValue,
    /// The maximum number of changes, and the value to widen to on a further change.
    pub widening: Option<(u32, OwnedValue)>,
}

pub enum Body {
    /// A `needs` without an argument, or a body that has not been checked yet.
    Missing,
    Function(Expr),
    Relation {
        greatest: bool,
        condition: Cond,
    },
    Yields(Vec<Stmt>),
    /// The object itself is the variable after the parameters.
    New(Vec<Stmt>),
    /// `scan` finds the instructions at which a step may apply.
    Stack {
        backward: bool,
        inst: Var,
        steps: Vec<Stmt>,
        scan: Scan,
    },
    /// The edits of an `edit`, or of a top-level `declare`.
    Edits(Vec<Stmt>),
}

/// How calls of a definition are evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// Inlined into its callers, since it is cheaper to run than to look up.
    Direct,
    Memoised,
    /// Solved together with the other relations of the stratum that has this representative.
    Tabled(DefId),
}

pub struct PassOption {
    pub name: String,
    pub doc: String,
    pub ty: Ty,
    pub default: OwnedValue,
}

pub struct Variant {
    pub name: String,
    /// The enum that the variant belongs to.
    pub ty: Ty,
    pub fields: Vec<Ty>,
    pub site: Site,
}

pub struct Template {
    pub snippet: Snippet,
    /// The top-level `declare`s of the symbols that the template references.
    pub required_declarations: Vec<DefId>,
    /// The holes that expand to lists of flags, each with its instruction.
    pub flags: Vec<(rewright_ir::Inst, Hole)>,
}

/// The text of a declaration, around its holes.
pub struct DeclarationText {
    /// The text before each hole, and whether that hole is between quotes.
    pub pieces: Vec<(String, bool)>,
    pub tail: String,
}

pub struct Expr {
    pub kind: ExprKind,
    pub site: Site,
}

impl Expr {
    pub(crate) fn as_literal(&self) -> Option<Val> {
        if let ExprKind::Literal(value) = self.kind { Some(value) } else { None }
    }
}

pub enum ExprKind {
    Literal(Val),
    BigInt(BigInt),
    Var(Var),
    Option(OptionId),
    Call(DefId, Vec<Expr>),
    Builtin(BuiltinId, Vec<Expr>),
    /// The function's instructions, narrowed by an index to those that the patterns may match.
    Scan(Scan),
    Record(Tag, Vec<Expr>),
    List(Vec<Expr>),
    /// `element` for each solution of `condition`, sorted by `order`; with a `key`, in groups.
    Collect {
        condition: Box<Cond>,
        order: Option<Box<Expr>>,
        key: Option<Box<Expr>>,
        element: Box<Expr>,
    },
    /// Whether the condition has a solution.
    Test(Box<Cond>),
    /// The value of the first arm whose condition has a solution. It is an error if none has.
    Choose(Vec<(Cond, Expr)>),
}

#[derive(Clone, Debug, Default)]
pub struct Scan {
    /// If empty, selects every instruction that is not a debug record.
    pub opcodes: Vec<Sym>,
    /// If not empty, selects only calls of these functions.
    pub callees: Vec<Sym>,
}

impl Scan {
    /// Returns a scan that selects every instruction that any of `scans` selects.
    pub fn union(scans: &[Scan]) -> Scan {
        let union = |part: fn(&Scan) -> &Vec<Sym>| {
            let mut all: Vec<Sym> = Vec::new();
            for &symbol in scans.iter().flat_map(part) {
                if !all.contains(&symbol) {
                    all.push(symbol);
                }
            }
            if scans.iter().any(|scan| part(scan).is_empty()) { Vec::new() } else { all }
        };
        Scan { opcodes: union(|scan| &scan.opcodes), callees: union(|scan| &scan.callees) }
    }
}

/// A condition, which has any number of solutions, each of which binds variables.
pub struct Cond {
    pub kind: CondKind,
    pub site: Site,
}

pub enum CondKind {
    Holds(Expr),
    And(Vec<Cond>),
    Or(Vec<Cond>),
    Not(Box<Cond>),
    /// At most the first solution.
    Once(Box<Cond>),
    All(Box<Cond>, Box<Cond>),
    Is(Expr, Pat),
    In(Pat, Expr),
}

pub enum Pat {
    Any,
    Bind(Var),
    Equal(Expr),
    /// A kind of value: `Inst`, `Constant`.
    Kind(Ty),
    Some,
    And(Box<Pat>, Box<Pat>),
    Record(Tag, Vec<Pat>),
    /// With `rest`, the pattern at that index takes a sublist.
    List {
        parts: Vec<Pat>,
        rest: Option<usize>,
    },
    Inst(PatternId, Vec<(Hole, Pat)>),
    NewObject(DefId, Vec<Pat>),
    /// Matches the first alternative that applies, and copies its variables into the shared ones.
    Or(Vec<(Pat, Vec<(Var, Var)>)>),
}

pub enum Stmt {
    /// Runs the first list for the first solution, or the second list if there is none.
    If(Cond, Vec<Stmt>, Vec<Stmt>),
    For(Cond, Vec<Stmt>),
    /// An error if the pattern does not match.
    Let(Expr, Pat),
    Yield(Expr),
    /// A step of a stack: pushes the value, or pops if it is `None`.
    Push(Option<Expr>, Site),
    Edit(EditKind, Vec<Expr>, Site),
}

impl Program {
    pub fn make_label(&self, site: Site, message: impl Into<String>) -> Label {
        let Location { source, span } = self.sites[site];
        Label { file: self.sources[source as usize].name.clone(), span, message: message.into() }
    }

    /// Returns the opcodes and callees that an instruction must have to match `pat`.
    pub(crate) fn derive_scan(&self, pat: &Pat) -> Scan {
        match pat {
            Pat::Inst(id, _) => {
                let pattern = &self.patterns[*id];
                let code = &pattern.snippet.code;
                let callee = code.insts().next().and_then(|inst| code[inst].callee());
                Scan { opcodes: pattern.opcodes.to_vec(), callees: callee.into_iter().collect() }
            }
            Pat::And(first, _) => self.derive_scan(first),
            Pat::Or(alternatives) => {
                Scan::union(&alternatives.iter().map(|(pat, _)| self.derive_scan(pat)).collect::<Vec<_>>())
            }
            _ => Scan::default(),
        }
    }

    /// Returns the source text at `site`.
    pub fn get_source_text(&self, site: Site) -> &str {
        let Location { source, span } = self.sites[site];
        &self.sources[source as usize].text[span.range()]
    }
}
