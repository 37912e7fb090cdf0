//! The LLVM IR printer. Its output for unchanged code is byte-identical to LLVM's.

mod attributes;
mod body;
mod comments;
mod instruction;
mod names;
mod symbol;
mod value;

use self::names::Names;
use super::TypeTable;
use crate::{Const, Function, Inst, Sym, Type, Value};

pub(super) use self::body::print_body;
pub(super) use self::names::assign_names;
pub(super) use self::symbol::print_symbol;

/// A block's old label, and its new one unless it is erased.
type Relabelling = (Sym, Option<Sym>);

/// Prints types, constants and attributes, which do not depend on a function.
struct Writer<'a> {
    out: Vec<u8>,
    types: Option<&'a TypeTable>,
    /// The function being printed and its label changes, which apply to its `blockaddress`
    /// constants.
    relabelled: Option<(Sym, &'a [Relabelling])>,
}

/// Prints the code of one function.
struct Printer<'a> {
    writer: Writer<'a>,
    function: &'a Function,
    /// With `None`, values keep their source names.
    names: Option<&'a Names>,
    /// Whether debug records are written as calls, as they were before LLVM 19.
    debug_intrinsics: bool,
}

pub(super) fn format_type(ty: Type) -> String {
    Writer::print_to_string(|writer| writer.print_type(ty))
}

pub(super) fn format_constant(constant: Const) -> String {
    Writer::print_to_string(|writer| writer.print_constant(constant))
}

pub(super) fn format_value(function: &Function, value: Value) -> String {
    Printer::print_to_string(function, None, |printer| printer.print_value(value))
}

pub(super) fn format_inst(function: &Function, inst: Inst, types: &TypeTable) -> String {
    let text = Printer::print_to_string(function, Some(types), |printer| printer.print_instruction(inst));
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

impl<'a> Writer<'a> {
    fn new(types: Option<&'a TypeTable>) -> Writer<'a> {
        Writer { out: Vec::new(), types, relabelled: None }
    }

    fn print_to_string(write: impl FnOnce(&mut Writer)) -> String {
        let mut writer = Writer::new(None);
        write(&mut writer);
        String::from_utf8_lossy(&writer.out).into_owned()
    }

    #[inline]
    fn write_str(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn write_number(&mut self, number: u64) {
        super::quoting::write_number(&mut self.out, number);
    }

    fn print_separated<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.write_str(", ");
            }
            write(self, item);
        }
    }
}

impl Printer<'_> {
    fn print_to_string(
        function: &Function,
        types: Option<&TypeTable>,
        write: impl FnOnce(&mut Printer),
    ) -> String {
        let mut printer =
            Printer { writer: Writer::new(types), function, names: None, debug_intrinsics: false };
        write(&mut printer);
        String::from_utf8_lossy(&super::metadata::expand_placeholders(printer.writer.out.into())).into_owned()
    }

    #[inline]
    fn write_str(&mut self, text: &str) {
        self.writer.write_str(text);
    }

    /// Writes `bytes`, with a fast path for the common empty case.
    #[inline]
    fn write_bytes(&mut self, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.writer.out.extend_from_slice(bytes);
        }
    }
}
