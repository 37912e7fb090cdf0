//! The opcodes of LLVM's WebAssembly target, 13 to 22, by family.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::braces::expand_braces;
use crate::{Effects, Sym};

#[derive(Clone, Debug)]
pub(super) struct Opcode {
    pub name: Sym,
    pub defs: RangeInclusive<usize>,
    pub operands: RangeInclusive<usize>,
    pub effects: Effects,
    pub role: Role,
}

/// The role of an opcode in control flow and in expression trees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    /// A target-independent opcode, which has no implicit operands.
    Generic,
    /// A label or debug instruction, which produces no code.
    Position,
    Argument,
    Call,
    /// `BR`, whose one operand is its target.
    Jump,
    /// A target, then a condition.
    BranchIf,
    /// An index, then the targets.
    BranchTable,
    Begin(Scope),
    End(Scope),
    Else,
    Catch,
    CatchAll,
    Delegate,
    Rethrow,
    EndFunction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Block,
    Loop,
    If,
    Try,
    TryTable,
}

impl Opcode {
    /// Returns the implicit operands that LLVM's `BuildMI` adds.
    pub fn implicit_operands(&self) -> Option<&'static str> {
        match self.role {
            Role::Generic | Role::Position => None,
            Role::Argument => Some("implicit $arguments"),
            Role::Call => Some("implicit-def $arguments, implicit $sp32, implicit $sp64"),
            Role::Begin(_) | Role::End(_) | Role::Else | Role::EndFunction => {
                Some("implicit-def $value_stack, implicit $value_stack")
            }
            _ => Some("implicit-def $arguments"),
        }
    }

    /// Returns an error if no count in `defs` or in `operands` is valid. They are ranges because of
    /// variadic holes.
    pub fn check_counts(
        &self,
        defs: RangeInclusive<usize>,
        operands: RangeInclusive<usize>,
    ) -> Result<(), String> {
        for (verb, noun, expected, actual) in
            [("defines", "register", &self.defs, defs), ("takes", "operand", &self.operands, operands)]
        {
            if actual.start() > expected.end() || actual.end() < expected.start() {
                let count = match (*expected.start(), *expected.end()) {
                    (min, ANY) => format!("at least {min}"),
                    (min, max) if min == max => min.to_string(),
                    (min, max) => format!("{min} to {max}"),
                };
                let plural = if count.ends_with(" 1") || count == "1" { "" } else { "s" };
                return Err(format!("`{}` {verb} {count} {noun}{plural}, not {}", self.name, actual.start()));
            }
        }
        Ok(())
    }
}

impl Role {
    /// Returns the indices, among `count` main operands, of those that are a target block or depth.
    pub fn target_indices(self, count: usize) -> std::ops::Range<usize> {
        match self {
            Role::Jump | Role::BranchIf | Role::Delegate | Role::Rethrow => 0..count.min(1),
            Role::BranchTable => count.min(1)..count,
            _ => 0..0,
        }
    }

    pub fn is_branch(self) -> bool {
        matches!(self, Role::Jump | Role::BranchIf | Role::BranchTable)
    }
}

pub(super) fn find_by_name(name: &[u8]) -> Option<&'static Opcode> {
    TABLE.by_name.get(name).map(|&index| &TABLE.opcodes[index])
}

pub(super) fn find_by_sym(opcode: Sym) -> Option<&'static Opcode> {
    TABLE.by_sym.get(&opcode).map(|&index| &TABLE.opcodes[index])
}

pub(super) fn get_role(opcode: Sym) -> Role {
    find_by_sym(opcode).map_or(Role::Plain, |opcode| opcode.role)
}

pub(super) fn opcode_names() -> impl Iterator<Item = &'static str> {
    TABLE.opcodes.iter().map(|opcode| opcode.name.as_str())
}

pub(super) const ANY: usize = usize::MAX;

struct Table {
    opcodes: Vec<Opcode>,
    by_name: FxHashMap<&'static [u8], usize>,
    by_sym: FxHashMap<Sym, usize>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut opcodes = Vec::new();
    for (names, defs, operands, effects, role) in list_families() {
        let names =
            ABBREVIATIONS.iter().fold(names.to_owned(), |names, (short, long)| names.replace(short, long));
        for name in expand_braces(&names) {
            opcodes.push(Opcode {
                name: Sym::new(&name),
                defs: defs.clone(),
                operands: operands.clone(),
                effects,
                role,
            });
        }
    }
    let by_name =
        opcodes.iter().enumerate().map(|(index, opcode)| (opcode.name.as_str().as_bytes(), index)).collect();
    let by_sym = opcodes.iter().enumerate().map(|(index, opcode)| (opcode.name, index)).collect();
    Table { opcodes, by_name, by_sym }
});

const ABBREVIATIONS: [(&str, &str); 8] = [
    ("<int>", "{I32,I64}"),
    ("<float>", "{F32,F64}"),
    ("<ref>", "{FUNCREF,EXTERNREF,EXNREF}"),
    ("<class>", "{I32,I64,F32,F64,V128,FUNCREF,EXTERNREF,EXNREF}"),
    ("<ints>", "{I8x16,I16x8,I32x4,I64x2}"),
    ("<floats>", "{F16x8,F32x4,F64x2}"),
    ("<wide>", "{I16x8,I32x4,I64x2}"),
    ("<a>", "{A32,A64}"),
];

/// Names, the number of registers defined, the number of main operands, effects and role.
type Family = (&'static str, RangeInclusive<usize>, RangeInclusive<usize>, Effects, Role);

#[rustfmt::skip]
fn list_families() -> Vec<Family> {
    use Role::*;
    let pure = Effects::empty();
    let pinned = Effects::PINNED;
    let traps = Effects::TRAPS;
    let reads = Effects::READS;
    let writes = Effects::WRITES;
    let pad = Effects::PAD | Effects::PINNED;
    let load = reads | traps;
    let store = writes | traps;
    let atomic = reads | writes | traps | pinned;
    let branch = Effects::TERMINATOR;
    let exit = Effects::TERMINATOR | Effects::BARRIER;
    let call = Effects::CALL | Effects::THROWS | reads | writes | traps;
    vec![
        ("BR", 0..=0, 1..=1, exit, Jump),
        ("BR_{IF,UNLESS}", 0..=0, 2..=2, branch, BranchIf),
        ("BR_TABLE_<int>", 0..=0, 2..=ANY, exit, BranchTable),
        ("{,FALLTHROUGH_}RETURN", 0..=0, 0..=ANY, exit, Plain),
        ("UNREACHABLE", 0..=0, 0..=0, exit | traps, Plain),
        ("DEBUG_UNREACHABLE", 0..=0, 0..=0, pinned | traps, Plain),
        ("BLOCK", 0..=0, 1..=1, pinned, Begin(Scope::Block)),
        ("LOOP", 0..=0, 1..=1, pinned, Begin(Scope::Loop)),
        ("IF", 0..=0, 2..=2, pinned, Begin(Scope::If)),
        ("TRY", 0..=0, 1..=1, pinned, Begin(Scope::Try)),
        ("TRY_TABLE", 0..=0, 1..=ANY, pinned, Begin(Scope::TryTable)),
        ("ELSE", 0..=0, 0..=0, pinned, Else),
        ("END_BLOCK", 0..=0, 0..=0, pinned, End(Scope::Block)),
        ("END_LOOP", 0..=0, 0..=0, pinned, End(Scope::Loop)),
        ("END_IF", 0..=0, 0..=0, pinned, End(Scope::If)),
        ("END_TRY", 0..=0, 0..=0, pinned, End(Scope::Try)),
        ("END_TRY_TABLE", 0..=0, 0..=0, pinned, End(Scope::TryTable)),
        ("END_FUNCTION", 0..=0, 0..=0, exit | pinned, EndFunction),

        ("CATCH{,_LEGACY,_REF}", 0..=ANY, 1..=1, pad, Catch),
        ("CATCH_ALL{,_LEGACY}", 0..=0, 0..=0, pad, CatchAll),
        ("CATCH_ALL_REF", 1..=1, 0..=0, pad, CatchAll),
        ("DELEGATE", 0..=0, 1..=1, branch | pinned, Delegate),
        ("THROW", 0..=0, 1..=ANY, exit | Effects::THROWS, Plain),
        ("THROW_REF", 0..=0, 1..=1, exit | Effects::THROWS, Plain),
        ("RETHROW", 0..=0, 1..=1, exit | Effects::THROWS, Rethrow),
        ("CATCHRET", 0..=0, 2..=2, exit | pinned, Plain),
        ("CLEANUPRET", 0..=0, 0..=1, exit | pinned, Plain),

        ("CALL", 0..=ANY, 1..=ANY, call, Call),
        ("CALL_INDIRECT", 0..=ANY, 3..=ANY, call, Call),
        ("RET_CALL", 0..=0, 1..=ANY, call | exit, Call),
        ("RET_CALL_INDIRECT", 0..=0, 3..=ANY, call | exit, Call),
        ("CALL_{PARAMS,RESULTS} RET_CALL_RESULTS ADJCALLSTACK{DOWN,UP}", 0..=ANY, 0..=ANY, Effects::ANYTHING, Plain),
        ("ARGUMENT_{i32,i64,f32,f64,v16i8,v8i16,v4i32,v2i64,v8f16,v4f32,v2f64,funcref,externref,exnref}",
            1..=1, 1..=1, pinned, Argument),

        ("{EH,GC,ANNOTATION}_LABEL", 0..=0, 1..=1, pinned, Position),
        ("DBG_{VALUE,VALUE_LIST,INSTR_REF,PHI,LABEL}", 0..=0, 1..=ANY, Effects::DEBUG, Position),
        ("COPY", 1..=1, 1..=1, pure, Generic),
        ("IMPLICIT_DEF", 1..=1, 0..=0, pure, Generic),
        ("PHI", 1..=1, 0..=ANY, Effects::PHI, Generic),
        ("KILL FAKE_USE LIFETIME_{START,END} CFI_INSTRUCTION JUMP_TABLE_DEBUG_INFO MEMBARRIER", 0..=ANY, 0..=ANY, pinned, Generic),
        ("INLINEASM{,_BR}", 0..=ANY, 0..=ANY, reads | writes | traps | pinned, Generic),

        ("NOP COMPILER_FENCE", 0..=0, 0..=0, pinned, Plain),
        ("ATOMIC_FENCE DATA_DROP", 0..=0, 1..=1, writes | pinned, Plain),
        ("COPY_<class> CONST_{I32,I64,F32,F64} REF_IS_NULL_<ref>", 1..=1, 1..=1, pure, Plain),
        ("REF_NULL_<ref>", 1..=1, 0..=1, pure, Plain),
        ("REF_TEST_FUNCREF", 1..=1, 2..=2, pure, Plain),
        ("TEE_<class>", 2..=2, 1..=1, pure, Plain),
        ("SELECT_<class>", 1..=1, 3..=3, pure, Plain),
        ("DROP_<class>", 0..=0, 1..=1, pinned, Plain),
        ("{GLOBAL,LOCAL}_GET_<class> TABLE_SIZE MEMORY_SIZE_<a>", 1..=1, 1..=1, reads, Plain),
        ("{GLOBAL,LOCAL}_SET_<class>", 0..=0, 2..=2, writes, Plain),
        ("LOCAL_TEE_<class> MEMORY_GROW_<a>", 1..=1, 2..=2, reads | writes, Plain),
        ("TABLE_GET_<ref>", 1..=1, 2..=2, load, Plain),
        ("TABLE_SET_<ref>", 0..=0, 3..=3, store, Plain),
        ("TABLE_GROW_<ref>", 1..=1, 3..=3, reads | writes, Plain),
        ("TABLE_FILL_<ref> {MEMORY_FILL,MEMSET}_<a>", 0..=0, 4..=4, store, Plain),
        ("TABLE_COPY {MEMORY_COPY,MEMORY_INIT,MEMCPY}_<a>", 0..=0, 5..=5, load | store, Plain),

        ("LOAD_{I32,I64,F32,F64,V128,F16_F32}_<a> LOAD{8,16}_{S,U}_<int>_<a> LOAD32_{S,U}_I64_<a> \
          LOAD{8,16,32,64}_SPLAT_<a> LOAD_ZERO_{32,64,I32x4,I64x2}_<a> LOAD_EXTEND_{S,U}_<wide>_<a>",
            1..=1, 3..=3, load, Plain),
        ("STORE_{I32,I64,F32,F64,V128,F16_F32}_<a> STORE{8,16}_<int>_<a> STORE32_I64_<a>", 0..=0, 4..=4, store, Plain),
        ("LOAD_LANE_{8,16,32,64,I8x16,I16x8,I32x4,I64x2}_<a>", 1..=1, 5..=5, load, Plain),
        ("STORE_LANE_<ints>_<a>", 0..=0, 5..=5, store, Plain),
        ("ATOMIC_LOAD{,8_U,16_U}_<int>_<a> ATOMIC_LOAD32_U_I64_<a>", 1..=1, 3..=3, atomic, Plain),
        ("ATOMIC_STORE{,8,16}_<int>_<a> ATOMIC_STORE32_I64_<a>", 0..=0, 4..=4, atomic, Plain),
        ("ATOMIC_RMW{,8_U,16_U}_{ADD,SUB,AND,OR,XOR,XCHG}_<int>_<a> ATOMIC_RMW32_U_{ADD,SUB,AND,OR,XOR,XCHG}_I64_<a> \
          MEMORY_ATOMIC_NOTIFY_<a>", 1..=1, 4..=4, atomic, Plain),
        ("ATOMIC_RMW{,8_U,16_U}_CMPXCHG_<int>_<a> ATOMIC_RMW32_U_CMPXCHG_I64_<a> MEMORY_ATOMIC_WAIT{32,64}_<a>",
            1..=1, 5..=5, atomic, Plain),

        ("{ADD,SUB,MUL,AND,OR,XOR,SHL,SHR_S,SHR_U,ROTL,ROTR,EQ,NE}_<int> {LT,GT,LE,GE}_{S,U}_<int> \
          {ADD,SUB,MUL,DIV,MIN,MAX,COPYSIGN,EQ,NE,LT,GT,LE,GE}_<float>", 1..=1, 2..=2, pure, Plain),
        ("{DIV,REM}_{S,U}_<int>", 1..=1, 2..=2, traps, Plain),
        ("{CLZ,CTZ,POPCNT,EQZ}_<int> {ABS,NEG,SQRT,CEIL,FLOOR,TRUNC,NEAREST}_<float> I32_WRAP_I64 I64_EXTEND_{S,U}_I32 \
          I32_EXTEND{8,16}_S_I32 I64_EXTEND{8,16,32}_S_I64 <int>_TRUNC_{S,U}_SAT_<float> FP_TO_{S,U}INT_<int>_<float> \
          <float>_CONVERT_{S,U}_<int> F64_PROMOTE_F32 F32_DEMOTE_F64 I32_REINTERPRET_F32 F32_REINTERPRET_I32 \
          I64_REINTERPRET_F64 F64_REINTERPRET_I64", 1..=1, 1..=1, pure, Plain),
        ("<int>_TRUNC_{S,U}_<float>", 1..=1, 1..=1, traps, Plain),
        ("I64_{ADD,SUB}128", 2..=2, 4..=4, pure, Plain),
        ("I64_MUL_WIDE_{S,U}", 2..=2, 2..=2, pure, Plain),

        ("CONST_V128_<ints> CONST_V128_{F32x4,F64x2}", 1..=1, 2..=16, pure, Plain),
        ("SHUFFLE", 1..=1, 18..=18, pure, Plain),
        ("NOT ANYTRUE POPCNT_I8x16 {ABS,NEG,SPLAT,ALLTRUE,BITMASK}_<ints> \
          {ABS,NEG,SPLAT,SQRT,CEIL,FLOOR,TRUNC,NEAREST}_<floats> extend_{low,high}_{s,u}_<wide> \
          {fp_to_sint,fp_to_uint,extadd_pairwise_s,extadd_pairwise_u}_{I16x8,I32x4} {s,u}int_to_fp_{F16x8,F32x4} \
          int_wasm_extadd_pairwise_{,un}signed_{I16x8,I32x4} int_wasm_relaxed_trunc_{,un}signed{,_zero}_I32x4 \
          trunc_sat_zero_{s,u}_I32x4 {convert_low_s,convert_low_u,promote_low}_F64x2 demote_zero_F32x4",
            1..=1, 1..=1, pure, Plain),
        ("AND OR XOR ANDNOT DOT RELAXED_DOT {,RELAXED_}SWIZZLE {ADD,SUB,EQ,NE,SHL,SHR_S,SHR_U}_<ints> MUL_<wide> \
          {LT,GT,LE,GE}_S_<ints> {LT_U,GT_U,LE_U,GE_U,MIN_S,MIN_U,MAX_S,MAX_U}_{I8x16,I16x8,I32x4} \
          {ADD_SAT_S,ADD_SAT_U,SUB_SAT_S,SUB_SAT_U,AVGR_U,NARROW_S,NARROW_U}_{I8x16,I16x8} \
          {ADD,SUB,MUL,DIV,MIN,MAX,PMIN,PMAX,EQ,NE,LT,GT,LE,GE}_<floats> EXTMUL_{LOW,HIGH}_{S,U}_<wide> \
          {Q15MULR_SAT_S,RELAXED_Q15MULR_S}_I16x8 SIMD_RELAXED_F{MIN,MAX}_{F32x4,F64x2} \
          EXTRACT_LANE_{I8x16,I16x8}_{s,u} EXTRACT_LANE_{I32x4,I64x2} EXTRACT_LANE_<floats>",
            1..=1, 2..=2, pure, Plain),
        ("BITSELECT RELAXED_DOT_{ADD,BFLOAT} {REPLACE_LANE,LANESELECT}_<ints> {REPLACE_LANE,MADD,NMADD}_<floats>",
            1..=1, 3..=3, pure, Plain),
    ]
}
