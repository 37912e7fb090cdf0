//! Validates the arguments of attributes, for the verifier.

use super::{Annotation, Argument, Kind, MemoryEffects};
use crate::llvm::semantics::Attribute;
use crate::{Attr, AttrValue};

/// Checks the value of `attr`, a string attribute of a function, if LLVM's verifier does.
pub(in crate::llvm) fn check_string_attribute(attr: &Attr) -> Result<(), String> {
    let value = if let AttrValue::Word(text) = attr.value { text.as_str() } else { "" };
    let choices: &[&str] = match attr.key.as_str().trim_matches('"') {
        "frame-pointer" => &["all", "non-leaf", "non-leaf-no-reserve", "none", "reserved"],
        "sign-return-address" => &["all", "non-leaf", "none"],
        "sign-return-address-key" => &["a_key", "b_key"],
        "less-precise-fpmad"
        | "no-infs-fp-math"
        | "no-nans-fp-math"
        | "no-signed-zeros-fp-math"
        | "no-jump-tables"
        | "no-inline-line-tables"
        | "profile-sample-accurate"
        | "use-sample-profile" => &["", "true", "false"],
        "patchable-function-entry" | "patchable-function-prefix" | "warn-stack-size"
            if value.parse::<u32>().is_err() && !matches!(attr.value, AttrValue::Int(_)) =>
        {
            return Err(format!("`{}` takes a number", attr.key));
        }
        _ => return Ok(()),
    };
    if choices.contains(&value) { Ok(()) } else { Err(format!("`{}` takes one of {choices:?}", attr.key)) }
}

/// Checks the argument of `attr` against its `row`.
pub(in crate::llvm) fn check_argument(attr: &Attr, row: &Annotation) -> Result<(), String> {
    let key = attr.key;
    let expected = match (row.argument, attr.value) {
        (Argument::Optional, _)
        | (Argument::None, AttrValue::Flag)
        | (Argument::Type, AttrValue::Type(_)) => None,
        (Argument::Text, AttrValue::Word(text)) => check_text(row, text.as_str()),
        (Argument::Text, AttrValue::Int(1..=1023)) if key == Attribute::NoFpClass => None,
        (Argument::Number, AttrValue::Int(number)) => match row.attribute {
            Attribute::Align if !number.is_power_of_two() || number > 1 << 32 => {
                Some("a power of two up to 2^32")
            }
            Attribute::AlignStack if !number.is_power_of_two() || number > 256 => {
                Some("a power of two up to 256")
            }
            Attribute::Dereferenceable | Attribute::DereferenceableOrNull if number == 0 => {
                Some("a number other than 0")
            }
            _ => None,
        },
        (Argument::None, _) => Some("no value"),
        (Argument::Number, _) => Some("a number"),
        (Argument::Type, _) => Some("a type"),
        (Argument::Text, _) => Some("a value"),
    };
    expected.map_or(Ok(()), |expected| Err(format!("`{key}` takes {expected}")))
}

/// Returns a description of the expected argument if `text` is not valid for the attribute of `row`.
fn check_text(row: &Annotation, text: &str) -> Option<&'static str> {
    let words = || text.split([',', ' ']).filter(|word| !word.is_empty());
    let has_only = |allowed: &str| {
        words().next().is_some()
            && words().all(|word| allowed.split(' ').any(|allowed_word| allowed_word == word))
    };
    let (is_valid, expected) = match row.attribute {
        _ if row.kind == Kind::Metadata => {
            (text.starts_with('!') && !text.starts_with("!\""), "a metadata node")
        }
        Attribute::Memory => {
            (MemoryEffects::parse(text).is_some(), "effects such as `read` or `argmem: write`")
        }
        Attribute::Captures => (
            has_only("none address address_is_null provenance read_provenance ret:"),
            "`none`, `address`, `address_is_null`, `provenance` or `read_provenance`",
        ),
        Attribute::NoFpClass => (
            has_only("all nan snan qnan inf ninf pinf norm nnorm pnorm sub nsub psub zero nzero pzero"),
            "classes such as `nan` or `pinf`",
        ),
        Attribute::AllocKind => {
            let count =
                |kinds: &[&str]| kinds.iter().filter(|&&kind| words().any(|word| word == kind)).count();
            let is_valid = has_only("alloc realloc free uninitialized zeroed aligned")
                && count(&["alloc", "realloc", "free"]) == 1
                && count(&["uninitialized", "zeroed"]) <= 1
                && (count(&["free"]) == 0 || count(&["uninitialized", "zeroed", "aligned"]) == 0);
            (is_valid, "one of `alloc`, `realloc` and `free`, and then the properties of the allocation")
        }
        Attribute::Initializes => {
            let bounds: Option<Vec<i64>> =
                words().map(|word| word.trim_matches(['(', ')']).parse().ok()).collect();
            let is_valid = bounds
                .is_some_and(|all| !all.is_empty() && all.len() % 2 == 0 && all.is_sorted_by(|a, b| a < b));
            (is_valid, "ranges of bytes in ascending order, such as `(0, 4)`")
        }
        _ => (true, ""),
    };
    (!is_valid).then_some(expected)
}
