//! A pattern for one instruction, with the matcher's tests precomputed.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use rewright_ir::{Attrs, Dialect, Hole, HoleKind, Inst, Snippet, Sym, Type, TypeKind, Value};
use smallvec::SmallVec;

/// Most matches read none of the boxed fields, and so touch little memory.
pub struct InstPattern {
    pub snippet: Box<Snippet>,
    /// Empty if the opcode is a hole.
    pub opcodes: SmallVec<[Sym; 4]>,
    /// Attributes that an instruction must not have.
    pub excluded: SmallVec<[Sym; 4]>,
    /// Attributes that an instruction must have.
    pub(crate) attrs: Attrs,
    pub(crate) opcode_hole: PackedOption<Hole>,
    pub(crate) result_hole: PackedOption<Hole>,
    /// The registers defined and the trailing operands are tested only if the pattern has some.
    pub(crate) defs: Option<Box<OperandTests>>,
    pub(crate) main: OperandTests,
    pub(crate) trailing: Option<Box<OperandTests>>,
    /// The tests of the result type and of the auxiliary type.
    pub(crate) types: [TypeTest; 2],
}

pub(crate) struct OperandTests {
    /// The tests of all operands except the variadic hole.
    pub tests: SmallVec<[OperandTest; 3]>,
    /// The number of tests before the variadic hole, and that hole unless it is a wildcard.
    pub variadic_hole: Option<(usize, Option<Hole>)>,
}

#[derive(Clone, Copy)]
pub(crate) enum OperandTest {
    /// Matches any operand of this type, and binds it to the hole if there is one.
    Hole(Option<Hole>, TypeTest),
    Literal(Value),
}

#[derive(Clone, Copy)]
pub(crate) enum TypeTest {
    Any,
    Bind(Hole),
    /// A type that may contain holes.
    Literal(Type),
}

impl InstPattern {
    /// `snippet` is one instruction.
    pub(crate) fn new(snippet: Snippet, dialect: &dyn Dialect) -> InstPattern {
        let data = &snippet.code[Inst::new(0)];
        let mut opcodes = SmallVec::new();
        if snippet.opcodes.is_empty() {
            opcodes.push(data.opcode);
            opcodes.extend(dialect.get_covered_opcodes(data.opcode));
        }
        let mut excluded = dialect.significant_attributes();
        excluded.retain(|&key| !data.attrs.has(key));
        let if_written =
            |operands: &[Value]| (!operands.is_empty()).then(|| OperandTests::new(&snippet, operands).into());
        let types = [Some(data.ty), Some(data.aux).filter(|&aux| aux != Type::VOID)];
        InstPattern {
            opcodes,
            excluded: excluded.into_iter().collect(),
            attrs: data.attrs,
            opcode_hole: snippet.opcodes.first().map(|&(_, hole)| hole).into(),
            result_hole: snippet.results.first().map(|&(_, hole)| hole).into(),
            defs: if_written(data.def_operands()),
            main: OperandTests::new(&snippet, data.main_operands()),
            trailing: if_written(data.trailing_operands()),
            types: types.map(|ty| TypeTest::new(&snippet, ty)),
            snippet: snippet.into(),
        }
    }
}

impl OperandTests {
    fn new(snippet: &Snippet, operands: &[Value]) -> OperandTests {
        let mut tests = SmallVec::new();
        let mut many = None;
        for &operand in operands {
            match operand {
                Value::Hole(hole) if snippet.holes[hole].is_variadic && many.is_none() => {
                    many = Some((tests.len(), get_named_hole(snippet, hole)))
                }
                Value::Hole(hole) => tests.push(OperandTest::Hole(
                    get_named_hole(snippet, hole),
                    TypeTest::new(snippet, snippet.holes[hole].ty),
                )),
                _ => tests.push(OperandTest::Literal(operand)),
            }
        }
        OperandTests { tests, variadic_hole: many }
    }
}

impl TypeTest {
    fn new(snippet: &Snippet, ty: Option<Type>) -> TypeTest {
        match ty.map(|ty| (ty, ty.kind())) {
            None => TypeTest::Any,
            Some((_, &TypeKind::Hole(hole))) => {
                get_named_hole(snippet, hole).map_or(TypeTest::Any, TypeTest::Bind)
            }
            Some((ty, _)) => TypeTest::Literal(ty),
        }
    }
}

fn get_named_hole(snippet: &Snippet, hole: Hole) -> Option<Hole> {
    (snippet.holes[hole].kind != HoleKind::Wildcard).then_some(hole)
}
