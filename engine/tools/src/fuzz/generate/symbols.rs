//! Generates global variables, aliases and address-taken functions, for interprocedural passes.

use std::fmt::Write;

use rewright_ir::Type;

use super::types::format_type;
use super::{Generator, Operand};

const VARIABLE_KINDS: [&str; 8] = [
    "global",
    "internal global",
    "internal global",
    "internal global",
    "constant",
    "private unnamed_addr constant",
    "weak constant",
    "linkonce_odr global",
];

impl Generator<'_> {
    /// Adds a global variable or a function, and usually emits uses of it.
    pub(super) fn emit_symbol_statement(&mut self) {
        if self.random.next_chance(55) {
            let ty = self.choose_copied_type();
            let value = self.choose_constant(ty);
            let variable = self.emit_variable(&value);
            let address = self.emit_symbol_address(variable);
            for _ in 0..self.random.next_below(3) {
                if self.random.next_chance(30) {
                    let value = self.choose_operand(ty);
                    self.emit_line(format_args!("store {value}, {address}"));
                } else {
                    self.emit_value(ty, format_args!("load {}, {address}", format_type(ty)));
                }
            }
            self.function.scope.push((address.clone(), true));
            self.function.last_access = Some((address, ty));
            return;
        }
        let helper = self.emit_helper();
        let direct = Operand { ty: Type::PTR, text: format!("@{}", helper.name) };
        let address = self.emit_symbol_address(direct.clone());
        for callee in [direct, address.clone()] {
            if self.random.next_chance(55) {
                self.emit_call_with_signature(&helper, &callee.text);
            }
        }
        if self.random.next_chance(15) {
            self.emit_named_call("use.p0", Type::VOID, &[address]);
        }
    }

    fn emit_variable(&mut self, value: &Operand) -> Operand {
        let text = self.create_name(&format!("@{}.variable", self.function.name));
        let kind = self.random.choose_element(&VARIABLE_KINDS);
        let _ = writeln!(self.case.text, "{text} = {kind} {value}");
        // `verify` treats stores to the variable as observable, so a function must be able to read it.
        if kind == "internal global" {
            let ty = format_type(value.ty);
            let body = format!("  %value = load {ty}, ptr {text}\n  ret {ty} %value\n");
            let _ = writeln!(self.case.text, "define {ty} {text}.reader() {{\n{body}}}");
        }
        Operand { ty: Type::PTR, text }
    }

    /// Returns the address of `symbol`: directly, through an alias, or loaded from a global variable.
    fn emit_symbol_address(&mut self, symbol: Operand) -> Operand {
        match self.random.next_below(6) {
            0 => {
                let text = self.create_name(&format!("@{}.alias", self.function.name));
                let _ = writeln!(
                    self.case.text,
                    "{text} = {}alias i8, {symbol}",
                    self.random.choose_element(&["", "internal "])
                );
                Operand { ty: Type::PTR, text }
            }
            1 | 2 => {
                let holder = self.emit_variable(&symbol);
                let address = self.emit_value(Type::PTR, format_args!("load ptr, {holder}"));
                self.mark_used(address)
            }
            _ => symbol,
        }
    }
}
