//! Checks that each flag and attribute is where the annotation table allows it, and is compatible with the
//! others.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::CheckResult;
use crate::cache::{Cache, get_or_compute};
use crate::llvm::print::format_type;
use crate::llvm::read::Parser;
use crate::llvm::semantics::annotations::{
    self, Access, Annotation, Kind, MemoryEffects, MemoryLocation, Sites, Types,
};
use crate::llvm::semantics::{Attribute, OpcodeClass};
use crate::llvm::shape::get_scalar_type;
use crate::llvm::{TypeTable, lexer};
use crate::{Attr, AttrValue, Attrs, Slot, Sym, Type, TypeKind};

/// The owner of an attribute list.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::llvm) enum AttributeOwner {
    /// An instruction, with its opcode and its result type. For an `fcmp`, the type is that of its operands.
    Instruction(Sym, Type),
    Function,
    Variable,
}

/// The types that attributes of a result and of parameters describe.
pub(in crate::llvm) struct Signature<'a> {
    pub result: Type,
    pub params: &'a [Type],
    /// The number of `params` that are not variadic arguments.
    pub fixed_count: usize,
    /// The slot of the first parameter: 1 in a call, where the callee comes first.
    pub first: u32,
}

/// Runs the checks that do not depend on parameter types. Most lists recur, so the result is cached.
pub(in crate::llvm) fn check_placement(attrs: Attrs, owner: AttributeOwner) -> CheckResult {
    thread_local!(static CHECKED: Cache<(Attrs, AttributeOwner), CheckResult> = Cache::default());
    get_or_compute(&CHECKED, (attrs, owner), || {
        attrs.list().iter().try_for_each(|attr| check_attribute(attr, owner))?;
        check_combinations(attrs)
    })
}

fn check_attribute(attr: &Attr, owner: AttributeOwner) -> CheckResult {
    let key = attr.key;
    let rows = annotations::get_rows(attr.key);
    let is_call = |opcode| OpcodeClass::of(opcode).is_call();
    let sites = match (attr.slot, owner) {
        (Slot::Operand(_), AttributeOwner::Instruction(opcode, _))
        | (Slot::Result, AttributeOwner::Instruction(opcode, _))
            if !is_call(opcode) =>
        {
            return Err(format!("only a call has attributes such as `{key}` on an operand or its result"));
        }
        (Slot::Whole, AttributeOwner::Function) if key.as_str().starts_with('"') => {
            return annotations::check_string_attribute(attr);
        }
        _ if rows.is_empty() || key.as_str().starts_with('"') => return Ok(()),
        (Slot::Operand(_), _) => Sites::PARAMETER,
        (Slot::Result, _) => Sites::RESULT,
        (_, AttributeOwner::Function) => Sites::FUNCTION,
        (_, AttributeOwner::Variable) => Sites::VARIABLE,
        (_, AttributeOwner::Instruction(opcode, _)) if is_call(opcode) => Sites::INSTRUCTION | Sites::CALL,
        (_, AttributeOwner::Instruction(..)) => Sites::INSTRUCTION,
    };
    let is_applicable = |row: &&&Annotation| {
        row.sites.intersects(sites)
            && match owner {
                AttributeOwner::Instruction(opcode, ty) if attr.slot == Slot::Whole => {
                    row.allows_opcode(opcode) && is_in_type_class(ty, row.types)
                }
                _ => true,
            }
    };
    let Some(row) = rows.iter().find(is_applicable) else {
        let subject = match (attr.slot, owner) {
            (Slot::Operand(_), _) => "a parameter",
            (Slot::Result, _) => "a result",
            (_, AttributeOwner::Function) => "a function",
            (_, AttributeOwner::Variable) => "a variable",
            (_, AttributeOwner::Instruction(opcode, _)) => &format!("this `{opcode}`"),
        };
        let noun = match rows[0].kind {
            Kind::Flag => "the flag ",
            Kind::Attribute => "the attribute ",
            _ => "",
        };
        return Err(format!("{subject} cannot have {noun}`{key}`"));
    };
    annotations::check_argument(attr, row)
}

fn check_combinations(attrs: Attrs) -> CheckResult {
    let list = attrs.list();
    for (index, a) in list.iter().enumerate() {
        let position = annotations::get_position(a.key);
        // On a function, these are old aliases of `memory(...)`, which LLVM intersects.
        let sets = if a.slot == Slot::Whole
            && matches!(a.attribute(), Some(Attribute::ReadNone | Attribute::ReadOnly | Attribute::WriteOnly))
        {
            0
        } else {
            get_exclusion_mask(a.key)
        };
        for b in list[index + 1..].iter().filter(|b| b.key != a.key && b.slot == a.slot) {
            if sets != 0 && sets & get_exclusion_mask(b.key) != 0
                || position.is_exclusive() && position == annotations::get_position(b.key)
            {
                return Err(format!("`{}` and `{}` are mutually exclusive", a.key, b.key));
            }
        }
        let is_unique = matches!(
            a.attribute(),
            Some(
                Attribute::Nest
                    | Attribute::Returned
                    | Attribute::Sret
                    | Attribute::SwiftSelf
                    | Attribute::SwiftAsync
                    | Attribute::SwiftError
            )
        );
        if is_unique && list[index + 1..].iter().any(|b| b.key == a.key && b.slot != a.slot) {
            return Err(format!("only one parameter can be `{}`", a.key));
        }
        if a.key == Attribute::ImmArg
            && list.iter().any(|b| {
                b.slot == a.slot && !matches!(b.attribute(), Some(Attribute::ImmArg | Attribute::Range))
            })
        {
            return Err("an `immarg` parameter can have no other attribute but `range`".into());
        }
    }
    Ok(())
}

/// Returns a mask with a bit for each set of mutually exclusive attributes that contains `key`.
fn get_exclusion_mask(key: Sym) -> u64 {
    static SETS: LazyLock<FxHashMap<Sym, u64>> = LazyLock::new(|| {
        let mut sets = FxHashMap::default();
        for (number, set) in annotations::EXCLUSIVE.iter().enumerate() {
            for attribute in *set {
                *sets.entry(attribute.sym()).or_default() |= 1 << number;
            }
        }
        sets
    });
    SETS.get(&key).copied().unwrap_or(0)
}

/// Checks the dependencies among `attrs`, the attributes of a function or a call with their groups inlined.
pub(in crate::llvm) fn check_function_attributes(attrs: Attrs, signature: &Signature<'_>) -> CheckResult {
    let list = attrs.list();
    if attrs.has(Attribute::OptNone) && !attrs.has(Attribute::NoInline) {
        return Err("`optnone` needs `noinline`".into());
    }
    if list.iter().any(|attr| attr.key == Attribute::Writable)
        && !MemoryEffects::of(list).get_access(MemoryLocation::Arguments).contains(Access::WRITE)
    {
        return Err("`writable` needs a function that may write through its arguments".into());
    }
    if let Some(AttrValue::Word(numbers)) = attrs.get(Slot::Whole, Attribute::AllocSize) {
        let param = |number: &str| signature.params.get(number.parse::<usize>().ok()?)?.bits();
        if !numbers.as_str().split(',').all(|number| param(number).is_some()) {
            return Err("`allocsize` must give the numbers of integer parameters".into());
        }
    }
    Ok(())
}

/// Checks the attributes of the result and of the parameters against their types.
pub(in crate::llvm) fn check_values(
    attrs: Attrs,
    signature: &Signature<'_>,
    types: &TypeTable,
) -> CheckResult {
    for attr in attrs.list() {
        let key = attr.key;
        let (ty, number) = match attr.slot {
            Slot::Whole => continue,
            Slot::Result => (signature.result, 0),
            Slot::Operand(index) => {
                let number = index.wrapping_sub(signature.first) as usize;
                let missing = || format!("`{key}` is set on operand {index}, which is no argument");
                (*signature.params.get(number).ok_or_else(missing)?, number)
            }
        };
        if key == Attribute::NoUndef && ty != Type::VOID {
            continue;
        }
        let Some(row) = annotations::find_row(key, Sites::PARAMETER | Sites::RESULT) else { continue };
        if !is_in_type_class(ty, row.types)
            || key == Attribute::Range && !is_range_of(attr.value, get_scalar_type(ty))
        {
            return Err(format!("the attribute `{key}` does not apply to `{}`", format_type(ty)));
        }
        let problem = match row.attribute {
            Attribute::ElementType => None,
            _ if matches!(attr.value, AttrValue::Type(inner) if !types.is_sized(inner)) => {
                Some("needs a type with a size")
            }
            Attribute::Sret if number > 1 || signature.result != Type::VOID && signature.first == 0 => {
                Some("must be on one of the first two parameters of a function that returns `void`")
            }
            Attribute::InAlloca
                if number + 1 != signature.params.len() && number + 1 != signature.fixed_count =>
            {
                Some("must be on the last parameter")
            }
            Attribute::Returned if !is_losslessly_convertible(ty, signature.result, types) => {
                Some("needs a parameter of the result's type")
            }
            _ => None,
        };
        if let Some(problem) = problem {
            return Err(format!("`{key}` {problem}"));
        }
    }
    Ok(())
}

/// Returns whether `from` and `to` are the same type, or vectors of the same size.
fn is_losslessly_convertible(from: Type, to: Type, types: &TypeTable) -> bool {
    from == to
        || get_scalar_type(from) != from
            && get_scalar_type(to) != to
            && types.get_bit_width(from) == types.get_bit_width(to)
}

/// Returns whether `value` is the argument of a `range` of type `ty` whose bounds differ or are both zero.
fn is_range_of(value: AttrValue, ty: Type) -> bool {
    let AttrValue::Word(text) = value else { return false };
    let mut parser = Parser::new(text.as_str().as_bytes(), 0, None);
    let Ok(lower) = parser.parse_typed_constant() else { return false };
    let upper = parser.eat(lexer::Kind::Comma).then(|| parser.parse_constant(ty).ok()).flatten();
    lower.ty() == ty && upper.is_some_and(|upper| upper != lower || upper == crate::Const::zero(ty))
}

fn is_in_type_class(ty: Type, expected: Types) -> bool {
    match expected {
        Types::Any => true,
        Types::Value => ty != Type::VOID,
        Types::Integer => ty.bits().is_some(),
        Types::Integers => get_scalar_type(ty).bits().is_some(),
        Types::Pointer => matches!(ty.kind(), TypeKind::Ptr(_)),
        Types::Pointers => matches!(get_scalar_type(ty).kind(), TypeKind::Ptr(_)),
        Types::Floats => match ty.kind() {
            TypeKind::Array(_, element) => is_in_type_class(*element, expected),
            TypeKind::Struct { fields, .. } => fields.first().is_some_and(|&first| {
                is_in_type_class(first, expected) && fields.iter().all(|&field| field == first)
            }),
            _ => matches!(get_scalar_type(ty).kind(), TypeKind::Float(_)),
        },
    }
}
