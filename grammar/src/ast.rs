//! The syntax tree of a rule file. Code between backticks stays text.

pub use rewright_base::Span;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct File {
    /// The `//!` comments at its top.
    pub doc: String,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    pub kind: ItemKind,
    /// The `///` comments before it.
    pub doc: String,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ItemKind {
    Dialect(Name),
    Use(Use),
    Include(Include),
    Pipeline(Pipeline),
    Option { name: Name, ty: Ty, default: Expr },
    Enum { name: Name, variants: Vec<(Name, Vec<Ty>)> },
    Definition(Definition),
    Declare(Code),
    Stage(Stage),
    Rule(Rule),
}

impl File {
    /// Returns the paths that the file uses or includes, in source order.
    pub fn imported_paths(&self) -> Vec<&Name> {
        let of_item = |item| match item {
            &Item {
                kind: ItemKind::Use(Use { ref path, .. }) | ItemKind::Include(Include { ref path, .. }),
                ..
            } => vec![path],
            Item { kind: ItemKind::Pipeline(pipeline), .. } => pipeline.imported_paths(),
            _ => Vec::new(),
        };
        self.items.iter().flat_map(of_item).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Include {
    pub path: Name,
    /// The condition under which its stages run.
    pub guard: Option<Expr>,
}

/// Passes that run one after the other.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pipeline {
    pub name: Name,
    /// The number after `repeat`.
    pub repeat_count: Option<Expr>,
    pub callees_first: bool,
    pub guard: Option<Expr>,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Member {
    Include(Include),
    Pipeline(Pipeline),
}

impl Pipeline {
    pub fn imported_paths(&self) -> Vec<&Name> {
        let of_member = |member| match member {
            &Member::Include(Include { ref path, .. }) => vec![path],
            Member::Pipeline(inner) => Self::imported_paths(inner),
        };
        self.members.iter().flat_map(of_member).collect()
    }
}

/// An identifier, or the contents of a string that names a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Use {
    pub path: Name,
    pub alias: Option<Name>,
    /// Each name that the library `needs`, with the definition that is bound to it.
    pub arguments: Vec<(Name, Name)>,
}

/// A callable item: `fn`, `rel`, `new`, `edit`, `stack` or `needs`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    pub name: Name,
    pub params: Vec<(Name, Ty)>,
    /// The type that it returns, yields or creates, or a stack's element type. `None` for a plain condition.
    pub ty: Option<Ty>,
    pub body: Body,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Body {
    Needed,
    Function(Expr),
    Lattice(Box<Lattice>),
    Relation {
        greatest: bool,
        condition: Expr,
    },
    Yields {
        greatest: bool,
        statements: Vec<Stmt>,
    },
    /// The edits that create a fresh object.
    New(Vec<Stmt>),
    /// The edits that `do` makes.
    Edits(Vec<Stmt>),
    /// The type of a fresh local.
    NewLocal(Expr),
    Stack {
        backward: bool,
        steps: Vec<StackStep>,
    },
}

/// `from bottom join join widen after changes to top = value`
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lattice {
    pub bottom: Expr,
    pub join: Name,
    pub widening: Option<(Expr, Expr)>,
    pub value: Expr,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StackStep {
    /// The value of a `push`, or `None` for `pop`.
    pub pushed: Option<Expr>,
    pub at: Pattern,
    pub guard: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stage {
    pub name: Name,
    pub repeat: bool,
    pub earliest_wins: bool,
    pub guard: Option<Expr>,
    pub rules: Vec<Rule>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    pub name: Name,
    pub doc: String,
    /// Whether the rule is matched once for the module, instead of for each function.
    pub is_module_rule: bool,
    pub clauses: Vec<Clause>,
    pub edits: Vec<Stmt>,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Clause {
    Match(Pattern, Option<Expr>),
    When(Expr),
    Let(Pattern, Expr),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ty {
    pub kind: TyKind,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum TyKind {
    Named(String),
    List(Box<Ty>),
    Tuple(Vec<Ty>),
    Groups(Box<Ty>, Box<Ty>),
    Optional(Box<Ty>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum StmtKind {
    Let(Pattern, Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    For(Expr, Vec<Stmt>),
    Yield(Expr),
    Insert {
        at: Expr,
        code: Code,
        order: Vec<Expr>,
    },
    Copy {
        at: Expr,
        what: Box<Copied>,
        order: Vec<Expr>,
    },
    Move {
        what: Expr,
        at: Expr,
        order: Vec<Expr>,
    },
    Cut {
        at: Expr,
        label: Option<Expr>,
        order: Vec<Expr>,
    },
    Replace {
        old: Expr,
        new: Expr,
        uses_only: bool,
    },
    Rewrite {
        old: Expr,
        code: Code,
    },
    Erase(Expr),
    Speculate(Expr),
    Merge {
        what: Expr,
        into: Expr,
    },
    Append {
        element: Expr,
        table: Expr,
    },
    /// `copy of f`, in a `new` function.
    Duplicate(Expr),
    /// `do`, with the call of an `edit`.
    Apply(Expr),
    Set(Expr, Expr),
    Attribute {
        name: Expr,
        target: Expr,
        present: bool,
    },
    Declare(Code),
    Report {
        severity: Severity,
        message: Expr,
        locations: Vec<Expr>,
    },
}

/// `copy of range as key replacing pairs inlined at call`
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Copied {
    pub range: Expr,
    pub key: Option<Expr>,
    pub replacing: Option<Expr>,
    pub inlined_at: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Severity {
    Remark,
    Warning,
    Error,
}

/// The text between two backticks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    pub text: String,
    /// The span of `text`, without the backticks.
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ExprKind {
    /// The digits, with an optional `-` or `0x` prefix and without separators.
    Int(String),
    Bool(bool),
    None,
    ThisFunction,
    ThisModule,
    Text(String),
    /// An interpolated string: the parts to concatenate.
    Format(Vec<Expr>),
    Code(Code),
    /// A variable, option or variant, or with arguments a call.
    Reference {
        library: Option<Name>,
        name: Name,
        arguments: Option<Vec<Argument>>,
    },
    Field {
        of: Box<Expr>,
        name: Name,
        arguments: Option<Vec<Argument>>,
    },
    Index(Box<Expr>, Box<Expr>),
    Unwrap(Box<Expr>),
    /// An operator other than `and`, `or` and `not`, with its operands. `start of` is named `start`.
    Operator(Name, Vec<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    Is(Box<Expr>, Pattern),
    In(Pattern, Box<Expr>),
    Let(Pattern, Box<Expr>),
    Any(Box<Expr>),
    All(Box<Expr>, Box<Expr>),
    Tuple(Vec<Expr>),
    List(Vec<Expr>),
    Comprehension {
        element: Box<Expr>,
        generator: Generator,
    },
    Group {
        key: Box<Expr>,
        element: Box<Expr>,
        generator: Generator,
    },
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    Case(Box<Expr>, Vec<Arm>),
    Scope(Vec<(Pattern, Expr)>, Box<Expr>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Argument {
    pub label: Option<Name>,
    pub value: Expr,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Generator {
    pub condition: Box<Expr>,
    pub order: Vec<Expr>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub value: Expr,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum PatternKind {
    Wildcard,
    /// Binds the name, or compares with it if it is bound already.
    Name(Name, Option<Box<Pattern>>),
    Literal(Box<Expr>),
    Code(Code),
    /// An instruction whose commutative operands may be in either order.
    Commuted(Code),
    /// A type or a variant.
    Constructor(Name, Vec<Pattern>),
    Some(Box<Pattern>),
    /// An object that this `new` created in an earlier stage, and its key.
    Created(Name, Vec<Pattern>),
    Tuple(Vec<Pattern>),
    List(Vec<Pattern>),
    /// `...` or `rest...` in a list.
    Rest(Option<Name>),
    Alternatives(Vec<Pattern>),
}
