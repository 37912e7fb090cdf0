//! The format strings of `printf`.

use rewright_ir::arith::{Format, mask, sign_extend};
use rewright_ir::{FloatKind, Type, TypeKind};

use super::varargs::Arguments;
use crate::Limit;
use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, Stop, stop, unsupported};
use crate::llvm::value::Reg;

const MAX_WIDTH: u64 = 1 << 15;

/// The flags, width, precision and length modifier of a conversion specification.
#[derive(Default)]
struct Conversion {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
    length: Vec<u8>,
}

/// A converted argument, not yet padded to its width.
struct Field {
    /// The sign or the radix prefix.
    prefix: String,
    body: Vec<u8>,
    /// Whether the flag `0` applies.
    takes_zeros: bool,
}

impl Machine<'_, '_> {
    pub(super) fn format_printf(&mut self, format: Reg, mut arguments: Arguments) -> Exec<Vec<u8>> {
        let format = self.read_string(format)?;
        let mut out = Vec::new();
        let mut rest = &format[..];
        while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
            out.extend(&rest[..percent]);
            rest = &rest[percent + 1..];
            let conversion = self.parse_conversion(&mut rest, &mut arguments)?;
            let letter = rest.split_off_first().copied().unwrap_or(b' ');
            out.extend(conversion.pad_field(self.format_field(letter, &conversion, &mut arguments)?));
        }
        out.extend(rest);
        self.charge_steps(out.len() as u64 / 8).map(|()| out)
    }

    fn parse_conversion(&mut self, rest: &mut &[u8], arguments: &mut Arguments) -> Exec<Conversion> {
        let mut conversion =
            Conversion { flags: take_prefix(rest, b"-+ #0'").to_vec(), ..Conversion::default() };
        let mut count = |rest: &mut &[u8]| {
            let count = match take_prefix(rest, b"*") {
                [] => take_prefix(rest, b"0123456789")
                    .iter()
                    .fold(0, |count, digit| (count * 10 + i64::from(digit - b'0')).min(1 << 40)),
                _ => sign_extend(self.next_argument(arguments, Type::I32)?[0].bits, 32),
            };
            if count.unsigned_abs() > MAX_WIDTH { stop(Stop::Limit(Limit::Memory)) } else { Ok(count) }
        };
        let width = count(rest)?;
        if width < 0 {
            conversion.flags.push(b'-');
        }
        conversion.width = width.unsigned_abs() as usize;
        if !take_prefix(rest, b".").is_empty() {
            conversion.precision = count(rest)?.try_into().ok();
        }
        conversion.length = take_prefix(rest, b"hlLqjzt").to_vec();
        Ok(conversion)
    }

    fn format_field(
        &mut self,
        letter: u8,
        conversion: &Conversion,
        arguments: &mut Arguments,
    ) -> Exec<Field> {
        let text = |body: Vec<u8>| Ok(Field { prefix: String::new(), body, takes_zeros: false });
        match (letter, &conversion.length[..]) {
            (b'%', _) => text(vec![b'%']),
            (b'c', []) => text(vec![self.next_argument(arguments, Type::I32)?[0].bits as u8]),
            (b's', []) => {
                let pointer = self.next_argument(arguments, Type::PTR)?[0];
                text(self.read_bounded_string(
                    pointer,
                    conversion.precision.map_or(u64::MAX, |limit| limit as u64),
                )?)
            }
            (b'p', []) => match self.next_argument(arguments, Type::PTR)?[0].bits {
                0 => text(b"(nil)".to_vec()),
                address => text(format!("{address:#x}").into()),
            },
            (b'd' | b'i' | b'u' | b'x' | b'X' | b'o', length) => {
                let bits = match length {
                    b"hh" => 8,
                    b"h" => 16,
                    b"" => 32,
                    b"l" | b"z" | b"t" => self.image.pointer_bits,
                    _ => 64,
                };
                let value = self.next_argument(arguments, Type::int(bits.max(32)))?[0].bits & mask(bits);
                let (prefix, digits) = conversion.format_integer(letter, value, bits);
                Ok(Field { prefix, body: digits.into(), takes_zeros: conversion.precision.is_none() })
            }
            (b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A', length) => {
                let value = self.next_double(arguments, length == b"L")?;
                let prefix = format!(
                    "{}{}",
                    conversion.get_sign(value.is_sign_negative()),
                    if matches!(letter, b'a' | b'A') && value.is_finite() { "0x" } else { "" }
                );
                let digits = conversion.format_float(letter.to_ascii_lowercase(), value.abs());
                let case =
                    |text: String| if letter.is_ascii_uppercase() { text.to_uppercase() } else { text };
                Ok(Field { prefix: case(prefix), body: case(digits).into(), takes_zeros: value.is_finite() })
            }
            (_, length) => {
                unsupported(format!("the conversion `%{}{}`", length.escape_ascii(), letter.escape_ascii()))
            }
        }
    }

    fn next_double(&mut self, arguments: &mut Arguments, is_long: bool) -> Exec<f64> {
        let is_x86 = self.program.triple.starts_with("x86") || self.program.triple.starts_with('i');
        let (kind, format) =
            if is_x86 { (FloatKind::X87, Format::X87) } else { (FloatKind::Quad, Format::Quad) };
        let ty = if is_long { Type::new(TypeKind::Float(kind)) } else { Type::F64 };
        match self.next_argument(arguments, ty)?[..] {
            [low, high] => {
                let long = u128::from(high.bits) << 64 | u128::from(low.bits);
                let double = format.convert(long, Format::Double);
                let is_exact = format.is_nan(long) || Format::Double.convert(double, format) == long;
                if is_exact {
                    Ok(f64::from_bits(double as u64))
                } else {
                    unsupported("printing a `long double` that is not also a `double`")
                }
            }
            ref limbs => Ok(f64::from_bits(limbs[0].bits)),
        }
    }
}

/// Removes and returns the leading bytes of `rest` that are in `set`.
fn take_prefix<'a>(rest: &mut &'a [u8], set: &[u8]) -> &'a [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|byte| set.contains(byte)).count());
    taken
}

impl Conversion {
    fn has_flag(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn pad_field(&self, Field { prefix, body, takes_zeros }: Field) -> Vec<u8> {
        let padding = self.width.saturating_sub(prefix.len() + body.len());
        let pieces = match (self.has_flag(b'-'), takes_zeros && self.has_flag(b'0')) {
            (true, _) => [prefix.into(), body, vec![b' '; padding]],
            (false, true) => [prefix.into(), vec![b'0'; padding], body],
            (false, false) => [vec![b' '; padding], prefix.into(), body],
        };
        pieces.concat()
    }

    fn get_sign(&self, is_negative: bool) -> &'static str {
        if is_negative {
            "-"
        } else if self.has_flag(b'+') {
            "+"
        } else if self.has_flag(b' ') {
            " "
        } else {
            ""
        }
    }

    fn format_integer(&self, letter: u8, value: u64, bits: u32) -> (String, String) {
        let signed = sign_extend(value, bits);
        let is_marked = self.has_flag(b'#') && value != 0;
        let (prefix, digits) = match letter {
            b'd' | b'i' => (self.get_sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => ("", value.to_string()),
            b'o' => ("", format!("{}{value:o}", if is_marked { "0" } else { "" })),
            b'x' => (if is_marked { "0x" } else { "" }, format!("{value:x}")),
            _ => (if is_marked { "0X" } else { "" }, format!("{value:X}")),
        };
        let digits = if value == 0 && self.precision == Some(0) { String::new() } else { digits };
        (prefix.into(), format!("{digits:0>0$}", self.precision.unwrap_or(0)))
    }

    /// Formats `value`, which must not be negative, for the conversion `letter`.
    fn format_float(&self, letter: u8, value: f64) -> String {
        if !value.is_finite() {
            return if value.is_nan() { "nan" } else { "inf" }.into();
        }
        let scientific = |precision: usize| {
            let text = format!("{value:.precision$e}");
            let (digits, exponent) = text.split_once('e').expect("Rust writes an exponent");
            (digits.to_string(), exponent.parse::<i64>().expect("an exponent is a number"))
        };
        let precision = self.precision.unwrap_or(6);
        let (mut digits, suffix) = match (letter, scientific(precision.max(1) - 1)) {
            (b'a', _) => format_hex_float(value, self.precision),
            (b'f', _) => (format!("{value:.precision$}"), String::new()),
            (b'e', _) => (scientific(precision).0, format!("e{:+03}", scientific(precision).1)),
            (_, (_, exponent)) if (-4..precision.max(1) as i64).contains(&exponent) => {
                (format!("{value:.0$}", (precision.max(1) as i64 - 1 - exponent) as usize), String::new())
            }
            (_, (digits, exponent)) => (digits, format!("e{exponent:+03}")),
        };
        match (self.has_flag(b'#'), digits.contains('.')) {
            (true, false) => digits.push('.'),
            (false, true) if letter == b'g' => {
                digits = digits.trim_end_matches('0').trim_end_matches('.').into()
            }
            _ => {}
        }
        digits + &suffix
    }
}

/// Returns the digits and the exponent of `value` for `%a`.
fn format_hex_float(value: f64, precision: Option<usize>) -> (String, String) {
    let biased = (value.to_bits() >> 52) as i64;
    let fraction = value.to_bits() & mask(52);
    let precision = precision.unwrap_or(13 - (fraction.trailing_zeros() as usize / 4).min(13));
    let kept = precision.min(13);
    let mantissa = u64::from(biased != 0) << 52 | fraction;
    let rounded = (mantissa as f64 / 16f64.powi(13 - kept as i32)).round_ties_even() as u64;
    let all = format!("{rounded:00$x}", kept + 1);
    let digits = if precision == 0 { all } else { format!("{}.{:0<precision$}", &all[..1], &all[1..]) };
    (digits, format!("p{:+}", if value == 0.0 { 0 } else { biased.max(1) - 1023 }))
}
