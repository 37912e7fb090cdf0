//! The stack bytecode that both `mir` and `wat` functions are translated to.
//!
//! Structured code keeps its constructs and branch depths, including `finally`, and the machine tracks them at run
//! time. Machine IR that is still a CFG uses addresses and [`Pad`]s instead.

use rewright_ir::{Span, Sym, Type};
use rustc_hash::FxHashMap;

use super::numeric::{Access, Binary, Unary};
use super::types::TypeId;
use crate::Location;

/// The index of an [`Op`].
pub type Pc = u32;
/// The host environment assigns this ID and the next three.
pub type FunctionId = u32;
pub type GlobalId = u32;
pub type TagId = u32;
pub type StorageId = u32;

pub struct Code {
    pub name: Sym,
    pub ty: Type,
    /// The number of locals, including the parameters.
    pub locals: u32,
    pub ops: Vec<Op>,
    /// The source of each operation, relative to the text of the module.
    pub spans: Vec<Span>,
    pub constructs: Vec<Construct>,
    pub tables: Vec<Box<[Target]>>,
    pub calls: Vec<CallSite>,
    pub pads: Vec<Pad>,
    /// Maps each operation that has an unwind destination to the index of its pad.
    pub invokes: FxHashMap<Pc, usize>,
    /// The number of [`Op::BasicBlock`] operations.
    pub block_count: u32,
    pub has_finally: bool,
    /// Whether it may change anything besides its locals. It is computed only for `wat`.
    pub has_effects: bool,
}

/// Every value is zero-extended to 64 bits. A reference is 0 for null, and otherwise an ID plus one.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    Const(u64),
    Get(u32),
    Set(u32),
    Tee(u32),
    Drop,
    Select,
    Unary(Unary),
    Binary(Binary),
    GlobalGet(GlobalId),
    GlobalSet(GlobalId),
    Access {
        access: Access,
        memory: StorageId,
        offset: u64,
    },
    Storage(StorageOp),

    /// A basic block starts here.
    BasicBlock(u32),
    /// Opens the construct with this index.
    Enter(u32),
    If(u32),
    EndConstruct,
    Branch(Target),
    BranchIf(Target),
    BranchTable(u32),
    Return(u32),
    Call(u32),
    Throw {
        tag: TagId,
        values: u32,
    },
    /// Rethrows the exception that the construct at this depth has caught.
    Rethrow(u32),
    /// Pops a reference to an exception and rethrows it.
    ThrowRef,
    /// Pops the reference to an exception, and pushes this many of its values.
    Unpack(u32),
    /// Pushes a reference to the exception that a handler has just branched with.
    Caught,

    Trap,
    /// Behaviour is undefined, for this reason.
    Undefined(&'static str),
    Unsupported(Sym),
}

#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// A relative branch depth. One past the outermost construct is the function body.
    Depth(u32),
    At(Pc),
}

/// An operation on a whole memory, table or segment.
#[derive(Clone, Copy, Debug)]
pub enum StorageOp {
    MemorySize(StorageId),
    MemoryGrow(StorageId),
    MemoryFill(StorageId),
    MemoryCopy { to: StorageId, from: StorageId },
    MemoryInit { to: StorageId, segment: StorageId },
    DataDrop(StorageId),
    TableGet(StorageId),
    TableSet(StorageId),
    TableSize(StorageId),
    TableGrow(StorageId),
    TableFill(StorageId),
    TableCopy { to: StorageId, from: StorageId },
    TableInit { to: StorageId, segment: StorageId },
    ElemDrop(StorageId),
}

#[derive(Clone, Debug, Default)]
pub struct Construct {
    pub is_loop: bool,
    pub params: u32,
    pub results: u32,
    /// The first operation inside the construct. `after` is the first one after it.
    pub start: Pc,
    pub after: Pc,
    /// The start of the `else` arm of an `if`, if it has one.
    pub else_start: Option<Pc>,
    pub handlers: Vec<Handler>,
    pub delegate: Option<u32>,
    pub finally: Option<Pc>,
}

#[derive(Clone, Copy, Debug)]
pub struct Handler {
    /// `None` for a catch-all.
    pub tag: Option<TagId>,
    /// An address for a clause of a `try`. For one of a `try_table`, a depth relative to the outside of the table.
    pub target: Target,
    /// Whether the handler receives the exception's values. With `takes_reference`, it receives a reference to the
    /// exception.
    pub takes_values: bool,
    pub takes_reference: bool,
}

/// A landing pad of a CFG.
#[derive(Clone, Copy, Debug)]
pub struct Pad {
    pub tag: Option<TagId>,
    pub start: Pc,
    /// The local that receives a reference to the caught exception.
    pub local: u32,
    /// The pad for exceptions that this one does not catch.
    pub outer: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct CallSite {
    pub callee: Callee,
    /// The function type, without the operand that selects an indirect callee.
    pub ty: Type,
    pub is_tail: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Direct(FunctionId),
    /// The top of the stack is an index into this table, where there must be a function of this type.
    Table(StorageId, TypeId),
    /// The top of the stack is a function reference, or in `mir` a function's address.
    Pointer,
}

impl Code {
    pub fn get_location(&self, pc: Pc) -> Location {
        Location { function: self.name, span: self.spans[pc as usize] }
    }

    pub fn iter_constants(&self) -> impl Iterator<Item = u64> {
        self.ops.iter().filter_map(|op| if let Op::Const(value) = *op { Some(value) } else { None })
    }
}

/// Appends ops to a function, and keeps track of the constructs that are open.
pub struct Builder {
    pub code: Code,
    /// The source of the operations being added.
    pub span: Span,
    open: Vec<usize>,
    scratch: Option<u32>,
}

impl Builder {
    pub fn new(name: Sym, ty: Type, locals: usize, span: Span) -> Builder {
        let code = Code {
            name,
            ty,
            locals: locals as u32,
            ops: Vec::new(),
            spans: Vec::new(),
            constructs: Vec::new(),
            tables: Vec::new(),
            calls: Vec::new(),
            pads: Vec::new(),
            invokes: FxHashMap::default(),
            block_count: 0,
            has_finally: false,
            has_effects: false,
        };
        Builder { code, span, open: Vec::new(), scratch: None }
    }

    pub fn next_pc(&self) -> Pc {
        self.code.ops.len() as Pc
    }

    pub fn push(&mut self, op: Op) {
        self.code.ops.push(op);
        self.code.spans.push(self.span);
    }

    /// Returns a local for a value that one instruction needs twice.
    pub fn get_scratch_local(&mut self) -> u32 {
        *self.scratch.get_or_insert_with(|| {
            self.code.locals += 1;
            self.code.locals - 1
        })
    }

    pub fn start_block(&mut self) {
        self.push(Op::BasicBlock(self.code.block_count));
        self.code.block_count += 1;
    }

    pub fn push_call(&mut self, site: CallSite) {
        self.push(Op::Call(self.code.calls.len() as u32));
        self.code.calls.push(site);
    }

    pub fn push_branch_table(&mut self, targets: Box<[Target]>) {
        self.push(Op::BranchTable(self.code.tables.len() as u32));
        self.code.tables.push(targets);
    }

    /// Returns the number of open constructs.
    pub fn nesting_depth(&self) -> u32 {
        self.open.len() as u32
    }

    /// Opens `construct`. `op` is [`Op::Enter`] or [`Op::If`].
    pub fn begin_construct(&mut self, op: fn(u32) -> Op, construct: Construct) {
        self.open.push(self.code.constructs.len());
        self.push(op(self.code.constructs.len() as u32));
        self.code.constructs.push(Construct { start: self.next_pc(), ..construct });
    }

    /// Ends one arm of the innermost construct, and returns the construct and the next arm's address.
    pub fn next_arm(&mut self) -> (&mut Construct, Pc) {
        self.push(Op::Branch(Target::Depth(0)));
        let index = *self.open.last().expect("the function was verified");
        let here = self.next_pc();
        (&mut self.code.constructs[index], here)
    }

    pub fn end_construct(&mut self, delegate: Option<u32>) {
        self.push(Op::EndConstruct);
        let index = self.open.pop().expect("the function was verified");
        let after = self.next_pc();
        let construct = &mut self.code.constructs[index];
        construct.after = after;
        construct.delegate = delegate;
        self.code.has_finally |= construct.finally.is_some();
    }
}
