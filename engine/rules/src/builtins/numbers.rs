//! Built-ins for arbitrary-precision integers and for comparison.

use num_bigint::BigInt;
use num_traits::Signed;

use super::{Builtin, Role};
use crate::context::EvalContext;
use crate::diagnostic::{EvalResult, RuleDiagnostic};
use crate::value::{Tag, Val};

/// Twice the widest integer type that LLVM allows.
const MAX_BITS: u64 = 1 << 24;

pub(super) const ALL: &[Builtin] = builtins! {
    /// Whether two values are equal. Lists and tuples are equal when their elements are.
    "T == T: Bool" (cx, a, b) where role = Role::Equality => cx.heap.are_equal(a, b),
    /// Whether two values differ.
    "T != T: Bool" (cx, a, b) where role = Role::Inequality => !cx.heap.are_equal(a, b),
    /// Whether the first is less than the second. Instructions, blocks and points compare by layout, and tuples and lists from the left.
    "T < T: Bool" (cx, a, b) => cx.compare_values(a, b).is_lt(),
    /// Whether the first is less than the second, or equal to it.
    "T <= T: Bool" (cx, a, b) => cx.compare_values(a, b).is_le(),
    /// Whether the second is less than the first.
    "T > T: Bool" (cx, a, b) => cx.compare_values(a, b).is_gt(),
    /// Whether the second is less than the first, or equal to it.
    "T >= T: Bool" (cx, a, b) => cx.compare_values(a, b).is_ge(),
    /// A sort key with the reverse order.
    "descending Any: Any" (cx, key) => cx.heap.intern_record(Tag::DESCENDING, &[key]),
    /// The minimum of two values.
    "min(T, T): T" (cx, a, b) => if cx.compare_values(a, b).is_le() { a } else { b },
    /// The maximum of two values.
    "max(T, T): T" (cx, a, b) => if cx.compare_values(a, b).is_ge() { a } else { b },
    /// The sum of two integers, which never overflows.
    "Int + Int: Int" (cx, a, b) => cx.add_integers(a, b)?,
    /// The difference of two integers.
    "Int - Int: Int" (cx, a, b) => cx.apply_arithmetic(a, b, i128::checked_sub, |a, b| a - b)?,
    /// The negation of an integer.
    "-Int: Int" (cx, a) => cx.apply_arithmetic(Val::int(0), a, i128::checked_sub, |a, b| a - b)?,
    /// The product of two integers.
    "Int * Int: Int" (cx, a, b) => cx.apply_arithmetic(a, b, i128::checked_mul, |a, b| a * b)?,
    /// The quotient, rounded toward zero.
    "Int / Int: Int" (cx, a, b) => cx.apply_arithmetic(a, check_divisor(b)?, i128::checked_div, |a, b| a / b)?,
    /// The remainder, with the sign of the dividend.
    "Int % Int: Int" (cx, a, b) => cx.apply_arithmetic(a, check_divisor(b)?, i128::checked_rem, |a, b| a % b)?,
    /// The bitwise and, in two's complement.
    "Int & Int: Int" (cx, a, b) => cx.apply_arithmetic(a, b, |a, b| Some(a & b), |a, b| a & b)?,
    /// The bitwise or, in two's complement.
    "Int | Int: Int" (cx, a, b) => cx.apply_arithmetic(a, b, |a, b| Some(a | b), |a, b| a | b)?,
    /// The bitwise exclusive or, in two's complement.
    "Int ^ Int: Int" (cx, a, b) => cx.apply_arithmetic(a, b, |a, b| Some(a ^ b), |a, b| a ^ b)?,
    /// The left shift: the first integer times two to the power of the second.
    "Int << Int: Int" (cx, a, b) => {
        match (a.as_int(), check_shift_amount(b)?) {
            (Some(small), distance @ ..=64) => cx.heap.alloc_int(i128::from(small) << distance),
            (_, distance) => cx.alloc_bounded_int(cx.heap.get_big_int(a) << distance)?,
        }
    },
    /// The arithmetic right shift: the first integer divided by two to the power of the second, rounded down.
    "Int >> Int: Int" (cx, a, b) => match (cx.heap.get_i128(a), check_shift_amount(b)?) {
        (Some(narrow), distance) => cx.heap.alloc_int(narrow >> distance.min(127)),
        (None, distance) => cx.heap.alloc_big_int(cx.heap.get_big_int(a) >> distance),
    },
    /// The absolute value of the integer.
    "Int.abs: Int" (cx, a) => cx.apply_arithmetic(a, a, |a, _| a.checked_abs(), |a, _| a.abs())?,
    /// The exact base-two logarithm, as `APInt::exactLogBase2`; `none` unless the integer is a power of two.
    "Int.log2: Int?" (cx, a) => {
        let value = cx.heap.get_big_int(a);
        (value.is_positive() && value.magnitude().count_ones() == 1)
            .then(|| Val::int(value.bits() as i64 - 1))
    },
    /// The bit length of the integer's magnitude, as `APInt::getActiveBits`: 0 for 0, and 8 for 255.
    "Int.bit_length: Int" (cx, a) => Val::int(cx.heap.get_big_int(a).bits() as i64),
    /// The population count of the integer's magnitude, as `APInt::popcount`.
    "Int.count_ones: Int" (cx, a) => Val::int(cx.heap.get_big_int(a).magnitude().count_ones() as i64),
    /// The number of trailing zero bits, as `APInt::countr_zero`; `none` for 0.
    "Int.trailing_zeros: Int?" (cx, a) => cx.heap.get_big_int(a).trailing_zeros().map(|count| Val::int(count as i64)),
    /// The half-open range of integers from the first to the second.
    "Int .. Int: [Int]" (cx, from, to) where role = Role::NonConstantCost => {
        let [Some(from), Some(to)] = [from, to].map(|end| i64::try_from(cx.heap.get_i128(end)?).ok()) else {
            return Err(RuleDiagnostic::error("the ends of a range must fit in 64 bits"));
        };
        cx.check_memory_limit(to.saturating_sub(from).max(0) as usize)?;
        let numbers: Vec<Val> = (from..to).map(|number| cx.heap.alloc_int(number)).collect();
        cx.heap.alloc_flat_list(numbers)
    },
};

impl EvalContext<'_> {
    pub(super) fn add_integers(&mut self, a: Val, b: Val) -> EvalResult<Val> {
        self.apply_arithmetic(a, b, i128::checked_add, |a, b| a + b)
    }

    #[inline]
    fn apply_arithmetic(
        &mut self,
        a: Val,
        b: Val,
        narrow: fn(i128, i128) -> Option<i128>,
        big: fn(BigInt, BigInt) -> BigInt,
    ) -> EvalResult<Val> {
        if let Some((a, b)) = self.heap.get_i128(a).zip(self.heap.get_i128(b))
            && let Some(result) = narrow(a, b)
        {
            return Ok(self.heap.alloc_int(result));
        }
        self.alloc_bounded_int(big(self.heap.get_big_int(a), self.heap.get_big_int(b)))
    }

    fn alloc_bounded_int(&mut self, value: BigInt) -> EvalResult<Val> {
        if value.bits() > MAX_BITS {
            return Err(RuleDiagnostic::error(format!("an integer may not have more than {MAX_BITS} bits")));
        }
        self.check_memory_limit(0)?;
        Ok(self.heap.alloc_big_int(value))
    }
}

fn check_divisor(value: Val) -> EvalResult<Val> {
    if value == Val::int(0) { Err(RuleDiagnostic::error("division by zero")) } else { Ok(value) }
}

fn check_shift_amount(value: Val) -> EvalResult<usize> {
    let distance = value.as_index().filter(|&distance| distance as u64 <= MAX_BITS);
    distance.ok_or_else(|| RuleDiagnostic::error(format!("a shift must be by 0 to {MAX_BITS} bits")))
}
