//! The scalar operations: which opcode or intrinsic each belongs to, the types that it accepts, and its
//! definition.

use super::domain::DomainExt;
use super::float::Floats;
use super::{
    Comparison, Domain, Flags, FloatOp, Format, IntOp, MathFunction, NanRule, OperationResult, Rounding,
    Value, integer,
};
use crate::llvm::semantics::{AtomicRmwOperation, Intrinsic, Opcode, Predicate};
use crate::{Attrs, Type, TypeKind};

/// The type of an operand or a result. A vector operation applies the scalar one to each element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Int(u32),
    Float(Format),
}

impl Scalar {
    pub fn of(ty: Type) -> Option<Scalar> {
        match *ty.kind() {
            TypeKind::Float(kind) => Format::of(kind).map(Scalar::Float),
            _ => ty.bits().map(Scalar::Int),
        }
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        match self {
            Scalar::Int(bits) => bits,
            Scalar::Float(format) => format.bits(),
        }
    }
}

/// An intrinsic's immediate arguments are operands like any other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Int(IntOp),
    Compare(Comparison),
    /// `trunc`, `zext` and `sext`.
    Resize {
        is_signed: bool,
    },
    Select,
    /// The flags of a `phi` or a `call`, applied to its result.
    Identity,
    /// Returns the first operand if the comparison is true, and otherwise the second: `smax`, `smin`, `umax`,
    /// `umin`.
    Extremum(Comparison),
    Abs,
    CountOnes,
    CountZeros {
        is_leading: bool,
    },
    Reverse {
        unit: u32,
    },
    Funnel {
        is_left: bool,
    },
    Saturating {
        op: IntOp,
        is_signed: bool,
    },
    /// The second result of `sadd.with.overflow` and its like. The first is that of [`Operation::Int`].
    Overflows {
        op: IntOp,
        is_signed: bool,
    },
    ThreeWay {
        is_signed: bool,
    },
    /// This and the next three compute the value that an `atomicrmw` stores.
    Nand,
    Increment,
    Decrement,
    ConditionalSubtract,
    Float(FloatOp),
    CompareFloats(Comparison),
    Negate,
    Magnitude,
    CopySign,
    SquareRoot,
    Round(Rounding),
    MultiplyAdd {
        may_round: bool,
    },
    FloatExtremum {
        is_max: bool,
        rule: NanRule,
    },
    Canonicalize,
    IsClass,
    /// `fpext` and `fptrunc`.
    Convert,
    ToInteger {
        is_signed: bool,
        saturates: bool,
    },
    FromInteger {
        is_signed: bool,
    },
    /// `lrint` and `lround`.
    RoundToInteger(Rounding),
    Math(MathFunction),
}

use Operation::*;

impl Operation {
    /// Returns the operation of an instruction with `opcode` and `attrs`, or `None` if it is not scalar arithmetic.
    pub fn from_opcode(opcode: Opcode, attrs: Attrs) -> Option<Operation> {
        Some(match opcode {
            Opcode::Add => Int(IntOp::Add),
            Opcode::Sub => Int(IntOp::Sub),
            Opcode::Mul => Int(IntOp::Mul),
            Opcode::UDiv => Int(IntOp::UDiv),
            Opcode::SDiv => Int(IntOp::SDiv),
            Opcode::URem => Int(IntOp::URem),
            Opcode::SRem => Int(IntOp::SRem),
            Opcode::Shl => Int(IntOp::Shl),
            Opcode::LShr => Int(IntOp::LShr),
            Opcode::AShr => Int(IntOp::AShr),
            Opcode::And => Int(IntOp::And),
            Opcode::Or => Int(IntOp::Or),
            Opcode::Xor => Int(IntOp::Xor),
            Opcode::FAdd => Float(FloatOp::Add),
            Opcode::FSub => Float(FloatOp::Sub),
            Opcode::FMul => Float(FloatOp::Mul),
            Opcode::FDiv => Float(FloatOp::Div),
            Opcode::FRem => Float(FloatOp::Rem),
            Opcode::ICmp => Compare(Predicate::of(attrs)?.to_integer_comparison()?),
            Opcode::FCmp => CompareFloats(Predicate::of(attrs)?.to_float_comparison()?),
            Opcode::Select => Select,
            Opcode::FNeg => Negate,
            Opcode::FpExt | Opcode::FpTrunc => Convert,
            Opcode::Trunc | Opcode::ZExt | Opcode::SExt => Resize { is_signed: opcode == Opcode::SExt },
            Opcode::FpToSi | Opcode::FpToUi => {
                ToInteger { is_signed: opcode == Opcode::FpToSi, saturates: false }
            }
            Opcode::SiToFp | Opcode::UiToFp => FromInteger { is_signed: opcode == Opcode::SiToFp },
            _ => return None,
        })
    }

    /// Returns the operation of `intrinsic`, or `None` if it is not scalar arithmetic.
    pub fn from_intrinsic(intrinsic: Intrinsic) -> Option<Operation> {
        use Intrinsic as I;
        Some(match intrinsic {
            I::FptosiSat | I::FptouiSat => {
                ToInteger { is_signed: intrinsic == I::FptosiSat, saturates: true }
            }
            I::SaddSat | I::UaddSat => Saturating { op: IntOp::Add, is_signed: intrinsic == I::SaddSat },
            I::SsubSat | I::UsubSat => Saturating { op: IntOp::Sub, is_signed: intrinsic == I::SsubSat },
            I::SshlSat | I::UshlSat => Saturating { op: IntOp::Shl, is_signed: intrinsic == I::SshlSat },
            I::SaddWithOverflow => Overflows { op: IntOp::Add, is_signed: true },
            I::UaddWithOverflow => Overflows { op: IntOp::Add, is_signed: false },
            I::SsubWithOverflow => Overflows { op: IntOp::Sub, is_signed: true },
            I::UsubWithOverflow => Overflows { op: IntOp::Sub, is_signed: false },
            I::SmulWithOverflow => Overflows { op: IntOp::Mul, is_signed: true },
            I::UmulWithOverflow => Overflows { op: IntOp::Mul, is_signed: false },
            I::IsFpclass => IsClass,
            I::Smax => Extremum(Comparison::SIGNED | Comparison::GREATER),
            I::Smin => Extremum(Comparison::SIGNED | Comparison::LESS),
            I::Umax => Extremum(Comparison::GREATER),
            I::Umin => Extremum(Comparison::LESS),
            I::Abs => Abs,
            I::Ctpop => CountOnes,
            I::Ctlz | I::Cttz => CountZeros { is_leading: intrinsic == I::Ctlz },
            I::Bitreverse => Reverse { unit: 1 },
            I::Bswap => Reverse { unit: 8 },
            I::Fshl | I::Fshr => Funnel { is_left: intrinsic == I::Fshl },
            I::Scmp | I::Ucmp => ThreeWay { is_signed: intrinsic == I::Scmp },
            I::Fabs => Magnitude,
            I::Copysign => CopySign,
            I::Sqrt => SquareRoot,
            I::Floor => Round(Rounding::TowardNegative),
            I::Ceil => Round(Rounding::TowardPositive),
            I::Trunc => Round(Rounding::TowardZero),
            I::Round => Round(Rounding::NearestTiesToAway),
            I::Rint | I::Nearbyint | I::Roundeven => Round(Rounding::NearestTiesToEven),
            I::Lround | I::Llround => RoundToInteger(Rounding::NearestTiesToAway),
            I::Lrint | I::Llrint => RoundToInteger(Rounding::NearestTiesToEven),
            I::Fma | I::Fmuladd => MultiplyAdd { may_round: intrinsic == I::Fmuladd },
            I::Minnum | I::Maxnum => {
                FloatExtremum { is_max: intrinsic == I::Maxnum, rule: NanRule::IgnoresQuiet }
            }
            I::Minimum | I::Maximum => {
                FloatExtremum { is_max: intrinsic == I::Maximum, rule: NanRule::Propagates }
            }
            I::Minimumnum | I::Maximumnum => {
                FloatExtremum { is_max: intrinsic == I::Maximumnum, rule: NanRule::Ignores }
            }
            I::Canonicalize => Canonicalize,
            _ => Math(MathFunction::from_name(intrinsic.name())?),
        })
    }

    /// Returns the operation that computes the value which an `atomicrmw` stores, or `None` for `xchg`.
    pub fn from_atomic_rmw(operation: AtomicRmwOperation) -> Option<Operation> {
        use AtomicRmwOperation as Rmw;
        match operation {
            Rmw::Xchg => None,
            Rmw::Add => Some(Int(IntOp::Add)),
            Rmw::Sub => Some(Int(IntOp::Sub)),
            Rmw::And => Some(Int(IntOp::And)),
            Rmw::Or => Some(Int(IntOp::Or)),
            Rmw::Xor => Some(Int(IntOp::Xor)),
            Rmw::FAdd => Some(Float(FloatOp::Add)),
            Rmw::FSub => Some(Float(FloatOp::Sub)),
            Rmw::Nand => Some(Nand),
            Rmw::UIncWrap => Some(Increment),
            Rmw::UDecWrap => Some(Decrement),
            Rmw::USubCond => Some(ConditionalSubtract),
            Rmw::USubSat => Operation::from_intrinsic(Intrinsic::UsubSat),
            Rmw::Max => Operation::from_intrinsic(Intrinsic::Smax),
            Rmw::Min => Operation::from_intrinsic(Intrinsic::Smin),
            Rmw::UMax => Operation::from_intrinsic(Intrinsic::Umax),
            Rmw::UMin => Operation::from_intrinsic(Intrinsic::Umin),
            Rmw::FMax => Operation::from_intrinsic(Intrinsic::Maxnum),
            Rmw::FMin => Operation::from_intrinsic(Intrinsic::Minnum),
            Rmw::FMaximum => Operation::from_intrinsic(Intrinsic::Maximum),
            Rmw::FMinimum => Operation::from_intrinsic(Intrinsic::Minimum),
        }
    }

    /// Returns the operation that combines two elements, if `intrinsic` is a `llvm.vector.reduce`.
    pub fn from_reduction(intrinsic: Intrinsic) -> Option<Operation> {
        use Intrinsic as I;
        match intrinsic {
            I::VectorReduceAdd => Some(Int(IntOp::Add)),
            I::VectorReduceMul => Some(Int(IntOp::Mul)),
            I::VectorReduceAnd => Some(Int(IntOp::And)),
            I::VectorReduceOr => Some(Int(IntOp::Or)),
            I::VectorReduceXor => Some(Int(IntOp::Xor)),
            I::VectorReduceFadd => Some(Float(FloatOp::Add)),
            I::VectorReduceFmul => Some(Float(FloatOp::Mul)),
            I::VectorReduceSmax => Operation::from_intrinsic(I::Smax),
            I::VectorReduceSmin => Operation::from_intrinsic(I::Smin),
            I::VectorReduceUmax => Operation::from_intrinsic(I::Umax),
            I::VectorReduceUmin => Operation::from_intrinsic(I::Umin),
            I::VectorReduceFmax => Operation::from_intrinsic(I::Maxnum),
            I::VectorReduceFmin => Operation::from_intrinsic(I::Minnum),
            I::VectorReduceFmaximum => Operation::from_intrinsic(I::Maximum),
            I::VectorReduceFminimum => Operation::from_intrinsic(I::Minimum),
            _ => None,
        }
    }

    /// Returns whether the operation is defined on these types. No others may be passed to
    /// [`Operation::apply`].
    pub fn accepts_types(self, operands: &[Scalar], result: Scalar) -> bool {
        use Scalar::{Float as F, Int as I};
        let all_are_result = |count| operands.len() == count && operands.iter().all(|&ty| ty == result);
        match (self, operands, result) {
            (Identity, ..) => all_are_result(1),
            (Select, &[I(1), a, b], _) => a == result && b == result,
            (
                Int(_) | Extremum(_) | Saturating { .. } | Nand | Increment | Decrement | ConditionalSubtract,
                _,
                I(_),
            ) => all_are_result(2),
            (Compare(_) | Overflows { .. }, [I(a), I(b)], I(1)) | (ThreeWay { .. }, [I(a), I(b)], I(_)) => {
                a == b
            }
            (Abs | CountZeros { .. }, &[I(a), I(1)], I(bits)) => a == bits,
            (CountOnes | Reverse { .. }, _, I(_)) => all_are_result(1),
            (Funnel { .. }, _, I(_)) | (MultiplyAdd { .. }, _, F(_)) => all_are_result(3),
            (Float(_) | CopySign | FloatExtremum { .. }, _, F(_)) => all_are_result(2),
            (CompareFloats(_), [F(a), F(b)], I(1)) => a == b,
            (Negate | Magnitude | Round(_) | Canonicalize, _, F(_)) => all_are_result(1),
            (SquareRoot, _, F(format)) => all_are_result(1) && format.bits() <= 64,
            (Math(function @ MathFunction::Host(_)), _, F(format)) => {
                all_are_result(function.float_operand_count()) && format.bits() <= 64
            }
            (Math(MathFunction::Ldexp), &[a, I(..=32)], F(_))
            | (Math(MathFunction::Fraction), &[a], F(_)) => a == result,
            (Math(MathFunction::Powi), &[a, I(..=32)], F(format)) => a == result && format.bits() <= 64,
            (Resize { .. }, [I(_)], I(_))
            | (IsClass, [F(_), I(32)], I(1))
            | (Convert, [F(_)], F(_))
            | (ToInteger { .. } | RoundToInteger(_) | Math(MathFunction::Exponent), [F(_)], I(..=128))
            | (FromInteger { .. }, [I(..=128)], F(_)) => true,
            _ => false,
        }
    }

    /// Returns the result for `operands` that may be poison.
    pub fn evaluate<D: Domain>(
        self,
        d: &D,
        flags: Flags,
        types: &[Scalar],
        result: Scalar,
        operands: &[Value<D>],
    ) -> OperationResult<D> {
        let bits: Vec<D::Bits> = operands.iter().map(|operand| operand.bits.clone()).collect();
        let OperationResult { bits: value, poison, mut undefined } =
            self.apply(d, flags, types, result, &bits);
        let is_poison = |index: usize| operands[index].poison.clone();
        let inherited = if self == Select {
            let is_second = d.is_zero(1, &bits[0]);
            d.or(
                is_poison(0),
                d.or(d.and(d.not(is_second.clone()), is_poison(1)), d.and(is_second, is_poison(2))),
            )
        } else {
            (0..operands.len()).fold(d.bool_constant(false), |any, index| d.or(any, is_poison(index)))
        };
        if let Int(op) = self
            && op.is_division()
        {
            // A poison dividend may be the minimum signed integer.
            let by_minus_one = d.and_lazy(matches!(op, IntOp::SDiv | IntOp::SRem), || {
                d.is_equal(&bits[1], &d.all_ones(result.bits()))
            });
            undefined = d.or(d.or(undefined, is_poison(1)), d.and(is_poison(0), by_minus_one));
        }
        OperationResult { bits: value, poison: d.or(poison, inherited), undefined }
    }

    /// Returns the result for operands `x` that are not poison. It is inlined, so that a caller with a
    /// constant operation gets only the code of that operation.
    #[inline(always)]
    pub fn apply<D: Domain>(
        self,
        d: &D,
        flags: Flags,
        types: &[Scalar],
        result: Scalar,
        x: &[D::Bits],
    ) -> OperationResult<D> {
        let bits = types[0].bits();
        let to = result.bits();
        let a = &x[0];
        // An operation on integers ignores `format`.
        let format = match (types[0], result) {
            (Scalar::Float(format), _) | (_, Scalar::Float(format)) => format,
            _ => Format::Double,
        };
        let floats = Floats { d, format, flags };
        let pass_through = |value| {
            if matches!(result, Scalar::Float(_)) {
                floats.finish_bitwise(&[], value)
            } else {
                d.make_defined(value)
            }
        };
        match self {
            Int(op) => op.apply(d, flags, bits, a, &x[1]),
            Compare(predicate) => predicate.apply(d, flags, bits, a, &x[1]),
            Resize { is_signed } => integer::resize(d, is_signed, flags, bits, to, a),
            Select => pass_through(d.select(d.is_zero(1, a), x[2].clone(), x[1].clone())),
            Identity => pass_through(a.clone()),
            Extremum(predicate) => d.make_defined(d.select(
                predicate.compare_integers(d, bits, a, &x[1]),
                a.clone(),
                x[1].clone(),
            )),
            Abs => integer::abs(d, bits, a, &x[1]),
            CountOnes => d.make_defined(integer::count_ones(d, bits, a)),
            CountZeros { is_leading } => integer::count_zeros(d, is_leading, bits, a, &x[1]),
            Reverse { unit } => d.make_defined(integer::reverse_units(d, unit, bits, a)),
            Funnel { is_left } => d.make_defined(integer::funnel_shift(d, is_left, bits, [a, &x[1], &x[2]])),
            Saturating { op, is_signed } => integer::apply_saturating(d, op, is_signed, bits, a, &x[1]),
            Overflows { op, is_signed } => {
                d.make_defined(d.bool_to_bit(d.overflows(op, is_signed, bits, a, &x[1])))
            }
            ThreeWay { is_signed } => {
                d.make_defined(integer::compare_three_way(d, is_signed, bits, to, a, &x[1]))
            }
            Nand => d.make_defined(d.apply_int_op(
                IntOp::Xor,
                bits,
                &d.apply_int_op(IntOp::And, bits, a, &x[1]),
                &d.all_ones(bits),
            )),
            Increment => d.make_defined(integer::increment_wrapping(d, bits, a, &x[1])),
            Decrement => d.make_defined(integer::decrement_wrapping(d, bits, a, &x[1])),
            ConditionalSubtract => d.make_defined(d.select(
                d.is_less(false, bits, a, &x[1]),
                a.clone(),
                d.apply_int_op(IntOp::Sub, bits, a, &x[1]),
            )),
            Float(op) => floats.apply_binary(op, a, &x[1]),
            CompareFloats(predicate) => floats.compare(predicate, a, &x[1]),
            Negate => floats.finish_bitwise(&[], floats.flip_sign(a)),
            Magnitude => floats.finish_bitwise(&[], floats.clear_sign(a)),
            CopySign => floats
                .finish_bitwise(&[a, &x[1]], floats.with_sign(a, &floats.choose_zero_sign(x[1].clone()))),
            SquareRoot => floats.finish_arithmetic(&[a], d.square_root(format, &floats.flush_subnormal(a))),
            Round(rounding) => {
                floats.finish_arithmetic(&[a], d.round(rounding, format, &floats.flush_subnormal(a)))
            }
            MultiplyAdd { may_round } => floats.multiply_add(may_round, [a, &x[1], &x[2]]),
            FloatExtremum { is_max, rule } => floats.apply_min_max(is_max, rule, a, &x[1]),
            Canonicalize => floats.canonicalize(a),
            IsClass => d.make_defined(d.bool_to_bit(floats.is_in_class(a, &x[1], 32))),
            Convert => floats.convert_format(if let Scalar::Float(to) = result { to } else { format }, a),
            ToInteger { is_signed, saturates } => floats.to_integer(is_signed, saturates, to, a),
            FromInteger { is_signed } => {
                let is_negative = d.and_lazy(flags.contains(Flags::NNEG), || d.is_negative(bits, a));
                d.poison_if(is_negative, d.integer_to_float(is_signed, bits, format, a))
            }
            RoundToInteger(rounding) => {
                let (integer, is_in_range) =
                    d.float_to_integer(format, true, to, &d.round(rounding, format, a));
                d.make_defined(d.select_lazy(d.not(is_in_range), || d.choose_bits(to), integer))
            }
            Math(function @ MathFunction::Exponent) => {
                d.make_defined(d.resize(true, 32, to, &d.apply_math(function, format, x)))
            }
            Math(function @ (MathFunction::Ldexp | MathFunction::Powi)) => {
                floats.apply_math(function, &[a.clone(), d.resize(true, types[1].bits(), 32, &x[1])], 1)
            }
            Math(function) => floats.apply_math(function, x, x.len()),
        }
    }
}
