//! `ctype.h` in the C locale, both as functions and as glibc's tables.

use rewright_ir::llvm::semantics::LibraryFunction;

use super::{NativeFunction, NativeResult, return_integer};
use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::Exec;

pub(super) fn find_model(function: LibraryFunction) -> Option<NativeFunction> {
    use LibraryFunction as F;
    Some(match function {
        F::Tolower => |_, call| return_integer(change_case(call.get_int(0)?, u8::to_ascii_lowercase) as u64),
        F::Toupper => |_, call| return_integer(change_case(call.get_int(0)?, u8::to_ascii_uppercase) as u64),
        F::Isascii => |_, call| return_integer((0..128).contains(&call.get_int(0)?).into()),
        F::Toascii => |_, call| return_integer(call.get_unsigned(0)? & 127),
        F::CtypeBLoc => |m, _| get_table(m, "classes", 2, get_class_bits),
        F::CtypeTolowerLoc => {
            |m, _| get_table(m, "lower", 4, |code| change_case(code, u8::to_ascii_lowercase))
        }
        F::CtypeToupperLoc => {
            |m, _| get_table(m, "upper", 4, |code| change_case(code, u8::to_ascii_uppercase))
        }
        _ if get_class_bit(function).is_some() => |m, call| {
            let bit = m.get_library_function(call).and_then(get_class_bit).unwrap_or(0);
            return_integer((get_class_bits(call.get_int(0)?) & bit != 0).into())
        },
        _ => return None,
    })
}

fn change_case(code: i64, change: fn(&u8) -> u8) -> i64 {
    u8::try_from(code).map_or(code, |byte| change(&byte).into())
}

type CharacterClass = (LibraryFunction, i64, fn(&u8) -> bool);

/// Each class with its bit in glibc's table.
const CLASSES: [CharacterClass; 12] = [
    (LibraryFunction::Isupper, 0x100, u8::is_ascii_uppercase),
    (LibraryFunction::Islower, 0x200, u8::is_ascii_lowercase),
    (LibraryFunction::Isalpha, 0x400, u8::is_ascii_alphabetic),
    (LibraryFunction::Isdigit, 0x800, u8::is_ascii_digit),
    (LibraryFunction::Isxdigit, 0x1000, u8::is_ascii_hexdigit),
    (LibraryFunction::Isspace, 0x2000, |byte| matches!(byte, b' ' | 9..=13)),
    (LibraryFunction::Isprint, 0x4000, |byte| matches!(byte, b' '..=b'~')),
    (LibraryFunction::Isgraph, 0x8000, u8::is_ascii_graphic),
    (LibraryFunction::Isblank, 1, |byte| matches!(byte, b' ' | b'\t')),
    (LibraryFunction::Iscntrl, 2, u8::is_ascii_control),
    (LibraryFunction::Ispunct, 4, u8::is_ascii_punctuation),
    (LibraryFunction::Isalnum, 8, u8::is_ascii_alphanumeric),
];

fn get_class_bit(function: LibraryFunction) -> Option<i64> {
    CLASSES.iter().find(|(class, ..)| *class == function).map(|&(_, bit, _)| bit)
}

/// Returns the bits of the classes that the character `code` belongs to.
fn get_class_bits(code: i64) -> i64 {
    CLASSES
        .iter()
        .filter(|(_, _, is_member)| u8::try_from(code).is_ok_and(|byte| is_member(&byte)))
        .map(|&(_, bit, _)| bit)
        .sum()
}

/// Returns a pointer to a pointer to entry 0 of a table with the indices -128 to 255.
fn get_table(m: &mut Machine, name: &'static str, size: usize, entry: fn(i64) -> i64) -> Exec<NativeResult> {
    let holder = m.get_or_create_object(name, |m| {
        let bytes: Vec<u8> =
            (-128..256).flat_map(|code| entry(code).to_le_bytes().into_iter().take(size)).collect();
        let table = m.allocate_bytes(&bytes)?;
        let holder = m.allocate_bytes(&[0; 8])?;
        m.store_pointer(holder, table.add_offset(128 * size as u64)).map(|()| holder)
    });
    holder.map(NativeResult::Value)
}
