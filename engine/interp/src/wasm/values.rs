//! Parses, formats and compares values.

use rewright_base::words::format_count;
use rewright_ir::{Const, ConstKind, Dialect, Sym, Type, Value};

use super::environment::Values;
use crate::Error;

pub fn get_wat_dialect() -> &'static dyn Dialect {
    rewright_ir::find_dialect("wat").expect("it is built in")
}

pub fn format_value(ty: Type, bits: u64) -> String {
    match ty {
        Type::I32 | Type::I64 => get_wat_dialect().format_constant(Const::int(ty, bits.into())),
        Type::F32 | Type::F64 => {
            get_wat_dialect().format_constant(Const::new(ty, ConstKind::Float(bits.into())))
        }
        _ if bits == 0 => "null".into(),
        _ => format!("reference {}", bits - 1),
    }
}

pub(super) fn format_values(types: &[Type], values: &[u64]) -> String {
    types.iter().zip(values).map(|(&ty, &bits)| format_value(ty, bits)).collect::<Vec<_>>().join(", ")
}

pub(super) fn get_constant_bits(constant: Const) -> Option<u64> {
    match *constant.kind() {
        ConstKind::Int(bits) | ConstKind::Float(bits) => Some(bits as u64),
        _ => None,
    }
}

pub(super) fn is_nan(ty: Type, bits: u64) -> bool {
    ty == Type::F32 && f32::from_bits(bits as u32).is_nan()
        || ty == Type::F64 && f64::from_bits(bits).is_nan()
}

/// Returns whether `a` and `b` are equal. All NaNs are equal, since WebAssembly does not specify which one results.
pub fn are_values_equal(types: &[Type], a: &[u64], b: &[u64]) -> bool {
    let is_same = |(index, (&a, &b)): (usize, (&u64, &u64))| {
        a == b || types.get(index).is_some_and(|&ty| is_nan(ty, a) && is_nan(ty, b))
    };
    a.len() == b.len() && a.iter().zip(b).enumerate().all(is_same)
}

/// Parses the command-line arguments `words` for `function`. If `main` is given none, it receives zeros.
pub(super) fn parse_arguments(function: &str, ty: Type, words: &[String]) -> Result<Values, Error> {
    let params = ty.signature().0;
    if words.is_empty() && function == "main" {
        return Ok(params.iter().map(|_| 0).collect());
    } else if words.len() != params.len() {
        let types: Vec<String> = params.iter().map(|&ty| get_wat_dialect().format_type(ty)).collect();
        let count = format_count(words.len() as u64, "argument");
        return Err(Error::Usage(format!("`{function}` takes ({}), but is given {count}", types.join(", "))));
    }
    let parse = |(&ty, word): (&Type, &String)| {
        let name = get_wat_dialect().format_type(ty);
        match get_wat_dialect().parse_literal(&format!("{name} {word}")) {
            Ok(Value::Const(constant)) if let Some(bits) = get_constant_bits(constant) => Ok(bits),
            _ if word == "null" && name.contains("ref") => Ok(0),
            _ => Err(Error::Usage(format!("`{word}` is not a value of type `{name}`"))),
        }
    };
    params.iter().zip(words).map(parse).collect()
}

/// Formats `name` in the syntax of `dialect`. An unnamed symbol keeps its kind and index, as in `func[3]`.
pub fn format_symbol(dialect: &dyn Dialect, name: Sym) -> String {
    if name.as_str().ends_with(']') { name.to_string() } else { dialect.format_constant(Const::global(name)) }
}
