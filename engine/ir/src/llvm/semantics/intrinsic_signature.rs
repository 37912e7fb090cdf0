//! The signatures and attributes of intrinsics. LLVM gives an intrinsic these whatever its declaration says.

use std::sync::LazyLock;

use super::Intrinsic;
use crate::cache::{Cache, get_or_compute};
use crate::llvm::shape::{get_scalar_type, with_lanes_of};
use crate::{Attr, Slot, Sym, Type, TypeKind};

#[derive(Clone, Default)]
struct Row {
    attributes: &'static str,
    /// In the notation of `signatures.txt`. The current signature comes first, and then those that LLVM upgrades.
    signatures: Vec<&'static str>,
}

/// Indexed by `Intrinsic as usize`.
static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let mut rows = vec![Row::default(); Intrinsic::ALL.len()];
    let mut attributes = "";
    for line in include_str!("signatures.txt").lines().filter(|line| !line.starts_with("//")) {
        if let Some(words) = line.strip_prefix('[') {
            attributes = words.trim_end_matches(']');
        } else if let Some((signature, names)) = line.split_once(' ') {
            for name in names.split(' ') {
                let intrinsic =
                    Intrinsic::from_name(name).expect("every name in signatures.txt is an `Intrinsic`");
                let row = &mut rows[intrinsic as usize];
                if row.signatures.is_empty() {
                    row.attributes = attributes;
                }
                row.signatures.push(signature);
            }
        }
    }
    rows
});

/// Returns the results and the parameters of `signature`.
fn split_signature(signature: &'static str) -> [Vec<&'static str>; 2] {
    let (results, params) = signature.trim_end_matches(')').split_once('(').unwrap_or_default();
    [results, params].map(|list| list.split(',').filter(|word| !word.is_empty()).collect())
}

/// Returns the type in `word`, without its `#` and its attributes.
fn strip_markers(word: &str) -> &str {
    word.trim_start_matches('#').split('+').next().unwrap_or_default()
}

fn is_overload(word: &str) -> bool {
    let word = word.strip_prefix("lanes$").map_or(word, |rest| &rest[2..]);
    matches!(word, "int" | "real" | "vector" | "pointer" | "any") || word.starts_with("pointers$")
}

impl Intrinsic {
    fn get_row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub(super) fn is_overloaded(self) -> bool {
        split_signature(self.get_row().signatures[0]).concat().into_iter().map(strip_markers).any(is_overload)
    }

    /// Returns the intrinsic's attributes, with the parameters numbered as the operands of a call.
    pub(super) fn iter_attributes(self) -> impl Iterator<Item = Attr> {
        let flag = |word| Attr::flag(Sym::new(word));
        let [_, params] = if self.get_row().signatures.len() == 1 || self.is_memory_intrinsic() {
            split_signature(self.get_row().signatures[0])
        } else {
            Default::default()
        };
        let param_attributes = params.into_iter().zip(1..).flat_map(move |(word, index)| {
            word.split('+').skip(1).map(move |word| Attr { slot: Slot::Operand(index), ..flag(word) })
        });
        self.get_row().attributes.split_whitespace().map(flag).chain(param_attributes)
    }

    /// Formats the current signature for a diagnostic.
    pub(in crate::llvm) fn format_signature(self) -> String {
        let [results, params] = split_signature(self.get_row().signatures[0])
            .map(|list| list.into_iter().map(strip_markers).collect::<Vec<_>>().join(", "));
        format!("{} ({params})", if results.is_empty() { "void" } else { &results })
    }

    /// If the function type `ty` is an instance of the intrinsic, returns the bit mask of the parameters that
    /// must be constants.
    pub(in crate::llvm) fn find_immediate_mask(self, ty: Type) -> Option<u64> {
        thread_local!(static INSTANCES: Cache<(Intrinsic, Type), Option<u64>> = Cache::default());
        get_or_compute(&INSTANCES, (self, ty), || {
            let mut signatures = self.get_row().signatures.iter().map(|signature| split_signature(signature));
            let [_, params] = signatures.find(|words| matches_signature(words, ty))?;
            Some(params.iter().rev().fold(0, |bits, word| bits << 1 | u64::from(word.starts_with('#'))))
        })
    }
}

fn matches_signature([results, params]: &[Vec<&str>; 2], ty: Type) -> bool {
    let TypeKind::Function { params: actual_params, results: returned, variadic } = ty.kind() else {
        return false;
    };
    let returned = match returned.first().map(|ty| ty.kind()) {
        Some(TypeKind::Struct { fields, packed: false }) if results.len() > 1 => &fields[..],
        None if results[..] == ["any"] => &[Type::VOID][..],
        _ => returned,
    };
    let fixed = params.strip_suffix(&["..."]).unwrap_or(params);
    if (returned.len(), actual_params.len(), *variadic)
        != (results.len(), fixed.len(), fixed.len() < params.len())
    {
        return false;
    }
    let words = results.iter().chain(fixed).map(|word| strip_markers(word));
    let pairs: Vec<(&str, Type)> = words.zip(returned.iter().chain(actual_params).copied()).collect();
    let overloads: Vec<Type> =
        pairs.iter().filter(|(word, _)| is_overload(word)).map(|&(_, ty)| ty).collect();
    pairs.iter().all(|&(word, ty)| is_instance(word, ty, &overloads))
}

fn is_instance(word: &str, ty: Type, overloads: &[Type]) -> bool {
    let lanes = |ty: Type| if let TypeKind::Vector { len, .. } = *ty.kind() { len } else { 0 };
    let Some((relation, rest)) = word.split_once('$') else {
        return match word {
            "any" => true,
            "int" => get_scalar_type(ty).bits().is_some(),
            "real" => matches!(get_scalar_type(ty).kind(), TypeKind::Float(_)),
            "vector" => lanes(ty) > 0,
            "pointer" => matches!(ty.kind(), TypeKind::Ptr(_)),
            _ => crate::llvm::print::format_type(ty) == word,
        };
    };
    let (number, detail) = rest.split_once('/').unwrap_or((rest, ""));
    let Some(&overload) = number.parse().ok().and_then(|number: usize| overloads.get(number)) else {
        return false;
    };
    let has_same_length = with_lanes_of(overload, get_scalar_type(ty)) == ty;
    match relation {
        "" => ty == overload,
        "lane" => ty == get_scalar_type(overload),
        "lanes" => has_same_length && is_instance(detail, get_scalar_type(ty), overloads),
        "pointers" => has_same_length && is_instance("pointer", get_scalar_type(ty), overloads),
        _ => {
            get_scalar_type(ty) == get_scalar_type(overload)
                && detail.parse() == Ok(lanes(overload) / lanes(ty).max(1))
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_intrinsic_has_a_signature() {
        for intrinsic in super::Intrinsic::ALL {
            assert!(!intrinsic.get_row().signatures.is_empty(), "{intrinsic}");
        }
    }
}
