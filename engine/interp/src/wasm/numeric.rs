//! WebAssembly's scalar arithmetic and memory accesses, looked up by their names in the text format.

/// The error is the message of a trap.
pub type Unary = fn(u64) -> Result<u64, &'static str>;
pub type Binary = fn(u64, u64) -> Result<u64, &'static str>;

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub kind: AccessKind,
    pub bytes: u8,
    /// The width that a load sign-extends to, or 0.
    pub extend_to: u8,
    pub is_atomic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    Store,
    Add,
    Sub,
    And,
    Or,
    Xor,
    Exchange,
    CompareExchange,
}

/// A type whose values are stored zero-extended in 64 bits.
trait Bits: Copy {
    fn from_word(word: u64) -> Self;
    fn word(self) -> u64;
}

macro_rules! bits {
    ($($ty:ty: $word:ident => $from:expr, $value:ident => $to:expr;)*) => {$(
        impl Bits for $ty {
            fn from_word($word: u64) -> Self { $from }
            fn word(self) -> u64 { let $value = self; $to }
        }
    )*};
}

bits! {
    bool: word => word != 0, value => value.into();
    u32: word => word as u32, value => value.into();
    i32: word => word as i32, value => (value as u32).into();
    u64: word => word, value => value;
    i64: word => word as i64, value => value as u64;
    f32: word => f32::from_bits(word as u32), value => value.to_bits().into();
    f64: word => f64::from_bits(word), value => value.to_bits();
}

/// Makes a function on 64-bit words from an expression on typed operands, which may trap with `?`.
macro_rules! on {
    ($ty:ty, |$a:ident| $result:expr) => {
        |a| {
            let $a = <$ty>::from_word(a);
            Ok(Bits::word($result))
        }
    };
    ($ty:ty, |$a:ident, $b:ident| $result:expr) => {
        |a, b| {
            let ($a, $b) = (<$ty>::from_word(a), <$ty>::from_word(b));
            Ok(Bits::word($result))
        }
    };
}

const BY_ZERO: &str = "integer divide by zero";
const OVERFLOW: &str = "integer overflow";

macro_rules! integer_binary {
    ($op:expr, $u:ty, $s:ty) => {
        match $op {
            "add" => on!($u, |a, b| a.wrapping_add(b)),
            "sub" => on!($u, |a, b| a.wrapping_sub(b)),
            "mul" => on!($u, |a, b| a.wrapping_mul(b)),
            "div_u" => on!($u, |a, b| a.checked_div(b).ok_or(BY_ZERO)?),
            "rem_u" => on!($u, |a, b| a.checked_rem(b).ok_or(BY_ZERO)?),
            "div_s" => on!($s, |a, b| a.checked_div(b).ok_or(if b == 0 { BY_ZERO } else { OVERFLOW })?),
            "rem_s" => on!($s, |a, b| (b != 0).then(|| a.wrapping_rem(b)).ok_or(BY_ZERO)?),
            "and" => on!($u, |a, b| a & b),
            "or" => on!($u, |a, b| a | b),
            "xor" => on!($u, |a, b| a ^ b),
            "shl" => on!($u, |a, b| a.wrapping_shl(b.word() as u32)),
            "shr_u" => on!($u, |a, b| a.wrapping_shr(b.word() as u32)),
            "shr_s" => on!($s, |a, b| a.wrapping_shr(b.word() as u32)),
            "rotl" => on!($u, |a, b| a.rotate_left(b.word() as u32)),
            "rotr" => on!($u, |a, b| a.rotate_right(b.word() as u32)),
            "eq" => on!($u, |a, b| a == b),
            "ne" => on!($u, |a, b| a != b),
            "lt_u" => on!($u, |a, b| a < b),
            "gt_u" => on!($u, |a, b| a > b),
            "le_u" => on!($u, |a, b| a <= b),
            "ge_u" => on!($u, |a, b| a >= b),
            "lt_s" => on!($s, |a, b| a < b),
            "gt_s" => on!($s, |a, b| a > b),
            "le_s" => on!($s, |a, b| a <= b),
            "ge_s" => on!($s, |a, b| a >= b),
            _ => return None,
        }
    };
}

macro_rules! float_binary {
    ($op:expr, $f:ty) => {
        match $op {
            "add" => on!($f, |a, b| a + b),
            "sub" => on!($f, |a, b| a - b),
            "mul" => on!($f, |a, b| a * b),
            "div" => on!($f, |a, b| a / b),
            // Unlike Rust's `min` and `max`, these propagate a NaN and order the two zeros.
            "min" => on!($f, |a, b| if a.is_nan() || b.is_nan() {
                a + b
            } else {
                std::cmp::min_by(a, b, <$f>::total_cmp)
            }),
            "max" => on!($f, |a, b| if a.is_nan() || b.is_nan() {
                a + b
            } else {
                std::cmp::max_by(a, b, <$f>::total_cmp)
            }),
            "copysign" => on!($f, |a, b| a.copysign(b)),
            "eq" => on!($f, |a, b| a == b),
            "ne" => on!($f, |a, b| a != b),
            "lt" => on!($f, |a, b| a < b),
            "gt" => on!($f, |a, b| a > b),
            "le" => on!($f, |a, b| a <= b),
            "ge" => on!($f, |a, b| a >= b),
            _ => return None,
        }
    };
}

macro_rules! integer_unary {
    ($op:expr, $u:ty, $s:ty) => {
        match $op {
            "eqz" => on!($u, |a| a == 0),
            "clz" => on!($u, |a| a.leading_zeros()),
            "ctz" => on!($u, |a| a.trailing_zeros()),
            "popcnt" => on!($u, |a| a.count_ones()),
            "extend8_s" => on!($u, |a| <$s>::from(a as i8)),
            "extend16_s" => on!($u, |a| <$s>::from(a as i16)),
            "extend32_s" | "extend_i32_s" => on!(i32, |a| <$s>::from(a)),
            "wrap_i64" | "extend_i32_u" | "reinterpret_f32" => on!(u32, |a| a),
            "reinterpret_f64" => on!(u64, |a| a),
            "trunc_f32_s" => on!(f32, |a| truncate::<$s>(a.into())?),
            "trunc_f32_u" => on!(f32, |a| truncate::<$u>(a.into())?),
            "trunc_f64_s" => on!(f64, |a| truncate::<$s>(a)?),
            "trunc_f64_u" => on!(f64, |a| truncate::<$u>(a)?),
            "trunc_sat_f32_s" => on!(f32, |a| a as $s),
            "trunc_sat_f32_u" => on!(f32, |a| a as $u),
            "trunc_sat_f64_s" => on!(f64, |a| a as $s),
            "trunc_sat_f64_u" => on!(f64, |a| a as $u),
            _ => return None,
        }
    };
}

macro_rules! float_unary {
    ($op:expr, $f:ty) => {
        match $op {
            "abs" => on!($f, |a| a.abs()),
            "neg" => on!($f, |a| -a),
            "sqrt" => on!($f, |a| a.sqrt()),
            // Adding a NaN to itself makes it quiet.
            "ceil" => on!($f, |a| if a.is_nan() { a + a } else { a.ceil() }),
            "floor" => on!($f, |a| if a.is_nan() { a + a } else { a.floor() }),
            "trunc" => on!($f, |a| if a.is_nan() { a + a } else { a.trunc() }),
            "nearest" => on!($f, |a| if a.is_nan() { a + a } else { a.round_ties_even() }),
            "convert_i32_s" => on!(i32, |a| a as $f),
            "convert_i32_u" => on!(u32, |a| a as $f),
            "convert_i64_s" => on!(i64, |a| a as $f),
            "convert_i64_u" => on!(u64, |a| a as $f),
            "demote_f64" => on!(f64, |a| a as f32),
            "promote_f32" => on!(f32, |a| f64::from(a)),
            "reinterpret_i32" | "reinterpret_i64" => on!(u64, |a| a),
            _ => return None,
        }
    };
}

fn truncate<T: TryFrom<i128>>(value: f64) -> Result<T, &'static str> {
    if value.is_nan() {
        Err("invalid conversion to integer")
    } else {
        T::try_from(value as i128).map_err(|_| OVERFLOW)
    }
}

pub(super) fn find_binary_op(name: &str) -> Option<Binary> {
    Some(match name.split_once('.')? {
        ("i32", op) => integer_binary!(op, u32, i32),
        ("i64", op) => integer_binary!(op, u64, i64),
        ("f32", op) => float_binary!(op, f32),
        ("f64", op) => float_binary!(op, f64),
        _ => return None,
    })
}

pub(super) fn find_unary_op(name: &str) -> Option<Unary> {
    Some(match name.split_once('.')? {
        ("i32", op) => integer_unary!(op, u32, i32),
        ("i64", op) => integer_unary!(op, u64, i64),
        ("f32", op) => float_unary!(op, f32),
        ("f64", op) => float_unary!(op, f64),
        ("ref", "is_null") => IS_ZERO,
        ("ref", "as_non_null") => on!(u64, |a| Some(a).filter(|&a| a != 0).ok_or("null reference")?),
        _ => return None,
    })
}

pub(super) const IS_ZERO: Unary = on!(u64, |a| a == 0);

/// Parses an opcode such as `i64.load16_s` or `i32.atomic.rmw8.add_u`.
pub(super) fn parse_access(name: &str) -> Option<Access> {
    let (ty, op) = name.split_once('.')?;
    let width = match ty {
        "i32" | "f32" => 32,
        "i64" | "f64" => 64,
        _ => return None,
    };
    let (is_atomic, op) = op.strip_prefix("atomic.").map_or((false, op), |op| (true, op));
    let (op, sign) = op.split_once('_').unwrap_or((op, ""));
    let (sized, update) = op.split_once('.').unwrap_or((op, ""));
    let verb = sized.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let kind = match (verb, update) {
        ("load", "") => AccessKind::Load,
        ("store", "") => AccessKind::Store,
        ("rmw", "add") => AccessKind::Add,
        ("rmw", "sub") => AccessKind::Sub,
        ("rmw", "and") => AccessKind::And,
        ("rmw", "or") => AccessKind::Or,
        ("rmw", "xor") => AccessKind::Xor,
        ("rmw", "xchg") => AccessKind::Exchange,
        ("rmw", "cmpxchg") => AccessKind::CompareExchange,
        _ => return None,
    };
    let bytes = sized[verb.len()..].parse().unwrap_or(width) / 8;
    matches!(sign, "" | "s" | "u").then_some(Access {
        kind,
        bytes,
        extend_to: if sign == "s" { width } else { 0 },
        is_atomic,
    })
}

impl Access {
    /// Returns the result of a load that read `bits`.
    pub fn extend(self, bits: u64) -> u64 {
        let unused_bits = 64 - 8 * u32::from(self.bytes);
        match self.extend_to {
            0 => bits,
            width => ((bits << unused_bits) as i64 >> unused_bits) as u64 & u64::MAX >> (64 - width),
        }
    }

    /// Returns the value that an atomic read-modify-write stores.
    pub fn apply_update(self, old: u64, operand: u64, expected: u64) -> u64 {
        match self.kind {
            AccessKind::Add => old.wrapping_add(operand),
            AccessKind::Sub => old.wrapping_sub(operand),
            AccessKind::And => old & operand,
            AccessKind::Or => old | operand,
            AccessKind::Xor => old ^ operand,
            AccessKind::CompareExchange if old != expected & u64::MAX >> (64 - 8 * self.bytes) => old,
            _ => operand,
        }
    }
}
