//! Prints function headers, global variables and aliases.

use super::Writer;
use crate::llvm::TypeTable;
use crate::llvm::semantics::annotations::SyntaxPosition;
use crate::{Attrs, ConstKind, Slot, Sym, Symbol, SymbolKind, Type, TypeKind, sym};

/// Prints a symbol that has no body.
pub(in crate::llvm) fn print_symbol(symbol: &Symbol, types: &TypeTable) -> String {
    let mut writer = Writer::new(Some(types));
    if symbol.kind == SymbolKind::Function {
        writer.write_str("declare");
        writer.print_attributes_at(
            symbol.attrs,
            SyntaxPosition::Attachment..=SyntaxPosition::Attachment,
            " ",
        );
        writer.print_signature(symbol.name, symbol.ty, symbol.attrs, |_, _| {});
    } else {
        writer.print_variable(symbol);
    }
    String::from_utf8_lossy(&writer.out).into_owned()
}

impl Writer<'_> {
    /// Prints the header after `define` or `declare`, without metadata attachments.
    pub fn print_signature(
        &mut self,
        name: Sym,
        ty: Type,
        attrs: Attrs,
        name_param: impl Fn(&mut Self, usize),
    ) {
        let (params, results) = ty.signature();
        self.print_attributes_at(attrs, SyntaxPosition::Linkage..=SyntaxPosition::Convention, " ");
        self.print_slot_attributes(attrs, Slot::Result);
        self.write_str(" ");
        self.print_type(results.first().copied().unwrap_or(Type::VOID));
        self.print_name(" @", name);
        self.write_str("(");
        self.print_separated(params.iter().enumerate(), |writer, (index, &param)| {
            writer.print_type(param);
            writer.print_slot_attributes(attrs, Slot::Operand(index as u32));
            name_param(writer, index);
        });
        if matches!(ty.kind(), TypeKind::Function { variadic: true, .. }) {
            self.write_str(if params.is_empty() { "..." } else { ", ..." });
        }
        self.write_str(")");
        self.print_attributes_at(attrs, SyntaxPosition::UnnamedAddress..=SyntaxPosition::Personality, " ");
    }

    fn print_variable(&mut self, symbol: &Symbol) {
        let is_late = |attr: &crate::Attr| attr.key == sym!("sanitize_memtag");
        let attrs = symbol.attrs.retain(|attr| !is_late(attr));
        self.print_name("@", symbol.name);
        self.write_str(" =");
        if symbol.value.is_none() && !attrs.has(sym!("external")) && !attrs.has(sym!("extern_weak")) {
            self.write_str(" external");
        }
        self.print_attributes_at(attrs, SyntaxPosition::Linkage..=SyntaxPosition::AddressSpace, " ");
        if attrs.has(sym!("externally_initialized")) {
            self.write_str(" externally_initialized");
        }
        self.write_str(match symbol.kind {
            SymbolKind::Alias if attrs.has(sym!("ifunc")) => " ifunc ",
            SymbolKind::Alias => " alias ",
            _ if attrs.has(sym!("constant")) => " constant ",
            _ => " global ",
        });
        self.print_type(symbol.ty);
        if let Some(value) = symbol.value {
            self.write_str(if symbol.kind == SymbolKind::Alias { ", " } else { " " });
            if symbol.kind == SymbolKind::Alias && !matches!(value.kind(), ConstKind::Expr { .. }) {
                self.print_type(value.ty());
                self.write_str(" ");
            }
            self.print_constant(value);
        }
        self.print_attributes_at(
            symbol.attrs.retain(is_late),
            SyntaxPosition::Ordinary..=SyntaxPosition::Ordinary,
            ", ",
        );
        self.print_attributes_at(attrs, SyntaxPosition::Section..=SyntaxPosition::Attachment, ", ");
        self.print_attributes_at(attrs, SyntaxPosition::Ordinary..=SyntaxPosition::Ordinary, " ");
    }
}
