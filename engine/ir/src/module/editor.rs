//! Dialect-specific edits of top-level items. The default methods reject each edit.

use crate::{Attrs, Const, Declaration, Function, Sym, Symbol, Symbols, Type};

pub trait ItemEditor {
    /// Whether [`Module::assemble`](crate::Module::assemble) can omit the item of a symbol.
    fn can_erase(&self) -> bool {
        false
    }

    /// Whether one symbol can replace another, or a definition can replace a declaration.
    fn can_replace(&self) -> bool {
        false
    }

    /// Whether a symbol has attributes that a rule can change.
    fn can_set_attributes(&self) -> bool {
        true
    }

    /// Whether the users of a symbol must agree with it on the attribute `key`.
    fn must_match_users(&self, _key: Sym) -> bool {
        false
    }

    /// Whether `added` is also referenced at module level, as an item with an inline export is.
    fn is_referenced_by_module(&self, _added: &Symbol) -> bool {
        false
    }

    /// Whether the text of a function that is added is a body that rules can run on.
    fn can_parse_added_bodies(&self) -> bool {
        false
    }

    /// Prints an item without a body. `old` is its previous text.
    fn print_symbol(&self, _symbol: &Symbol, _old: &[u8]) -> Result<String, String> {
        Err("this dialect cannot change what a symbol is declared as".into())
    }

    /// Verifies an item without a body.
    fn verify_symbol(&self, _symbol: &Symbol, _symbols: &dyn Symbols) -> Result<(), String> {
        Ok(())
    }

    /// Converts the attributes of a variable declaration to those of a definition.
    fn to_definition_attributes(&self, attrs: Attrs) -> Attrs {
        attrs
    }

    /// Returns `attrs` without those that refer to parameters by index.
    fn drop_positional_attributes(&self, attrs: Attrs) -> Attrs {
        attrs
    }

    /// Returns `attrs` without those that describe the result of a call or a function.
    fn drop_result_attributes(&self, attrs: Attrs) -> Attrs {
        attrs
    }

    /// Creates an empty array with appending linkage, if `name` is known to be one.
    fn create_appending_array(&self, _name: Sym, _element: Type) -> Option<Symbol> {
        None
    }

    /// Whether a second declaration of a symbol adds to its elements.
    fn is_appending(&self, _symbol: &Symbol) -> bool {
        false
    }

    /// Returns `symbol` with `change` applied to each symbol in its header and its initialiser.
    fn replace_in_symbol(&self, symbol: &Symbol, change: &dyn Fn(Sym) -> Option<Const>) -> Symbol {
        Symbol { value: symbol.value.map(|value| self.replace_in_constant(value, change)), ..symbol.clone() }
    }

    fn replace_in_constant(&self, constant: Const, change: &dyn Fn(Sym) -> Option<Const>) -> Const {
        match constant.as_global() {
            Some(name) => change(name).unwrap_or(constant),
            None => constant.map_operands(|part| self.replace_in_constant(part, change)),
        }
    }

    /// Returns `header` with the signature `ty`. `kept` maps each new parameter to the index of the
    /// old one.
    fn with_signature(&self, _header: &Symbol, _ty: Type, _kept: &[Option<u32>]) -> Result<Symbol, String> {
        Err("this dialect cannot change the signature of a function".into())
    }

    /// Clones `function` as `name`, with internal linkage.
    fn copy_function(
        &self,
        _function: &Function,
        _name: Sym,
        _symbols: &dyn Symbols,
    ) -> Result<Declaration, String> {
        Err("this dialect cannot copy a function".into())
    }
}
