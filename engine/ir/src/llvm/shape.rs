//! Checks the number and kinds of each instruction's operands, and infers its result type.
//!
//! An instruction that passes these checks can be printed. `verify::typing` checks that its types agree.

use super::print::format_type;
use super::semantics::{AtomicOrdering, Attribute, OpcodeClass, annotations, iter_bundles};
use super::{TypeTable, float};
use crate::{
    AttrValue, Const, ConstKind, FloatKind, Function, Inst, InstData, Origin, Slot, Symbol, SymbolKind,
    Symbols, Type, TypeKind, Value, sym,
};

/// See [`Context::complete_inst`](crate::Context::complete_inst).
pub(super) fn complete_instruction(
    function: &mut Function,
    inst: Inst,
    types: &TypeTable,
    symbols: &dyn Symbols,
) -> Result<(), String> {
    let data = &mut function[inst];
    let class = OpcodeClass::of(data.opcode);
    if class == OpcodeClass::Unknown && !data.attrs.has(Attribute::Text) {
        return Err(format!("`{}` is not an opcode of LLVM IR", data.opcode));
    }
    for operand in &mut data.operands {
        if let Value::Const(constant) = operand {
            *constant = match constant.as_global().and_then(|name| symbols.symbol(name)) {
                // Rules name a symbol without its address space.
                Some(symbol) => match get_address_type(&symbol, types) {
                    Type::PTR => Const::global(symbol.name),
                    ty => Const::new(ty, ConstKind::Global(symbol.name)),
                },
                None => convert_literal(*constant)?,
            };
        }
    }
    recount_trailing(class, data)?;
    check_operand_count(class, data)?;
    check_operand_kinds(class, data)?;
    check_settings(class, data)?;
    data.effects = class.get_effects(data);
    if class.is_call() {
        complete_signature(data, symbols);
        let callee = data.operands[0];
        if let TypeKind::Ptr(space) = *function.type_of(callee).kind()
            && !is_inline_assembly(callee)
        {
            let space = (space != types.program_address_space).then_some(AttrValue::Int(space.into()));
            let attrs = &mut function[inst].attrs;
            if attrs.get(Slot::Whole, Attribute::AddrSpace) != space {
                *attrs = annotations::set_attribute(*attrs, Slot::Whole, Attribute::AddrSpace.sym(), space);
            }
        }
    }
    function[inst].ty = infer_result_type(class, &function[inst], function, types)?;
    Ok(())
}

/// Converts `constant`, a literal whose type came from a hole, to a value of that type.
fn convert_literal(constant: Const) -> Result<Const, String> {
    let ty = constant.ty();
    let format_mismatch = |what| format!("this {what} is not a value of type `{}`", format_type(ty));
    let float =
        |bits, kind| float::from_double(bits, kind).map(|bits| Const::new(ty, ConstKind::Float(bits)));
    match (constant.kind(), ty.kind()) {
        (ConstKind::Int(_), TypeKind::Int(_)) => Ok(constant),
        (ConstKind::Zero, TypeKind::Int(_) | TypeKind::Float(_)) | (ConstKind::Int(0), _) => {
            Ok(Const::zero(ty))
        }
        (&ConstKind::Int(value), &TypeKind::Vector { element, .. }) => {
            Ok(Const::new(ty, ConstKind::Splat(convert_literal(Const::int(element, value as i128))?)))
        }
        (&ConstKind::Int(value), &TypeKind::Float(kind)) => {
            float((value as i128 as f64).to_bits(), kind).ok_or_else(|| format_mismatch("integer"))
        }
        (ConstKind::Int(_), _) => Err(format_mismatch("integer")),
        (
            &ConstKind::Float(bits),
            &TypeKind::Float(kind @ (FloatKind::Single | FloatKind::Half | FloatKind::BFloat)),
        ) if bits > u32::MAX.into() => float(bits as u64, kind).ok_or_else(|| format_mismatch("number")),
        (ConstKind::Float(_), kind) if !matches!(kind, TypeKind::Float(_)) => Err(format_mismatch("number")),
        _ => Ok(constant),
    }
}

/// Recomputes `data.trailing`, which a list that a template spliced in may have changed.
fn recount_trailing(class: OpcodeClass, data: &mut InstData) -> Result<(), String> {
    let count_bundle_operands =
        || iter_bundles(data.attrs).fold(0usize, |sum, (_, count)| sum.saturating_add(count));
    let trailing = match class {
        OpcodeClass::Call | OpcodeClass::Invoke | OpcodeClass::CallBr => {
            count_bundle_operands().saturating_add(data.blocks().count())
        }
        OpcodeClass::Alloca => data.operands.len().min(1),
        OpcodeClass::Debug(count) if data.operands.first() == Some(&Value::Word(sym!("!DIArgList"))) => {
            data.operands.len().saturating_sub(count)
        }
        OpcodeClass::Debug(_) => {
            data.operands.truncate(data.operands.len().saturating_sub(data.trailing as usize));
            0
        }
        _ => 0,
    };
    if trailing > data.operands.len() {
        return Err("this call has fewer operands than its bundles need".into());
    }
    data.trailing = trailing as u32;
    Ok(())
}

#[inline(always)]
pub(super) fn check_operand_count(class: OpcodeClass, data: &InstData) -> Result<(), String> {
    let count = data.main_operands().len();
    let has_right_parity = match class {
        OpcodeClass::Br => count % 2 == 1,
        OpcodeClass::Phi | OpcodeClass::Switch => count.is_multiple_of(2),
        _ => true,
    };
    if has_right_parity && class.arity().contains(&count) {
        Ok(())
    } else {
        Err(format_count_error(class, data))
    }
}

#[cold]
fn format_count_error(class: OpcodeClass, data: &InstData) -> String {
    let count = data.main_operands().len();
    let arity = class.arity();
    let message = match class {
        OpcodeClass::Br => "takes a label, or a condition and two labels".into(),
        OpcodeClass::Phi if count % 2 == 1 => "takes pairs of a value and a block".into(),
        OpcodeClass::Switch if count % 2 == 1 => "takes pairs of a value and a label".into(),
        OpcodeClass::Alloca => "takes at most one count".into(),
        _ => {
            let (bound, limit) = match (*arity.start(), *arity.end()) {
                (min, max) if min == max => ("", min),
                (min, _) if count < min => ("at least ", min),
                (_, max) => ("at most ", max),
            };
            format!("takes {bound}{limit} operand{}, but has {count}", if limit == 1 { "" } else { "s" })
        }
    };
    format!("`{}` {message}", data.opcode)
}

#[inline]
pub(super) fn check_operand_kinds(class: OpcodeClass, data: &InstData) -> Result<(), String> {
    let count = data.operands.len();
    let first_label = match class {
        OpcodeClass::Br => count / 2,
        OpcodeClass::IndirectBr
        | OpcodeClass::CatchSwitch
        | OpcodeClass::CatchRet
        | OpcodeClass::CleanupRet => 1,
        OpcodeClass::Invoke if data.trailing < 2 => {
            return Err("`invoke` needs a normal label and an unwind label".into());
        }
        OpcodeClass::Invoke => count - 2,
        OpcodeClass::CallBr => count - data.blocks().count().max(1),
        _ => count,
    };
    let is_paired = matches!(class, OpcodeClass::Phi | OpcodeClass::Switch);
    for (index, operand) in data.operands.iter().enumerate() {
        let expects_label = index >= first_label || is_paired && index % 2 == 1;
        let expects_metadata =
            matches!(class, OpcodeClass::Debug(count) if index < count && (count == 1 || index % 4 != 0));
        let is_valid = match operand {
            Value::Block(_) => expects_label || class == OpcodeClass::Unknown,
            Value::Inst(_) | Value::Param(_) | Value::Const(_) => !expects_label && !expects_metadata,
            Value::Word(_) => {
                !expects_label && (matches!(class, OpcodeClass::Debug(_)) || class.is_call() && index > 0)
            }
            Value::Local(_) | Value::Type(_) | Value::Hole(_) => false,
        };
        if !is_valid {
            let expected = if expects_label {
                "a label"
            } else if expects_metadata {
                "metadata"
            } else {
                "a value"
            };
            return Err(format!("operand {index} of `{}` must be {expected}", data.opcode));
        }
    }
    Ok(())
}

fn check_settings(class: OpcodeClass, data: &InstData) -> Result<(), String> {
    let check_choice = |attribute: Attribute, choices: &[&str]| match data.attrs.get_word(attribute) {
        Some(value) if choices.contains(&value.as_str()) => Ok(()),
        _ => Err(format!("the {attribute} of `{}` must be one of {}", data.opcode, choices.join(", "))),
    };
    match class {
        OpcodeClass::ICmp | OpcodeClass::FCmp => {
            check_choice(Attribute::Predicate, class.get_predicate_names())?
        }
        OpcodeClass::Fence | OpcodeClass::CmpXchg | OpcodeClass::AtomicRmw => {
            check_choice(Attribute::Ordering, AtomicOrdering::NAMES)?
        }
        _ => {}
    }
    for attr in data.attrs.list() {
        match (attr.slot, attr.value) {
            (_, AttrValue::Int(align)) if attr.key == Attribute::Align && align.is_power_of_two() => {}
            _ if attr.key == Attribute::Align => return Err("an alignment must be a power of two".into()),
            (Slot::Operand(index), _) if index as usize >= data.operands.len() => {
                return Err(format!(
                    "`{}` is set on operand {index}, which this `{}` lacks",
                    attr.key, data.opcode
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

fn complete_signature(data: &mut InstData, symbols: &dyn Symbols) {
    if let TypeKind::Function { results, variadic, .. } = data.ty.kind() {
        data.aux = if *variadic { data.ty } else { Type::VOID };
        data.ty = results.first().copied().unwrap_or(Type::VOID);
    } else if data.aux == Type::VOID
        && matches!(data.origin, Origin::Created(_))
        && let Some(callee) = data.callee().and_then(|callee| symbols.symbol(callee))
        && let TypeKind::Function { params, results, variadic: true } = callee.ty.kind()
        && !params.is_empty()
        && results.first().copied().unwrap_or(Type::VOID) == data.ty
    {
        // This lets a template call `printf` without writing its function type.
        data.aux = callee.ty;
    }
}

/// Infers the result type of `data`, which must have passed `check_operand_count`.
#[inline]
pub(super) fn infer_result_type(
    class: OpcodeClass,
    data: &InstData,
    function: &Function,
    types: &TypeTable,
) -> Result<Type, String> {
    use OpcodeClass::*;
    let operand = |index: usize| function.type_of(data.operands[index]);
    let find_first_type = |values: &mut dyn Iterator<Item = &Value>| {
        values.map(|&value| function.type_of(value)).find(|&ty| ty != Type::VOID).unwrap_or(Type::VOID)
    };
    Ok(match class {
        Cast | Load | VaArg | LandingPad if data.ty == Type::VOID => {
            return Err(format!("`{}` needs the type of its result", data.opcode));
        }
        Alloca | GetElementPtr if data.aux == Type::VOID => {
            return Err(format!("`{}` needs a type", data.opcode));
        }
        Cast | Load | VaArg | LandingPad | Call | Invoke | CallBr | Unknown => data.ty,
        IntBinary | Division | FloatBinary | FNeg | Freeze | Phi if data.ty != Type::VOID => data.ty,
        IntBinary | Division | FloatBinary | FNeg | Freeze => find_first_type(&mut data.operands.iter()),
        Phi => find_first_type(&mut data.operands.iter().step_by(2)),
        Select => find_first_type(&mut data.operands[1..].iter()),
        ICmp | FCmp => with_lanes_of(operand(0), Type::I1),
        Alloca => match data.attrs.get_integer(Slot::Whole, Attribute::AddrSpace) {
            Some(space) => Type::new(TypeKind::Ptr(space as u32)),
            None => Type::PTR,
        },
        GetElementPtr => match operand(0) {
            Type::VOID => Type::PTR,
            base => (1..data.operands.len()).fold(base, |ty, index| with_lanes_of(operand(index), ty)),
        },
        CmpXchg => Type::new(TypeKind::Struct { packed: false, fields: [operand(1), Type::I1].into() }),
        AtomicRmw => operand(1),
        InsertElement | InsertValue => operand(0),
        ExtractElement => get_scalar_type(operand(0)),
        ShuffleVector => with_lanes_of(operand(2), get_scalar_type(operand(0))),
        ExtractValue => get_member_type(operand(0), &data.operands[1..], types)?,
        CatchSwitch | FuncletPad => Type::TOKEN,
        Store | Fence | Ret | Br | Switch | IndirectBr | Resume | Unreachable | CatchRet | CleanupRet
        | Debug(_) => Type::VOID,
    })
}

/// Returns the type that the `indices` of an `extractvalue` or an `insertvalue` select in `aggregate`.
pub(super) fn get_member_type(aggregate: Type, indices: &[Value], types: &TypeTable) -> Result<Type, String> {
    indices.iter().try_fold(aggregate, |ty, index| {
        let Value::Const(index) = index else {
            return Err("an index into an aggregate must be a constant".into());
        };
        let found = index.as_i128().and_then(|index| types.get_element_type(ty, index.try_into().ok()?));
        found.ok_or_else(|| {
            format!("`{}` has no element {}", format_type(ty), super::print::format_constant(*index))
        })
    })
}

/// Returns the element type if `ty` is a vector, and otherwise `ty`.
#[inline]
pub(super) fn get_scalar_type(ty: Type) -> Type {
    match *ty.kind() {
        TypeKind::Vector { element, .. } => element,
        _ => ty,
    }
}

/// Returns a vector of `element` with the length of `model`, or `element` if `model` is not a vector.
#[inline]
pub(super) fn with_lanes_of(model: Type, element: Type) -> Type {
    match *model.kind() {
        TypeKind::Vector { len, scalable, .. } => {
            Type::new(TypeKind::Vector { len, scalable, element: get_scalar_type(element) })
        }
        _ => element,
    }
}

/// Returns the pointer type of the address of `symbol`.
pub(super) fn get_address_type(symbol: &Symbol, types: &TypeTable) -> Type {
    let space = match (symbol.attrs.get(Slot::Whole, Attribute::AddrSpace), symbol.kind, symbol.value) {
        (Some(AttrValue::Int(space)), ..) => space as u32,
        (_, SymbolKind::Alias, Some(target)) => return target.ty(),
        (_, SymbolKind::Function, _) => types.program_address_space,
        _ => 0,
    };
    if space == 0 { Type::PTR } else { Type::new(TypeKind::Ptr(space)) }
}

pub(super) fn is_inline_assembly(callee: Value) -> bool {
    matches!(callee, Value::Const(callee) if matches!(callee.kind(), ConstKind::Other(text) if text.as_str().starts_with("asm")))
}
