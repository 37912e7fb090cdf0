//! Parsing of numbers, and the integer functions of `stdlib.h`.

use rewright_ir::arith::{Format, mask, sign_extend};
use rewright_ir::llvm::semantics::LibraryFunction;

use super::math::RANGE_ERROR;
use super::{Call, NativeFunction, NativeResult, return_integer};
use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::Exec;
use crate::llvm::value::Reg;

pub(super) fn find_model(function: LibraryFunction) -> Option<NativeFunction> {
    use LibraryFunction as F;
    Some(match function {
        F::Abs => |_, call| return_integer(call.get_int(0)?.unsigned_abs()),
        F::Labs => |m, call| {
            return_integer(sign_extend(call.get_unsigned(0)?, get_result_bits(m, call)).unsigned_abs())
        },
        F::Atoi | F::Atol | F::Atoll => {
            |m, call| return_integer(parse_integer(&m.read_string(call.get_argument(0))?, 10).0 as u64)
        }
        F::Strtol | F::Strtoll | F::Strtoimax => |m, call| {
            let max = i128::from(mask(get_result_bits(m, call)) >> 1);
            let value = scan_number(m, call, |text| Ok(parse_integer(text, call.get_int(2)?)))?;
            return_in_range(m, (-max - 1..=max).contains(&value), value.clamp(-max - 1, max) as u64)
        },
        F::Strtoul | F::Strtoull | F::Strtoumax => |m, call| {
            let value = scan_number(m, call, |text| Ok(parse_integer(text, call.get_int(2)?)))?;
            let fits = value.abs() <= mask(get_result_bits(m, call)).into();
            return_in_range(m, fits, if fits { value as u64 } else { u64::MAX })
        },
        F::Atof => |m, call| return_integer(parse_float(&m.read_string(call.get_argument(0))?).0.to_bits()),
        F::Strtod => |m, call| {
            let (value, fits) = scan_number(m, call, |text| {
                let (value, length) = parse_float(text);
                let number = text[..length].to_ascii_lowercase();
                let letter = if number.contains(&b'x') { b'p' } else { b'e' };
                let mut mantissa = number.iter().take_while(|&&byte| byte != letter);
                let is_special = number.contains(&b'n')
                    || !mantissa.any(|&digit| digit.is_ascii_hexdigit() && digit != b'0');
                Ok(((value, value.is_normal() || is_special), length))
            })?;
            return_in_range(m, fits, value.to_bits())
        },
        F::Ffs | F::Ffsl => |_, call| {
            return_integer(
                call.get_unsigned(0)
                    .map(|bits| if bits == 0 { 0 } else { bits.trailing_zeros() + 1 })?
                    .into(),
            )
        },
        F::Fls | F::Flsl => |_, call| return_integer((64 - call.get_unsigned(0)?.leading_zeros()).into()),
        _ => return None,
    })
}

fn return_in_range(m: &mut Machine, fits: bool, result: u64) -> Exec<NativeResult> {
    if !fits {
        m.set_errno(RANGE_ERROR)?;
    }
    return_integer(result)
}

fn get_result_bits(m: &Machine, call: &Call) -> u32 {
    m.program.shapes.types.get_bit_width(call.site.result.ty).unwrap_or(64).min(64) as u32
}

/// Parses the first argument with `read`, and stores the end of the number through the second argument.
fn scan_number<T>(m: &mut Machine, call: &Call, read: impl FnOnce(&[u8]) -> Exec<(T, usize)>) -> Exec<T> {
    let (value, length) = read(&m.read_string(call.get_argument(0))?)?;
    if call.get_argument(1) != Reg::ZERO {
        m.store_pointer(call.get_argument(1), call.get_argument(0).add_offset(length as u64))?;
    }
    Ok(value)
}

/// Returns whether the number in `text` is negative, and the index of its first digit.
fn parse_sign(text: &[u8]) -> (bool, usize) {
    let start = text.iter().take_while(|byte| matches!(byte, b' ' | 9..=13)).count();
    (text.get(start) == Some(&b'-'), start + usize::from(matches!(text.get(start), Some(b'-' | b'+'))))
}

fn iter_digits(text: &[u8], radix: u32) -> impl Iterator<Item = u32> {
    text.iter().map_while(move |&byte| char::from(byte).to_digit(radix))
}

/// Returns the integer at the start of `text` and the number of bytes consumed.
fn parse_integer(text: &[u8], radix: i64) -> (i128, usize) {
    let (is_negative, start) = parse_sign(text);
    let (radix, start) = match (radix, &text[start..]) {
        (0 | 16, [b'0', b'x' | b'X', digit, ..]) if digit.is_ascii_hexdigit() => (16, start + 2),
        (0, [b'0', ..]) => (8, start),
        (0, _) => (10, start),
        (2..=36, _) => (radix as u32, start),
        _ => return (0, 0),
    };
    let value = iter_digits(&text[start..], radix)
        .fold(0i128, |value, digit| (value * i128::from(radix) + i128::from(digit)).min(1 << 65));
    let count = iter_digits(&text[start..], radix).count();
    (if is_negative { -value } else { value }, if count == 0 { 0 } else { start + count })
}

fn parse_float(text: &[u8]) -> (f64, usize) {
    let (is_negative, start) = parse_sign(text);
    let rest = text[start..].to_ascii_lowercase();
    let is_hex = matches!(&rest[..], [b'0', b'x', b'.', digit, ..] | [b'0', b'x', digit, ..] if digit.is_ascii_hexdigit());
    let (radix, first, letter) = if is_hex { (16, 2, b'p') } else { (10, 0, b'e') };
    let point = first + iter_digits(&rest[first..], radix).count();
    let fraction = if rest.get(point) == Some(&b'.') { point + 1 } else { point };
    let mantissa_end = fraction + iter_digits(&rest[fraction..], radix).count();
    let (exponent, end) = match &rest[mantissa_end..] {
        [first, after @ ..]
            if *first == letter && after.first().is_some_and(|byte| !byte.is_ascii_whitespace()) =>
        {
            let (exponent, length) = parse_integer(after, 10);
            (
                exponent.clamp(-100_000, 100_000) as i64,
                if length == 0 { mantissa_end } else { mantissa_end + 1 + length },
            )
        }
        _ => (0, mantissa_end),
    };
    let (value, length) = if is_hex {
        let all = iter_digits(&rest[first..], 16).chain(iter_digits(&rest[fraction..mantissa_end], 16));
        let mantissa = all.fold(0.0, |value, digit| value * 16.0 + f64::from(digit));
        (
            f64::from_bits(Format::Double.scale_exponent(
                f64::to_bits(mantissa).into(),
                exponent - 4 * (mantissa_end - fraction) as i64,
            ) as u64),
            end,
        )
    } else {
        let word = ["infinity", "inf", "nan"].into_iter().find(|word| rest.starts_with(word.as_bytes()));
        let length = word.map_or(end, str::len);
        let Ok(value) = String::from_utf8_lossy(&rest[..length]).parse() else { return (0.0, 0) };
        (value, length)
    };
    (if is_negative { -value } else { value }, start + length)
}
