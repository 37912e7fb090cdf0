//! Executes the scalar operations of `arith` on registers that may contain poison or undef bits.

use std::cell::RefCell;

use num_bigint::BigUint;
use rewright_ir::arith::{
    ChoiceKind, Flags, IntOp, Number, Numbers, Operation, OperationResult, Scalar, mask,
};
use smallvec::SmallVec;

use crate::llvm::bytecode::{Computation, RegIndex};
use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, UbKind, undefined};
use crate::llvm::observer::Choice;
use crate::llvm::value::{self, Reg};

/// A number that is stored in one or more registers.
trait Limbs: Number {
    fn from_limbs(limbs: &[Reg], part: impl Fn(usize, Reg) -> u64) -> Self;
    fn get_limb(&self, index: usize) -> u64;
}

impl Limbs for u64 {
    #[inline(always)]
    fn from_limbs(limbs: &[Reg], part: impl Fn(usize, Reg) -> u64) -> u64 {
        part(0, limbs[0])
    }

    #[inline(always)]
    fn get_limb(&self, _: usize) -> u64 {
        *self
    }
}

impl Limbs for BigUint {
    fn from_limbs(limbs: &[Reg], part: impl Fn(usize, Reg) -> u64) -> BigUint {
        let limbs = limbs.iter().enumerate().map(|(index, &limb)| part(index, limb));
        BigUint::new(limbs.flat_map(|limb| [limb as u32, (limb >> 32) as u32]).collect())
    }

    fn get_limb(&self, index: usize) -> u64 {
        self.iter_u64_digits().nth(index).unwrap_or(0)
    }
}

impl Machine<'_, '_> {
    /// Executes `operation` on two floats of at most 64 bits.
    #[inline(always)]
    pub(crate) fn execute_float_binary(
        &mut self,
        operation: Operation,
        flags: Flags,
        types: [Scalar; 2],
        to: RegIndex,
        [a, b]: [RegIndex; 2],
    ) -> Exec<()> {
        let [ty, result] = types;
        let x = self.get_register(a);
        let y = self.get_register(b);
        if x.undef | y.undef != 0
            || self.reports_rounding
            || flags.intersects(Flags::REWRITES) && self.program.is_open
        {
            let types = [ty, ty].into_iter().collect();
            let operands = [a, b].into_iter().collect();
            return self.execute_computation(&Computation { operation, flags, types, result, to, operands });
        }
        let (bits, poison, _) = self.apply_operation(operation, flags, &[ty, ty], result, &[x.bits, y.bits]);
        self.set_register(to, if poison { Reg::POISON } else { Reg::new(bits) });
        Ok(())
    }

    /// Returns the result's bits, whether it is poison, and whether the behaviour is undefined.
    #[inline(always)]
    pub(crate) fn apply_operation<N: Number>(
        &mut self,
        operation: Operation,
        flags: Flags,
        types: &[Scalar],
        result: Scalar,
        operands: &[N],
    ) -> (N, bool, bool) {
        let environment = RefCell::new(&mut self.environment);
        let chooser = |freedom| {
            environment.borrow_mut().choose(match freedom {
                ChoiceKind::Result | ChoiceKind::Nan => Choice::OneOf(2),
                ChoiceKind::LastUlp => Choice::Estimate,
                ChoiceKind::Bits => Choice::Bits(u64::MAX),
            })
        };
        let OperationResult { bits, poison, undefined } =
            operation.apply(&Numbers::with_chooser(&chooser), flags, types, result, operands);
        (bits, poison, undefined)
    }

    #[inline(never)]
    pub(crate) fn execute_computation(&mut self, computation: &Computation) -> Exec<()> {
        let Computation { operation, ref types, result, .. } = *computation;
        match types.iter().fold(result.bits(), |max_bits, ty| max_bits.max(ty.bits())) {
            ..=64 => self.compute_with::<u64>(computation),
            bits => {
                let is_linear =
                    matches!(operation, Operation::Int(op) if op != IntOp::Mul && !op.is_division());
                self.charge_steps(u64::from(bits / 64).pow(if is_linear { 1 } else { 2 }))?;
                self.compute_with::<BigUint>(computation)
            }
        }
    }

    fn get_limbs(&self, first: RegIndex, ty: Scalar) -> &[Reg] {
        &self.regs[self.base + first as usize..][..ty.bits().div_ceil(64) as usize]
    }

    /// Returns the operands with their undef bits taken from `filling`. That function receives a limb's width and
    /// whether it is the most significant one.
    fn get_filled_operands<N: Limbs>(
        &self,
        computation: &Computation,
        filling: fn(u32, bool) -> u64,
    ) -> SmallVec<[N; 3]> {
        let operand = |(&first, &ty): (&RegIndex, &Scalar)| {
            N::from_limbs(self.get_limbs(first, ty), |index, limb| {
                let rest = ty.bits() - index as u32 * 64;
                (limb.bits & !limb.undef | filling(rest.min(64), rest <= 64) & limb.undef)
                    & mask(rest.min(64))
            })
        };
        computation.operands.iter().zip(&computation.types).map(operand).collect()
    }

    fn compute_with<N: Limbs>(&mut self, computation: &Computation) -> Exec<()> {
        let Computation { operation, flags, ref types, result, to, ref operands } = *computation;
        let undef_value = value::propagate_undef(
            operands.iter().zip(types).flat_map(|(&first, &ty)| self.get_limbs(first, ty)).copied(),
        );
        let numbers = self.get_filled_operands::<N>(computation, |_, _| 0);
        let mut bits = N::new(1, 0);
        let mut undef = N::new(1, 0);
        let undef_value = match undef_value {
            Some(undef_value) => self.propagate_undef(computation, undef_value, &mut bits, &mut undef)?,
            None => {
                let (number, poison, is_undefined) =
                    self.apply_operation(operation, flags, types, result, &numbers);
                if is_undefined {
                    return undefined(UbKind::Division, value::describe_division_error(numbers[1] == bits));
                }
                bits = self.apply_fast_math_choice(operation, flags, (types, result), &numbers, number);
                poison.then_some(Reg::POISON)
            }
        };
        for index in 0..result.bits().div_ceil(64) {
            let limb = undef_value.unwrap_or(Reg::with_undef_bits(
                bits.get_limb(index as usize),
                undef.get_limb(index as usize),
            ));
            let limb = self.undef_tracker.record_imprecise_result(limb);
            self.set_register(to + index, limb.truncate((result.bits() - index * 64).min(64)));
        }
        Ok(())
    }

    /// Computes the result when an operand has `undef_value`, which is undef or poison. Returns the value of every
    /// result register, or `None` if the result is in `bits` and `undef`.
    #[cold]
    fn propagate_undef<N: Limbs>(
        &mut self,
        computation: &Computation,
        undef_value: Reg,
        bits: &mut N,
        undef: &mut N,
    ) -> Exec<Option<Reg>> {
        let Computation { operation, flags, ref types, result, ref operands, .. } = *computation;
        let op = if let Operation::Int(op) = operation { Some(op) } else { None };
        let is_right_undef =
            op.is_some() && self.get_limbs(operands[1], types[1]).iter().any(|limb| limb.undef != 0);
        if is_right_undef && op.is_some_and(IntOp::is_division) {
            return undefined(UbKind::Division, value::UNDEFINED_DIVISOR);
        }
        let flags = if self.program.is_open { flags } else { Flags::empty() };
        for filling in value::UNDEF_BIT_PATTERNS {
            let numbers = self.get_filled_operands::<N>(computation, filling);
            let outcome = operation.apply(&Numbers::<N>::PLAIN, flags, types, result, &numbers);
            if outcome.undefined {
                return undefined(UbKind::Division, value::describe_division_error(numbers[1] == *bits));
            }
            // An undef float may be an infinity as well as a NaN.
            if outcome.poison && self.program.is_open || flags.contains(Flags::NINF) {
                return Ok(Some(Reg::POISON));
            }
        }
        // Bit fields are packed and unpacked by shifts, so shifts track each undef bit exactly.
        let Some(op) = op.filter(|op| op.is_shift() && !is_right_undef && !undef_value.is_poison()) else {
            return Ok(Some(undef_value));
        };
        let numbers = self.get_filled_operands::<N>(computation, |_, _| 0);
        *bits = numbers[0].apply_int_op(op, result.bits(), &numbers[1]);
        *undef = N::from_limbs(self.get_limbs(operands[0], result), |_, limb| limb.undef).apply_int_op(
            op,
            result.bits(),
            &numbers[1],
        );
        Ok(None)
    }

    /// Reports an operation that fast-math flags such as `reassoc` may change to the environment. Returns `number`,
    /// or the replacement that the environment chooses.
    pub(crate) fn apply_fast_math_choice<N: Number>(
        &mut self,
        operation: Operation,
        flags: Flags,
        (types, result): (&[Scalar], Scalar),
        operands: &[N],
        number: N,
    ) -> N {
        let has_flag = flags.intersects(Flags::REWRITES) && self.program.is_open;
        if !has_flag && !self.reports_rounding {
            return number;
        }
        let is_exact = match (operation, result) {
            (Operation::Float(op), Scalar::Float(format)) => {
                op.is_exact(format, operands[0].low_bits(), operands[1].low_bits())
            }
            (Operation::MultiplyAdd { .. }, Scalar::Float(format)) => {
                format.is_exact_multiply_add([0, 1, 2].map(|at| operands[at].low_bits()))
            }
            (Operation::Convert, Scalar::Float(format)) => format.bits() > types[0].bits(),
            (Operation::Math(_) | Operation::SquareRoot, _) => false,
            (Operation::CompareFloats(_) | Operation::IsClass, _) => {
                let flips = self.environment.choose(Choice::Comparison { has_flag }) != 0;
                return if flips { number.apply_int_op(IntOp::Xor, 1, &N::new(1, 1)) } else { number };
            }
            _ => true,
        };
        let Scalar::Float(format) = result else { return number };
        let is_finite = number.low_bits() & !format.sign_bit() < format.infinity() - 1;
        let moved = match self.environment.choose(Choice::Rounding { has_flag, is_exact }) {
            1 if is_finite && !is_exact && number.low_bits() & !format.sign_bit() != 0 => {
                number.low_bits() + 1
            }
            0 | 1 => return number,
            2 => number.low_bits() ^ format.sign_bit(),
            replacement => format.convert_integer(replacement.into(), false),
        };
        N::new(format.bits(), moved)
    }

    /// Computes one step of a `getelementptr` whose flags the dispatch loop could not check.
    #[inline(never)]
    pub(crate) fn compute_offset_slow(
        &mut self,
        step: OffsetStep,
        base: Reg,
        index: Reg,
        result: Reg,
    ) -> Exec<Reg> {
        let OffsetStep { flags, bits, index_bits, null_is_valid, scale } = step;
        let bits = u32::from(bits);
        let is_open = self.program.is_open;
        if let Some(undef_value) = value::propagate_undef([base, index]) {
            return Ok(if is_open && !flags.is_empty() {
                Reg::POISON
            } else {
                self.undef_tracker.record_imprecise_result(undef_value)
            }
            .truncate(bits));
        }
        // C programs often add to null, which is harmful only once a pass relies on the flag.
        if flags.is_empty() || index.bits == 0 || base.tag == 0 && !is_open {
            return Ok(result);
        }
        let d = &Numbers::<u64>::PLAIN;
        let is_signed = flags.contains(Flags::NUSW);
        let is_unsigned = flags.contains(Flags::NUW);
        let wrap = if is_signed { Flags::NSW } else { Flags::empty() } | flags & Flags::NUW;
        let cut = if u32::from(index_bits) > bits { wrap } else { Flags::empty() };
        let index = Operation::Resize { is_signed: true }.apply(
            d,
            cut,
            &[Scalar::Int(index_bits.into())],
            Scalar::Int(bits),
            &[index.bits],
        );
        let offset = IntOp::Mul.apply(d, wrap, bits, &index.bits, &(scale & mask(bits)));
        let is_backward = offset.bits >> (bits - 1) == 1;
        let is_lower = result.bits < base.bits;
        if index.poison || offset.poison || is_signed && is_backward != is_lower || is_unsigned && is_lower {
            return Ok(Reg::POISON);
        }
        let is_inside = match base.tag {
            _ if !flags.contains(Flags::INBOUNDS) => true,
            0 => null_is_valid || base.bits != 0 && result.bits != 0 || offset.bits == 0,
            tag => {
                let tag = self.get_underlying_tag(tag);
                self.materialize_object(tag)?;
                let allocation = &self.memory.allocations[tag as usize];
                let low = base.bits.min(result.bits);
                let high = base.bits.max(result.bits);
                match (allocation.contains(base.bits), allocation.contains(result.bits)) {
                    (true, true) => {
                        self.environment.is_in_extent(tag, low - allocation.base..high - allocation.base)
                    }
                    (false, _) => !is_open,
                    _ => false,
                }
            }
        };
        Ok(if is_inside { result } else { Reg::POISON })
    }
}

/// The parameters of `base + index * scale`, for a pointer of width `bits`.
#[derive(Clone, Copy)]
pub struct OffsetStep {
    pub flags: Flags,
    pub bits: u8,
    pub index_bits: u8,
    pub null_is_valid: bool,
    pub scale: u64,
}
