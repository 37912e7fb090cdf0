//! Attribute lists decoded into the constraints that they put on values, pointer parameters and functions.
//!
//! Every `attrs` here must be [expanded](crate::Annotations::expand), and may have one attribute several times.

use std::ops::Range;

use super::annotations::{Class, Kind, Sites};
use super::{Access, Attribute, MemoryEffects};
use crate::arith::FloatClass;
use crate::{Attr, AttrValue, Attrs, Metadata, MetadataRef, Slot, Type};

/// The constraints on one argument or result. Violating `is_noundef` or `dereferenceable` is undefined behaviour,
/// and violating any other makes the value poison.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ValueAttributes {
    /// An explicit `noundef`. `dereferenceable` implies it as well.
    pub is_noundef: bool,
    pub is_nonnull: bool,
    /// The base-2 logarithm of a pointer's alignment.
    pub align_log2: u32,
    /// The number of bytes that can be read, from `dereferenceable`, its `_or_null` form, `sret`, `byref`,
    /// `byval` or `inalloca`. It is `None` if there is none of those.
    pub dereferenceable: Option<u64>,
    /// Whether `dereferenceable` applies to a null pointer too, which `dereferenceable_or_null` does not.
    pub is_always_dereferenceable: bool,
    /// The value is in one range of each list. A range excludes its end, and may wrap.
    pub ranges: Vec<Vec<(u128, u128)>>,
    /// The mask of `nofpclass`.
    pub excluded_classes: FloatClass,
}

impl ValueAttributes {
    /// Decodes the attributes in `slot`. If `metadata` is given and `slot` is the result, it also decodes
    /// attachments such as `!range`. `get_size` returns a type's size in bytes.
    pub fn decode(
        attrs: Attrs,
        slot: Slot,
        metadata: Option<&Metadata>,
        get_size: impl Fn(Type) -> Option<u64>,
    ) -> ValueAttributes {
        use Attribute::*;
        let mut decoded = ValueAttributes::default();
        // With `byval`, the alignment is that of the copy.
        let is_byval = attrs.get(slot, ByVal).is_some();
        for attr in attrs.list() {
            let Some(attribute) = attr.attribute() else { continue };
            let is_metadata = attr.is_metadata();
            let applies =
                if is_metadata { slot == Slot::Result && metadata.is_some() } else { attr.slot == slot };
            if !applies {
                continue;
            }
            let get_integers = || -> Vec<u128> {
                match attr.value {
                    AttrValue::Int(integer) => vec![integer.into()],
                    AttrValue::Type(ty) => Vec::from_iter(get_size(ty).map(u128::from)),
                    AttrValue::Word(node) if is_metadata => {
                        let node =
                            metadata.and_then(|metadata| metadata.get_node(MetadataRef::from_sym(node)));
                        let constants = node.iter().flat_map(|node| node.constants());
                        constants.filter_map(|constant| Some(constant.as_i128()? as u128)).collect()
                    }
                    AttrValue::Word(text) => {
                        text.as_str().split([' ', ',']).filter_map(parse_integer).collect()
                    }
                    _ => Vec::new(),
                }
            };
            let get_integer = || get_integers().first().map_or(0, |&integer| integer as u64);
            match attribute {
                NoUndef | MdNoUndef => decoded.is_noundef = true,
                NonNull | MdNonNull => decoded.is_nonnull = true,
                Align | MdAlign if !is_byval => {
                    decoded.align_log2 = decoded.align_log2.max(get_integer().max(1).ilog2());
                }
                Range | MdRange => {
                    let ranges: Vec<_> =
                        get_integers().chunks_exact(2).map(|ends| (ends[0], ends[1])).collect();
                    if !ranges.is_empty() {
                        decoded.ranges.push(ranges);
                    }
                }
                NoFpClass => {
                    decoded.excluded_classes |= match attr.value {
                        AttrValue::Word(names) => FloatClass::parse_names(names.as_str()),
                        _ => FloatClass::from_bits_truncate(get_integer() as u16),
                    }
                }
                DereferenceableOrNull | MdDereferenceableOrNull => {
                    decoded.dereferenceable = decoded.dereferenceable.max(Some(get_integer()));
                }
                Dereferenceable | MdDereferenceable | Sret | ByRef | ByVal | InAlloca => {
                    decoded.dereferenceable = decoded.dereferenceable.max(Some(get_integer()));
                    decoded.is_always_dereferenceable = true;
                }
                _ => {}
            }
        }
        decoded
    }
}

fn parse_integer(word: &str) -> Option<u128> {
    match word {
        "true" | "false" => Some((word == "true").into()),
        _ => word.parse().ok().or(word.parse::<i128>().ok().map(|integer| integer as u128)),
    }
}

/// The constraints that the attributes of a function or a call put on the body. `nounwind` is not among them,
/// since it is checked when an exception propagates.
#[derive(Clone, Debug, PartialEq)]
pub struct FunctionAttributes {
    pub memory: MemoryEffects,
    pub may_free: bool,
    pub may_return: bool,
    pub must_return: bool,
    pub may_recurse: bool,
    /// The index of the `returned` parameter.
    pub returned_parameter: Option<usize>,
    /// One element for each parameter, whatever its type.
    pub parameters: Vec<ParameterAttributes>,
}

impl FunctionAttributes {
    /// Decodes `attrs`, in which the parameters are numbered from 0.
    pub fn decode(attrs: Attrs, parameter_count: usize) -> FunctionAttributes {
        let slots = (0..parameter_count as u32).map(Slot::Operand);
        FunctionAttributes {
            memory: MemoryEffects::of(attrs.list()),
            may_free: !attrs.has(Attribute::NoFree),
            may_return: !attrs.has(Attribute::NoReturn),
            must_return: attrs.has(Attribute::WillReturn),
            may_recurse: !attrs.has(Attribute::NoRecurse),
            returned_parameter: slots.clone().position(|slot| attrs.get(slot, Attribute::Returned).is_some()),
            parameters: slots.map(|slot| ParameterAttributes::decode(attrs, slot)).collect(),
        }
    }

    /// Returns whether the attributes allow everything.
    pub fn is_unconstrained(&self) -> bool {
        *self == FunctionAttributes::decode(Attrs::EMPTY, self.parameters.len())
    }
}

/// What a function may do through one pointer parameter and the pointers that are based on it.
#[derive(Clone, Debug, PartialEq)]
pub struct ParameterAttributes {
    pub access: Access,
    /// The access that is allowed after the return through a captured copy of the pointer.
    pub captured_access: Access,
    /// The access that is allowed through the function's result.
    pub returned_access: Access,
    pub may_free: bool,
    pub is_noalias: bool,
    pub is_dead_on_return: bool,
    pub is_dead_on_unwind: bool,
    /// The byte ranges of `initializes`.
    pub initializes: Vec<Range<i64>>,
}

impl ParameterAttributes {
    pub const UNCONSTRAINED: ParameterAttributes = ParameterAttributes {
        access: Access::all(),
        captured_access: Access::all(),
        returned_access: Access::all(),
        may_free: true,
        is_noalias: false,
        is_dead_on_return: false,
        is_dead_on_unwind: false,
        initializes: Vec::new(),
    };

    pub fn decode(attrs: Attrs, slot: Slot) -> ParameterAttributes {
        let mut decoded = ParameterAttributes::UNCONSTRAINED;
        for attr in attrs.list().iter().filter(|attr| attr.slot == slot) {
            let Some(attribute) = attr.attribute() else { continue };
            let text = if let AttrValue::Word(text) = attr.value { text.as_str() } else { "" };
            match attribute {
                Attribute::ReadNone => decoded.access = Access::empty(),
                Attribute::ReadOnly => decoded.access &= Access::READ,
                Attribute::WriteOnly => decoded.access &= Access::WRITE,
                Attribute::NoFree => decoded.may_free = false,
                Attribute::NoAlias => decoded.is_noalias = true,
                Attribute::DeadOnReturn => {
                    decoded.is_dead_on_return = true;
                    decoded.is_dead_on_unwind = true;
                }
                Attribute::DeadOnUnwind => decoded.is_dead_on_unwind = true,
                Attribute::Captures => {
                    let (captured, returned) = text.split_once("ret:").unwrap_or((text, ""));
                    decoded.captured_access &= parse_provenance(captured);
                    decoded.returned_access &= parse_provenance(captured) | parse_provenance(returned);
                }
                Attribute::Initializes => {
                    let ends: Vec<i64> =
                        text.split(['(', ')', ',', ' ']).filter_map(|end| end.parse().ok()).collect();
                    decoded.initializes.extend(ends.chunks_exact(2).map(|ends| ends[0]..ends[1]));
                }
                _ => {}
            }
        }
        decoded
    }
}

/// Returns the access that `components`, a list from `captures(...)`, allows through a copy of the pointer.
fn parse_provenance(components: &str) -> Access {
    let parse_component = |component: &str| match component.trim() {
        "provenance" => Access::all(),
        "read_provenance" => Access::READ,
        _ => Access::empty(),
    };
    components.split(',').map(parse_component).collect()
}

/// Returns the attributes in `slot` on which a caller and its callee must agree, sorted by name.
pub fn get_abi_attributes(attrs: Attrs, slot: Slot) -> Vec<Attribute> {
    let is_abi = |&attribute: &Attribute| {
        let row = attribute.find_row(Sites::PARAMETER | Sites::RESULT);
        attribute != Attribute::NoExt
            && row.is_some_and(|row| row.class == Class::Abi && row.kind == Kind::Attribute)
    };
    let in_slot = attrs.list().iter().filter(|attr| attr.slot == slot);
    let mut attributes: Vec<_> = in_slot.filter_map(Attr::attribute).filter(is_abi).collect();
    attributes.sort_unstable_by_key(|attribute| attribute.name());
    attributes.dedup();
    attributes
}

/// Returns whether a function with `attrs` may flush subnormal numbers to zero.
pub fn flushes_subnormals(attrs: Attrs) -> bool {
    attrs.list().iter().any(|attr| {
        let AttrValue::Word(modes) = attr.value else { return false };
        attr.key.as_str().trim_start_matches('"').starts_with("denormal")
            && modes.as_str().split([',', '|']).any(|mode| mode.trim() != "ieee")
    })
}
