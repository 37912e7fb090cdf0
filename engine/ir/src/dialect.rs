//! The interface of a dialect: a parser, a printer, a verifier and an opcode table.
//!
//! The three traits differ in what they depend on. A [`Dialect`] needs no input, so rule files can
//! be checked against it. A [`Context`] is the minimal state needed to parse one body. A [`Module`]
//! is the whole file. Editing a body leaves the context and all other symbols equal, so the driver
//! can reuse results.

use std::any::Any;
use std::sync::Arc;

use bytes::Bytes;

use crate::{
    AnnotationUpdate, Annotations, Attrs, Block, CalleeEffects, Const, CopyId, CopyTarget, Declaration,
    Diagnostic, EditLog, Function, Graph, Inst, InstData, ItemEditor, Module, PrintedBody, SideEffects,
    Snippet, SnippetKind, Sym, Symbols, Type, Value,
};

pub trait Dialect: Send + Sync {
    fn name(&self) -> &'static str;

    fn extensions(&self) -> &'static [&'static str];

    /// Whether `text`, which has no known file extension, appears to be in this dialect.
    fn recognises_text(&self, text: &[u8]) -> bool;

    /// Splits a file into its top-level items, which are parsed lazily.
    fn parse_module(&self, text: Bytes) -> Result<Arc<dyn Module>, Diagnostic>;

    /// Parses a pattern or template. Unknown opcodes and wrong operand counts are errors here.
    fn parse_snippet(&self, text: &str, kind: SnippetKind) -> Result<Snippet, Diagnostic>;

    /// Parses a type (`i32`) as [`Value::Type`], or a typed constant (`i32 0`) as [`Value::Const`].
    fn parse_literal(&self, text: &str) -> Result<Value, Diagnostic>;

    /// Parses one top-level item that a rule declares. The name of an anonymous item, such as an
    /// export, is its own text.
    fn parse_declaration(&self, text: &str) -> Result<Declaration, Diagnostic>;

    /// Returns every opcode in the opcode table.
    fn list_opcodes(&self) -> Vec<&'static str>;

    /// Returns the other opcodes that `opcode` matches in a pattern, as `call` matches `invoke`.
    fn get_covered_opcodes(&self, _opcode: Sym) -> Vec<Sym> {
        Vec::new()
    }

    /// Whether a parenthesised operand of a pattern that starts with `word` is a nested
    /// instruction.
    fn starts_nested_instruction(&self, _word: &str) -> bool {
        false
    }

    /// Returns the indices of the two commutative operands of `inst`, if it has any.
    fn get_commutative_operands(&self, _inst: &InstData) -> Option<(usize, usize)> {
        None
    }

    /// Returns the attributes that change an instruction's semantics. A pattern matches an
    /// instruction with one of them only if it specifies the attribute or marks it optional.
    fn significant_attributes(&self) -> Vec<Sym> {
        Vec::new()
    }

    /// Returns an error if `word` is not a flag or attribute of this dialect.
    fn check_attribute(&self, _word: &str) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Returns the class of the flag or attribute `key`: poison-generating, ABI and so on.
    fn attribute_class(&self, _key: Sym) -> Option<&'static str> {
        None
    }

    /// Whether `name` denotes the same local in every template, as a physical register does.
    fn is_fixed_local(&self, _name: Sym) -> bool {
        false
    }

    /// Creates the unconditional branch that terminates a split block. Returns `None` if blocks
    /// fall through.
    fn create_jump(&self, _to: Block) -> Option<InstData> {
        None
    }

    /// Sets the normal and unwind destinations of `call` to `targets`. With `None`, the call
    /// unwinds to the caller and returns to the next instruction. Returns whether `call` supports
    /// this.
    fn set_unwind_targets(&self, _call: &mut InstData, _targets: Option<[Block; 2]>) -> bool {
        false
    }

    /// Creates a phi without incoming values. Returns `None` if the dialect has no phis.
    fn create_phi(&self, _ty: Type) -> Option<InstData> {
        None
    }

    /// Returns the distinct symbols that the item text `body` references, in order, without parsing
    /// it. The item's own name in its header is not a reference.
    fn scan_references(&self, body: &[u8]) -> Vec<Sym>;

    /// Whether the text `body` may contain an instruction with `opcode`. It does not parse the
    /// body.
    fn may_contain(&self, body: &[u8], opcode: Sym) -> bool {
        memchr::memmem::find(body, opcode.as_str().as_bytes()).is_some()
    }

    fn format_type(&self, ty: Type) -> String;

    /// Returns the nullable form of a non-nullable reference type, and any other `ty` unchanged.
    fn make_nullable(&self, ty: Type) -> Type {
        ty
    }

    /// Formats `constant` as an operand, without its type: `7`, `@free`, `$log`.
    fn format_constant(&self, constant: Const) -> String;

    /// Formats a list in a declaration. `formatted` contains the text of each element on its own.
    fn format_list(&self, _elements: &[Option<Const>], formatted: &[String]) -> String {
        formatted.join(", ")
    }

    /// Returns the symbol name in the declaration `text`, if it is a literal.
    fn find_declared_name<'t>(&self, text: &'t str) -> Option<&'t str> {
        find_name_after('@', text)
    }

    /// Escapes `text` for use between double quotes.
    fn escape_string(&self, text: &str) -> String;
}

/// Returns the name that follows the first `sigil` in `text`.
pub(crate) fn find_name_after(sigil: char, text: &str) -> Option<&str> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_.$-".contains(c);
    text.split_once(sigil)?.1.split(|c| !is_name(c)).next().filter(|name| !name.is_empty())
}

/// How much of a function is to be verified.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VerificationScope {
    Whole,
    /// Only the instructions changed since the function was valid and
    /// [marked](Function::mark_unchanged). Its header and the symbols must be unchanged.
    Changes,
}

/// The instructions of a function that one commit has affected.
#[derive(Default)]
pub struct Changes<'a> {
    /// The instructions created from a template.
    pub created: &'a [Inst],
    /// The calls whose callee changed.
    pub retargeted: &'a [Inst],
    /// The instructions that were created, copied or moved.
    pub inserted: &'a [Inst],
}

/// What all bodies of a module share: named types, the data layout, attribute groups.
pub trait Context: Annotations + ItemEditor + Any + Send + Sync {
    fn dialect(&self) -> &'static dyn Dialect;

    /// Equal for two contexts if and only if they behave the same.
    fn fingerprint(&self) -> u128;

    /// Parses the text of a [`Body`](crate::Body). Spans are relative to `text`.
    fn parse_body(&self, name: Sym, text: Bytes) -> Result<Function, Diagnostic>;

    /// Like [`Context::parse_body`], but resolves references in `symbols`, which includes those
    /// that rules added. It matters only in a dialect whose parser looks symbols up.
    fn parse_body_with_symbols(
        &self,
        name: Sym,
        text: Bytes,
        _symbols: &dyn Symbols,
    ) -> Result<Function, Diagnostic> {
        self.parse_body(name, text)
    }

    fn print_body(&self, function: &Function) -> PrintedBody;

    /// Formats `inst` on one line, for messages. Values keep their source names.
    fn format_inst(&self, function: &Function, inst: Inst) -> String;

    /// Formats an operand without its type, for messages: `%x`, `%bb.3`, `7`.
    fn format_value(&self, function: &Function, value: Value) -> String;

    /// Infers the effects, result type and implicit operands of an instruction that an edit created
    /// or changed. Rejects operands that are invalid for the opcode, so that printing cannot fail.
    /// The operands have been completed already, except in a cycle.
    fn complete_inst(&self, function: &mut Function, inst: Inst, symbols: &dyn Symbols)
    -> Result<(), String>;

    /// Verifies the invariants of every stage: terminators and phis are positioned correctly, and
    /// no operand is erased.
    fn verify_structure(&self, function: &Function) -> Result<(), VerifierError>;

    /// Verifies the invariants of every pass: the structure, types, dominance and symbols.
    fn verify_function(&self, function: &Function, symbols: &dyn Symbols) -> Result<(), VerifierError>;

    /// Like [`Context::verify_function`], but reuses the function's graph and may skip unchanged
    /// instructions.
    fn verify_edited(
        &self,
        function: &Function,
        _graph: &Graph,
        _scope: VerificationScope,
        symbols: &dyn Symbols,
    ) -> Result<(), VerifierError> {
        self.verify_function(function, symbols)
    }

    /// Like [`Dialect::scan_references`], but returns each symbol's canonical name in this module.
    fn scan_canonical_references(&self, text: &[u8]) -> Vec<Sym> {
        self.dialect().scan_references(text)
    }

    /// Returns what [`Context::scan_canonical_references`] would find in the printed text of
    /// `function`.
    fn collect_references(&self, function: &Function) -> Vec<Sym> {
        self.scan_canonical_references(&self.print_body(function).text)
    }

    /// Returns the distinct symbols that `function` uses other than as a direct callee, in order.
    fn collect_address_taken_symbols(&self, function: &Function) -> Vec<Sym> {
        let mut seen = rustc_hash::FxHashSet::default();
        let operands = function.insts().flat_map(|inst| function[inst].operands_except_callee());
        let constants = operands
            .filter_map(|operand| if let Value::Const(constant) = operand { Some(constant) } else { None });
        constants.flat_map(|constant| constant.collect_symbols()).filter(|&name| seen.insert(name)).collect()
    }

    /// Assigns each value its printed name, so that a later pass sees the same names as after
    /// reparsing.
    fn assign_names(&self, _function: &mut Function) {}

    /// Whether the printer reads erased instructions, in which case a function must not be
    /// compacted.
    fn printer_reads_erased(&self) -> bool {
        true
    }

    /// Adapts the copies of one region to their `target`. In another function, a debug record that is left without a
    /// location is omitted.
    fn adapt_copies(&self, copies: &mut [InstData], target: CopyTarget, _id: CopyId, _symbols: &dyn Symbols) {
        if let CopyTarget::Elsewhere(location) | CopyTarget::Inlined(location) = target {
            for copy in copies {
                copy.location = if copy.is(crate::Effects::DEBUG) { None } else { location };
            }
        }
    }

    /// Whether [`Context::update_annotations`] needs the graph that `function` had before its edges changed.
    fn tracks_loops(&self, _function: &Function) -> bool {
        false
    }

    /// Updates the attributes and the metadata of `function` that the edits in `log` have invalidated.
    fn update_annotations(
        &self,
        _function: &mut Function,
        _log: &EditLog,
        _symbols: &dyn Symbols,
    ) -> AnnotationUpdate {
        AnnotationUpdate::default()
    }

    /// Returns `None` in a dialect whose attributes exclude no side effects.
    fn effect_propagation(&self) -> Option<&dyn EffectPropagation> {
        None
    }

    /// Returns `text`, which this context printed, with its placeholders in human-readable form.
    fn expand_placeholders(&self, text: Bytes) -> Bytes {
        text
    }

    /// Adds what the dialect requires of the calls in `changes` at their new positions.
    fn fix_up_calls(
        &self,
        _function: &mut Function,
        _changes: &Changes<'_>,
        _symbols: &dyn Symbols,
    ) -> Result<(), VerifierError> {
        Ok(())
    }

    /// Returns the body of a named structure, or `None` if it is opaque. Returns any other `ty`
    /// unchanged.
    fn resolve_type(&self, ty: Type) -> Option<Type> {
        Some(ty)
    }

    /// Returns `None` if `ty` has no fixed size.
    fn get_layout(&self, ty: Type) -> Option<Layout>;

    /// Returns the byte offset of element `index` in a structure or an array.
    fn offset_of(&self, _aggregate: Type, _index: u64) -> Option<u64> {
        None
    }

    /// Constant-folds `inst` with `operands` as its operands or, for a call, its arguments. Returns
    /// `None` if the result is unknown or the operation is undefined behaviour.
    fn fold_constant(&self, _function: &Function, _inst: Inst, _operands: &[Const]) -> Option<Const> {
        None
    }

    /// Whether a constant anywhere in the module contains the address of `block`.
    fn is_address_taken(&self, _function: &Function, _block: Block) -> bool {
        false
    }

    /// Returns the name of the comdat that `attrs` assign `symbol` to.
    fn get_comdat(&self, _symbol: Sym, _attrs: Attrs) -> Option<Sym> {
        None
    }

    /// Returns a module property: `triple`, `datalayout`, `pointer-bits`, `alloca-address-space`,
    /// or
    /// `version`, the earliest major version of LLVM that could have printed it.
    fn get_property(&self, name: &str) -> Option<String>;
}

/// How side effects that a function has gained reach its callers.
pub trait EffectPropagation {
    /// Returns the effects that `function` gains because its callees have gained those in `callees`.
    fn find_inherited_effects(
        &self,
        function: &Function,
        callees: &CalleeEffects,
        symbols: &dyn Symbols,
    ) -> SideEffects;

    /// Returns the effects that a call of `old` gains if it calls `new`.
    fn find_replacement_effects(&self, old: Sym, new: Sym, symbols: &dyn Symbols) -> SideEffects;

    /// Returns the attributes of a function without those that `effects` contradict.
    fn weaken_header(&self, attrs: Attrs, effects: &SideEffects) -> Attrs;

    /// Weakens the attributes of each call of one of `callees`, and returns the calls that changed.
    fn weaken_call_sites(&self, function: &mut Function, callees: &CalleeEffects) -> Vec<Inst>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The allocation size in bytes, which is the stride of an array.
    pub size: u64,
    pub align: u64,
}

/// An error that the IR verifier found in a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifierError {
    pub message: String,
    /// The instructions or blocks concerned, the most relevant first.
    pub locations: Vec<Value>,
}

impl VerifierError {
    pub fn at(inst: Inst, message: impl Into<String>) -> VerifierError {
        VerifierError { message: message.into(), locations: vec![Value::Inst(inst)] }
    }

    /// Converts this error to a diagnostic whose spans are relative to the text of `function`.
    pub fn to_diagnostic(&self, function: &Function) -> Diagnostic {
        let mut spans = self.locations.iter().filter_map(|location| match *location {
            Value::Inst(inst) => Some(function[inst].span),
            Value::Block(block) => Some(function.blocks[block].span),
            _ => None,
        });
        let first = Diagnostic::error(spans.next().unwrap_or_default(), &self.message);
        spans.fold(first, |diagnostic, span| diagnostic.label(span, ""))
    }
}
