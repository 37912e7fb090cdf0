//! The functions of `math.h` that are not part of IEEE 754's basic arithmetic.

use super::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MathFunction {
    /// A row of the table of functions that the host computes, in double precision.
    Host(u8),
    /// `Ldexp` and `Powi` take a float and an integer.
    Ldexp,
    Powi,
    /// `Fraction` and `Exponent` are the two results of `frexp`.
    Fraction,
    Exponent,
}

type HostFunction = (&'static str, usize, fn(f64, f64) -> f64);

const HOST: [HostFunction; 23] = [
    ("cbrt", 1, |x, _| x.cbrt()),
    ("sin", 1, |x, _| x.sin()),
    ("cos", 1, |x, _| x.cos()),
    ("tan", 1, |x, _| x.tan()),
    ("asin", 1, |x, _| x.asin()),
    ("acos", 1, |x, _| x.acos()),
    ("atan", 1, |x, _| x.atan()),
    ("sinh", 1, |x, _| x.sinh()),
    ("cosh", 1, |x, _| x.cosh()),
    ("tanh", 1, |x, _| x.tanh()),
    ("asinh", 1, |x, _| x.asinh()),
    ("acosh", 1, |x, _| x.acosh()),
    ("exp", 1, |x, _| x.exp()),
    ("exp2", 1, |x, _| x.exp2()),
    ("exp10", 1, |x, _| 10f64.powf(x)),
    ("expm1", 1, |x, _| x.exp_m1()),
    ("log", 1, |x, _| x.ln()),
    ("log2", 1, |x, _| x.log2()),
    ("log10", 1, |x, _| x.log10()),
    ("log1p", 1, |x, _| x.ln_1p()),
    // LLVM treats a signalling NaN as a quiet one here, and the host does not.
    ("pow", 2, |x, y| if x == 1.0 || y == 0.0 { 1.0 } else { x.powf(y) }),
    ("atan2", 2, f64::atan2),
    ("hypot", 2, f64::hypot),
];

impl MathFunction {
    pub fn from_name(name: &str) -> Option<MathFunction> {
        match name {
            "ldexp" => Some(MathFunction::Ldexp),
            "powi" => Some(MathFunction::Powi),
            _ => HOST.iter().position(|(own, ..)| *own == name).map(|row| MathFunction::Host(row as u8)),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            MathFunction::Host(row) => HOST[row as usize].0,
            MathFunction::Ldexp => "ldexp",
            MathFunction::Powi => "powi",
            MathFunction::Fraction => "frexp.fraction",
            MathFunction::Exponent => "frexp.exponent",
        }
    }

    /// Returns the number of operands that are floats.
    pub fn float_operand_count(self) -> usize {
        if let MathFunction::Host(row) = self { HOST[row as usize].1 } else { 1 }
    }

    /// Returns whether every implementation computes the same result.
    pub fn is_exact(self) -> bool {
        !matches!(self, MathFunction::Host(_) | MathFunction::Powi)
    }

    pub(super) fn compute(self, format: Format, a: u128, b: u128) -> u128 {
        let double = |bits| f64::from_bits(format.convert(bits, Format::Double) as u64);
        let narrowed = |value: f64| Format::Double.convert(value.to_bits().into(), format);
        match self {
            MathFunction::Host(row) => narrowed(HOST[row as usize].2(double(a), double(b))),
            MathFunction::Ldexp => format.scale_exponent(a, (b as i32).into()),
            MathFunction::Powi => narrowed(double(a).powi(b as i32)),
            MathFunction::Fraction => format.split_exponent(a).0,
            MathFunction::Exponent => (format.split_exponent(a).1 as u32).into(),
        }
    }
}
