//! The annotations that a proof covers. Any other prevents the proof, including one that is not in the table.

use rewright_interp::llvm::Program;
use rewright_ir::llvm::semantics::Attribute;
use rewright_ir::llvm::semantics::annotations::{self, Class, Kind, Sites};
use rewright_ir::{Attr, Attrs, Slot, Sym, sym};

use super::EncodeResult;
use super::values::EncodedValue;
use crate::llvm::references::References;

/// Returns whether `attr` is true of any code that terminates, calls nothing and accesses no memory.
fn is_trivially_satisfied(attr: &Attr) -> bool {
    use Attribute::*;
    attr.attribute().is_some_and(|attribute| {
        matches!(attribute, NoUnwind | WillReturn | MustProgress | NoRecurse | NoCallback | NoFree | NoSync)
            || matches!(attribute, Memory | ReadNone | ReadOnly | WriteOnly)
            || matches!(attribute, ArgMemOnly | InaccessibleMemOnly | InaccessibleMemOrArgMemOnly)
    })
}

fn is_encoded_value_attribute(attr: &Attr) -> bool {
    matches!(attr.attribute(), Some(Attribute::NoUndef | Attribute::Range | Attribute::NoFpClass))
}

/// Returns the attributes of the function `name`, without its metadata, which does not constrain its result.
pub(super) fn get_header_attributes(program: &Program, name: Sym) -> Attrs {
    let attrs = program.get_attributes(name).list().iter().filter(|attr| !attr.is_metadata());
    Attrs::new(&attrs.copied().collect::<Vec<_>>())
}

/// An attribute that both headers have is also true of a refinement, so only their differences are checked.
pub(super) fn compare_headers(
    programs: &[Program; 2],
    name: Sym,
    arguments: &[Option<EncodedValue>],
) -> EncodeResult<()> {
    let [old, new] = programs.each_ref().map(|program| program.get_attributes(name).list());
    let dropped = old.iter().filter(|attr| !new.contains(attr)).map(|attr| (attr, false));
    let added = new.iter().filter(|attr| !old.contains(attr)).map(|attr| (attr, true));
    for (attr, is_added) in dropped.chain(added).filter(|(attr, _)| !attr.is_group()) {
        let sites = if attr.slot == Slot::Whole { Sites::FUNCTION } else { Sites::PARAMETER | Sites::RESULT };
        let is_covered = match (annotations::find_row(attr.key, sites).map(|row| row.class), attr.slot) {
            (Some(Class::Hint), _) => true,
            (Some(Class::Constraint | Class::Poison | Class::Undefined), _) if !is_added => true,
            (_, Slot::Whole) if attr.key == Attribute::LocalUnnamedAddr => {
                !is_added || !References::from_program(&programs[1]).is_address_taken(&programs[1], name)
            }
            (_, Slot::Whole) => is_trivially_satisfied(attr) || attr.key == Attribute::NoReturn,
            (_, Slot::Operand(index)) => {
                is_encoded_value_attribute(attr) && arguments.get(index as usize).is_some_and(Option::is_some)
            }
            _ => is_encoded_value_attribute(attr),
        };
        if !is_covered {
            return Err(format!("AFTER changes `{}`, which is not encoded", attr.key));
        }
    }
    Ok(())
}

/// Fails unless the encoding covers all of `attrs`, the attributes of an instruction with its groups
/// expanded.
pub(super) fn check_instruction_attributes(attrs: Attrs, is_call: bool) -> EncodeResult<()> {
    use Attribute::{MdRange, NoTail, Speculatable, Tail};
    let is_covered = |attr: &Attr| match annotations::find_row(attr.key, Sites::INSTRUCTION | Sites::CALL) {
        _ if attr.slot != Slot::Whole => {
            is_call && (is_encoded_value_attribute(attr) || attr.key == Attribute::ImmArg)
        }
        Some(row) if row.class == Class::Hint => true,
        Some(row)
            if row.kind == Kind::Flag && matches!(row.class, Class::Poison | Class::Nondeterministic) =>
        {
            true
        }
        _ if is_call => {
            is_trivially_satisfied(attr)
                || attr.key == sym!("ccc")
                || matches!(attr.attribute(), Some(Tail | NoTail | Speculatable | MdRange))
        }
        _ => attr.key == Attribute::Predicate,
    };
    match attrs.list().iter().find(|attr| !attr.is_group() && !is_covered(attr)) {
        Some(attr) if attr.key == Attribute::Bundles => Err("operand bundles are not encoded".into()),
        Some(attr) => Err(format!("`{}` is not encoded", attr.key)),
        None => Ok(()),
    }
}
