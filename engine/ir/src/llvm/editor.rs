//! Edits the top-level items of an LLVM module: symbol headers, initializers and whole functions.

use std::sync::Arc;

use super::context::LlvmContext;
use super::semantics::annotations::{self, Sites};
use super::semantics::{Attribute, IntrinsicGlobal, Opcode};
use super::{call_fixup, maintain, print, references, verify};
use crate::{
    Annotations, Attr, AttrValue, Attrs, Const, ConstKind, Context, Declaration, Function, ItemEditor, Slot,
    Sym, Symbol, SymbolKind, Symbols, Type, TypeKind, Value, sym,
};

impl ItemEditor for LlvmContext {
    fn can_erase(&self) -> bool {
        true
    }

    fn can_replace(&self) -> bool {
        true
    }

    fn must_match_users(&self, key: Sym) -> bool {
        key == Attribute::ThreadLocal
            || annotations::get_rows(key).first().is_some_and(|row| row.class == annotations::Class::Abi)
    }

    fn can_parse_added_bodies(&self) -> bool {
        true
    }

    fn print_symbol(&self, symbol: &Symbol, _: &[u8]) -> Result<String, String> {
        Ok(print::print_symbol(symbol, &self.types))
    }

    fn verify_symbol(&self, symbol: &Symbol, symbols: &dyn Symbols) -> Result<(), String> {
        verify::verify_symbol(symbol, self, symbols)
    }

    fn to_definition_attributes(&self, attrs: Attrs) -> Attrs {
        self.set_attribute(attrs, Slot::Whole, Attribute::External.sym(), Some(AttrValue::Flag))
    }

    fn drop_positional_attributes(&self, attrs: Attrs) -> Attrs {
        // These attributes refer to parameters by index, or to the result.
        let keys = [Attribute::AllocSize.sym(), Attribute::AllocKind.sym(), Attribute::MdCallback.sym()];
        keys.into_iter().fold(attrs, |attrs, key| self.set_attribute(attrs, Slot::Whole, key, None))
    }

    fn drop_result_attributes(&self, attrs: Attrs) -> Attrs {
        let is_typed = |key| {
            annotations::find_row(key, Sites::INSTRUCTION)
                .is_some_and(|row| row.types != annotations::Types::Any)
        };
        attrs.retain(|attr| {
            attr.slot != Slot::Result && attr.key != Attribute::Returned && !is_typed(attr.key)
        })
    }

    fn create_appending_array(&self, name: Sym, element: Type) -> Option<Symbol> {
        let mut attrs = Attrs::new(&[Attr::flag(Attribute::Appending)]);
        if let Some(section) = IntrinsicGlobal::from_sym(name)?.get_section() {
            attrs = attrs.with(Attr { value: AttrValue::Word(section), ..Attr::flag(Attribute::Section) });
        }
        let ty = Type::new(TypeKind::Array(0, element));
        Some(Symbol {
            name,
            kind: SymbolKind::Variable,
            ty,
            attrs,
            defined: true,
            value: Some(Const::zero(ty)),
        })
    }

    fn is_appending(&self, symbol: &Symbol) -> bool {
        symbol.attrs.has(Attribute::Appending)
    }

    fn replace_in_symbol(&self, symbol: &Symbol, get_replacement: &dyn Fn(Sym) -> Option<Const>) -> Symbol {
        let attrs = symbol.attrs.list().iter().map(|&attr| match attr.value {
            AttrValue::Word(text) if references::contains_code(attr.key) => {
                Attr { value: AttrValue::Word(replace_symbols(text, get_replacement)), ..attr }
            }
            _ => attr,
        });
        let value = symbol.value.map(|value| self.replace_in_constant(value, get_replacement));
        Symbol { attrs: Attrs::new(&attrs.collect::<Vec<_>>()), value, ..symbol.clone() }
    }

    fn replace_in_constant(&self, constant: Const, get_replacement: &dyn Fn(Sym) -> Option<Const>) -> Const {
        match *constant.kind() {
            // Rules name a symbol without its address space.
            ConstKind::Global(name) => get_replacement(name).map_or(constant, |new| match new.kind() {
                kind @ ConstKind::Global(_) => Const::new(constant.ty(), kind.clone()),
                _ => new,
            }),
            ConstKind::Other(text) => {
                Const::new(constant.ty(), ConstKind::Other(replace_symbols(text, get_replacement)))
            }
            _ => constant.map_operands(|part| self.replace_in_constant(part, get_replacement)),
        }
    }

    fn with_signature(&self, header: &Symbol, ty: Type, kept: &[Option<u32>]) -> Result<Symbol, String> {
        let (old_params, old_results) = header.ty.signature();
        let (params, results) = ty.signature();
        let find_new_index = |old: u32| {
            let new = kept.iter().position(|&from| from == Some(old))?;
            (params[new] == old_params[old as usize]).then_some(new as u32)
        };
        let mut attrs = header.attrs.map_operand_indices(find_new_index);
        if results != old_results {
            attrs = self.drop_result_attributes(attrs);
        }
        Ok(Symbol { ty, attrs: self.drop_positional_attributes(attrs), ..header.clone() })
    }

    fn copy_function(
        &self,
        function: &Function,
        name: Sym,
        symbols: &dyn Symbols,
    ) -> Result<Declaration, String> {
        let mut copy = function.clone();
        copy.name = name;
        copy.attrs = self.set_attribute(copy.attrs, Slot::Whole, sym!("\"wasm-export-name\""), None);
        copy.attrs = self
            .set_attribute(copy.attrs, Slot::Whole, Attribute::Internal.sym(), Some(AttrValue::Flag))
            .retain(|attr| {
                !attr.is_metadata() && attr.key != Attribute::Comdat && attr.key != Attribute::DsoLocal
            });
        maintain::adapt_cloned_function(&mut copy, call_fixup::get_subprogram(function.attrs), symbols);
        let is_block_address = |operand: &Value| match operand {
            Value::Const(constant) => matches!(constant.kind(), ConstKind::BlockAddress { .. }),
            _ => false,
        };
        for inst in function.insts() {
            if copy[inst].opcode == Opcode::IndirectBr || copy[inst].operands.iter().any(is_block_address) {
                return Err("a function whose labels have addresses cannot be copied".into());
            }
        }
        let symbol = Symbol {
            name,
            kind: SymbolKind::Function,
            ty: copy.ty,
            attrs: copy.attrs,
            defined: true,
            value: None,
        };
        Ok(Declaration {
            symbol: Arc::new(symbol),
            text: String::from_utf8_lossy(&self.print_body(&copy).text).into_owned(),
        })
    }
}

fn replace_symbols(text: Sym, get_replacement: &dyn Fn(Sym) -> Option<Const>) -> Sym {
    Sym::from_bytes(&references::replace_symbols(text.as_str().as_bytes(), get_replacement))
}
