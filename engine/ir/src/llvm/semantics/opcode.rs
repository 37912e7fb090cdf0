//! Opcodes, comparison predicates, atomic orderings and the operations of `atomicrmw`.

use std::ops::RangeInclusive;

use super::{Attribute, OpcodeClass};
use crate::arith::Comparison;
use crate::{Attrs, Effects, InstData};

interned_enum! {
    /// The opcode of an instruction, a constant expression or a debug record.
    Opcode {
        Add = "add", Sub = "sub", Mul = "mul", Shl = "shl", LShr = "lshr", AShr = "ashr", And = "and",
        Or = "or", Xor = "xor", UDiv = "udiv", SDiv = "sdiv", URem = "urem", SRem = "srem", FAdd = "fadd",
        FSub = "fsub", FMul = "fmul", FDiv = "fdiv", FRem = "frem", FNeg = "fneg", Freeze = "freeze",
        ICmp = "icmp", FCmp = "fcmp", Trunc = "trunc", ZExt = "zext", SExt = "sext", FpTrunc = "fptrunc",
        FpExt = "fpext", FpToUi = "fptoui", FpToSi = "fptosi", UiToFp = "uitofp", SiToFp = "sitofp",
        PtrToInt = "ptrtoint", PtrToAddr = "ptrtoaddr", IntToPtr = "inttoptr", BitCast = "bitcast",
        AddrSpaceCast = "addrspacecast", Select = "select", Phi = "phi", Alloca = "alloca", Load = "load",
        Store = "store", GetElementPtr = "getelementptr", Fence = "fence", CmpXchg = "cmpxchg",
        AtomicRmw = "atomicrmw", ExtractElement = "extractelement", InsertElement = "insertelement",
        ShuffleVector = "shufflevector", ExtractValue = "extractvalue", InsertValue = "insertvalue",
        VaArg = "va_arg", Call = "call", Invoke = "invoke", CallBr = "callbr", Ret = "ret", Br = "br",
        Switch = "switch", IndirectBr = "indirectbr", Resume = "resume", Unreachable = "unreachable",
        LandingPad = "landingpad", CatchSwitch = "catchswitch", CatchPad = "catchpad",
        CleanupPad = "cleanuppad", CatchRet = "catchret", CleanupRet = "cleanupret", DbgValue = "#dbg_value",
        DbgDeclare = "#dbg_declare", DbgDeclareValue = "#dbg_declare_value", DbgAssign = "#dbg_assign",
        DbgLabel = "#dbg_label",
    }
}

impl Opcode {
    /// Returns `None` if `inst` has an opcode of a later LLVM version.
    #[inline]
    pub fn of(inst: &InstData) -> Option<Opcode> {
        Opcode::from_sym(inst.opcode)
    }

    #[inline]
    pub const fn class(self) -> OpcodeClass {
        use Opcode::*;
        match self {
            Add | Sub | Mul | Shl | LShr | AShr | And | Or | Xor => OpcodeClass::IntBinary,
            UDiv | SDiv | URem | SRem => OpcodeClass::Division,
            FAdd | FSub | FMul | FDiv | FRem => OpcodeClass::FloatBinary,
            Trunc | ZExt | SExt | FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp => OpcodeClass::Cast,
            PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast => OpcodeClass::Cast,
            FNeg => OpcodeClass::FNeg,
            Freeze => OpcodeClass::Freeze,
            ICmp => OpcodeClass::ICmp,
            FCmp => OpcodeClass::FCmp,
            Select => OpcodeClass::Select,
            Phi => OpcodeClass::Phi,
            Alloca => OpcodeClass::Alloca,
            Load => OpcodeClass::Load,
            Store => OpcodeClass::Store,
            GetElementPtr => OpcodeClass::GetElementPtr,
            Fence => OpcodeClass::Fence,
            CmpXchg => OpcodeClass::CmpXchg,
            AtomicRmw => OpcodeClass::AtomicRmw,
            ExtractElement => OpcodeClass::ExtractElement,
            InsertElement => OpcodeClass::InsertElement,
            ShuffleVector => OpcodeClass::ShuffleVector,
            ExtractValue => OpcodeClass::ExtractValue,
            InsertValue => OpcodeClass::InsertValue,
            VaArg => OpcodeClass::VaArg,
            Call => OpcodeClass::Call,
            Invoke => OpcodeClass::Invoke,
            CallBr => OpcodeClass::CallBr,
            Ret => OpcodeClass::Ret,
            Br => OpcodeClass::Br,
            Switch => OpcodeClass::Switch,
            IndirectBr => OpcodeClass::IndirectBr,
            Resume => OpcodeClass::Resume,
            Unreachable => OpcodeClass::Unreachable,
            LandingPad => OpcodeClass::LandingPad,
            CatchSwitch => OpcodeClass::CatchSwitch,
            CatchRet => OpcodeClass::CatchRet,
            CleanupRet => OpcodeClass::CleanupRet,
            CatchPad | CleanupPad => OpcodeClass::FuncletPad,
            DbgValue | DbgDeclare | DbgDeclareValue => OpcodeClass::Debug(3),
            DbgAssign => OpcodeClass::Debug(6),
            DbgLabel => OpcodeClass::Debug(1),
        }
    }

    /// Returns the allowed numbers of main operands.
    pub fn arity(self) -> RangeInclusive<usize> {
        self.class().arity()
    }

    /// Returns the effects of `inst`, which has this opcode.
    pub fn get_effects(self, inst: &InstData) -> Effects {
        self.class().get_effects(inst)
    }

    /// Returns whether the two operands commute. For a comparison, see [`Predicate::is_equality`].
    pub fn is_commutative(self) -> bool {
        use Opcode::*;
        matches!(self, Add | Mul | And | Or | Xor | FAdd | FMul)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Opcode::Shl | Opcode::LShr | Opcode::AShr)
    }
}

interned_enum! {
    /// The predicate of an `icmp` or an `fcmp`. `Ugt`, `Uge`, `Ult` and `Ule` belong to both: they are unsigned
    /// for integers and unordered for floats.
    Predicate {
        Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Sgt = "sgt", Sge = "sge",
        Slt = "slt", Sle = "sle", False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt",
        Ole = "ole", One = "one", Ord = "ord", Ueq = "ueq", Une = "une", Uno = "uno", True = "true",
    }
}

impl Predicate {
    /// The predicates of `icmp`, in LLVM's order.
    pub const INTEGER: &[Predicate] = {
        use Predicate::*;
        &[Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
    };
    /// The predicates of `fcmp`, in LLVM's order.
    pub const FLOAT: &[Predicate] = {
        use Predicate::*;
        &[False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Ueq, Ugt, Uge, Ult, Ule, Une, Uno, True]
    };

    /// Returns the predicate among `attrs`, the attributes of a comparison.
    #[inline]
    pub fn of(attrs: Attrs) -> Option<Predicate> {
        Predicate::from_sym(attrs.get_word(Attribute::Predicate)?)
    }

    /// Returns whether it tests for equality or inequality, so that the operands commute.
    pub fn is_equality(self) -> bool {
        use Predicate::*;
        matches!(self, Eq | Ne | Oeq | One | Ueq | Une)
    }

    /// Returns `None` if this is not a predicate of `icmp`.
    pub fn to_integer_comparison(self) -> Option<Comparison> {
        use Predicate::*;
        match self {
            Eq | Ne | Ugt | Uge | Ult | Ule => Some(self.get_ordered_outcomes()),
            Sgt | Sge | Slt | Sle => Some(self.get_ordered_outcomes() | Comparison::SIGNED),
            False | Oeq | Ogt | Oge | Olt | Ole | One | Ord | Ueq | Une | Uno | True => None,
        }
    }

    /// Returns `None` if this is not a predicate of `fcmp`.
    pub fn to_float_comparison(self) -> Option<Comparison> {
        use Predicate::*;
        match self {
            False | Oeq | Ogt | Oge | Olt | Ole | One | Ord => Some(self.get_ordered_outcomes()),
            Ueq | Ugt | Uge | Ult | Ule | Une | Uno | True => {
                Some(self.get_ordered_outcomes() | Comparison::UNORDERED)
            }
            Eq | Ne | Sgt | Sge | Slt | Sle => None,
        }
    }

    /// Returns those of less, equal and greater for which the predicate is true.
    fn get_ordered_outcomes(self) -> Comparison {
        use Predicate::*;
        match self {
            False | Uno => Comparison::empty(),
            Eq | Oeq | Ueq => Comparison::EQUAL,
            Ne | One | Une => Comparison::LESS | Comparison::GREATER,
            Ugt | Sgt | Ogt => Comparison::GREATER,
            Uge | Sge | Oge => Comparison::GREATER | Comparison::EQUAL,
            Ult | Slt | Olt => Comparison::LESS,
            Ule | Sle | Ole => Comparison::LESS | Comparison::EQUAL,
            Ord | True => Comparison::LESS | Comparison::EQUAL | Comparison::GREATER,
        }
    }
}

interned_enum! {
    /// The memory ordering of an atomic instruction.
    AtomicOrdering {
        Unordered = "unordered", Monotonic = "monotonic", Acquire = "acquire", Release = "release",
        AcqRel = "acq_rel", SeqCst = "seq_cst",
    }
}

impl AtomicOrdering {
    /// Returns the ordering among `attrs`. For a `cmpxchg`, this is the ordering on success.
    pub fn of(attrs: Attrs) -> Option<AtomicOrdering> {
        AtomicOrdering::from_sym(attrs.get_word(Attribute::Ordering)?)
    }

    /// Returns the ordering on failure among `attrs`, the attributes of a `cmpxchg`.
    pub fn of_failure(attrs: Attrs) -> Option<AtomicOrdering> {
        AtomicOrdering::from_sym(attrs.get_word(Attribute::FailureOrdering)?)
    }
}

interned_enum! {
    /// The operation of an `atomicrmw`.
    AtomicRmwOperation {
        Xchg = "xchg", Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or", Xor = "xor",
        Max = "max", Min = "min", UMax = "umax", UMin = "umin", UIncWrap = "uinc_wrap",
        UDecWrap = "udec_wrap", USubCond = "usub_cond", USubSat = "usub_sat", FAdd = "fadd", FSub = "fsub",
        FMax = "fmax", FMin = "fmin", FMaximum = "fmaximum", FMinimum = "fminimum",
    }
}

impl AtomicRmwOperation {
    /// Returns the operation among `attrs`, or `None` for one of a later LLVM version.
    pub fn of(attrs: Attrs) -> Option<AtomicRmwOperation> {
        AtomicRmwOperation::from_sym(attrs.get_word(Attribute::Operation)?)
    }
}
