//! Floating-point literals. LLVM writes a `float` as the `double` that has the same value.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use crate::FloatKind;

/// Parses `text` to the bits of a `kind` value. Returns `None` unless it is exactly representable.
pub(super) fn parse_float(text: &str, kind: FloatKind) -> Option<u128> {
    let Some(hex) = text.strip_prefix("0x") else {
        return from_double(text.parse::<f64>().ok()?.to_bits(), kind);
    };
    match get_hex_prefix(kind).and_then(|letter| hex.strip_prefix(letter)) {
        Some(digits) if digits.len() <= get_hex_digit_count(kind) => {
            Some(swap_halves(u128::from_str_radix(digits, 16).ok()?, kind))
        }
        _ => from_double(u64::from_str_radix(hex, 16).ok()?, kind),
    }
}

pub(super) fn format_float(bits: u128, kind: FloatKind) -> String {
    if let Some(letter) = get_hex_prefix(kind) {
        return format!("0x{letter}{:01$X}", swap_halves(bits, kind), get_hex_digit_count(kind));
    }
    let double = if kind == FloatKind::Single { extend_to_double(bits as u32) } else { bits as u64 };
    let value = f64::from_bits(double);
    // LLVM rounds to six digits, and then pads with a zero.
    let short = format!("{value:.5e}");
    match short.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) if short.parse() == Ok(value) => format!("{digits}0e{exponent:+03}"),
        _ => format!("0x{double:X}"),
    }
}

/// Converts the `double` with these `bits` to `kind`. Returns `None` if the conversion is inexact.
pub(super) fn from_double(bits: u64, kind: FloatKind) -> Option<u128> {
    fn convert_exactly<T: Float>(bits: u64) -> Option<u128>
    where
        Double: FloatConvert<T>,
    {
        let mut lossy = false;
        let converted: T = Double::from_bits(bits.into()).convert(&mut lossy).value;
        (!lossy).then(|| converted.to_bits())
    }
    match kind {
        FloatKind::Double | FloatKind::DoubleDouble => Some(bits.into()),
        FloatKind::Single => {
            let value = f64::from_bits(bits);
            let nan = (bits >> 32) as u32 & 1 << 31 | 0x7F80_0000 | (bits >> 29) as u32 & 0x7F_FFFF;
            let narrow = if value.is_nan() { nan } else { (value as f32).to_bits() };
            (extend_to_double(narrow) == bits).then_some(narrow.into())
        }
        FloatKind::Half => convert_exactly::<Half>(bits),
        FloatKind::BFloat => convert_exactly::<BFloat>(bits),
        FloatKind::X87 => convert_exactly::<X87DoubleExtended>(bits),
        FloatKind::Quad => convert_exactly::<Quad>(bits),
    }
}

/// Extends a `float` to a `double`. Unlike a cast, this does not quiet a signalling NaN.
fn extend_to_double(bits: u32) -> u64 {
    let value = f32::from_bits(bits);
    if value.is_nan() {
        u64::from(bits >> 31) << 63 | 0x7FF << 52 | u64::from(bits & 0x7F_FFFF) << 29
    } else {
        f64::from(value).to_bits()
    }
}

fn get_hex_prefix(kind: FloatKind) -> Option<char> {
    match kind {
        FloatKind::Half => Some('H'),
        FloatKind::BFloat => Some('R'),
        FloatKind::X87 => Some('K'),
        FloatKind::Quad => Some('L'),
        FloatKind::DoubleDouble => Some('M'),
        FloatKind::Single | FloatKind::Double => None,
    }
}

fn get_hex_digit_count(kind: FloatKind) -> usize {
    match kind {
        FloatKind::Half | FloatKind::BFloat => 4,
        FloatKind::X87 => 20,
        _ => 32,
    }
}

/// Swaps the halves of a 128-bit value, since LLVM prints the low half first.
fn swap_halves(bits: u128, kind: FloatKind) -> u128 {
    if get_hex_digit_count(kind) == 32 { bits.rotate_left(64) } else { bits }
}
