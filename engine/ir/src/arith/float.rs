//! The definitions of the floating-point operations, with their fast-math flags and nondeterministic results.

use super::domain::DomainExt;
use super::{ChoiceKind, Comparison, Domain, Flags, FloatOp, Format, IntOp, MathFunction, OperationResult};

bitflags::bitflags! {
    /// The mask of `llvm.is.fpclass` and `nofpclass`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FloatClass: u16 {
        const SNAN = 1;
        const QNAN = 1 << 1;
        const NINF = 1 << 2;
        const NNORM = 1 << 3;
        const NSUB = 1 << 4;
        const NZERO = 1 << 5;
        const PZERO = 1 << 6;
        const PSUB = 1 << 7;
        const PNORM = 1 << 8;
        const PINF = 1 << 9;
        const NAN = 3;
        const INF = 516;
        const NORM = 264;
        const SUB = 144;
        const ZERO = 96;
        const ALL = 1023;
    }
}

impl FloatClass {
    /// Parses space-separated class names such as `nan pinf`.
    pub fn parse_names(names: &str) -> FloatClass {
        names
            .split_whitespace()
            .filter_map(|name| FloatClass::from_name(&name.to_ascii_uppercase()))
            .collect()
    }

    pub fn contains_value<D: Domain>(self, d: &D, format: Format, a: &D::Bits) -> D::Bool {
        Floats { d, format, flags: Flags::empty() }.is_in_class(a, &d.constant(16, self.bits().into()), 16)
    }
}

/// How a minimum or a maximum treats one NaN operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NanRule {
    /// `minimum` returns a NaN.
    Propagates,
    /// `minimumnum` returns the other operand.
    Ignores,
    /// `minnum` returns the other operand, but may return a NaN for a signalling NaN.
    IgnoresQuiet,
}

/// Operations in one format under one set of flags.
pub(super) struct Floats<'d, D> {
    pub d: &'d D,
    pub format: Format,
    pub flags: Flags,
}

impl<D: Domain> Floats<'_, D> {
    #[inline(always)]
    fn constant(&self, value: u128) -> D::Bits {
        self.d.constant(self.format.bits(), value)
    }

    #[inline(always)]
    fn apply_mask(&self, op: IntOp, a: &D::Bits, mask: u128) -> D::Bits {
        self.d.with_constant(op, self.format.bits(), a, mask)
    }

    #[inline(always)]
    pub fn clear_sign(&self, a: &D::Bits) -> D::Bits {
        self.apply_mask(IntOp::And, a, self.format.sign_bit() - 1)
    }

    fn get_sign(&self, a: &D::Bits) -> D::Bits {
        self.apply_mask(IntOp::And, a, self.format.sign_bit())
    }

    pub fn flip_sign(&self, a: &D::Bits) -> D::Bits {
        self.apply_mask(IntOp::Xor, a, self.format.sign_bit())
    }

    pub fn with_sign(&self, a: &D::Bits, sign: &D::Bits) -> D::Bits {
        self.d.apply_int_op(IntOp::Or, self.format.bits(), &self.clear_sign(a), &self.get_sign(sign))
    }

    #[inline(always)]
    fn is_below(&self, a: &D::Bits, magnitude: u128) -> D::Bool {
        self.d.is_less(false, self.format.bits(), &self.clear_sign(a), &self.constant(magnitude))
    }

    #[inline(always)]
    fn is_nan(&self, a: &D::Bits) -> D::Bool {
        self.d.not(self.is_below(a, self.format.infinity() + 1))
    }

    fn is_signalling(&self, a: &D::Bits) -> D::Bool {
        self.d.and(self.is_nan(a), self.is_below(a, self.format.infinity() | self.format.quiet_bit()))
    }

    /// Returns whether the class of `a` is in `mask`, which has `bits` bits.
    pub fn is_in_class(&self, a: &D::Bits, mask: &D::Bits, bits: u32) -> D::Bool {
        let d = self.d;
        let infinity = self.format.infinity();
        let class = |class: FloatClass| d.constant(bits, class.bits().into());
        let is_negative = d.is_negative(self.format.bits(), a);
        let signed = |negative, positive| d.select(is_negative.clone(), class(negative), class(positive));
        let classes = [
            (infinity | self.format.quiet_bit(), class(FloatClass::SNAN)),
            (infinity + 1, signed(FloatClass::NINF, FloatClass::PINF)),
            (infinity, signed(FloatClass::NNORM, FloatClass::PNORM)),
            (self.format.min_normal(), signed(FloatClass::NSUB, FloatClass::PSUB)),
            (1, signed(FloatClass::NZERO, FloatClass::PZERO)),
        ];
        let actual_class = classes.into_iter().fold(class(FloatClass::QNAN), |above, (end, class)| {
            d.select(self.is_below(a, end), class, above)
        });
        d.not(d.is_zero(bits, &d.apply_int_op(IntOp::And, bits, &actual_class, mask)))
    }

    /// Returns whether any of `numbers` violates `nnan` or `ninf`.
    #[inline(always)]
    fn violates_flags(&self, numbers: &[&D::Bits]) -> D::Bool {
        let d = self.d;
        d.and_lazy(self.flags.intersects(Flags::NNAN | Flags::NINF), || {
            numbers.iter().fold(d.bool_constant(false), |is_violated, a| {
                let is_infinite = || d.is_equal(&self.clear_sign(a), &self.constant(self.format.infinity()));
                let is_nan = d.and_lazy(self.flags.contains(Flags::NNAN), || self.is_nan(a));
                d.or(is_violated, d.or(is_nan, d.and_lazy(self.flags.contains(Flags::NINF), is_infinite)))
            })
        })
    }

    /// Returns `a`. Under `nsz`, a zero gets a nondeterministic sign.
    #[inline(always)]
    pub fn choose_zero_sign(&self, a: D::Bits) -> D::Bits {
        match self.flags.contains(Flags::NSZ) {
            true => {
                self.d.choose_between(ChoiceKind::Result, self.is_below(&a, 1), a.clone(), self.flip_sign(&a))
            }
            false => a,
        }
    }

    /// Returns `a`. Under `Flags::FLUSHES`, a subnormal number may nondeterministically become a zero.
    #[inline(always)]
    pub fn flush_subnormal(&self, a: &D::Bits) -> D::Bits {
        if !self.flags.contains(Flags::FLUSHES) {
            return a.clone();
        }
        let d = self.d;
        let is_subnormal = d.and(self.is_below(a, self.format.min_normal()), d.not(self.is_below(a, 1)));
        let flushed = || {
            let zero = d.choose_between(
                ChoiceKind::Result,
                d.bool_constant(true),
                self.get_sign(a),
                self.constant(0),
            );
            d.choose_between(ChoiceKind::Result, d.bool_constant(true), a.clone(), zero)
        };
        d.select_lazy(is_subnormal, flushed, a.clone())
    }

    /// Applies the fast-math flags to the `result` of an operation that only moves bits.
    #[inline(always)]
    pub fn finish_bitwise(&self, operands: &[&D::Bits], result: D::Bits) -> OperationResult<D> {
        self.d.poison_if(
            self.d.or(self.violates_flags(operands), self.violates_flags(&[&result])),
            self.choose_zero_sign(result),
        )
    }

    /// Applies flushing, NaN propagation and the fast-math flags to the `result` of an arithmetic operation.
    #[inline(always)]
    pub fn finish_arithmetic(&self, operands: &[&D::Bits], result: D::Bits) -> OperationResult<D> {
        let is_nan = self.is_nan(&result);
        let nan = || self.choose_nan(operands);
        self.finish_bitwise(
            operands,
            self.d.replace_nan(self.format, is_nan, nan, self.flush_subnormal(&result)),
        )
    }

    /// Returns a nondeterministic NaN: of either sign, with no payload or with that of an operand, which may
    /// stay signalling.
    #[cold]
    fn choose_nan(&self, operands: &[&D::Bits]) -> D::Bits {
        let d = self.d;
        let quiet = self.format.quiet_bit();
        let quieted = |a| self.apply_mask(IntOp::Or, a, quiet);
        let preferred = self.constant(self.format.infinity() | quiet);
        let first = (operands.iter().rev())
            .fold(self.flip_sign(&preferred), |later, a| d.select(self.is_nan(a), quieted(a), later));
        let mut nan =
            d.choose_between(ChoiceKind::Nan, d.bool_constant(true), self.clear_sign(&first), preferred);
        for (index, a) in operands.iter().enumerate() {
            if index > 0 {
                nan = d.choose_between(ChoiceKind::Nan, self.is_nan(a), nan, self.clear_sign(&quieted(a)));
            }
            nan = d.choose_between(ChoiceKind::Nan, self.is_signalling(a), nan, self.clear_sign(a));
        }
        let nan = self.with_sign(&nan, &first);
        d.choose_between(ChoiceKind::Nan, d.bool_constant(true), nan.clone(), self.flip_sign(&nan))
    }

    #[inline(always)]
    pub fn apply_binary(&self, op: FloatOp, a: &D::Bits, b: &D::Bits) -> OperationResult<D> {
        // The sign of a zero divisor is the only one that affects more than the sign of a zero result.
        let right = if op == FloatOp::Div {
            self.choose_zero_sign(self.flush_subnormal(b))
        } else {
            self.flush_subnormal(b)
        };
        self.finish_arithmetic(
            &[a, b],
            self.d.apply_float_op(op, self.format, &self.flush_subnormal(a), &right),
        )
    }

    #[inline(always)]
    pub fn compare(&self, predicate: Comparison, a: &D::Bits, b: &D::Bits) -> OperationResult<D> {
        let d = self.d;
        let x = self.flush_subnormal(a);
        let y = self.flush_subnormal(b);
        let less = d.is_float_less(self.format, &x, &y);
        let greater = d.is_float_less(self.format, &y, &x);
        let unordered = d.or(self.is_nan(a), self.is_nan(b));
        let equal = d.not(d.or(unordered.clone(), d.or(less.clone(), greater.clone())));
        let case = |outcome, holds| d.and(d.bool_constant(predicate.contains(outcome)), holds);
        let holds = d.or(
            d.or(case(Comparison::LESS, less), case(Comparison::GREATER, greater)),
            d.or(case(Comparison::EQUAL, equal), case(Comparison::UNORDERED, unordered)),
        );
        d.poison_if(self.violates_flags(&[a, b]), d.bool_to_bit(holds))
    }

    /// Computes `fma`, or `fmuladd` if `may_round` allows the product to be rounded.
    pub fn multiply_add(&self, may_round: bool, operands: [&D::Bits; 3]) -> OperationResult<D> {
        let d = self.d;
        let [a, b, c] = operands.map(|operand| self.flush_subnormal(operand));
        let mut result = d.fused_multiply_add(self.format, [&a, &b, &c]);
        if may_round {
            let rounded = d.apply_float_op(
                FloatOp::Add,
                self.format,
                &d.apply_float_op(FloatOp::Mul, self.format, &a, &b),
                &c,
            );
            let both_nan = d.and(self.is_nan(&rounded), self.is_nan(&result));
            result = d.choose_between(ChoiceKind::Result, d.not(both_nan), rounded, result);
        }
        self.finish_arithmetic(&operands, result)
    }

    pub fn apply_min_max(&self, is_max: bool, rule: NanRule, a: &D::Bits, b: &D::Bits) -> OperationResult<D> {
        let d = self.d;
        let x = self.flush_subnormal(a);
        let y = self.flush_subnormal(b);
        let (low, high) = if is_max { (&y, &x) } else { (&x, &y) };
        let are_zeros = d.and(self.is_below(low, 1), self.is_below(high, 1));
        let is_first = d.or(
            d.is_float_less(self.format, low, high),
            d.and(are_zeros, d.is_negative(self.format.bits(), low)),
        );
        let ordered = d.select(is_first, x.clone(), y.clone());
        let nan = self.constant(self.format.infinity() | self.format.quiet_bit());
        let number = d.select(self.is_nan(a), y, d.select(self.is_nan(b), x, ordered));
        let result = match rule {
            NanRule::Propagates => d.select(d.or(self.is_nan(a), self.is_nan(b)), nan, number),
            NanRule::Ignores => number,
            NanRule::IgnoresQuiet => d.choose_between(
                ChoiceKind::Nan,
                d.or(self.is_signalling(a), self.is_signalling(b)),
                number,
                nan,
            ),
        };
        self.finish_arithmetic(&[a, b], result)
    }

    /// Computes `llvm.canonicalize`, which must make a NaN quiet.
    pub fn canonicalize(&self, a: &D::Bits) -> OperationResult<D> {
        let quiet =
            self.d.select(self.is_nan(a), self.apply_mask(IntOp::Or, a, self.format.quiet_bit()), a.clone());
        self.finish_arithmetic(&[&quiet], quiet.clone())
    }

    /// Computes `fpext` or `fptrunc`. A NaN's payload keeps its high bits.
    pub fn convert_format(&self, to: Format, a: &D::Bits) -> OperationResult<D> {
        let d = self.d;
        let from = self.format;
        let target = Floats { format: to, ..*self };
        let payload = || {
            let bits = from.bits().max(to.bits());
            let fraction =
                d.resize(false, from.bits(), bits, &self.apply_mask(IntOp::And, a, 2 * from.quiet_bit() - 1));
            let op = if to.fraction_bits() > from.fraction_bits() { IntOp::Shl } else { IntOp::LShr };
            let moved = d.with_constant(
                op,
                bits,
                &fraction,
                to.fraction_bits().abs_diff(from.fraction_bits()).into(),
            );
            let moved = d.resize(false, bits, to.bits(), &moved);
            let moved = d.select(d.is_zero(to.bits(), &moved), target.constant(to.quiet_bit()), moved);
            let nan = target.apply_mask(IntOp::Or, &moved, to.infinity());
            d.select(d.is_negative(from.bits(), a), target.flip_sign(&nan), nan)
        };
        let result = d.select_lazy(self.is_nan(a), payload, d.convert(from, to, &self.flush_subnormal(a)));
        let outcome = target.finish_arithmetic(&[&result], result.clone());
        OperationResult { poison: d.or(outcome.poison, self.violates_flags(&[a])), ..outcome }
    }

    pub fn to_integer(&self, is_signed: bool, saturates: bool, bits: u32, a: &D::Bits) -> OperationResult<D> {
        let d = self.d;
        let (result, is_in_range) = d.float_to_integer(self.format, is_signed, bits, a);
        if !saturates {
            return d.poison_if(d.not(is_in_range), result);
        }
        let (min, max) = d.get_limits(is_signed, bits);
        let limit = d.select(d.is_negative(self.format.bits(), a), min, max);
        d.make_defined(d.select(is_in_range, result, d.select(self.is_nan(a), d.constant(bits, 0), limit)))
    }

    /// Applies `function` to `operands`, of which the first `float_count` are floats.
    pub fn apply_math(
        &self,
        function: MathFunction,
        operands: &[D::Bits],
        float_count: usize,
    ) -> OperationResult<D> {
        let d = self.d;
        let mut arguments = operands.to_vec();
        for operand in &mut arguments[..float_count] {
            *operand = self.choose_zero_sign(self.flush_subnormal(operand));
        }
        let mut result = d.apply_math(function, self.format, &arguments);
        if !function.is_exact() {
            let is_ordinary =
                d.and(d.not(self.is_below(&result, 1)), self.is_below(&result, self.format.infinity() - 1));
            let neighbour = || {
                let step = |op| self.apply_mask(op, &result, 1);
                let adjacent =
                    || d.select(d.choose_bool(ChoiceKind::LastUlp), step(IntOp::Add), step(IntOp::Sub));
                d.select_lazy(d.choose_bool(ChoiceKind::LastUlp), adjacent, result.clone())
            };
            result = d.select_lazy(is_ordinary, neighbour, result.clone());
        }
        self.finish_arithmetic(&operands[..float_count].iter().collect::<Vec<_>>(), result)
    }
}
