//! The floating-point formats, and IEEE 754 arithmetic on their bits. The host computes `float` and `double`.

use std::cmp::Ordering;

pub use rustc_apfloat::Round as Rounding;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Status};

use super::Undefined;
use crate::FloatKind;

/// Every [`FloatKind`] but PowerPC's pair of doubles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Half,
    BFloat,
    Single,
    Double,
    X87,
    Quad,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
}

/// Evaluates `$body` with `$T` as the software type of the format.
macro_rules! with_soft_float {
    ($format:expr, $T:ident => $body:expr) => {
        match $format {
            Format::Half => {
                type $T = Half;
                $body
            }
            Format::BFloat => {
                type $T = BFloat;
                $body
            }
            Format::Single => {
                type $T = Single;
                $body
            }
            Format::Double => {
                type $T = Double;
                $body
            }
            Format::X87 => {
                type $T = X87DoubleExtended;
                $body
            }
            Format::Quad => {
                type $T = Quad;
                $body
            }
        }
    };
}

macro_rules! apply_operator {
    ($op:expr, $a:expr, $b:expr) => {
        match $op {
            FloatOp::Add => $a + $b,
            FloatOp::Sub => $a - $b,
            FloatOp::Mul => $a * $b,
            FloatOp::Div => $a / $b,
            FloatOp::Rem => $a % $b,
        }
    };
}

impl FloatOp {
    #[inline]
    pub fn apply(self, format: Format, a: u128, b: u128) -> u128 {
        match format {
            Format::Single => {
                apply_operator!(self, f32::from_bits(a as u32), f32::from_bits(b as u32)).to_bits().into()
            }
            Format::Double => {
                apply_operator!(self, f64::from_bits(a as u64), f64::from_bits(b as u64)).to_bits().into()
            }
            _ => self.apply_soft_float(format, a, b),
        }
    }

    /// Returns whether the result is a normal number that needed no rounding.
    pub fn is_exact(self, format: Format, a: u128, b: u128) -> bool {
        with_soft_float!(format, T => {
            let result = apply_operator!(self, T::from_bits(a), T::from_bits(b));
            result.status == Status::OK && result.value.is_normal()
        })
    }

    fn apply_soft_float(self, format: Format, a: u128, b: u128) -> u128 {
        with_soft_float!(format, T => apply_operator!(self, T::from_bits(a), T::from_bits(b)).value.to_bits())
    }
}

impl Format {
    pub fn of(kind: FloatKind) -> Option<Format> {
        Some(match kind {
            FloatKind::Half => Format::Half,
            FloatKind::BFloat => Format::BFloat,
            FloatKind::Single => Format::Single,
            FloatKind::Double => Format::Double,
            FloatKind::X87 => Format::X87,
            FloatKind::Quad => Format::Quad,
            FloatKind::DoubleDouble => return None,
        })
    }

    #[inline]
    pub fn bits(self) -> u32 {
        with_soft_float!(self, T => T::BITS as u32)
    }

    /// Returns the number of significand bits after the binary point.
    #[inline]
    pub fn fraction_bits(self) -> u32 {
        with_soft_float!(self, T => T::PRECISION as u32 - 1)
    }

    #[inline]
    pub fn sign_bit(self) -> u128 {
        1 << (self.bits() - 1)
    }

    #[inline]
    pub fn infinity(self) -> u128 {
        self.sign_bit() - (1 << self.fraction_bits())
    }

    /// Returns the mask of the bit that makes a NaN quiet.
    pub fn quiet_bit(self) -> u128 {
        1 << (self.fraction_bits() - 1)
    }

    pub fn min_normal(self) -> u128 {
        with_soft_float!(self, T => T::smallest_normalized().to_bits())
    }

    /// Returns `value` times 2 to the power of `exponent`.
    pub fn scale_exponent(self, value: u128, exponent: i64) -> u128 {
        with_soft_float!(self, T => T::from_bits(value).scalbn(exponent.clamp(-100_000, 100_000) as i32).to_bits())
    }

    /// Returns the fraction and the exponent of `value`, as `frexp` does.
    pub fn split_exponent(self, value: u128) -> (u128, i32) {
        with_soft_float!(self, T => {
            let value = T::from_bits(value);
            let mut exponent = 0;
            (value.frexp(&mut exponent).to_bits(), if value.is_finite() { exponent } else { 0 })
        })
    }

    /// Returns `None` if `a` or `b` is a NaN.
    #[inline]
    pub fn compare(self, a: u128, b: u128) -> Option<Ordering> {
        match self {
            Format::Double => f64::from_bits(a as u64).partial_cmp(&f64::from_bits(b as u64)),
            Format::Single => f32::from_bits(a as u32).partial_cmp(&f32::from_bits(b as u32)),
            _ => with_soft_float!(self, T => T::from_bits(a).partial_cmp(&T::from_bits(b))),
        }
    }

    pub fn is_nan(self, value: u128) -> bool {
        with_soft_float!(self, T => T::from_bits(value).is_nan())
    }

    pub fn is_infinite(self, value: u128) -> bool {
        with_soft_float!(self, T => T::from_bits(value).is_infinite())
    }

    pub fn convert(self, value: u128, to: Format) -> u128 {
        match (self, to) {
            _ if self == to => value,
            (Format::Single, Format::Double) => f64::from(f32::from_bits(value as u32)).to_bits().into(),
            (Format::Double, Format::Single) => (f64::from_bits(value as u64) as f32).to_bits().into(),
            _ => with_soft_float!(self, T => with_soft_float!(to, U => {
                FloatConvert::<U>::convert(T::from_bits(value), &mut false).value.to_bits()
            })),
        }
    }

    /// Rounds toward zero to an integer of up to 128 bits, which is sign-extended if it is signed.
    pub fn truncate_to_integer(self, value: u128, bits: u32, is_signed: bool) -> Result<u128, Undefined> {
        let (status, result) = with_soft_float!(self, T => {
            let value = T::from_bits(value).round_to_integral(Rounding::TowardZero).value;
            let value = if value.is_zero() { T::ZERO } else { value };
            let result = match is_signed {
                // `rustc_apfloat` does not support a signed integer of one bit.
                true if bits == 1 && value.is_zero() => return Ok(0),
                true if bits == 1 => {
                    return if value == T::from_i128(-1).value { Ok(u128::MAX) } else { Err(Undefined::Poison) };
                }
                true => value.to_i128(bits as usize).map(|result| result as u128),
                false => value.to_u128(bits as usize),
            };
            (result.status, result.value)
        });
        if status.contains(Status::INVALID_OP) { Err(Undefined::Poison) } else { Ok(result) }
    }

    /// Returns the float nearest to the integer `value`, which is sign-extended if `is_signed`.
    pub fn convert_integer(self, value: u128, is_signed: bool) -> u128 {
        match (self, is_signed) {
            (Format::Double, true) => (value as i128 as f64).to_bits().into(),
            (_, true) => with_soft_float!(self, T => T::from_i128(value as i128).value.to_bits()),
            (_, false) => with_soft_float!(self, T => T::from_u128(value).value.to_bits()),
        }
    }

    pub fn round(self, value: u128, rounding: Rounding) -> u128 {
        with_soft_float!(self, T => T::from_bits(value).round_to_integral(rounding).value.to_bits())
    }

    /// Returns whether both steps of `a * b + c` are exact.
    pub fn is_exact_multiply_add(self, [a, b, c]: [u128; 3]) -> bool {
        FloatOp::Mul.is_exact(self, a, b) && FloatOp::Add.is_exact(self, FloatOp::Mul.apply(self, a, b), c)
    }

    /// Returns `a * b + c`, rounded once.
    pub fn fused_multiply_add(self, a: u128, b: u128, c: u128) -> u128 {
        with_soft_float!(self, T => T::from_bits(a).mul_add(T::from_bits(b), T::from_bits(c)).value.to_bits())
    }
}
