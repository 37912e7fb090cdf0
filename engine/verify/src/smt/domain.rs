//! Implements [`Domain`] for SMT terms, so that the definitions which the interpreter runs also build
//! formulas.
//!
//! Float comparisons and conversions to integers are encoded on bit vectors, which solvers handle faster.

use num_bigint::BigUint;
use rewright_ir::arith::{ChoiceKind, Domain, FloatOp, Format, IntOp, MathFunction, Number, Rounding};

use super::terms::{Arithmetic, Op, Term, Terms};

impl Domain for Terms {
    type Bool = Term;
    type Bits = Term;

    fn bool_constant(&self, value: bool) -> Term {
        self.intern_constant(0, value.into())
    }

    fn not(&self, a: Term) -> Term {
        self.build_term(Op::Not, 0, &[a])
    }

    fn and(&self, a: Term, b: Term) -> Term {
        self.build_term(Op::And, 0, &[a, b])
    }

    fn or(&self, a: Term, b: Term) -> Term {
        self.build_term(Op::Or, 0, &[a, b])
    }

    fn constant(&self, bits: u32, value: u128) -> Term {
        self.intern_constant(bits, <BigUint as Number>::new(bits, value))
    }

    fn select(&self, condition: Term, if_true: Term, if_false: Term) -> Term {
        self.build_term(Op::Select, self.get_width(if_true), &[condition, if_true, if_false])
    }

    fn select_lazy(&self, condition: Term, if_true: impl FnOnce() -> Term, if_false: Term) -> Term {
        if self.is_false(condition) { if_false } else { self.select(condition, if_true(), if_false) }
    }

    fn replace_nan(&self, format: Format, is_nan: Term, nan: impl FnOnce() -> Term, number: Term) -> Term {
        self.build_term(Op::ReplaceNan(format), format.bits(), &[is_nan, nan(), number])
    }

    fn apply_int_op(&self, op: IntOp, bits: u32, a: &Term, b: &Term) -> Term {
        self.build_term(Op::Int(op), bits, &[*a, *b])
    }

    fn overflows(&self, op: IntOp, is_signed: bool, bits: u32, a: &Term, b: &Term) -> Term {
        let wide = if op == IntOp::Mul { 2 * bits } else { bits + 1 };
        let widened = |term: &Term| self.resize(is_signed, bits, wide, term);
        let exact = self.apply_int_op(op, wide, &widened(a), &widened(b));
        self.not(self.is_equal(&exact, &widened(&self.resize(false, wide, bits, &exact))))
    }

    fn is_equal(&self, a: &Term, b: &Term) -> Term {
        self.build_term(Op::Equal, 0, &[*a, *b])
    }

    fn is_less(&self, is_signed: bool, _: u32, a: &Term, b: &Term) -> Term {
        self.build_term(Op::Less { is_signed }, 0, &[*a, *b])
    }

    fn resize(&self, is_signed: bool, from: u32, to: u32, a: &Term) -> Term {
        self.build_term(Op::Resize { is_signed: is_signed && from < to }, to, &[*a])
    }

    fn apply_float_op(&self, op: FloatOp, format: Format, a: &Term, b: &Term) -> Term {
        self.build_float_op(Arithmetic::Binary(op), format, &[a, b])
    }

    fn fused_multiply_add(&self, format: Format, operands: [&Term; 3]) -> Term {
        self.build_float_op(Arithmetic::MultiplyAdd, format, &operands)
    }

    fn square_root(&self, format: Format, a: &Term) -> Term {
        self.build_float_op(Arithmetic::SquareRoot, format, &[a])
    }

    fn round(&self, rounding: Rounding, format: Format, a: &Term) -> Term {
        self.build_float_op(Arithmetic::Round(rounding), format, &[a])
    }

    fn is_float_less(&self, format: Format, a: &Term, b: &Term) -> Term {
        let bits = format.bits();
        let operands = [a, b].map(|term| self.strip_nan_payload(format, term));
        // As sign-and-magnitude integers, with both zeros equal, the numbers keep their order.
        let [a, b] = operands.map(|term| self.apply_sign(format, term, self.clear_sign_bit(format, term)));
        let [x, y] = operands.map(|term| self.is_magnitude_below(format, term, format.infinity() + 1));
        self.and(self.and(x, y), self.is_less(true, bits, &a, &b))
    }

    fn convert(&self, from: Format, to: Format, a: &Term) -> Term {
        self.build_term(
            Op::Float(Arithmetic::FromFloat(from), to),
            to.bits(),
            &[self.strip_nan_payload(from, a)],
        )
    }

    fn float_to_integer(&self, format: Format, is_signed: bool, bits: u32, a: &Term) -> (Term, Term) {
        let a = self.strip_nan_payload(format, a);
        let fraction = format.fraction_bits();
        let one = format.convert_integer(1, false);
        let wide = bits.max(format.bits());
        let with =
            |op, term: Term, value: u128| self.apply_int_op(op, wide, &term, &self.constant(wide, value));
        let magnitude = self.resize(false, format.bits(), wide, &self.clear_sign_bit(format, a));
        let significand = with(IntOp::Or, with(IntOp::And, magnitude, (1 << fraction) - 1), 1 << fraction);
        // At this exponent the significand equals the integer.
        let integer_exponent = self.constant(wide, (one >> fraction) + u128::from(fraction));
        let exponent = with(IntOp::LShr, magnitude, fraction.into());
        let shifted =
            |op, x, y| self.apply_int_op(op, wide, &significand, &self.apply_int_op(IntOp::Sub, wide, x, y));
        let integer = self.select(
            self.is_less(false, wide, &exponent, &integer_exponent),
            shifted(IntOp::LShr, &integer_exponent, &exponent),
            shifted(IntOp::Shl, &exponent, &integer_exponent),
        );
        let integer = self.resize(false, wide, bits, &integer);
        let is_below_power =
            |power: u32| self.is_magnitude_below(format, a, format.scale_exponent(one, power.into()));
        let is_negative = self.is_sign_set(format, a);
        let fits = if is_signed {
            let is_minimum = self
                .and(is_below_power(bits), self.is_equal(&integer, &self.constant(bits, 1 << (bits - 1))));
            self.or(is_below_power(bits - 1), self.and(is_negative, is_minimum))
        } else {
            self.select(is_negative, is_below_power(0), is_below_power(bits))
        };
        (self.apply_sign(format, a, integer), fits)
    }

    fn integer_to_float(&self, is_signed: bool, _: u32, format: Format, a: &Term) -> Term {
        self.build_term(Op::Float(Arithmetic::FromInteger { is_signed }, format), format.bits(), &[*a])
    }

    fn apply_math(&self, function: MathFunction, format: Format, operands: &[Term]) -> Term {
        let bits = if function == MathFunction::Exponent { 32 } else { format.bits() };
        self.build_term(Op::Math(function, format), bits, operands)
    }

    /// The rounding error of a function such as `sin` is part of that uninterpreted function.
    fn choose_bool(&self, freedom: ChoiceKind) -> Term {
        if freedom == ChoiceKind::LastUlp { self.bool_constant(false) } else { self.choose_bits(0) }
    }

    fn choose_bits(&self, bits: u32) -> Term {
        let choice = self.new_variable(bits);
        self.choices.borrow_mut().push(choice);
        choice
    }
}

impl Terms {
    fn build_float_op(&self, arithmetic: Arithmetic, format: Format, operands: &[&Term]) -> Term {
        let operands: Vec<Term> = operands.iter().map(|term| self.strip_nan_payload(format, term)).collect();
        self.build_term(Op::Float(arithmetic, format), format.bits(), &operands)
    }

    /// Returns `term` without its nondeterministic NaN payload, so that a chain of operations is independent
    /// of it.
    fn strip_nan_payload(&self, format: Format, term: &Term) -> Term {
        let node = self.get_node(*term);
        if node.op == Op::ReplaceNan(format) { node.operands[2] } else { *term }
    }

    fn clear_sign_bit(&self, format: Format, a: Term) -> Term {
        self.apply_int_op(IntOp::And, format.bits(), &a, &self.constant(format.bits(), format.sign_bit() - 1))
    }

    fn is_magnitude_below(&self, format: Format, a: Term, magnitude: u128) -> Term {
        self.is_less(
            false,
            format.bits(),
            &self.clear_sign_bit(format, a),
            &self.constant(format.bits(), magnitude),
        )
    }

    fn is_sign_set(&self, format: Format, a: Term) -> Term {
        self.is_less(true, format.bits(), &a, &self.constant(format.bits(), 0))
    }

    /// Returns `integer`, negated if the sign bit of `float` is set.
    fn apply_sign(&self, format: Format, float: Term, integer: Term) -> Term {
        let bits = self.get_width(integer);
        let negated = self.apply_int_op(IntOp::Sub, bits, &self.constant(bits, 0), &integer);
        self.select(self.is_sign_set(format, float), negated, integer)
    }
}
